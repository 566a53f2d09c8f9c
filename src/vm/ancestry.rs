//! Changing sets and families, with the hooks and ripples that each change calls for.

use super::{Deferred, Vm};
use crate::objects::{ObjectSet, WorldId};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, RippleScope, Value, fail};

impl Vm {
    /// The contents of a set or a group, or the error that the object is neither.
    #[inline]
    pub(crate) fn set_of(&mut self, set: Handle) -> Result<&mut ObjectSet> {
        if self.store.set(set).is_none() {
            self.store.find(set)?;
            fail!("{} is not a set", self.describe(set));
        }
        self.store.set_mut(set).ok_or_else(|| crate::objects::Store::missing(set.id()))
    }

    /// Puts an object in a set or a group, with `rank` objects before it or else at the end.
    pub(crate) fn add_to_set(&mut self, set: Handle, object: Handle, rank: usize) -> Result<()> {
        self.set_of(set)?;
        if self.store.is_group(set) {
            return self.adopt(object, set, rank);
        }
        // One that is being destroyed has left its sets for good.
        if !self.store.find(object)?.is_dying && self.store.add_to_set(set, object, rank)? {
            self.defer_set_hook(set, sym::ON_ADD, object);
        }
        Ok(())
    }

    pub(crate) fn remove_from_set(&mut self, set: Handle, object: Handle) {
        if !self.store.is_group(set) {
            if self.store.remove_from_set(set, object) {
                self.defer_set_hook(set, sym::ON_REMOVE, object);
            }
        } else if self.store.parent(object) == set {
            self.release_from_parent(object);
        }
    }

    /// Takes a live object out of its sets and its group, as `destroy` does first. False, and
    /// nothing is done, if a script would hear of that or of the destruction.
    #[inline(never)]
    pub(super) fn leave_sets_unheard(&mut self, object: Handle) -> bool {
        let is_heard = [sym::DESTROYING, sym::CHILD_REMOVED].map(|it| self.ripples.is_heard(it));
        if is_heard != [false; 2] || self.store[object].world == WorldId::NONE {
            return false;
        }
        let group = Some(self.store.parent(object)).filter(|&it| self.store.is_group(it));
        let set_at = |vm: &Vm, index: usize| vm.store.links(object)?.sets.get(index).copied();
        let mut count = 0;
        while let Some(set) = set_at(self, count) {
            if self.may_have_set_hooks(set) {
                return false;
            }
            count += 1;
        }
        if let Some(group) = group {
            if self.may_have_set_hooks(group) {
                return false;
            }
            self.store.detach(object);
        }
        for index in (0..count).rev() {
            set_at(self, index).map(|set| self.store.remove_from_set(set, object));
        }
        true
    }

    /// `SetParent`: null releases the object.
    pub(crate) fn reparent(&mut self, object: Handle, parent: Handle) -> Result<()> {
        self.store.find(object)?;
        if !parent.is_null() {
            return self.adopt(object, parent, usize::MAX);
        }
        self.release_from_parent(object);
        Ok(())
    }

    fn adopt(&mut self, object: Handle, parent: Handle, rank: usize) -> Result<()> {
        let (from, old_parent) = (self.store.find(object)?.world, self.store.parent(object));
        let to = self.worlds.id_of(parent).unwrap_or(self.store.find(parent)?.world);
        if old_parent == parent || self.store[object].is_dying {
            return Ok(());
        }
        if from == WorldId::NONE {
            fail!("a world cannot have a parent");
        }
        self.store.check_no_cycle(object, parent)?;
        let moved = if from == to { Vec::new() } else { self.check_move(object, to)? };
        self.store.attach(object, parent, rank)?;
        moved.into_iter().try_for_each(|object| self.move_to_world(object, to))?;
        self.announce(old_parent, object, sym::ON_REMOVE, sym::CHILD_REMOVED);
        self.announce(parent, object, sym::ON_ADD, sym::CHILD_ADDED);
        Ok(())
    }

    pub(super) fn release_from_parent(&mut self, object: Handle) {
        let parent = self.store.detach(object);
        self.announce(parent, object, sym::ON_REMOVE, sym::CHILD_REMOVED);
    }

    fn announce(&mut self, parent: Handle, child: Handle, hook: Symbol, ripple: Symbol) {
        if self.store.is_group(parent) {
            self.defer_set_hook(parent, hook, child);
        }
        if self.ripples.is_heard(ripple) && !parent.is_null() {
            let args = [Value::Object(child)].into_iter().collect();
            self.defer(Deferred::Fire(ripple, RippleScope::Proxy(parent), args));
        }
    }
}
