//! Calls of natives from typed code and machine code.

use std::mem::{ManuallyDrop, MaybeUninit};

use super::slots::{Raw, Slots};
use crate::value::{Result, Value};
use crate::vm::typed::instr::Reg;
use crate::vm::typed::sites::{Argument, NativeSite};
use crate::vm::{Runtime, stack};

#[inline(always)]
unsafe fn argument<'a>(slots: Slots, argument: &Argument) -> &'a Value {
    match *argument {
        Argument::Reg(reg) => &*slots.at(reg).0.cast_const(),
        Argument::Constant(value) => &*value,
    }
}

/// Ends the references that a call has consumed, and leaves its result in `base`.
#[inline(always)]
unsafe fn store_outcome(
    slots: Slots,
    base: Reg,
    consumed: u16,
    result: Result<Value>,
) -> Result<()> {
    let mut result = ManuallyDrop::new(result);
    let Ok(value) = &mut *result else { return ManuallyDrop::into_inner(result).map(drop) };
    (1..consumed).for_each(|position| slots.at(base.plus(position)).release());
    slots.at(base).take_from(Raw(value));
    Ok(())
}

/// The native may run scripts, which may free the site or have a debugger write to the slots. So
/// it gets references of its own.
#[inline(always)]
pub unsafe fn call_native(
    vm: &mut Runtime,
    slots: Slots,
    base: Reg,
    site: *const NativeSite,
) -> Result<()> {
    let (native, consumed) = ((*site).native.clone(), (*site).consumed);
    let sources = &(*site).args;
    let (mut few, mut many) = ([const { MaybeUninit::<Value>::uninit() }; 8], Vec::new());
    let own = few.get_mut(..sources.len()).unwrap_or_else(|| {
        many.resize_with(sources.len(), MaybeUninit::uninit);
        &mut many[..]
    });
    let mut holds_references = false;
    // Each is written in its parts: moving a value whole would stall on the stores that made it.
    for (place, source) in own.iter_mut().zip(sources) {
        match *argument(slots, source) {
            Value::Int(number) => _ = place.write(Value::Int(number)),
            Value::Float(number) => _ = place.write(Value::Float(number)),
            Value::Object(object) => _ = place.write(Value::Object(object)),
            ref other => {
                holds_references = true;
                clone_into(other, place);
            }
        }
    }
    let result = with_arguments(own.assume_init_ref().iter(), |args| (native.call)(vm, args));
    let stored = store_outcome(slots, base, consumed, result);
    if holds_references {
        own.assume_init_drop();
    }
    stored?;
    if vm.stack.has_effects() { stack::apply_effects(vm, base.slot()).map(drop) } else { Ok(()) }
}

/// Out of line, so that the usual arguments are not merged with it into one whole move.
#[inline(never)]
fn clone_into(value: &Value, place: &mut MaybeUninit<Value>) {
    place.write(value.clone());
}

/// False if the caller must write its frames, and then call [`finish_leaf`].
#[inline(never)]
pub unsafe fn call_leaf(vm: &mut Runtime, slots: Slots, base: Reg, site: &NativeSite) -> bool {
    let args = site.args.iter().map(|source| argument(slots, source));
    let result = with_arguments(args, |args| (site.native.call)(vm, args));
    match store_outcome(slots, base, site.consumed, result) {
        // One call can take long, and code without a loop has no other place to notice a limit.
        Ok(()) => !vm.stack.has_effects() && !vm.typed.signals.is_any_raised(),
        Err(error) => {
            vm.typed.error = Some(error);
            false
        }
    }
}

pub fn finish_leaf(vm: &mut Runtime, base: Reg) -> Result<()> {
    vm.typed.take_error()?;
    stack::apply_effects(vm, base.slot()).and_then(|_| vm.heap.check_stop())
}

/// Lends out arguments as a slice, with no allocation for the usual few.
#[inline(always)]
pub fn with_arguments<'a, T>(
    args: impl ExactSizeIterator<Item = &'a Value>,
    call: impl FnOnce(&[&Value]) -> T,
) -> T {
    let (mut few, many): ([MaybeUninit<&Value>; 12], Vec<&Value>);
    few = [MaybeUninit::uninit(); 12];
    call(if args.len() <= few.len() {
        let count = few.iter_mut().zip(args).map(|(place, arg)| _ = place.write(arg)).count();
        // SAFETY: that many have just been written.
        unsafe { few[..count].assume_init_ref() }
    } else {
        many = args.collect();
        &many
    })
}
