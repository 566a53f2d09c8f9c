// Each misuse of the C interface is an error, and leaves the VM usable.

#include <stdlib.h>

#include "check.h"

static const TinType one_int[] = {TIN_INT};
static const TinName no_name = {0};
static const TinName twice_name = {.name = "Twice"};
static int32_t number;
static int releases;
static TinValue out;

static void count_release(void* user) { ++*(int*)user; }
static bool do_nothing(TinCall* call) { return call != NULL; }
static bool fail_with_null(TinCall* call) { return tin_fail(call->vm, NULL); }
static bool free_own_vm(TinCall* call) { return tin_free(call->vm); }
static bool return_null(TinCall* call) { return tin_return(call->vm, NULL); }
static void* refuse_to_make(void* vm) { return tin_fail(vm, "out of parts"), NULL; }

static bool fail_silently(TinCall* call) {
    (void)call;
    return false;
}

static void use_vm_from_sink(void* user, const char* line, size_t size) {
    TinVm* vm = user;
    (void)line, (void)size;
    CHECK_FAILS("cannot be used from a sink", tin_update(vm, 1));
    CHECK_FAILS("cannot be freed", tin_free(vm));
    ++number;
}

static void null_vm(void) {
    TinVm* vm = NULL;
    const TinNative native = {"F", .function = do_nothing, .user = &releases,
                              .release = count_release};
    const TinVariable variable = {"v", TIN_INT, .user = &releases, .release = count_release};
    const char* const parents[] = {"B"};
    TinPicture picture;
    CHECK_CONTAINS(last_message(vm), "the VM is a null pointer");
    CHECK(!tin_add_class(vm, (TinClassInfo){"C", .user = &releases, .release = count_release}));
    CHECK(!tin_add_constant(vm, "c", &INT(1)));
    CHECK(!tin_add_function(vm, native));
    CHECK(!tin_add_global(vm, variable));
    CHECK(!tin_add_member(vm, 1, variable));
    CHECK(!tin_add_method(vm, 1, native));
    CHECK(!tin_call(vm, "F", NULL, 0, TIN_INT, &out));
    CHECK(!tin_call_method(vm, 1, "F", NULL, 0, TIN_INT, &out));
    CHECK(!tin_cancel(vm, 1));
    CHECK(!tin_connect(vm, twice_name, native));
    CHECK(!tin_convert(vm, &INT(1), TIN_INT, &out));
    CHECK(!tin_create(vm, "C", NULL));
    CHECK(!tin_data_of(vm, 1, 1));
    CHECK(!tin_declarations(vm));
    CHECK(!tin_declare_property(vm, "C", "p", &INT(1), TIN_OPEN));
    CHECK(!tin_destroy(vm, 1));
    CHECK(!tin_disconnect(vm, 1));
    CHECK(!tin_draw(vm, &picture));
    CHECK(!tin_eval(vm, "1", TIN_INT, &out));
    CHECK(!tin_exec(vm, "a", ""));
    CHECK(!tin_exec_file(vm, "a"));
    CHECK(!tin_fail(vm, "why"));
    CHECK(!tin_find_object(vm, "a"));
    CHECK(!tin_fire(vm, twice_name, NULL, 0));
    CHECK(tin_free(vm));
    CHECK(!tin_function_call(vm, NULL, 0, NULL, 0, &out));
    CHECK(!tin_function_new(vm, "F", false, NULL, 0, TIN_VOID));
    CHECK(!tin_get_global(vm, "g", TIN_INT, &out));
    CHECK(!tin_get_limits(vm).call_depth);
    CHECK(!tin_get_member(vm, 1, "m", TIN_INT, &out));
    CHECK(!tin_interrupt_new(vm));
    CHECK(!tin_is_alive(vm, 1));
    CHECK(!tin_link(vm, "A", parents, 1));
    CHECK(!tin_list_objects(vm, "A", &out));
    CHECK(!tin_load(vm, "{}", 0));
    CHECK(!tin_memory_used(vm));
    CHECK(!tin_object_of(vm, 1, &number));
    CHECK(!tin_on_withdraw(vm, 1, NULL));
    CHECK(!tin_object_with_id(vm, 1));
    CHECK(!tin_on_error(vm, NULL, &releases, count_release));
    CHECK(!tin_on_print(vm, NULL, &releases, count_release));
    CHECK(!tin_register_object(vm, 1, "a", &number));
    CHECK(!tin_reload(vm, "a"));
    CHECK(tin_reload_changed(vm) == -1);
    CHECK(!tin_return(vm, &INT(1)));
    CHECK(!tin_save(vm, 1));
    CHECK(!tin_schedule(vm, twice_name, 1, false, NULL, 0));
    CHECK(!tin_set_global(vm, "g", &INT(1)));
    CHECK(!tin_set_jit(vm, true));
    CHECK(!tin_set_key(vm, 'a', true));
    CHECK(!tin_set_limits(vm, (TinLimits){0}));
    CHECK(!tin_set_loader(vm, (TinLoader){.user = &releases, .release = count_release}));
    CHECK(!tin_set_member(vm, 1, "m", &INT(1)));
    CHECK(!tin_set_mouse(vm, 0, 0));
    CHECK(!tin_set_root(vm, "."));
    CHECK(!tin_set_seed(vm, 1));
    CHECK(!tin_listen_for_debugger(vm, 0, "", NULL));
    CHECK(tin_wait_for_debugger(vm, 0) == -1);
    CHECK(tin_time(vm) == 0);
    CHECK(!tin_update(vm, 1));
    CHECK(releases == 9);

    tin_function_free(NULL);
    tin_interrupt(NULL);
    tin_interrupt_free(NULL);
    CHECK(!tin_is_unfinished(NULL) && !tin_key_code(NULL));
}

#define CHECK_NULL(call) CHECK_FAILS("null pointer", call)

static void null_arguments(TinVm* vm, TinClass box, TinObject object, const TinFunction* twice) {
    const TinNative unnamed = {.function = do_nothing}, empty = {.declaration = "F"};
    CHECK_NULL(tin_add_class(vm, (TinClassInfo){0}));
    CHECK_NULL(tin_add_constant(vm, NULL, &INT(1)));
    CHECK_NULL(tin_add_constant(vm, "c", NULL));
    CHECK_NULL(tin_add_function(vm, unnamed));
    CHECK_NULL(tin_add_function(vm, empty));
    CHECK_NULL(tin_add_function(vm, (TinNative){"F", NULL, 1, .function = do_nothing}));
    CHECK_NULL(tin_add_global(vm, (TinVariable){NULL, TIN_INT, .place = (size_t)&number}));
    CHECK_NULL(tin_add_global(vm, (TinVariable){"g", TIN_INT, .place = 0}));
    CHECK_NULL(tin_add_member(vm, box, (TinVariable){.kind = TIN_INT}));
    CHECK_NULL(tin_add_method(vm, box, unnamed));
    CHECK_NULL(tin_add_method(vm, box, empty));
    CHECK_NULL(tin_call(vm, NULL, NULL, 0, TIN_INT, &out));
    CHECK_NULL(tin_call(vm, "Twice", NULL, 1, TIN_INT, &out));
    CHECK_NULL(
        tin_call(vm, "Twice", &(TinValue){TIN_STRING, {.text = {NULL, 2}}}, 1, TIN_INT, &out));
    CHECK_NULL(tin_call_method(vm, object, NULL, NULL, 0, TIN_INT, &out));
    CHECK_NULL(tin_call_method(vm, object, "Open", NULL, 1, TIN_INT, &out));
    CHECK_NULL(tin_connect(vm, twice_name, empty));
    CHECK_FAILS("ripple", tin_connect(vm, no_name, unnamed));
    CHECK_NULL(tin_convert(vm, NULL, TIN_INT, &out));
    CHECK_NULL(tin_convert(vm, &(TinValue){TIN_ARRAY, {.list = {NULL, 2, NULL}}}, TIN_ANY, &out));
    CHECK_NULL(tin_convert(vm, &(TinValue){TIN_TABLE, {.list = {NULL, 2, NULL}}}, TIN_ANY, &out));
    CHECK_NULL(tin_convert(vm, &(TinValue){TIN_STRUCT, {.list = {NULL, 0, NULL}}}, TIN_ANY, &out));
    CHECK_NULL(tin_create(vm, NULL, "a"));
    CHECK_NULL(tin_declare_property(vm, NULL, "p", &INT(1), TIN_OPEN));
    CHECK_NULL(tin_declare_property(vm, "Box", NULL, &INT(1), TIN_OPEN));
    CHECK_NULL(tin_declare_property(vm, "Box", "p", NULL, TIN_OPEN));
    CHECK_NULL(tin_draw(vm, NULL));
    CHECK_NULL(tin_eval(vm, NULL, TIN_INT, &out));
    CHECK_NULL(tin_exec(vm, NULL, ""));
    CHECK_NULL(tin_exec(vm, "a", NULL));
    CHECK_NULL(tin_exec_file(vm, NULL));
    CHECK_NULL(tin_find_object(vm, NULL));
    CHECK_NULL(tin_fire(vm, twice_name, NULL, 1));
    CHECK_FAILS("ripple", tin_fire(vm, no_name, NULL, 0));
    CHECK_NULL(tin_function_call(vm, NULL, 0, NULL, 0, &out));
    CHECK_NULL(tin_function_call(vm, twice, 0, NULL, 1, &out));
    CHECK_NULL(tin_function_new(vm, NULL, false, NULL, 0, TIN_VOID));
    CHECK_NULL(tin_function_new(vm, "Twice", false, NULL, 1, TIN_VOID));
    CHECK_NULL(tin_get_global(vm, NULL, TIN_INT, &out));
    CHECK_NULL(tin_get_member(vm, object, NULL, TIN_INT, &out));
    CHECK_NULL(tin_link(vm, NULL, (const char*[]){"Box"}, 1));
    CHECK_NULL(tin_link(vm, "A", NULL, 1));
    CHECK_NULL(tin_link(vm, "A", (const char*[]){NULL}, 1));
    CHECK_NULL(tin_list_objects(vm, NULL, &out));
    CHECK_NULL(tin_load(vm, NULL, 0));
    CHECK_NULL(tin_object_of(vm, box, NULL));
    CHECK_NULL(tin_on_error(vm, NULL, NULL, NULL));
    CHECK_NULL(tin_on_print(vm, NULL, NULL, NULL));
    CHECK_NULL(tin_register_object(vm, box, "a", NULL));
    CHECK_NULL(tin_reload(vm, NULL));
    CHECK_NULL(tin_schedule(vm, twice_name, 1, false, NULL, 1));
    CHECK_FAILS("name", tin_schedule(vm, no_name, 1, false, NULL, 0));
    CHECK_NULL(tin_set_global(vm, NULL, &INT(1)));
    CHECK_NULL(tin_set_global(vm, "level", NULL));
    CHECK_NULL(tin_set_loader(vm, (TinLoader){0}));
    CHECK_NULL(tin_set_member(vm, object, NULL, &INT(1)));
    CHECK_NULL(tin_set_member(vm, object, "size", NULL));
    CHECK_NULL(tin_set_root(vm, NULL));

    CHECK_WORKS(tin_call(vm, "Twice", &INT(1), 1, TIN_INT, NULL));
    CHECK_WORKS(tin_call_method(vm, object, "Open", &INT(1), 1, TIN_INT, NULL));
    CHECK_WORKS(tin_convert(vm, &INT(1), TIN_STRING, NULL));
    CHECK_WORKS(tin_eval(vm, "1", TIN_INT, NULL));
    CHECK_WORKS(tin_function_call(vm, twice, 0, &INT(1), 1, NULL));
    CHECK_WORKS(tin_get_global(vm, "level", TIN_INT, NULL));
    CHECK_WORKS(tin_get_member(vm, object, "size", TIN_INT, NULL));
    CHECK_WORKS(tin_list_objects(vm, "Box", NULL));
}

static void missing_object(TinVm* vm, TinClass box, TinObject object) {
    const char* missing = "Unable to find object";
    const TinName open = {"Open", object, NULL}, changed = {"Changed", object, NULL};
    TinFunction* method = tin_function_new(vm, "Open", true, one_int, 1, TIN_INT);
    CHECK(!tin_is_alive(vm, object));
    CHECK_FAILS(missing, tin_function_call(vm, method, object, &INT(1), 1, &out));
    CHECK_FAILS(missing, tin_call_method(vm, object, "Open", &INT(1), 1, TIN_INT, &out));
    CHECK_FAILS(missing, tin_call(vm, "SizeOf", &OBJECT(object), 1, TIN_INT, &out));
    CHECK_FAILS(missing, tin_data_of(vm, object, box));
    CHECK_FAILS(missing, tin_destroy(vm, object));
    CHECK_FAILS(missing, tin_get_member(vm, object, "size", TIN_INT, &out));
    CHECK_FAILS(missing, tin_set_member(vm, object, "size", &INT(1)));
    CHECK_FAILS(missing, tin_save(vm, object));
    if (object != 0) {
        CHECK_FAILS(missing, tin_schedule(vm, open, 1, false, &INT(1), 1));
        CHECK_FAILS(missing, tin_connect(vm, changed, (TinNative){.function = do_nothing}));
        CHECK_FAILS(missing, tin_fire(vm, changed, &STRING("size"), 1));
    }
    tin_function_free(method);
}

static void wrong_types_and_counts(TinVm* vm, TinClass box, TinObject object,
                                   const TinFunction* twice) {
    const TinValue three[] = {INT(1), INT(2), INT(3)},
                   list = {TIN_ARRAY, {.list = {three, 3, NULL}}};
    TinValue endless = {TIN_ARRAY, {.list = {&endless, 1, NULL}}};
    CHECK(tin_call(vm, "Twice", NULL, 0, TIN_INT, &out) && out.data.integer == 0);
    CHECK_FAILS("argument", tin_call(vm, "Twice", three, 3, TIN_INT, &out));
    CHECK_FAILS("argument", tin_function_call(vm, twice, 0, three, 3, &out));
    CHECK_FAILS("argument",
                tin_function_new(vm, "Twice", false, (TinType[]){TIN_INT, TIN_INT}, 2, TIN_INT));
    CHECK_FAILS("cannot have", tin_call(vm, "Twice", three, SIZE_MAX, TIN_INT, &out));
    CHECK_FAILS("cannot convert", tin_function_call(vm, twice, 0, &list, 1, &out));
    CHECK_FAILS("hashtable", tin_function_new(vm, "Twice", false, one_int, 1, TIN_TABLE));
    CHECK_FAILS("hashtable", tin_call(vm, "Twice", three, 1, TIN_TABLE, &out));
    CHECK_FAILS("cannot convert", tin_set_global(vm, "level", &list));
    CHECK_FAILS("cannot convert", tin_set_member(vm, object, "size", &list));
    CHECK_FAILS("Thrice", tin_function_new(vm, "Thrice", false, one_int, 1, TIN_INT));
    CHECK_FAILS("not a TinType", tin_eval(vm, "1", 99, &out));
    CHECK_FAILS("not the type of a value", tin_convert(vm, &(TinValue){.kind = 99}, TIN_INT, &out));
    CHECK_FAILS("not a TinEditMode", tin_declare_property(vm, "Box", "p", &INT(1), 9));
    CHECK_FAILS("not a class", tin_data_of(vm, object, box + 1));
    CHECK_FAILS("not a class", tin_on_withdraw(vm, box + 1, NULL));
    CHECK_FAILS("not a class", tin_register_object(vm, 0, NULL, &number));
    CHECK_FAILS("already", tin_register_object(vm, box, NULL, &number));
    CHECK_FAILS("is not of the class Box",
                tin_data_of(vm, tin_create(vm, "CScriptObject", NULL), box));
    CHECK_FAILS("UTF-8", tin_exec(vm, "a", "\xff"));
    CHECK_FAILS("UTF-8", tin_convert(vm, &STRING("\xff"), TIN_STRING, &out));
    CHECK_FAILS("256", tin_convert(vm, &endless, TIN_ANY, &out));
    CHECK_FAILS("", tin_load(vm, "not a save", 0));
    CHECK_FAILS("", tin_update(vm, -1));
    CHECK_FAILS("time limit", tin_set_limits(vm, (TinLimits){.seconds = -1}));

    TinVm* other = tin_new();
    CHECK(!tin_function_call(other, twice, 0, &INT(1), 1, &out));
    tin_free(other);
}

static bool run_as_native(TinVm* vm, bool (*function)(TinCall*)) {
    CHECK_WORKS(
        tin_add_function(vm, (TinNative){"Native", .result = TIN_INT, .function = function}));
    return tin_exec(vm, "native", "Native();");
}

static void bad_callbacks(TinVm* vm) {
    CHECK_FAILS("void", run_as_native(vm, do_nothing));
    CHECK_FAILS("cannot be freed", run_as_native(vm, free_own_vm));
    CHECK_NULL(run_as_native(vm, fail_with_null));
    CHECK_NULL(run_as_native(vm, return_null));
    CHECK_FAILS("did not say why", run_as_native(vm, fail_silently));
    CHECK_FAILS("outside a native", tin_return(vm, &INT(5)));
    CHECK_WORKS(tin_add_class(vm, (TinClassInfo){"Kit", .create = refuse_to_make, .user = vm}));
    CHECK_FAILS("out of parts", tin_create(vm, "Kit", NULL));
    number = 0;
    CHECK(tin_on_print(vm, use_vm_from_sink, vm, NULL) && tin_exec(vm, "sink", "Print(1);"));
    CHECK(number == 1);
}

static bool get_nothing(void* user, void* data, size_t index, TinValue* value) {
    (void)user, (void)data, (void)index, (void)value;
    return false;
}

static bool set_nothing(void* user, void* data, size_t index, const TinValue* value) {
    (void)user, (void)data, (void)index, (void)value;
    return true;
}

static void use_vm_from_release(void* user) {
    TinVm* vm = user;
    CHECK_FAILS("a `release`", tin_exec(vm, "release", "Print(1);"));
    ++releases;
}

static void bad_variables_and_releases(TinVm* vm, TinClass box) {
    CHECK_FAILS("type cannot change", tin_exec(vm, "wider", "class Box { vector3f size; }"));
    CHECK_FAILS("`set` needs `get`",
                tin_add_member(vm, box, (TinVariable){"hint", TIN_INT, .set = set_nothing}));
    CHECK_WORKS(tin_add_global(vm, (TinVariable){"silent", TIN_INT, .get = get_nothing}));
    CHECK_FAILS("did not say why", tin_exec(vm, "get", "Print(silent);"));
    releases = 0;
    CHECK_WORKS(tin_on_print(vm, use_vm_from_sink, vm, use_vm_from_release));
    CHECK_WORKS(tin_on_print(vm, use_vm_from_sink, vm, NULL));
    CHECK(releases == 1);
}

static TinClass crate;

static void* make_crate(void* user) { return (void)user, malloc(1); }

static void free_crate(void* vm, void* data) {
    CHECK(shows(vm, "'from the destructor'", "from the destructor"));
    free(data);
}

static bool break_crate(TinCall* call) {
    TinObject object = call->args[0].data.object;
    return tin_data_of(call->vm, object, crate) && tin_destroy(call->vm, object) &&
           tin_eval(call->vm, "'from the native'", TIN_STRING, &call->result);
}

static bool ask_for_text(TinCall* call) {
    call->result = INT(shows(call->vm, "'inner'", "inner"));
    return true;
}

static void results_outlast_those_of_callbacks(TinVm* vm) {
    static const TinType one_object[] = {TIN_OBJECT};
    crate = tin_add_class(
        vm, (TinClassInfo){"Crate", .create = make_crate, .destroy = free_crate, .user = vm});
    CHECK_WORKS(tin_add_function(
        vm, (TinNative){"Break", one_object, 1, .result = TIN_STRING, .function = break_crate}));
    CHECK(shows(vm, "Break(create Crate())", "from the native"));

    CHECK_WORKS(
        tin_add_function(vm, (TinNative){"Ask", .result = TIN_INT, .function = ask_for_text}));
    CHECK_WORKS(tin_exec(vm, "structs",
                         "struct Part { int asked = Ask(); }\n"
                         "struct Whole { Part part; string label = 'the outer text'; }\n"
                         "bool IsWhole(Part part, string label) { return label == Whole().label; }"));
    const TinValue* fields = eval(vm, "Whole()", TIN_ANY).data.list.items;
    const TinValue args[] = {fields[1], fields[3]};
    CHECK_WORKS(tin_call(vm, "IsWhole", args, 2, TIN_INT, &out));
    CHECK(out.data.integer == 1);
}

int main(void) {
    null_vm();

    TinVm* vm = tin_new();
    CHECK(tin_last_error(vm) == NULL);
    TinClass box = tin_add_class(vm, (TinClassInfo){.name = "Box"});
    CHECK_WORKS(tin_add_member(vm, box, (TinVariable){"size", TIN_INT, .place = 0}));
    CHECK_WORKS(tin_exec(vm, "setup",
                         "int level;\n"
                         "int Twice(int n) { return n * 2; }\n"
                         "int SizeOf(object box) { return box.size; }\n"
                         "int Box::Open(int n) { return n; }"));
    TinFunction* twice = tin_function_new(vm, "Twice", false, one_int, 1, TIN_INT);
    TinObject dead = tin_register_object(vm, box, NULL, &number);
    CHECK_WORKS(tin_destroy(vm, dead));
    TinObject object = tin_register_object(vm, box, NULL, &number);

    null_arguments(vm, box, object, twice);
    missing_object(vm, box, 0);
    missing_object(vm, box, dead);
    missing_object(vm, box, 0x1234567812345678);
    wrong_types_and_counts(vm, box, object, twice);
    bad_callbacks(vm);
    bad_variables_and_releases(vm, box);
    results_outlast_those_of_callbacks(vm);
    CHECK(eval_int(vm, "Twice(21)") == 42);

    TinInterrupt* interrupt = tin_interrupt_new(vm);
    tin_free(vm);
    tin_function_free(twice);
    tin_interrupt(interrupt);
    tin_interrupt_free(interrupt);
    return finish();
}
