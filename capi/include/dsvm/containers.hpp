// How dsvm reaches into standard strings, vectors, optionals and smart pointers. Include "dsvm.hpp".
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "error.hpp"
#include "types.hpp"

namespace dsvm::detail {

template <class T> T &object_at(const void *address) {
    return *static_cast<T *>(const_cast<void *>(address));
}

template <class E> std::string spell_part(const char *container) {
    static_assert(!std::is_const_v<E> && !is_span<E> && !std::is_same_v<E, std::string_view>,
                  "a container that crosses cannot hold a const type, a Span or a std::string_view");
    return container + ("<" + spell<E>()) + ">";
}

template <class Sequence> struct Contiguous {
    using Element = typename Sequence::value_type;

    static void describe(dsvm_type &type) {
        type.parts = types_of<Element>();
        type.view = [](const void *object) noexcept {
            const auto &all = object_at<Sequence>(object);
            return dsvm_span{all.data(), all.size()};
        };
        type.resize = [](void *object, size_t count) noexcept {
            if constexpr (std::is_default_constructible_v<Element> &&
                          std::is_move_constructible_v<Element>)
                return completes([&] { object_at<Sequence>(object).resize(count); });
            else return count == object_at<Sequence>(object).size();
        };
    }
};

template <> struct Container<std::string> : Contiguous<std::string> {
    static std::string spell() { return "string"; }
};

template <class E, class Allocator>
struct Container<std::vector<E, Allocator>> : Contiguous<std::vector<E, Allocator>> {
    static_assert(!std::is_same_v<E, bool>, "std::vector<bool> has no array of bools: use uint8_t");

    static std::string spell() { return spell_part<E>("List"); }

    static void describe(dsvm_type &type) {
        Contiguous<std::vector<E, Allocator>>::describe(type);
#if (defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)) ||                                            \
    (defined(_LIBCPP_ABI_VERSION) && _LIBCPP_ABI_VERSION == 1)
        // That is part of these libraries' stable ABI.
        type.starts_with_bounds = std::is_same_v<Allocator, std::allocator<E>>;
#endif
    }
};

// Holds one `E` or none.
template <class Holder, class E> struct AtMostOne {
    static std::string spell() { return spell_part<E>("optional"); }

    static void describe(dsvm_type &type) {
        type.parts = types_of<E>();
        type.view = [](const void *object) noexcept {
            const auto &holder = object_at<Holder>(object);
            return holder ? dsvm_span{std::addressof(*holder), 1} : dsvm_span{};
        };
        type.resize = [](void *object, size_t count) noexcept {
            auto &holder = object_at<Holder>(object);
            if (count == 0) holder.reset();
            else if constexpr (std::is_default_constructible_v<E>)
                return completes([&] { Container<Holder>::fill(holder); });
            return count == (holder ? 1 : 0);
        };
    }
};

template <class E> struct Container<std::optional<E>> : AtMostOne<std::optional<E>, E> {
    static void fill(std::optional<E> &holder) { holder.emplace(); }
};

template <class E> struct Container<std::unique_ptr<E>> : AtMostOne<std::unique_ptr<E>, E> {
    static void fill(std::unique_ptr<E> &holder) { holder = std::make_unique<E>(); }
};

template <class E> struct Container<std::shared_ptr<E>> : AtMostOne<std::shared_ptr<E>, E> {
    // The object that it had may have other owners, for whom it must not change.
    static void fill(std::shared_ptr<E> &holder) { holder = std::make_shared<E>(); }
};

template <class E> struct Container<std::weak_ptr<E>> {
    using Weak = std::weak_ptr<E>;

    static std::string spell() { return spell_part<E>("Handle"); }

    static void describe(dsvm_type &type) {
        type.view = [](const void *object) noexcept {
            const E *target = object_at<Weak>(object).lock().get();
            return dsvm_span{target, target ? 1u : 0u};
        };
        type.copy = [](void *object, const void *other) noexcept {
            object_at<Weak>(object) = object_at<Weak>(other);
        };
        type.lock = [](const void *object) noexcept -> void * {
            auto strong = object_at<Weak>(object).lock();
            return strong ? new std::shared_ptr<E>(std::move(strong)) : nullptr;
        };
        type.unlock = destroy<std::shared_ptr<E>>;
    }
};

} // namespace dsvm::detail
