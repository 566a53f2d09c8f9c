//! What an operation that fails, or that a failed call returns to, has left to clean up.

use crate::compile::{Op, Slot};
use crate::value::{Error, Handle, Result, Value};
use crate::vm::Runtime;
use crate::vm::lifecycle::Destruction;

/// Ends the top frame, unless it has objects to destroy first or can go on after all.
pub fn clean_up_call(vm: &mut Runtime, error: Error) -> Result<()> {
    let Some(call) = vm.stack.calls().next() else { return Err(error) };
    let (pc, op) = (call.pc, call.function.code.ops[call.pc as usize]);
    let created_locals = call.function.code.created_locals;
    vm.stack.go_to(pc + 1);
    if let Op::CallHandler { .. } = op {
        // An error in one handler spares the others.
        return vm.report_at_entry(error).inspect_err(|_| vm.stack.pop(Value::Void));
    }
    let mut object_in =
        |slot| Some(vm.stack.slot_mut(slot).take().handle()).filter(|it| !it.is_null());
    let cleanup = match op {
        Op::Create { base, .. } if let Some(object) = object_in(base) => {
            Destruction::of_half_made(object)
        }
        Op::Destroy { base, .. } if let Some(object) = object_in(base) => {
            let rest = Destruction::after_hook(object);
            match vm.report_at_entry(error) {
                Ok(()) => return vm.stack.push_continuation(Box::new(rest), base),
                Err(error) => return clean_up_with(vm, rest, error),
            }
        }
        _ => match created_locals.map(|slot| take_created_locals(vm, slot)) {
            Some(objects) if !objects.is_empty() => Destruction::of(objects),
            _ => {
                vm.stack.pop(Value::Void);
                return Err(error);
            }
        },
    };
    clean_up_with(vm, cleanup, error)
}

/// Destroys objects above the top frame, and then raises the error again.
fn clean_up_with(vm: &mut Runtime, cleanup: Destruction, error: Error) -> Result<()> {
    let (cleanup, slot) = (Box::new(cleanup.then_raise(error.clone())), vm.stack.free_slot());
    // Cleaning up after a memory error takes a little memory too.
    let heap = vm.heap.clone();
    heap.without_limit(|| vm.stack.push_continuation(cleanup, slot)).map_err(|_| error)
}

/// Empties the top frame's list of what `create_local` has made.
pub fn take_created_locals(vm: &mut Runtime, slot: Slot) -> Vec<Handle> {
    let Value::Array(_, list) = vm.stack.slot(slot) else { return Vec::new() };
    let objects = list.borrow().values().iter().map(Value::handle).collect();
    // Shrinking an array of the VM's own cannot fail.
    _ = list.borrow_mut().resize(0, &Value::Void);
    objects
}
