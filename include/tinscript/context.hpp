// What the C++ layer keeps beside a VM, and the guards that keep exceptions out of it.
//
// Inside this layer, as in C, a step that fails returns false and leaves its error with the VM.

#ifndef TINSCRIPT_CONTEXT_HPP
#define TINSCRIPT_CONTEXT_HPP

#include <cstdio>
#include <cstring>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "error.hpp"
#include "pointers.hpp"

namespace tin {

class Vm;

/// A parameter that takes either kind of string.
class CString {
public:
    CString(const char* text) : text_(text) {}
    CString(const std::string& text) : text_(text.c_str()) {}
    operator const char*() const { return text_; }

private:
    const char* text_;
};

namespace detail {

/// Its address stands for a type, without RTTI. It is not const, so no linker folds two together.
template <class T> inline char type_tag = 0;

using TypeKey = const void*;

template <class T> constexpr TypeKey type_key() { return &type_tag<std::remove_cv_t<T>>; }

struct Context {
    struct Class {
        TinClass id;
        std::string name;
    };

    TIN_COLD bool fail(const std::string& message) const { return tin_fail(raw, message.c_str()); }

    /// An error that is still the VM's last goes on as itself, with its kind, place and stack.
    TIN_COLD bool pass_on(const Error& error) const {
        const TinError* last = tin_last_error(raw);
        return last && std::strcmp(last->text, error.what()) == 0 ? false : fail(error.message());
    }

    TIN_COLD Error last_error() const {
        if (!raw) return Error("the VM has ended");
        const TinError* last = tin_last_error(raw);
        return last ? Error(*last) : Error("a call failed, and did not say why");
    }

    Result<> outcome(bool has_worked) const { return has_worked ? Result<>() : last_error(); }

    /// For the C functions that return 0 or null on an error.
    template <class T, class Raw> Result<T> unless_zero(Raw given) const {
        return given ? Result<T>(T(given)) : last_error();
    }

    bool find_class(TypeKey type, TinClass& id) const {
        auto found = classes.find(type);
        if (found == classes.end()) return fail("this C++ type is not registered as a class");
        id = found->second.id;
        return true;
    }

    /// A null pointer is the null object.
    bool find_object(TypeKey type, const void* data, TinObject& object) const {
        TinClass id = 0;
        object = data && find_class(type, id) ? tin_object_of(raw, id, data) : 0;
        return object != 0 || !data;
    }

    template <class T> bool find_data(TinObject object, T*& data) const {
        TinClass id = 0;
        if (!find_class(type_key<T>(), id)) return false;
        data = static_cast<T*>(tin_data_of(raw, object, id));
        return data != nullptr;
    }

    /// Both are null once the VM has ended. A typed handle may keep the context for longer.
    TinVm* raw = nullptr;
    Vm* vm = nullptr;
    std::unordered_map<TypeKey, Class> classes;
    /// Parents that were not registered when a child named them.
    std::unordered_set<TypeKey> skipped_parents;
    StoredPointers pointers;
};

/// Runs a callback that can fail, and turns an exception into its error.
template <class Body> bool guard([[maybe_unused]] const Context& context, Body&& body) noexcept {
#if TIN_HAS_EXCEPTIONS
    try {
        return body();
    } catch (const Error& error) {
        return context.pass_on(error);
    } catch (const std::exception& exception) {
        return tin_fail(context.raw, exception.what());
    } catch (...) {
        return tin_fail(context.raw, "the host threw an exception of an unknown type");
    }
#else
    return body();
#endif
}

/// Runs a callback that has no way to give an error, so an exception goes to standard error.
template <class Body> void contain([[maybe_unused]] const char* callback, Body&& body) noexcept {
#if TIN_HAS_EXCEPTIONS
    try {
        body();
    } catch (const std::exception& exception) {
        std::fprintf(stderr, "tin: %s threw an exception: %s\n", callback, exception.what());
    } catch (...) {
        std::fprintf(stderr, "tin: %s threw an exception\n", callback);
    }
#else
    body();
#endif
}

/// The `TinRelease` of what was made with `new`.
template <class T> void release(void* user) noexcept {
    contain("a destructor", [&] { std::default_delete<T>()(static_cast<T*>(user)); });
}

}  // namespace detail
}  // namespace tin

#endif
