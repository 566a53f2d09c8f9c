// The C interface, used as it should be.

#include <stdlib.h>

#include "check.h"

typedef struct {
    int32_t health;
    double mass;
    float position[3];
    int32_t slots[3];
    char label[16];
} Actor;

typedef struct {
    float range;
    Actor actor;
} Turret;

static int live_turrets, releases;

static void count_release(void* user) { ++*(int*)user; }

static void* make_turret(void* user) {
    (void)user;
    ++live_turrets;
    return calloc(1, sizeof(Turret));
}

static void free_turret(void* user, void* data) {
    (void)user;
    --live_turrets;
    free(data);
}

static void* turret_to_actor(void* data) { return &((Turret*)data)->actor; }

static bool add(TinCall* call) {
    call->result = INT(call->args[0].data.integer + call->args[1].data.integer);
    return true;
}

static bool count_arguments(TinCall* call) {
    char text[16];
    int size = snprintf(text, sizeof text, "%d given", (int)call->count);
    return tin_return(call->vm, &(TinValue){TIN_STRING, {.text = {text, (size_t)size}}});
}

static bool hurt(TinCall* call) {
    ((Actor*)call->data)->health -= call->args[0].data.integer;
    return true;
}

static bool explode(TinCall* call) {
    if (!tin_call_method(call->vm, call->object, "OnExplode", NULL, 0, TIN_VOID, NULL))
        return false;
    CHECK(!tin_is_alive(call->vm, call->object) && live_turrets == 1);
    call->result = FLOAT(((Turret*)call->data)->range);
    return true;
}

static bool get_label(void* user, void* data, size_t index, TinValue* value) {
    (void)user, (void)index;
    const char* label = ((Actor*)data)->label;
    *value = (TinValue){TIN_STRING, {.text = {label, strlen(label)}}};
    return true;
}

static bool set_label(void* vm, void* data, size_t index, const TinValue* value) {
    (void)index;
    Actor* actor = data;
    if (value->data.text.size >= sizeof actor->label) return tin_fail(vm, "the label is too long");
    memcpy(actor->label, value->data.text.data, value->data.text.size + 1);
    return true;
}

static bool accumulate(TinCall* call) {
    *(int*)call->user += call->args[0].data.integer;
    return true;
}

static void keep_line(void* user, const char* line, size_t size) {
    snprintf(user, 100, "%.*s", (int)size, line);
}

static void keep_error(void* user, const TinError* error) {
    snprintf(user, 100, "%s", error->message);
}

static bool read_source(void* user, const char* path, const char** bytes, size_t* size) {
    *bytes = *(const char**)user;
    *size = strlen(*bytes);
    return strcmp(path, "game.tin") == 0;
}

static const TinType two_ints[] = {TIN_INT, TIN_INT};

static void functions(TinVm* vm) {
    CHECK_WORKS(tin_add_function(vm, (TinNative){"Add(a, b = 10) // Adds.", two_ints, 2, false,
                                                 TIN_INT, add, &releases, count_release}));
    CHECK_WORKS(tin_add_function(vm, (TinNative){.declaration = "Count",
                                                 .is_variadic = true,
                                                 .result = TIN_STRING,
                                                 .function = count_arguments}));
    CHECK(eval_int(vm, "Add(1, 2) + Add(\"5\")") == 18);
    CHECK(shows(vm, "Count(1, 2.5, \"x\", true, 5, 6)", "6 given"));
    CHECK_CONTAINS(tin_declarations(vm), "/// Adds.\nint Add(int a, int b = 10)");

    TinValue result;
    CHECK_WORKS(tin_exec(vm, "twice", "int Twice(int n) { return n * 2; }"));
    TinFunction* twice = tin_function_new(vm, "Twice", false, two_ints, 1, TIN_INT);
    CHECK(tin_function_call(vm, twice, 0, &INT(4), 1, &result) && result.data.integer == 8);
    CHECK_WORKS(tin_exec(vm, "twice", "int Twice(int n) { return n * 20; }"));
    CHECK(tin_function_call(vm, twice, 0, &INT(4), 1, &result) && result.data.integer == 80);
    tin_function_free(twice);
    CHECK(tin_call(vm, "Twice", &STRING("1"), 1, TIN_FLOAT, &result) && result.data.real == 20);
    CHECK(tin_convert(vm, &STRING("12"), TIN_INT, &result) && result.data.integer == 12);
    CHECK(tin_is_unfinished("void F() {") && !tin_is_unfinished("F();"));
}

static void globals(TinVm* vm) {
    static float gravity = 9.5f;
    static int32_t scores[2];
    CHECK_WORKS(
        tin_add_global(vm, (TinVariable){"gGravity", TIN_FLOAT, .place = (size_t)&gravity}));
    CHECK_WORKS(
        tin_add_global(vm, (TinVariable){"gScores", TIN_INT, .count = 2, .place = (size_t)scores}));
    CHECK_WORKS(tin_add_constant(vm, "Team_Red", &INT(3)));
    CHECK_WORKS(tin_exec(vm, "globals", "gGravity *= 2; gScores[1] = Team_Red; hashtable loot;"));
    CHECK(gravity == 19 && scores[1] == 3);

    TinValue entries[] = {STRING("gold"), INT(30)}, table;
    CHECK_WORKS(tin_set_global(vm, "loot", &(TinValue){TIN_TABLE, {.list = {entries, 1, NULL}}}));
    CHECK_WORKS(tin_eval(vm, "loot[\"gold\"] += 5;", TIN_VOID, NULL));
    CHECK_WORKS(tin_get_global(vm, "loot", TIN_ANY, &table));
    CHECK(table.kind == TIN_TABLE && table.data.list.count == 1);
    CHECK(table.data.list.items[1].data.integer == 35);
}

static void classes(TinVm* vm) {
    TinClass actor = tin_add_class(vm, (TinClassInfo){.name = "Actor"});
    TinClass turret =
        tin_add_class(vm, (TinClassInfo){"Turret", "Actor", "Shoots.", make_turret, free_turret,
                                         turret_to_actor, &releases, count_release});
    const TinVariable members[] = {
        {"health", TIN_INT, .place = offsetof(Actor, health)},
        {"mass", TIN_FLOAT, .is_double = true, .mode = TIN_READONLY,
         .place = offsetof(Actor, mass)},
        {"position", TIN_VECTOR, .place = offsetof(Actor, position)},
        {"slots", TIN_INT, .count = 3, .place = offsetof(Actor, slots)},
        {"label", TIN_STRING, .get = get_label, .set = set_label, .user = vm},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; ++i)
        CHECK_WORKS(tin_add_member(vm, actor, members[i]));
    CHECK_WORKS(tin_add_member(
        vm, turret, (TinVariable){"range", TIN_FLOAT, .place = offsetof(Turret, range)}));
    CHECK_WORKS(tin_add_method(vm, actor, (TinNative){"Hurt", two_ints, 1, .function = hurt}));
    CHECK_WORKS(tin_add_method(vm, turret,
                               (TinNative){"Explode", .result = TIN_FLOAT, .function = explode}));
    CHECK_WORKS(tin_exec(vm, "classes",
                         "void Turret::OnExplode() { destroy self; }\n"
                         "object t = create Turret(\"gun\");\n"
                         "t.range = 4; t.health = 9; t.Hurt(2); t.slots[2] = 5;\n"
                         "t.position:y = 3; t.label = \"north\";"));

    TinObject gun = tin_find_object(vm, "gun");
    Turret* data = tin_data_of(vm, gun, turret);
    CHECK(data->range == 4 && data->actor.health == 7 && data->actor.slots[2] == 5);
    CHECK(data->actor.position[1] == 3 && strcmp(data->actor.label, "north") == 0);
    CHECK(tin_data_of(vm, gun, actor) == &data->actor &&
          tin_object_of(vm, actor, &data->actor) == gun);
    CHECK(tin_object_with_id(vm, tin_object_id(gun)) == gun);
    CHECK_FAILS("too long", tin_exec(vm, "label", "t.label = \"north by north-west\";"));
    CHECK_FAILS("readonly", tin_exec(vm, "mass", "t.mass = 1;"));
    CHECK(tin_set_member(vm, gun, "mass", &FLOAT(2.5f)) && data->actor.mass == 2.5);
    CHECK_FAILS("Actor", tin_create(vm, "Actor", NULL));

    TinValue value;
    gun = tin_load(vm, tin_save(vm, gun), gun);
    CHECK(tin_get_member(vm, gun, "health", TIN_INT, &value) && value.data.integer == 7);
    CHECK(tin_call_method(vm, gun, "Explode", NULL, 0, TIN_FLOAT, &value) && value.data.real == 4);
    CHECK(live_turrets == 0);

    Actor player = {.health = 50};
    TinObject owned = tin_register_object(vm, actor, "player", &player);
    CHECK_WORKS(tin_declare_property(vm, "Actor", "gold", &INT(6), TIN_OPEN));
    CHECK(eval_int(vm, "FindObject(\"player\").health + FindObject(\"player\").gold") == 56);
    CHECK(tin_list_objects(vm, "Actor", &value) && value.data.list.count == 1);
    CHECK_FAILS("is not of the class Turret", tin_data_of(vm, owned, turret));
    CHECK(tin_destroy(vm, owned) && !tin_is_alive(vm, owned));

    CHECK_WORKS(tin_link(vm, "Cannon", (const char*[]){"Turret"}, 1));
    CHECK(tin_create(vm, "Cannon", NULL) && live_turrets == 1);
}

static void events(TinVm* vm) {
    static char line[100], error[100];
    static int total;
    CHECK(tin_on_print(vm, keep_line, line, NULL) && tin_on_error(vm, keep_error, error, NULL));
    CHECK_WORKS(tin_exec(vm, "events", "void Say(int n) { Print(\"got \", 10 / n); }"));
    const TinName say = {.name = "Say"}, quake = {.name = "Quake"};
    CHECK_WORKS(tin_schedule(vm, say, 10, false, &INT(2), 1));
    CHECK_WORKS(tin_schedule(vm, say, 10, false, &INT(0), 1));
    CHECK_WORKS(tin_cancel(vm, tin_schedule(vm, say, 12, true, &INT(1), 1)));
    CHECK(tin_update(vm, 16) && tin_time(vm) == 16 && strcmp(line, "got 5") == 0);
    CHECK_CONTAINS(error, "zero");

    int32_t id = tin_connect(
        vm, quake,
        (TinNative){.params = two_ints, .count = 1, .function = accumulate, .user = &total});
    CHECK(tin_fire(vm, quake, &INT(3), 1) && tin_disconnect(vm, id));
    CHECK(tin_fire(vm, quake, &INT(4), 1) && total == 3);
}

static void reloading(TinVm* vm) {
    static const char* source = "int Version() { return 1; }";
    CHECK_WORKS(tin_set_loader(vm, (TinLoader){.read = read_source, .user = &source}));
    CHECK(tin_exec_file(vm, "game.tin") && tin_reload_changed(vm) == 0);
    source = "int Version() { return 2; }";
    CHECK(tin_reload_changed(vm) == 1 && eval_int(vm, "Version()") == 2);
    source = "int Version() { return }";
    CHECK(!tin_reload(vm, "game.tin") && tin_last_error(vm)->kind == TIN_ERROR_COMPILE);
    CHECK(eval_int(vm, "Version()") == 2);
}

static void drawing(TinVm* vm) {
    TinPicture picture;
    CHECK(tin_set_key(vm, tin_key_code("space"), true) && tin_set_mouse(vm, 3, 4) &&
          tin_update(vm, 16));
    CHECK_WORKS(tin_exec(
        vm, "draw",
        "if (IsKeyPressed(KeyCode_space)) DrawCircle(1, MousePosition(), 5, 0xFF00FF00);"));
    CHECK(tin_draw(vm, &picture) && picture.command_count == 1);
    CHECK(picture.commands[0].shape == TIN_CIRCLE && picture.commands[0].position[1] == 4);
}

int main(void) {
    TinVm* vm = tin_new();
    functions(vm);
    globals(vm);
    classes(vm);
    events(vm);
    reloading(vm);
    drawing(vm);
    CHECK(releases == 0 && tin_free(vm));
    CHECK(releases == 2 && live_turrets == 0);
    return finish();
}
