// Scores columns and structs, and compares the results with known values.

#include <math.h>

#include "formulas.h"

// More than a tile, and no multiple of a vector.
enum { MANY = 3001 };

static dsvm_engine *engine;
static dsvm_scorer *scorer;

// The formulas are gone by the time the scores are read, which must not matter.
static dsvm_scores score(dsvm_schema *schema, const char *text, const dsvm_batch *batch) {
    dsvm_formulas *formulas = load(engine, schema, text);
    dsvm_scores scores;
    OK(dsvm_formulas_score(formulas, scorer, batch, &scores));
    dsvm_formulas_free(formulas);
    assert(scores.length == batch->length && equal(scores.version, "base"));
    assert(scores.fallback == DSVM_FALLBACK_NONE && equal(scores.reason, ""));
    return scores;
}

static void every_type_is_read_as_a_column_and_as_a_request_value(void) {
    const struct {
        int type;
        dsvm_value value;
        double expected;
    } cases[] = {
        {DSVM_BOOL, {.u8 = 2}, 1},
        {DSVM_I8, {.i8 = -100}, -100},
        {DSVM_U8, {.u8 = 200}, 200},
        {DSVM_I16, {.i16 = -30000}, -30000},
        {DSVM_U16, {.u16 = 60000}, 60000},
        {DSVM_I32, {.i32 = -2000000000}, -2e9},
        {DSVM_U32, {.u32 = 4000000000}, 4e9},
        {DSVM_I64, {.i64 = INT64_MIN}, -0x1p63},
        {DSVM_U64, {.u64 = UINT64_MAX}, 0x1p64},
        {DSVM_F32, {.f32 = 0.1f}, 0.1f},
        {DSVM_F64, {.f64 = 0.1}, 0.1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const dsvm_data inputs[] = {
            {"each", cases[i].type, DSVM_PER_ITEM, {.span = {&cases[i].value, 1}}, NULL},
            {"once", cases[i].type, DSVM_PER_REQUEST, cases[i].value, NULL},
        };
        const dsvm_batch batch = BATCH(1, inputs);
        dsvm_scores scores = score(schema_for(&batch), "a = each * 1\nb = once * 1", &batch);
        assert(scores.count == 2 && equal(scores.outputs[1].name, "b"));
        assert(scores.outputs[0].values[0] == cases[i].expected);
        assert(scores.outputs[1].values[0] == cases[i].expected);
    }
}

static void any_byte_but_zero_is_true(void) {
    static uint8_t flags[MANY], mask[MANY];
    static double x[MANY];
    for (int i = 0; i < MANY; i++) {
        flags[i] = i % 256;
        mask[i] = i % 3 ? 0 : 2 << i % 7;
        x[i] = i;
    }
    const dsvm_data inputs[] = {
        COLUMN("flag", DSVM_BOOL, flags),
        {"x", DSVM_F64, DSVM_PER_ITEM, {.span = {x, MANY}}, (const bool *)mask},
    };
    const dsvm_batch batch = BATCH(MANY, inputs);
    dsvm_scores scores =
        score(schema_for(&batch), "y = x\nz = flag + 2 * !flag + 4 * missing(x)", &batch);
    const dsvm_output *y = &scores.outputs[0], *z = &scores.outputs[1];
    for (int i = 0; i < MANY; i++) {
        assert(((const uint8_t *)y->missing)[i] == (mask[i] != 0));
        assert(mask[i] ? isnan(y->values[i]) : y->values[i] == i);
        assert(z->values[i] == (flags[i] ? 1 : 2) + (mask[i] ? 4 : 0) && !is_missing(z, i));
    }
}

static void whole_inputs_can_be_missing(void) {
    const double x[] = {1, 2};
    dsvm_data inputs[] = {COLUMN("x", DSVM_F64, x), SINGLE("w", DSVM_F64, .f64 = 3)};
    const dsvm_batch batch = BATCH(2, inputs);
    dsvm_schema *schema = schema_for(&batch);
    inputs[0].type = inputs[1].type = DSVM_MISSING;
    dsvm_scores scores = score(schema, "a = default(x, 5) * default(w, 7)\nb = w", &batch);
    assert(scores.outputs[0].values[1] == 35 && is_missing(&scores.outputs[1], 1));
}

static void text_needs_no_final_zero(void) {
    const dsvm_text kinds[] = {{"bookshelf", 4}, {NULL, 0}, {"toy", 3}, {"\xff", 1}};
    const dsvm_data inputs[] = {COLUMN("kind", DSVM_TEXT, kinds),
                                SINGLE("wanted", DSVM_TEXT, .text = {"books", 4})};
    const dsvm_batch batch = BATCH(4, inputs);
    const char *text = "y = (kind == wanted) + 2 * (kind == \"\") + 4 * (kind in [\"toy\", \"x\"])";
    const double *y = score(schema_for(&batch), text, &batch).outputs[0].values;
    assert(y[0] == 1 && y[1] == 2 && y[2] == 4 && y[3] == 0);
}

static void score_comes_first_and_ids_are_exact_or_refused(void) {
    const int64_t ids[] = {1234567890123456789, 1234567890123456790};
    const dsvm_data inputs[] = {COLUMN("id", DSVM_I64, ids)};
    const dsvm_batch batch = BATCH(2, inputs);
    const char *text = "place = rank(id)\nscore = (id + 7) % 100";
    dsvm_scores scores = score(schema_for(&batch), text, &batch);
    assert(!strcmp(scores.outputs[0].name, "score"));
    assert(scores.outputs[0].values[0] == 96 && scores.outputs[0].values[1] == 97);
    assert(scores.outputs[1].values[0] == 2 && scores.outputs[1].values[1] == 1);

    dsvm_formulas *formulas = load(engine, schema_for(&batch), "score = (id + 0.5) % 100");
    dsvm_error *error = dsvm_formulas_score(formulas, scorer, &batch, &scores);
    assert(error && strstr(dsvm_error_message(error), "was rounded, for item 0"));
    dsvm_error_free(error);
    dsvm_formulas_free(formulas);
}

static void an_empty_batch_may_be_null(void) {
    const dsvm_data inputs[] = {{"x", DSVM_F64, DSVM_PER_ITEM, {.span = {NULL, 0}}, NULL}};
    const dsvm_batch batch = BATCH(0, inputs);
    assert(score(schema_for(&batch), "y = x / sum(x)", &batch).count == 1);
}

typedef struct {
    uint8_t format, has_no_price;
    float price;
    const char *seller, *title;
    uint16_t title_length;
    int history[2];
} Item;

static void structs_are_read_in_place(void) {
    const dsvm_variant formats[] = {{"TEXT", 1}, {"VIDEO", 200}};
    const dsvm_field fields[] = {
        FIELD(Item, Format, format),
        FIELD(Item, bool, has_no_price),
        FIELD(Item, float, price),
        FIELD(Item, string_view, seller),
        {"string_view title", offsetof(Item, title), "uint16_t", offsetof(Item, title_length)},
        {.declaration = "int history[2]", .offset = offsetof(Item, history)},
    };
    OK(dsvm_engine_add_enum(engine, "Format", "uint8_t", formats, COUNT(formats)));
    OK(dsvm_engine_add_struct(engine, "Item", sizeof(Item), _Alignof(Item), false, fields,
                              COUNT(fields)));
    dsvm_schema *schema;
    OK(dsvm_schema_of_struct(engine, "Item", &schema));
    OK(dsvm_schema_missing_when(schema, "price", "has_no_price"));
    OK(dsvm_schema_add(schema, "bonus", DSVM_I32, DSVM_PER_ITEM));

    static Item items[MANY];
    static int32_t bonus[MANY];
    for (int i = 0; i < MANY; i++) {
        items[i] = (Item){.format = i % 2 ? 200 : 1,
                          .has_no_price = i % 5 ? 0 : 0x80,
                          .price = i / 4.0f,
                          .seller = i % 3 ? "acme" : NULL,
                          .title = "newest",
                          .title_length = i % 7};
        bonus[i] = -i;
    }
    const dsvm_data inputs[] = {COLUMN("bonus", DSVM_I32, bonus)};
    const dsvm_batch batch = {MANY, items, sizeof(Item), inputs, COUNT(inputs)};
    const char *text = "worth = price * format + bonus\n"
                       "tags = (seller == \"acme\") + 2 * (title == \"new\")";
    const dsvm_output *outputs = score(schema, text, &batch).outputs;
    for (int i = 0; i < MANY; i++) {
        assert(is_missing(&outputs[0], i) == (i % 5 == 0));
        assert(i % 5 == 0 || outputs[0].values[i] == i / 4.0 * items[i].format - i);
        assert(outputs[1].values[i] == (i % 3 != 0) + 2 * (i % 7 == 3));
    }
}

static double twice(double x) { return 2 * x; }

static dsvm_error *shelf(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                         dsvm_value *result) {
    assert(!dsvm_caller_state(caller));
    if (arguments[0].i32 < 0) return dsvm_error_halt("corrupt", data, NULL);
    if (arguments[0].i32 > 9) return dsvm_error_new("no such shelf");
    result->i32 = 100 + arguments[0].i32;
    return NULL;
}

static void formulas_call_the_engines_functions(void) {
    static int payload;
    OK(dsvm_engine_add_function(engine, "double twice(double)", (dsvm_c_function)twice));
    OK(dsvm_engine_add_callback(engine, "int shelf(int)", shelf, &payload, NULL));
    int32_t ids[] = {1, 50};
    const dsvm_data inputs[] = {COLUMN("id", DSVM_I32, ids)};
    const dsvm_batch batch = BATCH(2, inputs);
    dsvm_formulas *formulas = load(engine, schema_for(&batch), "y = twice(shelf(id))");

    dsvm_scores scores;
    FAILS(dsvm_formulas_score(formulas, scorer, &batch, &scores), HOST,
          "`shelf` failed in `y` for item 1: no such shelf");
    ids[1] = -1;
    dsvm_error *error = dsvm_formulas_score(formulas, scorer, &batch, &scores);
    assert(dsvm_error_payload(error) == &payload);
    FAILS(error, HALTED, "corrupt");
    ids[1] = 2;
    OK(dsvm_formulas_score(formulas, scorer, &batch, &scores));
    assert(scores.outputs[0].values[0] == 202 && scores.outputs[0].values[1] == 204);
    dsvm_formulas_free(formulas);
}

static void inputs_and_chosen_outputs_are_listed(void) {
    dsvm_schema *schema = dsvm_schema_new();
    OK(dsvm_schema_add(schema, "unused", DSVM_F64, DSVM_PER_ITEM));
    OK(dsvm_schema_add(schema, "点击率", DSVM_F32, DSVM_PER_ITEM));
    OK(dsvm_schema_add(schema, "hour", DSVM_U8, DSVM_PER_REQUEST));
    const char *text = "a = 点击率 * hour\nb = a + 1\nc = unused", *outputs[] = {"b", "a"};
    dsvm_formulas *formulas;
    OK(dsvm_formulas_new(engine, schema, "base", text, outputs, COUNT(outputs), &formulas));

    dsvm_input input;
    assert(dsvm_formulas_input(formulas, 0, &input) && equal(input.name, "点击率"));
    assert(input.type == DSVM_F32 && input.scope == DSVM_PER_ITEM);
    assert(dsvm_formulas_input(formulas, 1, &input) && equal(input.name, "hour"));
    assert(input.type == DSVM_U8 && input.scope == DSVM_PER_REQUEST);
    assert(!dsvm_formulas_input(formulas, 2, &input));
    assert(equal(dsvm_formulas_output(formulas, 0), "b"));
    assert(equal(dsvm_formulas_output(formulas, 1), "a") && !dsvm_formulas_output(formulas, 2));
    dsvm_formulas_free(formulas);
    dsvm_schema_free(schema);
}

static void the_interpreter_gives_the_same_bits(void) {
    static double x[MANY], before[MANY];
    for (int i = 0; i < MANY; i++) x[i] = i / 700.0;
    const dsvm_data inputs[] = {COLUMN("x", DSVM_F64, x)};
    const dsvm_batch batch = BATCH(MANY, inputs);
    dsvm_formulas *formulas = load(engine, schema_for(&batch), "y = exp(x) + log(1 + x) ^ 0.3");
    dsvm_scores scores;
    OK(dsvm_formulas_score(formulas, scorer, &batch, &scores));
    memcpy(before, scores.outputs[0].values, sizeof before);
    OK(dsvm_formulas_set_jit_enabled(formulas, false));
    OK(dsvm_formulas_score(formulas, scorer, &batch, &scores));
    assert(before[0] == 1 && !memcmp(before, scores.outputs[0].values, sizeof before));
    dsvm_formulas_free(formulas);
}

static void an_item_is_explained(void) {
    const dsvm_text kinds[] = {{NULL, 0}, {"toys", 3}};
    const dsvm_data inputs[] = {COLUMN("kind", DSVM_TEXT, kinds)};
    const dsvm_batch batch = BATCH(2, inputs);
    dsvm_formulas *formulas = load(engine, schema_for(&batch), "y = if(kind == \"toy\", 2.5, 1)");
    char *text;
    OK(dsvm_formulas_explain(formulas, &batch, 1, &text));
    assert(equal(text, "kind = \"toy\"  # an input\n"
                       "y = 2.5       # if(kind == \"toy\", 2.5, 1)\n"));
    dsvm_string_free(text);
    OK(dsvm_formulas_explain_json(formulas, &batch, 0, &text));
    assert(strstr(text, "{\"steps\":[") == text && strstr(text, "\"value\":\"\""));
    dsvm_string_free(text);
    FAILS(dsvm_formulas_explain(formulas, &batch, 2, &text), MISUSE, "there is no item 2");
    assert(!text);
    dsvm_formulas_free(formulas);
}

int main(int argc, char **argv) {
    engine = engine_for(argc, argv);
    scorer = dsvm_scorer_new();
    every_type_is_read_as_a_column_and_as_a_request_value();
    any_byte_but_zero_is_true();
    whole_inputs_can_be_missing();
    text_needs_no_final_zero();
    score_comes_first_and_ids_are_exact_or_refused();
    an_empty_batch_may_be_null();
    structs_are_read_in_place();
    formulas_call_the_engines_functions();
    inputs_and_chosen_outputs_are_listed();
    the_interpreter_gives_the_same_bits();
    an_item_is_explained();
    dsvm_scorer_free(scorer);
    dsvm_engine_free(engine);
    puts("passed");
}
