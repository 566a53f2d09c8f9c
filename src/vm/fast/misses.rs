//! Going back from typed code to bytecode.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the interpreter's invariants cover it")]

use super::instr::{Instr, Reg, Tag};
use super::interpret::Pause;
use super::slots::Slots;
use crate::compile::Pc;
use crate::vm::Vm;
use crate::vm::execute::Site;
use crate::vm::fiber::Frame;

/// Hands a frame to bytecode at the instruction before its `ip`, unless a row only lacked an entry.
#[cold]
#[inline(never)]
pub unsafe fn fall_back(vm: &mut Vm, frame: *mut Frame) {
    let has_missed = std::mem::take(&mut vm.fast.pause) == Pause::None;
    let (ip, slots) = ((*frame).ip.sub(1), Slots((*frame).base));
    if let Some((object, row)) = (*ip).instr.question()
        && has_missed
        && vm.fill_row(slots.at(object).handle(), row)
    {
        (*frame).ip = ip;
        return;
    }
    let origin = (*(*frame).function).profile.with_origin(ip, |body, origin| {
        own_lent(slots, body.lent_at(origin));
        origin
    });
    let origin = origin.expect("a typed frame is in one of its function's bodies");
    resume_in_bytecode(vm, origin.resume, has_missed.then_some(((*ip).instr, origin.last)));
}

/// Makes real references of what is lent.
pub unsafe fn own_lent(slots: Slots, lent: &[(Reg, Tag)]) {
    for &(reg, tag) in lent.iter().filter(|(reg, _)| slots.at(*reg).tag() == 0) {
        slots.at(reg).share_from(slots.at(reg), tag);
    }
}

/// Has the top frame go on at an operation. A miss is an instruction and its last operation.
pub fn resume_in_bytecode(vm: &mut Vm, resume: Pc, miss: Option<(Instr, Pc)>) {
    vm.fiber.go_to(resume);
    let Some(((instr, last), function)) = miss.zip(vm.fiber.function()) else { return };
    let site = |pc| Site { function: &function, pc };
    match instr {
        Instr::Trap | Instr::NextEntry { tag: Tag::Void, .. } => {}
        Instr::Expect { reg, .. } => site(last).note_type(vm.fiber.slot(reg.slot()).ty()),
        _ => (resume..=last).for_each(|pc| site(pc).note_miss()),
    }
    vm.warm(&function);
}
