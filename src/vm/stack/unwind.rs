//! What happens to the calls in progress when one of them fails.

use std::rc::Rc;

use super::fiber::Activity;
use super::function::{Function, Role};
use crate::syntax::StackEntry;
use crate::value::{Error, ErrorKind, Result, Value, error};
use crate::vm::{Occasion, Runtime};

/// Ends frames until something deals with the error. If nothing does, the fiber is empty.
#[cold]
pub fn unwind(vm: &mut Runtime, error: Error) -> Result<()> {
    let is_new = error.place().is_none();
    let mut error = error.with_stack(|| call_stack(vm));
    if vm.debugging.has_client() && is_new && error.place().is_some() && !error.stops_everything() {
        error = vm.tell_debugger(Occasion::Error(&error)).err().unwrap_or(error);
    }
    vm.stack.discard_effects();
    loop {
        error = match vm.stack.activity() {
            Activity::Finished if !vm.stack.is_task() => {
                vm.stack.clear(0..1);
                return Err(error);
            }
            Activity::Finished => {
                end_running_task(vm);
                match vm.report_at_entry(error) {
                    Ok(()) => return Ok(()),
                    Err(error) => error,
                }
            }
            Activity::Continuation => match offer_to_continuation(vm, error) {
                Ok(()) => return Ok(()),
                Err(error) => error,
            },
            Activity::Typed | Activity::Bytecode => match vm.clean_up_call(error) {
                Ok(()) => return Ok(()),
                Err(error) => error,
            },
        };
    }
}

fn offer_to_continuation(vm: &mut Runtime, error: Error) -> Result<()> {
    let Some(mut continuation) = vm.stack.take_continuation() else { return Err(error) };
    let caught = continuation.catch(vm, error);
    match caught {
        Ok(()) => vm.stack.return_continuation(continuation),
        Err(_) => vm.stack.pop(Value::Void),
    }
    caught
}

/// The script calls in progress, innermost first, with runs of identical ones folded.
pub fn call_stack(vm: &Runtime) -> Vec<StackEntry> {
    let mut stack: Vec<StackEntry> = Vec::new();
    let mut previous = None;
    for call in vm.stack.active_calls() {
        let (code, site) = (&call.function.code, Some((&raw const *call.function, call.pc)));
        match stack.last_mut() {
            _ if call.function.role.is_hidden() => continue,
            Some(last) if previous == site => last.repeats += 1,
            _ => {
                let function = code.name.text(&vm.symbols);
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
pub fn check_call_depth(vm: &mut Runtime) -> Result<()> {
    let beneath = || {
        let calls = vm.stack.callers.iter().flat_map(|fiber| fiber.calls());
        calls.filter(|call| call.function.counts_as_call()).count()
    };
    let limit = vm.limits().call_depth;
    if vm.stack.running.count_calls(beneath) < limit {
        return Ok(());
    }
    let error = (vm.stack.active_calls().take(64))
        .find_map(|call| self_reading(vm, call.function, call.slots.first()?, 2));
    let message =
        format!("too many calls in progress: the limit is {limit}; is this endless recursion?");
    Err(error.unwrap_or_else(|| Error::of_kind(ErrorKind::DepthLimit, message)))
}

/// The error for a getter that is in progress on this receiver at least `times` times.
pub fn self_reading(
    vm: &Runtime,
    getter: &Function,
    receiver: &Value,
    times: usize,
) -> Option<Error> {
    let is_receiver = |slot: &Value| match (slot, receiver) {
        (Value::Struct(_, one), Value::Struct(_, other)) => Rc::ptr_eq(one, other),
        _ => slot.handle() == receiver.handle(),
    };
    if getter.role != Role::Getter {
        return None;
    }
    let calls = vm.stack.active_calls();
    let mut same =
        calls.filter(|call| std::ptr::eq(call.function, getter) && is_receiver(&call.slots[0]));
    same.nth(times - 1)
        .map(|_| error!("the property `{}` reads itself", getter.code.name.text(&vm.symbols)))
}

/// Leaves the running task, whose outermost call has ended.
pub fn end_running_task(vm: &mut Runtime) {
    let task = vm.stack.task;
    vm.stack.pop_fiber();
    task.into_iter().for_each(|task| vm.task_ended(task));
}
