// What a host may have done to its process and its threads. The arguments are a JIT mode and a case.

#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "expect.h"

static dsvm_engine *engine;

typedef struct {
    dsvm_program *program;
    dsvm_function *function;
    dsvm_instance *instance;
} Script;

// `source` must define `double f(double)`.
static Script load(const char *source) {
    Script script;
    OK(dsvm_engine_compile(engine, "test.ds", source, &script.program));
    OK(dsvm_program_function(script.program, "double f(double)", &script.function));
    OK(dsvm_instance_new(script.program, &script.instance));
    return script;
}

static dsvm_error *try_call(Script script, double argument, dsvm_value *result) {
    dsvm_value value = {.f64 = argument};
    return dsvm_instance_call(script.instance, script.function, NULL, &value, 1, result);
}

static dsvm_value call(Script script, double argument) {
    dsvm_value result;
    OK(try_call(script, argument, &result));
    return result;
}

static long status(const char *path, const char *key, int base) {
    char line[256];
    long value = -1;
    FILE *file = fopen(path, "r");
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key))) value = (long)strtoul(line + strlen(key) + 1, NULL, base);
    fclose(file);
    return value;
}

static long mebibytes(const char *key) { return status("/proc/self/status", key, 10) >> 10; }

static unsigned float_mode(void) { return _mm_getcsr() & ~0x3fu; }

static double mode_in_function(void) { return float_mode(); }

// It leaves another mode behind, as loading some libraries does.
static dsvm_error *mode_in_callback(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                                    dsvm_value *result) {
    (void)data, (void)caller, (void)arguments;
    result->f64 = float_mode();
    _mm_setcsr(0x9fc0);
    return NULL;
}

static void float_modes(void) {
    static const char *SOURCES[] = {
        "double f(double x) { return log(x * 1e-300 * 1e-10); }",
        "double f(double x) { return 1.0 / 3.0 + 0.1 + 1e-320; }",
        "double f(double x) { return pow(x, 2.5) + exp(x) + rint(x + 0.25); }",
        "double f(double x) { return x / (x - 2) > 0 && isnan(pow(-x, 0.5)); }",
        "double f(double x) { return format(\"%.20f\", x / 3).to_double(); }",
        "double f(double x) { in_function(); in_callback(); return x * 1e-310; }",
    };
    OK(dsvm_engine_add_function(engine, "double in_function()", (dsvm_c_function)mode_in_function));
    OK(dsvm_engine_add_callback(engine, "double in_callback()", mode_in_callback, NULL, NULL));
    const unsigned usual = float_mode();
    // Flush to zero, round up, round towards zero, and trap on all but inexact results.
    const unsigned modes[] = {usual | 0x8040, usual | 0x4000, usual | 0x6000, 0x1000};
    for (size_t source = 0; source < sizeof SOURCES / sizeof *SOURCES; source++) {
        uint64_t expected = call(load(SOURCES[source]), 2).u64;
        for (size_t mode = 0; mode < 4; mode++) {
            _mm_setcsr(modes[mode]);
            assert(call(load(SOURCES[source]), 2).u64 == expected && float_mode() == modes[mode]);
            Script own = load("double f(double x) { return x ? in_function() : in_callback(); }");
            assert(call(own, 0).f64 == modes[mode] && call(own, 1).f64 == modes[mode]);
            _mm_setcsr(usual);
        }
    }
}

static void maths(void) {
    volatile double minus = -1, zero = 0, result;
    errno = 0, result = sqrt(minus);
    assert(errno == EDOM);
    errno = 0, result = fmod(minus, zero);
    assert(errno == EDOM && isnan(result));
}

static dsvm_error *use_stack(void *data, const dsvm_caller *caller, const dsvm_value *arguments,
                             dsvm_value *result) {
    (void)data, (void)caller;
    volatile char buffer[8000 << 10];
    for (long at = sizeof buffer - 1; at >= 0; at -= 1024) buffer[at] = 1;
    result->f64 = arguments[0].f64;
    return NULL;
}

static void *call_a_hungry_callback(void *unused) {
    OK(dsvm_engine_add_callback(engine, "double work(double)", use_stack, NULL, NULL));
    assert(call(load("double f(double x) { return work(x); }"), 7).f64 == 7);
    return unused;
}

static void small_thread(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert(!pthread_create(&thread, &attributes, call_a_hungry_callback, NULL));
    pthread_join(thread, NULL);
}

static dsvm_stop_handle *handle;
static int charges;

static void stop(void) { OK(dsvm_stop_handle_stop(handle)); }
static void charge(void) { charges++; }

static void stopping(void) {
    OK(dsvm_engine_add_function(engine, "void stop()", stop));
    OK(dsvm_engine_add_function(engine, "void charge()", charge));
    Script script = load("double f(double x) { if (x) stop(); if (x < 2) charge(); return x; }");
    OK(dsvm_instance_stop_handle(script.instance, &handle));
    FAILS(try_call(script, 1, NULL), STOPPED, "stopped");
    FAILS(try_call(script, 2, NULL), STOPPED, "stopped");
    assert(charges == 0 && call(script, 0).f64 == 0 && charges == 1);
}

static void threads(void) {
    cpu_set_t all, one, theirs;
    assert(!sched_getaffinity(0, sizeof all, &all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert(!sched_setaffinity(0, sizeof one, &one));
    // With one core, nothing could run beside a real-time thread. Without the right, this policy serves.
    if (CPU_COUNT(&all) == 1 || sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}))
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    // Then dsvm's threads must keep off this core.
    if (sched_getscheduler(0) == SCHED_FIFO) CPU_XOR(&all, &all, &one);
    Script script = load("double f(double x) { for (;;) {} }");
    alarm(60);
    OK(dsvm_instance_set_deadline(script.instance, 1000));
    FAILS(try_call(script, 0, NULL), TIMEOUT, "out of time");

    int others = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        int id = atoi(task->d_name);
        if (id == 0 || id == getpid()) continue;
        assert(!sched_getaffinity(id, sizeof theirs, &theirs) && CPU_EQUAL(&theirs, &all));
        assert(sched_getscheduler(id) == SCHED_OTHER);
        others++;
    }
    assert(others > 0);

    // The host blocks a signal only now, and must be the one that gets it.
    sigset_t set, before;
    int received;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, &before);
    assert(!sigismember(&before, SIGTERM));
    kill(getpid(), SIGTERM);
    usleep(20000);
    assert(!sigwait(&set, &received) && received == SIGTERM);
}

static const char GROWS[] =
    "double down(double n) { return n > 0 ? down(n - 1) + 1 : 0; }"
    "double f(double n) { List<double> all; all.resize(20 * (int)n + 1); return down(n) + all[0]; }";

static void limited_addresses(void) {
    assert(!setrlimit(RLIMIT_AS, &(struct rlimit){16UL << 30, 16UL << 30}));
    Script first = load(GROWS), script = first;
    for (int count = 0; count < 1000; count++) {
        OK(dsvm_instance_new(script.program, &script.instance));
        assert(call(script, 1).f64 == 1);
    }
    assert(call(first, 300000).f64 == 300000);
    long before = mebibytes("VmSize");
    dsvm_instance_free(first.instance);
    assert(mebibytes("VmSize") < before - 48);
}

static void locked_memory(void) {
    long before = mebibytes("VmRSS");
    Script early = load(GROWS);
    assert(call(early, 1).f64 == 1);
    // Where locking is not allowed, this is still what locking would fill.
    assert(mebibytes("VmData") < 32);
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if ((geteuid() && limit.rlim_cur != RLIM_INFINITY) || mlockall(MCL_CURRENT | MCL_FUTURE)) return;
    long locked = mebibytes("VmRSS");
    assert(locked < before + 100);
    Script script = early;
    for (int count = 0; count < 20; count++) {
        OK(dsvm_instance_new(script.program, &script.instance));
        assert(call(script, 1).f64 == 1);
    }
    assert(mebibytes("VmRSS") < locked + 16 && call(script, 100000).f64 == 100000);
}

static double many(int a, double b, long c, float d, int e, int f, int g, int h, int i, double j,
                   double k, double l, double m, double n, double o, double p, short q) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
           12 * l + 13 * m + 14 * n + 15 * o + 16 * p + 17 * q;
}

static void arguments(void) {
    OK(dsvm_engine_add_function(engine,
                                "double many(int, double, long, float, int, int, int, int, int, double,"
                                "double, double, double, double, double, double, short)",
                                (dsvm_c_function)many));
    Script script = load("double f(double x) {"
                         "return many(1, x, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, -17); }");
    assert(call(script, 2).f64 == 1207);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } CASES[] = {
        {"float_modes", float_modes},
        {"maths", maths},
        {"small_thread", small_thread},
        {"stopping", stopping},
        {"threads", threads},
        {"limited_addresses", limited_addresses},
        {"locked_memory", locked_memory},
        {"arguments", arguments},
    };
    assert(count == 3);
    engine = dsvm_engine_new();
    OK(dsvm_engine_set_jit(engine, strcmp(words[1], "off") ? DSVM_JIT_EAGER : DSVM_JIT_OFF));
    for (size_t at = 0; at < sizeof CASES / sizeof *CASES; at++) {
        if (strcmp(words[2], CASES[at].name)) continue;
        CASES[at].run();
        puts("passed");
    }
}
