// How C++ types are spelled in declarations, and how their values cross. Include "dsvm.hpp".
#pragma once

#include <cstddef>
#include <cstring>
#include <iterator>
#include <memory>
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

namespace dsvm {

template <class T> struct Name {
    static_assert(!std::is_same_v<T, T>,
                  "this type cannot cross to scripts: name a struct or an enum with DSVM_TYPE, and "
                  "reach anything else through a function");
};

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

namespace detail {

template <class T> constexpr bool is_span = false;
template <class T> constexpr bool is_span<Span<T>> = true;

template <class T> using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T>
constexpr bool is_text =
    std::is_same_v<Bare<T>, std::string> || std::is_same_v<Bare<T>, std::string_view>;

// Each standard type that dsvm reaches through functions has a `spell()` and a `describe(type)`.
template <class T> struct Container {};

template <class T, class = void> constexpr bool is_container = false;
template <class T> constexpr bool is_container<T, std::void_t<decltype(&Container<T>::spell)>> = true;

// A `const` reference to anything but a struct travels as its value; other references as pointers.
template <class T>
constexpr bool is_lent = std::is_lvalue_reference_v<T> &&
                         !(std::is_const_v<std::remove_reference_t<T>> &&
                           (is_text<T> || is_span<Bare<T>> || is_container<Bare<T>> ||
                            std::is_scalar_v<Bare<T>>));

// Whether it travels as an address and a length.
template <class T> constexpr bool is_pair = !is_lent<T> && (is_text<T> || is_span<Bare<T>>);

// Whether it travels as its address, and is copied.
template <class T>
constexpr bool is_copied = !is_lent<T> && !is_pair<T> && std::is_class_v<Bare<T>>;

template <class T> std::string spell();

template <class T> std::string spell_qualified() {
    return (std::is_const_v<T> ? "const " : "") + spell<T>();
}

// What a pointer or a span leads to.
template <class T> std::string spell_element() {
    static_assert(!is_text<T> && !is_container<Bare<T>>,
                  "scripts use a string or a container in place only as a field of a struct: pass "
                  "that struct, or pass this by value or by const reference for a copy");
    return spell_qualified<T>();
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
    else if constexpr (std::is_same_v<B, std::string_view>) return "string_view";
    else if constexpr (is_container<B>) return Container<B>::spell();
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

// The size of a `T`, and how one is made and destroyed.
template <class T> dsvm_type whole() {
    dsvm_type type{};
    type.size = sizeof(T);
    type.align = alignof(T);
    type.construct = [](void *object) noexcept { new (object) T(); };
    if constexpr (!std::is_trivially_copyable_v<T>)
        type.destroy = [](void *object) noexcept { static_cast<T *>(object)->~T(); };
    return type;
}

// Null for what dsvm can reach without help.
template <class T> const dsvm_type *type_of() {
    if constexpr (is_container<Bare<T>>) {
        static const dsvm_type type = [] {
            dsvm_type made = whole<Bare<T>>();
            Container<Bare<T>>::describe(made);
            return made;
        }();
        return &type;
    } else return nullptr;
}

template <class... T> const dsvm_type *const *types_of() {
    static const dsvm_type *const all[] = {type_of<T>()...};
    return all;
}

// Keeps an argument out of deduction, so that it converts to the function's parameter.
template <class T> using Parameter = std::enable_if_t<true, T>;

// Integers are extended as `dsvm_instance_call_words` wants them.
template <class T> dsvm_value to_value(const std::remove_reference_t<T> &object) {
    using B = Bare<T>;
    dsvm_value value{};
    if constexpr (is_lent<T> || is_copied<T>) value.pointer = std::addressof(object);
    else if constexpr (is_text<T>) value.text = {object.data(), object.size()};
    else if constexpr (is_span<B>) value.span = {object.data, object.length};
    else if constexpr (std::is_enum_v<B> || (std::is_integral_v<B> && sizeof(B) <= 4))
        value.i64 = static_cast<int32_t>(object);
    else std::memcpy(&value, &object, sizeof object);
    return value;
}

// A script's pointer may be null, which a reference cannot be: see `is_null_reference`.
template <class T> decltype(auto) from_value(const dsvm_value &value) {
    using B = Bare<T>;
    if constexpr (is_lent<T>)
        return *static_cast<std::remove_reference_t<T> *>(const_cast<void *>(value.pointer));
    // It was made for this call, or else is only bytes.
    else if constexpr (is_copied<T>)
        return std::move(*static_cast<B *>(const_cast<void *>(value.pointer)));
    else if constexpr (is_text<T>) return B(value.text.data, value.text.length);
    else if constexpr (is_span<B>)
        return B(static_cast<decltype(B::data)>(const_cast<void *>(value.span.data)),
                 value.span.length);
    else if constexpr (std::is_enum_v<B>) return static_cast<B>(value.i32);
    else {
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
