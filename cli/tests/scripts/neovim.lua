-- Edits the project of editors.rs as a user would. Neovim turns the server's positions into bytes by itself.

local function expect(found, wanted)
  assert(vim.deep_equal(found, wanted), debug.traceback(vim.inspect(found) .. ' is not ' .. vim.inspect(wanted)))
end

local function await(condition)
  assert(vim.wait(20000, condition, 10), debug.traceback('waited in vain'))
end

local function open(name)
  vim.cmd.edit(name)
  await(function() return #vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/hover' }) == 1 end)
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
end

-- Puts the cursor after the first `words`.
local function go_after(words)
  local lines = vim.split(text():sub(1, select(2, text():find(words, 1, true))), '\n')
  vim.api.nvim_win_set_cursor(0, { #lines, #lines[#lines] })
end

local function ask(method, more)
  local params = vim.tbl_extend('force', vim.lsp.util.make_position_params(0, 'utf-16'), more or {})
  local answer = select(2, next(vim.lsp.buf_request_sync(0, 'textDocument/' .. method, params, 20000)))
  return answer.result, answer.err
end

local function labels(completion)
  return vim.tbl_map(function(item) return item.label end, completion.items)
end

-- Waits for the one problem, checks what it underlines, and takes its quick fix.
local function fix(underlined)
  await(function() return #vim.diagnostic.get(0) == 1 end)
  local it = vim.diagnostic.get(0)[1]
  expect(vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {}), { underlined })
  vim.api.nvim_win_set_cursor(0, { it.lnum + 1, it.col })
  vim.lsp.buf.code_action({ apply = true })
  await(function() return #vim.diagnostic.get(0) == 0 end)
end

-- Jumps to the definition, and gives the file and the word there.
local function definition()
  local from = vim.api.nvim_get_current_buf()
  vim.lsp.buf.definition()
  await(function() return vim.api.nvim_get_current_buf() ~= from end)
  local place = { vim.fn.expand('%:t'), vim.api.nvim_get_current_line():sub(vim.fn.col('.')):match('^%w+') }
  vim.api.nvim_set_current_buf(from)
  return place
end

local function rename(name)
  -- Neovim sends the changes of other buffers after a delay.
  await(function() return ask('prepareRename') end)
  vim.lsp.buf.rename(name)
  await(function() return text():find(name, 1, true) end)
end

vim.o.hidden = true
vim.cmd('filetype on')

open('rule.ds')
fix('totl')
go_after('return order.')
expect(labels(ask('completion')), { 'total' })
expect(ask('hover').contents.value, '```dscript\nlong total\n```\n\nIn cents, 😀.')
expect(definition(), { 'host.dsi', 'total' })
assert(select(2, ask('rename', { newName = 'sum' })).message:find('belongs to the host'))
go_after('+ fe')
expect(definition(), { 'fees.ds', 'fee' })
expect(#ask('references'), 2)
rename('charge')
go_after('len(')
rename('note')
expect(text():match('string .*;'), 'string note = "好😀"; return order.total + charge(len(note));')
go_after('; return ')
vim.api.nvim_put({ 'risk(&order, ' }, 'c', false, true)
local help = ask('signatureHelp')
expect({ help.signatures[1].label, help.activeParameter }, { 'double risk(const Order* order, int days)', 1 })
expect(ask('documentSymbol')[1].name, 'due')

vim.api.nvim_buf_set_lines(0, 0, -1, true, { 'long due( ){/* 😀 */return 1;', '}' })
vim.lsp.buf.format()
expect(text(), 'long due() { /* 😀 */\n    return 1;\n}')
await(function() return ((vim.lsp.semantic_tokens.get_at_pos(0, 0, 6) or {})[1] or {}).type == 'function' end)
open('fees.ds')
expect(text(), '/* 费 😀 */ long charge(long cents) { return cents / 50; }')

open('feed-trial.dsf')
fix('prise')
go_after('"好", 点')
expect(labels(ask('completion')), { '点击率' })
assert(ask('hover').contents.value:find('0.5, 0.25', 1, true))
go_after('率, w')
assert(ask('hover').contents.value:find("The base's weight.", 1, true))
expect(definition(), { 'feed.dsf', 'weight' })
rename('boost')
expect(text(), 'boost = if("😀" == "好", 点击率, boost) * price')
open('feed.dsf')
expect(text(), "# The base's weight.\nboost = 2\nscore = boost * 点击率")

io.stdout:write('passed')
