// How C++ types are spelled in declarations, and how their values cross. Include "dsvm.hpp".
#pragma once

#include <cstddef>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

#include "../dsvm.h"

// Names a struct or an enum for scripts. Both of these go outside any namespace.
#define DSVM_TYPE(T) DSVM_TYPE_AS(T, #T)
#define DSVM_TYPE_AS(T, name)                                                                      \
    template <> struct dsvm::Name<T> {                                                             \
        static constexpr const char *value = name;                                                 \
    }

// Describes a field for `Engine::add_struct`.
#define DSVM_FIELD(T, field)                                                                       \
    ::dsvm::detail::describe<T, decltype(T::field)>(#field, offsetof(T, field))

namespace dsvm {

// Incomplete for a type that lacks its `DSVM_TYPE`.
template <class T> struct Name;

// Elements in a row, lent and not copied.
template <class T> struct Span {
    T *data = nullptr;
    size_t length = 0;

    Span() = default;
    Span(T *first, size_t count) : data(first), length(count) {}
    // Not from a derived class's elements, which have another size.
    template <class Range,
              class Element = std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>,
              class = std::enable_if_t<std::is_convertible_v<Element (*)[], T (*)[]>>>
    Span(Range &range) : Span(std::data(range), std::size(range)) {}

    T *begin() const { return data; }
    T *end() const { return data + length; }
    T &operator[](size_t index) const { return data[index]; }
};

// A field of the struct `T`, from `DSVM_FIELD`.
template <class T> struct Field {
    std::string declaration;
    size_t offset;
    const char *length_type;
    size_t length_offset;
};

namespace detail {

template <class T> constexpr bool is_span = false;
template <class T> constexpr bool is_span<Span<T>> = true;

template <class T> using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T>
constexpr bool is_text =
    std::is_same_v<Bare<T>, std::string> || std::is_same_v<Bare<T>, std::string_view>;

// A `const` reference to anything but a struct travels as its value; other references as pointers.
template <class T>
constexpr bool is_lent =
    std::is_reference_v<T> && !(std::is_const_v<std::remove_reference_t<T>> &&
                                (is_text<T> || is_span<Bare<T>> || std::is_scalar_v<Bare<T>>));

template <class T> std::string spell();

template <class T> std::string spell_element() {
    static_assert(!is_text<T>, "scripts cannot use a C++ string in place");
    return (std::is_const_v<T> ? "const " : "") + spell<T>();
}

template <class T> std::string spell() {
    using B = Bare<T>;
    if constexpr (is_lent<T>) return spell_element<std::remove_reference_t<T>>() + "*";
    else if constexpr (std::is_void_v<B>) return "void";
    else if constexpr (std::is_same_v<B, bool>) return "bool";
    else if constexpr (std::is_same_v<B, float>) return "float";
    else if constexpr (std::is_same_v<B, double>) return "double";
    else if constexpr (std::is_integral_v<B>)
        return (std::is_signed_v<B> ? "int" : "uint") + std::to_string(8 * sizeof(B)) + "_t";
    else if constexpr (std::is_same_v<B, std::string>) return "string";
    else if constexpr (std::is_same_v<B, std::string_view>) return "string_view";
    else if constexpr (std::is_pointer_v<B>) {
        static_assert(!std::is_same_v<B, const char *>, "pass text as a std::string_view");
        return spell_element<std::remove_pointer_t<B>>() + "*";
    } else if constexpr (is_span<B>)
        return "span<" + spell_element<std::remove_pointer_t<decltype(B::data)>>() + ">";
    else return Name<B>::value;
}

template <class R, class... A> std::string prototype(const std::string &name) {
    std::string parameters;
    ((parameters += (parameters.empty() ? "" : ", ") + spell<A>()), ...);
    return spell<R>() + " " + name + "(" + parameters + ")";
}

template <class T, class F> Field<T> describe(const std::string &name, size_t offset) {
    if constexpr (std::is_array_v<F>)
        return describe<T, std::remove_extent_t<F>>(
            name + "[" + std::to_string(std::extent_v<F>) + "]", offset);
    else if constexpr (std::is_same_v<Bare<F>, const char *>)
        return {"string_view " + name, offset, nullptr, 0};
    else if constexpr (is_span<Bare<F>>)
        return {spell<F>() + " " + name, offset, "size_t", offset + offsetof(F, length)};
    else if constexpr (std::is_pointer_v<F>) return {spell<F>() + " " + name, offset, nullptr, 0};
    else return {spell_element<F>() + " " + name, offset, nullptr, 0};
}

// Keeps an argument out of deduction, so that it converts to the function's parameter.
template <class T> using Parameter = std::enable_if_t<true, T>;

template <class T> dsvm_value to_value(const std::remove_reference_t<T> &object) {
    dsvm_value value{};
    if constexpr (is_lent<T>) value.pointer = &object;
    else if constexpr (is_text<T>) value.text = {object.data(), object.size()};
    else if constexpr (is_span<Bare<T>>) value.span = {object.data, object.length};
    else if constexpr (std::is_enum_v<Bare<T>>) value.i32 = static_cast<int32_t>(object);
    else {
        static_assert(std::is_scalar_v<Bare<T>>, "a struct is passed by reference or by pointer");
        std::memcpy(&value, &object, sizeof object);
    }
    return value;
}

// A script's pointer may be null, which a reference cannot be: see `is_null_reference`.
template <class T> decltype(auto) from_value(const dsvm_value &value) {
    using B = Bare<T>;
    if constexpr (is_lent<T>)
        return *static_cast<std::remove_reference_t<T> *>(const_cast<void *>(value.pointer));
    else if constexpr (is_text<T>) return B(value.text.data, value.text.length);
    else if constexpr (is_span<B>)
        return B(static_cast<decltype(B::data)>(const_cast<void *>(value.span.data)),
                 value.span.length);
    else if constexpr (std::is_enum_v<B>) return static_cast<B>(value.i32);
    else {
        static_assert(std::is_scalar_v<B>, "a struct is passed by reference or by pointer");
        B object;
        std::memcpy(&object, &value, sizeof object);
        return object;
    }
}

template <class T> bool is_null_reference(const dsvm_value &value) {
    return is_lent<T> && !value.pointer;
}

} // namespace detail
} // namespace dsvm
