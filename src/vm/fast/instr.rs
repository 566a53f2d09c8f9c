//! The typed instructions.
//!
//! The specialiser emits the core ones, which both the interpreter and the native tier take. The
//! fused ones are the interpreter's own: each stands for a short run of core instructions.
//!
//! A string or a container that is fetched into a temporary is only *lent*: its bits are copied
//! under the void tag, and no count changes. `Share` makes it a real reference, before anything
//! that could free it. A miss does the same.

use std::cell::Cell;
use std::rc::Rc;

use super::callees::CalleeSite;
use super::records::Pool;
use super::rows::Row;
use crate::compile::{Pc, Slot};
use crate::objects::ShapeId;
use crate::syntax::ast::BinaryOp;
use crate::syntax::{Symbol, Type};
use crate::value::{Layout, Value};
use crate::vm::{Accessor, Function, Native};

/// The slots above a frame's own that typed code may use within one operation.
pub const SCRATCH: u32 = 6;
pub const MOST_SLOTS: u32 = u16::MAX as u32 / 2 - SCRATCH - super::mirrors::MOST_MIRRORS;

/// A slot, as its offset in units of 8 bytes, which an x86 address can scale for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Reg(pub u16);

impl Reg {
    pub fn of(slot: Slot) -> Reg {
        Reg(slot as u16 * 2)
    }

    pub fn slot(self) -> Slot {
        Slot::from(self.0 / 2)
    }

    pub fn plus(self, slots: u16) -> Reg {
        Reg(self.0 + 2 * slots)
    }
}

/// The discriminant of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Tag {
    Void,
    Int,
    Float,
    Bool,
    Vector,
    Object,
    Function,
    Ripple,
    String,
    Array,
    Table,
    Struct,
}

impl Tag {
    /// Values with this tag or a later one hold a counted reference.
    pub const FIRST_COUNTED: Tag = Tag::String;

    pub fn of(ty: Type) -> Tag {
        match ty {
            Type::Any | Type::Void => Tag::Void,
            Type::Int => Tag::Int,
            Type::Float => Tag::Float,
            Type::Bool => Tag::Bool,
            Type::Vector => Tag::Vector,
            Type::Object => Tag::Object,
            Type::Function => Tag::Function,
            Type::Ripple => Tag::Ripple,
            Type::String => Tag::String,
            Type::Array(_) => Tag::Array,
            Type::Table => Tag::Table,
            Type::Struct(_) => Tag::Struct,
        }
    }

    /// The tag that a fetched value gets: void if it is lent.
    pub fn fetched(ty: Type) -> Tag {
        if ty.is_plain() { Tag::of(ty) } else { Tag::Void }
    }

    /// The word after the tag, where that is part of the type.
    pub fn detail(ty: Type) -> u32 {
        match ty {
            Type::Array(element) => element.bits(),
            Type::Struct(name) => name.0,
            _ => 0,
        }
    }
}

/// The operations on one value that need no instruction of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    IntToFloat,
    FloatToInt,
    BoolToInt,
    Not,
    NegateFloat,
    AbsInt,
    AbsFloat,
    Sqrt,
    Floor,
    ObjectId,
    IsAlive,
    ElementCount,
    EntryCount,
    CharCount,
}

/// Which registers hold a table's key, and what they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Text,
    Int,
    /// Two ints.
    Pair,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TableKey {
    pub first: Reg,
    pub second: Reg,
    pub kind: KeyKind,
}

/// A call of a native, whose arguments it borrows from wherever they are.
pub struct NativeSite {
    pub native: Rc<Native>,
    pub args: Vec<Argument>,
    /// How many slots from the call's base on may hold a reference that the call ends.
    pub consumed: u16,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Reg(Reg),
    Constant(*const Value),
}

/// An int or a float in native memory. It lies at `offset` in a view as `class`, if there is one.
pub struct DirectSite {
    pub accessor: Rc<dyn Accessor>,
    pub class: usize,
    pub offset: usize,
}

/// What `create` does for a class that needs nothing but its template.
pub struct CreateSite {
    pub shape: ShapeId,
    pub template: Vec<Value>,
    pub capacity: usize,
    /// Null if there is none.
    pub constructor: *const Function,
}

/// A jump's target: an operation while code is being made, and then a distance in bytes from the
/// next instruction.
pub type To = i32;

/// Defines the instructions, and an opcode for each.
macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident $({ $($fields:tt)* })?,)*) => {
        #[derive(Clone, Copy, Debug)]
        #[repr(u16)]
        pub enum Instr {
            $($(#[$doc])* $name $({ $($fields)* })?,)*
        }

        #[cfg(threaded_dispatch)]
        #[derive(Clone, Copy)]
        pub enum Opcode {
            $($name,)*
        }

        #[cfg(threaded_dispatch)]
        impl Opcode {
            pub const COUNT: usize = [$(Opcode::$name),*].len();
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
    };
}

instructions! {
    /// Where a call of a function with no typed code lands.
    Enter,
    /// Where a return to a frame that is not typed lands.
    Leave,
    /// Marks a jump's target while code is being made.
    Label { pc: Pc },
    /// Stands for an operation that has never run, and whose types are therefore unknown.
    Trap,
    /// Counts down to native code, at the start of a function or of a loop's body.
    Gate { countdown: *const Cell<u32> },
    /// Runs a bytecode operation.
    General { pc: Pc },
    GeneralJump { pc: Pc, to: To },
    /// Misses *after* its operation unless that gave this type.
    Expect { tag: Tag, reg: Reg, detail: u32 },

    Jump { to: To },
    JumpBool { when: bool, reg: Reg, to: To },
    JumpInt { op: BinaryOp, a: Reg, b: Reg, to: To },
    JumpFloat { op: BinaryOp, when: bool, a: Reg, b: Reg, to: To },

    LoadWord { tag: Tag, dst: Reg, bits: u32 },
    LoadConstant { tag: Tag, dst: Reg, value: *const Value },
    Move { tag: Tag, dst: Reg, src: Reg },
    /// Makes another reference to a string or a container, and ends the one in `dst`.
    Share { tag: Tag, dst: Reg, src: Reg },
    /// Moves any value, and ends the one in `dst`.
    Take { dst: Reg, src: Reg },
    Release { reg: Reg },

    // Structs that hold no array and no table.
    /// From the fields in the registers from `base` on.
    MakeRecord { base: Reg, pool: *const Pool },
    /// Makes `dst` a copy that nothing else refers to. If it `may_reuse` the one that is there,
    /// that is a local's, or else `src` itself.
    CopyRecord { may_reuse: bool, dst: Reg, src: Reg, pool: *const Pool },
    /// Writes over the fields of the struct that `dst` refers to.
    AssignRecord { holds_text: bool, dst: Reg, src: Reg, pool: *const Pool },
    /// Misses unless a struct is held elsewhere too.
    CheckHeld { reg: Reg },
    /// `Release`, which keeps the struct for reuse.
    Recycle { reg: Reg, pool: *const Pool },

    Unary { op: Unary, dst: Reg, a: Reg },
    /// A comparison gives a bool.
    Int { op: BinaryOp, dst: Reg, a: Reg, b: Reg },
    Float { op: BinaryOp, dst: Reg, a: Reg, b: Reg },
    /// `b` if it is less or greater than `a`, as `op` says, and otherwise `a`.
    Pick { op: BinaryOp, tag: Tag, dst: Reg, a: Reg, b: Reg },
    OfFloat { dst: Reg, a: Reg, function: fn(f32) -> f32 },
    /// For a product or a quotient, `b` is a float.
    Vector { op: BinaryOp, dst: Reg, a: Reg, b: Reg },
    Dot { dst: Reg, a: Reg, b: Reg },
    MakeVector { dst: Reg, x: Reg, y: Reg, z: Reg },
    GetAxis { axis: u8, dst: Reg, vector: Reg },
    SetAxis { axis: u8, vector: Reg, src: Reg },
    SameObject { dst: Reg, a: Reg, b: Reg },
    SameText { dst: Reg, a: Reg, b: Reg },
    Concat { dst: Reg, a: Reg, b: Reg },

    // A fetch writes `tag`. A store takes a plain value or a string, and `tag` says which.
    GetGlobal { tag: Tag, dst: Reg, global: u32 },
    SetGlobal { tag: Tag, src: Reg, global: u32 },
    GetField { tag: Tag, dst: Reg, object: Reg, row: *const Row },
    SetField { tag: Tag, src: Reg, object: Reg, row: *const Row },
    DeclareField { tag: Tag, src: Reg, object: Reg, row: *const Row },
    /// Misses unless the row has an entry for the object's shape.
    CheckRow { object: Reg, row: *const Row },
    /// An object's method or ripple, as a value.
    Bind { tag: Tag, dst: Reg, object: Reg, name: Symbol },
    /// These two follow a `CheckRow`.
    Peek { tag: Tag, dst: Reg, object: Reg, site: *const DirectSite },
    Poke { tag: Tag, src: Reg, object: Reg, site: *const DirectSite },
    GetPart { tag: Tag, position: u8, dst: Reg, record: Reg, layout: *const Layout },
    SetPart { tag: Tag, position: u8, src: Reg, record: Reg, layout: *const Layout },
    GetWord { tag: Tag, dst: Reg, array: Reg, index: Reg },
    SetWord { tag: Tag, src: Reg, array: Reg, index: Reg },
    GetItem { tag: Tag, dst: Reg, array: Reg, index: Reg },
    SetItem { tag: Tag, src: Reg, array: Reg, index: Reg },
    Push { tag: Tag, src: Reg, array: Reg },
    /// Here `tag` is the one that the entry must have.
    GetEntry { tag: Tag, dst: Reg, table: Reg, key: TableKey, detail: u16 },
    SetEntry { tag: Tag, declares: bool, src: Reg, table: Reg, key: TableKey },
    HasEntry { dst: Reg, table: Reg, key: TableKey },
    /// One step of a `foreach`. It goes `to` with an item, and to `exit` without.
    NextElement { tag: Tag, dst: Reg, state: Reg, to: To, exit: To },
    NextObject { dst: Reg, state: Reg, to: To, exit: To },

    /// A step through a table, whose value must be of this type. `dst` says if there was one.
    NextEntry { tag: Tag, with_key: bool, dst: Reg, state: Reg, detail: u32 },
    /// A set's `Next()`.
    NextInSet { dst: Reg, set: Reg },
    Call { base: Reg, function: *const Function },
    CallMethod { base: Reg, object: Reg, row: *const Row },
    CallNative { base: Reg, site: *const NativeSite },
    /// Stops only once it is over, if the native has failed or left something to do.
    CallLeaf { base: Reg, site: *const NativeSite },
    /// Calls what `src` stands for, with the arguments after `base`.
    CallFound { base: Reg, src: Reg, site: *const CalleeSite },
    Create { base: Reg, site: *const CreateSite },
    Created { base: Reg },
    Destroy { base: Reg, object: Reg, row: *const Row },
    Destroyed { base: Reg },
    Return { tag: Tag, src: Reg },

    // Fused and narrowed forms.
    AddInt { dst: Reg, a: Reg, b: Reg },
    SubInt { dst: Reg, a: Reg, b: Reg },
    MulInt { dst: Reg, a: Reg, b: Reg },
    AddImm { dst: Reg, a: Reg, imm: i32 },
    /// `a * factor + imm`.
    MulAddImm { dst: Reg, a: Reg, factor: i32, imm: i32 },
    /// `a * b + c`.
    MulAddInt { dst: Reg, a: Reg, b: Reg, c: Reg },
    /// By a divisor above 1, through its reciprocal.
    DivImm { shift: u8, dst: Reg, a: Reg, reciprocal: u32 },
    RemImm { shift: u8, dst: Reg, a: Reg, reciprocal: u32, divisor: u32 },
    IntImm { op: BinaryOp, dst: Reg, a: Reg, imm: i32 },
    AddFloat { dst: Reg, a: Reg, b: Reg },
    SubFloat { dst: Reg, a: Reg, b: Reg },
    MulFloat { dst: Reg, a: Reg, b: Reg },
    AddFloatImm { dst: Reg, a: Reg, imm: f32 },
    MulFloatImm { dst: Reg, a: Reg, imm: f32 },
    /// `a * b + c`, rounded twice as the separate operations are.
    MulAddFloat { dst: Reg, a: Reg, b: Reg, c: Reg },
    /// `c - a * b`.
    MulSubFloat { dst: Reg, a: Reg, b: Reg, c: Reg },
    /// `a * b + c * d`.
    AddProducts { dst: Reg, a: Reg, b: Reg, c: Reg, d: Reg },
    SubProducts { dst: Reg, a: Reg, b: Reg, c: Reg, d: Reg },
    IntToFloat { dst: Reg, a: Reg },
    /// `a + b * scale`.
    AddScaled { dst: Reg, a: Reg, b: Reg, scale: Reg },
    AddVector { dst: Reg, a: Reg, b: Reg },
    SubVector { dst: Reg, a: Reg, b: Reg },
    ScaleVector { dst: Reg, a: Reg, b: Reg },
    MoveWord { tag: Tag, dst: Reg, src: Reg },
    SetGlobalWord { tag: Tag, src: Reg, global: u32 },
    JumpLess { a: Reg, b: Reg, to: To },
    JumpLessOrEqual { a: Reg, b: Reg, to: To },
    JumpEqual { when: bool, a: Reg, b: Reg, to: To },
    JumpLessImm { a: Reg, imm: i32, to: To },
    JumpGreaterImm { a: Reg, imm: i32, to: To },
    JumpEqualImm { when: bool, a: Reg, imm: i32, to: To },
    JumpFloatLess { when: bool, a: Reg, b: Reg, to: To },
    /// Whether `low <= a <= high` is `when`, for a bound that is constant.
    JumpFloatBelow { when: bool, a: Reg, high: f32, to: To },
    JumpFloatAbove { when: bool, a: Reg, low: f32, to: To },
    JumpAlive { when: bool, object: Reg, to: To },
    /// Adds `step` to `a`, and jumps while that is less than the bound.
    StepLess { a: Reg, b: Reg, step: i16, to: To },
    StepLessImm { a: Reg, step: i16, imm: i32, to: To },
    StepGreaterImm { a: Reg, step: i16, imm: i32, to: To },
    GetWordAt { tag: Tag, dst: Reg, array: Reg, index: Reg, offset: i32 },
    AddToField { object: Reg, src: Reg, negates: bool, row: *const Row },
    AddImmToField { object: Reg, imm: i32, row: *const Row },
    AddToFloatField { object: Reg, src: Reg, negates: bool, row: *const Row },
    AddToGlobal { src: Reg, global: u32 },
    AddImmToGlobal { imm: i32, global: u32 },
    ReturnWord { tag: Tag, src: Reg },
    ReturnVoid,
}

const _: () = assert!(size_of::<Instr>() == 16);

impl Instr {
    /// The register that the instruction writes a plain value to, where any other would do.
    pub fn dst_mut(&mut self) -> Option<&mut Reg> {
        use Instr::*;
        match self {
            LoadWord { dst, .. }
            | LoadConstant { dst, .. }
            | Move { dst, .. }
            | MoveWord { dst, .. } => Some(dst),
            Unary { dst, .. } | Int { dst, .. } | Float { dst, .. } | Pick { dst, .. } => Some(dst),
            OfFloat { dst, .. } | Vector { dst, .. } | Dot { dst, .. } | MakeVector { dst, .. } => {
                Some(dst)
            }
            GetAxis { dst, .. } | SameObject { dst, .. } | SameText { dst, .. } => Some(dst),
            GetGlobal { dst, .. }
            | GetField { dst, .. }
            | Peek { dst, .. }
            | GetPart { dst, .. }
            | GetWord { dst, .. } => Some(dst),
            GetItem { dst, .. }
            | GetEntry { dst, .. }
            | HasEntry { dst, .. }
            | GetWordAt { dst, .. } => Some(dst),
            NextElement { dst, .. }
            | NextObject { dst, .. }
            | NextInSet { dst, .. }
            | Bind { dst, .. } => Some(dst),
            AddInt { dst, .. } | SubInt { dst, .. } | MulInt { dst, .. } | AddImm { dst, .. } => {
                Some(dst)
            }
            MulAddImm { dst, .. }
            | MulAddInt { dst, .. }
            | DivImm { dst, .. }
            | RemImm { dst, .. } => Some(dst),
            IntImm { dst, .. }
            | AddFloat { dst, .. }
            | SubFloat { dst, .. }
            | MulFloat { dst, .. } => Some(dst),
            AddFloatImm { dst, .. } | MulFloatImm { dst, .. } | MulAddFloat { dst, .. } => {
                Some(dst)
            }
            MulSubFloat { dst, .. } | AddProducts { dst, .. } | SubProducts { dst, .. } => {
                Some(dst)
            }
            IntToFloat { dst, .. } | AddScaled { dst, .. } => Some(dst),
            AddVector { dst, .. } | SubVector { dst, .. } | ScaleVector { dst, .. } => Some(dst),
            _ => None,
        }
    }

    /// Where the instruction may jump. A `foreach` step has its exit here.
    pub fn to_mut(&mut self) -> Option<&mut To> {
        use Instr::*;
        match self {
            GeneralJump { to, .. } | Jump { to } | JumpBool { to, .. } | JumpInt { to, .. } => {
                Some(to)
            }
            JumpFloat { to, .. } | JumpLess { to, .. } | JumpLessOrEqual { to, .. } => Some(to),
            JumpEqual { to, .. } | JumpLessImm { to, .. } | JumpGreaterImm { to, .. } => Some(to),
            JumpEqualImm { to, .. } | JumpFloatLess { to, .. } | JumpFloatBelow { to, .. } => {
                Some(to)
            }
            JumpFloatAbove { to, .. } | JumpAlive { to, .. } | StepLess { to, .. } => Some(to),
            StepLessImm { to, .. } | StepGreaterImm { to, .. } => Some(to),
            NextElement { exit, .. } | NextObject { exit, .. } => Some(exit),
            _ => None,
        }
    }

    /// The object that the instruction asks a row about, and the row.
    pub fn question(self) -> Option<(Reg, *const Row)> {
        use Instr::*;
        match self {
            GetField { object, row, .. }
            | SetField { object, row, .. }
            | DeclareField { object, row, .. }
            | AddToField { object, row, .. }
            | AddImmToField { object, row, .. }
            | AddToFloatField { object, row, .. }
            | CheckRow { object, row }
            | CallMethod { object, row, .. }
            | Destroy { object, row, .. } => Some((object, row)),
            _ => None,
        }
    }

    /// Whether this core instruction starts a call, or has Rust do something that may.
    pub fn may_call(self) -> bool {
        use Instr::*;
        matches!(self, General { .. } | GeneralJump { .. } | CallNative { .. } | CallLeaf { .. })
            || self.calls_script()
    }

    pub fn calls_script(self) -> bool {
        use Instr::*;
        matches!(
            self,
            Call { .. } | CallMethod { .. } | CallFound { .. } | Create { .. } | Destroy { .. }
        )
    }

    /// Whether a lent value may be gone after this core instruction, or control be elsewhere.
    pub fn endangers_lent(mut self) -> bool {
        use Instr::*;
        match self {
            SetGlobal { tag, .. } | SetField { tag, .. } | SetPart { tag, .. } => {
                tag == Tag::String
            }
            SetItem { tag, .. } | SetEntry { tag, .. } => tag == Tag::String,
            NextElement { .. } | NextObject { .. } => true,
            CheckRow { .. }
            | SetAxis { .. }
            | SetWord { .. }
            | Poke { .. }
            | Push { .. }
            | DeclareField { .. } => false,
            Concat { .. } | CopyRecord { .. } | MakeRecord { .. } | CheckHeld { .. } => false,
            AssignRecord { holds_text, .. } => holds_text,
            _ => self.dst_mut().is_none(),
        }
    }
}
