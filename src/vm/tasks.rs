//! Tasks: calls that can wait, each on a fiber of its own.

use super::fiber::Fiber;
use super::requests::{Work, delay};
use super::routine::Forward;
use super::{Callable, Deferred, Role, Vm};
use crate::compile::Slot;
use crate::value::{self, Handle, Result, Value, fail};

/// What a fiber takes before it first grows.
const FIBER_BYTES: usize = 640;

impl Vm {
    /// Has a call start as a task once the running native returns. Returns its id.
    pub(crate) fn start_task(
        &mut self,
        callee: Callable,
        owner: Handle,
        args: &[&Value],
    ) -> Result<i32> {
        let args = args.iter().map(|&arg| arg.clone()).collect();
        let mut fiber = self.fresh_fiber();
        fiber.push_routine(Box::new(Forward { callee: Some(callee), receiver: owner, args }), 0)?;
        let work = Work::Task { fiber: Some(fiber), is_cancelled: false, connection: None };
        let (place, id) = self.add_request(owner, work, FIBER_BYTES)?;
        self.defer(Deferred::Wake(place));
        Ok(id)
    }

    /// Makes a waiting task the running one.
    #[inline]
    pub(super) fn wake_task(&mut self, place: u32, result: Value) {
        let Some(request) = self.requests.get(place) else { return };
        let Work::Task { fiber, connection, .. } = &mut request.work else { return };
        let Some(mut fiber) = fiber.take() else { return };
        if connection.take().is_some() {
            request.due = self.worlds.time_in(request.world, self.clock.now);
        }
        fiber.put(fiber.wait_slot, result);
        fiber.task = Some(place);
        self.switch_to(fiber);
    }

    /// The running task's place, if it may wait here.
    #[inline]
    pub(super) fn task_that_may_wait(&self) -> Result<u32> {
        let Some(place) = self.fiber.task else {
            if self.active_fibers().any(|fiber| fiber.task.is_some()) {
                fail!(
                    "a task cannot wait in a script that a host function, Exec, Tick or sort has called"
                );
            }
            fail!("cannot wait outside a task: run the function with Start");
        };
        let is_hook = |function: &super::Function| function.role != Role::Plain;
        if self.fiber.routines.iter().any(|it| !it.allows_waiting())
            || self.fiber.is_running(is_hook)
        {
            fail!("a task cannot wait inside a hook or a handler: start another task from there");
        }
        Ok(place)
    }

    /// `Wait(ms)`.
    #[inline]
    pub(crate) fn wait(&mut self, ms: f32) -> Result<()> {
        let (place, delay, serial) =
            (self.task_that_may_wait()?, delay(ms)?, self.requests.next_serial());
        // Counting from when it was due keeps a task from drifting; it never falls behind, though.
        self.enqueue(place, serial, |now, due| now.max(due + delay));
        self.finish_by_waiting();
        Ok(())
    }

    /// Sets the running task aside. The result of its wait will go in the slot `base`.
    #[inline]
    pub(super) fn suspend_task(&mut self, base: Slot) -> Result<()> {
        let mut suspended = self.switch_back();
        suspended.wait_slot = base;
        let request = suspended.task.and_then(|place| self.requests.get(place));
        if let Some(request) = request
            && let Work::Task { fiber, is_cancelled, .. } = &mut request.work
        {
            *fiber = Some(suspended);
            if *is_cancelled {
                let id = request.id;
                self.cancel_request(id);
                return self.run_deferred();
            }
        }
        Ok(())
    }

    pub(super) fn end_running_task(&mut self) {
        let fiber = self.switch_back();
        fiber.task.and_then(|place| self.remove_request(place));
        self.recycle(fiber);
    }

    /// Destroys what the calls of a cancelled task made with `create_local`.
    pub(super) fn abandon(&mut self, fiber: &Fiber) {
        for call in fiber.calls() {
            let list = call.function.code.created_locals.map(|slot| &call.slots[slot as usize]);
            let mut objects = Vec::new();
            list.inspect(|list| {
                list.for_each_part(|object| objects.push(value::Value::handle(object)))
            });
            objects.into_iter().rev().for_each(|object| self.defer(Deferred::Destroy(object)));
        }
    }
}
