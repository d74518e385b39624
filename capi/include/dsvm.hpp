// The C++17 API of dsvm. Objects own what they wrap and can be moved. Failures throw `dsvm::Error`.
// The comments in dsvm.h say what each call does.
#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>

#include "dsvm/call.hpp"

namespace dsvm {

class Program;

enum class Jit { Auto = DSVM_JIT_AUTO, Off = DSVM_JIT_OFF, Eager = DSVM_JIT_EAGER };

namespace detail {

// C would stop reading at a zero, and compile half a script.
inline const char *c_str(const std::string &text) {
    if (text.find('\0') != text.npos)
        throw std::invalid_argument("text for dsvm cannot hold a zero");
    return text.c_str();
}

// A time that has run out must not become 0, which is no limit, or wrap around.
inline uint64_t at_least_one(std::chrono::microseconds time) {
    return std::max<int64_t>(time.count(), 1);
}

} // namespace detail

// What scripts may call, and how they are run.
class Engine {
  public:
    void set_jit(Jit mode) { detail::check(dsvm_engine_set_jit(raw(), static_cast<int>(mode))); }
    void set_stack_limit(size_t bytes) { detail::check(dsvm_engine_set_stack_limit(raw(), bytes)); }
    void set_memory_limit(size_t bytes) {
        detail::check(dsvm_engine_set_memory_limit(raw(), bytes));
    }
    void set_timeout(std::chrono::microseconds time) {
        detail::check(dsvm_engine_set_timeout(raw(), detail::at_least_one(time)));
    }
    void allow_output() { detail::check(dsvm_engine_allow_output(raw())); }
    void allow_imports(const std::string &directory) {
        detail::check(dsvm_engine_allow_imports(raw(), detail::c_str(directory)));
    }

    // Adds a number, a `bool` or text.
    template <class T> void add_constant(const std::string &name, const T &value) {
        if constexpr (std::is_arithmetic_v<T>) {
            std::string declaration = detail::spell<T>() + " " + name;
            if constexpr (std::is_integral_v<T>)
                detail::check(dsvm_engine_add_integer(raw(), declaration.c_str(), value));
            else detail::check(dsvm_engine_add_real(raw(), declaration.c_str(), value));
        } else {
            detail::check(
                dsvm_engine_add_text(raw(), name.c_str(), detail::c_str(std::string(value))));
        }
    }

    template <class E> void add_enum(std::initializer_list<std::pair<const char *, E>> constants) {
        std::vector<dsvm_variant> variants;
        for (auto [name, value] : constants)
            variants.push_back({name, static_cast<int32_t>(value)});
        std::string storage = detail::spell<std::underlying_type_t<E>>();
        detail::check(dsvm_engine_add_enum(raw(), Name<E>::value, storage.c_str(), variants.data(),
                                           variants.size()));
    }

    // Scripts see these fields in place. They can neither make nor copy a `T`.
    template <class T> void add_struct(std::initializer_list<Field<T>> fields) {
        std::vector<dsvm_field> all;
        for (const auto &it : fields)
            all.push_back({it.declaration.c_str(), it.offset, it.length_type, it.length_offset});
        detail::check(dsvm_engine_add_struct(raw(), Name<T>::value, sizeof(T), alignof(T), false,
                                             all.data(), all.size()));
    }

    // Adds a lambda or a function, which several threads may call at once.
    template <class F> void add_function(const std::string &name, F function) {
        using Trampoline = decltype(detail::trampoline_for<F>(std::function(function)));
        std::string prototype = Trampoline::prototype(name);
        detail::check(dsvm_engine_add_callback(raw(), prototype.c_str(), Trampoline::run,
                                               new F(std::move(function)), detail::destroy<F>));
    }

    // All that is registered, as the text of a `.dsi` file.
    std::string declarations() const {
        return detail::take_string(detail::make<char>(dsvm_engine_declarations, raw()));
    }

    Program compile(const std::string &name, const std::string &source) const;

    // For the C API, such as `dsvm_engine_add_function`.
    dsvm_engine *raw() const { return raw_.get(); }

  private:
    detail::Owned<dsvm_engine, dsvm_engine_free> raw_{dsvm_engine_new()};
};

// Reloads a program until it is destroyed.
using Watcher = detail::Owned<dsvm_watcher, dsvm_watcher_free>;

// A compiled script. Threads may share it, and it can be replaced while they call it.
class Program {
  public:
    template <class Signature> Function<Signature> function(const std::string &name) const {
        return {dsvm_program_function, raw_.get(), name};
    }

    std::string warnings() const {
        return detail::take_string(detail::make<char>(dsvm_program_warnings, raw_.get()));
    }

    // If this throws, the old version goes on serving.
    void reload(const Engine &engine, const std::string &name, const std::string &source) const {
        detail::check(dsvm_program_reload(raw_.get(), engine.raw(), detail::c_str(name),
                                          detail::c_str(source)));
    }

    // `report` gets null or the refusal, on the watcher's thread, where it must not throw.
    [[nodiscard]] Watcher watch(const Engine &engine,
                                std::function<void(const Error *)> report) const {
        using Report = decltype(report);
        dsvm_report tell = [](void *data, const dsvm_error *refusal) noexcept {
            Error error(refusal);
            (*static_cast<Report *>(data))(refusal ? &error : nullptr);
        };
        return Watcher(detail::make<dsvm_watcher>(dsvm_program_watch, raw_.get(), engine.raw(),
                                                  tell, new Report(std::move(report)),
                                                  detail::destroy<Report>));
    }

    void set_jit_enabled(bool is_enabled) const {
        detail::check(dsvm_program_set_jit_enabled(raw_.get(), is_enabled));
    }

  private:
    friend class Engine;
    friend class Instance;

    explicit Program(dsvm_program *raw) : raw_(raw) {}

    detail::Owned<dsvm_program, dsvm_program_free> raw_;
};

inline Program Engine::compile(const std::string &name, const std::string &source) const {
    return Program(detail::make<dsvm_program>(dsvm_engine_compile, raw(), detail::c_str(name),
                                              detail::c_str(source)));
}

// Stops an instance from any thread.
class StopHandle {
  public:
    void stop() const { detail::check(dsvm_stop_handle_stop(raw_.get())); }
    void withdraw() const { detail::check(dsvm_stop_handle_withdraw(raw_.get())); }

  private:
    friend class Instance;

    explicit StopHandle(dsvm_stop_handle *raw) : raw_(raw) {}

    detail::Owned<dsvm_stop_handle, dsvm_stop_handle_free> raw_;
};

// A program's globals, heap and stack, for one thread at a time.
class Instance {
  public:
    explicit Instance(const Program &program)
        : raw_(detail::make<dsvm_instance>(dsvm_instance_new, program.raw_.get())) {}

    template <class R, class... A>
    R call(const Function<R(A...)> &function, detail::Parameter<A>... arguments) {
        return function.call(Run{raw_.get(), nullptr}, arguments...);
    }

    // The same, with `state` for `Caller::state`.
    template <class S, class R, class... A>
    R call_with(S &state, const Function<R(A...)> &function, detail::Parameter<A>... arguments) {
        detail::State lent{const_cast<std::remove_const_t<S> *>(&state), typeid(S *)};
        return function.call(Run{raw_.get(), &lent}, arguments...);
    }

    void set_deadline(std::chrono::microseconds from_now) {
        detail::check(dsvm_instance_set_deadline(raw_.get(), detail::at_least_one(from_now)));
    }
    void clear_deadline() { detail::check(dsvm_instance_clear_deadline(raw_.get())); }

    StopHandle stop_handle() const {
        return StopHandle(detail::make<dsvm_stop_handle>(dsvm_instance_stop_handle, raw_.get()));
    }

    // If `output` throws, the script's call fails with `DSVM_KIND_IO`.
    void set_output(std::function<void(std::string_view)> output) {
        using Output = decltype(output);
        dsvm_writer write = [](void *data, const char *bytes, size_t length) noexcept {
            try {
                (*static_cast<Output *>(data))({bytes, length});
                return true;
            } catch (...) {
                return false;
            }
        };
        detail::check(dsvm_instance_set_output(raw_.get(), write, new Output(std::move(output)),
                                               detail::destroy<Output>));
    }
    void flush_output() { detail::check(dsvm_instance_flush_output(raw_.get())); }

  private:
    struct Run {
        dsvm_instance *instance;
        detail::State *state;

        void operator()(const dsvm_function *function, const dsvm_value *arguments, size_t count,
                        dsvm_value *result) const {
            detail::check(dsvm_instance_call(instance, function, state, arguments, count, result));
        }
    };

    detail::Owned<dsvm_instance, dsvm_instance_free> raw_;
};

} // namespace dsvm
