//! Rust code that calls scripts without recursing, by giving control back between its steps.

use smallvec::SmallVec;

use super::{Callable, Vm};
use crate::compile::Slot;
use crate::syntax::{Symbol, Type};
use crate::value::{Error, Handle, Result, RippleScope, Value};

pub type Arguments = SmallVec<[Value; 2]>;

/// A state machine with a frame of its own.
pub trait Routine {
    /// Takes the next step. `result` is that of the call which the last step asked for.
    fn resume(&mut self, vm: &mut Vm, result: Value) -> Result<Step>;

    /// Hears of an error in its last step or beneath it. If it returns `Ok`, it is resumed.
    fn catch(&mut self, _vm: &mut Vm, error: Error) -> Result<()> {
        Err(error)
    }

    /// Whether a task may wait in something that this has called.
    fn allows_waiting(&self) -> bool {
        false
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
    /// Call this with that many arguments, which [`Vm::stage`] has put in place.
    Call(Callable, u32),
    /// Run the task with this place among the requests until it waits or ends.
    Wake(u32),
    /// Run whatever has been deferred, and then resume.
    Again,
    Done(Value),
}

/// A call that a change has made necessary, and that waits until the change is complete.
pub enum Deferred {
    /// A method such as `OnAdd`, if the object has it.
    Hook(Handle, Symbol, Arguments),
    Fire(Symbol, RippleScope, Arguments),
    Destroy(Handle),
    Wake(u32),
}

/// What a native or an operation has left for the VM to do once it is over.
#[derive(Default)]
#[repr(C)]
pub struct Aftermath {
    /// Whether any of the rest is set, or typed code has been dropped. Typed code tests only this.
    pub is_needed: bool,
    /// Produces the native's real result.
    routine: Option<Box<dyn Routine>>,
    is_waiting: bool,
    deferred: Vec<Deferred>,
    /// The new value of the vector that a native method was called on.
    pub changed_vector: Option<Value>,
}

impl Vm {
    pub(crate) fn defer(&mut self, call: Deferred) {
        self.aftermath.is_needed = true;
        self.aftermath.deferred.push(call);
    }

    /// Defers a live set's `OnAdd` or `OnRemove`, unless it has none.
    #[inline]
    pub(super) fn defer_set_hook(&mut self, set: Handle, name: Symbol, object: Handle) {
        if self.may_have_set_hooks(set) && matches!(self.method_of(set, name), Ok(Some(_))) {
            self.defer(Deferred::Hook(set, name, [Value::Object(object)].into_iter().collect()));
        }
    }

    /// Has a routine produce the result of the native that is running.
    pub(crate) fn finish_with(&mut self, routine: impl Routine + 'static) {
        self.aftermath.is_needed = true;
        self.aftermath.routine = Some(Box::new(routine));
    }

    /// Has the running task wait once the native that is running returns.
    pub(super) fn finish_by_waiting(&mut self) {
        (self.aftermath.is_needed, self.aftermath.is_waiting) = (true, true);
    }

    /// Deals with the aftermath of a native whose result is in the slot `base`. Returns what is
    /// known of the type that the slot will hold.
    #[inline]
    pub(super) fn settle(&mut self, base: Slot) -> Result<Type> {
        let ty = self.fiber.slot(base).ty();
        if self.aftermath.is_needed { self.settle_slowly(base, ty) } else { Ok(ty) }
    }

    fn settle_slowly(&mut self, base: Slot, mut ty: Type) -> Result<Type> {
        if std::mem::take(&mut self.aftermath.is_waiting) {
            self.aftermath.is_needed = false;
            self.suspend_task(base)?;
            return Ok(Type::Any);
        }
        if let Some(routine) = self.aftermath.routine.take() {
            self.fiber.push_routine(routine, base)?;
            ty = Type::Any;
        }
        self.run_deferred().map(|()| ty)
    }

    /// Starts on the deferred calls, above the top frame.
    #[inline]
    pub(super) fn run_deferred(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.aftermath.is_needed) || self.aftermath.deferred.is_empty() {
            return Ok(());
        }
        let calls = DeferredCalls(std::mem::take(&mut self.aftermath.deferred).into_iter());
        self.fiber.push_routine(Box::new(calls), self.fiber.free_slot())
    }

    pub(super) fn has_deferred(&self) -> bool {
        !self.aftermath.deferred.is_empty()
    }

    /// Forgets what a native or an operation asked for before it failed.
    pub(super) fn discard_aftermath(&mut self) {
        self.aftermath = Aftermath::default();
    }

    /// Sets aside what a native has left so far, while it calls back into scripts.
    #[inline(always)]
    pub(super) fn take_aftermath(&mut self) -> Option<Box<Aftermath>> {
        self.aftermath.is_needed.then(|| Box::new(std::mem::take(&mut self.aftermath)))
    }

    /// Puts the arguments of a routine's next call in place, after the receiver if there is one.
    #[inline]
    pub(crate) fn stage(
        &mut self,
        callee: Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<Step> {
        self.stage_arguments(receiver, args).map(|count| Step::Call(callee, count))
    }

    #[inline(always)]
    pub(super) fn stage_arguments(&mut self, receiver: Handle, args: &[Value]) -> Result<u32> {
        self.fiber.reserve(args.len() + 1)?;
        let first = u32::from(!receiver.is_null());
        self.fiber.put(0, Value::Object(receiver));
        (first..).zip(args).for_each(|(slot, arg)| self.fiber.copy_to(slot, arg));
        Ok(first + args.len() as u32)
    }

    /// [`Vm::stage`] for a handler, which may leave out trailing parameters.
    #[inline]
    pub(crate) fn stage_handler(
        &mut self,
        callee: Callable,
        receiver: Handle,
        args: &[Value],
    ) -> Result<Step> {
        let args = callee.wanted_after(receiver, args);
        self.stage(callee, receiver, args)
    }

    /// Has another routine run before the present one is resumed.
    pub(crate) fn run_first(&mut self, routine: impl Routine + 'static) -> Step {
        self.finish_with(routine);
        Step::Again
    }

    /// Takes one step of the routine in the top frame.
    #[inline]
    pub(super) fn resume_routine(&mut self) -> Result<()> {
        let Some(mut routine) = self.fiber.routines.pop() else { return Ok(()) };
        let result = self.fiber.slot_mut(0).take();
        let step = routine.resume(self, result);
        if let Ok(Step::Done(result)) = step {
            self.fiber.pop(result);
            return self.run_deferred();
        }
        self.fiber.routines.push(routine);
        match step? {
            Step::Call(callee, count) => self.start_call(&callee, count),
            Step::Wake(task) => {
                self.wake_task(task, Value::Void);
                Ok(())
            }
            _ => self.settle(0).map(drop),
        }
    }
}

struct DeferredCalls(std::vec::IntoIter<Deferred>);

impl Routine for DeferredCalls {
    fn resume(&mut self, vm: &mut Vm, _: Value) -> Result<Step> {
        Ok(match self.0.next() {
            None => Step::Done(Value::Void),
            Some(Deferred::Hook(object, name, args)) => match vm.method_of(object, name) {
                Ok(Some(hook)) => vm.stage_handler(hook, object, &args)?,
                _ => Step::Again,
            },
            Some(Deferred::Fire(_, RippleScope::Proxy(owner), _)) if !vm.store.is_alive(owner) => {
                Step::Again
            }
            Some(Deferred::Fire(name, scope, args)) => {
                vm.start_firing(name, scope, args)?;
                Step::Again
            }
            Some(Deferred::Destroy(object)) => {
                vm.run_first(super::destruction::Destruction::of([object]))
            }
            Some(Deferred::Wake(task)) => Step::Wake(task),
        })
    }
}

/// Makes one call, and gives its result.
pub struct Forward {
    pub callee: Option<Callable>,
    pub receiver: Handle,
    pub args: Arguments,
}

impl Routine for Forward {
    fn resume(&mut self, vm: &mut Vm, result: Value) -> Result<Step> {
        match self.callee.take() {
            Some(callee) => vm.stage(callee, self.receiver, &std::mem::take(&mut self.args)),
            None => Ok(Step::Done(result)),
        }
    }

    fn allows_waiting(&self) -> bool {
        true
    }
}
