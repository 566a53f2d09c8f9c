//! Making, finding, changing and saving objects.

use std::ffi::c_char;

use super::running::{give_as, give_result};
use super::values::{TinObject, TinType, TinValue, import, script_type};
use super::{TinVm, attempt, enter, enter_runtime, required, slice, text, text_or_empty};
use crate::api::objects::objects_with;
use crate::bind::IntoScript;
use crate::syntax::Type;
use crate::value::{EditMode, Handle, Result, error};
use crate::vm::{lifecycle, program};

/// What scripts may do with a property from outside its object: one of the constants below.
pub type TinEditMode = u32;
pub const TIN_OPEN: TinEditMode = 0;
pub const TIN_READONLY: TinEditMode = 1;
pub const TIN_WRITEONLY: TinEditMode = 2;
pub const TIN_PRIVATE: TinEditMode = 3;

pub fn edit_mode(mode: TinEditMode) -> Result<EditMode> {
    match mode {
        TIN_OPEN => Ok(EditMode::Open),
        TIN_READONLY => Ok(EditMode::Readonly),
        TIN_WRITEONLY => Ok(EditMode::Writeonly),
        TIN_PRIVATE => Ok(EditMode::Private),
        _ => Err(error!("{mode} is not a TinEditMode")),
    }
}

/// `create Class("name")`. The name may be null. Returns 0 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_create(
    vm: *mut TinVm,
    class_name: *const c_char,
    name: *const c_char,
) -> TinObject {
    enter(vm, |vm, _| vm.create(text(class_name, "the class")?, text_or_empty(name, "the name")?))
        .unwrap_or_default()
        .0
}

/// `destroy object;`. One that the host owns is only withdrawn. It fails if the object is still
/// alive afterwards, as it is during its own `OnDestroy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_destroy(vm: *mut TinVm, object: TinObject) -> bool {
    enter_runtime(vm, |vm, _| {
        lifecycle::destroy_now(vm, Handle(object))?;
        if vm.store.is_alive(Handle(object)) {
            crate::value::fail!(
                "{} is being destroyed already",
                program::describe(vm, Handle(object))
            );
        }
        Ok(())
    })
    .is_some()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_is_alive(vm: *mut TinVm, object: TinObject) -> bool {
    enter(vm, |vm, _| Ok(vm.is_alive(Handle(object)))).unwrap_or(false)
}

/// The number that scripts see.
#[unsafe(no_mangle)]
pub extern "C" fn tin_object_id(object: TinObject) -> i32 {
    Handle(object).id()
}

/// The live object with an id, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_object_with_id(vm: *mut TinVm, id: i32) -> TinObject {
    enter(vm, |vm, _| Ok(vm.object_with_id(id))).flatten().unwrap_or_default().0
}

/// The newest object with a name, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_find_object(vm: *mut TinVm, name: *const c_char) -> TinObject {
    enter(vm, |vm, _| Ok(vm.find_object(text(name, "the name")?))).flatten().unwrap_or_default().0
}

/// Gives an array of the objects that have a namespace in their chain, in order of creation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_list_objects(
    vm: *mut TinVm,
    name: *const c_char,
    result: *mut TinValue,
) -> bool {
    enter_runtime(vm, |vm, state| {
        give_as(
            objects_with(vm, text(name, "the namespace")?).into_script(vm)?,
            Type::Any,
            vm,
            state,
            result,
        )
    })
    .is_some()
}

/// Reads a member as a `kind`. Edit modes do not restrict the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_get_member(
    vm: *mut TinVm,
    object: TinObject,
    name: *const c_char,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    attempt(vm, |vm, state| {
        give_result(
            vm.get_member(Handle(object), text(name, "the name")?)?,
            script_type(kind)?,
            vm,
            state,
            result,
        )
    })
}

/// Writes a member. `Changed` does not fire for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_member(
    vm: *mut TinVm,
    object: TinObject,
    name: *const c_char,
    value: *const TinValue,
) -> bool {
    attempt(vm, |vm, _| {
        let value = import(vm, value)?;
        vm.set_member(Handle(object), text(name, "the name")?, value)
    })
}

/// `LinkNamespaces(child, parents…)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_link(
    vm: *mut TinVm,
    child: *const c_char,
    parents: *const *const c_char,
    count: usize,
) -> bool {
    attempt(vm, |vm, _| {
        let parents = slice(parents, count, "the parents")?
            .iter()
            .map(|&it| text(it, "a parent"))
            .collect::<Result<Vec<_>>>()?;
        vm.link_namespaces(text(child, "the child")?, &parents)
    })
}

/// Gives any class a plain property with a default and an edit mode. Live objects get it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_declare_property(
    vm: *mut TinVm,
    class_name: *const c_char,
    declaration: *const c_char,
    initial: *const TinValue,
    mode: TinEditMode,
) -> bool {
    attempt(vm, |vm, _| {
        let initial = import(vm, required(initial, "the default")?)?;
        vm.declare_property(
            text(class_name, "the class")?,
            text(declaration, "the declaration")?,
            initial,
            edit_mode(mode)?,
        )
    })
}

/// The text that `SaveObjects` writes, or null on an error. It lasts until the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_save(vm: *mut TinVm, root: TinObject) -> *const c_char {
    enter(vm, |vm, state| Ok(state.keep_text(&vm.save_to_string(Handle(root))?)))
        .unwrap_or_default()
}

/// `LoadObjects` from text. `replace` may be 0. Returns the new root, or 0 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_load(
    vm: *mut TinVm,
    saved: *const c_char,
    replace: TinObject,
) -> TinObject {
    // The text may be a result of this VM's, which a call from a hook would replace.
    enter(vm, |vm, _| vm.load_from_str(&String::from(text(saved, "the text")?), Handle(replace)))
        .unwrap_or_default()
        .0
}
