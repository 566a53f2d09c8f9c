//! The handle that hosts hold, and lending the runtime behind it to their callbacks.
//!
//! A native is given a handle of its own, and never the runtime. So whatever it does with its
//! `&mut Vm`, replacing or keeping it included, the state that is running it stays where it is.
//!
//! # Invariants
//!
//! - `access` is null while a `&mut Runtime` is in use. Otherwise it is the only usable way to the
//!   runtime: the original pointer, or one made from the reference that is being lent.
//! - Taking and lending nest, since both run a closure and then put `access` back as it was.
#![expect(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};

use std::ptr;
use std::rc::{Rc, Weak};

use super::Runtime;
use super::program::Library;
use crate::value::{Error, Result, error};

/// One scripting world: its code, its objects and its clock. VMs share nothing.
pub struct Vm {
    shared: Rc<Shared>,
    /// What a method has last returned a reference to.
    kept: Option<Box<dyn Any>>,
}

struct Shared {
    runtime: UnsafeCell<Runtime>,
    access: Cell<*mut Runtime>,
    /// Whether a callback is running.
    is_lent: Cell<bool>,
}

/// The way from a runtime back to its handles.
pub struct Home(Weak<Shared>);

impl Home {
    pub fn is_lent(&self) -> bool {
        self.0.upgrade().is_some_and(|shared| shared.is_lent.get())
    }
}

/// Puts a value back when it is dropped, so also on a panic.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Vm {
    pub(crate) fn with_library(library: &'static Library) -> Vm {
        let shared = Rc::new_cyclic(|home| Shared {
            runtime: UnsafeCell::new(Runtime::new(library, Home(home.clone()))),
            access: Cell::new(ptr::null_mut()),
            is_lent: Cell::new(false),
        });
        shared.access.set(shared.runtime.get());
        Vm { shared, kept: None }
    }

    /// Runs `work` on the runtime, unless a callback that may not use the VM is running.
    #[inline(always)]
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Runtime) -> Result<T>) -> Result<T> {
        let access = &self.shared.access;
        let taken = Restore(access, access.replace(ptr::null_mut()));
        // SAFETY: the pointer is the only way to the runtime, which this handle keeps alive.
        match unsafe { taken.1.as_mut() } {
            Some(runtime) => runtime.serve_host(work),
            None => Err(Vm::busy()),
        }
    }

    /// [`Vm::with`] for a method that has no way to report an error.
    #[inline]
    pub(crate) fn with_infallible<T: Default>(&self, work: impl FnOnce(&mut Runtime) -> T) -> T {
        self.with(|runtime| Ok(work(runtime))).unwrap_or_default()
    }

    #[cold]
    pub(crate) fn busy() -> Error {
        error!(
            "the VM cannot be used from a sink, a loader, a `release` or an array's accessor, or while it is freed"
        )
    }

    /// Keeps a result with this handle, where no other handle can change it.
    pub(crate) fn keep<T: Any>(&mut self, result: T) -> &T {
        self.kept.insert(Box::new(result)).downcast_ref().expect("it has just been put there")
    }

    /// The runtime of a VM that has no other handle, for a tool that runs no script.
    pub(crate) fn into_runtime(self) -> Runtime {
        Rc::into_inner(self.shared).expect("there is no other handle").runtime.into_inner()
    }
}

impl Runtime {
    /// Runs a host's callback, which may use the VM through any handle meanwhile.
    #[inline(always)]
    pub(crate) fn lend<T>(&mut self, callback: impl FnOnce(&mut Vm) -> T) -> Result<T> {
        let mut handle = Vm { shared: self.home.0.upgrade().ok_or_else(Vm::busy)?, kept: None };
        // SAFETY: the callback may drop its handle, but not the one that `self` is borrowed from.
        let Shared { access, is_lent, .. } = unsafe { &*Rc::as_ptr(&handle.shared) };
        let _restored =
            (Restore(access, access.replace(self)), Restore(is_lent, is_lent.replace(true)));
        Ok(callback(&mut handle))
    }
}
