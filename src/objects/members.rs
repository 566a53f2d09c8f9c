//! Changing an object's members. Whatever is done here, they stay as its shape has them: as many,
//! and each of its declared type. Typed code relies on that.

use super::{ShapeId, Shapes, Storage, Store};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Handle, Result, Value, fail};

/// A shape, and values that are known to fit it.
#[derive(Clone)]
pub struct Template {
    shape: ShapeId,
    values: Vec<Value>,
}

impl Template {
    pub fn new(shape: ShapeId, values: Vec<Value>, shapes: &Shapes) -> Result<Template> {
        shapes.check_values(shape, &values).map(|()| Template { shape, values })
    }

    #[inline]
    pub fn shape(&self) -> ShapeId {
        self.shape
    }

    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.values
    }
}

impl Shapes {
    /// Fails unless an object of this shape may hold these values.
    pub fn check_values(&self, shape: ShapeId, values: &[Value]) -> Result<()> {
        if shape == ShapeId::DEAD || values.len() != self[shape].value_count as usize {
            fail!("internal error: {} values do not fit {shape:?}", values.len());
        }
        self.members(shape).try_for_each(|(_, member)| {
            let Some(position) = member.storage.position() else { return Ok(()) };
            match (values[position].ty(), member.storage) {
                (Type::Void, Storage::Lazy(_)) => Ok(()),
                (ty, _) => value::check_type(ty, member.ty),
            }
        })
    }
}

/// Each of these takes a live object.
impl Store {
    /// Stores an [`value::owned`] value of the member's type.
    #[inline]
    pub fn assign_member(&mut self, object: Handle, position: usize, value: Value) -> Result<()> {
        match (&mut self.cell_mut(object).members[position], value) {
            (Value::Vector(old), Value::Vector(new)) => *old = new,
            (old, new) => value::assign(old, new)?,
        }
        Ok(())
    }

    /// Gives one object a member with a new name, and the type of its first value.
    pub fn add_member(
        &mut self,
        object: Handle,
        name: Symbol,
        value: Value,
        shapes: &mut Shapes,
    ) -> Result<()> {
        let shape = self[object].shape;
        let longer = shapes.with_member(shape, name, shapes.added_member(shape, value.ty()))?;
        self.reserve_member(object)?;
        let cell = self.cell_mut(object);
        cell.members.push(value);
        cell.shape = longer;
        Ok(())
    }

    /// Makes room for one more member.
    #[inline]
    pub fn reserve_member(&mut self, object: Handle) -> Result<()> {
        self.charge.reserve(&mut self.cells[object.index()].members, 1)
    }

    /// Gives an object another shape, and takes the values for that.
    pub fn reshape(
        &mut self,
        object: Handle,
        shape: ShapeId,
        values: &mut Vec<Value>,
        shapes: &Shapes,
    ) -> Result<()> {
        shapes.check_values(shape, values)?;
        let cell = &mut self.cells[object.index()];
        let more = values.len().saturating_sub(cell.members.len());
        self.charge.reserve(&mut cell.members, more)?;
        cell.members.clear();
        cell.members.append(values);
        cell.shape = shape;
        Ok(())
    }

    /// Says whether writes to the object must fire `Changed`.
    pub fn set_watched(
        &mut self,
        object: Handle,
        is_watched: bool,
        shapes: &mut Shapes,
    ) -> Result<()> {
        let twin = shapes.with_watch(self.find(object)?.shape, is_watched)?;
        self.cell_mut(object).shape = twin;
        Ok(())
    }
}
