// Calls of a script's functions. Include "dsvm.hpp".
#pragma once

#include <functional>
#include <utility>

#include "containers.hpp"

namespace dsvm {
namespace detail {

template <class T> void put_words(uint64_t *&next, const std::remove_reference_t<T> &argument) {
    dsvm_value value = to_value<T>(argument);
    constexpr size_t count = is_pair<T> ? 2 : 1;
    std::memcpy(next, &value, count * sizeof *next);
    next += count;
}

// Has `run` call a function of the type `R(A...)` with its words. An `Out` is an `R` or its `Result`.
template <class Out, bool error_may_go_on, class R, class... A, class Run>
Out call(Run run, const std::remove_reference_t<A> &...arguments) {
    static_assert(!std::is_reference_v<R>, "a script's result cannot be a reference");
    uint64_t words[2 * sizeof...(A) + 2];
    [[maybe_unused]] uint64_t *next = words;
    [[maybe_unused]] std::conditional_t<is_copied<R>, R, std::monostate> copy{};
    if constexpr (is_copied<R>) put_words<R>(next, copy);
    (put_words<A>(next, arguments), ...);
    if (dsvm_error *error = run(words)) return Propagation::to_host<Out>(error, error_may_go_on);
    if constexpr (std::is_void_v<R>) return Out();
    else if constexpr (is_copied<R>) return copy;
    else {
        dsvm_value result;
        std::memcpy(&result, words, (is_pair<R> ? 2 : 1) * sizeof *words);
        return from_value<R>(result);
    }
}

template <class T> constexpr bool is_float = !is_lent<T> && std::is_floating_point_v<Bare<T>>;

// Whether `call_in_registers` can call a function of the type `R(A...)`.
template <class R, class... A>
constexpr bool fits_registers = !((is_pair<R> || is_copied<R>) || ... || (is_pair<A> || is_copied<A>)) &&
                                (0 + ... + is_float<A>) <= 4 && (0 + ... + !is_float<A>) <= 4;

template <class Out, class R, class... A>
Out call_in_registers(const dsvm_instance *instance, const dsvm_function *function,
                      const std::remove_reference_t<A> &...arguments) {
    static_assert(!std::is_reference_v<R>, "a script's result cannot be a reference");
    dsvm_value words[4]{}, floats[4]{};
    [[maybe_unused]] dsvm_value *next_word = words, *next_float = floats;
    ((*(is_float<A> ? next_float : next_word)++ = to_value<A>(arguments)), ...);
    auto [error, word] = dsvm_instance_call_registers(
        words[0].u64, words[1].u64, words[2].u64, words[3].u64, instance, function, floats[0].f64,
        floats[1].f64, floats[2].f64, floats[3].f64);
    if (error) return Propagation::to_host<Out>(error);
    [[maybe_unused]] dsvm_value result;
    result.u64 = word;
    if constexpr (std::is_void_v<R>) return Out();
    else return from_value<R>(result);
}

template <class Out, class... A> struct Container<std::function<Out(A...)>> {
    using R = Unwrapped<Out>;

    static std::string spell() { return "function<" + prototype<R, A...>("") + ">"; }

    static void describe(dsvm_type &type) {
        static_assert(is_result<Out> || !is_result<Outcome<R>>,
                      "without exceptions, a script's function needs a way to fail: use a "
                      "std::function that returns a dsvm::Result");
        type.parts = types_of<R, A...>();
        type.hold = [](void *object, dsvm_function *function) noexcept {
            auto &holder = object_at<std::function<Out(A...)>>(object);
            if (function) holder = Held{{function, dsvm_function_free}};
            else holder = nullptr;
        };
    }

    struct Held {
        std::shared_ptr<dsvm_function> function;

        Out operator()(A... arguments) const {
            // The script may replace the function that is running, which destroys this.
            auto run = [kept = function](uint64_t *words) {
                return dsvm_function_call_words(kept.get(), words);
            };
            return call<Out, true, R, A...>(std::move(run), arguments...);
        }
    };
};

// Its address stands for the type `S`, with or without RTTI.
template <class S> inline char type_tag;

struct State {
    void *object;
    const char *type;
};

} // namespace detail

template <class Signature> class Function;

// A script's function whose type has been checked. Threads may share it.
template <class R, class... A> class Function<R(A...)> {
  public:
    explicit Function(detail::Made<dsvm_function *> made) : raw_(made) {}

  private:
    friend class Caller;
    friend class Instance;
    friend class Program;

    template <class LookUp, class Owner>
    static Outcome<Function> find(LookUp look_up, Owner *owner, const std::string &name) {
        return detail::make<Function, dsvm_function *>(
            look_up, owner, detail::prototype<R, A...>(name), detail::types_of<R, A...>());
    }

    detail::Owned<dsvm_function, dsvm_function_free> raw_;
};

// As the first parameter of a lambda, its way to the call in progress. Scripts do not pass it.
class Caller {
  public:
    explicit Caller(const dsvm_caller *raw) : raw_(raw) {}
    Caller(const Caller &) = delete;
    Caller &operator=(const Caller &) = delete;

    // The state of `Instance::call_with`.
    template <class S> Outcome<S &> state() const {
        auto *state = static_cast<detail::State *>(dsvm_caller_state(raw_));
        if (!state || state->type != &detail::type_tag<S>)
            return detail::misuse<S &>(std::logic_error("this call has no state of that type"));
        return *static_cast<S *>(state->object);
    }

    template <class Signature> Outcome<Function<Signature>> function(const std::string &name) const {
        return Function<Signature>::find(dsvm_caller_function_with, raw_, name);
    }

    // Calls back into the running script.
    template <class R, class... A>
    Outcome<R> call(const Function<R(A...)> &function, detail::Parameter<A>... arguments) {
        auto run = [&](uint64_t *words) {
            return dsvm_caller_call_words(raw_, function.raw_.get(), words);
        };
        return detail::call<Outcome<R>, true, R, A...>(run, arguments...);
    }

  private:
    const dsvm_caller *raw_;
};

} // namespace dsvm
