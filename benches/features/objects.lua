local kept = {}
for i = 1, tonumber(arg[1]) do kept[i] = { id = 1, x = 2.0, y = 3.0 } end
