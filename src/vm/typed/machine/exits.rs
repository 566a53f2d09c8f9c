//! Deoptimisation: going back from typed code to bytecode.

use super::interpret::Pause;
use super::slots::Slots;
use crate::compile::Pc;
use crate::syntax::Tag;
use crate::vm::Runtime;
use crate::vm::stack::{Frame, Site};
use crate::vm::typed::instr::{Instr, Reg};
use crate::vm::typed::warm_up;

/// Hands a frame to bytecode at the instruction before its `ip`, unless a cache only lacked an
/// entry.
#[cold]
#[inline(never)]
pub unsafe fn deoptimise(vm: &mut Runtime, frame: *mut Frame) {
    let has_failed = std::mem::take(&mut vm.typed.pause) == Pause::None;
    let (ip, slots) = ((*frame).ip.sub(1), Slots((*frame).base));
    if let Some((object, cache)) = (*ip).instr.query()
        && has_failed
        && let Some(shape) = vm.store.get(slots.at(object).handle()).map(|cell| cell.shape)
        && (*cache).fill(vm, shape)
    {
        (*frame).ip = ip;
        return;
    }
    let origin = (*(*frame).function).tiers.typed.with_origin(ip, |body, origin| {
        own_borrowed(slots, body.borrowed_at(origin));
        origin
    });
    let origin = origin.expect("a typed frame is in one of its function's bodies");
    resume_in_bytecode(vm, origin.resume, has_failed.then_some(((*ip).instr, origin.last)));
}

/// Makes real references of what is borrowed.
pub unsafe fn own_borrowed(slots: Slots, borrowed: &[(Reg, Tag)]) {
    for &(reg, tag) in borrowed.iter().filter(|(reg, _)| slots.at(*reg).tag() == 0) {
        slots.at(reg).share_from(slots.at(reg), tag);
    }
}

/// Has the top frame go on at an operation. An exit is the instruction whose guard failed,
/// and its last operation.
pub fn resume_in_bytecode(vm: &mut Runtime, resume: Pc, exit: Option<(Instr, Pc)>) {
    vm.stack.go_to(resume);
    let Some(((instr, last), function)) = exit.zip(vm.stack.function()) else { return };
    let site = |pc| Site { function: &function, pc };
    match instr {
        Instr::Trap | Instr::NextEntry { tag: Tag::Void, .. } => {}
        Instr::Expect { reg, .. } => site(last).record_type(vm.stack.slot(reg.slot()).ty()),
        _ => (resume..=last).for_each(|pc| site(pc).record_exit()),
    }
    warm_up(vm, &function);
}
