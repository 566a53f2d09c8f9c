//! The virtual machine: it installs compiled code, runs it, and keeps all of a game's state.
//!
//! Frames live in [`fiber::Fiber`]s and never on the Rust stack. Whatever has to call a script
//! part-way through, such as `destroy` or `Try`, is a [`Routine`] with a frame of its
//! own. Only a native that calls back into scripts recurses, and that is limited.

mod ancestry;
mod calls;
mod classes;
mod clock;
mod collections;
mod context;
mod creation;
mod debugging;
mod destruction;
mod execute;
pub(crate) mod fast;
mod fiber;
mod files;
mod firing;
mod function;
mod globals;
mod hooks;
mod install;
mod library;
mod limits;
mod links;
mod members;
mod methods;
mod migration;
mod output;
mod owners;
mod queue;
mod requests;
mod ripples;
mod routine;
mod run;
mod structs;
mod tasks;
mod trails;
mod unwind;
mod worlds;

use std::any::{Any, TypeId};

pub use calls::namespace_of;
pub use classes::{
    Accessor, Blueprint, Class, Construction, NativeClass, ObjectHook, Property, PropertyKind,
};
pub use clock::FrameRunner;
pub use collections::natural_type;
pub use context::Names;
pub use creation::Birth;
pub use debugging::{Debugger, Occasion};
pub use destruction::Destruction;
pub use fiber::{Call, Fiber};
pub use files::{Loader, Mode, cannot};
pub use function::{Callable, Function, Intrinsic, Native, NativeCall, Role, declaration, literal};
pub use library::{Library, MakeNative};
pub use limits::{InterruptHandle, Limits, Watchdog};
pub use members::{BUILTIN_RIPPLES, Reading};
pub use migration::{MemberEdit, Pending};
pub use output::{Echo, guard_panic};
pub use requests::{Callee, Request, Work, hash_of};
pub use ripples::Handler;
pub use routine::{Arguments, Deferred, Forward, Routine, Step};

use crate::objects::{Namespaces, Shapes, Store};
use crate::syntax::{SymbolMap, Symbols};
use crate::value::{Charge, Heap, TextBuffer, Value};

/// One scripting world: its code, its objects and its clock. VMs share nothing.
pub struct Vm {
    // What running code reaches for most.
    pub(crate) fiber: Box<fiber::Fiber>,
    pub(crate) store: Store,
    pub(crate) globals: globals::Globals,
    pub(crate) heap: Heap,
    pub(crate) aftermath: routine::Aftermath,

    // The fibers beneath the running one, outermost first.
    #[expect(clippy::vec_box, reason = "fibers are swapped often, and frames point into them")]
    callers: Vec<Box<fiber::Fiber>>,
    #[expect(clippy::vec_box)]
    spare_fibers: Vec<Box<fiber::Fiber>>,
    /// How many calls from the host, or from natives, are in progress.
    pub(crate) entries: usize,

    // The program.
    pub(crate) symbols: Symbols,
    pub(crate) library: &'static Library,
    pub(crate) methods: methods::Methods,
    pub(crate) namespaces: Namespaces,
    pub(crate) classes: classes::Classes,
    pub(crate) interfaces: Vec<crate::compile::Requirement>,
    pub(crate) files: files::Files,
    pub(crate) fast: fast::Cache,

    // The game.
    pub(crate) shapes: Shapes,
    pub(crate) worlds: worlds::Worlds,
    pub(crate) clock: clock::Clock,
    pub(crate) requests: requests::Requests,
    pub(crate) ripples: ripples::Ripples,
    /// The state of the layers above, by its type.
    extensions: Vec<(TypeId, Box<dyn Any>)>,

    // The host's settings.
    pub(crate) limits: Limits,
    pub(crate) watchdog: Option<limits::Watchdog>,
    pub(crate) output: output::Output,
    pub(crate) observer: Option<Box<dyn Observer>>,
    pub(crate) debugger: Option<Box<dyn Debugger>>,
    /// Whether the debugger has a client, and so hears of each operation in bytecode.
    pub(crate) is_debugged: bool,
    /// What runs a frame after each tick's requests, once anything takes part in frames.
    pub(crate) frame_runner: Option<clock::FrameRunner>,

    scratch: Option<TextBuffer>,
    /// For names and namespaces that scripts make while they run.
    pub(crate) charge: Charge,
}

/// Watches scripts run, for a profile.
pub trait Observer {
    /// Called at the next call or loop after [`crate::value::Signal::Sample`] is raised.
    fn sample(&mut self, vm: &Vm);
}

impl Vm {
    pub(crate) fn with_library(library: &'static Library) -> Vm {
        let heap = Heap::default();
        Vm {
            fiber: fiber::Fiber::new(&heap),
            store: Store::new(&heap),
            globals: globals::Globals::default(),
            aftermath: routine::Aftermath::default(),
            callers: Vec::new(),
            spare_fibers: Vec::new(),
            entries: 0,
            symbols: Symbols::default(),
            library,
            methods: methods::Methods::default(),
            namespaces: Namespaces::default(),
            classes: classes::Classes::default(),
            interfaces: Vec::new(),
            files: files::Files::default(),
            fast: fast::Cache::new(heap.signals().clone()),
            shapes: Shapes::new(&heap),
            worlds: worlds::Worlds::default(),
            clock: clock::Clock::default(),
            requests: requests::Requests::default(),
            ripples: ripples::Ripples::default(),
            extensions: Vec::new(),
            limits: Limits::default(),
            watchdog: None,
            output: output::Output::default(),
            observer: None,
            debugger: None,
            is_debugged: false,
            frame_runner: None,
            scratch: None,
            charge: Charge::empty(&heap),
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
        work: impl FnOnce(&mut Vm, &mut T) -> R,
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
        build: impl FnOnce(&mut Vm, &mut TextBuffer) -> T,
    ) -> T {
        let mut buffer = self.scratch.take().unwrap_or_else(|| TextBuffer::new(&self.heap));
        let result = build(self, &mut buffer);
        buffer.clear();
        self.scratch = Some(buffer);
        result
    }

    /// Calls `visit` on every value that a script can still reach directly.
    fn for_each_root(&self, mut visit: impl FnMut(&Value)) {
        self.globals.values.iter().for_each(&mut visit);
        self.store.cells.iter().flat_map(|cell| &cell.members).for_each(&mut visit);
        self.all_fibers().flat_map(fiber::Fiber::values).for_each(&mut visit);
        self.requests.arguments().for_each(visit);
    }

    /// Running, calling and waiting ones.
    fn all_fibers(&self) -> impl Iterator<Item = &fiber::Fiber> {
        self.active_fibers().chain(self.requests.waiting_fibers())
    }

    /// The running fiber, and then each that is waiting for it.
    pub(crate) fn active_fibers(&self) -> impl Iterator<Item = &fiber::Fiber> {
        [&self.fiber].into_iter().chain(self.callers.iter().rev()).map(|fiber| &**fiber)
    }
}

/// Properties by name, in order of declaration.
pub type Properties = SymbolMap<Property>;
