//! One tick: the requests that are due, and then a frame.

use super::callees::look_up;
use super::overruns::survive_overrun;
use super::queue::Ticket;
use super::requests::Work;
use crate::compile::FunctionName;
use crate::syntax::Place;
use crate::value::{Error, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::stack::{Continuation, Step};

/// The seam to frames and walls, which are built on top of the VM.
#[derive(Clone, Copy)]
pub struct FrameRunner {
    /// Delivers input, also while the clock is paused.
    pub before_tick: fn(&mut Runtime) -> Result<()>,
    /// Runs one frame of this many milliseconds.
    pub run: fn(&mut Runtime, f64) -> Result<()>,
    /// Whether a frame would have anything to do.
    pub is_busy: fn(&mut Runtime) -> bool,
}

/// [`Runtime::as_one_call`] for work that is done every frame, whose errors would recur as often.
pub fn as_one_frame(vm: &mut Runtime, work: impl FnOnce(&mut Runtime) -> Result<()>) -> Result<()> {
    let was_ticking = std::mem::replace(&mut vm.schedule.is_ticking, true);
    let result = vm.as_one_call(work);
    let overrun = if was_ticking { None } else { std::mem::take(&mut vm.schedule.overruns).first };
    let result = match (overrun, result) {
        (Some(overrun), Ok(())) => Err(overrun),
        (Some(overrun), Err(error)) => {
            vm.report(&overrun);
            Err(error)
        }
        (None, result) => result,
    };
    vm.schedule.is_ticking = was_ticking;
    result
}

/// Advances the clock, runs what is due, and then runs one frame.
pub fn tick(vm: &mut Runtime, ms: f64) -> Result<()> {
    if vm.schedule.is_ticking {
        fail!("cannot call Tick inside a tick");
    }
    if !(ms >= 0.0 && ms.is_finite()) {
        fail!("a tick cannot last {ms} ms");
    }
    as_one_frame(vm, |vm| {
        vm.serve_debugger()?;
        vm.schedule.frame_runner.map_or(Ok(()), |runner| (runner.before_tick)(vm))?;
        if vm.schedule.clock.is_paused {
            return Ok(());
        }
        let elapsed = vm.schedule.clock.advance(ms);
        let mut due = vm.schedule.clock.take_due();
        if !due.is_empty() {
            due.reverse();
            vm.run_started(|vm| {
                vm.stack
                    .push_continuation(Box::new(DueRequests { due, ..DueRequests::default() }), 0)
            })?;
        }
        vm.schedule.frame_runner.map_or(Ok(()), |runner| (runner.run)(vm, elapsed))
    })
}

/// Whether any request, task, instance or wall is left.
pub fn has_work(vm: &mut Runtime) -> bool {
    !vm.schedule.requests.is_empty()
        || vm.schedule.frame_runner.is_some_and(|runner| (runner.is_busy)(vm))
}

#[derive(Default)]
struct DueRequests {
    /// The next to run is last.
    due: Vec<Ticket>,
    /// Where the call in progress was requested, for an error that has no better place.
    place: Option<Place>,
    /// What that call runs. A task has no name here.
    callee: FunctionName,
}

impl Continuation for DueRequests {
    fn resume(&mut self, vm: &mut Runtime, _: Value) -> Result<Step> {
        while let Some(ticket) = self.due.pop() {
            let (is_valid, current) =
                (vm.schedule.requests.is_valid(&ticket), vm.schedule.clock().current_world());
            let Some(request) = vm.schedule.requests.get(ticket.request).filter(|_| is_valid)
            else {
                continue;
            };
            if request.world != current && request.world != crate::objects::WorldId::NONE {
                vm.schedule.enqueue(ticket.request, ticket.serial, |_, due| due);
                continue;
            }
            (request.is_queued, self.callee) = (false, FunctionName::default());
            let Work::Call { callee, args, period, place } = &request.work else {
                return Ok(Step::Wake(ticket.request));
            };
            let (owner, callee, mut args, period) =
                (request.owner, callee.clone(), args.clone(), *period);
            self.place.clone_from(place);
            match period {
                Some(period) => {
                    vm.schedule
                        .enqueue(ticket.request, ticket.serial, |now, due| now.max(due + period));
                    // Each call of a repeat gets arguments of its own.
                    args.iter_mut().try_for_each(|arg| {
                        crate::value::owned(arg.take(), &vm.heap).map(|it| *arg = it)
                    })?;
                }
                None => _ = vm.schedule.remove(ticket.request),
            }
            let callee = look_up(vm, &callee, owner).map_err(|error| self.placed(error))?;
            self.callee = callee.name();
            // A repeat will come again, but a single call would be lost.
            if period.is_none() || !vm.schedule.is_benched(self.callee) {
                return vm.stack.stage_call(callee, owner, &args);
            }
        }
        Ok(Step::Done(Value::Void))
    }

    fn catch(&mut self, vm: &mut Runtime, error: Error) -> Result<()> {
        let reported = vm.report_at_entry(self.placed(error));
        reported.or_else(|error| survive_overrun(vm, self.callee, error)).inspect_err(|_| {
            // What has not had its turn gets it in the next tick.
            for ticket in self.due.drain(..).rev() {
                if vm.schedule.requests.is_valid(&ticket) {
                    vm.schedule.enqueue(ticket.request, ticket.serial, |_, due| due);
                }
            }
        })
    }
}

impl DueRequests {
    fn placed(&self, error: Error) -> Error {
        match &self.place {
            Some(place) if error.place().is_none() => error.at(place.clone()),
            _ => error,
        }
    }
}
