local max = math.max

local Signal = {}
Signal.__index = Signal
function Signal.new() return setmetatable({ handlers = {} }, Signal) end

function Signal:connect(handler)
  self.handlers[#self.handlers + 1] = handler
end

-- Makes a new list, so that a firing in progress is not disturbed.
function Signal:disconnect(handler)
  local kept = {}
  for _, other in ipairs(self.handlers) do
    if other ~= handler then kept[#kept + 1] = other end
  end
  self.handlers = kept
end

function Signal:once(handler)
  local function wrapper(value)
    self:disconnect(wrapper)
    handler(value)
  end
  self:connect(wrapper)
end

function Signal:fire(value)
  local handlers = self.handlers
  for i = 1, #handlers do handlers[i](value) end
end

local killed, gold, bonuses = Signal.new(), 0, 0

local function plain(amount) return amount end
local function armoured(amount) return max(1, amount - 4) end
local function fragile(amount) return amount * 2 end

local Monster = {}
Monster.__index = Monster
function Monster:hit(amount)
  local taken = self.resist(amount)
  self.health = self.health - taken
  self.damaged:fire(taken)
  if self.health <= 0 then
    self.health = 100
    killed:fire(self.bounty)
  end
end

local function new_meter()
  local meter = { total = 0, peak = 0 }
  function meter.on_amount(amount)
    meter.total = (meter.total + amount) % 1000003
    if amount > meter.peak then meter.peak = amount end
  end
  return meter
end

local function collect(bounty) gold = (gold + bounty) % 1000003 end
local function first_blood(bounty) bonuses = bonuses + bounty end

local function run(frames)
  local resistances, overall = { plain, armoured, fragile }, new_meter()
  local meters, monsters = { overall }, {}
  for i = 0, 199 do
    local monster = setmetatable(
      { health = 100, bounty = 1 + i % 7, resist = resistances[i % 3 + 1], damaged = Signal.new() }, Monster)
    local bar = new_meter()
    monster.damaged:connect(bar.on_amount)
    monster.damaged:connect(overall.on_amount)
    monsters[#monsters + 1], meters[#meters + 1] = monster, bar
  end
  killed:connect(collect)
  killed:connect(overall.on_amount)
  for frame = 0, frames - 1 do
    if frame % 5 == 0 then killed:once(first_blood) end
    for i = 1, #monsters do monsters[i]:hit(1 + (frame + i - 1) % 19) end
  end
  local sum = gold + bonuses
  for _, meter in ipairs(meters) do sum = (sum * 31 + meter.total + meter.peak) % 1000003 end
  return sum
end
print(run(10000))
