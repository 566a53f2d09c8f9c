//! How Rust functions become natives. Hosts and the built-ins both come through here.
//!
//! A native's types come from its Rust signature. Its names, defaults and help come from one
//! line of text: `"PlaySound(name, volume = 1) // Plays a sound."`.

mod data;
mod declaration;
mod functions;
mod parameters;
mod scalars;

pub use data::{Data, FunctionRef, RippleRef, Scope};
pub use declaration::{Declaration, Prototype};
pub use functions::{Arguments, NativeFn, NativeMethod, Upcast, Upcasts, with_native};
pub use parameters::{ArrayRef, Bound, Parameter, Rest, Scoped};
pub use scalars::{FromScript, IntoScript, ScriptType};
