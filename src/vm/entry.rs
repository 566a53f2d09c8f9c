//! Entering the VM, and the loop that keeps it going.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::stack::{self, Activity, Callable, Continuation, Effects};
use super::{Runtime, bytecode, schedule, typed};
use crate::compile::FunctionName;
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

    /// [`Runtime::call_with`] directly within [`Runtime::as_one_call`], which saves setting up each
    /// call.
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
    pub(crate) fn evaluate_handler(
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
        if self.schedule.is_benched(handler.name()) {
            return Ok(());
        }
        let started = self.start_handler(handler, receiver, args);
        match self.run_after(started) {
            Ok(()) => self.stack.put(0, Value::Void),
            Err(error) => self.report_in_frame(handler.name(), error)?,
        }
        Ok(())
    }

    /// [`Runtime::report_at_entry`] for a call that a frame makes itself.
    #[cold]
    pub(crate) fn report_in_frame(&mut self, callee: FunctionName, error: Error) -> Result<()> {
        self.report_at_entry(error).or_else(|error| schedule::survive_overrun(self, callee, error))
    }

    /// Runs a continuation to its end.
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
        self.stack.births_at_entry = self.symbols.births();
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
        let served = catch_unwind(AssertUnwindSafe(|| {
            let result = work(self);
            if self.heap.signals().is_any_raised() || self.name_budget.is_owed {
                self.settle_signals(result.as_ref().err());
            }
            result
        }));
        served.unwrap_or_else(|_| Err(self.break_down()))
    }

    /// Deals with the signals that are left as the VM goes back to its host.
    #[cold]
    fn settle_signals(&mut self, error: Option<&Error>) {
        if self.entries() > 0 {
            return;
        }
        if error.is_some_and(|error| error.kind() == ErrorKind::Interrupted) {
            self.heap.signals().take(Signal::Interrupt);
        }
        if !self.home.is_lent() {
            self.collect_names_if_due(0);
        }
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
            self.tidy_up(set_aside);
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
        if self.name_budget.is_owed {
            self.heap.signals().raise(Signal::Collect);
        }
        // The scripts that ran may have dropped the typed code that called the native.
        self.stack.require_recheck();
        result
    }

    #[cold]
    fn tidy_up(&mut self, set_aside: Option<Box<Effects>>) {
        set_aside.into_iter().for_each(|effects| self.stack.restore_effects(*effects));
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

    /// Handles every signal, at the start of a function or of a loop's body. No call is half made
    /// there, and no Rust code since the last entry holds a value.
    #[cold]
    pub(super) fn at_safepoint(&mut self) -> Result<()> {
        self.poll_signals()?;
        let births = self.stack.active_fibers().map(|fiber| fiber.births_at_entry).max();
        self.collect_names_if_due(births.unwrap_or_default());
        self.serve_debugger()
    }

    /// Handles the signals that need no safepoint.
    #[cold]
    pub(super) fn poll_signals(&mut self) -> Result<()> {
        self.take_sample();
        self.heap.check_stop()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use crate::compile::{FunctionName, Signature};
    use crate::syntax::Type;
    use crate::value::Value;
    use crate::vm::program;
    use crate::vm::stack::Native;
    use crate::{Tier, Vm};

    /// A VM with `Bug()`, which stands for a mistake in Tin itself: it panics at its 100th call.
    fn with_bug(tier: Tier, is_leaf: bool) -> Vm {
        let (mut vm, calls) = (Vm::new(), Cell::new(0));
        vm.set_tier(tier);
        let call = move |_: &mut _, _: &[&Value]| {
            assert!(calls.replace(calls.get() + 1) < 100, "a planted bug");
            Ok(Value::Int(1))
        };
        let signature = Signature {
            params: Vec::new(),
            is_method: false,
            is_variadic: false,
            result: Type::Int,
        };
        let defined = vm.with(|vm| {
            let (name, help) = (FunctionName::global(vm.symbols.intern("Bug")), String::new());
            let native = Native {
                name,
                signature,
                help,
                call: Box::new(call),
                changes_receiver: false,
                is_leaf,
                intrinsic: None,
            };
            program::define_native(vm, native)
        });
        defined.map(|()| vm).unwrap()
    }

    #[test]
    fn a_panic_in_any_tier_or_nested_call_ends_all_scripts_and_spares_the_host() {
        for tier in [Tier::Bytecode, Tier::EagerInterpreter, Tier::EagerNative] {
            for (is_leaf, call) in
                [(true, "Loop()"), (false, "Loop()"), (true, "Nest()"), (false, "Nest()")]
            {
                let (mut vm, went_on) = (with_bug(tier, is_leaf), Rc::new(Cell::new(false)));
                let flag = went_on.clone();
                vm.function("GoOn", move || flag.set(true)).unwrap();
                // Like C code, it ignores the failure.
                vm.function("Nest", |vm: &mut Vm| _ = vm.exec("nested", "Start(Loop);")).unwrap();
                let script = format!(
                    "void Loop() {{ string kept = 'a'; while (true) kept = StringCat(kept, Bug()); }} {call}; GoOn();"
                );
                for error in [vm.exec("game", &script), vm.update(1.0)].map(Result::unwrap_err) {
                    assert!(error.message().contains("unusable"), "{tier:?} {call}: {error}");
                }
                assert!(!went_on.get());
            }
        }
    }
}
