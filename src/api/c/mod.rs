//! The C ABI. `include/tinscript.h` is generated from this folder, doc comments included.
//!
//! # Invariants
//!
//! - A pointer from the host is null, or valid as its declaration says. Null is always an error.
//! - Numbers that stand for an enum are checked, never transmuted.
//! - An entry reaches the runtime only through its [`Vm`], which catches panics. So it is refused
//!   during a callback, unless that is one that the runtime is lent to.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the invariants above cover every function here")]

mod calling;
mod canvas;
mod classes;
mod errors;
mod natives;
mod objects;
mod running;
mod values;
mod variables;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use crate::objects::NativeData;
use crate::value::{Error, Result, Value, error};
use crate::vm::{Runtime, Vm};
use crate::world::drawing::Picture;

/// One scripting world. It is used by one thread at a time, and shares nothing with any other.
pub struct TinVm {
    /// Dropped by `tin_free`, while the rest can still refuse entries.
    vm: ManuallyDrop<Vm>,
    state: Rc<State>,
}

/// What the C layer keeps beside a VM.
#[derive(Default)]
struct State {
    vm: Cell<*mut TinVm>,
    last_error: RefCell<Option<errors::Stored>>,
    /// Whether that error is from before the running native began.
    is_error_stale: Cell<bool>,
    /// Holds what the last result at each depth points to. The host may be passing it back in while
    /// a callback gets results of its own.
    results: RefCell<Vec<values::Arena>>,
    /// Holds what the last picture points to.
    drawn: RefCell<(Picture, Vec<canvas::TinDrawCommand>, values::Arena)>,
    /// What a native has given to `tin_return`.
    returned: Cell<Option<Value>>,
    has_returned: Cell<bool>,
    /// How many natives are running, and the data that they have asked for.
    natives: Cell<usize>,
    pinned: RefCell<Vec<NativeData>>,
    /// How many entries are in progress.
    depth: Cell<usize>,
    is_freed: Cell<bool>,
}

impl State {
    /// Runs a native, and then lets go of the data that it has asked for.
    #[inline(always)]
    fn in_native(&self, receiver: Option<NativeData>, native: impl FnOnce() -> bool) -> bool {
        let pinned = self.pinned.borrow().len();
        self.natives.set(self.natives.get() + 1);
        self.is_error_stale.set(true);
        let has_worked = native();
        self.natives.set(self.natives.get() - 1);
        // If the object has been destroyed meanwhile, this is the last reference to its data.
        if let Some(data) = receiver.filter(|data| Rc::strong_count(data) == 1) {
            self.pinned.borrow_mut().push(data);
        }
        if self.pinned.borrow().len() > pinned {
            self.unpin_from(pinned);
        }
        has_worked
    }

    /// A destructor may call back in, and must not disturb the native's own outcome.
    #[inline(never)]
    fn unpin_from(&self, first: usize) {
        let released = self.pinned.borrow_mut().split_off(first);
        let (returned, error) = (self.returned.take(), self.last_error.take());
        let is_error_stale = self.is_error_stale.get();
        self.depth.set(self.depth.get() + 1);
        drop(released);
        self.depth.set(self.depth.get() - 1);
        self.has_returned.set(returned.is_some());
        self.returned.set(returned);
        self.last_error.replace(error);
        self.is_error_stale.set(is_error_stale);
    }

    #[cold]
    fn set_error(&self, error: Error) {
        self.is_error_stale.set(false);
        self.last_error.replace(Some(errors::Stored::new(error)));
    }

    /// Keeps a result that is text.
    fn keep_text(&self, text: &str) -> *const c_char {
        let mut arena = values::Arena::default();
        let pointer = arena.text(text);
        self.keep(arena);
        pointer
    }

    fn keep(&self, result: values::Arena) {
        let mut results = self.results.borrow_mut();
        results.resize_with(self.depth.get(), values::Arena::default);
        results.push(result);
    }

    /// The error of a callback that has returned false.
    fn failure(&self) -> Error {
        self.last_error
            .take()
            .filter(|_| !self.is_error_stale.get())
            .map_or_else(|| error!("a host function failed, and did not say why"), |it| it.error)
    }
}

/// Frees the `user` pointer of a callback, once Tin has no more use for it. It may be null. It may
/// not use the VM, and can run after `tin_free` if a `TinFunction` outlives that.
pub type TinRelease = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// The host's data for a callback.
struct User {
    pointer: *mut c_void,
    release: TinRelease,
}

impl User {
    /// Through a method, so that a closure takes the whole of this and not just its pointer.
    fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for User {
    fn drop(&mut self) {
        // SAFETY: the host gave the two together.
        self.release.inspect(|release| unsafe { release(self.pointer) });
    }
}

/// Runs the body of an entry. On an error, it keeps that for `tin_last_error` and gives `None`.
#[inline]
unsafe fn enter_runtime<T>(
    tin: *mut TinVm,
    body: impl FnOnce(&mut Runtime, &Rc<State>) -> Result<T>,
) -> Option<T> {
    if tin.is_null() {
        return None;
    }
    let state = &(*tin).state;
    state.depth.set(state.depth.get() + 1);
    let outcome =
        if state.is_freed.get() { Err(Vm::busy()) } else { (*tin).vm.with(|vm| body(vm, state)) };
    state.depth.set(state.depth.get() - 1);
    outcome.map_err(|error| state.set_error(error)).ok()
}

/// For an entry that uses the Rust API, through a handle of its own.
#[inline]
unsafe fn enter<T>(
    tin: *mut TinVm,
    body: impl FnOnce(&mut Vm, &Rc<State>) -> Result<T>,
) -> Option<T> {
    enter_runtime(tin, |vm, state| vm.lend(|vm| body(vm, state))?)
}

/// [`enter`] for an entry that only says whether it worked.
#[inline]
unsafe fn attempt(tin: *mut TinVm, body: impl FnOnce(&mut Vm, &Rc<State>) -> Result<()>) -> bool {
    enter(tin, body).is_some()
}

/// A string that the host must give. `what` names it in an error.
unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    CStr::from_ptr(required(pointer, what)?).to_str().map_err(|_| error!("{what} is not UTF-8"))
}

/// A string for which null means none.
unsafe fn text_or_empty<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    if pointer.is_null() { Ok("") } else { text(pointer, what) }
}

#[inline]
fn required<T>(pointer: *const T, what: &str) -> Result<*const T> {
    if pointer.is_null() { Err(error!("{what} is a null pointer")) } else { Ok(pointer) }
}

#[inline]
unsafe fn slice<'a, T>(pointer: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(error!("{what} cannot have {count} items"))
        }
        _ => Ok(std::slice::from_raw_parts(required(pointer, what)?, count)),
    }
}
