// Every script type, through natives, calls and globals.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "check.h"

namespace game {
struct Vec3 {
    float x, y, z;
};

/// Tin cannot use this one in place.
struct Reversed {
    double up, north, east;
};
}  // namespace game

TIN_BIND_VECTOR(game::Vec3, x, y, z);
TIN_BIND_VECTOR(game::Reversed, east, north, up);

namespace {

enum class Team : std::uint8_t { Red = 1, Blue = 2 };

int add(int a, int b) noexcept { return a + b; }

/// Sends a value through a script function and a native, and back.
template <class T> bool survives(const std::string& type, const T& value) {
    tin::Vm vm;
    vm.function("Echo", [](const T& given) { return given; });
    vm.exec("relay", type + " Relay(" + type + " given) { return Echo(given); }");
    return vm.function<T(T)>("Relay")(value) == value;
}

void round_trips() {
    CHECK(survives("int", INT32_MIN));
    CHECK(survives("int", std::int64_t{-7}));
    CHECK(survives("int", 0xFF102030u));
    CHECK(survives("int", Team::Blue));
    CHECK(survives("float", 1.5));
    CHECK(survives("bool", true));
    CHECK(survives("string", std::string("longer than a small string, with \0 and é", 41)));
    CHECK(survives("vector3f", tin::Vector{1, 2, 3}));
    CHECK(survives("int[]", std::array<int, 2>{1, 2}));
    CHECK(survives("bool[]", std::vector<bool>{true, false}));
    CHECK(survives("string[]", std::vector<std::string>{"a", ""}));
    CHECK(survives("string[]", std::vector<std::string>{}));
    CHECK(survives("float[]", std::vector<double>{0.5}));
    CHECK(survives("function", tin::FunctionRef("Relay")));
    CHECK(survives("function", tin::FunctionRef()));
    CHECK(survives("ripple", tin::Ripple("Quake")));
    CHECK(survives("ripple", tin::Ripple::of_class("CScriptObject", "Changed")));
    CHECK(survives("hashtable", tin::Table{{{{"a"}, 1}, {{"b", "c"}, tin::Array{"x", "y"}}}}));
}

void signatures() {
    tin::Vm vm;
    vm.function("Add(a, b = 10) // Adds.", &add);
    vm.function("Next", [count = std::make_unique<int>(0)]() mutable { return ++*count; });
    vm.function("Wrapped", std::function<int(int, int)>(add));
    vm.function("Tail", [](std::string_view text) { return text.substr(1); });
    vm.function("Same", [](const char* text) { return text; });
    vm.function("Held", [](const std::string& text) -> const std::string& { return text; });
    vm.function("Join", [](tin::Vm& host, std::string text, const tin::Rest& rest) {
        for (const tin::Value& value : rest) text += host.convert<std::string>(value);
        return text;
    });
    vm.function("Flip", [](game::Vec3 v) { return game::Reversed{v.x, v.y, v.z}; });
    vm.function("Sum", [](int a, short b, long c, float d, double e, bool f) {
        return a + b + c + d + e + f;
    });
    vm.function("Apply", [&](const tin::FunctionRef& f, int n) { return vm.call<int>(f, n); });

    CHECK(vm.eval<int>("Add(1) + Wrapped(1, 2)") == 14);
    CHECK(vm.eval<int>("Next(); Next()") == 2);
    CHECK(vm.eval<std::string>("Held(Same(Tail(\"a string that lives on the heap\")))") ==
          " string that lives on the heap");
    CHECK(vm.eval<std::string>("Join(\"a\", 1, true)") == "a1true");
    CHECK(vm.eval<game::Vec3>("Flip(vector3f(1, 2, 3))").x == 3);
    CHECK(vm.eval<double>("Sum(1, 2, 3, 4, 5, true)") == 16);
    CHECK(vm.eval<int>("int Square(int n) { return n * n; } Apply(Square, 7)") == 49);
    CHECK(vm.call<std::string>("Join", "a", std::string("b"), std::string_view("c")) == "abc");
    CHECK_CONTAINS(vm.declarations().c_str(), "/// Adds.\nint Add(int a, int b = 10)");
}

void trees() {
    tin::Vm vm;
    vm.exec("trees", R"(
        struct Stats { int armor = 1; string[] tags; }
        Stats stats;
        hashtable bag;
        bag["stats"] = stats;
        int Crate::Weigh(int n) { return n + 1; }
        object crate = create Crate();
        function weigh = crate.Weigh;
    )");
    const auto bag = vm.get_global<tin::Table>("bag");
    CHECK(!bag.find("gold"));
    auto stats = bag.find("stats")->get<tin::Struct>();
    CHECK(stats.name == "Stats" && *stats.find("armor") == tin::Value(1));
    stats.fields[1].value = tin::Array{"iron"};
    vm.set_global("stats", stats);
    CHECK(vm.eval<std::string>("stats:tags[0]") == "iron");
    CHECK(vm.get_global<tin::Struct>("stats") == stats);

    vm.function("Echo", [](tin::Value value) { return value; });
    const auto crate = vm.get_global<tin::Object>("crate");
    const auto weigh = vm.get_global<tin::FunctionRef>("weigh");
    const tin::Array all{1,
                         2.5,
                         true,
                         "text",
                         tin::Vector{1, 2, 3},
                         crate,
                         weigh,
                         tin::Ripple(crate, "Changed"),
                         bag,
                         stats,
                         tin::Array{1, 2}};
    for (const tin::Value& value : all) CHECK(vm.call<tin::Value>("Echo", value) == value);
    CHECK(weigh.object == crate && vm.call<int>(weigh, 1) == 2);
    CHECK(vm.eval("int unused;").is_void());
    CHECK_THROWS("another type", tin::Value(1).get<float>());
}

void globals() {
    float gravity = 9.5f;
    double scale = 1;
    std::string title = "Tin";
    const int version = 3;
    const char* build = "debug";
    std::int16_t small = 0;
    Team team = Team::Red;
    int scores[3] = {};
    std::array<std::string, 2> names;
    game::Vec3 wind{};
    game::Reversed heading{};

    tin::Vm vm;
    vm.add_enum<Team>("Team", {{"Red", Team::Red}, {"Blue // The visitors.", Team::Blue}});
    vm.constant("kGreeting", "hello");
    vm.global("gGravity // Downwards.", &gravity);
    vm.global("gScale", &scale);
    vm.global("gTitle", &title);
    vm.global("gVersion", &version);
    vm.global("gBuild", &build);
    vm.global("gSmall", &small);
    vm.global("gTeam", &team);
    vm.global("gScores", &scores);
    vm.global("gNames", &names);
    vm.global("gWind", &wind);
    vm.global("gHeading", &heading);
    vm.exec("globals", R"(
        gGravity *= 2; gScale /= 4; gTitle = StringCat(gTitle, gVersion, gBuild); gSmall = -5;
        gTeam = Team_Blue; gScores[2] = 8; gNames[1] = kGreeting; gWind:y = 2; gHeading:x = 6;
    )");
    CHECK(gravity == 19 && scale == 0.25 && title == "Tin3debug" && small == -5);
    CHECK(team == Team::Blue && scores[2] == 8 && names[1] == "hello");
    CHECK(wind.y == 2 && heading.east == 6);
    CHECK(vm.get_global<std::vector<int>>("gScores") == std::vector<int>{0, 0, 8});
    CHECK_CONTAINS(vm.declarations().c_str(), "/// The visitors.\nconst int Team_Blue = 2;");

    CHECK_THROWS("written", vm.eval("gVersion = 4;"));
    CHECK_THROWS("written", vm.eval("gBuild = \"x\";"));
    CHECK_THROWS("40000 does not fit", vm.eval("gSmall = 40000;"));
    CHECK_THROWS("-1 does not fit", vm.eval("gTeam = -1;"));
    CHECK_THROWS("3", vm.eval("gScores[3] = 1;"));
    CHECK_THROWS("resize", vm.eval("gScores:push(1);"));
    CHECK_THROWS("null pointer", vm.global("gNone", static_cast<std::string*>(nullptr)));
    CHECK(small == -5 && team == Team::Blue);
}

void wrong_types() {
    tin::Vm vm;
    vm.function("Add", &add);
    vm.function("Huge", [] { return std::int64_t{1} << 40; });
    vm.function("Size", [](std::size_t size) { return size; });
    vm.function("Null", []() -> const char* { return nullptr; });
    vm.function("Count", [](const tin::Array& items) { return items.size(); });
    vm.function("Armor", [](const tin::Struct& stats) { return *stats.find("armor"); });
    CHECK_THROWS("argument", vm.eval("Add(1, 2, 3)"));
    CHECK_THROWS("argument", vm.call("Add", 1, 2, 3));
    CHECK_THROWS("hashtable", vm.call("Add", 1, tin::Table{}));
    CHECK_THROWS("argument", vm.function<int(int, int, int)>("Add"));
    CHECK_THROWS("Missing", vm.function<void()>("Missing"));
    CHECK_THROWS("does not fit in an int", vm.eval("Huge()"));
    CHECK_THROWS("-1 does not fit", vm.eval("Size(-1)"));
    CHECK_THROWS("null pointer", vm.eval("Null()"));
    CHECK_THROWS("null pointer", vm.function("None", static_cast<void (*)()>(nullptr)));
    CHECK_THROWS("expected an array, found an int", vm.eval("Count(1)"));
    CHECK_THROWS("expected a struct, found a string", vm.eval("Armor(\"x\")"));
    CHECK_THROWS("expected an int, found void", vm.eval<int>("int unused;"));
    CHECK_THROWS("expected 2 elements, found 1", vm.convert<std::array<int, 2>>(std::vector{1}));
    CHECK(vm.call<int>("Add", 1, 2) == 3);
}

}  // namespace

int main() {
    round_trips();
    signatures();
    trees();
    globals();
    wrong_types();
    return finish();
}
