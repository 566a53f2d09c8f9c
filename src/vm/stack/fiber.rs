//! A stack of calls in progress. The host's calls run on one, and each task has its own.
//!
//! # Invariants
//!
//! - Every slot always holds a valid [`Value`], and those above the top frame hold no counted one.
//!   Typed code relies on that to write a slot without looking at what was there.
//! - `top` points into `frames`. Each frame up to it has its base in `slots`, with room after it
//!   for its function's whole frame. Both buffers move only here, and the pointers move with them.
//! - A frame's function stays alive, because [`Stack`] owns every function.
//! - The buffers are reached only through raw pointers, so that those in frames stay usable.
#![expect(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;

use super::continuation::Continuation;
use super::function::Function;
use crate::compile::{Op, Pc, Slot};
use crate::syntax::Type;
use crate::value::{Charge, Heap, Result, Value, Walk};
use crate::vm::{Ip, Tiers};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    /// Where typed code goes on, or [`Tiers::untyped`] in a frame that is not running typed code.
    pub ip: Ip,
    pub base: *mut Value,
    /// Null for a continuation, and for the frame at the bottom.
    pub function: *const Function,
    /// The next operation, while the frame is running bytecode.
    pub pc: Pc,
}

#[repr(C)]
pub struct Fiber {
    top: *mut Frame,

    frame_limit: *mut Frame,
    slots_end: *mut Value,
    frames: Vec<Frame>,
    slots: Vec<Value>,
    /// How many frames it may have before each call has to count those in progress.
    allowance: usize,
    /// Depths beyond that, each with the calls in progress up to it.
    counts: Vec<(usize, usize)>,
    /// One for each continuation's frame.
    continuations: Vec<Box<dyn Continuation>>,
    /// The task that it is, as its position among the requests.
    pub(super) task: Option<u32>,
    /// Where the call that a task is waiting in wants its result.
    pub(super) wait_slot: Slot,
    /// How many names had been born when Rust code last started to run scripts on it. That code
    /// may be holding any of them.
    pub births_at_entry: u64,
    charge: Charge,
}

/// What the top frame is doing.
#[derive(PartialEq, Eq)]
pub enum Activity {
    Typed,
    Bytecode,
    Continuation,
    Finished,
}

/// A script call in progress.
pub struct Call<'a> {
    pub function: &'a Function,
    /// The operation that it is in.
    pub pc: Pc,
    pub slots: &'a [Value],
}

impl Fiber {
    pub(super) fn new(heap: &Heap) -> Box<Fiber> {
        let bottom =
            Frame { ip: Tiers::untyped(), base: ptr::null_mut(), function: ptr::null(), pc: 0 };
        let mut fiber = Box::new(Fiber {
            top: ptr::null_mut(),
            frame_limit: ptr::null_mut(),
            slots_end: ptr::null_mut(),
            frames: vec![bottom; 4],
            slots: vec![Value::Void; 16],
            allowance: 0,
            counts: Vec::new(),
            continuations: Vec::new(),
            task: None,
            wait_slot: 0,
            births_at_entry: 0,
            charge: Charge::empty(heap),
        });
        fiber.top = fiber.frames.as_mut_ptr();
        fiber.top_mut().base = fiber.slots.as_mut_ptr();
        fiber.slots_end = fiber.slots.as_mut_ptr().wrapping_add(fiber.slots.len());
        fiber
    }

    #[inline]
    fn top(&self) -> &Frame {
        // SAFETY: `top` points into `frames`.
        unsafe { &*self.top }
    }

    #[inline]
    fn top_mut(&mut self) -> &mut Frame {
        // SAFETY: as above.
        unsafe { &mut *self.top }
    }

    fn frames(&self) -> &[Frame] {
        // SAFETY: the frames up to `top` are in use.
        unsafe { std::slice::from_raw_parts(self.frames.as_ptr(), self.depth() + 1) }
    }

    /// The number of frames above the bottom one.
    #[inline]
    pub fn depth(&self) -> usize {
        (self.top.addr() - self.frames.as_ptr().addr()) / size_of::<Frame>()
    }

    /// Tells the top frame from any other that exists at the same time.
    #[inline]
    pub fn top_id(&self) -> usize {
        self.top.addr()
    }

    #[inline]
    pub fn activity(&self) -> Activity {
        match self.top() {
            frame if !ptr::eq(frame.ip, Tiers::untyped()) => Activity::Typed,
            frame if !frame.function.is_null() => Activity::Bytecode,
            _ if self.depth() == 0 => Activity::Finished,
            _ => Activity::Continuation,
        }
    }

    /// The function of the top frame, unless that is a continuation's.
    #[inline]
    pub fn function(&self) -> Option<Rc<Function>> {
        let function = self.top().function;
        // SAFETY: a frame's function is alive, and came from an `Rc`.
        (!function.is_null()).then(|| unsafe {
            Rc::increment_strong_count(function);
            Rc::from_raw(function)
        })
    }

    #[inline]
    pub fn pc(&self) -> Pc {
        self.top().pc
    }

    /// Has the top frame go on in bytecode.
    #[inline]
    pub fn go_to(&mut self, pc: Pc) {
        let top = self.top_mut();
        (top.ip, top.pc) = (Tiers::untyped(), pc);
    }

    /// Has the top frame go on in typed code.
    ///
    /// # Safety
    /// That must be its own function's, made for the types that its slots hold.
    #[inline]
    pub unsafe fn go_to_typed(&mut self, ip: Ip) {
        self.top_mut().ip = ip;
    }

    #[inline]
    fn slot_pointer(&self, slot: Slot) -> *mut Value {
        let pointer = self.top().base.wrapping_add(slot as usize);
        assert!(pointer < self.slots_end, "slots are reserved before they are used");
        pointer
    }

    /// A slot of the top frame, or one above it that has been reserved.
    #[inline]
    pub fn slot(&self, slot: Slot) -> &Value {
        // SAFETY: it lies within `slots`.
        unsafe { &*self.slot_pointer(slot) }
    }

    #[inline]
    pub fn slot_mut(&mut self, slot: Slot) -> &mut Value {
        // SAFETY: it lies within `slots`.
        unsafe { &mut *self.slot_pointer(slot) }
    }

    /// Sets a slot. The usual values are written in their parts: moving one whole would stall the
    /// processor on the narrow stores that have just made it.
    #[inline(always)]
    pub fn put(&mut self, slot: Slot, value: Value) {
        let slot = self.slot_mut(slot);
        if slot.is_counted() {
            release(slot);
        }
        let value = ManuallyDrop::new(value);
        // SAFETY: the slot holds nothing to drop, and the value is not used again.
        unsafe {
            match *value {
                Value::Void => ptr::write(slot, Value::Void),
                Value::Int(number) => ptr::write(slot, Value::Int(number)),
                Value::Float(number) => ptr::write(slot, Value::Float(number)),
                Value::Object(object) => ptr::write(slot, Value::Object(object)),
                _ => ptr::write(slot, ManuallyDrop::into_inner(value)),
            }
        }
    }

    /// Sets a slot to a clone.
    #[inline(always)]
    pub fn copy_to(&mut self, slot: Slot, value: &Value) {
        match *value {
            Value::Int(number) => self.put(slot, Value::Int(number)),
            Value::Float(number) => self.put(slot, Value::Float(number)),
            Value::Object(object) => self.put(slot, Value::Object(object)),
            _ => self.slot_mut(slot).clone_from(value),
        }
    }

    #[inline]
    pub fn clear(&mut self, slots: std::ops::Range<Slot>) {
        slots.for_each(|slot| self.put(slot, Value::Void));
    }

    /// The first slot that the top frame does not use.
    #[inline]
    pub fn free_slot(&self) -> Slot {
        // SAFETY: a frame's function is alive.
        unsafe { self.top().function.as_ref() }.map_or(1, |function| function.code.frame_size)
    }

    /// Makes sure of `count` slots from the top frame's base on.
    #[inline]
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        let room = (self.slots_end.addr() - self.top().base.addr()) / size_of::<Value>();
        if count <= room { Ok(()) } else { self.grow_slots(count - room) }
    }

    #[cold]
    fn grow_slots(&mut self, more: usize) -> Result<()> {
        let old_start = self.slots.as_ptr().addr();
        self.charge.reserve(&mut self.slots, more)?;
        self.slots.resize(self.slots.capacity(), Value::Void);
        let start = self.slots.as_mut_ptr();
        self.slots_end = start.wrapping_add(self.slots.len());
        for depth in 0..=self.depth() {
            // SAFETY: the frames up to `top` are in use.
            let frame = unsafe { &mut *self.frames.as_mut_ptr().add(depth) };
            frame.base = start.wrapping_byte_add(frame.base.addr() - old_start);
        }
        Ok(())
    }

    /// Whether the top frame's slots have these types.
    #[inline]
    pub fn holds(&self, slots: &[(Slot, Type)]) -> bool {
        slots.iter().all(|&(slot, ty)| ty == Type::Any || self.slot(slot).ty() == ty)
    }

    /// Tries to make room for more frames within the allowance, and for `slots` from the top's
    /// base.
    #[cfg(feature = "jit")]
    #[inline]
    pub fn make_room(&mut self, frames: usize, slots: usize) -> bool {
        while self.top.wrapping_add(frames) >= self.frame_limit {
            if frames > self.spare_allowance()
                || self.depth() + frames < self.frames.len()
                || self.grow_frames().is_err()
            {
                return false;
            }
        }
        self.reserve(slots).is_ok()
    }

    /// Whether another frame is within the allowance.
    #[inline]
    pub fn may_push(&self) -> bool {
        self.depth() < self.allowance
    }

    /// How many more frames are within the allowance.
    #[inline]
    pub fn spare_allowance(&self) -> usize {
        self.allowance.saturating_sub(self.depth())
    }

    #[inline]
    pub fn allow(&mut self, more_frames: usize) {
        self.allowance = self.depth().saturating_add(more_frames);
        self.counts.clear();
        self.update_frame_limit();
    }

    /// How many of the frames count as calls, plus `beneath`. Only [`Fiber::push`] goes beyond the
    /// allowance, so what was counted there stays true until it does so again.
    pub fn count_calls(&mut self, beneath: impl FnOnce() -> usize) -> usize {
        self.forget_counts_above_top();
        let (known, count) = self.counts.last().copied().unwrap_or_else(|| (0, beneath()));
        // SAFETY: a frame's function is alive.
        let is_call = |frame: &&Frame| {
            unsafe { frame.function.as_ref() }.is_some_and(Function::counts_as_call)
        };
        let count = count + self.frames()[known + 1..].iter().filter(is_call).count();
        if self.depth() > self.allowance.max(known) {
            self.counts.push((self.depth(), count));
        }
        count
    }

    #[inline]
    fn forget_counts_above_top(&mut self) {
        let top = self.depth();
        while self.counts.pop_if(|(depth, _)| *depth > top).is_some() {}
    }

    #[inline]
    fn update_frame_limit(&mut self) {
        let last = self.allowance.min(self.frames.len() - 1);
        self.frame_limit = self.frames.as_mut_ptr().wrapping_add(last + 1);
    }

    /// Starts a call whose arguments are in the slots from `base` on.
    #[inline]
    pub fn push_call(&mut self, function: &Rc<Function>, base: Slot) -> Result<()> {
        self.reserve(base as usize + function.tiers.typed.frame_size())?;
        self.push(function.tiers.typed.entry(), Rc::as_ptr(function), base)
    }

    /// [`Fiber::push_call`] at slot 0, unless that would need more room or allowance.
    #[inline(always)]
    pub fn push_call_quickly(&mut self, function: &Rc<Function>) -> bool {
        let (base, next) = (self.top().base, self.top.wrapping_add(1));
        let has_room = next < self.frame_limit
            && base.wrapping_byte_add(function.tiers.typed.frame_bytes()) <= self.slots_end;
        if has_room {
            self.top = next;
            *self.top_mut() = Frame {
                ip: function.tiers.typed.entry(),
                base,
                function: Rc::as_ptr(function),
                pc: 0,
            };
        }
        has_room
    }

    /// Starts a continuation, which leaves its result in the slot `base`.
    pub fn push_continuation(
        &mut self,
        continuation: Box<dyn Continuation>,
        base: Slot,
    ) -> Result<()> {
        self.reserve(base as usize + 1)?;
        self.push(Tiers::untyped(), ptr::null(), base)?;
        self.continuations.push(continuation);
        Ok(())
    }

    #[inline]
    fn push(&mut self, ip: Ip, function: *const Function, base: Slot) -> Result<()> {
        if self.depth() + 1 == self.frames.len() {
            self.grow_frames()?;
        }
        self.forget_counts_above_top();
        let base = self.slot_pointer(base);
        self.top = self.top.wrapping_add(1);
        *self.top_mut() = Frame { ip, base, function, pc: 0 };
        Ok(())
    }

    #[cold]
    fn grow_frames(&mut self) -> Result<()> {
        let (depth, filler) = (self.depth(), *self.top());
        self.charge.reserve(&mut self.frames, 1)?;
        self.frames.resize(self.frames.capacity(), filler);
        self.top = self.frames.as_mut_ptr().wrapping_add(depth);
        self.update_frame_limit();
        Ok(())
    }

    /// Ends the top frame, and leaves `result` in its first slot.
    #[inline]
    pub fn pop(&mut self, result: Value) {
        assert!(self.depth() > 0, "the bottom frame stays");
        self.clear(1..self.free_slot());
        self.put(0, result);
        self.top = self.top.wrapping_sub(1);
    }

    /// The script calls in progress, innermost first.
    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.frames().iter().rev().filter_map(|frame| {
            // SAFETY: a frame's function is alive, and its slots are in the buffer.
            let function = unsafe { frame.function.as_ref() }?;
            let size = function.code.frame_size as usize;
            let slots = unsafe { std::slice::from_raw_parts(frame.base, size) };
            Some(Call { function, pc: Fiber::next_pc(frame, function).saturating_sub(1), slots })
        })
    }

    /// Whether any function in progress passes `test`. Quicker than asking [`Fiber::calls`].
    #[inline]
    pub fn is_running(&self, test: impl Fn(&Function) -> bool) -> bool {
        // SAFETY: a frame's function is alive.
        self.frames().iter().any(|frame| unsafe { frame.function.as_ref() }.is_some_and(&test))
    }

    /// The same, leaving out the top frame.
    pub fn is_running_beneath_top(&self, test: impl Fn(&Function) -> bool) -> bool {
        // SAFETY: a frame's function is alive.
        let passes = |frame: &Frame| unsafe { frame.function.as_ref() }.is_some_and(&test);
        self.frames()[..self.depth()].iter().any(passes)
    }

    /// Where a frame that is not running would go on in bytecode.
    fn next_pc(frame: &Frame, function: &Function) -> Pc {
        match ptr::eq(frame.ip, Tiers::untyped()) {
            true => frame.pc,
            false => function.tiers.typed.pc_after(frame.ip),
        }
    }

    /// Has every frame go on in bytecode, so that typed code can be freed.
    pub fn leave_typed_code(&mut self) {
        for depth in 0..=self.depth() {
            // SAFETY: the frames up to `top` are in use, and their functions are alive.
            let frame = unsafe { &mut *self.frames.as_mut_ptr().add(depth) };
            if let Some(function) = unsafe { frame.function.as_ref() } {
                (frame.pc, frame.ip) = (Fiber::next_pc(frame, function), Tiers::untyped());
            }
        }
    }

    /// What the slots hold, up to the end of the top frame.
    pub fn values(&self) -> &[Value] {
        let start = self.slots.as_ptr();
        let below = (self.top().base.addr() - start.addr()) / size_of::<Value>();
        // SAFETY: the top frame lies within `slots`.
        unsafe { std::slice::from_raw_parts(start, below + self.free_slot() as usize) }
    }

    /// Whether an error in the top frame would get as far as a `Try`, and not be reported sooner.
    pub fn is_under_try(&self) -> bool {
        let (mut continuations, mut calls) = (self.continuations.iter().rev(), self.calls());
        let verdict = |(above, frame): (usize, &Frame)| {
            if frame.function.is_null() {
                let continuation = continuations.next()?;
                return (continuation.is_attempt() || continuation.is_entry_point())
                    .then(|| continuation.is_attempt());
            }
            match calls.next().map(|call| call.function.code.ops[call.pc as usize])? {
                Op::CallHandler { .. } => Some(false),
                Op::Destroy { .. } if above > 0 => Some(false),
                _ => None,
            }
        };
        self.frames().iter().rev().enumerate().find_map(verdict).unwrap_or(false)
    }

    /// Tells it from any other that exists at the same time.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Puts a value in a slot of one of [`Fiber::calls`], in the place of one of its type.
    pub fn replace_local(&mut self, call: usize, slot: Slot, value: Value) -> Result<()> {
        let frame = self.frames().iter().rev().filter(|it| !it.function.is_null()).nth(call);
        // SAFETY: a frame's function is alive, and its slots are in the buffer.
        let target = frame
            .filter(|frame| (slot as usize) < unsafe { &*frame.function }.code.locals.len())
            .map(|frame| unsafe { &mut *frame.base.add(slot as usize) });
        match target.filter(|target| target.ty() == value.ty()) {
            Some(target) => crate::value::assign(target, value),
            None => Err(crate::value::error!("the variable is no longer there")),
        }
    }

    /// Whether it has grown too large to be worth keeping for reuse.
    pub fn is_large(&self) -> bool {
        self.slots.len() > 1 << 12
    }

    /// Where machine code finds the end of the slots.
    #[cfg(feature = "jit")]
    pub const SLOTS_END: usize = std::mem::offset_of!(Fiber, slots_end);

    #[inline(always)]
    pub fn top_frame(&self) -> *mut Frame {
        self.top
    }

    /// # Safety
    /// The frames up to this one must be written, and within [`Fiber::limits`].
    #[inline(always)]
    pub unsafe fn set_top_frame(&mut self, frame: *mut Frame) {
        self.top = frame;
    }

    /// The faster tiers push frames only beneath the first, and slots only beneath the second.
    #[inline(always)]
    pub fn limits(&self) -> (*mut Frame, *mut Value) {
        (self.frame_limit, self.slots_end)
    }

    pub fn task(&self) -> Option<u32> {
        self.task
    }

    #[inline]
    pub fn is_task(&self) -> bool {
        self.task.is_some()
    }

    /// Outermost first.
    pub fn continuations(&self) -> impl DoubleEndedIterator<Item = &dyn Continuation> {
        self.continuations.iter().map(|it| &**it)
    }

    /// Takes the top frame's continuation out, while that runs.
    #[inline]
    pub(super) fn take_continuation(&mut self) -> Option<Box<dyn Continuation>> {
        self.continuations.pop()
    }

    #[inline]
    pub(super) fn return_continuation(&mut self, continuation: Box<dyn Continuation>) {
        self.continuations.push(continuation);
    }

    /// Makes an empty fiber as good as new.
    pub(super) fn reset(&mut self) {
        (self.task, self.wait_slot, self.births_at_entry) = (None, 0, 0);
        self.clear(0..1);
    }

    /// Copies the struct arguments that typed code has passed by reference because they are only
    /// read, so that the same values exist as in bytecode.
    pub fn unshare_arguments(&mut self, heap: &Heap) -> Result<()> {
        let (mut beneath, mut next) = (Walk::default(), self.slots.as_ptr());
        for frame in self.frames() {
            // SAFETY: a frame's function is alive.
            let Some(function) = (unsafe { frame.function.as_ref() }) else { continue };
            let params = 0..function.code.signature.params.len() as Slot;
            for param in params.filter(|&it| function.may_borrow(it)) {
                let slot = frame.base.wrapping_add(param as usize);
                // SAFETY: these slots are in the buffer, to which there is no other reference.
                unsafe {
                    while next < slot {
                        beneath.through(&*next, |_| {});
                        next = next.add(1);
                    }
                    if beneath.has_met(&*slot) {
                        *slot = crate::value::owned((*slot).clone(), heap)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// What the slots after [`Fiber::values`] hold.
    pub fn spare_values(&self) -> &[Value] {
        let used = self.values().len();
        // SAFETY: they are the rest of `slots`.
        unsafe {
            std::slice::from_raw_parts(self.slots.as_ptr().add(used), self.slots.len() - used)
        }
    }
}

#[inline(never)]
fn release(slot: &mut Value) {
    *slot = Value::Void;
}
