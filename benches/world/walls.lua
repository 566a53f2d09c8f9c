-- The twin of walls.c.
local ffi = require("ffi")
local count, frames = tonumber(arg[1]) or 100000, tonumber(arg[2]) or 200
local min, max, abs = math.min, math.max, math.abs
local walls = ffi.new("struct { float position, speed, thickness; int side; }[?]", count)
local vertices = ffi.new("struct { float x, y; uint32_t color; }[?]", 4 * count)
local cos, sin = ffi.new("double[7]"), ffi.new("double[7]")
local inner, outer = 59, 1600
for i = 0, 6 do cos[i], sin[i] = math.cos((i - 0.5) * math.pi / 3), math.sin((i - 0.5) * math.pi / 3) end
for i = 0, count - 1 do
  local w = walls[i]
  w.position, w.speed, w.thickness, w.side = outer, (1 + i % 8) / 8, 10 + i % 30, i % 6
end
local function clamp(r) return min(max(r, inner), outer) end
local function put(at, r, side)
  local v = vertices[at]
  v.x, v.y, v.color = r * cos[side], r * sin[side], 0xffffffff
end
for _ = 1, frames do
  local kept = 0
  for i = 0, count - 1 do
    local w = walls[i]
    local p, t = w.position - w.speed, abs(w.thickness)
    w.position = p
    if inner - t < p and p < outer + t then
      if kept ~= i then walls[kept] = w end
      kept = kept + 1
    end
  end
  count = kept
  for i = 0, count - 1 do
    local w = walls[i]
    local lead, rear, side = clamp(w.position), clamp(w.position + w.thickness), w.side
    put(4 * i, lead, side); put(4 * i + 1, lead, side + 1)
    put(4 * i + 2, rear, side + 1); put(4 * i + 3, rear, side)
  end
end
local sum = 0
for i = 0, count - 1 do
  local w = walls[i]
  sum = sum + math.floor(clamp(w.position)) + math.floor(clamp(w.position + w.thickness))
end
print(sum)
