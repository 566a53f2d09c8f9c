//! What a native or an operation leaves for the VM to do once it is over.

use super::Stack;
use super::continuation::{Arguments, Continuation, Step};
use crate::compile::Slot;
use crate::syntax::{Symbol, Type};
use crate::value::{Handle, Result, Value, Vec3};
use crate::vm::Runtime;

/// A call that a change has made necessary, and that waits until the change is complete.
pub enum Deferred {
    /// A method such as `OnAdd`, if the object has it.
    Hook(Handle, Symbol, Arguments),
    /// One of an object's ripples, if the object is still alive.
    Fire(Handle, Symbol, Arguments),
    Destroy(Handle),
    Wake(u32),
}

#[derive(Default)]
pub struct Effects {
    /// Whether any of the rest is set, or typed code has been dropped. Typed code tests only this.
    are_pending: bool,
    /// Produces the native's real result.
    continuation: Option<Box<dyn Continuation>>,
    is_waiting: bool,
    deferred: Vec<Deferred>,
    /// The new value of the vector that a native method was called on.
    changed_vector: Option<Vec3>,
}

impl Stack {
    #[inline(always)]
    pub fn has_effects(&self) -> bool {
        self.effects.are_pending
    }

    /// Has typed code stop once the running native returns, and read its frame again.
    #[inline]
    pub fn require_recheck(&mut self) {
        self.effects.are_pending = true;
    }

    pub fn defer(&mut self, call: Deferred) {
        self.effects.are_pending = true;
        self.effects.deferred.push(call);
    }

    pub fn has_deferred(&self) -> bool {
        !self.effects.deferred.is_empty()
    }

    /// Has a continuation produce the result of the native that is running.
    pub fn finish_with(&mut self, continuation: impl Continuation + 'static) {
        self.effects.are_pending = true;
        self.effects.continuation = Some(Box::new(continuation));
    }

    /// Has another continuation run before the present one is resumed.
    pub fn run_first(&mut self, continuation: impl Continuation + 'static) -> Step {
        self.finish_with(continuation);
        Step::Again
    }

    /// Has the running task wait once the native that is running returns.
    #[inline]
    pub fn finish_by_waiting(&mut self) {
        (self.effects.are_pending, self.effects.is_waiting) = (true, true);
    }

    /// Has this stored where the vector that the running method was called on came from.
    pub fn change_receiver(&mut self, vector: Vec3) {
        self.effects.changed_vector = Some(vector);
    }

    pub fn take_changed_receiver(&mut self) -> Option<Vec3> {
        self.effects.changed_vector.take()
    }

    /// Starts on the deferred calls, above the top frame.
    #[inline]
    pub fn run_deferred(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.effects.are_pending) || !self.has_deferred() {
            return Ok(());
        }
        let calls = DeferredCalls(std::mem::take(&mut self.effects.deferred).into_iter());
        let base = self.free_slot();
        self.push_continuation(Box::new(calls), base)
    }

    /// Forgets what a native or an operation asked for before it failed.
    pub fn discard_effects(&mut self) {
        self.effects = Effects::default();
    }

    /// Sets aside what a native has left so far, while it calls back into scripts.
    #[inline(always)]
    pub fn take_effects(&mut self) -> Option<Box<Effects>> {
        self.effects.are_pending.then(|| Box::new(std::mem::take(&mut self.effects)))
    }

    pub fn restore_effects(&mut self, effects: Effects) {
        self.effects = effects;
    }
}

/// Applies the effects of a native whose result is in the slot `base`. Returns what is known of
/// the type that the slot will hold.
#[inline]
pub fn apply_effects(vm: &mut Runtime, base: Slot) -> Result<Type> {
    let ty = vm.stack.slot(base).ty();
    if vm.stack.has_effects() { apply_pending(vm, base, ty) } else { Ok(ty) }
}

fn apply_pending(vm: &mut Runtime, base: Slot, mut ty: Type) -> Result<Type> {
    vm.check_not_broken()?;
    if std::mem::take(&mut vm.stack.effects.is_waiting) {
        vm.stack.suspend(base).into_iter().for_each(|task| vm.task_suspended(task));
        ty = Type::Any;
    } else if let Some(continuation) = vm.stack.effects.continuation.take() {
        vm.stack.push_continuation(continuation, base)?;
        ty = Type::Any;
    }
    vm.stack.run_deferred().map(|()| ty)
}

struct DeferredCalls(std::vec::IntoIter<Deferred>);

impl Continuation for DeferredCalls {
    fn resume(&mut self, vm: &mut Runtime, _: Value) -> Result<Step> {
        self.0.next().map_or(Ok(Step::Done(Value::Void)), |call| vm.start_deferred(call))
    }
}
