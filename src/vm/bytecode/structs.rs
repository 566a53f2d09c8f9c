//! The fields and methods of struct values.

use std::rc::Rc;

use smallvec::SmallVec;

use super::members::{Reading, check_readable, check_writable, no_such_part};
use super::places::check_place;
use crate::compile::{Access, Initial, Operand, PlaceId, Projection, Slot};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Error, Handle, Record, Result, Shared, Value, fail};
use crate::vm::Runtime;
use crate::vm::events::{self, Owner};
use crate::vm::stack::{self, Arguments, Callable, Continuation, Role, Site, Step};

pub fn read_field(
    vm: &mut Runtime,
    record: &Shared<Record>,
    name: Symbol,
    access: Access,
) -> Result<Reading> {
    let layout = record.borrow().layout().clone();
    if let Some(position) = layout.position(name) {
        let field = layout.fields[position];
        check_readable(vm, name, field.ty, field.mode, access)?;
        return Ok(Reading::Value(record.borrow().fields()[position].clone()));
    }
    match vm.program.classes().get(layout.name).and_then(|class| class.properties.get(&name)) {
        Some(property) if let Initial::Method(getter) = &property.initial => {
            check_readable(vm, name, property.ty, property.mode, access)?;
            Ok(Reading::Getter(getter.clone()))
        }
        _ => Err(no_such_part(vm, Type::Struct(layout.name), name)),
    }
}

/// The position and type of a field that may be written.
pub fn writable_field(
    vm: &mut Runtime,
    record: &Shared<Record>,
    name: Symbol,
    access: Access,
) -> Result<(usize, Type)> {
    let layout = record.borrow().layout().clone();
    let Some(position) = layout.position(name) else {
        if vm.program.classes().get(layout.name).is_some_and(|it| it.properties.contains_key(&name))
        {
            fail!("cannot write `{}`: it is computed", &vm.symbols[name]);
        }
        return Err(no_such_part(vm, Type::Struct(layout.name), name));
    };
    let field = layout.fields[position];
    check_writable(vm, name, field.mode, access).map(|()| (position, field.ty))
}

pub fn write_field(
    vm: &mut Runtime,
    record: &Shared<Record>,
    name: Symbol,
    value: Value,
    access: Access,
) -> Result<Type> {
    let (position, ty) = writable_field(vm, record, name, access)?;
    let value = vm.storable(value, ty)?;
    record.borrow_mut().assign(position, value).map(|()| ty)
}

pub fn call_struct_method(
    vm: &mut Runtime,
    site: Site,
    method: Callable,
    base: Slot,
    count: u32,
    origin: PlaceId,
) -> Result<Type> {
    let (code, result) = (&site.function.code, method.signature().result);
    // An array or a table that a method reads can be changed through the reference.
    let holds_collection = vm.stack.slot(base).holds_collection();
    let only_reads =
        matches!(&method, Callable::Script(it) if !it.may_change(0)) && !holds_collection;
    if origin.is_none() || only_reads {
        let receiver = vm.stack.slot_mut(base).take();
        *vm.stack.slot_mut(base) = stack::as_passed(vm, receiver)?;
        return stack::invoke(vm, &method, base, count);
    }
    // Every tier must have the same copies, since a reload initialises the new fields of each.
    if !holds_collection && is_private(vm, site, origin) && check_place(vm, code, origin).is_ok() {
        return stack::invoke(vm, &method, base, count);
    }
    let mut args: Arguments =
        (base..base + count).map(|slot| vm.stack.slot_mut(slot).take()).collect();
    let original = args[0].clone();
    let before = value::owned(original.clone(), &vm.heap)?;
    args[0] = value::owned(before.clone(), &vm.heap)?;
    let (owner, copy) = (check_place(vm, code, origin), args[0].clone());
    let call = StructCall { method: Some(method), args, original, before, copy, owner };
    vm.stack.push_continuation(Box::new(call), base).map(|()| result)
}

/// Whether a place is a local or a field within one, so that no other function can see it change.
fn is_private(vm: &Runtime, site: Site, mut origin: PlaceId) -> bool {
    loop {
        origin = match origin.map(|it| site.function.code.projections[it as usize]) {
            // A getter's `self` is not a copy.
            Some(Projection::Local(_)) => return site.function.role != Role::Getter,
            Some(Projection::Member { holder: Operand::Slot(holder), origin, .. })
                if matches!(vm.stack.slot(holder), Value::Struct(..)) =>
            {
                origin
            }
            _ => return false,
        };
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

impl Continuation for StructCall {
    fn resume(&mut self, vm: &mut Runtime, result: Value) -> Result<Step> {
        if let Some(method) = self.method.take() {
            return vm.stack.stage_call(method, Handle::NULL, &std::mem::take(&mut self.args));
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
            events::fire_changed(vm, owner)?;
        }
        Ok(Step::Done(result))
    }

    fn allows_waiting(&self) -> bool {
        true
    }

    fn values(&self) -> SmallVec<[&Value; 3]> {
        [&self.original, &self.before, &self.copy].into()
    }
}
