#include "plain.h"

static int add(int a, int b) { return a + b; }
static int step(const void *stride, int value) { return value + *(const int *)stride; }

int (*native_add)(int, int) = add;
int (*native_step)(const void *, int) = step;

int plain_step(int value) { return value + 1; }

dsvm_error *callback_step(void *stride, const dsvm_caller *caller, const dsvm_value *arguments,
                          dsvm_value *result) {
    (void)caller;
    result->i32 = step(stride, arguments[0].i32);
    return NULL;
}

int add_from_c(const dsvm_instance *instance, const dsvm_function *add, int count) {
    dsvm_value sum = {.i32 = 0};
    for (int i = 0; i < count; i++) {
        dsvm_value arguments[] = {{.i32 = sum.i32}, {.i32 = 1}};
        if (dsvm_instance_call(instance, add, NULL, arguments, 2, &sum)) return -1;
    }
    return sum.i32;
}
