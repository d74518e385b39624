// The parts of the benchmark that are C. Being in their own file, they cannot be inlined.
#pragma once

#include "dsvm.h"

#ifdef __cplusplus
extern "C" {
#endif

extern int (*native_add)(int a, int b);
// Adds the `int` at `stride`, as a lambda that has captured it does.
extern int (*native_step)(const void *stride, int value);

int plain_step(int value);
dsvm_error *callback_step(void *stride, const dsvm_caller *caller, const dsvm_value *arguments,
                          dsvm_value *result);
// Calls the script's `add` `count` times, each time on the last result.
int add_from_c(const dsvm_instance *instance, const dsvm_function *add, int count);

#ifdef __cplusplus
}
#endif
