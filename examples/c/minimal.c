// Compiles a script and calls it on the host's own struct.

#include <stdio.h>
#include <stdlib.h>

#include "dsvm.h"

typedef struct {
    double clicks;
    int views;
} Item;

static const char SCRIPT[] =
    "double rank(const Item *item) { return boost(item->clicks / item->views); }";

static double boost(double score) { return score * 1.5; }

static void check(dsvm_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", dsvm_error_message(error));
        dsvm_error_free(error);
        exit(1);
    }
}

int main(void) {
    dsvm_engine *engine = dsvm_engine_new();
    const dsvm_field fields[] = {
        {.declaration = "double clicks", .offset = offsetof(Item, clicks)},
        {.declaration = "int views", .offset = offsetof(Item, views)},
    };
    check(dsvm_engine_add_struct(engine, "Item", sizeof(Item), _Alignof(Item), true, fields, 2));
    check(dsvm_engine_add_function(engine, "double boost(double)", (dsvm_c_function)boost));

    dsvm_program *program;
    dsvm_function *rank;
    dsvm_instance *instance;
    check(dsvm_engine_compile(engine, "rank.ds", SCRIPT, &program));
    check(dsvm_program_function(program, "double rank(const Item *)", &rank));
    check(dsvm_instance_new(program, &instance));

    Item item = {.clicks = 3, .views = 4};
    dsvm_value argument = {.pointer = &item}, result;
    check(dsvm_instance_call(instance, rank, NULL, &argument, 1, &result));
    printf("rank = %g\n", result.f64);

    dsvm_instance_free(instance);
    dsvm_function_free(rank);
    dsvm_program_free(program);
    dsvm_engine_free(engine);
}
