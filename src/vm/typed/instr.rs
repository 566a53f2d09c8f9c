//! The table of typed instructions. Each is declared once, with the role of each operand and its
//! effects, and all else that the passes know of it is derived from that. To add one, add its line
//! here: the interpreter and the native tier then do not compile until they handle it.
//!
//! A string or a container that is fetched into a temporary is only *borrowed*: its bits are copied
//! under the void tag, and no count changes. `Share` makes it a real reference, before anything
//! that could free it. Deoptimising does the same.

use std::cell::Cell;

use super::caches::InlineCache;
use super::promotion::MOST_PROMOTED;
use super::records::Pool;
use super::roles::{
    CALLS_OUT, CALLS_SCRIPT, ENDS_BORROWS, EXITS, InstrEffects, PURE, WRITES, storing, *,
};
use super::sites::{CalleeSite, CreateSite, DirectSite, NativeSite};
use crate::compile::{Pc, Slot};
use crate::syntax::ast::BinaryOp;
use crate::syntax::{Symbol, Tag, Type};
use crate::value::{Layout, Value};
use crate::vm::stack::Function;

/// The slots above a frame's own that typed code may use within one operation.
pub const SCRATCH: u32 = 6;
pub const MOST_SLOTS: u32 = u16::MAX as u32 / 2 - SCRATCH - MOST_PROMOTED;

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

/// A jump's target: an operation while code is being made, and then a distance in bytes from the
/// next instruction.
pub type To = i32;
/// A register that is only read.
pub type In = Reg;
/// A register that gets a result which holds no reference, and for which any other would do.
pub type Out = Reg;
/// A register that is changed in place, or whose reference begins or ends.
pub type InOut = Reg;
/// The first of a run of registers: a call's, or a `foreach`'s.
type Base = Reg;
/// The object that is looked up in the instruction's [`Cache`].
pub type Guarded = Reg;
pub type Cache = *const InlineCache;
/// Something that lasts as long as the body does.
type Pinned<T> = *const T;
type MathFunction = fn(f32) -> f32;

instructions! {
    core {
        /// Marks a jump's target while code is being made.
        Label { pc: Pc } => ENDS_BORROWS,
        /// Stands for an operation that has never run, and whose types are therefore unknown.
        Trap => EXITS | ENDS_BORROWS,
        /// Runs a bytecode operation.
        General { pc: Pc } => CALLS_OUT,
        GeneralJump { pc: Pc, to: To } => CALLS_OUT,
        /// Exits *after* its operation unless that gave this type.
        Expect { tag: Tag, reg: In, detail: u32 } => EXITS | ENDS_BORROWS,

        Jump { to: To } => ENDS_BORROWS,
        JumpBool { when: bool, reg: In, to: To } => ENDS_BORROWS,
        JumpInt { op: BinaryOp, a: In, b: In, to: To } => ENDS_BORROWS,
        JumpFloat { op: BinaryOp, when: bool, a: In, b: In, to: To } => ENDS_BORROWS,

        LoadWord { tag: Tag, dst: Out, bits: u32 } => PURE,
        LoadConstant { tag: Tag, dst: Out, value: Pinned<Value> } => PURE,
        Move { tag: Tag, dst: Out, src: In } => PURE,
        /// Makes another reference to a string or a container, and ends the one in `dst`.
        Share { tag: Tag, dst: InOut, src: In } => WRITES | ENDS_BORROWS,
        /// Moves any value, and ends the one in `dst`.
        Take { dst: InOut, src: InOut } => WRITES | ENDS_BORROWS,
        Release { reg: InOut } => WRITES | ENDS_BORROWS,

        // Structs that hold no array and no table.
        /// From the fields in the registers from `base` on.
        MakeRecord { base: Base, pool: Pinned<Pool> } => EXITS | WRITES,
        /// Makes `dst` a copy that nothing else refers to. If it `may_reuse` the one that is there,
        /// that is a local's, or else `src` itself.
        CopyRecord { may_reuse: bool, dst: InOut, src: In, pool: Pinned<Pool> } => EXITS | WRITES,
        /// Writes over the fields of the struct that `dst` refers to.
        AssignRecord { holds_text: bool, dst: In, src: In, pool: Pinned<Pool> }
            => EXITS | WRITES | ENDS_BORROWS.when(holds_text),
        /// Exits unless a struct is held elsewhere too.
        CheckHeld { reg: In } => EXITS,
        /// `Release`, which keeps the struct for reuse.
        Recycle { reg: InOut, pool: Pinned<Pool> } => WRITES | ENDS_BORROWS,

        Unary { op: Unary, dst: Out, a: In } => EXITS.when(op == self::Unary::ElementCount),
        /// A comparison gives a bool.
        Int { op: BinaryOp, dst: Out, a: In, b: In } => EXITS.when(op.is_division()),
        Float { op: BinaryOp, dst: Out, a: In, b: In } => EXITS.when(op.is_division()),
        /// `b` if it is less or greater than `a`, as `op` says, and otherwise `a`.
        Pick { op: BinaryOp, tag: Tag, dst: Out, a: In, b: In } => PURE,
        OfFloat { dst: Out, a: In, function: MathFunction } => PURE,
        /// For a product or a quotient, `b` is a float.
        Vector { op: BinaryOp, dst: Out, a: In, b: In } => EXITS.when(op.is_division()),
        Dot { dst: Out, a: In, b: In } => PURE,
        MakeVector { dst: Out, x: In, y: In, z: In } => PURE,
        GetAxis { axis: u8, dst: Out, vector: In } => PURE,
        SetAxis { axis: u8, vector: InOut, src: In } => WRITES,
        SameObject { dst: Out, a: In, b: In } => PURE,
        SameText { dst: Out, a: In, b: In } => PURE,
        Concat { dst: InOut, a: In, b: In } => EXITS | WRITES,

        // A fetch writes `tag`. A store takes a plain value or a string, and `tag` says which.
        GetGlobal { tag: Tag, dst: Out, global: u32 } => PURE,
        SetGlobal { tag: Tag, src: In, global: u32 } => storing(tag),
        GetField { tag: Tag, dst: Out, object: Guarded, cache: Cache } => EXITS,
        SetField { tag: Tag, src: In, object: Guarded, cache: Cache } => EXITS | storing(tag),
        DeclareField { tag: Tag, src: In, object: Guarded, cache: Cache } => EXITS | WRITES,
        /// Exits unless the cache has an entry for the object's shape.
        CheckCache { object: Guarded, cache: Cache } => EXITS,
        /// An object's method or ripple, as a value.
        Bind { tag: Tag, dst: Out, object: In, name: Symbol } => PURE,
        /// These two follow a `CheckCache`.
        Peek { tag: Tag, dst: Out, object: In, site: Pinned<DirectSite> } => EXITS,
        Poke { tag: Tag, src: In, object: In, site: Pinned<DirectSite> } => EXITS | WRITES,
        GetPart { tag: Tag, position: u8, dst: Out, record: In, layout: Pinned<Layout> } => EXITS,
        SetPart { tag: Tag, position: u8, src: In, record: In, layout: Pinned<Layout> }
            => EXITS | storing(tag),
        GetWord { tag: Tag, dst: Out, array: In, index: In } => EXITS,
        SetWord { tag: Tag, src: In, array: In, index: In } => EXITS | WRITES,
        GetItem { tag: Tag, dst: Out, array: In, index: In } => EXITS,
        SetItem { tag: Tag, src: In, array: In, index: In } => EXITS | storing(tag),
        Push { tag: Tag, src: In, array: In } => EXITS | WRITES,
        /// Here `tag` is the one that the entry must have.
        GetEntry { tag: Tag, dst: Out, table: In, key: TableKey, detail: u16 } => EXITS,
        SetEntry { tag: Tag, declares: bool, src: In, table: In, key: TableKey }
            => EXITS | storing(tag),
        HasEntry { dst: Out, table: In, key: TableKey } => PURE,
        /// One step of a `foreach`. It goes `to` with an item, and to `exit` without.
        NextElement { tag: Tag, dst: Out, state: Base, to: i32, exit: To }
            => EXITS | WRITES | ENDS_BORROWS,
        NextObject { dst: Out, state: Base, to: i32, exit: To } => EXITS | WRITES | ENDS_BORROWS,

        /// A step through a table, whose value must be of this type. `dst` says if there was one.
        NextEntry { tag: Tag, with_key: bool, dst: InOut, state: Base, detail: u32 }
            => EXITS | WRITES | ENDS_BORROWS,
        /// A set's `Next()`.
        NextInSet { dst: Out, set: In } => EXITS | WRITES,
        Call { base: Base, function: Pinned<Function> } => CALLS_SCRIPT,
        CallMethod { base: Base, object: Guarded, cache: Cache } => CALLS_SCRIPT,
        CallNative { base: Base, site: Pinned<NativeSite> } => CALLS_OUT,
        /// Stops only once it is over, if the native has failed or left something to do.
        CallLeaf { base: Base, site: Pinned<NativeSite> } => CALLS_OUT,
        /// Calls what `src` stands for, with the arguments after `base`.
        CallFound { base: Base, src: In, site: Pinned<CalleeSite> } => CALLS_SCRIPT,
        Create { base: Base, site: Pinned<CreateSite> } => CALLS_SCRIPT,
        Created { base: Base } => WRITES | ENDS_BORROWS,
        Destroy { base: Base, object: Guarded, cache: Cache } => CALLS_SCRIPT,
        Destroyed { base: Base } => EXITS | WRITES | ENDS_BORROWS,
        Return { tag: Tag, src: In } => ENDS_BORROWS,
    }

    interpreter_only {
        /// Where a call of a function with no typed code lands.
        Enter => ENDS_BORROWS,
        /// Where a return to a frame that is not typed lands.
        Leave => ENDS_BORROWS,
        /// Counts down to machine code, at the start of a function or of a loop's body.
        OsrEntry { pc: Pc, countdown: Pinned<Cell<u32>> } => EXITS | ENDS_BORROWS,

        // Superinstructions, and forms that have nothing left to decide.
        AddInt { dst: Out, a: In, b: In } => PURE,
        SubInt { dst: Out, a: In, b: In } => PURE,
        MulInt { dst: Out, a: In, b: In } => PURE,
        AddImm { dst: Out, a: In, imm: i32 } => PURE,
        /// `a * factor + imm`.
        MulAddImm { dst: Out, a: In, factor: i32, imm: i32 } => PURE,
        /// `a * b + c`.
        MulAddInt { dst: Out, a: In, b: In, c: In } => PURE,
        /// By a divisor above 1, through its reciprocal.
        DivImm { shift: u8, dst: Out, a: In, reciprocal: u32 } => PURE,
        RemImm { shift: u8, dst: Out, a: In, reciprocal: u32, divisor: u32 } => PURE,
        IntImm { op: BinaryOp, dst: Out, a: In, imm: i32 } => PURE,
        AddFloat { dst: Out, a: In, b: In } => PURE,
        SubFloat { dst: Out, a: In, b: In } => PURE,
        MulFloat { dst: Out, a: In, b: In } => PURE,
        AddFloatImm { dst: Out, a: In, imm: f32 } => PURE,
        MulFloatImm { dst: Out, a: In, imm: f32 } => PURE,
        /// `a * b + c`, rounded twice as the separate operations are.
        MulAddFloat { dst: Out, a: In, b: In, c: In } => PURE,
        /// `c - a * b`.
        MulSubFloat { dst: Out, a: In, b: In, c: In } => PURE,
        /// `a * b + c * d`.
        AddProducts { dst: Out, a: In, b: In, c: In, d: In } => PURE,
        SubProducts { dst: Out, a: In, b: In, c: In, d: In } => PURE,
        IntToFloat { dst: Out, a: In } => PURE,
        /// `a + b * scale`.
        AddScaled { dst: Out, a: In, b: In, scale: In } => PURE,
        AddVector { dst: Out, a: In, b: In } => PURE,
        SubVector { dst: Out, a: In, b: In } => PURE,
        ScaleVector { dst: Out, a: In, b: In } => PURE,
        MoveWord { tag: Tag, dst: Out, src: In } => PURE,
        SetGlobalWord { tag: Tag, src: In, global: u32 } => WRITES,
        JumpLess { a: In, b: In, to: To } => ENDS_BORROWS,
        JumpLessOrEqual { a: In, b: In, to: To } => ENDS_BORROWS,
        JumpEqual { when: bool, a: In, b: In, to: To } => ENDS_BORROWS,
        JumpLessImm { a: In, imm: i32, to: To } => ENDS_BORROWS,
        JumpGreaterImm { a: In, imm: i32, to: To } => ENDS_BORROWS,
        JumpEqualImm { when: bool, a: In, imm: i32, to: To } => ENDS_BORROWS,
        JumpFloatLess { when: bool, a: In, b: In, to: To } => ENDS_BORROWS,
        /// Whether `low <= a <= high` is `when`, for a bound that is constant.
        JumpFloatBelow { when: bool, a: In, high: f32, to: To } => ENDS_BORROWS,
        JumpFloatAbove { when: bool, a: In, low: f32, to: To } => ENDS_BORROWS,
        JumpAlive { when: bool, object: In, to: To } => ENDS_BORROWS,
        /// Adds `step` to `a`, and jumps while that is less than the bound.
        StepLess { a: InOut, b: In, step: i16, to: To } => WRITES | ENDS_BORROWS,
        StepLessImm { a: InOut, step: i16, imm: i32, to: To } => WRITES | ENDS_BORROWS,
        StepGreaterImm { a: InOut, step: i16, imm: i32, to: To } => WRITES | ENDS_BORROWS,
        GetWordAt { tag: Tag, dst: Out, array: In, index: In, offset: i32 } => EXITS,
        AddToField { object: Guarded, src: In, negates: bool, cache: Cache } => EXITS | WRITES,
        AddImmToField { object: Guarded, imm: i32, cache: Cache } => EXITS | WRITES,
        AddToFloatField { object: Guarded, src: In, negates: bool, cache: Cache } => EXITS | WRITES,
        AddToGlobal { src: In, global: u32 } => WRITES,
        AddImmToGlobal { imm: i32, global: u32 } => WRITES,
        ReturnWord { tag: Tag, src: In } => WRITES | ENDS_BORROWS,
        ReturnVoid => WRITES | ENDS_BORROWS,
    }
}

const _: () = assert!(size_of::<Instr>() == 16);

impl Instr {
    /// The register that it writes a plain value to, where any other would do.
    pub fn dst_mut(&mut self) -> Option<&mut Reg> {
        self.roles().output
    }

    /// Where it may jump. A `foreach` step has its exit here.
    pub fn to_mut(&mut self) -> Option<&mut To> {
        self.roles().target
    }

    /// The object that it looks up in an inline cache, and the cache.
    pub fn query(mut self) -> Option<(Reg, *const InlineCache)> {
        let roles = self.roles();
        roles.guarded.zip(roles.cache)
    }

    pub fn may(self, effects: InstrEffects) -> bool {
        self.effects().includes(effects)
    }
}

/// The tag that a fetched value gets: void if it is borrowed.
pub fn fetched_tag(ty: Type) -> Tag {
    if ty.is_plain() { Tag::of(ty) } else { Tag::Void }
}
