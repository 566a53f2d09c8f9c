//! What variables, properties and structs start as.

use std::rc::Rc;

use super::classes::PropertyKind;
use crate::compile::{FunctionName, Initial, Signature};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Record, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::stack::{Callable, Function, Intrinsic, Native};

/// What a variable of this type starts as.
#[inline]
pub fn default_value(vm: &mut Runtime, ty: Type) -> Result<Value> {
    match ty {
        Type::Struct(name) => make_struct(vm, name, &[]),
        _ => Value::zero(ty, &vm.heap),
    }
}

/// A struct whose first fields are `given`, and whose others have their defaults.
pub fn make_struct(vm: &mut Runtime, name: Symbol, given: &[&Value]) -> Result<Value> {
    let is_as_stored = |(value, field): (&&Value, &value::Field)| {
        value.ty() == field.ty && !field.ty.is_container()
    };
    if let Some(layout) = vm.program.classes.layout(name)
        && given.len() == layout.fields.len()
        && given.iter().zip(&layout.fields).all(is_as_stored)
    {
        return Record::build(layout, &vm.heap, |position| Ok(given[position].clone()));
    }
    let Some(class) = vm.program.classes.get(name).cloned() else {
        return Value::zero(Type::Struct(name), &vm.heap);
    };
    let Some(layout) = &class.layout else { fail!("{} is not a struct", &vm.symbols[name]) };
    if given.len() > layout.fields.len() {
        let (name, most) = (&vm.symbols[name], layout.fields.len());
        fail!("too many arguments: `{name}` has {most} fields, but was given {}", given.len());
    }
    vm.heap.check_stop()?;
    let mut fields = Vec::with_capacity(layout.fields.len());
    let stored = class.properties.values().filter(|it| !matches!(it.kind, PropertyKind::Computed));
    let mut initializers = Vec::new();
    for (position, property) in stored.enumerate() {
        fields.push(match given.get(position) {
            Some(&value) => vm.storable(value.clone(), property.ty)?,
            None => first_value(vm, property.ty, &property.initial, &mut initializers)?,
        });
    }
    let record = Record::of(layout, fields, &vm.heap)?;
    for initializer in initializers {
        vm.call_with(&initializer, [record.clone()])?;
    }
    Ok(record)
}

/// The value that a property starts with. If a method must work out the real one, this is a
/// stand-in, and the method is added to `initializers`.
pub fn first_value(
    vm: &mut Runtime,
    ty: Type,
    initial: &Initial<Rc<Function>>,
    initializers: &mut Vec<Callable>,
) -> Result<Value> {
    match initial {
        Initial::Zero => default_value(vm, ty),
        Initial::Constant(constant) => vm.storable(constant.clone(), ty),
        Initial::Method(method) => {
            initializers.push(Callable::Script(method.clone()));
            blank_value(vm, ty)
        }
    }
}

/// Zero, or a struct of zeros. Unlike a default, it runs no script.
pub fn blank_value(vm: &Runtime, ty: Type) -> Result<Value> {
    let layout = if let Type::Struct(name) = ty { vm.program.classes.layout(name) } else { None };
    let Some(layout) = layout else { return Value::zero(ty, &vm.heap) };
    vm.heap.check_stop()?;
    Record::build(layout, &vm.heap, |position| blank_value(vm, layout.fields[position].ty))
}

/// The function behind `Stats(3, 9.5)`.
pub fn struct_constructor(name: Symbol) -> Native {
    let result = Type::Struct(name);
    Native {
        name: FunctionName::global(name),
        signature: Signature { params: Vec::new(), is_method: false, is_variadic: true, result },
        help: "Makes the struct, filling its fields in order.".to_owned(),
        call: Box::new(move |vm, args| make_struct(vm, name, args)),
        changes_receiver: false,
        is_leaf: false,
        intrinsic: Some(Intrinsic::MakeStruct),
    }
}
