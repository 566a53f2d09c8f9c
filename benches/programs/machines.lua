local abs = math.abs
local IDLE, PATROL, CHASE, ATTACK, FLEE, REST = 0, 1, 2, 3, 4, 5

local Guard = {}
Guard.__index = Guard
function Guard.new(post)
  return setmetatable(
    { state = IDLE, timer = 0, post = post, x = post, heading = 1, stamina = 100, hits = 0, changes = 0 }, Guard)
end

function Guard:enter(state, duration)
  self.state, self.timer = state, duration
  self.changes = self.changes + 1
end

function Guard:think(player_x)
  local distance, state = abs(player_x - self.x), self.state
  self.timer = self.timer - 1
  if state == IDLE then
    if self.timer <= 0 then self:enter(PATROL, 40 + self.post % 30) end
  elseif state == PATROL then
    self.x = self.x + self.heading
    if abs(self.x - self.post) > 20 then self.heading = self.x > self.post and -1 or 1 end
    if distance < 60 then
      self:enter(CHASE, 50)
    elseif self.timer <= 0 then
      self:enter(IDLE, 10)
    end
  elseif state == CHASE then
    self.x = self.x + (player_x > self.x and 3 or -3)
    self.stamina = self.stamina - 1
    if distance < 8 then
      self:enter(ATTACK, 12)
    elseif self.timer <= 0 then
      self:enter(PATROL, 30)
    end
  elseif state == ATTACK then
    if self.timer % 4 == 0 then
      self.hits = self.hits + 1
      self.stamina = self.stamina - 9
    end
    if self.stamina < 20 then
      self:enter(FLEE, 25)
    elseif self.timer <= 0 then
      self:enter(CHASE, 50)
    end
  elseif state == FLEE then
    self.x = self.x + (self.post > self.x and 4 or -4)
    if self.timer <= 0 then self:enter(REST, 0) end
  elseif state == REST then
    self.stamina = self.stamina + 5
    if self.stamina >= 100 then self:enter(IDLE, 5) end
  end
end

local function run(frames)
  local guards = {}
  for i = 0, 499 do guards[i + 1] = Guard.new(i * 37 % 400) end
  for frame = 0, frames - 1 do
    local player_x = abs(frame % 800 - 400)
    for i = 1, #guards do guards[i]:think(player_x) end
  end
  local sum = 0
  for _, guard in ipairs(guards) do sum = (sum * 31 + guard.hits + guard.changes + guard.state) % 1000003 end
  return sum
end
print(run(9000))
