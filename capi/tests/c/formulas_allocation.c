// Counts this thread's allocations while it scores, by standing in front of glibc's allocator.

#include <errno.h>

#include "formulas.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t align, size_t size);

static _Thread_local volatile size_t allocations;

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    allocations++;
    return __libc_realloc(old, size);
}

int posix_memalign(void **out, size_t align, size_t size) {
    allocations++;
    *out = __libc_memalign(align, size);
    return *out ? 0 : ENOMEM;
}

enum { ITEMS = 3000 };

int main(int argc, char **argv) {
    static double x[ITEMS];
    static bool has_no_x[ITEMS] = {true};
    static dsvm_text kinds[ITEMS];
    const dsvm_data inputs[] = {
        {"x", DSVM_F64, DSVM_PER_ITEM, {.span = {x, ITEMS}}, has_no_x},
        COLUMN("kind", DSVM_TEXT, kinds),
        SINGLE("wanted", DSVM_TEXT, .text = {"toy", 3}),
    };
    const dsvm_batch batch = BATCH(ITEMS, inputs);
    dsvm_engine *engine = engine_for(argc, argv);
    dsvm_formulas *base =
        load(engine, schema_for(&batch), "w = 1\ny = w * exp(x) + (kind == wanted)\nz = rank(x)");
    dsvm_experiments *experiments;
    dsvm_overlay *overlay;
    OK(dsvm_experiments_new(base, 0, UINT64_MAX, NULL, NULL, NULL, &experiments));
    OK(dsvm_overlay_new("trial", "w = 2", &overlay));
    OK(dsvm_experiments_preload(experiments, overlay, NULL));

    dsvm_scorer *scorer = dsvm_scorer_new();
    for (int request = 0; request < 20; request++) {
        size_t before = allocations;
        dsvm_scores scores;
        OK(dsvm_formulas_score(base, scorer, &batch, &scores));
        assert(scores.outputs[0].values[1] == 1);
        OK(dsvm_experiments_score(experiments, scorer, overlay, &batch, &scores));
        assert(scores.outputs[0].values[1] == 2);
        // The first request shows that the library's allocations are seen here.
        assert((allocations > before) == (request == 0));
    }
    dsvm_scorer_free(scorer);
    dsvm_overlay_free(overlay);
    dsvm_experiments_free(experiments);
    dsvm_formulas_free(base);
    dsvm_engine_free(engine);
    puts("passed");
}
