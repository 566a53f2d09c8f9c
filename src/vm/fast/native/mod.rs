//! The native tier: hot typed code, compiled to machine code with Cranelift.
//!
//! A *unit* is the code from one [`Gate`] on, with its callees inlined. It keeps plain values in
//! registers and writes no frames. Whenever anything else must look, it writes both down just as
//! the interpreter would have them. So it can *leave* at any instruction, and the interpreter goes
//! on. It leaves on a miss, on a signal, and when an operation starts a call that it cannot make.
//!
//! # Invariants
//!
//! - Those of the interpreter, which hold whenever a unit calls out or has left.
//! - A unit points into typed code, and is retired when that is dropped. A retired unit is only
//!   ever left, and is freed once no native code is running.
#![expect(unsafe_code)]

mod callees;
mod calls;
mod control;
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

use foldhash::HashMap;
use machine_code::{Compiler, Executable, Job};
pub use runtime::{Entry, not_compiled};
use translate::Plan;

use super::body::Body;
use super::lower::{Line, Lowered};
use crate::compile::Pc;
use crate::value::{Result, error};
use crate::vm::fiber::Frame;
use crate::vm::{Function, Vm};

/// The calls or turns of a loop after which code is worth compiling.
const HEAT: u32 = 1000;
/// The fewest instructions for which the interpreter enters a function that calls nothing.
const SHORTEST_ENTERED: usize = 24;
/// How often a gate looks whether the compiler is done.
const PATIENCE: u32 = 200;
/// The misses after which a unit is made again, with what they have taught.
const MOST_MISSES: u32 = 12;
/// A gate that has had this many units is left to the interpreter.
const MOST_UNITS: u32 = 12;
/// With [`machine_code::LARGEST_FRAME`], these two bound the Rust stack that native code takes.
const MOST_FRAMES: usize = 96;
const MOST_NESTED: u32 = 2;

/// The start of a function or of a loop's body, where typed code may turn native.
#[repr(C)]
pub struct Gate {
    /// The interpreter counts this down, and stops at zero. It points here, so this comes first.
    countdown: Cell<u32>,
    pc: Pc,
    units_made: Cell<u32>,
    misses: Cell<u32>,
    unit: RefCell<Option<Box<Unit>>>,
}

struct Unit {
    code: Executable,
    plan: Plan,
}

/// What a function has of native code.
pub struct Gates {
    /// Where native code goes to call the function.
    entry: Cell<Entry>,
    gates: RefCell<Vec<Rc<Gate>>>,
}

impl Default for Gates {
    fn default() -> Gates {
        Gates { entry: Cell::new(not_compiled), gates: RefCell::default() }
    }
}

impl Gates {
    fn at(&self, pc: Pc, heat: u32) -> Rc<Gate> {
        let mut gates = self.gates.borrow_mut();
        let position = gates.binary_search_by_key(&pc, |gate| gate.pc).unwrap_or_else(|position| {
            let (units_made, misses, unit) = Default::default();
            let gate = Gate { countdown: Cell::new(heat), pc, units_made, misses, unit };
            gates.insert(position, Rc::new(gate));
            position
        });
        gates[position].clone()
    }
}

/// A VM's native tier.
#[derive(Default)]
pub struct Native {
    /// Native code pushes frames only beneath this.
    frame_limit: usize,
    is_on: bool,
    /// Compiles at the first chance, waits for it, and reports what cannot be compiled.
    is_eager: bool,
    /// How many units Rust has entered and not yet seen return.
    running: u32,
    entries: u64,
    compiler: Option<Compiler>,
    pending: Option<Pending>,
    #[expect(clippy::vec_box, reason = "running code points into them")]
    retired: Vec<Box<Unit>>,
}

/// The one unit that is being compiled.
struct Pending {
    job: Job,
    plan: Plan,
    function: Weak<Function>,
    /// Gone if typed code has been dropped meanwhile.
    gate: Weak<Gate>,
}

impl Native {
    /// How often the interpreter has handed over to native code.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    fn heat(&self) -> u32 {
        if self.is_eager { 0 } else { HEAT }
    }

    /// The countdowns of a function's gates, which last as long as its typed code.
    pub fn countdowns(
        &self,
        function: &Function,
        lowered: &Lowered,
    ) -> Option<HashMap<Pc, *const Cell<u32>>> {
        // A short function is over before a change of tier has paid off. Units still inline it.
        let calls = |line: &Line| line.instr.calls_script();
        let is_worth_entering = self.is_eager
            || lowered.lines.len() >= SHORTEST_ENTERED
            || lowered.lines.iter().any(calls);
        let starts =
            is_worth_entering.then_some(0).into_iter().chain(lowered.loops.iter().map(|it| it.0));
        let countdown = |pc| (pc, Rc::as_ptr(&function.profile.native.at(pc, self.heat())).cast());
        self.is_on.then(|| starts.map(countdown).collect())
    }

    /// Ends all of a function's native code.
    pub fn retire_all(&mut self, function: &Function) {
        for gate in function.profile.native.gates.take() {
            self.retire(function, &gate);
        }
    }

    fn retire(&mut self, function: &Function, gate: &Gate) {
        if gate.pc == 0 {
            function.profile.native.entry.set(not_compiled);
        }
        let unit = gate.unit.take();
        self.retired.extend(unit.filter(|_| self.running > 0));
    }

    /// Counts a miss against a unit, and has it made again once there are enough.
    fn note_miss(&mut self, function: &Function, gate: &Gate) {
        gate.misses.set(gate.misses.get() + 1);
        let allowed = if self.is_eager { 1 } else { MOST_MISSES };
        if gate.misses.get() >= allowed << gate.units_made.get() {
            self.retire(function, gate);
            gate.misses.set(0);
            gate.countdown.set(self.heat());
        }
    }
}

impl Vm {
    /// Turns the tier on or off. False if it is off, as it stays where code cannot be made to run.
    pub(crate) fn set_native(&mut self, is_on: bool, is_eager: bool) -> bool {
        self.fast.native.is_on = is_on && machine_code::is_possible();
        self.fast.native.is_eager = is_eager;
        self.fast.native.is_on
    }

    /// Sees to a gate at which the top frame has stopped: runs its unit, or works towards one.
    ///
    /// # Safety
    /// `countdown` must be from [`Native::countdowns`] for the top frame's function.
    #[inline]
    pub(super) unsafe fn pass_gate(&mut self, countdown: *const Cell<u32>) -> Result<()> {
        // SAFETY: the countdown is the start of its gate, which lasts until the unit is entered.
        let gate = unsafe { &*countdown.cast::<Gate>() };
        if gate.unit.borrow().is_none()
            && let Some(function) = self.fiber.function()
        {
            self.work_towards_unit(&function, gate.pc);
        }
        let entry = gate
            .unit
            .borrow()
            .as_ref()
            .filter(|it| self.admits(&it.plan))
            .map(|unit| unit.code.entry());
        // SAFETY: the unit was made for this frame's function and place, and has been admitted.
        entry.map_or(Ok(()), |entry| unsafe { self.run_unit(entry) })
    }

    /// Whether the top frame holds what a unit expects, and there is room for all that it needs.
    #[inline]
    fn admits(&mut self, plan: &Plan) -> bool {
        self.fast.native.running < MOST_NESTED
            && self.fiber.holds(&plan.temporaries)
            && self.fiber.make_room(plan.frames, plan.slots as usize)
    }

    #[inline]
    unsafe fn run_unit(&mut self, entry: Entry) -> Result<()> {
        let (frame, native) = (self.fiber.top, &mut self.fast.native);
        let limit = self.fiber.frame_limit.addr().min(frame.wrapping_add(MOST_FRAMES).addr());
        let outer_limit = std::mem::replace(&mut native.frame_limit, limit);
        native.running += 1;
        native.entries += 1;
        // SAFETY: as the caller says. A frame that returns has one beneath it.
        unsafe {
            let Frame { base, function, .. } = *frame;
            if entry(self, frame, base, function) == runtime::WENT_ON {
                self.fiber.top = frame.sub(1);
            }
        }
        let native = &mut self.fast.native;
        (native.frame_limit, native.running) = (outer_limit, native.running - 1);
        if native.running == 0 && !native.retired.is_empty() {
            native.retired.clear();
        }
        self.fast.error.take().map_or(Ok(()), Err)
    }

    /// Takes the next step towards a gate's unit. Compiling is done on another thread.
    #[cold]
    fn work_towards_unit(&mut self, function: &Rc<Function>, pc: Pc) {
        let gate = function.profile.native.at(pc, 0);
        gate.countdown.set(PATIENCE);
        self.install_compiled();
        if gate.unit.borrow().is_some() || self.fast.native.pending.is_some() {
            return;
        }
        if gate.units_made.get() >= MOST_UNITS {
            return gate.countdown.set(u32::MAX);
        }
        gate.units_made.set(gate.units_made.get() + 1);
        match self.start_compiling(function, &gate) {
            Ok(pending) => self.fast.native.pending = Some(pending),
            Err(refusal) => self.give_up(&gate, refusal),
        }
        self.install_compiled();
    }

    fn start_compiling(
        &mut self,
        function: &Rc<Function>,
        gate: &Rc<Gate>,
    ) -> Result<Pending, Refusal> {
        let compiler = self.fast.native.compiler.clone().map_or_else(Compiler::new, Ok)?;
        self.fast.native.compiler = Some(compiler.clone());
        let (ir, plan) = translate::translate(self, &compiler, function, gate)?;
        let (function, gate) = (Rc::downgrade(function), Rc::downgrade(gate));
        Ok(Pending { job: compiler.start(ir)?, plan, function, gate })
    }

    fn install_compiled(&mut self) {
        let native = &mut self.fast.native;
        let Some(Pending { job, plan, function, gate }) =
            native.pending.take_if(|pending| native.is_eager || pending.job.is_done())
        else {
            return;
        };
        let (Some(function), Some(gate)) = (function.upgrade(), gate.upgrade()) else { return };
        match job.finish() {
            Ok(code) => {
                if gate.pc == 0 {
                    function.profile.native.entry.set(code.entry());
                }
                gate.countdown.set(0);
                gate.unit.replace(Some(Box::new(Unit { code, plan })));
            }
            Err(refusal) => self.give_up(&gate, refusal),
        }
    }

    fn give_up(&mut self, gate: &Gate, refusal: Refusal) {
        gate.units_made.set(MOST_UNITS);
        gate.countdown.set(u32::MAX);
        if let (true, Refusal::Failed(cause)) = (self.fast.native.is_eager, refusal) {
            self.report(&error!("internal error: the native tier fell back: {cause}"));
        }
    }

    /// A function's typed code, made again first if anything has been learnt since.
    fn current_body(&mut self, function: &Rc<Function>) -> Option<Rc<Body>> {
        if function.profile.take_staleness() {
            self.specialise(function);
        }
        function.profile.newest_body()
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
