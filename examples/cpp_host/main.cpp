// A C++ host with a frame loop, live reload and a console. It ends with its standard input.
//
//     cmake -S examples/cpp_host -B build && cmake --build build
//     build/cpp_host examples/cpp_host/scripts
//
// Type `base.floatvalue` or `child.Report();`, then edit scripts/game.tin and try again.

#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <tinscript.hpp>

#include "console.hpp"

namespace {

class CBase {
public:
    virtual ~CBase() = default;
    virtual std::string Kind() const { return "base"; }
    float Scale(float factor) { return floatvalue *= factor; }

    float floatvalue = 27;
    int intvalue = 33;
};

class CChild : public CBase {
public:
    std::string Kind() const override { return "child"; }

    std::string nickname = "junior";
};

constexpr std::chrono::milliseconds frame_length(16);
constexpr int frames_between_reloads = 15;

void register_classes(tin::Vm& vm) {
    vm.add_class<CBase>("CBase // What the game's objects share.")
        .member("floatvalue", &CBase::floatvalue)
        .member("intvalue", &CBase::intvalue)
        .method("Kind // Says which C++ class this is.", &CBase::Kind)
        .method("Scale(factor = 2) // Multiplies floatvalue.", &CBase::Scale);
    vm.add_class<CChild, CBase>("CChild").member("nickname", &CChild::nickname);
}

void run(const char* script_folder) {
    int frame = 0;
    tin::Vm vm;
    register_classes(vm);
    vm.global("gFrame // Frames since the start.", &frame);

    // An endless loop at the console is then an error, and the game goes on.
    tin::Limits limits = vm.limits();
    limits.seconds = 5;
    vm.set_limits(limits);

    vm.set_root(script_folder);
    vm.exec_file("game.tin");
    const auto on_frame = vm.function<void(float)>("OnFrame");

    std::string last_mistake;
    for (Console console; console.poll(vm); ++frame) {
        const auto frame_end = std::chrono::steady_clock::now() + frame_length;
        if (frame % frames_between_reloads == 0 && vm.reload_changed() > 0) {
            std::cout << "reloaded" << std::endl;
        }
        // A script that fails on every frame is reported once, and can be mended live.
        const tin::Result<> ran = on_frame.try_call(frame_length.count() / 1000.0f);
        const std::string mistake = ran ? "" : ran.error().what();
        if (!ran && mistake != last_mistake) std::cerr << mistake << '\n';
        last_mistake = mistake;
        if (auto updated = vm.try_update(frame_length.count()); !updated) {
            std::cerr << updated.error().what() << '\n';
        }
        std::this_thread::sleep_until(frame_end);
    }
}

}  // namespace

int main(int argc, char** argv) {
    try {
        run(argc > 1 ? argv[1] : "scripts");
    } catch (const tin::Error& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
