// What a C++ host's calls cost at two sizes. `../host.rs` is its twin.

#include <limits>
#include <string>
#include <tinscript.hpp>
#include <vector>

#include "timing.hpp"

namespace {

using Names = std::vector<std::string>;

std::vector<tin::Object> things(tin::Vm& vm, const Names& names) {
    std::vector<tin::Object> made;
    for (const auto& name : names) made.push_back(vm.create("Thing", name));
    return made;
}

std::vector<tin::Object> fill(tin::Vm& vm, tin::Object set, const Names& names) {
    auto made = things(vm, names);
    for (auto thing : made) vm.call_method<void>(set, "AddObject", thing);
    return made;
}

/// The best of five runs of a job that does its work once for each name.
template <class Job> double best_of_five(Job job, int count) {
    Names names;
    for (int i = 0; i < count; ++i) names.push_back("thing" + std::to_string(i));
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 5; ++round) {
        tin::Vm vm;
        vm.set_root("..");
        vm.exec_file("host.tin");
        const auto start = std::chrono::steady_clock::now();
        job(vm, names);
        const auto time = std::chrono::steady_clock::now() - start;
        best = std::min(best, std::chrono::duration<double, std::nano>(time).count() / count);
    }
    return best;
}

template <class Job> void report(const char* name, Job job) {
    std::printf("| %s | %.0f | %.0f |\n", name, best_of_five(job, 10000), best_of_five(job, 100000));
}

}  // namespace

int main() {
    std::puts("| ns each | 10,000 | 100,000 |");
    report("Call a built-in by name", [](tin::Vm& vm, const Names& names) {
        for (const auto& name : names) vm.call<int>("Hash", name);
    });
    report("Create, find and destroy", [](tin::Vm& vm, const Names& names) {
        things(vm, names);
        for (const auto& name : names) vm.destroy(vm.find_object(name));
    });
    report("Write and read a member by name", [](tin::Vm& vm, const Names& names) {
        const tin::Object thing = vm.create("Thing");
        for (std::size_t i = 0; i < names.size(); ++i) {
            vm.set_member(thing, "count", 1);
            vm.get_member<int>(thing, "count");
        }
    });
    report("Create, add to a set and remove", [](tin::Vm& vm, const Names& names) {
        const tin::Object set = vm.find_object("Set");
        for (auto thing : fill(vm, set, names)) vm.call_method<void>(set, "RemoveObject", thing);
    });
    report("Schedule and run", [](tin::Vm& vm, const Names& names) {
        for (std::size_t i = 0; i < names.size(); ++i) vm.schedule("Count", 1);
        vm.update(2);
        require(vm.get_global<int>("gCalls") == static_cast<int>(names.size()), "the calls");
    });
    report("Connect, fire and disconnect", [](tin::Vm& vm, const Names& names) {
        std::vector<int> ids(names.size());
        for (int& id : ids) id = vm.connect("Poked", [](int) {});
        vm.fire("Poked", 1);
        for (int id : ids) vm.disconnect(id);
    });
    report("An array element, in and out", [](tin::Vm& vm, const Names& names) {
        vm.call<std::vector<int>>("Echo", std::vector<int>(names.size(), 1));
    });
    report("Create, save and load", [](tin::Vm& vm, const Names& names) {
        const tin::Object group = vm.find_object("Group");
        fill(vm, group, names);
        vm.load(vm.save(group), group);
    });
}
