//! The virtual machine: it installs compiled code, runs it, and keeps all of a game's state.
//!
//! Each folder is one concern. It has a state type with private fields, and functions that take
//! the [`Runtime`] where they need more than that state. A folder imports only from those before
//! it in this order, and reaches a later one only through `seams.rs`:
//!
//! `stack`, `program`, `schedule`, `events`, `lifecycle`, `bytecode`, `reload`, `typed`, `jit`.

pub(crate) mod bytecode;
mod chance;
mod context;
mod debugging;
mod entry;
pub(crate) mod events;
mod handle;
#[cfg(feature = "jit")]
pub(crate) mod jit;
pub(crate) mod lifecycle;
mod limits;
mod names;
mod output;
pub(crate) mod program;
pub(crate) mod reload;
pub(crate) mod schedule;
mod seams;
pub(crate) mod stack;
pub(crate) mod typed;
mod verify;

use std::any::{Any, TypeId};

pub use chance::Chance;
pub use context::Names;
pub use debugging::{Debugger, Observer, Occasion};
pub use handle::Vm;
pub use limits::{InterruptHandle, Limits, Watchdog};
pub use output::{Echo, guard_panic};
pub use seams::{Ip, Tiers};

use debugging::Debugging;
use events::Events;
use handle::Home;
use lifecycle::Lifecycle;
use limits::Limiter;
use names::NameBudget;
use output::Output;
use program::{Library, Program};
use reload::Files;
use schedule::Schedule;
use stack::{Fiber, Stack};
use typed::TypedCode;

use crate::objects::{Shapes, Store};
use crate::syntax::Symbols;
use crate::value::{Heap, TextBuffer, Value};

/// Everything behind a [`Vm`]: one scripting world's code, objects and clock.
pub struct Runtime {
    pub(crate) heap: Heap,
    pub(crate) symbols: Symbols,
    pub(crate) store: Store,
    pub(crate) shapes: Shapes,

    pub(crate) stack: Stack,
    pub(crate) program: Program,
    pub(crate) schedule: Schedule,
    pub(crate) events: Events,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) files: Files,
    pub(crate) typed: TypedCode,
    #[cfg(feature = "jit")]
    pub(crate) jit: jit::Jit,

    pub(crate) chance: Chance,
    pub(crate) output: Output,
    pub(crate) debugging: Debugging,
    limiter: Limiter,
    /// The state of the layers above, by its type.
    extensions: Vec<(TypeId, Box<dyn Any>)>,
    scratch: Option<TextBuffer>,
    name_budget: NameBudget,
    home: Home,
}

impl Runtime {
    fn new(library: &'static Library, home: Home) -> Runtime {
        let heap = Heap::default();
        Runtime {
            symbols: Symbols::default(),
            store: Store::new(&heap),
            shapes: Shapes::new(&heap),
            stack: Stack::new(&heap),
            program: Program::new(library),
            schedule: Schedule::default(),
            events: Events::default(),
            lifecycle: Lifecycle::default(),
            files: Files::default(),
            typed: TypedCode::new(heap.signals().clone()),
            #[cfg(feature = "jit")]
            jit: Default::default(),
            chance: Chance::default(),
            output: Output::default(),
            debugging: Debugging::default(),
            limiter: Limiter::default(),
            extensions: Vec::new(),
            scratch: None,
            name_budget: NameBudget::new(&heap),
            home,
            heap,
        }
    }

    /// The VM's one value of a type, which starts as its default.
    #[inline]
    pub(crate) fn extension<T: Any + Default>(&mut self) -> &mut T {
        let position = self.extension_position::<T>();
        self.extensions[position].1.downcast_mut().expect("it is filed under its own type")
    }

    /// Lends out the VM's one value of a type, beside the VM. No script may run meanwhile.
    #[inline]
    pub(crate) fn with_extension<T: Any + Default, R>(
        &mut self,
        work: impl FnOnce(&mut Runtime, &mut T) -> R,
    ) -> R {
        let position = self.extension_position::<T>();
        let mut lent = std::mem::replace(&mut self.extensions[position].1, Box::new(()));
        let result = work(self, lent.downcast_mut().expect("it is filed under its own type"));
        self.extensions[position].1 = lent;
        result
    }

    #[inline]
    fn extension_position<T: Any + Default>(&mut self) -> usize {
        let position = self.extensions.iter().position(|(id, _)| *id == TypeId::of::<T>());
        position.unwrap_or_else(|| {
            self.extensions.push((TypeId::of::<T>(), Box::<T>::default()));
            self.extensions.len() - 1
        })
    }

    /// Lends out a buffer for putting text together, so that each use need not allocate one.
    #[inline]
    pub(crate) fn with_buffer<T>(
        &mut self,
        build: impl FnOnce(&mut Runtime, &mut TextBuffer) -> T,
    ) -> T {
        let mut buffer = self.scratch.take().unwrap_or_else(|| TextBuffer::new(&self.heap));
        let result = build(self, &mut buffer);
        buffer.clear();
        self.scratch = Some(buffer);
        result
    }

    /// Calls `visit` on every value that a script can still reach directly.
    fn for_each_root(&self, mut visit: impl FnMut(&Value)) {
        self.program.globals().values().iter().for_each(&mut visit);
        self.store.iter().flat_map(|(_, object)| &object.members).for_each(&mut visit);
        self.stack.fibers().flat_map(Fiber::values).for_each(&mut visit);
        self.schedule.arguments().for_each(visit);
    }

    /// The same, and then on those that continuations keep for themselves.
    fn for_each_held_value(&self, mut visit: impl FnMut(&Value)) {
        self.for_each_root(&mut visit);
        let continuations = self.stack.fibers().flat_map(Fiber::continuations);
        continuations.flat_map(|continuation| continuation.values()).for_each(visit);
    }
}
