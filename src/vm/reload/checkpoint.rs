//! Undoing a change of definitions that has failed part-way, with what its initialisers did.
//!
//! Definitions, variables, stored members, containers, parents, the clock's settings and the random
//! sequence go back to what they were, and new objects, requests and connections end. What has been
//! destroyed, cancelled, woken or put in a set stays so, as does all native data.

use foldhash::HashSet;

use super::files::Versions;
use super::migration::{Pending, migrate_survivors, run_pending};
use crate::objects::{Chain, ChainId, ShapeId, WorldId};
use crate::syntax::sym;
use crate::value::{Handle, Heap, Journal, Result, Value, Walk};
use crate::vm::events::{self, Handler};
use crate::vm::program::{self, Program};
use crate::vm::{Chance, Runtime, lifecycle, schedule};

/// Makes a change to definitions whole, or not at all. `change` must [`SavedValues::save`] before
/// it alters a value or runs a script.
pub fn atomically<T>(
    vm: &mut Runtime,
    change: impl FnOnce(&mut Runtime, &mut SavedValues) -> Result<T>,
) -> Result<T> {
    let (definitions, mut values) = (Definitions::of(vm), SavedValues::default());
    let outcome = change(vm, &mut values);
    if outcome.is_err() {
        // Everything fitted before, so only a mistake in Tin can make this fail.
        let heap = vm.heap.clone();
        let restored =
            heap.without_limit(|| heap.without_stops(|| roll_back(vm, definitions, values)));
        let pending = restored.map_err(|_| vm.break_down())?;
        // Only an error that stops everything comes back, and the change has already failed.
        _ = run_pending(vm, pending, Runtime::report_at_entry);
    } else {
        drop((definitions, values));
    }
    vm.stack.free_unused_functions();
    program::free_orphaned_globals(vm);
    outcome
}

fn roll_back(vm: &mut Runtime, definitions: Definitions, values: SavedValues) -> Result<Pending> {
    vm.deoptimise_all();
    let effects = vm.stack.take_effects();
    values.0.iter().for_each(|values| values.end_what_is_new(vm));
    vm.stack.restore_effects(effects.map(|it| *it).unwrap_or_default());
    vm.stack.require_recheck();
    definitions.restore(vm);
    vm.redefined();
    let Some(values) = values.0 else { return Ok(Pending::new()) };
    values.restore(vm)?;
    migrate_survivors(vm)
}

/// With the globals' own values.
struct Definitions {
    program: Program,
    versions: Versions,
    chains: Vec<Chain>,
}

impl Definitions {
    fn of(vm: &mut Runtime) -> Definitions {
        // One that were first defined later would keep the defaults that a failed file gave it.
        program::define_builtin_classes(vm);
        Definitions {
            program: vm.program.clone(),
            versions: vm.files.versions.clone(),
            chains: vm.shapes.chains().map(|(_, chain)| chain.clone()).collect(),
        }
    }

    fn restore(self, vm: &mut Runtime) {
        vm.program.revert_to(self.program);
        vm.files.revert_to(self.versions);
        let mut chains = self.chains.into_iter();
        for id in vm.shapes.chains().map(|(id, _)| id).collect::<Vec<_>>() {
            let chain = chains.next().unwrap_or_else(|| later_chain(vm, id));
            vm.shapes.replace_chain(id, chain);
        }
    }
}

/// Saving costs as much as all that scripts hold, so an edit of functions alone does without.
#[derive(Default)]
pub struct SavedValues(Option<Values>);

impl SavedValues {
    /// Does nothing after the first time.
    #[inline]
    pub fn save(&mut self, vm: &mut Runtime) -> Result<()> {
        if self.0.is_none() {
            vm.stack.fibers_mut().try_for_each(|fiber| fiber.unshare_arguments(&vm.heap))?;
            self.0 = Some(Values::of(vm)?);
        }
        Ok(())
    }
}

struct Values {
    objects: Vec<SavedObject>,
    members: Vec<Value>,
    containers: Journal,
    last_serial: u64,
    requests: HashSet<i32>,
    connections: HashSet<i32>,
    world: WorldId,
    is_paused: bool,
    time_scale: f32,
    chance: Chance,
}

struct SavedObject {
    object: Handle,
    parent: Handle,
    shape: ShapeId,
    /// How many of [`Values::members`] are its own.
    count: usize,
}

impl Values {
    fn of(vm: &Runtime) -> Result<Values> {
        let (mut containers, mut walk, mut recorded) =
            (Journal::default(), Walk::default(), Ok(()));
        vm.for_each_held_value(|root| {
            walk.through(root, |value| {
                if value.ty().is_container() && recorded.is_ok() {
                    recorded = vm.heap.check_stop().and_then(|()| containers.record(value));
                }
            })
        });
        recorded?;
        let (mut objects, mut members) = (Vec::new(), Vec::new());
        for (object, cell) in vm.store.iter() {
            members.try_reserve(cell.members.len()).map_err(|_| Heap::exhausted())?;
            members.extend_from_slice(&cell.members);
            let parent = cell.links.as_ref().map_or(Handle::NULL, |links| links.parent);
            objects.push(SavedObject {
                object,
                parent,
                shape: cell.shape,
                count: cell.members.len(),
            });
        }
        Ok(Values {
            objects,
            members,
            containers,
            last_serial: vm.store.last_serial,
            requests: vm.schedule.requests().map(|(_, request)| request.id).collect(),
            connections: vm.events.connections().collect(),
            world: vm.schedule.clock().current_world(),
            is_paused: vm.schedule.clock().is_paused,
            time_scale: vm.schedule.clock().scale(),
            chance: vm.chance.clone(),
        })
    }

    fn restore(self, vm: &mut Runtime) -> Result<()> {
        vm.chance = self.chance;
        vm.schedule.clock_mut().is_paused = self.is_paused;
        vm.schedule.clock_mut().set_scale(self.time_scale)?;
        let (mut members, mut own) = (self.members.into_iter(), Vec::new());
        for SavedObject { object, parent, shape, count } in self.objects {
            own.clear();
            own.extend(members.by_ref().take(count));
            if vm.store.is_alive(object) {
                vm.store.reshape(object, shape, &mut own, &vm.shapes)?;
                events::update_watch(vm, object)?;
                restore_parent(vm, object, parent)?;
            }
        }
        self.containers.undo(&vm.heap)
    }

    /// No script hears of any of this.
    fn end_what_is_new(&self, vm: &mut Runtime) {
        let requests = vm.schedule.requests().map(|(_, request)| request.id);
        for id in requests.filter(|id| !self.requests.contains(id)).collect::<Vec<_>>() {
            schedule::cancel_request(vm, id);
        }
        // The tasks that are left are older, and must go on waiting.
        let is_new = |id: &i32| {
            !self.connections.contains(id)
                && !matches!(vm.events.handler(*id), Some(Handler::Task(_)))
        };
        for id in vm.events.connections().filter(is_new).collect::<Vec<_>>() {
            events::disconnect_id(vm, id);
        }
        if vm.lifecycle.worlds().exists(self.world) {
            vm.schedule.clock_mut().switch_to(self.world);
        }
        let older = vm.store.iter().filter(|(_, cell)| cell.serial <= self.last_serial);
        let mut needed: HashSet<WorldId> = older.map(|(_, cell)| cell.world).collect();
        needed.extend([WorldId(0), vm.schedule.clock().current_world()]);
        for object in vm.store.select(|cell| cell.serial > self.last_serial).into_iter().rev() {
            let world = vm.lifecycle.worlds().id_of(object);
            if vm.store.is_alive(object) && world.is_none_or(|world| !needed.contains(&world)) {
                lifecycle::free_object(vm, object);
            }
        }
    }
}

fn restore_parent(vm: &mut Runtime, object: Handle, parent: Handle) -> Result<()> {
    if vm.store.parent(object) == parent {
        return Ok(());
    }
    let is_in_same_world =
        vm.store.get(parent).is_some_and(|it| it.world == vm.store[object].world);
    if parent.is_null() {
        vm.store.detach(object);
    } else if is_in_same_world && vm.store.check_no_cycle(object, parent).is_ok() {
        vm.store.attach(object, parent, usize::MAX)?;
    }
    Ok(())
}

/// What becomes of a chain that was made since the checkpoint, and whose classes may be gone.
fn later_chain(vm: &Runtime, id: ChainId) -> Chain {
    let (Chain { named, class, .. }, namespaces) = (vm.shapes[id].clone(), vm.program.namespaces());
    let exists = named.into_iter().chain([class]).all(|name| namespaces.contains(name));
    let chain = exists.then(|| namespaces.chain(named, class, &vm.symbols).ok()).flatten();
    chain.unwrap_or(Chain { named, class, order: [sym::SCRIPT_OBJECT].into(), native: sym::NONE })
}
