// Runs the `main` of the script that its argument names, whose C has been linked in.

#include <assert.h>

#include "expect.h"

extern const dsvm_aot_code dsvm_aot;

int main(int count, char **words) {
    static char source[4096];
    FILE *file = count == 2 ? fopen(words[1], "r") : NULL;
    assert(file && fread(source, 1, sizeof source - 1, file) && !fclose(file));

    dsvm_engine *engine = dsvm_engine_new();
    dsvm_program *program;
    dsvm_function *function;
    dsvm_instance *instance;
    OK(dsvm_engine_set_jit(engine, DSVM_JIT_OFF));
    OK(dsvm_engine_allow_output(engine));
    OK(dsvm_engine_link_aot(engine, &dsvm_aot));
    OK(dsvm_engine_compile(engine, "roots.ds", source, &program));
    OK(dsvm_program_function(program, "int main()", &function));
    OK(dsvm_instance_new(program, &instance));
    OK(dsvm_instance_call(instance, function, NULL, NULL, 0, NULL));
    OK(dsvm_instance_flush_output(instance));
    dsvm_instance_free(instance);
    dsvm_function_free(function);
    dsvm_program_free(program);
    dsvm_engine_free(engine);
}
