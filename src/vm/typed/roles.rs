//! What is derived from the table of instructions: the roles of operands, and effects.

use std::ops::BitOr;

use smallvec::SmallVec;

use super::caches::InlineCache;
use super::instr::Reg;
use crate::syntax::Tag;

/// What an instruction may do beside writing its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct InstrEffects(u8);

pub const PURE: InstrEffects = InstrEffects(0);
/// It has a guard, on whose failure the frame is deoptimised.
pub const EXITS: InstrEffects = InstrEffects(1);
/// It changes the heap, or a register that is not its result.
pub const WRITES: InstrEffects = InstrEffects(2);
/// A borrowed value may be gone after it, or control be elsewhere.
pub const ENDS_BORROWS: InstrEffects = InstrEffects(4);
/// It has Rust do something that may do anything.
pub const CALLS_OUT: InstrEffects = InstrEffects(8 | EXITS.0 | WRITES.0 | ENDS_BORROWS.0);
pub const CALLS_SCRIPT: InstrEffects = InstrEffects(16 | CALLS_OUT.0);

/// Storing a string frees the one that was there.
pub fn storing(tag: Tag) -> InstrEffects {
    WRITES | ENDS_BORROWS.when(tag >= Tag::FIRST_COUNTED)
}

impl InstrEffects {
    pub fn when(self, is_so: bool) -> InstrEffects {
        if is_so { self } else { PURE }
    }

    pub fn includes(self, other: InstrEffects) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for InstrEffects {
    type Output = InstrEffects;

    fn bitor(self, other: InstrEffects) -> InstrEffects {
        InstrEffects(self.0 | other.0)
    }
}

/// The operands of one instruction, by role.
#[derive(Default)]
pub struct Roles<'a> {
    pub inputs: SmallVec<[&'a mut Reg; 4]>,
    pub output: Option<&'a mut Reg>,
    pub changed: SmallVec<[Reg; 2]>,
    pub target: Option<&'a mut i32>,
    pub guarded: Option<Reg>,
    pub cache: Option<*const InlineCache>,
}

/// There is no arm for a plain `Reg`, so a register without a role does not compile.
macro_rules! role {
    ($roles:ident, In $field:ident) => {
        $roles.inputs.push($field)
    };
    ($roles:ident, Out $field:ident) => {
        $roles.output = Some($field)
    };
    ($roles:ident, InOut $field:ident) => {
        $roles.changed.push(*$field)
    };
    ($roles:ident, To $field:ident) => {
        $roles.target = Some($field)
    };
    ($roles:ident, Cache $field:ident) => {
        $roles.cache = Some(*$field)
    };
    ($roles:ident, Guarded $field:ident) => {{
        $roles.guarded = Some(*$field);
        $roles.inputs.push($field)
    }};
    ($roles:ident, TableKey $field:ident) => {
        $roles.inputs.extend([&mut $field.first, &mut $field.second])
    };
    ($roles:ident, Reg $field:ident) => {
        compile_error!("say what the instruction does with it")
    };
    ($roles:ident, $other:ident $field:ident) => {};
}

macro_rules! instructions {
    (
        core { $($(#[$doc:meta])* $name:ident $({ $($fields:tt)* })? => $effects:expr,)* }
        interpreter_only {
            $($(#[$own_doc:meta])* $own:ident $({ $($own_fields:tt)* })? => $own_effects:expr,)*
        }
    ) => {
        instructions! {
            $($(#[$doc])* $name $({ $($fields)* })? => $effects,)*
            $($(#[$own_doc])* $own $({ $($own_fields)* })? => $own_effects,)*
        }

        /// A pattern for the instructions that lowering never emits.
        #[cfg(feature = "jit")]
        macro_rules! interpreter_only {
            () => { $(Instr::$own { .. })|* };
        }
        #[cfg(feature = "jit")]
        pub(crate) use interpreter_only;
    };
    ($(
        $(#[$doc:meta])* $name:ident $({ $($field:ident: $role:ident $(<$to:ty>)?),* })?
            => $effects:expr,
    )*) => {
        #[derive(Clone, Copy, Debug)]
        #[repr(u16)]
        pub enum Instr {
            $($(#[$doc])* $name $({ $($field: $role $(<$to>)?),* })?,)*
        }

        #[expect(unused_variables, reason = "each use of the table needs only some operands")]
        impl Instr {
            pub fn effects(self) -> InstrEffects {
                match self {
                    $(Instr::$name $({ $($field),* })? => $effects,)*
                }
            }

            pub fn roles(&mut self) -> Roles<'_> {
                let mut roles = Roles::default();
                match self {
                    $(Instr::$name $({ $($field),* })? => { $($(role!(roles, $role $field);)*)? })*
                }
                roles
            }
        }

        #[cfg(threaded_dispatch)]
        #[derive(Clone, Copy)]
        pub enum Opcode {
            $($name,)*
        }

        #[cfg(threaded_dispatch)]
        impl Instr {
            #[inline(always)]
            pub const fn opcode(&self) -> Opcode {
                match self {
                    $(Instr::$name { .. } => Opcode::$name,)*
                }
            }
        }

        /// An array with `$handler::<opcode>` for each opcode.
        #[cfg(threaded_dispatch)]
        macro_rules! by_opcode {
            ($handler:ident) => { [$($handler::<{ Opcode::$name as u16 }>),*] };
        }
        #[cfg(threaded_dispatch)]
        pub(crate) use by_opcode;
    };
}

pub(crate) use {instructions, role};
