//! Starting a call: fitting the arguments to the callee, and pushing its frame.

use smallvec::SmallVec;

use super::effects::apply_effects;
use super::function::{Callable, Native};
use super::unwind::check_call_depth;
use crate::compile::{Param, Signature, Slot};
use crate::syntax::Type;
use crate::value::{self, Error, Result, Value, error};
use crate::vm::Runtime;

/// Starts a call whose `count` arguments are in the slots from `base` on. A native has run by
/// the time this returns. Returns what is known of the type that `base` will then hold.
#[inline]
pub fn invoke(vm: &mut Runtime, callee: &Callable, base: Slot, count: u32) -> Result<Type> {
    let wanted = count.max(callee.signature().params.len() as u32);
    if let Err(error) = vm.stack.reserve((base + wanted.max(1)) as usize) {
        vm.stack.clear(base..base + count);
        return Err(error);
    }
    let started = fit_arguments(vm, callee, base, count).and_then(|()| match callee {
        Callable::Script(function) => {
            if !vm.stack.may_push() && function.counts_as_call() {
                check_call_depth(vm)?;
            }
            let has_signal = vm.heap.signals().is_any_raised();
            if has_signal {
                vm.poll_signals()?;
            }
            vm.stack.push_call(function, base)?;
            if has_signal {
                // Its first operation sees to what is left.
                vm.stack.go_to(0);
            }
            Ok(Some(function.code.signature.result))
        }
        Callable::Native(native) => {
            let result = call_on_slots(vm, native, base, wanted)?;
            vm.stack.clear(base..base + wanted);
            *vm.stack.slot_mut(base) = result;
            Ok(None)
        }
    });
    match started {
        Ok(Some(result)) => Ok(result),
        Ok(None) => apply_effects(vm, base),
        Err(error) => {
            vm.stack.clear(base..base + wanted);
            Err(error)
        }
    }
}

/// [`invoke`] from slot 0, with a short cut for a script function that needs nothing done.
#[inline(always)]
pub fn start_call(vm: &mut Runtime, callee: &Callable, count: u32) -> Result<()> {
    if let Callable::Script(function) = callee
        && has_fitting_arguments(vm, &function.code.signature.params, 0, count)
        && !vm.heap.signals().is_any_raised()
        && vm.stack.push_call_quickly(function)
    {
        return Ok(());
    }
    invoke(vm, callee, 0, count).map(drop)
}

#[inline(always)]
fn has_fitting_arguments(vm: &Runtime, params: &[Param], base: Slot, count: u32) -> bool {
    let fits = |(slot, param): (Slot, &Param)| match (vm.stack.slot(slot), param.ty) {
        (Value::Int(_), Type::Int) | (Value::Float(_), Type::Float) => true,
        (Value::Object(_), Type::Object) => true,
        (value, ty) => value.ty() == ty && !matches!(ty, Type::Struct(_)),
    };
    count as usize == params.len() && (base..).zip(params).all(fits)
}

#[inline]
fn fit_arguments(vm: &mut Runtime, callee: &Callable, base: Slot, count: u32) -> Result<()> {
    let Signature { params, is_variadic, .. } = callee.signature();
    if has_fitting_arguments(vm, params, base, count) {
        return Ok(());
    }
    if count as usize > params.len() && !is_variadic {
        return Err(too_many_arguments(vm, callee, count));
    }
    convert_arguments(vm, callee, base, count)
}

fn convert_arguments(vm: &mut Runtime, callee: &Callable, base: Slot, count: u32) -> Result<()> {
    let Signature { params, is_method, .. } = callee.signature();
    for (position, param) in (0..).zip(params) {
        let given = match (position < count, &param.default) {
            (true, _) => vm.stack.slot_mut(base + position).take(),
            (false, Some(default)) => value::owned(default.clone(), &vm.heap)?,
            (false, None) => vm.omitted_argument(param.ty)?,
        };
        let converted = value::convert(given, param.ty, vm).map_err(|error| {
            let callee = callee.name().text(&vm.symbols);
            error.context(format_args!("argument `{}` of `{callee}`", &vm.symbols[param.name]))
        })?;
        // A struct method is given a copy already, and must work on that very one.
        let is_receiver = *is_method && position == 0;
        let is_copied = !is_receiver && matches!(callee, Callable::Script(_));
        *vm.stack.slot_mut(base + position) =
            if is_copied { as_passed(vm, converted)? } else { converted };
    }
    Ok(())
}

/// A value as it is passed or returned: a struct is copied, and an array or a table is not.
#[inline]
pub fn as_passed(vm: &Runtime, value: Value) -> Result<Value> {
    if let Value::Struct(..) = value { value::owned(value, &vm.heap) } else { Ok(value) }
}

#[cold]
fn too_many_arguments(vm: &Runtime, callee: &Callable, count: u32) -> Error {
    let signature = callee.signature();
    let [most, given] =
        [signature.params.len(), count as usize].map(|it| it - usize::from(signature.is_method));
    let declaration = callee.declaration(&vm.symbols);
    error!("too many arguments: `{declaration}` takes {most}, but was given {given}")
}

/// Calls a native with the `count` slots from `base` on as its arguments. It gets references of
/// its own, which last whatever becomes of the slots while it runs.
#[inline]
fn call_on_slots(vm: &mut Runtime, native: &Native, base: Slot, count: Slot) -> Result<Value> {
    let args: SmallVec<[Value; 6]> =
        (base..base + count).map(|at| vm.stack.slot(at).clone()).collect();
    let result = (native.call)(vm, &args.iter().collect::<SmallVec<[&Value; 6]>>())?;
    debug_assert!([result.ty(), Type::Any].contains(&native.signature.result));
    Ok(result)
}
