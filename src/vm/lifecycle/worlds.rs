//! Worlds, and the classes that are limited to one object in each.

use foldhash::HashMap;

use super::blueprints::blueprint_of;
use super::creation::{chain_for, default_birth, finish_construction, instantiate};
use crate::objects::WorldId;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Str, fail};
use crate::vm::{Runtime, program};

#[derive(Default)]
struct World {
    /// Null until a script asks for the first world, and after a world is destroyed.
    handle: Handle,
    /// The last object of each limited class, which may have died or left since.
    limited: HashMap<Symbol, Handle>,
}

pub struct Worlds {
    all: Vec<World>,
    by_handle: HashMap<Handle, WorldId>,
    free: Vec<WorldId>,
    /// Set while the first world's object is being made.
    is_naming_first: bool,
}

impl Default for Worlds {
    fn default() -> Worlds {
        Worlds {
            all: vec![World::default()],
            by_handle: HashMap::default(),
            free: Vec::new(),
            is_naming_first: false,
        }
    }
}

impl Worlds {
    pub fn id_of(&self, object: Handle) -> Option<WorldId> {
        self.by_handle.get(&object).copied()
    }

    /// The object that stands for a world, if it has been made.
    pub fn object_of(&self, world: WorldId) -> Option<Handle> {
        self.all.get(world.0 as usize).map(|world| world.handle)
    }

    pub fn exists(&self, world: WorldId) -> bool {
        (world.0 as usize) < self.all.len() && !self.free.contains(&world)
    }
}

/// Makes a new `CWorld` object a world.
pub fn set_up_world(vm: &mut Runtime, object: Handle) -> Result<()> {
    vm.store.links_mut(object)?;
    vm.store.set_world(object, WorldId::NONE);
    let worlds = &mut vm.lifecycle.worlds;
    let id = match std::mem::take(&mut worlds.is_naming_first) {
        true => WorldId(0),
        false => {
            let id = worlds.free.pop().unwrap_or(WorldId(worlds.all.len() as u32));
            worlds.all.resize_with(worlds.all.len().max(id.0 as usize + 1), World::default);
            vm.schedule.clock_mut().add_timeline(id);
            id
        }
    };
    worlds.all[id.0 as usize].handle = object;
    worlds.by_handle.insert(object, id);
    Ok(())
}

pub fn tear_down_world(vm: &mut Runtime, object: Handle) {
    if let Some(id) = vm.lifecycle.worlds.by_handle.remove(&object) {
        vm.lifecycle.worlds.all[id.0 as usize] = World::default();
        vm.lifecycle.worlds.free.push(id);
    }
}

/// The object that stands for a world. Null for that of a world itself.
pub fn world_object(vm: &mut Runtime, id: WorldId) -> Result<Handle> {
    let Some(object) = vm.lifecycle.worlds.object_of(id) else { return Ok(Handle::NULL) };
    if !object.is_null() || !vm.lifecycle.worlds.exists(id) {
        return Ok(object);
    }
    let chain = chain_for(vm, sym::WORLD, "")?;
    let blueprint = blueprint_of(vm, chain)?;
    vm.lifecycle.worlds.is_naming_first = true;
    let object = instantiate(vm, &blueprint, default_birth(vm, Str::EMPTY));
    vm.lifecycle.worlds.is_naming_first = false;
    object.inspect(|&object| finish_construction(vm, object))
}

pub fn world_id(vm: &Runtime, world: Handle) -> Result<WorldId> {
    vm.store.find(world)?;
    match vm.lifecycle.worlds.id_of(world) {
        Some(id) => Ok(id),
        None => fail!("{} is not a world", program::describe(vm, world)),
    }
}

pub fn switch_world(vm: &mut Runtime, world: Handle) -> Result<()> {
    let id = world_id(vm, world)?;
    if vm.store[world].is_dying {
        fail!("a world that is being destroyed cannot become the current one");
    }
    vm.schedule.clock_mut().switch_to(id);
    Ok(())
}

pub fn check_destroyable(vm: &Runtime, object: Handle) -> Result<()> {
    if vm.lifecycle.worlds.id_of(object) == Some(vm.schedule.clock().current_world()) {
        fail!("the current world cannot be destroyed: call SetWorld with another first");
    }
    Ok(())
}

/// The live object of a limited class in a world, or null.
pub fn limited_object(vm: &Runtime, class: Symbol, world: WorldId) -> Handle {
    let last = vm.lifecycle.worlds.all.get(world.0 as usize).and_then(|it| it.limited.get(&class));
    let is_there =
        |&it: &Handle| vm.store.get(it).is_some_and(|it| it.world == world && !it.is_dying);
    last.copied().filter(is_there).unwrap_or_default()
}

/// Fails if a world has an object of a limited class, other than `except`.
pub fn check_limit(vm: &Runtime, class: Symbol, world: WorldId, except: Handle) -> Result<()> {
    let existing = limited_object(vm, class, world);
    if !existing.is_null() && existing != except {
        let class = &vm.symbols[class];
        fail!(
            "{class} is a limited class, and the world already has one: object {}",
            existing.id()
        );
    }
    Ok(())
}

pub fn claim_limits(vm: &mut Runtime, classes: &[Symbol], object: Handle) {
    if let Some(world) = vm
        .store
        .get(object)
        .and_then(|object| vm.lifecycle.worlds.all.get_mut(object.world.0 as usize))
    {
        world.limited.extend(classes.iter().map(|&class| (class, object)));
    }
}

pub fn limited_classes(vm: &mut Runtime, object: Handle) -> Result<Vec<Symbol>> {
    let chain = vm.shapes[vm.store.find(object)?.shape].chain;
    Ok(blueprint_of(vm, chain)?.limited.clone())
}

/// Checks that a subtree may move to another world, and returns its objects.
pub fn check_move(vm: &mut Runtime, root: Handle, to: WorldId) -> Result<Vec<Handle>> {
    let objects: Vec<Handle> = vm.store.subtree(root).collect();
    for &object in &objects {
        limited_classes(vm, object)?
            .into_iter()
            .try_for_each(|it| check_limit(vm, it, to, object))?;
    }
    Ok(objects)
}

pub fn move_to_world(vm: &mut Runtime, object: Handle, to: WorldId) -> Result<()> {
    vm.store.set_world(object, to);
    vm.schedule.move_requests_of(object, to);
    let classes = limited_classes(vm, object)?;
    claim_limits(vm, &classes, object);
    Ok(())
}
