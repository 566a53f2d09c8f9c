//! Getting from one instruction to the next.
//!
//! One `match` in a loop shares one indirect jump among all instructions, and the processor
//! predicts it badly. So optimised builds give each instruction a function that ends by calling
//! the next one's, which the compiler turns into a jump. Rust does not promise that, and nothing
//! here relies on it: jumps, calls and returns compare the stack pointer with a floor, and unwind
//! to the interpreter's loop if they have reached it. Bodies have a jump every so often for that.
//!
//! The jump is still most of what an instruction costs, so each pair of common instructions has a
//! function too, made from the same code, that runs both.

use super::interpret::{Exit, Machine};
use crate::vm::Runtime;
use crate::vm::typed::instr::Instr;

/// The most instructions in a row that may go without looking at the stack pointer.
pub const LONGEST_RUN: usize = 128;

/// An instruction, ready to run.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Linked {
    pub instr: Instr,
    handler: Handler,
}

struct Markers([Linked; 2]);

// SAFETY: they are never written, and point to no data.
unsafe impl Sync for Markers {}

static MARKERS: Markers = Markers([Linked::alone(Instr::Enter), Linked::alone(Instr::Leave)]);

/// Where a call of a function with no typed code lands.
#[inline(always)]
pub fn enter() -> *const Linked {
    MARKERS.0.as_ptr()
}

/// Where a return to a frame that is not typed lands.
#[inline(always)]
pub fn leave() -> *const Linked {
    MARKERS.0.as_ptr().wrapping_add(1)
}

#[cfg(not(threaded_dispatch))]
pub use looped::*;
#[cfg(threaded_dispatch)]
pub use threaded::*;

#[cfg(not(threaded_dispatch))]
mod looped {
    use super::*;

    pub type Handler = ();

    impl Linked {
        pub const fn alone(instr: Instr) -> Linked {
            Linked { instr, handler: () }
        }

        pub fn before(instr: Instr, _next: &Instr) -> Linked {
            Linked::alone(instr)
        }
    }

    /// Runs until the machine stops, and leaves it in the top frame.
    pub unsafe fn run(mut machine: Machine, vm: &mut Runtime) {
        while machine.step::<false>(vm) != Err(Exit::Stop) {}
        machine.park(vm);
    }

    pub fn stack_floor() -> usize {
        0
    }

    pub fn has_reached(_floor: usize) -> bool {
        false
    }
}

#[cfg(threaded_dispatch)]
mod threaded {
    use super::super::slots::Slots;
    use super::*;
    use crate::vm::stack::Frame;
    use crate::vm::typed::instr::{Opcode, by_opcode};

    /// A machine in its parts, so that each travels in a register.
    pub type Handler = unsafe fn(*const Linked, Slots, *mut Frame, &mut Runtime);

    static SINGLES: &[Handler] = &by_opcode!(single);

    /// Defines `paired`, for each of `firsts` followed by one of them or of `lasts`.
    macro_rules! pairs {
        (firsts: $($first:ident)*; lasts: $($last:ident)*;) => {
            pairs!($($first)*; ($($first)* $($last)*));
        };
        ($($first:ident)*; $seconds:tt) => {
            fn paired(first: Opcode, second: Opcode) -> Option<Handler> {
                match first {
                    $(Opcode::$first => pairs!($first, second, $seconds),)*
                    _ => None,
                }
            }
        };
        ($first:ident, $opcode:ident, ($($second:ident)*)) => {
            match $opcode {
                $(Opcode::$second => Some(pair::<{ Opcode::$first as u16 }, { Opcode::$second as u16 }> as Handler),)*
                _ => None,
            }
        };
    }

    pairs! {
        firsts:
            LoadWord Move MoveWord Share Release AddInt SubInt AddImm MulAddImm RemImm AddFloat AddFloatImm MulFloat
            MulFloatImm MulAddFloat AddProducts SubProducts AddVector SubVector ScaleVector AddScaled GetAxis JumpBool JumpLess
            JumpLessOrEqual JumpLessImm JumpGreaterImm JumpEqualImm JumpFloatBelow JumpFloatAbove JumpFloatLess JumpAlive GetGlobal SetGlobalWord GetField SetField DeclareField AddToField AddImmToField GetWord SetWord GetItem
            HasEntry GetEntry GetPart;
        lasts: Jump StepLess StepLessImm SetEntry Call CallMethod ReturnWord ReturnVoid Dot;
    }

    impl Linked {
        pub const fn alone(instr: Instr) -> Linked {
            Linked { instr, handler: SINGLES[instr.opcode() as usize] }
        }

        pub fn before(instr: Instr, next: &Instr) -> Linked {
            let handler = paired(instr.opcode(), next.opcode());
            handler.map_or(Linked::alone(instr), |handler| Linked { instr, handler })
        }
    }

    /// Runs until the machine stops, and leaves it in the top frame.
    #[inline(always)]
    pub unsafe fn run(Machine { ip, slots, frame }: Machine, vm: &mut Runtime) {
        ((*ip).handler)(ip, slots, frame, vm)
    }

    /// Knowing the opcode, the compiler keeps just that instruction's arm of the `match`.
    #[inline]
    unsafe fn step<const OPCODE: u16, const IS_QUICK: bool>(
        machine: &mut Machine,
        vm: &mut Runtime,
    ) -> Result<(), Exit> {
        std::hint::assert_unchecked((*machine.ip).instr.opcode() as u16 == OPCODE);
        machine.step::<IS_QUICK>(vm)
    }

    #[inline(always)]
    unsafe fn go_on(machine: Machine, vm: &mut Runtime, outcome: Result<(), Exit>) {
        match outcome {
            Ok(()) | Err(Exit::Jumped) => run(machine, vm),
            Err(Exit::Stop) => machine.park(vm),
            Err(Exit::Slow) => {
                let ip = machine.ip.sub(1);
                SINGLES.get_unchecked((*ip).instr.opcode() as usize)(
                    ip,
                    machine.slots,
                    machine.frame,
                    vm,
                )
            }
        }
    }

    unsafe fn single<const OPCODE: u16>(
        ip: *const Linked,
        slots: Slots,
        frame: *mut Frame,
        vm: &mut Runtime,
    ) {
        std::hint::assert_unchecked((*ip).instr.opcode() as u16 == OPCODE);
        let mut machine = Machine { ip, slots, frame };
        let outcome = machine.step::<false>(vm);
        go_on(machine, vm, outcome)
    }

    unsafe fn pair<const FIRST: u16, const SECOND: u16>(
        ip: *const Linked,
        slots: Slots,
        frame: *mut Frame,
        vm: &mut Runtime,
    ) {
        let mut machine = Machine { ip, slots, frame };
        if let exit @ Err(_) = step::<FIRST, true>(&mut machine, vm) {
            return go_on(machine, vm, exit);
        }
        let outcome = step::<SECOND, true>(&mut machine, vm);
        go_on(machine, vm, outcome)
    }

    #[inline(always)]
    pub fn stack_floor() -> usize {
        stack_pointer() - (8 << 10)
    }

    #[inline(always)]
    pub fn has_reached(floor: usize) -> bool {
        stack_pointer() < floor
    }

    #[inline(always)]
    fn stack_pointer() -> usize {
        let pointer;
        // SAFETY: it only reads a register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        }
        pointer
    }
}
