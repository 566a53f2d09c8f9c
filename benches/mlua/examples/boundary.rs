//! Times the boundary between a Rust host and its scripts, for Tin's interpreter and for mlua.

use std::error::Error;
use std::time::Instant;

use mlua::{Lua, UserData, UserDataFields};
use tinscript::Vm;

const TIN: &str = "
    object actor = create Actor();
    int Sum(int a, int b) { return a + b; }
    int CallHost(int count) { int sum; for (int i = 0; i < count; ++i) sum = Add(sum, 1); return sum; }
    int Read(int count) { int sum; for (int i = 0; i < count; ++i) sum += actor.health; return sum; }
    int Write(int count) { for (int i = 1; i <= count; ++i) actor.armor = i; return actor.armor; }";

const LUA: &str = "
    local actor, Add = actor, Add
    function Sum(a, b) return a + b end
    function CallHost(count) local sum = 0 for i = 1, count do sum = Add(sum, 1) end return sum end
    function Read(count) local sum = 0 for i = 1, count do sum = sum + actor.health end return sum end
    function Write(count) for i = 1, count do actor.armor = i end return actor.armor end";

const ACTOR: Actor = Actor { health: 1, armor: 0 };

struct Actor {
    health: i32,
    armor: i32,
}

impl UserData for Actor {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("health", |_, actor| Ok(actor.health));
        fields.add_field_method_get("armor", |_, actor| Ok(actor.armor));
        fields.add_field_method_set("armor", |_, actor, armor| {
            actor.armor = armor;
            Ok(())
        });
    }
}

/// The best of five runs. `run(count)` does a job so many times, and gives `count` as proof.
fn nanoseconds_each(count: i32, mut run: impl FnMut(i32) -> i32) -> f64 {
    let time = |_| {
        let start = Instant::now();
        assert_eq!(run(count), count);
        start.elapsed().as_secs_f64() * 1e9 / f64::from(count)
    };
    (0..5).map(time).fold(f64::INFINITY, f64::min)
}

fn compare(job: &str, count: i32, lua: impl FnMut(i32) -> i32, tin: impl FnMut(i32) -> i32) {
    let (lua, tin) = (nanoseconds_each(count, lua), nanoseconds_each(count, tin));
    println!("{job:20}{lua:10.1}{tin:10.1}{:9.2}x", lua / tin);
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut vm = Vm::new();
    vm.function("Add", |a: i32, b: i32| a + b)?;
    let class = vm.add_class::<Actor>("Actor")?.constructor(|| ACTOR);
    class.member("health", |it| &mut it.health)?.member("armor", |it| &mut it.armor)?;
    vm.exec("script", TIN)?;
    let lua = Lua::new();
    lua.globals().set("Add", lua.create_function(|_, (a, b): (i32, i32)| Ok(a + b))?)?;
    lua.globals().set("actor", ACTOR)?;
    lua.load(LUA).exec()?;

    println!("{:20}{:>10}{:>10}", "ns", "mlua", "Tin");
    let loops =
        [("script calls host", "CallHost"), ("read a member", "Read"), ("write a member", "Write")];
    for (job, name) in loops {
        let theirs: mlua::Function = lua.globals().get(name)?;
        compare(job, 1_000_000, |n| theirs.call(n).unwrap(), |n| vm.call(name, (n,)).unwrap());
    }
    let (theirs, ours) =
        (lua.globals().get::<mlua::Function>("Sum")?, vm.get_function::<(i32, i32), i32>("Sum")?);
    compare(
        "host calls script",
        1_000_000,
        |count| (0..count).fold(0, |sum, _| theirs.call((sum, 1)).unwrap()),
        |count| (0..count).fold(0, |sum, _| ours.call(&mut vm, (sum, 1)).unwrap()),
    );
    compare(
        "make and drop a VM",
        1000,
        |count| (0..count).map(|_| Lua::new()).fold(0, |made, _| made + 1),
        |count| (0..count).map(|_| Vm::new()).fold(0, |made, _| made + 1),
    );
    Ok(())
}
