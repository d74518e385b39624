// The fields of a struct. Include "dsvm.hpp".
#pragma once

#include <array>

#include "containers.hpp"

// Describes a field for `Engine::add_struct` or `Engine::add_value`.
#define DSVM_FIELD(T, field)                                                                       \
    ::dsvm::detail::describe<T, decltype(T::field)>(#field, DSVM_DETAIL_OFFSET(T, field))

// The same, for one that scripts may only read.
#define DSVM_CONST_FIELD(T, field)                                                                 \
    ::dsvm::detail::describe<T, const decltype(T::field)>(#field, DSVM_DETAIL_OFFSET(T, field))

// GCC and Clang know the offset of any field that is not in a virtual base, and refuse those that are.
#define DSVM_DETAIL_OFFSET(T, field)                                                               \
    [] {                                                                                           \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"");   \
        return offsetof(T, field);                                                                 \
        _Pragma("GCC diagnostic pop")                                                              \
    }()

namespace dsvm {

// A field of the struct `T`, from `DSVM_FIELD`.
template <class T> struct Field {
    std::string declaration;
    size_t offset;
    const char *length_type = nullptr;
    size_t length_offset = 0;
    const dsvm_type *type = nullptr;
};

namespace detail {

template <class T> struct BuiltIn {
    using type = T;
};
template <class E, size_t count> struct BuiltIn<std::array<E, count>> : BuiltIn<E[count]> {};
template <class E, size_t count>
struct BuiltIn<const std::array<E, count>> : BuiltIn<const E[count]> {};

template <class T, class Declared> Field<T> describe(const std::string &name, size_t offset) {
    using F = typename BuiltIn<Declared>::type;
    static_assert(!std::is_reference_v<F> && !std::is_same_v<Bare<F>, std::string_view>,
                  "a reference or a std::string_view cannot be a field: give scripts a method");
    if constexpr (std::is_array_v<F>) {
        static_assert(!is_container<Bare<std::remove_extent_t<F>>>,
                      "an array of strings or containers cannot be a field: use a std::vector");
        std::string extent = "[" + std::to_string(std::extent_v<F>) + "]";
        return describe<T, std::remove_extent_t<F>>(name + extent, offset);
    } else if constexpr (std::is_same_v<Bare<F>, const char *>)
        return {"string_view " + name, offset};
    else if constexpr (is_span<Bare<F>>)
        return {spell<F>() + " " + name, offset, "size_t", offset + offsetof(F, length)};
    else if constexpr (std::is_pointer_v<F>) return {spell<F>() + " " + name, offset};
    else return {spell_qualified<F>() + " " + name, offset, nullptr, 0, type_of<F>()};
}

} // namespace detail
} // namespace dsvm
