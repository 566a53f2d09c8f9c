//! Rust code that calls scripts without recursing, by giving control back between its steps.

use smallvec::SmallVec;

use super::calls::start_call;
use super::effects::apply_effects;
use super::fiber::Fiber;
use super::function::Callable;
use crate::value::{Error, Handle, Result, Value};
use crate::vm::Runtime;

pub type Arguments = SmallVec<[Value; 2]>;

/// A state machine with a frame of its own.
pub trait Continuation {
    /// Takes the next step. `result` is that of the call which the last step asked for.
    fn resume(&mut self, vm: &mut Runtime, result: Value) -> Result<Step>;

    /// Hears of an error in its last step or beneath it. If it returns `Ok`, it is resumed.
    fn catch(&mut self, _vm: &mut Runtime, error: Error) -> Result<()> {
        Err(error)
    }

    /// Whether a task may wait in something that this has called.
    fn allows_waiting(&self) -> bool {
        false
    }

    /// The values that it holds between its steps.
    fn values(&self) -> SmallVec<[&Value; 3]> {
        SmallVec::new()
    }

    /// Whether it is a `Try`.
    fn is_attempt(&self) -> bool {
        false
    }

    /// Whether it reports the errors of what it calls, and goes on.
    fn is_entry_point(&self) -> bool {
        false
    }
}

pub enum Step {
    /// Call this with that many arguments, which [`Fiber::stage_call`] has put in place.
    Call(Callable, u32),
    /// Run this task until it waits or ends.
    Wake(u32),
    /// Run whatever has been deferred, and then resume.
    Again,
    Done(Value),
}

/// Makes one call, and gives its result.
pub struct Forward {
    pub callee: Option<Callable>,
    pub receiver: Handle,
    pub args: Arguments,
}

impl Continuation for Forward {
    fn resume(&mut self, vm: &mut Runtime, result: Value) -> Result<Step> {
        match self.callee.take() {
            Some(callee) => {
                vm.stack.stage_call(callee, self.receiver, &std::mem::take(&mut self.args))
            }
            None => Ok(Step::Done(result)),
        }
    }

    fn allows_waiting(&self) -> bool {
        true
    }

    fn values(&self) -> SmallVec<[&Value; 3]> {
        self.args.iter().collect()
    }
}

impl Fiber {
    /// Puts the arguments of a continuation's next call in place, after the receiver if that is
    /// not null.
    #[inline]
    pub fn stage_call(
        &mut self,
        callee: Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<Step> {
        self.stage_arguments(receiver, args).map(|count| Step::Call(callee, count))
    }

    /// [`Fiber::stage_call`] for a handler, which may leave out trailing parameters.
    #[inline]
    pub fn stage_handler(
        &mut self,
        callee: Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<Step> {
        let args = callee.wanted_after(receiver, args);
        self.stage_call(callee, receiver, args)
    }

    /// Returns how many slots it has filled.
    #[inline(always)]
    pub fn stage_arguments(&mut self, receiver: Handle, args: &[Value]) -> Result<u32> {
        self.reserve(args.len() + 1)?;
        let first = u32::from(!receiver.is_null());
        self.put(0, Value::Object(receiver));
        (first..).zip(args).for_each(|(slot, arg)| self.copy_to(slot, arg));
        Ok(first + args.len() as u32)
    }
}

/// Takes one step of the continuation in the top frame.
#[inline]
pub fn resume_continuation(vm: &mut Runtime) -> Result<()> {
    let Some(mut continuation) = vm.stack.take_continuation() else { return Ok(()) };
    let result = vm.stack.slot_mut(0).take();
    let step = continuation.resume(vm, result);
    if let Ok(Step::Done(result)) = step {
        vm.stack.pop(result);
        return vm.stack.run_deferred();
    }
    vm.stack.return_continuation(continuation);
    match step? {
        Step::Call(callee, count) => start_call(vm, &callee, count),
        Step::Wake(task) => {
            vm.stack.wake(task, Value::Void);
            Ok(())
        }
        Step::Again | Step::Done(_) => apply_effects(vm, 0).map(drop),
    }
}
