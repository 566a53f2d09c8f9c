// Errors, exceptions, limits and threads.

#include <array>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

namespace {

void errors_have_a_place_and_a_stack() {
    tin::Vm vm;
    const tin::Error mistake = ERROR_OF(vm.exec("bad.tin", "\nint x = ;"));
    CHECK(mistake.kind() == tin::ErrorKind::Compile && mistake.file() == "bad.tin");
    CHECK(mistake.line() == 2 && mistake.column() == 9);
    CHECK_CONTAINS(mistake.what(), "int x = ;");

    vm.exec("sum.tin", "int Inner(int n) { return 1 / n; }\nint Outer() { return Inner(0) + 1; }");
    const tin::Error error = ERROR_OF(vm.call("Outer"));
    CHECK(error.kind() == tin::ErrorKind::Runtime && error.line() == 1);
    CHECK(error.stack().find("Inner") < error.stack().find("Outer"));
    CHECK_CONTAINS(error.stack().c_str(), "Outer");

    vm.function("Through", [&] { vm.call("Outer"); });
    const tin::Error nested = ERROR_OF(vm.exec("top.tin", "Through();"));
    CHECK(nested.message() == error.message() && nested.file() == "sum.tin");
    vm.function("Recover", [&] { return vm.try_call<int>("Outer").value_or(-1); });
    CHECK(vm.eval<int>("Recover()") == -1);
}

struct Unmakeable {
    Unmakeable() { throw std::runtime_error("out of parts"); }
};

struct Unbreakable {
    ~Unbreakable() noexcept(false) { throw std::runtime_error("expected by the test"); }
};

void exceptions_stay_in_the_host() {
    tin::Vm vm;
    vm.function("Standard", [](const std::string& text) -> int { throw std::out_of_range(text); });
    vm.function("Own", [] { throw tin::Error("my own"); });
    vm.function("Odd", [] { throw 5; });
    vm.add_class<Unmakeable>("Unmakeable");
    vm.add_class<Unbreakable>("Unbreakable");
    const tin::Error error = ERROR_OF(vm.exec("throw.tin", "\nStandard(\"too far\");"));
    CHECK(error.message() == "too far" && error.file() == "throw.tin" && error.line() == 2);
    CHECK_THROWS("my own", vm.eval("Own()"));
    CHECK_THROWS("unknown type", vm.eval("Odd()"));
    CHECK_THROWS("out of parts", vm.eval("create Unmakeable()"));
    CHECK(vm.list_objects("Unmakeable").empty());
    vm.eval("destroy create Unbreakable();");

    int calls = 0;
    auto complain = [&](auto&&) {
        ++calls;
        throw std::runtime_error("expected by the test");
    };
    vm.on_print(complain);
    vm.on_error(complain);
    vm.set_loader([&](const std::string& path) { return complain(path), std::nullopt; });
    vm.connect("Quake", [] { throw 5; });
    vm.eval("Print(1);");
    vm.fire("Quake");
    CHECK(calls == 2);
    CHECK_THROWS("a.tin", vm.exec_file("a.tin"));
    CHECK(vm.eval<int>("1 + 1") == 2);
}

void sinks_cannot_use_the_vm() {
    tin::Vm vm;
    const tin::Object object = vm.create("CScriptObject");
    vm.on_print([&](std::string_view) { CHECK_THROWS("from a sink", vm.withdraw(object)); });
    vm.eval("Print(1);");
    CHECK(vm.is_alive(object));
    CHECK_THROWS("null pointer", vm.on_print(nullptr));
    CHECK_THROWS("null pointer", vm.on_error(nullptr));
    CHECK_THROWS("null pointer", vm.set_loader(nullptr));
    CHECK_THROWS("null pointer", vm.eval(nullptr));
}

void limits_pass_through_natives() {
    tin::Vm vm;
    vm.function("Run", [&](const tin::FunctionRef& function) { vm.call(function); });
    vm.function("Attempt", [&](const tin::FunctionRef& function) { return vm.try_call(function); });
    vm.exec("limits", R"(
        void Spin() { while (true) {} }
        void Grow() { string text = "x"; while (true) text = StringCat(text, text); }
        void Bounce() { Run(Bounce); }
    )");
    CHECK(ERROR_OF(vm.call("Bounce")).kind() == tin::ErrorKind::DepthLimit);

    vm.function("Started", [interrupt = vm.interrupt_handle()] {
        std::thread([&] { interrupt.interrupt(); }).join();
    });
    vm.eval("void Stuck() { Started(); Spin(); }");
    CHECK(ERROR_OF(vm.eval("Run(Stuck)")).kind() == tin::ErrorKind::Interrupted);
    CHECK(ERROR_OF(vm.eval("Attempt(Stuck)")).kind() == tin::ErrorKind::Interrupted);

    const tin::Limits usual = vm.limits();
    tin::Limits limits = usual;
    limits.memory_bytes = vm.memory_used() + 100000;
    vm.set_limits(limits);
    CHECK(ERROR_OF(vm.eval("Run(Grow)")).kind() == tin::ErrorKind::MemoryLimit);
    limits.seconds = 0.02;
    vm.set_limits(limits);
    CHECK(ERROR_OF(vm.eval("Run(Spin)")).kind() == tin::ErrorKind::TimeLimit);
    vm.set_limits(usual);
    CHECK(vm.eval<int>("1 + 1") == 2);
}

void handles_outlive_what_they_name() {
    tin::Function<int(int)> twice;
    tin::Interrupt interrupt;
    CHECK(!twice);
    CHECK_THROWS("empty", twice(1));
    {
        tin::Vm vm;
        vm.eval("int Twice(int n) { return n * 2; }");
        twice = vm.function<int(int)>("Twice");
        interrupt = vm.interrupt_handle();
        vm.eval("string Twice(string n) { return StringCat(n, n); }");
        CHECK(twice(4) == 44);

        vm.function("Once", [&vm, text = std::string(100, 'x')] {
            vm.function("Once", [] { return std::string("second"); });
            return text;
        });
        CHECK(vm.eval<std::string>("Once()").size() == 100);
        CHECK(vm.eval<std::string>("Once()") == "second");
    }
    CHECK_THROWS("the VM has ended", twice(1));
    interrupt.interrupt();
}

void eight_threads_run_at_once() {
    struct Counter {
        int total = 0;
    };
    std::array<int, 8> totals{};
    std::vector<std::thread> threads;
    for (int index = 0; index < 8; ++index) {
        threads.emplace_back([index, &totals] {
            tin::Vm vm;
            vm.set_jit(index % 2 == 0);
            vm.function("Step", [index] { return index; });
            vm.add_class<Counter>("Counter").member("total", &Counter::total);
            vm.exec(
                "count",
                "object c = create Counter(); for (int i = 0; i < 2000; i++) c.total += Step();");
            totals[index] = vm.get_global<Counter&>("c").total;
        });
    }
    for (std::thread& thread : threads) thread.join();
    for (int index = 0; index < 8; ++index) CHECK(totals[index] == index * 2000);
}

}  // namespace

int main() {
    errors_have_a_place_and_a_stack();
    exceptions_stay_in_the_host();
    sinks_cannot_use_the_vm();
    limits_pass_through_natives();
    handles_outlive_what_they_name();
    eight_threads_run_at_once();
    return finish();
}
