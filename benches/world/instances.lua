-- The twin of instances.tin: a hashed grid, with huge masks in a list of their own.
local ffi = require("ffi")
local count, layout = tonumber(arg[1]) or 10000, arg[2] or "even"
local floor, band = math.floor, bit.band
local side, seed, hits = floor(math.sqrt(count)) * 20, 1, 0
local function next_int(n) seed = (seed * 1664525 + 1013904223) % 2 ^ 31; return floor(seed / 256) % n end

local Ball = {}
function Ball:on_step()
  self.age = self.age + 1
  if self.age % 50 == 0 then self.vx, self.vy = -self.vx, -self.vy end
end
function Ball:on_collision() hits = hits + 1 end
local ball = ffi.metatype("struct { double x, y, vx, vy, radius; int age, next; }", { __index = Ball })
local balls = ffi.new(ffi.typeof("$[?]", ball), count)
local huge = layout == "huge" and 4 or 0
for i = 0, count - 1 do
  local b, spread = balls[i], layout == "sparse" and i % 10 ~= 0 and 100 or 1
  b.x = next_int(side) * spread; b.y = next_int(side) * spread
  b.vx = (next_int(5) - 2) * 64; b.vy = (next_int(5) - 2) * 64
  b.radius = i < huge and 1000 or 4
end

local buckets = 2 ^ math.ceil(math.log(count * 4, 2))
local heads = ffi.new("int[?]", buckets)
local function bucket(x, y) return band(x + y * 7919, buckets - 1) end
local function test(a, b)
  local dx, dy, reach = a.x - b.x, a.y - b.y, a.radius + b.radius
  if dx * dx + dy * dy < reach * reach then a:on_collision(b); b:on_collision(a) end
end
local function scan(a, j)
  while j >= 0 do test(a, balls[j]); j = balls[j].next end
end
for _ = 1, 200 do
  for i = 0, count - 1 do balls[i]:on_step(1 / 64) end
  for i = 0, count - 1 do
    local b = balls[i]
    b.x, b.y = b.x + b.vx / 64, b.y + b.vy / 64
  end
  ffi.fill(heads, 4 * buckets, 255)
  for i = huge, count - 1 do
    local a = balls[i]
    local x, y = floor(a.x / 16 - 0.5), floor(a.y / 16 - 0.5)
    scan(a, heads[bucket(x, y)]); scan(a, heads[bucket(x + 1, y)])
    scan(a, heads[bucket(x, y + 1)]); scan(a, heads[bucket(x + 1, y + 1)])
    local own = bucket(floor(a.x / 16), floor(a.y / 16))
    a.next, heads[own] = heads[own], i
  end
  for i = 0, huge - 1 do
    for j = i + 1, count - 1 do test(balls[i], balls[j]) end
  end
end
print(hits)
