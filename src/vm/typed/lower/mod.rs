//! The specialiser: one pass over a function's bytecode that tracks the type in each temporary,
//! and picks typed instructions. An operation that it has none for stays general.

mod accessors;
mod calls;
mod parts;
mod records;
mod values;

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::caches::{InlineCache, Query, shared_cache};
use super::instr::{Instr, MOST_SLOTS, Reg, SCRATCH, fetched_tag};
use super::records::record_pool;
use super::roles::{ENDS_BORROWS, WRITES};
use super::sites::Pins;
use crate::compile::{Code, Op, Operand, Pc, Slot};
use crate::objects::ShapeId;
use crate::syntax::{Tag, Type};
use crate::value::{Domain, Value, unary_type};
use crate::vm::Runtime;
use crate::vm::stack::{Feedback, Function, Site};

/// The temporaries that are borrowed, with their real tags.
pub type Borrowed = SmallVec<[(Reg, Tag); 2]>;

/// A typed instruction, with what is known about its surroundings.
#[derive(Clone)]
pub struct Line {
    pub instr: Instr,
    /// The operation to run after deoptimising.
    pub resume: Pc,
    /// The last operation that it is a part of.
    pub last: Pc,
    /// What was borrowed when the operation `resume` began.
    pub borrowed: Borrowed,
    /// Which of the first 64 temporaries are used later, as bits.
    pub live: u64,
    /// Whether its operation has had no effect before it.
    pub is_restartable: bool,
}

impl Line {
    /// One that does nothing, where an operation starts and nothing is borrowed.
    pub fn start_of(pc: Pc) -> Line {
        let (instr, borrowed) = (Instr::Label { pc }, Borrowed::new());
        Line { instr, resume: pc, last: pc, borrowed, live: u64::MAX, is_restartable: true }
    }
}

/// A function in core instructions.
pub struct Lowered {
    pub lines: Vec<Line>,
    /// The loops, each with the types that its temporaries must hold on entry.
    pub loops: Vec<(Pc, Vec<(Slot, Type)>)>,
    /// Whatever the instructions point to.
    pub pins: Pins,
    pub first_temporary: Slot,
    pub first_scratch: Slot,
    /// The slots above those, for copies of globals.
    pub promoted: std::ops::Range<Slot>,
}

impl Lowered {
    /// Whether nothing after a line reads what is in `reg` before it.
    pub fn is_spent_after(&self, line: &Line, reg: Reg) -> bool {
        let is_overwritten = { line.instr }.dst_mut().is_some_and(|dst| *dst == reg);
        match reg.slot().checked_sub(self.first_temporary) {
            _ if is_overwritten => true,
            _ if reg.slot() >= self.first_scratch => reg.slot() < self.promoted.start,
            Some(position) => position < 64 && line.live & 1 << position == 0,
            None => false,
        }
    }
}

/// A value in a register, ready for an instruction.
#[derive(Clone, Copy)]
pub struct Input {
    pub reg: Reg,
    pub ty: Type,
}

/// The type in each temporary that is in use.
type Temporaries = Vec<Option<Type>>;

pub struct Lowerer<'a> {
    pub vm: &'a mut Runtime,
    pub function: &'a Function,
    pub code: &'a Code,
    pub out: Lowered,
    pub pc: Pc,
    temporaries: Temporaries,
    borrowed: Borrowed,
    /// The temporaries that refer to a struct within a local.
    pub within_locals: SmallVec<[Slot; 2]>,
    /// False after a jump, a return or a trap, until the next label.
    is_reachable: bool,
    /// The temporaries at each place that is jumped to.
    arrivals: BTreeMap<Pc, Temporaries>,
    // The state of the operation being lowered.
    borrowed_before: Borrowed,
    scratch_used: u32,
    has_had_effect: bool,
    /// The references that it has taken, and must end.
    taken: SmallVec<[Input; 2]>,
}

pub fn lower(vm: &mut Runtime, function: &Function) -> Option<Lowered> {
    let code = &function.code;
    if code.frame_size > MOST_SLOTS {
        return None;
    }
    let (first_temporary, first_scratch) = (code.locals.len() as Slot, code.frame_size);
    let mut lowerer = Lowerer {
        vm,
        function,
        code,
        out: Lowered {
            lines: Vec::new(),
            loops: Vec::new(),
            pins: Pins::default(),
            first_temporary,
            first_scratch,
            promoted: first_scratch + SCRATCH..function.tiers.typed.frame_size() as Slot,
        },
        pc: 0,
        temporaries: Vec::new(),
        borrowed: Borrowed::new(),
        within_locals: SmallVec::new(),
        is_reachable: true,
        arrivals: BTreeMap::new(),
        borrowed_before: Borrowed::new(),
        scratch_used: 0,
        has_had_effect: false,
        taken: SmallVec::new(),
    };
    (0..).zip(&code.ops).for_each(|(pc, &op)| lowerer.operation(pc, op));
    Some(lowerer.out)
}

impl Lowerer<'_> {
    fn operation(&mut self, pc: Pc, op: Op) {
        self.pc = pc;
        self.arrive(op);
        if !self.is_reachable {
            return;
        }
        let (first_line, live_before) = (self.out.lines.len(), self.live());
        let temporaries_before = self.temporaries.clone();
        self.start_operation();
        if self.has_never_run(op) {
            self.emit(Instr::Trap);
            self.is_reachable = false;
        } else if self.typed(op).filter(|()| self.scratch_used <= SCRATCH).is_none() {
            self.out.lines.truncate(first_line);
            (self.temporaries, self.borrowed) = (temporaries_before, self.borrowed_before.clone());
            self.start_operation();
            self.general(op);
        }
        if let Some(target) = op.target().filter(|&target| self.is_reachable && target > pc) {
            self.jump_forward(op, target);
        }
        self.is_reachable &= op.falls_through();
        let mut live_after = self.live();
        for later in &self.code.ops[pc as usize + 1..] {
            let Op::Release { slot } = later else { break };
            live_after &= !1u64.checked_shl(slot - self.out.first_temporary).unwrap_or(0);
        }
        if let Some((last, others)) = self.out.lines[first_line..].split_last_mut() {
            others.iter_mut().for_each(|line| line.live = live_before | live_after);
            last.live = live_after;
        }
    }

    fn start_operation(&mut self) {
        (self.borrowed_before, self.scratch_used, self.has_had_effect) =
            (self.borrowed.clone(), 0, false);
        self.taken.clear();
    }

    /// Merges what is known on each way to this operation.
    fn arrive(&mut self, op: Op) {
        let arrival = self.arrivals.remove(&self.pc);
        if arrival.is_none() && !(self.is_reachable && op == Op::Loop) {
            return;
        }
        if self.is_reachable {
            self.start_operation();
            self.own_borrowed();
        } else {
            self.temporaries.clear();
        }
        merge(&mut self.temporaries, &arrival.unwrap_or_default());
        self.borrowed.clear();
        self.within_locals.clear();
        self.is_reachable = true;
        self.start_operation();
        self.emit(Instr::Label { pc: self.pc });
        if op == Op::Loop {
            let held = (self.out.first_temporary..).zip(&self.temporaries);
            self.out
                .loops
                .push((self.pc, held.filter_map(|(slot, ty)| Some((slot, (*ty)?))).collect()));
        }
    }

    fn jump_forward(&mut self, op: Op, target: Pc) {
        let mut temporaries = self.temporaries.clone();
        if let Op::Next { state, .. } = op {
            temporaries.truncate((state + 2 - self.out.first_temporary) as usize);
        }
        merge(self.arrivals.entry(target).or_default(), &temporaries);
    }

    fn live(&self) -> u64 {
        let in_use = self.temporaries.iter().take(64).enumerate().filter(|(_, ty)| ty.is_some());
        in_use.map(|(position, _)| 1 << position).sum()
    }

    pub fn feedback(&self) -> Feedback {
        Site { function: self.function, pc: self.pc }.feedback()
    }

    fn has_never_run(&self, op: Op) -> bool {
        let feedback = self.feedback();
        let needs_feedback = match op {
            Op::GetMember { holder, .. }
            | Op::SetMember { holder, .. }
            | Op::DeclareMember { holder, .. } => {
                matches!(self.type_of(holder), Type::Object)
            }
            Op::GetIndex { holder, .. } => self.type_of(holder) == Type::Table,
            Op::Call { .. }
            | Op::CallValue { .. }
            | Op::CallMethod { .. }
            | Op::CallScoped { .. } => true,
            _ => false,
        };
        needs_feedback && feedback.ty.is_none()
    }

    /// Runs the operation as bytecode, and checks the type of its result if that has been steady.
    fn general(&mut self, op: Op) {
        let known = match op {
            Op::Move { src, .. } | Op::Snapshot { src, .. } => self.type_of(src),
            Op::Convert { ty, .. } | Op::Copy { ty, .. } | Op::Default { ty, .. } => ty,
            Op::Unary { op, src, .. } => {
                unary_type(op, self.type_of(src), &self.vm.symbols).unwrap_or(Type::Any)
            }
            Op::Binary { op, left, right, .. } => {
                Domain::of(op, self.type_of(left), self.type_of(right))
                    .map_or(Type::Any, |it| it.result(op))
            }
            Op::MakeVector { .. } => Type::Vector,
            Op::GetGlobal { global, .. } => self.vm.program.globals().info(global).global.ty,
            Op::Create { .. } => Type::Object,
            Op::Walk { src, .. } => self.type_of(src),
            _ => Type::Any,
        };
        self.emit(match op.target() {
            Some(to) => Instr::GeneralJump { pc: self.pc, to: to as i32 },
            None => Instr::General { pc: self.pc },
        });
        let code = self.code;
        op.for_each_operand(code, |operand| {
            if let Operand::Take(slot) = operand {
                self.forget(slot);
            }
        });
        match op {
            Op::Walk { state, .. } => {
                self.define(state, if known == Type::Int { Type::Object } else { known });
                self.define(
                    state + 1,
                    if known.element().is_some() { Type::Int } else { Type::Any },
                );
            }
            Op::Next { state, with_key: true, .. } => {
                let key = match self.type_of(Operand::Slot(state)) {
                    Type::Any => Type::Any,
                    Type::Table => Type::String,
                    _ => Type::Int,
                };
                self.define(state + 3, key);
            }
            _ => {}
        }
        if let Some(dst) = op.result() {
            self.define_checked(dst, known);
        }
    }

    /// Records that a slot holds a `known`, or checks for the type that it has had so far.
    pub fn define_checked(&mut self, dst: Slot, known: Type) {
        let seen = self.feedback().ty.filter(|&seen| known == Type::Any && seen != Type::Any);
        if let Some(ty) = seen {
            self.emit(Instr::Expect {
                tag: Tag::of(ty),
                reg: Reg::of(dst),
                detail: Tag::detail(ty),
            });
            if let Some(line) = self.out.lines.last_mut() {
                (line.resume, line.borrowed) = (self.pc + 1, Borrowed::new());
            }
        }
        self.define(dst, seen.unwrap_or(known));
    }

    pub fn emit(&mut self, mut instr: Instr) {
        if instr.may(ENDS_BORROWS) {
            self.own_borrowed();
        }
        let (borrowed, is_restartable) = (self.borrowed_before.clone(), !self.has_had_effect);
        self.out.lines.push(Line {
            instr,
            resume: self.pc,
            last: self.pc,
            borrowed,
            live: u64::MAX,
            is_restartable,
        });
        let writes_frame = instr.dst_mut().is_some_and(|dst| dst.slot() < self.out.first_scratch);
        self.has_had_effect |= writes_frame || instr.may(WRITES) || instr.may(ENDS_BORROWS);
    }

    /// Makes each borrowed temporary a real reference.
    pub fn own_borrowed(&mut self) {
        for (reg, tag) in std::mem::take(&mut self.borrowed) {
            self.emit(Instr::Share { tag, dst: reg, src: reg });
        }
    }

    /// A register of the operation's own. What is put in it must be read by just one instruction.
    pub fn scratch(&mut self) -> Reg {
        self.scratch_used += 1;
        Reg::of(self.out.first_scratch + (self.scratch_used - 1).min(SCRATCH - 1))
    }

    /// Frees the scratch registers, once all that was put in them has been read.
    pub fn reuse_scratch(&mut self) {
        if self.scratch_used <= SCRATCH {
            self.scratch_used = 0;
        }
    }

    /// Keeps something alive for as long as the code, and returns its address.
    pub fn keep<T: Any>(&mut self, value: T) -> *const T {
        self.out.pins.pin(Rc::new(value))
    }

    /// The cache for a query, if the shape that the site last met has an entry in it.
    pub fn inline_cache(
        &mut self,
        query: Query,
        shape: Option<ShapeId>,
    ) -> Option<*const InlineCache> {
        shared_cache(self.vm, query, shape).map(|cache| self.out.pins.pin(cache))
    }

    pub fn callee(&mut self, function: &Rc<Function>) -> *const Function {
        std::ptr::with_exposed_provenance(self.vm.typed.pin_callee(function))
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Constant(index) => self.code.constants[index as usize].ty(),
            Operand::Slot(slot) | Operand::Take(slot) => match slot
                .checked_sub(self.out.first_temporary)
            {
                Some(position) => {
                    self.temporaries.get(position as usize).copied().flatten().unwrap_or(Type::Any)
                }
                None => self.code.locals[slot as usize].1,
            },
        }
    }

    pub fn is_in_use(&self, slot: Slot) -> bool {
        let position = slot.checked_sub(self.out.first_temporary);
        position.is_none_or(|at| self.temporaries.get(at as usize).is_some_and(Option::is_some))
    }

    pub fn is_borrowed(&self, slot: Slot) -> bool {
        self.borrowed.iter().any(|(reg, _)| reg.slot() == slot)
    }

    pub fn define(&mut self, slot: Slot, ty: Type) {
        self.within_locals.retain(|other| *other != slot);
        if let Some(position) = slot.checked_sub(self.out.first_temporary) {
            self.temporaries.resize(self.temporaries.len().max(position as usize + 1), None);
            self.temporaries[position as usize] = Some(ty);
        }
    }

    pub fn forget(&mut self, slot: Slot) {
        self.borrowed.retain(|(reg, _)| reg.slot() != slot);
        self.within_locals.retain(|other| *other != slot);
        let position = slot.checked_sub(self.out.first_temporary);
        position.and_then(|at| self.temporaries.get_mut(at as usize)).map(Option::take);
        while self.temporaries.pop_if(|ty| ty.is_none()).is_some() {}
    }

    /// An operand in a register. `None` if its type is unknown.
    pub fn input(&mut self, operand: Operand) -> Option<Input> {
        let ty = Some(self.type_of(operand)).filter(|&ty| ty != Type::Any)?;
        let reg = match operand {
            Operand::Slot(slot) => Reg::of(slot),
            Operand::Take(slot) => {
                if !ty.is_plain() && !self.is_borrowed(slot) {
                    self.taken.push(Input { reg: Reg::of(slot), ty });
                }
                self.forget(slot);
                Reg::of(slot)
            }
            Operand::Constant(index) => {
                let dst = self.scratch();
                self.load(dst, &self.code.constants[index as usize]);
                dst
            }
        };
        Some(Input { reg, ty })
    }

    /// Loads a value that outlives the code. One that is not plain is borrowed.
    pub fn load(&mut self, dst: Reg, value: &Value) {
        let tag = fetched_tag(value.ty());
        self.emit(match *value {
            Value::Void => Instr::LoadWord { tag, dst, bits: 0 },
            Value::Int(number) => Instr::LoadWord { tag, dst, bits: number.cast_unsigned() },
            Value::Float(number) => Instr::LoadWord { tag, dst, bits: number.to_bits() },
            Value::Bool(truth) => Instr::LoadWord { tag, dst, bits: truth.into() },
            _ => Instr::LoadConstant { tag, dst, value },
        });
    }

    /// Ends the references that the operation's inputs held.
    pub fn release_taken(&mut self) {
        while let Some(input) = self.taken.pop() {
            self.release(input);
        }
    }

    pub fn release(&mut self, Input { reg, ty }: Input) {
        let pool = record_pool(self.vm, ty).map(|pool| self.out.pins.pin(pool));
        self.emit(pool.map_or(Instr::Release { reg }, |pool| Instr::Recycle { reg, pool }));
    }

    /// Has the caller see to a reference that an input held.
    pub fn claim_taken(&mut self, reg: Reg) -> bool {
        let position = self.taken.iter().position(|taken| taken.reg == reg);
        position.map(|position| self.taken.remove(position)).is_some()
    }

    /// Emits the instruction that gives the operation's result, and finishes the operation.
    /// A result that is not plain is borrowed.
    pub fn result(&mut self, dst: Slot, ty: Type, instr: impl FnOnce(Reg) -> Instr) -> Option<()> {
        let (reg, tag) = (Reg::of(dst), Tag::of(ty));
        if self.taken.is_empty() {
            self.emit(instr(reg));
            self.borrowed.extend((!ty.is_plain()).then_some((reg, tag)));
        } else {
            let held = self.scratch();
            self.emit(instr(held));
            if !ty.is_plain() {
                self.emit(Instr::Share { tag, dst: held, src: held });
            }
            self.release_taken();
            self.emit(if ty.is_plain() {
                Instr::Move { tag, dst: reg, src: held }
            } else {
                Instr::Take { dst: reg, src: held }
            });
        }
        self.define(dst, ty);
        Some(())
    }

    /// Emits the instruction that is the operation's effect, and finishes the operation.
    pub fn effect(&mut self, instr: Instr) -> Option<()> {
        self.emit(instr);
        self.release_taken();
        Some(())
    }
}

fn merge(into: &mut Temporaries, other: &[Option<Type>]) {
    into.resize(into.len().max(other.len()), None);
    for (known, &other) in into.iter_mut().zip(other) {
        *known = match (*known, other) {
            (Some(one), Some(other)) if one != other => Some(Type::Any),
            (one, other) => one.or(other),
        };
    }
}
