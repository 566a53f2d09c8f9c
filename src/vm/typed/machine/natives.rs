//! Calls of natives from typed code and machine code.

use std::mem::{ManuallyDrop, MaybeUninit};

use smallvec::SmallVec;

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
    let mut own = SmallVec::<[Value; 8]>::new();
    for source in &(*site).args {
        match *argument(slots, source) {
            Value::Int(number) => own.push(Value::Int(number)),
            Value::Float(number) => own.push(Value::Float(number)),
            Value::Object(object) => own.push(Value::Object(object)),
            ref other => own.push(other.clone()),
        }
    }
    let result = with_arguments(own.iter(), |args| (native.call)(vm, args));
    drop(own);
    store_outcome(slots, base, consumed, result)?;
    if vm.stack.has_effects() { stack::apply_effects(vm, base.slot()).map(drop) } else { Ok(()) }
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
