//! Struct values: their defaults, their fields and their methods.

use std::rc::Rc;

use super::members::Reading;
use super::routine::Arguments;
use super::trails::Owner;
use super::{Callable, Intrinsic, Native, PropertyKind, Routine, Step, Vm};
use crate::compile::{Access, Code, FunctionName, Initial, Signature, Slot, Trail};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Error, Handle, Record, Result, Shared, Value, fail};

impl Vm {
    /// What a variable of this type starts as.
    #[inline]
    pub(crate) fn default_value(&mut self, ty: Type) -> Result<Value> {
        match ty {
            Type::Struct(name) => self.make_struct(name, &[]),
            _ => Value::zero(ty, &self.heap),
        }
    }

    /// A struct whose first fields are `given`, and whose others have their defaults.
    pub(crate) fn make_struct(&mut self, name: Symbol, given: &[&Value]) -> Result<Value> {
        let is_as_stored = |(value, field): (&&Value, &value::Field)| {
            value.ty() == field.ty && !field.ty.is_container()
        };
        if let Some(layout) = self.classes.layout(name)
            && given.len() == layout.fields.len()
            && given.iter().zip(&layout.fields).all(is_as_stored)
        {
            return Record::build(layout, &self.heap, |position| Ok(given[position].clone()));
        }
        let Some(class) = self.classes.get(name).cloned() else {
            return Value::zero(Type::Struct(name), &self.heap);
        };
        let Some(layout) = &class.layout else { fail!("{} is not a struct", &self.symbols[name]) };
        if given.len() > layout.fields.len() {
            let (name, most) = (&self.symbols[name], layout.fields.len());
            fail!("too many arguments: `{name}` has {most} fields, but was given {}", given.len());
        }
        let mut record = Record::new(layout.clone(), &self.heap)?;
        let stored =
            class.properties.values().filter(|it| !matches!(it.kind, PropertyKind::Computed));
        let mut initializers = Vec::new();
        for (position, property) in stored.enumerate() {
            record.fields.push(match given.get(position) {
                Some(&value) => self.storable(value.clone(), property.ty)?,
                None => self.first_value(property.ty, &property.initial, &mut initializers)?,
            });
        }
        let record = Value::from(record);
        for initializer in initializers {
            self.call_with(&initializer, [record.clone()])?;
        }
        Ok(record)
    }

    /// The value that a property starts with. If a method must work out the real one, this is a
    /// stand-in, and the method is added to `initializers`.
    pub(crate) fn first_value(
        &mut self,
        ty: Type,
        initial: &Initial<Rc<super::Function>>,
        initializers: &mut Vec<Callable>,
    ) -> Result<Value> {
        match initial {
            Initial::Zero => self.default_value(ty),
            Initial::Constant(constant) => self.storable(constant.clone(), ty),
            Initial::Method(method) => {
                initializers.push(Callable::Script(method.clone()));
                self.blank_value(ty)
            }
        }
    }

    /// Zero, or a struct of zeros. Unlike a default, it runs no script.
    pub(crate) fn blank_value(&self, ty: Type) -> Result<Value> {
        let layout = if let Type::Struct(name) = ty { self.classes.layout(name) } else { None };
        let Some(layout) = layout else { return Value::zero(ty, &self.heap) };
        let mut record = Record::new(layout.clone(), &self.heap)?;
        for field in &layout.fields {
            record.fields.push(self.blank_value(field.ty)?);
        }
        Ok(record.into())
    }

    /// The function behind `Stats(3, 9.5)`.
    pub(super) fn struct_constructor(name: Symbol) -> Native {
        let result = Type::Struct(name);
        Native {
            name: FunctionName::global(name),
            signature: Signature {
                params: Vec::new(),
                is_method: false,
                is_variadic: true,
                result,
            },
            help: "Makes the struct, filling its fields in order.".to_owned(),
            call: Box::new(move |vm, args| vm.make_struct(name, args)),
            changes_receiver: false,
            is_leaf: false,
            intrinsic: Some(Intrinsic::MakeStruct),
        }
    }

    pub(super) fn read_field(
        &mut self,
        record: &Shared<Record>,
        name: Symbol,
        access: Access,
    ) -> Result<Reading> {
        let layout = record.borrow().layout.clone();
        if let Some(position) = layout.position(name) {
            let field = layout.fields[position];
            self.check_readable(name, field.ty, field.mode, access)?;
            return Ok(Reading::Value(record.borrow().fields[position].clone()));
        }
        match self.classes.get(layout.name).and_then(|class| class.properties.get(&name)) {
            Some(property) if let Initial::Method(getter) = &property.initial => {
                self.check_readable(name, property.ty, property.mode, access)?;
                Ok(Reading::Getter(getter.clone()))
            }
            _ => Err(self.no_such_part(Type::Struct(layout.name), name)),
        }
    }

    /// The position and type of a field that may be written.
    pub(super) fn writable_field(
        &mut self,
        record: &Shared<Record>,
        name: Symbol,
        access: Access,
    ) -> Result<(usize, Type)> {
        let layout = record.borrow().layout.clone();
        let Some(position) = layout.position(name) else {
            if self.classes.get(layout.name).is_some_and(|it| it.properties.contains_key(&name)) {
                fail!("cannot write `{}`: it is computed", &self.symbols[name]);
            }
            return Err(self.no_such_part(Type::Struct(layout.name), name));
        };
        let field = layout.fields[position];
        self.check_writable(name, field.mode, access).map(|()| (position, field.ty))
    }

    pub(super) fn write_field(
        &mut self,
        record: &Shared<Record>,
        name: Symbol,
        value: Value,
        access: Access,
    ) -> Result<Type> {
        let (position, ty) = self.writable_field(record, name, access)?;
        let value = self.storable(value, ty)?;
        value::assign(&mut record.borrow_mut().fields[position], value).map(|()| ty)
    }

    pub(super) fn call_struct_method(
        &mut self,
        code: &Code,
        method: Callable,
        base: Slot,
        count: u32,
        trail: Trail,
    ) -> Result<Type> {
        let result = method.signature().result;
        // An array or a table that a method reads can be changed through the reference.
        let holds_containers = matches!(self.fiber.slot(base), Value::Struct(_, it) if it.borrow().layout.fields.iter().any(|it| it.ty.is_container()));
        let only_reads =
            matches!(&method, Callable::Script(it) if !it.may_change(0)) && !holds_containers;
        if trail.is_none() || only_reads {
            let receiver = self.fiber.slot_mut(base).take();
            *self.fiber.slot_mut(base) = self.passed(receiver)?;
            return self.invoke(&method, base, count);
        }
        let mut args: Arguments =
            (base..base + count).map(|slot| self.fiber.slot_mut(slot).take()).collect();
        let original = args[0].clone();
        let before = value::owned(original.clone(), &self.heap)?;
        args[0] = value::owned(before.clone(), &self.heap)?;
        let (owner, copy) = (self.check_trail(code, trail), args[0].clone());
        let call = StructCall { method: Some(method), args, original, before, copy, owner };
        self.fiber.push_routine(Box::new(call), base).map(|()| result)
    }
}

/// A method works on a copy, which is stored back if it changed.
struct StructCall {
    method: Option<Callable>,
    args: Arguments,
    original: Value,
    before: Value,
    copy: Value,
    /// A breach of an edit mode only matters if there is something to store.
    owner: Result<Owner, Error>,
}

impl Routine for StructCall {
    fn resume(&mut self, vm: &mut Vm, result: Value) -> Result<Step> {
        if let Some(method) = self.method.take() {
            return vm.stage(method, Handle::NULL, &std::mem::take(&mut self.args));
        }
        if !value::is_identical(&self.before, &self.copy) {
            let owner = self.owner.clone()?;
            let is_only_holder =
                matches!(&self.original, Value::Struct(_, it) if Rc::strong_count(it) == 1);
            if is_only_holder || owner.is_some_and(|(object, _)| !vm.store.is_alive(object)) {
                fail!(
                    "cannot store the struct back after its method: the place that held it is gone"
                );
            }
            value::assign(&mut self.original, value::owned(self.copy.take(), &vm.heap)?)?;
            vm.note_change(owner)?;
        }
        Ok(Step::Done(result))
    }

    fn allows_waiting(&self) -> bool {
        true
    }
}
