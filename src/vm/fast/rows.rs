//! Rows: for one question about an object, the answer for each shape.
//!
//! One indexed load finds a member or a method however many shapes a site meets, with no branch
//! to mispredict. A shape for which the answer is anything but the simple one has no entry.

use std::cell::UnsafeCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::compile::{Access, Initial, Search};
use crate::objects::{ShapeId, Storage};
use crate::syntax::{Symbol, Type, sym};
use crate::value::{EditMode, Value};
use crate::vm::{BUILTIN_RIPPLES, Callable, Vm};

/// Past this, a row would take more memory than it is worth.
const MOST_SHAPES: u32 = 1 << 16;
/// The answer to [`Question::Destroy`] for an object with no hook.
pub const NO_HOOK: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// The end of a plain member of this type, in bytes from the start of the object's values.
    Field { name: Symbol, ty: Type, access: Access, is_write: bool },
    /// Any entry, if a part of the member can be written with no more ado.
    Writable { name: Symbol, access: Access },
    /// Any entry, if the member lives in native memory and is reached through this accessor.
    Accessor { name: Symbol, accessor: u32, access: Access, is_write: bool },
    /// As for a field, if calling this name calls the function in a member. A callback may be null.
    Callee { name: Symbol, access: Access, is_callback: bool },
    /// Any entry, if reading this name gives one of the object's methods or ripples.
    Bound { name: Symbol, ty: Type, access: Access },
    /// The method that works out a computed property.
    Getter { name: Symbol, ty: Type, access: Access },
    /// The shape that declaring a new member leads to.
    Declare { name: Symbol, ty: Type },
    /// The script method, if it has this signature.
    Method { name: Symbol, from: Option<Search>, params: Vec<Type>, result: Type },
    /// Any entry, if the method is the one at this address.
    Exactly { name: Symbol, from: Option<Search>, address: usize },
    /// The `OnDestroy` to call, or [`NO_HOOK`].
    Destroy,
}

#[derive(Debug)]
pub struct Row {
    /// By shape. Zero is no entry.
    pub answers: UnsafeCell<Vec<usize>>,
    pub question: Question,
}

/// Boxed, so that typed code can point to them.
pub type Rows = HashMap<Question, Box<Row>>;

pub fn address_of(callee: &Callable) -> usize {
    match callee {
        Callable::Script(function) => Rc::as_ptr(function).expose_provenance(),
        Callable::Native(native) => Rc::as_ptr(native).expose_provenance(),
    }
}

impl Vm {
    /// The row for a question, if the shape that the site last met has an answer to it.
    pub(super) fn row(&mut self, question: Question, shape: Option<ShapeId>) -> Option<*const Row> {
        shape.map_or(Some(0), |shape| self.answer(&question, shape))?;
        let new = |question: &Question| {
            Box::new(Row { answers: UnsafeCell::default(), question: question.clone() })
        };
        Some(&raw const **self.fast.rows.entry(question).or_insert_with_key(new))
    }

    pub(crate) fn answer(&mut self, question: &Question, shape: ShapeId) -> Option<usize> {
        if shape == ShapeId::DEAD || shape.0 >= MOST_SHAPES {
            return None;
        }
        let is_watched = self.shapes[shape].is_watched;
        let allows = |mode: EditMode, access, is_write| match is_write {
            true => !is_watched && (access == Access::Inside || mode == EditMode::Open),
            false => access == Access::Inside || mode.allows_reading(),
        };
        match *question {
            Question::Accessor { name, accessor, access, is_write } => {
                let member = self.shapes.member(shape, name)?;
                (member.storage == Storage::Native(accessor)
                    && allows(member.mode, access, is_write))
                .then_some(1)
            }
            Question::Field { name, ty, access, is_write } => {
                let member = self.shapes.member(shape, name).filter(|member| member.ty == ty)?;
                let is_allowed = allows(member.mode, access, is_write);
                let (Storage::Stored(position) | Storage::Callback(position)) = member.storage
                else {
                    return None;
                };
                is_allowed.then_some((position as usize + 1) * size_of::<Value>())
            }
            Question::Callee { name, access, is_callback } => {
                let storage = self.shapes.member(shape, name)?.storage;
                let is_hidden = self.method_for(shape, name, None).is_some();
                (is_callback == matches!(storage, Storage::Callback(_)) && !is_hidden)
                    .then_some(())?;
                let ty = Type::Function;
                self.answer(&Question::Field { name, ty, access, is_write: false }, shape)
            }
            Question::Bound { name, ty, access } => {
                let found = match self.shapes.member(shape, name) {
                    Some(member) if member.storage == Storage::Ripple => {
                        allows(member.mode, access, false).then_some(Type::Ripple)
                    }
                    Some(_) => None,
                    None if self.method_for(shape, name, None).is_some() => Some(Type::Function),
                    None => BUILTIN_RIPPLES.contains(&name).then_some(Type::Ripple),
                };
                (found == Some(ty)).then_some(1)
            }
            Question::Getter { name, ty, access } => {
                let member = self.shapes.member(shape, name)?;
                (member.storage == Storage::Computed && allows(member.mode, access, false))
                    .then_some(())?;
                match &self.classes.get(member.class?)?.properties.get(&name)?.initial {
                    Initial::Method(getter) if getter.code.signature.result == ty => {
                        Some(Rc::as_ptr(getter).expose_provenance())
                    }
                    _ => None,
                }
            }
            Question::Writable { name, access } => {
                let ty = self.shapes.member(shape, name)?.ty;
                self.answer(&Question::Field { name, ty, access, is_write: true }, shape)
            }
            Question::Declare { name, ty }
                if !is_watched && self.shapes.member(shape, name).is_none() =>
            {
                let longer =
                    self.shapes.with_member(shape, name, self.shapes.added_member(shape, ty));
                Some(longer.ok()?.0 as usize)
            }
            Question::Declare { .. } => None,
            Question::Method { name, from, ref params, result } => {
                let callee = self.method_for(shape, name, from)?;
                let signature = callee.signature();
                let fits = signature.result == result
                    && signature.params.iter().map(|it| &it.ty).eq(params);
                (fits && matches!(callee, Callable::Script(_))).then(|| address_of(&callee))
            }
            Question::Exactly { name, from, address } => {
                Some(address_of(&self.method_for(shape, name, from)?))
                    .filter(|&found| found == address)
            }
            Question::Destroy
                if self
                    .ripples
                    .has_class_listener(sym::DESTROYING, &self.shapes.chain_of(shape).order) =>
            {
                None
            }
            Question::Destroy => match self.method_for(shape, sym::ON_DESTROY, None) {
                None => Some(NO_HOOK),
                Some(hook) => is_simple_hook(&hook).then(|| address_of(&hook)),
            },
        }
    }

    /// What a call by this name runs, unless a callback is in the way.
    pub(super) fn method_for(
        &mut self,
        shape: ShapeId,
        name: Symbol,
        from: Option<Search>,
    ) -> Option<Callable> {
        let member = self.shapes.member(shape, name);
        if shape == ShapeId::DEAD
            || member.is_some_and(|it| matches!(it.storage, Storage::Callback(_)))
        {
            return None;
        }
        self.find_method(self.shapes[shape].chain, name, from).ok()?
    }
}

/// Whether typed code can call a hook with nothing but its object, and forget the result.
pub fn is_simple_hook(hook: &Callable) -> bool {
    matches!(hook, Callable::Script(_))
        && hook.signature().params.len() == 1
        && hook.signature().result.is_plain()
}
