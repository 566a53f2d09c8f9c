//! Typed instructions for moves, conversions, operators and jumps.

use super::{Input, Lowerer};
use crate::compile::{Op, Operand, Pc, Slot};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::{Tag, Type};
use crate::value::{Domain, Value, Vec3};
use crate::vm::typed::instr::{Instr, Reg, Unary, fetched_tag};

impl Lowerer<'_> {
    /// `None` if the operation has to stay general.
    pub fn typed(&mut self, op: Op) -> Option<()> {
        match op {
            Op::Enter => self.code.defaulted.iter().try_for_each(|&slot| self.default(slot)),
            Op::Loop => Some(()),
            Op::Jump { to } => self.effect(Instr::Jump { to: to as i32 }),
            Op::JumpIf { condition, when, to } => {
                let condition = self.input(condition)?;
                let reg = self.coerce(condition, Type::Bool)?.reg;
                self.effect(Instr::JumpBool { when, reg, to: to as i32 })
            }
            Op::JumpCompare { op, left, right, when, to } => {
                self.jump_compare(op, left, right, when, to)
            }
            Op::Move { dst, src } if self.type_of(src) == Type::Any => {
                let Operand::Take(slot) = src else { return None };
                self.emit(Instr::Take { dst: Reg::of(dst), src: Reg::of(slot) });
                self.forget(slot);
                self.define(dst, Type::Any);
                Some(())
            }
            Op::Snapshot { dst, src } => match self.type_of(src) {
                ty @ Type::Struct(_) => self.record_operation(Op::Copy { dst, src, ty }),
                ty => self.convert(dst, src, ty),
            },
            Op::Move { dst, src } => self.convert(dst, src, self.type_of(src)),
            Op::Convert { dst, src, ty } => self.convert(dst, src, ty),
            Op::Copy { dst, src, .. }
                if !self.type_of(src).is_container()
                    && op == (Op::Copy { dst, src, ty: Type::Any }) =>
            {
                self.convert(dst, src, self.type_of(src))
            }
            Op::Copy { ty: Type::Struct(_), .. }
            | Op::Assign { ty: Type::Struct(_), .. }
            | Op::Default { ty: Type::Struct(_), .. } => self.record_operation(op),
            Op::Release { slot } => {
                let needs_release = self.is_in_use(slot)
                    && !self.is_borrowed(slot)
                    && !self.type_of(Operand::Slot(slot)).is_plain();
                let held = Input { reg: Reg::of(slot), ty: self.type_of(Operand::Slot(slot)) };
                self.forget(slot);
                needs_release.then(|| self.release(held));
                Some(())
            }
            Op::Unary { op, dst, src } => self.unary(op, dst, src),
            Op::Binary { op, dst, left, right } => self.binary(op, dst, left, right),
            Op::MakeVector { dst, axes } => {
                let &[x, y, z] = self.code.operands(axes) else { return None };
                let (x, y, z) = (self.input(x)?.reg, self.input(y)?.reg, self.input(z)?.reg);
                self.result(dst, Type::Vector, |dst| Instr::MakeVector { dst, x, y, z })
            }
            Op::Return { src } => self.return_value(src),
            Op::GetGlobal { dst, global } => self.get_global(dst, global),
            Op::SetGlobal { .. } => self.part_operation(op),
            // These always stay general.
            Op::Copy { .. }
            | Op::Assign { .. }
            | Op::Default { .. }
            | Op::Grow { .. }
            | Op::SizeGlobal { .. }
            | Op::DestroyLocals => None,
            _ if self.feedback().keeps_exiting() => None,
            Op::Call { .. }
            | Op::CallPart { .. }
            | Op::CallScoped { .. }
            | Op::CallMethod { .. }
            | Op::CallValue { .. }
            | Op::CallHandler { .. }
            | Op::Create { .. }
            | Op::Created { .. }
            | Op::Destroy { .. }
            | Op::Destroyed { .. } => self.call_operation(op),
            Op::GetMember { .. }
            | Op::SetMember { .. }
            | Op::DeclareMember { .. }
            | Op::Initialize { .. }
            | Op::GetIndex { .. }
            | Op::SetIndex { .. }
            | Op::DeclareEntry { .. }
            | Op::Append { .. }
            | Op::Walk { .. }
            | Op::Next { .. } => self.part_operation(op),
        }
    }

    fn default(&mut self, slot: Slot) -> Option<()> {
        let ty = self.code.locals[slot as usize].1;
        if ty.is_container() {
            return self.default_record(slot, ty);
        }
        let (zero, dst) = (Value::zero(ty, &self.vm.heap).ok()?, Reg::of(slot));
        self.load_owned(dst, zero);
        Some(())
    }

    /// Loads a constant that the code does not have, as a real reference if it is a string.
    pub fn load_owned(&mut self, dst: Reg, value: Value) {
        let (tag, is_plain) = (Tag::of(value.ty()), value.ty().is_plain());
        match value.ty().is_word() {
            true => self.load(dst, &value),
            false => {
                let (tag, value) = (fetched_tag(value.ty()), self.keep(value));
                self.emit(Instr::LoadConstant { tag, dst, value });
            }
        }
        if !is_plain {
            self.emit(Instr::Share { tag, dst, src: dst });
        }
    }

    pub fn constant(&mut self, value: Value) -> Reg {
        let dst = self.scratch();
        self.load_owned(dst, value);
        dst
    }

    /// An operand as a `ty`, where that takes no more than an instruction or two.
    pub fn input_as(&mut self, operand: Operand, ty: Type) -> Option<Input> {
        if let (Operand::Constant(index), Type::Float) = (operand, ty)
            && let Value::Int(number) = self.code.constants[index as usize]
        {
            return Some(Input { reg: self.constant(Value::Float(number as f32)), ty });
        }
        let input = self.input(operand)?;
        self.coerce(input, ty)
    }

    pub fn coerce(&mut self, input: Input, ty: Type) -> Option<Input> {
        let mut apply = |op, a| {
            let dst = self.scratch();
            self.emit(Instr::Unary { op, dst, a });
            dst
        };
        let reg = match (input.ty, ty) {
            _ if input.ty == ty => input.reg,
            (Type::Int, Type::Float) => apply(Unary::IntToFloat, input.reg),
            (Type::Float, Type::Int) => apply(Unary::FloatToInt, input.reg),
            (Type::Bool, Type::Int) => apply(Unary::BoolToInt, input.reg),
            (Type::Bool, Type::Float) => {
                let int = apply(Unary::BoolToInt, input.reg);
                apply(Unary::IntToFloat, int)
            }
            (Type::Object, Type::Int) => apply(Unary::ObjectId, input.reg),
            (Type::Object, Type::Bool) => apply(Unary::IsAlive, input.reg),
            (Type::Int | Type::Float, Type::Bool) => {
                let (op, a) = (BinaryOp::NotEqual, input.reg);
                let (b, dst) =
                    (self.constant(Value::zero(input.ty, &self.vm.heap).ok()?), self.scratch());
                self.emit(if input.ty == Type::Int {
                    Instr::Int { op, dst, a, b }
                } else {
                    Instr::Float { op, dst, a, b }
                });
                dst
            }
            _ => return None,
        };
        Some(Input { reg, ty })
    }

    fn convert(&mut self, dst: Slot, src: Operand, ty: Type) -> Option<()> {
        let input = self.input_as(src, ty)?;
        self.place(Reg::of(dst), input);
        self.define(dst, ty);
        Some(())
    }

    /// Puts a value in a register, as a real reference if it is not plain.
    pub fn place(&mut self, dst: Reg, Input { reg: src, ty }: Input) {
        let is_owned = self.claim_taken(src);
        match Tag::of(ty) {
            _ if src == dst && (is_owned || ty.is_plain()) => {}
            tag if ty.is_plain() => self.emit(Instr::Move { tag, dst, src }),
            _ if is_owned => self.emit(Instr::Take { dst, src }),
            tag => self.emit(Instr::Share { tag, dst, src }),
        }
    }

    fn return_value(&mut self, src: Operand) -> Option<()> {
        // A struct is copied on its way out.
        if matches!(self.type_of(src), Type::Struct(_)) && !self.function.returns_stored_value() {
            self.unshare_result(src)?;
        }
        let mut result = self.input(src)?;
        let holds_reference = |it: &Self, slot| {
            it.is_in_use(slot)
                && !it.is_borrowed(slot)
                && !it.type_of(Operand::Slot(slot)).is_plain()
        };
        let mut references: Vec<(Slot, Type)> = (0..self.out.first_scratch)
            .filter(|&slot| holds_reference(self, slot))
            .map(|slot| (slot, self.type_of(Operand::Slot(slot))))
            .collect();
        if references.len() > 16 {
            return None;
        }
        (self.out.first_temporary..self.out.first_scratch).for_each(|slot| self.forget(slot));
        if !result.ty.is_plain() {
            let first = Reg::of(0);
            // A struct that the result takes the place of is kept for reuse, like any other.
            if let (Type::Struct(_), Some(&(0, ty))) = (result.ty, references.first())
                && result.reg != first
            {
                self.release(Input { reg: first, ty });
            }
            match references.iter().position(|&(slot, _)| slot == result.reg.slot()) {
                Some(_) if result.reg == first => {}
                Some(position) => {
                    references.remove(position);
                    self.emit(Instr::Take { dst: first, src: result.reg });
                }
                None => self.place(first, result),
            }
            references.retain(|&(slot, _)| slot != 0);
            result.reg = first;
        }
        references
            .into_iter()
            .for_each(|(slot, ty)| self.release(Input { reg: Reg::of(slot), ty }));
        self.effect(Instr::Return { tag: Tag::of(result.ty), src: result.reg })
    }

    fn unary(&mut self, op: UnaryOp, dst: Slot, src: Operand) -> Option<()> {
        match (op, self.type_of(src)) {
            (UnaryOp::Not, _) => {
                let a = self.input_as(src, Type::Bool)?.reg;
                self.result(dst, Type::Bool, |dst| Instr::Unary { op: Unary::Not, dst, a })
            }
            (UnaryOp::Negate, Type::Float) => {
                let a = self.input(src)?.reg;
                self.result(dst, Type::Float, |dst| Instr::Unary { op: Unary::NegateFloat, dst, a })
            }
            (UnaryOp::Negate, Type::Vector) => {
                let (b, a) = (self.input(src)?.reg, self.constant(Value::Vector(Vec3::ZERO)));
                self.result(dst, Type::Vector, |dst| Instr::Vector {
                    op: BinaryOp::Subtract,
                    dst,
                    a,
                    b,
                })
            }
            (UnaryOp::Negate | UnaryOp::Complement, Type::Int) => {
                let op = if op == UnaryOp::Negate { BinaryOp::Multiply } else { BinaryOp::BitXor };
                let (a, b) = (self.input(src)?.reg, self.constant(Value::Int(-1)));
                self.result(dst, Type::Int, |dst| Instr::Int { op, dst, a, b })
            }
            _ => None,
        }
    }

    /// Both operands as a `ty`. A constant is loaded last, next to the instruction that uses it.
    fn pair(&mut self, left: Operand, right: Operand, ty: Type) -> Option<(Reg, Reg)> {
        if let Operand::Constant(_) = left {
            let b = self.input_as(right, ty)?.reg;
            return Some((self.input_as(left, ty)?.reg, b));
        }
        Some((self.input_as(left, ty)?.reg, self.input_as(right, ty)?.reg))
    }

    fn binary(&mut self, op: BinaryOp, dst: Slot, left: Operand, right: Operand) -> Option<()> {
        let types = (self.type_of(left), self.type_of(right));
        let domain = Domain::of(op, types.0, types.1)?;
        let ty = domain.result(op);
        if op.is_division() && self.feedback().keeps_exiting() {
            return None;
        }
        match (domain, types) {
            (Domain::Int, _) => {
                let (a, b) = self.pair(left, right, Type::Int)?;
                self.result(dst, ty, |dst| Instr::Int { op, dst, a, b })
            }
            (Domain::Float, _) => {
                let (a, b) = self.pair(left, right, Type::Float)?;
                self.result(dst, ty, |dst| Instr::Float { op, dst, a, b })
            }
            (Domain::Vector, _) if op.is_arithmetic() => {
                let (a, b) = self.pair(left, right, Type::Vector)?;
                self.result(dst, ty, |dst| Instr::Vector { op, dst, a, b })
            }
            (Domain::Scale, (first, _)) => {
                let (vector, by) =
                    if first == Type::Vector { (left, right) } else { (right, left) };
                let (a, b) = (self.input(vector)?.reg, self.input_as(by, Type::Float)?.reg);
                self.result(dst, ty, |dst| Instr::Vector { op, dst, a, b })
            }
            (Domain::Text, _) if op == BinaryOp::Add && !self.feedback().keeps_exiting() => {
                let ((a, b), held) = (self.pair(left, right, Type::String)?, Reg::of(dst));
                // The new string takes the place of whatever is there.
                self.claim_taken(held);
                self.define(dst, ty);
                self.effect(Instr::Concat { dst: held, a, b })
            }
            _ => {
                let is_same = self.same(op, left, right)?;
                if op == BinaryOp::Equal {
                    return self.result(dst, ty, is_same);
                }
                let a = self.scratch();
                self.emit(is_same(a));
                self.result(dst, ty, |dst| Instr::Unary { op: Unary::Not, dst, a })
            }
        }
    }

    /// The instruction for whether two strings or two objects are equal.
    fn same(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    ) -> Option<impl Fn(Reg) -> Instr + use<>> {
        let ty =
            Some(self.type_of(left)).filter(|&ty| op.is_equality() && ty == self.type_of(right))?;
        let (a, b) =
            self.pair(left, right, ty).filter(|_| matches!(ty, Type::String | Type::Object))?;
        Some(move |dst| {
            if ty == Type::String {
                Instr::SameText { dst, a, b }
            } else {
                Instr::SameObject { dst, a, b }
            }
        })
    }

    fn jump_compare(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        when: bool,
        to: Pc,
    ) -> Option<()> {
        let to = to as i32;
        let is_null = |operand| matches!(operand, Operand::Constant(at) if matches!(self.code.constants[at as usize], Value::Object(_) | Value::Int(0)));
        match Domain::of(op, self.type_of(left), self.type_of(right))? {
            Domain::Int => {
                let (a, b) = self.pair(left, right, Type::Int)?;
                self.effect(Instr::JumpInt { op: if when { op } else { negated(op) }, a, b, to })
            }
            Domain::Float => {
                let (a, b) = self.pair(left, right, Type::Float)?;
                self.effect(Instr::JumpFloat { op, when, a, b, to })
            }
            Domain::Identity if self.type_of(left) == Type::Object && is_null(right) => {
                let reg = self.input_as(left, Type::Bool)?.reg;
                self.effect(Instr::JumpBool { when: when != (op == BinaryOp::Equal), reg, to })
            }
            _ => {
                let (is_same, reg) = (self.same(op, left, right)?, self.scratch());
                self.emit(is_same(reg));
                self.release_taken();
                self.effect(Instr::JumpBool { when: when == (op == BinaryOp::Equal), reg, to })
            }
        }
    }
}

/// The comparison of ints that holds when `op` does not.
pub fn negated(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Equal => BinaryOp::NotEqual,
        BinaryOp::NotEqual => BinaryOp::Equal,
        BinaryOp::Less => BinaryOp::GreaterOrEqual,
        BinaryOp::LessOrEqual => BinaryOp::Greater,
        BinaryOp::Greater => BinaryOp::LessOrEqual,
        _ => BinaryOp::Less,
    }
}
