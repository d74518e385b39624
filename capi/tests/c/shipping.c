// Takes a bytecode file and a shared library, both built from examples/cpp/rules.

#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "dsvm.h"

static const char *library, *caller;

// Notes which file holds the code that calls it, which for linked code lies a few frames up.
static double discount(int count) {
    void *frames[32];
    extern int backtrace(void **, int);
    caller = NULL;
    for (int i = 0, depth = backtrace(frames, 32); i < depth; i++) {
        Dl_info place;
        if (!dladdr(frames[i], &place)) continue;
        void *file = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        if (file && dlsym(file, "dsvm_aot")) caller = library;
        if (file) dlclose(file);
    }
    return count >= 10 ? 0.25 : 0;
}

static double price(const dsvm_program *program) {
    dsvm_function *function;
    dsvm_instance *instance;
    dsvm_value arguments[] = {{.f64 = 2}, {.i32 = 10}}, result;
    assert(!dsvm_program_function(program, "double price(double, int)", &function));
    assert(!dsvm_instance_new(program, &instance));
    assert(!dsvm_instance_call(instance, function, NULL, arguments, 2, &result));
    dsvm_instance_free(instance);
    dsvm_function_free(function);
    return result.f64;
}

static void refused(dsvm_error *error, dsvm_kind kind, const char *reason) {
    assert(dsvm_error_kind(error) == kind && strstr(dsvm_error_message(error), reason));
    dsvm_error_free(error);
}

int main(int count, char **arguments) {
    static char file[1 << 16];
    assert(count == 3);
    size_t size = fread(file, 1, sizeof file, fopen(arguments[1], "rb"));
    library = arguments[2];

    dsvm_engine *engine = dsvm_engine_new();
    dsvm_program *program, *linked;
    assert(!dsvm_engine_set_jit(engine, DSVM_JIT_OFF));
    refused(dsvm_engine_load(engine, file, size, false, &program), DSVM_KIND_BINDING, "discount");
    assert(!dsvm_engine_add_function(engine, "double discount(int)", (dsvm_c_function)discount));
    refused(dsvm_engine_load(engine, file, size - 1, true, &program), DSVM_KIND_IO, "truncated");
    refused(dsvm_engine_load_aot(engine, arguments[1]), DSVM_KIND_IO, "ELF");
    refused(dsvm_engine_link_aot(engine, NULL), DSVM_KIND_MISUSE, "code");

    assert(!dsvm_engine_load_aot(engine, library));
    assert(!dsvm_engine_load(engine, file, size, true, &linked));
    assert(!dsvm_engine_set_aot_enabled(engine, false));
    assert(!dsvm_engine_load(engine, file, size, false, &program));
    dsvm_engine_free(engine);

    assert(price(program) == 15 && !caller);
    assert(!dsvm_program_replace_with(program, linked));
    dsvm_program_free(linked);
    assert(price(program) == 15 && caller == library);
    dsvm_program_free(program);
    puts("passed");
}
