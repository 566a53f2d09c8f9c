//! What hosts call: the Rust API, and the C ABI on top of it.

mod arrays;
mod c;
mod calling;
mod classes;
mod debugging;
mod declarations;
mod events;
mod folders;
mod objects;
mod registering;
mod running;

pub use arrays::Element;
pub use calling::{Function, Method};
pub use classes::ClassBuilder;
#[cfg(feature = "cli")]
pub(crate) use declarations::VARIADIC_NOTE;
pub use folders::FileSystem;
pub use running::Tier;
