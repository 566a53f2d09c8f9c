//! Calls whose function is in a value: a `function`, a callback, a ripple's firing or a handler.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the interpreter's invariants cover it")]

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

use super::instr::Tag;
use super::slots::Raw;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{Handle, RippleScope, Value};
use crate::vm::firing::audience_value;
use crate::vm::{Callable, Handler, Vm};

/// What [`CalleeSite::find`] gives in place of a function's address. With the first, there is no
/// simple answer. With the second, there is nothing to call.
pub const NOT_FOUND: usize = 0;
pub const NO_CALLEE: usize = 1;

const REMEMBERED: usize = 32;

pub const RECENT: usize = 1024;

/// What ripples have lately led to, where one load finds it. It is empty until typed code fires.
#[derive(Default)]
pub struct Recent {
    /// At `id % RECENT`.
    pub handlers: Box<[RecentHandler]>,
    firings: Box<[RecentFiring]>,
}

#[derive(Clone, Copy, Default)]
pub struct RecentHandler {
    /// That of a lasting connection, or 0.
    pub id: i32,
    pub name: Symbol,
    pub object: Handle,
}

#[derive(Clone, Copy)]
struct RecentFiring {
    /// The site's address, the ripple, its packed scope and the version of the connections.
    key: (usize, Symbol, Handle, u64),
    /// The firer, or [`NO_CALLEE`].
    found: usize,
    /// What [`CalleeSite::first`] was.
    audience: [MaybeUninit<u64>; 2],
}

impl Recent {
    /// Once made, the tables never move.
    pub fn make_room(&mut self) {
        if self.handlers.is_empty() {
            self.handlers = vec![RecentHandler::default(); RECENT].into();
            let (key, audience) = (Default::default(), [MaybeUninit::uninit(); 2]);
            self.firings = vec![RecentFiring { key, found: NOT_FOUND, audience }; RECENT].into();
        }
    }

    pub fn forget(&mut self, id: i32) {
        if let Some(handler) = self.handlers.get_mut(id as usize % RECENT).filter(|it| it.id == id)
        {
            handler.id = 0;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CalleeKind {
    Function,
    /// A function that may be null.
    Callback,
    /// The id of a connection.
    Handler,
    Ripple,
}

pub struct CalleeSite {
    pub kind: CalleeKind,
    /// The types of the arguments, which the callee must take as they are.
    pub args: Vec<Type>,
    /// What goes before them: an object, which may be null, or a lent audience.
    pub first: UnsafeCell<Value>,
    /// Functions by name and shape.
    known: [Cell<(u64, usize)>; REMEMBERED],
}

impl CalleeSite {
    pub fn new(kind: CalleeKind, args: Vec<Type>) -> CalleeSite {
        CalleeSite { kind, args, first: UnsafeCell::default(), known: Default::default() }
    }

    /// The functions that it has met, each with the name and the shape that found it.
    #[cfg(feature = "jit")]
    pub fn met(&self) -> impl Iterator<Item = (u64, usize)> {
        self.known.iter().map(Cell::get).filter(|&(_, function)| function != NOT_FOUND)
    }

    /// The address of the function that a value stands for. It sets `first` too.
    #[inline(always)]
    pub unsafe fn find(&self, vm: &mut Vm, src: Raw) -> usize {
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
    pub unsafe extern "C" fn find_handler(&self, vm: &mut Vm, id: i32) -> usize {
        let recent = &mut vm.ripples.recent.handlers[id as usize % RECENT];
        if recent.id != id {
            let Some(connection) = vm.ripples.by_id.get(&id) else { return NO_CALLEE };
            let (&Handler::Function(name, object), false) =
                (&connection.handler, connection.is_once)
            else {
                return NOT_FOUND;
            };
            *recent = RecentHandler { id, name, object };
        }
        let RecentHandler { name, object, .. } = *recent;
        self.bound(vm, name, object)
    }

    #[inline(never)]
    pub unsafe extern "C" fn find_function(
        &self,
        vm: &mut Vm,
        name: Symbol,
        object: Handle,
    ) -> usize {
        if name == sym::NONE && self.kind == CalleeKind::Callback {
            return NO_CALLEE;
        }
        self.bound(vm, name, object)
    }

    #[inline(always)]
    unsafe fn bound(&self, vm: &mut Vm, name: Symbol, object: Handle) -> usize {
        // The null handle finds a cell with the dead shape, which so stands for a global function.
        if !object.is_null() && !vm.is_live(object) {
            return NOT_FOUND;
        }
        Raw(self.first.get()).set_handle(object);
        self.remembered(name, (*vm.cell(object)).shape.0, || self.resolve(vm, name, object))
    }

    #[inline(never)]
    pub unsafe extern "C" fn find_firer(&self, vm: &mut Vm, name: Symbol, packed: Handle) -> usize {
        let place = (name.0.wrapping_mul(389) as usize).wrapping_add(packed.index()) % RECENT;
        let key = |vm: &Vm| (std::ptr::from_ref(self).addr(), name, packed, vm.ripples.version);
        let (first, recent) = (Raw(self.first.get()), &vm.ripples.recent.firings[place]);
        // Only a proxy's scope has an id. Its owner may have died unconnected.
        if recent.key == key(vm) && (packed.id() == 0 || vm.store.is_alive(packed)) {
            first.0.cast::<[MaybeUninit<u64>; 2]>().write(recent.audience);
            return recent.found;
        }
        let found = self.look_for_firer(vm, name, packed);
        if found != NOT_FOUND {
            let audience = first.0.cast::<[MaybeUninit<u64>; 2]>().read();
            vm.ripples.recent.firings[place] = RecentFiring { key: key(vm), found, audience };
        }
        found
    }

    #[inline(never)]
    unsafe fn look_for_firer(&self, vm: &mut Vm, name: Symbol, packed: Handle) -> usize {
        let scope = RippleScope::unpack(packed.0);
        let declarer = match scope {
            RippleScope::Standard => 0,
            RippleScope::Class(class) => !class.0,
            RippleScope::Proxy(owner) if vm.is_live(owner) => (*vm.cell(owner)).shape.0,
            RippleScope::Proxy(_) => return NOT_FOUND,
        };
        let firer = self.remembered(name, declarer, || self.resolve_firer(vm, name, scope));
        match vm.audience(name, scope) {
            Ok(Some(audience)) if firer != NOT_FOUND => {
                Raw(self.first.get()).copy_from(Raw(&mut audience_value(audience)), Tag::Void);
                firer
            }
            Ok(None) if firer != NOT_FOUND => NO_CALLEE,
            _ => NOT_FOUND,
        }
    }

    #[inline(always)]
    fn remembered(
        &self,
        name: Symbol,
        shape: u32,
        resolve: impl FnOnce() -> Option<usize>,
    ) -> usize {
        let key = u64::from(name.0) << 32 | u64::from(shape);
        let place = &self.known[name.0.wrapping_add(shape.wrapping_mul(7)) as usize % REMEMBERED];
        if place.get().0 != key {
            place.set((key, resolve().unwrap_or(NOT_FOUND)));
        }
        place.get().1
    }

    #[cold]
    fn resolve(&self, vm: &mut Vm, name: Symbol, object: Handle) -> Option<usize> {
        let Callable::Script(function) = vm.callee_of(name, object).ok()? else { return None };
        let params = function.code.signature.params.get(usize::from(!object.is_null())..)?;
        let (taken, left_out) = self.args.split_at_checked(params.len())?;
        let may_leave_out = |ty: &Type| self.kind == CalleeKind::Handler && ty.is_plain();
        (params.iter().map(|param| &param.ty).eq(taken) && left_out.iter().all(may_leave_out))
            .then(|| Rc::as_ptr(&function).expose_provenance())
    }

    #[cold]
    fn resolve_firer(&self, vm: &mut Vm, name: Symbol, scope: RippleScope) -> Option<usize> {
        let declared = vm.declared_params(name, scope);
        let fits = declared.is_none_or(|params| params.iter().map(|it| &it.ty).eq(&self.args));
        let firer = (fits && name != sym::NONE).then(|| vm.firer(name, self.args[..].into()))?;
        Some(Rc::as_ptr(&firer.ok()?).expose_provenance())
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
