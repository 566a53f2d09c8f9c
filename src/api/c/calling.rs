//! Calling scripts, now or later, and reading and writing their globals.

use std::ffi::c_char;

use super::natives::TinNative;
use super::running::{give_as, give_result};
use super::values::{Given, TinName, TinObject, TinType, TinValue, give, import, script_type};
use super::{TinVm, attempt, enter_runtime, required, slice, text};
use crate::api::calling::{Target, call_from_host, check_method, check_signature};
use crate::api::events::{connect_native, request_from_host};
use crate::syntax::Type;
use crate::value::{Handle, Result, Value};

/// A function's or a method's name, looked up and checked once. It follows redefinition.
pub struct TinFunction {
    target: Target,
    is_method: bool,
    result: Type,
}

/// Looks a global function up, or a method's name if `is_method`, and checks that it can take
/// arguments of these types and give that result. Null on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_function_new(
    vm: *mut TinVm,
    name: *const c_char,
    is_method: bool,
    params: *const TinType,
    count: usize,
    result: TinType,
) -> *mut TinFunction {
    let made = enter_runtime(vm, |vm, _| {
        let (name, result) = (text(name, "the name")?, script_type(result)?);
        let params = slice(params, count, "the types")?
            .iter()
            .map(|&ty| script_type(ty))
            .collect::<Result<Vec<_>>>()?;
        let target = Target::new(vm, name)?;
        match is_method {
            true => check_method(vm, name, Some(&params), result)?,
            false => target
                .callee(vm, None)
                .and_then(|callee| check_signature(vm, &callee, Some(&params), result))?,
        }
        Ok(Box::into_raw(Box::new(TinFunction { target, is_method, result })))
    });
    made.unwrap_or_default()
}

/// Frees it, before or after its VM, on the thread that uses the VM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_function_free(function: *mut TinFunction) {
    if !function.is_null() {
        drop(Box::from_raw(function));
    }
}

/// Calls it. `object` is ignored unless it is a method.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_function_call(
    vm: *mut TinVm,
    function: *const TinFunction,
    object: TinObject,
    args: *const TinValue,
    count: usize,
    result: *mut TinValue,
) -> bool {
    enter_runtime(vm, |vm, state| {
        let TinFunction { target, is_method, result: ty } = &*required(function, "the function")?;
        // A callback may free the handle, so nothing of it is used once the call has begun.
        let (ty, receiver) = (*ty, is_method.then_some(Handle(object)));
        let callee = target.callee(vm, receiver)?;
        call_from_host(vm, &callee, receiver, Given::new(args, count)?, |vm| {
            match vm.stack.slot(0) {
                value if value.ty() == ty && ty.is_plain() => give(value, vm, state, result),
                _ => give_as(vm.stack.slot_mut(0).take(), ty, vm, state, result),
            }
        })
    })
    .is_some()
}

/// Calls a global function by name, and gives its result as a `kind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_call(
    vm: *mut TinVm,
    name: *const c_char,
    args: *const TinValue,
    count: usize,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    attempt(vm, |vm, state| {
        let ty = script_type(kind)?;
        give_result(
            vm.call::<Value>(text(name, "the name")?, Given::new(args, count)?)?,
            ty,
            vm,
            state,
            result,
        )
    })
}

/// Calls a method by name. Built-in methods such as `SetParent`, `Clone` and `AddObject` too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_call_method(
    vm: *mut TinVm,
    object: TinObject,
    name: *const c_char,
    args: *const TinValue,
    count: usize,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    attempt(vm, |vm, state| {
        let ty = script_type(kind)?;
        give_result(
            vm.call_method::<Value>(
                Handle(object),
                text(name, "the name")?,
                Given::new(args, count)?,
            )?,
            ty,
            vm,
            state,
            result,
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_get_global(
    vm: *mut TinVm,
    name: *const c_char,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    attempt(vm, |vm, state| {
        give_result(vm.get_global(text(name, "the name")?)?, script_type(kind)?, vm, state, result)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_global(
    vm: *mut TinVm,
    name: *const c_char,
    value: *const TinValue,
) -> bool {
    attempt(vm, |vm, _| {
        let value = import(vm, value)?;
        vm.set_global(text(name, "the name")?, value)
    })
}

/// Calls a function or a method in `ms`, and every `ms` after that if `repeats`. Returns a request
/// id, or 0 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_schedule(
    vm: *mut TinVm,
    function: TinName,
    ms: f32,
    repeats: bool,
    args: *const TinValue,
    count: usize,
) -> i32 {
    enter_runtime(vm, |vm, _| {
        request_from_host(vm, &function.function()?, ms, Given::new(args, count)?, repeats)
    })
    .unwrap_or(0)
}

/// Cancels a request or a task. An unknown id is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_cancel(vm: *mut TinVm, request: i32) -> bool {
    attempt(vm, |vm, _| vm.cancel(request))
}

/// Connects a native to a ripple. Its declaration is not used. Returns an id, or 0 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_connect(vm: *mut TinVm, ripple: TinName, handler: TinNative) -> i32 {
    let user = handler.user();
    enter_runtime(vm, |vm, state| {
        connect_native(vm, &ripple.ripple()?, handler.prototype(user, None, state)?)
    })
    .unwrap_or(0)
}

/// Ends a connection. An unknown id is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_disconnect(vm: *mut TinVm, connection: i32) -> bool {
    attempt(vm, |vm, _| vm.disconnect(connection))
}

/// Fires a ripple. The errors of its handlers go to the error sink.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_fire(
    vm: *mut TinVm,
    ripple: TinName,
    args: *const TinValue,
    count: usize,
) -> bool {
    attempt(vm, |vm, _| vm.fire(&ripple.ripple()?, Given::new(args, count)?))
}
