//! Reading, writing and declaring the members of objects, structs and vectors.

use std::rc::Rc;

use super::calls::handle_in;
use super::execute::{fetch, store_result};
use super::places::{check_place, store_back};
use super::structs::{read_field, write_field};
use crate::compile::{Access, Code, Initial, Op, PlaceId};
use crate::objects::{Member, Storage};
use crate::syntax::{Symbol, Type, did_you_mean, sym};
use crate::value::{self, EditMode, Error, Handle, Result, RippleScope, Value, error, fail};
use crate::vm::stack::{self, Callable, Function, Site};
use crate::vm::{Runtime, events, program};

/// The ripples that every object has.
pub const BUILTIN_RIPPLES: [Symbol; 4] =
    [sym::CHANGED, sym::CHILD_ADDED, sym::CHILD_REMOVED, sym::DESTROYING];

/// What reading a member comes to.
pub enum Reading {
    Value(Value),
    /// The result of this method.
    Getter(Rc<Function>),
}

pub fn axis_of(name: Symbol) -> Option<usize> {
    [sym::X, sym::Y, sym::Z].iter().position(|&axis| axis == name)
}

pub fn execute_member(vm: &mut Runtime, site: Site) -> Result<()> {
    let code = &site.function.code;
    match code.ops[site.pc as usize] {
        Op::GetMember { dst, holder, name, access } => {
            let holder = fetch_holder(vm, site, holder)?;
            match read_part(vm, &holder, name, access)? {
                Reading::Value(value) => store_result(vm, site, dst, value),
                Reading::Getter(getter) => {
                    *vm.stack.slot_mut(dst) = holder;
                    site.record_type(stack::invoke(vm, &Callable::Script(getter), dst, 1)?);
                }
            }
        }
        Op::SetMember { holder: operand, name, src, access, origin } => {
            let (holder, value) = (fetch_holder(vm, site, operand)?, fetch(vm, code, src));
            let (ty, changed_vector) = write_part(vm, code, holder, name, value, access, origin)?;
            if let (Some(vector), crate::compile::Operand::Slot(slot)) = (changed_vector, operand) {
                *vm.stack.slot_mut(slot) = vector;
            }
            site.record_type(ty);
            vm.stack.run_deferred()?;
        }
        Op::DeclareMember { holder, name, src, access, keep } => {
            let (holder, value) = (fetch_holder(vm, site, holder)?, fetch(vm, code, src));
            let Value::Object(object) = holder else {
                fail!("cannot declare a member of {}", holder.ty().described(&vm.symbols));
            };
            site.record_type(value.ty());
            declare_member(vm, object, name, value, access, keep)?;
            vm.stack.run_deferred()?;
        }
        Op::Initialize { name, src } => {
            let (holder, value) = (vm.stack.slot(0).clone(), fetch(vm, code, src));
            initialize(vm, &holder, name, value)?;
        }
        _ => {}
    }
    Ok(())
}

/// An id stands for its object.
#[inline]
fn fetch_holder(vm: &mut Runtime, site: Site, operand: crate::compile::Operand) -> Result<Value> {
    match fetch(vm, &site.function.code, operand) {
        holder @ (Value::Object(_) | Value::Int(_)) => {
            let object = handle_in(vm, holder)?;
            site.record_shape(vm.store.find(object)?.shape);
            Ok(Value::Object(object))
        }
        other => Ok(other),
    }
}

pub fn read_part(
    vm: &mut Runtime,
    holder: &Value,
    name: Symbol,
    access: Access,
) -> Result<Reading> {
    match holder {
        Value::Object(object) => read_member(vm, *object, name, access),
        Value::Vector(vector) if let Some(axis) = axis_of(name) => {
            Ok(Reading::Value(Value::Float(vector[axis])))
        }
        Value::Struct(_, record) => read_field(vm, record, name, access),
        _ => Err(no_such_part(vm, holder.ty(), name)),
    }
}

/// Returns the type of the part, and the new value of `holder` if that is a vector.
pub fn write_part(
    vm: &mut Runtime,
    code: &Code,
    holder: Value,
    name: Symbol,
    value: Value,
    access: Access,
    origin: PlaceId,
) -> Result<(Type, Option<Value>)> {
    match holder {
        Value::Object(object) => Ok((write_member(vm, object, name, value, access)?, None)),
        Value::Vector(mut vector) if let Some(axis) = axis_of(name) => {
            if let Value::Float(number) = value::convert(value, Type::Float, vm)? {
                vector[axis] = number;
            }
            if origin.is_none() {
                fail!("cannot assign to a part of a vector that is stored nowhere");
            }
            store_back(vm, code, origin, Value::Vector(vector))?;
            Ok((Type::Float, Some(Value::Vector(vector))))
        }
        Value::Struct(_, record) => {
            let owner = check_place(vm, code, origin)?;
            let ty = write_field(vm, &record, name, value, access)?;
            events::fire_changed(vm, owner).map(|()| (ty, None))
        }
        _ => Err(no_such_part(vm, holder.ty(), name)),
    }
}

#[cold]
pub fn no_such_part(vm: &mut Runtime, ty: Type, name: Symbol) -> Error {
    let is_method = program::value_method(vm, ty, name).is_some();
    let fields = match ty {
        Type::Struct(name) => vm.program.classes().get(name).map(|class| class.properties.keys()),
        _ => None,
    };
    let text = &vm.symbols[name];
    let hint = match is_method {
        true => format!("; it is a method, so write `{text}()`"),
        false => did_you_mean(text, fields.into_iter().flatten().map(|&it| &vm.symbols[it])),
    };
    error!("{} has no member `{text}`{hint}", ty.described(&vm.symbols))
}

#[inline]
pub fn find_member(vm: &Runtime, object: Handle, name: Symbol) -> Result<Option<Member>> {
    Ok(vm.shapes.member(vm.store.find(object)?.shape, name))
}

pub fn read_member(
    vm: &mut Runtime,
    object: Handle,
    name: Symbol,
    access: Access,
) -> Result<Reading> {
    let proxy = Value::Ripple(name, RippleScope::Proxy(object).pack());
    let Some(member) = find_member(vm, object, name)? else {
        return match program::method_of(vm, object, name)? {
            Some(_) => Ok(Reading::Value(Value::Function(name, object))),
            None if BUILTIN_RIPPLES.contains(&name) => Ok(Reading::Value(proxy)),
            None => Err(unknown_member(vm, object, &vm.symbols[name])),
        };
    };
    check_readable(vm, name, member.ty, member.mode, access)?;
    let stored = member.storage.position().map(|at| vm.store[object].members[at].clone());
    Ok(match (member.storage, stored) {
        (Storage::Lazy(_), Some(Value::Void)) | (Storage::Computed, _) => {
            let property =
                member.class.and_then(|it| vm.program.classes().get(it)?.properties.get(&name));
            let Some(Initial::Method(getter)) = property.map(|it| it.initial.clone()) else {
                fail!("the property `{}` is no longer declared", &vm.symbols[name]);
            };
            if member.storage != Storage::Computed
                && let Some(error) = stack::self_reading(vm, &getter, &Value::Object(object), 1)
            {
                return Err(error);
            }
            Reading::Getter(getter)
        }
        (Storage::Native(accessor), _) => {
            Reading::Value(vm.program.classes().accessor(accessor).read(vm, object, member.ty)?)
        }
        (_, stored) => Reading::Value(stored.unwrap_or(proxy)),
    })
}

/// Reads a member from Rust, running its getter if it has one.
pub fn member_value(
    vm: &mut Runtime,
    object: Handle,
    name: Symbol,
    access: Access,
) -> Result<Value> {
    match read_member(vm, object, name, access)? {
        Reading::Value(value) => Ok(value),
        Reading::Getter(getter) => vm.call_with(&Callable::Script(getter), [Value::Object(object)]),
    }
}

/// Returns the member's type.
pub fn write_member(
    vm: &mut Runtime,
    object: Handle,
    name: Symbol,
    value: Value,
    access: Access,
) -> Result<Type> {
    let member = writable_member(vm, object, name, access)?;
    store_member(vm, object, name, member, value)?;
    events::fire_changed(vm, Some((object, name))).map(|()| member.ty)
}

pub fn writable_member(
    vm: &Runtime,
    object: Handle,
    name: Symbol,
    access: Access,
) -> Result<Member> {
    let member = find_member(vm, object, name)?;
    let member = member.ok_or_else(|| unknown_member(vm, object, &vm.symbols[name]))?;
    match member.storage {
        Storage::Computed => fail!("cannot write `{}`: it is computed", &vm.symbols[name]),
        Storage::Ripple => fail!("cannot write `{}`: it is a ripple", &vm.symbols[name]),
        _ => check_writable(vm, name, member.mode, access).map(|()| member),
    }
}

pub fn store_member(
    vm: &mut Runtime,
    object: Handle,
    name: Symbol,
    member: Member,
    value: Value,
) -> Result<()> {
    let value = vm.storable(value, member.ty);
    let value =
        value.map_err(|error| error.context(format_args!("member `{}`", &vm.symbols[name])))?;
    match (member.storage, member.storage.position()) {
        (Storage::Native(accessor), _) => {
            vm.program.classes().accessor(accessor).set(vm, object, value)
        }
        (_, Some(position)) => vm.store.assign_member(object, position, value),
        _ => Ok(()),
    }
}

pub fn declare_member(
    vm: &mut Runtime,
    object: Handle,
    name: Symbol,
    value: Value,
    access: Access,
    keep: bool,
) -> Result<()> {
    let (shape, ty) = (vm.store.find(object)?.shape, value.ty());
    match vm.shapes.member(shape, name) {
        Some(member) if member.ty != ty => {
            let (old, new) = (member.ty.described(&vm.symbols), ty.described(&vm.symbols));
            fail!(
                "member `{}` is already {old}, so it cannot be declared as {new}",
                &vm.symbols[name]
            )
        }
        Some(_) if keep => Ok(()),
        Some(_) => write_member(vm, object, name, value, access).map(drop),
        None => {
            vm.store.add_member(object, name, value::owned(value, &vm.heap)?, &mut vm.shapes)?;
            events::fire_changed(vm, Some((object, name)).filter(|_| !keep))
        }
    }
}

/// Gives a property or a field its first value.
pub fn initialize(vm: &mut Runtime, holder: &Value, name: Symbol, value: Value) -> Result<()> {
    match holder {
        Value::Struct(_, record) => write_field(vm, record, name, value, Access::Inside).map(drop),
        _ => {
            let member = writable_member(vm, holder.handle(), name, Access::Inside)?;
            store_member(vm, holder.handle(), name, member, value)
        }
    }
}

pub fn check_readable(
    vm: &Runtime,
    name: Symbol,
    ty: Type,
    mode: EditMode,
    access: Access,
) -> Result<()> {
    if !access.may_read(mode, ty) {
        fail!("cannot read `{}` from outside: it is {}", &vm.symbols[name], mode.keyword());
    }
    Ok(())
}

pub fn check_writable(vm: &Runtime, name: Symbol, mode: EditMode, access: Access) -> Result<()> {
    if !access.may_write(mode) {
        fail!("cannot write `{}` from outside: it is {}", &vm.symbols[name], mode.keyword());
    }
    Ok(())
}

pub fn member_names(vm: &Runtime, object: Handle) -> impl Iterator<Item = &str> {
    let members = vm.store.get(object).into_iter().flat_map(|it| vm.shapes.members(it.shape));
    members.map(|(name, _)| &vm.symbols[name])
}

#[cold]
pub fn unknown_member(vm: &Runtime, object: Handle, name: &str) -> Error {
    let hint =
        did_you_mean(name, member_names(vm, object).chain(program::method_names(vm, object)));
    error!("{} has no member `{name}`{hint}", program::describe(vm, object))
}

/// Finds a member's name without adding it to the symbols.
pub fn member_named(vm: &Runtime, object: Handle, name: &str) -> Result<Symbol> {
    vm.store.find(object)?;
    vm.symbols.find(name).ok_or_else(|| unknown_member(vm, object, name))
}
