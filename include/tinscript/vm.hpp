// The VM. Whatever can fail has two forms: `try_name` returns a `Result`, and `name` throws.

#ifndef TINSCRIPT_VM_HPP
#define TINSCRIPT_VM_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "classes.hpp"
#include "handles.hpp"
#include "streams.hpp"

namespace tin {

using Limits = TinLimits;

/// The name of each value of an enum, which may go on with a help text.
template <class E> using Enumerators = std::initializer_list<std::pair<std::string_view, E>>;

/// What a debugger needs to attach.
struct DebugAddress {
    /// On 127.0.0.1.
    std::uint16_t port;
    std::string token;
};

/// One scripting world, for one thread at a time. It does not move, since natives refer to it.
class Vm {
public:
    /// It has the built-ins, a fixed random seed, the default limits and no access to files.
    Vm() : context_(std::make_shared<detail::Context>()) {
        context_->raw = tin_new();
        context_->vm = this;
    }

    /// Native destructors run, and no `OnDestroy`.
    ~Vm() {
        tin_free(raw());
        context_->raw = nullptr;
        context_->vm = nullptr;
    }

    Vm(const Vm&) = delete;
    Vm& operator=(const Vm&) = delete;

    /// For the functions of tinscript.h.
    TinVm* raw() const { return context_->raw; }

    // Registering

    /// Registers a function or a lambda. The declaration is its name, and may go on with the names
    /// of its parameters, their defaults and a help text: `"Play(name, volume = 1) // Plays it."`.
    template <class F> Result<> try_function(CString declaration, F callable) {
        auto add = [&](const TinNative& native) { return tin_add_function(raw(), native); };
        using Native = detail::FunctionNative<F>;
        return outcome(Native::install(*context_, declaration, std::move(callable), add));
    }
    template <class F> void function(CString declaration, F callable) {
        try_function(declaration, std::move(callable)).value();
    }

    /// Registers a class. The declaration is its name, and may go on with a built-in parent and a
    /// help text: `"Turret : CInstance // Shoots."`. Scripts see `Parent` if it is registered.
    template <class T, class Parent = void>
    Result<Class<T>> try_add_class(CString declaration, Constructor constructor = {}) {
        return detail::add_class<T, Parent>(*context_, declaration, constructor);
    }
    template <class T, class Parent = void>
    Class<T> add_class(CString declaration, Constructor constructor = {}) {
        return try_add_class<T, Parent>(declaration, constructor).value();
    }

    /// Registers a variable or a fixed array, which must last as long as the VM.
    template <class V> Result<> try_global(CString declaration, V* address) {
        if (!address) return Error("the global's address is a null pointer");
        using Variable = detail::Variable<V, detail::GlobalPlace<V>>;
        const auto variable = Variable::describe(*context_, declaration, {address}, EditMode::Open);
        return outcome(tin_add_global(raw(), variable));
    }
    template <class V> void global(CString declaration, V* address) {
        try_global(declaration, address).value();
    }

    template <class V> Result<> try_constant(CString declaration, const V& value) {
        detail::Outgoing<1> given;
        return outcome(given.set(*context_, value) &&
                       tin_add_constant(raw(), declaration, given.data()));
    }
    template <class V> void constant(CString declaration, const V& value) {
        try_constant(declaration, value).value();
    }

    /// Registers a constant `Name_Value` for each value.
    template <class E> Result<> try_add_enum(std::string_view name, Enumerators<E> values) {
        for (const auto& [label, value] : values) {
            Result<> added = try_constant(std::string(name).append("_").append(label), value);
            if (!added) return added;
        }
        return {};
    }
    template <class E> void add_enum(std::string_view name, Enumerators<E> values) {
        try_add_enum<E>(name, values).value();
    }

    /// Gives any class a plain property with a default. Live objects get it too.
    template <class V>
    Result<> try_declare_property(CString class_name, CString declaration, const V& initial,
                                  EditMode mode = EditMode::Open) {
        detail::Outgoing<1> given;
        return outcome(given.set(*context_, initial) &&
                       tin_declare_property(raw(), class_name, declaration, given.data(),
                                            static_cast<TinEditMode>(mode)));
    }
    template <class V>
    void declare_property(CString class_name, CString declaration, const V& initial,
                          EditMode mode = EditMode::Open) {
        try_declare_property(class_name, declaration, initial, mode).value();
    }

    /// `LinkNamespaces(child, parents…)`.
    Result<> try_link(CString child, const std::vector<CString>& parents) {
        const std::vector<const char*> names(parents.begin(), parents.end());
        return outcome(tin_link(raw(), child, names.data(), names.size()));
    }
    void link(CString child, const std::vector<CString>& parents) {
        try_link(child, parents).value();
    }

    /// What the host has registered, as the text of a `.d.tin` file for `tin check` and editors.
    Result<std::string> try_declarations() {
        return context_->unless_zero<std::string>(tin_declarations(raw()));
    }
    std::string declarations() { return try_declarations().value(); }

    // Running

    /// Compiles and runs text. `name` stands for it in diagnostics.
    Result<> try_exec(CString name, CString code) { return outcome(tin_exec(raw(), name, code)); }
    void exec(CString name, CString code) { try_exec(name, code).value(); }

    /// Runs a file, from the root folder or the loader.
    Result<> try_exec_file(CString path) { return outcome(tin_exec_file(raw(), path)); }
    void exec_file(CString path) { try_exec_file(path).value(); }

    /// Runs text as a console does, and gives the value of its last expression.
    template <class R = Value> Result<R> try_eval(CString code) {
        return fetch<R>(
            [&](TinType type, TinValue* out) { return tin_eval(raw(), code, type, out); });
    }
    template <class R = Value> R eval(CString code) { return try_eval<R>(code).value(); }

    /// Whether text stops in the middle of a statement, so that a console should read more.
    static bool is_unfinished(CString code) { return tin_is_unfinished(code); }

    /// Takes a file's new definitions, and keeps the game's state. A mistake changes nothing.
    Result<> try_reload(CString path) { return outcome(tin_reload(raw(), path)); }
    void reload(CString path) { try_reload(path).value(); }

    /// Reloads each file that has changed, and says how many took. Mistakes go to the error sink.
    Result<int> try_reload_changed() {
        const int count = tin_reload_changed(raw());
        return count >= 0 ? Result<int>(count) : context_->last_error();
    }
    int reload_changed() { return try_reload_changed().value(); }

    /// Advances the clock, runs what is due, and runs one frame.
    Result<> try_update(double ms) { return outcome(tin_update(raw(), ms)); }
    void update(double ms) { try_update(ms).value(); }

    /// The clock, in milliseconds.
    double time() const { return tin_time(raw()); }

    // Calling

    /// Looks a global function up once: `vm.function<int(int)>("Name")`.
    template <class Signature> Result<Function<Signature>> try_function(CString name) {
        return look_up<Function<Signature>>(name, false);
    }
    template <class Signature> Function<Signature> function(CString name) {
        return try_function<Signature>(name).value();
    }

    /// Looks a method's name up once: `vm.method<int(float)>("OnHit")`.
    template <class Signature> Result<Method<Signature>> try_method(CString name) {
        return look_up<Method<Signature>>(name, true);
    }
    template <class Signature> Method<Signature> method(CString name) {
        return try_method<Signature>(name).value();
    }

    /// Calls a function by name, or a `function` value.
    template <class R = void, class... Args>
    Result<R> try_call(const FunctionRef& callee, const Args&... args) {
        if (callee.object) return try_call_method<R>(callee.object, callee.name, args...);
        detail::Outgoing<sizeof...(Args)> given;
        return fetch<R>([&](TinType type, TinValue* out) {
            return given.set(*context_, args...) &&
                   tin_call(raw(), callee.name.c_str(), given.data(), sizeof...(Args), type, out);
        });
    }
    template <class R = void, class... Args>
    R call(const FunctionRef& callee, const Args&... args) {
        return try_call<R>(callee, args...).value();
    }

    /// Calls a method by name. Built-in methods such as `SetParent` and `Clone` too.
    template <class R = void, class... Args>
    Result<R> try_call_method(const Receiver& object, CString name, const Args&... args) {
        TinObject found = 0;
        detail::Outgoing<sizeof...(Args)> given;
        return fetch<R>([&](TinType type, TinValue* out) {
            return object.find(*context_, found) && given.set(*context_, args...) &&
                   tin_call_method(raw(), found, name, given.data(), sizeof...(Args), type, out);
        });
    }
    template <class R = void, class... Args>
    R call_method(const Receiver& object, CString name, const Args&... args) {
        return try_call_method<R>(object, name, args...).value();
    }

    /// Calls a function or a method in `ms`. Gives a request id for `cancel`.
    template <class... Args>
    Result<int> try_schedule(const FunctionRef& callee, float ms, const Args&... args) {
        return request(callee, ms, false, args...);
    }
    template <class... Args>
    int schedule(const FunctionRef& callee, float ms, const Args&... args) {
        return try_schedule(callee, ms, args...).value();
    }

    /// Calls a function or a method every `ms`.
    template <class... Args>
    Result<int> try_repeat(const FunctionRef& callee, float ms, const Args&... args) {
        return request(callee, ms, true, args...);
    }
    template <class... Args> int repeat(const FunctionRef& callee, float ms, const Args&... args) {
        return try_repeat(callee, ms, args...).value();
    }

    /// Cancels a request or a task. An unknown id is ignored.
    Result<> try_cancel(int id) { return outcome(tin_cancel(raw(), id)); }
    void cancel(int id) { try_cancel(id).value(); }

    /// Connects a function or a lambda to a ripple. Gives an id for `disconnect`.
    template <class F> Result<int> try_connect(const Ripple& ripple, F handler) {
        auto add = [&](const TinNative& native) {
            return tin_connect(raw(), ripple.raw(), native);
        };
        using Native = detail::FunctionNative<F>;
        return context_->unless_zero<int>(Native::install(*context_, "", std::move(handler), add));
    }
    template <class F> int connect(const Ripple& ripple, F handler) {
        return try_connect(ripple, std::move(handler)).value();
    }

    /// Ends a connection. An unknown id is ignored.
    Result<> try_disconnect(int id) { return outcome(tin_disconnect(raw(), id)); }
    void disconnect(int id) { try_disconnect(id).value(); }

    /// Fires a ripple. The errors of its handlers go to the error sink.
    template <class... Args> Result<> try_fire(const Ripple& ripple, const Args&... args) {
        detail::Outgoing<sizeof...(Args)> given;
        return outcome(given.set(*context_, args...) &&
                       tin_fire(raw(), ripple.raw(), given.data(), sizeof...(Args)));
    }
    template <class... Args> void fire(const Ripple& ripple, const Args&... args) {
        try_fire(ripple, args...).value();
    }

    // Values

    template <class R = Value> Result<R> try_get_global(CString name) {
        return fetch<R>(
            [&](TinType type, TinValue* out) { return tin_get_global(raw(), name, type, out); });
    }
    template <class R = Value> R get_global(CString name) {
        return try_get_global<R>(name).value();
    }

    template <class V> Result<> try_set_global(CString name, const V& value) {
        detail::Outgoing<1> given;
        return outcome(given.set(*context_, value) && tin_set_global(raw(), name, given.data()));
    }
    template <class V> void set_global(CString name, const V& value) {
        try_set_global(name, value).value();
    }

    /// Edit modes do not restrict the host.
    template <class R = Value> Result<R> try_get_member(const Receiver& object, CString name) {
        TinObject found = 0;
        return fetch<R>([&](TinType type, TinValue* out) {
            return object.find(*context_, found) && tin_get_member(raw(), found, name, type, out);
        });
    }
    template <class R = Value> R get_member(const Receiver& object, CString name) {
        return try_get_member<R>(object, name).value();
    }

    /// `Changed` does not fire for it.
    template <class V>
    Result<> try_set_member(const Receiver& object, CString name, const V& value) {
        TinObject found = 0;
        detail::Outgoing<1> given;
        return outcome(object.find(*context_, found) && given.set(*context_, value) &&
                       tin_set_member(raw(), found, name, given.data()));
    }
    template <class V> void set_member(const Receiver& object, CString name, const V& value) {
        try_set_member(object, name, value).value();
    }

    /// Converts by Tin's own table. `convert<std::string>` gives what `Print` would show.
    template <class R, class V> Result<R> try_convert(const V& value) {
        detail::Outgoing<1> given;
        return fetch<R>([&](TinType type, TinValue* out) {
            return given.set(*context_, value) && tin_convert(raw(), given.data(), type, out);
        });
    }
    template <class R, class V> R convert(const V& value) { return try_convert<R>(value).value(); }

    // Objects

    /// `create Class("name")`.
    Result<Object> try_create(CString class_name, CString name = "") {
        return context_->unless_zero<Object>(tin_create(raw(), class_name, name));
    }
    Object create(CString class_name, CString name = "") {
        return try_create(class_name, name).value();
    }

    /// `destroy object;`. One that the host owns is only withdrawn.
    Result<> try_destroy(const Receiver& object) {
        TinObject found = 0;
        return outcome(object.find(*context_, found) && tin_destroy(raw(), found));
    }
    void destroy(const Receiver& object) { try_destroy(object).value(); }

    /// Makes an object of what the host owns, and runs its `OnCreate`. It must stay where it is
    /// until it is withdrawn or the VM ends.
    template <class T> Result<Object> try_register_object(CString name, T* data) {
        TinClass id = 0;
        if (!context_->find_class(detail::type_key<T>(), id)) return context_->last_error();
        return context_->unless_zero<Object>(tin_register_object(raw(), id, name, data));
    }
    template <class T> Object register_object(CString name, T* data) {
        return try_register_object(name, data).value();
    }

    /// As `destroy`, unless a script got there first. Once it has worked, the data may be freed.
    Result<> try_withdraw(const Receiver& object) {
        // Cancelling nothing fails only while all calls are refused, when nothing looks alive.
        if (!tin_cancel(raw(), 0)) return context_->last_error();
        Result<> destroyed = is_alive(object) ? try_destroy(object) : Result<>();
        if (!destroyed || !is_alive(object)) return destroyed;
        return Error("this object is being destroyed, and scripts can use it until that ends");
    }
    void withdraw(const Receiver& object) { try_withdraw(object).value(); }

    /// The handle of a pointer or a reference, as any of its registered classes.
    Result<Object> try_object_of(const Receiver& data) {
        TinObject found = 0;
        return data.find(*context_, found) ? Result<Object>(Object(found)) : context_->last_error();
    }
    Object object_of(const Receiver& data) { return try_object_of(data).value(); }

    /// An object's data. It is an error if the object is dead, or is not a `T`.
    template <class T> Result<T&> try_data_of(Object object) {
        T* data = nullptr;
        return context_->find_data(object.raw(), data) ? Result<T&>(*data) : context_->last_error();
    }
    template <class T> T& data_of(Object object) { return try_data_of<T>(object).value(); }

    bool is_alive(const Receiver& object) const {
        TinObject found = 0;
        return object.find(*context_, found) && tin_is_alive(raw(), found);
    }

    /// The newest object with a name, or null.
    Object find_object(CString name) const { return Object(tin_find_object(raw(), name)); }

    /// The live object with an id, or null.
    Object object_with_id(std::int32_t id) const { return Object(tin_object_with_id(raw(), id)); }

    /// The objects that have a namespace in their chain, in order of creation.
    Result<std::vector<Object>> try_list_objects(CString name) {
        return fetch<std::vector<Object>>(
            [&](TinType, TinValue* out) { return tin_list_objects(raw(), name, out); });
    }
    std::vector<Object> list_objects(CString name) { return try_list_objects(name).value(); }

    /// The text that `SaveObjects` writes.
    Result<std::string> try_save(const Receiver& root) {
        TinObject found = 0;
        if (!root.find(*context_, found)) return context_->last_error();
        return context_->unless_zero<std::string>(tin_save(raw(), found));
    }
    std::string save(const Receiver& root) { return try_save(root).value(); }

    /// `LoadObjects` from text. Gives the new root.
    Result<Object> try_load(CString saved, Object replace = {}) {
        return context_->unless_zero<Object>(tin_load(raw(), saved, replace.raw()));
    }
    Object load(CString saved, Object replace = {}) { return try_load(saved, replace).value(); }

    // Drawing and input

    /// Runs `OnDraw`, and gives all that there is to render.
    Result<Picture> try_draw() {
        TinPicture picture{};
        return tin_draw(raw(), &picture) ? Result<Picture>(Picture(picture))
                                         : context_->last_error();
    }
    Picture draw() { return try_draw().value(); }

    /// Reports a key or a mouse button, by its `key_code`.
    Result<> try_set_key(std::int32_t code, bool is_down) {
        return outcome(tin_set_key(raw(), code, is_down));
    }
    void set_key(std::int32_t code, bool is_down) { try_set_key(code, is_down).value(); }

    Result<> try_set_mouse(float x, float y) { return outcome(tin_set_mouse(raw(), x, y)); }
    void set_mouse(float x, float y) { try_set_mouse(x, y).value(); }

    // Setting up

    /// Lets scripts reach the files in a folder, and nothing outside it by `..` or by a link.
    Result<> try_set_root(CString folder) { return outcome(tin_set_root(raw(), folder)); }
    void set_root(CString folder) { try_set_root(folder).value(); }

    /// Gives scripts their files from anywhere. Without a writer, they cannot save.
    Result<> try_set_loader(FileReader reader, FileWriter writer = {}) {
        TinLoader loader{};
        loader.read = reader ? &detail::Loader::read : nullptr;
        loader.write = writer ? &detail::Loader::write : nullptr;
        loader.user = new detail::Loader{std::move(reader), std::move(writer), {}};
        loader.release = &detail::release<detail::Loader>;
        return outcome(tin_set_loader(raw(), loader));
    }
    void set_loader(FileReader reader, FileWriter writer = {}) {
        try_set_loader(std::move(reader), std::move(writer)).value();
    }

    /// Takes what scripts print, in place of standard output.
    Result<> try_on_print(PrintSink sink) {
        const TinPrintSink entry = sink ? &detail::print_line : nullptr;
        return outcome(tin_on_print(raw(), entry, new PrintSink(std::move(sink)),
                                    &detail::release<PrintSink>));
    }
    void on_print(PrintSink sink) { try_on_print(std::move(sink)).value(); }

    /// Takes the errors of scheduled calls, tasks, events and handlers, in place of standard error.
    Result<> try_on_error(ErrorSink sink) {
        const TinErrorSink entry = sink ? &detail::report_error : nullptr;
        return outcome(tin_on_error(raw(), entry, new ErrorSink(std::move(sink)),
                                    &detail::release<ErrorSink>));
    }
    void on_error(ErrorSink sink) { try_on_error(std::move(sink)).value(); }

    Limits limits() const { return tin_get_limits(raw()); }
    Result<> try_set_limits(const Limits& wanted) { return outcome(tin_set_limits(raw(), wanted)); }
    void set_limits(const Limits& wanted) { try_set_limits(wanted).value(); }

    /// The bytes that count towards the memory limit.
    std::size_t memory_used() const { return tin_memory_used(raw()); }

    Result<> try_set_seed(std::int32_t seed) { return outcome(tin_set_seed(raw(), seed)); }
    void set_seed(std::int32_t seed) { try_set_seed(seed).value(); }

    /// Compiles hot code to machine code, or stops doing so. True if it will now.
    bool set_jit(bool is_on) { return tin_set_jit(raw(), is_on); }

    /// Lets one debugger at a time attach on 127.0.0.1, if it gives the token. It can then run any
    /// script. With the port 0 the system picks one, and with an empty token a random one is made.
    Result<DebugAddress> try_listen_for_debugger(std::uint16_t port = 0,
                                                 const std::string &token = "") {
        TinDebugAddress address{};
        if (!tin_listen_for_debugger(raw(), port, token.c_str(), &address)) {
            return context_->last_error();
        }
        return DebugAddress{address.port, address.token};
    }
    DebugAddress listen_for_debugger(std::uint16_t port = 0, const std::string &token = "") {
        return try_listen_for_debugger(port, token).value();
    }

    /// Waits until a debugger has attached and set its breakpoints. False if none has in time.
    Result<bool> try_wait_for_debugger(double seconds) {
        const int is_attached = tin_wait_for_debugger(raw(), seconds);
        return is_attached >= 0 ? Result<bool>(is_attached > 0) : context_->last_error();
    }
    bool wait_for_debugger(double seconds) { return try_wait_for_debugger(seconds).value(); }

    Interrupt interrupt_handle() const { return Interrupt(tin_interrupt_new(raw())); }

private:
    Result<> outcome(bool has_worked) const { return context_->outcome(has_worked); }

    template <class R, class Call> Result<R> fetch(Call entry) {
        return detail::fetch<R>(*context_, entry);
    }

    template <class Handle> Result<Handle> look_up(const char* name, bool is_method) {
        Handle handle;
        if (!handle.look_up(context_, name, is_method)) return context_->last_error();
        return handle;
    }

    template <class... Args>
    Result<int> request(const FunctionRef& callee, float ms, bool repeats, const Args&... args) {
        detail::Outgoing<sizeof...(Args)> given;
        if (!given.set(*context_, args...)) return context_->last_error();
        return context_->unless_zero<int>(
            tin_schedule(raw(), callee.raw(), ms, repeats, given.data(), sizeof...(Args)));
    }

    std::shared_ptr<detail::Context> context_;
};

}  // namespace tin

#endif
