//! Machine code for walking sets.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};

use super::layout::{self, WIDE};
use super::objects::in_cell;
use super::registers::Place;
use super::runtime;
use super::translate::{Region, Translator};
use crate::syntax::Tag;
use crate::vm::typed::Reg;

impl Translator<'_> {
    /// A step of a `foreach`. It gives null at the end.
    pub fn next_object(&mut self, state: Reg) -> ir::Value {
        let (set, cursor) = (self.read(state, Tag::Object), self.place(state.plus(1)));
        let quick = |this: &mut Self, otherwise| {
            let (contents, cursor) =
                (this.contents(set, otherwise), this.load(I64, cursor.plus(WIDE)));
            this.step_cursor(contents, cursor, otherwise)
        };
        self.value_quickly_or(quick, |this| {
            let args = [this.machine, set, this.address(cursor)];
            this.call_helper(runtime::next_object as *const (), &args)
        })
    }

    pub fn next_in_set(&mut self, dst: Reg, reg: Reg) {
        let set = self.read(reg, Tag::Object);
        let quick = |this: &mut Self, otherwise| {
            let contents = this.contents(set, otherwise);
            let cursor = this.field(contents, layout::OWN_CURSOR);
            this.branch(cursor, false, otherwise);
            this.step_cursor(contents, cursor, otherwise)
        };
        let next = self.value_quickly_or(quick, |this| {
            this.step();
            this.read(dst, Tag::Object)
        });
        self.write(dst, Tag::Object, next);
    }

    /// The objects of a live set or group. A free cell has no links.
    fn contents(&mut self, set: ir::Value, otherwise: Block) -> ir::Value {
        let cell = self.cell_of(set);
        let (has_id, links) = (self.has_id(cell, set), self.field(cell, layout::LINKS));
        self.branch(has_id, false, otherwise);
        self.branch(links, false, otherwise);
        let is_group = self.load(I8, in_cell(links, layout::IS_GROUP));
        let [children, contents] =
            [layout::CHILDREN, layout::CONTENTS].map(|it| self.field(links, it));
        let objects = self.builder.ins().select(is_group, children, contents);
        self.branch(objects, false, otherwise);
        objects
    }

    /// `OrderedMap::next`, from the first object up to the last.
    fn step_cursor(&mut self, set: ir::Value, cursor: ir::Value, otherwise: Block) -> ir::Value {
        let half_steps =
            Place { pointer: cursor, offset: self.layout.in_rc, region: Region::Counts };
        let (old, items) = (self.load(I64, half_steps), self.layout.set_items);
        let rounded_up = self.builder.ins().iadd_imm_s(old, 1);
        let (next, len) =
            (self.builder.ins().ushr_imm_u(rounded_up, 1), self.field(set, items.len));
        let first = self.field(set, layout::SET_FIRST);
        self.require(next, IntCC::UnsignedGreaterThanOrEqual, first, otherwise);
        self.require(next, IntCC::UnsignedLessThan, len, otherwise);

        // The last position is never a hole.
        let (search, found) = (self.builder.create_block(), self.builder.create_block());
        self.builder.ins().jump(search, &[next.into()]);
        self.builder.switch_to_block(search);
        let position = self.builder.append_block_param(search, I64);
        let item = self.item_of(set, items, position, layout::SET_ITEM);
        let place = self.load(I32, in_cell(item, layout::SET_ITEM_PLACE));
        let after = self.builder.ins().iadd_imm_s(position, 1);
        self.builder.ins().brif(place, found, &[], search, &[after.into()]);
        self.builder.switch_to_block(found);
        let on_item = self.builder.ins().iadd(position, after);
        self.store(on_item, half_steps);
        self.field(item, layout::SET_ITEM_OBJECT)
    }
}
