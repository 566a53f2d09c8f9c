//! The values of `struct` types.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Charge, Heap, Result, Value};
use crate::syntax::{Symbol, Type};

/// What code outside an object or a struct may do with one of its properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum EditMode {
    Private,
    Readonly,
    Writeonly,
    #[default]
    Open,
}

impl EditMode {
    pub fn allows_reading(self) -> bool {
        matches!(self, EditMode::Readonly | EditMode::Open)
    }

    pub fn allows_writing(self) -> bool {
        matches!(self, EditMode::Writeonly | EditMode::Open)
    }

    pub fn keyword(self) -> &'static str {
        ["private", "readonly", "writeonly", ""][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub name: Symbol,
    pub ty: Type,
    pub mode: EditMode,
}

/// The stored fields of one version of a struct.
pub struct Layout {
    pub name: Symbol,
    pub fields: Vec<Field>,
}

impl Layout {
    pub fn empty(name: Symbol) -> Layout {
        Layout { name, fields: Vec::new() }
    }

    pub fn position(&self, name: Symbol) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }
}

/// One struct value. Like an array it is changed in place, and copied whenever it is stored.
pub struct Record {
    pub(crate) layout: Rc<Layout>,
    /// One for each field of the layout, once the record is made.
    pub(crate) fields: Vec<Value>,
    charge: Charge,
}

impl Record {
    /// A record whose fields are still to be pushed.
    #[inline(always)]
    pub fn new(layout: Rc<Layout>, heap: &Heap) -> Result<Record> {
        let count = layout.fields.len();
        let charge = Charge::new(heap, size_of::<Record>() + count * size_of::<Value>())?;
        Ok(Record { layout, fields: Vec::with_capacity(count), charge })
    }

    /// A struct value, filled where it will stay, with what `field` gives for each position.
    #[inline(always)]
    pub fn build(
        layout: &Rc<Layout>,
        heap: &Heap,
        mut field: impl FnMut(usize) -> Result<Value>,
    ) -> Result<Value> {
        let record = Rc::new(RefCell::new(Record::new(layout.clone(), heap)?));
        let mut filling = record.borrow_mut();
        for position in 0..layout.fields.len() {
            filling.fields.push(field(position)?);
        }
        drop(filling);
        Ok(Value::Struct(layout.name, record))
    }

    pub fn field(&self, name: Symbol) -> Option<&Value> {
        self.fields.get(self.layout.position(name)?)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if self.fields.iter().any(|field| field.ty().is_container()) {
            self.charge.heap().drop_flat(self.fields.drain(..));
        }
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Value {
        Value::Struct(record.layout.name, Rc::new(RefCell::new(record)))
    }
}
