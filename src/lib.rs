#![doc = include_str!("../docs/embedding.md")]
// Some of the core serves only the `tin` command, whose build checks that all of it is used.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod bind;
mod builtins;
mod compile;
mod debug;
mod objects;
mod syntax;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tools;
mod value;
mod vm;
mod world;

pub use api::*;
pub use bind::{
    Arguments, ArrayRef, Data as Value, FromScript, FunctionRef, IntoScript, NativeFn,
    NativeMethod, Parameter, RippleRef, Scope,
};
pub use debug::DebugAddress;
pub use syntax::{Diagnostic, Place, Severity, StackEntry};
pub use value::{EditMode, Error, ErrorKind, Handle as Object, Result, Vec3};
pub use vm::reload::Loader;
pub use vm::{InterruptHandle, Limits, Vm};
pub use world::drawing::{CANVAS, DrawCommand, Picture, Shape};
pub use world::input::key_code;
pub use world::walls::WallVertex;
