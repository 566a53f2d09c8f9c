//! Machine code for tables. One search for a key serves until its slots or any table change.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};

use super::layout;
use super::objects::in_cell;
use super::registers::Place;
use super::runtime::{self, Cause};
use super::translate::{Region, Translator};
use crate::compile::Slot;
use crate::syntax::Tag;
use crate::value::{Entry, Str};
use crate::vm::typed::{KeyKind, Reg, TableKey};

/// The result of a search, which is null if there was no such entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Found {
    /// Those of the table and the key.
    pub slots: [Slot; 3],
    kind: KeyKind,
    entry: ir::Value,
}

fn value_of(entry: ir::Value) -> Place {
    Place { pointer: entry, offset: offset_of!(Entry, value) as i32, region: Region::Values }
}

impl Translator<'_> {
    fn entry(&mut self, table: Reg, TableKey { first, second, kind }: TableKey) -> ir::Value {
        let slots = [table, first, second].map(|reg| self.slot(reg));
        if let Some(found) =
            self.state.entries.iter().find(|it| (it.slots, it.kind) == (slots, kind))
        {
            return found.entry;
        }
        let shared = self.pointer_in(table);
        let table = self.builder.ins().iadd_imm_s(shared, i64::from(self.layout.table));
        let entry = if kind == KeyKind::Text {
            let text = self.held(first, Tag::String).parts;
            self.value_quickly_or(
                |this, otherwise| this.hinted_entry(shared, &text, otherwise),
                |this| {
                    this.call_helper(runtime::text_entry as *const (), &[table, text[0], text[1]])
                },
            )
        } else {
            let args = [table, self.read(first, Tag::Int), self.read(second, Tag::Int)];
            let helper = match kind {
                KeyKind::Pair => runtime::number_entry::<true> as *const (),
                _ => runtime::number_entry::<false> as *const (),
            };
            self.call_helper(helper, &args)
        };
        self.state.entries.push(Found { slots, kind, entry });
        entry
    }

    /// `Table::hinted_entry`.
    fn hinted_entry(
        &mut self,
        table: ir::Value,
        text: &[ir::Value],
        otherwise: Block,
    ) -> ir::Value {
        self.branch(text[1], false, otherwise);
        let hint = self.load(I32, in_cell(text[1], Str::HINT as i32));
        let (position, items) = (self.builder.ins().uextend(I64, hint), self.layout.table_items);
        let len = self.field(table, items.len);
        self.require(position, IntCC::UnsignedLessThan, len, otherwise);
        let item = self.item_of(table, items, position, layout::TABLE_ITEM);
        let key = in_cell(item, layout::TABLE_ITEM_KEY);
        let tag = self.load(I32, key);
        self.branch(tag, true, otherwise);
        for (found, &wanted) in self.load_value(Tag::String, key).parts.into_iter().zip(text) {
            self.require(found, IntCC::Equal, wanted, otherwise);
        }
        self.address(in_cell(item, layout::TABLE_ITEM_ENTRY))
    }

    pub fn has_entry(&mut self, dst: Reg, table: Reg, key: TableKey) {
        let entry = self.entry(table, key);
        let is_there = self.builder.ins().icmp_imm_u(IntCC::NotEqual, entry, 0);
        let is_there = self.truth(is_there);
        self.write(dst, Tag::Bool, is_there);
    }

    pub fn get_entry(&mut self, tag: Tag, detail: u16, dst: Reg, table: Reg, key: TableKey) {
        let entry = self.entry(table, key);
        self.guard(entry, Cause::Guard);
        self.check_type(value_of(entry), tag, detail.into());
        self.fetch(dst, tag, value_of(entry));
    }

    pub fn set_entry(&mut self, tag: Tag, declares: bool, src: Reg, table: Reg, key: TableKey) {
        let (entry, adds, done) =
            (self.entry(table, key), self.builder.create_block(), self.builder.create_block());
        self.held(src, tag);
        self.branch(entry, false, adds);
        let state = self.state.clone();
        self.check_type(value_of(entry), tag, 0);
        self.assign(value_of(entry), tag, src);
        if declares {
            let yes = self.builder.ins().iconst(I8, 1);
            self.store(
                yes,
                Place { offset: offset_of!(Entry, is_declared) as i32, ..value_of(entry) },
            );
        }
        self.builder.ins().jump(done, &[]);

        self.go_on_in(adds, state.clone());
        self.step();
        self.builder.ins().jump(done, &[]);
        self.go_on_in(done, state);
        self.state.entries.clear();
    }
}
