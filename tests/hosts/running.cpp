// Files, time, ripples, drawing and input. It writes in the current folder, which must be empty.

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "check.h"

namespace fs = std::filesystem;

namespace {

void write(const fs::path& path, const char* text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
}

struct Actor {};

struct Turret : Actor {
    void Fire() { ++shots; }
    float range = 0;
    int shots = 0;
};

std::string played;
void PlaySound(const std::string& name) { played = name; }

void a_first_host() {
    write("scripts/level.tin", R"(
        int Turret::OnHit(float damage) { self.Fire(); PlaySound("clang"); return gGravity - damage; }
        void Patrol() { gGravity = 1; }
        create Turret("gun");
        schedule(0, 10, hash("Patrol"));
    )");
    float gravity = 20.5f;

    tin::Vm vm;
    vm.add_class<Turret, Actor>("Turret")
        .member("range", &Turret::range)
        .method("Fire", &Turret::Fire);
    vm.function("PlaySound", &PlaySound);
    vm.global("gGravity", &gravity);
    vm.set_root("scripts");
    vm.exec_file("level.tin");
    auto on_hit = vm.method<int(float)>("OnHit");
    Turret& turret = vm.data_of<Turret>(vm.find_object("gun"));
    int left = on_hit(turret, 12.5f);
    vm.update(16);

    CHECK(left == 8 && turret.shots == 1 && played == "clang" && gravity == 1);
}

void nothing_leaves_the_root() {
    write("game/root/inside.tin", "int Version() { return 1; }");
    write("game/outside.tin", "int escaped = 1;");
    tin::Vm vm;
    CHECK_THROWS("root", vm.exec_file("game/root/inside.tin"));
    CHECK_THROWS("missing", vm.set_root("game/missing"));
    vm.set_root("game/root");
    const char* leaves = "leaves the root";
    CHECK_THROWS(leaves, vm.exec_file("../outside.tin"));
    CHECK_THROWS(leaves, vm.exec_file(fs::absolute("game/outside.tin").string()));
    CHECK_THROWS(leaves, vm.reload("../outside.tin"));
    std::string reported;
    vm.on_error([&](const tin::Error& error) { reported = error.message(); });
    CHECK(!vm.eval<bool>("Exec(\"../outside.tin\")"));
    CHECK_CONTAINS(reported.c_str(), leaves);
    CHECK_THROWS(leaves, vm.eval("SaveObjects(create CScriptObject(), \"../saved.json\");"));
#ifndef _WIN32
    fs::create_symlink("../outside.tin", "game/root/link.tin");
    CHECK_THROWS(leaves, vm.exec_file("link.tin"));
#endif
    CHECK(!vm.try_get_global("escaped") && !fs::exists("game/saved.json"));

    vm.exec_file("inside.tin");
    const auto version = vm.function<int()>("Version");
    write("game/root/inside.tin", "int Version() { return 2; }");
    CHECK(version() == 1 && vm.reload_changed() == 1 && version() == 2);
}

void a_loader_serves_files() {
    std::map<std::string, std::string> files{{"main.tin", "int Version() { return 1; }"}};
    tin::Vm vm;
    vm.set_loader(
        [&](const std::string& path) {
            const auto found = files.find(path);
            return found == files.end() ? std::nullopt : std::optional(found->second);
        },
        [&](const std::string& path, std::string_view bytes) {
            files[path] = bytes;
            return true;
        });
    vm.exec_file("main.tin");
    CHECK_THROWS("other.tin", vm.exec_file("other.tin"));
    files["main.tin"] = "int Version() { return }";
    CHECK(ERROR_OF(vm.reload("main.tin")).kind() == tin::ErrorKind::Compile);
    files["main.tin"] = "int Version() { return 2; }";
    vm.reload("main.tin");
    CHECK(vm.call<int>("Version") == 2);
    vm.eval("SaveObjects(create CScriptObject(\"kept\"), \"slot.json\");");
    CHECK(vm.eval<std::string>("LoadObjects(\"slot.json\").GetObjectName()") == "kept");
}

void requests_and_ripples() {
    std::vector<std::string> log;
    tin::Vm vm;
    vm.on_print([&](std::string_view line) { log.emplace_back(line); });
    vm.on_error([&](const tin::Error& error) { log.push_back(error.file()); });
    vm.exec("bell.tin", R"(
        class Bell { ripple Rung(int times); }
        void Bell::Ring(int times) { self.Rung.Fire(6 / times); }
        void Say(string text) { Print(text); }
    )");
    const tin::Object bell = vm.create("Bell");
    const int proxy =
        vm.connect({bell, "Rung"}, [&](int times) { log.push_back(std::to_string(times)); });
    vm.connect(tin::Ripple::of_class("Bell", "Rung"), [&] { log.push_back("any"); });
    vm.schedule({bell, "Ring"}, 5, 2);
    vm.schedule({bell, "Ring"}, 6, 0);
    const int ticking = vm.repeat("Say", 10, "tick");
    vm.update(10);
    vm.update(10);
    vm.cancel(ticking);
    vm.update(10);
    vm.disconnect(proxy);
    vm.fire({bell, "Rung"}, 1);
    CHECK(log == std::vector<std::string>{"3", "any", "bell.tin", "tick", "tick", "any"});
    CHECK(vm.time() == 30);

    vm.set_seed(5);
    const float first = vm.eval<float>("Random()");
    vm.set_seed(5);
    CHECK(vm.eval<float>("Random()") == first);
    CHECK(tin::Vm::is_unfinished("if (true) {"));
}

void drawing_and_input() {
    tin::Vm vm;
    vm.exec("draw", R"(
        class Cursor : CInstance {}
        void Cursor::OnDraw() {
            if (IsKeyPressed(KeyCode_space)) DrawText(1, MousePosition(), "here", 0xFF00FF00);
        }
        create Cursor();
        SetBackground(0xFF000080);
        PolyWall.Template(0, 6);
        PolyWall.Regularize(0, 6);
        PolyWall.Layer(2).sWall();
    )");
    CHECK(vm.draw().commands.empty());
    vm.set_key(tin::key_code("space"), true);
    vm.set_mouse(3, 4);
    vm.update(16);
    const tin::Picture picture = vm.draw();
    CHECK(picture.background == 0xFF000080 && picture.wall_scale == 0.5f);
    CHECK(picture.wall_vertices.size() == 4 && picture.commands.size() == 1);
    for (const tin::WallVertex& vertex : picture.wall_vertices) CHECK(vertex.color == 0xFFFFFFFF);
    for (const tin::DrawCommand& command : picture.commands) {
        CHECK(command.shape == TIN_TEXT && command.position[1] == 4);
        CHECK_CONTAINS(command.text, "here");
    }
}

}  // namespace

int main() {
    a_first_host();
    nothing_leaves_the_root();
    a_loader_serves_files();
    requests_and_ripples();
    drawing_and_input();
    return finish();
}
