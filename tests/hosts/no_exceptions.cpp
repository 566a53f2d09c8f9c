// The `try_` forms, built with -fno-exceptions -fno-rtti.

#include <string>

#include "check.h"

static_assert(!TIN_HAS_EXCEPTIONS, "this host is built without exceptions");

namespace {

struct Actor {
    virtual ~Actor() = default;
    virtual int Speed() const { return 1; }
    std::string label;
};

struct Runner : Actor {
    int Speed() const override { return 9; }
};

tin::Result<int> halve(int number) {
    if (number % 2 != 0) return tin::Error("that is odd");
    return number / 2;
}

}  // namespace

int main() {
    tin::Vm vm;
    const auto actor = vm.try_add_class<Actor>("Actor");
    CHECK(actor && actor.value().try_method("Speed", &Actor::Speed));
    CHECK(actor.value().try_member("label", &Actor::label));
    CHECK(vm.try_add_class<Runner, Actor>("Runner") && !vm.try_add_class<Runner, Actor>("Again"));
    CHECK(vm.try_function("Halve", &halve));
    CHECK(
        vm.try_function("Find", [&](tin::Object object) { return vm.try_data_of<Actor>(object); }));
    CHECK(vm.try_exec("setup", "object runner = create Runner(); runner.label = \"fast\";"));

    CHECK(vm.try_eval<int>("Halve(Find(runner).Speed() + 1)").value() == 5);
    const auto odd = vm.try_eval<int>("\nHalve(3)");
    CHECK(!odd && odd.error().message() == "that is odd" && odd.error().line() == 2);
    CHECK(vm.try_exec("bad", "int = ;").error().kind() == tin::ErrorKind::Compile);

    const auto runner = vm.try_get_global<Runner&>("runner");
    CHECK(runner && runner.value().label == "fast");
    const auto speed = vm.try_method<int()>("Speed").value();
    CHECK(speed.try_call(runner.value()).value() == 9);
    CHECK(vm.try_destroy(runner.value()));
    CHECK(!speed.try_call(vm.get_global<tin::Object>("runner")));
    CHECK(!vm.try_function<void()>("Missing") && !tin::Function<void()>().try_call());
    CHECK(vm.try_function<int(int)>("Halve").value().try_call(3).value_or(-1) == -1);
    return finish();
}
