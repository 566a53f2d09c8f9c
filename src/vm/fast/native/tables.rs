//! Machine code for tables. One search for a key serves until its slots or any table change.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{self, InstBuilder};

use super::super::instr::{KeyKind, Reg, TableKey, Tag};
use super::registers::Place;
use super::runtime;
use super::runtime::Cause;
use super::translate::{Region, Translator};
use crate::compile::Slot;
use crate::value::Entry;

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
        let table = self.pointer_in(table);
        let table = self.builder.ins().iadd_imm_s(table, i64::from(self.layout.table));
        let entry = if kind == KeyKind::Text {
            let text = self.held(first, Tag::String).parts;
            self.call_helper(runtime::text_entry as *const (), &[table, text[0], text[1]])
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

    pub fn has_entry(&mut self, dst: Reg, table: Reg, key: TableKey) {
        let entry = self.entry(table, key);
        let is_there = self.builder.ins().icmp_imm_u(IntCC::NotEqual, entry, 0);
        let is_there = self.truth(is_there);
        self.write(dst, Tag::Bool, is_there);
    }

    pub fn get_entry(&mut self, tag: Tag, detail: u16, dst: Reg, table: Reg, key: TableKey) {
        let entry = self.entry(table, key);
        self.guard(entry, Cause::Miss);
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
        self.step(&[src, table, key.first, key.second], None);
        self.builder.ins().jump(done, &[]);
        self.go_on_in(done, state);
        self.state.entries.clear();
    }
}
