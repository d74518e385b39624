// A frame of the example's 10,000 entities, beside the same logic in C++, where it is all inlined.

#include "../../examples/cpp/entities/world.hpp"
#include "measure.hpp"

static constexpr int ENTITIES = 10000;
static constexpr float DT = 1.0f / 30, PANIC = 0.01f;

namespace native {

long arrivals, deaths;

Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
Vec2 operator*(Vec2 a, float by) { return {a.x * by, a.y * by}; }

static void spawn(Entity *e, float panic) {
    e->on_hit = [panic](Entity &hit, float amount) {
        hit.speed = std::min(hit.speed + panic * amount, 10.0f);
        if (hit.is_alive()) return;
        hit.fell_at = hit.pos;
        deaths++;
    };
}

static void update(Entity *e, float dt) {
    if (!e->is_alive()) return;
    Vec2 ahead = e->route[e->next] - e->pos;
    float distance = std::sqrt(ahead.x * ahead.x + ahead.y * ahead.y);
    if (distance < 0.5f) {
        e->next = (e->next + 1) % int(e->route.size());
        arrivals++;
        return;
    }
    e->pos = e->pos + ahead * (e->speed * dt / distance);
    if (e->pos.x < 2) e->damage(120 * dt);
}

} // namespace native

// A sum of some of the positions.
static double digest(const std::vector<Entity> &world) {
    double sum = 0;
    for (int at = 0; at < ENTITIES; at += 101) sum += world[at].pos.x + world[at].pos.y;
    return sum;
}

void compare_frames() {
    dsvm::Engine engine;
    expose_world(engine);
    auto program = engine.compile("patrol.ds", read("../../examples/cpp/entities/patrol.ds") + R"(
        void update_all(span<Entity> all, float dt) { for (auto &e : all) update(&e, dt); })");
    auto spawn = program.function<void(Entity &, float)>("spawn");
    auto update = program.function<void(Entity &, float)>("update");
    auto update_all = program.function<void(dsvm::Span<Entity>, float)>("update_all");
    dsvm::Instance checking(program), assuming(program);
    assuming.assume_default_float_mode();

    std::vector<std::vector<Entity>> worlds(4, make_world(ENTITIES));
    for (int at = 0; at < ENTITIES; at++) {
        native::spawn(&worlds[0][at], PANIC);
        checking.call(spawn, worlds[1][at], PANIC);
        assuming.call(spawn, worlds[2][at], PANIC);
        checking.call(spawn, worlds[3][at], PANIC);
    }
    auto natively = [&] {
        for (Entity &entity : worlds[0]) native::update(&entity, DT);
        return digest(worlds[0]);
    };
    auto one_by_one = [&](dsvm::Instance &instance, std::vector<Entity> &world) {
        for (Entity &entity : world) instance.call(update, entity, DT);
        return digest(world);
    };
    auto all_at_once = [&] {
        checking.call(update_all, worlds[3], DT);
        return digest(worlds[3]);
    };
    compare("One entity of a frame", ENTITIES,
            {{"native, inlined", natively},
             {"a call for each", [&] { return one_by_one(checking, worlds[1]); }},
             {"a call for each, mode assumed", [&] { return one_by_one(assuming, worlds[2]); }},
             {"one call for all", all_at_once}});
}
