local function build(depth)
  if depth == 0 then return {} end
  return { build(depth - 1), build(depth - 1) }
end

local function count(tree)
  if tree[1] then return 1 + count(tree[1]) + count(tree[2]) end
  return 1
end

local deepest = 16
local lasting = build(deepest)
local total = 0
for depth = 4, deepest, 4 do
  for _ = 1, 2 ^ (deepest - depth + 4) do total = total + count(build(depth)) end
end
print(string.format("%d %d", total, count(lasting)))
