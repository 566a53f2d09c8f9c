#include <tinscript.hpp>

struct Counter {
    int add(int amount) { return total += amount; }
    int total = 40;
};

int main() {  // NOLINT(bugprone-exception-escape): an error should end it
    tin::Vm vm;
    vm.add_class<Counter>("Counter").member("total", &Counter::total).method("Add", &Counter::add);
    vm.exec("consumer", "object counter = create Counter(); counter.Add(2); Print(counter.total);");
}
