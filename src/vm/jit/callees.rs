//! Machine code for calls whose function is in a value.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};

use super::calls::Callee;
use super::control::Edge;
use super::objects::{MOST_SHAPES, in_cell};
use super::registers::{Place, SsaValue};
use super::runtime::{self, Cause};
use super::translate::{Region, Translator};
use super::{Refusal, layout};
use crate::objects::ShapeId;
use crate::syntax::Tag;
use crate::value::Result;
use crate::vm::events::{RECENT_HANDLERS, RecentHandler};
use crate::vm::typed::{CalleeKind, CalleeSite, NO_CALLEE, Reg};

impl Translator<'_> {
    pub fn call_found(&mut self, base: Reg, src: Reg, site: &CalleeSite) -> Result<(), Refusal> {
        let (tag, helper, cause) = match site.kind {
            CalleeKind::Handler => (Tag::Int, runtime::handler as *const (), Cause::NoFault),
            CalleeKind::Ripple => (Tag::Ripple, runtime::firer as *const (), Cause::Guard),
            _ => (Tag::Function, runtime::function as *const (), Cause::Guard),
        };
        let (value, is_firing) = (self.held(src, tag).parts, site.kind == CalleeKind::Ripple);
        let mut returns = if is_firing { Vec::new() } else { self.call_met(base, &value, site)? };

        let args = [&[self.pointer(site), self.machine], &value[..]].concat();
        let found = self.call_helper(helper, &args);
        self.guard(found, cause);
        let first =
            Place { pointer: self.pointer(site.first.get()), offset: 0, region: Region::Values };
        let firers = site.met().map(|(_, firer)| firer).filter(|_| is_firing).take(2);
        returns.extend(self.call_among(found, firers.chain([NO_CALLEE]), |this, callee| {
            if matches!(callee, Callee::Known(NO_CALLEE)) {
                (1..=site.args.len() as u16).for_each(|arg| this.release(base.plus(arg)));
                this.hold(base, SsaValue::void());
                return Ok(vec![this.edge()]);
            }
            this.check_slots_for(base, callee);
            let first = this.load_value(if is_firing { Tag::Array } else { Tag::Object }, first);
            this.place_first(base, site, first, callee);
            this.call_script(base, callee)
        })?);
        self.merge(returns);
        Ok(())
    }

    /// Calls the first few functions that the site has met with no search, and goes on for others.
    fn call_met(
        &mut self,
        base: Reg,
        value: &[ir::Value],
        site: &CalleeSite,
    ) -> Result<Vec<Edge>, Refusal> {
        let (unmet, before) = (self.builder.create_block(), self.state.clone());
        let (name, object) = match *value {
            [name, object] => (name, object),
            _ => self.recent_handler(value[0], unmet),
        };
        // The null handle has the id and the shape of its cell, and a dead one lacks either.
        let cell = self.cell_of(object);
        let (has_id, shape) =
            (self.has_id(cell, object), self.load(I32, in_cell(cell, layout::SHAPE)));
        self.branch(has_id, false, unmet);
        let mut returns = Vec::new();
        for (key, function) in site.met().take(MOST_SHAPES).collect::<Vec<_>>() {
            let (other, wanted) = (self.builder.create_block(), ShapeId(key as u32));
            self.require_equal(name, (key >> 32) as i64, other);
            if wanted == ShapeId::DEAD {
                self.branch(object, true, other);
            } else {
                self.require_equal(shape, wanted.0.into(), other);
                self.learn_shape(object, cell, wanted);
            }
            self.place_first(
                base,
                site,
                SsaValue::of(Tag::Object, object),
                Callee::Known(function),
            );
            returns.extend(self.call_script(base, Callee::Known(function))?);
            self.go_on_in(other, before.clone());
        }
        self.builder.ins().jump(unmet, &[]);
        self.go_on_in(unmet, before);
        Ok(returns)
    }

    /// The name and the object of a connection that was called lately.
    fn recent_handler(&mut self, id: ir::Value, otherwise: Block) -> (ir::Value, ir::Value) {
        let position = self.builder.ins().band_imm_u(id, RECENT_HANDLERS as i64 - 1);
        let position = self.builder.ins().uextend(I64, position);
        let bytes = self.builder.ins().imul_imm_u(position, size_of::<RecentHandler>() as i64);
        let table = self.vm.events.recent_handlers().as_ptr();
        let table = self.pointer(table);
        let entry = self.builder.ins().iadd(table, bytes);
        let [found, name] = [offset_of!(RecentHandler, id), offset_of!(RecentHandler, name)]
            .map(|offset| self.load(I32, in_cell(entry, offset as i32)));
        self.require(found, IntCC::Equal, id, otherwise);
        (name, self.field(entry, offset_of!(RecentHandler, object) as i32))
    }

    /// `CalleeSite::place_first`.
    fn place_first(&mut self, base: Reg, site: &CalleeSite, first: SsaValue, callee: Callee) {
        if site.kind == CalleeKind::Ripple {
            self.hold(base, first);
            return self.share(Tag::Array, base, base);
        }
        let move_down = |this: &mut Self| {
            for (position, &ty) in (0..).zip(&site.args) {
                let (dst, src) = (base.plus(position), base.plus(position + 1));
                if ty.is_plain() {
                    let held = this.held(src, Tag::of(ty));
                    this.hold(dst, held);
                    // What comes down next may hold a reference.
                    this.forget(src);
                } else {
                    this.take(dst, src);
                }
            }
        };
        match callee {
            Callee::Known(address) if self.vm.typed.callee(address).code.signature.is_method => {
                self.hold(base, first)
            }
            Callee::Known(_) => move_down(self),
            Callee::LookedUp(_) => {
                let (global, done, state) =
                    (self.builder.create_block(), self.builder.create_block(), self.state.clone());
                self.branch(first.parts[0], false, global);
                self.hold(base, first);
                self.flush_and_forget_all();
                self.builder.ins().jump(done, &[]);
                self.go_on_in(global, state);
                move_down(self);
                self.flush_and_forget_all();
                self.builder.ins().jump(done, &[]);
                self.builder.switch_to_block(done);
            }
        }
    }
}
