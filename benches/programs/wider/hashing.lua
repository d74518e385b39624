local band, bxor, lshift, rshift = bit.band, bit.bxor, bit.lshift, bit.rshift
local rol, tobit = bit.rol, bit.tobit
local TEXT, SLOTS = 65536, 131072
local text, hashes, counts = {}, {}, {}

local function hash(bytes, start, length)
  local h = tobit(2166136261)
  for i = start, start + length - 1 do
    h = bxor(h, bytes[i])
    h = tobit(lshift(h, 24) + h * 403) -- times 16777619, without losing bits
  end
  h = bxor(h, rol(h, 13), rol(h, 23))
  h = tobit(h + rol(h, 7))
  return bxor(h, rshift(h, 15))
end

local function count(h)
  local slot = band(h, SLOTS - 1)
  while counts[slot] ~= 0 and hashes[slot] ~= h do slot = band(slot + 1, SLOTS - 1) end
  hashes[slot] = h
  counts[slot] = counts[slot] + 1
  return counts[slot]
end

local seed = 7
for i = 0, TEXT - 1 do
  seed = seed * 48271 % 2147483647
  text[i] = 97 + seed % 4
end
for slot = 0, SLOTS - 1 do hashes[slot] = 0 end
local distinct, total = 0, 0
for pass = 0, 111 do
  for slot = 0, SLOTS - 1 do counts[slot] = 0 end
  local length = 6 + pass % 16
  for start = 0, TEXT - length do
    local seen = count(hash(text, start, length))
    if seen == 1 then distinct = distinct + 1 end
    total = total + seen
  end
end
print(string.format("%d %d", distinct, total))
