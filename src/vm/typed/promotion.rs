//! Gives the globals that a loop keeps reading a register each, so that the interpreter need not
//! fetch them. A write goes to both places, so nothing has to be put back when deoptimising.

use foldhash::HashSet;

use super::instr::{Instr, Reg, To};
use super::lower::{Line, Lowered};
use super::roles::{CALLS_OUT, EXITS, WRITES};
use crate::compile::{Code, Op, Pc, Slot};
use crate::syntax::Tag;

pub const MOST_PROMOTED: u32 = 16;

#[derive(Clone, Copy)]
struct Promoted {
    global: u32,
    tag: Tag,
    reg: Reg,
}

/// How many slots a function's frame needs for them.
pub fn room_needed(code: &Code) -> Slot {
    let in_loops = code.ops.iter().skip_while(|op| **op != Op::Loop);
    in_loops.filter(|op| matches!(op, Op::GetGlobal { .. })).take(MOST_PROMOTED as usize).count()
        as Slot
}

pub fn promote_globals(lowered: &Lowered, lines: Vec<Line>) -> Vec<Line> {
    let heads: HashSet<Pc> = lowered.loops.iter().map(|it| it.0).collect();
    let last_jumps: foldhash::HashMap<To, usize> = lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((*{ line.instr }.to_mut()?, at)))
        .collect();
    let (mut result, mut position) = (Vec::with_capacity(lines.len()), 0);
    while let Some(line) = lines.get(position) {
        let end = match line.instr {
            Instr::Label { pc } => {
                last_jumps.get(&(pc as To)).map_or(position, |&end| end.max(position))
            }
            _ => position,
        };
        let stretch = &lines[position..=end];
        match &choose(lowered, stretch)[..] {
            [] => result.extend_from_slice(stretch),
            promoted => result.extend(propagate(lowered, rewrite(stretch, promoted, &heads))),
        }
        position = end + 1;
    }
    result
}

/// Each call costs a fetch of every promoted global, so only those that are read more often are
/// worth it.
fn choose(lowered: &Lowered, stretch: &[Line]) -> Vec<Promoted> {
    let calls = stretch.iter().filter(|line| line.instr.may(CALLS_OUT)).count();
    let mut reads = std::collections::BTreeMap::new();
    for line in &stretch[1..] {
        if let Instr::GetGlobal { tag: tag @ (Tag::Int | Tag::Float | Tag::Bool), global, .. } =
            line.instr
        {
            *reads.entry((global, tag)).or_insert(0) += 1;
        }
    }
    let mut worthy: Vec<_> = reads.into_iter().filter(|&(_, count)| count > 2 * calls).collect();
    worthy.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let promotion = |(slot, ((global, tag), _))| Promoted { global, tag, reg: Reg::of(slot) };
    lowered.promoted.clone().zip(worthy).map(promotion).collect()
}

/// A loop's label leads to the fetches, and its own jumps go to a second label after them.
fn rewrite(stretch: &[Line], promoted: &[Promoted], heads: &HashSet<Pc>) -> Vec<Line> {
    const SECOND: Pc = 1 << 30;
    let register_of = |global| promoted.iter().find(|it| it.global == global).map(|it| it.reg);
    let mut lines = Vec::new();
    for line in stretch {
        let mut instr = line.instr;
        let mut push = |instr| lines.push(Line { instr, ..line.clone() });
        instr
            .to_mut()
            .filter(|to| **to <= line.last as To)
            .into_iter()
            .for_each(|to| *to += SECOND as To);
        match instr {
            Instr::GetGlobal { tag, dst, global } if let Some(src) = register_of(global) => {
                push(Instr::Move { tag, dst, src })
            }
            Instr::SetGlobal { tag, src, global } if let Some(dst) = register_of(global) => {
                push(Instr::Move { tag, dst, src });
                push(Instr::SetGlobal { tag, src: dst, global });
            }
            _ => push(instr),
        }
        let head = if let Instr::Label { pc } = instr { heads.get(&pc) } else { None };
        if head.is_some() || instr.may(CALLS_OUT) {
            promoted.iter().for_each(|&Promoted { global, tag, reg: dst }| {
                push(Instr::GetGlobal { tag, dst, global })
            });
            head.into_iter().for_each(|pc| push(Instr::Label { pc: pc + SECOND }));
        }
    }
    lines
}

/// Has an instruction read a promoted global in place of a temporary that was just copied from it.
fn propagate(lowered: &Lowered, mut lines: Vec<Line>) -> Vec<Line> {
    let mut kept: Vec<Line> = Vec::with_capacity(lines.len());
    for position in 0..lines.len() {
        let (line, rest) = lines[position..].split_first_mut().expect("the position is within");
        if let Instr::Move { dst, src, .. } = line.instr
            && lowered.promoted.contains(&src.slot())
            && let Some(reader) = only_reader(lowered, rest, dst, src)
        {
            reader
                .instr
                .roles()
                .inputs
                .into_iter()
                .filter(|it| **it == dst)
                .for_each(|it| *it = src);
            // A jump may stop at the next line, and go on in bytecode from its operation.
            (rest[0].resume, rest[0].borrowed) = (line.resume, line.borrowed.clone());
        } else {
            kept.push(line.clone());
        }
    }
    kept
}

/// The one line that reads `copy`, if nothing up to it can exit, jump or change the global.
fn only_reader<'a>(
    lowered: &Lowered,
    lines: &'a mut [Line],
    copy: Reg,
    promotion: Reg,
) -> Option<&'a mut Line> {
    for line in lines.iter_mut().take(8) {
        if line.instr.may(EXITS) || line.instr.may(WRITES) {
            return None;
        }
        if line.instr.roles().inputs.iter().any(|source| **source == copy) {
            return lowered.is_spent_after(line, copy).then_some(line);
        }
        line.instr.dst_mut().filter(|dst| ![copy, promotion].contains(dst))?;
    }
    None
}
