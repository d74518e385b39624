local CANDIDATES, KEPT = 5000, 100
local quality, freshness = {}, {}

local function sift_down(heap, size, at)
  local moving = heap[at]
  while 2 * at <= size do
    local child = 2 * at
    if child < size and heap[child + 1].score < heap[child].score then child = child + 1 end
    if moving.score <= heap[child].score then break end
    heap[at] = heap[child]
    at = child
  end
  heap[at] = moving
end

local function select_best(heap, k, mix)
  for i = 1, k do heap[i].score = -1 end
  for id = 0, CANDIDATES - 1 do
    local score = mix * quality[id] + (1 - mix) * freshness[id]
    local worst = heap[1]
    if score > worst.score then
      worst.score, worst.id = score, id
      sift_down(heap, k, 1)
    end
  end
  for size = k, 2, -1 do
    heap[1], heap[size] = heap[size], heap[1]
    sift_down(heap, size - 1, 1)
  end
end

local seed = 5

local function uniform()
  seed = seed * 48271 % 2147483647
  return seed / 2147483647
end

for id = 0, CANDIDATES - 1 do
  quality[id] = uniform()
  freshness[id] = uniform()
end
local best = {}
for i = 1, KEPT do best[i] = {score = 0, id = 0} end
local total = 0
for _ = 1, 5000 do
  select_best(best, KEPT, uniform())
  for i = 1, KEPT do total = total + i * best[i].id end
end
print(string.format("%d", total))
