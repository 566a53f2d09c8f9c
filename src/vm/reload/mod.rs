//! Loading and reloading: reading files, installing what they define, and bringing live objects
//! up to date with that.

mod changed;
mod checkpoint;
mod files;
mod install;
mod links;
mod migration;
mod removals;

pub use changed::reload_changed_files;
pub use files::{
    Files, Loader, Mode, cannot, compile_source, evaluate, file_exists, file_identity, file_loader,
    include_file, parse_and_compile, read_source, reload_file, resolve_from, resolve_path,
    run_file, run_source,
};
#[cfg(feature = "cli")]
pub use install::declare_unit;
pub use links::{add_property, add_stored_property, link_namespace};
pub use migration::{
    MemberEdit, Pending, initial_value, members_declared_at_creation, run_pending,
    struct_from_fields,
};
