//! Entering the VM, and the loop that keeps it going.

use super::fiber::{Activity, Fiber};
use super::{Callable, Routine, Vm};
use crate::value::{Error, ErrorKind, Handle, Result, Signal, Value};

impl Vm {
    /// Calls a function, or a method on its first argument, and runs it to its end.
    pub(crate) fn call_with(
        &mut self,
        callee: &Callable,
        args: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> Result<Value> {
        self.as_one_call(|vm| vm.call_again(callee, args))
    }

    /// [`Vm::call_with`] directly within [`Vm::as_one_call`], which saves setting up each call.
    #[inline]
    pub(crate) fn call_again(
        &mut self,
        callee: &Callable,
        args: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> Result<Value> {
        let args = args.into_iter();
        let count = args.len();
        self.run_started(|vm| {
            vm.fiber.reserve(count)?;
            (0..count as u32).zip(args).for_each(|(slot, arg)| vm.fiber.put(slot, arg));
            vm.start_call(callee, count as u32)
        })
    }

    /// Calls a handler, which may leave out trailing parameters, directly within
    /// [`Vm::as_one_call`]. The receiver is null for a global function.
    #[inline]
    pub(crate) fn ask_handler(
        &mut self,
        handler: &Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<Value> {
        self.run_started(|vm| vm.start_handler(handler, receiver, args))
    }

    #[inline(always)]
    fn start_handler(
        &mut self,
        handler: &Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<()> {
        let count = self.stage_arguments(receiver, handler.wanted_after(receiver, args))?;
        self.start_call(handler, count)
    }

    /// The same for an event, whose error is reported and spares the others.
    #[inline]
    pub(crate) fn call_handler(
        &mut self,
        handler: &Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<()> {
        let started = self.start_handler(handler, receiver, args);
        match self.run_after(started) {
            Ok(()) => self.fiber.put(0, Value::Void),
            Err(error) => self.report_at_entry(error)?,
        }
        Ok(())
    }

    /// Runs a routine to its end.
    pub(crate) fn run_routine(&mut self, routine: impl Routine + 'static) -> Result<Value> {
        self.enter(|vm| vm.fiber.push_routine(Box::new(routine), 0))
    }

    /// Does what a native could, and then runs whatever scripts that calls for.
    pub(crate) fn act(&mut self, action: impl FnOnce(&mut Vm) -> Result<Value>) -> Result<Value> {
        self.enter(|vm| {
            *vm.fiber.slot_mut(0) = action(vm)?;
            vm.settle(0).map(drop)
        })
    }

    /// Lets `start` push frames on an empty fiber, and runs until they have all returned.
    #[inline]
    pub(crate) fn enter(&mut self, start: impl FnOnce(&mut Vm) -> Result<()>) -> Result<Value> {
        self.as_one_call(|vm| vm.run_started(start))
    }

    /// [`Vm::enter`] directly within [`Vm::as_one_call`].
    #[inline]
    pub(crate) fn run_started(
        &mut self,
        start: impl FnOnce(&mut Vm) -> Result<()>,
    ) -> Result<Value> {
        let started = start(self);
        self.run_after(started).map(|()| self.fiber.slot_mut(0).take())
    }

    /// Runs the frames that have been pushed, or unwinds them. The result is left in slot 0.
    #[inline(always)]
    pub(crate) fn run_after(&mut self, started: Result<()>) -> Result<()> {
        if let Err(error) = started {
            self.unwind(error)?;
        }
        if self.fiber.activity() == Activity::Typed {
            self.run_typed().or_else(|error| self.unwind(error))?;
        }
        if self.fiber.depth() == 0 && self.fiber.task.is_none() { Ok(()) } else { self.run() }
    }

    /// Runs `work`, which may enter the VM many times, as one call under one time limit.
    #[inline(always)]
    pub(crate) fn as_one_call<T>(&mut self, work: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        let set_aside = self.open_entry()?;
        let result = crate::syntax::stack::with_room(self.entries, || work(self));
        self.close_entry(set_aside, result.as_ref().err());
        result
    }

    #[inline(always)]
    fn open_entry(&mut self) -> Result<Option<Box<super::routine::Aftermath>>> {
        if self.entries == 0 {
            self.watchdog.as_ref().inspect(|watchdog| watchdog.start());
            self.fiber.allow(self.limits.call_depth);
            self.heap.signals().set_script_running(true);
        } else {
            self.open_nested_entry()?;
        }
        self.entries += 1;
        Ok(self.take_aftermath())
    }

    fn open_nested_entry(&mut self) -> Result<()> {
        if self.entries > self.limits.host_depth {
            let limit = self.limits.host_depth;
            let message =
                format!("the host and scripts call each other deeper than the limit of {limit}");
            return Err(Error::of_kind(ErrorKind::DepthLimit, message));
        }
        let fiber = self.fresh_fiber();
        self.switch_to(fiber);
        Ok(())
    }

    #[inline(always)]
    fn close_entry(
        &mut self,
        set_aside: Option<Box<super::routine::Aftermath>>,
        error: Option<&Error>,
    ) {
        self.entries -= 1;
        if self.entries > 0 || set_aside.is_some() {
            self.restore_caller(set_aside);
        }
        if self.entries > 0 {
            return;
        }
        self.heap.signals().set_script_running(false);
        if self.watchdog.is_some() || error.is_some() {
            self.close_outermost_entry(error);
        }
    }

    #[inline(never)]
    fn restore_caller(&mut self, set_aside: Option<Box<super::routine::Aftermath>>) {
        if let Some(aftermath) = set_aside {
            self.aftermath = *aftermath;
        }
        if self.entries > 0 {
            // The scripts that ran may have dropped the typed code that called this native.
            self.aftermath.is_needed = true;
            let fiber = self.switch_back();
            self.recycle(fiber);
        }
    }

    #[cold]
    fn close_outermost_entry(&mut self, error: Option<&Error>) {
        self.watchdog.as_ref().inspect(|watchdog| watchdog.stop());
        if error.is_some_and(|error| error.kind() == ErrorKind::Interrupted) {
            self.heap.signals().take(Signal::Interrupt);
        }
        if self.fiber.is_large() {
            self.fiber = Fiber::new(&self.heap);
        }
    }

    pub(super) fn fresh_fiber(&mut self) -> Box<Fiber> {
        self.spare_fibers.pop().unwrap_or_else(|| Fiber::new(&self.heap))
    }

    pub(super) fn recycle(&mut self, mut fiber: Box<Fiber>) {
        if self.spare_fibers.len() < 8 && !fiber.is_large() && fiber.depth() == 0 {
            (fiber.task, fiber.wait_slot) = (None, 0);
            fiber.clear(0..1);
            self.spare_fibers.push(fiber);
        }
    }

    #[inline]
    pub(super) fn switch_to(&mut self, mut fiber: Box<Fiber>) {
        fiber.allow(self.fiber.spare_allowance().saturating_sub(fiber.depth()));
        self.callers.push(std::mem::replace(&mut self.fiber, fiber));
    }

    /// Returns to the fiber beneath, and hands over the one that was running.
    #[inline]
    pub(super) fn switch_back(&mut self) -> Box<Fiber> {
        let caller = self.callers.pop().expect("each switch back follows a switch");
        std::mem::replace(&mut self.fiber, caller)
    }

    fn run(&mut self) -> Result<()> {
        loop {
            let stepped = match self.fiber.activity() {
                Activity::Typed => self.run_typed(),
                Activity::Bytecode => self.run_bytecode(),
                Activity::Routine => self.resume_routine(),
                Activity::Finished if self.fiber.task.is_none() => return Ok(()),
                Activity::Finished => {
                    self.end_running_task();
                    Ok(())
                }
            };
            if let Err(error) = stepped {
                self.unwind(error)?;
            }
        }
    }

    /// Answers the signals that are raised.
    #[cold]
    pub(super) fn attend(&mut self) -> Result<()> {
        if self.heap.signals().take(Signal::Sample)
            && let Some(mut observer) = self.observer.take()
        {
            observer.sample(self);
            self.observer = Some(observer);
        }
        self.heap.check_stop()
    }
}
