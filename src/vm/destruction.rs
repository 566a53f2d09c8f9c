//! Destroying objects. A tree of any depth comes down in one frame, with a stack of its own.

use smallvec::SmallVec;

use super::{Deferred, Routine, Step, Vm};
use crate::compile::Slot;
use crate::syntax::sym;
use crate::value::{Error, Handle, Result, RippleScope, Value};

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
    fn advance(&mut self, vm: &mut Vm, object: Handle, stage: Stage) -> Result<Option<Step>> {
        let mut then = |next| self.stack.push((object, next));
        match stage {
            Stage::Start if vm.store[object].is_dying => {}
            Stage::Start => {
                then(Stage::LeaveSets);
                vm.store[object].is_dying = true;
                if object != self.half_made && vm.ripples.is_heard(sym::DESTROYING) {
                    vm.defer(Deferred::Fire(
                        sym::DESTROYING,
                        RippleScope::Proxy(object),
                        SmallVec::new(),
                    ));
                }
            }
            Stage::LeaveSets => {
                let parent =
                    Some(vm.store.parent(object)).filter(|&parent| vm.store.is_group(parent));
                let set = parent.or_else(|| vm.store.links(object)?.sets.last().copied());
                then(if set.is_some() { Stage::LeaveSets } else { Stage::Hook });
                set.into_iter().for_each(|set| vm.remove_from_set(set, object));
            }
            Stage::Hook => {
                then(Stage::Cancel);
                if object != self.half_made
                    && !self.is_silent()
                    && let Some(hook) = vm.method_of(object, sym::ON_DESTROY)?
                {
                    return vm.stage(hook, object, &[]).map(Some);
                }
            }
            Stage::Cancel => {
                then(Stage::Dependents);
                vm.cancel_all_of(object);
            }
            Stage::Dependents => {
                let child = vm.store.children(object).next_back();
                match child {
                    Some(child) if vm.store[child].is_dying => {
                        then(Stage::Dependents);
                        vm.release_from_parent(child);
                    }
                    Some(child) => {
                        self.stack.extend([(object, Stage::Dependents), (child, Stage::Start)])
                    }
                    None => {
                        let dependents = vm.dependents(object);
                        then(if dependents.is_empty() { Stage::Free } else { Stage::Dependents });
                        self.stack.extend(dependents.into_iter().map(|it| (it, Stage::Start)));
                    }
                }
            }
            Stage::Free if !vm.store.parent(object).is_null() => {
                then(Stage::Dependents);
                vm.release_from_parent(object);
            }
            Stage::Free => vm.free_object(object),
        }
        Ok(None)
    }
}

impl Routine for Destruction {
    fn resume(&mut self, vm: &mut Vm, _: Value) -> Result<Step> {
        while let Some((object, stage)) = self.stack.pop() {
            if vm.store.is_alive(object)
                && let Some(call) = self.advance(vm, object, stage)?
            {
                return Ok(call);
            }
            if self.is_silent() {
                vm.discard_aftermath();
            } else if vm.has_deferred() {
                return Ok(Step::Again);
            }
        }
        self.error.clone().map_or(Ok(Step::Done(Value::Void)), Err)
    }

    fn catch(&mut self, vm: &mut Vm, error: Error) -> Result<()> {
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

impl Vm {
    /// If no script hears it leave its sets, an object needs no routine: its hook is called like any method.
    pub(super) fn execute_destroy(&mut self, base: Slot, object: Handle) -> Result<()> {
        if self.store.find(object)?.is_dying {
            return Ok(());
        }
        if !self.leave_sets_unheard(object) {
            self.check_destroyable(object)?;
            return self.fiber.push_routine(Box::new(Destruction::of([object])), base);
        }
        let hook = self.method_of(object, sym::ON_DESTROY)?;
        self.store[object].is_dying = true;
        *self.fiber.slot_mut(base) = Value::Object(object);
        if let Some(hook) = hook {
            *self.fiber.slot_mut(base + 1) = Value::Object(object);
            self.invoke(&hook, base + 1, 1)?;
        }
        Ok(())
    }

    pub(super) fn execute_destroyed(&mut self, base: Slot) -> Result<()> {
        let object = self.fiber.slot(base).handle();
        self.fiber.clear(base..base + 2);
        if !self.free_if_untied(object) {
            self.fiber.push_routine(Box::new(Destruction::after_hook(object)), base)?;
        }
        Ok(())
    }

    /// Ends an object whose hook has run. False if it has ties that take more than freeing it.
    #[inline]
    pub(super) fn free_if_untied(&mut self, object: Handle) -> bool {
        match self.store.get(object).map(|cell| cell.links.is_some()) {
            Some(true) if self.is_tied(object) => return false,
            Some(_) => _ = self.store.free(object),
            None => {}
        }
        true
    }

    #[inline(never)]
    fn is_tied(&self, object: Handle) -> bool {
        self.store.links(object).is_some_and(|links| {
            !(links.parent.is_null() && links.sets.is_empty() && links.native.is_none())
                || links.children.is_some()
                || links.contents.is_some()
        }) || self.drawn_blueprint(object).is_none_or(|it| !it.tear_downs.is_empty())
            || self.requests.owners.has(object)
            || self.ripples.owners.has(object)
    }

    /// Destroys an object from Rust.
    pub(crate) fn destroy_now(&mut self, object: Handle) -> Result<()> {
        self.store.find(object)?;
        self.check_destroyable(object)?;
        self.run_routine(Destruction::of([object])).map(drop)
    }

    /// What dies with an object, beside its children: a set's iterators and a world's objects.
    fn dependents(&mut self, object: Handle) -> Vec<Handle> {
        let iterators = self.store.set_mut(object).map(|set| std::mem::take(&mut set.iterators));
        let mut dependents = iterators.unwrap_or_default();
        if let Some(world) = self.worlds.id_of(object) {
            // Those with parents go with them, in their turn.
            let is_root = |it: &crate::objects::Object| {
                it.links.as_ref().is_none_or(|it| it.parent.is_null())
            };
            dependents
                .extend(self.store.select(|it| it.world == world && !it.is_dying && is_root(it)));
        }
        dependents
    }

    fn cancel_all_of(&mut self, object: Handle) {
        if self.store.links(object).is_some() {
            self.cancel_requests_of(object);
            self.disconnect_all_of(object);
        }
    }

    /// Frees an object at once, cutting whatever ties it has left without telling any script.
    pub(crate) fn free_object(&mut self, object: Handle) {
        if self.store.links(object).is_some() {
            self.cancel_all_of(object);
            let chain = self.shapes[self.store[object].shape].chain;
            for tear_down in self.blueprint(chain).iter().flat_map(|it| &it.tear_downs) {
                _ = tear_down(self, object);
            }
            while let Some(&set) = self.store.links(object).and_then(|links| links.sets.last()) {
                self.store.remove_from_set(set, object);
            }
            for child in self.store.children(object).collect::<Vec<_>>() {
                self.store.detach(child);
            }
            self.store.clear_set(object);
            self.store.detach(object);
        }
        if let Some(native) = self.store.free(object) {
            self.drop_native(native);
        }
    }

    /// A host's destructor may panic, and that must not leave the VM half-way through a change.
    fn drop_native(&mut self, native: crate::objects::NativeData) {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(native))).is_err() {
            self.report(&Error::new("the destructor of a native class panicked"));
        }
    }
}
