local ticks, steps, tasks, due = tonumber(arg[1]), 0, {}, {}
local wait = coroutine.yield
local function walk()
    while true do
        wait(16)
        steps = steps + 1
    end
end

for i = 1, 10000 do
    tasks[i] = coroutine.wrap(walk)
    due[i] = tasks[i]()
end
for now = 16, ticks * 16, 16 do
    for i = 1, #tasks do
        if due[i] <= now then due[i] = now + tasks[i]() end
    end
end
assert(steps == ticks * 10000)
