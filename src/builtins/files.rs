//! Running other files.

use crate::value::Result;
use crate::vm::program::Library;
use crate::vm::{Runtime, reload, stack};

macro_rules! standard_files {
    ($($name:literal),*) => {
        [$((concat!("std/", $name), include_str!(concat!("../../stdlib/", $name, ".tin")))),*]
    };
}

pub fn register(library: &mut Library) {
    library.files.extend(standard_files!("easing", "patterns", "pool", "state_machine", "tween"));
    library.add(
        "Exec(path, allow_missing = false) // Runs a file, and tells whether that worked. A failure is reported, and the caller goes on.",
        |vm: &mut Runtime, path: &str, allows_missing: bool| {
            let path = reload::resolve_path(vm, path);
            if allows_missing && !reload::file_exists(vm, &path) {
                return Ok(false);
            }
            let outcome = reload::run_file(vm, &path);
            reported(vm, outcome)
        },
    );
    library.add(
        "Include(path) // Like Exec, unless the file has been loaded or is loading.",
        |vm: &mut Runtime, path: &str| {
            let outcome = reload::include_file(vm, &reload::resolve_path(vm, path));
            reported(vm, outcome)
        },
    );
    library.add("Reload(path) // Takes a file's definitions without running its statements again, and tells whether that worked.", |vm: &mut Runtime, path: &str| {
        let outcome = reload::reload_file(vm, &reload::resolve_path(vm, path));
        reported(vm, outcome)
    });
    library.add(
        "FileExists(path) // Whether there is such a file.",
        |vm: &mut Runtime, path: &str| reload::file_exists(vm, &reload::resolve_path(vm, path)),
    );
    library.add(
        "SetDirectory(path) // Sets where relative paths start for code that is in no file.",
        |vm: &mut Runtime, path: &str| {
            vm.files.set_directory(reload::resolve_path(vm, path));
        },
    );
}

fn reported(vm: &mut Runtime, outcome: Result<()>) -> Result<bool> {
    let Err(error) = outcome else { return Ok(true) };
    vm.report_at_entry(error.with_stack(|| stack::call_stack(vm))).map(|()| false)
}
