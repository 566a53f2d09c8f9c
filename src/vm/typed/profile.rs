//! The typed code of one function, and when it is time for more.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use super::body::{Body, Origin};
use super::instr::SCRATCH;
use super::machine::{Linked, enter, leave};
use super::promotion::room_needed;
use crate::compile::{Code, Pc, Slot};
use crate::syntax::Type;
use crate::value::Value;

pub struct Profile {
    /// Where typed code goes to call the function.
    entry: Cell<*const Linked>,
    /// The room that a call needs, scratch slots included.
    frame_bytes: usize,
    heat: Cell<u32>,
    /// The last is the newest. Frames may still be running the others.
    bodies: RefCell<Vec<Rc<Body>>>,
}

impl Profile {
    pub fn new(code: &Code) -> Profile {
        Profile {
            entry: Cell::new(enter()),
            frame_bytes: (code.frame_size + SCRATCH + room_needed(code)) as usize
                * size_of::<Value>(),
            heat: Cell::new(0),

            bodies: RefCell::default(),
        }
    }

    #[inline]
    pub fn frame_size(&self) -> usize {
        self.frame_bytes / size_of::<Value>()
    }

    /// Where machine code finds [`Profile::frame_bytes`].
    #[cfg(feature = "jit")]
    pub const FRAME_BYTES: usize = std::mem::offset_of!(Profile, frame_bytes);

    #[inline(always)]
    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    /// Where a call from typed code starts.
    #[inline(always)]
    pub(super) fn typed_entry(&self) -> *const Linked {
        self.entry.get()
    }

    /// Where a frame that Rust pushes starts.
    #[inline]
    pub fn entry(&self) -> *const Linked {
        if ptr::eq(self.entry.get(), enter()) { leave() } else { self.entry.get() }
    }

    /// The typed code for the start of the function or of a loop, if its temporaries fit.
    #[inline]
    pub fn entry_at(
        &self,
        pc: Pc,
        fits: impl Fn(&[(Slot, Type)]) -> bool,
    ) -> Option<*const Linked> {
        self.bodies.borrow().last()?.entry_at(pc, fits)
    }

    /// True when it is time for a new body. Each takes twice the heat, which bounds their number.
    #[inline]
    pub(super) fn heat_up(&self, warm_up: u32) -> bool {
        self.heat.set(self.heat.get().saturating_add(1));
        let doublings = self.bodies.borrow().len().saturating_sub(4).min(24);
        let is_time = u64::from(self.heat.get()) >= u64::from(warm_up) << doublings;
        if is_time {
            self.heat.set(0);
        }
        is_time
    }

    /// True if it is the function's only body.
    pub(super) fn add(&self, body: Body) -> bool {
        let mut bodies = self.bodies.borrow_mut();
        self.entry.set(body.start());
        bodies.push(Rc::new(body));
        bodies.len() == 1
    }

    #[cfg(feature = "jit")]
    pub(super) fn newest_body(&self) -> Option<Rc<Body>> {
        self.bodies.borrow().last().cloned()
    }

    pub(super) fn reset(&self) {
        self.entry.set(enter());
        self.bodies.borrow_mut().clear();
    }

    /// Calls `use_it` with the body that holds an instruction, and where that came from.
    pub fn with_origin<T>(
        &self,
        ip: *const Linked,
        use_it: impl FnOnce(&Body, Origin) -> T,
    ) -> Option<T> {
        let bodies = self.bodies.borrow();
        let (body, origin) = bodies.iter().rev().find_map(|body| Some((body, body.origin(ip)?)))?;
        Some(use_it(body, origin))
    }

    /// Where a frame that would go on at `ip` does so in bytecode.
    pub fn pc_after(&self, ip: *const Linked) -> Pc {
        self.with_origin(ip.wrapping_sub(1), |_, origin| origin.last + 1).unwrap_or(0)
    }
}
