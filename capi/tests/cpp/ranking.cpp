// Lends lists and maps to formulas, and serves layers, in the JIT mode that its argument names.

#include <cassert>
#include <cmath>
#include <fstream>
#include <iostream>

#include "dsvm.hpp"
#include "thrown_by.hpp"

struct Document {
    float embedding[2];
    dsvm::Span<const int16_t> tags;
    int stock;
};

DSVM_TYPE(Document);

using Tags = dsvm::Span<const dsvm_text>;
using Boosts = dsvm::Map<dsvm_text, double>;

template <class Action> static void expect_refusal(Action action, const char *part) {
    auto error = thrown_by<dsvm::Error>(action);
    if (error.kind() == DSVM_KIND_MISUSE && std::strstr(error.what(), part)) return;
    std::cerr << error.what() << "\n";
    std::abort();
}

static void lists_and_maps_are_lent(dsvm::Engine &engine) {
    engine.add_struct<Document>(
        {DSVM_FIELD(Document, embedding), DSVM_FIELD(Document, tags), DSVM_FIELD(Document, stock)});
    auto schema = dsvm::Schema::of<Document>(engine);
    schema.request<dsvm::Span<const float>>("query").request<dsvm::Span<const int64_t>>("liked");
    schema.item<Tags>("kinds").request<Boosts>("boosts");
    dsvm::Formulas formulas(engine, schema, "a.dsf", R"(
        param weight = 1 from 0 to 9
        drop if stock == 0
        score = weight * dot(embedding, query) + 10 * overlap(tags, liked) + default(boosts[kinds[0]], 0))");
    assert(formulas.params().size() == 1 && formulas.params()[0].high == 9);

    const int16_t tags[] = {-3, 4, 4, 5};
    Document documents[] = {{{1, 2}, tags, 1}, {{3, 4}, {}, 1}, {{5, 6}, {}, 0}};
    std::vector<float> query{0.5, 0.25};
    const int64_t liked[] = {4, -3};
    const dsvm_text names[] = {{"book", 4}, {"game", 4}};
    const double factors[] = {100, 200};
    Boosts boosts{names, factors, 2};
    std::vector<Tags> kinds{{names + 1, 1}, {}, names};
    dsvm::Scorer scorer;
    auto score = [&] {
        const dsvm::Data inputs[] = {
            {"query", query}, {"liked", liked}, {"kinds", kinds}, {"boosts", boosts}, {"weight", 2}};
        return formulas.score(scorer, dsvm::Batch::of(documents, inputs));
    };
    auto scores = score();
    assert(scores.output().at(0) == 222 && scores.output().at(1) == 5);
    assert(scores.is_dropped(2) && !scores.is_dropped(1) && !scores.output().at(2));

    query.push_back(1);
    expect_refusal(score, "`embedding` has length 2 where `query` has 3, for item 0");
    query.pop_back();
    documents[1].tags.length = 1;
    expect_refusal(score, "`tags` is null");
    documents[1].tags.length = 0;
    const dsvm_text nowhere{nullptr, 3};
    kinds[1] = {&nowhere, 1};
    expect_refusal(score, "`kinds` has text that is null or of a negative length, for item 1");
    kinds[1] = {};
    boosts.values = nullptr;
    expect_refusal(score, "`boosts` is null");
}

static void layers_serve_users(const dsvm::Engine &engine) {
    dsvm::Formulas base(engine, dsvm::Schema().item<double>("x"), "base", "score = x");
    dsvm::Experiments experiments(base.with_logged({"bonus"}));
    dsvm::Overlay twice("twice", "score = 2 * score"), more("more", "bonus = 1\nscore = score + bonus");
    dsvm::Overlay broken("broken", "score = score / 0");
    dsvm::Traffic traffic;
    traffic.set_share("first", twice, 1);
    traffic.set_share("second", more, 0.5);
    traffic.set_share("second", broken, 0.5);
    expect_refusal([&] { traffic.set_share("second", more, 0.6); }, "room for a share of 0.5");
    dsvm::Traffic restored;
    restored.set_slots("second", broken, traffic.slots("second", broken));
    assert(restored.slots("second", broken).front() == 5000);
    experiments.preload(traffic);

    const double x[] = {3};
    const dsvm::Data inputs[] = {{"x", x}};
    dsvm::Scorer scorer;
    for (int user = 0; user < 40; user++) {
        auto scores = experiments.score_user(scorer, traffic, std::to_string(user), {1, inputs});
        if (scores.left_off() == 0) {
            assert(scores.version() == "twice+more" && scores.output().at(0) == 7);
            assert(scores.output("bonus").at(0) == 1);
        } else {
            assert(scores.version() == "twice" && scores.fallback() == DSVM_FALLBACK_NON_FINITE);
        }
    }
    auto of_more = experiments.counters("more"), of_broken = experiments.counters("broken");
    assert(of_more.scored > 0 && of_more.nanoseconds > 0 && of_more.scored + of_broken.non_finite == 40);
    const dsvm::Overlay *both[] = {&twice, &more};
    assert(experiments.score_layers(scorer, both, {1, inputs}).output().at(0) == 7);
}

static void a_model_scores(dsvm::Engine &engine) {
    std::ofstream("ranker.txt") << "tree\nversion=v4\nmax_feature_idx=0\nfeature_names=ctr\nnum_tree_per_iteration=1\n"
                                   "Tree=0\nnum_leaves=2\nnum_cat=0\nsplit_feature=0\nthreshold=0.3\ndecision_type=2\n"
                                   "internal_count=2\nleft_child=-1\nright_child=-2\nleaf_value=1 3\nleaf_count=1 1\n"
                                   "end of trees\n";
    engine.allow_imports(".");
    dsvm::Schema schema;
    schema.item<float>("ctr");
    dsvm::Formulas formulas(engine, schema, "a.dsf", "score = 10 * lightgbm('ranker.txt')");

    const float ctr[] = {0.25, 0.5};
    const dsvm::Data inputs[] = {{"ctr", ctr}};
    dsvm::Scorer scorer;
    auto scores = formulas.score(scorer, {2, inputs});
    assert(scores.output().at(0) == 10 && scores.output().at(1) == 30);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    dsvm::Engine engine;
    engine.set_jit(argv[1] == std::string("off") ? dsvm::Jit::Off : dsvm::Jit::Eager);
    lists_and_maps_are_lent(engine);
    layers_serve_users(engine);
    a_model_scores(engine);
    std::cout << "passed\n";
}
