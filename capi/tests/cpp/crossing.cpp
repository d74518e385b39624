// Passes C++'s own types, and tries to break their invariants, in the JIT mode that its argument names.

#include <algorithm>
#include <cassert>
#include <iostream>
#include <thread>

#include "dsvm.hpp"
#include "thrown_by.hpp"

enum class Mood : uint8_t { Calm = 1, Angry = 200 };

struct Vec2 {
    float x, y;

    Vec2 operator+(const Vec2 &other) const { return {x + other.x, y + other.y}; }
    float dot(Vec2 other) const noexcept { return x * other.x + y * other.y; }
    void flip() { std::swap(x, y); }
};

struct Item {
    std::string name;
    std::optional<int> charges;
    std::vector<Mood> moods;
};

struct Named {
    virtual ~Named() = default;
    virtual std::string title() const { return "nobody"; }
};

struct Unit : Named {
    std::string name;
    Vec2 pos{};
    std::array<int, 2> stats{};
    std::vector<int> numbers;
    std::vector<std::string> tags;
    std::vector<Item> items;
    std::optional<Vec2> goal;
    std::vector<Unit> squad;
    std::vector<Unit *> friends;
    std::vector<std::unique_ptr<Unit>> pets;
    std::shared_ptr<Vec2> camp;
    std::weak_ptr<Unit> rival;
    std::function<int(Unit &, int)> on_hit;
    std::vector<int> fixed;

    std::string title() const override { return "Sir " + name; }
    const std::vector<int> &all() const { return numbers; }
    int hit(int damage) { return on_hit ? on_hit(*this, damage) : -1; }

    // Moves everything that it holds.
    int grow() {
        name = std::string(40, 'x') + name.substr(0, 1);
        numbers = std::vector<int>(numbers);
        if (numbers.size() < 4) numbers.push_back(10);
        tags = std::vector<std::string>(tags);
        items = std::vector<Item>(items);
        squad.reserve(squad.capacity() + 1);
        return 1;
    }

    void lose_all() {
        numbers = std::vector<int>();
        squad = std::vector<Unit>();
        pets.clear();
        goal.reset();
    }
};

struct Diary {
    int year;
    std::string unlisted;
};

DSVM_TYPE(Diary);
DSVM_TYPE(Mood);
DSVM_TYPE(Vec2);
DSVM_TYPE(Item);
DSVM_TYPE(Unit);

static bool is_compiled;

static dsvm::Engine make_engine() {
    dsvm::Engine engine;
    engine.set_jit(is_compiled ? dsvm::Jit::Eager : dsvm::Jit::Off);
    engine.set_memory_limit(8 << 20);
    engine.add_enum<Mood>({{"CALM", Mood::Calm}, {"ANGRY", Mood::Angry}});
    engine.add_value<Vec2>({DSVM_FIELD(Vec2, x), DSVM_FIELD(Vec2, y)});
    engine.add_method<&Vec2::operator+>("operator+");
    engine.add_method<&Vec2::dot>("dot");
    engine.add_method<&Vec2::flip>("flip");
    engine.add_function("Vec2::operator*", [](Vec2 v, float by) { return Vec2{v.x * by, v.y * by}; });
    engine.add_value<Item>({DSVM_FIELD(Item, name), DSVM_FIELD(Item, charges), DSVM_FIELD(Item, moods)});
    engine.add_struct<Unit>({
        DSVM_FIELD(Unit, name), DSVM_FIELD(Unit, pos), DSVM_FIELD(Unit, stats),
        DSVM_FIELD(Unit, numbers), DSVM_FIELD(Unit, tags), DSVM_FIELD(Unit, items),
        DSVM_FIELD(Unit, goal), DSVM_FIELD(Unit, squad), DSVM_FIELD(Unit, friends),
        DSVM_FIELD(Unit, pets), DSVM_FIELD(Unit, camp), DSVM_FIELD(Unit, rival),
        DSVM_FIELD(Unit, on_hit), DSVM_CONST_FIELD(Unit, fixed),
    });
    engine.add_method<&Named::title, Unit>("title");
    engine.add_method<&Unit::all>("all");
    engine.add_method<&Unit::hit>("hit");
    engine.add_method<&Unit::grow>("grow");
    engine.add_method<&Unit::lose_all>("lose_all");
    return engine;
}

struct Script {
    dsvm::Program program;
    dsvm::Instance instance;

    Script(const dsvm::Engine &engine, const std::string &source)
        : program(engine.compile("a.ds", source)), instance(program) {}

    template <class Signature, class... A> auto call(const char *name, A &&...arguments) {
        return instance.call(program.function<Signature>(name), std::forward<A>(arguments)...);
    }

    template <class Signature, class... A> dsvm_kind fails(const char *name, A &&...arguments) {
        return thrown_by<dsvm::Error>([&] { call<Signature>(name, arguments...); }).kind();
    }
};

template <class T> static void expect(const T &found, dsvm::detail::Parameter<T> wanted) {
    if (found == wanted) return;
    std::cerr << "found " << found << "\nwanted " << wanted << "\n";
    std::abort();
}

static void expect_message(const dsvm::Error &error, const char *part) {
    if (!std::strstr(error.what(), part)) expect<std::string>(error.what(), part);
}

static Unit make_unit() {
    Unit unit;
    unit.name = "ann";
    unit.pos = {1, 2};
    unit.stats = {7, 8};
    unit.numbers = unit.fixed = {1, 2};
    unit.tags = {"a", std::string(30, 'b')};
    unit.items = {{"axe", 3, {Mood::Angry}}};
    unit.squad.resize(2);
    unit.squad[1].name = "bo";
    unit.friends = {&unit.squad[1], nullptr};
    unit.pets.push_back(std::make_unique<Unit>());
    unit.pets[0]->name = "rex";
    return unit;
}

static void values_cross_both_ways() {
    auto engine = make_engine();
    engine.add_function("find", [](const std::string &name, std::optional<int> charges) {
        return name.empty() ? std::nullopt : std::optional<Item>({name, charges, {Mood::Calm}});
    });
    engine.add_function("sorted", [](std::vector<std::string> all) {
        std::sort(all.begin(), all.end());
        return all;
    });
    engine.add_function("weigh", [](const Item &item) { return item.name.size(); });
    engine.add_function("mix", [](int8_t a, uint32_t b, float c, bool d, std::string_view e, Mood f) {
        return a + double(b) + c + d + e.size() + int(f);
    });
    engine.add_function("same", [](uint32_t n) { return n; });
    engine.add_function("narrow", [](int n) { return int8_t(n); });
    engine.add_function("length", [](int a, std::string_view text, int b) { return a * text.size() + b; });
    Script script(engine, R"(
        Vec2 step(Vec2 from, float by) { Vec2 d = {1, 2}; d.flip(); return from + d * by + d * d.dot(from); }
        Item better(Item item) { item.name += string(weigh(item)); item.charges = nullopt; item.moods.push(CALM); return item; }
        optional<Item> look_up(string name) { return find(name, 4); }
        List<string> names(List<string> all) { all.push("a"); return sorted(all); }
        string numbers(char a, unsigned b) {
            return f"{mix(a, b, 0.5, true, "abc", ANGRY)} {same(b) == b} {(int)narrow(511)} {length(2, "abc", 1)}";
        })");
    // The second call of each takes the shortest way.
    for (int round = 0; round < 2; round++) {
        Vec2 moved = script.call<Vec2(Vec2, float)>("step", Vec2{1, 1}, 2);
        assert(moved.x == 11 && moved.y == 6);
        Item item = script.call<Item(Item)>("better", Item{"axe", 1, {Mood::Angry}});
        assert(item.name == "axe3" && !item.charges && item.moods[1] == Mood::Calm);
        using LookUp = std::optional<Item>(const std::string &);
        assert(script.call<LookUp>("look_up", "bow")->charges == 4);
        assert(!script.call<LookUp>("look_up", ""));
        using Names = std::vector<std::string>;
        assert(script.call<Names(const Names &)>("names", Names{"c", "b"}) == (Names{"a", "b", "c"}));
        expect(script.call<std::string(int8_t, uint32_t)>("numbers", -1, 4000000000u),
               "4000000203.5 true -1 7");
    }
}

static void fields_are_read_and_written() {
    Script script(make_engine(), R"(
        string read(const Unit &u) {
            return f"{u.title()} {u.stats[1]} {u.all()} {u.tags[0]} {u.items[0].charges} {u.goal ? 1 : 0} " +
                   f"{u.squad[1].name} {u.friends[0]->name} {u.friends[1] == null} {u.pets[0]->name} {len(u.fixed)}";
        }
        void write(Unit *u) {
            u->pos = u->pos + Vec2{1, 1};
            u->name += "e";
            u->numbers[0] += 4;
            u->numbers.push(3);
            u->tags = {"only"};
            u->items.push(Item{"bow", nullopt, {}});
            u->items[0].name = "sharp";
            u->goal = u->pos;
            u->camp = Vec2{5, 5};
            for (auto &member : u->squad) member.pos.x = 9;
            u->pets[0]->numbers.push(1);
        })");
    Unit unit = make_unit();
    auto shared = unit.camp = std::make_shared<Vec2>();
    expect(script.call<std::string(const Unit &)>("read", unit), "Sir ann 8 [1, 2] a 3 0 bo bo true rex 2");
    script.call<void(Unit &)>("write", unit);
    assert(unit.pos.x == 2 && unit.name == "anne" && unit.numbers == (std::vector<int>{5, 2, 3}));
    assert(unit.tags.size() == 1 && unit.items[0].name == "sharp" && unit.items[1].name == "bow");
    assert(unit.goal->y == 3 && unit.squad[1].pos.x == 9 && unit.pets[0]->numbers.size() == 1);
    assert(unit.camp->x == 5 && shared->x == 0);
}

static void nothing_dangles_when_a_vector_grows() {
    Script script(make_engine(), R"(
        string walk(Unit &u) {
            string_view name = u.name;
            span<const int> before = u.numbers;
            auto &member = u.squad[1];
            string out;
            for (int n : u.numbers) out += f"{n + u.grow()} ";
            for (const auto &tag : u.tags) { u.grow(); out += tag[0]; }
            for (auto &it : u.squad) { u.grow(); it.stats[0] = u.grow(); }
            u.items[0].name = f"{u.grow()}";
            return f"{name} {before} {out} {member.name} {member.stats[0]} {u.items[0].name}";
        }
        int push_while_walking(Unit &u) {
            int sum = 0;
            for (auto &n : u.numbers) { if (len(u.numbers) < 100) u.numbers.push(1); sum += n; }
            return sum;
        }
        int gone(Unit &u, int which) {
            u.goal = Vec2{1, 1};
            auto &member = u.squad[0];
            auto &number = u.numbers[0];
            auto &goal = *u.goal;
            auto &pet = *u.pets[0];
            u.lose_all();
            return which == 0 ? member.stats[0] : which == 1 ? number : which == 2 ? (int)goal.x : pet.stats[0];
        }
        void flood(Unit &u) { for (;;) u.tags.push("x".repeat(1000)); })");
    Unit unit = make_unit();
    expect(script.call<std::string(Unit &)>("walk", unit), "ann [1, 2] 2 3 11 11 ab bo 1 1");
    expect(script.call<int(Unit &)>("push_while_walking", unit), 23 + 96);
    for (int which = 0; which < 4; which++) {
        unit = make_unit();
        dsvm_kind kind = script.fails<int(Unit &, int)>("gone", unit, which);
        assert(kind == (which == 2 ? DSVM_KIND_THROWN : DSVM_KIND_OUT_OF_RANGE));
    }
    assert(script.fails<void(Unit &)>("flood", unit) == DSVM_KIND_OUT_OF_MEMORY);
    assert(unit.tags.size() < 10000);
}

static void no_invalid_value_reaches_the_host() {
    auto engine = make_engine();
    engine.add_function("feel", [](Mood) { std::abort(); });
    engine.add_function("measure", [](const Vec2 &) { std::abort(); });
    Script script(engine, R"(
        void pass(int n) { feel((Mood)n); }
        void store(Unit &u, int n) { u.items[0].moods.push((Mood)n); }
        Item give(int n) { return {"a", 1, {(Mood)n}}; }
        void nowhere() { const Vec2 *p = null; measure(p); }
        string stranger(Unit &u) { return u.friends[1]->title(); })");
    Unit unit = make_unit();
    for (int bad : {0, 2, 257}) {
        assert(script.fails<void(int)>("pass", bad) == DSVM_KIND_OUT_OF_RANGE);
        assert(script.fails<void(Unit &, int)>("store", unit, bad) == DSVM_KIND_OUT_OF_RANGE);
        assert(script.fails<Item(int)>("give", bad) == DSVM_KIND_OUT_OF_RANGE);
    }
    assert(unit.items[0].moods.size() == 1);
    assert(script.fails<void()>("nowhere") == DSVM_KIND_HOST);
    assert(script.fails<std::string(Unit &)>("stranger", unit) == DSVM_KIND_NULL_POINTER);

    const char *const refused[][2] = {
        {"void f(Unit &u) { Unit *p = &u.squad[0]; }", "could move it"},
        {"void g(Unit &u) {} void f(Unit &u) { g(u.squad[0]); }", "neither copied nor borrowed"},
        {"void f(Unit &u) { u.squad = {}; }", "cannot assign"},
        {"void f(Unit &u) { u.friends[0] = &u; }", "cannot assign"},
        {"void f(Unit &u) { u.friends.push(&u); }", "push"},
        {"void f(Unit &u) { u.fixed[0] = 1; }", "cannot assign"},
        {"void f(const Unit &u) { u.numbers.push(1); }", "push"},
        {"void f(const Unit &u) { u.grow(); }", "`const`"},
        {"Unit kept;", "Unit"},
        {"void f(Unit &u) { int n; u.on_hit = [&](Unit &u, int) { return n; }; }", "`n`"},
    };
    for (auto [source, part] : refused) {
        try {
            engine.compile("a.ds", source);
            expect<std::string>(source, "a refusal");
        } catch (const dsvm::Error &error) {
            expect_message(error, part);
        }
    }

    dsvm::Engine other;
    expect_message(thrown_by<dsvm::Error>([&] { other.add_value<Diary>({DSVM_FIELD(Diary, year)}); }), "destructor");
    other.add_struct<Unit>({});
    auto by_value = [&] { other.add_function("make", [] { return Unit(); }); other.compile("a.ds", "void f() { make(); }"); };
    expect_message(thrown_by<dsvm::Error>(by_value), "Unit");
}

static void handlers_live_in_their_instance() {
    auto engine = make_engine();
    std::function<std::string(const std::string &)> kept;
    engine.add_function("keep", [&](decltype(kept) handler) { kept = std::move(handler); });
    Script script(engine, R"(
        void arm(Unit &u, int bonus) {
            string note = f"bonus {bonus}";
            keep([note](string name) { return name + note; });
            u.on_hit = [bonus](Unit &u, int damage) {
                if (damage == 7) u.on_hit = null;
                for (int i = 0; i < 3000; i++) string garbage = "x".repeat(1000);
                return bonus + 100 / damage;
            };
        }
        string strike(Unit &u, int damage) {
            string held = f"damage {damage}";
            try { int dealt = u.hit(damage); return f"{held}: {dealt}"; } catch (string e) { return e; }
        })");
    Unit unit = make_unit();
    script.call<void(Unit &, int)>("arm", unit, 5);
    script.instance.collect();
    expect(kept("a "), "a bonus 5");
    expect(unit.hit(10), 15);
    assert(thrown_by<dsvm::Error>([&] { unit.hit(0); }).kind() == DSVM_KIND_DIVISION_BY_ZERO);
    expect(script.call<std::string(Unit &, int)>("strike", unit, 20), "damage 20: 10");
    expect(script.call<std::string(Unit &, int)>("strike", unit, 0), "division of 100 by zero");
    // It removes itself as it runs.
    expect(script.call<std::string(Unit &, int)>("strike", unit, 7), "damage 7: 19");
    assert(!unit.on_hit);
    std::thread([&] { expect(kept("b "), "b bonus 5"); }).join();

    script.call<void(Unit &, int)>("arm", unit, 6);
    script.instance.reset();
    assert(thrown_by<dsvm::Error>([&] { unit.hit(1); }).kind() == DSVM_KIND_MISUSE);
    script.call<void(Unit &, int)>("arm", unit, 6);
    script.instance = dsvm::Instance(script.program);
    assert(thrown_by<dsvm::Error>([&] { kept(""); }).kind() == DSVM_KIND_MISUSE);
}

static void a_handle_ends_with_its_object() {
    auto engine = make_engine();
    auto target = std::make_shared<Unit>(make_unit());
    engine.add_function("despawn", [&] { target.reset(); });
    Script script(engine, R"(
        Handle<Unit> kept;
        void aim(Unit &u, Handle<Unit> at) { u.rival = at; kept = u.rival; }
        string attack(bool is_last) {
            Unit *unit = kept;
            if (is_last) despawn();
            unit->stats[0]--;
            return f"{unit->name} {kept ? 1 : 0} {unit->stats[0]}";
        })");
    Unit unit;
    script.call<void(Unit &, std::weak_ptr<Unit>)>("aim", unit, target);
    assert(unit.rival.lock() == target);
    expect(script.call<std::string(bool)>("attack", false), "ann 1 6");
    expect(script.call<std::string(bool)>("attack", true), "ann 1 5");
    assert(unit.rival.expired());
    assert(script.fails<std::string(bool)>("attack", false) == DSVM_KIND_NULL_POINTER);
}

static void an_instance_is_reset() {
    Script script(make_engine(), "List<int> all; long add() { all.resize(len(all) + 100000); return len(all); }");
    size_t fresh = script.instance.memory_in_use();
    script.call<long()>("add");
    expect(script.call<long()>("add"), 200000);
    assert(script.instance.memory_in_use() > fresh + 800000);
    script.instance.reset();
    expect(script.instance.memory_in_use(), fresh);
    expect(script.call<long()>("add"), 100000);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    is_compiled = argv[1] != std::string("off");
    values_cross_both_ways();
    fields_are_read_and_written();
    nothing_dangles_when_a_vector_grows();
    no_invalid_value_reaches_the_host();
    handlers_live_in_their_instance();
    a_handle_ends_with_its_object();
    an_instance_is_reset();
    std::cout << "passed\n";
}
