local speakers = { "guard", "merchant", "witch", "king", "smith" }
local words = { "the", "dragon", "gold", "$hero", "sword", "north", "of", "beware", "castle",
  "$town", "bring", "me", "ancient", "road", "and", "potion", "a" }
local seed = 13

local function roll(sides)
  seed = (seed * 1103 + 12345) % 1000003
  return seed % sides
end

local function write_script(count)
  local lines = {}
  for i = 1, count do
    local line = speakers[roll(#speakers) + 1] .. ":"
    for _ = 1, 4 + roll(8) do line = line .. " " .. words[roll(#words) + 1] end
    lines[i] = line
  end
  return table.concat(lines, "\n") .. "\n"
end

local function read_script(script)
  local counts, shouted = {}, 0
  for line in script:gmatch("[^\n]+") do
    local colon = line:find(":", 1, true)
    if colon then
      local speaker, speech = line:sub(1, colon - 1), line:sub(colon + 2)
      if speech:sub(1, 6) == "beware" then shouted = shouted + #(speaker:upper() .. "! " .. speech:upper()) end
      for word in speech:gmatch("[^ ]+") do counts[word] = (counts[word] or 0) + 1 end
    end
  end
  local score = shouted
  for word, count in pairs(counts) do score = score + #word * count * count end
  return score
end

local function run(scenes)
  local sum = 0
  for scene = 0, scenes - 1 do
    local script = write_script(200)
    script = script:gsub("%$hero", "knight" .. scene % 100)
    script = script:gsub("%$town", "old harbour")
    sum = (sum * 31 + read_script(script) + #script) % 1000003
  end
  return sum
end
print(run(600))
