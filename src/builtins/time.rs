//! The clock, scheduled calls and tasks.

use crate::bind::{Bound, Rest};
use crate::value::{Handle, Result, Value, fail};
use crate::vm::{Callee, Forward, Library, Vm};

pub fn register(library: &mut Library) {
    library.add("GetSimTime() // The clock, in whole milliseconds.", |vm: &mut Vm| {
        vm.clock.milliseconds()
    });
    library.add(
        "Tick(ms) // Advances the clock, runs what is due, and runs one frame.",
        |vm: &mut Vm, ms: f64| {
            vm.clock.is_driven_by_script |= !vm.clock.is_ticking;
            vm.tick(ms)
        },
    );
    library.add("SimPause() // Stops the clock.", |vm: &mut Vm| vm.clock.is_paused = true);
    library.add("SimUnpause() // Lets the clock go on.", |vm: &mut Vm| vm.clock.is_paused = false);
    library.add("SimIsPaused() // Whether the clock is stopped.", |vm: &mut Vm| vm.clock.is_paused);
    library.add(
        "SimSetTimeScale(scale) // Multiplies the length of every tick.",
        |vm: &mut Vm, scale: f32| {
            if !(scale >= 0.0 && scale.is_finite()) {
                fail!("a time scale cannot be {scale}");
            }
            vm.clock.scale = scale;
            Ok(())
        },
    );
    library.add(
        "schedule(target, ms, name, ...) // Calls a method of target later, or a global function if target is 0. Returns a request id.",
        |vm: &mut Vm, target: &Value, ms: f32, name: &Value, args: Rest| {
            callee(vm, target, name).and_then(|(callee, target)| vm.request_call(target, ms, callee, args.0, false))
        },
    );
    library.add(
        "repeat(target, ms, name, ...) // Like schedule, but again every ms.",
        |vm: &mut Vm, target: &Value, ms: f32, name: &Value, args: Rest| {
            callee(vm, target, name)
                .and_then(|(callee, target)| vm.request_call(target, ms, callee, args.0, true))
        },
    );
    library
        .add("execute(target, name, ...) // Like schedule, but now. Returns the result.", execute);
    library.add(
        "ScheduleCancel(id) // Cancels a request or a task. An unknown id is ignored.",
        Vm::cancel_request,
    );
    library.add(
        "ScheduleCancelObject(o) // Cancels an object's requests and tasks.",
        Vm::cancel_requests_of,
    );
    library.add(
        "Start(f, ...) // Runs f at once as a task, which can wait. Returns a request id.",
        |vm: &mut Vm, f: Bound, args: Rest| {
            let callee = vm.callee_of(f.0, f.1)?;
            vm.start_task(callee, f.1, args.0)
        },
    );
    library.add("Wait(ms) // Suspends the running task.", Vm::wait);
}

/// A dead target is an error, and never a call of the global function of that name.
fn callee(vm: &mut Vm, target: &Value, name: &Value) -> Result<(Callee, Handle)> {
    let target =
        if let Value::Int(0) = target { Handle::NULL } else { vm.handle_in(target.clone())? };
    vm.callee_in(name, target)
}

fn execute(vm: &mut Vm, target: &Value, name: &Value, args: Rest) -> Result<Value> {
    let (callee, receiver) = callee(vm, target, name)?;
    let (callee, args) =
        (Some(vm.look_up(&callee, receiver)?), args.0.iter().map(|&arg| arg.clone()).collect());
    vm.finish_with(Forward { callee, receiver, args });
    Ok(Value::Void)
}
