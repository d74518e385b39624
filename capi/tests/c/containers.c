// Gives scripts a C host's own list, struct and handler, in the JIT mode that its argument names.

#include <assert.h>
#include <xmmintrin.h>

#include "expect.h"

static bool is_compiled;
// How often each way was taken, which shows the tier that ran.
static int views, callbacks, direct_calls;

typedef struct {
    float x, y;
} Vec2;

typedef struct {
    Vec2 *first, *end;
} Route;

typedef struct {
    Route route;
    dsvm_function *on_arrival;
} Walker;

static dsvm_span view_route(const void *object) {
    const Route *route = object;
    views++;
    return (dsvm_span){route->first, route->end - route->first};
}

static bool resize_route(void *object, size_t count) {
    Route *route = object;
    Vec2 *first = count < 100 ? realloc(route->first, count * sizeof(Vec2) + 1) : NULL;
    if (first) *route = (Route){first, first + count};
    return first;
}

static void destroy_route(void *object) { free(((Route *)object)->first); }

static void hold(void *object, dsvm_function *function) {
    dsvm_function **place = object;
    dsvm_function_free(*place);
    *place = function;
}

static const dsvm_type ROUTE = {
    .size = sizeof(Route),
    .align = _Alignof(Route),
    .destroy = destroy_route,
    .view = view_route,
    .starts_with_bounds = true,
    .resize = resize_route,
};
static const dsvm_type HANDLER = {.size = sizeof(void *), .align = _Alignof(void *), .hold = hold};

static dsvm_error *doubled(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                           dsvm_value *result) {
    (void)data, (void)caller;
    const Vec2 *v = arguments[0].pointer;
    callbacks++;
    *(Vec2 *)result->pointer = (Vec2){2 * v->x, 2 * v->y};
    return v->x < 0 ? dsvm_error_new("negative") : NULL;
}

static const Vec2 *doubled_directly(dsvm_context *context, void *data, const Vec2 *v) {
    static _Thread_local Vec2 result;
    (void)data;
    direct_calls++;
    result = (Vec2){2 * v->x, 2 * v->y};
    if (v->x < 0) dsvm_context_fail(context, dsvm_error_new("negative"));
    return &result;
}

static dsvm_program *program;
static dsvm_instance *instance;

static dsvm_function *look_up(const char *prototype) {
    dsvm_function *function;
    OK(dsvm_program_function(program, prototype, &function));
    return function;
}

static void describe(dsvm_engine *engine) {
    const dsvm_field of_vec2[] = {
        {.declaration = "float x", .offset = offsetof(Vec2, x)},
        {.declaration = "float y", .offset = offsetof(Vec2, y)},
    };
    OK(dsvm_engine_add_struct(engine, "Vec2", sizeof(Vec2), _Alignof(Vec2), true, of_vec2, 2));
    OK(dsvm_engine_add_callback_with(engine, "Vec2 Vec2::doubled(Vec2)", NULL, doubled,
                                     (dsvm_c_function)doubled_directly, NULL, NULL));

    const dsvm_field fields[] = {
        {.declaration = "List<Vec2> route", .offset = offsetof(Walker, route)},
        {.declaration = "function<int(int)> on_arrival", .offset = offsetof(Walker, on_arrival)},
    };
    const dsvm_type *types[] = {&ROUTE, &HANDLER};
    const dsvm_type whole = {.size = sizeof(Walker), .align = _Alignof(Walker)};
    OK(dsvm_engine_add_struct_with(engine, "Walker", &whole, false, fields, types, 2));

    const dsvm_type *swapped[] = {&HANDLER, &ROUTE};
    FAILS(dsvm_engine_add_struct_with(engine, "Bad", &whole, false, fields, swapped, 2), BINDING,
          "lacks");
    FAILS(dsvm_engine_add_callback(engine, "void bad(List<int>)", doubled, NULL, NULL), BINDING,
          "needs a `dsvm_type`");
}

static void a_walker_is_used_in_place(void) {
    dsvm_function *plan = look_up("void plan(Walker *, Vec2, int)");
    dsvm_function *at = look_up("Vec2 at(const Walker *, long)");
    Walker walker = {0};
    Vec2 step = {1, 2}, found;
    dsvm_value arguments[] = {{.pointer = &walker}, {.pointer = &step}, {.i32 = 3}};
    OK(dsvm_instance_call(instance, plan, NULL, arguments, 3, NULL));
    assert(walker.route.end - walker.route.first == 3 && walker.route.first[2].y == 16);
    assert(direct_calls == (is_compiled ? 3 : 0) && callbacks == 3 - direct_calls);

    views = 0;
    dsvm_value place[] = {{.pointer = &walker}, {.i64 = 1}}, result = {.pointer = &found};
    OK(dsvm_instance_call(instance, at, NULL, place, 2, &result));
    assert(found.x == 4 && (views == 0) == is_compiled);
    place[1].i64 = 3;
    FAILS(dsvm_instance_call(instance, at, NULL, place, 2, &result), OUT_OF_RANGE,
          "index 3 of length 3");
    place[1].i64 = -1;
    FAILS(dsvm_instance_call(instance, at, NULL, place, 2, &result), OUT_OF_RANGE,
          "index -1 of length 3");
    FAILS(dsvm_instance_call(instance, at, NULL, place, 2, NULL), MISUSE, "`result` is null");

    dsvm_value argument = {.i32 = 10};
    OK(dsvm_function_call(walker.on_arrival, &argument, 1, &result));
    assert(result.i32 == 13);

    arguments[2].i32 = 100;
    FAILS(dsvm_instance_call(instance, plan, NULL, arguments, 3, NULL), HOST, "no room for 100");
    step.x = -1;
    FAILS(dsvm_instance_call(instance, plan, NULL, arguments, 3, NULL), HOST, "negative");

    // Only its bounds are read.
    Walker huge = {.route = {&step, (Vec2 *)((uintptr_t)&step + (sizeof step << 31))}};
    dsvm_function *length = look_up("int length(const Walker *)");
    argument.pointer = &huge;
    FAILS(dsvm_instance_call(instance, length, NULL, &argument, 1, NULL), OUT_OF_RANGE, "");

    dsvm_function *all[] = {plan, at, length, walker.on_arrival};
    for (int index = 0; index < 4; index++) dsvm_function_free(all[index]);
    destroy_route(&walker.route);
}

// Every call after the first may take a shorter way.
static void warm_calls_ignore_the_float_mode(void) {
    dsvm_function *tiny = look_up("double tiny(int, double)"), *share = look_up("int share(int)");
    const unsigned usual = _mm_getcsr(), flush_and_trap = 0x9040;
    for (int round = 0; round < 4; round++) {
        _mm_setcsr(round < 2 ? usual : flush_and_trap);
        // Valgrind keeps only a part of it.
        const unsigned mode = _mm_getcsr() & ~0x3f;
        dsvm_returned real = dsvm_instance_call_registers(3, 0, 0, 0, instance, tiny, 0x1p-1064, 0, 0, 0);
        dsvm_returned whole = dsvm_instance_call_registers(4, 0, 0, 0, instance, share, 0, 0, 0, 0);
        dsvm_returned failed = dsvm_instance_call_registers(0, 0, 0, 0, instance, share, 0, 0, 0, 0);
        assert((_mm_getcsr() & ~0x3f) == mode);
        _mm_setcsr(usual);
        assert(!real.error && real.word == 3 && !whole.error && (int)whole.word == 25);
        FAILS(failed.error, DIVISION_BY_ZERO, "");
    }
    FAILS(dsvm_instance_call_registers(0, 0, 0, 0, NULL, share, 0, 0, 0, 0).error, MISUSE, "null");
    FAILS(dsvm_instance_call_registers(0, 0, 0, 0, instance, NULL, 0, 0, 0, 0).error, MISUSE, "null");
    dsvm_function_free(tiny);
    dsvm_function_free(share);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    is_compiled = strcmp(argv[1], "off");
    dsvm_engine *engine = dsvm_engine_new();
    OK(dsvm_engine_set_jit(engine, is_compiled ? DSVM_JIT_EAGER : DSVM_JIT_OFF));
    describe(engine);
    OK(dsvm_engine_compile(engine, "a.ds",
                           "void plan(Walker *w, Vec2 step, int count) {"
                           "    for (int i = 0; i < count; i++) w->route.push(step = step.doubled());"
                           "    w->on_arrival = [count](int n) { return n + count; };"
                           "}"
                           "Vec2 at(const Walker *w, long i) { return w->route[i]; }"
                           "int length(const Walker *w) { return len(w->route); }"
                           "double tiny(int n, double x) { return n * x / 1024; }"
                           "int share(int n) { return 100 / n; }",
                           &program));
    OK(dsvm_instance_new(program, &instance));
    a_walker_is_used_in_place();
    warm_calls_ignore_the_float_mode();
    dsvm_instance_free(instance);
    dsvm_program_free(program);
    dsvm_engine_free(engine);
    puts("passed");
}
