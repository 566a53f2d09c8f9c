//! What a Rust host's calls cost at two sizes. `embedding/host.cpp` is its twin.

use std::time::Instant;

use tinscript::{FunctionRef, Object, Result, RippleRef, Scope, Vm};

/// Does its work once for each name.
type Job = fn(&mut Vm, &[String]) -> Result<()>;

fn things(vm: &mut Vm, names: &[String]) -> Result<Vec<Object>> {
    names.iter().map(|name| vm.create("Thing", name)).collect()
}

fn filled(vm: &mut Vm, set: &str, names: &[String]) -> Result<(Object, Vec<Object>)> {
    let (set, things) = (vm.find_object(set).expect("the script makes it"), things(vm, names)?);
    things.iter().try_for_each(|&thing| vm.call_method::<()>(set, "AddObject", (thing,)))?;
    Ok((set, things))
}

const JOBS: [(&str, Job); 8] = [
    ("Call a built-in by name", |vm, names| {
        names.iter().try_for_each(|name| vm.call::<i32>("Hash", (name.as_str(),)).map(drop))
    }),
    ("Create, find and destroy", |vm, names| {
        things(vm, names)?;
        names.iter().try_for_each(|name| vm.destroy(vm.find_object(name).expect("it was made")))
    }),
    ("Write and read a member by name", |vm, names| {
        let thing = vm.create("Thing", "")?;
        names.iter().try_for_each(|_| {
            vm.set_member(thing, "count", 1)?;
            vm.get_member::<i32>(thing, "count").map(drop)
        })
    }),
    ("Create, add to a set and remove", |vm, names| {
        let (set, things) = filled(vm, "Set", names)?;
        things.iter().try_for_each(|&thing| vm.call_method::<()>(set, "RemoveObject", (thing,)))
    }),
    ("Schedule and run", |vm, names| {
        let count = FunctionRef::global("Count");
        names.iter().try_for_each(|_| vm.schedule(&count, 1.0, ()).map(drop))?;
        vm.update(2.0)?;
        vm.get_global("gCalls").map(|calls: i32| assert_eq!(calls as usize, names.len()))
    }),
    ("Connect, fire and disconnect", |vm, names| {
        let poked = RippleRef::new("Poked", Scope::Standard);
        let ids = names.iter().map(|_| vm.connect(&poked, |_: i32| {}));
        let ids = ids.collect::<Result<Vec<_>>>()?;
        vm.fire(&poked, (1,))?;
        ids.into_iter().try_for_each(|id| vm.disconnect(id))
    }),
    ("An array element, in and out", |vm, names| {
        vm.call::<Vec<i32>>("Echo", (vec![1; names.len()],)).map(drop)
    }),
    ("Create, save and load", |vm, names| {
        let (group, _) = filled(vm, "Group", names)?;
        let saved = vm.save_to_string(group)?;
        vm.load_from_str(&saved, group).map(drop)
    }),
];

/// The best of five runs.
fn nanoseconds_each(job: Job, count: usize) -> Result<f64> {
    let names: Vec<_> = (0..count).map(|number| format!("thing{number}")).collect();
    (0..5).try_fold(f64::INFINITY, |best, _| {
        let mut vm = Vm::new();
        vm.exec("host.tin", include_str!("host.tin"))?;
        let start = Instant::now();
        job(&mut vm, &names)?;
        Ok(best.min(start.elapsed().as_nanos() as f64 / count as f64))
    })
}

fn main() -> Result<()> {
    println!("| ns each | 10,000 | 100,000 |");
    for (name, job) in JOBS {
        let (few, many) = (nanoseconds_each(job, 10_000)?, nanoseconds_each(job, 100_000)?);
        println!("| {name} | {few:.0} | {many:.0} |");
    }
    Ok(())
}
