// Uses the C++ API without exceptions or RTTI, in the JIT mode that its argument names.

#include <cassert>
#include <iostream>

#include "dsvm.hpp"

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "build this with -fno-exceptions -fno-rtti"
#endif

struct Shelf {
    std::vector<int> stock;
    std::function<dsvm::Result<int>(int)> on_order;
};

DSVM_TYPE(Shelf);

static const char SCRIPT[] = R"(
    int order(Shelf &shelf, int count) {
        shelf.on_order = [](int n) { return 100 / n; };
        try { return reserve(shelf, count); } catch (string e) { return -len(e); }
    }
    int relay(Shelf &shelf, int n) { return notify(shelf, n); }
    int share(int n) { return 100 / n; }
    int visit() { return visits(); })";

static void scripts_fail_in_results(dsvm::Engine &engine) {
    engine.add_struct<Shelf>({DSVM_FIELD(Shelf, stock), DSVM_FIELD(Shelf, on_order)}).value();
    auto added = engine.add_function("reserve", [](Shelf &shelf, int count) -> dsvm::Result<int> {
        if (count > shelf.stock[0]) return dsvm::Failure("out of stock");
        return shelf.stock[0] -= count;
    });
    assert(added);
    engine.add_function("notify", [](Shelf &shelf, int n) { return shelf.on_order(n); }).value();
    auto visits = [](dsvm::Caller &caller) -> dsvm::Result<int> {
        auto count = caller.state<int>();
        if (!count) return count.error();
        return ++*count;
    };
    engine.add_function("visits", visits).value();
    assert(engine.add_constant("visits", 1).error().kind() == DSVM_KIND_BINDING);
    assert(engine.compile("a.ds", "int f(").error().kind() == DSVM_KIND_COMPILE);
    assert(engine.compile("a.ds", std::string("\0", 1)).error().kind() == DSVM_KIND_MISUSE);

    dsvm::Result<dsvm::Program> program = engine.compile("a.ds", SCRIPT);
    if (!program) std::cerr << program.error().what();
    dsvm::Instance instance = dsvm::Instance::make(*program).value();
    assert(!program->function<void()>("order") && !program->reload(engine, "a.ds", "!"));

    Shelf shelf{{5}, {}};
    auto order = program->function<int(Shelf &, int)>("order").value();
    assert(*instance.call(order, shelf, 2) == 3 && *instance.call(order, shelf, 9) == -12);
    assert(*shelf.on_order(5) == 20);
    assert(shelf.on_order(0).error().kind() == DSVM_KIND_DIVISION_BY_ZERO);
    auto relay = program->function<int(Shelf &, int)>("relay").value();
    assert(instance.call(relay, shelf, 0).error().kind() == DSVM_KIND_DIVISION_BY_ZERO);
    auto failed = instance.call(*program->function<int(int)>("share"), 0);
    assert(failed.error().stack()[0].function == "share");

    auto visit = program->function<int()>("visit").value();
    int count = 1;
    long wrong_state = 1;
    assert(*instance.call_with(count, visit) == 2);
    assert(!instance.call_with(wrong_state, visit) && !instance.call(visit));
}

static void formulas_fail_in_results(const dsvm::Engine &engine) {
    dsvm::Schema schema;
    schema.item<double>("clicks").value();
    assert(!dsvm::Formulas::make(engine, schema, "a.dsf", "score = views"));
    auto formulas = dsvm::Formulas::make(engine, schema, "a.dsf", "score = 2 * clicks");
    auto experiments = dsvm::Experiments::make(*formulas);
    auto overlay = dsvm::Overlay::make("bold", "score = 3 * clicks");
    assert(experiments->preload(*overlay));
    const double clicks[] = {1, 2};
    const dsvm::Data inputs[] = {{"clicks", clicks}};
    dsvm::Scorer scorer;
    assert(experiments->score(scorer, &*overlay, {2, inputs})->output().values[1] == 6);
    assert(formulas->score(scorer, {2, {}}).error().kind() == DSVM_KIND_MISUSE);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    dsvm::Engine engine;
    engine.set_jit(argv[1] == std::string("off") ? dsvm::Jit::Off : dsvm::Jit::Eager).value();
    scripts_fail_in_results(engine);
    formulas_fail_in_results(engine);
    std::cout << "passed\n";
}
