//! Entering the VM, and the loop that keeps it going.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::stack::{self, Activity, Callable, Continuation, Effects};
use super::{Runtime, bytecode, typed};
use crate::value::{Error, ErrorKind, Handle, Result, Signal, Signals, Value};

impl Runtime {
    /// Calls a function, or a method on its first argument, and runs it to its end.
    pub(crate) fn call_with(
        &mut self,
        callee: &Callable,
        args: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> Result<Value> {
        self.as_one_call(|vm| vm.call_again(callee, args))
    }

    /// [`Runtime::call_with`] directly within [`Runtime::as_one_call`], which saves setting up each call.
    #[inline]
    pub(crate) fn call_again(
        &mut self,
        callee: &Callable,
        args: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> Result<Value> {
        let args = args.into_iter();
        let count = args.len();
        self.run_started(|vm| {
            vm.stack.reserve(count)?;
            (0..count as u32).zip(args).for_each(|(slot, arg)| vm.stack.put(slot, arg));
            stack::start_call(vm, callee, count as u32)
        })
    }

    /// Calls a handler, which may leave out trailing parameters, directly within
    /// [`Runtime::as_one_call`]. The receiver is null for a global function.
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
        let count = self.stack.stage_arguments(receiver, handler.wanted_after(receiver, args))?;
        stack::start_call(self, handler, count)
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
            Ok(()) => self.stack.put(0, Value::Void),
            Err(error) => self.report_at_entry(error)?,
        }
        Ok(())
    }

    /// Runs a routine to its end.
    pub(crate) fn run_continuation(
        &mut self,
        continuation: impl Continuation + 'static,
    ) -> Result<Value> {
        self.enter(|vm| vm.stack.push_continuation(Box::new(continuation), 0))
    }

    /// Does what a native could, and then runs whatever scripts that calls for.
    pub(crate) fn act(
        &mut self,
        action: impl FnOnce(&mut Runtime) -> Result<Value>,
    ) -> Result<Value> {
        self.enter(|vm| {
            *vm.stack.slot_mut(0) = action(vm)?;
            stack::apply_effects(vm, 0).map(drop)
        })
    }

    /// Lets `start` push frames on an empty fiber, and runs until they have all returned.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        start: impl FnOnce(&mut Runtime) -> Result<()>,
    ) -> Result<Value> {
        self.as_one_call(|vm| vm.run_started(start))
    }

    /// [`Runtime::enter`] directly within [`Runtime::as_one_call`].
    #[inline]
    pub(crate) fn run_started(
        &mut self,
        start: impl FnOnce(&mut Runtime) -> Result<()>,
    ) -> Result<Value> {
        let started = start(self);
        self.run_after(started).map(|()| self.stack.slot_mut(0).take())
    }

    /// Runs the frames that have been pushed, or unwinds them. The result is left in slot 0.
    #[inline(always)]
    pub(crate) fn run_after(&mut self, started: Result<()>) -> Result<()> {
        if let Err(error) = started {
            stack::unwind(self, error)?;
        }
        if self.stack.activity() == Activity::Typed {
            typed::run_typed(self).or_else(|error| stack::unwind(self, error))?;
        }
        if self.stack.depth() == 0 && !self.stack.is_task() { Ok(()) } else { self.run() }
    }

    fn run(&mut self) -> Result<()> {
        loop {
            let stepped = match self.stack.activity() {
                Activity::Typed => typed::run_typed(self),
                Activity::Bytecode => bytecode::run_bytecode(self),
                Activity::Continuation => stack::resume_continuation(self),
                Activity::Finished if !self.stack.is_task() => return Ok(()),
                Activity::Finished => {
                    stack::end_running_task(self);
                    Ok(())
                }
            };
            if let Err(error) = stepped {
                stack::unwind(self, error)?;
            }
        }
    }

    /// Runs what a host has asked for through its handle.
    #[inline(always)]
    pub(super) fn serve_host<T>(
        &mut self,
        work: impl FnOnce(&mut Runtime) -> Result<T>,
    ) -> Result<T> {
        self.check_not_broken()?;
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|_| Err(self.break_down()))
    }

    /// Runs `work`, which may enter the VM many times, as one call under one time limit.
    #[inline(always)]
    pub(crate) fn as_one_call<T>(
        &mut self,
        work: impl FnOnce(&mut Runtime) -> Result<T>,
    ) -> Result<T> {
        if self.limiter.entries > 0 {
            return self.as_nested_call(work);
        }
        self.limiter.start_call();
        let call_depth = self.limits().call_depth;
        self.stack.allow(call_depth);
        self.heap.signals().set_script_running(true);
        let set_aside = self.stack.take_effects();
        let result = work(self);
        self.heap.signals().set_script_running(false);
        if self.limiter.end_call() || result.is_err() || set_aside.is_some() {
            self.tidy_up(set_aside, result.as_ref().err());
        }
        result
    }

    /// A call from a native. It gets a fiber of its own, so the caller's slots stay as they are.
    #[inline(never)]
    fn as_nested_call<T>(&mut self, work: impl FnOnce(&mut Runtime) -> Result<T>) -> Result<T> {
        let depth = self.limiter.nest()?;
        let set_aside = self.stack.take_effects();
        self.stack.push_fiber();
        let height = self.stack.height();
        let run = AssertUnwindSafe(|| crate::syntax::stack::with_room(depth, || work(self)));
        // The native may be C, which no panic may cross, or may catch it and go on.
        let result = catch_unwind(run).unwrap_or_else(|_| {
            self.stack.abandon_from(height);
            Err(self.break_down())
        });
        self.limiter.entries = depth - 1;
        self.stack.pop_fiber();
        set_aside.into_iter().for_each(|effects| self.stack.restore_effects(*effects));
        // The scripts that ran may have dropped the typed code that called the native.
        self.stack.require_recheck();
        result
    }

    #[cold]
    fn tidy_up(&mut self, set_aside: Option<Box<Effects>>, error: Option<&Error>) {
        set_aside.into_iter().for_each(|effects| self.stack.restore_effects(*effects));
        if error.is_some_and(|error| error.kind() == ErrorKind::Interrupted) {
            self.heap.signals().take(Signal::Interrupt);
        }
        self.stack.shrink();
    }

    /// After a panic in Tin itself no invariant can be trusted, so no script runs again.
    #[cold]
    pub(super) fn break_down(&mut self) -> Error {
        self.heap.signals().raise(Signal::Panic);
        self.stack.require_recheck();
        Signals::broken()
    }

    #[inline(always)]
    pub(super) fn check_not_broken(&self) -> Result<()> {
        if self.heap.signals().is_raised(Signal::Panic) { Err(Signals::broken()) } else { Ok(()) }
    }

    /// Answers the signals that are raised.
    #[cold]
    pub(super) fn poll_signals(&mut self) -> Result<()> {
        self.take_sample();
        self.heap.check_stop()
    }
}
