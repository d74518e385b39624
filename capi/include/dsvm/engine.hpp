// An engine, and what is registered with it. Include "dsvm.hpp".
#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>

#include "call.hpp"

namespace dsvm {

class Program;

enum class Jit {
    Auto = DSVM_JIT_AUTO,
    Off = DSVM_JIT_OFF,
    Eager = DSVM_JIT_EAGER,
    Debug = DSVM_JIT_DEBUG
};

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
    void allow_state_reset() { detail::check(dsvm_engine_allow_state_reset(raw())); }
    void allow_imports(const std::string &directory) {
        detail::check(dsvm_engine_allow_imports(raw(), detail::c_str(directory)));
    }

    void link_aot(const dsvm_aot_code &code) { detail::check(dsvm_engine_link_aot(raw(), &code)); }
    void load_aot(const std::string &library) {
        detail::check(dsvm_engine_load_aot(raw(), detail::c_str(library)));
    }
    void set_aot_enabled(bool is_enabled) {
        detail::check(dsvm_engine_set_aot_enabled(raw(), is_enabled));
    }
    void write_perf_map() { detail::check(dsvm_engine_write_perf_map(raw())); }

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

    // Loads the bytes of a `.dsb` file. See `dsvm_engine_load` before trusting one.
    Program load(std::string_view file, bool is_trusted = false) const;

    // For the C API, such as `dsvm_engine_add_function`.
    dsvm_engine *raw() const { return raw_.get(); }

  private:
    detail::Owned<dsvm_engine, dsvm_engine_free> raw_{dsvm_engine_new()};
};

} // namespace dsvm
