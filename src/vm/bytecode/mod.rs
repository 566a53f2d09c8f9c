//! The reference tier. The meaning of each operation is written here, and nowhere else: the
//! faster tiers handle the expected case, and hand everything else back to this one.
//!
//! It keeps no state of its own, but for the type feedback that it leaves with each function.

mod calls;
mod cleanup;
mod collections;
mod execute;
mod members;
mod objects;
mod places;
mod structs;

pub use calls::{HOOKS_AND_EVENTS, handle_in};
pub use cleanup::clean_up_call;
pub use collections::{
    natural_type, push_element, read_index, resize_array, write_entry, write_index,
};
pub use execute::{execute, run_bytecode};
pub use members::{
    BUILTIN_RIPPLES, Reading, axis_of, declare_member, find_member, initialize, member_named,
    member_names, member_value, read_member, read_part, store_member, write_member,
};
