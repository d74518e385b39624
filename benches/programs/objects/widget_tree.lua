local Widget = {}
Widget.__index = Widget

-- Labels share one empty list of children.
local NONE = {}

function Widget.new(layout, text, children)
  return setmetatable({ layout = layout, text = text, children = children, x = 0, y = 0, width = 0, height = 0 }, Widget)
end

function Widget:lay_out()
  if self.layout == "label" then self.width, self.height = 8 * #self.text, 16 end
  for _, child in ipairs(self.children) do
    child:lay_out()
    if self.layout == "row" then
      child.x = self.width
      self.width, self.height = self.width + child.width, math.max(self.height, child.height)
    else
      child.y = self.height
      self.width, self.height = math.max(self.width, child.width), self.height + child.height
    end
  end
end

function Widget:contains(x, y)
  return x >= 0 and y >= 0 and x < self.width and y < self.height
end

function Widget:text_at(x, y)
  if self.layout == "label" then return self.text end
  for _, child in ipairs(self.children) do
    if child:contains(x - child.x, y - child.y) then return child:text_at(x - child.x, y - child.y) end
  end
end

function Widget:each(visit)
  visit(self)
  for _, child in ipairs(self.children) do child:each(visit) end
end

local seed = 1

local function random_below(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local function build(depth)
  if depth == 0 then return Widget.new("label", "item " .. random_below(2000), NONE) end
  local children = {}
  for i = 1, 2 + random_below(4) do children[i] = build(depth - 1) end
  return Widget.new(depth % 2 == 0 and "row" or "column", "", children)
end

local widgets, area, letters_hit = 0, 0, 0
for _ = 1, 500 do
  local root = build(6)
  root:lay_out()
  root:each(function(widget)
    widgets = widgets + 1
    if widget.layout == "label" then area = area + widget.width * widget.height end
  end)
  for _ = 1, 100 do
    local text = root:text_at(random_below(root.width), random_below(root.height))
    if text then letters_hit = letters_hit + #text end
  end
end
print(string.format("%d %d %d", widgets, area, letters_hit))
