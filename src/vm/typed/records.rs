//! Structs in typed code. Scripts copy them at every turn, so those that are no longer used are
//! kept in a pool, and written over.

use std::cell::UnsafeCell;
use std::rc::Rc;

use crate::compile::Initial;
use crate::syntax::{Symbol, Tag, Type};
use crate::value::{Layout, Record, Shared};
use crate::vm::Runtime;
use crate::vm::program::PropertyKind;

pub const MOST_SPARE: usize = 16;

/// A struct with more fields than this, counting those within, takes the general path.
const MOST_FIELDS: usize = 64;

/// What typed code knows of a struct that holds no array and no table, at any depth.
pub struct Pool {
    pub layout: Rc<Layout>,
    pub parts: Vec<Part>,
    pub holds_text: bool,
    /// Whether every field is plain.
    pub is_flat: bool,
    /// Whether its defaults are worked out without running a script.
    pub has_constant_defaults: bool,
    /// Counting those within.
    pub field_count: usize,
    /// It has room for [`MOST_SPARE`].
    pub spare: UnsafeCell<Vec<Shared<Record>>>,
}

pub enum Part {
    /// A plain value or a string.
    Simple(Tag),
    Nested(Rc<Pool>),
}

pub fn record_pool(vm: &mut Runtime, ty: Type) -> Option<Rc<Pool>> {
    let Type::Struct(name) = ty else { return None };
    if !vm.typed.pools.contains_key(&name) {
        let pool = crate::syntax::stack::with_much_room(|| new_pool(vm, name));
        vm.typed.pools.insert(name, pool.map(Rc::new));
    }
    vm.typed.pools[&name].clone()
}

fn new_pool(vm: &mut Runtime, name: Symbol) -> Option<Pool> {
    let class = vm.program.classes().get(name)?.clone();
    let layout = class.layout.clone()?;
    let mut pool = Pool {
        parts: Vec::new(),
        holds_text: false,
        is_flat: layout.fields.iter().all(|field| field.ty.is_plain()),
        has_constant_defaults: true,
        field_count: layout.fields.len(),
        spare: Vec::with_capacity(MOST_SPARE).into(),
        layout: layout.clone(),
    };
    for property in class.properties.values() {
        match (&property.kind, &property.initial) {
            // A getter works on the very struct that it is read from.
            (PropertyKind::Computed, Initial::Method(getter)) if getter.may_change(0) => {
                return None;
            }
            (PropertyKind::Computed, _) => {}
            (_, initial) => pool.has_constant_defaults &= !matches!(initial, Initial::Method(_)),
        }
    }
    for field in &layout.fields {
        pool.holds_text |= field.ty == Type::String;
        if !field.ty.is_container() {
            pool.parts.push(Part::Simple(Tag::of(field.ty)));
            continue;
        }
        let nested = record_pool(vm, field.ty)?;
        pool.holds_text |= nested.holds_text;
        pool.has_constant_defaults &= nested.has_constant_defaults;
        pool.field_count += nested.field_count;
        pool.parts.push(Part::Nested(nested));
    }
    (pool.field_count <= MOST_FIELDS).then_some(pool)
}
