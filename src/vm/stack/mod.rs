//! Calls in progress: fibers, the functions that they run, and making and unwinding calls.
//!
//! Frames live in [`Fiber`]s and never on the Rust stack. Whatever has to call a script part-way
//! through, such as `destroy` or `Try`, is a [`Continuation`] with a frame of its own. Only a
//! native that calls back into scripts recurses, and that is limited.

mod calls;
mod continuation;
mod effects;
mod feedback;
mod fiber;
mod function;
mod unwind;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

pub use calls::{as_passed, invoke, start_call};
pub use continuation::{Arguments, Continuation, Forward, Step, resume_continuation};
pub use effects::{Deferred, Effects, apply_effects};
pub use feedback::{Feedback, Site};
pub use fiber::{Activity, Call, Fiber, Frame};
pub use function::{Callable, Function, Intrinsic, Native, NativeCall, Role, declaration, literal};
pub use unwind::{call_stack, end_running_task, self_reading, unwind};

use crate::compile::Slot;
use crate::value::{Heap, Result, Value, fail};

const MOST_SPARE_FIBERS: usize = 8;

/// All the fibers of a VM. It dereferences to the running one.
pub struct Stack {
    running: Box<Fiber>,
    effects: Effects,
    /// The fibers beneath the running one, outermost first.
    #[expect(clippy::vec_box, reason = "fibers are swapped often, and frames point into them")]
    callers: Vec<Box<Fiber>>,
    /// The fibers of the tasks that wait, by task.
    waiting: Vec<Option<Box<Fiber>>>,
    #[expect(clippy::vec_box)]
    spare: Vec<Box<Fiber>>,
    /// Every script function. Only this list lets go of one for good, and never while it has a
    /// frame, so frames need no reference of their own.
    functions: Vec<Rc<Function>>,
    heap: Heap,
}

impl Stack {
    /// Where machine code finds the running fiber.
    #[cfg(feature = "jit")]
    pub const RUNNING: usize = std::mem::offset_of!(Stack, running);

    pub fn new(heap: &Heap) -> Stack {
        Stack {
            running: Fiber::new(heap),
            effects: Effects::default(),
            callers: Vec::new(),
            waiting: Vec::new(),
            spare: Vec::new(),
            functions: Vec::new(),
            heap: heap.clone(),
        }
    }

    /// The running fiber, and then each that is waiting for it.
    pub fn active_fibers(&self) -> impl Iterator<Item = &Fiber> {
        [&self.running].into_iter().chain(self.callers.iter().rev()).map(|fiber| &**fiber)
    }

    /// The script calls on those, innermost first.
    pub fn active_calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.active_fibers().flat_map(Fiber::calls)
    }

    /// The active fibers, and those of waiting tasks.
    pub fn fibers(&self) -> impl Iterator<Item = &Fiber> {
        self.active_fibers().chain(self.waiting.iter().flatten().map(|fiber| &**fiber))
    }

    pub fn fibers_mut(&mut self) -> impl Iterator<Item = &mut Fiber> {
        let active = [&mut self.running].into_iter().chain(&mut self.callers);
        active.chain(self.waiting.iter_mut().flatten()).map(|fiber| &mut **fiber)
    }

    /// `None` for a task that is running, or is beneath the running one.
    pub fn waiting_fiber(&self, task: u32) -> Option<&Fiber> {
        self.waiting.get(task as usize)?.as_deref()
    }

    /// How many fibers are beneath the running one.
    #[inline]
    pub fn height(&self) -> usize {
        self.callers.len()
    }

    /// Goes on in an empty fiber, so that the slots of the running one stay as they are.
    pub fn push_fiber(&mut self) {
        let fiber = self.fresh_fiber();
        self.switch_to(fiber);
    }

    pub fn pop_fiber(&mut self) {
        let mut fiber = self.switch_back();
        if self.spare.len() < MOST_SPARE_FIBERS && !fiber.is_large() && fiber.depth() == 0 {
            fiber.reset();
            self.spare.push(fiber);
        }
    }

    /// Gives back the memory that a deep recursion has left in the idle fiber.
    pub fn shrink(&mut self) {
        if self.running.is_large() && self.running.depth() == 0 {
            self.running = Fiber::new(&self.heap);
        }
    }

    /// After a panic, leaves an empty fiber at `height`. The fibers from there up are leaked,
    /// since their slots may be half written.
    pub fn abandon_from(&mut self, height: usize) {
        std::mem::forget(self.callers.split_off(height.min(self.callers.len())));
        std::mem::forget(std::mem::replace(&mut self.running, Fiber::new(&self.heap)));
    }

    /// A fiber that will make one call, for [`Stack::add_task`].
    pub fn fiber_for(&mut self, call: Forward) -> Result<Box<Fiber>> {
        let mut fiber = self.fresh_fiber();
        fiber.push_continuation(Box::new(call), 0).map(|()| fiber)
    }

    pub fn add_task(&mut self, task: u32, mut fiber: Box<Fiber>) {
        fiber.task = Some(task);
        self.waiting.resize_with(self.waiting.len().max(task as usize + 1), || None);
        self.waiting[task as usize] = Some(fiber);
    }

    /// Makes a waiting task the running one. `result` is that of the call which it waits in.
    #[inline]
    pub fn wake(&mut self, task: u32, result: Value) {
        if let Some(mut fiber) = self.waiting.get_mut(task as usize).and_then(Option::take) {
            fiber.put(fiber.wait_slot, result);
            self.switch_to(fiber);
        }
    }

    /// Sets the running task aside, and returns it. The result of its wait will go in `base`.
    #[inline]
    fn suspend(&mut self, base: Slot) -> Option<u32> {
        let task = self.running.task?;
        let mut fiber = self.switch_back();
        fiber.wait_slot = base;
        self.waiting[task as usize] = Some(fiber);
        Some(task)
    }

    /// Ends a waiting task, and has what its calls made with `create_local` destroyed.
    pub fn discard_task(&mut self, task: u32) {
        let Some(fiber) = self.waiting.get_mut(task as usize).and_then(Option::take) else {
            return;
        };
        for call in fiber.calls() {
            let mut objects = Vec::new();
            if let Some(slot) = call.function.code.created_locals {
                call.slots[slot as usize].for_each_part(|object| objects.push(object.handle()));
            }
            objects.into_iter().rev().for_each(|object| self.defer(Deferred::Destroy(object)));
        }
    }

    /// The running task, if it may wait here.
    #[inline]
    pub fn task_that_may_wait(&self) -> Result<u32> {
        let Some(task) = self.running.task else {
            if self.active_fibers().any(|fiber| fiber.task.is_some()) {
                fail!(
                    "a task cannot wait in a script that a host function, Exec, Tick or sort has called"
                );
            }
            fail!("cannot wait outside a task: run the function with Start");
        };
        if self.continuations().any(|it| !it.allows_waiting())
            || self.is_running(|function| function.role != Role::Plain)
        {
            fail!("a task cannot wait inside a hook or a handler: start another task from there");
        }
        Ok(task)
    }

    fn fresh_fiber(&mut self) -> Box<Fiber> {
        self.spare.pop().unwrap_or_else(|| Fiber::new(&self.heap))
    }

    #[inline]
    fn switch_to(&mut self, mut fiber: Box<Fiber>) {
        fiber.allow(self.running.spare_allowance().saturating_sub(fiber.depth()));
        self.callers.push(std::mem::replace(&mut self.running, fiber));
    }

    /// Returns to the fiber beneath, and hands over the one that was running.
    #[inline]
    fn switch_back(&mut self) -> Box<Fiber> {
        let caller = self.callers.pop().expect("each switch back follows a switch");
        std::mem::replace(&mut self.running, caller)
    }
}

impl Deref for Stack {
    type Target = Fiber;

    #[inline(always)]
    fn deref(&self) -> &Fiber {
        &self.running
    }
}

impl DerefMut for Stack {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Fiber {
        &mut self.running
    }
}
