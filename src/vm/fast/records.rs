//! Structs in typed code. Scripts copy them at every turn, so those that are no longer used are
//! kept, and written over.
//!
//! # Invariants
//!
//! Those of [`super::slots`], and: a spare record is of its pool's layout, nothing else refers to
//! it or to a record within it, and it holds no text.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the invariants above cover every function here")]

use std::cell::{RefCell, UnsafeCell};
use std::rc::Rc;

use super::instr::Tag;
use super::slots::Raw;
use crate::compile::Initial;
use crate::syntax::{Symbol, SymbolMap, Type};
use crate::value::{Layout, Record, Shared, Value};
use crate::vm::{PropertyKind, Vm};

pub const MOST_SPARE: usize = 16;
/// A struct with more fields than this, counting those within, takes the general path.
const MOST_FIELDS: usize = 64;

/// By struct. `None` for one that typed code leaves alone.
pub type Pools = SymbolMap<Option<Rc<Pool>>>;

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

impl Vm {
    pub(super) fn pool(&mut self, ty: Type) -> Option<Rc<Pool>> {
        let Type::Struct(name) = ty else { return None };
        if !self.fast.pools.contains_key(&name) {
            let pool = crate::syntax::stack::with_much_room(|| self.new_pool(name));
            self.fast.pools.insert(name, pool.map(Rc::new));
        }
        self.fast.pools[&name].clone()
    }

    fn new_pool(&mut self, name: Symbol) -> Option<Pool> {
        let class = self.classes.get(name)?.clone();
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
                (_, initial) => {
                    pool.has_constant_defaults &= !matches!(initial, Initial::Method(_))
                }
            }
        }
        for field in &layout.fields {
            pool.holds_text |= field.ty == Type::String;
            if !field.ty.is_container() {
                pool.parts.push(Part::Simple(Tag::of(field.ty)));
                continue;
            }
            let nested = self.pool(field.ty)?;
            pool.holds_text |= nested.holds_text;
            pool.has_constant_defaults &= nested.has_constant_defaults;
            pool.field_count += nested.field_count;
            pool.parts.push(Part::Nested(nested));
        }
        (pool.field_count <= MOST_FIELDS).then_some(pool)
    }
}

#[inline(always)]
unsafe fn field(record: Raw, position: usize) -> Raw {
    debug_assert!(position < record.record().fields.len());
    Raw(record.record().fields.as_mut_ptr().add(position))
}

impl Pool {
    /// Whether a record is of this layout throughout. If `is_reused`, the records within it must
    /// also be its alone.
    #[inline(always)]
    pub unsafe fn fits(&self, record: Raw, is_reused: bool) -> bool {
        Rc::ptr_eq(&record.record().layout, &self.layout)
            && (self.is_flat || self.fits_within(record, is_reused))
    }

    unsafe fn fits_within(&self, record: Raw, is_reused: bool) -> bool {
        self.parts.iter().enumerate().all(|(position, part)| {
            let Part::Nested(pool) = part else { return true };
            let nested = field(record, position);
            (!is_reused || nested.holders() == 1) && pool.fits(nested, is_reused)
        })
    }

    /// Whether a register holds a fitting record that nothing else can see.
    #[inline(always)]
    unsafe fn owns(&self, reg: Raw) -> bool {
        reg.tag() == Tag::Struct as u32 && reg.holders() == 1 && self.fits(reg, true)
    }

    /// Both must fit.
    #[inline(always)]
    unsafe fn overwrite(&self, dst: Raw, src: Raw) {
        if !self.is_flat {
            return self.overwrite_deeply(dst, src);
        }
        let (to, from) = (dst.record().fields.as_mut_ptr(), src.record().fields.as_mut_ptr());
        (0..self.parts.len()).for_each(|at| Raw(to.add(at)).copy_payload_from(Raw(from.add(at))));
    }

    unsafe fn overwrite_deeply(&self, dst: Raw, src: Raw) {
        for (position, part) in self.parts.iter().enumerate() {
            let (to, from) = (field(dst, position), field(src, position));
            match part {
                Part::Simple(tag) => to.store_from(from, *tag),
                Part::Nested(pool) => pool.overwrite(to, from),
            }
        }
    }

    /// Puts a record with any contents in a register, once `fill` has written them.
    #[inline(always)]
    unsafe fn replace(&self, vm: &Vm, dst: Raw, fill: impl FnOnce(Raw)) -> Option<()> {
        let mut fresh = std::mem::ManuallyDrop::new(match (*self.spare.get()).pop() {
            Some(record) => Value::Struct(self.layout.name, record),
            None => self.blank(vm)?,
        });
        fill(Raw(&raw mut *fresh));
        dst.take_from(Raw(&raw mut *fresh));
        Some(())
    }

    #[cold]
    fn blank(&self, vm: &Vm) -> Option<Value> {
        vm.blank_value(Type::Struct(self.layout.name)).ok()
    }

    #[inline(never)]
    pub unsafe fn make(&self, vm: &Vm, base: Raw) -> Option<()> {
        self.replace(vm, base, |fresh| {
            for (position, part) in self.parts.iter().enumerate() {
                let (to, from) = (field(fresh, position), Raw(base.0.add(position)));
                match part {
                    Part::Simple(tag) if *tag != Tag::String => to.copy_payload_from(from),
                    _ => to.take_from(from),
                }
            }
        })
    }

    #[inline(never)]
    pub unsafe fn copy(&self, vm: &Vm, dst: Raw, src: Raw) -> Option<()> {
        self.fits(src, false).then_some(())?;
        if !self.owns(dst) {
            return self.replace(vm, dst, |fresh| self.overwrite(fresh, src));
        }
        if dst.0 != src.0 {
            self.overwrite(dst, src);
        }
        Some(())
    }

    #[inline(never)]
    pub unsafe fn assign(&self, dst: Raw, src: Raw) -> Option<()> {
        (self.fits(src, false) && self.fits(dst, false)).then(|| self.overwrite(dst, src))
    }

    #[inline(never)]
    pub unsafe fn recycle(&self, reg: Raw) {
        let spare = &mut *self.spare.get();
        if spare.len() == MOST_SPARE || !self.owns(reg) {
            return reg.release();
        }
        if self.holds_text {
            self.clear_text(reg);
        }
        spare.push(reg.take_shared::<RefCell<Record>>());
    }

    unsafe fn clear_text(&self, record: Raw) {
        for (position, part) in self.parts.iter().enumerate() {
            match part {
                Part::Simple(Tag::String) => {
                    *field(record, position).0 = Value::String(Default::default())
                }
                Part::Nested(pool) if pool.holds_text => pool.clear_text(field(record, position)),
                _ => {}
            }
        }
    }
}
