//! The native tier: hot typed code, compiled to machine code with Cranelift.
//!
//! A *unit* is the code from one [`OsrEntry`] on, with its callees inlined. It keeps plain values
//! in registers and writes no frames. Whenever anything else must look, it writes both just as the
//! interpreter would have them. So it can *leave* at any instruction, and the interpreter goes on.
//! It leaves when a guard fails, on a signal, and when an operation starts a call that it cannot
//! make.
//!
//! Translating is safe code. Only `runtime`, `machine_code` and `layout` are not.

mod callees;
mod calls;
mod control;
mod instructions;
mod layout;
mod machine_code;
mod numbers;
mod objects;
mod records;
mod registers;
mod runtime;
mod selects;
mod sets;
mod stores;
mod strings;
mod tables;
mod translate;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

pub use runtime::enter_machine_code;

use machine_code::{Compiler, Executable, Job};
use runtime::{Entry, not_compiled};
use translate::Plan;

use crate::compile::Pc;
use crate::value::{Result, error};
use crate::vm::Runtime;
use crate::vm::stack::Function;
use crate::vm::typed::{CALLS_SCRIPT, Line, Lowered, OsrCounters};

/// The calls or turns of a loop after which code is worth compiling.
const HEAT: u32 = 1000;
/// The fewest instructions for which the interpreter enters a function that calls nothing.
const SHORTEST_ENTERED: usize = 24;
/// How often an OSR entry looks whether the compiler is done.
const PATIENCE: u32 = 200;
/// The exits after which a unit is made again, with what they have taught.
const MOST_EXITS: u32 = 12;
/// An OSR entry that has had this many units is left to the interpreter.
const MOST_UNITS: u32 = 12;
/// With [`machine_code::LARGEST_FRAME`], these two bound the Rust stack that machine code takes.
const MOST_FRAMES: usize = 96;
const MOST_NESTED: u32 = 2;

/// The start of a function or of a loop's body, where machine code may replace typed code on the
/// stack.
pub struct OsrEntry {
    /// The interpreter counts this down, and stops at zero.
    countdown: Rc<Cell<u32>>,
    pc: Pc,
    units_made: Cell<u32>,
    exits: Cell<u32>,
    unit: RefCell<Option<Box<Unit>>>,
}

struct Unit {
    code: Executable,
    plan: Plan,
}

/// What a function has of machine code.
pub struct JitEntries {
    /// Where machine code goes to call the function.
    entry: Cell<Entry>,
    entry_points: RefCell<Vec<Rc<OsrEntry>>>,
}

impl Default for JitEntries {
    fn default() -> JitEntries {
        JitEntries { entry: Cell::new(not_compiled), entry_points: RefCell::default() }
    }
}

impl JitEntries {
    fn at(&self, pc: Pc, heat: u32) -> Rc<OsrEntry> {
        let mut entry_points = self.entry_points.borrow_mut();
        let position = entry_points
            .binary_search_by_key(&pc, |entry_point| entry_point.pc)
            .unwrap_or_else(|position| {
                let (units_made, exits, unit) = Default::default();
                let entry_point =
                    OsrEntry { countdown: Rc::new(Cell::new(heat)), pc, units_made, exits, unit };
                entry_points.insert(position, Rc::new(entry_point));
                position
            });
        entry_points[position].clone()
    }
}

/// A VM's native tier.
#[derive(Default)]
pub struct Jit {
    /// Machine code pushes frames only beneath this.
    frame_limit: usize,
    is_on: bool,
    /// Compiles at the first chance, waits for it, and reports what cannot be compiled.
    is_eager: bool,
    /// How many units Rust has entered and not yet seen return.
    running: u32,
    entries: u64,
    compiler: Option<Compiler>,
    pending: Option<Pending>,
    /// What a helper has panicked with, until machine code has returned.
    panic: Option<Box<dyn std::any::Any + Send>>,
    #[expect(clippy::vec_box, reason = "running code points into them")]
    retired: Vec<Box<Unit>>,
}

/// The one unit that is being compiled.
struct Pending {
    job: Job,
    plan: Plan,
    function: Weak<Function>,
    /// Gone if typed code has been dropped meanwhile.
    entry_point: Weak<OsrEntry>,
}

impl Jit {
    /// How often the interpreter has handed over to machine code.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    fn heat(&self) -> u32 {
        if self.is_eager { 0 } else { HEAT }
    }

    /// Ends all of a function's machine code.
    pub fn retire_all(&mut self, function: &Function) {
        for entry_point in function.tiers.jit.entry_points.take() {
            self.retire(function, &entry_point);
        }
    }

    fn retire(&mut self, function: &Function, entry_point: &OsrEntry) {
        if entry_point.pc == 0 {
            function.tiers.jit.entry.set(not_compiled);
        }
        let unit = entry_point.unit.take();
        self.retired.extend(unit.filter(|_| self.running > 0));
    }

    /// Counts an exit against a unit, and has it made again once there are enough.
    fn record_exit(&mut self, function: &Function, entry_point: &OsrEntry) {
        entry_point.exits.set(entry_point.exits.get() + 1);
        let allowed = if self.is_eager { 1 } else { MOST_EXITS };
        if entry_point.exits.get() >= allowed << entry_point.units_made.get() {
            self.retire(function, entry_point);
            entry_point.exits.set(0);
            entry_point.countdown.set(self.heat());
        }
    }

    /// Turns the tier on or off. False if it is off, as it stays where code cannot be made to run.
    pub fn turn(&mut self, is_on: bool, is_eager: bool) -> bool {
        (self.is_on, self.is_eager) = (is_on && machine_code::is_possible(), is_eager);
        self.is_on
    }

    /// The countdowns of a function's entries. `None` while the tier is off.
    pub fn counters(&self, function: &Function, lowered: &Lowered) -> Option<OsrCounters> {
        // A short function is over before a change of tier has paid off. Units still inline it.
        let calls = |line: &Line| line.instr.may(CALLS_SCRIPT);
        let is_worth_entering = self.is_eager
            || lowered.lines.len() >= SHORTEST_ENTERED
            || lowered.lines.iter().any(calls);
        let starts =
            is_worth_entering.then_some(0).into_iter().chain(lowered.loops.iter().map(|it| it.0));
        let counter = |pc| (pc, function.tiers.jit.at(pc, self.heat()).countdown.clone());
        self.is_on.then(|| starts.map(counter).collect())
    }
}

/// Whether the top frame holds what a unit expects, and there is room for all that it needs.
#[inline]
pub fn admits_frame(vm: &mut Runtime, plan: &Plan) -> bool {
    vm.jit.running < MOST_NESTED
        && vm.stack.holds(&plan.temporaries)
        && vm.stack.make_room(plan.frames, plan.slots as usize)
}

/// Takes the next step towards an OSR entry's unit. Compiling is done on another thread.
#[cold]
pub fn work_towards_unit(vm: &mut Runtime, function: &Rc<Function>, pc: Pc) {
    let entry_point = function.tiers.jit.at(pc, 0);
    entry_point.countdown.set(PATIENCE);
    install_compiled(vm);
    if entry_point.unit.borrow().is_some() || vm.jit.pending.is_some() {
        return;
    }
    if entry_point.units_made.get() >= MOST_UNITS {
        return entry_point.countdown.set(u32::MAX);
    }
    entry_point.units_made.set(entry_point.units_made.get() + 1);
    match start_compiling(vm, function, &entry_point) {
        Ok(pending) => vm.jit.pending = Some(pending),
        Err(refusal) => give_up(vm, &entry_point, refusal),
    }
    install_compiled(vm);
}

fn start_compiling(
    vm: &mut Runtime,
    function: &Rc<Function>,
    entry_point: &Rc<OsrEntry>,
) -> Result<Pending, Refusal> {
    let compiler = vm.jit.compiler.clone().map_or_else(Compiler::new, Ok)?;
    vm.jit.compiler = Some(compiler.clone());
    let (ir, plan) = translate::translate(vm, &compiler, function, entry_point)?;
    let (function, entry_point) = (Rc::downgrade(function), Rc::downgrade(entry_point));
    Ok(Pending { job: compiler.start(ir)?, plan, function, entry_point })
}

fn install_compiled(vm: &mut Runtime) {
    let jit = &mut vm.jit;
    let Some(Pending { job, plan, function, entry_point }) =
        jit.pending.take_if(|pending| jit.is_eager || pending.job.is_done())
    else {
        return;
    };
    let (Some(function), Some(entry_point)) = (function.upgrade(), entry_point.upgrade()) else {
        return;
    };
    match job.finish() {
        Ok(code) => {
            if entry_point.pc == 0 {
                function.tiers.jit.entry.set(code.entry());
            }
            entry_point.countdown.set(0);
            entry_point.unit.replace(Some(Box::new(Unit { code, plan })));
        }
        Err(refusal) => give_up(vm, &entry_point, refusal),
    }
}

fn give_up(vm: &mut Runtime, entry_point: &OsrEntry, refusal: Refusal) {
    entry_point.units_made.set(MOST_UNITS);
    entry_point.countdown.set(u32::MAX);
    if let (true, Refusal::Failed(cause)) = (vm.jit.is_eager, refusal) {
        vm.report(&error!("internal error: the native tier fell back: {cause}"));
    }
}

/// Why code stays with the interpreter.
enum Refusal {
    /// It would take too long to compile, or too much stack to run.
    TooLarge,
    Failed(String),
}

impl Refusal {
    fn of(cause: impl std::fmt::Debug) -> Refusal {
        Refusal::Failed(format!("{cause:?}"))
    }
}
