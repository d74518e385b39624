local sqrt = math.sqrt
local SPHERES, SIZE = 12, 1200
local spheres = {}

local function vec(x, y, z) return {x = x, y = y, z = z} end
local function add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
local function subtract(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end
local function scale(v, by) return vec(v.x * by, v.y * by, v.z * by) end
local function dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
local function unit(v) return scale(v, 1 / sqrt(dot(v, v))) end

local function intersect(origin, direction, sphere)
  local to_centre = subtract(sphere.centre, origin)
  local along = dot(to_centre, direction)
  local inside = sphere.radius * sphere.radius - dot(to_centre, to_centre) + along * along
  return inside < 0 and -1 or along - sqrt(inside)
end

local function nearest(origin, direction)
  local best, hit = 1e9, nil
  for i = 1, SPHERES do
    local distance = intersect(origin, direction, spheres[i])
    if distance > 1e-6 and distance < best then best, hit = distance, spheres[i] end
  end
  return best, hit
end

local function trace(origin, direction, light)
  local brightness, weight = 0, 1
  for _ = 1, 4 do
    local distance, sphere = nearest(origin, direction)
    if not sphere then break end
    origin = add(origin, scale(direction, distance))
    local normal = unit(subtract(origin, sphere.centre))
    local lit = dot(normal, light)
    if lit > 0 then brightness = brightness + weight * lit end
    weight = weight * 0.5
    direction = subtract(direction, scale(normal, 2 * dot(direction, normal)))
  end
  return brightness
end

for i = 0, SPHERES - 1 do
  local centre = vec(i % 4 * 2 - 3, math.floor(i / 4) * 2 - 2, 7 + i % 3)
  spheres[i + 1] = {centre = centre, radius = 0.8 + 0.02 * i}
end
local light = unit(vec(1, 2, -2))
local total = 0
for y = 0, SIZE - 1 do
  for x = 0, SIZE - 1 do
    total = total + trace(vec(0, 0, 0), unit(vec(x / SIZE - 0.5, y / SIZE - 0.5, 1)), light)
  end
end
print(string.format("%.4f", total))
