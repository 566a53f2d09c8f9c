//! Machine code for calls, which are inlined where they can be, and for `create` and `destroy`.

use std::mem::offset_of;
use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::control::Edge;
use super::objects::{Known, MOST_SHAPES, in_cell};
use super::registers::Place;
use super::runtime::{self, CallSite, Cause};
use super::translate::{Call, Region, Translator};
use super::{Refusal, layout};
use crate::compile::{Op, Pc};
use crate::syntax::Tag;
use crate::value::Result;
use crate::vm::stack::{Frame, Function};
use crate::vm::typed::{
    self, Argument, CreateSite, InlineCache, Instr, Line, NO_HOOK, NativeSite, Reg,
};

/// The most instructions that a function may have, to be inlined.
const LARGEST_INLINED: usize = 120;
const DEEPEST_INLINING: usize = 8;
/// How many calls of one function may be within each other in a unit.
const DEEPEST_RECURSION: usize = 4;

#[derive(Clone, Copy)]
pub enum Callee {
    /// By its address, as an inline cache has it.
    Known(usize),
    LookedUp(ir::Value),
}

impl Translator<'_> {
    /// Has the interpreter run the current operation. The result is non-zero if that jumped.
    pub fn call_out(&mut self, may_jump: bool) -> ir::Value {
        self.flush_and_forget_all();
        let site = self.keep(CallSite { levels: self.levels(), callee_offset: 0 });
        let args = [self.machine, self.frame, self.base, self.wide(site as i64)];
        let outcome = self.call_helper(runtime::call_out as *const (), &args);
        let has_left = match may_jump {
            true => self.builder.ins().icmp_imm_u(IntCC::Equal, outcome, runtime::LEFT as i64),
            false => outcome,
        };
        self.branch(has_left, true, self.left);
        outcome
    }

    /// Translates `call` once for each entry that the inline cache is expected to give.
    fn dispatch(
        &mut self,
        known: &Known,
        cache: &InlineCache,
        mut call: impl FnMut(&mut Self, Callee) -> Result<Vec<Edge>, Refusal>,
    ) -> Result<(), Refusal> {
        let (cases, mut returns) = (self.cases(known, cache), Vec::new());
        let is_covered = Self::covers(known, &cases);
        if is_covered || (self.speculates && (1..=MOST_SHAPES).contains(&cases.len())) {
            for (position, &(shape, cached)) in cases.iter().enumerate() {
                let other = (position + 1 < cases.len())
                    .then(|| (self.builder.create_block(), self.state.clone()));
                let has_shape = self.has_shape(known, shape);
                match other {
                    Some((block, _)) => self.branch(has_shape, false, block),
                    None if is_covered => {}
                    None => self.guard(has_shape, Cause::OtherShape),
                }
                self.learn_shape(known.handle, known.cell, shape);
                returns.extend(call(self, Callee::Known(cached))?);
                other.into_iter().for_each(|(block, state)| self.go_on_in(block, state));
            }
        } else {
            let found = self.look_up(known, cache);
            let is_destroy = matches!(self.call().line.instr, Instr::Destroy { .. });
            let likely =
                is_destroy.then_some(NO_HOOK).into_iter().chain(cases.iter().map(|case| case.1));
            returns = self.call_among(found, likely, call)?;
        }
        self.merge(returns);
        Ok(())
    }

    /// Translates `call` for each of the first few `likely` functions, and for any other.
    pub fn call_among(
        &mut self,
        found: ir::Value,
        likely: impl Iterator<Item = usize>,
        mut call: impl FnMut(&mut Self, Callee) -> Result<Vec<Edge>, Refusal>,
    ) -> Result<Vec<Edge>, Refusal> {
        let (likely, mut returns) = (likely.collect::<IndexSet<usize, RandomState>>(), Vec::new());
        for &cached in likely.iter().take(MOST_SHAPES + 1) {
            let (other, state) = (self.builder.create_block(), self.state.clone());
            self.require_equal(found, cached as i64, other);
            returns.extend(call(self, Callee::Known(cached))?);
            self.go_on_in(other, state);
        }
        returns.extend(call(self, Callee::LookedUp(found))?);
        Ok(returns)
    }

    pub fn call_leaf(&mut self, base: Reg, site: &NativeSite) {
        for argument in &site.args {
            if let Argument::Reg(reg) = *argument {
                self.flush(reg);
            }
        }
        self.forget(base);
        self.state.entries.clear();
        let (slots, helper) =
            (self.address(self.place(Reg(0))), self.pointer(runtime::leaf as *const ()));
        let args = [self.machine, slots, self.int(base.0.into()), self.pointer(site)];
        let is_done = self.call_address(helper, &args, I8);
        self.guard(is_done, Cause::AfterLeaf);
    }

    /// The room for a known callee is checked when the unit is entered.
    pub fn check_slots_for(&mut self, base: Reg, callee: Callee) {
        if let Callee::LookedUp(function) = callee {
            let (start, bytes) =
                (self.address(self.place(base)), self.field(function, layout::FRAME_BYTES));
            let end = self.builder.ins().iadd(start, bytes);
            self.check_slots_up_to(end);
        }
    }

    /// Calls a function whose arguments are in place, and gives the ways by which it returns.
    pub fn call_script(&mut self, base: Reg, callee: Callee) -> Result<Vec<Edge>, Refusal> {
        let (depth, offset) = (self.calls.len(), self.slot(base));
        let function = match callee {
            Callee::LookedUp(function) => function,
            Callee::Known(address) => {
                let function = self.vm.typed.callee(address);
                self.need(depth, offset, function.tiers.typed.frame_size());
                self.state.forget_from(offset + function.code.signature.params.len() as u32);
                if let Some(call) = self.inlinable(function, base) {
                    self.calls.push(call);
                    let returns = self.lines_from(0);
                    self.calls.pop();
                    return returns;
                }
                self.wide(address as i64)
            }
        };
        self.need(depth, offset, 0);
        self.flush_and_forget_all();
        let site = self.keep(CallSite { levels: self.levels(), callee_offset: offset });
        let (mark, bytes) = (self.wide(site as i64 + 1), (depth * size_of::<Frame>()) as i32);
        let frame = Place { pointer: self.frame, offset: bytes, region: Region::Slots };
        self.store(mark, frame.plus(offset_of!(Frame, ip) as i32));
        let entry = self.field(function, layout::ENTRY);
        let args = [self.machine, self.address(frame), self.address(self.place(base)), function];
        let outcome = self.call_address(entry, &args, I64);
        self.branch(outcome, true, self.left);
        Ok(vec![self.edge()])
    }

    fn inlinable(&mut self, function: Rc<Function>, base: Reg) -> Option<Call> {
        let recursion = self.calls.iter().filter(|it| Rc::ptr_eq(&it.function, &function)).count();
        let is_shallow = recursion < DEEPEST_RECURSION && self.calls.len() < DEEPEST_INLINING;
        (is_shallow && function.code.ops.len() <= LARGEST_INLINED).then_some(())?;
        let body = typed::current_body(self.vm, &function)
            .filter(|it| it.core.len() <= LARGEST_INLINED)?;
        self.budget = self.budget.checked_sub(body.core.len())?;
        Some(Call { function, body, offset: self.slot(base), line: Line::start_of(0) })
    }

    pub fn create(&mut self, base: Reg, site: &CreateSite) -> Result<(), Refusal> {
        let args = [self.machine, self.pointer(site)];
        let object = self.call_helper(runtime::create as *const (), &args);
        self.guard(object, Cause::Guard);
        self.write(base, Tag::Object, object);
        // The store may have moved.
        self.state.objects.clear();
        let cell = self.cell_of(object);
        self.learn_shape(object, cell, site.template.shape());
        if !site.constructor.is_null() {
            self.write(base.plus(1), Tag::Object, object);
            let constructor = Callee::Known(site.constructor.expose_provenance());
            let returns = self.call_script(base.plus(1), constructor)?;
            self.merge(returns);
        }
        Ok(())
    }

    /// `start_quiet_destruction`, which is called only for an object that has links.
    pub fn destroy(&mut self, base: Reg, object: Reg, cache: &InlineCache) -> Result<(), Refusal> {
        let known = self.known(object);
        let is_dying = self.load(I8, in_cell(known.cell, layout::IS_DYING));
        self.guard_against(is_dying, Cause::Guard);
        self.dispatch(&known, cache, |this, hook| {
            this.check_slots_for(base.plus(1), hook);
            let (links, untied) =
                (this.field(known.cell, layout::LINKS), this.builder.create_block());
            this.branch(links, false, untied);
            let helper = this.pointer(runtime::destroying as *const ());
            let is_quiet = this.call_address(helper, &[this.machine, known.handle], I8);
            this.guard(is_quiet, Cause::Guard);
            this.builder.ins().jump(untied, &[]);
            this.builder.switch_to_block(untied);
            let yes = this.builder.ins().iconst(I8, 1);
            this.store(yes, in_cell(known.cell, layout::IS_DYING));
            this.write(base, Tag::Object, known.handle);
            if matches!(hook, Callee::Known(NO_HOOK)) {
                return Ok(vec![this.edge()]);
            }
            this.write(base.plus(1), Tag::Object, known.handle);
            this.call_script(base.plus(1), hook)
        })
    }

    pub fn destroyed(&mut self, base: Reg) {
        self.release(base.plus(1));
        // A general `destroy` leaves no object here if it has done everything itself.
        self.flush(base);
        let args = [self.machine, self.address(self.place(base))];
        let failed = self.call_helper(runtime::destroyed as *const (), &args);
        self.guard_against(failed, Cause::Guard);
        self.state.objects.clear();
    }

    pub fn general(&mut self, pc: Pc) {
        self.call_out(false);
        if let Op::Return { .. } = self.call().function.code.ops[pc as usize] {
            self.builder.ins().jump(self.left, &[]);
            self.is_reachable = false;
        }
    }

    pub fn call_method(
        &mut self,
        base: Reg,
        object: Reg,
        cache: &InlineCache,
    ) -> Result<(), Refusal> {
        let known = self.known(object);
        self.dispatch(&known, cache, |this, method| {
            this.check_slots_for(base, method);
            this.write(base, Tag::Object, known.handle);
            this.call_script(base, method)
        })
    }
}
