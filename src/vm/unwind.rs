//! What happens to the calls in progress when one of them fails.

use super::destruction::Destruction;
use super::fiber::{Activity, Fiber};
use super::{Occasion, Role, Vm};
use crate::compile::Op;
use crate::syntax::{StackEntry, sym};
use crate::value::{Error, ErrorKind, Handle, Result, Value};

impl Vm {
    /// Ends frames until something deals with the error. If nothing does, the fiber is empty.
    #[cold]
    pub(super) fn unwind(&mut self, error: Error) -> Result<()> {
        let is_new = error.place().is_none();
        let mut error = error.with_stack(|| self.call_stack());
        if self.is_debugged && is_new && error.place().is_some() && !error.stops_everything() {
            error = self.tell_debugger(Occasion::Error(&error)).err().unwrap_or(error);
        }
        self.discard_aftermath();
        loop {
            error = match self.fiber.activity() {
                Activity::Finished if self.fiber.task.is_none() => {
                    self.fiber.clear(0..1);
                    return Err(error);
                }
                Activity::Finished => {
                    self.end_running_task();
                    match self.report_at_entry(error) {
                        Ok(()) => return Ok(()),
                        Err(error) => error,
                    }
                }
                Activity::Routine => match self.offer_to_routine(error) {
                    Ok(()) => return Ok(()),
                    Err(error) => error,
                },
                Activity::Typed | Activity::Bytecode => match self.clean_up_call(error) {
                    Ok(()) => return Ok(()),
                    Err(error) => error,
                },
            };
        }
    }

    fn offer_to_routine(&mut self, error: Error) -> Result<()> {
        let Some(mut routine) = self.fiber.routines.pop() else { return Err(error) };
        let caught = routine.catch(self, error);
        match caught {
            Ok(()) => self.fiber.routines.push(routine),
            Err(_) => self.fiber.pop(Value::Void),
        }
        caught
    }

    /// Ends the top frame, unless it has objects to destroy first or can go on after all.
    fn clean_up_call(&mut self, error: Error) -> Result<()> {
        let Some(call) = self.fiber.calls().next() else { return Err(error) };
        let (pc, op) = (call.pc, call.function.code.ops[call.pc as usize]);
        let created_locals = call.function.code.created_locals;
        self.fiber.go_to(pc + 1);
        if let Op::CallHandler { .. } = op {
            // An error in one handler spares the others.
            return self.report_at_entry(error).inspect_err(|_| self.fiber.pop(Value::Void));
        }
        let mut object_in =
            |slot| Some(self.fiber.slot_mut(slot).take().handle()).filter(|it| !it.is_null());
        let cleanup = match op {
            Op::Create { base, .. } if let Some(object) = object_in(base) => {
                Destruction::of_half_made(object)
            }
            Op::Destroy { base, .. } if let Some(object) = object_in(base) => {
                let rest = Destruction::after_hook(object);
                match self.report_at_entry(error) {
                    Ok(()) => return self.fiber.push_routine(Box::new(rest), base),
                    Err(error) => return self.clean_up_with(rest, error),
                }
            }
            _ => match created_locals.map(|slot| self.take_created_locals(slot)) {
                Some(objects) if !objects.is_empty() => Destruction::of(objects),
                _ => {
                    self.fiber.pop(Value::Void);
                    return Err(error);
                }
            },
        };
        self.clean_up_with(cleanup, error)
    }

    /// Destroys objects above the top frame, and then raises the error again.
    fn clean_up_with(&mut self, cleanup: Destruction, error: Error) -> Result<()> {
        let (cleanup, slot) = (Box::new(cleanup.then_raise(error.clone())), self.fiber.free_slot());
        // Cleaning up after a memory error takes a little memory too.
        let heap = self.heap.clone();
        heap.without_limit(|| self.fiber.push_routine(cleanup, slot)).map_err(|_| error)
    }

    /// Empties the top frame's list of what `create_local` has made.
    pub(super) fn take_created_locals(&mut self, slot: u32) -> Vec<Handle> {
        let Value::Array(_, objects) = self.fiber.slot(slot) else { return Vec::new() };
        objects.borrow_mut().values.drain(..).map(|object| object.handle()).collect()
    }

    /// What an entry point does with an error: reports it, unless it must unwind further.
    pub(crate) fn report_at_entry(&mut self, error: Error) -> Result<()> {
        // Were each level of a runaway recursion to go on with its next handler, it would not end.
        let is_nested = || {
            self.entries > 1
                || self.fiber.task.is_some()
                || self.fiber.routines.iter().any(|it| it.is_entry_point())
                || self.fiber.is_running_beneath_top(|it| it.role == Role::Firing)
                || self
                    .fiber
                    .is_running(|it| it.role == Role::Hook && it.code.name.name == sym::ON_DESTROY)
        };
        if error.stops_everything() || (error.kind() == ErrorKind::DepthLimit && is_nested()) {
            return Err(error);
        }
        self.report(&error);
        Ok(())
    }

    /// The script calls in progress, innermost first, with runs of identical ones folded.
    pub(crate) fn call_stack(&self) -> Vec<StackEntry> {
        let mut stack: Vec<StackEntry> = Vec::new();
        let mut previous = None;
        for call in self.active_fibers().flat_map(Fiber::calls) {
            let (code, site) = (&call.function.code, Some((&raw const *call.function, call.pc)));
            match stack.last_mut() {
                _ if call.function.role.is_hidden() => continue,
                Some(last) if previous == site => last.repeats += 1,
                _ => {
                    let function = code.name.text(&self.symbols);
                    stack.push(StackEntry { function, place: code.place(call.pc), repeats: 1 });
                }
            }
            previous = site;
        }
        stack
    }

    /// Counts the calls in progress, now that the frames have reached their allowance. Some frames
    /// are the VM's own, so there may be room yet.
    #[cold]
    pub(super) fn check_call_depth(&mut self) -> Result<()> {
        let beneath = || {
            let calls = self.callers.iter().flat_map(|fiber| fiber.calls());
            calls.filter(|call| call.function.counts_as_call()).count()
        };
        let limit = self.limits.call_depth;
        if self.fiber.count_calls(beneath) < limit {
            return Ok(());
        }
        let error = (self.active_fibers().flat_map(Fiber::calls).take(64))
            .find_map(|call| self.self_reading(call.function, call.slots.first()?, 2));
        let message =
            format!("too many calls in progress: the limit is {limit}; is this endless recursion?");
        Err(error.unwrap_or_else(|| Error::of_kind(ErrorKind::DepthLimit, message)))
    }
}
