//! Running other files.

use crate::value::Result;
use crate::vm::{Library, Vm};

macro_rules! standard_files {
    ($($name:literal),*) => {
        [$((concat!("std/", $name), include_str!(concat!("../../stdlib/", $name, ".tin")))),*]
    };
}

pub fn register(library: &mut Library) {
    library.files.extend(standard_files!("easing", "patterns", "pool", "state_machine", "tween"));
    library.add(
        "Exec(path, allow_missing = false) // Runs a file, and tells whether that worked. A failure is reported, and the caller goes on.",
        |vm: &mut Vm, path: &str, allows_missing: bool| {
            let path = vm.resolve_path(path);
            if allows_missing && !vm.file_exists(&path) {
                return Ok(false);
            }
            let outcome = vm.run_file(&path);
            reported(vm, outcome)
        },
    );
    library.add(
        "Include(path) // Like Exec, unless the file has been loaded or is loading.",
        |vm: &mut Vm, path: &str| {
            let path = vm.resolve_path(path);
            let outcome = if vm.is_loaded(&path) { Ok(()) } else { vm.run_file(&path) };
            reported(vm, outcome)
        },
    );
    library.add("Reload(path) // Takes a file's definitions without running its statements again, and tells whether that worked.", |vm: &mut Vm, path: &str| {
        let outcome = vm.reload_file(&vm.resolve_path(path));
        reported(vm, outcome)
    });
    library.add("FileExists(path) // Whether there is such a file.", |vm: &mut Vm, path: &str| {
        vm.file_exists(&vm.resolve_path(path))
    });
    library.add(
        "SetDirectory(path) // Sets where relative paths start for code that is in no file.",
        |vm: &mut Vm, path: &str| {
            vm.files.directory = vm.resolve_path(path);
        },
    );
}

fn reported(vm: &mut Vm, outcome: Result<()>) -> Result<bool> {
    let Err(error) = outcome else { return Ok(true) };
    vm.report_at_entry(error.with_stack(|| vm.call_stack())).map(|()| false)
}
