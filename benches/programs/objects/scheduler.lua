-- The highest of the priorities 0, 1 and 2.
local URGENT = 2

-- A binary heap whose top is the greatest by `less`.
local Queue = {}
Queue.__index = Queue

function Queue.new(less)
  return setmetatable({ less = less, items = {}, size = 0 }, Queue)
end

function Queue:push(item)
  self.size = self.size + 1
  local items, at = self.items, self.size
  while at > 1 do
    local parent = math.floor(at / 2)
    if not self.less(items[parent], item) then break end
    items[at] = items[parent]
    at = parent
  end
  items[at] = item
end

function Queue:pop()
  local items, size = self.items, self.size - 1
  local top, last = items[1], items[size + 1]
  items[size + 1] = nil
  self.size = size
  local at = 1
  while 2 * at <= size do
    local child = 2 * at
    if child < size and self.less(items[child], items[child + 1]) then child = child + 1 end
    if not self.less(last, items[child]) then break end
    items[at] = items[child]
    at = child
  end
  if size > 0 then items[at] = last end
  return top
end

local function is_less_urgent(a, b)
  if a.priority ~= b.priority then return a.priority < b.priority end
  return a.id > b.id
end

local function ends_later(a, b)
  if a.ends_at ~= b.ends_at then return a.ends_at > b.ends_at end
  return a.task.id > b.task.id
end

local Scheduler = {}
Scheduler.__index = Scheduler

function Scheduler.new(workers)
  local ready, running = Queue.new(is_less_urgent), Queue.new(ends_later)
  return setmetatable({ workers = workers, now = 0, ready = ready, running = running }, Scheduler)
end

function Scheduler:submit(task, prerequisites)
  for _, earlier in ipairs(prerequisites) do table.insert(earlier.dependents, task) end
  task.waiting_for = #prerequisites
  if task.waiting_for == 0 then self.ready:push(task) end
end

function Scheduler:run()
  local ready, running = self.ready, self.running
  while ready.size > 0 or running.size > 0 do
    while ready.size > 0 and running.size < self.workers do
      local task = ready:pop()
      running:push({ ends_at = self.now + task.duration, task = task })
    end
    local finished = running:pop()
    self.now = finished.ends_at
    finished.task.on_finish(self.now)
    for _, dependent in ipairs(finished.task.dependents) do
      dependent.waiting_for = dependent.waiting_for - 1
      if dependent.waiting_for == 0 then ready:push(dependent) end
    end
  end
end

local seed = 1

local function random_below(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local scheduler = Scheduler.new(8)
local report = { late = 0, checksum = 0 }
for _ = 1, 500 do
  local tasks = {}
  for id = 0, 999 do
    local task = { id = id, priority = random_below(3), duration = 1 + random_below(20), waiting_for = 0, dependents = {} }
    if task.priority == URGENT then
      local deadline = scheduler.now + id
      task.on_finish = function(now)
        if now > deadline then report.late = report.late + 1 end
      end
    else
      task.on_finish = function(now) report.checksum = (report.checksum * 31 + now + id) % 1000003 end
    end
    local prerequisites = {}
    for i = 1, math.min(id, random_below(4)) do prerequisites[i] = tasks[1 + random_below(id)] end
    scheduler:submit(task, prerequisites)
    tasks[id + 1] = task
  end
  scheduler:run()
end
print(string.format("%d %d %d", scheduler.now, report.late, report.checksum))
