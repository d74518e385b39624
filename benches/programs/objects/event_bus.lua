local Bus = {}
Bus.__index = Bus

function Bus.new()
  return setmetatable({ subscriptions = {}, pending = {}, last_id = 0, deliveries = 0 }, Bus)
end

function Bus:subscribe(topic, handler)
  self.last_id = self.last_id + 1
  self.subscriptions[topic] = self.subscriptions[topic] or {}
  table.insert(self.subscriptions[topic], { id = self.last_id, handler = handler })
  return self.last_id
end

function Bus:unsubscribe(topic, id)
  local listeners = self.subscriptions[topic]
  for at, listener in ipairs(listeners) do
    if listener.id == id then return table.remove(listeners, at) end
  end
end

function Bus:publish(topic, customer, item, amount)
  self.pending[#self.pending + 1] = { topic = topic, customer = customer, item = item, amount = amount }
end

-- `ipairs` also reaches the events that handlers publish meanwhile.
function Bus:drain()
  for _, event in ipairs(self.pending) do
    local listeners = self.subscriptions[event.topic]
    if listeners then
      for _, listener in ipairs(listeners) do listener.handler(event) end
      self.deliveries = self.deliveries + #listeners
    end
  end
  self.pending = {}
end

local CUSTOMERS, ITEMS = 5000, 200

local function open_for_business(shop, bus)
  bus:subscribe("ordered", function(order)
    local is_in_stock = shop.stock[order.item] >= order.amount
    if is_in_stock then shop.stock[order.item] = shop.stock[order.item] - order.amount end
    bus:publish(is_in_stock and "shipped" or "sold out", order.customer, order.item, order.amount)
  end)
  bus:subscribe("sold out", function(order)
    shop.stock[order.item] = shop.stock[order.item] + 50
    bus:publish("ordered", order.customer, order.item, order.amount)
  end)
  bus:subscribe("shipped", function(order) shop.revenue = shop.revenue + order.amount * (10 + order.item) end)
  bus:subscribe("shipped", function(order)
    local points = (shop.points[order.customer] or 0) + order.amount
    if points >= 100 then
      points = points - 100
      bus:publish("rewarded", order.customer, order.item, 1)
    end
    shop.points[order.customer] = points
  end)
  bus:subscribe("rewarded", function(reward) shop.rewards = shop.rewards + reward.amount end)
end

local seed = 1

local function random_below(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local shop = { stock = {}, points = {}, revenue = 0, rewards = 0, watched = 0 }
for item = 0, ITEMS - 1 do shop.stock[item] = 0 end
local bus = Bus.new()
open_for_business(shop, bus)

local watches = {}
for _ = 1, 30000 do
  local item = random_below(ITEMS)
  table.insert(watches, bus:subscribe("shipped", function(order)
    if order.item == item then shop.watched = shop.watched + order.amount end
  end))
  if #watches > 4 then bus:unsubscribe("shipped", table.remove(watches, 1)) end
  for _ = 1, 80 do bus:publish("ordered", random_below(CUSTOMERS), random_below(ITEMS), 1 + random_below(9)) end
  bus:drain()
end
print(string.format("%d %d %d %d", bus.deliveries, shop.revenue, shop.rewards, shop.watched))
