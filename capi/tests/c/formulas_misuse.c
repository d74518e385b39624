// Makes a host's mistakes with formulas, each of which must be refused with its reason.

#include "formulas.h"

static dsvm_engine *engine;
static dsvm_scorer *scorer;

static const double X[] = {1, 2};
static const dsvm_text KINDS[] = {{"a", 1}, {"b", 1}};
static const dsvm_data GOOD[] = {
    COLUMN("x", DSVM_F64, X),
    COLUMN("kind", DSVM_TEXT, KINDS),
    SINGLE("hour", DSVM_U8, .u8 = 20),
    SINGLE("wanted", DSVM_TEXT, .text = {"b", 1}),
};
static const dsvm_batch GOOD_BATCH = BATCH(2, GOOD);
static const char TEXT[] = "y = x + hour + (kind == wanted)";

static dsvm_error *score(const dsvm_formulas *formulas, dsvm_batch batch) {
    dsvm_scores scores;
    dsvm_error *error = dsvm_formulas_score(formulas, scorer, &batch, &scores);
    assert(error ? scores.length == 0 && scores.count == 0 : scores.length == batch.length);
    return error;
}

// Scores the good batch, with `data` in place of the input of its name.
static dsvm_error *score_with(const dsvm_formulas *formulas, dsvm_data data) {
    dsvm_data inputs[COUNT(GOOD)];
    for (size_t i = 0; i < COUNT(GOOD); i++)
        inputs[i] = equal(GOOD[i].name, data.name) ? data : GOOD[i];
    return score(formulas, (dsvm_batch)BATCH(2, inputs));
}

static dsvm_data column(const char *name, int type, const void *values, size_t length) {
    return (dsvm_data){name, type, DSVM_PER_ITEM, {.span = {values, length}}, NULL};
}

static void bad_data_is_refused(void) {
    dsvm_formulas *formulas = load(engine, schema_for(&GOOD_BATCH), TEXT);
    const dsvm_text null_text[] = {{"a", 1}, {NULL, 3}}, huge_text[] = {{"a", -1}, {"b", 1}};
    const bool mask[] = {true, true};
    const struct {
        dsvm_data data;
        const char *reason;
    } cases[] = {
        {column("x", DSVM_F64, NULL, 2), "`x` is null"},
        {column("x", DSVM_F64, (const char *)X + 1, 2), "`x` is not aligned to 8 bytes"},
        {column("x", DSVM_F64, X, 1), "`x` has 1 values for 2 items"},
        {column("x", DSVM_F64, X, -1), "`x` cannot have length"},
        {column("x", DSVM_F32, X, 2), "`x` must be a column of f64, not a column of 2 f32"},
        {column("x", 0, X, 2), "`x`: 0 is not a type"},
        {{"x", DSVM_F64, 7, {.f64 = 1}, NULL}, "`x`: 7 is not a scope"},
        {SINGLE("x", DSVM_F64, .f64 = 1), "`x` must be a column"},
        {COLUMN("kind", DSVM_TEXT, null_text), "`kind` is null but has a length, for item 1"},
        {COLUMN("kind", DSVM_TEXT, huge_text), "`kind` has a negative or huge length, for item 0"},
        {SINGLE("hour", DSVM_I32, .i32 = 256), "`hour` must be one u8, not 256"},
        {column("hour", DSVM_U8, X, 2), "`hour` must be one u8"},
        {{"hour", DSVM_U8, DSVM_PER_REQUEST, {.u8 = 1}, mask}, "use `DSVM_MISSING`"},
        {SINGLE("wanted", DSVM_TEXT, .text = {NULL, 1}), "`wanted` is null"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        FAILS(score_with(formulas, cases[i].data), MISUSE, cases[i].reason);
    FAILS(score_with(formulas, (dsvm_data)SINGLE("wanted", DSVM_TEXT, .text = {"\xff", 1})),
          INVALID_TEXT, "`wanted` is not UTF-8");

    const dsvm_data twice[] = {GOOD[0], GOOD[0]}, nameless[] = {{0}};
    FAILS(score(formulas, (dsvm_batch)BATCH(2, twice)), MISUSE, "`x` is given twice");
    FAILS(score(formulas, (dsvm_batch)BATCH(2, nameless)), MISUSE, "`name` is null");
    FAILS(score(formulas, (dsvm_batch){.length = 2}), MISUSE, "the batch has no `x`");
    FAILS(score(formulas, (dsvm_batch){.length = 2, .count = 1}), MISUSE, "`inputs` is null");
    FAILS(score(formulas, (dsvm_batch){.length = -1}), MISUSE, "a batch has at most");
    OK(score(formulas, GOOD_BATCH));
    dsvm_formulas_free(formulas);
}

typedef struct {
    const char *title;
    int8_t title_length;
    double price;
} Item;

static void bad_structs_are_refused(void) {
    const dsvm_field fields[] = {
        {"string_view title", offsetof(Item, title), "int8_t", offsetof(Item, title_length)},
        FIELD(Item, double, price),
    };
    OK(dsvm_engine_add_struct(engine, "Item", sizeof(Item), _Alignof(Item), false, fields, 2));
    dsvm_schema *schema;
    OK(dsvm_schema_of_struct(engine, "Item", &schema));
    FAILS(dsvm_schema_missing_when(schema, "title", "price"), BINDING, "no `bool` field `price`");
    dsvm_formulas *formulas = load(engine, schema, "y = price + (title == \"a\")");

    Item items[] = {{"a", 1, 1}, {NULL, 0, 2}};
    const dsvm_batch good = {.length = 2, .items = items, .item_size = sizeof(Item)};
    dsvm_batch bad = good;
    bad.items = NULL;
    FAILS(score(formulas, bad), MISUSE, "the array of items is null");
    bad.items = (const char *)items + 4;
    FAILS(score(formulas, bad), MISUSE, "the array of items is not aligned to 8 bytes");
    bad = good;
    bad.item_size = 16;
    FAILS(score(formulas, bad), MISUSE, "not of the schema's struct");
    items[1].title_length = 1;
    FAILS(score(formulas, good), MISUSE, "`title` is null but has a length, for item 1");
    items[0].title_length = -1;
    FAILS(score(formulas, good), MISUSE, "`title` has a negative or huge length, for item 0");
    items[0].title_length = items[1].title_length = 0;
    OK(score(formulas, good));
    dsvm_formulas_free(formulas);
}

static void bad_layouts_are_refused(void) {
    const dsvm_field fields[] = {{.declaration = "const double real"},
                                 {.declaration = "const long whole"}};
    dsvm_schema *schema;
    FAILS(dsvm_engine_add_struct(engine, "Short", 4, 4, false, fields, 1), BINDING, "outside");
    FAILS(dsvm_schema_of_struct(engine, "Short", &schema), BINDING, "no struct `Short`");
    OK(dsvm_engine_add_struct(engine, "Union", 8, 8, false, fields, 2));
    FAILS(dsvm_schema_of_struct(engine, "Union", &schema), BINDING,
          "`real` and `whole` have the same offset");
    OK(dsvm_engine_add_struct(engine, "Packed", 9, 1, false, fields, 1));
    FAILS(dsvm_schema_of_struct(engine, "Packed", &schema), BINDING, "an alignment of 8, not 1");
    assert(!schema);
}

static void bad_formulas_are_refused(void) {
    dsvm_schema *schema = schema_for(&GOOD_BATCH);
    FAILS(dsvm_schema_add(schema, "z", DSVM_MISSING, DSVM_PER_ITEM), MISUSE, "is not a type");
    FAILS(dsvm_schema_add(schema, "z", DSVM_F64, 2), MISUSE, "is not a scope");
    dsvm_formulas *formulas;
    FAILS(dsvm_formulas_new(engine, schema, "a.dsf", "y = huor", NULL, 0, &formulas), COMPILE,
          "did you mean `hour`?");
    const char *outputs[] = {"absent"};
    FAILS(dsvm_formulas_new(engine, schema, "a.dsf", TEXT, outputs, 1, &formulas), COMPILE,
          "`absent`");
    assert(!formulas);
    dsvm_schema_free(schema);
}

static void count_up(void *count) { ++*(int *)count; }

static void null_arguments_are_refused(void) {
    dsvm_formulas *formulas = load(engine, schema_for(&GOOD_BATCH), TEXT), *none;
    dsvm_scores scores;
    FAILS(dsvm_schema_add(NULL, "x", DSVM_F64, DSVM_PER_ITEM), MISUSE, "`schema` is null");
    FAILS(dsvm_formulas_new(engine, NULL, "a", TEXT, NULL, 0, &none), MISUSE, "`schema` is null");
    FAILS(dsvm_formulas_score(NULL, scorer, &GOOD_BATCH, &scores), MISUSE, "`formulas` is null");
    FAILS(dsvm_formulas_score(formulas, NULL, &GOOD_BATCH, &scores), MISUSE, "`scorer` is null");
    FAILS(dsvm_formulas_score(formulas, scorer, NULL, &scores), MISUSE, "`batch` is null");
    FAILS(dsvm_formulas_score(formulas, scorer, &GOOD_BATCH, NULL), MISUSE, "`out` is null");
    FAILS(dsvm_formulas_set_jit_enabled(NULL, false), MISUSE, "`formulas` is null");
    FAILS(dsvm_experiments_score(NULL, scorer, NULL, &GOOD_BATCH, &scores), MISUSE, "is null");
    FAILS(dsvm_experiments_preload(NULL, NULL, NULL), MISUSE, "`experiments` is null");
    assert(!dsvm_formulas_input(formulas, 0, NULL) && !dsvm_formulas_output(NULL, 0));

    int destroyed = 0;
    dsvm_experiments *experiments;
    FAILS(dsvm_experiments_new(NULL, 0, 0, NULL, &destroyed, count_up, &experiments), MISUSE,
          "`base` is null");
    assert(destroyed == 1 && !experiments);
    dsvm_experiments_free(experiments);
    dsvm_formulas_free(formulas);
}

static dsvm_error *score_again(void *formulas, const dsvm_caller *caller,
                               const dsvm_value *arguments, dsvm_value *result) {
    (void)caller, (void)arguments, (void)result;
    return score(*(dsvm_formulas **)formulas, GOOD_BATCH);
}

static void a_running_scorer_is_refused(void) {
    static dsvm_formulas *formulas;
    OK(dsvm_engine_add_callback(engine, "double again(double)", score_again, &formulas, NULL));
    formulas = load(engine, schema_for(&GOOD_BATCH), "y = again(x)");
    FAILS(score(formulas, GOOD_BATCH), HOST, "the scorer is already running");
    dsvm_formulas_free(formulas);
}

int main(int argc, char **argv) {
    engine = engine_for(argc, argv);
    scorer = dsvm_scorer_new();
    bad_data_is_refused();
    bad_structs_are_refused();
    bad_layouts_are_refused();
    bad_formulas_are_refused();
    null_arguments_are_refused();
    a_running_scorer_is_refused();
    dsvm_scorer_free(scorer);
    dsvm_engine_free(engine);
    puts("passed");
}
