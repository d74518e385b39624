local total = 0
for pass = 0, 9 do
  local pieces = {}
  for i = 0, 299999 do pieces[i + 1] = "item " .. i + pass .. ", " end
  local text = table.concat(pieces)
  total = total + #text + text:find("item 299999", 1, true) - 1
end
print(string.format("%d", total))
