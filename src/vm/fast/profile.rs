//! What the VM has learnt about a function, and the typed code that came of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::ptr;
use std::rc::Rc;

use super::body::{Body, Origin};
use super::dispatch::{Linked, enter, leave};
use super::instr::SCRATCH;
use crate::compile::{Code, Pc, Slot};
use crate::objects::ShapeId;
use crate::syntax::Type;
use crate::value::Value;
use crate::vm::execute::Site;

/// An operation that has missed this often is left general from then on.
const MOST_MISSES: u8 = 3;

#[repr(C)]
pub struct Profile {
    /// Where typed code goes to call the function.
    pub(crate) entry: Cell<*const Linked>,
    /// The room that a call needs, scratch slots included.
    pub(crate) frame_bytes: usize,
    heat: Cell<u32>,
    /// Whether something has been learnt since the newest body was made.
    is_stale: Cell<bool>,
    /// One for each operation, from when the function first runs.
    notes: OnceCell<Box<[Cell<Note>]>>,
    /// The last is the newest. Frames may still be running the others.
    bodies: RefCell<Vec<Rc<Body>>>,
    #[cfg(feature = "jit")]
    pub(super) native: super::native::Gates,
}

/// What one operation has met.
#[derive(Clone, Copy, Default)]
pub struct Note {
    /// The type of its result, or of the member that it writes. `Any` once there have been two.
    pub ty: Option<Type>,
    /// That of the last object that it was applied to.
    pub shape: ShapeId,
    misses: u8,
}

impl Note {
    pub fn keeps_missing(self) -> bool {
        self.misses >= MOST_MISSES
    }
}

impl Profile {
    pub fn new(code: &Code) -> Profile {
        Profile {
            entry: Cell::new(enter()),
            frame_bytes: (code.frame_size + SCRATCH + super::mirrors::room_needed(code)) as usize
                * size_of::<Value>(),
            heat: Cell::new(0),
            is_stale: Cell::new(true),
            notes: OnceCell::new(),
            bodies: RefCell::default(),
            #[cfg(feature = "jit")]
            native: Default::default(),
        }
    }

    #[inline]
    pub fn frame_size(&self) -> usize {
        self.frame_bytes / size_of::<Value>()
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
    pub fn heat_up(&self, warm_up: u32) -> bool {
        if !self.is_stale.get() {
            return false;
        }
        self.heat.set(self.heat.get().saturating_add(1));
        let doublings = self.bodies.borrow().len().saturating_sub(4).min(24);
        let is_time = u64::from(self.heat.get()) >= u64::from(warm_up) << doublings;
        if is_time {
            self.heat.set(0);
            self.is_stale.set(false);
        }
        is_time
    }

    /// True if it is the function's only body.
    pub fn add(&self, body: Body) -> bool {
        let mut bodies = self.bodies.borrow_mut();
        self.entry.set(body.start());
        bodies.push(Rc::new(body));
        bodies.len() == 1
    }

    /// Whether something has been learnt, for a caller that then makes a new body.
    #[cfg(feature = "jit")]
    pub(super) fn take_staleness(&self) -> bool {
        self.is_stale.replace(false)
    }

    #[cfg(feature = "jit")]
    pub(super) fn newest_body(&self) -> Option<Rc<Body>> {
        self.bodies.borrow().last().cloned()
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    pub fn reset(&self) {
        self.entry.set(enter());
        self.bodies.borrow_mut().clear();
        self.is_stale.set(true);
        for note in self.notes.get().into_iter().flatten() {
            note.set(Note { misses: 0, ..note.get() });
        }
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

impl Site<'_> {
    #[inline]
    fn cell(&self) -> &Cell<Note> {
        let blank = || vec![Cell::default(); self.function.code.ops.len()].into();
        &self.function.profile.notes.get_or_init(blank)[self.pc as usize]
    }

    pub(super) fn note(&self) -> Note {
        self.cell().get()
    }

    #[inline]
    pub(crate) fn note_type(&self, ty: Type) {
        let note = self.note();
        if note.ty != Some(ty) && note.ty != Some(Type::Any) {
            self.cell()
                .set(Note { ty: Some(if note.ty.is_some() { Type::Any } else { ty }), ..note });
            self.function.profile.is_stale.set(true);
        }
    }

    #[inline]
    pub(crate) fn note_shape(&self, shape: ShapeId) {
        let note = self.note();
        if note.shape == ShapeId::DEAD {
            self.function.profile.is_stale.set(true);
        }
        self.cell().set(Note { shape, ..note });
    }

    pub(super) fn note_miss(&self) {
        let note = self.note();
        if !note.keeps_missing() {
            self.cell().set(Note { misses: note.misses + 1, ..note });
            self.function.profile.is_stale.update(|was| was || self.note().keeps_missing());
        }
    }
}
