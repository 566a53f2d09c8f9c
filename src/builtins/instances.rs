//! Asking about the instances of the current world.

use crate::bind::Rest;
use crate::objects::Object;
use crate::syntax::Symbol;
use crate::value::{Handle, Result, Value, Vec3};
use crate::vm::program::Library;
use crate::vm::{Runtime, schedule};
use crate::world::instances::{self, POSITION, for_each_instance, instances_of, mask_at, vector};

pub fn register(library: &mut Library) {
    library.classes.insert("CInstance", instances::define_class);
    library.add("Instances(namespace = 'CInstance') // The instances that have a namespace, in order of creation.", |vm: &mut Runtime, name: &str| {
        instances_of(vm, namespace(vm, name))
    });
    library.add(
        "InstanceCount(namespace = 'CInstance') // How many instances have a namespace.",
        |vm: &mut Runtime, name: &str| {
            let mut count = 0;
            for_each_instance(vm, namespace(vm, name), |_, _| count += 1);
            count
        },
    );
    library.add(
        "InstanceNearest(position, namespace = 'CInstance') // The instance with a namespace that is nearest in x and y, or null.",
        |vm: &mut Runtime, position: Vec3, name: &str| {
            best(vm, name, |_, other| Some((vector(other, POSITION) - position).truncate().length_squared()).filter(|it| !it.is_nan()))
        },
    );
    library.add(
        "CInstance::InstanceAt(position, namespace = 'CInstance') // The first instance with a namespace that it would overlap at a position, or null.",
        |vm: &mut Runtime, object: Handle, position: Vec3, name: &str| {
            let mask = mask_at(vm.store.find(object)?, position);
            let overlaps = |other: &Object| mask.zip(mask_at(other, vector(other, POSITION))).is_some_and(|(a, b)| a.overlaps(&b));
            Ok(best(vm, name, |handle, other| (handle != object && overlaps(other)).then_some(0.0)))
        },
    );
    library.add("Broadcast(namespace, method, ...) // Calls a method on each instance with a namespace that has it.", broadcast);
}

/// A namespace that does not exist has no instances.
fn namespace(vm: &Runtime, name: &str) -> Symbol {
    vm.symbols.find(name).unwrap_or_default()
}

/// The instance with the least score, and the oldest of those.
fn best(vm: &mut Runtime, name: &str, score: impl Fn(Handle, &Object) -> Option<f32>) -> Handle {
    let mut best = None;
    for_each_instance(vm, namespace(vm, name), |handle, cell| {
        if let Some(rank) = score(handle, cell).map(|score| (score, cell.serial))
            && best.is_none_or(|(least, _)| rank < least)
        {
            best = Some((rank, handle));
        }
    });
    best.map_or(Handle::NULL, |(_, handle)| handle)
}

fn broadcast(vm: &mut Runtime, name: &str, method: &Value, args: Rest) -> Result<()> {
    let (instances, (method, _)) =
        (instances_of(vm, namespace(vm, name)), schedule::callee_in(vm, method, Handle::NULL)?);
    let (method, args): (_, Vec<Value>) =
        (schedule::name_of(vm, &method)?, args.0.iter().map(|&arg| arg.clone()).collect());
    vm.as_one_call(|vm| crate::world::frames::send(vm, &instances, method, &args))
}
