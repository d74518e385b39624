// A game's own types, and what scripts may use of them.
#pragma once

#include <cmath>

#include "dsvm.hpp"

struct Vec2 {
    float x, y;
};

class Entity {
  public:
    std::string name;
    Vec2 pos{};
    float speed = 0;
    std::vector<Vec2> route;
    int next = 0;
    std::optional<Vec2> fell_at;
    std::function<void(Entity &, float)> on_hit;

    bool is_alive() const { return health_ > 0; }

    void damage(float amount) {
        health_ -= amount;
        if (on_hit) on_hit(*this, amount);
    }

  private:
    float health_ = 100;
};

DSVM_TYPE(Vec2);
DSVM_TYPE(Entity);

inline void expose_world(dsvm::Engine &engine) {
    engine.add_value<Vec2>({DSVM_FIELD(Vec2, x), DSVM_FIELD(Vec2, y)});
    engine.add_struct<Entity>({
        DSVM_CONST_FIELD(Entity, name),
        DSVM_FIELD(Entity, pos),
        DSVM_FIELD(Entity, speed),
        DSVM_FIELD(Entity, route),
        DSVM_FIELD(Entity, next),
        DSVM_FIELD(Entity, fell_at),
        DSVM_FIELD(Entity, on_hit),
    });
    engine.add_method<&Entity::is_alive>("is_alive");
    engine.add_method<&Entity::damage>("damage");
}

// Each entity patrols a triangle. A few of those lead through the lava, which is left of x = 2.
inline std::vector<Entity> make_world(int count) {
    std::vector<Entity> world(count);
    for (int n = 0; n < count; n++) {
        Entity &entity = world[n];
        float x = n % 100, y = n / 100;
        entity.name = "guard " + std::to_string(n);
        entity.pos = {x, y};
        entity.speed = 2 + n % 7;
        entity.route = {{x + 3, y}, {x + 3, y + 4}, {x, y}};
    }
    return world;
}
