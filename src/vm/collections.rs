//! Indexing arrays and tables, and walking them and sets with `foreach`.

use super::Vm;
use super::execute::Site;
use crate::compile::{Op, Slot};
use crate::syntax::Type;
use crate::value::{
    self, Array, Entry, Error, Key, Result, Shared, Table, Value, error, fail, quoted,
};

impl Vm {
    pub(super) fn execute_collection(&mut self, site: Site) -> Result<()> {
        let code = &site.function.code;
        match code.ops[site.pc as usize] {
            Op::GetIndex { dst, holder, keys } => {
                let (holder, keys) = (self.fetch(code, holder), self.fetch_all(code, keys));
                let item = self.read_index(&holder, &keys)?;
                self.give(site, dst, item);
            }
            Op::SetIndex { holder, keys, src, trail }
            | Op::DeclareEntry { holder, keys, src, trail, .. } => {
                let owner = self.check_trail(code, trail)?;
                let (holder, keys) = (self.fetch(code, holder), self.fetch_all(code, keys));
                let value = self.fetch(code, src);
                match (code.ops[site.pc as usize], &holder) {
                    (Op::SetIndex { .. }, _) => self.write_index(&holder, &keys, value)?,
                    (Op::DeclareEntry { keep, .. }, Value::Table(table)) => {
                        self.declare_entry(table, Key::new(&keys, self)?, value, keep)?;
                    }
                    _ => {
                        fail!("cannot declare an entry of {}", holder.ty().described(&self.symbols))
                    }
                }
                self.note_change(owner)?;
                self.run_deferred()?;
            }
            Op::Walk { state, src } => {
                let collection = self.fetch(code, src);
                self.start_walk(state, collection)?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn read_index(&mut self, holder: &Value, keys: &[Value]) -> Result<Value> {
        match holder {
            Value::Array(_, array) => {
                let index = self.array_index(keys)?;
                array.borrow().get(index)
            }
            Value::Table(table) => {
                let key = Key::new(keys, self)?;
                let found = table.borrow().get(&key).map(|entry| entry.value.clone());
                found.ok_or_else(|| error!("the hashtable has no key {}", describe_key(&key)))
            }
            _ => Err(self.not_indexable(holder)),
        }
    }

    pub(crate) fn write_index(
        &mut self,
        holder: &Value,
        keys: &[Value],
        value: Value,
    ) -> Result<()> {
        match holder {
            Value::Array(element, array) => {
                let (index, value) = (self.array_index(keys)?, self.storable(value, element.ty())?);
                if !element.ty().is_container() {
                    return array.borrow_mut().set(index, value);
                }
                let mut target = array.borrow().get(index)?;
                value::assign(&mut target, value)
            }
            Value::Table(table) => self.write_entry(table, Key::new(keys, self)?, value),
            _ => Err(self.not_indexable(holder)),
        }
    }

    fn array_index(&mut self, keys: &[Value]) -> Result<i32> {
        match keys {
            [key] if let Value::Int(index) = value::converted(key, Type::Int, self)? => Ok(index),
            _ => fail!("an array takes one index"),
        }
    }

    #[cold]
    fn not_indexable(&self, holder: &Value) -> Error {
        error!("cannot index {}", holder.ty().described(&self.symbols))
    }

    pub(crate) fn write_entry(
        &mut self,
        table: &Shared<Table>,
        key: Key,
        value: Value,
    ) -> Result<()> {
        let position = table.borrow().position(&key);
        let declared = position.and_then(|position| {
            table.borrow().at(position).and_then(|(_, it)| it.is_declared.then(|| it.value.ty()))
        });
        let ty = declared.unwrap_or_else(|| natural_type(&value));
        if ty == Type::Void {
            fail!("cannot store a void result");
        }
        let value = self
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
        &mut self,
        table: &Shared<Table>,
        key: Key,
        mut value: Value,
        keep: bool,
    ) -> Result<()> {
        let (ty, old) =
            (value.ty(), table.borrow().get(&key).map(|it| (it.value.clone(), it.is_declared)));
        match old {
            Some((old, true)) if old.ty() != ty => {
                let (old, new) = (old.ty().described(&self.symbols), ty.described(&self.symbols));
                fail!(
                    "entry {} is already {old}, so it cannot be declared as {new}",
                    describe_key(&key)
                );
            }
            Some((_, true)) if keep => return Ok(()),
            Some((old, false)) if keep => value = value::convert(old, ty, self)?,
            _ => {}
        }
        self.write_entry(table, key.clone(), value)?;
        table.borrow_mut().get_mut(&key).into_iter().for_each(|entry| entry.is_declared = true);
        Ok(())
    }

    pub(crate) fn push_element(&mut self, array: &Value, item: Value) -> Result<()> {
        let Value::Array(element, array) = array else { return Ok(()) };
        let item = self.storable(item, element.ty())?;
        array.borrow_mut().push(item)
    }

    pub(crate) fn resize_array(&mut self, array: &Shared<Array>, size: i32) -> Result<()> {
        let Ok(size) = usize::try_from(size) else { fail!("an array cannot have the size {size}") };
        let element = array.borrow().element();
        if !matches!(element, Type::Struct(_)) {
            return array.borrow_mut().resize(size, &Value::zero(element, &self.heap)?);
        }
        // Each struct runs its own initialisers.
        self.heap.check_room(size.saturating_sub(array.borrow().count()) * 64)?;
        while array.borrow().count() < size {
            self.heap.check_stop()?;
            let item = self.default_value(element)?;
            array.borrow_mut().push(item)?;
        }
        array.borrow_mut().resize(size, &Value::Void)
    }

    fn start_walk(&mut self, state: Slot, mut collection: Value) -> Result<()> {
        let position = match &collection {
            Value::Array(..) => Value::Int(0),
            Value::Table(table) => Value::Cursor(table.borrow_mut().cursor()),
            Value::Object(_) | Value::Int(_) => {
                let object = self.handle_in(collection)?;
                collection = Value::Object(object);
                Value::Cursor(self.set_of(object)?.objects.cursor())
            }
            other => {
                let walked = other.ty().described(&self.symbols);
                fail!("foreach walks an array, a hashtable or a set, not {walked}")
            }
        };
        *self.fiber.slot_mut(state) = collection;
        *self.fiber.slot_mut(state + 1) = position;
        Ok(())
    }

    /// Takes one step of a `foreach`. False at its end.
    pub(super) fn walk_on(&mut self, site: Site, state: Slot, with_key: bool) -> Result<bool> {
        let (key, item) = match (self.fiber.slot(state), self.fiber.slot(state + 1)) {
            (Value::Array(_, array), &Value::Int(index))
                if (index as usize) < array.borrow().count() =>
            {
                let item = array.borrow().get(index)?;
                *self.fiber.slot_mut(state + 1) = Value::Int(index + 1);
                (Value::Int(index), item)
            }
            (Value::Table(table), Value::Cursor(cursor)) => {
                let table = table.borrow();
                let Some((key, entry)) = table.next(cursor) else { return Ok(false) };
                let key =
                    if with_key { Value::String(key.to_str(&self.heap)?) } else { Value::Void };
                (key, entry.value.clone())
            }
            (&Value::Object(set), Value::Cursor(cursor)) => {
                let Some(set) = self.store.set_mut(set) else { return Ok(false) };
                let Some(&(object, _)) = set.objects.next(cursor) else { return Ok(false) };
                let rank = if with_key { set.objects.rank(cursor) } else { 0 };
                (Value::Int(rank as i32), Value::Object(object))
            }
            _ => return Ok(false),
        };
        self.give(site, state + 2, item);
        if with_key {
            *self.fiber.slot_mut(state + 3) = key;
        }
        Ok(true)
    }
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
            list.borrow().values.iter().map(Value::ty).reduce(widest).unwrap_or(Type::Any).array()
        }
        _ => value.ty(),
    }
}

fn describe_key(key: &Key) -> String {
    key.parts().iter().map(|part| quoted(part)).collect::<Vec<_>>().join(", ")
}
