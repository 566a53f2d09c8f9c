//! Destroying objects. A tree of any depth comes down in one frame, with a stack of its own.

use smallvec::SmallVec;

use super::ancestry::{leave_sets_unheard, release_from_parent, remove_from_set};
use super::blueprints::{blueprint_of, cached_blueprint};
use super::worlds::check_destroyable;
use crate::objects::ShapeId;
use crate::syntax::sym;
use crate::value::{Error, Handle, Result, Value};
use crate::vm::stack::{Continuation, Deferred, Step};
use crate::vm::{Runtime, events, guard_panic, program, schedule};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    LeaveSets,
    Hook,
    Cancel,
    Dependents,
    Free,
}

pub struct Destruction {
    /// The last is being worked on.
    stack: SmallVec<[(Handle, Stage); 2]>,
    /// An object whose `OnCreate` failed, and whose `OnDestroy` therefore does not run.
    half_made: Handle,
    /// What is raised once all is destroyed.
    error: Option<Error>,
}

impl Destruction {
    /// Last to first.
    pub fn of(objects: impl IntoIterator<Item = Handle>) -> Destruction {
        let stack = objects.into_iter().map(|object| (object, Stage::Start)).collect();
        Destruction { stack, half_made: Handle::NULL, error: None }
    }

    pub fn of_half_made(object: Handle) -> Destruction {
        Destruction { half_made: object, ..Destruction::of([object]) }
    }

    /// For an object whose `OnDestroy` has run.
    pub fn after_hook(object: Handle) -> Destruction {
        Destruction {
            stack: [(object, Stage::Cancel)].into_iter().collect(),
            ..Destruction::of([])
        }
    }

    pub fn then_raise(self, error: Error) -> Destruction {
        Destruction { error: Some(error), ..self }
    }

    /// After an interrupt, objects still go, but no script hears of it.
    fn is_silent(&self) -> bool {
        self.error.as_ref().is_some_and(Error::stops_everything)
    }

    /// Takes the topmost object one stage further. Returns the hook to call, if it is time.
    fn advance(&mut self, vm: &mut Runtime, object: Handle, stage: Stage) -> Result<Option<Step>> {
        let mut then = |next| self.stack.push((object, next));
        match stage {
            Stage::Start if vm.store[object].is_dying => {}
            Stage::Start => {
                then(Stage::LeaveSets);
                vm.store.mark_dying(object);
                if object != self.half_made && vm.events.is_heard(sym::DESTROYING) {
                    vm.stack.defer(Deferred::Fire(object, sym::DESTROYING, SmallVec::new()));
                }
            }
            Stage::LeaveSets => {
                let parent =
                    Some(vm.store.parent(object)).filter(|&parent| vm.store.is_group(parent));
                let set = parent.or_else(|| vm.store.links(object)?.sets.last().copied());
                then(if set.is_some() { Stage::LeaveSets } else { Stage::Hook });
                set.into_iter().for_each(|set| remove_from_set(vm, set, object));
            }
            Stage::Hook => {
                then(Stage::Cancel);
                if object != self.half_made
                    && !self.is_silent()
                    && let Some(hook) = program::method_of(vm, object, sym::ON_DESTROY)?
                {
                    return vm.stack.stage_call(hook, object, &[]).map(Some);
                }
            }
            Stage::Cancel => {
                then(Stage::Dependents);
                cancel_all_of(vm, object);
            }
            Stage::Dependents => {
                let child = vm.store.children(object).next_back();
                match child {
                    Some(child) if vm.store[child].is_dying => {
                        then(Stage::Dependents);
                        release_from_parent(vm, child);
                    }
                    Some(child) => {
                        self.stack.extend([(object, Stage::Dependents), (child, Stage::Start)])
                    }
                    None => {
                        let dependents = dependents(vm, object);
                        then(if dependents.is_empty() { Stage::Free } else { Stage::Dependents });
                        self.stack.extend(dependents.into_iter().map(|it| (it, Stage::Start)));
                    }
                }
            }
            Stage::Free if !vm.store.parent(object).is_null() => {
                then(Stage::Dependents);
                release_from_parent(vm, object);
            }
            Stage::Free => free_object(vm, object),
        }
        Ok(None)
    }
}

impl Continuation for Destruction {
    fn resume(&mut self, vm: &mut Runtime, _: Value) -> Result<Step> {
        while let Some((object, stage)) = self.stack.pop() {
            if vm.store.is_alive(object)
                && let Some(call) = self.advance(vm, object, stage)?
            {
                return Ok(call);
            }
            if self.is_silent() {
                vm.stack.discard_effects();
            } else if vm.stack.has_deferred() {
                return Ok(Step::Again);
            }
        }
        self.error.clone().map_or(Ok(Step::Done(Value::Void)), Err)
    }

    fn catch(&mut self, vm: &mut Runtime, error: Error) -> Result<()> {
        if self.stack.is_empty() && self.error.is_some() {
            return Err(error);
        }
        if let Err(error) = vm.report_at_entry(error) {
            self.error = Some(error);
        }
        Ok(())
    }

    fn is_entry_point(&self) -> bool {
        true
    }
}

/// Ends an object whose hook has run. False if it has ties that take more than freeing it.
#[inline]
pub fn free_if_untied(vm: &mut Runtime, object: Handle) -> bool {
    match vm.store.get(object).map(|cell| cell.links.is_some()) {
        Some(true) if is_tied(vm, object) => return false,
        Some(_) => _ = vm.store.free(object),
        None => {}
    }
    true
}

#[inline(never)]
fn is_tied(vm: &Runtime, object: Handle) -> bool {
    vm.store.links(object).is_some_and(|links| {
        !(links.parent.is_null() && links.sets.is_empty() && links.native.is_none())
            || links.children.is_some()
            || links.contents.is_some()
    }) || cached_blueprint(vm, object).is_none_or(|it| !it.tear_downs.is_empty())
        || vm.schedule.has_requests_of(object)
        || vm.events.has_connections_of(object)
}

/// Destroys an object from Rust.
pub fn destroy_now(vm: &mut Runtime, object: Handle) -> Result<()> {
    vm.store.find(object)?;
    check_destroyable(vm, object)?;
    vm.run_continuation(Destruction::of([object])).map(drop)
}

/// What dies with an object, beside its children: a set's iterators and a world's objects.
fn dependents(vm: &mut Runtime, object: Handle) -> Vec<Handle> {
    let iterators = vm.store.set_mut(object).map(|set| std::mem::take(&mut set.iterators));
    let mut dependents = iterators.unwrap_or_default();
    if let Some(world) = vm.lifecycle.worlds.id_of(object) {
        // Those with parents go with them, in their turn.
        let is_root =
            |it: &crate::objects::Object| it.links.as_ref().is_none_or(|it| it.parent.is_null());
        dependents.extend(vm.store.select(|it| it.world == world && !it.is_dying && is_root(it)));
    }
    dependents
}

fn cancel_all_of(vm: &mut Runtime, object: Handle) {
    if vm.store.links(object).is_some() {
        schedule::cancel_requests_of(vm, object);
        events::disconnect_all_of(vm, object);
    }
}

/// Frees an object at once, cutting whatever ties it has left without telling any script.
pub fn free_object(vm: &mut Runtime, object: Handle) {
    if vm.store.links(object).is_some() {
        cancel_all_of(vm, object);
        let chain = vm.shapes[vm.store[object].shape].chain;
        for tear_down in blueprint_of(vm, chain).iter().flat_map(|it| &it.tear_downs) {
            _ = tear_down(vm, object);
        }
        while let Some(&set) = vm.store.links(object).and_then(|links| links.sets.last()) {
            vm.store.remove_from_set(set, object);
        }
        for child in vm.store.children(object).collect::<Vec<_>>() {
            vm.store.detach(child);
        }
        vm.store.clear_set(object);
        vm.store.detach(object);
    }
    if let Some(native) = vm.store.free(object) {
        drop_native(vm, native);
    }
}

/// A host's destructor may panic, and that must not leave the VM half-way through a change.
fn drop_native(vm: &mut Runtime, native: crate::objects::NativeData) {
    // A destructor in C may use the VM.
    if vm
        .lend(|_| {
            guard_panic(|| {
                drop(native);
                Ok(())
            })
        })
        .flatten()
        .is_err()
    {
        vm.report(&Error::new("the destructor of a native class panicked"));
    }
}

/// Whether nothing listens to the destruction of every object of this shape.
pub fn is_unheard_by_class(vm: &Runtime, shape: ShapeId) -> bool {
    !vm.events.has_class_listener(sym::DESTROYING, &vm.shapes.chain_of(shape).order)
}

/// Takes a live object as far as its `OnDestroy`, which every tier then calls like any method.
/// False, and nothing is done, if a script would hear of that, or the object is dying already.
/// Its shape must be one that [`is_unheard_by_class`].
#[inline]
pub fn start_quiet_destruction(vm: &mut Runtime, object: Handle) -> bool {
    let cell = &vm.store[object];
    let is_quiet = !cell.is_dying && (cell.links.is_none() || leave_sets_unheard(vm, object));
    if is_quiet {
        vm.store.mark_dying(object);
    }
    is_quiet
}
