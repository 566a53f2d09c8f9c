//! Typed code: a faster copy of a warm function, made for the types that it has met.
//!
//! Typed instructions handle only the expected case. On anything else, an error included, a guard
//! fails before the instruction has had any effect, and the frame is *deoptimised*: it goes on at
//! the bytecode operation that the instruction came from. The slots are the same in both forms, so
//! nothing has to be moved. That keeps each rule of the language in one place, and makes typed
//! code unobservable but for its speed.
//!
//! Typed code calls functions directly and never checks for redefinition. Instead, all of it is
//! dropped when anything is redefined, and made again when it is next needed.

mod body;
mod caches;
mod instr;
mod lower;
mod machine;
mod profile;
mod promotion;
mod records;
mod roles;
mod sites;
mod superinstructions;

use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;

pub use body::{Body, OsrCounters};
pub use caches::{InlineCache, NO_HOOK, resolve_query};
pub use instr::{Instr, KeyKind, Reg, TableKey, To, Unary};
pub use lower::{Line, Lowered};
pub use machine::{
    Linked, Machine, Raw, Slots, call_leaf, concat, create_at_site, finish_operation, leave,
    next_object, own_borrowed, resume_in_bytecode, run_typed,
};
pub use profile::Profile;
pub use records::{MOST_SPARE, Part, Pool};
pub use roles::{CALLS_SCRIPT, Roles};
pub use sites::{
    Argument, CalleeKind, CalleeSite, CreateSite, DirectSite, NO_CALLEE, NOT_FOUND, NativeSite,
};

use caches::Query;
use machine::{Pause, enter_typed_code};
use sites::RecentFiring;

use crate::compile::Pc;
use crate::syntax::SymbolMap;
use crate::value::{Error, Result, Signals};
use crate::vm::Runtime;
use crate::vm::stack::{Fiber, Function};

#[cfg(feature = "jit")]
pub(crate) use instr::interpreter_only;

/// The calls and turns of loops after which a function is worth specialising.
pub const WARM_UP: u32 = 12;

/// The typed code of a VM, and what its instructions point to.
pub struct TypedCode {
    /// `None` keeps everything in bytecode.
    warm_up: Option<u32>,
    /// Those that have typed code.
    functions: Vec<Weak<Function>>,
    /// Those that typed code calls, by address. This keeps them alive for as long as it is.
    callees: HashMap<usize, Rc<Function>>,
    caches: HashMap<Query, Rc<InlineCache>>,
    /// By struct. `None` for one that typed code leaves alone.
    pools: SymbolMap<Option<Rc<Pool>>>,
    /// Empty until typed code fires a ripple.
    firings: Box<[RecentFiring]>,
    /// Grows with each site that fires, since a new one may lie where an old one did.
    firing_sites: u64,
    /// What a leaf, or a unit of machine code, has failed with.
    error: Option<Error>,
    /// The heap's, one load nearer.
    signals: Arc<Signals>,
    pause: Pause,
    /// How far the interpreter's handlers may take the Rust stack.
    stack_floor: usize,
}

impl TypedCode {
    pub fn new(signals: Arc<Signals>) -> TypedCode {
        TypedCode {
            signals,
            warm_up: Some(WARM_UP),
            functions: Vec::new(),
            callees: HashMap::default(),
            caches: HashMap::default(),
            pools: SymbolMap::default(),
            firings: Box::default(),
            firing_sites: 0,
            error: None,
            pause: Pause::default(),
            stack_floor: 0,
        }
    }

    pub fn set_warm_up(&mut self, warm_up: Option<u32>) {
        self.warm_up = warm_up;
    }

    /// Keeps a function for typed code to call, and returns its address.
    fn pin_callee(&mut self, function: &Rc<Function>) -> usize {
        let address = Rc::as_ptr(function).expose_provenance();
        self.callees.entry(address).or_insert_with(|| function.clone());
        address
    }

    /// The function at an address that an instruction or a cache holds.
    #[cfg(feature = "jit")]
    pub fn callee(&self, address: usize) -> Rc<Function> {
        self.callees[&address].clone()
    }

    /// Keeps an error until the code that met it has stopped.
    #[cfg(feature = "jit")]
    pub fn set_error(&mut self, error: Option<Error>) {
        self.error = error;
    }

    #[inline]
    pub fn take_error(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}

/// At the start of a function or of a loop's body, moves the top frame to typed code if it can.
#[inline]
pub fn try_typed_code(vm: &mut Runtime, function: &Rc<Function>, pc: Pc) -> bool {
    warm_up(vm, function);
    enter_typed_code(vm, pc)
}

/// Counts one more reason to specialise a function, and does so when there are enough.
#[inline]
pub fn warm_up(vm: &mut Runtime, function: &Rc<Function>) {
    if function.feedback.has_news()
        && vm.typed.warm_up.is_some_and(|warm_up| function.tiers.typed.heat_up(warm_up))
    {
        specialise(vm, function);
    }
}

/// A function's typed code, made again first if there is new feedback.
#[cfg(feature = "jit")]
pub fn current_body(vm: &mut Runtime, function: &Rc<Function>) -> Option<Rc<Body>> {
    if function.feedback.has_news() {
        specialise(vm, function);
    }
    function.tiers.typed.newest_body()
}

#[cold]
fn specialise(vm: &mut Runtime, function: &Rc<Function>) {
    if vm.is_traced(&function.code) {
        return;
    }
    function.feedback.set_has_news(false);
    let Some(lowered) = lower::lower(vm, function) else { return };
    let counters = vm.osr_counters(function, &lowered);
    if function.tiers.typed.add(Body::new(lowered, counters)) {
        let functions = &mut vm.typed.functions;
        if functions.len() == functions.capacity() {
            functions.retain(|function| function.strong_count() > 0);
        }
        functions.push(Rc::downgrade(function));
    }
}

/// Moves every frame to bytecode and frees all typed code. Returns the functions that had any.
pub fn drop_typed_code(vm: &mut Runtime) -> Vec<Rc<Function>> {
    if vm.typed.functions.is_empty() {
        return Vec::new();
    }
    vm.stack.fibers_mut().for_each(Fiber::leave_typed_code);
    let functions: Vec<_> = vm.typed.functions.drain(..).filter_map(|it| it.upgrade()).collect();
    for function in &functions {
        function.tiers.typed.reset();
        function.feedback.forget_exits();
    }
    vm.typed.callees.clear();
    vm.typed.caches.clear();
    vm.typed.pools.clear();
    vm.program.globals_mut().forget_inlined();
    vm.stack.require_recheck();
    functions
}
