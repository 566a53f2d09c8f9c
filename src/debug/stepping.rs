//! When a script stops, and how it goes on.

use super::client::{Arguments, Client};
use super::stack::{Thread, depth_of, running_thread};
use super::wire::json;
use crate::compile::{Code, Op, Pc, Stop};
use crate::value::{ErrorKind, Result, fail};
use crate::vm::{Occasion, Runtime};

/// Why a script stops.
pub struct Halt {
    pub reason: &'static str,
    pub breakpoint: Option<usize>,
    pub text: Option<String>,
}

impl Halt {
    pub fn new(reason: &'static str) -> Halt {
        Halt { reason, breakpoint: None, text: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    In,
    Over,
    Out,
    /// To the first statement that runs.
    Entry,
}

#[derive(Clone, Copy)]
pub struct Step {
    manner: Manner,
    thread: Thread,
    /// Of the call that it started in.
    depth: usize,
}

/// The stops at an operation that are the first of their lines, or between two turns of a loop.
fn stops_at(code: &Code, pc: Pc) -> impl Iterator<Item = usize> {
    let line = |stop: &Stop| code.source.line_index(stop.offset as usize);
    let first = code.stops.partition_point(|stop| stop.pc < pc);
    let here = code.stops.iter().enumerate().skip(first).take_while(move |(_, stop)| stop.pc == pc);
    here.filter(move |&(at, stop)| {
        stop.is_between_turns || at == 0 || line(&code.stops[at - 1]) != line(stop)
    })
    .map(move |(_, stop)| line(stop))
}

impl Client {
    pub fn stop_on_entry(&mut self) {
        self.step = Some(Step { manner: Manner::Entry, thread: Thread::MAIN, depth: 0 });
    }

    pub(super) fn must_trace(&mut self, vm: &Runtime, code: &Code) -> bool {
        let placed = self.breakpoints_in(vm, &code.source);
        let has_breakpoint =
            |stop: &Stop| placed.contains_key(&code.source.line_index(stop.offset as usize));
        self.step.is_some()
            || !self.watches.is_empty()
            || (!placed.is_empty() && code.stops.iter().any(has_breakpoint))
    }

    pub(super) fn halt_at(&mut self, vm: &mut Runtime, occasion: Occasion) -> Option<Halt> {
        match occasion {
            _ if self.never_stops => None,
            Occasion::End => None,
            Occasion::Messages | Occasion::Start(_) => self.wants_pause.then(|| Halt::new("pause")),
            Occasion::Operation => self.halt_at_operation(vm),
            Occasion::Break => {
                Some(Halt { text: Some("DebugBreak".to_owned()), ..Halt::new("breakpoint") })
            }
            Occasion::Error(error) => {
                let is_caught = error.kind() == ErrorKind::Runtime && vm.stack.is_under_try();
                let stops =
                    if is_caught { self.stops_at_caught_errors } else { self.stops_at_errors };
                stops.then(|| Halt {
                    text: Some(error.message().to_owned()),
                    ..Halt::new("exception")
                })
            }
        }
    }

    fn halt_at_operation(&mut self, vm: &mut Runtime) -> Option<Halt> {
        let function = vm.stack.function().filter(|function| !function.role.is_hidden())?;
        let (code, pc) = (&function.code, vm.stack.pc() - 1);
        let (mut halt, mut starts_line) = (self.notice_changes(vm), false);
        for line in stops_at(code, pc) {
            starts_line = true;
            for breakpoint in self.breakpoints_in(vm, &code.source).get(&line).into_iter().flatten()
            {
                halt = self.reach(vm, breakpoint).or(halt);
            }
        }
        let halt = halt.or_else(|| self.halt_for_step(vm, pc, starts_line));
        // Once its call returns, a step ends at whatever runs next.
        if let (Op::Return { .. }, Some(step)) = (code.ops[pc as usize], &mut self.step)
            && (running_thread(vm), depth_of(vm, step.thread)) == (step.thread, step.depth)
        {
            step.manner = Manner::In;
        }
        halt
    }

    fn halt_for_step(&mut self, vm: &Runtime, pc: Pc, starts_line: bool) -> Option<Halt> {
        let step = self.step.as_mut()?;
        let (thread, depth) = (running_thread(vm), depth_of(vm, step.thread));
        // The call has ended, and it was not a script that had made it.
        if depth == 0 && step.thread != Thread::MAIN
            || (thread == step.thread && pc == 0 && depth <= step.depth)
        {
            let manner = if step.manner == Manner::Entry { step.manner } else { Manner::In };
            *step = Step { manner, thread, depth: 0 };
        }
        let is_done = match step.manner {
            Manner::Entry => return starts_line.then(|| Halt::new("entry")),
            // A task that waits is stepped when it goes on, and not in whatever runs meanwhile.
            _ if step.thread.is_waiting(vm) => false,
            _ if thread == step.thread && depth < step.depth => true,
            Manner::In => starts_line,
            Manner::Over => starts_line && thread == step.thread && depth == step.depth,
            Manner::Out => false,
        };
        is_done.then(|| Halt::new("step"))
    }

    pub(super) fn stop(&mut self, vm: &mut Runtime, halt: &Halt) {
        vm.deoptimise_all();
        self.go_on();
        (self.is_stopped, self.wants_pause, self.step) = (true, false, None);
        self.error = halt.text.clone().filter(|_| halt.reason == "exception");
        let mut body = json!({
            "reason": halt.reason,
            "threadId": running_thread(vm).0,
            "allThreadsStopped": true,
            "hitBreakpointIds": Vec::from_iter(halt.breakpoint),
        });
        if let Some(text) = &halt.text {
            (body["text"], body["description"]) = (text.clone().into(), text.clone().into());
        }
        self.outbox.event("stopped", body);
    }

    pub(super) fn go_on(&mut self) {
        (self.is_stopped, self.error, self.selected) = (false, None, None);
        self.frames.clear();
        self.nodes.clear();
    }

    pub(super) fn start_step(
        &mut self,
        vm: &mut Runtime,
        manner: Manner,
        args: Arguments,
    ) -> Result<()> {
        if !self.is_stopped {
            fail!("the script is running: pause it first");
        }
        let thread = args.optional_number("threadId").map_or_else(|| running_thread(vm), Thread);
        let is_returning = thread == running_thread(vm)
            && vm.stack.calls().next().is_some_and(|call| {
                matches!(call.function.code.ops[call.pc as usize], Op::Return { .. })
            });
        let manner = if is_returning { Manner::In } else { manner };
        self.step = Some(match depth_of(vm, thread) {
            0 => Step { manner: Manner::In, thread: Thread::MAIN, depth: 0 },
            depth => Step { manner, thread, depth },
        });
        self.go_on();
        Ok(())
    }
}
