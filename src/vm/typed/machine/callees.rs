//! Calls whose function is in a value: a `function`, a callback, a ripple's firing or a handler.

use std::mem::MaybeUninit;

use super::slots::{Raw, cell_at, is_live};
use crate::syntax::{Symbol, Tag, sym};
use crate::value::{Handle, RippleScope};
use crate::vm::Runtime;
use crate::vm::events::{self, RecentHandler, audience_value};
use crate::vm::typed::sites::{
    CalleeKind, CalleeSite, NO_CALLEE, NOT_FOUND, RECENT_FIRINGS, RecentFiring,
};

impl CalleeSite {
    /// The address of the function that a value stands for. It sets `first` too.
    #[inline(always)]
    pub unsafe fn find(&self, vm: &mut Runtime, src: Raw) -> usize {
        match self.kind {
            CalleeKind::Handler => self.find_handler(vm, src.int()),
            CalleeKind::Ripple => {
                let (name, scope) = src.named(Tag::Ripple);
                self.find_firer(vm, name, scope)
            }
            _ => {
                let (name, object) = src.named(Tag::Function);
                self.find_function(vm, name, object)
            }
        }
    }

    #[inline(never)]
    pub unsafe fn find_handler(&self, vm: &mut Runtime, id: i32) -> usize {
        match vm.events.lasting_handler(id) {
            Some(RecentHandler { name, object, .. }) => self.bound(vm, name, object),
            None if vm.events.handler(id).is_none() => NO_CALLEE,
            None => NOT_FOUND,
        }
    }

    #[inline(never)]
    pub unsafe fn find_function(&self, vm: &mut Runtime, name: Symbol, object: Handle) -> usize {
        if name == sym::NONE && self.kind == CalleeKind::Callback {
            return NO_CALLEE;
        }
        self.bound(vm, name, object)
    }

    #[inline(always)]
    unsafe fn bound(&self, vm: &mut Runtime, name: Symbol, object: Handle) -> usize {
        // The null handle finds a cell with the dead shape, which so stands for a global function.
        if !object.is_null() && !is_live(vm, object) {
            return NOT_FOUND;
        }
        Raw(self.first.get()).set_handle(object);
        self.remembered(name, (*cell_at(vm, object)).shape.0, || self.resolve(vm, name, object))
    }

    #[inline(never)]
    pub unsafe fn find_firer(&self, vm: &mut Runtime, name: Symbol, packed: Handle) -> usize {
        let place =
            (name.0.wrapping_mul(389) as usize).wrapping_add(packed.index()) % RECENT_FIRINGS;
        let key = |vm: &Runtime| {
            (
                std::ptr::from_ref(self).addr(),
                name,
                packed,
                vm.events.version() + vm.typed.firing_sites,
            )
        };
        let (first, recent) = (Raw(self.first.get()), &vm.typed.firings[place]);
        // Only a proxy's scope has an id. Its owner may have died unconnected.
        if recent.key == key(vm) && (packed.id() == 0 || vm.store.is_alive(packed)) {
            first.0.cast::<[MaybeUninit<u64>; 2]>().write(recent.audience);
            return recent.found;
        }
        let found = self.look_for_firer(vm, name, packed);
        if found != NOT_FOUND {
            let audience = first.0.cast::<[MaybeUninit<u64>; 2]>().read();
            vm.typed.firings[place] = RecentFiring { key: key(vm), found, audience };
        }
        found
    }

    #[inline(never)]
    unsafe fn look_for_firer(&self, vm: &mut Runtime, name: Symbol, packed: Handle) -> usize {
        let scope = RippleScope::unpack(packed.0);
        let declarer = match scope {
            RippleScope::Standard => 0,
            RippleScope::Class(class) => !class.0,
            RippleScope::Proxy(owner) if is_live(vm, owner) => (*cell_at(vm, owner)).shape.0,
            RippleScope::Proxy(_) => return NOT_FOUND,
        };
        let firer = self.remembered(name, declarer, || self.resolve_firer(vm, name, scope));
        match events::audience_of(vm, name, scope) {
            Ok(Some(audience)) if firer != NOT_FOUND => {
                Raw(self.first.get()).copy_from(Raw(&mut audience_value(audience)), Tag::Void);
                firer
            }
            Ok(None) if firer != NOT_FOUND => NO_CALLEE,
            _ => NOT_FOUND,
        }
    }

    /// Puts `first` before the arguments, or moves them down if it is null.
    #[inline(always)]
    pub unsafe fn place_first(&self, base: Raw) {
        let first = Raw(self.first.get());
        if self.kind == CalleeKind::Ripple {
            base.share_from(first, Tag::Array);
        } else if first.handle().is_null() {
            (0..self.args.len())
                .for_each(|at| Raw(base.0.add(at)).take_from(Raw(base.0.add(at + 1))));
        } else {
            base.set_handle(first.handle());
        }
    }
}
