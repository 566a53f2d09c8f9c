//! The call operations, and how each finds its callee.

use super::execute::fetch;
use super::members::member_value;
use super::places::{check_place, store_back};
use super::structs::call_struct_method;
use crate::compile::{Access, Code, Op, Operand, Operands, PlaceId, Search, Slot};
use crate::objects::Storage;
use crate::syntax::{Symbol, Type, did_you_mean};
use crate::value::{self, Handle, Result, Value, fail};
use crate::vm::program::{self, namespace_of};
use crate::vm::stack::{self, Callable, Site};
use crate::vm::{Runtime, events};

/// `super::` does nothing when one of these has nothing to inherit.
pub const HOOKS_AND_EVENTS: [&str; 11] = [
    "OnCreate",
    "OnDestroy",
    "OnAdd",
    "OnRemove",
    "OnLoad",
    "OnBeginStep",
    "OnStep",
    "OnEndStep",
    "OnDraw",
    "OnCollision",
    "OnHit",
];

pub fn execute_call(vm: &mut Runtime, site: Site) -> Result<()> {
    let code = &site.function.code;
    let ty = match code.ops[site.pc as usize] {
        Op::Call { base, name, args } => {
            let callee = program::global_function(vm, name)?;
            gather_arguments(vm, code, base, args);
            stack::invoke(vm, &callee, base, args.count)?
        }
        Op::CallPart { base, part, args } => {
            gather_arguments(vm, code, base, args);
            stack::invoke(vm, &site.function.parts[part as usize], base, args.count)?
        }
        Op::CallValue { base, args } => {
            gather_arguments(vm, code, base, args);
            call_function_value(vm, base, args.count)?
        }
        Op::CallHandler { base, args } => {
            gather_arguments(vm, code, base, args);
            return events::call_connection(vm, base, args.count);
        }
        Op::CallScoped { base, name, args, from } => {
            gather_arguments(vm, code, base, args);
            call_scoped(vm, site, base, name, args.count, from)?
        }
        Op::CallMethod { base, name, args, access, origin } => {
            gather_arguments(vm, code, base, args);
            match vm.stack.slot(base) {
                Value::Object(_) | Value::Int(_) => {
                    call_object(vm, site, base, name, args.count, access)?
                }
                _ => call_value_method(vm, site, base, name, args.count, origin)?,
            }
        }
        _ => return Ok(()),
    };
    site.record_type(ty);
    Ok(())
}

/// Puts the arguments that are not in their slots yet there.
#[inline]
fn gather_arguments(vm: &mut Runtime, code: &Code, base: Slot, args: Operands) {
    for (slot, &arg) in (base..).zip(code.operands(args)) {
        if arg != Operand::Take(slot) {
            *vm.stack.slot_mut(slot) = fetch(vm, code, arg);
        }
    }
}

/// Calls the function in `base` with the arguments after it.
fn call_function_value(vm: &mut Runtime, base: Slot, count: u32) -> Result<Type> {
    let (name, object) = match *vm.stack.slot(base) {
        Value::Function(name, object) => (name, object),
        ref other => fail!("cannot call {}", other.ty().described(&vm.symbols)),
    };
    let callee = program::callee_of(vm, name, object)?;
    *vm.stack.slot_mut(base) = Value::Object(object);
    if !object.is_null() {
        return stack::invoke(vm, &callee, base, count);
    }
    for slot in base + 1..base + count {
        *vm.stack.slot_mut(slot - 1) = vm.stack.slot_mut(slot).take();
    }
    stack::invoke(vm, &callee, base, count - 1)
}

fn call_scoped(
    vm: &mut Runtime,
    site: Site,
    base: Slot,
    name: Symbol,
    count: u32,
    from: Search,
) -> Result<Type> {
    let shape = vm.store.find(vm.stack.slot(base).handle())?.shape;
    site.record_shape(shape);
    if let Some(callee) = program::find_method(vm, vm.shapes[shape].chain, name, Some(from))? {
        return stack::invoke(vm, &callee, base, count);
    }
    let name = &vm.symbols[name];
    match from {
        Search::After(_) if HOOKS_AND_EVENTS.contains(&name) => {}
        // A parent's hook is empty if it is not written.
        Search::From(_) if HOOKS_AND_EVENTS[..2].contains(&name) => {}
        Search::After(caller) => {
            let namespace = &vm.symbols[caller.namespace.unwrap_or_default()];
            fail!("`super::{name}` finds no method `{name}` after {namespace}")
        }
        Search::From(namespace) => {
            let namespace = &vm.symbols[namespace];
            fail!(
                "{namespace} has no method `{name}`{}",
                did_you_mean(name, program::function_names(vm, namespace))
            )
        }
    }
    vm.stack.clear(base..base + count);
    Ok(Type::Void)
}

fn call_object(
    vm: &mut Runtime,
    site: Site,
    base: Slot,
    name: Symbol,
    count: u32,
    access: Access,
) -> Result<Type> {
    let receiver = vm.stack.slot_mut(base).take();
    let object = handle_in(vm, receiver)?;
    let shape = vm.store.find(object)?.shape;
    site.record_shape(shape);
    let member = vm.shapes.member(shape, name).filter(|member| member.ty == Type::Function);
    let is_callback = member.is_some_and(|member| matches!(member.storage, Storage::Callback(_)));
    if !is_callback
        && let Some(callee) = program::find_method(vm, vm.shapes[shape].chain, name, None)?
    {
        *vm.stack.slot_mut(base) = Value::Object(object);
        return stack::invoke(vm, &callee, base, count);
    }
    if member.is_none() {
        return Err(program::unknown_method(vm, object, name));
    }
    let function = member_value(vm, object, name, access)?;
    if is_callback && !value::is_true(&function, vm)? {
        vm.stack.clear(base..base + count);
        return Ok(Type::Void);
    }
    *vm.stack.slot_mut(base) = function;
    call_function_value(vm, base, count)
}

/// Calls a method of a string, an array, a table, a vector, a ripple or a struct.
fn call_value_method(
    vm: &mut Runtime,
    site: Site,
    base: Slot,
    name: Symbol,
    count: u32,
    origin: PlaceId,
) -> Result<Type> {
    let (code, ty) = (&site.function.code, vm.stack.slot(base).ty());
    let Some(callee) = program::value_method(vm, ty, name) else {
        if let Value::Struct(_, record) = vm.stack.slot(base)
            && let Some(function @ Value::Function(..)) = { record.borrow().field(name).cloned() }
        {
            *vm.stack.slot_mut(base) = function;
            return call_function_value(vm, base, count);
        }
        let known = namespace_of(ty)
            .into_iter()
            .flat_map(|it| program::function_names(vm, &vm.symbols[it]));
        let (ty, name) = (ty.described(&vm.symbols), &vm.symbols[name]);
        fail!("{ty} has no method `{name}`{}", did_you_mean(name, known));
    };
    match &callee {
        Callable::Script(_) => call_struct_method(vm, site, callee, base, count, origin),
        Callable::Native(native) if native.changes_receiver => {
            let owner = check_place(vm, code, origin)?;
            let frame = vm.stack.top_id();
            let result = stack::invoke(vm, &callee, base, count)?;
            if let Some(vector) = vm.stack.take_changed_receiver() {
                debug_assert_eq!(frame, vm.stack.top_id());
                store_back(vm, code, origin, Value::Vector(vector))?;
            } else {
                events::fire_changed(vm, owner)?;
            }
            vm.stack.run_deferred().map(|()| result)
        }
        Callable::Native(_) => stack::invoke(vm, &callee, base, count),
    }
}

/// The object that a value names. Unlike a conversion, an unknown id is an error.
pub fn handle_in(vm: &mut Runtime, value: Value) -> Result<Handle> {
    match value {
        Value::Object(object) => Ok(object),
        Value::Int(id) if vm.store.with_id(id).is_null() => Err(crate::objects::Store::missing(id)),
        other => Ok(value::convert(other, Type::Object, vm)?.handle()),
    }
}
