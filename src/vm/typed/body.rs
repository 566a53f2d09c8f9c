//! Typed code laid out for the interpreter, with the way back to bytecode from each instruction.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;

use super::instr::{Instr, Reg, To};
use super::lower::{Borrowed, Line, Lowered};
use super::machine::{LONGEST_RUN, Linked};
use super::roles::CALLS_OUT;
use super::sites::Pins;
use super::superinstructions::fuse;
use crate::compile::{Pc, Slot};
use crate::syntax::{Tag, Type};

/// The countdowns to on-stack replacement by machine code, by operation.
pub type OsrCounters = Vec<(Pc, Rc<Cell<u32>>)>;

pub struct Body {
    instrs: Box<[Linked]>,
    /// One for each instruction.
    origins: Box<[Origin]>,
    borrowed: Vec<Borrowed>,
    /// Where the function and its loops start, in order of operation.
    entries: Vec<Entry>,
    pins: Pins,
    /// What it was made from, if the native tier is on.
    #[cfg(feature = "jit")]
    pub core: Vec<Line>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub resume: Pc,
    pub last: Pc,
    /// A position in [`Body::borrowed`].
    borrowed: u32,
}

struct Entry {
    pc: Pc,
    position: usize,
    temporaries: Vec<(Slot, Type)>,
}

impl Body {
    /// There are no `counters` while the native tier is off.
    pub(super) fn new(mut lowered: Lowered, counters: Option<OsrCounters>) -> Body {
        let pin = |(pc, counter)| (pc, lowered.pins.pin(counter));
        let entry_points: Option<HashMap<Pc, _>> =
            counters.map(|all| all.into_iter().map(pin).collect());
        let entry_at = |pc| {
            let instr = Instr::OsrEntry { pc, countdown: *entry_points.as_ref()?.get(&pc)? };
            Some(Line { instr, ..Line::start_of(pc) })
        };
        let mut labels: HashMap<To, usize> = HashMap::default();
        let mut lines: Vec<Line> = entry_at(0).into_iter().collect();
        let mut run_start = 0;
        for line in fuse(&lowered, entry_points.is_none()) {
            let starts_operation = lines
                .last()
                .is_some_and(|last| last.last < line.resume && line.resume <= line.last);
            if lines.len() - run_start >= LONGEST_RUN
                && starts_operation
                && !matches!(line.instr, Instr::Label { .. })
            {
                // No operation has a negative position, so those are free to be labels.
                let to = -(lines.len() as To);
                lines.push(Line { instr: Instr::Jump { to }, ..line.clone() });
                labels.insert(to, lines.len());
                run_start = lines.len();
            }
            match line.instr {
                Instr::Label { pc } => {
                    labels.insert(pc as To, lines.len());
                    lines.extend(entry_at(pc));
                }
                _ => lines.push(line),
            }
        }
        let distance =
            |from: usize, to: usize| (to as To - from as To - 1) * size_of::<Linked>() as To;
        // With the native tier, the lines stay in order of operation, which `after` relies on.
        for position in (0..lines.len()).filter(|_| entry_points.is_none()) {
            if let Instr::Jump { to } = lines[position].instr
                && let Instr::ReturnVoid = lines[labels[&to]].instr
            {
                lines[position].instr = Instr::ReturnVoid;
            }
            // A jump back to the step of a `foreach` takes that step itself.
            if let Instr::Jump { to: to @ 0.. } = lines[position].instr
                && let head = labels[&to]
                && let Instr::NextElement { to: 0, .. } | Instr::NextObject { to: 0, .. } =
                    lines[head].instr
            {
                lines[position] = lines[head].clone();
                if let Instr::NextElement { to, .. } | Instr::NextObject { to, .. } =
                    &mut lines[position].instr
                {
                    *to = distance(position, head + 1);
                }
            }
        }
        let (mut instrs, mut origins, mut borrowed) =
            (Vec::new(), Vec::new(), vec![Borrowed::new()]);
        for (position, mut line) in lines.into_iter().enumerate() {
            if let Some(to) = line.instr.to_mut() {
                *to = distance(position, labels[to]);
            }
            let mut origin = Origin { resume: line.resume, last: line.last, borrowed: 0 };
            if !line.borrowed.is_empty() {
                origin.borrowed = borrowed.len() as u32;
                borrowed.push(line.borrowed);
            }
            instrs.push(line.instr);
            origins.push(origin);
        }
        let linked = instrs
            .iter()
            .zip(instrs.iter().skip(1).chain([&Instr::Trap]))
            .map(|(&it, next)| Linked::before(it, next));
        let at_loop = |(pc, temporaries)| Entry { pc, position: labels[&(pc as To)], temporaries };
        let start = Entry { pc: 0, position: 0, temporaries: Vec::new() };
        let entries = [start].into_iter().chain(lowered.loops.into_iter().map(at_loop)).collect();
        Body {
            instrs: linked.collect(),
            origins: origins.into(),
            borrowed,
            entries,
            pins: lowered.pins,
            #[cfg(feature = "jit")]
            core: if entry_points.is_some() { lowered.lines } else { Vec::new() },
        }
    }

    pub fn start(&self) -> *const Linked {
        self.instrs.as_ptr()
    }

    pub fn entry_at(
        &self,
        pc: Pc,
        fits: impl Fn(&[(Slot, Type)]) -> bool,
    ) -> Option<*const Linked> {
        let entry = self.entry(pc)?;
        fits(&entry.temporaries).then(|| self.start().wrapping_add(entry.position))
    }

    fn entry(&self, pc: Pc) -> Option<&Entry> {
        self.entries.get(self.entries.binary_search_by_key(&pc, |entry| entry.pc).ok()?)
    }

    /// The types in the temporaries where the function or a loop starts.
    #[cfg(feature = "jit")]
    pub fn temporaries_at(&self, pc: Pc) -> Option<&[(Slot, Type)]> {
        Some(&self.entry(pc)?.temporaries)
    }

    /// Where a frame goes on once an operation's call, native or general part is over.
    #[cfg(feature = "jit")]
    pub fn after(&self, pc: Pc) -> Option<*const Linked> {
        let first = self.origins.partition_point(|origin| origin.last < pc);
        let position = (first..self.instrs.len())
            .take_while(|&at| self.origins[at].last == pc)
            .find(|&at| self.instrs[at].instr.may(CALLS_OUT))?;
        Some(self.start().wrapping_add(position + 1))
    }

    /// `None` for an instruction of another body.
    pub fn origin(&self, ip: *const Linked) -> Option<Origin> {
        self.origins.get(ip.addr().checked_sub(self.start().addr())? / size_of::<Linked>()).copied()
    }

    pub fn borrowed_at(&self, origin: Origin) -> &[(Reg, Tag)] {
        &self.borrowed[origin.borrowed as usize]
    }

    /// What one of its instructions points to.
    pub fn pinned<T: std::any::Any>(&self, pointer: *const T) -> Rc<T> {
        self.pins.get(pointer)
    }
}
