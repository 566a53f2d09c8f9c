//! Tasks: calls that can wait, each on a fiber of its own.

use super::Schedule;
use super::requests::{Request, Work, add_request, cancel_request, delay};
use crate::value::{Handle, Result, Value};
use crate::vm::Runtime;
use crate::vm::stack::{Callable, Deferred, Forward};

/// What a fiber takes before it first grows.
const FIBER_BYTES: usize = 640;

/// Has a call start as a task once the running native returns. Returns its id.
pub fn start_task(
    vm: &mut Runtime,
    callee: Callable,
    owner: Handle,
    args: &[&Value],
) -> Result<i32> {
    let args = args.iter().map(|&arg| arg.clone()).collect();
    let fiber = vm.stack.fiber_for(Forward { callee: Some(callee), receiver: owner, args })?;
    let work = Work::Task { is_cancelled: false, connection: None };
    let (task, id) = add_request(vm, owner, work, FIBER_BYTES)?;
    vm.stack.add_task(task, fiber);
    vm.stack.defer(Deferred::Wake(task));
    Ok(id)
}

/// `Wait(ms)`.
#[inline]
pub fn wait_for_time(vm: &mut Runtime, ms: f32) -> Result<()> {
    let (task, delay) = (vm.stack.task_that_may_wait()?, delay(ms)?);
    let serial = vm.schedule.requests.next_serial();
    // Counting from when it was due keeps a task from drifting; it never falls behind, though.
    vm.schedule.enqueue(task, serial, |now, due| now.max(due + delay));
    vm.stack.finish_by_waiting();
    Ok(())
}

/// Has the running task wait for the connection that `connect` makes, given the task's id.
pub fn wait_for_connection(
    vm: &mut Runtime,
    connect: impl FnOnce(&mut Runtime, i32) -> Result<i32>,
) -> Result<()> {
    let task = vm.stack.task_that_may_wait()?;
    let made = connect(vm, vm.schedule.requests.at(task).map_or(0, |request| request.id))?;
    if let Some(Request { work: Work::Task { connection, .. }, .. }) =
        vm.schedule.requests.get(task)
    {
        *connection = Some(made);
    }
    vm.stack.finish_by_waiting();
    Ok(())
}

/// Makes a task whose connection has fired the running one. Its next wait counts from now.
pub fn wake_listener(vm: &mut Runtime, id: i32, result: Value) {
    let Schedule { requests, clock, .. } = &mut vm.schedule;
    if let Some(task) = requests.place_of(id)
        && let Some(Request { work: Work::Task { connection, .. }, due, world, .. }) =
            requests.get(task)
    {
        (*connection, *due) = (None, clock.time_in(*world));
        vm.stack.wake(task, result);
    }
}

/// Ends a task that has just begun to wait, if it was cancelled while it ran.
#[inline]
pub fn finish_cancelling(vm: &mut Runtime, task: u32) {
    if let Some(&Request { id, work: Work::Task { is_cancelled: true, .. }, .. }) =
        vm.schedule.requests.at(task)
    {
        cancel_request(vm, id);
    }
}
