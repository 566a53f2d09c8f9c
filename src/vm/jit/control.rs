//! Translating a function's instructions in order: jumps, merges, loops and returns.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::ir::{self, Block, BlockArg, InstBuilder};

use super::Refusal;
use super::registers::{SsaValue, State, fits_a_register};
use super::runtime::{self, Cause};
use super::translate::Translator;
use crate::compile::{Op, Operand, Pc, Slot};
use crate::syntax::Tag;
use crate::value::Result;
use crate::vm::typed::{Instr, Line, Reg, To};

/// A way into a place that lies ahead. Its block is filled once all the ways are known.
pub struct Edge {
    block: Block,
    state: State,
}

struct LoopHead {
    block: Block,
    /// The slots that the loop changes, which are the block's parameters.
    carried: Vec<(Slot, Tag)>,
}

/// The jumps of one call.
#[derive(Default)]
pub struct Flow {
    ahead: BTreeMap<Pc, Vec<Edge>>,
    heads: BTreeMap<Pc, LoopHead>,
    returns: Vec<Edge>,
}

impl Translator<'_> {
    /// Translates the innermost call. If it is inlined, this gives the ways by which it returns.
    pub fn lines_from(&mut self, first: usize) -> Result<Vec<Edge>, Refusal> {
        let (body, depth) = (self.call().body.clone(), self.calls.len() - 1);
        self.need(depth, self.call().offset, self.call().function.tiers.typed.frame_size());
        let mut flow = Flow::default();
        let mut rest = &body.core[first..];
        while let Some(line) = rest.split_off_first() {
            self.calls[depth].line = line.clone();
            let is_label = matches!(line.instr, Instr::Label { .. });
            if is_label || self.is_reachable {
                let ends_operation = rest.first().is_none_or(|next| next.last != line.last);
                let live = (ends_operation && !is_label).then_some(line.live);
                self.instruction(&mut flow, line.instr, live, &mut rest)?;
                self.forget_dead(live);
            }
        }
        Ok(flow.returns)
    }

    /// Records that the unit uses a frame this far above its own, with `size` slots from `offset`
    /// on.
    pub fn need(&mut self, depth: usize, offset: Slot, size: usize) {
        self.plan.frames = self.plan.frames.max(depth);
        self.plan.slots = self.plan.slots.max(offset + size as Slot);
    }

    /// At the end of an operation, drops the temporaries that nothing will read.
    fn forget_dead(&mut self, live: Option<u64>) {
        let Some(live) = live else { return };
        let (offset, code) = (self.call().offset, &self.call().function.code);
        let (first, scratch) = (offset + code.locals.len() as Slot, offset + code.frame_size);
        self.state.slots.retain(|&slot, _| {
            slot < first || (slot < scratch && live.checked_shr(slot - first).unwrap_or(1) & 1 == 1)
        });
    }

    pub fn jump_if(
        &mut self,
        flow: &mut Flow,
        condition: ir::Value,
        when: bool,
        to: To,
        live: Option<u64>,
    ) -> Result<(), Refusal> {
        let (next, state) = (self.builder.create_block(), self.state.clone());
        self.branch(condition, !when, next);
        self.jump(flow, to, live)?;
        self.go_on_in(next, state);
        Ok(())
    }

    pub fn go_on_in(&mut self, block: Block, state: State) {
        self.builder.switch_to_block(block);
        (self.state, self.is_reachable) = (state, true);
    }

    pub fn jump(&mut self, flow: &mut Flow, to: To, live: Option<u64>) -> Result<(), Refusal> {
        // A line counts what the next operations release as dead, which it is not where a jump
        // goes.
        let ops = &self.call().function.code.ops;
        let is_exact =
            !matches!(ops.get(self.call().line.last as usize + 1), Some(Op::Release { .. }));
        self.forget_dead(live.filter(|_| is_exact));
        let (to, depth) = (to as Pc, self.calls.len() - 1);
        if to > self.call().line.last {
            flow.ahead.entry(to).or_default().push(self.edge());
        } else if let Some(head) = flow.heads.get(&to) {
            self.jump_to_head(head);
        } else {
            // The unit starts within this loop, which gets a unit of its own if it is hot.
            let line = std::mem::replace(&mut self.calls[depth].line, Line::start_of(to));
            self.leave(Cause::NoFault);
            self.calls[depth].line = line;
        }
        Ok(())
    }

    /// Ends the current block with a jump to somewhere ahead.
    pub fn edge(&mut self) -> Edge {
        let block = self.builder.create_block();
        self.builder.ins().jump(block, &[]);
        self.is_reachable = false;
        Edge { block, state: std::mem::take(&mut self.state) }
    }

    pub fn label(&mut self, flow: &mut Flow, pc: Pc, rest: &[Line]) {
        if let Some(mut edges) = flow.ahead.remove(&pc) {
            if self.is_reachable {
                edges.push(self.edge());
            }
            self.merge(edges);
        }
        let goes_back = |line: &&Line| { line.instr }.to_mut().is_some_and(|to| *to == pc as To);
        if self.is_reachable
            && self.call().body.temporaries_at(pc).is_some()
            && let Some(end) = rest.iter().rfind(goes_back)
        {
            flow.heads.insert(pc, self.start_loop(pc, end.last));
            self.poll();
        }
    }

    /// Goes on where several ways meet, with what holds on all of them.
    pub fn merge(&mut self, mut edges: Vec<Edge>) {
        if edges.len() <= 1 {
            edges.pop().into_iter().for_each(|edge| self.go_on_in(edge.block, edge.state));
            return;
        }
        let block = self.builder.create_block();
        let first_temporary = self.slot(Reg::of(self.call().function.code.locals.len() as Slot));
        let mut merged = State { slots: BTreeMap::new(), ..edges[0].state.clone() };
        merged.entries.retain(|it| edges.iter().all(|edge| edge.state.entries.contains(it)));
        merged.objects.retain(|it| edges.iter().all(|edge| edge.state.objects.contains(it)));
        let mut passed = Vec::new();
        let slots: BTreeSet<Slot> =
            edges.iter().flat_map(|it| it.state.slots.keys()).copied().collect();
        for slot in slots {
            let found: Vec<_> = edges.iter().filter_map(|it| it.state.slots.get(&slot)).collect();
            let (sample, is_dirty) = (&found[0].0, found.iter().any(|it| it.1));
            let is_everywhere = found.len() == edges.len();
            // A local has one type, so it can be loaded on the ways that do not have it.
            let can_be_loaded = slot < first_temporary && fits_a_register(sample.tag);
            if is_everywhere && found.iter().all(|it| it.0 == *sample) {
                merged.slots.insert(slot, (sample.clone(), is_dirty));
            } else if is_dirty
                && (is_everywhere || can_be_loaded)
                && found.iter().all(|it| it.0.is_like(sample))
            {
                merged.slots.insert(slot, (self.parameters_like(block, sample), true));
                passed.push((slot, sample.tag));
            }
        }
        for edge in edges {
            self.go_on_in(edge.block, edge.state);
            self.flush_unless(|slot| merged.slots.contains_key(&slot));
            self.jump_with(block, &passed);
        }
        self.go_on_in(block, merged);
    }

    fn parameters_like(&mut self, block: Block, sample: &SsaValue) -> SsaValue {
        let parameter = |&part| {
            let ty = self.builder.func.dfg.value_type(part);
            self.builder.append_block_param(block, ty)
        };
        SsaValue { tag: sample.tag, parts: sample.parts.iter().map(parameter).collect() }
    }

    fn jump_with(&mut self, block: Block, slots: &[(Slot, Tag)]) {
        let parts = slots.iter().flat_map(|&(slot, tag)| self.held_in(slot, tag).parts);
        let args: Vec<BlockArg> = parts.map(BlockArg::from).collect();
        self.builder.ins().jump(block, &args);
        self.is_reachable = false;
    }

    /// Puts the locals that a loop uses in registers, and everything else in memory.
    fn start_loop(&mut self, pc: Pc, last: Pc) -> LoopHead {
        let call = self.call().clone();
        let code = &call.function.code;
        let local = |slot: Slot| {
            let tag = Tag::of(code.locals.get(slot as usize)?.1);
            fits_a_register(tag).then_some((call.offset + slot, tag))
        };
        let (mut read, mut carried) = (BTreeSet::new(), BTreeSet::new());
        for op in &code.ops[pc as usize..=last as usize] {
            carried.extend(op.result().and_then(local));
            op.for_each_operand(code, |operand| {
                if let Operand::Slot(slot) = operand {
                    read.extend(local(slot));
                }
            });
        }
        // A vector may be changed in place, and an int temporary counts for a `foreach`.
        carried.extend(read.iter().filter(|(_, tag)| *tag == Tag::Vector));
        let temporaries = call.body.temporaries_at(pc).unwrap_or_default().iter();
        let counters = temporaries.filter(|(_, ty)| Tag::of(*ty) == Tag::Int);
        carried.extend(counters.map(|(slot, _)| (call.offset + slot, Tag::Int)));

        let head =
            LoopHead { block: self.builder.create_block(), carried: carried.into_iter().collect() };
        for &(slot, tag) in read.iter().chain(&head.carried) {
            self.held_in(slot, tag);
        }
        let mut state = State::default();
        for (slot, (held, _)) in self.state.slots.clone() {
            if head.carried.contains(&(slot, held.tag)) {
                state.slots.insert(slot, (self.parameters_like(head.block, &held), true));
            } else if read.contains(&(slot, held.tag)) {
                state.slots.insert(slot, (held, false));
            }
        }
        self.jump_to_head(&head);
        self.go_on_in(head.block, state);
        head
    }

    fn jump_to_head(&mut self, head: &LoopHead) {
        self.flush_unless(|slot| head.carried.iter().any(|it| it.0 == slot));
        self.jump_with(head.block, &head.carried);
    }

    pub fn return_value(&mut self, flow: &mut Flow, tag: Tag, src: Reg) {
        let result = Reg(0);
        // One that holds a reference is in its place already.
        if tag < Tag::FIRST_COUNTED {
            let held = if tag == Tag::Void { SsaValue::void() } else { self.held(src, tag) };
            self.hold(result, held);
        }
        self.state.forget_from(self.slot(result) + 1);
        if self.calls.len() > 1 {
            flow.returns.push(self.edge());
        } else {
            self.flush(result);
            self.return_outcome(runtime::WENT_ON);
            self.is_reachable = false;
        }
    }
}
