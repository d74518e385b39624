// Failures, as exceptions or as results. Include "dsvm.hpp".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "../dsvm.h"

namespace dsvm {
namespace detail {

template <auto free> struct Deleter {
    template <class T> void operator()(T *object) const { free(object); }
};
template <class T, auto free> using Owned = std::unique_ptr<T, Deleter<free>>;
using OwnedError = Owned<dsvm_error, dsvm_error_free>;

struct Propagation;

template <class T> void destroy(void *object) { delete static_cast<T *>(object); }

// Throws or, as the standard library does without exceptions, aborts.
template <class Exception> [[noreturn]] void raise(const Exception &exception) {
#ifdef __cpp_exceptions
    throw exception;
#else
    std::fprintf(stderr, "dsvm: %s\n", exception.what());
    std::abort();
#endif
}

} // namespace detail

// One call that was in progress when an error arose.
struct Frame {
    std::string function, file;
    size_t line, column, repeats;
};

// A lambda throws this, or returns it in a `Result`, for an error that the script can catch.
struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};

// Anything that dsvm refuses, or that goes wrong in a script.
class Error : public std::runtime_error {
  public:
    explicit Error(const dsvm_error *error)
        : runtime_error(dsvm_error_message(error)), kind_(dsvm_error_kind(error)) {
        for (dsvm_frame it; dsvm_error_frame(error, stack_.size(), &it);)
            stack_.push_back({it.function, it.file, it.line, it.column, it.repeats});
    }
    Error(dsvm_kind kind, const char *message) : runtime_error(message), kind_(kind) {}

    dsvm_kind kind() const { return kind_; }
    // The script's calls, innermost first.
    const std::vector<Frame> &stack() const { return stack_; }

  private:
    friend struct detail::Propagation;

    dsvm_kind kind_;
    std::vector<Frame> stack_;
    // Kept for a call back into the script, whose error goes on as it was if the lambda lets it.
    std::shared_ptr<detail::OwnedError> original_;
};

// A `T` or an `Error`. The tag keeps files with and without exceptions from sharing a function.
template <class T> class [[nodiscard, gnu::abi_tag("result")]] Result {
    using Held = std::conditional_t<
        std::is_void_v<T>, std::monostate,
        std::conditional_t<std::is_reference_v<T>,
                           std::reference_wrapper<std::remove_reference_t<T>>, T>>;

  public:
    using value_type = T;

    Result() = default;
    template <class U, class = std::enable_if_t<std::is_convertible_v<U, Held>>>
    Result(U &&value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
    Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}
    Result(const Failure &failure) : Result(Error(DSVM_KIND_HOST, failure.what())) {}

    explicit operator bool() const { return state_.index() == 0; }
    const Error &error() const { return std::get<1>(state_); }

    // If there is an error instead, these throw it or, without exceptions, abort.
    std::add_lvalue_reference_t<T> value() & {
        if (!*this) detail::raise(error());
        return static_cast<std::add_lvalue_reference_t<T>>(std::get<0>(state_));
    }
    T value() && {
        if constexpr (std::is_object_v<T>) return std::move(value());
        else return value();
    }
    decltype(auto) operator*() { return value(); }
    auto *operator->() { return &value(); }

  private:
    std::variant<Held, Error> state_;
};

// What anything that can fail returns.
#ifdef __cpp_exceptions
template <class T> using Outcome = T;
#else
template <class T> using Outcome = Result<T>;
#endif

namespace detail {

template <class T> constexpr bool is_result = false;
template <class T> constexpr bool is_result<Result<T>> = true;

template <class T> struct Unwrap {
    using type = T;
};
template <class T> struct Unwrap<Result<T>> : Unwrap<T> {};
// The `T` of a `Result<T>`, and any other type as it is.
template <class T> using Unwrapped = typename Unwrap<T>::type;

// Carries errors between C++ and scripts.
struct Propagation {
    // Takes `raw`, and throws it unless an `Out` can hold it.
    template <class Out> [[gnu::cold]] static Out to_host(dsvm_error *raw, bool may_go_on = false) {
        OwnedError owned(raw);
#ifdef __cpp_exceptions
        if (void *payload = dsvm_error_payload(raw))
            std::rethrow_exception(*static_cast<std::exception_ptr *>(payload));
#endif
        Error error(raw);
        if (may_go_on) error.original_ = std::make_shared<OwnedError>(std::move(owned));
        if constexpr (is_result<Out>) return error;
        else raise(error);
    }

    static dsvm_error *original(const Error &error) {
        return error.original_ ? error.original_->release() : nullptr;
    }

    static dsvm_error *to_script(const Error &error) {
        dsvm_error *raw = original(error);
        return raw ? raw : dsvm_error_new(error.what());
    }
};

#ifdef __cpp_exceptions
// Script frames cannot be unwound, so an exception passes them as the payload of a halt.
[[gnu::cold]] inline dsvm_error *current_exception_as_error() noexcept {
    try {
        throw;
    } catch (const Failure &failure) {
        return dsvm_error_new(failure.what());
    } catch (const Error &error) {
        if (dsvm_error *original = Propagation::original(error)) return original;
    } catch (...) {
    }
    auto *payload = new (std::nothrow) std::exception_ptr(std::current_exception());
    return dsvm_error_halt("a C++ exception", payload, destroy<std::exception_ptr>);
}
#endif

// Runs `action`, which gives null or an error, for C.
template <class Action> inline dsvm_error *catching(Action action) noexcept {
#ifdef __cpp_exceptions
    try {
        return action();
    } catch (...) {
        return current_exception_as_error();
    }
#else
    return action();
#endif
}

// Runs `action`, and says whether it returned.
template <class Action> bool completes(Action action) noexcept {
    OwnedError thrown(catching([&] {
        action();
        return nullptr;
    }));
    return !thrown;
}

// The outcome of a mistake of the host's, for which `exception` is thrown where there are any.
template <class T, class Exception> Outcome<T> misuse(const Exception &exception) {
    if constexpr (is_result<Outcome<T>>) return Error(DSVM_KIND_MISUSE, exception.what());
    else raise(exception);
}

// C would stop reading at a zero, and compile half a script.
inline bool has_zero(const std::string &text) { return text.find('\0') != text.npos; }
template <class T> bool has_zero(const T &) { return false; }

template <class T> Outcome<T> refuse_zero() {
    return misuse<T>(std::invalid_argument("text for dsvm cannot hold a zero"));
}

inline const char *for_c(const std::string &text) { return text.c_str(); }
template <class T> T for_c(const T &argument) { return argument; }

// Calls a C function and, unless that fails, gives what `then` makes.
template <class T, class Then, class Function, class... Arguments>
Outcome<T> run_then(Then then, Function function, const Arguments &...arguments) {
    if ((has_zero(arguments) || ...)) return refuse_zero<T>();
    if (dsvm_error *error = function(for_c(arguments)...))
        return Propagation::to_host<Outcome<T>>(error);
    return then();
}

template <class Function, class... Arguments>
Outcome<void> run(Function function, const Arguments &...arguments) {
    return run_then<void>([] { return Outcome<void>(); }, function, arguments...);
}

// What a C function has made, for the constructor of its owner.
template <class Raw> struct Made {
    Raw raw;

    operator Raw() const { return raw; }
};

// Calls a C function that leaves a `Raw` in its last argument, and makes a `T` of that.
template <class T, class Raw = T, class Function, class... Arguments>
Outcome<T> make(Function function, const Arguments &...arguments) {
    Made<Raw> made{};
    return run_then<T>([&] { return T(made); }, function, arguments..., &made.raw);
}

template <class Function, class... Arguments>
Outcome<std::string> make_string(Function function, const Arguments &...arguments) {
    char *text = nullptr;
    auto take = [&] { return std::string(Owned<char, dsvm_string_free>(text).get()); };
    return run_then<std::string>(take, function, arguments..., &text);
}

} // namespace detail
} // namespace dsvm
