local floor, abs = math.floor, math.abs
local SIZE, WALL = 64, 0
local terrain, step_x, step_y, seed = {}, { 1, -1, 0, 0 }, { 0, 0, 1, -1 }, 11

local function roll(sides)
  seed = (seed * 1103 + 12345) % 1000003
  return seed % sides
end

local function heap_push(cells, scores, cell, score)
  local at = #cells + 1
  cells[at], scores[at] = cell, score
  while at > 1 do
    local parent = floor(at / 2)
    if scores[parent] <= score then break end
    cells[at], scores[at] = cells[parent], scores[parent]
    at = parent
  end
  cells[at], scores[at] = cell, score
end

local function heap_pop(cells, scores)
  local count = #cells
  local best, cell, score = cells[1], cells[count], scores[count]
  cells[count], scores[count] = nil, nil
  count = count - 1
  if count == 0 then return best end
  local at = 1
  while at * 2 <= count do
    local child = at * 2
    if child < count and scores[child + 1] < scores[child] then child = child + 1 end
    if score <= scores[child] then break end
    cells[at], scores[at] = cells[child], scores[child]
    at = child
  end
  cells[at], scores[at] = cell, score
  return best
end

local function find_path(start, goal)
  local costs, came_from, closed, cells, scores = {}, {}, {}, {}, {}
  local goal_x, goal_y = (goal - 1) % SIZE, floor((goal - 1) / SIZE)
  costs[start] = 1
  heap_push(cells, scores, start, 0)
  while #cells > 0 do
    local cell = heap_pop(cells, scores)
    if cell == goal then
      local steps = 0
      while cell ~= start do
        cell = came_from[cell]
        steps = steps + 1
      end
      return costs[goal] + steps
    end
    if not closed[cell] then
      closed[cell] = true
      local cell_x, cell_y = (cell - 1) % SIZE, floor((cell - 1) / SIZE)
      for side = 1, 4 do
        local x, y = cell_x + step_x[side], cell_y + step_y[side]
        if x >= 0 and x < SIZE and y >= 0 and y < SIZE then
          local next = y * SIZE + x + 1
          if terrain[next] ~= WALL then
            local cost, known = costs[cell] + terrain[next], costs[next]
            if not known or cost < known then
              costs[next], came_from[next] = cost, cell
              heap_push(cells, scores, next, cost + abs(goal_x - x) + abs(goal_y - y))
            end
          end
        end
      end
    end
  end
  return 0
end

local function run(searches)
  for i = 1, SIZE * SIZE do terrain[i] = roll(5) == 0 and WALL or 1 + roll(3) end
  local sum = 0
  for _ = 1, searches do
    local start = roll(SIZE * SIZE) + 1
    local goal = roll(SIZE * SIZE) + 1
    sum = (sum * 31 + find_path(start, goal)) % 1000003
  end
  return sum
end
print(run(400))
