//! Inline caches: for one query about an object, the result for each shape.
//!
//! One indexed load finds a member or a method however many shapes a site meets, with no branch
//! to mispredict. A shape that needs anything but the simple case has no entry.

use std::cell::RefCell;
use std::rc::Rc;

use crate::compile::{Access, Initial, Search};
use crate::objects::{Member, ShapeId, Storage};
use crate::syntax::{Symbol, Type, sym};
use crate::value::{EditMode, Value};
use crate::vm::bytecode::BUILTIN_RIPPLES;
use crate::vm::stack::Callable;
use crate::vm::{Runtime, lifecycle, program};

/// Past this, a cache would take more memory than it is worth.
const MOST_SHAPES: u32 = 1 << 16;
/// The entry to [`Query::Destroy`] for an object with no hook.
pub const NO_HOOK: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The end of a plain member of this type, in bytes from the start of the object's values.
    Field { name: Symbol, ty: Type, access: Access, is_write: bool },
    /// Any entry, if writing a part of the member needs no check and fires nothing.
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
pub struct InlineCache {
    /// By shape. Zero is no entry.
    entries: RefCell<Vec<usize>>,
    query: Query,
}

impl InlineCache {
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// For the faster tiers, which only read it, and never while it is being filled.
    #[inline(always)]
    pub fn entries_pointer(&self) -> *const Vec<usize> {
        self.entries.as_ptr()
    }

    /// The shapes that have an entry.
    #[cfg(feature = "jit")]
    pub fn shapes(&self) -> Vec<ShapeId> {
        let entries = self.entries.borrow();
        (0..).map(ShapeId).zip(&*entries).filter(|it| *it.1 != 0).map(|it| it.0).collect()
    }

    pub fn has_entry(&self, shape: ShapeId) -> bool {
        self.entries.borrow().get(shape.0 as usize).is_some_and(|&cached| cached != 0)
    }

    /// Gives it the entry for a shape. False if it has one, or there is none to give.
    #[cold]
    pub fn fill(&self, vm: &mut Runtime, shape: ShapeId) -> bool {
        let is_new = !self.has_entry(shape);
        let Some(cached) = is_new.then(|| resolve_query(vm, &self.query, shape)).flatten() else {
            return false;
        };
        let mut entries = self.entries.borrow_mut();
        let len = entries.len().max(shape.0 as usize + 1);
        entries.resize(len, 0);
        entries[shape.0 as usize] = cached;
        true
    }

    pub fn is_of_same_field(&self, other: &InlineCache) -> bool {
        match (&self.query, &other.query) {
            (Query::Field { name, ty, .. }, Query::Field { name: same, ty: also, .. }) => {
                (name, ty) == (same, also)
            }
            _ => false,
        }
    }
}

/// Tells a function from any other, and keeps a script's alive for typed code to call.
pub fn address_of(vm: &mut Runtime, callee: &Callable) -> usize {
    match callee {
        Callable::Script(function) => vm.typed.pin_callee(function),
        Callable::Native(native) => Rc::as_ptr(native).addr(),
    }
}

/// Whether the faster tiers may use a member. A store may be fused with a load, so it needs both
/// rights.
pub fn may_use(access: Access, mode: EditMode, ty: Type, is_write: bool) -> bool {
    access.may_read(mode, ty) && (!is_write || access.may_write(mode))
}

/// The cache for a query, if the shape that the site last met has an entry in it.
pub fn shared_cache(
    vm: &mut Runtime,
    query: Query,
    shape: Option<ShapeId>,
) -> Option<Rc<InlineCache>> {
    shape.map_or(Some(0), |shape| resolve_query(vm, &query, shape))?;
    let new =
        |query: &Query| Rc::new(InlineCache { entries: RefCell::default(), query: query.clone() });
    Some(vm.typed.caches.entry(query).or_insert_with_key(new).clone())
}

pub fn resolve_query(vm: &mut Runtime, query: &Query, shape: ShapeId) -> Option<usize> {
    if shape == ShapeId::DEAD || shape.0 >= MOST_SHAPES {
        return None;
    }
    let is_watched = vm.shapes[shape].is_watched;
    let allows = |member: Member, access, is_write| {
        may_use(access, member.mode, member.ty, is_write) && !(is_write && is_watched)
    };
    match *query {
        Query::Accessor { name, accessor, access, is_write } => {
            let member = vm.shapes.member(shape, name)?;
            (member.storage == Storage::Native(accessor) && allows(member, access, is_write))
                .then_some(1)
        }
        Query::Field { name, ty, access, is_write } => {
            let member = vm.shapes.member(shape, name).filter(|member| member.ty == ty)?;
            let is_allowed = allows(member, access, is_write);
            let (Storage::Stored(position) | Storage::Callback(position)) = member.storage else {
                return None;
            };
            is_allowed.then_some((position as usize + 1) * size_of::<Value>())
        }
        Query::Callee { name, access, is_callback } => {
            let storage = vm.shapes.member(shape, name)?.storage;
            let is_hidden = method_for(vm, shape, name, None).is_some();
            (is_callback == matches!(storage, Storage::Callback(_)) && !is_hidden).then_some(())?;
            let ty = Type::Function;
            resolve_query(vm, &Query::Field { name, ty, access, is_write: false }, shape)
        }
        Query::Bound { name, ty, access } => {
            let found = match vm.shapes.member(shape, name) {
                Some(member) if member.storage == Storage::Ripple => {
                    allows(member, access, false).then_some(Type::Ripple)
                }
                Some(_) => None,
                None if method_for(vm, shape, name, None).is_some() => Some(Type::Function),
                None => BUILTIN_RIPPLES.contains(&name).then_some(Type::Ripple),
            };
            (found == Some(ty)).then_some(1)
        }
        Query::Getter { name, ty, access } => {
            let member = vm.shapes.member(shape, name)?;
            (member.storage == Storage::Computed && allows(member, access, false)).then_some(())?;
            match vm.program.classes().get(member.class?)?.properties.get(&name)?.initial.clone() {
                Initial::Method(getter) if getter.code.signature.result == ty => {
                    Some(vm.typed.pin_callee(&getter))
                }
                _ => None,
            }
        }
        Query::Writable { name, access } => {
            let ty = vm.shapes.member(shape, name)?.ty;
            resolve_query(vm, &Query::Field { name, ty, access, is_write: true }, shape)
        }
        Query::Declare { name, ty } if !is_watched && vm.shapes.member(shape, name).is_none() => {
            let longer = vm.shapes.with_member(shape, name, vm.shapes.added_member(shape, ty));
            Some(longer.ok()?.0 as usize)
        }
        Query::Declare { .. } => None,
        Query::Method { name, from, ref params, result } => {
            let callee = method_for(vm, shape, name, from)?;
            let signature = callee.signature();
            let fits =
                signature.result == result && signature.params.iter().map(|it| &it.ty).eq(params);
            (fits && matches!(callee, Callable::Script(_))).then(|| address_of(vm, &callee))
        }
        Query::Exactly { name, from, address } => {
            let callee = method_for(vm, shape, name, from)?;
            Some(address_of(vm, &callee)).filter(|&found| found == address)
        }
        Query::Destroy if !lifecycle::is_unheard_by_class(vm, shape) => None,
        Query::Destroy => match method_for(vm, shape, sym::ON_DESTROY, None) {
            None => Some(NO_HOOK),
            Some(hook) => is_simple_hook(&hook).then(|| address_of(vm, &hook)),
        },
    }
}

/// What a call by this name runs, unless a callback is in the way.
pub fn method_for(
    vm: &mut Runtime,
    shape: ShapeId,
    name: Symbol,
    from: Option<Search>,
) -> Option<Callable> {
    let member = vm.shapes.member(shape, name);
    if shape == ShapeId::DEAD || member.is_some_and(|it| matches!(it.storage, Storage::Callback(_)))
    {
        return None;
    }
    program::find_method(vm, vm.shapes[shape].chain, name, from).ok()?
}

/// Whether typed code can call a hook with nothing but its object, and forget the result.
pub fn is_simple_hook(hook: &Callable) -> bool {
    matches!(hook, Callable::Script(_))
        && hook.signature().params.len() == 1
        && hook.signature().result.is_plain()
}
