//! Runs a program in one tier, and records all that its host can see.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::rc::Rc;

use tinscript::{Diagnostic, ErrorKind, Limits, Place, Result, Tier, Vm};

use crate::generator::{CALL_DEPTH, Program, Step};

/// Stacks count as memory, and how far they grow depends on the tier. The VM keeps them for reuse,
/// so after this they are all large enough, and a difference in memory is a leak.
const GROW_STACKS: &str = "
void Deepen(int n) { if (n > 0) Deepen(n - 1); }
void Grow(int stacks) { Deepen(60); if (stacks > 1) Start(Grow, stacks - 1); }
Grow(9);";

#[derive(PartialEq)]
pub enum Event {
    Printed(String),
    /// A diagnostic went to the error sink.
    Reported(String),
    /// A call from the host came back.
    Finished,
    Failed(String),
    /// A source did not compile, which is the generator's mistake or the compiler's.
    Rejected(String),
    /// The heap verifier has found a broken invariant.
    Unsound(String),
    /// The memory in use at the end.
    Holds(usize),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Event::Printed(line) => write!(f, "printed: {line}"),
            Event::Reported(diagnostic) => write!(f, "reported: {diagnostic}"),
            Event::Finished => write!(f, "finished a call"),
            Event::Failed(error) => write!(f, "failed: {error}"),
            Event::Rejected(error) => write!(f, "did not compile: {error}"),
            Event::Unsound(error) => write!(f, "left the heap unsound: {error}"),
            Event::Holds(bytes) => write!(f, "holds {bytes} bytes"),
        }
    }
}

pub fn transcript(program: &Program, tier: Tier) -> Vec<Event> {
    let events = Rc::new(RefCell::new(Vec::new()));
    let recorder = || {
        let events = events.clone();
        move |event| events.borrow_mut().push(event)
    };
    let mut vm = Vm::new();
    vm.set_tier(Tier::Bytecode);
    vm.exec("grow", GROW_STACKS).unwrap();
    assert!(vm.set_tier(tier), "{tier:?} is not to be had");
    vm.set_limits(Limits { call_depth: CALL_DEPTH, ..Limits::default() }).unwrap();
    let record = recorder();
    vm.on_print(move |line| record(Event::Printed(line.to_owned())));
    let record = recorder();
    vm.on_error(move |diagnostic| record(Event::Reported(describe(diagnostic))));
    let record = recorder();
    vm.function("HostExec", move |vm: &mut Vm, text: &str| {
        record(outcome(vm.exec("patch", text)));
        vm.verify_heap()
            .err()
            .into_iter()
            .for_each(|error| record(Event::Unsound(error.to_string())));
    })
    .unwrap();
    // Four printed decimals would hide a wrong rounding. Scripts cannot tell one NaN from another.
    vm.function("Bits", |x: f32| if x.is_nan() { -1 } else { x.to_bits().cast_signed() }).unwrap();

    let record = recorder();
    for (index, step) in program.steps.iter().enumerate() {
        record(outcome(match step {
            Step::Exec(text) => vm.exec(&format!("step{index}"), text),
            Step::Update(ms) => vm.update(*ms),
            Step::UseTier(is_on) => {
                vm.set_tier(if *is_on { tier } else { Tier::Bytecode });
                continue;
            }
        }));
        vm.verify_heap()
            .err()
            .into_iter()
            .for_each(|error| record(Event::Unsound(error.to_string())));
    }
    // Specialising a `create` lays out its class early, and gives its objects more spare room.
    if !program.has_objects {
        // This frees specialised code, and the values that it holds.
        vm.set_tier(Tier::Bytecode);
        record(Event::Holds(vm.memory_used()));
    }
    events.take()
}

fn outcome(result: Result<()>) -> Event {
    match result {
        Ok(()) => Event::Finished,
        Err(error) if error.kind() == ErrorKind::Compile => Event::Rejected(error.to_string()),
        Err(error) => {
            let diagnostics: String = error.diagnostics().iter().map(describe).collect();
            Event::Failed(format!("{:?} {diagnostics}", error.kind()))
        }
    }
}

/// Unlike the rendered form, this leaves out no call and no end of a span.
fn describe(diagnostic: &Diagnostic) -> String {
    let locate = |place: &Place| format!("{place}+{}", place.span.range().len());
    let Diagnostic { severity, message, place, stack } = diagnostic;
    let mut text = format!("{severity:?} {message} at {:?}", place.as_ref().map(locate));
    for call in stack {
        write!(text, "\n  {} at {} x{}", call.function, locate(&call.place), call.repeats).unwrap();
    }
    text
}
