//! Calls of natives from typed and native code.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the interpreter's invariants cover it")]

use std::mem::ManuallyDrop;

use super::instr::{Argument, NativeSite, Reg};
use super::slots::{Raw, Slots};
use crate::value::Result;
use crate::vm::fiber::with_arguments;
use crate::vm::{Native, Vm};

/// Leaves the result in `base`. The site is not used once the native has started.
#[inline(always)]
unsafe fn run(
    vm: &mut Vm,
    slots: Slots,
    base: Reg,
    site: *const NativeSite,
    native: &Native,
) -> Result<()> {
    let consumed = (*site).consumed;
    let argument = |argument: &Argument| match *argument {
        Argument::Reg(reg) => &*slots.at(reg).0.cast_const(),
        Argument::Constant(value) => &*value,
    };
    let result = with_arguments((*site).args.iter().map(argument), |args| (native.call)(vm, args));
    let mut result = ManuallyDrop::new(result);
    let Ok(value) = &mut *result else { return ManuallyDrop::into_inner(result).map(drop) };
    (1..consumed).for_each(|position| slots.at(base.plus(position)).release());
    slots.at(base).take_from(Raw(value));
    Ok(())
}

#[inline(always)]
pub unsafe fn call_native(
    vm: &mut Vm,
    slots: Slots,
    base: Reg,
    site: *const NativeSite,
) -> Result<()> {
    // The native may redefine something, and so free the site.
    run(vm, slots, base, site, &(*site).native.clone())?;
    if vm.aftermath.is_needed { vm.settle(base.slot()).map(drop) } else { Ok(()) }
}

/// False if the caller must write its frames down, and then call [`finish_leaf`].
#[inline(never)]
pub unsafe extern "C" fn call_leaf(
    vm: &mut Vm,
    slots: Slots,
    base: Reg,
    site: &NativeSite,
) -> bool {
    match run(vm, slots, base, site, &site.native) {
        Ok(()) => !vm.aftermath.is_needed,
        Err(error) => {
            vm.fast.error = Some(error);
            false
        }
    }
}

pub fn finish_leaf(vm: &mut Vm, base: Reg) -> Result<()> {
    vm.fast.error.take().map_or_else(|| vm.settle(base.slot()).map(drop), Err)
}
