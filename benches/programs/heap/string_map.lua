local counts = {}
local seed = 1
for _ = 1, 2000000 do
  seed = seed * 48271 % 2147483647
  local key = "user:" .. seed % 200000
  counts[key] = (counts[key] or 0) + 1
end

local keys = {}
for key in pairs(counts) do keys[#keys + 1] = key end
local total = 0
for _ = 1, 10 do
  for i = 1, #keys do total = total + counts[keys[i]] end
end
print(string.format("%d %d", #keys, total))
