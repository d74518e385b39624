// The C functions through which scripts call lambdas and member functions. Include "dsvm.hpp".
#pragma once

#include "call.hpp"

namespace dsvm::detail {

// A `T` as a parameter or the result of a direct function.
template <class T, class B = Bare<T>>
using Direct = std::conditional_t<
    is_pair<T>, dsvm_span,
    std::conditional_t<is_lent<T> || is_copied<T> || std::is_pointer_v<B>, const void *,
                       std::conditional_t<std::is_floating_point_v<B>, B, int64_t>>>;

template <class T> dsvm_value from_direct(T argument) {
    dsvm_value value{};
    std::memcpy(&value, &argument, sizeof argument);
    return value;
}

// Makes C functions of an `F`, to which scripts pass `A...`.
template <class F, bool takes_caller, class Out, class... A> class Trampoline {
    using R = Unwrapped<Out>;

  public:
    static std::string prototype(const std::string &name) {
        return detail::prototype<R, A...>(name);
    }

    static const dsvm_type *const *types() { return types_of<R, A...>(); }

    static dsvm_error *callback(void *function, const dsvm_caller *caller,
                                const dsvm_value *arguments, dsvm_value *result) noexcept {
        return run(function, caller, arguments, [&](auto &&value) -> dsvm_error * {
            if constexpr (is_text<R>)
                return dsvm_caller_return_text(caller, value.data(), value.size());
            else if constexpr (is_copied<R>)
                object_at<Bare<R>>(result->pointer) = std::forward<decltype(value)>(value);
            else *result = to_value<R>(value);
            return nullptr;
        });
    }

    static dsvm_c_function direct() {
        // A `dsvm_span` is passed as a pointer and a length are, while it has two registers left.
        constexpr int pairs = (0 + ... + is_pair<A>);
        constexpr int integers = (0 + ... + !std::is_floating_point_v<Direct<A>>) + pairs;
        constexpr bool is_bytes = !is_copied<R> || std::is_trivially_copyable_v<Bare<R>>;
        if constexpr (!takes_caller && !is_pair<R> && is_bytes && (pairs == 0 || integers <= 4))
            return reinterpret_cast<dsvm_c_function>(call_directly);
        else return nullptr;
    }

  private:
    static Direct<R> call_directly(dsvm_context *context, void *function,
                                   Direct<A>... arguments) noexcept {
        // One more, since an array cannot be empty.
        const dsvm_value values[] = {from_direct(arguments)..., {}};
        Direct<R> result{};
        dsvm_error *error = run(function, nullptr, values, [&](const auto &value) {
            if constexpr (is_copied<R>) {
                alignas(Bare<R>) static thread_local char copy[sizeof value];
                result = std::memcpy(copy, std::addressof(value), sizeof value);
            } else {
                dsvm_value converted = to_value<R>(value);
                std::memcpy(&result, &converted, sizeof result);
            }
            return nullptr;
        });
        if (error) dsvm_context_fail(context, error);
        return result;
    }

    // Calls the function, and gives its result to `take`.
    template <class Take>
    static dsvm_error *run(void *function, const dsvm_caller *caller, const dsvm_value *arguments,
                           Take take) {
        return catching([&] {
            return convert_and_run(*static_cast<const F *>(function), caller, arguments, take,
                                   std::index_sequence_for<A...>());
        });
    }

    template <class Take, size_t... at>
    static dsvm_error *convert_and_run(const F &function, const dsvm_caller *raw,
                                       [[maybe_unused]] const dsvm_value *arguments, Take take,
                                       std::index_sequence<at...>) {
        if ((is_null_reference<A>(arguments[at]) || ...))
            return dsvm_error_new("a null pointer was passed for a reference");
        Caller caller(raw);
        auto call = [&](auto &&...values) -> Out {
            if constexpr (takes_caller)
                return function(caller, std::forward<decltype(values)>(values)...);
            else return function(std::forward<decltype(values)>(values)...);
        };
        // The result may be a view of an argument, so it is taken in the same expression.
        if constexpr (std::is_void_v<Out>) return call(from_value<A>(arguments[at])...), nullptr;
        else return finish(call(from_value<A>(arguments[at])...), take);
    }

    template <class Given, class Take> static dsvm_error *finish(Given &&given, Take take) {
        if constexpr (!is_result<Out>) return take(std::forward<Given>(given));
        else if (!given) return Propagation::to_script(given.error());
        else if constexpr (std::is_void_v<R>) return nullptr;
        else return take(std::move(given).value());
    }
};

// These only deduce the trampoline's type.
template <class F, class Out, class... A>
Trampoline<F, false, Out, A...> trampoline_for(std::function<Out(A...)>);
template <class F, class Out, class... A>
Trampoline<F, true, Out, A...> trampoline_for(std::function<Out(Caller &, A...)>);

// A member function as a function of its object, which is a `T`.
template <auto method, class T, class Out, class... A> struct Method {
    Out operator()(T &object, A... arguments) const {
        return (object.*method)(std::forward<A>(arguments)...);
    }
};

template <auto method, class T, class Owner, class Out, class... A>
Method<method, T, Out, A...> method_of(Out (Owner::*)(A...));
template <auto method, class T, class Owner, class Out, class... A>
Method<method, const T, Out, A...> method_of(Out (Owner::*)(A...) const);

template <class Owner, class Member> Owner owner_of(Member Owner::*);

} // namespace dsvm::detail
