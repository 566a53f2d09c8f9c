//! Replaces runs of core instructions with superinstructions, since dispatch is most of what an
//! instruction costs the interpreter.

use super::instr::{Instr, Reg, Unary};
use super::lower::{Line, Lowered};
use super::promotion::promote_globals;
use crate::syntax::Tag;
use crate::syntax::ast::BinaryOp::{self, *};

/// `is_final` is whether no machine code will take over from the interpreter.
pub fn fuse(lowered: &Lowered, is_final: bool) -> Vec<Line> {
    // Constants go first: an immediate is what most of the longer patterns are made of.
    let mut lines = run_pass(lowered, lowered.lines.clone(), Pass::Constants);
    if is_final && !lowered.promoted.is_empty() {
        lines = promote_globals(lowered, lines);
    }
    lines.iter_mut().for_each(|line| line.instr = narrowed(line.instr));
    run_pass(lowered, lines, Pass::Runs)
}

fn run_pass(lowered: &Lowered, input: Vec<Line>, pass: Pass) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity(input.len());
    for line in input {
        lines.push(line);
        while let Some((count, instr)) = (Fuser { lowered, lines: &lines }).fused(pass) {
            let Some(last) = lines.pop() else { break };
            lines.truncate(lines.len() + 2 - count);
            if let Some(first) = lines.last_mut() {
                (first.instr, first.last, first.live) = (instr, last.last, last.live);
            }
        }
    }
    lines
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Constants,
    Runs,
}

struct Fuser<'a> {
    lowered: &'a Lowered,
    lines: &'a [Line],
}

impl Fuser<'_> {
    /// How many of the last lines become one, and which.
    fn fused(&self, pass: Pass) -> Option<(usize, Instr)> {
        let [.., first, second] = self.lines else { return None };
        // An instruction that exits after its operation cannot be joined to what follows.
        if first.resume > first.last || second.resume > second.last {
            return None;
        }
        if pass == Pass::Constants {
            return self
                .with_constant(first.instr, second.instr)
                .filter(|_| first.is_restartable)
                .map(|it| (2, it));
        }
        let triple = match self.lines {
            [.., earliest, _, _] if earliest.is_restartable => {
                self.update(earliest.instr, first.instr, second.instr)
            }
            _ => None,
        };
        let pair = || self.pair(first.instr, second.instr).filter(|_| first.is_restartable);
        let retargeted = || self.retargeted(first.instr, second.instr);
        triple.map(|it| (3, it)).or_else(|| pair().or_else(retargeted).map(|it| (2, it)))
    }

    /// Whether nothing after the last line reads what is in `reg` before it.
    fn is_spent(&self, reg: Reg) -> bool {
        self.lines.last().is_some_and(|last| self.lowered.is_spent_after(last, reg))
    }

    /// Of two operands, the other one, if exactly one is the spent register `made`.
    fn other(&self, made: Reg, a: Reg, b: Reg) -> Option<Reg> {
        (a != b && self.is_spent(made)).then_some(())?;
        if a == made { Some(b) } else { (b == made).then_some(a) }
    }

    fn with_constant(&self, first: Instr, second: Instr) -> Option<Instr> {
        let Instr::LoadWord { dst: made, bits, .. } = first else { return None };
        let (imm, float) = (bits.cast_signed(), f32::from_bits(bits));
        Some(match second {
            Instr::Int { op, dst, a, b } => {
                let (is_right, a) = (b == made, self.other(made, a, b)?);
                match op {
                    Add => Instr::AddImm { dst, a, imm },
                    Subtract if is_right => Instr::AddImm { dst, a, imm: imm.wrapping_neg() },
                    Subtract => Instr::MulAddImm { dst, a, factor: -1, imm },
                    Multiply => Instr::MulAddImm { dst, a, factor: imm, imm: 0 },
                    Divide | Remainder if is_right && imm > 1 => by_reciprocal(op, dst, a, bits),
                    ShiftLeft | ShiftRight if is_right => Instr::IntImm { op, dst, a, imm },
                    BitAnd | BitOr | BitXor => Instr::IntImm { op, dst, a, imm },
                    _ => return None,
                }
            }
            Instr::Float { op, dst, a, b } => match (op, b == made, self.other(made, a, b)?) {
                (Add, _, a) => Instr::AddFloatImm { dst, a, imm: float },
                (Subtract, true, a) => Instr::AddFloatImm { dst, a, imm: -float },
                (Multiply, _, a) => Instr::MulFloatImm { dst, a, imm: float },
                _ => return None,
            },
            Instr::JumpInt { op, a, b, to } => {
                let (op, a) = (if b == made { op } else { mirrored(op) }, self.other(made, a, b)?);
                match op {
                    Equal | NotEqual => Instr::JumpEqualImm { when: op == Equal, a, imm, to },
                    Less => Instr::JumpLessImm { a, imm, to },
                    LessOrEqual => Instr::JumpLessImm { a, imm: imm.checked_add(1)?, to },
                    Greater => Instr::JumpGreaterImm { a, imm, to },
                    _ => Instr::JumpGreaterImm { a, imm: imm.checked_sub(1)?, to },
                }
            }
            Instr::JumpFloat { op, when, a, b, to } if float.is_finite() => {
                let (op, a) = (if b == made { op } else { mirrored(op) }, self.other(made, a, b)?);
                match op {
                    Less => Instr::JumpFloatBelow { when, a, high: float.next_down(), to },
                    LessOrEqual => Instr::JumpFloatBelow { when, a, high: float, to },
                    Greater => Instr::JumpFloatAbove { when, a, low: float.next_up(), to },
                    GreaterOrEqual => Instr::JumpFloatAbove { when, a, low: float, to },
                    _ => return None,
                }
            }
            Instr::Return { tag: Tag::Void, src } if src == made => Instr::ReturnVoid,
            _ => return None,
        })
    }

    fn pair(&self, first: Instr, second: Instr) -> Option<Instr> {
        use Instr::*;
        let feeds = |made: Reg, used: Reg| made == used && self.is_spent(made);
        Some(match (first, second) {
            (MulAddImm { dst: made, a, factor, imm }, AddImm { dst, a: used, imm: more })
                if feeds(made, used) =>
            {
                MulAddImm { dst, a, factor, imm: imm.wrapping_add(more) }
            }
            (MulInt { dst: made, a, b }, AddInt { dst, a: x, b: y }) => {
                MulAddInt { dst, a, b, c: self.other(made, x, y)? }
            }
            (MulFloat { dst: made, a, b }, AddFloat { dst, a: x, b: y }) => {
                MulAddFloat { dst, a, b, c: self.other(made, x, y)? }
            }
            (MulFloat { dst: made, a, b }, SubFloat { dst, a: c, b: used })
                if feeds(made, used) && c != made =>
            {
                MulSubFloat { dst, a, b, c }
            }
            (MulFloat { dst: made, a, b }, MulAddFloat { dst, a: c, b: d, c: used })
                if feeds(made, used) && c != made && d != made =>
            {
                AddProducts { dst, a, b, c, d }
            }
            (MulFloat { dst: made, a, b }, MulSubFloat { dst, a: c, b: d, c: used })
                if feeds(made, used) && c != made && d != made =>
            {
                SubProducts { dst, a, b, c, d }
            }
            (ScaleVector { dst: made, a: b, b: scale }, AddVector { dst, a: x, b: y }) => {
                AddScaled { dst, a: self.other(made, x, y)?, b, scale }
            }
            (
                AddImm { dst: made, a: index, imm: offset },
                GetWord { tag, dst, array, index: used },
            ) if feeds(made, used) => GetWordAt { tag, dst, array, index, offset },
            (
                Unary { op: self::Unary::Not, dst: made, a: reg },
                JumpBool { when, reg: used, to },
            ) if feeds(made, used) => JumpBool { when: !when, reg, to },
            (
                Unary { op: self::Unary::IsAlive, dst: made, a: object },
                JumpBool { when, reg: used, to },
            ) if feeds(made, used) => JumpAlive { when, object, to },
            (AddImm { dst, a, imm: step }, test) if dst == a => match (test, step.try_into().ok()?)
            {
                (JumpLess { a: tested, b, to }, step) if tested == a && b != a => {
                    StepLess { a, b, step, to }
                }
                (JumpLessImm { a: tested, imm, to }, step) if tested == a => {
                    StepLessImm { a, step, imm, to }
                }
                (JumpGreaterImm { a: tested, imm, to }, step) if tested == a => {
                    StepGreaterImm { a, step, imm, to }
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// A read, an addition and a write of one member or global.
    fn update(&self, read: Instr, change: Instr, write: Instr) -> Option<Instr> {
        use Instr::*;
        let (held, sum) = (*{ read }.dst_mut()?, *{ change }.dst_mut()?);
        let (SetField { src, .. } | SetGlobalWord { src, .. }) = write else { return None };
        (src == sum && self.is_spent(held) && self.is_spent(sum)).then_some(())?;
        match (read, write) {
            (GetField { object, cache: read, .. }, SetField { object: same, cache, .. })
                if object == same
                    && object != held
                    && object != sum
                    && self
                        .lowered
                        .pins
                        .get(read)
                        .is_of_same_field(&self.lowered.pins.get(cache)) =>
            {
                Some(match change {
                    AddImm { a, imm, .. } if a == held => AddImmToField { object, imm, cache },
                    AddInt { a, b, .. } => {
                        AddToField { object, src: self.other(held, a, b)?, negates: false, cache }
                    }
                    SubInt { a, b: src, .. } if a == held && src != held => {
                        AddToField { object, src, negates: true, cache }
                    }
                    AddFloat { a, b, .. } => AddToFloatField {
                        object,
                        src: self.other(held, a, b)?,
                        negates: false,
                        cache,
                    },
                    SubFloat { a, b: src, .. } if a == held && src != held => {
                        AddToFloatField { object, src, negates: true, cache }
                    }
                    _ => return None,
                })
            }
            (GetGlobal { global, .. }, SetGlobalWord { global: same, .. }) if global == same => {
                match change {
                    AddImm { a, imm, .. } if a == held => Some(AddImmToGlobal { imm, global }),
                    AddInt { a, b, .. } => {
                        Some(AddToGlobal { src: self.other(held, a, b)?, global })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Has an instruction write where its result would be moved to.
    fn retargeted(&self, mut first: Instr, second: Instr) -> Option<Instr> {
        let (Instr::Move { dst, src, .. } | Instr::MoveWord { dst, src, .. }) = second else {
            return None;
        };
        *first.dst_mut().filter(|made| **made == src && self.is_spent(src))? = dst;
        Some(first)
    }
}

/// The form of a core instruction that has nothing left to decide when it runs.
fn narrowed(instr: Instr) -> Instr {
    match instr {
        Instr::Int { op: Add, dst, a, b } => Instr::AddInt { dst, a, b },
        Instr::Int { op: Subtract, dst, a, b } => Instr::SubInt { dst, a, b },
        Instr::Int { op: Multiply, dst, a, b } => Instr::MulInt { dst, a, b },
        Instr::Float { op: Add, dst, a, b } => Instr::AddFloat { dst, a, b },
        Instr::Float { op: Subtract, dst, a, b } => Instr::SubFloat { dst, a, b },
        Instr::Float { op: Multiply, dst, a, b } => Instr::MulFloat { dst, a, b },
        Instr::Vector { op: Add, dst, a, b } => Instr::AddVector { dst, a, b },
        Instr::Vector { op: Subtract, dst, a, b } => Instr::SubVector { dst, a, b },
        Instr::Vector { op: Multiply, dst, a, b } => Instr::ScaleVector { dst, a, b },
        Instr::SetGlobal { tag, src, global } if tag.is_word() => {
            Instr::SetGlobalWord { tag, src, global }
        }
        Instr::Unary { op: Unary::IntToFloat, dst, a } => Instr::IntToFloat { dst, a },
        Instr::Move { tag, dst, src } if tag.is_word() => Instr::MoveWord { tag, dst, src },
        Instr::Return { tag, src } if tag.is_word() => Instr::ReturnWord { tag, src },
        Instr::JumpInt { op, a, b, to } => match op {
            Less => Instr::JumpLess { a, b, to },
            LessOrEqual => Instr::JumpLessOrEqual { a, b, to },
            Greater => Instr::JumpLess { a: b, b: a, to },
            GreaterOrEqual => Instr::JumpLessOrEqual { a: b, b: a, to },
            _ => Instr::JumpEqual { when: op == Equal, a, b, to },
        },
        Instr::JumpFloat { op: Less, when, a, b, to } => Instr::JumpFloatLess { when, a, b, to },
        Instr::JumpFloat { op: Greater, when, a, b, to } => {
            Instr::JumpFloatLess { when, a: b, b: a, to }
        }
        other => other,
    }
}

/// The comparison that holds with its operands exchanged.
fn mirrored(op: BinaryOp) -> BinaryOp {
    match op {
        Less => Greater,
        LessOrEqual => GreaterOrEqual,
        Greater => Less,
        GreaterOrEqual => LessOrEqual,
        same => same,
    }
}

/// For every `n` up to 2³¹, `n / divisor` is `n * reciprocal >> shift` (Granlund and Montgomery).
fn by_reciprocal(op: BinaryOp, dst: Reg, a: Reg, divisor: u32) -> Instr {
    let shift = 31 + divisor.next_power_of_two().ilog2() as u8;
    let reciprocal = (1u64 << shift).div_ceil(divisor.into()) as u32;
    match op {
        Divide => Instr::DivImm { shift, dst, a, reciprocal },
        _ => Instr::RemImm { shift, dst, a, reciprocal, divisor },
    }
}

/// The quotient that [`by_reciprocal`] prepares, rounded toward zero.
#[inline(always)]
pub fn quotient(dividend: i32, reciprocal: u32, shift: u8) -> i32 {
    let magnitude = ((u64::from(dividend.unsigned_abs()) * u64::from(reciprocal)) >> shift) as i32;
    if dividend < 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..Default::default() })]

        #[test]
        fn a_reciprocal_divides_exactly(any: i32, wide in 2..i32::MAX, narrowing in 0..31u32) {
            let divisor = i32::max(wide >> narrowing, 2);
            let Instr::DivImm { shift, reciprocal, .. } = by_reciprocal(Divide, Reg(0), Reg(0), divisor as u32) else {
                unreachable!()
            };
            let last_multiple = i32::MAX / divisor * divisor;
            for dividend in [any, i32::MIN, i32::MAX, last_multiple, last_multiple - 1, -divisor] {
                prop_assert_eq!(quotient(dividend, reciprocal, shift), dividend / divisor);
            }
        }
    }
}
