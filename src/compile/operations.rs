//! The table of bytecode operations. The type of each field is its *role*, from which all that is
//! known of an operation's operands follows. Its meaning is in `vm/bytecode`.

use super::{Access, Code, Operand, Operands, Pc, PlaceId, Search, Slot};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::{Symbol, Type};

/// The slot that gets the operation's result.
type Out = Slot;
/// A local whose container is changed in place.
type Changed = Slot;
/// A temporary that is left empty.
type Taken = Slot;
/// The first of two slots that the operation keeps for itself and the next.
type Base = Slot;
/// The two slots of a `foreach`. The item goes in the slot after them.
type WalkState = Slot;
type Target = Pc;
type GlobalId = u32;
type MaybeOperand = Option<Operand>;

/// What one field of an operation stands for.
#[derive(Clone, Copy)]
pub enum Role {
    Input(Operand),
    Inputs(Operands),
    Result(Slot),
    Changed(Slot),
    Base(Slot),
    Global(u32),
    Name(Symbol),
    Type(Type),
    Search(Search),
    /// A setting, or something that another role covers.
    Other,
}

/// There is no arm for a plain `Slot`, so a slot without a role does not compile.
macro_rules! role {
    (Operand $field:ident) => {
        Role::Input($field)
    };
    (MaybeOperand $field:ident) => {
        $field.map_or(Role::Other, Role::Input)
    };
    (Taken $field:ident) => {
        Role::Input(Operand::Take($field))
    };
    (Operands $field:ident) => {
        Role::Inputs($field)
    };
    (Out $field:ident) => {
        Role::Result($field)
    };
    (WalkState $field:ident) => {
        Role::Result($field + 2)
    };
    (Changed $field:ident) => {
        Role::Changed($field)
    };
    (Base $field:ident) => {
        Role::Base($field)
    };
    (GlobalId $field:ident) => {
        Role::Global($field)
    };
    (Symbol $field:ident) => {
        Role::Name($field)
    };
    (Type $field:ident) => {
        Role::Type($field)
    };
    (Search $field:ident) => {
        Role::Search($field)
    };
    (Target $field:ident) => {
        Role::Other
    };
    (PlaceId $field:ident) => {
        Role::Other
    };
    (Access $field:ident) => {
        Role::Other
    };
    (BinaryOp $field:ident) => {
        Role::Other
    };
    (UnaryOp $field:ident) => {
        Role::Other
    };
    (bool $field:ident) => {
        Role::Other
    };
    (u32 $field:ident) => {
        Role::Other
    };
}

macro_rules! target {
    (Target $field:ident) => {
        return Some($field)
    };
    ($other:ident $field:ident) => {};
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $role:ident),* })?,)*) => {
        /// One operation. Each call puts its arguments in the slots from `base` on, where the
        /// callee's frame begins, and finds the result in `base`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {
            $($(#[$doc])* $name $({ $($field: $role),* })?,)*
        }

        #[expect(unused_variables, reason = "each use of the table needs only some roles")]
        impl Op {
            #[inline]
            pub fn for_each_role(self, mut visit: impl FnMut(Role)) {
                match self {
                    $(Op::$name $({ $($field),* })? => { $($(visit(role!($role $field));)*)? })*
                }
            }

            pub fn target_mut(&mut self) -> Option<&mut Pc> {
                match self {
                    $(Op::$name $({ $($field),* })? => { $($(target!($role $field);)*)? })*
                }
                None
            }
        }
    };
}

operations! {
    /// Starts every function: gives [`Code::defaulted`] their defaults.
    Enter,
    /// Starts the body of every loop. Interrupts are noticed here and at `Enter`.
    Loop,
    Jump { to: Target },
    JumpIf { condition: Operand, when: bool, to: Target },
    JumpCompare { op: BinaryOp, left: Operand, right: Operand, when: bool, to: Target },
    Return { src: Operand },

    /// A container is shared, not copied.
    Move { dst: Out, src: Operand },
    /// A move that copies a struct, which what runs next might change.
    Snapshot { dst: Out, src: Operand },
    /// A move that converts.
    Convert { dst: Out, src: Operand, ty: Type },
    /// Converts and copies, and `dst` becomes a new variable.
    Copy { dst: Out, src: Operand, ty: Type },
    /// Converts and copies into the container that `dst` refers to.
    Assign { dst: Changed, src: Operand, ty: Type },
    Default { dst: Out, ty: Type },
    /// Empties a temporary that no operation has taken.
    Release { slot: Taken },
    Unary { op: UnaryOp, dst: Out, src: Operand },
    Binary { op: BinaryOp, dst: Out, left: Operand, right: Operand },
    /// From three floats.
    MakeVector { dst: Out, axes: Operands },
    Append { array: Changed, src: Operand },
    /// Pads an array with defaults up to a size.
    Grow { array: Changed, size: Operand },

    GetGlobal { dst: Out, global: GlobalId },
    SetGlobal { global: GlobalId, src: Operand },
    /// `Grow`, the first time that a global array is declared with a size.
    SizeGlobal { global: GlobalId, size: Operand },

    GetMember { dst: Out, holder: Operand, name: Symbol, access: Access },
    SetMember { holder: Operand, name: Symbol, src: Operand, access: Access, origin: PlaceId },
    /// Adds a member of the type of `src`. If it exists, it is assigned unless `keep`.
    DeclareMember { holder: Operand, name: Symbol, src: Operand, access: Access, keep: bool },
    /// Gives a property of `self` its first value, which is no change.
    Initialize { name: Symbol, src: Operand },
    GetIndex { dst: Out, holder: Operand, keys: Operands },
    SetIndex { holder: Operand, keys: Operands, src: Operand, origin: PlaceId },
    /// `DeclareMember` for a table's entry.
    DeclareEntry { holder: Operand, keys: Operands, src: Operand, origin: PlaceId, keep: bool },

    /// Starts a `foreach`. Its state is the collection and a position, in two slots.
    Walk { state: Base, src: Operand },
    /// Puts the next item in the slot after the state and, if asked, its key after that.
    Next { state: WalkState, with_key: bool, exit: Target },

    Call { base: Out, name: Symbol, args: Operands },
    /// The first argument is the function.
    CallValue { base: Out, args: Operands },
    /// The first argument is the receiver.
    CallMethod { base: Out, name: Symbol, args: Operands, access: Access, origin: PlaceId },
    CallScoped { base: Out, name: Symbol, args: Operands, from: Search },
    /// Calls one of the functions that the VM has strung together for a constructor or a hook.
    CallPart { base: Out, part: u32, args: Operands },

    /// Only in the function that fires a ripple. The first argument is a connection's id.
    CallHandler { base: Out, args: Operands },
    /// Puts a new object in `base`, and calls its constructor from the next slot.
    Create { base: Out, class: Symbol, name: MaybeOperand },
    /// Always follows `Create`: the object is complete.
    Created { base: Base },
    /// Puts the object in `base`, and calls its `OnDestroy` from the next slot.
    Destroy { base: Base, src: Operand },
    /// Always follows `Destroy`: frees the object, if it is still in `base`.
    Destroyed { base: Base },
    /// Destroys what `create_local` made.
    DestroyLocals,
}

impl Op {
    pub fn target(mut self) -> Option<Pc> {
        self.target_mut().copied()
    }

    /// Whether the next operation may follow it.
    pub fn falls_through(self) -> bool {
        !matches!(self, Op::Jump { .. } | Op::Return { .. })
    }

    /// The slot in which the operation leaves its result.
    pub fn result(self) -> Option<Slot> {
        let mut result = None;
        self.for_each_role(|role| {
            if let Role::Result(slot) = role {
                result = Some(slot);
            }
        });
        result
    }

    /// Calls `visit` on each input.
    pub fn for_each_operand(self, code: &Code, mut visit: impl FnMut(Operand)) {
        self.for_each_role(|role| match role {
            Role::Input(operand) => visit(operand),
            Role::Inputs(list) => code.operands(list).iter().copied().for_each(&mut visit),
            _ => {}
        });
    }
}
