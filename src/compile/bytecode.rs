//! The bytecode: three-address operations over the slots of a frame.
//!
//! A frame holds `self` (in a method), the parameters, the locals and then the temporaries, which
//! are used as a stack. A local always holds a value of its declared type by the time it is read.
//! Operations are general: they look at the values that they are given. The VM derives typed code
//! from them once a function is warm, and comes back to them whenever that code is in doubt.

use std::sync::Arc;

use super::operations::{Op, Role};
use crate::syntax::{Place, Source, Span, Symbol, Symbols, Type};
use crate::value::{EditMode, Value};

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

impl Access {
    /// Whether a member of this mode and type may be read.
    pub fn may_read(self, mode: EditMode, ty: Type) -> bool {
        // An object's own members are no part of the member that refers to it.
        self == Access::Inside
            || mode.allows_reading()
            || (self == Access::Through && ty != Type::Object)
    }

    pub fn may_write(self, mode: EditMode) -> bool {
        self == Access::Inside || mode.allows_writing()
    }
}

/// The place that a value was read from, so that a write to a part of it can store a vector back,
/// respect the edit mode of the member that holds it and fire `Changed`. It indexes
/// [`Code::projections`].
pub type PlaceId = Option<u32>;

/// One step on the way to a place. The slots that it names are kept until the write is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Projection {
    Local(Slot),
    Global(u32),
    /// A `const` variable, no part of which may change.
    Const(Symbol),
    Member {
        holder: Operand,
        name: Symbol,
        access: Access,
        origin: PlaceId,
    },
    Index {
        holder: Operand,
        keys: Operands,
        origin: PlaceId,
    },
}

/// Where in the receiver's chain a scoped call starts to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// `Ns::m()`: that namespace and its ancestors.
    From(Symbol),
    /// `super::m()`: what follows the namespace that the call is written in.
    After(FunctionName),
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
    pub projections: Vec<Projection>,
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
            projections: Vec::new(),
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
        let holds =
            |it: &Projection| matches!(it, Projection::Member { holder, .. } if *holder == this);
        let changes = |&op: &Op| match op {
            // These use a copy of it, or only look at it.
            Op::GetMember { .. }
            | Op::Binary { .. }
            | Op::JumpCompare { .. }
            | Op::Return { .. } => false,
            Op::Snapshot { .. } | Op::Copy { .. } | Op::Append { .. } | Op::SetGlobal { .. } => {
                false
            }
            Op::SetIndex { .. } | Op::DeclareEntry { .. } | Op::DeclareMember { .. } => false,
            Op::Call { .. }
            | Op::CallValue { .. }
            | Op::CallScoped { .. }
            | Op::CallHandler { .. } => false,
            Op::Assign { dst, .. } => dst == slot,
            Op::Initialize { .. } => slot == 0,
            Op::SetMember { holder, .. } => holder == this,
            Op::CallMethod { args, .. } => self.operands(args)[0] == this,
            // What becomes of any other use is not followed.
            _ => {
                let mut is_used = false;
                op.for_each_operand(self, |operand| is_used |= operand == this);
                is_used
            }
        };
        self.ops.iter().any(changes) || self.projections.iter().any(holds)
    }

    /// The globals that it reads or writes. Some may come twice.
    pub fn globals(&self) -> Vec<u32> {
        let mut globals = Vec::new();
        for op in &self.ops {
            op.for_each_role(|role| {
                if let Role::Global(global) = role {
                    globals.push(global);
                }
            });
        }
        globals
    }

    /// Checks what typed code takes on trust: slots lie in the frame, jumps go forward or to a
    /// loop, and control never runs off the end.
    pub fn is_well_formed(&self) -> bool {
        let is_sound = |(pc, &op): (usize, &Op)| {
            let mut is_sound = true;
            op.for_each_role(|role| {
                if let Role::Result(slot) | Role::Changed(slot) | Role::Base(slot) = role {
                    is_sound &= slot < self.frame_size;
                }
            });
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

    pub fn constant(&self, operand: Operand) -> Option<&Value> {
        if let Operand::Constant(index) = operand {
            self.constants.get(index as usize)
        } else {
            None
        }
    }

    /// The operations that may run once control is at `start`, in order.
    pub fn reachable_from(&self, start: Pc) -> impl Iterator<Item = Pc> {
        let (mut is_reached, mut unvisited) = (vec![false; self.ops.len()], vec![start]);
        while let Some(pc) = unvisited.pop() {
            if is_reached.get_mut(pc as usize).is_some_and(|it| !std::mem::replace(it, true)) {
                let op = self.ops[pc as usize];
                unvisited
                    .extend(op.target().into_iter().chain(op.falls_through().then_some(pc + 1)));
            }
        }
        (0..).zip(is_reached).filter(|(_, is_reached)| *is_reached).map(|(pc, _)| pc)
    }
}
