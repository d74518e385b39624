// Updates 10,000 entities with a script, which is reloaded in mid-game. Give it patrol.ds.

#include <fstream>
#include <iostream>
#include <sstream>

#include "world.hpp"

// Stands in for an author's edit: `Stats` gets a field, which counts arrivals from now on.
static std::string edited(std::string source) {
    auto insert_before = [&](const char *place, const char *text) {
        source.insert(source.find(place), text);
    };
    insert_before("long deaths;", "long since_reload; ");
    insert_before("stats.arrivals++;", "stats.since_reload++; ");
    return source;
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    std::stringstream source;
    source << std::ifstream(arguments[1]).rdbuf();

    dsvm::Engine engine;
    expose_world(engine);
    dsvm::Program program = engine.compile("patrol.ds", source.str());
    auto spawn = program.function<void(Entity &, float)>("spawn");
    auto update = program.function<void(Entity &, float)>("update");
    auto report = program.function<std::string()>("report");
    dsvm::Instance instance(program);

    std::vector<Entity> world = make_world(10000);
    for (Entity &entity : world) instance.call(spawn, entity, 0.01f);
    auto play = [&](int frames) {
        for (int frame = 0; frame < frames; frame++)
            for (Entity &entity : world) instance.call(update, entity, 1.0f / 30);
        std::cout << instance.call(report) << "\n";
    };

    play(30);
    program.reload(engine, "patrol.ds", edited(source.str()));
    play(30);

    // The handlers have come through the reload, and the game can call them too.
    Entity &last = world.back();
    last.damage(100);
    std::cout << last.name << (last.fell_at ? " fell" : " stands") << "\n";
}
