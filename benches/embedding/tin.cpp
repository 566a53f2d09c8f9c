// Tin through C and through C++, beside the timings of the peers on standard input.

#include <cmath>
#include <cstddef>
#include <iostream>
#include <string>
#include <tinscript.hpp>
#include <vector>

#include "timing.hpp"

namespace {

const char* const script = R"(
    int Sum(int a, int b) { return a + b; }
    int CallHost(int count) {
        int sum = 0;
        for (int i = 1; i <= count; i++) sum = Add(sum, 1);
        return sum;
    }
    int Read(int count) {
        object actor = FindObject("actor");
        int sum = 0;
        for (int i = 1; i <= count; i++) sum += actor.health;
        return sum;
    }
    int Write(int count) {
        object actor = FindObject("actor");
        for (int i = 1; i <= count; i++) actor.health = i;
        return actor.health;
    }
)";

class CHost {
public:
    explicit CHost(bool has_jit) : vm_(open(has_jit)) {
        const TinType ints[] = {TIN_INT, TIN_INT};
        tin_add_function(vm_, {"Add", ints, 2, false, TIN_INT, add_numbers, nullptr, nullptr});
        TinClassInfo info{};
        info.name = "Actor";
        const TinClass actor = tin_add_class(vm_, info);
        add_member(actor, "x", TIN_FLOAT, offsetof(Actor, x));
        add_member(actor, "y", TIN_FLOAT, offsetof(Actor, y));
        add_member(actor, "health", TIN_INT, offsetof(Actor, health));
        add_member(actor, "armor", TIN_INT, offsetof(Actor, armor));
        tin_register_object(vm_, actor, "actor", &actor_);
        require(tin_exec(vm_, "script", script), "the script");
        sum_ = tin_function_new(vm_, "Sum", false, ints, 2, TIN_INT);
    }

    ~CHost() {
        tin_function_free(sum_);
        tin_free(vm_);
    }

    int loop(const char* name, int count) {
        TinValue argument, result;
        set_int(argument, count);
        require(tin_call(vm_, name, &argument, 1, TIN_INT, &result), name);
        return result.data.integer;
    }

    int script_add(int a, int b) {
        TinValue args[2], result;
        set_int(args[0], a);
        set_int(args[1], b);
        require(tin_function_call(vm_, sum_, 0, args, 2, &result), "a call");
        return result.data.integer;
    }

    static void make_and_drop(bool has_jit) { tin_free(open(has_jit)); }

private:
    static TinVm* open(bool has_jit) {
        TinVm* vm = tin_new();
        tin_set_jit(vm, has_jit);
        return vm;
    }

    static void set_int(TinValue& value, int number) {
        value.kind = TIN_INT;
        value.data.integer = number;
    }

    static bool add_numbers(TinCall* call) {
        set_int(call->result, add(call->args[0].data.integer, call->args[1].data.integer));
        return true;
    }

    void add_member(TinClass owner, const char* name, TinType kind, std::size_t offset) {
        TinVariable member{};
        member.declaration = name;
        member.kind = kind;
        member.place = offset;
        tin_add_member(vm_, owner, member);
    }

    Actor actor_;
    TinVm* vm_;
    TinFunction* sum_ = nullptr;
};

class CppHost {
public:
    explicit CppHost(bool has_jit) {
        vm_.set_jit(has_jit);
        vm_.function("Add", &add);
        vm_.add_class<Actor>("Actor")
            .member("x", &Actor::x)
            .member("y", &Actor::y)
            .member("health", &Actor::health)
            .member("armor", &Actor::armor);
        vm_.register_object("actor", &actor_);
        vm_.exec("script", script);
        sum_ = vm_.function<int(int, int)>("Sum");
    }

    int loop(const char* name, int count) { return vm_.call<int>(name, count); }
    int script_add(int a, int b) { return sum_(a, b); }
    static void make_and_drop(bool has_jit) { tin::Vm().set_jit(has_jit); }

private:
    Actor actor_;
    tin::Vm vm_;
    tin::Function<int(int, int)> sum_;
};

struct Column {
    std::string name;
    Timings timings;
};

std::vector<Column> read_peers() {
    std::vector<Column> peers;
    for (Column peer{}; std::getline(std::cin >> std::ws, peer.name); peers.push_back(peer)) {
        for (double& nanoseconds : peer.timings) std::cin >> nanoseconds;
    }
    require(!peers.empty(), "reading the peers' timings");
    return peers;
}

void print_table(const std::vector<Column>& peers, const std::vector<Column>& ours) {
    std::printf("Nanoseconds each, and how many times as fast as the faster peer.\n\n%-18s", "");
    for (const Column& peer : peers) std::printf("%10s", peer.name.c_str());
    for (const Column& column : ours) std::printf("%19s", column.name.c_str());
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        std::printf("\n%-18s", jobs[job]);
        double best = HUGE_VAL;
        for (const Column& peer : peers) {
            std::printf("%10.1f", peer.timings[job]);
            best = std::min(best, peer.timings[job]);
        }
        for (const Column& column : ours) {
            std::printf("%11.1f %6.2fx", column.timings[job], best / column.timings[job]);
        }
    }
    std::puts("");
}

}  // namespace

int main() {
    const std::vector<Column> peers = read_peers();
    std::vector<Column> ours{{"Tin C", measure<CHost>(false)},
                             {"Tin C++", measure<CppHost>(false)}};
    if (tin::Vm().set_jit(true)) {
        ours.push_back({"Tin C, JIT", measure<CHost>(true)});
        ours.push_back({"Tin C++, JIT", measure<CppHost>(true)});
    } else {
        std::puts("This library has no JIT.");
    }
    print_table(peers, ours);
}
