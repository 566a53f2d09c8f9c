// Registers C++ classes, and their members and methods.

#ifndef TINSCRIPT_CLASSES_HPP
#define TINSCRIPT_CLASSES_HPP

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "natives.hpp"
#include "variables.hpp"

namespace tin {

/// Whether scripts may `create` a class. Without a public default constructor, they never may.
enum class Constructor { Default, None };

/// Adds members and methods to the class of `T`. It must not outlive its VM.
template <class T> class Class {
public:
    Class(detail::Context& context, TinClass id) : context_(&context), id_(id) {}

    TinClass raw() const { return id_; }

    /// Adds a member or a fixed array, which scripts use in the object's own memory.
    template <class V, class Owner>
    Result<> try_member(CString declaration, V Owner::*field,
                        EditMode mode = EditMode::Open) const {
        static_assert(!std::is_function_v<V>, "this is a method");
        static_assert(std::is_base_of_v<Owner, T>, "this is a member of another class");
        if (!field) return Error("the member is a null pointer");
        using Variable = detail::Variable<V, detail::MemberPlace<T, V, Owner>>;
        const TinVariable variable = Variable::describe(*context_, declaration, {field}, mode);
        return context_->outcome(tin_add_member(context_->raw, id_, variable));
    }

    template <class V, class Owner>
    Class member(CString declaration, V Owner::*field, EditMode mode = EditMode::Open) const {
        try_member(declaration, field, mode).value();
        return *this;
    }

    /// Adds a member function, or a callable whose first parameter is a `T&` or a `T*`.
    template <class F> Result<> try_method(CString declaration, F callable) const {
        auto add = [&](const TinNative& native) {
            return tin_add_method(context_->raw, id_, native);
        };
        using Native = detail::MethodNative<T, F>;
        return context_->outcome(Native::install(*context_, declaration, std::move(callable), add));
    }

    template <class F> Class method(CString declaration, F callable) const {
        try_method(declaration, std::move(callable)).value();
        return *this;
    }

private:
    detail::Context* context_;
    TinClass id_;
};

namespace detail {

/// `"Turret : CInstance // Shoots at intruders."`, taken apart.
struct ClassDeclaration {
    explicit ClassDeclaration(std::string_view text) {
        help = cut_after(text, "//");
        parent = cut_after(text, ":");
        name = trimmed(text);
    }

    static std::string_view trimmed(std::string_view text) {
        const char* const spaces = " \t\r\n";
        const auto first = text.find_first_not_of(spaces);
        if (first == std::string_view::npos) return {};
        return text.substr(first, text.find_last_not_of(spaces) + 1 - first);
    }

    static std::string_view cut_after(std::string_view& text, std::string_view mark) {
        const auto at = text.find(mark);
        if (at == std::string_view::npos) return {};
        const std::string_view tail = text.substr(at + mark.size());
        text = text.substr(0, at);
        return trimmed(tail);
    }

    std::string name, parent, help;
};

template <class T> void* construct(void* user) noexcept {
    T* made = nullptr;
    guard(*static_cast<Context*>(user), [&] {
        made = std::make_unique<T>().release();
        return true;
    });
    return made;
}

template <class T> void destruct(void* user, void* data) noexcept {
    auto& context = *static_cast<Context*>(user);
    context.pointers.release(context.raw, data, sizeof(T));
    release<T>(data);
}

template <class T> void withdrawn(void* user, TinObject object, void* data) noexcept {
    static_cast<Context*>(user)->pointers.withdraw(object, data, sizeof(T));
}

template <class T, class Parent> void* upcast(void* data) noexcept {
    Parent* parent = static_cast<T*>(data);
    return parent;
}

template <class T, class Parent>
Result<Class<T>> add_class(Context& context, const char* text, Constructor constructor) {
    static_assert(is_host_class<T>, "this type crosses as a value, so it cannot be a class");
    if (!text) return Error("the declaration is a null pointer");
    ClassDeclaration declaration(text);
    if (auto known = context.classes.find(type_key<T>()); known != context.classes.end()) {
        return Error("this type is registered already, as " + known->second.name);
    }
    if (context.skipped_parents.count(type_key<T>()) > 0) {
        return Error(declaration.name + " must be registered before its children");
    }

    TinClassInfo info{};
    TypeKey skipped_parent = nullptr;
    if constexpr (!std::is_void_v<Parent>) {
        static_assert(std::is_convertible_v<T*, Parent*>, "the parent must be a public base");
        auto parent = context.classes.find(type_key<Parent>());
        if (parent == context.classes.end()) {
            skipped_parent = type_key<Parent>();
        } else if (declaration.parent.empty() || declaration.parent == parent->second.name) {
            declaration.parent = parent->second.name;
            info.to_parent = &upcast<T, Parent>;
        } else {
            return Error(declaration.name + " cannot have two native parents");
        }
    }
    // Named only in the text, a parent's methods would be handed an object of an unrelated type.
    for (const auto& [type, known] : context.classes) {
        if (!info.to_parent && known.name == declaration.parent) {
            return Error("give the parent " + known.name + " as a type: add_class<Child, Parent>");
        }
    }

    info.name = declaration.name.c_str();
    info.parent = declaration.parent.c_str();
    info.help = declaration.help.c_str();
    info.user = &context;
    if constexpr (std::is_default_constructible_v<T>) {
        info.create = constructor == Constructor::Default ? &construct<T> : nullptr;
        info.destroy = &destruct<T>;
    } else {
        static_cast<void>(constructor);
    }
    const TinClass id = tin_add_class(context.raw, info);
    if (id == 0 || !tin_on_withdraw(context.raw, id, &withdrawn<T>)) return context.last_error();
    context.classes.emplace(type_key<T>(), Context::Class{id, declaration.name});
    if (skipped_parent) context.skipped_parents.insert(skipped_parent);
    return Class<T>(context, id);
}

}  // namespace detail
}  // namespace tin

#endif
