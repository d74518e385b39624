// event_bus.ds in C++. Every topic is a literal, so a view of it is safe to keep.
#include <array>
#include <cstdio>
#include <functional>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <vector>

struct Event { std::string_view topic; int customer, item, amount; };

using Handler = std::function<void(const Event &)>;

struct Subscription { int id; Handler handler; };

struct Bus {
    std::unordered_map<std::string_view, std::vector<Subscription>> subscriptions;
    std::queue<Event> pending;
    int last_id = 0;
    long deliveries = 0;

    int subscribe(std::string_view topic, Handler handler) {
        subscriptions[topic].push_back({++last_id, std::move(handler)});
        return last_id;
    }

    void unsubscribe(std::string_view topic, int id) {
        std::erase_if(subscriptions.at(topic), [id](const Subscription &it) { return it.id == id; });
    }

    void publish(Event event) { pending.push(event); }

    void drain() {
        while (!pending.empty()) {
            Event event = pending.front();
            pending.pop();
            if (auto found = subscriptions.find(event.topic); found != subscriptions.end()) {
                for (const Subscription &listener : found->second) listener.handler(event);
                deliveries += found->second.size();
            }
        }
    }
};

constexpr int CUSTOMERS = 5000, ITEMS = 200;

struct Shop {
    std::array<int, ITEMS> stock = {};
    std::unordered_map<int, int> points;
    long revenue = 0, rewards = 0, watched = 0;
};

void open_for_business(Shop &shop, Bus &bus) {
    bus.subscribe("ordered", [&](const Event &order) {
        bool is_in_stock = shop.stock[order.item] >= order.amount;
        if (is_in_stock) shop.stock[order.item] -= order.amount;
        bus.publish({is_in_stock ? "shipped" : "sold out", order.customer, order.item, order.amount});
    });
    bus.subscribe("sold out", [&](const Event &order) {
        shop.stock[order.item] += 50;
        bus.publish({"ordered", order.customer, order.item, order.amount});
    });
    bus.subscribe("shipped", [&](const Event &order) { shop.revenue += order.amount * (10 + order.item); });
    bus.subscribe("shipped", [&](const Event &order) {
        int &points = shop.points[order.customer];
        points += order.amount;
        if (points < 100) return;
        points -= 100;
        bus.publish({"rewarded", order.customer, order.item, 1});
    });
    bus.subscribe("rewarded", [&](const Event &reward) { shop.rewards += reward.amount; });
}

long seed = 1;

int random_below(int bound) {
    seed = seed * 16807 % 2147483647;
    return seed % bound;
}

int main() {
    Shop shop;
    Bus bus;
    open_for_business(shop, bus);

    std::queue<int> watches;
    for (int day = 0; day < 30'000; day++) {
        int item = random_below(ITEMS);
        watches.push(bus.subscribe("shipped", [&shop, item](const Event &order) {
            if (order.item == item) shop.watched += order.amount;
        }));
        if (watches.size() > 4) {
            bus.unsubscribe("shipped", watches.front());
            watches.pop();
        }
        for (int i = 0; i < 80; i++)
            bus.publish({"ordered", random_below(CUSTOMERS), random_below(ITEMS), 1 + random_below(9)});
        bus.drain();
    }
    std::printf("%ld %ld %ld %ld\n", bus.deliveries, shop.revenue, shop.rewards, shop.watched);
}
