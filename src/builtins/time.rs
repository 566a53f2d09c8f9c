//! The clock, scheduled calls and tasks.

use crate::bind::{Bound, Rest};
use crate::value::{Handle, Result, Value};
use crate::vm::program::{self, Library};
use crate::vm::schedule::{self, Callee};
use crate::vm::stack::Forward;
use crate::vm::{Runtime, bytecode};

pub fn register(library: &mut Library) {
    library.add("GetSimTime() // The clock, in whole milliseconds.", |vm: &mut Runtime| {
        vm.schedule.clock().milliseconds()
    });
    library.add(
        "Tick(ms) // Advances the clock, runs what is due, and runs one frame.",
        |vm: &mut Runtime, ms: f64| {
            let is_own_loop = !vm.schedule.is_ticking();
            vm.schedule.clock_mut().is_driven_by_script |= is_own_loop;
            schedule::tick(vm, ms)
        },
    );
    library.add("SimPause() // Stops the clock.", |vm: &mut Runtime| {
        vm.schedule.clock_mut().is_paused = true
    });
    library.add("SimUnpause() // Lets the clock go on.", |vm: &mut Runtime| {
        vm.schedule.clock_mut().is_paused = false
    });
    library.add("SimIsPaused() // Whether the clock is stopped.", |vm: &mut Runtime| {
        vm.schedule.clock().is_paused
    });
    library.add(
        "SimSetTimeScale(scale) // Multiplies the length of every tick.",
        |vm: &mut Runtime, scale: f32| vm.schedule.clock_mut().set_scale(scale),
    );
    library.add(
        "schedule(target, ms, name, ...) // Calls a method of target later, or a global function if target is 0. Returns a request id.",
        |vm: &mut Runtime, target: &Value, ms: f32, name: &Value, args: Rest| {
            callee(vm, target, name).and_then(|(callee, target)| schedule::request_call(vm, target, ms, callee, args.0, false))
        },
    );
    library.add(
        "repeat(target, ms, name, ...) // Like schedule, but again every ms.",
        |vm: &mut Runtime, target: &Value, ms: f32, name: &Value, args: Rest| {
            callee(vm, target, name).and_then(|(callee, target)| {
                schedule::request_call(vm, target, ms, callee, args.0, true)
            })
        },
    );
    library
        .add("execute(target, name, ...) // Like schedule, but now. Returns the result.", execute);
    library.add(
        "ScheduleCancel(id) // Cancels a request or a task. An unknown id is ignored.",
        schedule::cancel_request,
    );
    library.add(
        "ScheduleCancelObject(o) // Cancels an object's requests and tasks.",
        schedule::cancel_requests_of,
    );
    library.add(
        "Start(f, ...) // Runs f at once as a task, which can wait. Returns a request id.",
        |vm: &mut Runtime, f: Bound, args: Rest| {
            let callee = program::callee_of(vm, f.0, f.1)?;
            schedule::start_task(vm, callee, f.1, args.0)
        },
    );
    library.add("Wait(ms) // Suspends the running task.", schedule::wait_for_time);
}

/// A dead target is an error, and never a call of the global function of that name.
fn callee(vm: &mut Runtime, target: &Value, name: &Value) -> Result<(Callee, Handle)> {
    let target = if let Value::Int(0) = target {
        Handle::NULL
    } else {
        bytecode::handle_in(vm, target.clone())?
    };
    schedule::callee_in(vm, name, target)
}

fn execute(vm: &mut Runtime, target: &Value, name: &Value, args: Rest) -> Result<Value> {
    let (callee, receiver) = callee(vm, target, name)?;
    let (callee, args) = (
        Some(schedule::look_up(vm, &callee, receiver)?),
        args.0.iter().map(|&arg| arg.clone()).collect(),
    );
    vm.stack.finish_with(Forward { callee, receiver, args });
    Ok(Value::Void)
}
