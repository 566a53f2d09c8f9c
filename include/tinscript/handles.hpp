// What a host keeps between calls: typed functions and methods, and the interrupt.

#ifndef TINSCRIPT_HANDLES_HPP
#define TINSCRIPT_HANDLES_HPP

#include <memory>
#include <type_traits>
#include <utility>

#include "trees.hpp"

namespace tin {

/// A parameter that takes an object as its handle, or as a pointer or a reference to its data.
class Receiver {
public:
    Receiver(Object object) : object_(object) {}

    template <class T, std::enable_if_t<detail::is_host_class<T>, int> = 0>
    Receiver(const T* data) : type_(detail::type_key<T>()), data_(data) {}

    template <class T, std::enable_if_t<detail::is_host_class<T>, int> = 0>
    Receiver(const T& data) : Receiver(std::addressof(data)) {}

    bool find(const detail::Context& context, TinObject& object) const {
        object = object_.raw();
        return !data_ || context.find_object(type_, data_, object);
    }

private:
    Object object_;
    detail::TypeKey type_ = nullptr;
    const void* data_ = nullptr;
};

namespace detail {

template <class R> constexpr TinType result_type() {
    static_assert(!is_borrowed<Bare<R>>, "this would not outlast the next call: use std::string");
    static_assert(!std::is_reference_v<R> || is_host_class<Bare<R>>, "take this result by value");
    return type_of<R>();
}

template <class R>
Result<R> result_of(const Context& context, bool has_worked, Incoming<R>& result) {
    if (!has_worked) return context.last_error();
    if constexpr (std::is_void_v<R>) {
        static_cast<void>(result);
        return {};
    } else {
        return result.get();
    }
}

/// Runs a C function that takes a type and writes a value of it.
template <class R, class Call> Result<R> fetch(const Context& context, Call call) {
    TinValue value;
    Incoming<R> result;
    const bool has_worked = call(result_type<R>(), &value) && result.take(context, value);
    return result_of<R>(context, has_worked, result);
}

template <class R, class... Params> class Callee {
public:
    /// Whether it has been looked up. Calling a default one is an error.
    explicit operator bool() const { return function_ != nullptr; }

protected:
    bool look_up(std::shared_ptr<const Context> context, const char* name, bool is_method) {
        const TinType types[] = {type_of<Params>()..., TIN_VOID};
        TinFunction* found = tin_function_new(context->raw, name, is_method, types,
                                              sizeof...(Params), result_type<R>());
        if (!found) return false;
        function_.reset(found, &tin_function_free);
        context_ = std::move(context);
        return true;
    }

    // Not built on `attempt`: this is the hot path, and makes no `Result`.
    R call(const Receiver& receiver, const Bare<Params>&... args) const {
        Incoming<R> result;
        if (!run(result, receiver, args...)) raise();
        return result.get();
    }

    Result<R> attempt(const Receiver& receiver, const Bare<Params>&... args) const {
        if (!context_) return failure();
        const Context& context = *context_;
        Incoming<R> result;
        return result_of<R>(context, run(result, receiver, args...), result);
    }

private:
    bool run(Incoming<R>& result, const Receiver& receiver, const Bare<Params>&... args) const {
        if (!context_) return false;
        const Context& context = *context_;
        TinObject object = 0;
        Outgoing<sizeof...(Params)> given;
        TinValue value;
        return receiver.find(context, object) && given.set(context, args...) &&
               tin_function_call(context.raw, function_.get(), object, given.data(),
                                 sizeof...(Params), &value) &&
               result.take(context, value);
    }

    Error failure() const {
        return context_ ? context_->last_error() : Error("this handle is empty");
    }
    [[noreturn]] TIN_COLD void raise() const { failure().raise(); }

    std::shared_ptr<const Context> context_;
    std::shared_ptr<TinFunction> function_;
};

}  // namespace detail

template <class Signature> class Function;
template <class Signature> class Method;

/// A global function, looked up and checked once. It follows redefinition, and may outlive its VM.
template <class R, class... Params>
class Function<R(Params...)> : public detail::Callee<R, Params...> {
public:
    R operator()(const detail::Bare<Params>&... args) const {
        return this->call(Object(), args...);
    }

    Result<R> try_call(const detail::Bare<Params>&... args) const {
        return this->attempt(Object(), args...);
    }

    friend class Vm;
};

/// A method's name, which each call finds in the chain of its own object.
template <class R, class... Params>
class Method<R(Params...)> : public detail::Callee<R, Params...> {
public:
    R operator()(const Receiver& object, const detail::Bare<Params>&... args) const {
        return this->call(object, args...);
    }

    Result<R> try_call(const Receiver& object, const detail::Bare<Params>&... args) const {
        return this->attempt(object, args...);
    }

    friend class Vm;
};

/// Stops a VM's script from any thread. It may be copied, and may outlive the VM.
class Interrupt {
public:
    Interrupt() = default;
    explicit Interrupt(TinInterrupt* owned) : handle_(owned, &tin_interrupt_free) {}

    /// Ends the script that is running, or else the next one that runs, with an error.
    void interrupt() const { tin_interrupt(handle_.get()); }

private:
    std::shared_ptr<TinInterrupt> handle_;
};

}  // namespace tin

#endif
