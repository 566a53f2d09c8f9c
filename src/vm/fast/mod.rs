//! Typed code: a faster copy of a warm function, made for the types that it has met.
//!
//! Typed instructions handle only the expected case. On anything else, an error included, they
//! *miss*: before having any effect, they hand the frame back to the bytecode operation that they
//! came from. The slots are the same in both forms, so nothing has to be moved. That keeps each
//! rule of the language in one place, and makes typed code unobservable but for its speed.
//!
//! Typed code calls functions directly and never checks for redefinition. Instead, all of it is
//! dropped when anything is redefined, and made again when it is next needed.

mod actions;
mod body;
mod callees;
mod dispatch;
mod fuse;
mod instr;
mod interpret;
mod lower;
mod lower_accessors;
mod lower_calls;
mod lower_parts;
mod lower_records;
mod lower_values;
mod mirrors;
mod misses;
#[cfg(feature = "jit")]
mod native;
mod natives;
mod profile;
mod records;
mod rows;
mod slots;

use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use callees::Recent;
pub use dispatch::{Linked, leave};
pub use profile::Profile;

use super::{Function, Vm};
use crate::compile::Pc;
use crate::value::{Error, Signals};

/// The calls and turns of loops after which a function is worth specialising.
pub const WARM_UP: u32 = 12;

/// The typed code of a VM.
pub struct Cache {
    /// `None` keeps everything in bytecode.
    pub warm_up: Option<u32>,
    functions: Vec<Weak<Function>>,
    rows: rows::Rows,
    pools: records::Pools,
    /// What a leaf, or a unit of native code, has failed with.
    error: Option<Error>,
    /// The heap's, one load nearer.
    pub signals: Arc<Signals>,
    pause: interpret::Pause,
    /// How far the interpreter's handlers may take the Rust stack.
    stack_floor: usize,
    #[cfg(feature = "jit")]
    pub native: native::Native,
}

impl Cache {
    pub fn new(signals: Arc<Signals>) -> Cache {
        Cache {
            signals,
            warm_up: Some(WARM_UP),
            functions: Vec::new(),
            rows: rows::Rows::default(),
            pools: records::Pools::default(),
            error: None,
            pause: Default::default(),
            stack_floor: 0,
            #[cfg(feature = "jit")]
            native: Default::default(),
        }
    }
}

impl Vm {
    /// At the start of a function or of a loop's body, moves the top frame to typed code if it can.
    #[inline]
    pub(super) fn try_typed_code(&mut self, function: &Rc<Function>, pc: Pc) -> bool {
        self.warm(function);
        let entry = function.profile.entry_at(pc, |temporaries| self.fiber.holds(temporaries));
        entry.inspect(|&ip| self.fiber.go_to_typed(ip)).is_some()
    }

    /// Counts one more reason to specialise a function, and does so when there are enough.
    #[inline]
    fn warm(&mut self, function: &Rc<Function>) {
        if self.fast.warm_up.is_some_and(|warm_up| function.profile.heat_up(warm_up)) {
            self.specialise(function);
        }
    }

    #[cold]
    fn specialise(&mut self, function: &Rc<Function>) {
        if self.is_traced(&function.code) {
            return function.profile.mark_stale();
        }
        let Some(lowered) = lower::lower(self, function) else { return };
        #[cfg(feature = "jit")]
        let gates = self.fast.native.countdowns(function, &lowered);
        #[cfg(not(feature = "jit"))]
        let gates = None;
        if function.profile.add(body::Body::new(lowered, gates)) {
            if self.fast.functions.len() == self.fast.functions.capacity() {
                self.fast.functions.retain(|function| function.strong_count() > 0);
            }
            self.fast.functions.push(Rc::downgrade(function));
        }
    }

    /// Moves every frame to bytecode, and frees all typed code.
    pub(crate) fn drop_typed_code(&mut self) {
        if self.fast.functions.is_empty() {
            return;
        }
        self.fiber.leave_typed_code();
        self.callers.iter_mut().for_each(|fiber| fiber.leave_typed_code());
        self.requests.waiting_fibers_mut().for_each(|fiber| fiber.leave_typed_code());
        for function in self.fast.functions.drain(..).filter_map(|it| it.upgrade()) {
            #[cfg(feature = "jit")]
            self.fast.native.retire_all(&function);
            function.profile.reset();
        }
        self.fast.rows.clear();
        self.fast.pools.clear();
        self.ripples.version += 1;
        self.globals.infos_mut().for_each(|global| global.is_inlined = false);
        self.aftermath.is_needed = true;
    }
}
