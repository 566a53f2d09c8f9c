//! The host's functions and methods.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::rc::Rc;

use super::classes::{ForeignClass, TinClass, pointer_in};
use super::values::{
    Arena, TIN_FLOAT, TIN_INT, TinObject, TinType, TinValue, VOID, import, script_type,
};
use super::{State, TinRelease, TinVm, User, attempt, enter_runtime, required, slice, text};
use crate::api::registering::register_native;
use crate::bind::{Declaration, Prototype};
use crate::syntax::Type;
use crate::value::{self, Result, Value, error};
use crate::vm::Runtime;

/// One call of a native. It may call back into scripts through `vm`.
#[repr(C)]
pub struct TinCall {
    pub vm: *mut TinVm,
    pub user: *mut c_void,
    /// In a method: its object, and that object's data as the class that has the method. The data
    /// lasts until the method returns, even if a script destroys the object meanwhile.
    pub object: TinObject,
    pub data: *mut c_void,
    /// One for each parameter, converted to its type, and then any further ones.
    pub args: *const TinValue,
    pub count: usize,
    /// Read once the native has returned. For what would be gone by then, use `tin_return`.
    pub result: TinValue,
}

/// A function of the host's.
#[repr(C)]
pub struct TinNative {
    /// Its name, which may go on with the names of its parameters, their defaults and a help text:
    /// `"PlaySound(name, volume = 1) // Plays a sound."`.
    pub declaration: *const c_char,
    pub params: *const TinType,
    pub count: usize,
    /// Whether any number of further arguments may follow.
    pub is_variadic: bool,
    pub result: TinType,
    /// Returns true, or the false of `tin_fail`. No exception or `longjmp` may leave it.
    pub function: Option<unsafe extern "C" fn(call: *mut TinCall) -> bool>,
    pub user: *mut c_void,
    /// Called even if registering fails.
    pub release: TinRelease,
}

impl TinNative {
    pub(super) fn user(&self) -> User {
        User { pointer: self.user, release: self.release }
    }

    pub(super) unsafe fn prototype(
        &self,
        user: User,
        class: Option<Rc<ForeignClass>>,
        state: &Rc<State>,
    ) -> Result<Prototype> {
        let function = self.function.ok_or_else(|| error!("the function is a null pointer"))?;
        let own = slice(self.params, self.count, "the types")?.iter().map(|&ty| script_type(ty));
        let params =
            class.iter().map(|_| Ok(Type::Object)).chain(own).collect::<Result<Vec<_>>>()?;
        if params.contains(&Type::Void) {
            value::fail!("a parameter cannot be void");
        }
        let (result, state) = (script_type(self.result)?, state.clone());
        let call = move |vm: &mut Runtime, mut args: &[&Value]| {
            let (mut object, mut data, mut kept) = (0, std::ptr::null_mut(), None);
            if let Some(class) = &class
                && let Some(receiver) = args.split_off_first()
            {
                object = receiver.handle().0;
                (data, kept) = pointer_in(vm, receiver.handle(), class)
                    .map(|(data, kept)| (data, Some(kept.clone())))?;
            }
            let (mut arena, mut few, mut many) =
                (Arena::default(), [MaybeUninit::uninit(); 8], Vec::new());
            let exported = match few.get_mut(..args.len()) {
                Some(few) => few,
                None => {
                    many.resize(args.len(), MaybeUninit::uninit());
                    &mut many[..]
                }
            };
            for (arg, out) in args.iter().zip(&mut *exported) {
                arena.export(arg, vm, out.write(VOID))?;
            }
            let mut call = TinCall {
                vm: state.vm.get(),
                user: user.pointer(),
                object,
                data,
                args: exported.as_ptr().cast(),
                count: args.len(),
                result: VOID,
            };
            let has_worked = vm.lend(|_| state.in_native(kept, || function(&mut call)))?;
            if has_worked && !state.has_returned.get() {
                match (result, call.result.kind) {
                    (Type::Void, _) => return Ok(Value::Void),
                    (Type::Int, TIN_INT) => return Ok(Value::Int(call.result.data.integer)),
                    (Type::Float, TIN_FLOAT) => return Ok(Value::Float(call.result.data.real)),
                    _ => {}
                }
            }
            conclude(vm, &state, has_worked.then_some(&call.result), result)
        };
        Ok(Prototype {
            params,
            is_variadic: self.is_variadic,
            result,
            call: Box::new(call),
            takes_vm: true,
        })
    }
}

/// What a native has given, as a `ty`. `result` is `None` if it has failed.
#[inline(never)]
unsafe fn conclude(
    vm: &mut Runtime,
    state: &State,
    result: Option<&TinValue>,
    ty: Type,
) -> Result<Value> {
    state.has_returned.set(false);
    let value = match (state.returned.take(), result) {
        (_, None) => return Err(state.failure()),
        _ if ty == Type::Void => return Ok(Value::Void),
        (Some(returned), _) => returned,
        (None, Some(result)) => result.import(vm)?,
    };
    value::convert(value, ty, vm)
}

/// Registers a global function. It replaces any of the same name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_function(vm: *mut TinVm, native: TinNative) -> bool {
    let user = native.user();
    enter_runtime(vm, |vm, state| {
        register_native(
            vm,
            Declaration::parse(text(native.declaration, "the declaration")?),
            native.prototype(user, None, state)?,
        )
    })
    .is_some()
}

/// Registers a method of one of the host's classes. Its object is not among its parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_method(
    vm: *mut TinVm,
    owner: TinClass,
    native: TinNative,
) -> bool {
    let user = native.user();
    enter_runtime(vm, |vm, state| {
        let class = ForeignClass::find(vm, owner)?;
        let namespace = vm.symbols[class.name].to_owned();
        let declaration = Declaration {
            namespace: &namespace,
            ..Declaration::parse(text(native.declaration, "the declaration")?)
        };
        register_native(vm, declaration, native.prototype(user, Some(class), state)?)
    })
    .is_some()
}

/// Copies a native's result now, as the last thing that the native does: `return tin_return(…);`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_return(vm: *mut TinVm, value: *const TinValue) -> bool {
    enter_runtime(vm, |vm, state| {
        if state.natives.get() == 0 {
            value::fail!("`tin_return` was called outside a native");
        }
        state.returned.set(Some((*required(value, "the value")?).import(vm)?));
        state.has_returned.set(true);
        Ok(())
    })
    .is_some()
}

/// Registers a `const` global. An enum is one of these for each value, named `Enum_Value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_constant(
    vm: *mut TinVm,
    declaration: *const c_char,
    value: *const TinValue,
) -> bool {
    attempt(vm, |vm, _| {
        let value = import(vm, value)?;
        vm.constant(text(declaration, "the declaration")?, value)
    })
}
