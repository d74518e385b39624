// Scores formulas from C++, in the JIT mode that its argument names.

#include <array>
#include <cassert>
#include <cmath>
#include <fstream>
#include <thread>

#include "dsvm.hpp"
#include "thrown_by.hpp"

using namespace std::chrono_literals;

enum class Format : uint8_t { Text = 1, Video = 200 };

struct Item {
    Format format;
    float price;
    bool has_no_price;
    const char *seller;
};

DSVM_TYPE(Format);
DSVM_TYPE(Item);

static dsvm::Jit jit_mode;

static dsvm::Engine make_engine() {
    dsvm::Engine engine;
    engine.set_jit(jit_mode);
    return engine;
}

static bool has_values(const dsvm::Output &output, std::initializer_list<double> expected) {
    return std::equal(output.values.begin(), output.values.end(), expected.begin(), expected.end());
}

static bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != text.npos;
}

static void columns_come_from_any_container() {
    dsvm::Schema schema;
    schema.item<float>("ctr").item<uint64_t>("id").item<Format>("format");
    schema.item<std::string_view>("kind").request<std::string_view>("wanted").request<int>("hour");
    dsvm::Formulas formulas(make_engine(), schema, "base",
                            "a = ctr * format + default(hour, 7)\n"
                            "b = (kind == wanted) + 2 * (id == 9007199254740993)");
    assert((formulas.outputs() == std::vector<std::string>{"a", "b"}));
    auto needed = formulas.inputs();
    assert(needed.size() == 6 && needed[0].name == "ctr" && needed[0].type == DSVM_F32);
    assert(needed[2].name == "hour" && needed[2].scope == DSVM_PER_REQUEST);

    std::vector<float> ctr = {0.5, 0.25};
    const uint64_t ids[] = {9007199254740992, 9007199254740993};
    std::array formats = {Format::Text, Format::Video};
    std::vector<dsvm_text> kinds = {{"toy", 3}, {"book", 4}};
    std::string wanted = "toy";
    std::vector<dsvm::Data> inputs = {
        {"ctr", ctr},
        {"hour", std::optional(20)},
        {"id", dsvm::Span(ids, 2)},
        {"format", formats},
        {"kind", kinds},
        {"wanted", wanted},
    };
    dsvm::Batch batch(2, inputs);
    dsvm::Scorer scorer;
    auto scores = formulas.score(scorer, batch);
    assert(scores.output_count() == 2 && scores.version() == "base");
    assert(has_values(scores.output(), {20.5, 70}) && has_values(scores.output("b"), {1, 2}));
    thrown_by<std::out_of_range>([&] { scores.output("c"); });
    thrown_by<std::out_of_range>([&] { scores.output().at(2); });

    std::vector<uint8_t> mask = {9, 0};
    inputs[0] = {"ctr", ctr, mask};
    inputs[1] = {"hour", std::optional<int>()};
    inputs[5] = {"wanted", "book"};
    scores = formulas.score(scorer, batch);
    dsvm::Output a = scores.output(0);
    assert(!a.at(0) && std::isnan(a.values[0]) && a.at(1) == 57);
    assert(has_values(scores.output(1), {0, 3}));
    assert(contains(formulas.explain(batch, 0), "a = missing"));
    assert(contains(formulas.explain_json(batch, 1), "\"value\":\"book\""));

    mask.pop_back();
    thrown_by<std::invalid_argument>([&] { dsvm::Data("ctr", ctr, mask); });
    inputs[0] = {"ctr", ids};
    auto error = thrown_by<dsvm::Error>([&] { formulas.score(scorer, batch); });
    assert(error.kind() == DSVM_KIND_MISUSE && contains(error.what(), "must be a column of f32"));
}

static void structs_are_read_in_place() {
    dsvm::Engine engine = make_engine();
    auto unknown = thrown_by<dsvm::Error>([&] { dsvm::Schema::of<Item>(engine); });
    assert(unknown.kind() == DSVM_KIND_BINDING);
    engine.add_enum<Format>({{"TEXT", Format::Text}, {"VIDEO", Format::Video}});
    engine.add_struct<Item>({DSVM_FIELD(Item, format), DSVM_FIELD(Item, price),
                             DSVM_FIELD(Item, has_no_price), DSVM_FIELD(Item, seller)});
    engine.add_function("length", [](std::string_view text) { return double(text.size()); });
    auto schema = dsvm::Schema::of<Item>(engine);
    schema.missing_when("price", "has_no_price");
    dsvm::Formulas formulas(engine, schema, "base",
                            "cost = default(price, -1)\ny = cost * format + length(seller)",
                            {"y", "cost"});
    formulas.set_jit_enabled(jit_mode != dsvm::Jit::Off);

    const std::vector<Item> items = {{Format::Video, 0.5, false, "acme"},
                                     {Format::Text, 9, true, nullptr}};
    dsvm::Scorer scorer;
    auto scores = formulas.score(scorer, dsvm::Batch::of(items));
    assert(has_values(scores.output("y"), {104, -1}) && has_values(scores.output(1), {0.5, -1}));

    const int others[] = {1, 2};
    auto error = thrown_by<dsvm::Error>([&] { formulas.score(scorer, dsvm::Batch::of(others)); });
    assert(contains(error.what(), "not of the schema's struct"));
    error = thrown_by<dsvm::Error>([&] { dsvm::Formulas(engine, schema, "bad", "y = prize"); });
    assert(error.kind() == DSVM_KIND_COMPILE && contains(error.what(), "did you mean `price`?"));
}

static const double X[] = {1, 2};
static const dsvm::Data INPUTS[] = {{"x", X}};
static const dsvm::Batch REQUEST(2, INPUTS);

struct Outage {};

static dsvm::Formulas make_base() {
    std::ofstream("spin.ds") << "double spin(double x) { while (x > 0) {} return x; }";
    dsvm::Engine engine = make_engine();
    engine.allow_imports(".");
    engine.add_function("remote", [](double) -> double { throw Outage(); });
    return {engine, dsvm::Schema().item<double>("x"), "base", "weight = 10\ny = weight * x"};
}

static void every_failure_falls_back() {
    std::vector<dsvm_fallback> alerts;
    dsvm::ExperimentSettings settings;
    settings.capacity = 2;
    settings.timeout = 24h;
    settings.on_alert = [&](const dsvm::Alert &alert) {
        assert(alert.overlay == "trial" && !alert.reason.empty());
        alerts.push_back(alert.fallback);
        throw Outage();
    };
    dsvm::Scorer scorer;
    auto fallback_of = [&](const dsvm::Experiments &experiments, const dsvm::Overlay &overlay) {
        auto scores = experiments.score(scorer, &overlay, REQUEST);
        assert(scores.version() == "base" && !scores.reason().empty());
        assert(has_values(scores.output(), {10, 20}));
        return scores.fallback();
    };

    dsvm::Experiments experiments(make_base(), settings);
    dsvm::Overlay invalid("trial", "weight ="), failing("trial", "weight = remote(x)"),
        infinite("trial", "weight = 1 / 0"), good("trial", "weight = 2");
    thrown_by<dsvm::Error>([&] { experiments.preload(invalid); });
    assert(fallback_of(experiments, invalid) == DSVM_FALLBACK_INVALID);
    dsvm::Formulas alone = experiments.preload(failing);
    thrown_by<Outage>([&] { alone.score(scorer, REQUEST); });
    assert(fallback_of(experiments, failing) == DSVM_FALLBACK_FAILED);
    experiments.preload(infinite);
    assert(fallback_of(experiments, infinite) == DSVM_FALLBACK_NON_FINITE);
    assert(experiments.counters().evicted == 1);
    assert(fallback_of(experiments, good) == DSVM_FALLBACK_NOT_LOADED);
    while (experiments.counters().evicted == 1) std::this_thread::yield();
    assert(has_values(experiments.score(scorer, &good, REQUEST).output(), {2, 4}));

    settings.timeout = 1ms;
    dsvm::Experiments hurried(make_base(), settings);
    dsvm::Overlay endless("trial", "import \"spin.ds\"\nweight = spin(x)");
    hurried.preload(endless);
    assert(fallback_of(hurried, endless) == DSVM_FALLBACK_TIMED_OUT);
    assert((alerts == std::vector{DSVM_FALLBACK_INVALID, DSVM_FALLBACK_FAILED,
                                  DSVM_FALLBACK_NON_FINITE, DSVM_FALLBACK_TIMED_OUT}));
}

static void threads_share_experiments() {
    dsvm::ExperimentSettings settings;
    settings.timeout = 24h;
    const dsvm::Experiments experiments(make_base(), settings);
    const dsvm::Overlay good("good", "weight = 2"), failing("failing", "weight = remote(x)");
    experiments.preload(good);
    experiments.preload(failing);
    auto serve = [&] {
        dsvm::Scorer scorer;
        for (int request = 0; request < 25; request++) {
            assert(has_values(experiments.score(scorer, &good, REQUEST).output(), {2, 4}));
            assert(has_values(experiments.score(scorer, &failing, REQUEST).output(), {10, 20}));
            assert(has_values(experiments.score(scorer, nullptr, REQUEST).output(), {10, 20}));
        }
    };
    std::array<std::thread, 4> threads;
    for (auto &thread : threads) thread = std::thread(serve);
    for (auto &thread : threads) thread.join();
    dsvm_counters counters = experiments.counters();
    assert(counters.by_overlay == 100 && counters.failed == 100 && counters.without_overlay == 100);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    jit_mode = std::string_view(argv[1]) == "off" ? dsvm::Jit::Off : dsvm::Jit::Eager;
    columns_come_from_any_container();
    structs_are_read_in_place();
    every_failure_falls_back();
    threads_share_experiments();
    std::cout << "passed\n";
}
