local floor = math.floor
local HIGH_CARD, PAIR, TWO_PAIRS, THREE, STRAIGHT, FLUSH, FULL_HOUSE, FOUR = 1, 2, 3, 4, 5, 6, 7, 8

-- The tables are reused, as making them for each hand would take most of the time.
local deck, of_face, of_suit, groups = {}, {}, {}, {}

local function rank(cards, count)
  for face = 0, 12 do of_face[face] = 0 end
  for suit = 0, 3 do of_suit[suit] = 0 end
  for size = 0, 4 do groups[size] = 0 end
  for i = 0, count - 1 do
    local face, suit = cards[i] % 13, floor(cards[i] / 13)
    of_face[face] = of_face[face] + 1
    of_suit[suit] = of_suit[suit] + 1
  end
  local run, longest = of_face[12] > 0 and 1 or 0, 0
  for face = 0, 12 do
    local size = of_face[face]
    groups[size] = groups[size] + 1
    run = size > 0 and run + 1 or 0
    if run > longest then longest = run end
  end
  if groups[4] > 0 then return FOUR end
  if groups[3] > 0 and groups[3] + groups[2] > 1 then return FULL_HOUSE end
  for suit = 0, 3 do
    if of_suit[suit] >= 5 then return FLUSH end
  end
  if longest >= 5 then return STRAIGHT end
  if groups[3] > 0 then return THREE end
  if groups[2] > 1 then return TWO_PAIRS end
  return groups[2] > 0 and PAIR or HIGH_CARD
end

local seed = 11

local function deal()
  for i = 0, 51 do deck[i] = i end
  for i = 0, 6 do
    seed = seed * 48271 % 2147483647
    local other = i + seed % (52 - i)
    deck[i], deck[other] = deck[other], deck[i]
  end
  return rank(deck, 7)
end

local hands = {0, 0, 0, 0, 0, 0, 0, 0}
for _ = 1, 1500000 do
  local hand = deal()
  hands[hand] = hands[hand] + 1
end
print(table.concat(hands, "\n"))
