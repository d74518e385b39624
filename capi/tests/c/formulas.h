// What the tests of formulas share. Each runs in the JIT mode that its argument names.
#pragma once

#include <assert.h>

#include "expect.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define COLUMN(name, type, array) {name, type, DSVM_PER_ITEM, {.span = {array, COUNT(array)}}, NULL}
#define SINGLE(name, type, ...) {name, type, DSVM_PER_REQUEST, {__VA_ARGS__}, NULL}
#define BATCH(items, data) {.length = items, .inputs = data, .count = COUNT(data)}
#define FIELD(T, type, name) {.declaration = #type " " #name, .offset = offsetof(T, name)}

static inline dsvm_engine *engine_for(int argc, char **argv) {
    assert(argc == 2);
    dsvm_engine *engine = dsvm_engine_new();
    OK(dsvm_engine_set_jit(engine, strcmp(argv[1], "off") ? DSVM_JIT_EAGER : DSVM_JIT_OFF));
    return engine;
}

// A schema with just the inputs that `batch` has.
static inline dsvm_schema *schema_for(const dsvm_batch *batch) {
    dsvm_schema *schema = dsvm_schema_new();
    for (const dsvm_data *it = batch->inputs; it < batch->inputs + batch->count; it++)
        OK(dsvm_schema_add(schema, it->name, it->type, it->scope));
    return schema;
}

// It frees `schema`, which the formulas must not need.
static inline dsvm_formulas *load(const dsvm_engine *engine, dsvm_schema *schema,
                                  const char *text) {
    dsvm_formulas *formulas;
    OK(dsvm_formulas_new(engine, schema, "base", text, NULL, 0, &formulas));
    dsvm_schema_free(schema);
    return formulas;
}

static inline bool is_missing(const dsvm_output *output, size_t item) {
    return output->missing && output->missing[item];
}

static inline bool equal(const char *left, const char *right) { return !strcmp(left, right); }
