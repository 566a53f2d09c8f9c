//! What instructions point to, where their sixteen bytes are not enough.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

use foldhash::HashMap;

use super::instr::Reg;
use crate::objects::Template;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{Handle, RippleScope, Value};
use crate::vm::program::{self, Accessor};
use crate::vm::stack::{Callable, Function, Native};
use crate::vm::{Runtime, events};

/// A call of a native, whose arguments it borrows from wherever they are.
pub struct NativeSite {
    pub native: Rc<Native>,
    pub args: Vec<Argument>,
    /// How many slots from the call's base on may hold a reference that the call ends.
    pub consumed: u16,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Reg(Reg),
    Constant(*const Value),
}

/// An int or a float in native memory. It lies at `offset` in a view as `class`, if there is one.
pub struct DirectSite {
    pub accessor: Rc<dyn Accessor>,
    pub class: usize,
    pub offset: usize,
}

/// What `create` does for a class that needs nothing but its template.
pub struct CreateSite {
    pub template: Template,
    pub capacity: usize,
    /// Null if there is none.
    pub constructor: *const Function,
}

/// What [`CalleeSite::find`] gives in place of a function's address. With the first, there is no
/// simple callee. With the second, there is nothing to call.
pub const NOT_FOUND: usize = 0;

pub const NO_CALLEE: usize = 1;

const REMEMBERED: usize = 32;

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
    /// What goes before them: an object, which may be null, or a borrowed audience.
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

    #[inline(always)]
    pub(super) fn remembered(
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
    pub(super) fn resolve(&self, vm: &mut Runtime, name: Symbol, object: Handle) -> Option<usize> {
        let Callable::Script(function) = program::callee_of(vm, name, object).ok()? else {
            return None;
        };
        let params = function.code.signature.params.get(usize::from(!object.is_null())..)?;
        let (taken, left_out) = self.args.split_at_checked(params.len())?;
        let may_leave_out = |ty: &Type| self.kind == CalleeKind::Handler && ty.is_plain();
        (params.iter().map(|param| &param.ty).eq(taken) && left_out.iter().all(may_leave_out))
            .then(|| vm.typed.pin_callee(&function))
    }

    #[cold]
    pub(super) fn resolve_firer(
        &self,
        vm: &mut Runtime,
        name: Symbol,
        scope: RippleScope,
    ) -> Option<usize> {
        let declared = events::declared_params(vm, name, scope);
        let fits = declared.is_none_or(|params| params.iter().map(|it| &it.ty).eq(&self.args));
        let firer = (fits && name != sym::NONE)
            .then(|| events::firer_for(vm, name, self.args[..].into()))?;
        Some(vm.typed.pin_callee(&firer.ok()?))
    }
}

/// How many firings are remembered.
pub const RECENT_FIRINGS: usize = 1024;

/// What firing a ripple at a site has lately led to.
#[derive(Clone, Copy)]
pub struct RecentFiring {
    /// The site's address, the ripple, its packed scope and the version of the connections.
    pub key: (usize, Symbol, Handle, u64),
    /// The firer, or [`NO_CALLEE`].
    pub found: usize,
    /// What [`CalleeSite::first`] was.
    pub audience: [MaybeUninit<u64>; 2],
}

impl RecentFiring {
    pub const NONE: RecentFiring = RecentFiring {
        key: (0, sym::NONE, Handle::NULL, 0),
        found: NOT_FOUND,
        audience: [MaybeUninit::uninit(); 2],
    };
}

/// Keeps what a body's instructions point to alive, and finds it again for safe code.
#[derive(Default)]
pub struct Pins(HashMap<usize, Rc<dyn Any>>);

impl Pins {
    pub fn pin<T: Any>(&mut self, shared: Rc<T>) -> *const T {
        let pointer = Rc::as_ptr(&shared);
        self.0.insert(pointer.addr(), shared);
        pointer
    }

    pub fn get<T: Any>(&self, pointer: *const T) -> Rc<T> {
        let pinned = self.0.get(&pointer.addr()).and_then(|it| it.clone().downcast().ok());
        pinned.expect("an instruction points only to what its body has pinned")
    }
}
