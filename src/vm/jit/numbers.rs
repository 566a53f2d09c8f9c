//! Machine code for arithmetic on numbers and vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, ValueDef};

use super::registers::SsaValue;
use super::runtime::{self, Cause};
use super::translate::Translator;
use crate::syntax::Tag;
use crate::syntax::ast::BinaryOp;
use crate::vm::typed::{Reg, Unary};

impl Translator<'_> {
    /// A condition as a bool is held.
    pub fn truth(&mut self, condition: ir::Value) -> ir::Value {
        self.builder.ins().uextend(I32, condition)
    }

    pub fn compare(&mut self, op: BinaryOp, tag: Tag, a: Reg, b: Reg) -> ir::Value {
        let (of_ints, of_floats) = match op {
            BinaryOp::Equal => (IntCC::Equal, FloatCC::Equal),
            BinaryOp::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            BinaryOp::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            BinaryOp::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            BinaryOp::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            _ => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        };
        let (a, b) = (self.read(a, tag), self.read(b, tag));
        match tag {
            Tag::Int => self.builder.ins().icmp(of_ints, a, b),
            _ => self.builder.ins().fcmp(of_floats, a, b),
        }
    }

    fn definition(&self, value: ir::Value) -> Option<InstructionData> {
        let ValueDef::Result(inst, _) = self.builder.func.dfg.value_def(value) else { return None };
        Some(self.builder.func.dfg.insts[inst])
    }

    fn int_operation(&mut self, op: BinaryOp, a: Reg, b: Reg) -> ir::Value {
        let (a, b) = (self.read(a, Tag::Int), self.read(b, Tag::Int));
        if op.is_division()
            && !matches!(self.definition(b), Some(InstructionData::UnaryImm { imm, .. }) if imm.bits() as i32 > 0)
        {
            // The processor traps on 0, and on -1 for the least int.
            let shifted = self.builder.ins().iadd_imm_s(b, 1);
            let is_safe = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, shifted, 1);
            self.guard(is_safe, Cause::Guard);
        }
        let ins = self.builder.ins();
        match op {
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Subtract => ins.isub(a, b),
            BinaryOp::Multiply => ins.imul(a, b),
            BinaryOp::Divide => ins.sdiv(a, b),
            BinaryOp::Remainder => ins.srem(a, b),
            BinaryOp::ShiftLeft => ins.ishl(a, b),
            BinaryOp::ShiftRight => ins.sshr(a, b),
            BinaryOp::BitAnd => ins.band(a, b),
            BinaryOp::BitOr => ins.bor(a, b),
            _ => ins.bxor(a, b),
        }
    }

    fn check_divisor(&mut self, op: BinaryOp, divisor: ir::Value) {
        if op == BinaryOp::Divide
            && !matches!(self.definition(divisor), Some(InstructionData::UnaryIeee32 { imm, .. }) if !imm.is_zero())
        {
            let zero = self.builder.ins().f32const(0.0);
            let is_zero = self.builder.ins().fcmp(FloatCC::Equal, divisor, zero);
            self.guard_against(is_zero, Cause::Guard);
        }
    }

    fn float_operation(&mut self, op: BinaryOp, a: ir::Value, b: ir::Value) -> ir::Value {
        let is_two = |value| matches!(self.definition(value), Some(InstructionData::UnaryIeee32 { imm, .. }) if imm.bits() == 2f32.to_bits());
        let doubled = [(a, b), (b, a)].into_iter().find(|&(factor, _)| is_two(factor));
        let ins = self.builder.ins();
        match op {
            // The result is the same, and comes sooner.
            BinaryOp::Multiply if let Some((_, other)) = doubled => ins.fadd(other, other),
            BinaryOp::Add => ins.fadd(a, b),
            BinaryOp::Subtract => ins.fsub(a, b),
            BinaryOp::Multiply => ins.fmul(a, b),
            _ => ins.fdiv(a, b),
        }
    }

    fn vector_operation(&mut self, op: BinaryOp, a: Reg, b: Reg) -> ir::Value {
        let a = self.read(a, Tag::Vector);
        let b = if matches!(op, BinaryOp::Add | BinaryOp::Subtract) {
            self.read(b, Tag::Vector)
        } else {
            let scale = self.read(b, Tag::Float);
            self.check_divisor(op, scale);
            self.builder.ins().splat(F32X4, scale)
        };
        self.float_operation(op, a, b)
    }

    pub fn with_axis(&mut self, vector: ir::Value, axis: u8, src: Reg) -> ir::Value {
        let number = self.read(src, Tag::Float);
        self.builder.ins().insertlane(vector, number, axis + 1)
    }

    pub fn unary(&mut self, op: Unary, dst: Reg, reg: Reg) {
        let from = match op {
            Unary::IntToFloat | Unary::AbsInt => Tag::Int,
            Unary::BoolToInt | Unary::Not => Tag::Bool,
            Unary::ObjectId | Unary::IsAlive => Tag::Object,
            Unary::ElementCount => return self.element_count(dst, reg),
            Unary::EntryCount => return self.step(),
            Unary::CharCount => return self.char_count(dst, reg),
            _ => Tag::Float,
        };
        let a = self.read(reg, from);
        let ins = self.builder.ins();
        let (tag, value) = match op {
            Unary::IntToFloat => (Tag::Float, ins.fcvt_from_sint(F32, a)),
            Unary::FloatToInt => (Tag::Int, ins.fcvt_to_sint_sat(I32, a)),
            Unary::Not => (Tag::Bool, ins.bxor_imm_u(a, 1)),
            Unary::NegateFloat => (Tag::Float, ins.fneg(a)),
            Unary::AbsInt => (Tag::Int, ins.iabs(a)),
            Unary::AbsFloat => (Tag::Float, ins.fabs(a)),
            Unary::Sqrt => (Tag::Float, ins.sqrt(a)),
            Unary::Floor => (Tag::Float, ins.floor(a)),
            Unary::ObjectId => (Tag::Int, self.id_of(a)),
            Unary::IsAlive => (Tag::Bool, self.is_alive(a)),
            _ => (Tag::Int, a),
        };
        self.write(dst, tag, value);
    }

    pub fn load_word(&mut self, tag: Tag, dst: Reg, bits: u32) {
        let held = match tag {
            Tag::Void => SsaValue::void(),
            Tag::Float => SsaValue::of(tag, self.builder.ins().f32const(f32::from_bits(bits))),
            _ => SsaValue::of(tag, self.int(bits.cast_signed())),
        };
        self.hold(dst, held);
    }

    /// An operator whose left side has this tag.
    pub fn binary(&mut self, op: BinaryOp, tag: Tag, dst: Reg, a: Reg, b: Reg) {
        let result = match tag {
            _ if op.is_comparison() => {
                let holds = self.compare(op, tag, a, b);
                self.truth(holds)
            }
            Tag::Int => self.int_operation(op, a, b),
            Tag::Vector => self.vector_operation(op, a, b),
            _ if op == BinaryOp::Remainder => return self.step(),
            _ => {
                let (a, b) = (self.read(a, tag), self.read(b, tag));
                self.check_divisor(op, b);
                self.float_operation(op, a, b)
            }
        };
        self.write(dst, if op.is_comparison() { Tag::Bool } else { tag }, result);
    }

    pub fn pick(&mut self, op: BinaryOp, tag: Tag, dst: Reg, a: Reg, b: Reg) {
        let takes_other = self.compare(op, tag, b, a);
        let (a, b) = (self.read(a, tag), self.read(b, tag));
        let picked = self.builder.ins().select(takes_other, b, a);
        self.write(dst, tag, picked);
    }

    pub fn of_float(&mut self, dst: Reg, a: Reg, function: fn(f32) -> f32) {
        let args = [self.pointer(function as *const ()), self.read(a, Tag::Float)];
        let apply = self.pointer(runtime::apply as *const ());
        let result = self.call_address(apply, &args, F32);
        self.write(dst, Tag::Float, result);
    }

    pub fn dot(&mut self, dst: Reg, a: Reg, b: Reg) {
        let (a, b) = (self.read(a, Tag::Vector), self.read(b, Tag::Vector));
        let products = self.builder.ins().fmul(a, b);
        let [x, y, z] = [1, 2, 3].map(|at| self.builder.ins().extractlane(products, at));
        let sum = self.builder.ins().fadd(x, y);
        let sum = self.builder.ins().fadd(sum, z);
        self.write(dst, Tag::Float, sum);
    }
}
