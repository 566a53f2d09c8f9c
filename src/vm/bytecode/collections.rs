//! Indexing arrays and tables, and walking them and sets with `foreach`.

use super::calls::handle_in;
use super::execute::{fetch, fetch_all, store_result};
use super::places::check_place;
use crate::compile::{Op, Slot};
use crate::syntax::Type;
use crate::value::{
    self, Array, Entry, Error, Key, Result, Shared, Table, Value, error, fail, quoted,
};
use crate::vm::stack::Site;
use crate::vm::{Runtime, events, lifecycle, program};

pub fn execute_collection(vm: &mut Runtime, site: Site) -> Result<()> {
    let code = &site.function.code;
    match code.ops[site.pc as usize] {
        Op::GetIndex { dst, holder, keys } => {
            let (holder, keys) = (fetch(vm, code, holder), fetch_all(vm, code, keys));
            let item = read_index(vm, &holder, &keys)?;
            store_result(vm, site, dst, item);
        }
        Op::SetIndex { holder, keys, src, origin }
        | Op::DeclareEntry { holder, keys, src, origin, .. } => {
            let owner = check_place(vm, code, origin)?;
            let (holder, keys) = (fetch(vm, code, holder), fetch_all(vm, code, keys));
            let value = fetch(vm, code, src);
            match (code.ops[site.pc as usize], &holder) {
                (Op::SetIndex { .. }, _) => write_index(vm, &holder, &keys, value)?,
                (Op::DeclareEntry { keep, .. }, Value::Table(table)) => {
                    declare_entry(vm, table, Key::new(&keys, vm)?, value, keep)?;
                }
                _ => {
                    fail!("cannot declare an entry of {}", holder.ty().described(&vm.symbols))
                }
            }
            events::fire_changed(vm, owner)?;
            vm.stack.run_deferred()?;
        }
        Op::Walk { state, src } => {
            let collection = fetch(vm, code, src);
            start_walk(vm, state, collection)?;
        }
        _ => {}
    }
    Ok(())
}

pub fn read_index(vm: &mut Runtime, holder: &Value, keys: &[Value]) -> Result<Value> {
    match holder {
        Value::Array(_, array) => {
            let index = array_index(vm, keys)?;
            array.borrow().get(index)
        }
        Value::Table(table) => {
            let key = Key::new(keys, vm)?;
            let found = table.borrow().get(&key).map(|entry| entry.value.clone());
            found.ok_or_else(|| error!("the hashtable has no key {}", describe_key(&key)))
        }
        _ => Err(not_indexable(vm, holder)),
    }
}

pub fn write_index(vm: &mut Runtime, holder: &Value, keys: &[Value], value: Value) -> Result<()> {
    match holder {
        Value::Array(element, array) => {
            let (index, value) = (array_index(vm, keys)?, vm.storable(value, element.ty())?);
            if !element.ty().is_container() {
                return array.borrow_mut().set(index, value);
            }
            let mut target = array.borrow().get(index)?;
            value::assign(&mut target, value)
        }
        Value::Table(table) => write_entry(vm, table, Key::new(keys, vm)?, value),
        _ => Err(not_indexable(vm, holder)),
    }
}

fn array_index(vm: &mut Runtime, keys: &[Value]) -> Result<i32> {
    match keys {
        [key] if let Value::Int(index) = value::converted(key, Type::Int, vm)? => Ok(index),
        _ => fail!("an array takes one index"),
    }
}

#[cold]
fn not_indexable(vm: &Runtime, holder: &Value) -> Error {
    error!("cannot index {}", holder.ty().described(&vm.symbols))
}

pub fn write_entry(vm: &mut Runtime, table: &Shared<Table>, key: Key, value: Value) -> Result<()> {
    let position = table.borrow().position(&key);
    let declared = position.and_then(|position| {
        table.borrow().at(position).and_then(|(_, it)| it.is_declared.then(|| it.value.ty()))
    });
    let ty = declared.unwrap_or_else(|| natural_type(&value));
    if ty == Type::Void {
        fail!("cannot store a void result");
    }
    let value = vm
        .storable(value, ty)
        .map_err(|error| error.context(format_args!("entry {}", describe_key(&key))))?;
    let mut table = table.borrow_mut();
    match position.and_then(|position| table.value_at_mut(position)) {
        Some(entry) if entry.value.ty() == ty => value::assign(&mut entry.value, value),
        Some(entry) => {
            entry.value = value;
            Ok(())
        }
        None => table.push(key, Entry { value, is_declared: false }),
    }
}

fn declare_entry(
    vm: &mut Runtime,
    table: &Shared<Table>,
    key: Key,
    mut value: Value,
    keep: bool,
) -> Result<()> {
    let (ty, old) =
        (value.ty(), table.borrow().get(&key).map(|it| (it.value.clone(), it.is_declared)));
    match old {
        Some((old, true)) if old.ty() != ty => {
            let (old, new) = (old.ty().described(&vm.symbols), ty.described(&vm.symbols));
            fail!(
                "entry {} is already {old}, so it cannot be declared as {new}",
                describe_key(&key)
            );
        }
        Some((_, true)) if keep => return Ok(()),
        Some((old, false)) if keep => value = value::convert(old, ty, vm)?,
        _ => {}
    }
    write_entry(vm, table, key.clone(), value)?;
    table.borrow_mut().get_mut(&key).into_iter().for_each(|entry| entry.is_declared = true);
    Ok(())
}

pub fn push_element(vm: &mut Runtime, array: &Value, item: Value) -> Result<()> {
    let Value::Array(element, array) = array else { return Ok(()) };
    let item = vm.storable(item, element.ty())?;
    array.borrow_mut().push(item)
}

pub fn resize_array(vm: &mut Runtime, array: &Shared<Array>, size: i32) -> Result<()> {
    let Ok(size) = usize::try_from(size) else { fail!("an array cannot have the size {size}") };
    let element = array.borrow().element();
    if !matches!(element, Type::Struct(_)) {
        return array.borrow_mut().resize(size, &Value::zero(element, &vm.heap)?);
    }
    // Each struct runs its own initialisers.
    vm.heap.check_room(size.saturating_sub(array.borrow().count()) * 64)?;
    while array.borrow().count() < size {
        vm.heap.check_stop()?;
        let item = program::default_value(vm, element)?;
        array.borrow_mut().push(item)?;
    }
    array.borrow_mut().resize(size, &Value::Void)
}

fn start_walk(vm: &mut Runtime, state: Slot, mut collection: Value) -> Result<()> {
    let position = match &collection {
        Value::Array(..) => Value::Int(0),
        Value::Table(table) => Value::Cursor(table.borrow_mut().cursor()),
        Value::Object(_) | Value::Int(_) => {
            let object = handle_in(vm, collection)?;
            collection = Value::Object(object);
            Value::Cursor(lifecycle::set_of(vm, object)?.objects.cursor())
        }
        other => {
            let walked = other.ty().described(&vm.symbols);
            fail!("foreach walks an array, a hashtable or a set, not {walked}")
        }
    };
    *vm.stack.slot_mut(state) = collection;
    *vm.stack.slot_mut(state + 1) = position;
    Ok(())
}

/// Takes one step of a `foreach`. False at its end.
pub fn walk_on(vm: &mut Runtime, site: Site, state: Slot, with_key: bool) -> Result<bool> {
    let (key, item) = match (vm.stack.slot(state), vm.stack.slot(state + 1)) {
        (Value::Array(_, array), &Value::Int(index))
            if (index as usize) < array.borrow().count() =>
        {
            let item = array.borrow().get(index)?;
            *vm.stack.slot_mut(state + 1) = Value::Int(index + 1);
            (Value::Int(index), item)
        }
        (Value::Table(table), Value::Cursor(cursor)) => {
            let table = table.borrow();
            let Some((key, entry)) = table.next(cursor) else { return Ok(false) };
            let key = if with_key { Value::String(key.to_str(&vm.heap)?) } else { Value::Void };
            (key, entry.value.clone())
        }
        (&Value::Object(set), Value::Cursor(cursor)) => {
            let Some(set) = vm.store.set_mut(set) else { return Ok(false) };
            let Some(&(object, _)) = set.objects.next(cursor) else { return Ok(false) };
            let rank = if with_key { set.objects.rank(cursor) } else { 0 };
            (Value::Int(rank as i32), Value::Object(object))
        }
        _ => return Ok(false),
    };
    store_result(vm, site, state + 2, item);
    if with_key {
        *vm.stack.slot_mut(state + 3) = key;
    }
    Ok(true)
}

/// The type that a value has when nothing declares one. A `{…}` list takes that of its items.
pub fn natural_type(value: &Value) -> Type {
    let Value::Array(element, list) = value else { return value.ty() };
    let widest = |one, other| match (one, other) {
        (Type::Int, Type::Float) | (Type::Float, Type::Int) => Type::Float,
        _ if one == other => one,
        _ => Type::Any,
    };
    match element.ty() {
        Type::Any => {
            list.borrow().values().iter().map(Value::ty).reduce(widest).unwrap_or(Type::Any).array()
        }
        _ => value.ty(),
    }
}

fn describe_key(key: &Key) -> String {
    key.parts().iter().map(|part| quoted(part)).collect::<Vec<_>>().join(", ")
}
