// Runs overlays that work and overlays that fall back. It writes in the current directory.

#include <stdatomic.h>
#include <threads.h>

#include "formulas.h"

static const uint64_t NO_TIMEOUT = UINT64_MAX;
static const double X[] = {1, 2, 3};
static const dsvm_data INPUTS[] = {COLUMN("x", DSVM_F64, X)};
static const dsvm_batch REQUEST = BATCH(3, INPUTS);

static dsvm_formulas *base;
static dsvm_scorer *scorer;

typedef struct {
    atomic_int alerts[DSVM_FALLBACK_NON_FINITE + 1];
    bool is_destroyed;
} Pager;

static void alert(void *data, const char *overlay, dsvm_fallback fallback, const char *reason) {
    assert(equal(overlay, "trial") && *reason);
    ((Pager *)data)->alerts[fallback]++;
}

static void destroy(void *data) { ((Pager *)data)->is_destroyed = true; }

static dsvm_experiments *start(size_t capacity, uint64_t timeout, Pager *pager) {
    dsvm_experiments *experiments;
    OK(dsvm_experiments_new(base, capacity, timeout, alert, pager, destroy, &experiments));
    return experiments;
}

static dsvm_overlay *trial(const char *text) {
    dsvm_overlay *overlay;
    OK(dsvm_overlay_new("trial", text, &overlay));
    return overlay;
}

static dsvm_counters counters_of(const dsvm_experiments *experiments) {
    dsvm_counters counters;
    OK(dsvm_experiments_counters(experiments, &counters));
    return counters;
}

static void assert_scored(dsvm_scores scores, const char *version, double weight) {
    assert(equal(scores.version, version) && scores.length == 3);
    for (int item = 0; item < 3; item++) assert(scores.outputs[0].values[item] == weight * X[item]);
}

static void assert_falls_back(const dsvm_experiments *experiments, const char *text,
                              dsvm_fallback fallback, const char *reason) {
    dsvm_overlay *overlay = trial(text);
    dsvm_error *refusal = dsvm_experiments_preload(experiments, overlay, NULL);
    if (fallback == DSVM_FALLBACK_INVALID) FAILS(refusal, COMPILE, reason);
    else OK(refusal);
    dsvm_scores scores;
    OK(dsvm_experiments_score(experiments, scorer, overlay, &REQUEST, &scores));
    dsvm_overlay_free(overlay);
    assert_scored(scores, "base", 10);
    assert(scores.fallback == fallback && strstr(scores.reason, reason));
}

static void an_overlay_is_compiled_in_the_background(void) {
    Pager pager = {0};
    dsvm_experiments *experiments = start(0, NO_TIMEOUT, &pager);
    dsvm_overlay *overlay = trial("weight = 2");
    dsvm_scores scores;
    OK(dsvm_experiments_score(experiments, scorer, NULL, &REQUEST, &scores));
    assert_scored(scores, "base", 10);
    assert(scores.fallback == DSVM_FALLBACK_NONE);
    OK(dsvm_experiments_score(experiments, scorer, overlay, &REQUEST, &scores));
    assert_scored(scores, "base", 10);
    assert(scores.fallback == DSVM_FALLBACK_NOT_LOADED && strstr(scores.reason, "not loaded"));

    while (counters_of(experiments).cached == 0) thrd_yield();
    OK(dsvm_experiments_score(experiments, scorer, overlay, &REQUEST, &scores));
    assert_scored(scores, "trial", 2);
    assert(scores.fallback == DSVM_FALLBACK_NONE && equal(scores.reason, ""));

    dsvm_counters counters = counters_of(experiments);
    assert(counters.without_overlay == 1 && counters.not_loaded == 1 && counters.by_overlay == 1);
    dsvm_overlay_free(overlay);
    dsvm_experiments_free(experiments);
    assert(pager.is_destroyed);
}

static void broken_overlays_fall_back_and_alert(void) {
    Pager pager = {0};
    dsvm_experiments *experiments = start(2, NO_TIMEOUT, &pager);
    assert_falls_back(experiments, "wieght = 2", DSVM_FALLBACK_INVALID, "`wieght`");
    assert_falls_back(experiments, "weight = below_3(x)", DSVM_FALLBACK_FAILED, "item 2: too big");
    assert_falls_back(experiments, "weight = 1 / (x - 2)", DSVM_FALLBACK_NON_FINITE,
                      "`y` is inf for item 1");
    assert_falls_back(experiments, "weight = log(-x)", DSVM_FALLBACK_NON_FINITE, "NaN for item 0");

    dsvm_counters counters = counters_of(experiments);
    assert(counters.invalid == 1 && pager.alerts[DSVM_FALLBACK_INVALID] == 1);
    assert(counters.failed == 1 && pager.alerts[DSVM_FALLBACK_FAILED] == 1);
    assert(counters.non_finite == 2 && pager.alerts[DSVM_FALLBACK_NON_FINITE] == 2);
    assert(counters.cached == 2 && counters.evicted == 2 && counters.timed_out == 0);

    dsvm_scores scores;
    FAILS(dsvm_experiments_score(experiments, scorer, NULL, &(dsvm_batch){.length = 1}, &scores),
          MISUSE, "the batch has no `x`");
    dsvm_experiments_free(experiments);
}

static void an_endless_overlay_times_out(void) {
    FILE *file = fopen("spin.ds", "w");
    assert(file);
    fputs("double spin(double x) { while (x > 0) {} return x; }", file);
    fclose(file);
    Pager pager = {0};
    dsvm_experiments *experiments = start(0, 1000, &pager);
    assert_falls_back(experiments, "import \"spin.ds\"\nweight = spin(x)", DSVM_FALLBACK_TIMED_OUT,
                      "out of time");
    assert(counters_of(experiments).timed_out == 1);
    assert(pager.alerts[DSVM_FALLBACK_TIMED_OUT] == 1);
    dsvm_experiments_free(experiments);
}

static void a_preloaded_overlay_can_be_explained(void) {
    dsvm_experiments *experiments;
    OK(dsvm_experiments_new(base, 0, 0, NULL, NULL, NULL, &experiments));
    dsvm_overlay *overlay = trial("weight = 7");
    dsvm_formulas *formulas;
    OK(dsvm_experiments_preload(experiments, overlay, &formulas));
    dsvm_experiments_free(experiments);
    dsvm_overlay_free(overlay);
    char *text;
    OK(dsvm_formulas_explain(formulas, &REQUEST, 2, &text));
    assert(strstr(text, "y = 21 "));
    dsvm_string_free(text);
    dsvm_formulas_free(formulas);
}

enum { THREADS = 4, REQUESTS = 120 };

// Three overlays share a cache of two, so whether one is loaded varies. Each result must be whole.
static int serve(void *experiments) {
    dsvm_overlay *overlays[] = {trial("weight = 2"), trial("weight ="), trial("weight = 1 / 0")};
    const dsvm_fallback once_loaded[] = {DSVM_FALLBACK_NONE, DSVM_FALLBACK_INVALID,
                                         DSVM_FALLBACK_NON_FINITE};
    dsvm_scorer *own = dsvm_scorer_new();
    for (int request = 0; request < REQUESTS; request++) {
        const dsvm_overlay *overlay = overlays[request % 3];
        if (request % 20 == 0) {
            dsvm_error_free(dsvm_experiments_preload(experiments, overlay, NULL));
            OK(dsvm_formulas_set_jit_enabled(base, request % 40 != 0));
        }
        dsvm_scores scores;
        OK(dsvm_experiments_score(experiments, own, overlay, &REQUEST, &scores));
        assert(scores.fallback == DSVM_FALLBACK_NOT_LOADED ||
               scores.fallback == once_loaded[request % 3]);
        if (scores.fallback == DSVM_FALLBACK_NONE) assert_scored(scores, "trial", 2);
        else assert_scored(scores, "base", 10);
    }
    dsvm_scorer_free(own);
    for (int i = 0; i < 3; i++) dsvm_overlay_free(overlays[i]);
    return 0;
}

static void threads_lose_no_request(void) {
    Pager pager = {0};
    dsvm_experiments *experiments = start(2, NO_TIMEOUT, &pager);
    thrd_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert(thrd_create(&threads[i], serve, experiments) == thrd_success);
    for (int i = 0; i < THREADS; i++) thrd_join(threads[i], NULL);

    dsvm_counters counters = counters_of(experiments);
    assert(counters.by_overlay + counters.not_loaded + counters.invalid + counters.non_finite ==
           THREADS * REQUESTS);
    assert(counters.non_finite == (uint64_t)pager.alerts[DSVM_FALLBACK_NON_FINITE]);
    dsvm_experiments_free(experiments);
    assert(pager.is_destroyed);
}

static dsvm_error *below_3(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                           dsvm_value *result) {
    (void)data, (void)caller;
    *result = arguments[0];
    return result->f64 < 3 ? NULL : dsvm_error_new("too big");
}

static atomic_bool is_engine_gone;

static void note_engine_gone(void *data) {
    (void)data;
    is_engine_gone = true;
}

int main(int argc, char **argv) {
    dsvm_engine *engine = engine_for(argc, argv);
    OK(dsvm_engine_allow_imports(engine, "."));
    OK(dsvm_engine_add_callback(engine, "double below_3(double)", below_3, NULL, note_engine_gone));
    base = load(engine, schema_for(&REQUEST), "weight = 10\ny = weight * x");
    dsvm_engine_free(engine);
    scorer = dsvm_scorer_new();

    an_overlay_is_compiled_in_the_background();
    broken_overlays_fall_back_and_alert();
    an_endless_overlay_times_out();
    a_preloaded_overlay_can_be_explained();
    threads_lose_no_request();

    dsvm_scorer_free(scorer);
    dsvm_formulas_free(base);
    // An overlay that is still being compiled keeps the engine's callbacks until it is done.
    assert(is_engine_gone);
    puts("passed");
}
