// The C++17 API of dsvm. Objects own what they wrap and can be moved. Failures throw `dsvm::Error`.
// The comments in dsvm.h say what each call does.
#pragma once

#include "dsvm/engine.hpp"
#include "dsvm/formulas.hpp"

namespace dsvm {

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

    // What the latest successful reload kept and reset, a line for each global.
    std::string last_reload() const {
        return detail::take_string(detail::make<char>(dsvm_program_last_reload, raw_.get()));
    }

    // If this throws, the old version goes on serving.
    void reload(const Engine &engine, const std::string &name, const std::string &source) const {
        detail::check(dsvm_program_reload(raw_.get(), engine.raw(), detail::c_str(name),
                                          detail::c_str(source)));
    }

    void replace_with(const Program &other) const {
        detail::check(dsvm_program_replace_with(raw_.get(), other.raw_.get()));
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

inline Program Engine::load(std::string_view file, bool is_trusted) const {
    return Program(
        detail::make<dsvm_program>(dsvm_engine_load, raw(), file.data(), file.size(), is_trusted));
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
