// Errors as exceptions, and exceptions as errors. Include "dsvm.hpp".
#pragma once

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "../dsvm.h"

namespace dsvm {
namespace detail {

template <auto free> struct Deleter {
    template <class T> void operator()(T *object) const { free(object); }
};
template <class T, auto free> using Owned = std::unique_ptr<T, Deleter<free>>;
using OwnedError = Owned<dsvm_error, dsvm_error_free>;

template <class T> void destroy(void *object) { delete static_cast<T *>(object); }

inline dsvm_error *current_exception_as_error() noexcept;

} // namespace detail

// One call that was in progress when an error arose.
struct Frame {
    std::string function, file;
    size_t line, column, repeats;
};

// Anything that dsvm refuses, or that goes wrong in a script.
class Error : public std::runtime_error {
  public:
    explicit Error(const dsvm_error *error)
        : runtime_error(dsvm_error_message(error)), kind_(dsvm_error_kind(error)) {
        for (dsvm_frame it; dsvm_error_frame(error, stack_.size(), &it);)
            stack_.push_back({it.function, it.file, it.line, it.column, it.repeats});
    }

    dsvm_kind kind() const { return kind_; }
    // The script's calls, innermost first.
    const std::vector<Frame> &stack() const { return stack_; }

  private:
    friend class Caller;
    friend dsvm_error *detail::current_exception_as_error() noexcept;

    dsvm_kind kind_;
    std::vector<Frame> stack_;
    // Kept for a call back into the script, whose error goes on as it was if the lambda lets it.
    std::shared_ptr<detail::OwnedError> original_;
};

// A lambda throws this for an error that the script can catch.
struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};

namespace detail {

// Script frames cannot be unwound, so an exception passes them as the payload of a halt.
inline dsvm_error *current_exception_as_error() noexcept {
    try {
        throw;
    } catch (const Failure &failure) {
        return dsvm_error_new(failure.what());
    } catch (const Error &error) {
        if (error.original_ && *error.original_) return error.original_->release();
    } catch (...) {
    }
    auto *payload = new (std::nothrow) std::exception_ptr(std::current_exception());
    return dsvm_error_halt("a C++ exception", payload, destroy<std::exception_ptr>);
}

inline void rethrow_payload(const dsvm_error *error) {
    if (void *payload = dsvm_error_payload(error))
        std::rethrow_exception(*static_cast<std::exception_ptr *>(payload));
}

inline void check(dsvm_error *error) {
    if (!error) return;
    OwnedError owned(error);
    rethrow_payload(error);
    throw Error(error);
}

// Calls a C function that makes a `T` in its last argument.
template <class T, class Make, class... Arguments> T *make(Make function, Arguments... arguments) {
    T *made;
    check(function(arguments..., &made));
    return made;
}

inline std::string take_string(char *text) { return Owned<char, dsvm_string_free>(text).get(); }

} // namespace detail
} // namespace dsvm
