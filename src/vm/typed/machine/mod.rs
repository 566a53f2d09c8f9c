//! The interpreter of typed code, which is all the unsafe code of this tier.
//!
//! Safe code has two ways in, and neither takes a pointer: [`enter_typed_code`] and [`run_typed`].
//! What the instructions take on trust is listed in `docs/architecture.md`.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "each file opens with the invariants that cover it")]

mod actions;
mod callees;
mod dispatch;
mod exits;
mod interpret;
mod natives;
mod records;
mod slots;

pub use actions::{concat, create_at_site, next_object};
pub use dispatch::{LONGEST_RUN, Linked, enter, leave};
pub use exits::{own_borrowed, resume_in_bytecode};
pub use interpret::{Machine, Pause, enter_typed_code, finish_operation, run_typed};
pub use natives::call_leaf;
pub use slots::{Raw, Slots};
