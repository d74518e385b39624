// The C++17 API of dsvm. Objects own what they wrap and can be moved. Failures throw `dsvm::Error` or,
// without exceptions, come back in a `dsvm::Result`. The comments in dsvm.h say what each call does.
#pragma once

#include "dsvm/engine.hpp"
#include "dsvm/follow.hpp"
#include "dsvm/formulas.hpp"

namespace dsvm {

// Reloads a program until it is destroyed.
using Watcher = detail::Owned<dsvm_watcher, dsvm_watcher_free>;

// A compiled script. Threads may share it, and it can be replaced while they call it.
class Program {
  public:
    explicit Program(detail::Made<dsvm_program *> made) : raw_(made) {}

    template <class Signature> Outcome<Function<Signature>> function(const std::string &name) const {
        return Function<Signature>::find(dsvm_program_function_with, raw_.get(), name);
    }

    Outcome<std::string> warnings() const {
        return detail::make_string(dsvm_program_warnings, raw_.get());
    }

    // What the latest successful reload kept and reset, a line for each global.
    Outcome<std::string> last_reload() const {
        return detail::make_string(dsvm_program_last_reload, raw_.get());
    }

    // If this fails, the old version goes on serving.
    Outcome<void> reload(const Engine &engine, const std::string &name,
                         const std::string &source) const {
        return detail::run(dsvm_program_reload, raw_.get(), engine.raw(), name, source);
    }

    Outcome<void> replace_with(const Program &other) const {
        return detail::run(dsvm_program_replace_with, raw_.get(), other.raw_.get());
    }

    // `report` gets null or the refusal, on the watcher's thread, where it must not throw.
    [[nodiscard]] Outcome<Watcher> watch(const Engine &engine,
                                         std::function<void(const Error *)> report) const {
        using Report = decltype(report);
        dsvm_report tell = [](void *data, const dsvm_error *refusal) noexcept {
            Error error(refusal);
            (*static_cast<Report *>(data))(refusal ? &error : nullptr);
        };
        return detail::make<Watcher, dsvm_watcher *>(dsvm_program_watch, raw_.get(), engine.raw(),
                                                     tell, new Report(std::move(report)),
                                                     &detail::destroy<Report>);
    }

    Outcome<void> set_jit_enabled(bool is_enabled) const {
        return detail::run(dsvm_program_set_jit_enabled, raw_.get(), is_enabled);
    }

  private:
    friend class Instance;

    detail::Owned<dsvm_program, dsvm_program_free> raw_;
};

inline Outcome<Program> Engine::compile(const std::string &name, const std::string &source) const {
    return detail::make<Program, dsvm_program *>(dsvm_engine_compile, raw(), name, source);
}

inline Outcome<Program> Engine::load(std::string_view file, bool is_trusted) const {
    return detail::make<Program, dsvm_program *>(dsvm_engine_load, raw(), file.data(), file.size(),
                                                 is_trusted);
}

// A program that is reloaded with each version that a workbench publishes, until this is destroyed.
class FollowedScript {
  public:
    struct Parts {
        dsvm_program *program;
        dsvm_follower *follower;
    };

    explicit FollowedScript(detail::Made<Parts> made)
        : program(detail::Made<dsvm_program *>{made.raw.program}),
          follower_(detail::Made<dsvm_follower *>{made.raw.follower}) {}

    static Outcome<FollowedScript> start(const Follow &follow, const Engine &engine) {
        if (detail::has_any_zero(follow)) return detail::refuse_zero<FollowedScript>();
        return detail::make<FollowedScript, Parts>([&](Parts *out) {
            dsvm_follow options = detail::in_c(follow);
            return dsvm_follow_script(&options, engine.raw(), &out->program, &out->follower);
        });
    }

    Outcome<std::string> status() const {
        return detail::make_string(dsvm_follower_status, follower_.get());
    }

    Program program;

  private:
    detail::Owned<dsvm_follower, dsvm_follower_free> follower_;
};

// Stops an instance from any thread.
class StopHandle {
  public:
    explicit StopHandle(detail::Made<dsvm_stop_handle *> made) : raw_(made) {}

    Outcome<void> stop() const { return detail::run(dsvm_stop_handle_stop, raw_.get()); }
    Outcome<void> withdraw() const { return detail::run(dsvm_stop_handle_withdraw, raw_.get()); }

  private:
    detail::Owned<dsvm_stop_handle, dsvm_stop_handle_free> raw_;
};

// A program's globals, heap and stack, for one thread at a time.
class Instance {
  public:
    explicit Instance(detail::Made<dsvm_instance *> made) : raw_(made) {}

    static Outcome<Instance> make(const Program &program) {
        return detail::make<Instance, dsvm_instance *>(dsvm_instance_new, program.raw_.get());
    }
#ifdef __cpp_exceptions
    explicit Instance(const Program &program) : Instance(make(program)) {}
#endif

    template <class R, class... A>
    Outcome<R> call(const Function<R(A...)> &function, detail::Parameter<A>... arguments) {
        Run run{raw_.get(), function.raw_.get(), nullptr};
        if constexpr (detail::fits_registers<R, A...>)
            return detail::call_in_registers<Outcome<R>, R, A...>(run.instance, run.function,
                                                                  arguments...);
        else return detail::call<Outcome<R>, false, R, A...>(run, arguments...);
    }

    // The same, with `state` for `Caller::state`.
    template <class S, class R, class... A>
    Outcome<R> call_with(S &state, const Function<R(A...)> &function,
                         detail::Parameter<A>... arguments) {
        detail::State lent{const_cast<std::remove_const_t<S> *>(&state), &detail::type_tag<S>};
        Run run{raw_.get(), function.raw_.get(), &lent};
        return detail::call<Outcome<R>, false, R, A...>(run, arguments...);
    }

    Outcome<void> assume_default_float_mode() {
        return detail::run(dsvm_instance_assume_default_float_mode, raw_.get());
    }

    Outcome<void> reset() { return detail::run(dsvm_instance_reset, raw_.get()); }
    Outcome<void> collect() { return detail::run(dsvm_instance_collect, raw_.get()); }
    Outcome<size_t> memory_in_use() const {
        return detail::make<size_t>(dsvm_instance_memory_in_use, raw_.get());
    }

    Outcome<void> set_deadline(std::chrono::microseconds from_now) {
        return detail::run(dsvm_instance_set_deadline, raw_.get(), detail::at_least_one(from_now));
    }
    Outcome<void> clear_deadline() { return detail::run(dsvm_instance_clear_deadline, raw_.get()); }

    Outcome<StopHandle> stop_handle() const {
        return detail::make<StopHandle, dsvm_stop_handle *>(dsvm_instance_stop_handle, raw_.get());
    }

    // If `output` throws, the script's call fails with `DSVM_KIND_IO`.
    Outcome<void> set_output(std::function<void(std::string_view)> output) {
        using Output = decltype(output);
        dsvm_writer write = [](void *data, const char *bytes, size_t length) noexcept {
            return detail::completes([&] { (*static_cast<Output *>(data))({bytes, length}); });
        };
        return detail::run(dsvm_instance_set_output, raw_.get(), write,
                           new Output(std::move(output)), &detail::destroy<Output>);
    }
    Outcome<void> flush_output() { return detail::run(dsvm_instance_flush_output, raw_.get()); }

  private:
    struct Run {
        dsvm_instance *instance;
        const dsvm_function *function;
        detail::State *state;

        dsvm_error *operator()(uint64_t *words) const {
            return dsvm_instance_call_words(instance, function, state, words);
        }
    };

    detail::Owned<dsvm_instance, dsvm_instance_free> raw_;
};

} // namespace dsvm
