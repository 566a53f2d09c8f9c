//! Making, copying and recycling structs.
//!
//! # Invariants
//!
//! Those of [`super::slots`], and: a spare record is of its pool's layout, nothing else refers to
//! it or to a record within it, and it holds no text.

use std::rc::Rc;

use super::slots::Raw;
use crate::syntax::{Tag, Type};
use crate::value::Value;
use crate::vm::typed::records::{MOST_SPARE, Part, Pool};
use crate::vm::{Runtime, program};

#[inline(always)]
unsafe fn field(record: Raw, position: usize) -> Raw {
    debug_assert!(position < record.record().fields().len());
    Raw(record.fields().as_mut_ptr().add(position))
}

impl Pool {
    /// Whether a record is of this layout throughout. If `is_reused`, the records within it must
    /// also be its alone.
    #[inline(always)]
    pub unsafe fn fits(&self, record: Raw, is_reused: bool) -> bool {
        Rc::ptr_eq(record.record().layout(), &self.layout)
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
        let (to, from) = (dst.fields().as_mut_ptr(), src.fields().as_mut_ptr());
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
    unsafe fn replace(&self, vm: &Runtime, dst: Raw, fill: impl FnOnce(Raw)) -> Option<()> {
        let mut fresh = std::mem::ManuallyDrop::new(match (*self.spare.get()).pop() {
            Some(record) => Value::Struct(self.layout.name, record),
            None => self.blank(vm)?,
        });
        fill(Raw(&raw mut *fresh));
        dst.take_from(Raw(&raw mut *fresh));
        Some(())
    }

    #[cold]
    fn blank(&self, vm: &Runtime) -> Option<Value> {
        program::blank_value(vm, Type::Struct(self.layout.name)).ok()
    }

    #[inline(never)]
    pub unsafe fn make(&self, vm: &Runtime, base: Raw) -> Option<()> {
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
    pub unsafe fn copy(&self, vm: &Runtime, dst: Raw, src: Raw) -> Option<()> {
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
        spare.push(reg.take_record());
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
