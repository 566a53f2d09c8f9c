local abs, floor, min, max = math.abs, math.floor, math.min, math.max
local ball_x, ball_y, speed_x, speed_y, paddle_x = 40.0, 30.0, 0.75, 1.25, 40.0
local bricks, score, combo, misses, seed = {}, 0, 0, 0, 5
local frames = 12000000
for i = 1, 16 do bricks[i] = 0 end

for _ = 1, frames do
  ball_x, ball_y = ball_x + speed_x, ball_y + speed_y
  if ball_x < 2 or ball_x > 126 then speed_x = ball_x < 2 and abs(speed_x) or -abs(speed_x) end

  if paddle_x < ball_x - 1 then
    paddle_x = paddle_x + 0.875
  elseif paddle_x > ball_x + 1 then
    paddle_x = paddle_x - 0.875
  end

  if ball_y > 40 then
    local column = min(max(floor(ball_x / 8), 0), 15) + 1
    bricks[column] = bricks[column] + 1
    score = score + 10 * combo + bricks[column] % 7
    speed_y = -speed_y
  elseif ball_y < 0 then
    if abs(ball_x - paddle_x) < 6 then
      combo = combo + 1
    else
      combo, misses = 0, misses + 1
    end
    seed = (seed * 1103 + 12345) % 1000003
    speed_x, speed_y = (seed % 21 - 10) * 0.125, -speed_y
  end
  score = (score + combo) % 1000003
end

print(score + misses)
