local SPACE = (" "):byte()

local function is_digit(c) return c >= 48 and c <= 57 end
local function is_letter(c) return (c >= 97 and c <= 122) or (c >= 65 and c <= 90) end

local function end_of_run(source, at, belongs)
  while at < #source and belongs(source:byte(at + 1)) do at = at + 1 end
  return at
end

local function tokenize(source)
  local tokens, at = {}, 1
  while at <= #source do
    local c, kind, last = source:byte(at), "symbol", at
    if is_digit(c) then
      kind, last = "number", end_of_run(source, at, is_digit)
    elseif is_letter(c) then
      kind, last = "name", end_of_run(source, at, is_letter)
    end
    if c ~= SPACE then tokens[#tokens + 1] = { kind = kind, text = source:sub(at, last) } end
    at = last + 1
  end
  tokens[#tokens + 1] = { kind = "end", text = "" }
  return tokens
end

local function class()
  local methods = {}
  methods.__index = methods
  function methods.new(fields) return setmetatable(fields, methods) end
  return methods
end

local Number, Variable, Negation, Binary, Parser = class(), class(), class(), class(), class()

function Number:evaluate() return self.value end
function Variable:evaluate(variables) return variables[self.name] end
function Negation:evaluate(variables) return -self.operand:evaluate(variables) end

function Binary:evaluate(variables)
  local left, right = self.left:evaluate(variables), self.right:evaluate(variables)
  if self.symbol == "+" then return left + right end
  if self.symbol == "-" then return left - right end
  return left * right
end

function Parser:accept(symbols)
  local token = self.tokens[self.at]
  if token.kind ~= "symbol" or not symbols:find(token.text, 1, true) then return nil end
  self.at = self.at + 1
  return token.text
end

function Parser:sum()
  local tree = self:product()
  while true do
    local symbol = self:accept("+-")
    if not symbol then return tree end
    tree = Binary.new({ symbol = symbol, left = tree, right = self:product() })
  end
end

function Parser:product()
  local tree = self:factor()
  while self:accept("*") do tree = Binary.new({ symbol = "*", left = tree, right = self:factor() }) end
  return tree
end

function Parser:factor()
  if self:accept("-") then return Negation.new({ operand = self:factor() }) end
  if self:accept("(") then
    local inner = self:sum()
    assert(self:accept(")"), "expected `)`")
    return inner
  end
  local token = self.tokens[self.at]
  self.at = self.at + 1
  if token.kind == "number" then return Number.new({ value = tonumber(token.text) }) end
  if token.kind == "name" then return Variable.new({ name = token.text }) end
  error("unexpected `" .. token.text .. "`")
end

local seed = 1

local function random_below(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local NAMES = { "price", "count", "tax" }
local FORMS = { "%s + %s", "%s * %s", "(%s - %s)", "-(%s + %s)" }

local function random_formula(depth)
  if depth == 0 then return random_below(2) == 0 and tostring(random_below(100)) or NAMES[1 + random_below(3)] end
  local left = random_formula(depth - 1)
  local right = random_formula(random_below(depth))
  return FORMS[1 + random_below(4)]:format(left, right)
end

local formulas = {}
for i = 1, 200 do formulas[i] = random_formula(8) end

local variables = { tax = 0.25 }
local positive, total = 0, 0
for round = 0, 79 do
  variables.price = round / 8
  for _, formula in ipairs(formulas) do
    local tree = Parser.new({ tokens = tokenize(formula), at = 1 }):sum()
    for count = 0, 3 do
      variables.count = count
      local value = tree:evaluate(variables)
      if value > 0 then positive = positive + 1 end
      total = total + value / (1 + math.abs(value))
    end
  end
end
print(string.format("%d %.6f", positive, total))
