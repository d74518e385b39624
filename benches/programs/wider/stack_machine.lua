local PUSH, LOAD, STORE, ADD, MULTIPLY, REMAINDER, LESS, JUMP, JUMP_IF_ZERO, HALT =
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9
local LIMIT, N, DIVISOR, FOUND = 1, 2, 3, 4

local primes = {
  --[[ 1]] PUSH, 2, STORE, N,
  --[[ 5]] LOAD, N, LOAD, LIMIT, LESS, JUMP_IF_ZERO, 58,
  --[[12]] PUSH, 2, STORE, DIVISOR,
  --[[16]] LOAD, N, LOAD, DIVISOR, LOAD, DIVISOR, MULTIPLY, LESS, JUMP_IF_ZERO, 42,
  --[[26]] LOAD, FOUND, PUSH, 1, ADD, STORE, FOUND,
  --[[33]] LOAD, N, PUSH, 1, ADD, STORE, N, JUMP, 5,
  --[[42]] LOAD, N, LOAD, DIVISOR, REMAINDER, JUMP_IF_ZERO, 33,
  --[[49]] LOAD, DIVISOR, PUSH, 1, ADD, STORE, DIVISOR, JUMP, 16,
  --[[58]] LOAD, FOUND, HALT,
}

local function run(code, limit)
  local stack, variables = {}, {limit, 0, 0, 0}
  local pc, top = 1, 0
  while true do
    local op = code[pc]
    if op == PUSH then
      top = top + 1; stack[top] = code[pc + 1]; pc = pc + 2
    elseif op == LOAD then
      top = top + 1; stack[top] = variables[code[pc + 1]]; pc = pc + 2
    elseif op == STORE then
      variables[code[pc + 1]] = stack[top]; top = top - 1; pc = pc + 2
    elseif op == ADD then
      top = top - 1; stack[top] = stack[top] + stack[top + 1]; pc = pc + 1
    elseif op == MULTIPLY then
      top = top - 1; stack[top] = stack[top] * stack[top + 1]; pc = pc + 1
    elseif op == REMAINDER then
      top = top - 1; stack[top] = stack[top] % stack[top + 1]; pc = pc + 1
    elseif op == LESS then
      top = top - 1; stack[top] = stack[top] < stack[top + 1] and 1 or 0; pc = pc + 1
    elseif op == JUMP then
      pc = code[pc + 1]
    elseif op == JUMP_IF_ZERO then
      pc = stack[top] == 0 and code[pc + 1] or pc + 2; top = top - 1
    elseif op == HALT then
      return stack[top]
    end
  end
end

local total = 0
for limit = 10000, 70000, 10000 do total = total + run(primes, limit) end
print(total)
