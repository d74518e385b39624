// Scores the host's own structs by ranking formulas, with a good and a bad experiment on them.

#include <iostream>

#include "dsvm.hpp"

struct Item {
    float ctr;
    bool has_no_ctr;
};

DSVM_TYPE(Item);

static const char FEED[] = "boost = if(hour >= 19, 2, 1)\n"
                           "score = default(ctr, 0) * boost\n";

static void print(const dsvm::Scores &scores) {
    std::cout << scores.version() << ":";
    for (double score : scores.output("score").values) std::cout << " " << score;
    std::cout << "\n";
}

int main() {
    dsvm::Engine engine;
    engine.add_struct<Item>({DSVM_FIELD(Item, ctr), DSVM_FIELD(Item, has_no_ctr)});
    auto schema = dsvm::Schema::of<Item>(engine);
    schema.missing_when("ctr", "has_no_ctr").request<int>("hour");
    dsvm::Formulas base(engine, schema, "feed.dsf", FEED);

    std::vector<Item> items = {{0.25, false}, {0.125, false}, {0, true}};
    const dsvm::Data inputs[] = {{"hour", 20}};
    auto batch = dsvm::Batch::of(items, inputs);
    dsvm::Scorer scorer;
    print(base.score(scorer, batch));

    dsvm::ExperimentSettings settings;
    settings.timeout = std::chrono::seconds(1);
    settings.on_alert = [](const dsvm::Alert &alert) {
        std::cout << "alert: " << alert.overlay << ": " << alert.reason << "\n";
    };
    dsvm::Experiments experiments(base, settings);
    const dsvm::Overlay trials[] = {{"bolder", "boost = 3"},
                                    {"reckless", "boost = 1 / (hour - 20)"}};
    for (const auto &overlay : trials) {
        experiments.preload(overlay);
        print(experiments.score(scorer, &overlay, batch));
    }
}
