//! Fixed arrays in a Rust host's memory.

use std::cell::RefCell;

use super::registering::in_use;
use crate::value::{self, HostArray, Result, Value, Vec3, error};
use crate::vm::guard_panic;

/// What a host's fixed array can hold: `i32`, `f32`, `f64`, `bool`, `String` or a vector.
pub trait Element: crate::bind::ScriptType + Sized + 'static {
    #[doc(hidden)]
    fn to_value(&self, heap: &value::Heap) -> Result<Value>;
    #[doc(hidden)]
    fn assign(&mut self, value: Value);
}

macro_rules! element {
    ($($rust:ty: $variant:ident, $into:expr, $from:expr;)*) => {$(
        impl Element for $rust {
            fn to_value(&self, heap: &value::Heap) -> Result<Value> {
                let into: fn(&Self, &value::Heap) -> Result<_> = $into;
                into(self, heap).map(Value::$variant)
            }

            fn assign(&mut self, value: Value) {
                if let Value::$variant(payload) = value {
                    *self = Some(payload).map($from).unwrap_or_default();
                }
            }
        }
    )*};
}

element! {
    i32: Int, |it, _| Ok(*it), |it| it;
    f32: Float, |it, _| Ok(*it), |it| it;
    f64: Float, |it, _| Ok(*it as f32), f64::from;
    bool: Bool, |it, _| Ok(*it), |it| it;
    Vec3: Vector, |it, _| Ok(*it), |it| it;
    [f32; 3]: Vector, |it, _| Ok((*it).into()), Into::into;
    String: String, |it, heap| value::Str::new(it, heap), |it| it.to_string();
}

/// What keeps a fixed array's memory.
pub enum Owner {
    Global(crate::objects::NativeData),
    /// An object's data, and what tells whether that object is still alive.
    Object(std::rc::Weak<RefCell<dyn std::any::Any>>, std::rc::Weak<()>),
}

/// A fixed array inside a Rust value.
pub struct SliceArray<F> {
    owner: Owner,
    slice: F,
    heap: value::Heap,
}

impl<T: Element, F: Fn(&mut dyn std::any::Any) -> Option<&mut [T]>> SliceArray<F> {
    pub fn new(owner: Owner, heap: &value::Heap, slice: F) -> Self {
        SliceArray { owner, slice, heap: heap.clone() }
    }

    fn with<R>(&self, use_it: impl FnOnce(&mut [T]) -> Option<R>) -> Result<R> {
        let data = match &self.owner {
            Owner::Global(data) => Some(data.clone()),
            Owner::Object(data, life) => data.upgrade().filter(|_| life.strong_count() > 0),
        };
        let data = data.ok_or_else(|| error!("the object that held this array is gone"))?;
        let mut data = data.try_borrow_mut().map_err(|_| in_use())?;
        guard_panic(|| {
            (self.slice)(&mut *data)
                .and_then(use_it)
                .ok_or_else(|| error!("the host's array has changed its size"))
        })
    }
}

impl<T: Element, F: Fn(&mut dyn std::any::Any) -> Option<&mut [T]>> HostArray for SliceArray<F> {
    fn count(&self) -> usize {
        self.with(|items| Some(items.len())).unwrap_or(0)
    }

    fn get(&self, index: usize) -> Result<Value> {
        self.with(|items| Some(items.get(index)?.to_value(&self.heap)))?
    }

    fn set(&self, index: usize, value: Value) -> Result<()> {
        self.with(|items| items.get_mut(index).map(|item| item.assign(value)))
    }
}
