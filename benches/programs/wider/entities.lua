local WANDERING, CHASING, FIGHTING, DEAD = 0, 1, 2, 3
local COUNT = 1000

local function clamp(value, low, high) return math.min(math.max(value, low), high) end

local function move(e, dt)
  e.x = e.x + e.vx * dt
  e.y = e.y + e.vy * dt
  if e.x < 0 or e.x > 100 then e.vx = -e.vx end
  if e.y < 0 or e.y > 100 then e.vy = -e.vy end
end

local function update(entities, count, dt)
  local deaths = 0
  for i = 0, count - 1 do
    local e = entities[i]
    local target = entities[e.target]
    local dx, dy = target.x - e.x, target.y - e.y
    local distance_squared = dx * dx + dy * dy
    if e.state == WANDERING then
      move(e, dt)
      if distance_squared < 900 and target.state ~= DEAD then e.state = CHASING end
    elseif e.state == CHASING then
      e.vx = clamp(e.vx + dx * dt, -8, 8)
      e.vy = clamp(e.vy + dy * dt, -8, 8)
      move(e, dt)
      if distance_squared < 25 then e.state = FIGHTING end
    elseif e.state == FIGHTING then
      if target.state == DEAD or distance_squared > 100 then
        e.state = WANDERING
        e.target = (e.target * 7 + i + 1) % count
      else
        target.health = target.health - (1 + i % 5)
      end
    else
      e.timer = e.timer - 1
      if e.timer == 0 then e.state, e.health = WANDERING, 100 end
    end
    if e.state ~= DEAD and e.health <= 0 then
      e.state, e.timer = DEAD, 30
      deaths = deaths + 1
    end
  end
  return deaths
end

local world = {}
for i = 0, COUNT - 1 do
  world[i] = {
    x = i * 37 % 100, y = i * 61 % 97, vx = i % 7 - 3.5, vy = i % 9 - 4.5,
    state = WANDERING, health = 100, timer = 0, target = (i * 13 + 5) % COUNT,
  }
end
local deaths = 0
for _ = 1, 18000 do deaths = deaths + update(world, COUNT, 0.05) end
print(string.format("%d %.6f", deaths, world[0].x))
