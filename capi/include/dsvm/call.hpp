// Calls in both directions: of a script's functions, and of the host's lambdas. Include "dsvm.hpp".
#pragma once

#include <functional>
#include <typeinfo>
#include <utility>

#include "error.hpp"
#include "types.hpp"

namespace dsvm {

template <class Signature> class Function;

// A script's function whose type has been checked. Threads may share it.
template <class R, class... A> class Function<R(A...)> {
    static_assert(!std::is_reference_v<R>, "a script's result cannot be a reference");

    friend class Caller;
    friend class Instance;
    friend class Program;

    template <class LookUp, class Owner>
    Function(LookUp look_up, Owner *owner, const std::string &name)
        : raw_(detail::make<dsvm_function>(look_up, owner,
                                           detail::prototype<R, A...>(name).c_str())) {}

    template <class Run> R call(Run run, const std::remove_reference_t<A> &...arguments) const {
        // One more, since an array cannot be empty.
        const dsvm_value values[] = {detail::to_value<A>(arguments)..., {}};
        dsvm_value result;
        run(raw_.get(), values, sizeof...(A), &result);
        if constexpr (!std::is_void_v<R>) return detail::from_value<R>(result);
    }

    detail::Owned<dsvm_function, dsvm_function_free> raw_;
};

namespace detail {

struct State {
    void *object;
    const std::type_info &type;
};

} // namespace detail

// As the first parameter of a lambda, its way to the call in progress. Scripts do not pass it.
class Caller {
  public:
    explicit Caller(const dsvm_caller *raw) : raw_(raw) {}
    Caller(const Caller &) = delete;
    Caller &operator=(const Caller &) = delete;

    // The state of `Instance::call_with`.
    template <class S> S &state() const {
        auto *state = static_cast<detail::State *>(dsvm_caller_state(raw_));
        if (!state || state->type != typeid(S *))
            throw std::logic_error("this call has no state of that type");
        return *static_cast<S *>(state->object);
    }

    template <class Signature> Function<Signature> function(const std::string &name) const {
        return {dsvm_caller_function, raw_, name};
    }

    // Calls back into the running script.
    template <class R, class... A>
    R call(const Function<R(A...)> &function, detail::Parameter<A>... arguments) {
        return function.call([&](auto... rest) { check(dsvm_caller_call(raw_, rest...)); },
                             arguments...);
    }

  private:
    static void check(dsvm_error *raw) {
        if (!raw) return;
        detail::OwnedError owned(raw);
        detail::rethrow_payload(raw);
        Error error(raw);
        error.original_ = std::make_shared<detail::OwnedError>(std::move(owned));
        throw error;
    }

    const dsvm_caller *raw_;
};

namespace detail {

// Makes a C callback of an `F`, to which scripts pass `A...`.
template <class F, bool takes_caller, class R, class... A> struct Trampoline {
    static std::string prototype(const std::string &name) {
        return detail::prototype<R, A...>(name);
    }

    static dsvm_error *run(void *function, const dsvm_caller *caller, const dsvm_value *arguments,
                           dsvm_value *result) noexcept {
        try {
            return convert_and_run(*static_cast<const F *>(function), caller, arguments, *result,
                                   std::index_sequence_for<A...>());
        } catch (...) {
            return current_exception_as_error();
        }
    }

  private:
    template <size_t... at>
    static dsvm_error *convert_and_run(const F &function, const dsvm_caller *raw,
                                       [[maybe_unused]] const dsvm_value *arguments,
                                       dsvm_value &result, std::index_sequence<at...>) {
        if ((is_null_reference<A>(arguments[at]) || ...))
            return dsvm_error_new("a null pointer was passed for a reference");
        Caller caller(raw);
        auto call = [&](auto &&...values) -> R {
            if constexpr (takes_caller)
                return function(caller, std::forward<decltype(values)>(values)...);
            else return function(std::forward<decltype(values)>(values)...);
        };
        // The result may be a view of an argument, so it is taken in the same expression.
        if constexpr (std::is_void_v<R>) call(from_value<A>(arguments[at])...);
        else if constexpr (is_text<R>)
            return return_text(raw, call(from_value<A>(arguments[at])...));
        else result = to_value<R>(call(from_value<A>(arguments[at])...));
        return nullptr;
    }

    static dsvm_error *return_text(const dsvm_caller *caller, std::string_view text) {
        return dsvm_caller_return_text(caller, text.data(), text.size());
    }
};

// These only deduce the trampoline's type.
template <class F, class R, class... A>
Trampoline<F, false, R, A...> trampoline_for(std::function<R(A...)>);
template <class F, class R, class... A>
Trampoline<F, true, R, A...> trampoline_for(std::function<R(Caller &, A...)>);

} // namespace detail
} // namespace dsvm
