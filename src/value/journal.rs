//! What containers held at one moment, so that changes to them can be undone.

use std::rc::Rc;

use super::{Array, Entry, Heap, Key, Layout, Record, Result, Table, Value, is_identical};

/// Each entry goes one level deep. It keeps the very containers that were within, so that
/// references to any of them stay good.
#[derive(Default)]
pub struct Journal(Vec<(Value, Contents)>);

enum Contents {
    Words(Vec<u32>),
    Elements(Vec<Value>),
    Entries(Vec<(Key, Entry)>),
    Fields(Rc<Layout>, Vec<Value>),
}

impl Journal {
    /// Does nothing for a value that is no container, or for a host's array.
    pub fn record(&mut self, value: &Value) -> Result<()> {
        self.0.extend(Contents::of(value)?.map(|contents| (value.clone(), contents)));
        Ok(())
    }

    pub fn undo(self, heap: &Heap) -> Result<()> {
        let mut changed = self.0.into_iter().filter(|(value, contents)| !contents.are_in(value));
        changed.try_for_each(|(value, contents)| contents.put_in(&value, heap))
    }
}

impl Contents {
    fn of(value: &Value) -> Result<Option<Contents>> {
        Ok(Some(match value {
            Value::Array(_, array) => match &*array.borrow() {
                array if array.is_host() => return Ok(None),
                array if array.element().is_word() => Contents::Words(copied(array.words())?),
                array => Contents::Elements(copied(array.values())?),
            },
            Value::Table(table) => Contents::Entries(table.borrow().iter().cloned().collect()),
            Value::Struct(_, record) => {
                let record = record.borrow();
                Contents::Fields(record.layout().clone(), record.fields().to_vec())
            }
            _ => return Ok(None),
        }))
    }

    fn are_in(&self, value: &Value) -> bool {
        let is_same = |(a, b): (&Value, &Value)| match a.address() {
            Some(address) => b.address() == Some(address),
            None => is_identical(a, b),
        };
        let are_same =
            |a: &[Value], b: &[Value]| a.len() == b.len() && a.iter().zip(b).all(is_same);
        match (self, value) {
            (Contents::Words(words), Value::Array(_, array)) => words == array.borrow().words(),
            (Contents::Elements(items), Value::Array(_, array)) => {
                are_same(items, array.borrow().values())
            }
            (Contents::Entries(entries), Value::Table(table)) => {
                let table = table.borrow();
                entries.len() == table.len()
                    && entries.iter().zip(table.iter()).all(|((key, old), (other, new))| {
                        key == other
                            && old.is_declared == new.is_declared
                            && is_same((&old.value, &new.value))
                    })
            }
            (Contents::Fields(layout, fields), Value::Struct(_, record)) => {
                let record = record.borrow();
                Rc::ptr_eq(layout, record.layout()) && are_same(fields, record.fields())
            }
            _ => false,
        }
    }

    fn put_in(self, value: &Value, heap: &Heap) -> Result<()> {
        match (self, value) {
            (Contents::Words(words), Value::Array(element, array)) => {
                array.replace(Array::of_words(element.ty(), &words, heap)?);
            }
            (Contents::Elements(items), Value::Array(element, array)) => {
                let mut old = Array::new(element.ty(), heap)?;
                items.into_iter().try_for_each(|item| old.push(item))?;
                array.replace(old);
            }
            (Contents::Entries(entries), Value::Table(table)) => {
                let mut old = Table::new(heap)?;
                entries.into_iter().try_for_each(|(key, entry)| old.push(key, entry))?;
                restore_table(&mut table.borrow_mut(), old);
            }
            (Contents::Fields(layout, fields), Value::Struct(_, record)) => {
                if let Value::Struct(_, old) = Record::of(&layout, fields, heap)? {
                    record.swap(&old);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Unless keys have been removed, a `foreach` over the table keeps its place.
fn restore_table(table: &mut Table, mut old: Table) {
    let added: Vec<Key> = table.keys().filter(|key| old.get(key).is_none()).cloned().collect();
    added.iter().for_each(|key| _ = table.remove(key));
    if table.keys().eq(old.keys()) {
        table.values_mut().zip(old.values_mut()).for_each(|(now, then)| std::mem::swap(now, then));
    } else {
        table.swap_entries(&mut old);
    }
}

/// An array may be so large that the system has no room for a copy.
fn copied<T: Clone>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len()).map_err(|_| Heap::exhausted())?;
    copy.extend_from_slice(items);
    Ok(copy)
}
