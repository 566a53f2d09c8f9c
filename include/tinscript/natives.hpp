// Makes a `TinNative` of a function, a lambda or a method, from its signature.

#ifndef TINSCRIPT_NATIVES_HPP
#define TINSCRIPT_NATIVES_HPP

#include <array>
#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "trees.hpp"

namespace tin::detail {

template <class R, class... Params> struct Signature {};

// Never defined: overloading deduces through `noexcept`, which specialising would not.
template <class R, class... P> Signature<R, P...> signature_of(R (*)(P...));
template <class R, class C, class... P> Signature<R, P...> signature_of(R (C::*)(P...));
template <class R, class C, class... P> Signature<R, P...> signature_of(R (C::*)(P...) const);
template <class R, class C, class... P> Signature<R, P...> signature_of(R (C::*)(P...) &);
template <class R, class C, class... P> Signature<R, P...> signature_of(R (C::*)(P...) const&);

template <class F, class = void> struct Deduced {
    static_assert(!std::is_class_v<F>, "a native needs one signature, so no `auto` parameters");
    using Type = decltype(signature_of(std::declval<F>()));
};

template <class F>
struct Deduced<F, std::void_t<decltype(&F::operator())>> : Deduced<decltype(&F::operator())> {};

template <class S> struct SplitReceiver;

template <class R, class First, class... P> struct SplitReceiver<Signature<R, First, P...>> {
    using Type = Signature<R, P...>;
};

template <class R> struct Unwrapped { using Type = R; };

template <class R> struct Unwrapped<Result<R>> { using Type = R; };

template <class P> inline constexpr bool is_vm = std::is_same_v<Bare<P>, Vm>;
template <class P> inline constexpr bool is_rest = std::is_same_v<Bare<P>, Rest>;

/// One parameter of a native. Those that scripts do not declare have the type void.
template <class P, class = void> struct Parameter : Incoming<P> {
    static constexpr TinType type = type_of<P>();

    bool bind(const Context& context, const TinCall& call, std::size_t& next) {
        return this->take(context, call.args[next++]);
    }
};

template <class P> struct Parameter<P, std::enable_if_t<is_vm<P>>> {
    static constexpr TinType type = TIN_VOID;

    bool bind(const Context& context, const TinCall&, std::size_t&) {
        vm = context.vm;
        return true;
    }
    Vm& get() { return *vm; }

    Vm* vm = nullptr;
};

template <class P> struct Parameter<P, std::enable_if_t<is_rest<P>>> {
    static constexpr TinType type = TIN_VOID;

    bool bind(const Context& context, const TinCall& call, std::size_t& next) {
        while (next < call.count) {
            if (!read(context, call.args[next++], rest.emplace_back())) return false;
        }
        return true;
    }
    Rest&& get() { return std::move(rest); }

    Rest rest;
};

template <class... Params> constexpr bool is_rest_last() {
    [[maybe_unused]] std::size_t remaining = sizeof...(Params);
    return ((--remaining == 0 || !is_rest<Params>)&&...);
}

/// `Self` is the class that has the method, or void for a function.
template <class Self, class F, class S> struct Native;

template <class Self, class F, class R, class... Params>
struct Native<Self, F, Signature<R, Params...>> {
    using Declared = typename Unwrapped<R>::Type;

    static_assert(!is_host_class<Declared>, "return an object by pointer or by reference");
    static_assert(is_rest_last<Params...>(), "tin::Rest must be the last parameter");

    /// Hands a description to `add`, whose C function takes over the callable even if it fails.
    template <class Add>
    static auto install(const Context& context, const char* declaration, F function, Add add) {
        TinType types[sizeof...(Params) + 1] = {};
        TinNative native{};
        for (TinType type : std::array<TinType, sizeof...(Params)>{Parameter<Params>::type...}) {
            if (type != TIN_VOID) types[native.count++] = type;
        }
        native.declaration = declaration;
        native.params = types;
        native.is_variadic = (is_rest<Params> || ...);
        native.result = type_of<Declared>();
        // Left null, it is refused as in C.
        native.function = is_null(function) ? nullptr : &entry;
        native.user = new Native{context, std::move(function)};
        native.release = &release<Native>;
        return add(native);
    }

    static bool is_null(const F& function) {
        if constexpr (std::is_class_v<F>) {
            return false;
        } else {
            return function == nullptr;
        }
    }

    static bool entry(TinCall* call) noexcept {
        auto& native = *static_cast<Native*>(call->user);
        return guard(native.context,
                     [&] { return native.run(*call, std::index_sequence_for<Params...>()); });
    }

    template <std::size_t... I> bool run(TinCall& call, std::index_sequence<I...>) {
        [[maybe_unused]] std::tuple<Parameter<Params>...> params;
        [[maybe_unused]] std::size_t next = 0;
        if (!(std::get<I>(params).bind(context, call, next) && ...)) return false;
        if constexpr (std::is_void_v<R>) {
            invoke(call, std::get<I>(params).get()...);
            return true;
        } else {
            return give(call, invoke(call, std::get<I>(params).get()...));
        }
    }

    template <class... Args> R invoke([[maybe_unused]] TinCall& call, Args&&... args) {
        if constexpr (std::is_void_v<Self>) {
            return function(std::forward<Args>(args)...);
        } else if constexpr (std::is_invocable_v<F&, Self&, Args...>) {
            return std::invoke(function, *static_cast<Self*>(call.data),
                               std::forward<Args>(args)...);
        } else {
            return function(static_cast<Self*>(call.data), std::forward<Args>(args)...);
        }
    }

    template <class T> bool give(TinCall& call, const Result<T>& result) const {
        if (!result) return context.pass_on(result.error());
        if constexpr (std::is_void_v<T>) {
            return true;
        } else {
            return give(call, result.value());
        }
    }

    template <class T> bool give(TinCall& call, const T& result) const {
        Scratch scratch;
        if (!write(context, result, call.result, scratch)) return false;
        // What points to other memory must be copied while that is still there.
        return type_of<Declared>() <= TIN_OBJECT || tin_return(call.vm, &call.result);
    }

    const Context& context;
    F function;
};

template <class F> using FunctionNative = Native<void, F, typename Deduced<F>::Type>;

template <class F, bool = std::is_member_function_pointer_v<F>>
struct MethodSignature : Deduced<F> {};

/// A function or a lambda takes the object as its first parameter.
template <class F> struct MethodSignature<F, false> : SplitReceiver<typename Deduced<F>::Type> {};

template <class Self, class F>
using MethodNative = Native<Self, F, typename MethodSignature<F>::Type>;

}  // namespace tin::detail

#endif
