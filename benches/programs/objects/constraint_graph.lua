-- A range is two numbers, as a table for each would be garbage.
local max, min = math.max, math.min
local HORIZON = 10000

local function new_variable(low, high)
  return { low = low or 0, high = high or HORIZON, watchers = {} }
end

local function class()
  local methods = {}
  methods.__index = methods
  function methods.new(fields) return setmetatable(fields, methods) end
  return methods
end

local Gap, Sum, Latest, Solver = class(), class(), class(), class()

function Gap:apply(solver)
  local earlier, later = self.earlier, self.later
  solver:narrow(later, earlier.low + self.least, earlier.high + self.most)
  solver:narrow(earlier, later.low - self.most, later.high - self.least)
end

function Sum:apply(solver)
  local left, right, total = self.left, self.right, self.total
  solver:narrow(total, left.low + right.low, left.high + right.high)
  solver:narrow(left, total.low - right.high, total.high - right.low)
  solver:narrow(right, total.low - left.high, total.high - left.low)
end

function Latest:apply(solver)
  local first, second, latest = self.first, self.second, self.latest
  solver:narrow(latest, max(first.low, second.low), max(first.high, second.high))
  solver:narrow(first, 0, latest.high)
  solver:narrow(second, 0, latest.high)
end

function Solver:add(constraint, variables)
  for _, variable in ipairs(variables) do table.insert(variable.watchers, constraint) end
  self:enqueue(constraint)
end

function Solver:enqueue(constraint)
  if constraint.is_queued then return end
  constraint.is_queued = true
  self.queued = self.queued + 1
  self.queue[self.queued] = constraint
end

function Solver:narrow(variable, low, high)
  low, high = max(variable.low, low), min(variable.high, high)
  if low == variable.low and high == variable.high then return end
  variable.low, variable.high = low, high
  self.narrowings = self.narrowings + 1
  for _, watcher in ipairs(variable.watchers) do self:enqueue(watcher) end
end

function Solver:propagate()
  local at = 1
  while at <= self.queued do
    local constraint = self.queue[at]
    constraint.is_queued = false
    constraint:apply(self)
    at = at + 1
  end
  self.queued = 0
end

local seed = 1

local function random_below(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local function plan(solver, count)
  local jobs = { new_variable(0, 100) }
  local function recent() return jobs[#jobs - random_below(min(#jobs, 10))] end
  while #jobs < count do
    local job, before = new_variable(), recent()
    local kind = random_below(3)
    if kind == 0 then
      solver:add(Gap.new({ earlier = before, later = job, least = random_below(10), most = 30 }), { before, job })
    elseif kind == 1 then
      local delay = new_variable(1, 20)
      solver:add(Sum.new({ left = before, right = delay, total = job }), { before, delay, job })
    else
      local other = recent()
      solver:add(Latest.new({ first = before, second = other, latest = job }), { before, other, job })
    end
    jobs[#jobs + 1] = job
  end
  return jobs
end

local solver = Solver.new({ queue = {}, queued = 0, narrowings = 0 })
local total = 0
for _ = 1, 400 do
  local jobs = plan(solver, 300)
  solver:propagate()
  for _, job in ipairs(jobs) do
    local start = math.floor((job.low + job.high) / 2)
    solver:narrow(job, start, start)
    solver:propagate()
  end
  for _, job in ipairs(jobs) do total = total + job.low end
end
print(string.format("%d %d", solver.narrowings, total))
