//! The bytecode: three-address operations over the slots of a frame.
//!
//! A frame holds `self` (in a method), the parameters, the locals and then the temporaries, which
//! are used as a stack. A local always holds a value of its declared type by the time it is read.
//! Operations are general: they look at the values that they are given. The VM derives typed code
//! from them once a function is warm, and comes back to them whenever that code is in doubt.

use std::sync::Arc;

use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::{Place, Source, Span, Symbol, Symbols, Type};
use crate::value::Value;

pub type Slot = u32;
/// The position of an operation in its function.
pub type Pc = u32;

/// Where an operation finds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Read from a slot, which keeps its value.
    Slot(Slot),
    /// The last use of a temporary, which is left empty.
    Take(Slot),
    Constant(u32),
}

/// A run of [`Code::operands`]: the arguments of a call, or the parts of a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operands {
    pub start: u32,
    pub count: u32,
}

/// How edit modes apply to a use of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Through `self`: not at all.
    Inside,
    Outside,
    /// From outside, on the way to a write of one of its parts, which is what gets checked.
    Through,
}

/// Where a value was read from, so that a write to a part of it can store a vector back, respect
/// the edit mode of the member that holds it and fire `Changed`. It indexes [`Code::steps`].
pub type Trail = Option<u32>;

/// One step of a [`Trail`]. The slots that it names are kept until the write is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Local(Slot),
    Global(u32),
    /// A `const` variable, no part of which may change.
    Const(Symbol),
    Member {
        holder: Operand,
        name: Symbol,
        access: Access,
        trail: Trail,
    },
    Index {
        holder: Operand,
        keys: Operands,
        trail: Trail,
    },
}

/// One operation. Each call puts its arguments in the slots from `base` on, where the callee's
/// frame begins, and finds the result in `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Starts every function: gives [`Code::defaulted`] their defaults.
    Enter,
    /// Starts the body of every loop. Interrupts are noticed here and at `Enter`.
    Loop,
    Jump {
        to: Pc,
    },
    JumpIf {
        condition: Operand,
        when: bool,
        to: Pc,
    },
    JumpCompare {
        op: BinaryOp,
        left: Operand,
        right: Operand,
        when: bool,
        to: Pc,
    },
    Return {
        src: Operand,
    },

    /// A container is shared, not copied.
    Move {
        dst: Slot,
        src: Operand,
    },
    /// A move that copies a struct, which what runs next might change.
    Snapshot {
        dst: Slot,
        src: Operand,
    },
    /// A move that converts.
    Convert {
        dst: Slot,
        src: Operand,
        ty: Type,
    },
    /// Converts and copies, and `dst` becomes a new variable.
    Copy {
        dst: Slot,
        src: Operand,
        ty: Type,
    },
    /// Converts and copies into the container that `dst` refers to.
    Assign {
        dst: Slot,
        src: Operand,
        ty: Type,
    },
    Default {
        dst: Slot,
        ty: Type,
    },
    /// Empties a temporary that no operation has taken.
    Release {
        slot: Slot,
    },
    Unary {
        op: UnaryOp,
        dst: Slot,
        src: Operand,
    },
    Binary {
        op: BinaryOp,
        dst: Slot,
        left: Operand,
        right: Operand,
    },
    /// From three floats.
    MakeVector {
        dst: Slot,
        axes: Operands,
    },
    Append {
        array: Slot,
        src: Operand,
    },
    /// Pads an array with defaults up to a size.
    Grow {
        array: Slot,
        size: Operand,
    },

    GetGlobal {
        dst: Slot,
        global: u32,
    },
    SetGlobal {
        global: u32,
        src: Operand,
    },
    /// `Grow`, the first time that a global array is declared with a size.
    SizeGlobal {
        global: u32,
        size: Operand,
    },

    GetMember {
        dst: Slot,
        holder: Operand,
        name: Symbol,
        access: Access,
    },
    SetMember {
        holder: Operand,
        name: Symbol,
        src: Operand,
        access: Access,
        trail: Trail,
    },
    /// Adds a member of the type of `src`. If it exists, it is assigned unless `keep`.
    DeclareMember {
        holder: Operand,
        name: Symbol,
        src: Operand,
        access: Access,
        keep: bool,
    },
    /// Gives a property of `self` its first value, which is no change.
    Initialize {
        name: Symbol,
        src: Operand,
    },
    GetIndex {
        dst: Slot,
        holder: Operand,
        keys: Operands,
    },
    SetIndex {
        holder: Operand,
        keys: Operands,
        src: Operand,
        trail: Trail,
    },
    /// `DeclareMember` for a table's entry.
    DeclareEntry {
        holder: Operand,
        keys: Operands,
        src: Operand,
        trail: Trail,
        keep: bool,
    },

    /// Starts a `foreach`. Its state is the collection and a position, in two slots.
    Walk {
        state: Slot,
        src: Operand,
    },
    /// Puts the next item in the slot after the state and, if asked, its key after that.
    Next {
        state: Slot,
        with_key: bool,
        exit: Pc,
    },

    Call {
        base: Slot,
        name: Symbol,
        args: Operands,
    },
    /// The first argument is the function.
    CallValue {
        base: Slot,
        args: Operands,
    },
    /// The first argument is the receiver.
    CallMethod {
        base: Slot,
        name: Symbol,
        args: Operands,
        access: Access,
        trail: Trail,
    },
    CallScoped {
        base: Slot,
        name: Symbol,
        args: Operands,
        from: Search,
    },
    /// Calls one of the functions that the VM has strung together for a constructor or a hook.
    CallPart {
        base: Slot,
        part: u32,
        args: Operands,
    },

    /// Only in the function that fires a ripple. The first argument is a connection's id.
    CallHandler {
        base: Slot,
        args: Operands,
    },
    /// Puts a new object in `base`, and calls its constructor from the next slot.
    Create {
        base: Slot,
        class: Symbol,
        name: Option<Operand>,
    },
    /// Always follows `Create`: the object is complete.
    Created {
        base: Slot,
    },
    /// Puts the object in `base`, and calls its `OnDestroy` from the next slot.
    Destroy {
        base: Slot,
        src: Operand,
    },
    /// Always follows `Destroy`: frees the object, if it is still in `base`.
    Destroyed {
        base: Slot,
    },
    /// Destroys what `create_local` made.
    DestroyLocals,
}

/// Where in the receiver's chain a scoped call starts to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// `Ns::m()`: that namespace and its ancestors.
    From(Symbol),
    /// `super::m()`: what follows the namespace that the call is written in.
    After(FunctionName),
}

impl Op {
    pub fn target_mut(&mut self) -> Option<&mut Pc> {
        match self {
            Op::Jump { to } | Op::JumpIf { to, .. } | Op::JumpCompare { to, .. } => Some(to),
            Op::Next { exit, .. } => Some(exit),
            _ => None,
        }
    }

    pub fn target(mut self) -> Option<Pc> {
        self.target_mut().copied()
    }

    /// The slot in which the operation leaves its result.
    pub fn result(self) -> Option<Slot> {
        use Op::*;
        match self {
            Move { dst, .. } | Convert { dst, .. } | Copy { dst, .. } | Default { dst, .. } => {
                Some(dst)
            }
            Snapshot { dst, .. }
            | Unary { dst, .. }
            | Binary { dst, .. }
            | MakeVector { dst, .. } => Some(dst),
            GetGlobal { dst, .. } | GetMember { dst, .. } | GetIndex { dst, .. } => Some(dst),
            Call { base, .. } | CallValue { base, .. } | CallMethod { base, .. } => Some(base),
            CallScoped { base, .. } | CallPart { base, .. } | Create { base, .. } => Some(base),
            CallHandler { base, .. } => Some(base),
            Next { state, .. } => Some(state + 2),
            _ => None,
        }
    }

    /// Calls `visit` on each input.
    pub fn for_each_operand(self, code: &Code, visit: impl FnMut(Operand)) {
        use Op::*;
        let none = Operands::default();
        let (first, second, list) = match self {
            JumpIf { condition: src, .. }
            | Return { src }
            | Move { src, .. }
            | Snapshot { src, .. }
            | Convert { src, .. }
            | Copy { src, .. }
            | Assign { src, .. }
            | Unary { src, .. }
            | Append { src, .. }
            | Grow { size: src, .. }
            | SetGlobal { src, .. }
            | SizeGlobal { size: src, .. }
            | GetMember { holder: src, .. }
            | Initialize { src, .. }
            | Walk { src, .. }
            | Destroy { src, .. } => (Some(src), None, none),
            JumpCompare { left, right, .. } | Binary { left, right, .. } => {
                (Some(left), Some(right), none)
            }
            SetMember { holder, src, .. } | DeclareMember { holder, src, .. } => {
                (Some(holder), Some(src), none)
            }
            GetIndex { holder, keys, .. } => (Some(holder), None, keys),
            SetIndex { holder, keys, src, .. } | DeclareEntry { holder, keys, src, .. } => {
                (Some(holder), Some(src), keys)
            }
            MakeVector { axes: args, .. }
            | Call { args, .. }
            | CallValue { args, .. }
            | CallHandler { args, .. }
            | CallMethod { args, .. }
            | CallScoped { args, .. }
            | CallPart { args, .. } => (None, None, args),
            Create { name, .. } => (name, None, none),
            Release { slot } => (Some(Operand::Take(slot)), None, none),
            _ => (None, None, none),
        };
        first.into_iter().chain(second).chain(code.operands(list).iter().copied()).for_each(visit);
    }
}

/// What a function is defined under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionName {
    pub namespace: Option<Symbol>,
    pub name: Symbol,
    /// The `Enemy` of `OnCollision<Enemy>`.
    pub event_target: Option<Symbol>,
}

impl FunctionName {
    pub fn global(name: Symbol) -> FunctionName {
        FunctionName { namespace: None, name, event_target: None }
    }

    pub fn method(namespace: Symbol, name: Symbol) -> FunctionName {
        FunctionName { namespace: Some(namespace), name, event_target: None }
    }

    pub fn text(self, symbols: &Symbols) -> String {
        let name = Some(&symbols[self.name]).filter(|name| !name.is_empty()).unwrap_or("top level");
        let prefix = self.namespace.map(|namespace| format!("{}::", &symbols[namespace]));
        let suffix = self.event_target.map(|target| format!("<{}>", &symbols[target]));
        format!("{}{name}{}", prefix.unwrap_or_default(), suffix.unwrap_or_default())
    }
}

#[derive(Clone)]
pub struct Param {
    pub name: Symbol,
    pub ty: Type,
    /// What a missing argument is, if not the type's default.
    pub default: Option<Value>,
}

/// What a script function or a native takes and gives.
#[derive(Clone)]
pub struct Signature {
    /// In a method, the first is the receiver.
    pub params: Vec<Param>,
    pub is_method: bool,
    /// Whether any number of further arguments may follow.
    pub is_variadic: bool,
    pub result: Type,
}

/// Where a debugger may stop: at a statement, at a function's end, or between turns of a loop.
#[derive(Clone, Copy)]
pub struct Stop {
    pub pc: Pc,
    /// In the source.
    pub offset: u32,
    pub is_between_turns: bool,
}

/// One compiled function, or the top level of a file.
pub struct Code {
    pub name: FunctionName,
    pub signature: Signature,
    pub ops: Vec<Op>,
    /// The source of each operation.
    pub spans: Vec<Span>,
    /// In order.
    pub stops: Vec<Stop>,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    pub constants: Vec<Value>,
    /// The name and type in each slot below the temporaries.
    pub locals: Vec<(Symbol, Type)>,
    /// Locals that may be read before their declaration has run.
    pub defaulted: Vec<Slot>,
    /// The local that lists what `create_local` has made.
    pub created_locals: Option<Slot>,
    pub frame_size: u32,
    /// The parents whose hook of the same name this one calls by hand.
    pub called_hooks: Vec<Search>,
    pub source: Arc<Source>,
    /// Of the function's name.
    pub span: Span,
}

impl Code {
    pub fn new(name: FunctionName, signature: Signature, place: Place) -> Code {
        Code {
            name,
            locals: signature.params.iter().map(|param| (param.name, param.ty)).collect(),
            frame_size: signature.params.len().max(1) as u32,
            signature,
            ops: vec![Op::Enter],
            spans: vec![place.span],
            stops: Vec::new(),
            operands: Vec::new(),
            steps: Vec::new(),
            constants: Vec::new(),
            defaulted: Vec::new(),
            created_locals: None,
            called_hooks: Vec::new(),
            source: place.source,
            span: place.span,
        }
    }

    #[inline]
    pub fn operands(&self, list: Operands) -> &[Operand] {
        &self.operands[list.start as usize..][..list.count as usize]
    }

    pub fn add_operands(&mut self, operands: &[Operand]) -> Operands {
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        Operands { start, count: operands.len() as u32 }
    }

    pub fn add_constant(&mut self, value: Value) -> Operand {
        self.constants.push(value);
        Operand::Constant(self.constants.len() as u32 - 1)
    }

    pub fn push(&mut self, op: Op, span: Span) {
        self.ops.push(op);
        self.spans.push(span);
    }

    pub fn place(&self, pc: Pc) -> Place {
        Place::new(&self.source, self.spans[pc as usize])
    }

    /// False if nothing is written to the struct in a local, or to a struct within it.
    pub fn may_change_struct(&self, slot: Slot) -> bool {
        let this = Operand::Slot(slot);
        let is_on_trail =
            |step: &Step| matches!(step, Step::Member { holder, .. } if *holder == this);
        let changes = |op: &Op| match *op {
            Op::Assign { dst, .. } => dst == slot,
            Op::Initialize { .. } => slot == 0,
            Op::SetMember { holder, .. } => holder == this,
            Op::CallMethod { args, .. } => self.operands(args)[0] == this,
            // What becomes of a second reference is not followed.
            Op::Move { src, .. } | Op::Convert { src, .. } => src == this,
            _ => false,
        };
        self.ops.iter().any(changes) || self.steps.iter().any(is_on_trail)
    }

    /// Checks what typed code takes on trust: slots lie in the frame, jumps go forward or to a
    /// loop, and control never runs off the end.
    pub fn is_well_formed(&self) -> bool {
        let is_sound = |(pc, &op): (usize, &Op)| {
            let mut is_sound = op.result().is_none_or(|slot| slot < self.frame_size);
            op.for_each_operand(self, |operand| {
                is_sound &= match operand {
                    Operand::Slot(slot) | Operand::Take(slot) => slot < self.frame_size,
                    Operand::Constant(index) => (index as usize) < self.constants.len(),
                };
            });
            let lands = |to: Pc| match self.ops.get(to as usize) {
                Some(target) => to as usize > pc || *target == Op::Loop,
                None => false,
            };
            is_sound && op.target().is_none_or(lands)
        };
        matches!(self.ops.last(), Some(Op::Return { .. }))
            && self.ops.iter().enumerate().all(is_sound)
    }
}
