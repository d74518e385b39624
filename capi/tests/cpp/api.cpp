// Uses the C++ API, in the JIT mode that its argument names. It writes in the current directory.

#include <cassert>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>

#include "dsvm.hpp"
#include "thrown_by.hpp"

using namespace std::chrono_literals;

enum class Size : uint8_t { Small = 1, Large = 200 };

namespace shop {
struct Box {
    Size size;
    const char *name;
    int grid[2][3];
    dsvm::Span<const float> weights;
    const Box *next;
    double total;
};
} // namespace shop

DSVM_TYPE(Size);
DSVM_TYPE_AS(shop::Box, "Box");

static dsvm::Jit jit_mode;

static dsvm::Engine make_engine() {
    dsvm::Engine engine;
    engine.set_jit(jit_mode);
    return engine;
}

template <class Action> static dsvm_kind kind_of(Action action) {
    return thrown_by<dsvm::Error>(action).kind();
}

static int triple(int n) { return 3 * n; }

static void values_and_structs_cross() {
    using shop::Box;
    auto engine = make_engine();
    engine.add_constant("BASE", 1000);
    engine.add_constant("HALF", 0.5);
    engine.add_constant("MARK", "!");
    engine.add_enum<Size>({{"SMALL", Size::Small}, {"LARGE", Size::Large}});
    engine.add_struct<Box>({
        DSVM_FIELD(Box, size),
        DSVM_FIELD(Box, name),
        DSVM_FIELD(Box, grid),
        DSVM_FIELD(Box, weights),
        DSVM_FIELD(Box, next),
        DSVM_FIELD(Box, total),
    });
    engine.add_function("triple", triple);
    engine.add_function("corner", [](const Box &box) { return box.grid[1][2]; });
    engine.add_function("twice", [](const std::string &text) { return text + text; });
    assert(engine.declarations().find("int corner(const Box*);") != std::string::npos);
    auto program = engine.compile("a.ds", R"(
        int fill(Box *b) {
            b->total = BASE + triple(b->grid[1][0]) + b->weights[1] * HALF + corner(b->next);
            return LARGE;
        }
        string shout(const Box *b, string end) { return twice(string(b->name)) + end + MARK; }
    )");
    assert(program.warnings().empty());
    dsvm::Instance instance(program);
    const float weights[] = {1, 3};
    Box box{Size::Small, "ab", {{1, 2, 3}, {4, 5, 6}}, weights, &box, 0};
    auto fill = program.function<Size(Box &)>("fill");
    assert(instance.call(fill, box) == Size::Large && box.total == 1019.5);
    auto shout = program.function<std::string(const Box *, std::string_view)>("shout");
    assert(instance.call(shout, &box, "c") == "ababc!");
    box.next = nullptr;
    assert(kind_of([&] { instance.call(fill, box); }) == DSVM_KIND_HOST);
    assert(kind_of([&] { program.function<void()>("fill"); }) == DSVM_KIND_BINDING);
}

struct Custom {
    int code;
};

static void exceptions_cross_scripts() {
    // Its count shows that the lambdas, their locals and the exception have all been destroyed.
    auto token = std::make_shared<int>();
    {
        auto engine = make_engine();
        engine.add_function("risky", [token](int n) {
            auto local = token;
            if (n == 1) throw Custom{42};
            if (n == 2) throw dsvm::Failure("out of stock");
            if (n == 3) throw token;
            return n;
        });
        engine.add_function("nested", [token](dsvm::Caller &caller, int n) {
            auto local = token;
            caller.state<int>()++;
            return caller.call(caller.function<int(int)>("inner"), n);
        });
        auto program = engine.compile("a.ds", R"(
            int inner(int n) { return 100 / risky(n); }
            int outer(int n) { try { return nested(n); } catch (string e) { return -len(e); } }
            int bare(int n) { return nested(n); }
        )");
        auto outer = program.function<int(int)>("outer"), bare = program.function<int(int)>("bare");
        dsvm::Instance instance(program);
        int calls = 0;
        assert(thrown_by<Custom>([&] { instance.call_with(calls, outer, 1); }).code == 42);
        assert(instance.call_with(calls, outer, 2) == -12);
        assert(thrown_by<decltype(token)>([&] { instance.call_with(calls, outer, 3); }) == token);
        assert(instance.call_with(calls, outer, 4) == 25);
        auto error = thrown_by<dsvm::Error>([&] { instance.call_with(calls, bare, 0); });
        assert(error.kind() == DSVM_KIND_DIVISION_BY_ZERO && error.stack().size() == 2);
        assert(error.stack()[0].line == 2 && error.stack()[1].function == "bare");
        assert(calls == 5 && token.use_count() == 3);
        double wrong_state = 0;
        thrown_by<std::logic_error>([&] { instance.call_with(wrong_state, outer, 4); });
    }
    assert(token.use_count() == 1);
}

static void calls_are_limited() {
    auto engine = make_engine();
    engine.set_stack_limit(1 << 16);
    engine.set_memory_limit(4 << 20);
    engine.set_timeout(60s);
    auto program = engine.compile("a.ds", "void spin() { for (;;) {} }");
    auto spin = program.function<void()>("spin");
    dsvm::Instance instance(program);
    instance.set_deadline(-1ms);
    assert(kind_of([&] { instance.call(spin); }) == DSVM_KIND_TIMEOUT);
    instance.clear_deadline();
    auto stopper =
        std::async(std::launch::async, [handle = instance.stop_handle()] { handle.stop(); });
    assert(kind_of([&] { instance.call(spin); }) == DSVM_KIND_STOPPED);
}

static void a_watched_script_prints() {
    auto engine = make_engine();
    engine.allow_output();
    assert(kind_of([&] { engine.compile("a.ds", "void f("); }) == DSVM_KIND_COMPILE);
    std::string source = "void f() { print(1); }", printed;
    std::ofstream("a.ds") << source;
    auto program = engine.compile("a.ds", source);
    auto f = program.function<void()>("f");
    dsvm::Instance instance(program);
    instance.set_output([&](std::string_view text) { printed += text; });
    instance.call(f);

    std::promise<void> reloaded;
    auto watcher = program.watch(engine, [&](const dsvm::Error *refusal) {
        if (!refusal) reloaded.set_value();
    });
    std::ofstream("a.ds") << "void f() { print(2); }";
    assert(reloaded.get_future().wait_for(30s) == std::future_status::ready);
    instance.call(f);
    assert(printed == "1\n2\n");

    auto counting = engine.compile("b.ds", "long total;");
    engine.allow_state_reset();
    counting.reload(engine, "b.ds", "int total;");
    assert(counting.last_reload() == "reset `total`: not every `long` fits `int`\n");
}

static void a_script_has_tests() {
    dsvm::Engine engine;
    engine.add_function("note", [](dsvm::Caller &caller) { ++caller.state<int>(); });
    int calls = 0;
    assert(engine.run_tests("a.ds", "test \"t\" { note(); }", calls) == "ok      t\n" && calls == 1);
    assert(engine.run_tests("a.ds", "").empty());
}

int main(int argc, char **argv) {
    assert(argc == 2);
    jit_mode = argv[1] == std::string("off") ? dsvm::Jit::Off : dsvm::Jit::Eager;
    values_and_structs_cross();
    exceptions_cross_scripts();
    calls_are_limited();
    a_watched_script_prints();
    a_script_has_tests();
    std::cout << "passed\n";
}
