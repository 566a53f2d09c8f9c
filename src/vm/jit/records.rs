//! Machine code for structs. Those that hold text, or many fields, are left to their pool.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};

use super::layout::{VALUE, WIDE};
use super::objects::in_cell;
use super::registers::{Place, SsaValue};
use super::runtime::Cause;
use super::translate::{Region, Translator};
use crate::syntax::Tag;
use crate::value::Layout;
use crate::vm::typed::{MOST_SPARE, Part, Pool, Reg};

const MOST_INLINED_FIELDS: usize = 12;

impl Translator<'_> {
    pub fn check_held(&mut self, reg: Reg) {
        let (record, exit) = (self.pointer_in(reg), self.exit(Cause::Guard));
        let (count, one) = (self.load(I64, Self::count_of(record)), self.wide(1));
        self.require(count, IntCC::UnsignedGreaterThan, one, exit);
    }

    pub fn part(&mut self, record: Reg, position: u8, layout: *const Layout) -> Place {
        let (record, exit) = (self.pointer_in(record), self.exit(Cause::Guard));
        self.check_layout(record, layout, exit);
        self.field_of(record, position.into())
    }

    fn field_of(&mut self, record: ir::Value, position: usize) -> Place {
        let pointer = self.field(record, self.layout.fields.start);
        Place { pointer, offset: position as i32 * VALUE, region: Region::Values }
    }

    fn nested(&mut self, record: ir::Value, position: usize) -> ir::Value {
        let place = self.field_of(record, position);
        self.load(I64, place.plus(WIDE))
    }

    fn check_layout(&mut self, record: ir::Value, layout: *const Layout, otherwise: Block) {
        let found = self.field(record, self.layout.record_layout);
        let wanted = self.wide(layout.addr() as i64 - i64::from(self.layout.in_rc));
        self.require(found, IntCC::Equal, wanted, otherwise);
    }

    /// `Pool::fits`.
    fn check_fit(&mut self, record: ir::Value, pool: &Pool, is_reused: bool, otherwise: Block) {
        self.check_layout(record, Rc::as_ptr(&pool.layout), otherwise);
        for (position, part) in pool.parts.iter().enumerate() {
            if let Part::Nested(pool) = part {
                let nested = self.nested(record, position);
                if is_reused {
                    self.check_only_holder(nested, otherwise);
                }
                self.check_fit(nested, pool, is_reused, otherwise);
            }
        }
    }

    fn check_only_holder(&mut self, record: ir::Value, otherwise: Block) {
        let count = self.load(I64, Self::count_of(record));
        self.require_equal(count, 1, otherwise);
    }

    fn overwrite(&mut self, target: ir::Value, source: ir::Value, pool: &Pool) {
        for (position, part) in pool.parts.iter().enumerate() {
            match part {
                Part::Simple(tag) => {
                    let (from, to) =
                        (self.field_of(source, position), self.field_of(target, position));
                    let held = self.load_value(*tag, from);
                    self.store_payload(&held, to);
                }
                Part::Nested(pool) => {
                    let [target, source] = [target, source].map(|it| self.nested(it, position));
                    self.overwrite(target, source, pool);
                }
            }
        }
    }

    /// Goes to `otherwise` unless a slot has a real reference to a struct, and gives that.
    fn referred_to(&mut self, reg: Reg, otherwise: Block) -> ir::Value {
        let tag = self.load(I32, self.place(reg));
        self.require_equal(tag, Tag::Struct as i64, otherwise);
        self.load(I64, self.place(reg).plus(WIDE))
    }

    /// `Pool::owns`.
    fn own_record(&mut self, reg: Reg, pool: &Pool, otherwise: Block) -> ir::Value {
        let record = self.referred_to(reg, otherwise);
        self.check_only_holder(record, otherwise);
        self.check_fit(record, pool, true, otherwise);
        record
    }

    /// The record of a local, or a spare one if its declaration has not run yet.
    fn own_or_spare(&mut self, local: Reg, pool: &Pool, otherwise: Block) -> ir::Value {
        let (has_none, done) = (self.builder.create_block(), self.builder.create_block());
        self.referred_to(local, has_none);
        let own = self.own_record(local, pool, otherwise);
        self.builder.ins().jump(done, &[own.into()]);
        self.builder.switch_to_block(has_none);
        let spare = self.take_spare(pool, otherwise);
        self.builder.ins().jump(done, &[spare.into()]);
        self.builder.switch_to_block(done);
        self.builder.append_block_param(done, I64)
    }

    /// A pool's list of spare records, and its length.
    fn spare(&mut self, pool: &Pool) -> (ir::Value, ir::Value) {
        let spare = self.pointer(pool.spare.get());
        (spare, self.load(I64, self.spare_count(spare)))
    }

    fn spare_count(&self, spare: ir::Value) -> Place {
        Place { pointer: spare, offset: self.layout.pointers.len, region: Region::Counts }
    }

    fn spare_at(&mut self, spare: ir::Value, position: ir::Value) -> Place {
        let pointer = self.item_of(spare, self.layout.pointers, position, WIDE);
        Place { region: Region::Counts, ..in_cell(pointer, 0) }
    }

    fn take_spare(&mut self, pool: &Pool, otherwise: Block) -> ir::Value {
        let (spare, count) = self.spare(pool);
        self.branch(count, false, otherwise);
        let last = self.builder.ins().iadd_imm_s(count, -1);
        self.store(last, self.spare_count(spare));
        let place = self.spare_at(spare, last);
        self.load(I64, place)
    }

    /// Puts a record in a slot that holds no other reference.
    fn give_record(&mut self, dst: Reg, record: ir::Value, pool: &Pool) {
        let parts = [self.int(pool.layout.name.0.cast_signed()), record];
        self.forget(dst);
        self.store_value(&SsaValue { tag: Tag::Struct, parts: parts.into() }, self.place(dst));
    }

    fn make(&mut self, base: Reg, pool: &Pool, otherwise: Block) {
        let (before, fresh) = (self.state.clone(), self.take_spare(pool, otherwise));
        for (position, part) in pool.parts.iter().enumerate() {
            if let Part::Simple(tag) = *part {
                let (held, to) =
                    (self.held(base.plus(position as u16), tag), self.field_of(fresh, position));
                self.store_payload(&held, to);
            }
        }
        // The other way has not loaded what this one has.
        self.state = before;
        self.give_record(base, fresh, pool);
    }

    fn recycle(&mut self, reg: Reg, pool: &Pool, otherwise: Block) {
        let done = self.builder.create_block();
        // A local whose declaration has not run holds nothing.
        let record = self.referred_to(reg, done);
        let (holders, last) = (self.load(I64, Self::count_of(record)), self.builder.create_block());
        let others = self.builder.ins().iadd_imm_s(holders, -1);
        self.branch(others, false, last);
        self.store(others, Self::count_of(record));
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(last);
        self.check_fit(record, pool, true, otherwise);
        let ((spare, count), most) = (self.spare(pool), self.wide(MOST_SPARE as i64));
        self.require(count, IntCC::UnsignedLessThan, most, otherwise);
        let (place, more) = (self.spare_at(spare, count), self.builder.ins().iadd_imm_s(count, 1));
        self.store(record, place);
        self.store(more, self.spare_count(spare));
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(done);
        self.store_tag(Tag::Void, self.place(reg));
        self.forget(reg);
    }

    pub fn make_record(&mut self, base: Reg, pool: &Pool) {
        let slow = |this: &mut Self| {
            (0..pool.parts.len() as u16).for_each(|position| this.flush(base.plus(position)));
            this.step();
            this.forget(base);
        };
        match is_small(pool) && pool.is_flat {
            true => self.quickly_or(|this, otherwise| this.make(base, pool, otherwise), slow),
            false => slow(self),
        }
    }

    pub fn copy_record(&mut self, may_reuse: bool, dst: Reg, src: Reg, pool: &Pool) {
        if !is_small(pool) {
            return self.step();
        }
        let source = self.pointer_in(src);
        let quick = |this: &mut Self, otherwise| {
            if may_reuse && dst == src {
                this.own_record(dst, pool, otherwise);
                return;
            }
            this.check_fit(source, pool, false, otherwise);
            let target = match may_reuse {
                true => this.own_or_spare(dst, pool, otherwise),
                false => this.take_spare(pool, otherwise),
            };
            this.overwrite(target, source, pool);
            this.give_record(dst, target, pool);
        };
        self.quickly_or(quick, Self::step);
    }

    pub fn assign_record(&mut self, dst: Reg, src: Reg, pool: &Pool) {
        if !is_small(pool) {
            return self.step();
        }
        let (target, source, exit) =
            (self.pointer_in(dst), self.pointer_in(src), self.exit(Cause::Guard));
        self.check_fit(source, pool, false, exit);
        self.check_fit(target, pool, false, exit);
        self.overwrite(target, source, pool);
    }

    pub fn recycle_record(&mut self, reg: Reg, pool: &Pool) {
        match is_small(pool) {
            _ if self.state.slots.contains_key(&self.slot(reg)) => {}
            true => {
                self.quickly_or(|this, otherwise| this.recycle(reg, pool, otherwise), Self::step)
            }
            false => self.step(),
        }
    }
}

fn is_small(pool: &Pool) -> bool {
    !pool.holds_text && pool.field_count <= MOST_INLINED_FIELDS
}
