//! The functions that machine code calls. Each leaves the work to the interpreter's own.
#![expect(unsafe_op_in_unsafe_fn, reason = "the tier's invariants cover every function here")]

use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use super::super::dispatch::{Linked, leave};
use super::super::instr::CreateSite;
use super::super::interpret::{self, Machine};
use super::super::lower::Line;
use super::super::slots::{Raw, Slots};
use super::super::{actions, misses};
use super::Gate;
use crate::compile::Slot;
use crate::value::{self, Handle, Key, Str, Table, Value};
use crate::vm::fiber::Frame;
use crate::vm::{Function, Vm};

/// A unit: it takes the VM, its frame, the frame's base and its function.
pub type Entry = unsafe extern "C" fn(*mut Vm, *mut Frame, *mut Value, *const Function) -> Outcome;

pub type Outcome = usize;
/// A unit has returned, or an operation is done and the next one follows.
pub const WENT_ON: Outcome = 0;
/// All frames are written, and every unit that is running must return this at once.
pub const LEFT: Outcome = 1;
pub const JUMPED: Outcome = 2;

/// One of the calls, inlined or not, that a place in a unit is in.
#[derive(Clone, Copy)]
pub struct Level {
    pub function: *const Function,
    /// Its base, from the unit's.
    pub offset: Slot,
    /// Where the interpreter would go on in it.
    pub ip: *const Linked,
}

/// A call of one unit by another. The callee's frame holds just this, with its lowest bit set.
pub struct CallSite {
    pub levels: Vec<Level>,
    pub callee_offset: Slot,
}

/// A place where a unit leaves.
pub struct ExitSite {
    pub levels: Vec<Level>,
    pub line: Line,
    pub cause: Cause,
    pub gate: Weak<Gate>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The instruction would miss in the interpreter too.
    Miss,
    /// An object has a shape that the unit was not made for.
    OtherShape,
    /// A signal, a full stack, or a loop that lies outside the unit.
    NoFault,
    /// A leaf is over, and has failed or left something to do.
    AfterLeaf,
}

/// Writes the frames of a unit, and of those that called it and have not written theirs.
#[inline(always)]
unsafe fn write_frames(vm: &mut Vm, mut frame: *mut Frame, mut base: *mut Value, levels: &[Level]) {
    let mut levels = levels;
    vm.fiber.top = frame.add(levels.len() - 1);
    loop {
        let caller = (*frame).ip;
        for (depth, &Level { function, offset, ip }) in levels.iter().enumerate() {
            *frame.add(depth) = Frame { ip, base: base.add(offset as usize), function, pc: 0 };
        }
        if caller.addr() & 1 == 0 {
            return;
        }
        let site = &*std::ptr::with_exposed_provenance::<CallSite>(caller.addr() - 1);
        (frame, base) = (frame.sub(site.levels.len()), base.sub(site.callee_offset as usize));
        levels = &site.levels;
    }
}

pub unsafe extern "C" fn exit(
    vm: &mut Vm,
    frame: *mut Frame,
    base: *mut Value,
    site: &ExitSite,
) -> Outcome {
    write_frames(vm, frame, base, &site.levels);
    if site.cause == Cause::AfterLeaf {
        vm.fast.error = interpret::see_to_operation(vm, vm.fiber.top).err();
        return LEFT;
    }
    let (line, slots) = (&site.line, Slots((*vm.fiber.top).base));
    let is_new_shape = line.instr.question().is_some_and(|(object, row)| {
        let object = (*slots.at(object).0).handle();
        let has_answer = |it: &crate::objects::Object| (*row).answer(it.shape) != 0;
        site.cause != Cause::NoFault
            && (vm.fill_row(object, row)
                || (site.cause == Cause::OtherShape
                    && vm.store.get(object).is_some_and(has_answer)))
    });
    misses::own_lent(slots, &line.lent);
    let has_missed = site.cause != Cause::NoFault && !is_new_shape;
    misses::resume_in_bytecode(vm, line.resume, has_missed.then_some((line.instr, line.last)));
    if let Some(gate) = site.gate.upgrade().filter(|_| site.cause != Cause::NoFault) {
        vm.fast.native.note_miss(&*(*frame).function, &gate);
    }
    LEFT
}

/// Runs a general operation or a native, which may do anything.
pub unsafe extern "C" fn call_out(
    vm: &mut Vm,
    frame: *mut Frame,
    base: *mut Value,
    site: &CallSite,
) -> Outcome {
    write_frames(vm, frame, base, &site.levels);
    let top = vm.fiber.top;
    let Frame { ip, base, .. } = *top;
    if let Err(error) = interpret::see_to_operation(vm, top) {
        vm.fast.error = Some(error);
        return LEFT;
    }
    match *vm.fiber.top {
        now if vm.fiber.top != top || now.base != base || now.ip == leave() => LEFT,
        now if now.ip == ip => WENT_ON,
        _ => JUMPED,
    }
}

/// Stands in for the unit of a function that has none, and works towards one.
pub unsafe extern "C" fn not_compiled(
    vm: *mut Vm,
    frame: *mut Frame,
    base: *mut Value,
    function: *const Function,
) -> Outcome {
    let vm = &mut *vm;
    write_frames(
        vm,
        frame,
        base,
        &[Level { function, offset: 0, ip: (*function).profile.entry() }],
    );
    let gate: Rc<Gate> = (*function).profile.native.at(0, 0);
    match (gate.countdown.get(), vm.fiber.function()) {
        (0, Some(function)) => vm.work_towards_unit(&function, 0),
        (left, _) => gate.countdown.set(left.saturating_sub(4)),
    }
    LEFT
}

/// Runs one instruction that neither jumps nor calls. Anything but [`WENT_ON`] is a miss.
pub unsafe extern "C" fn step(vm: &mut Vm, base: *mut Value, instr: *const Linked) -> Outcome {
    let mut machine = Machine { ip: instr, slots: Slots(base), frame: std::ptr::null_mut() };
    machine.step::<false>(vm).is_err().into()
}

/// Null if the object cannot be made.
pub extern "C" fn create(vm: &mut Vm, site: &CreateSite) -> Handle {
    actions::create(vm, site).unwrap_or_default()
}

pub extern "C" fn created(vm: &mut Vm, object: Handle) -> Outcome {
    vm.finish_construction(object);
    WENT_ON
}

pub extern "C" fn destroyed(vm: &mut Vm, held: &Value) -> Outcome {
    (!vm.free_if_untied(held.handle())).into()
}

pub extern "C" fn leave_sets(vm: &mut Vm, object: Handle) -> Outcome {
    (!vm.leave_sets_unheard(object)).into()
}

/// Null at the end of the set.
pub unsafe extern "C" fn next_object(vm: &mut Vm, set: Handle, cursor: Raw) -> Handle {
    actions::next_object(vm, set, cursor).unwrap_or_default()
}

pub unsafe extern "C" fn release(value: Raw) -> Outcome {
    value.release();
    WENT_ON
}

pub extern "C" fn is_of_host(array: &value::Array) -> usize {
    array.is_host().into()
}

/// A string from the two words of its payload.
#[inline(always)]
unsafe fn lent_text(len: u32, buffer: *mut u8) -> ManuallyDrop<Str> {
    #[repr(C, packed(4))]
    struct Payload(u32, *mut u8);
    std::mem::transmute(Payload(len, buffer))
}

pub unsafe extern "C" fn same_text(len: u32, one: *mut u8, other: *mut u8) -> u32 {
    (**lent_text(len, one) == **lent_text(len, other)).into()
}

pub unsafe extern "C" fn char_count(len: u32, buffer: *mut u8) -> u32 {
    lent_text(len, buffer).char_count() as u32
}

pub unsafe extern "C" fn concat(
    vm: &mut Vm,
    dst: Raw,
    len: u32,
    head: *mut u8,
    more: u32,
    tail: *mut u8,
) -> Outcome {
    actions::concat(vm, dst, &*lent_text(len, head), &*lent_text(more, tail)).is_none().into()
}

/// Null if there is no such entry.
pub unsafe extern "C" fn text_entry(
    table: &mut Table,
    len: u32,
    buffer: *mut u8,
) -> Option<&mut value::Entry> {
    table.entry_of_text(&lent_text(len, buffer))
}

pub extern "C" fn number_entry<const IS_PAIR: bool>(
    table: &mut Table,
    x: i32,
    y: i32,
) -> Option<&mut value::Entry> {
    table.get_mut(&ManuallyDrop::new(if IS_PAIR { Key::Pair(x, y) } else { Key::Int(x) }))
}
