local damage, fizzled = 0, 0

local Bullet = {}
Bullet.__index = Bullet
-- Returns whether the bullet flies on.
function Bullet:on_update(tx, ty, tz, dt)
  local x, y, z = self.x + self.vx * dt, self.y + self.vy * dt, self.z + self.vz * dt
  self.x, self.y, self.z = x, y, z
  local dx, dy, dz = tx - x, ty - y, tz - z
  if dx * dx + dy * dy + dz * dz < 16 then
    damage = (damage + self.damage) % 1000003
    return false
  end
  self.life = self.life - 1
  if self.life <= 0 then
    fizzled = fizzled + 1
    return false
  end
  return true
end

local function fire(bullets, turret, roll)
  bullets[#bullets + 1] = setmetatable({
    x = turret * 2.0 - 20, y = 0.0, z = 0.0,
    vx = roll % 17 - 8.0, vy = 8.0 + roll % 5, vz = 0.0,
    life = 4 + roll % 13, damage = 1 + roll % 9,
  }, Bullet)
end

local function run(frames)
  local bullets, seed = {}, 9
  for frame = 0, frames - 1 do
    for turret = 0, 19 do
      seed = (seed * 1103 + 12345) % 1000003
      fire(bullets, turret, seed)
    end
    local target_x, count, kept = frame % 40 - 20.0, #bullets, 0
    for i = 1, count do
      local bullet = bullets[i]
      if bullet:on_update(target_x, 16.0, 0.0, 0.25) then
        kept = kept + 1
        bullets[kept] = bullet
      end
    end
    for i = count, kept + 1, -1 do bullets[i] = nil end
  end
  return damage + fizzled + #bullets
end
print(run(20000))
