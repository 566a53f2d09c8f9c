//! Arrays. They refuse a value that does not have the element type.

use std::cell::RefCell;
use std::rc::Rc;

use super::copy::check_type;
use super::{Charge, Error, Heap, Result, Value, error, fail};
use crate::syntax::Type;

/// A fixed array in the host's own memory.
pub trait HostArray {
    /// Zero once the object that held it is gone.
    fn count(&self) -> usize;
    fn get(&self, index: usize) -> Result<Value>;
    fn set(&self, index: usize, value: Value) -> Result<()>;
}

/// At most one of the three stores is in use. Typed code goes straight to the vector that it
/// expects, and its bounds check sends everything else the slow way.
pub struct Array {
    /// Ints, floats and bools, as bits.
    words: Vec<u32>,
    pub(super) values: Vec<Value>,
    host: Option<Rc<dyn HostArray>>,
    element: Type,
    charge: Charge,
}

/// Runs the same code on whichever vector is in use.
macro_rules! with_items {
    ($array:ident, $items:ident => $body:expr) => {
        if $array.element.is_word() {
            let $items = &mut $array.words;
            $body
        } else {
            let $items = &mut $array.values;
            $body
        }
    };
}

/// How a value is kept in one of the two vectors.
trait Item {
    fn pack(value: Value) -> Self;
}

impl Item for u32 {
    #[inline]
    fn pack(value: Value) -> u32 {
        match value {
            Value::Int(number) => number.cast_unsigned(),
            Value::Float(number) => number.to_bits(),
            Value::Bool(truth) => truth.into(),
            _ => 0,
        }
    }
}

impl Item for Value {
    #[inline]
    fn pack(value: Value) -> Value {
        value
    }
}

impl Array {
    pub fn new(element: Type, heap: &Heap) -> Result<Array> {
        let charge = Charge::new(heap, size_of::<Array>() + 32)?;
        Ok(Array { words: Vec::new(), values: Vec::new(), host: None, element, charge })
    }

    pub fn of_host(element: Type, host: Rc<dyn HostArray>, heap: &Heap) -> Result<Array> {
        let mut array = Array::new(element, heap)?;
        array.host = Some(host);
        Ok(array)
    }

    pub fn collect(
        element: Type,
        heap: &Heap,
        items: impl IntoIterator<Item = Result<Value>>,
    ) -> Result<Array> {
        let (mut array, items) = (Array::new(element, heap)?, items.into_iter());
        array.reserve(items.size_hint().0)?;
        for item in items {
            heap.check_stop()?;
            array.push(item?)?;
        }
        Ok(array)
    }

    pub fn element(&self) -> Type {
        self.element
    }

    pub fn is_host(&self) -> bool {
        self.host.is_some()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.host.as_ref().map_or(self.words.len() + self.values.len(), |host| host.count())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Value>> {
        (0..self.count() as i32).map(|index| self.get(index))
    }

    #[inline]
    pub fn get(&self, index: i32) -> Result<Value> {
        let position = self.position(index, self.count())?;
        Ok(match (&self.host, self.element) {
            (Some(host), _) => {
                host.get(position).and_then(|it| self.check_element(&it).map(|()| it))?
            }
            (_, Type::Int) => Value::Int(self.words[position].cast_signed()),
            (_, Type::Float) => Value::Float(f32::from_bits(self.words[position])),
            (_, Type::Bool) => Value::Bool(self.words[position] != 0),
            _ => self.values[position].clone(),
        })
    }

    pub fn set(&mut self, index: i32, value: Value) -> Result<()> {
        self.check_element(&value)?;
        let position = self.position(index, self.count())?;
        match &self.host {
            Some(host) => return host.set(position, value),
            None => with_items!(self, items => items[position] = Item::pack(value)),
        }
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, value: Value) -> Result<()> {
        self.check_element(&value)?;
        self.reserve(1)?;
        with_items!(self, items => items.push(Item::pack(value)));
        Ok(())
    }

    pub fn insert(&mut self, index: i32, value: Value) -> Result<()> {
        self.check_element(&value)?;
        let position = self.position(index, self.count() + 1)?;
        self.reserve(1)?;
        with_items!(self, items => items.insert(position, Item::pack(value)));
        Ok(())
    }

    pub fn remove(&mut self, index: i32) -> Result<Value> {
        self.check_resizable()?;
        let removed = self.get(index)?;
        with_items!(self, items => _ = items.remove(index as usize));
        Ok(removed)
    }

    pub fn pop(&mut self) -> Result<Value> {
        match self.count() {
            0 => fail!("cannot pop from an empty array"),
            count => self.remove(count as i32 - 1),
        }
    }

    /// Grows with copies of `filler`, or shrinks.
    pub fn resize(&mut self, count: usize, filler: &Value) -> Result<()> {
        if count == self.count() {
            return Ok(());
        }
        if count > self.count() {
            self.check_element(filler)?;
        }
        self.reserve(count.saturating_sub(self.count()))?;
        if self.element.is_container() {
            while self.values.len() < count {
                self.charge.heap().check_stop()?;
                self.values.push(super::owned(filler.clone(), self.charge.heap())?);
            }
        }
        with_items!(self, items => {
            items.resize(count, Item::pack(filler.clone()));
            self.charge.trim(items);
        });
        Ok(())
    }

    pub fn reverse(&mut self) -> Result<()> {
        if self.is_host() {
            let reversed = self.iter().collect::<Result<Vec<_>>>()?.into_iter().rev();
            return (0..).zip(reversed).try_for_each(|(index, item)| self.set(index, item));
        }
        with_items!(self, items => items.reverse());
        Ok(())
    }

    /// Takes over the elements of `source`.
    pub fn replace(&mut self, source: &mut Array) -> Result<()> {
        check_type(source.element, self.element)?;
        if !self.is_host() {
            std::mem::swap(self, source);
            return Ok(());
        }
        if source.count() != self.count() {
            self.check_resizable()?;
        }
        (0..).zip(source.iter()).try_for_each(|(index, item)| self.set(index, item?))
    }

    /// An array of ints, floats or bools, from the [`Array::words`] of another.
    pub(super) fn of_words(element: Type, words: &[u32], heap: &Heap) -> Result<Array> {
        let mut array = Array::new(element, heap)?;
        array.reserve(words.len())?;
        array.words.extend_from_slice(words);
        Ok(array)
    }

    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        self.check_resizable()?;
        if self.count().saturating_add(more) > i32::MAX as usize {
            fail!("an array cannot have more than {} elements", i32::MAX);
        }
        with_items!(self, items => self.charge.reserve(items, more))
    }

    #[inline]
    fn check_resizable(&self) -> Result<()> {
        match &self.host {
            Some(host) => {
                fail!("a host's array cannot be resized: it has {} elements", host.count())
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn position(&self, index: i32, end: usize) -> Result<usize> {
        usize::try_from(index).ok().filter(|&at| at < end).ok_or_else(|| self.out_of_range(index))
    }

    #[cold]
    fn out_of_range(&self, index: i32) -> Error {
        error!("index {index} is out of range for an array of size {}", self.count())
    }

    /// Where the faster tiers find the two vectors.
    pub const WORDS: usize = std::mem::offset_of!(Array, words);
    pub const VALUES: usize = std::mem::offset_of!(Array, values);

    /// The bits of the ints, floats or bools. Empty for any other array, and for the host's.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The elements that are not words. Empty for the host's array.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Replaces [`Array::words`] with as many others.
    pub fn set_words(&mut self, words: &[u32]) {
        assert!(self.element != Type::Bool || words.iter().all(|&bits| bits <= 1));
        self.words.copy_from_slice(words);
    }

    #[inline]
    fn check_element(&self, value: &Value) -> Result<()> {
        if self.element == Type::Any { Ok(()) } else { check_type(value.ty(), self.element) }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if self.element.is_container() || self.element == Type::Any {
            self.charge.heap().drop_flat(self.values.drain(..));
        }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Value {
        let Type::Array(element) = array.element.array() else { return Value::Void };
        Value::Array(element, Rc::new(RefCell::new(array)))
    }
}
