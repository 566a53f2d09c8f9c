// How `Value`, `Table` and `Struct` cross to scripts and back.

#ifndef TINSCRIPT_TREES_HPP
#define TINSCRIPT_TREES_HPP

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "convert.hpp"

namespace tin {

template <> struct Convert<Value> {
    static constexpr TinType type = TIN_ANY;

    static bool read(const detail::Context& context, const TinValue& value, Value& out);
    static bool write(const detail::Context& context, const Value& value, TinValue& out,
                      detail::Scratch& scratch);

private:
    template <class T>
    static bool read_as(const detail::Context& context, const TinValue& value, Value& out) {
        T held{};
        if (!Convert<T>::read(context, value, held)) return false;
        out = Value(std::move(held));
        return true;
    }
};

template <> struct Convert<Table> {
    static constexpr TinType type = TIN_TABLE;

    static bool read(const detail::Context& context, const TinValue& value, Table& out) {
        out.entries.resize(value.data.list.count);
        const TinValue* items = value.data.list.items;
        for (Entry& entry : out.entries) {
            const TinValue& key = *items++;
            if (key.kind == TIN_STRING) {
                entry.key = {std::string(detail::text_of(key))};
            } else if (!detail::read(context, key, entry.key)) {
                return false;
            }
            if (!detail::read(context, *items++, entry.value)) return false;
        }
        return true;
    }

    static bool write(const detail::Context& context, const Table& table, TinValue& out,
                      detail::Scratch& scratch) {
        TinValue* items = scratch.list(out, type, table.entries.size());
        for (const Entry& entry : table.entries) {
            if (!detail::write(context, entry.key, *items++, scratch)) return false;
            if (!detail::write(context, entry.value, *items++, scratch)) return false;
        }
        return true;
    }
};

template <> struct Convert<Struct> {
    static constexpr TinType type = TIN_STRUCT;

    static bool read(const detail::Context& context, const TinValue& value, Struct& out) {
        out.name = value.data.list.name;
        out.fields.resize(value.data.list.count);
        const TinValue* items = value.data.list.items;
        for (Field& field : out.fields) {
            field.name = detail::text_of(*items++);
            if (!detail::read(context, *items++, field.value)) return false;
        }
        return true;
    }

    static bool write(const detail::Context& context, const Struct& structure, TinValue& out,
                      detail::Scratch& scratch) {
        TinValue* items = scratch.list(out, type, structure.fields.size(), structure.name.c_str());
        for (const Field& field : structure.fields) {
            detail::write_text(field.name, *items++);
            if (!detail::write(context, field.value, *items++, scratch)) return false;
        }
        return true;
    }
};

inline bool Convert<Value>::read(const detail::Context& context, const TinValue& value,
                                 Value& out) {
    switch (value.kind) {
    case TIN_INT: return read_as<std::int32_t>(context, value, out);
    case TIN_FLOAT: return read_as<float>(context, value, out);
    case TIN_BOOL: return read_as<bool>(context, value, out);
    case TIN_VECTOR: return read_as<Vector>(context, value, out);
    case TIN_OBJECT: return read_as<Object>(context, value, out);
    case TIN_FUNCTION: return read_as<FunctionRef>(context, value, out);
    case TIN_RIPPLE: return read_as<Ripple>(context, value, out);
    case TIN_STRING: return read_as<std::string>(context, value, out);
    case TIN_TABLE: return read_as<Table>(context, value, out);
    case TIN_STRUCT: return read_as<Struct>(context, value, out);
    case TIN_ARRAY: return read_as<Array>(context, value, out);
    default: out = Value(); return true;
    }
}

inline bool Convert<Value>::write(const detail::Context& context, const Value& value, TinValue& out,
                                  detail::Scratch& scratch) {
    auto write_held = [&](const auto& held) {
        if constexpr (std::is_same_v<decltype(held), const std::monostate&>) {
            out.kind = TIN_VOID;
            return true;
        } else {
            return detail::write(context, held, out, scratch);
        }
    };
    return std::visit(write_held, value.variant());
}

}  // namespace tin

#endif
