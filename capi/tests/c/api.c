// Uses the whole C API, in the JIT mode that its argument names. It writes in the current
// directory.

#include <assert.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#include "expect.h"

static int jit_mode;

typedef struct {
    dsvm_engine *engine;
    dsvm_program *program;
    dsvm_instance *instance;
    dsvm_value result;
} Script;

static Script begin(void) {
    Script script = {.engine = dsvm_engine_new()};
    OK(dsvm_engine_set_jit(script.engine, jit_mode));
    return script;
}

static void load(Script *script, const char *source) {
    OK(dsvm_engine_compile(script->engine, "test.ds", source, &script->program));
    OK(dsvm_instance_new(script->program, &script->instance));
}

// The script is the state of the call.
static dsvm_error *call(Script *script, const char *prototype, const dsvm_value *arguments,
                        size_t count) {
    dsvm_function *function;
    OK(dsvm_program_function(script->program, prototype, &function));
    dsvm_error *error =
        dsvm_instance_call(script->instance, function, script, arguments, count, &script->result);
    dsvm_function_free(function);
    return error;
}

static void end(Script *script) {
    dsvm_engine_free(script->engine);
    dsvm_program_free(script->program);
    dsvm_instance_free(script->instance);
}

static bool is_text(dsvm_text text, const char *expected) {
    return text.length == strlen(expected) && !memcmp(text.data, expected, text.length);
}

static void count_up(void *counter) { ++*(int *)counter; }

static void values_cross(void) {
    Script s = begin();
    OK(dsvm_engine_add_integer(s.engine, "int STEP", -2));
    OK(dsvm_engine_add_real(s.engine, "float HALF", 0.5));
    OK(dsvm_engine_add_text(s.engine, "HELLO", "hello "));
    load(&s,
         "double mix(char a, unsigned b, float c, bool d) { return d ? a * STEP + c * HALF + b : "
         "0; }"
         "unsigned less(unsigned n) { return n - 1; }"
         "string greet(string name) { return HELLO + name; }"
         "int negate(int v[]) { for (int i = 0; i < len(v); i++) v[i] = -v[i]; return len(v); }");
    dsvm_value mixed[] = {{.i8 = -3}, {.u32 = 4000000000}, {.f32 = 0}, {.boolean = true}};
    OK(call(&s, "unsigned less(unsigned)", &mixed[1], 1));
    assert(s.result.u32 == 3999999999);
    mixed[1].u32 = 10, mixed[2].f32 = 3;
    OK(call(&s, "double mix(char, unsigned, float, bool)", mixed, 4));
    assert(s.result.f64 == 17.5);
    OK(call(&s, "string greet(string)", &(dsvm_value){.text = {"world!", 5}}, 1));
    assert(is_text(s.result.text, "hello world"));
    OK(call(&s, "string greet(string)", &(dsvm_value){.text = {NULL, 0}}, 1));
    assert(is_text(s.result.text, "hello "));
    int numbers[] = {1, 2};
    OK(call(&s, "int negate(int[])", &(dsvm_value){.span = {numbers, 2}}, 1));
    assert(s.result.i32 == 2 && numbers[1] == -2);
    FAILS(call(&s, "int negate(int[])", &(dsvm_value){.span = {NULL, 2}}, 1), NULL_POINTER, "null");
    end(&s);
}

typedef struct {
    uint8_t colour;
    const char *name;
    const double *weights;
    int weight_count;
    double total;
} Item;

static int shade(int colour) { return 10 * colour; }

static float scale(const char *text, size_t length, float by, int8_t offset) {
    return (text[length - 1] + offset) * by;
}

static void structs_enums_and_c_functions(void) {
    Script s = begin();
    const dsvm_variant colours[] = {{"RED", 1}, {"BLUE", 4}};
    const dsvm_field fields[] = {
        {"Colour colour", offsetof(Item, colour), NULL, 0},
        {"string_view name", offsetof(Item, name), NULL, 0},
        {"span<const double> weights", offsetof(Item, weights), "int",
         offsetof(Item, weight_count)},
        {"double total", offsetof(Item, total), NULL, 0},
    };
    OK(dsvm_engine_add_enum(s.engine, "Colour", "uint8_t", colours, 2));
    FAILS(dsvm_engine_add_struct(s.engine, "Item", 8, 8, false, fields, 4), BINDING, "outside");
    OK(dsvm_engine_add_struct(s.engine, "Item", sizeof(Item), _Alignof(Item), false, fields, 4));
    OK(dsvm_engine_add_function(s.engine, "int shade(Colour)", (dsvm_c_function)shade));
    OK(dsvm_engine_add_function(s.engine, "float scale(string_view, float, char)",
                                (dsvm_c_function)scale));
    char *declarations;
    OK(dsvm_engine_declarations(s.engine, &declarations));
    assert(strstr(declarations, "int shade(Colour);"));
    dsvm_string_free(declarations);

    load(&s, "void fill(Item *it) {"
             "    it->total = scale(it->name, 0.5f, -1) + shade(it->colour) + it->weights[1];"
             "    it->colour = BLUE;"
             "}"
             "int any(int n) { return shade((Colour)n); }");
    Item item = {1, "abc", (double[]){7, 0.25}, 2, 0};
    OK(call(&s, "void fill(Item *)", &(dsvm_value){.pointer = &item}, 1));
    assert(item.total == 49 + 10 + 0.25 && item.colour == 4);
    FAILS(call(&s, "void fill(Item *)", &(dsvm_value){.pointer = NULL}, 1), NULL_POINTER, "null");
    FAILS(call(&s, "int any(int)", &(dsvm_value){.i32 = 2}, 1), OUT_OF_RANGE, "not a `Colour`");
    end(&s);
}

// System V says nothing of a result register's bits above the result, so this fills them.
static uint64_t same(uint64_t bits) { return bits; }

static void narrow_results(void) {
    const char *prototypes[] = {"bool g(unsigned long)", "char g(unsigned long)",
                                "unsigned short g(unsigned long)", "int g(unsigned long)"};
    const int64_t expected[] = {0, 0, 0x8000, -0x8000};
    for (int at = 0; at < 4; at++) {
        Script s = begin();
        OK(dsvm_engine_add_function(s.engine, prototypes[at], (dsvm_c_function)same));
        load(&s, "long f(unsigned long bits) { return g(bits); }");
        OK(call(&s, "long f(unsigned long)", &(dsvm_value){.u64 = 0x12345678ffff8000}, 1));
        assert(s.result.i64 == expected[at]);
        end(&s);
    }
}

static dsvm_error *stock(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                         dsvm_value *result) {
    (void)caller;
    if (arguments[0].i32 < 0) return dsvm_error_halt("corrupt request", data, count_up);
    if (arguments[0].i32 > 9) return dsvm_error_new("no such shelf");
    result->i32 = 100 + arguments[0].i32;
    return NULL;
}

static dsvm_error *label(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                         dsvm_value *result) {
    (void)data, (void)result;
    char text[32];
    dsvm_text name = arguments[0].text;
    int length =
        snprintf(text, sizeof text, "%.*s-%d", (int)name.length, name.data, arguments[1].i32);
    return dsvm_caller_return_text(caller, text, length);
}

static dsvm_error *again(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                         dsvm_value *result) {
    (void)data;
    Script *script = dsvm_caller_state(caller);
    FAILS(call(script, "int bare(int)", arguments, 1), MISUSE, "already running");
    dsvm_function *bare;
    OK(dsvm_caller_function(caller, "int bare(int)", &bare));
    dsvm_error *error = dsvm_caller_call(caller, bare, arguments, 1, result);
    dsvm_function_free(bare);
    return error;
}

static void callbacks(void) {
    Script s = begin();
    int destroyed = 0;
    FAILS(dsvm_engine_add_callback(s.engine, "int (", stock, &destroyed, count_up), BINDING,
          "prototype");
    assert(destroyed == 1);
    OK(dsvm_engine_add_callback(s.engine, "int stock(int)", stock, &destroyed, count_up));
    OK(dsvm_engine_add_callback(s.engine, "string label(string_view, int)", label, NULL, NULL));
    OK(dsvm_engine_add_callback(s.engine, "int again(int)", again, NULL, NULL));
    load(&s, "int bare(int n) { return stock(n); }\n"
             "int careful(int n) { try { return again(n); } catch (string e) { return len(e); } }\n"
             "string named() { return label(\"box\", 7); }");
    OK(call(&s, "string named()", NULL, 0));
    assert(is_text(s.result.text, "box-7"));
    OK(call(&s, "int careful(int)", &(dsvm_value){.i32 = 1}, 1));
    assert(s.result.i32 == 101);
    OK(call(&s, "int careful(int)", &(dsvm_value){.i32 = 10}, 1));
    assert(s.result.i32 == strlen("no such shelf"));
    FAILS(call(&s, "int bare(int)", &(dsvm_value){.i32 = 10}, 1), HOST, "no such shelf");

    dsvm_error *error = call(&s, "int careful(int)", &(dsvm_value){.i32 = -1}, 1);
    dsvm_frame frame;
    assert(dsvm_error_payload(error) == &destroyed && destroyed == 1);
    assert(dsvm_error_frame(error, 0, &frame) && !strcmp(frame.function, "bare"));
    assert(dsvm_error_frame(error, 1, &frame) && !strcmp(frame.file, "test.ds") && frame.line == 2);
    assert(!dsvm_error_frame(error, 2, &frame));
    FAILS(error, HALTED, "corrupt request");
    assert(destroyed == 2);
    end(&s);
    assert(destroyed == 3);
}

static void limits(void) {
    const char *source = "void spin() { for (;;) {} }"
                         "int deep(int n) { return deep(n + 1) + deep(n); }"
                         "void grow() { string s = \"x\"; for (;;) s = s + s; }";
    Script s = begin();
    OK(dsvm_engine_set_stack_limit(s.engine, 1 << 16));
    OK(dsvm_engine_set_memory_limit(s.engine, 4 << 20));
    load(&s, source);
    FAILS(call(&s, "int deep(int)", &(dsvm_value){.i32 = 0}, 1), STACK_OVERFLOW, "");
    OK(dsvm_instance_set_deadline(s.instance, 1000));
    FAILS(call(&s, "void spin()", NULL, 0), TIMEOUT, "");
    OK(dsvm_instance_clear_deadline(s.instance));
    dsvm_stop_handle *handle;
    OK(dsvm_instance_stop_handle(s.instance, &handle));
    OK(dsvm_stop_handle_stop(handle));
    FAILS(call(&s, "void spin()", NULL, 0), STOPPED, "");
    OK(dsvm_stop_handle_stop(handle));
    OK(dsvm_stop_handle_withdraw(handle));
    FAILS(call(&s, "void grow()", NULL, 0), OUT_OF_MEMORY, "");
    end(&s);
    OK(dsvm_stop_handle_stop(handle));
    dsvm_stop_handle_free(handle);

    s = begin();
    OK(dsvm_engine_set_timeout(s.engine, 1000));
    load(&s, source);
    FAILS(call(&s, "void spin()", NULL, 0), TIMEOUT, "");
    end(&s);
}

static bool append_once(void *text, const char *bytes, size_t length) {
    if (strchr(text, '\n')) return false;
    strncat(text, bytes, length);
    return true;
}

static void output_and_warnings(void) {
    Script s = begin();
    char printed[16] = "", *warnings;
    OK(dsvm_engine_allow_output(s.engine));
    load(&s, "void say() { printf(\"%d\\n\", 42); return; say(); }");
    OK(dsvm_program_warnings(s.program, &warnings));
    assert(strstr(warnings, "unreachable code"));
    dsvm_string_free(warnings);
    OK(dsvm_instance_set_output(s.instance, append_once, printed, NULL));
    OK(call(&s, "void say()", NULL, 0));
    OK(dsvm_instance_flush_output(s.instance));
    assert(!strcmp(printed, "42\n"));
    FAILS(call(&s, "void say()", NULL, 0), IO, "refused");
    end(&s);
}

static void save(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static void note_reload(void *is_reloaded, const dsvm_error *refusal) {
    if (!refusal) *(atomic_bool *)is_reloaded = true;
}

static void reloading(void) {
    Script s = begin();
    dsvm_function *next;
    OK(dsvm_engine_allow_imports(s.engine, "."));
    load(&s, "int total; int next() { return total += 1; }");
    OK(dsvm_program_function(s.program, "int next()", &next));
    OK(call(&s, "int next()", NULL, 0));
    FAILS(dsvm_program_reload(s.program, s.engine, "test.ds", "int next("), COMPILE, "test.ds");
    FAILS(dsvm_program_reload(s.program, s.engine, "test.ds", "int total;"), BINDING, "next");

    const char *narrower = "short total; int next() { return total += 1; }";
    FAILS(dsvm_program_reload(s.program, s.engine, "test.ds", narrower), STATE, "`total` cannot keep");

    const char *source = "import \"step.ds\"; int total; int next() { return total += STEP; }";
    save("test.ds", source);
    save("step.ds", "const int STEP = 10;");
    OK(dsvm_program_reload(s.program, s.engine, "test.ds", source));
    OK(dsvm_program_set_jit_enabled(s.program, false));
    OK(call(&s, "int next()", NULL, 0));
    assert(s.result.i32 == 11);
    char *report;
    OK(dsvm_program_last_reload(s.program, &report));
    assert(!strcmp(report, "kept `total`\n"));
    dsvm_string_free(report);

    atomic_bool is_reloaded = false;
    dsvm_watcher *watcher;
    OK(dsvm_program_watch(s.program, s.engine, note_reload, &is_reloaded, NULL, &watcher));
    save("step.ds", "const int STEP = 100;");
    for (int waits = 0; !is_reloaded && waits < 3000; waits++)
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    dsvm_watcher_free(watcher);
    OK(call(&s, "int next()", NULL, 0));
    assert(s.result.i32 == 111);
    dsvm_function_free(next);
    end(&s);
}

static void mistakes(void) {
    Script s = begin(), other = begin();
    load(&s, "int f(int n) { return n; }");
    load(&other, "int f(int n) { return n; }");
    dsvm_program *program = s.program;
    dsvm_function *f;
    FAILS(dsvm_engine_compile(NULL, "a", "", &program), MISUSE, "`engine` is null");
    assert(!program);
    FAILS(dsvm_engine_compile(s.engine, "a", NULL, &program), MISUSE, "`source` is null");
    FAILS(dsvm_engine_compile(s.engine, "a", "", NULL), MISUSE, "`out` is null");
    FAILS(dsvm_engine_compile(s.engine, "a", "\xff", &program), INVALID_TEXT, "not UTF-8");
    FAILS(dsvm_engine_set_jit(s.engine, 7), MISUSE, "not a JIT mode");
    FAILS(dsvm_engine_add_function(s.engine, "int g()", NULL), MISUSE, "null");
    FAILS(dsvm_engine_add_enum(s.engine, "E", "int", NULL, 1), MISUSE, "null");
    FAILS(dsvm_engine_add_integer(s.engine, "char C", 300), BINDING, "not a `char`");
    FAILS(dsvm_program_function(s.program, "int f(long)", &f), BINDING, "in the script");
    FAILS(call(&s, "int f(int)", NULL, 0), MISUSE, "0 arguments");
    FAILS(call(&s, "int f(int)", NULL, 1), MISUSE, "`arguments` is null");
    OK(dsvm_program_function(s.program, "int f(int)", &f));
    FAILS(dsvm_instance_call(NULL, f, NULL, &s.result, 1, NULL), MISUSE, "null");
    FAILS(dsvm_instance_call(other.instance, f, NULL, &s.result, 1, NULL), MISUSE, "program");
    dsvm_function_free(f);
    end(&s), end(&other), end(&(Script){0});
}

static dsvm_error *count_call(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                              dsvm_value *result) {
    (void)data, (void)arguments, (void)result;
    ++*(int *)dsvm_caller_state(caller);
    return NULL;
}

static void a_scripts_own_tests(void) {
    Script s = begin();
    int calls = 0;
    char *report;
    OK(dsvm_engine_add_callback(s.engine, "void note()", count_call, NULL, NULL));
    OK(dsvm_engine_run_tests(s.engine, "a.ds", "test \"notes\" { note(); }", &calls, &report));
    assert(calls == 1 && !strcmp(report, "ok      notes\n"));
    dsvm_string_free(report);
    FAILS(dsvm_engine_run_tests(s.engine, "a.ds", "int n; test \"t\" { assert(n == 1); }", NULL, &report),
          ASSERTION, "`n` is 0");
    end(&s);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    jit_mode = strcmp(argv[1], "off") ? DSVM_JIT_EAGER : DSVM_JIT_OFF;
    values_cross();
    structs_enums_and_c_functions();
    narrow_results();
    callbacks();
    limits();
    output_and_warnings();
    reloading();
    mistakes();
    a_scripts_own_tests();
    puts("passed");
}
