//! Machine code for references, globals and arrays.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};

use super::layout::{VALUE, VecLayout, WIDE, WORD};
use super::objects::in_cell;
use super::registers::{Place, SsaValue};
use super::runtime::{self, Cause};
use super::translate::{Region, Translator};
use crate::syntax::Tag;
use crate::vm::typed::Reg;

impl Translator<'_> {
    pub fn expect(&mut self, tag: Tag, reg: Reg, detail: u32) {
        if self.state.slots.get(&self.slot(reg)).is_some_and(|(held, _)| held.tag == tag) {
            return;
        }
        self.flush(reg);
        self.forget(reg);
        self.check_type(self.place(reg), tag, detail);
    }

    pub fn check_type(&mut self, place: Place, tag: Tag, detail: u32) {
        let has_detail = matches!(tag, Tag::Array | Tag::Struct);
        for (offset, wanted) in
            [(0, tag as u32)].into_iter().chain(has_detail.then_some((WORD, detail)))
        {
            let (found, wanted) =
                (self.load(I32, place.plus(offset)), self.int(wanted.cast_signed()));
            let is_met = self.builder.ins().icmp(IntCC::Equal, found, wanted);
            self.guard(is_met, Cause::Guard);
        }
    }

    pub fn fetch(&mut self, dst: Reg, tag: Tag, place: Place) {
        let held = self.load_value(tag, place);
        self.hold(dst, held);
    }

    /// Stores a plain value or a string over one of its type.
    pub fn assign(&mut self, place: Place, tag: Tag, src: Reg) {
        let held = if tag == Tag::String { self.retained(src, tag) } else { self.held(src, tag) };
        if tag == Tag::String {
            self.release_at(place);
            self.store_tag(tag, place);
        }
        self.store_payload(&held, place);
    }

    pub fn count_of(pointer: ir::Value) -> Place {
        Place { pointer, offset: 0, region: Region::Counts }
    }

    /// A new reference to what a register refers to or borrows, which must be stored at once.
    pub fn retained(&mut self, src: Reg, tag: Tag) -> SsaValue {
        let SsaValue { parts, .. } = self.held(src, tag);
        let done = self.builder.create_block();
        if tag == Tag::String {
            // The empty string has no buffer.
            self.branch(parts[1], false, done);
        }
        let count = self.load(I64, Self::count_of(parts[1]));
        let more = self.builder.ins().iadd_imm_s(count, 1);
        self.store(more, Self::count_of(parts[1]));
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
        SsaValue { tag, parts }
    }

    pub fn share(&mut self, tag: Tag, dst: Reg, src: Reg) {
        let held = self.retained(src, tag);
        self.release(dst);
        self.forget(dst);
        self.store_value(&held, self.place(dst));
    }

    pub fn release(&mut self, reg: Reg) {
        self.state.note_write(self.slot(reg));
        if !self.state.slots.contains_key(&self.slot(reg)) {
            self.release_at(self.place(reg));
        }
    }

    /// Ends a reference, if this is one. Only the last, or a cursor, takes a call.
    fn release_at(&mut self, place: Place) {
        let (slow, done) = (self.cold_block(), self.builder.create_block());
        let tag = self.load(I32, place);
        let (first, last) = (Tag::FIRST_COUNTED as i64, Tag::Struct as i64);
        let is_plain = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, tag, first);
        self.branch(is_plain, true, done);
        let is_cursor = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, tag, last);
        self.branch(is_cursor, true, slow);
        let pointer = self.load(I64, place.plus(WIDE));
        self.branch(pointer, false, slow);
        let count = self.load(I64, Self::count_of(pointer));
        let fewer = self.builder.ins().iadd_imm_s(count, -1);
        self.branch(fewer, false, slow);
        self.store(fewer, Self::count_of(pointer));
        self.store_tag(Tag::Void, place);
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(slow);
        let address = self.address(place);
        self.call_helper(runtime::release as *const (), &[self.machine, address]);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    pub fn take(&mut self, dst: Reg, src: Reg) {
        self.flush(src);
        self.forget(src);
        let from = self.place(src);
        let parts =
            [(I32, 0), (I32, WORD), (I64, WIDE)].map(|(ty, at)| (self.load(ty, from.plus(at)), at));
        self.store_tag(Tag::Void, from);
        self.release(dst);
        self.forget(dst);
        parts.into_iter().for_each(|(part, at)| self.store(part, self.place(dst).plus(at)));
    }

    pub fn global(&mut self, global: u32) -> Place {
        let pointer = self.field(self.machine, self.layout.globals.start);
        Place { pointer, offset: global as i32 * VALUE, region: Region::Values }
    }

    fn elements(&self, tag: Tag) -> VecLayout {
        if tag.is_word() { self.layout.words } else { self.layout.items }
    }

    pub fn position(&mut self, index: Reg) -> ir::Value {
        let index = self.read(index, Tag::Int);
        self.builder.ins().uextend(I64, index)
    }

    fn is_within(&mut self, tag: Tag, array: Reg, index: Reg) -> ir::Value {
        let (array, position) = (self.pointer_in(array), self.position(index));
        let len = self.field(array, self.elements(tag).len);
        self.builder.ins().icmp(IntCC::UnsignedLessThan, position, len)
    }

    pub fn check_index(&mut self, tag: Tag, array: Reg, index: Reg) {
        let is_within = self.is_within(tag, array, index);
        self.guard(is_within, Cause::Guard);
    }

    pub fn element(&mut self, tag: Tag, array: Reg, index: Reg) -> Place {
        let (array, position) = (self.pointer_in(array), self.position(index));
        let (size, region) =
            if tag.is_word() { (WORD, Region::Words) } else { (VALUE, Region::Values) };
        Place {
            pointer: self.item_of(array, self.elements(tag), position, size),
            offset: 0,
            region,
        }
    }

    pub fn get_element(&mut self, tag: Tag, dst: Reg, array: Reg, index: Reg) {
        let place = self.element(tag, array, index);
        if !tag.is_word() {
            return self.fetch(dst, tag, place);
        }
        let word = self.load(if tag == Tag::Float { F32 } else { I32 }, place);
        self.write(dst, tag, word);
    }

    /// An array of the host's has nothing in either vector, and this tests only an empty one.
    fn check_is_not_of_host(&mut self, array: Reg, count: ir::Value) {
        let (slow, done) = (self.cold_block(), self.builder.create_block());
        self.builder.ins().brif(count, done, &[], slow, &[]);
        self.builder.switch_to_block(slow);
        let array = self.pointer_in(array);
        let array = self.builder.ins().iadd_imm_s(array, i64::from(self.layout.array));
        let is_of_host = self.call_helper(runtime::is_of_host as *const (), &[array]);
        self.guard_against(is_of_host, Cause::Guard);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    pub fn element_count(&mut self, dst: Reg, array: Reg) {
        let pointer = self.pointer_in(array);
        let [words, items] =
            [self.layout.words, self.layout.items].map(|it| self.field(pointer, it.len));
        let count = self.builder.ins().iadd(words, items);
        self.check_is_not_of_host(array, count);
        let count = self.builder.ins().ireduce(I32, count);
        self.write(dst, Tag::Int, count);
    }

    pub fn has_next_element(&mut self, tag: Tag, state: Reg) -> ir::Value {
        let array = self.pointer_in(state);
        let len = self.field(array, self.elements(tag).len);
        self.check_is_not_of_host(state, len);
        self.is_within(tag, state, state.plus(1))
    }

    pub fn next_element(&mut self, tag: Tag, dst: Reg, state: Reg) {
        self.get_element(tag, dst, state, state.plus(1));
        let index = self.read(state.plus(1), Tag::Int);
        let next = self.builder.ins().iadd_imm_s(index, 1);
        self.write(state.plus(1), Tag::Int, next);
    }

    pub fn push(&mut self, tag: Tag, src: Reg, array: Reg) {
        let (owner, elements) = (self.pointer_in(array), self.elements(tag));
        self.held(src, tag);
        let quick = |this: &mut Self, full| {
            // An array of the host's has no room.
            let (len, capacity) =
                (this.field(owner, elements.len), this.field(owner, elements.capacity));
            this.require(len, IntCC::UnsignedLessThan, capacity, full);
            let longest = this.wide(i32::MAX.into());
            this.require(len, IntCC::UnsignedLessThan, longest, full);
            if tag.is_word() {
                let (word, pointer) =
                    (this.read(src, tag), this.item_of(owner, elements, len, WORD));
                this.store(word, Place { pointer, offset: 0, region: Region::Words });
            } else {
                let held =
                    if tag == Tag::String { this.retained(src, tag) } else { this.held(src, tag) };
                let pointer = this.item_of(owner, elements, len, VALUE);
                this.store_value(&held, Place { pointer, offset: 0, region: Region::Values });
            }
            let len = this.builder.ins().iadd_imm_s(len, 1);
            this.store(len, in_cell(owner, elements.len));
        };
        self.quickly_or(quick, |this| this.step());
    }
}
