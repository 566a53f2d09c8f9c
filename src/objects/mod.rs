//! The object store: who is alive, what they hold, and how they are related.
//!
//! Nothing here runs a script. The VM makes a change, then calls the hooks that it calls for.

mod ancestry;
mod members;
mod names;
mod namespaces;
mod sets;
mod shapes;
mod store;

pub use members::Template;
pub use namespaces::Namespaces;
pub use sets::{ObjectSet, SetCursor, SetPlace};
pub use shapes::{Chain, ChainId, Member, ShapeId, Shapes, Storage};
#[cfg(feature = "jit")]
pub use store::Links;
pub use store::{NativeData, Object, Store, View, WorldId};
