// Scores columns by ranking formulas, then tries a good and a bad experiment on them.

#include <stdio.h>
#include <stdlib.h>

#include "dsvm.h"

static const char FEED[] = "boost = if(hour >= 19, 2, 1)\n"
                           "score = default(ctr, 0) * boost\n";

static void check(dsvm_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", dsvm_error_message(error));
        dsvm_error_free(error);
        exit(1);
    }
}

static void print(const dsvm_scores *scores) {
    printf("%s:", scores->version);
    for (size_t item = 0; item < scores->length; item++)
        printf(" %g", scores->outputs[0].values[item]);
    printf("\n");
}

static void alert(void *log, const char *overlay, dsvm_fallback fallback, const char *reason) {
    (void)fallback;
    fprintf(log, "alert: %s: %s\n", overlay, reason);
}

int main(void) {
    dsvm_engine *engine = dsvm_engine_new();
    dsvm_schema *schema = dsvm_schema_new();
    check(dsvm_schema_add(schema, "ctr", DSVM_F64, DSVM_PER_ITEM));
    check(dsvm_schema_add(schema, "hour", DSVM_I32, DSVM_PER_REQUEST));
    dsvm_formulas *base;
    check(dsvm_formulas_new(engine, schema, "feed.dsf", FEED, NULL, 0, &base));

    const double ctr[] = {0.25, 0.125, 0};
    const bool has_no_ctr[] = {false, false, true};
    const dsvm_data inputs[] = {
        {"ctr", DSVM_F64, DSVM_PER_ITEM, {.span = {ctr, 3}}, has_no_ctr},
        {"hour", DSVM_I32, DSVM_PER_REQUEST, {.i32 = 20}, NULL},
    };
    const dsvm_batch batch = {.length = 3, .inputs = inputs, .count = 2};

    dsvm_scorer *scorer = dsvm_scorer_new();
    dsvm_scores scores;
    check(dsvm_formulas_score(base, scorer, &batch, &scores));
    print(&scores);

    dsvm_experiments *experiments;
    check(dsvm_experiments_new(base, 64, 1000000, alert, stdout, NULL, &experiments));
    const struct {
        const char *name, *text;
    } trials[] = {{"bolder", "boost = 3"}, {"reckless", "boost = 1 / (hour - 20)"}};
    for (size_t i = 0; i < 2; i++) {
        dsvm_overlay *overlay;
        check(dsvm_overlay_new(trials[i].name, trials[i].text, &overlay));
        check(dsvm_experiments_preload(experiments, overlay, NULL));
        check(dsvm_experiments_score(experiments, scorer, overlay, &batch, &scores));
        print(&scores);
        dsvm_overlay_free(overlay);
    }

    dsvm_experiments_free(experiments);
    dsvm_scorer_free(scorer);
    dsvm_formulas_free(base);
    dsvm_schema_free(schema);
    dsvm_engine_free(engine);
}
