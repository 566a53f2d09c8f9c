//! Short conditional stretches without a branch, which would often be mispredicted.

use cranelift_codegen::ir::{self, InstBuilder};

use super::Refusal;
use super::control::Flow;
use super::translate::Translator;
use crate::syntax::Tag;
use crate::value::Result;
use crate::vm::typed::{Instr, Line, Reg, To};

const LONGEST: usize = 4;

/// Where a cheap instruction that cannot exit puts an int or a bool. A float is left out, since
/// choosing one takes a branch.
fn harmless_result(instr: Instr) -> Option<Reg> {
    match instr {
        Instr::LoadWord { tag: Tag::Int | Tag::Bool, dst, .. }
        | Instr::Move { tag: Tag::Int | Tag::Bool, dst, .. } => Some(dst),
        Instr::Int { op, dst, .. } if !op.is_division() => Some(dst),
        _ => None,
    }
}

impl Translator<'_> {
    /// The lines that the current one would jump over, if running them anyway is harmless.
    pub fn selectable<'l>(&self, to: To, rest: &'l [Line]) -> Option<&'l [Line]> {
        let is_target = |line: &Line| matches!(line.instr, Instr::Label { pc } if pc as To == to);
        let skipped = &rest[..rest.iter().take(LONGEST + 1).position(is_target)?];
        let (code, live) = (&self.call().function.code, self.call().line.live);
        let is_harmless = |line: &Line| {
            harmless_result(line.instr).is_some_and(|dst| {
                // A temporary that is in use across the jump has no type of its own.
                let position = dst.slot().checked_sub(code.locals.len() as u32);
                dst.slot() >= code.frame_size
                    || position.is_none_or(|at| at < 64 && live >> at & 1 == 0)
            })
        };
        skipped.iter().all(is_harmless).then_some(skipped)
    }

    /// Runs the lines, and then gives each local its old value back if `condition` is `when`.
    pub fn select(
        &mut self,
        flow: &mut Flow,
        condition: ir::Value,
        when: bool,
        lines: &[Line],
    ) -> Result<(), Refusal> {
        let mut old: Vec<(Reg, Tag, ir::Value)> = Vec::new();
        for dst in lines.iter().filter_map(|line| harmless_result(line.instr)) {
            if let Some(&(_, ty)) = self.call().function.code.locals.get(dst.slot() as usize)
                && old.iter().all(|it| it.0 != dst)
            {
                old.push((dst, Tag::of(ty), self.read(dst, Tag::of(ty))));
            }
        }
        lines.iter().try_for_each(|line| self.instruction(flow, line.instr, None, &mut &[][..]))?;
        for (reg, tag, old) in old {
            let new = self.read(reg, tag);
            let (yes, no) = if when { (old, new) } else { (new, old) };
            let chosen = self.builder.ins().select(condition, yes, no);
            self.write(reg, tag, chosen);
        }
        Ok(())
    }
}
