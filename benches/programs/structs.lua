local max = math.max

local function stats(attack, defence, speed)
  return { attack = attack, defence = defence, speed = speed }
end

local function combine(a, b)
  return { attack = a.attack + b.attack, defence = a.defence + b.defence, speed = a.speed + b.speed }
end

local Item = {}
Item.__index = Item
function Item:wear(amount)
  self.durability = self.durability - amount
end

local function forge(roll)
  return setmetatable({ bonus = stats(roll % 11, roll % 7, roll % 5), durability = 20 + roll % 50 }, Item)
end

local function total(items)
  local result = stats(10, 5, 1)
  for i = 1, #items do result = combine(result, items[i].bonus) end
  return result
end

local function strike(attacker, defender, roll)
  local hit = { damage = max(1, attacker.attack - defender.defence), is_critical = false }
  if roll % 100 < attacker.speed then hit.damage, hit.is_critical = hit.damage * 2, true end
  return hit
end

local function run(rounds)
  local items, monsters, seed, sum = {}, {}, 17, 0
  for i = 0, 7 do items[i + 1] = forge(i * 7919) end
  for i = 0, 49 do monsters[i + 1] = stats(20 + i, 10 + i % 40, i % 9) end
  for turn = 0, rounds - 1 do
    seed = (seed * 1103 + 12345) % 1000003
    local monster = monsters[turn % 50 + 1]
    local hit = strike(total(items), monster, seed)
    local slot = seed % 8 + 1
    items[slot]:wear(hit.is_critical and 5 or 1)
    if items[slot].durability <= 0 then
      items[slot] = forge(seed)
      monster.defence = 10 + seed % 40
    end
    sum = (sum * 31 + hit.damage) % 1000003
  end
  return sum
end
print(run(350000))
