#include <stdint.h>

/* Define this to link several of these files into one host. */
#ifndef DSVM_AOT_NAME
#define DSVM_AOT_NAME dsvm_aot
#endif

/* Every tier gives the same bits, so each operation must round on its own, as written. */
#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || defined __ASSOCIATIVE_MATH__ || \
    defined __RECIPROCAL_MATH__ || defined __NO_SIGNED_ZEROS__
#error "this file needs IEEE arithmetic: compile it without -ffast-math"
#endif
#if __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "this file needs each type's own precision: compile it with -mfpmath=sse"
#endif
_Static_assert(sizeof 0.1 == 8, "compile this file without -fsingle-precision-constant");
#ifdef __clang__
/* No macro tells of clang's other unsafe flags, so they are turned off. */
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
#pragma clang fp reassociate(off)
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off", "vect-cost-model=cheap")
/* These warn of paths that the checks below rule out, or that the script is free to take. */
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* With -ffp-contract=fast, clang ignores the pragma. It cannot fuse a product that it cannot see. */
#if defined __clang__ && (defined __FMA__ || defined __FMA4__)
#define DS_ROUNDED(product) __extension__({ __auto_type r = (product); __asm__("" : "+x"(r)); r; })
#elif defined __clang__ && defined __aarch64__
#define DS_ROUNDED(product) __extension__({ __auto_type r = (product); __asm__("" : "+w"(r)); r; })
#else
#define DS_ROUNDED(product) (product)
#endif

#define DS_EXPORT __attribute__((visibility("default")))
#define DS_UNUSED __attribute__((unused))
#define DS_APART __attribute__((noinline))
#define DS_HELPER DS_UNUSED static inline
#define DS_RARELY(condition) __builtin_expect(!!(condition), 0)
#define DS_AT(type, address, index) ((type *)(address))[index]

/* The agreement with the runtime. */

typedef char *ds_ptr;
typedef union { int64_t i64; float f32; double f64; ds_ptr ptr; } ds_word;
typedef struct ds_vm ds_vm;
typedef void ds_entry(ds_vm *vm, const void *data, ds_word *window);
typedef struct ds_opaque *ds_value;
typedef struct { ds_value value, data; } ds_link;
typedef struct { const char *meaning; ds_entry *entry; const uint32_t *links; } ds_function;

struct dsvm_aot_code {
    const char *version;
    uint32_t link_count, function_count;
    const ds_function *functions;
};

typedef struct ds_roots { struct ds_roots *previous; void *start; uint32_t function, extent; } ds_roots;

struct ds_vm {
    volatile uintptr_t stack_limit, stop;
    uint8_t status;
    uint64_t trap_values[3];
    ds_roots *roots;
    _Bool (*grow_stack)(ds_vm *vm, uintptr_t stack);
    void (*record_failure)(ds_vm *vm, uint32_t kind, uint32_t function, uint32_t position);
    const ds_link *links;
};

enum { DS_GLOBALS_OFFSET = 2048 };
enum { DS_RUNNING, DS_CATCHABLE };
enum {
    DS_PROPAGATED, DS_POLLED, DS_DIVISION, DS_UNSIGNED_DIVISION,
    DS_NULL_POINTER, DS_INDEX, DS_SLICE, DS_ASSERTION, DS_THROW, DS_INVALID
};

typedef struct { int64_t failed; } ds_void_result;
typedef struct { int32_t value; int64_t failed; } ds_i32_result;
typedef struct { int64_t value; int64_t failed; } ds_i64_result;
typedef struct { float value; int64_t failed; } ds_f32_result;
typedef struct { double value; int64_t failed; } ds_f64_result;
typedef struct { ds_ptr value; int64_t failed; } ds_ptr_result;
typedef struct { ds_ptr value; int32_t length, failed; } ds_span_result;

DS_HELPER ds_ptr ds_global(ds_vm *vm, int link) {
    return (ds_ptr)vm + DS_GLOBALS_OFFSET + (uintptr_t)vm->links[link].value;
}

DS_HELPER ds_ptr ds_text(ds_vm *vm, int link) { return (ds_ptr)vm->links[link].value; }

DS_HELPER double ds_math(ds_vm *vm, int link, double first, double second) {
    return ((double (*)(double, double))(uintptr_t)vm->links[link].value)(first, second);
}

/* Calls the host or the runtime, and says whether that failed. */
DS_HELPER int ds_call(ds_vm *vm, int link, ds_word *window) {
    ((ds_entry *)(uintptr_t)vm->links[link].value)(vm, vm->links[link].data, window);
    return vm->status != DS_RUNNING;
}

/* The collector's roots: the addresses in a function's registers, and each object that may hold one. */

#define DS_REGISTER_ROOTS(count) \
    ds_ptr registers[count]; \
    ds_roots roots = {vm->roots, registers, (uintptr_t)vm->links[SELF].value, 0}; \
    vm->roots = &roots
#define DS_OBJECT_ROOTS(object, words) \
    ds_roots object##_roots = {vm->roots, object, UINT32_MAX, words}; \
    vm->roots = &object##_roots
#define DS_UNLINK_ROOTS vm->roots = roots.previous

/* Checks. Each takes its position in the bytecode, and the label to go to if it fails. */

__attribute__((cold)) DS_UNUSED DS_APART static void
ds_trap(ds_vm *vm, uint64_t site, uint64_t first, uint64_t second, uint64_t third) {
    vm->trap_values[0] = first, vm->trap_values[1] = second, vm->trap_values[2] = third;
    vm->record_failure(vm, site & 15, (uintptr_t)vm->links[site >> 32].value, (uint32_t)site >> 4);
}

#define DS_TRAP(kind, first, second, third, at, label) \
    { ds_trap(vm, (uint64_t)SELF << 32 | (at) << 4 | (kind), first, second, third); goto label; }
#define DS_FAIL(kind, text, length, at, label) DS_TRAP(kind, (uintptr_t)(text), length, 0, at, label)
#define DS_CHECK_NOT_NULL(address, at, label) \
    if (DS_RARELY(!(address))) DS_TRAP(DS_NULL_POINTER, 0, 0, 0, at, label)
#define DS_CHECK_DIVISOR(kind, dividend, divisor, at, label) \
    if (DS_RARELY((divisor) == 0)) DS_TRAP(kind, dividend, 0, 0, at, label)
#define DS_CHECK_INDEX(index, length, at, label) \
    if (DS_RARELY(ds_geu_i64(index, length))) DS_TRAP(DS_INDEX, index, length, 0, at, label)
#define DS_CHECK_SLICE(start, end, length, at, label) \
    if (DS_RARELY(ds_gtu_i64(end, length) || ds_gtu_i64(start, end))) \
        DS_TRAP(DS_SLICE, start, end, length, at, label)
#define DS_CHECK_STACK(frame_bytes, at) DS_CHECK_CALL(ds_cannot_enter(vm, frame_bytes), at, failed)
#define DS_CHECK_STACK_BELOW(frame_bytes, at) \
    DS_CHECK_CALL(ds_cannot_enter_below(vm, frame_bytes), at, failed)
#define DS_CHECK_CALL(has_failed, at, label) \
    if (DS_RARELY(has_failed)) { \
        ds_trap(vm, (uint64_t)SELF << 32 | (at) << 4 | DS_PROPAGATED, 0, 0, 0); \
        if (vm->status == DS_CATCHABLE) goto label; \
        goto failed; \
    }
#define DS_POLL(at) if (DS_RARELY(vm->stop)) DS_TRAP(DS_POLLED, 0, 0, 0, at, failed)

/* It may leave out the caller's own frame, which the compiler is free to make after the reading. */
DS_HELPER int ds_cannot_enter(ds_vm *vm, uintptr_t frame_bytes) {
#ifdef __x86_64__
    uintptr_t stack;
    __asm__("mov %%rsp, %0" : "=r"(stack));
#else
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
#endif
    uintptr_t needed = frame_bytes > 4096 && stack < frame_bytes ? 0 : stack - frame_bytes;
    return DS_RARELY(needed < vm->stack_limit) && vm->grow_stack(vm, needed);
}

/* For a caller whose frame is too large to leave out. A call comes only once that is made. */
DS_UNUSED static DS_APART int ds_cannot_enter_below(ds_vm *vm, uintptr_t frame_bytes) {
    return ds_cannot_enter(vm, frame_bytes);
}

/* Arithmetic, defined where C leaves it undefined. A `u` reads integers as unsigned. */

#define DS_OPERATION(name, type, result) DS_HELPER type name(type a, type b) { return result; }
#define DS_TEST(name, type, result) DS_HELPER int name(type a, type b) { return result; }
#define DS_UNARY(name, from, to, result) DS_HELPER to name(from a) { return result; }

/* Of floats, a `u` means "or unordered". */
#define DS_TESTS(class, type, lt, le, gt, ge) \
    DS_TEST(ds_eq_##class, type, a == b) DS_TEST(ds_ne_##class, type, a != b) \
    DS_TEST(ds_lt_##class, type, a < b) DS_TEST(ds_le_##class, type, a <= b) \
    DS_TEST(ds_gt_##class, type, a > b) DS_TEST(ds_ge_##class, type, a >= b) \
    DS_TEST(ds_ltu_##class, type, lt) DS_TEST(ds_leu_##class, type, le) \
    DS_TEST(ds_gtu_##class, type, gt) DS_TEST(ds_geu_##class, type, ge)

#define DS_INTEGER(class, type, U) \
    DS_TESTS(class, type, (U)a < (U)b, (U)a <= (U)b, (U)a > (U)b, (U)a >= (U)b) \
    DS_OPERATION(ds_add_##class, type, (U)a + b) \
    DS_OPERATION(ds_sub_##class, type, (U)a - b) \
    DS_OPERATION(ds_mul_##class, type, (U)a * b) \
    DS_OPERATION(ds_div_##class, type, b == -1 ? (type)-(U)a : a / b) \
    DS_OPERATION(ds_rem_##class, type, b == -1 ? 0 : a % b) \
    DS_OPERATION(ds_divu_##class, type, (U)a / (U)b) \
    DS_OPERATION(ds_remu_##class, type, (U)a % (U)b) \
    DS_OPERATION(ds_and_##class, type, a & b) \
    DS_OPERATION(ds_or_##class, type, a | b) \
    DS_OPERATION(ds_xor_##class, type, a ^ b) \
    DS_OPERATION(ds_shl_##class, type, (U)a << (b & (8 * sizeof a - 1))) \
    DS_OPERATION(ds_shr_##class, type, a >> (b & (8 * sizeof a - 1))) \
    DS_OPERATION(ds_shru_##class, type, (U)a >> (b & (8 * sizeof a - 1))) \
    DS_OPERATION(ds_min_##class, type, a < b ? a : b) \
    DS_OPERATION(ds_max_##class, type, a > b ? a : b) \
    DS_OPERATION(ds_minu_##class, type, (U)a < (U)b ? a : b) \
    DS_OPERATION(ds_maxu_##class, type, (U)a > (U)b ? a : b) \
    DS_UNARY(ds_neg_##class, type, type, -(U)a) \
    DS_UNARY(ds_abs_##class, type, type, a < 0 ? -(U)a : (U)a)

/* NaN wins, and -0.0 is below 0.0. */
#define DS_FLOAT(class, type, suffix) \
    DS_TESTS(class, type, !(a >= b), !(a > b), !(a <= b), !(a < b)) \
    DS_OPERATION(ds_min_##class, type, a < b ? a : a > b ? b : a != b ? a + b : __builtin_signbit(a) ? a : b) \
    DS_OPERATION(ds_max_##class, type, a > b ? a : a < b ? b : a != b ? a + b : __builtin_signbit(a) ? b : a) \
    DS_UNARY(ds_neg_##class, type, type, -a) \
    DS_UNARY(ds_abs_##class, type, type, __builtin_fabs##suffix(a)) \
    DS_UNARY(ds_sqrt_##class, type, type, __builtin_sqrt##suffix(a)) \
    DS_UNARY(ds_i64_to_##class, int64_t, type, a) \
    DS_UNARY(ds_u64_to_##class, uint64_t, type, a)

DS_INTEGER(i32, int32_t, uint32_t)
DS_INTEGER(i64, int64_t, uint64_t)
DS_FLOAT(f32, float, f)
DS_FLOAT(f64, double, )
DS_TEST(ds_eq_ptr, ds_ptr, a == b)
DS_TEST(ds_ne_ptr, ds_ptr, a != b)
DS_UNARY(ds_wrap_i8, int32_t, int8_t, a)
DS_UNARY(ds_wrap_u8, int32_t, uint8_t, a)
DS_UNARY(ds_wrap_i16, int32_t, int16_t, a)
DS_UNARY(ds_wrap_u16, int32_t, uint16_t, a)
DS_UNARY(ds_truncate, int64_t, int32_t, a)
DS_UNARY(ds_sign_extend, int32_t, int64_t, a)
DS_UNARY(ds_zero_extend, uint32_t, int64_t, a)
DS_UNARY(ds_f32_to_f64, float, double, a)
DS_UNARY(ds_f64_to_f32, double, float, a)

/* Floats saturate on their way to integers, and NaN gives 0. */
#define DS_SATURATE(bound, type, least, most) \
    (DS_RARELY(!(__builtin_fabs(a) < bound)) ? (a > 0 ? most : a < 0 ? least : 0) : (type)a)
DS_UNARY(ds_f64_to_i32, double, int32_t, DS_SATURATE(0x1p31, int32_t, INT32_MIN, INT32_MAX))
DS_UNARY(ds_f64_to_i64, double, int64_t, DS_SATURATE(0x1p63, int64_t, INT64_MIN, INT64_MAX))
DS_UNARY(ds_f64_to_u64, double, int64_t, a >= 0x1p64 ? UINT64_MAX : a >= 1 ? (uint64_t)a : 0)

/* An empty span's address may be null, to which C cannot add even zero. */
DS_HELPER ds_ptr ds_skip(ds_ptr start, int64_t bytes) { return (ds_ptr)((uintptr_t)start + bytes); }
