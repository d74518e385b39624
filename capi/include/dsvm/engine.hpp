// An engine, and what is registered with it. Include "dsvm.hpp".
#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>

#include "fields.hpp"
#include "trampoline.hpp"

namespace dsvm {

class Program;

enum class Jit {
    Auto = DSVM_JIT_AUTO,
    Off = DSVM_JIT_OFF,
    Eager = DSVM_JIT_EAGER,
    Debug = DSVM_JIT_DEBUG
};

namespace detail {

// A time that has run out must not become 0, which is no limit, or wrap around.
inline uint64_t at_least_one(std::chrono::microseconds time) {
    return std::max<int64_t>(time.count(), 1);
}

} // namespace detail

// What scripts may call, and how they are run.
class Engine {
  public:
    Outcome<void> set_jit(Jit mode) { return run(dsvm_engine_set_jit, static_cast<int>(mode)); }
    Outcome<void> set_stack_limit(size_t bytes) { return run(dsvm_engine_set_stack_limit, bytes); }
    Outcome<void> set_memory_limit(size_t bytes) {
        return run(dsvm_engine_set_memory_limit, bytes);
    }
    Outcome<void> set_timeout(std::chrono::microseconds time) {
        return run(dsvm_engine_set_timeout, detail::at_least_one(time));
    }
    Outcome<void> allow_output() { return run(dsvm_engine_allow_output); }
    Outcome<void> allow_state_reset() { return run(dsvm_engine_allow_state_reset); }
    Outcome<void> allow_imports(const std::string &directory) {
        return run(dsvm_engine_allow_imports, directory);
    }

    Outcome<void> link_aot(const dsvm_aot_code &code) { return run(dsvm_engine_link_aot, &code); }
    Outcome<void> load_aot(const std::string &library) { return run(dsvm_engine_load_aot, library); }
    Outcome<void> set_aot_enabled(bool is_enabled) {
        return run(dsvm_engine_set_aot_enabled, is_enabled);
    }
    Outcome<void> write_perf_map() { return run(dsvm_engine_write_perf_map); }

    // Adds a number, a `bool` or text.
    template <class T> Outcome<void> add_constant(const std::string &name, const T &value) {
        if constexpr (std::is_integral_v<T>)
            return run(dsvm_engine_add_integer, detail::spell<T>() + " " + name, value);
        else if constexpr (std::is_floating_point_v<T>)
            return run(dsvm_engine_add_real, detail::spell<T>() + " " + name, value);
        else return run(dsvm_engine_add_text, name, std::string(value));
    }

    template <class E>
    Outcome<void> add_enum(std::initializer_list<std::pair<const char *, E>> constants) {
        std::vector<dsvm_variant> variants;
        for (auto [name, value] : constants)
            variants.push_back({name, static_cast<int32_t>(value)});
        return run(dsvm_engine_add_enum, Name<E>::value, detail::spell<std::underlying_type_t<E>>(),
                   variants.data(), variants.size());
    }

    // Scripts see these fields in place. They can neither make nor copy a `T`.
    template <class T> Outcome<void> add_struct(std::initializer_list<Field<T>> fields) {
        dsvm_type whole{};
        whole.size = sizeof(T);
        whole.align = alignof(T);
        return add_fields(whole, false, fields);
    }

    // The same, where these are all its fields. Scripts can also make, copy, take and return a `T`.
    template <class T> Outcome<void> add_value(std::initializer_list<Field<T>> fields) {
        static_assert(std::is_default_constructible_v<T>,
                      "a value needs a default constructor: use add_struct, and pass a reference");
        return add_fields(detail::whole<T>(), true, fields);
    }

    // Adds a lambda or a function, which several threads may call at once. With a name such as
    // `Vec2::length` or `Vec2::operator+`, it is a method of its first parameter.
    template <class F> Outcome<void> add_function(const std::string &name, F function) {
        using Trampoline = decltype(detail::trampoline_for<F>(std::function(function)));
        auto add = [&](dsvm_engine *engine, const char *prototype) {
            return dsvm_engine_add_callback_with(engine, prototype, Trampoline::types(),
                                                 Trampoline::callback, Trampoline::direct(),
                                                 new F(std::move(function)), detail::destroy<F>);
        };
        return run(add, Trampoline::prototype(name));
    }

    // Adds a member function. For one that is inherited, `T` is the class that scripts know.
    template <auto method, class T = decltype(detail::owner_of(method))>
    Outcome<void> add_method(const std::string &name) {
        using Method = decltype(detail::method_of<method, T>(method));
        return add_function(Name<T>::value + ("::" + name), Method());
    }

    // Says what `name`, or `Type::member`, is for, in the declarations.
    Outcome<void> document(const std::string &name, const std::string &text) {
        return run(dsvm_engine_document, name, text);
    }

    // All that is registered, as the text of a `.dsi` file.
    Outcome<std::string> declarations() const {
        return detail::make_string(dsvm_engine_declarations, raw());
    }

    Outcome<Program> compile(const std::string &name, const std::string &source) const;

    // Runs the script's `test` blocks, and gives a line for each. If any fails, so does this.
    Outcome<std::string> run_tests(const std::string &name, const std::string &source) const {
        return detail::make_string(dsvm_engine_run_tests, raw(), name, source, nullptr);
    }

    // The same, with the state that `Caller::state` gives.
    template <class S>
    Outcome<std::string> run_tests(const std::string &name, const std::string &source,
                                   S &state) const {
        detail::State lent{const_cast<std::remove_const_t<S> *>(&state), &detail::type_tag<S>};
        return detail::make_string(dsvm_engine_run_tests, raw(), name, source, &lent);
    }

    // Loads the bytes of a `.dsb` file. See `dsvm_engine_load` before trusting one.
    Outcome<Program> load(std::string_view file, bool is_trusted = false) const;

    // For the C API, such as `dsvm_engine_add_function`.
    dsvm_engine *raw() const { return raw_.get(); }

  private:
    template <class Function, class... Arguments>
    Outcome<void> run(Function function, const Arguments &...arguments) {
        return detail::run(function, raw(), arguments...);
    }

    template <class T>
    Outcome<void> add_fields(const dsvm_type &whole, bool is_complete,
                             std::initializer_list<Field<T>> fields) {
        std::vector<dsvm_field> all;
        std::vector<const dsvm_type *> types;
        for (const auto &it : fields) {
            all.push_back({it.declaration.c_str(), it.offset, it.length_type, it.length_offset});
            types.push_back(it.type);
        }
        return run(dsvm_engine_add_struct_with, Name<T>::value, &whole, is_complete, all.data(),
                   types.data(), all.size());
    }

    detail::Owned<dsvm_engine, dsvm_engine_free> raw_{dsvm_engine_new()};
};

} // namespace dsvm
