// The script types that C++ has no spelling for, and a tree that holds any value.

#ifndef TINSCRIPT_VALUE_HPP
#define TINSCRIPT_VALUE_HPP

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "error.hpp"

namespace tin {

/// A handle to an object, or null. It is safe to keep: using a dead one is an error.
class Object {
public:
    constexpr Object() = default;
    constexpr explicit Object(TinObject raw) : raw_(raw) {}

    constexpr TinObject raw() const { return raw_; }
    /// The number that scripts see.
    std::int32_t id() const { return tin_object_id(raw_); }
    /// Whether it is not null. `Vm::is_alive` says whether it is still there.
    constexpr explicit operator bool() const { return raw_ != 0; }

    friend constexpr bool operator==(Object a, Object b) { return a.raw_ == b.raw_; }
    friend constexpr bool operator!=(Object a, Object b) { return a.raw_ != b.raw_; }

private:
    TinObject raw_ = 0;
};

/// A `vector3f`, for a host that has no type of its own for `TIN_BIND_VECTOR`.
struct Vector {
    float x = 0, y = 0, z = 0;

    friend bool operator==(Vector a, Vector b) { return a.x == b.x && a.y == b.y && a.z == b.z; }
    friend bool operator!=(Vector a, Vector b) { return !(a == b); }
};

/// A `function` value: a global function, or a method of `object`. An empty one has no name.
struct FunctionRef {
    FunctionRef() = default;
    FunctionRef(const char* function) : name(function ? function : "") {}
    FunctionRef(std::string function) : name(std::move(function)) {}
    FunctionRef(Object owner, std::string method) : name(std::move(method)), object(owner) {}

    TinName raw() const { return {name.c_str(), object.raw(), nullptr}; }

    friend bool operator==(const FunctionRef& a, const FunctionRef& b) {
        return a.name == b.name && a.object == b.object;
    }

    std::string name;
    Object object;
};

/// A `ripple` value: the proxy of `object`, else that of the class `scope`, else the standard one.
struct Ripple {
    Ripple() = default;
    Ripple(const char* standard) : name(standard ? standard : "") {}
    Ripple(std::string standard) : name(std::move(standard)) {}
    Ripple(Object owner, std::string proxy) : name(std::move(proxy)), object(owner) {}

    static Ripple of_class(std::string class_name, std::string name) {
        Ripple ripple(std::move(name));
        ripple.scope = std::move(class_name);
        return ripple;
    }

    TinName raw() const { return {name.c_str(), object.raw(), scope.c_str()}; }

    friend bool operator==(const Ripple& a, const Ripple& b) {
        return a.name == b.name && a.object == b.object && a.scope == b.scope;
    }

    std::string name;
    Object object;
    std::string scope;
};

class Value;
struct Entry;
struct Field;

using Array = std::vector<Value>;

/// A `hashtable`, in the order of its entries.
struct Table {
    /// The value under a key of one part, or null. It searches from the start.
    const Value* find(std::string_view key) const;

    std::vector<Entry> entries;
};

struct Struct {
    const Value* find(std::string_view field) const;

    std::string name;
    std::vector<Field> fields;
};

/// A copy of any script value. The default one is void.
class Value {
public:
    using Variant = std::variant<std::monostate, std::int32_t, float, bool, Vector, Object,
                                 FunctionRef, Ripple, std::string, Table, Struct, Array>;

    Value();
    Value(std::int32_t number);
    Value(float number);
    Value(double number);
    Value(bool truth);
    Value(Vector vector);
    Value(Object object);
    Value(FunctionRef function);
    Value(Ripple ripple);
    Value(const char* text);
    Value(std::string text);
    Value(Table table);
    Value(Struct structure);
    Value(Array array);
    /// A pointer would otherwise become a bool. Use `Vm::object_of`.
    Value(const void*) = delete;

    bool is_void() const { return is<std::monostate>(); }
    template <class T> bool is() const { return std::holds_alternative<T>(variant_); }

    /// What it holds, or null if that is not exactly a `T`. `Vm::convert` converts.
    template <class T> const T* get_if() const { return std::get_if<T>(&variant_); }

    /// What it holds. Raises an error if that is not exactly a `T`.
    template <class T> const T& get() const {
        const T* held = get_if<T>();
        if (!held) Error("this value holds another type").raise();
        return *held;
    }

    const Variant& variant() const { return variant_; }

private:
    Variant variant_;
};

struct Entry {
    /// `table["a", "b"]` has a key of two parts.
    std::vector<std::string> key;
    Value value;
};

struct Field {
    std::string name;
    Value value;
};

/// As a native's last parameter, any number of further arguments.
struct Rest : Array {};

// These wait until here for `Entry` and `Field` to be complete.
inline Value::Value() = default;
inline Value::Value(std::int32_t number) : variant_(number) {}
inline Value::Value(float number) : variant_(number) {}
inline Value::Value(double number) : variant_(static_cast<float>(number)) {}
inline Value::Value(bool truth) : variant_(truth) {}
inline Value::Value(Vector vector) : variant_(vector) {}
inline Value::Value(Object object) : variant_(object) {}
inline Value::Value(FunctionRef function) : variant_(std::move(function)) {}
inline Value::Value(Ripple ripple) : variant_(std::move(ripple)) {}
inline Value::Value(const char* text) : Value(std::string(text ? text : "")) {}
inline Value::Value(std::string text) : variant_(std::move(text)) {}
inline Value::Value(Table table) : variant_(std::move(table)) {}
inline Value::Value(Struct structure) : variant_(std::move(structure)) {}
inline Value::Value(Array array) : variant_(std::move(array)) {}

inline const Value* Table::find(std::string_view key) const {
    for (const Entry& entry : entries) {
        if (entry.key.size() == 1 && entry.key[0] == key) return &entry.value;
    }
    return nullptr;
}

inline const Value* Struct::find(std::string_view field) const {
    for (const Field& candidate : fields) {
        if (candidate.name == field) return &candidate.value;
    }
    return nullptr;
}

inline bool operator==(const Value& a, const Value& b);
inline bool operator!=(const Value& a, const Value& b) { return !(a == b); }

inline bool operator==(const Entry& a, const Entry& b) {
    return a.key == b.key && a.value == b.value;
}

inline bool operator==(const Field& a, const Field& b) {
    return a.name == b.name && a.value == b.value;
}

inline bool operator==(const Table& a, const Table& b) { return a.entries == b.entries; }

inline bool operator==(const Struct& a, const Struct& b) {
    return a.name == b.name && a.fields == b.fields;
}

inline bool operator==(const Value& a, const Value& b) { return a.variant() == b.variant(); }

}  // namespace tin

#endif
