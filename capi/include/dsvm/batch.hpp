// The data of one request for formulas, and its scores. Neither owns or copies what it shows.
// Include "dsvm.hpp".
#pragma once

#include <optional>
#include <stdexcept>

#include "containers.hpp"

namespace dsvm {

// A map that is lent, with a value for each key. Text is a `dsvm_text`.
template <class K, class V> struct Map {
    const K *keys = nullptr;
    const V *values = nullptr;
    size_t length = 0;
};

namespace detail {

template <class T> constexpr bool is_map = false;
template <class K, class V> constexpr bool is_map<Map<K, V>> = true;

template <class T> constexpr int input_type();

template <class Pointer> constexpr int element_type() {
    using Element = Bare<std::remove_pointer_t<Pointer>>;
    static_assert(!is_text<Element>, "the text of a list or a map is made of `dsvm_text`s");
    return input_type<Element>();
}

// The `DSVM_` number for the type of an input.
template <class T> constexpr int input_type() {
    if constexpr (is_span<T>) return DSVM_LIST | element_type<decltype(T::data)>();
    else if constexpr (is_map<T>)
        return DSVM_KEY(element_type<decltype(T::keys)>()) | element_type<decltype(T::values)>();
    else if constexpr (std::is_enum_v<T>) return input_type<std::underlying_type_t<T>>();
    else if constexpr (is_text<T> || std::is_same_v<T, dsvm_text>) return DSVM_TEXT;
    else if constexpr (std::is_same_v<T, bool>) return DSVM_BOOL;
    else if constexpr (std::is_same_v<T, float>) return DSVM_F32;
    else if constexpr (std::is_same_v<T, double>) return DSVM_F64;
    else {
        static_assert(std::is_integral_v<T> && sizeof(T) <= 8,
                      "an input is a number, a bool, an enum, text, a dsvm::Span or a dsvm::Map");
        if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? DSVM_I8 : DSVM_U8;
        else if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? DSVM_I16 : DSVM_U16;
        else if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? DSVM_I32 : DSVM_U32;
        else return std::is_signed_v<T> ? DSVM_I64 : DSVM_U64;
    }
}

template <class T> constexpr bool is_optional = false;
template <class T> constexpr bool is_optional<std::optional<T>> = true;

// Whether an argument that was forwarded as `T` shows memory that outlasts the expression.
template <class T>
constexpr bool outlasts = std::is_lvalue_reference_v<T> ||
                          std::is_same_v<Bare<T>, std::string_view> || std::is_pointer_v<Bare<T>>;

// The elements of a contiguous container that was forwarded.
template <class Range> auto lend(Range &&range) {
    if constexpr (is_span<Bare<Range>>) return range;
    else {
        static_assert(outlasts<Range>, "a temporary cannot be lent");
        return Span<std::remove_pointer_t<decltype(std::data(range))>>(range);
    }
}

} // namespace detail

// What a batch has for one input.
class Data {
  public:
    // A column is any contiguous container of numbers, `bool`s, enums, `dsvm_text`s, `Span`s or `Map`s.
    // A request's value is one of those, a string, or for a list any such container. An empty
    // `std::optional` of either is missing.
    template <class T> Data(const char *name, T &&value) {
        raw_.name = name;
        set(std::forward<T>(value));
    }

    // A column without the items for which `missing`, of `bool`s or other bytes, is not 0.
    template <class Column, class Mask> Data(const char *name, Column &&column, Mask &&missing) {
        auto values = detail::lend(std::forward<Column>(column));
        auto mask = detail::lend(std::forward<Mask>(missing));
        static_assert(sizeof *mask.data == 1, "a mask has one byte for each item");
        if (mask.length != values.length)
            detail::raise(std::invalid_argument("a mask must be as long as its column"));
        raw_.name = name;
        raw_.missing = reinterpret_cast<const bool *>(mask.data);
        set_column(values);
    }

  private:
    template <class T> void set(T &&value) {
        using B = detail::Bare<T>;
        if constexpr (std::is_same_v<B, std::nullopt_t>) raw_.type = DSVM_MISSING;
        else if constexpr (detail::is_optional<B>) {
            if (value) set(*std::forward<T>(value));
            else set(std::nullopt);
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            static_assert(detail::outlasts<T>, "a temporary cannot be lent");
            std::string_view text = value;
            set(dsvm_text{text.data(), text.size()});
        } else if constexpr (detail::is_map<B>) {
            static_assert(detail::outlasts<T>, "a temporary cannot be lent");
            raw_.type = detail::input_type<B>();
            raw_.scope = DSVM_PER_REQUEST;
            raw_.value.pointer = &value;
        } else if constexpr (std::is_scalar_v<B> || std::is_same_v<B, dsvm_text>) {
            raw_.type = detail::input_type<B>();
            raw_.scope = DSVM_PER_REQUEST;
            std::memcpy(&raw_.value, &value, sizeof value);
        } else set_column(detail::lend(std::forward<T>(value)));
    }

    template <class T> void set_column(Span<T> column) {
        static_assert(!detail::is_text<T>, "a column of text is made of `dsvm_text`s");
        raw_.type = detail::input_type<std::remove_const_t<T>>();
        raw_.scope = DSVM_PER_ITEM;
        raw_.value.span = {column.data, column.length};
    }

    dsvm_data raw_{};
};

// A batch hands its array of these to the library as it is.
static_assert(std::is_standard_layout_v<Data> && sizeof(Data) == sizeof(dsvm_data));

// The items of a request, and its other inputs.
class Batch {
  public:
    // `length` items, whose inputs come as columns.
    Batch(size_t length, Span<const Data> inputs)
        : raw_{length, nullptr, 0, reinterpret_cast<const dsvm_data *>(inputs.data),
               inputs.length} {}

    // A contiguous container of the struct of `Schema::of`.
    template <class Items> static Batch of(Items &&items, Span<const Data> inputs = {}) {
        auto all = detail::lend(std::forward<Items>(items));
        Batch batch(all.length, inputs);
        batch.raw_.items = all.data;
        batch.raw_.item_size = sizeof *all.data;
        return batch;
    }

    const dsvm_batch *raw() const { return &raw_; }

  private:
    dsvm_batch raw_;
};

// One output, for every item in the order of the batch.
struct Output {
    std::string_view name;
    // One that is missing is NaN here.
    Span<const double> values;
    // It may be empty if none is.
    Span<const bool> missing;

    std::optional<double> at(size_t item) const {
        if (item >= values.length) detail::raise(std::out_of_range("the batch has no such item"));
        if (missing.data && missing[item]) return std::nullopt;
        return values[item];
    }
};

// The results for one batch. They lie in the scorer, until its next use.
class Scores {
  public:
    explicit Scores(const dsvm_scores &raw) : raw_(raw) {}

    size_t output_count() const { return raw_.count; }

    Output output(size_t index = 0) const {
        if (index >= raw_.count)
            detail::raise(std::out_of_range("the formulas have no such output"));
        auto [name, values, missing] = raw_.outputs[index];
        return {name, {values, raw_.length}, {missing, missing ? raw_.length : 0}};
    }

    Output output(std::string_view name) const {
        size_t index = 0;
        while (index < raw_.count && raw_.outputs[index].name != name) index++;
        return output(index);
    }

    // Whether a `drop if` holds for `item`, which is then missing in every output.
    bool is_dropped(size_t item) const {
        return raw_.dropped && item < raw_.length && raw_.dropped[item];
    }

    // The name of the overlay, or of the base, that gave them. Several overlays have `+` between.
    std::string_view version() const { return raw_.version; }
    // How many of the request's overlays were taken off, from the last, and why.
    size_t left_off() const { return raw_.left_off; }
    dsvm_fallback fallback() const { return raw_.fallback; }
    std::string_view reason() const { return raw_.reason; }

  private:
    dsvm_scores raw_;
};

} // namespace dsvm
