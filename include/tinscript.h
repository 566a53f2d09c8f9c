// Tin's C interface. Generated from src/api/c; docs/embedding-c.md is its manual.
//
// Strings are UTF-8. A function that fails returns false, 0 or null, and `tin_last_error` says why.
// Misuse, such as a null pointer, a dead handle or a wrong type, is an error like any other.

#ifndef TINSCRIPT_H
#define TINSCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A function's or a method's name, looked up and checked once. It follows redefinition.
typedef struct TinFunction TinFunction;

// Stops a VM's script from any thread. It may outlive the VM.
typedef struct TinInterrupt TinInterrupt;

// One scripting world. It is used by one thread at a time, and shares nothing with any other.
typedef struct TinVm TinVm;

// One of the constants below.
typedef uint32_t TinType;

// An object's handle, or 0 for null. A dead one is safe to use, and is an error.
typedef uint64_t TinObject;

// UTF-8 text. What Tin gives also ends in a NUL; what it takes need not.
typedef struct TinText {
  const char *data;
  size_t size;
} TinText;

// The `count` elements of an array. For a table, `count` entries: each a key (a string, or an
// array of strings) and then its value. For a struct, the same with the names of its fields.
typedef struct TinList {
  const struct TinValue *items;
  size_t count;
  // Only a struct has one.
  const char *name;
} TinList;

// A function, or a method of `object`. Or a ripple: the proxy of `object`, else that of the class
// `scope`, else the standard one.
typedef struct TinName {
  const char *name;
  TinObject object;
  const char *scope;
} TinName;

typedef union TinPayload {
  int32_t integer;
  float real;
  bool truth;
  float vector[3];
  TinObject object;
  struct TinText text;
  struct TinList list;
  struct TinName name;
} TinPayload;

// Any script value. Tin copies what it is given. What a result points to lasts until the next
// call on the VM, and what an argument points to until its callback returns.
typedef struct TinValue {
  TinType kind;
  union TinPayload data;
} TinValue;

// One call of a native. It may call back into scripts through `vm`.
typedef struct TinCall {
  struct TinVm *vm;
  void *user;
  // In a method: its object, and that object's data as the class that has the method. The data
  // lasts until the method returns, even if a script destroys the object meanwhile.
  TinObject object;
  void *data;
  // One for each parameter, converted to its type, and then any further ones.
  const struct TinValue *args;
  size_t count;
  // Read once the native has returned. For what would be gone by then, use `tin_return`.
  struct TinValue result;
} TinCall;

// Frees the `user` pointer of a callback, once Tin has no more use for it. It may be null. It may
// not use the VM, and can run after `tin_free` if a `TinFunction` outlives that.
typedef void (*TinRelease)(void *user);

// A function of the host's.
typedef struct TinNative {
  // Its name, which may go on with the names of its parameters, their defaults and a help text:
  // `"PlaySound(name, volume = 1) // Plays a sound."`.
  const char *declaration;
  const TinType *params;
  size_t count;
  // Whether any number of further arguments may follow.
  bool is_variadic;
  TinType result;
  // Returns true, or the false of `tin_fail`. No exception or `longjmp` may leave it.
  bool (*function)(struct TinCall *call);
  void *user;
  // Called even if registering fails.
  TinRelease release;
} TinNative;

// A corner of a wall, in the walls' own space.
typedef struct TinWallVertex {
  float x;
  float y;
  // `0xAARRGGBB`.
  uint32_t color;
} TinWallVertex;

// One of the constants below.
typedef uint32_t TinShape;

// Something to draw on the canvas, which is 640 by 480 with y pointing down.
typedef struct TinDrawCommand {
  TinShape shape;
  int32_t id;
  // `0xAARRGGBB`.
  uint32_t color;
  bool is_filled;
  // A line's start, a circle's centre, or the top left corner of a rectangle or a text.
  float position[2];
  // A line's end, a circle's radius twice, or a rectangle's width and height.
  float extent[2];
  // Null unless it is a text.
  const char *text;
} TinDrawCommand;

// One picture: the background, then the walls, then the commands in order.
typedef struct TinPicture {
  uint32_t background;
  // Walls are turned by `wall_rotation` radians, scaled, and drawn about the canvas's centre.
  float wall_scale;
  float wall_rotation;
  // Four for each wall. A player is a triangle, whose last corner comes twice.
  const struct TinWallVertex *wall_vertices;
  size_t wall_vertex_count;
  const struct TinDrawCommand *commands;
  size_t command_count;
} TinPicture;

// One of the host's classes in one VM. It is never 0.
typedef uint32_t TinClass;

typedef struct TinClassInfo {
  const char *name;
  // Another of the host's classes, or a built-in one such as `CInstance`. It may be null.
  const char *parent;
  // It may be null.
  const char *help;
  // Makes the data for `create`, or returns null after `tin_fail`. Without it, scripts cannot
  // create the class.
  void *(*create)(void *user);
  // Frees what `create` made, once.
  void (*destroy)(void *user, void *data);
  // From this class's data to its parent's. Without it, they are at the same address.
  void *(*to_parent)(void *data);
  void *user;
  TinRelease release;
} TinClassInfo;

// Is given the `user` of the class, and an object that the host owns with its data.
typedef void (*TinWithdrawn)(void *user, TinObject object, void *data);

// What sort of error it is: one of the `TIN_ERROR_` constants, `TIN_WARNING` or `TIN_NOTE`.
typedef uint32_t TinErrorKind;

// An error or a warning. None of its strings is null.
typedef struct TinError {
  TinErrorKind kind;
  // Counted from 1, or 0 if it has no place.
  uint32_t line;
  uint32_t column;
  const char *file;
  const char *message;
  // The script calls that were in progress, one a line, innermost first.
  const char *stack;
  // All of it for a log, with the source underlined.
  const char *text;
} TinError;

// What scripts may do with a property from outside its object: one of the constants below.
typedef uint32_t TinEditMode;

// How much scripts may use. Passing a limit is an error that names it, and the VM stays usable.
typedef struct TinLimits {
  size_t source_bytes;
  // Script calls in progress.
  size_t call_depth;
  // How deeply the host and scripts may call each other.
  size_t host_depth;
  size_t memory_bytes;
  // For one call from the host, or one tick. 0 is no limit.
  double seconds;
} TinLimits;

// What a debugger needs to attach.
typedef struct TinDebugAddress {
  // On 127.0.0.1.
  uint16_t port;
  // Like any result, it lasts until the next call.
  const char *token;
} TinDebugAddress;

// Takes one printed line, without its newline. It may not use the VM.
typedef void (*TinPrintSink)(void *user, const char *line, size_t size);

// Takes a warning, or an error that no call returns. It may not use the VM.
typedef void (*TinErrorSink)(void *user, const struct TinError *error);

// Gives scripts their files from anywhere. Its callbacks may not use the VM.
typedef struct TinLoader {
  // Points to a file's bytes, which must last until the next callback. False if there is none.
  bool (*read)(void *user, const char *path, const char **bytes, size_t *size);
  // Replaces a file, for `SaveObjects`. It may be null.
  bool (*write)(void *user, const char *path, const char *bytes, size_t size);
  void *user;
  TinRelease release;
} TinLoader;

// A member or a global in the host's memory: at a fixed place, or behind `get` and `set`.
typedef struct TinVariable {
  // Its name, which may go on with a help text: `"range // How far it shoots."`.
  const char *declaration;
  // At a fixed place: `TIN_INT` is an `int32_t`, `TIN_FLOAT` a `float`, `TIN_BOOL` a `bool` and
  // `TIN_VECTOR` three floats. Strings and objects need `get` and `set`.
  TinType kind;
  // Whether a `TIN_FLOAT` at a fixed place is a `double`.
  bool is_double;
  // The size of a fixed array, or 0 for a single value. An array cannot hold objects.
  size_t count;
  // For a member.
  TinEditMode mode;
  // A member's `offsetof`, or a global's address.
  size_t place;
  // `data` is null for a global. A string must last until the next callback. Return true, or the
  // false of `tin_fail`.
  bool (*get)(void *user, void *data, size_t index, struct TinValue *value);
  // With `get` alone, the variable cannot be written.
  bool (*set)(void *user, void *data, size_t index, const struct TinValue *value);
  void *user;
  TinRelease release;
} TinVariable;

#define TIN_LINE 0

#define TIN_CIRCLE 1

#define TIN_RECT 2

#define TIN_TEXT 3

// An ordinary error. Those that go to the error sink all have this kind.
#define TIN_ERROR_RUNTIME 0

#define TIN_ERROR_COMPILE 1

#define TIN_ERROR_DEPTH_LIMIT 2

#define TIN_ERROR_MEMORY_LIMIT 3

#define TIN_ERROR_TIME_LIMIT 4

#define TIN_ERROR_INTERRUPTED 5

#define TIN_WARNING 6

#define TIN_NOTE 7

#define TIN_OPEN 0

#define TIN_READONLY 1

#define TIN_WRITEONLY 2

#define TIN_PRIVATE 3

#define TIN_VOID 0

#define TIN_INT 1

#define TIN_FLOAT 2

#define TIN_BOOL 3

#define TIN_VECTOR 4

#define TIN_OBJECT 5

#define TIN_FUNCTION 6

#define TIN_RIPPLE 7

#define TIN_STRING 8

#define TIN_TABLE 9

#define TIN_STRUCT 10

// In a signature: whatever the value is, unconverted.
#define TIN_ANY 11

// In a signature, add an element type: `TIN_ARRAY | TIN_INT`. Alone, it is any array.
#define TIN_ARRAY 16

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Looks a global function up, or a method's name if `is_method`, and checks that it can take
// arguments of these types and give that result. Null on an error.
struct TinFunction *tin_function_new(struct TinVm *vm,
                                     const char *name,
                                     bool is_method,
                                     const TinType *params,
                                     size_t count,
                                     TinType result);

// Frees it, before or after its VM, on the thread that uses the VM.
void tin_function_free(struct TinFunction *function);

// Calls it. `object` is ignored unless it is a method.
bool tin_function_call(struct TinVm *vm,
                       const struct TinFunction *function,
                       TinObject object,
                       const struct TinValue *args,
                       size_t count,
                       struct TinValue *result);

// Calls a global function by name, and gives its result as a `kind`.
bool tin_call(struct TinVm *vm,
              const char *name,
              const struct TinValue *args,
              size_t count,
              TinType kind,
              struct TinValue *result);

// Calls a method by name. Built-in methods such as `SetParent`, `Clone` and `AddObject` too.
bool tin_call_method(struct TinVm *vm,
                     TinObject object,
                     const char *name,
                     const struct TinValue *args,
                     size_t count,
                     TinType kind,
                     struct TinValue *result);

bool tin_get_global(struct TinVm *vm, const char *name, TinType kind, struct TinValue *result);

bool tin_set_global(struct TinVm *vm, const char *name, const struct TinValue *value);

// Calls a function or a method in `ms`, and every `ms` after that if `repeats`. Returns a request
// id, or 0 on an error.
int32_t tin_schedule(struct TinVm *vm,
                     struct TinName function,
                     float ms,
                     bool repeats,
                     const struct TinValue *args,
                     size_t count);

// Cancels a request or a task. An unknown id is ignored.
bool tin_cancel(struct TinVm *vm, int32_t request);

// Connects a native to a ripple. Its declaration is not used. Returns an id, or 0 on an error.
int32_t tin_connect(struct TinVm *vm, struct TinName ripple, struct TinNative handler);

// Ends a connection. An unknown id is ignored.
bool tin_disconnect(struct TinVm *vm, int32_t connection);

// Fires a ripple. The errors of its handlers go to the error sink.
bool tin_fire(struct TinVm *vm, struct TinName ripple, const struct TinValue *args, size_t count);

// Runs `OnDraw`, and gives all that there is to render. Its buffers last until the next `tin_draw`.
bool tin_draw(struct TinVm *vm, struct TinPicture *picture);

// The code of the key that scripts call `KeyCode_name`, or 0 if there is none.
int32_t tin_key_code(const char *name);

// Reports a key or a mouse button. `NotifyEvent` hears of a change in the next update.
bool tin_set_key(struct TinVm *vm, int32_t code, bool is_down);

// Reports where the mouse is on the canvas.
bool tin_set_mouse(struct TinVm *vm, float x, float y);

// Registers a class. Returns 0 on an error.
TinClass tin_add_class(struct TinVm *vm, struct TinClassInfo info);

// Makes an object of data that the host owns, and runs its `OnCreate`. `tin_destroy` withdraws it,
// and so does a script's `destroy`; the data must last until then. `name` may be null.
TinObject tin_register_object(struct TinVm *vm, TinClass owner, const char *name, void *data);

// Has a callback run as each object that was registered as exactly this class is withdrawn, be it
// by the host, by a script or with its parent. It may not use the VM.
bool tin_on_withdraw(struct TinVm *vm, TinClass owner, TinWithdrawn callback);

// The object whose data this is, given as that of a class. 0 if there is none.
TinObject tin_object_of(struct TinVm *vm, TinClass owner, const void *data);

// An object's data as that of a class. Null, with an error, if the object is dead or is not of it.
// Within a native, the data lasts until that returns, even if a script destroys the object.
void *tin_data_of(struct TinVm *vm, TinObject object, TinClass owner);

// Why the last call that failed did so, or null if none has. It lasts until the next call that
// fails or that runs a script.
const struct TinError *tin_last_error(struct TinVm *vm);

// Sets the error of a callback, which then returns what this does: false. A callback that returns
// false without it passes on the error of its own last call.
bool tin_fail(struct TinVm *vm, const char *message);

// Registers a global function. It replaces any of the same name.
bool tin_add_function(struct TinVm *vm, struct TinNative native);

// Registers a method of one of the host's classes. Its object is not among its parameters.
bool tin_add_method(struct TinVm *vm, TinClass owner, struct TinNative native);

// Copies a native's result now, as the last thing that the native does: `return tin_return(…);`.
bool tin_return(struct TinVm *vm, const struct TinValue *value);

// Registers a `const` global. An enum is one of these for each value, named `Enum_Value`.
bool tin_add_constant(struct TinVm *vm, const char *declaration, const struct TinValue *value);

// `create Class("name")`. The name may be null. Returns 0 on an error.
TinObject tin_create(struct TinVm *vm, const char *class_name, const char *name);

// `destroy object;`. One that the host owns is only withdrawn. It fails if the object is still
// alive afterwards, as it is during its own `OnDestroy`.
bool tin_destroy(struct TinVm *vm, TinObject object);

bool tin_is_alive(struct TinVm *vm, TinObject object);

// The number that scripts see.
int32_t tin_object_id(TinObject object);

// The live object with an id, or 0.
TinObject tin_object_with_id(struct TinVm *vm, int32_t id);

// The newest object with a name, or 0.
TinObject tin_find_object(struct TinVm *vm, const char *name);

// Gives an array of the objects that have a namespace in their chain, in order of creation.
bool tin_list_objects(struct TinVm *vm, const char *name, struct TinValue *result);

// Reads a member as a `kind`. Edit modes do not restrict the host.
bool tin_get_member(struct TinVm *vm,
                    TinObject object,
                    const char *name,
                    TinType kind,
                    struct TinValue *result);

// Writes a member. `Changed` does not fire for it.
bool tin_set_member(struct TinVm *vm,
                    TinObject object,
                    const char *name,
                    const struct TinValue *value);

// `LinkNamespaces(child, parents…)`.
bool tin_link(struct TinVm *vm, const char *child, const char *const *parents, size_t count);

// Gives any class a plain property with a default and an edit mode. Live objects get it too.
bool tin_declare_property(struct TinVm *vm,
                          const char *class_name,
                          const char *declaration,
                          const struct TinValue *initial,
                          TinEditMode mode);

// The text that `SaveObjects` writes, or null on an error. It lasts until the next call.
const char *tin_save(struct TinVm *vm, TinObject root);

// `LoadObjects` from text. `replace` may be 0. Returns the new root, or 0 on an error.
TinObject tin_load(struct TinVm *vm, const char *saved, TinObject replace);

// Makes a VM with the built-ins, a fixed random seed, the default limits and no access to files.
struct TinVm *tin_new(void);

// Ends a VM. Native destructors run, and no `OnDestroy`. From a callback, it fails instead.
bool tin_free(struct TinVm *vm);

// Compiles hot code to machine code, or stops doing so. True if it will now: the library must
// have been built with the feature `jit`, and the platform must allow it.
bool tin_set_jit(struct TinVm *vm, bool is_on);

bool tin_set_seed(struct TinVm *vm, int32_t seed);

struct TinLimits tin_get_limits(struct TinVm *vm);

bool tin_set_limits(struct TinVm *vm, struct TinLimits limits);

// The bytes that count towards the memory limit.
size_t tin_memory_used(struct TinVm *vm);

struct TinInterrupt *tin_interrupt_new(struct TinVm *vm);

// Ends the script that is running, or else the next one that runs, with an error.
void tin_interrupt(const struct TinInterrupt *handle);

void tin_interrupt_free(struct TinInterrupt *handle);

// Lets one debugger at a time attach on 127.0.0.1, if it gives the token. It can then run any
// script. With the port 0 the system picks one, and with an empty token a random one is made.
// `address` takes both, and may be null.
bool tin_listen_for_debugger(struct TinVm *vm,
                             uint16_t port,
                             const char *token,
                             struct TinDebugAddress *address);

// Waits at most `seconds` until a debugger has attached and set its breakpoints. Returns 1 if one
// is attached, 0 if none is, or -1.
int32_t tin_wait_for_debugger(struct TinVm *vm, double seconds);

// Takes what scripts print, in place of standard output.
bool tin_on_print(struct TinVm *vm, TinPrintSink sink, void *user, TinRelease release);

// Takes the errors of scheduled calls, tasks, events and handlers, in place of standard error.
bool tin_on_error(struct TinVm *vm, TinErrorSink sink, void *user, TinRelease release);

// Lets scripts reach the files in a folder, and nothing outside it by `..` or by a link.
bool tin_set_root(struct TinVm *vm, const char *folder);

bool tin_set_loader(struct TinVm *vm, struct TinLoader loader);

// Compiles and runs text. `name` stands for it in diagnostics.
bool tin_exec(struct TinVm *vm, const char *name, const char *code);

// Runs text as a console does, and gives the value of its last expression as a `kind`. Text
// with no such value gives void. `result` may be null, here and everywhere.
bool tin_eval(struct TinVm *vm, const char *code, TinType kind, struct TinValue *result);

// Converts a value by Tin's own table.
bool tin_convert(struct TinVm *vm,
                 const struct TinValue *value,
                 TinType kind,
                 struct TinValue *result);

// Whether text stops in the middle of a statement, so that a console should read more.
bool tin_is_unfinished(const char *code);

// Runs a file, from the root folder or the loader.
bool tin_exec_file(struct TinVm *vm, const char *path);

// Takes a file's new definitions, and keeps the game's state. A mistake changes nothing.
bool tin_reload(struct TinVm *vm, const char *path);

// Reloads each file that is no longer as it was loaded. Returns how many took, or -1. A mistake
// goes to the error sink, once. It reads every file, so call it a few times a second at most.
int32_t tin_reload_changed(struct TinVm *vm);

// Advances the clock, runs what is due, and runs one frame.
bool tin_update(struct TinVm *vm, double ms);

// The clock, in milliseconds.
double tin_time(struct TinVm *vm);

// What the host has registered, as the text of a `.d.tin` file for `tin check` and editors. Like
// any result, it lasts until the next call.
const char *tin_declarations(struct TinVm *vm);

// Registers a global. Its memory must last as long as the VM.
bool tin_add_global(struct TinVm *vm, struct TinVariable variable);

// Registers a member of one of the host's classes.
bool tin_add_member(struct TinVm *vm, TinClass owner, struct TinVariable variable);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TINSCRIPT_H */
