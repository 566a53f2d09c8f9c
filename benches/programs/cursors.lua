-- An ordered set, as a linked list, from which the current item may be removed during a walk.
local Set = {}
Set.__index = Set
function Set.new()
  local head = {}
  head.next, head.previous = head, head
  return setmetatable({ head = head, links = {}, count = 0 }, Set)
end

function Set:add(item)
  if self.links[item] then return end
  local head = self.head
  local link = { item = item, previous = head.previous, next = head }
  head.previous.next = link
  head.previous = link
  self.links[item] = link
  self.count = self.count + 1
end

function Set:remove(item)
  local link = self.links[item]
  if not link then return end
  link.previous.next, link.next.previous = link.next, link.previous
  self.links[item] = nil
  self.count = self.count - 1
end

function Set:items()
  local link = self.head
  return function()
    link = link.next
    return link.item
  end
end

local function work(awake, asleep)
  for unit in awake:items() do
    unit.energy = unit.energy - unit.appetite
    if unit.energy <= 0 then
      awake:remove(unit)
      asleep:add(unit)
    end
  end
end

local function rest(awake, asleep)
  for unit in asleep:items() do
    unit.energy = unit.energy + 7
    if unit.energy >= 60 then
      unit.naps = unit.naps + 1
      asleep:remove(unit)
      awake:add(unit)
    end
  end
end

local function census(units, sum)
  for unit in units:items() do sum = (sum * 31 + unit.energy + unit.naps) % 1000003 end
  return sum
end

local function run(frames)
  local awake, asleep, sum = Set.new(), Set.new(), 0
  for i = 0, 599 do awake:add({ energy = 1 + i * 13 % 60, appetite = 1 + i % 5, naps = 0 }) end
  for frame = 0, frames - 1 do
    work(awake, asleep)
    rest(awake, asleep)
    if frame % 4 == 0 then sum = census(awake, sum) end
  end
  return sum + awake.count
end
print(run(10000))
