local WIDTH, HEIGHT = 250, 200
local even, odd = {}, {}

local function diffuse(from, to, width, height, rate)
  for y = 1, height - 2 do
    for x = 1, width - 2 do
      local at = y * width + x
      local around = from[at - 1] + from[at + 1] + from[at - width] + from[at + width]
      to[at] = from[at] + rate * (around - 4 * from[at])
    end
  end
end

for i = 0, WIDTH * HEIGHT - 1 do
  even[i] = i * 37 % 101
  odd[i] = even[i]
end
for _ = 1, 1100 do
  diffuse(even, odd, WIDTH, HEIGHT, 0.2)
  diffuse(odd, even, WIDTH, HEIGHT, 0.2)
end
local heat = 0
for i = 0, WIDTH * HEIGHT - 1 do heat = heat + even[i] end
print(string.format("%.6f", heat))
