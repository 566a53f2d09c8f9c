//! What scripts compute with: values, their containers, conversions and operators.
//!
//! Nothing here knows what an object holds or a function does. Where a rule needs to ask, it
//! asks a [`Context`].

mod array;
mod blocks;
mod convert;
mod copy;
mod error;
mod heap;
mod journal;
mod operators;
mod ordered_map;
mod ranks;
mod record;
mod sorting;
mod string;
mod table;
mod text;
mod walk;

use std::cell::RefCell;
use std::rc::Rc;

pub use array::{Array, HostArray};
pub use convert::{can_convert, convert, converted, is_true, mismatch};
pub use copy::{assign, check_depth, check_type, owned};
pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{error, fail};
pub use glam::Vec3;
pub use heap::{Charge, Heap, Signal, Signals};
pub use journal::Journal;
pub use operators::{
    Domain, binary, compare, float_op, holds, int_op, is_identical, matches, pick, unary,
    unary_type,
};
pub use ordered_map::{Cursor, OrderedMap, spread};
pub use record::{EditMode, Field, Layout, Record};
pub use sorting::merge_runs;
pub use string::Str;
pub use table::{Entry, Key, Table};
pub use text::{TextBuffer, joined_simply, quoted, text_of};
pub use walk::Walk;

use crate::syntax::{Element, Symbol, Symbols, Tag, Type};

/// A container that several values may refer to.
pub type Shared<T> = Rc<RefCell<T>>;

/// Any script value. The layout is fixed, because typed code reads payloads in place: each follows
/// the 4-byte tag as it would in a C struct. Variants from `String` on hold a counted reference.
#[derive(Clone, Default)]
#[repr(u32)]
pub enum Value {
    /// What a `void` function gives.
    #[default]
    Void = Tag::Void as u32,
    Int(i32) = Tag::Int as u32,
    Float(f32) = Tag::Float as u32,
    Bool(bool) = Tag::Bool as u32,
    Vector(Vec3) = Tag::Vector as u32,
    Object(Handle) = Tag::Object as u32,
    /// A global function, or a method of the object if that is not null.
    Function(Symbol, Handle) = Tag::Function as u32,
    /// A ripple's name and its packed [`RippleScope`].
    Ripple(Symbol, u64) = Tag::Ripple as u32,
    String(Str) = Tag::String as u32,
    Array(Element, Shared<Array>) = Tag::Array as u32,
    Table(Shared<Table>) = Tag::Table as u32,
    Struct(Symbol, Shared<Record>) = Tag::Struct as u32,
    /// Where a `foreach` has got to. Scripts never see one.
    #[doc(hidden)]
    Cursor(Cursor) = Tag::Any as u32,
}

const _: () = assert!(size_of::<Value>() == 16);

impl Value {
    pub const NULL: Value = Value::Object(Handle::NULL);

    #[inline]
    pub fn ty(&self) -> Type {
        match self {
            Value::Void => Type::Void,
            Value::Int(_) => Type::Int,
            Value::Float(_) => Type::Float,
            Value::Bool(_) => Type::Bool,
            Value::Vector(_) => Type::Vector,
            Value::Object(_) => Type::Object,
            Value::Function(..) => Type::Function,
            Value::Ripple(..) => Type::Ripple,
            Value::String(_) => Type::String,
            Value::Array(element, _) => Type::Array(*element),
            Value::Table(_) => Type::Table,
            Value::Struct(name, _) => Type::Struct(*name),
            Value::Cursor(_) => Type::Any,
        }
    }

    #[inline(always)]
    pub(crate) fn is_counted(&self) -> bool {
        use Value::*;
        matches!(self, String(_) | Array(..) | Table(_) | Struct(..) | Cursor(_))
    }

    /// The default of a type. A struct gets no fields, since only a VM knows them.
    pub(crate) fn zero(ty: Type, heap: &Heap) -> Result<Value> {
        Ok(match ty {
            Type::Any | Type::Void => Value::Void,
            Type::Int => Value::Int(0),
            Type::Float => Value::Float(0.0),
            Type::Bool => Value::Bool(false),
            Type::Vector => Value::Vector(Vec3::ZERO),
            Type::Object => Value::NULL,
            Type::Function => Value::Function(Symbol::default(), Handle::NULL),
            Type::Ripple => Value::Ripple(Symbol::default(), 0),
            Type::String => Value::String(Str::EMPTY),
            Type::Table => Table::new(heap)?.into(),
            Type::Array(element) => Array::new(element.ty(), heap)?.into(),
            Type::Struct(name) => Record::of(&Rc::new(Layout::empty(name)), Vec::new(), heap)?,
        })
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Value {
        std::mem::take(self)
    }

    /// The handle in an object value, and null for any other.
    pub(crate) fn handle(&self) -> Handle {
        match self {
            Value::Object(handle) => *handle,
            _ => Handle::NULL,
        }
    }

    /// Calls `visit` on each value that this one holds directly, leaving out packed numbers.
    pub(crate) fn for_each_part(&self, mut visit: impl FnMut(&Value)) {
        match self {
            Value::Array(_, array) => array.borrow().values().iter().for_each(visit),
            Value::Table(table) => table.borrow().iter().for_each(|(_, entry)| visit(&entry.value)),
            Value::Struct(_, record) => record.borrow().fields().iter().for_each(visit),
            _ => {}
        }
    }

    /// Replaces every handle in a value that nothing else holds.
    pub(crate) fn map_handles(&mut self, map: &impl Fn(Handle) -> Handle) {
        match self {
            Value::Object(object) | Value::Function(_, object) => *object = map(*object),
            Value::Ripple(_, scope)
                if let RippleScope::Proxy(object) = RippleScope::unpack(*scope) =>
            {
                *scope = map(object).0
            }
            Value::Array(_, array) => {
                array.borrow_mut().values.iter_mut().for_each(|item| item.map_handles(map))
            }
            Value::Table(table) => {
                table.borrow_mut().values_mut().for_each(|entry| entry.value.map_handles(map))
            }
            Value::Struct(_, record) => {
                record.borrow_mut().fields.iter_mut().for_each(|field| field.map_handles(map))
            }
            _ => {}
        }
    }

    /// Calls `visit` on each name in this value itself, leaving out its parts.
    pub(crate) fn for_each_name(&self, mut visit: impl FnMut(Symbol)) {
        self.ty().struct_name().into_iter().for_each(&mut visit);
        match self {
            Value::Function(name, _) => visit(*name),
            Value::Ripple(name, scope) => {
                visit(*name);
                if let RippleScope::Class(class) = RippleScope::unpack(*scope) {
                    visit(class);
                }
            }
            Value::Struct(_, record) => {
                record.borrow().layout().fields.iter().for_each(|it| visit(it.name))
            }
            _ => {}
        }
    }

    /// Tells a container from any other that exists.
    pub(crate) fn address(&self) -> Option<usize> {
        match self {
            Value::Array(_, array) => Some(Rc::as_ptr(array).addr()),
            Value::Table(table) => Some(Rc::as_ptr(table).addr()),
            Value::Struct(_, record) => Some(Rc::as_ptr(record).addr()),
            _ => None,
        }
    }

    /// Whether it is an array or a table, or a struct with one at any depth.
    pub(crate) fn holds_collection(&self) -> bool {
        match self {
            Value::Struct(_, record) => {
                record.borrow().fields().iter().any(Value::holds_collection)
            }
            other => other.ty().is_container(),
        }
    }
}

/// Names an object for as long as it lives, and nothing afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub(crate) u64);

impl Handle {
    pub const NULL: Handle = Handle(0);

    #[inline]
    pub(crate) fn new(index: u32, id: u32) -> Handle {
        Handle(u64::from(id) << 32 | u64::from(index))
    }

    /// The number that scripts see. It is 0 for null, and stays when the object dies.
    #[inline]
    pub fn id(self) -> i32 {
        (self.0 >> 32) as i32
    }

    pub fn is_null(self) -> bool {
        self == Handle::NULL
    }

    /// The object's place in the store.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as u32 as usize
    }

    /// `==` as scripts have it: a dead object equals null, though not another dead one.
    #[inline(always)]
    pub(crate) fn equals(self, other: Handle, mut is_alive: impl FnMut(Handle) -> bool) -> bool {
        self == other
            || (self.is_null() && !is_alive(other))
            || (other.is_null() && !is_alive(self))
    }
}

/// Who a ripple belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RippleScope {
    Standard,
    Class(Symbol),
    Proxy(Handle),
}

impl RippleScope {
    /// No object has the id 0, which leaves those handles free to stand for classes.
    pub(crate) fn pack(self) -> u64 {
        match self {
            RippleScope::Standard => 0,
            RippleScope::Class(class) => class.0.into(),
            RippleScope::Proxy(object) => object.0,
        }
    }

    pub(crate) fn unpack(bits: u64) -> RippleScope {
        match u32::try_from(bits) {
            Ok(0) => RippleScope::Standard,
            Ok(class) => RippleScope::Class(Symbol(class)),
            Err(_) => RippleScope::Proxy(Handle(bits)),
        }
    }
}

/// What the rules for values need to know about the world around them.
pub trait Context {
    fn heap(&self) -> &Heap;
    fn symbols(&self) -> &Symbols;
    fn is_alive(&self, object: Handle) -> bool;
    /// Null if no live object has the id.
    fn object_with_id(&self, id: i32) -> Handle;
    fn is_callable(&self, name: Symbol, object: Handle) -> bool;
    fn function_named(&mut self, name: &str) -> Result<Symbol>;
}
