local Meter = {}
Meter.__index = Meter
function Meter:on_hit(amount) self.total = self.total + amount end

local listeners = {}
for i = 1, 100 do
    listeners[i] = { object = setmetatable({ total = 0 }, Meter), method = Meter.on_hit }
end
local function fire(amount)
    for i = 1, #listeners do
        local listener = listeners[i]
        listener.method(listener.object, amount)
    end
end
for _ = 1, 100000 do fire(1) end
assert(listeners[100].object.total == 100000)
