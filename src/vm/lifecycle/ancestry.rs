//! Changing sets and families, with the hooks and ripples that each change calls for.

use super::blueprints::may_have_set_hooks;
use super::worlds::{check_move, move_to_world};
use crate::objects::{ObjectSet, WorldId};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value, fail};
use crate::vm::stack::Deferred;
use crate::vm::{Runtime, program};

/// The contents of a set or a group, or the error that the object is neither.
#[inline]
pub fn set_of(vm: &mut Runtime, set: Handle) -> Result<&mut ObjectSet> {
    if vm.store.set(set).is_none() {
        vm.store.find(set)?;
        fail!("{} is not a set", program::describe(vm, set));
    }
    vm.store.set_mut(set).ok_or_else(|| crate::objects::Store::missing(set.id()))
}

/// Puts an object in a set or a group, with `rank` objects before it or else at the end.
pub fn add_to_set(vm: &mut Runtime, set: Handle, object: Handle, rank: usize) -> Result<()> {
    set_of(vm, set)?;
    if vm.store.is_group(set) {
        return adopt(vm, object, set, rank);
    }
    // One that is being destroyed has left its sets for good.
    if !vm.store.find(object)?.is_dying && vm.store.add_to_set(set, object, rank)? {
        defer_set_hook(vm, set, sym::ON_ADD, object);
    }
    Ok(())
}

pub fn remove_from_set(vm: &mut Runtime, set: Handle, object: Handle) {
    if !vm.store.is_group(set) {
        if vm.store.remove_from_set(set, object) {
            defer_set_hook(vm, set, sym::ON_REMOVE, object);
        }
    } else if vm.store.parent(object) == set {
        release_from_parent(vm, object);
    }
}

/// Takes a live object out of its sets and its group, as `destroy` does first. False, and
/// nothing is done, if a script would hear of that or of the destruction.
#[inline(never)]
pub fn leave_sets_unheard(vm: &mut Runtime, object: Handle) -> bool {
    let is_heard = [sym::DESTROYING, sym::CHILD_REMOVED].map(|it| vm.events.is_heard(it));
    if is_heard != [false; 2] || vm.store[object].world == WorldId::NONE {
        return false;
    }
    let group = Some(vm.store.parent(object)).filter(|&it| vm.store.is_group(it));
    let set_at = |vm: &Runtime, index: usize| vm.store.links(object)?.sets.get(index).copied();
    let mut count = 0;
    while let Some(set) = set_at(vm, count) {
        if may_have_set_hooks(vm, set) {
            return false;
        }
        count += 1;
    }
    if let Some(group) = group {
        if may_have_set_hooks(vm, group) {
            return false;
        }
        vm.store.detach(object);
    }
    for index in (0..count).rev() {
        set_at(vm, index).map(|set| vm.store.remove_from_set(set, object));
    }
    true
}

/// `SetParent`: null releases the object.
pub fn reparent(vm: &mut Runtime, object: Handle, parent: Handle) -> Result<()> {
    vm.store.find(object)?;
    if !parent.is_null() {
        return adopt(vm, object, parent, usize::MAX);
    }
    release_from_parent(vm, object);
    Ok(())
}

fn adopt(vm: &mut Runtime, object: Handle, parent: Handle, rank: usize) -> Result<()> {
    let (from, old_parent) = (vm.store.find(object)?.world, vm.store.parent(object));
    let to = vm.lifecycle.worlds.id_of(parent).unwrap_or(vm.store.find(parent)?.world);
    if old_parent == parent || vm.store[object].is_dying {
        return Ok(());
    }
    if from == WorldId::NONE {
        fail!("a world cannot have a parent");
    }
    vm.store.check_no_cycle(object, parent)?;
    let moved = if from == to { Vec::new() } else { check_move(vm, object, to)? };
    vm.store.attach(object, parent, rank)?;
    moved.into_iter().try_for_each(|object| move_to_world(vm, object, to))?;
    announce(vm, old_parent, object, sym::ON_REMOVE, sym::CHILD_REMOVED);
    announce(vm, parent, object, sym::ON_ADD, sym::CHILD_ADDED);
    Ok(())
}

pub fn release_from_parent(vm: &mut Runtime, object: Handle) {
    let parent = vm.store.detach(object);
    announce(vm, parent, object, sym::ON_REMOVE, sym::CHILD_REMOVED);
}

fn announce(vm: &mut Runtime, parent: Handle, child: Handle, hook: Symbol, ripple: Symbol) {
    if vm.store.is_group(parent) {
        defer_set_hook(vm, parent, hook, child);
    }
    if vm.events.is_heard(ripple) && !parent.is_null() {
        let args = [Value::Object(child)].into_iter().collect();
        vm.stack.defer(Deferred::Fire(parent, ripple, args));
    }
}

/// Defers a live set's `OnAdd` or `OnRemove`, unless it has none.
#[inline]
pub fn defer_set_hook(vm: &mut Runtime, set: Handle, name: Symbol, object: Handle) {
    if may_have_set_hooks(vm, set) && matches!(program::method_of(vm, set, name), Ok(Some(_))) {
        vm.stack.defer(Deferred::Hook(set, name, [Value::Object(object)].into_iter().collect()));
    }
}
