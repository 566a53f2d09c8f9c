// A C host: a function, a class, a script that uses both, and a few frames.
//
//     cc c_host.c $(pkg-config --cflags --libs tinscript) -o c_host

#include <stdio.h>
#include <stdlib.h>
#include <tinscript.h>

typedef struct {
    int32_t health;
} Monster;

static const char* const script = "int Monster::OnHit(int damage) {\n"
                                  "    self.health -= damage;\n"
                                  "    if (self.health <= 0) PlaySound(\"groan\");\n"
                                  "    return self.health;\n"
                                  "}\n"
                                  "void Dawn() { PlaySound(\"birds\", 0.5); }\n"
                                  "schedule(0, 40, hash(\"Dawn\"));\n"
                                  "create Monster(\"troll\");\n";

static void* make_monster(void* user) {
    Monster* monster = malloc(sizeof *monster);
    if (monster) {
        monster->health = 30;
    } else {
        tin_fail(user, "there is no memory for a monster");
    }
    return monster;
}

static void free_monster(void* user, void* monster) {
    (void)user;
    free(monster);
}

static bool play_sound(TinCall* call) {
    printf("playing %s at %.1f\n", call->args[0].data.text.data, call->args[1].data.real);
    return true;
}

static bool register_game(TinVm* vm) {
    static const TinType sound_params[] = {TIN_STRING, TIN_FLOAT};
    const TinNative sound = {.declaration = "PlaySound(name, volume = 1) // Plays a sound.",
                             .params = sound_params,
                             .count = 2,
                             .function = play_sound};
    const TinClassInfo info = {
        .name = "Monster", .create = make_monster, .destroy = free_monster, .user = vm};
    const TinVariable health = {
        .declaration = "health", .kind = TIN_INT, .place = offsetof(Monster, health)};
    const TinClass monster = tin_add_class(vm, info);
    return monster && tin_add_member(vm, monster, health) && tin_add_function(vm, sound);
}

static bool play(TinVm* vm) {
    const TinValue damage = {.kind = TIN_INT, .data.integer = 10};
    const TinObject troll = tin_find_object(vm, "troll");
    TinFunction* on_hit = tin_function_new(vm, "OnHit", true, &damage.kind, 1, TIN_INT);
    bool is_well = on_hit != NULL;
    for (int frame = 0; is_well && frame < 3; ++frame) {
        TinValue left;
        is_well = tin_function_call(vm, on_hit, troll, &damage, 1, &left) && tin_update(vm, 16);
        if (is_well) printf("the troll has %d left\n", left.data.integer);
    }
    tin_function_free(on_hit);
    return is_well;
}

int main(void) {
    TinVm* vm = tin_new();
    const bool has_worked = register_game(vm) && tin_exec(vm, "monsters", script) && play(vm);
    if (!has_worked) fprintf(stderr, "%s\n", tin_last_error(vm)->text);
    tin_free(vm);
    return has_worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
