// Classes: inheritance, members, pointers, and who owns what.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "check.h"

namespace {

int live_actors = 0;

struct Actor {
    Actor() { ++live_actors; }
    Actor(const Actor&) = delete;
    virtual ~Actor() { --live_actors; }

    virtual std::string Describe() const { return "actor"; }
    int Hurt(int damage) noexcept { return health -= damage; }

    int health = 100;
    double mass = 2;
    bool is_awake = false;
    tin::Vector home;
    std::string label;
    std::uint8_t level = 1;
    const int serial = 7;
    Actor* target = nullptr;
    tin::Object owner;
    float slots[3] = {};
    std::array<std::int64_t, 2> totals{};
};

/// Comes first, so that a turret's `Actor` is at another address.
struct Armed {
    virtual ~Armed() = default;
    int Reload() & { return ammo = 6; }

    int ammo = 0;
};

struct Turret : Armed, Actor {
    std::string Describe() const override { return "turret"; }

    float range = 10;
};

struct Ghost : virtual Actor {
    int chill = 0;
};

struct Banshee : Armed, Ghost {};

struct Door {
    explicit Door(int initial) : width(initial) {}
    int width;
};

void add_classes(tin::Vm& vm) {
    vm.add_class<Actor>("Actor // Anything alive.")
        .member("health", &Actor::health)
        .member("mass", &Actor::mass, tin::EditMode::Readonly)
        .member("is_awake", &Actor::is_awake)
        .member("home", &Actor::home)
        .member("label", &Actor::label)
        .member("level", &Actor::level)
        .member("serial", &Actor::serial)
        .member("target", &Actor::target)
        .member("owner", &Actor::owner)
        .member("slots", &Actor::slots)
        .member("totals", &Actor::totals)
        .method("Describe", &Actor::Describe)
        .method("Hurt(damage = 1)", &Actor::Hurt);
    vm.add_class<Turret, Actor>("Turret")
        .member("range", &Turret::range)
        .member("ammo", &Turret::ammo)
        .member("armor", &Turret::health, tin::EditMode::Private)
        .method("Reload", &Turret::Reload)
        .method("Wound", &Turret::Hurt)
        .method("Reach", [](const Turret& self, float extra) { return self.range + extra; })
        .method("Itself", [](Actor* self) { return self; });
    vm.add_class<Ghost, Actor>("Ghost").member("vigor", &Ghost::health);
    vm.add_class<Banshee, Ghost>("Banshee");
    vm.add_class<Door>("Door").member("width", &Door::width);
}

void members_and_methods(tin::Vm& vm) {
    vm.exec("members", R"(
        object t = create Turret("gun");
        t.range += 5; t.Hurt(); t.Wound(9); t.is_awake = true; t.home:z = 4; t.label = "north";
        t.level++; t.owner = t; t.slots[1] = 2.5; t.totals[1] = t.serial; t.Reload(); t.ammo--;
    )");
    const tin::Object gun = vm.find_object("gun");
    Turret& turret = vm.data_of<Turret>(gun);
    CHECK(turret.range == 15 && turret.health == 90 && turret.is_awake && turret.home.z == 4);
    CHECK(turret.label == "north" && turret.level == 2 && turret.owner == gun && turret.ammo == 5);
    CHECK(turret.slots[1] == 2.5f && turret.totals[1] == 7);
    CHECK(vm.eval<std::string>("t.Describe()") == "turret");
    CHECK(vm.eval<bool>("t.Reach(1) == 16 && t.Itself() == t && t.mass == 2"));
    CHECK_THROWS("readonly", vm.eval("t.mass = 1;"));
    CHECK_THROWS("private", vm.eval("t.armor"));
    CHECK_THROWS("written", vm.eval("t.serial = 1;"));
    vm.set_member(turret, "mass", 3.5);
    CHECK(turret.mass == 3.5 && vm.get_member<int>(&turret, "armor") == 90);

    const tin::Object loaded = vm.load(vm.save(turret), gun);
    CHECK(!vm.is_alive(gun) && live_actors == 1);
    const Turret& copy = vm.call_method<Turret&>(loaded, "Clone");
    CHECK(copy.label == "north" && copy.slots[1] == 2.5f && copy.owner == vm.object_of(copy));
    CHECK(vm.list_objects("Actor") == std::vector<tin::Object>{loaded, vm.object_of(copy)});
    CHECK(vm.object_with_id(loaded.id()) == loaded);
}

void virtual_bases(tin::Vm& vm) {
    Banshee& banshee = vm.eval<Banshee&>("object b = create Banshee(); b.vigor -= 1; b.Hurt(2); b");
    CHECK(banshee.health == 97);
    CHECK(vm.object_of(static_cast<Actor*>(&banshee)) == vm.object_of(banshee));
}

void pointers_are_checked(tin::Vm& vm) {
    struct Stranger {};
    vm.function("RangeOf", [](const Turret& turret) { return turret.range; });
    vm.function("HealthOf", [](const Actor* actor) { return actor ? actor->health : -1; });
    vm.function("Last", [](const std::vector<Actor*>& actors) -> Actor& { return *actors.back(); });
    vm.function("Greet", [](Stranger*) {});
    vm.exec("pointers", "object a = create Actor(); object t = create Turret(); object none;");
    CHECK(vm.eval<int>("HealthOf(t) + HealthOf(none) + RangeOf(t)") == 109);
    CHECK(vm.eval<bool>("object[] both = {a, t}; Last(both) == t"));
    CHECK(vm.call<int>("HealthOf", nullptr) == -1);
    CHECK_THROWS("is not of the class Turret", vm.eval("RangeOf(a)"));
    CHECK_THROWS("is not of the class Actor", vm.eval("HealthOf(create CScriptObject())"));
    CHECK_THROWS("Unable to find object 0", vm.eval("RangeOf(none)"));
    CHECK_THROWS("Unable to find object", vm.eval("destroy a; HealthOf(a)"));
    CHECK_THROWS("not registered as a class", vm.eval("Greet(t)"));
    CHECK_THROWS("register it first", vm.call("RangeOf", Turret()));
}

void stored_pointers_never_dangle(tin::Vm& vm) {
    static Actor* boss;
    vm.global("gBoss", &boss);
    Actor& hunter = vm.eval<Actor&>(R"(
        object hunter = create Actor(); object prey = create Turret(); object other = create Actor();
        hunter.target = prey; prey.target = hunter; gBoss = prey; hunter)");
    CHECK(hunter.target == vm.get_global<Actor*>("prey") && boss == hunter.target);
    CHECK_THROWS("is not of the class Actor", vm.eval("hunter.target = create CScriptObject();"));
    CHECK(vm.eval<bool>("hunter.target == prey"));
    CHECK(vm.eval<bool>("destroy prey; !hunter.target") && !hunter.target && !boss);

    vm.eval("hunter.target = other;");
    hunter.target = &hunter;
    vm.eval("destroy other;");
    CHECK(hunter.target == &hunter);

    auto owned = std::make_unique<Actor>();
    vm.register_object("owned", owned.get());
    vm.eval("FindObject(\"owned\").target = hunter; hunter.target = FindObject(\"owned\");");
    vm.withdraw(*owned);
    CHECK(vm.eval<bool>("!hunter.target") && !hunter.target);
    owned.reset();

    for (const char* ending : {"destroy lent;", "lent.SetParent(other); destroy other;"}) {
        owned = std::make_unique<Actor>();
        vm.register_object("lent", owned.get());
        vm.eval(R"(object lent = FindObject("lent"); other = create Actor();
            hunter.target = lent; gBoss = lent;)");
        CHECK(hunter.target == owned.get() && boss == owned.get());
        vm.eval(ending);
        CHECK(!hunter.target && !boss);
    }
    vm.eval("destroy hunter;");
}

void host_owned_objects(tin::Vm& vm) {
    vm.exec("doors", R"(
        string log;
        void Front::OnCreate() { log = "made"; self.width += 1; }
        void Front::OnDestroy() { log = "gone"; }
        int Door::OnHit(float force) { return self.width - force; }
    )");
    CHECK_THROWS("Door", vm.create("Door"));
    Door door(19);
    const tin::Object front = vm.register_object("Front", &door);
    CHECK(door.width == 20 && vm.object_of(door) == front);
    CHECK_THROWS("already", vm.register_object("Again", &door));

    const auto on_hit = vm.method<int(float)>("OnHit");
    CHECK(on_hit(door, 2) == 18 && on_hit(&door, 3) == 17 && on_hit(front, 4) == 16);
    vm.eval("destroy FindObject(\"Front\");");
    CHECK(vm.get_global<std::string>("log") == "gone" && !vm.is_alive(door));
    CHECK_THROWS("Unable to find object", on_hit(front, 1));
    CHECK_THROWS("register it first", on_hit(door, 1));
    CHECK_THROWS("Unable to find object 0", on_hit(static_cast<Door*>(nullptr), 1));
    vm.withdraw(door);

    const tin::Object again = vm.register_object("", &door);
    vm.withdraw(again);
    CHECK(!vm.is_alive(again));

    vm.function("Withdraw", [&] { return bool(vm.try_withdraw(door)); });
    vm.eval("bool is_free = true; void Back::OnDestroy() { is_free = Withdraw(); }");
    vm.destroy(vm.register_object("Back", &door));
    CHECK(!vm.get_global<bool>("is_free"));
}

void destroyed_while_in_use(tin::Vm& vm) {
    struct Bomb : Actor {};
    vm.add_class<Bomb, Actor>("Bomb").method("Blow", [](Bomb& self, tin::Vm& host, Actor& victim) {
        host.call_method(self, "OnBlow", victim);
        CHECK(!host.is_alive(self) && !host.is_alive(victim) && live_actors == 2);
        return self.health + victim.health;
    });
    vm.exec("bomb", R"(
        void Bomb::OnBlow(object victim) { destroy victim; destroy self; }
        int CountAfter(float[] slots, object holder) { destroy holder; return slots:count(); }
    )");
    CHECK(vm.eval<int>("create Bomb().Blow(create Actor())") == 200 && live_actors == 0);
    CHECK(vm.eval<int>("object a = create Actor(); CountAfter(a.slots, a)") == 0);
}

void scripts_extend_classes(tin::Vm& vm) {
    struct Spark {
        int steps = 0;
    };
    vm.add_class<Spark>("Spark : CInstance // Flies.").member("steps", &Spark::steps);
    vm.exec("sparks", "void Bright::OnStep(float dt) { self.steps += self.glow; }");
    vm.link("Bright", {"Spark"});
    const tin::Object spark = vm.create("Bright");
    vm.declare_property("Spark", "glow", 3, tin::EditMode::Readonly);
    vm.set_member(spark, "velocity", tin::Vector{2, 0, 0});
    vm.update(50);
    CHECK(vm.data_of<Spark>(spark).steps == 3 &&
          vm.get_member<tin::Vector>(spark, "position").x > 0);
    CHECK_CONTAINS(vm.declarations().c_str(), "/// Flies.\nclass Spark : CInstance");
}

void bad_registrations() {
    tin::Vm vm;
    vm.add_class<Turret, Actor>("Turret", tin::Constructor::None);
    CHECK_THROWS("Turret", vm.create("Turret"));
    CHECK_THROWS("before its children", vm.add_class<Actor>("Actor"));
    CHECK_THROWS("already, as Turret", vm.add_class<Turret>("Gun"));
    CHECK_THROWS("as a type", vm.add_class<Door>("Door : Turret"));
    CHECK_THROWS("Nothing", vm.add_class<Door>("Door : Nothing"));
    CHECK_THROWS("null pointer", vm.add_class<Door>(nullptr));
    vm.add_class<Armed>("Armed");
    CHECK_THROWS("two native parents", vm.add_class<Banshee, Armed>("Banshee : CInstance"));
}

}  // namespace

int main() {
    for (auto test :
         {members_and_methods, virtual_bases, pointers_are_checked, stored_pointers_never_dangle,
          host_owned_objects, destroyed_while_in_use, scripts_extend_classes}) {
        CHECK(live_actors == 0);
        tin::Vm vm;
        add_classes(vm);
        test(vm);
    }
    bad_registrations();
    CHECK(live_actors == 0);
    return finish();
}
