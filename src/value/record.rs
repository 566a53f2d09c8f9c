//! The values of `struct` types.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Charge, Heap, Result, Value, assign, check_type};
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
    pub(super) layout: Rc<Layout>,
    /// One for each field of the layout, of that field's type.
    pub(super) fields: Vec<Value>,
    charge: Charge,
}

impl Record {
    /// A record whose fields are still to be pushed.
    #[inline(always)]
    fn new(layout: Rc<Layout>, heap: &Heap) -> Result<Record> {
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
        for (position, declared) in layout.fields.iter().enumerate() {
            let value = field(position)?;
            check_type(value.ty(), declared.ty)?;
            filling.fields.push(value);
        }
        drop(filling);
        Ok(Value::Struct(layout.name, record))
    }

    pub fn field(&self, name: Symbol) -> Option<&Value> {
        self.fields.get(self.layout.position(name)?)
    }

    /// Where the faster tiers find the layout and the fields.
    #[cfg(feature = "jit")]
    pub const LAYOUT: usize = std::mem::offset_of!(Record, layout);
    pub const FIELDS: usize = std::mem::offset_of!(Record, fields);

    /// A struct value with these fields.
    pub fn of(layout: &Rc<Layout>, mut fields: Vec<Value>, heap: &Heap) -> Result<Value> {
        Record::build(layout, heap, |at| {
            Ok(fields.get_mut(at).map(Value::take).unwrap_or_default())
        })
    }

    #[inline(always)]
    pub fn layout(&self) -> &Rc<Layout> {
        &self.layout
    }

    #[inline]
    pub fn fields(&self) -> &[Value] {
        &self.fields
    }

    pub fn assign(&mut self, position: usize, value: Value) -> Result<()> {
        assign(&mut self.fields[position], value)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if self.fields.iter().any(|field| field.ty().is_container()) {
            self.charge.heap().drop_flat(self.fields.drain(..));
        }
    }
}
