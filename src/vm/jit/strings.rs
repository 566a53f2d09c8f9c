//! Machine code for strings.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;

use super::runtime::{self, Cause};
use super::translate::Translator;
use crate::syntax::Tag;
use crate::vm::typed::Reg;

impl Translator<'_> {
    /// Strings of different lengths, and the very same string, take no call.
    pub fn same_text(&mut self, dst: Reg, a: Reg, b: Reg) {
        let (a, b) = (self.held(a, Tag::String).parts, self.held(b, Tag::String).parts);
        let done = self.builder.create_block();
        let is_same = self.builder.append_block_param(done, I32);
        for (part, relation, result) in [(0, IntCC::NotEqual, 0), (1, IntCC::Equal, 1)] {
            let is_known = self.builder.ins().icmp(relation, a[part], b[part]);
            let (result, next) = (self.int(result), self.builder.create_block());
            self.builder.ins().brif(is_known, done, &[result.into()], next, &[]);
            self.builder.switch_to_block(next);
        }
        let helper = self.pointer(runtime::same_text as *const ());
        let result = self.call_address(helper, &[a[0], a[1], b[1]], I32);
        self.builder.ins().jump(done, &[result.into()]);
        self.builder.switch_to_block(done);
        self.write(dst, Tag::Bool, is_same);
    }

    pub fn char_count(&mut self, dst: Reg, text: Reg) {
        let (text, helper) =
            (self.held(text, Tag::String).parts, self.pointer(runtime::char_count as *const ()));
        let count = self.call_address(helper, &text, I32);
        self.write(dst, Tag::Int, count);
    }

    pub fn concat(&mut self, dst: Reg, a: Reg, b: Reg) {
        let (a, b) = (self.held(a, Tag::String).parts, self.held(b, Tag::String).parts);
        let args = [self.machine, self.address(self.place(dst)), a[0], a[1], b[0], b[1]];
        let failed = self.call_helper(runtime::concat as *const (), &args);
        self.guard_against(failed, Cause::Guard);
        self.forget(dst);
    }
}
