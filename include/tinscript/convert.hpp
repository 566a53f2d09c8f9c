// How each C++ type crosses to scripts and back.

#ifndef TINSCRIPT_CONVERT_HPP
#define TINSCRIPT_CONVERT_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "context.hpp"
#include "value.hpp"

/// Lets the host's own vector type stand for `vector3f`. Write it outside any namespace:
/// `TIN_BIND_VECTOR(Vec3, x, y, z);`.
#define TIN_BIND_VECTOR(Type, X, Y, Z) \
    template <> struct tin::Convert<Type> : tin::VectorOf<Type, &Type::X, &Type::Y, &Type::Z> {}

namespace tin {
namespace detail {

/// Holds the lists that values on their way to the VM point to. Strings are not copied.
class Scratch {
public:
    TinValue* list(TinValue& out, TinType kind, std::size_t count, const char* name = nullptr) {
        const std::size_t each = kind == TIN_ARRAY ? 1 : 2;
        TinValue* items = lists_.emplace_front(count * each).data();
        out.kind = kind;
        out.data.list = {items, count, name};
        return items;
    }

private:
    std::forward_list<std::vector<TinValue>> lists_;
};

inline const char* type_name(TinType kind) {
    static constexpr const char* names[] = {"void",       "an int",      "a float",    "a bool",
                                            "a vector3f", "an object",   "a function", "a ripple",
                                            "a string",   "a hashtable", "a struct"};
    return kind <= TIN_STRUCT ? names[kind] : "an array";
}

TIN_COLD inline bool mismatch(const Context& context, TinType wanted, TinType found) {
    return context.fail(std::string("expected ") + type_name(wanted) + ", found " +
                        type_name(found));
}

template <class Number>
TIN_COLD bool misfit(const Context& context, Number number, const char* in) {
    return context.fail(std::to_string(number) + " does not fit in " + in);
}

template <class To, class From> constexpr bool fits(From number) {
    if constexpr (std::is_signed_v<From>) {
        if (number < 0)
            return std::intmax_t{number} >= std::intmax_t{std::numeric_limits<To>::min()};
    }
    return static_cast<std::uintmax_t>(number) <= std::uintmax_t{std::numeric_limits<To>::max()};
}

inline bool write_text(std::string_view text, TinValue& out) {
    out.kind = TIN_STRING;
    out.data.text = {text.data(), text.size()};
    return true;
}

inline std::string_view text_of(const TinValue& value) {
    return {value.data.text.data, value.data.text.size};
}

}  // namespace detail

/// A type that crosses by value has a specialisation with:
/// - `type`, its script type;
/// - `read`, which is given a value of that type;
/// - `write`, which may point into what it is given.
/// Any other class crosses as an object, by pointer or by reference.
template <class T, class = void> struct Convert {};

namespace detail {

template <class T, class = void> inline constexpr bool is_value = false;
template <class T>
inline constexpr bool is_value<T, std::void_t<decltype(Convert<T>::type)>> = true;

template <class T>
inline constexpr bool is_host_class = std::is_class_v<T> && !is_value<std::remove_cv_t<T>>;

/// Whether a type points into the VM's memory, and so cannot be kept.
template <class T>
inline constexpr bool is_borrowed =
    std::is_same_v<T, std::string_view> || std::is_same_v<T, const char*>;
template <class T, class A> inline constexpr bool is_borrowed<std::vector<T, A>> = is_borrowed<T>;
template <class T, std::size_t N>
inline constexpr bool is_borrowed<std::array<T, N>> = is_borrowed<T>;

template <class T> using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T> constexpr TinType type_of() {
    if constexpr (std::is_void_v<T>) {
        return TIN_VOID;
    } else if constexpr (is_host_class<Bare<T>>) {
        return TIN_OBJECT;
    } else {
        static_assert(is_value<Bare<T>>, "scripts have no type like this one");
        return Convert<Bare<T>>::type;
    }
}

/// Checks the type, since Tin converts neither what is void nor what is inside an untyped array.
template <class T> bool read(const Context& context, const TinValue& value, T& out) {
    constexpr TinType type = Convert<T>::type;
    constexpr TinType kind = (type & TIN_ARRAY) != 0 ? TIN_ARRAY : type;
    if (kind != TIN_ANY && value.kind != kind) return mismatch(context, kind, value.kind);
    return Convert<T>::read(context, value, out);
}

template <class T>
bool write(const Context& context, const T& value, TinValue& out, Scratch& scratch) {
    if constexpr (is_host_class<T>) {
        return Convert<const T*>::write(context, std::addressof(value), out, scratch);
    } else {
        // A string literal decays to a pointer.
        using Plain =
            std::conditional_t<std::is_same_v<T, char*>, const char*, std::decay_t<const T>>;
        static_assert(is_value<Plain>, "scripts have no type like this one");
        return Convert<Plain>::write(context, value, out, scratch);
    }
}

/// Holds a value from the VM until it is passed on as a `T`.
template <class T, class = void> struct Incoming {
    static_assert(!std::is_lvalue_reference_v<T> || std::is_const_v<std::remove_reference_t<T>>,
                  "script values are copied, so take this one by value or by const reference");

    bool take(const Context& context, const TinValue& value) { return read(context, value, held); }
    Bare<T>&& get() { return std::move(held); }

    Bare<T> held{};
};

template <class T> struct Incoming<T, std::enable_if_t<is_host_class<Bare<T>>>> {
    bool take(const Context& context, const TinValue& value) {
        if (value.kind != TIN_OBJECT) return mismatch(context, TIN_OBJECT, value.kind);
        return context.find_data(value.data.object, held);
    }
    Bare<T>& get() { return *held; }

    Bare<T>* held = nullptr;
};

template <> struct Incoming<void> {
    static bool take(const Context&, const TinValue&) { return true; }
    static void get() {}
};

/// The arguments of a call from the host. It points into what it was given.
template <std::size_t Count> class Outgoing {
public:
    template <class... Args>
    bool set([[maybe_unused]] const Context& context, const Args&... args) {
        [[maybe_unused]] std::size_t index = 0;
        return (write(context, args, values_[index++], scratch_) && ...);
    }

    const TinValue* data() const { return Count > 0 ? values_ : nullptr; }

private:
    TinValue values_[Count > 0 ? Count : 1];
    Scratch scratch_;
};

template <class List> struct ListOf {
    using Element = typename List::value_type;
    static_assert(is_value<Element>, "an array holds values, or pointers to objects");

    static constexpr TinType type = TIN_ARRAY | Convert<Element>::type;

    static bool read_elements(const Context& context, const TinValue& value, List& out) {
        for (std::size_t index = 0; index < out.size(); ++index) {
            // Not read in place, since a `std::vector<bool>` has no references to give.
            Element element{};
            if (!detail::read(context, value.data.list.items[index], element)) return false;
            out[index] = std::move(element);
        }
        return true;
    }

    static bool write(const Context& context, const List& list, TinValue& out, Scratch& scratch) {
        TinValue* items = scratch.list(out, TIN_ARRAY, list.size());
        for (const Element& element : list) {
            if (!detail::write(context, element, *items++, scratch)) return false;
        }
        return true;
    }
};

}  // namespace detail

template <> struct Convert<bool> {
    static constexpr TinType type = TIN_BOOL;

    static bool read(const detail::Context&, const TinValue& value, bool& out) {
        out = value.data.truth;
        return true;
    }

    static bool write(const detail::Context&, bool truth, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.truth = truth;
        return true;
    }
};

/// A number that does not fit is an error. But 32 unsigned bits keep their pattern, for colours
/// and masks.
template <class T> struct Convert<T, std::enable_if_t<std::is_integral_v<T>>> {
    static constexpr TinType type = TIN_INT;
    static constexpr bool keeps_bits = sizeof(T) == sizeof(std::int32_t);

    static bool read(const detail::Context& context, const TinValue& value, T& out) {
        const std::int32_t number = value.data.integer;
        if (!keeps_bits && !detail::fits<T>(number)) {
            return detail::misfit(context, number, "the host's integer type");
        }
        out = static_cast<T>(number);
        return true;
    }

    static bool write(const detail::Context& context, T number, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.integer = static_cast<std::int32_t>(number);
        return keeps_bits || detail::fits<std::int32_t>(number) ||
               detail::misfit(context, number, "an int");
    }
};

template <class T> struct Convert<T, std::enable_if_t<std::is_enum_v<T>>> {
    using Number = std::underlying_type_t<T>;
    static constexpr TinType type = Convert<Number>::type;

    static bool read(const detail::Context& context, const TinValue& value, T& out) {
        Number number{};
        if (!Convert<Number>::read(context, value, number)) return false;
        out = static_cast<T>(number);
        return true;
    }

    static bool write(const detail::Context& context, T value, TinValue& out,
                      detail::Scratch& scratch) {
        return Convert<Number>::write(context, static_cast<Number>(value), out, scratch);
    }
};

template <class T> struct Convert<T, std::enable_if_t<std::is_floating_point_v<T>>> {
    static constexpr TinType type = TIN_FLOAT;

    static bool read(const detail::Context&, const TinValue& value, T& out) {
        out = static_cast<T>(value.data.real);
        return true;
    }

    static bool write(const detail::Context&, T number, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.real = static_cast<float>(number);
        return true;
    }
};

/// The base of the `Convert` of a vector type, given pointers to its three members.
template <class T, auto X, auto Y, auto Z> struct VectorOf {
    static constexpr TinType type = TIN_VECTOR;

    static bool read(const detail::Context&, const TinValue& value, T& out) {
        out.*X = value.data.vector[0];
        out.*Y = value.data.vector[1];
        out.*Z = value.data.vector[2];
        return true;
    }

    static bool write(const detail::Context&, const T& vector, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.vector[0] = static_cast<float>(vector.*X);
        out.data.vector[1] = static_cast<float>(vector.*Y);
        out.data.vector[2] = static_cast<float>(vector.*Z);
        return true;
    }

    /// Whether it starts with its three floats in order, so that Tin can use it in place.
    static bool is_three_floats() {
        const T sample{};
        auto is_float_at = [&](const auto& part, std::size_t index) {
            const void* expected = reinterpret_cast<const char*>(&sample) + index * sizeof(float);
            return std::is_same_v<decltype(part), const float&> && &part == expected;
        };
        return is_float_at(sample.*X, 0) && is_float_at(sample.*Y, 1) && is_float_at(sample.*Z, 2);
    }
};

template <> struct Convert<Vector> : VectorOf<Vector, &Vector::x, &Vector::y, &Vector::z> {};

template <class T>
struct Convert<
    T, std::enable_if_t<std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>>> {
    static constexpr TinType type = TIN_STRING;

    static bool read(const detail::Context&, const TinValue& value, T& out) {
        out = detail::text_of(value);
        return true;
    }

    static bool write(const detail::Context&, const T& text, TinValue& out, detail::Scratch&) {
        return detail::write_text(text, out);
    }
};

template <> struct Convert<const char*> {
    static constexpr TinType type = TIN_STRING;

    static bool read(const detail::Context&, const TinValue& value, const char*& out) {
        out = value.data.text.data;
        return true;
    }

    static bool write(const detail::Context& context, const char* text, TinValue& out,
                      detail::Scratch&) {
        if (text) return detail::write_text(text, out);
        context.fail("a string is a null pointer");
        return false;
    }
};

template <> struct Convert<Object> {
    static constexpr TinType type = TIN_OBJECT;

    static bool read(const detail::Context&, const TinValue& value, Object& out) {
        out = Object(value.data.object);
        return true;
    }

    static bool write(const detail::Context&, Object object, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.object = object.raw();
        return true;
    }
};

template <class T> struct Convert<T*, std::enable_if_t<detail::is_host_class<T>>> {
    static constexpr TinType type = TIN_OBJECT;

    static bool read(const detail::Context& context, const TinValue& value, T*& out) {
        out = nullptr;
        return value.data.object == 0 || context.find_data(value.data.object, out);
    }

    static bool write(const detail::Context& context, T* data, TinValue& out, detail::Scratch&) {
        out.kind = type;
        return context.find_object(detail::type_key<T>(), data, out.data.object);
    }
};

template <> struct Convert<std::nullptr_t> {
    static constexpr TinType type = TIN_OBJECT;

    static bool write(const detail::Context& context, std::nullptr_t, TinValue& out,
                      detail::Scratch& scratch) {
        return Convert<Object>::write(context, Object(), out, scratch);
    }
};

template <class T>
struct Convert<T, std::enable_if_t<std::is_same_v<T, FunctionRef> || std::is_same_v<T, Ripple>>> {
    static constexpr TinType type = std::is_same_v<T, Ripple> ? TIN_RIPPLE : TIN_FUNCTION;

    static bool read(const detail::Context&, const TinValue& value, T& out) {
        out = T(Object(value.data.name.object), value.data.name.name);
        if constexpr (type == TIN_RIPPLE) out.scope = value.data.name.scope;
        return true;
    }

    static bool write(const detail::Context&, const T& named, TinValue& out, detail::Scratch&) {
        out.kind = type;
        out.data.name = named.raw();
        return true;
    }
};

template <class T, class A> struct Convert<std::vector<T, A>> : detail::ListOf<std::vector<T, A>> {
    static bool read(const detail::Context& context, const TinValue& value,
                     std::vector<T, A>& out) {
        out.resize(value.data.list.count);
        return Convert::read_elements(context, value, out);
    }
};

template <class T, std::size_t N>
struct Convert<std::array<T, N>> : detail::ListOf<std::array<T, N>> {
    static bool read(const detail::Context& context, const TinValue& value, std::array<T, N>& out) {
        if (value.data.list.count == N) return Convert::read_elements(context, value, out);
        return context.fail("expected " + std::to_string(N) + " elements, found " +
                            std::to_string(value.data.list.count));
    }
};

}  // namespace tin

#endif
