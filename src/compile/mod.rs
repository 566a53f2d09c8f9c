//! From a syntax tree to bytecode: names are resolved and types checked on the way.
//!
//! The compiler does no I/O and changes nothing. It asks a [`Scope`] what exists already, and
//! returns a [`Unit`] that the VM may then install.

mod assignments;
mod bytecode;
mod calls;
mod changes;
mod classes;
mod declarations;
mod disassemble;
mod emitter;
mod expressions;
mod file;
mod names;
mod operations;
mod places;
mod statements;
mod unit;

pub use bytecode::*;
pub use changes::{Declarations, Previous, members_of_hooks};
pub use disassemble::disassemble;
pub use file::{Options, compile};
pub use names::mark_constant;
pub use operations::{Op, Role as OperandRole};
pub use unit::*;
