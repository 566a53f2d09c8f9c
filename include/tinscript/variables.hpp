// Makes a `TinVariable` of a member or a global.

#ifndef TINSCRIPT_VARIABLES_HPP
#define TINSCRIPT_VARIABLES_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <type_traits>

#include "trees.hpp"

namespace tin {

/// What scripts may do with a member from outside its object.
enum class EditMode : TinEditMode {
    Open = TIN_OPEN,
    Readonly = TIN_READONLY,
    Writeonly = TIN_WRITEONLY,
    Private = TIN_PRIVATE,
};

namespace detail {

/// A single value has the count 0, as in C.
template <class V> struct Extent {
    using Element = V;
    static constexpr std::size_t count = 0;
};

template <class E, std::size_t N> struct Extent<E[N]> {
    static_assert(N > 0, "a fixed array needs an element");
    using Element = E;
    static constexpr std::size_t count = N;
};

template <class E, std::size_t N> struct Extent<std::array<E, N>> : Extent<E[N]> {};
template <class E, std::size_t N> struct Extent<const std::array<E, N>> : Extent<const E[N]> {};

template <class V> struct GlobalPlace {
    V& in(void*) const { return *address; }
    std::optional<std::size_t> fixed() const { return reinterpret_cast<std::uintptr_t>(address); }
    static bool find_holder(const Context&, void*, TinObject&) { return true; }

    V* address;
};

template <class T, class V, class Owner> struct MemberPlace {
    V& in(void* data) const { return static_cast<T*>(data)->*member; }

    std::optional<std::size_t> fixed() const {
        // Only a member of a virtual base does not convert, and its place varies.
        if constexpr (std::is_convertible_v<V Owner::*, V T::*>) {
            // `offsetof` takes no pointer to a member. No object is made, and nothing is read.
            std::allocator<Storage> allocator;
            Storage* storage = allocator.allocate(1);
            V T::*own = member;
            const auto start = reinterpret_cast<std::uintptr_t>(storage);
            const auto field = reinterpret_cast<std::uintptr_t>(
                std::addressof(reinterpret_cast<T*>(storage)->*own));
            allocator.deallocate(storage, 1);
            return field - start;
        } else {
            return std::nullopt;
        }
    }

    static bool find_holder(const Context& context, void* data, TinObject& holder) {
        return context.find_object(type_key<T>(), data, holder);
    }

    struct Storage {
        alignas(T) unsigned char bytes[sizeof(T)];
    };

    V Owner::*member;
};

template <class V, class Place> struct Variable {
    using Element = typename Extent<V>::Element;
    using Plain = std::remove_cv_t<Element>;

    static constexpr std::size_t count = Extent<V>::count;
    static constexpr TinType type = type_of<Plain>();
    static constexpr bool is_writable = !std::is_const_v<Element> && !is_borrowed<Plain>;

    static_assert(is_value<Plain> && (type <= TIN_OBJECT || type == TIN_STRING),
                  "a member or a global is a number, an enum, a bool, a vector, a string, a "
                  "tin::Object or a pointer to an object, or a fixed array");
    static_assert(count == 0 || type != TIN_OBJECT, "a fixed array cannot hold objects");

    /// Whether Tin can read and write it without a callback.
    static bool has_script_layout() {
        if constexpr (!is_writable) {
            return false;
        } else if constexpr (type == TIN_VECTOR) {
            return Convert<Plain>::is_three_floats() &&
                   (count == 0 || sizeof(Plain) == 3 * sizeof(float));
        } else {
            return (std::is_integral_v<Plain> && sizeof(Plain) == sizeof(std::int32_t)) ||
                   std::is_same_v<Plain, float> || std::is_same_v<Plain, double> ||
                   std::is_same_v<Plain, bool>;
        }
    }

    static TinVariable describe(Context& context, const char* declaration, Place place,
                                EditMode mode) {
        TinVariable variable{};
        variable.declaration = declaration;
        variable.kind = type;
        variable.count = count;
        variable.mode = static_cast<TinEditMode>(mode);
        if (auto fixed = has_script_layout() ? place.fixed() : std::nullopt) {
            variable.is_double = std::is_same_v<Plain, double>;
            variable.place = *fixed;
            return variable;
        }
        variable.get = &get;
        if constexpr (is_writable) variable.set = &set;
        variable.user = new Variable{context, place};
        variable.release = &release<Variable>;
        return variable;
    }

    Element& element(void* data, [[maybe_unused]] std::size_t index) const {
        if constexpr (count > 0) {
            return place.in(data)[index];
        } else {
            return place.in(data);
        }
    }

    static bool get(void* user, void* data, std::size_t index, TinValue* out) noexcept {
        const auto& self = *static_cast<Variable*>(user);
        return guard(self.context, [&] {
            Scratch scratch;
            // A pointer to what is no longer an object reads as null.
            return write(self.context, self.element(data, index), *out, scratch) ||
                   type == TIN_OBJECT;
        });
    }

    static bool set(void* user, void* data, std::size_t index, const TinValue* value) noexcept {
        const auto& self = *static_cast<Variable*>(user);
        return guard(self.context, [&] {
            Element& element = self.element(data, index);
            if constexpr (std::is_pointer_v<Plain>) {
                TinObject holder = 0;
                Plain target = nullptr;
                if (!read(self.context, *value, target)) return false;
                if (!Place::find_holder(self.context, data, holder)) return false;
                element = target;
                self.context.pointers.record(element, holder, value->data.object);
                return true;
            } else {
                return read(self.context, *value, element);
            }
        });
    }

    Context& context;
    Place place;
};

}  // namespace detail
}  // namespace tin

#endif
