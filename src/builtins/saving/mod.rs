//! `Clone`, `SaveObjects` and `LoadObjects`. All three go through a [`snapshot::Snapshot`].

mod json;
mod read;
mod rebuild;
mod snapshot;
mod write;

use std::path::Path;

use snapshot::Snapshot;

use crate::value::{Charge, Handle, Result};
use crate::vm::program::Library;
use crate::vm::reload::{self, cannot};
use crate::vm::{Runtime, Vm, guard_panic};

/// What a save file says that it is.
const FORMAT: &str = "tin-save";
const VERSION: u32 = 1;

pub fn register(library: &mut Library) {
    library.add("CScriptObject::Clone() // Copies it and its subtree, runs OnLoad on each copy, and returns the copy.", clone_object);
    library.add("SaveObjects(root, path) // Writes an object and its subtree to a file, replacing it whole or not at all.", |vm: &mut Runtime, root: Handle, path: &str| {
        save_to(vm, root, &reload::resolve_path(vm, path)).map(|()| true)
    });
    library.add(
        "LoadObjects(path, replace = null) // Rebuilds what SaveObjects wrote, and returns its root. If the file is good, replace is destroyed first.",
        |vm: &mut Runtime, path: &str, replace: Handle| load_from(vm, &reload::resolve_path(vm, path), replace),
    );
}

impl Vm {
    /// `object.Clone()`.
    pub fn clone_object(&mut self, object: Handle) -> Result<Handle> {
        self.with(|vm| clone_object(vm, object))
    }

    /// The text that `SaveObjects` writes, for a host that keeps saved games its own way.
    pub fn save_to_string(&mut self, root: Handle) -> Result<String> {
        self.with(|vm| saved_text(vm, root))
    }

    /// `LoadObjects` from text. `replace` may be null.
    pub fn load_from_str(&mut self, text: &str, replace: Handle) -> Result<Handle> {
        self.with(|vm| load_text(vm, "the saved game", text, replace))
    }
}

pub fn save_to(vm: &mut Runtime, root: Handle, path: &Path) -> Result<()> {
    let text = saved_text(vm, root)?;
    let written = guard_panic(|| {
        Ok(reload::file_loader(vm).and_then(|loader| loader.write(path, text.as_bytes())))
    })?;
    written.map_err(|cause| cannot("write", path, &cause))
}

pub fn load_from(vm: &mut Runtime, path: &Path, replace: Handle) -> Result<Handle> {
    let most = vm.limits().memory_bytes.saturating_sub(vm.heap.held());
    let read =
        guard_panic(|| Ok(reload::file_loader(vm).and_then(|loader| loader.read(path, most))))?;
    let bytes = read.map_err(|cause| cannot("read", path, &cause))?;
    let _charge = Charge::new(&vm.heap, bytes.len())?;
    let name = path.to_string_lossy();
    let text = crate::syntax::decode(&name, &bytes).map_err(crate::value::Error::new)?;
    load_text(vm, &name, &text, replace)
}

fn load_text(vm: &mut Runtime, name: &str, text: &str, replace: Handle) -> Result<Handle> {
    let replace = Some(replace).filter(|&it| vm.store.is_alive(it)).unwrap_or_default();
    let loaded =
        read::read(vm, text, replace).and_then(|snapshot| rebuild::rebuild(vm, snapshot, replace));
    loaded.map_err(|error| {
        if error.place().is_some() {
            error
        } else {
            error.context(format_args!("cannot load {name}"))
        }
    })
}

fn clone_object(vm: &mut Runtime, object: Handle) -> Result<Handle> {
    let snapshot = Snapshot::of(vm, object)?;
    rebuild::rebuild(vm, snapshot, Handle::NULL)
}

fn saved_text(vm: &mut Runtime, root: Handle) -> Result<String> {
    let snapshot = Snapshot::of(vm, root)?;
    write::write(vm, &snapshot)
}
