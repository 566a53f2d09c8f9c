// A game for a debugger to attach to. It prints its port and its token, and runs until its script
// calls Finish.
#include <chrono>
#include <iostream>
#include <thread>
#include <tinscript.hpp>

struct Turret {
    float range = 10;
};

int main(int count, char **args) {
    if (count != 2) {
        return 2;
    }
    tin::Vm vm;
    bool is_over = false;
    vm.add_class<Turret>("Turret").member("range", &Turret::range);
    vm.function("Finish", [&] { is_over = true; });
    vm.set_root(args[1]);
    vm.exec("set-up", "object gTurret = create Turret();");
    vm.exec_file("game.tin");

    const tin::DebugAddress address = vm.listen_for_debugger();
    std::cout << address.port << ' ' << address.token << std::endl;
    for (int frame = 0; !is_over; ++frame) {
        vm.exec("frame", "Frame(" + std::to_string(frame) + ");");
        vm.update(16);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}
