//! Entering machine code, and the functions that it calls. Each leaves the work to the
//! interpreter's.
//!
//! # Invariants
//!
//! - Those of the interpreter, which hold whenever a unit calls out or has left.
//! - A unit points into typed code, and is retired when that is dropped. A retired unit is only
//!   ever left, and is freed once no machine code is running.
//! - No panic may cross machine code. A helper that can panic runs in [`guarded`].
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the tier's invariants cover every function here")]

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Weak;

use super::{MOST_FRAMES, OsrEntry, admits_frame, work_towards_unit};
use crate::compile::{Pc, Slot};
use crate::syntax::Symbol;
use crate::value::{self, Handle, Key, Result, Str, Table, Value};
use crate::vm::stack::{Frame, Function};
use crate::vm::typed::{
    self, CalleeSite, CreateSite, Line, Linked, Machine, NOT_FOUND, NativeSite, Raw, Reg, Slots,
    leave,
};
use crate::vm::{Runtime, lifecycle};

/// A unit: it takes the VM, its frame, the frame's base and its function.
pub type Entry =
    unsafe extern "C" fn(*mut Runtime, *mut Frame, *mut Value, *const Function) -> Outcome;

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
    pub entry_point: Weak<OsrEntry>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The instruction would exit in the interpreter too.
    Guard,
    /// An object has a shape that the unit was not made for.
    OtherShape,
    /// A signal, a full stack, or a loop that lies outside the unit.
    NoFault,
    /// A leaf is over, and has failed or left something to do.
    AfterLeaf,
}

/// Writes the frames of a unit, and of those that called it and have not written theirs.
#[inline(always)]
unsafe fn write_frames(
    vm: &mut Runtime,
    mut frame: *mut Frame,
    mut base: *mut Value,
    levels: &[Level],
) {
    let mut levels = levels;
    vm.stack.set_top_frame(frame.add(levels.len() - 1));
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

/// Runs the top frame's unit for the operation `pc`, or works towards one.
#[inline]
pub fn enter_machine_code(vm: &mut Runtime, pc: Pc) -> Result<()> {
    let Some(function) = vm.stack.function() else { return Ok(()) };
    let entry_point = function.tiers.jit.at(pc, 0);
    if entry_point.unit.borrow().is_none() {
        work_towards_unit(vm, &function, pc);
    }
    let code = entry_point
        .unit
        .borrow()
        .as_ref()
        .filter(|unit| admits_frame(vm, &unit.plan))
        .map(|unit| unit.code.entry());
    drop((function, entry_point));
    // SAFETY: the unit was made for this frame's function and place, and has been admitted.
    code.map_or(Ok(()), |code| unsafe { run_unit(vm, code) })
}

#[inline]
unsafe fn run_unit(vm: &mut Runtime, code: Entry) -> Result<()> {
    let frame = vm.stack.top_frame();
    let limit = vm.stack.limits().0.addr().min(frame.wrapping_add(MOST_FRAMES).addr());
    let outer_limit = std::mem::replace(&mut vm.jit.frame_limit, limit);
    vm.jit.running += 1;
    vm.jit.entries += 1;
    let Frame { base, function, .. } = *frame;
    if code(vm, frame, base, function) == WENT_ON {
        vm.stack.set_top_frame(frame.sub(1));
    }
    let jit = &mut vm.jit;
    (jit.frame_limit, jit.running) = (outer_limit, jit.running - 1);
    if jit.running == 0 && !jit.retired.is_empty() {
        jit.retired.clear();
    }
    if let Some(payload) = jit.panic.take() {
        std::panic::resume_unwind(payload);
    }
    vm.typed.take_error()
}

/// Runs a helper. If it panics, it gives `failed`, and the panic goes on once the unit has left.
#[inline(always)]
fn guarded<T>(vm: &mut Runtime, failed: T, helper: impl FnOnce(&mut Runtime) -> T) -> T {
    catch_unwind(AssertUnwindSafe(|| helper(vm))).unwrap_or_else(|payload| {
        vm.jit.panic = Some(payload);
        vm.break_down();
        failed
    })
}

/// [`guarded`] for a helper that writes the frames, which after a panic nothing may trust.
#[inline(always)]
fn with_frames(vm: &mut Runtime, helper: impl FnOnce(&mut Runtime) -> Outcome) -> Outcome {
    if vm.jit.panic.is_some() { LEFT } else { guarded(vm, LEFT, helper) }
}

pub unsafe extern "C" fn exit(
    vm: &mut Runtime,
    frame: *mut Frame,
    base: *mut Value,
    site: &ExitSite,
) -> Outcome {
    with_frames(vm, |vm| {
        write_frames(vm, frame, base, &site.levels);
        match site.cause {
            Cause::AfterLeaf => {
                let error = typed::finish_operation(vm, vm.stack.top_frame()).err();
                vm.typed.set_error(error);
            }
            _ => leave_for_bytecode(vm, &*(*frame).function, site),
        }
        LEFT
    })
}

unsafe fn leave_for_bytecode(vm: &mut Runtime, function: &Function, site: &ExitSite) {
    let (line, slots) = (&site.line, Slots((*vm.stack.top_frame()).base));
    let is_new_shape = site.cause != Cause::NoFault
        && line.instr.query().is_some_and(|(object, cache)| {
            let shape = vm.store.get((*slots.at(object).0).handle()).map(|cell| cell.shape);
            shape.is_some_and(|shape| {
                (*cache).fill(vm, shape)
                    || (site.cause == Cause::OtherShape && (*cache).has_entry(shape))
            })
        });
    typed::own_borrowed(slots, &line.borrowed);
    let has_failed = site.cause != Cause::NoFault && !is_new_shape;
    typed::resume_in_bytecode(vm, line.resume, has_failed.then_some((line.instr, line.last)));
    if let Some(entry_point) = site.entry_point.upgrade().filter(|_| site.cause != Cause::NoFault) {
        vm.jit.record_exit(function, &entry_point);
    }
}

/// Runs a general operation or a native, which may do anything.
pub unsafe extern "C" fn call_out(
    vm: &mut Runtime,
    frame: *mut Frame,
    base: *mut Value,
    site: *const CallSite,
) -> Outcome {
    with_frames(vm, |vm| {
        write_frames(vm, frame, base, &(*site).levels);
        let top = vm.stack.top_frame();
        let Frame { ip, base, .. } = *top;
        if let Err(error) = typed::finish_operation(vm, top) {
            vm.typed.set_error(Some(error));
            return LEFT;
        }
        match *vm.stack.top_frame() {
            now if vm.stack.top_frame() != top || now.base != base || now.ip == leave() => LEFT,
            now if now.ip == ip => WENT_ON,
            _ => JUMPED,
        }
    })
}

/// Stands in for the unit of a function that has none, and works towards one.
pub unsafe extern "C" fn not_compiled(
    vm: *mut Runtime,
    frame: *mut Frame,
    base: *mut Value,
    function: *const Function,
) -> Outcome {
    with_frames(&mut *vm, |vm| {
        let ip = (*function).tiers.typed.entry();
        write_frames(vm, frame, base, &[Level { function, offset: 0, ip }]);
        let countdown = (*function).tiers.jit.at(0, 0).countdown.clone();
        match (countdown.get(), vm.stack.function()) {
            (0, Some(function)) => work_towards_unit(vm, &function, 0),
            (left, _) => countdown.set(left.saturating_sub(4)),
        }
        LEFT
    })
}

/// Runs one instruction that neither jumps nor calls. Anything but [`WENT_ON`] is a failed guard.
pub unsafe extern "C" fn step(vm: &mut Runtime, base: *mut Value, instr: *const Linked) -> Outcome {
    let mut machine = Machine { ip: instr, slots: Slots(base), frame: std::ptr::null_mut() };
    guarded(vm, true, |vm| machine.step::<false>(vm).is_err()).into()
}

pub unsafe extern "C" fn leaf(
    vm: &mut Runtime,
    slots: Slots,
    base: Reg,
    site: &NativeSite,
) -> bool {
    guarded(vm, false, |vm| typed::call_leaf(vm, slots, base, site))
}

pub unsafe extern "C" fn handler(site: &CalleeSite, vm: &mut Runtime, id: i32) -> usize {
    guarded(vm, NOT_FOUND, |vm| site.find_handler(vm, id))
}

pub unsafe extern "C" fn function(
    site: &CalleeSite,
    vm: &mut Runtime,
    name: Symbol,
    object: Handle,
) -> usize {
    guarded(vm, NOT_FOUND, |vm| site.find_function(vm, name, object))
}

pub unsafe extern "C" fn firer(
    site: &CalleeSite,
    vm: &mut Runtime,
    name: Symbol,
    scope: Handle,
) -> usize {
    guarded(vm, NOT_FOUND, |vm| site.find_firer(vm, name, scope))
}

/// Null if the object cannot be made.
pub extern "C" fn create(vm: &mut Runtime, site: &CreateSite) -> Handle {
    guarded(vm, None, |vm| typed::create_at_site(vm, site)).unwrap_or_default()
}

pub extern "C" fn created(vm: &mut Runtime, object: Handle) -> Outcome {
    guarded(vm, (), |vm| lifecycle::finish_construction(vm, object));
    WENT_ON
}

pub extern "C" fn destroying(vm: &mut Runtime, object: Handle) -> bool {
    guarded(vm, false, |vm| lifecycle::start_quiet_destruction(vm, object))
}

pub extern "C" fn destroyed(vm: &mut Runtime, held: &Value) -> Outcome {
    guarded(vm, true, |vm| !lifecycle::free_if_untied(vm, held.handle())).into()
}

/// Null at the end of the set.
pub unsafe extern "C" fn next_object(vm: &mut Runtime, set: Handle, cursor: Raw) -> Handle {
    guarded(vm, None, |vm| typed::next_object(vm, set, cursor)).unwrap_or_default()
}

pub unsafe extern "C" fn release(vm: &mut Runtime, value: Raw) -> Outcome {
    guarded(vm, (), |_| value.release());
    WENT_ON
}

pub unsafe extern "C" fn concat(
    vm: &mut Runtime,
    dst: Raw,
    len: u32,
    head: *mut u8,
    more: u32,
    tail: *mut u8,
) -> Outcome {
    let (head, tail) = (borrowed_text(len, head), borrowed_text(more, tail));
    guarded(vm, None, |vm| typed::concat(vm, dst, &*head, &*tail)).is_none().into()
}

// The rest only read, and have nothing that can panic.

pub unsafe extern "C" fn apply(function: *const (), number: f32) -> f32 {
    std::mem::transmute::<*const (), fn(f32) -> f32>(function)(number)
}

pub extern "C" fn is_of_host(array: &value::Array) -> usize {
    array.is_host().into()
}

/// A string from the two words of its payload.
#[inline(always)]
unsafe fn borrowed_text(len: u32, buffer: *mut u8) -> ManuallyDrop<Str> {
    #[repr(C, packed(4))]
    struct Payload(u32, *mut u8);
    std::mem::transmute(Payload(len, buffer))
}

pub unsafe extern "C" fn same_text(len: u32, one: *mut u8, other: *mut u8) -> u32 {
    (**borrowed_text(len, one) == **borrowed_text(len, other)).into()
}

pub unsafe extern "C" fn char_count(len: u32, buffer: *mut u8) -> u32 {
    borrowed_text(len, buffer).char_count() as u32
}

/// Null if there is no such entry.
pub unsafe extern "C" fn text_entry(
    table: &mut Table,
    len: u32,
    buffer: *mut u8,
) -> Option<&mut value::Entry> {
    table.entry_of_text(&borrowed_text(len, buffer))
}

pub extern "C" fn number_entry<const IS_PAIR: bool>(
    table: &mut Table,
    x: i32,
    y: i32,
) -> Option<&mut value::Entry> {
    table.get_mut(&ManuallyDrop::new(if IS_PAIR { Key::Pair(x, y) } else { Key::Int(x) }))
}
