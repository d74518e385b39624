// The C API of dsvm. Unless a function says otherwise:
//
// - It returns NULL, or an error that the caller frees with `dsvm_error_free`.
// - Its `const char *` arguments are UTF-8 that ends in a zero. They are copied.
// - A null argument gives an error. Any other pointer must be valid.
// - On failure, an object that it was to make is set to NULL.
// - It owns the `data` that comes with a `destroy`, even if it fails. `destroy` may be NULL.
//   Both `data` and the functions that get it must be fit for use on any thread.
// - Objects may be freed in any order once no call is using them. Freeing NULL does nothing.
//
// A function that dsvm calls must return: it may neither throw nor `longjmp`.

#ifndef DSVM_H
#define DSVM_H

// Generated. To update it, run `DSVM_BLESS=1 cargo test -p dsvm-capi --test header`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// See `DSVM_LIST`.
#define DSVM_KEY(type) ((type) << 8)

// Start in the interpreter, and compile what gets hot on a background thread.
#define DSVM_JIT_AUTO 0

// Map no executable memory: interpret whatever was not compiled ahead of time.
#define DSVM_JIT_OFF 1

// Compile every function before any runs.
#define DSVM_JIT_EAGER 2

// The same without optimising, so that a debugger can step by line and show variables.
#define DSVM_JIT_DEBUG 3

// The types of a formula's inputs. A `bool` is one byte, and any but 0 is true.
#define DSVM_BOOL 1

#define DSVM_I8 2

#define DSVM_U8 3

#define DSVM_I16 4

#define DSVM_U16 5

#define DSVM_I32 6

#define DSVM_U32 7

#define DSVM_I64 8

#define DSVM_U64 9

#define DSVM_F32 10

#define DSVM_F64 11

// A `dsvm_text`.
#define DSVM_TEXT 12

// With the type of its elements, as in `DSVM_LIST | DSVM_F32`, that of a list. The type of a map is
// as in `DSVM_KEY(DSVM_TEXT) | DSVM_F64`.
#define DSVM_LIST 65536

// In place of a type in a `dsvm_data`: this batch has no value at all for the input.
#define DSVM_MISSING -1

// The scope of an input with a value for each item.
#define DSVM_PER_ITEM 0

// The scope of an input with one value for the whole batch.
#define DSVM_PER_REQUEST 1

// What kind of thing went wrong. Later versions may add kinds at the end.
typedef enum dsvm_kind {
    // Nothing: the error is NULL.
    DSVM_KIND_NONE,
    // A script or a set of formulas does not compile.
    DSVM_KIND_COMPILE,
    // A name could not be registered, or could not be looked up.
    DSVM_KIND_BINDING,
    // A file could not be read, or output could not be written.
    DSVM_KIND_IO,
    // The host made a mistake, such as passing NULL or calling an instance that is running.
    DSVM_KIND_MISUSE,
    // A fault in dsvm itself.
    DSVM_KIND_INTERNAL,
    // An integer was divided by zero.
    DSVM_KIND_DIVISION_BY_ZERO,
    // A null pointer was followed.
    DSVM_KIND_NULL_POINTER,
    // An index, a slice or an enum's value was out of range.
    DSVM_KIND_OUT_OF_RANGE,
    // An `assert` did not hold.
    DSVM_KIND_ASSERTION,
    // A map has no such key.
    DSVM_KIND_MISSING_KEY,
    // Text is not what an operation needs: a number, say, or UTF-8.
    DSVM_KIND_INVALID_TEXT,
    // A `throw` that nothing caught.
    DSVM_KIND_THROWN,
    // The script's stack is full.
    DSVM_KIND_STACK_OVERFLOW,
    // The memory limit is reached.
    DSVM_KIND_OUT_OF_MEMORY,
    // A stop handle stopped the call.
    DSVM_KIND_STOPPED,
    // The deadline has passed.
    DSVM_KIND_TIMEOUT,
    // A callback returned a `dsvm_error_new`.
    DSVM_KIND_HOST,
    // A callback returned a `dsvm_error_halt`.
    DSVM_KIND_HALTED,
    // A reload would lose the value of a global.
    DSVM_KIND_STATE,
} dsvm_kind;

// Why the base scored a request that had an overlay. Later versions may add reasons at the end.
typedef enum dsvm_fallback {
    // There was no overlay, or it scored the request.
    DSVM_FALLBACK_NONE,
    // The overlay is still to be compiled.
    DSVM_FALLBACK_NOT_LOADED,
    // It does not compile.
    DSVM_FALLBACK_INVALID,
    // It failed on this batch.
    DSVM_FALLBACK_FAILED,
    // It ran out of time.
    DSVM_FALLBACK_TIMED_OUT,
    // It gave no finite score for an item, and the base does.
    DSVM_FALLBACK_NON_FINITE,
} dsvm_fallback;

// What a C file from `dsvm aot` defines: `extern const dsvm_aot_code dsvm_aot;`.
typedef struct dsvm_aot_code dsvm_aot_code;

// A callback's way to the call in progress, on its own thread and until it returns.
typedef struct dsvm_caller dsvm_caller;

// A direct function's way to the call in progress.
typedef struct dsvm_context dsvm_context;

// What scripts may call, and how they are run. Changes do not affect programs already compiled.
// Threads may share an engine while none changes it.
typedef struct dsvm_engine dsvm_engine;

// A failure. What is read from it lasts until it is freed.
typedef struct dsvm_error dsvm_error;

// A base that does not change, and a cache of compiled overlays. Threads may share it.
typedef struct dsvm_experiments dsvm_experiments;

// A base and all its overlays, as a workbench last published them. Threads may share it.
typedef struct dsvm_followed dsvm_followed;

// Reloads a program with each new version, until it is freed.
typedef struct dsvm_follower dsvm_follower;

// Compiled formulas. Threads may share them. Names that are read from them last until they are freed.
typedef struct dsvm_formulas dsvm_formulas;

// A script's function whose type has been checked.
//
// One that was looked up works with every instance of its program, on any thread. While it exists, a
// reload that lacks the function is refused. One that a script has given the host works only with that
// instance, until that is reset, and keeps what it captured alive.
typedef struct dsvm_function dsvm_function;

// A program's globals, heap and stack. Any thread may use it, one at a time: while it runs a call,
// every function that takes it gives `DSVM_KIND_MISUSE`.
typedef struct dsvm_instance dsvm_instance;

// Formulas to put on top of a base. Threads may share it. Two with the same name and text are the
// same overlay, so a new text is a new version.
typedef struct dsvm_overlay dsvm_overlay;

// A compiled script. Threads may share it, and it can be replaced while they call it.
typedef struct dsvm_program dsvm_program;

// The inputs that formulas may name. Changes do not affect formulas already loaded.
typedef struct dsvm_schema dsvm_schema;

// The working memory for scoring, by any formulas. Once it has seen a batch as large, it allocates
// nothing. Any thread may use it, one at a time: a second use at once gives `DSVM_KIND_MISUSE`.
typedef struct dsvm_scorer dsvm_scorer;

// Stops an instance from any thread. It may outlive the instance.
typedef struct dsvm_stop_handle dsvm_stop_handle;

// Layers of overlays, each with a share of the users. Threads may share it while none changes it.
//
// A layer has 10,000 slots, and each user has one. An overlay that grows takes free slots, and one that
// shrinks gives up its latest, so no other user moves.
typedef struct dsvm_traffic dsvm_traffic;

// Reloads a program on a thread of its own, until it is freed.
typedef struct dsvm_watcher dsvm_watcher;

// One constant of an enum.
typedef struct dsvm_variant {
    const char *name;
    int32_t value;
} dsvm_variant;

// One field of a struct.
typedef struct dsvm_field {
    // Such as `const double weights[3]`. A `string_view` with no length is a `const char *`.
    const char *declaration;
    size_t offset;
    // For text or a span whose length is another field, the type of that field. Otherwise NULL.
    const char *length_type;
    size_t length_offset;
} dsvm_field;

// Frees the `data` that came with it.
typedef void (*dsvm_destroy)(void *data);

// Elements in a row. Through a span that is not `const`, a script may write to them.
typedef struct dsvm_span {
    const void *data;
    // In elements.
    size_t length;
} dsvm_span;

// How the host keeps a `string`, a `List<T>`, an `optional<T>`, a `Handle<T>` or a `function<...>`, or
// makes one of its structs. Set what that kind needs, and leave the rest NULL. It is copied.
typedef struct dsvm_type {
    size_t size;
    size_t align;
    // NULL, or the types of its parts: the element, or a function's result and then each parameter. An
    // entry is NULL for a part that needs none, such as a number or a struct.
    const struct dsvm_type *const *parts;
    // Makes an empty one in memory that is all zeros. NULL if that is one already.
    void (*construct)(void *object);
    dsvm_destroy destroy;
    // The bytes of text, the elements of a list, or the none or one of an optional or a handle.
    struct dsvm_span (*view)(const void *object);
    // Whether a list starts with two addresses: of its first element, and past its last. Machine code
    // then reads those, and does not call `view`.
    bool starts_with_bounds;
    // Gives text, a list or an optional that many. A list keeps its first ones. False if it cannot.
    bool (*resize)(void *object, size_t count);
    // Gives a function a new value, which it then owns, or NULL for none.
    void (*hold)(void *object, struct dsvm_function *function);
    // Assigns one handle to another.
    void (*copy)(void *object, const void *other);
    // Keeps a handle's target alive until the result is given to `unlock`. NULL if it has gone.
    void *(*lock)(const void *object);
    dsvm_destroy unlock;
} dsvm_type;

// Any C function, cast to this type.
typedef void (*dsvm_c_function)(void);

// Bytes that need not end in a zero.
typedef struct dsvm_text {
    const char *data;
    size_t length;
} dsvm_text;

// An argument or a result. The prototype says which member counts.
typedef union dsvm_value {
    // `string` or `string_view`.
    struct dsvm_text text;
    // `span<T>` or `T name[]`.
    struct dsvm_span span;
    // Through a pointer that is not `const` in the prototype, a script may write. A struct, or a value
    // that has a `dsvm_type`, is passed by its address here, and copied.
    const void *pointer;
    bool boolean;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    // `int`, or any enum.
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} dsvm_value;

// Sets `result` and returns NULL, or returns an error, which dsvm frees. The arguments last until
// it returns. A pointer or a span that it gives must outlast the host's call of the script. For a result
// that is passed by `pointer`, that already leads to an empty one, which it fills.
typedef struct dsvm_error *(*dsvm_callback)(void *data,
                                            const struct dsvm_caller *caller,
                                            const union dsvm_value *arguments,
                                            union dsvm_value *result);

// The end of a `dsvm_instance_call_registers`.
typedef struct dsvm_returned {
    struct dsvm_error *error;
    // The result, in its low bytes.
    uint64_t word;
} dsvm_returned;

// One call that was in progress when an error arose.
typedef struct dsvm_frame {
    const char *function;
    const char *file;
    // Counted from 1, as is the column.
    size_t line;
    size_t column;
    // How many times in a row it stands in the stack: more than once in recursion.
    size_t repeats;
} dsvm_frame;

// Hears, on any thread, of each change to the JSON of `dsvm_follower_status`. The text lasts until it returns.
typedef void (*dsvm_status_observer)(void *data, const char *status);

// What to follow, and where. Only the first four are needed; the others may be zero.
//
// The functions that take it need the library's feature `follow`, or `tls` for an `https` address.
typedef struct dsvm_follow {
    const char *url;
    const char *token;
    // The name in the workbench, such as `feed.dsf`.
    const char *name;
    // Where the last good version is kept, for a start while the workbench is down.
    const char *file;
    // What the workbench calls this host. The default is its machine and process.
    const char *host;
    // The text to run if neither the file nor the workbench has a version that loads.
    const char *start_with;
    // Certificate authorities to trust beside the system's, as PEM.
    const char *certificates;
    // The wait before each look for a new version. The default is a second.
    uint64_t interval_microseconds;
    dsvm_status_observer on_change;
    void *data;
    dsvm_destroy destroy;
} dsvm_follow;

// Hears of each overlay that does not compile, and of each batch that one fails. Several threads
// may call it at once. The text lasts until it returns.
typedef void (*dsvm_alert)(void *data,
                           const char *overlay,
                           enum dsvm_fallback fallback,
                           const char *reason);

// Totals since `dsvm_experiments_new`. The first seven count requests, by their `dsvm_fallback`.
typedef struct dsvm_counters {
    uint64_t without_overlay;
    uint64_t by_overlay;
    uint64_t not_loaded;
    uint64_t invalid;
    uint64_t failed;
    uint64_t timed_out;
    uint64_t non_finite;
    // The overlays that have left the cache. If this keeps rising, the cache is too small.
    uint64_t evicted;
    // The overlays in the cache now, invalid ones included.
    uint64_t cached;
} dsvm_counters;

// The requests of the base, or of one overlay.
typedef struct dsvm_version_counters {
    // Those that had it. For the base, that is all.
    uint64_t requests;
    // Those in whose scores it had a part, or for the base, that it scored alone; and the time that they took.
    uint64_t scored;
    uint64_t nanoseconds;
    // Those from which it was taken off, by their `dsvm_fallback`.
    uint64_t not_loaded;
    uint64_t invalid;
    uint64_t failed;
    uint64_t timed_out;
    uint64_t non_finite;
    // Those from which it was taken off because the overlay of an earlier layer was.
    uint64_t displaced;
} dsvm_version_counters;

// What a batch has for one input.
typedef struct dsvm_data {
    const char *name;
    // Such as `DSVM_F64`, or `DSVM_MISSING`. A column has exactly the schema's type, and a
    // request's value any that fits it.
    int type;
    int scope;
    // For `DSVM_PER_ITEM`, `span` is the column. For `DSVM_PER_REQUEST`, the member for the type.
    // A column of lists is of `dsvm_span`s, and one of maps of `dsvm_map`s. A request's list is `span`,
    // and its map is at `pointer`.
    union dsvm_value value;
    // NULL, or for each value of a column a byte, which is not 0 if it is missing. Text that is
    // missing must still be valid, as `{NULL, 0}` is.
    const bool *missing;
} dsvm_data;

// The items of a request, and its other inputs. All of it is lent for one call, and not copied.
typedef struct dsvm_batch {
    // The number of items.
    size_t length;
    // For a schema of a struct, the array and the `sizeof` of one. Otherwise NULL and 0.
    const void *items;
    size_t item_size;
    // `count` inputs. Those that the formulas do not need may be left out.
    const struct dsvm_data *inputs;
    size_t count;
} dsvm_batch;

// One output, for every item in the order of the batch.
typedef struct dsvm_output {
    const char *name;
    // One that is missing is NaN here.
    const double *values;
    // Which are missing. It may be NULL if none is.
    const bool *missing;
} dsvm_output;

// The results for one batch. What it points to lies in the scorer until that is next used or is
// freed, so copy an output to pass it back in.
typedef struct dsvm_scores {
    // The number of items.
    size_t length;
    // `count` outputs, in the order of `dsvm_formulas_output`. There is at least one.
    const struct dsvm_output *outputs;
    size_t count;
    // The name of the overlay, or of the base, that gave all of them. Several overlays have `+` between.
    const char *version;
    // Why an overlay was taken off, if one was.
    enum dsvm_fallback fallback;
    // The same in words, or "".
    const char *reason;
    // How many of the request's overlays were taken off, from the last.
    size_t left_off;
    // Which items are dropped, and so missing in every output. It may be NULL if none is.
    const bool *dropped;
} dsvm_scores;

// A number that a batch may give as a request's input.
typedef struct dsvm_param {
    const char *name;
    double default_value;
    // The ends of its range, or NaN if it has none.
    double low;
    double high;
} dsvm_param;

// An input that formulas need.
typedef struct dsvm_input {
    const char *name;
    int type;
    int scope;
} dsvm_input;

// Takes `length` bytes of output. Returning false fails the script's call with `DSVM_KIND_IO`.
typedef bool (*dsvm_writer)(void *data, const char *bytes, size_t length);

// Hears of each reload: `refusal` is NULL, or an error that dsvm frees.
typedef void (*dsvm_report)(void *data, const struct dsvm_error *refusal);

// A map, with a value for each key. Of equal keys, the first counts.
typedef struct dsvm_map {
    const void *keys;
    const void *values;
    size_t length;
} dsvm_map;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds an integer or `bool` constant, declared as in `int LIMIT`.
struct dsvm_error *dsvm_engine_add_integer(struct dsvm_engine *engine,
                                           const char *declaration,
                                           int64_t value);

// Adds a `float` or `double` constant, declared as in `double RATE`.
struct dsvm_error *dsvm_engine_add_real(struct dsvm_engine *engine,
                                        const char *declaration,
                                        double value);

// Adds a `string` constant.
struct dsvm_error *dsvm_engine_add_text(struct dsvm_engine *engine,
                                        const char *name,
                                        const char *value);

// Adds an enum, which lies in a struct as the integer type `storage`. A script can give the host
// no value but these.
struct dsvm_error *dsvm_engine_add_enum(struct dsvm_engine *engine,
                                        const char *name,
                                        const char *storage,
                                        const struct dsvm_variant *variants,
                                        size_t count);

// Adds a struct that scripts use in place. The description must be true. If `is_complete`, the
// fields are all that it has, and scripts may make and copy one. With no fields it is opaque.
struct dsvm_error *dsvm_engine_add_struct(struct dsvm_engine *engine,
                                          const char *name,
                                          size_t size,
                                          size_t align,
                                          bool is_complete,
                                          const struct dsvm_field *fields,
                                          size_t count);

// The same for a struct that holds text or containers of the host's own kinds. `types` has an entry for
// each field, which is NULL if that lies in place. A script finds such a field's parts anew at each use,
// so the host may change it at any time. `whole` says how one is made, for when a script's copy is
// given to the host.
struct dsvm_error *dsvm_engine_add_struct_with(struct dsvm_engine *engine,
                                               const char *name,
                                               const struct dsvm_type *whole,
                                               bool is_complete,
                                               const struct dsvm_field *fields,
                                               const struct dsvm_type *const *types,
                                               size_t count);

// Says what `name`, or `Type::member`, is for, in `dsvm_engine_declarations`.
struct dsvm_error *dsvm_engine_document(struct dsvm_engine *engine,
                                        const char *name,
                                        const char *text);

// Adds a C function that compiled scripts call directly. It must have `prototype`, with a pointer
// and a `size_t` for each span or text. To fail, to return text or to pass a struct by value, use a callback instead.
struct dsvm_error *dsvm_engine_add_function(struct dsvm_engine *engine,
                                            const char *prototype,
                                            dsvm_c_function function);

// Frees text that came through a `char **`.
void dsvm_string_free(char *string);

// Adds a function with `prototype`, such as `double price(const Item *item, int count)`.
// `data` is destroyed when the engine and everything made from it are freed.
struct dsvm_error *dsvm_engine_add_callback(struct dsvm_engine *engine,
                                            const char *prototype,
                                            dsvm_callback callback,
                                            void *data,
                                            dsvm_destroy destroy);

// The same, where `types` is NULL or has an entry for the result and then for each parameter, as the
// `parts` of a `dsvm_type` do.
//
// `direct` may be a C function that does the same, which compiled scripts call with nothing in between,
// unless a type needs an entry or the result is text or a span. It takes a `dsvm_context *`, `data`, and
// then the arguments as for `dsvm_engine_add_function`. It takes a struct by its address, and returns
// one by an address that lasts until it is next called on that thread.
struct dsvm_error *dsvm_engine_add_callback_with(struct dsvm_engine *engine,
                                                 const char *prototype,
                                                 const struct dsvm_type *const *types,
                                                 dsvm_callback callback,
                                                 dsvm_c_function direct,
                                                 void *data,
                                                 dsvm_destroy destroy);

// Makes the direct function that was given `context` fail with `error`, which dsvm frees. That function
// must then return, with any value.
void dsvm_context_fail(struct dsvm_context *context,
                       struct dsvm_error *error);

// The `state` of the `dsvm_instance_call` in progress, or NULL for a null caller.
void *dsvm_caller_state(const struct dsvm_caller *caller);

// Copies `length` bytes as the result. A callback that returns text does this, and leaves `result`.
struct dsvm_error *dsvm_caller_return_text(const struct dsvm_caller *caller,
                                           const char *text,
                                           size_t length);

// As `dsvm_program_function`, in the running program.
struct dsvm_error *dsvm_caller_function(const struct dsvm_caller *caller,
                                        const char *prototype,
                                        struct dsvm_function **out);

// As `dsvm_program_function_with`, in the running program.
struct dsvm_error *dsvm_caller_function_with(const struct dsvm_caller *caller,
                                             const char *prototype,
                                             const struct dsvm_type *const *types,
                                             struct dsvm_function **out);

// As `dsvm_instance_call`, in the running instance, with the same limits and state. Text in the
// result lasts until the callback next calls the script or returns.
struct dsvm_error *dsvm_caller_call(const struct dsvm_caller *caller,
                                    const struct dsvm_function *function,
                                    const union dsvm_value *arguments,
                                    size_t count,
                                    union dsvm_value *result);

// As `dsvm_instance_call_words`, in the running instance.
struct dsvm_error *dsvm_caller_call_words(const struct dsvm_caller *caller,
                                          const struct dsvm_function *function,
                                          uint64_t *words);

// Calls `function` with `count` arguments of the types in its prototype. What they point to is lent
// for the call, and not copied. `state` is for callbacks. It and `result` may be NULL, except that for a
// result that is passed by `pointer`, `result->pointer` must lead to an object that is then assigned.
//
// A result in the script's memory, such as text, lasts until the instance is next called or is
// freed, so copy it to pass it back in.
struct dsvm_error *dsvm_instance_call(const struct dsvm_instance *instance,
                                      const struct dsvm_function *function,
                                      void *state,
                                      const union dsvm_value *arguments,
                                      size_t count,
                                      union dsvm_value *result);

// The same with less work, for wrappers that know the prototype as they are compiled. The host must
// itself keep two threads from starting to use the instance at once.
//
// `words` has one for each argument, and two for text or a span: its address and its length. A 32-bit
// integer is extended by its top bit, a narrower one by its type, and a `float` with zeros. The address
// for a result that is passed by `pointer` comes before them. Any other result is left in the first
// words, so there must be room for that too.
struct dsvm_error *dsvm_instance_call_words(const struct dsvm_instance *instance,
                                            const struct dsvm_function *function,
                                            void *state,
                                            uint64_t *words);

// The same with the least work, and no state, for a function of at most four `float`s or `double`s and four
// other numbers or pointers, whose result is one word or none. Each kind comes in its own order, with
// a `float` in the low bytes of a `double`. The others are ignored.
struct dsvm_returned dsvm_instance_call_registers(uint64_t word0,
                                                  uint64_t word1,
                                                  uint64_t word2,
                                                  uint64_t word3,
                                                  const struct dsvm_instance *instance,
                                                  const struct dsvm_function *function,
                                                  double float0,
                                                  double float1,
                                                  double float2,
                                                  double float3);

// Makes an engine with no bindings, no output, no imports and `DSVM_JIT_AUTO`.
struct dsvm_engine *dsvm_engine_new(void);

// Frees an engine.
void dsvm_engine_free(struct dsvm_engine *engine);

// Chooses one of the `DSVM_JIT_` modes.
struct dsvm_error *dsvm_engine_set_jit(struct dsvm_engine *engine, int mode);

// Names all machine code from now on in `/tmp/perf-PID.map`, where `perf` looks for it.
struct dsvm_error *dsvm_engine_write_perf_map(struct dsvm_engine *engine);

// Sets how much stack a script may use. The default is 64 MiB.
struct dsvm_error *dsvm_engine_set_stack_limit(struct dsvm_engine *engine, size_t bytes);

// Sets how much memory each instance may use. The default is 512 MiB.
struct dsvm_error *dsvm_engine_set_memory_limit(struct dsvm_engine *engine, size_t bytes);

// Limits how long each call may run. 0, the default, is no limit.
struct dsvm_error *dsvm_engine_set_timeout(struct dsvm_engine *engine, uint64_t microseconds);

// Lets scripts print: to standard output, unless `dsvm_instance_set_output` says otherwise.
struct dsvm_error *dsvm_engine_allow_output(struct dsvm_engine *engine);

// Lets a reload with this engine go ahead when a global cannot keep its value. That global then
// starts again from its initialiser.
struct dsvm_error *dsvm_engine_allow_state_reset(struct dsvm_engine *engine);

// Lets scripts import the files inside `directory`. A script's name must then be its path.
struct dsvm_error *dsvm_engine_allow_imports(struct dsvm_engine *engine, const char *directory);

// Gives all that is registered as the text of a `.dsi` file. Free it with `dsvm_string_free`.
struct dsvm_error *dsvm_engine_declarations(const struct dsvm_engine *engine, char **out);

// Makes an error for a callback to return, which the script can catch.
struct dsvm_error *dsvm_error_new(const char *message);

// Makes an error for a callback to return, which no script can catch. `data`, which may be NULL,
// comes out of the failed call as `dsvm_error_payload`.
struct dsvm_error *dsvm_error_halt(const char *message, void *data, dsvm_destroy destroy);

// The kind, or `DSVM_KIND_NONE` for NULL.
enum dsvm_kind dsvm_error_kind(const struct dsvm_error *error);

// The message without the stack, or "" for NULL.
const char *dsvm_error_message(const struct dsvm_error *error);

// Reads the frame at `index` of the script's stack, innermost first. False if there is none.
bool dsvm_error_frame(const struct dsvm_error *error, size_t index, struct dsvm_frame *out);

// The data of `dsvm_error_halt`, which the error still owns, or NULL.
void *dsvm_error_payload(const struct dsvm_error *error);

// Frees an error, with its payload.
void dsvm_error_free(struct dsvm_error *error);

// Starts to follow a script. Each new version is a reload of `program`, and the caller frees both objects.
struct dsvm_error *dsvm_follow_script(const struct dsvm_follow *follow,
                                      const struct dsvm_engine *engine,
                                      struct dsvm_program **program,
                                      struct dsvm_follower **follower);

// Gives JSON: the versions that are `running`, the newer ones that were `refused` with the `reason`,
// and any `trouble` in reaching the workbench or the file.
struct dsvm_error *dsvm_follower_status(const struct dsvm_follower *follower,
                                        char **out);

// Stops following. The program stays as it is.
void dsvm_follower_free(struct dsvm_follower *follower);

// Makes an overlay, which messages and results call `name`. Its formulas are not checked yet.
struct dsvm_error *dsvm_overlay_new(const char *name, const char *text, struct dsvm_overlay **out);

// Frees an overlay. Its compiled form stays in any cache that has it.
void dsvm_overlay_free(struct dsvm_overlay *overlay);

// Starts experiments on `base`. The `capacity` overlays that were used last are kept compiled, and
// each may take `timeout_microseconds` over a batch. For 0, those are 4,096 overlays and 250 ms.
// `alert` may be NULL.
struct dsvm_error *dsvm_experiments_new(const struct dsvm_formulas *base,
                                        size_t capacity,
                                        uint64_t timeout_microseconds,
                                        dsvm_alert alert,
                                        void *data,
                                        dsvm_destroy destroy,
                                        struct dsvm_experiments **out);

// Frees experiments. It waits for an overlay that is being compiled, so no alert follows.
void dsvm_experiments_free(struct dsvm_experiments *experiments);

// Compiles `overlay` on this thread, unless it is loaded, so that no request has to miss it. `out`
// may be NULL. Otherwise it gets the formulas with the overlay in force, which the caller frees.
struct dsvm_error *dsvm_experiments_preload(const struct dsvm_experiments *experiments,
                                            const struct dsvm_overlay *overlay,
                                            struct dsvm_formulas **out);

// Reads what has happened so far.
struct dsvm_error *dsvm_experiments_counters(const struct dsvm_experiments *experiments,
                                             struct dsvm_counters *out);

// Reads what has happened to the base or the overlays called `name`. For one that no request has had lately, all is 0.
struct dsvm_error *dsvm_experiments_version_counters(const struct dsvm_experiments *experiments,
                                                     const char *name,
                                                     struct dsvm_version_counters *out);

// Starts to follow a base. The arguments from `capacity` to `destroy` are those of `dsvm_experiments_new`.
struct dsvm_error *dsvm_follow_formulas(const struct dsvm_follow *follow,
                                        const struct dsvm_engine *engine,
                                        const struct dsvm_schema *schema,
                                        size_t capacity,
                                        uint64_t timeout_microseconds,
                                        dsvm_alert alert,
                                        void *data,
                                        dsvm_destroy destroy,
                                        struct dsvm_followed **out);

// Scores as `dsvm_experiments_score` does, by the overlay that has this name in the workbench, or by none for NULL.
struct dsvm_error *dsvm_followed_score(const struct dsvm_followed *followed,
                                       const struct dsvm_scorer *scorer,
                                       const char *overlay,
                                       const struct dsvm_batch *batch,
                                       struct dsvm_scores *out);

// The same with the overlays whose shares in the workbench hold `user`. Write an integer in decimal.
struct dsvm_error *dsvm_followed_score_user(const struct dsvm_followed *followed,
                                            const struct dsvm_scorer *scorer,
                                            const char *user,
                                            const struct dsvm_batch *batch,
                                            struct dsvm_scores *out);

// Gives the JSON of `dsvm_follower_status`.
struct dsvm_error *dsvm_followed_status(const struct dsvm_followed *followed, char **out);

// Stops following, and frees all the versions.
void dsvm_followed_free(struct dsvm_followed *followed);

// Compiles `text`, which messages and results call `name`. It may call the functions of `engine`.
// The outputs are the `count` formulas named in `outputs`. With none, they are `score`, which comes
// first if there is such a formula, and those that nothing uses.
struct dsvm_error *dsvm_formulas_new(const struct dsvm_engine *engine,
                                     const struct dsvm_schema *schema,
                                     const char *name,
                                     const char *text,
                                     const char *const *outputs,
                                     size_t count,
                                     struct dsvm_formulas **out);

// Makes the same formulas, with each of `outputs` as a further one in every version that defines it,
// which may be an overlay alone. These are values to log: one that is not finite causes no fallback.
struct dsvm_error *dsvm_formulas_with_logged(const struct dsvm_formulas *formulas,
                                             const char *const *outputs,
                                             size_t count,
                                             struct dsvm_formulas **out);

// Reads the `param` at `index`. False if there is none.
bool dsvm_formulas_param(const struct dsvm_formulas *formulas,
                         size_t index,
                         struct dsvm_param *out);

// Frees formulas.
void dsvm_formulas_free(struct dsvm_formulas *formulas);

// Reads the input at `index` of those that the formulas need. False if there is none.
bool dsvm_formulas_input(const struct dsvm_formulas *formulas,
                         size_t index,
                         struct dsvm_input *out);

// The name of the output at `index`, or NULL if there is none.
const char *dsvm_formulas_output(const struct dsvm_formulas *formulas, size_t index);

// Switches machine code off, or back on, for the next batch: of these formulas, of their base and
// of all its overlays. The scores are the same either way.
struct dsvm_error *dsvm_formulas_set_jit_enabled(const struct dsvm_formulas *formulas,
                                                 bool is_enabled);

// Gives every value that `item` had on the way to its scores, a line for each. It is too slow for
// every request. Free it with `dsvm_string_free`.
struct dsvm_error *dsvm_formulas_explain(const struct dsvm_formulas *formulas,
                                         const struct dsvm_batch *batch,
                                         size_t item,
                                         char **out);

// The same as `{"steps": [{"name", "formula", "is_output", "type", "value"}]}`.
struct dsvm_error *dsvm_formulas_explain_json(const struct dsvm_formulas *formulas,
                                              const struct dsvm_batch *batch,
                                              size_t item,
                                              char **out);

// Makes a schema with no inputs.
struct dsvm_schema *dsvm_schema_new(void);

// Makes a schema whose items are an array of the struct that `dsvm_engine_add_struct` called
// `name`. Each field that is a number, a `bool`, an enum, text, or an array or a span of numbers is an input, read in place.
struct dsvm_error *dsvm_schema_of_struct(const struct dsvm_engine *engine,
                                         const char *name,
                                         struct dsvm_schema **out);

// Frees a schema.
void dsvm_schema_free(struct dsvm_schema *schema);

// Adds an input of a type such as `DSVM_F64`, in place of any of that name. Its scope is
// `DSVM_PER_ITEM`, for a column, or `DSVM_PER_REQUEST`.
struct dsvm_error *dsvm_schema_add(struct dsvm_schema *schema,
                                   const char *name,
                                   int type,
                                   int scope);

// Says that `field` is missing in the items whose `bool` field `flag` is true.
struct dsvm_error *dsvm_schema_missing_when(struct dsvm_schema *schema,
                                            const char *field,
                                            const char *flag);

// Makes a scorer with no memory yet.
struct dsvm_scorer *dsvm_scorer_new(void);

// Frees a scorer, with its latest scores.
void dsvm_scorer_free(struct dsvm_scorer *scorer);

// Computes every output for every item. On failure, `out` has no items and no outputs.
struct dsvm_error *dsvm_formulas_score(const struct dsvm_formulas *formulas,
                                       const struct dsvm_scorer *scorer,
                                       const struct dsvm_batch *batch,
                                       struct dsvm_scores *out);

// Scores all of the batch by `overlay` if that is loaded and works, and otherwise all of it by the
// base. It fails only if the base does. `overlay` may be NULL. One that is not loaded is compiled
// in the background, for later requests.
struct dsvm_error *dsvm_experiments_score(const struct dsvm_experiments *experiments,
                                          const struct dsvm_scorer *scorer,
                                          const struct dsvm_overlay *overlay,
                                          const struct dsvm_batch *batch,
                                          struct dsvm_scores *out);

// The same with `count` overlays, applied in order. While they fail, the last is taken off.
struct dsvm_error *dsvm_experiments_score_layers(const struct dsvm_experiments *experiments,
                                                 const struct dsvm_scorer *scorer,
                                                 const struct dsvm_overlay *const *overlays,
                                                 size_t count,
                                                 const struct dsvm_batch *batch,
                                                 struct dsvm_scores *out);

// The same with the overlays that `traffic` assigns to `user`. Write an integer in decimal.
struct dsvm_error *dsvm_experiments_score_user(const struct dsvm_experiments *experiments,
                                               const struct dsvm_scorer *scorer,
                                               const struct dsvm_traffic *traffic,
                                               const char *user,
                                               const struct dsvm_batch *batch,
                                               struct dsvm_scores *out);

// Makes traffic with no layers.
struct dsvm_traffic *dsvm_traffic_new(void);

// Frees traffic.
void dsvm_traffic_free(struct dsvm_traffic *traffic);

// Gives `overlay` a `share` of `layer`, from 0 to 1. A layer applies after those that were named before
// it. Overlays go by name here, so a new text keeps the users of the old.
struct dsvm_error *dsvm_traffic_set_share(struct dsvm_traffic *traffic,
                                          const char *layer,
                                          const struct dsvm_overlay *overlay,
                                          double share);

// Writes the slots that `overlay` owns to `slots`, which has room for 10,000, and their number to `count`.
// They depend on the order of all changes, so store them for other hosts and later runs.
struct dsvm_error *dsvm_traffic_slots(const struct dsvm_traffic *traffic,
                                      const char *layer,
                                      const struct dsvm_overlay *overlay,
                                      uint32_t *slots,
                                      size_t *count);

// Gives `overlay` just these slots of `layer`, which no other may own.
struct dsvm_error *dsvm_traffic_set_slots(struct dsvm_traffic *traffic,
                                          const char *layer,
                                          const struct dsvm_overlay *overlay,
                                          const uint32_t *slots,
                                          size_t count);

// Compiles all that `traffic` can give a request, so that none has to miss an overlay. The combinations
// must fit the capacity of `experiments`.
struct dsvm_error *dsvm_experiments_preload_traffic(const struct dsvm_experiments *experiments,
                                                    const struct dsvm_traffic *traffic);

// Calls a function that a script has given the host, in its own instance. That may be idle, or be
// running the callback or the C function that makes this call. The rest is as for `dsvm_instance_call`.
struct dsvm_error *dsvm_function_call(const struct dsvm_function *function,
                                      const union dsvm_value *arguments,
                                      size_t count,
                                      union dsvm_value *result);

// The same, with `words` as for `dsvm_instance_call_words`.
struct dsvm_error *dsvm_function_call_words(const struct dsvm_function *function, uint64_t *words);

// Frees a function.
void dsvm_function_free(struct dsvm_function *function);

// Makes an instance whose globals have their initial values.
struct dsvm_error *dsvm_instance_new(const struct dsvm_program *program,
                                     struct dsvm_instance **out);

// Frees an instance, which must not be running.
void dsvm_instance_free(struct dsvm_instance *instance);

// Promises that the instance is only ever called in the default floating-point mode, as C starts in.
// Calls then need not read the mode, which on some processors is most of their cost.
struct dsvm_error *dsvm_instance_assume_default_float_mode(const struct dsvm_instance *instance);

// Returns an instance to the state of a new one, far more cheaply than making that. Its deadline is
// gone, and so are the functions that it has given the host. If an initialiser fails, the next call
// starts by trying again.
struct dsvm_error *dsvm_instance_reset(const struct dsvm_instance *instance);

// Frees all that the script can no longer reach. An instance also does so by itself.
struct dsvm_error *dsvm_instance_collect(const struct dsvm_instance *instance);

// The bytes that the globals and the heap take now, with any garbage.
struct dsvm_error *dsvm_instance_memory_in_use(const struct dsvm_instance *instance, size_t *out);

// Makes calls fail with `DSVM_KIND_TIMEOUT` once this long has passed from now. One deadline can
// cover all the calls for a request.
struct dsvm_error *dsvm_instance_set_deadline(const struct dsvm_instance *instance,
                                              uint64_t microseconds);

// Removes the deadline.
struct dsvm_error *dsvm_instance_clear_deadline(const struct dsvm_instance *instance);

// Makes a handle that stops this instance's calls.
struct dsvm_error *dsvm_instance_stop_handle(const struct dsvm_instance *instance,
                                             struct dsvm_stop_handle **out);

// Makes the running call fail with `DSVM_KIND_STOPPED`. A request that comes too late for its call
// does not reach the next. If no call has begun since the handle was made, it waits for the first.
struct dsvm_error *dsvm_stop_handle_stop(const struct dsvm_stop_handle *handle);

// Withdraws a request that is waiting for a call to begin.
struct dsvm_error *dsvm_stop_handle_withdraw(const struct dsvm_stop_handle *handle);

// Frees a stop handle.
void dsvm_stop_handle_free(struct dsvm_stop_handle *handle);

// Sends what the script prints to `writer`.
struct dsvm_error *dsvm_instance_set_output(const struct dsvm_instance *instance,
                                            dsvm_writer writer,
                                            void *data,
                                            dsvm_destroy destroy);

// Flushes what the script has printed to standard output, whose buffer is not that of C's `stdout`.
struct dsvm_error *dsvm_instance_flush_output(const struct dsvm_instance *instance);

// Compiles `source`, which messages call `name`.
struct dsvm_error *dsvm_engine_compile(const struct dsvm_engine *engine,
                                       const char *name,
                                       const char *source,
                                       struct dsvm_program **out);

// Runs the `test` blocks of `source` against the engine's bindings, with `state` for callbacks. It gives a line for
// each, which `dsvm_string_free` frees. If any fails, the error is a `DSVM_KIND_ASSERTION` that says which and why.
struct dsvm_error *dsvm_engine_run_tests(const struct dsvm_engine *engine,
                                         const char *name,
                                         const char *source,
                                         void *state,
                                         char **out);

// Frees a program.
void dsvm_program_free(struct dsvm_program *program);

// Gives the compiler's warnings, or "" if there are none. Free it with `dsvm_string_free`.
struct dsvm_error *dsvm_program_warnings(const struct dsvm_program *program, char **out);

// Looks up the function with `prototype`, such as `double score(const Item *item)`.
struct dsvm_error *dsvm_program_function(const struct dsvm_program *program,
                                         const char *prototype,
                                         struct dsvm_function **out);

// The same, where `types` is NULL or has an entry for the result and then for each parameter, as the
// `parts` of a `dsvm_type` do.
struct dsvm_error *dsvm_program_function_with(const struct dsvm_program *program,
                                              const char *prototype,
                                              const struct dsvm_type *const *types,
                                              struct dsvm_function **out);

// Replaces the program. Each instance changes over between two of its calls, and its globals keep
// their values unless their initialisers were edited. If one cannot, this gives `DSVM_KIND_STATE`.
// `engine` must describe structs as before. On failure nothing changes.
struct dsvm_error *dsvm_program_reload(const struct dsvm_program *program,
                                       const struct dsvm_engine *engine,
                                       const char *name,
                                       const char *source);

// Gives what the latest successful reload kept and reset, a line for each global. Free it with
// `dsvm_string_free`.
struct dsvm_error *dsvm_program_last_reload(const struct dsvm_program *program, char **out);

// Switches machine code off, or back on, for the next call of every instance.
struct dsvm_error *dsvm_program_set_jit_enabled(const struct dsvm_program *program,
                                                bool is_enabled);

// Lets programs run `code` for each function that has not changed since it was generated. It must
// stay in memory for as long as the engine and its programs do.
struct dsvm_error *dsvm_engine_link_aot(struct dsvm_engine *engine,
                                        const struct dsvm_aot_code *code);

// The same, for a shared library from `dsvm aot`. Loading it runs its code.
struct dsvm_error *dsvm_engine_load_aot(struct dsvm_engine *engine, const char *path);

// Says whether programs use code that was compiled ahead of time. By default they do.
struct dsvm_error *dsvm_engine_set_aot_enabled(struct dsvm_engine *engine, bool is_enabled);

// Loads the `size` bytes of a `.dsb` file. Unless `is_trusted`, it compiles the source in there.
// Trust only what dsvm has written: forged bytecode can reach all of the host's memory.
struct dsvm_error *dsvm_engine_load(const struct dsvm_engine *engine,
                                    const void *bytes,
                                    size_t size,
                                    bool is_trusted,
                                    struct dsvm_program **out);

// As `dsvm_program_reload`, with the current version of `other`.
struct dsvm_error *dsvm_program_replace_with(const struct dsvm_program *program,
                                             const struct dsvm_program *other);

// Reloads the program whenever its file or one of its imports is saved. Its name must be its path.
struct dsvm_error *dsvm_program_watch(const struct dsvm_program *program,
                                      const struct dsvm_engine *engine,
                                      dsvm_report report,
                                      void *data,
                                      dsvm_destroy destroy,
                                      struct dsvm_watcher **out);

// Stops watching. It waits for a report that is in progress on another thread.
void dsvm_watcher_free(struct dsvm_watcher *watcher);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DSVM_H */
