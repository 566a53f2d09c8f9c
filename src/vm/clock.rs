//! The clock, and the tick that advances it.

use super::queue::Ticket;
use super::requests::Work;
use super::{Routine, Step, Vm};
use crate::syntax::Place;
use crate::value::{Error, Result, Value, fail};

/// The seam to frames and walls, which are built on top of the VM.
#[derive(Clone, Copy)]
pub struct FrameRunner {
    /// Delivers input, also while the clock is paused.
    pub before_tick: fn(&mut Vm) -> Result<()>,
    /// Runs one frame of this many milliseconds.
    pub run: fn(&mut Vm, f64) -> Result<()>,
    /// Whether a frame would have anything to do.
    pub is_busy: fn(&mut Vm) -> bool,
}

pub struct Clock {
    /// In milliseconds.
    pub now: f64,
    pub is_paused: bool,
    pub scale: f32,
    pub is_ticking: bool,
    /// Whether a script has called `Tick`, and so runs its own loop.
    pub is_driven_by_script: bool,
}

impl Default for Clock {
    fn default() -> Clock {
        Clock {
            now: 0.0,
            is_paused: false,
            scale: 1.0,
            is_ticking: false,
            is_driven_by_script: false,
        }
    }
}

impl Clock {
    /// The time as scripts see it. A little is added, since a tick of 1/60 s is not exact.
    pub fn milliseconds(&self) -> i32 {
        (self.now + 1e-6) as i64 as i32
    }
}

impl Vm {
    /// [`Vm::as_one_call`] for work that is done every frame, whose errors would recur as often.
    pub(crate) fn as_one_frame(&mut self, work: impl FnOnce(&mut Vm) -> Result<()>) -> Result<()> {
        let was_ticking = std::mem::replace(&mut self.clock.is_ticking, true);
        let result = self.as_one_call(work);
        self.clock.is_ticking = was_ticking;
        result
    }

    /// Advances the clock, runs what is due, and then runs one frame.
    pub(crate) fn tick(&mut self, ms: f64) -> Result<()> {
        if self.clock.is_ticking {
            fail!("cannot call Tick inside a tick");
        }
        if !(ms >= 0.0 && ms.is_finite()) {
            fail!("a tick cannot last {ms} ms");
        }
        self.as_one_frame(|vm| {
            vm.answer_debugger()?;
            vm.frame_runner.map_or(Ok(()), |runner| (runner.before_tick)(vm))?;
            if vm.clock.is_paused {
                return Ok(());
            }
            let elapsed = ms * f64::from(vm.clock.scale);
            vm.clock.now += elapsed;
            let mut due = vm.take_due();
            if !due.is_empty() {
                due.reverse();
                vm.run_started(|vm| {
                    vm.fiber.push_routine(Box::new(DueRequests { due, place: None }), 0)
                })?;
            }
            vm.frame_runner.map_or(Ok(()), |runner| (runner.run)(vm, elapsed))
        })
    }

    /// Whether any request, task, instance or wall is left.
    pub fn has_work(&mut self) -> bool {
        !self.requests.is_empty() || self.frame_runner.is_some_and(|runner| (runner.is_busy)(self))
    }

    /// Takes all that is due now, so that nothing requested during the tick runs in it.
    fn take_due(&mut self) -> Vec<Ticket> {
        let (now, current) = (self.clock.now + 1e-6, self.worlds.current);
        let mut due: Vec<Ticket> =
            std::iter::from_fn(|| self.requests.queue.pop_due(now)).collect();
        let unowned = due.len();
        let Some(world) = self.worlds.get(current) else { return due };
        due.extend(std::iter::from_fn(|| world.queue.pop_due(now - world.lag)));
        if unowned > 0 && unowned < due.len() {
            let on_vm_clock = |(position, ticket): (usize, Ticket)| {
                let lag = if position < unowned { 0.0 } else { world.lag };
                (Ticket::new(ticket.due() + lag, ticket.serial, ticket.request), ticket)
            };
            let mut merged: Vec<_> = due.into_iter().enumerate().map(on_vm_clock).collect();
            merged.sort();
            due = merged.into_iter().map(|(_, ticket)| ticket).collect();
        }
        due
    }
}

struct DueRequests {
    /// The next to run is last.
    due: Vec<Ticket>,
    /// Where the call in progress was requested, for an error that has no better place.
    place: Option<Place>,
}

impl Routine for DueRequests {
    fn resume(&mut self, vm: &mut Vm, _: Value) -> Result<Step> {
        while let Some(ticket) = self.due.pop() {
            let (is_valid, current) = (vm.requests.is_valid(&ticket), vm.worlds.current);
            let Some(request) = vm.requests.get(ticket.request).filter(|_| is_valid) else {
                continue;
            };
            if request.world != current && request.world != crate::objects::WorldId::NONE {
                vm.enqueue(ticket.request, ticket.serial, |_, due| due);
                continue;
            }
            request.is_queued = false;
            let Work::Call { callee, args, period, place } = &request.work else {
                return Ok(Step::Wake(ticket.request));
            };
            let (owner, callee, mut args, period) =
                (request.owner, callee.clone(), args.clone(), *period);
            self.place.clone_from(place);
            match period {
                Some(period) => {
                    vm.enqueue(ticket.request, ticket.serial, |now, due| now.max(due + period));
                    // Each call of a repeat gets arguments of its own.
                    args.iter_mut().try_for_each(|arg| {
                        crate::value::owned(arg.take(), &vm.heap).map(|it| *arg = it)
                    })?;
                }
                None => _ = vm.remove_request(ticket.request),
            }
            let callee = vm.look_up(&callee, owner).map_err(|error| self.placed(error))?;
            return vm.stage(callee, owner, &args);
        }
        Ok(Step::Done(Value::Void))
    }

    fn catch(&mut self, vm: &mut Vm, error: Error) -> Result<()> {
        vm.report_at_entry(self.placed(error)).inspect_err(|_| {
            // What has not had its turn gets it in the next tick.
            for ticket in self.due.drain(..).rev() {
                if vm.requests.is_valid(&ticket) {
                    vm.enqueue(ticket.request, ticket.serial, |_, due| due);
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
