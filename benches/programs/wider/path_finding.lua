local SIZE = 200
local is_wall, distance, queue = {}, {}, {}
local step_x, step_y = {1, 0, -1, 0}, {0, 1, 0, -1}

local function is_open(x, y)
  return x >= 0 and x < SIZE and y >= 0 and y < SIZE and not is_wall[y][x]
end

local function explore(start_x, start_y)
  for y = 0, SIZE - 1 do
    local row = distance[y]
    for x = 0, SIZE - 1 do row[x] = -1 end
  end
  local head, tail, farthest = 1, 1, 0
  distance[start_y][start_x] = 0
  queue[1] = start_y * SIZE + start_x
  while head <= tail do
    local x, y = queue[head] % SIZE, math.floor(queue[head] / SIZE)
    head = head + 1
    farthest = distance[y][x]
    for direction = 1, 4 do
      local next_x, next_y = x + step_x[direction], y + step_y[direction]
      if is_open(next_x, next_y) and distance[next_y][next_x] < 0 then
        distance[next_y][next_x] = farthest + 1
        tail = tail + 1
        queue[tail] = next_y * SIZE + next_x
      end
    end
  end
  return farthest
end

local seed = 9
for y = 0, SIZE - 1 do
  is_wall[y], distance[y] = {}, {}
  for x = 0, SIZE - 1 do
    seed = seed * 48271 % 2147483647
    is_wall[y][x] = seed % 100 < 28
  end
end
local total = 0
for i = 0, 199 do total = total + explore(i * 17 % SIZE, i * 29 % SIZE) end
print(total)
