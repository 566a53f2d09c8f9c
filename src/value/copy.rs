//! Every store copies, so that no container is held in two places or inside itself.

use std::rc::Rc;

use super::{Array, Entry, Heap, Record, Result, Table, Value, fail};
use crate::syntax::Type;
use crate::syntax::ast::MAX_NESTING;

/// The value as it may be stored: a container is copied, unless nothing else refers to it.
#[inline]
pub fn owned(value: Value, heap: &Heap) -> Result<Value> {
    if value.ty().is_container() && !is_exclusive(&value, 0) {
        copy(&value, heap, 0)
    } else {
        Ok(value)
    }
}

/// Stores an [`owned`] value of the target's type. A container keeps its identity and has its
/// contents replaced, so that references to it, and to the containers in a struct, see the change.
pub fn assign(target: &mut Value, value: Value) -> Result<()> {
    // A lazy property, or a local whose declaration has not run, has no value yet.
    if target.ty() != Type::Void {
        check_type(value.ty(), target.ty())?;
    }
    match (&*target, &value) {
        (Value::Array(_, old), Value::Array(_, new)) => {
            old.borrow_mut().replace(&mut new.borrow_mut())?;
        }
        (Value::Table(old), Value::Table(new)) => {
            old.borrow_mut().swap_entries(&mut new.borrow_mut());
        }
        (Value::Struct(_, old), Value::Struct(_, new)) => {
            let (mut old, mut new) = (old.borrow_mut(), new.borrow_mut());
            if !Rc::ptr_eq(&old.layout, &new.layout) {
                std::mem::swap(&mut *old, &mut *new);
                return Ok(());
            }
            old.fields
                .iter_mut()
                .zip(&mut new.fields)
                .try_for_each(|(old, new)| assign(old, new.take()))?;
        }
        _ => *target = value,
    }
    Ok(())
}

/// Fails if a container at this depth, counted from 0, is past the nesting limit.
pub fn check_depth(depth: usize, action: &str) -> Result<()> {
    if depth >= MAX_NESTING {
        fail!("cannot {action} a value that nests deeper than the limit of {MAX_NESTING}");
    }
    Ok(())
}

fn is_exclusive(value: &Value, depth: usize) -> bool {
    let mut is_only_holder = match value {
        Value::Array(_, array) => Rc::strong_count(array) == 1 && !array.borrow().is_host(),
        Value::Table(table) => Rc::strong_count(table) == 1,
        Value::Struct(_, record) => Rc::strong_count(record) == 1,
        _ => return true,
    } && depth < MAX_NESTING;
    if is_only_holder {
        let is_own = |part: &Value| !part.ty().is_container() || is_exclusive(part, depth + 1);
        value.for_each_part(|part| is_only_holder = is_only_holder && is_own(part));
    }
    is_only_holder
}

fn copy(value: &Value, heap: &Heap, depth: usize) -> Result<Value> {
    if value.ty().is_container() {
        check_depth(depth, "copy")?;
    }
    match value {
        Value::Array(_, array) => copy_array(&array.borrow(), heap, depth + 1),
        Value::Table(table) => copy_table(&table.borrow(), heap, depth + 1),
        Value::Struct(_, record) => copy_record(&record.borrow(), heap, depth + 1),
        _ => Ok(value.clone()),
    }
}

fn copy_array(array: &Array, heap: &Heap, depth: usize) -> Result<Value> {
    if array.element().is_word() && !array.is_host() {
        return Array::of_words(array.element(), array.words(), heap).map(Value::from);
    }
    let items = array.iter().map(|item| copy(&item?, heap, depth));
    Array::collect(array.element(), heap, items).map(Value::from)
}

fn copy_table(table: &Table, heap: &Heap, depth: usize) -> Result<Value> {
    let mut twin = Table::new(heap)?;
    for (key, entry) in table.iter() {
        heap.check_stop()?;
        twin.push(key.clone(), Entry { value: copy(&entry.value, heap, depth)?, ..*entry })?;
    }
    Ok(twin.into())
}

fn copy_record(record: &Record, heap: &Heap, depth: usize) -> Result<Value> {
    heap.check_stop()?;
    Record::build(&record.layout, heap, |position| match &record.fields[position] {
        field if field.ty().is_container() => copy(field, heap, depth),
        field => Ok(field.clone()),
    })
}

/// Typed code trusts that a member, a global, a field or an element holds its declared type. Every
/// store from safe code comes through here, so a mistake in Tin gives an error and not a crash.
#[inline]
pub fn check_type(given: Type, declared: Type) -> Result<()> {
    if given == declared { Ok(()) } else { Err(wrong_type(given, declared)) }
}

#[cold]
fn wrong_type(given: Type, declared: Type) -> super::Error {
    super::error!("internal error: {given:?} was to be stored in the place of {declared:?}")
}
