//! `CInstance`: the objects that take part in frames.

use std::rc::Rc;

use glam::Vec2;

use super::broad_phase::Mask;
use crate::objects::{ChainId, Object};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value, Vec3};
use crate::vm::program::{self, NativeClass};
use crate::vm::{Runtime, reload};

// The positions of the class's members among an object's values.
pub const POSITION: usize = 0;
pub const VELOCITY: usize = 1;
pub const RADIUS: usize = 2;
const SIZE: usize = 3;
const VISIBLE: usize = 4;
pub const DEPTH: usize = 5;
/// The first that a native child class has for its own.
pub const MEMBER_COUNT: usize = 6;

/// Instances of every world, in order of creation. The dead are weeded out now and then.
#[derive(Default)]
pub struct Instances {
    all: Vec<Handle>,
    by_chain: Vec<Vec<Handle>>,
}

pub fn define_class(vm: &mut Runtime, class: Symbol) -> Result<()> {
    let help = "An object that takes part in frames: it steps, moves, collides and draws.";
    program::define_native_class(
        vm,
        class,
        Some(sym::SCRIPT_OBJECT),
        NativeClass { set_up: Some(Rc::new(enlist)), ..NativeClass::described(help) },
    )?;
    let (zero, none) = (Value::Vector(Vec3::ZERO), Value::Float(0.0));
    let members = [
        ("position", &zero),
        ("velocity", &zero),
        ("radius", &none),
        ("size", &zero),
        ("visible", &Value::Bool(true)),
        ("depth", &none),
    ];
    members.into_iter().try_for_each(|(name, default)| {
        reload::add_stored_property(vm, class, name, default.clone())
    })
}

fn enlist(vm: &mut Runtime, object: Handle) -> Result<()> {
    super::frames::start(vm);
    let chain = vm.shapes[vm.store[object].shape].chain.0 as usize;
    vm.with_extension(|vm, Instances { all, by_chain }| {
        by_chain.resize_with(by_chain.len().max(chain + 1), Vec::new);
        for list in [all, &mut by_chain[chain]] {
            if list.len() == list.capacity() {
                list.retain(|&other| vm.store.is_alive(other));
                list.reserve(list.len());
            }
            list.push(object);
        }
    });
    Ok(())
}

/// The object, if it is in the current world and not being destroyed.
#[inline]
pub fn active_instance(vm: &Runtime, object: Handle) -> Option<&Object> {
    vm.store
        .get(object)
        .filter(|cell| cell.world == vm.schedule.clock().current_world() && !cell.is_dying)
}

/// Replaces `list` with all instances, in order of creation. Not all are active.
pub fn list_instances(vm: &mut Runtime, list: &mut Vec<Handle>) {
    list.clone_from(&vm.extension::<Instances>().all);
}

pub fn weed_instances(vm: &mut Runtime) {
    vm.with_extension(|vm, Instances { all, .. }| all.retain(|&object| vm.store.is_alive(object)));
}

/// The chains that have had instances.
pub fn instance_chains(vm: &mut Runtime) -> Vec<ChainId> {
    let lists = (0..).map(ChainId).zip(&vm.extension::<Instances>().by_chain);
    lists.filter(|(_, list)| !list.is_empty()).map(|(chain, _)| chain).collect()
}

/// Calls `visit` on each active instance that has a namespace, in no particular order.
pub fn for_each_instance(
    vm: &mut Runtime,
    namespace: Symbol,
    mut visit: impl FnMut(Handle, &Object),
) {
    vm.with_extension(|vm, Instances { by_chain, .. }| {
        for (chain, list) in (0..).map(ChainId).zip(by_chain) {
            if !list.is_empty() && vm.shapes[chain].order.contains(&namespace) {
                list.retain(|&object| vm.store.is_alive(object));
                list.iter().for_each(|&object| {
                    active_instance(vm, object).into_iter().for_each(|cell| visit(object, cell))
                });
            }
        }
    });
}

/// The active instances that have a namespace, in order of creation.
pub fn instances_of(vm: &mut Runtime, namespace: Symbol) -> Vec<Handle> {
    let mut found = Vec::new();
    for_each_instance(vm, namespace, |object, cell| found.push((cell.serial, object)));
    found.sort_by_key(|&(serial, _)| serial);
    found.into_iter().map(|(_, object)| object).collect()
}

#[inline]
pub fn vector(instance: &Object, member: usize) -> Vec3 {
    if let Value::Vector(vector) = instance.members[member] { vector } else { Vec3::ZERO }
}

#[inline]
pub fn float(instance: &Object, member: usize) -> f32 {
    if let Value::Float(number) = instance.members[member] { number } else { 0.0 }
}

pub fn is_visible(instance: &Object) -> bool {
    matches!(instance.members[VISIBLE], Value::Bool(true))
}

/// The instance's mask, were it at `position`. One that is not finite has none.
#[inline]
pub fn mask_at(instance: &Object, position: Vec3) -> Option<Mask> {
    let (centre, radius) = (position.truncate(), float(instance, RADIUS));
    let mask = match radius > 0.0 {
        true => Mask { centre, half_size: Vec2::ZERO, radius },
        false => {
            Mask { centre, half_size: vector(instance, SIZE).truncate().abs() / 2.0, radius: 0.0 }
        }
    };
    (centre.is_finite()
        && mask.half_size.is_finite()
        && mask.reach() > 0.0
        && mask.reach().is_finite())
    .then_some(mask)
}
