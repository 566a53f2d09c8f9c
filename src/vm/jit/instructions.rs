//! The one place where each core instruction is turned into machine code.

use cranelift_codegen::ir::{self, InstBuilder};

use super::Refusal;
use super::calls::Callee;
use super::control::Flow;
use super::registers::{Place, SsaValue};
use super::runtime::{self, Cause};
use super::translate::{Region, Translator};
use crate::syntax::Tag;
use crate::vm::typed::{Instr, Line};

impl Translator<'_> {
    /// `live` is given at the end of an operation. `rest` are the lines that follow, some of which
    /// it may take too.
    pub fn instruction(
        &mut self,
        flow: &mut Flow,
        instr: Instr,
        live: Option<u64>,
        rest: &mut &[Line],
    ) -> Result<(), Refusal> {
        use Instr::*;
        let mut jump_when =
            |this: &mut Self, condition: ir::Value, when, to| match this.selectable(to, rest) {
                Some(skipped) => {
                    *rest = &rest[skipped.len()..];
                    this.select(flow, condition, when, skipped)
                }
                None => this.jump_if(flow, condition, when, to, live),
            };
        match instr {
            Label { pc } => self.label(flow, pc, rest),
            Trap => self.leave(Cause::Guard),
            General { pc } => self.general(pc),
            Expect { tag, reg, detail } => self.expect(tag, reg, detail),

            Jump { to } => self.jump(flow, to, live)?,
            JumpBool { when, reg, to } => {
                let condition = self.read(reg, Tag::Bool);
                jump_when(self, condition, when, to)?;
            }
            JumpInt { op, a, b, to } => {
                let condition = self.compare(op, Tag::Int, a, b);
                jump_when(self, condition, true, to)?;
            }
            JumpFloat { op, when, a, b, to } => {
                let condition = self.compare(op, Tag::Float, a, b);
                jump_when(self, condition, when, to)?;
            }
            GeneralJump { to, .. } => {
                let has_jumped = self.call_out(true);
                jump_when(self, has_jumped, true, to)?;
            }
            NextElement { tag, dst, state, exit, .. } => {
                let is_within = self.has_next_element(tag, state);
                self.jump_if(flow, is_within, false, exit, None)?;
                self.next_element(tag, dst, state);
            }
            NextObject { dst, state, exit, .. } => {
                let object = self.next_object(state);
                self.jump_if(flow, object, false, exit, None)?;
                self.write(dst, Tag::Object, object);
            }
            NextEntry { state, .. } => {
                (2..4).for_each(|position| self.forget(state.plus(position)));
                self.step();
            }
            NextInSet { dst, set } => self.next_in_set(dst, set),
            Return { tag, src } => self.return_value(flow, tag, src),

            LoadWord { tag, dst, bits } => self.load_word(tag, dst, bits),
            LoadConstant { tag, dst, value } => {
                let pointer = self.pointer(value);
                self.fetch(dst, tag, Place { pointer, offset: 0, region: Region::Values });
            }
            Move { tag, dst, src } => {
                let held = if tag == Tag::Void { SsaValue::void() } else { self.held(src, tag) };
                self.hold(dst, held);
            }
            Share { tag, dst, src } => self.share(tag, dst, src),
            Take { dst, src } => self.take(dst, src),
            Release { reg } => self.release(reg),

            MakeRecord { base, pool } => self.make_record(base, &self.pinned(pool)),
            CopyRecord { may_reuse, dst, src, pool } => {
                self.copy_record(may_reuse, dst, src, &self.pinned(pool))
            }
            AssignRecord { dst, src, pool, .. } => self.assign_record(dst, src, &self.pinned(pool)),
            CheckHeld { reg } => self.check_held(reg),
            Recycle { reg, pool } => self.recycle_record(reg, &self.pinned(pool)),

            Unary { op, dst, a } => self.unary(op, dst, a),
            Int { op, dst, a, b } => self.binary(op, Tag::Int, dst, a, b),
            Float { op, dst, a, b } => self.binary(op, Tag::Float, dst, a, b),
            Vector { op, dst, a, b } => self.binary(op, Tag::Vector, dst, a, b),
            Pick { op, tag, dst, a, b } => self.pick(op, tag, dst, a, b),
            OfFloat { dst, a, function } => self.of_float(dst, a, function),
            Dot { dst, a, b } => self.dot(dst, a, b),
            MakeVector { dst, x, y, z } => {
                let zero = self.lanes([0; 4]);
                let set = |vector, (axis, src)| self.with_axis(vector, axis, src);
                let vector = (0..).zip([x, y, z]).fold(zero, set);
                self.write(dst, Tag::Vector, vector);
            }
            GetAxis { axis, dst, vector } => {
                let vector = self.read(vector, Tag::Vector);
                let number = self.builder.ins().extractlane(vector, axis + 1);
                self.write(dst, Tag::Float, number);
            }
            SetAxis { axis, vector, src } => {
                let old = self.read(vector, Tag::Vector);
                let new = self.with_axis(old, axis, src);
                self.write(vector, Tag::Vector, new);
            }
            SameObject { dst, a, b } => {
                let (a, b) = (self.read(a, Tag::Object), self.read(b, Tag::Object));
                let is_same = self.is_same_object(a, b);
                self.write(dst, Tag::Bool, is_same);
            }
            SameText { dst, a, b } => self.same_text(dst, a, b),
            Concat { dst, a, b } => self.concat(dst, a, b),

            GetGlobal { tag, dst, global } => {
                let place = self.global(global);
                self.fetch(dst, tag, place);
            }
            SetGlobal { tag, src, global } => {
                let place = self.global(global);
                self.assign(place, tag, src);
            }
            GetField { tag, dst, object, cache } => {
                let place = self.member(object, &self.pinned(cache));
                self.fetch(dst, tag, place);
            }
            SetField { tag, src, object, cache } => {
                let place = self.member(object, &self.pinned(cache));
                self.assign(place, tag, src);
            }
            DeclareField { tag, src, object, cache } => {
                self.declare(tag, src, object, &self.pinned(cache))
            }
            CheckCache { object, cache } => _ = self.probe_cache(object, &self.pinned(cache)),
            Bind { tag, dst, object, name } => {
                let parts = [self.int(name.0.cast_signed()), self.read(object, Tag::Object)];
                self.hold(dst, SsaValue { tag, parts: parts.into() });
            }
            Peek { tag, dst, object, site } => {
                self.at_fixed_place(object, &self.pinned(site), Some((dst, tag)), |this, place| {
                    let word = this.load(
                        if tag == Tag::Float { ir::types::F32 } else { ir::types::I32 },
                        place,
                    );
                    this.write(dst, tag, word);
                })
            }
            Poke { tag, src, object, site } => {
                self.at_fixed_place(object, &self.pinned(site), None, |this, place| {
                    let word = this.read(src, tag);
                    this.store(word, place);
                })
            }
            GetPart { tag, position, dst, record, layout } => {
                let place = self.part(record, position, layout);
                self.fetch(dst, tag, place);
            }
            SetPart { tag, position, src, record, layout } => {
                let place = self.part(record, position, layout);
                self.assign(place, tag, src);
            }
            GetWord { tag, dst, array, index } | GetItem { tag, dst, array, index } => {
                self.check_index(tag, array, index);
                self.get_element(tag, dst, array, index);
            }
            SetWord { tag, src, array, index } => {
                self.check_index(tag, array, index);
                let (word, place) = (self.read(src, tag), self.element(tag, array, index));
                self.store(word, place);
            }
            SetItem { tag, src, array, index } => {
                self.check_index(tag, array, index);
                let place = self.element(tag, array, index);
                self.assign(place, tag, src);
            }
            Push { tag, src, array } => self.push(tag, src, array),
            GetEntry { tag, dst, table, key, detail } => {
                self.get_entry(tag, detail, dst, table, key)
            }
            SetEntry { tag, declares, src, table, key } => {
                self.set_entry(tag, declares, src, table, key)
            }
            HasEntry { dst, table, key } => self.has_entry(dst, table, key),

            Call { base, function } => {
                let returns =
                    self.call_script(base, Callee::Known(function.expose_provenance()))?;
                self.merge(returns);
            }
            CallMethod { base, object, cache } => {
                self.call_method(base, object, &self.pinned(cache))?
            }
            CallNative { .. } => _ = self.call_out(false),
            CallLeaf { base, site } => self.call_leaf(base, &self.pinned(site)),
            CallFound { base, src, site } => self.call_found(base, src, &self.pinned(site))?,
            Create { base, site } => self.create(base, &self.pinned(site))?,
            Created { base } => {
                self.release(base.plus(1));
                let args = [self.machine, self.read(base, Tag::Object)];
                self.call_helper(runtime::created as *const (), &args);
            }
            Destroy { base, object, cache } => self.destroy(base, object, &self.pinned(cache))?,
            Destroyed { base } => self.destroyed(base),

            crate::vm::typed::interpreter_only!() => return Err(Refusal::of(instr)),
        }
        Ok(())
    }
}
