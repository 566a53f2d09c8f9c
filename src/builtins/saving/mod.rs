//! `Clone`, `SaveObjects` and `LoadObjects`. All three go through a [`snapshot::Snapshot`].

mod json;
mod read;
mod rebuild;
mod snapshot;
mod write;

use std::path::Path;

use snapshot::Snapshot;

use crate::value::{Charge, Handle, Result};
use crate::vm::{Library, Vm, cannot, guard_panic};

/// What a save file says that it is.
const FORMAT: &str = "tin-save";
const VERSION: u32 = 1;

pub fn register(library: &mut Library) {
    library.add("CScriptObject::Clone() // Copies it and its subtree, runs OnLoad on each copy, and returns the copy.", Vm::clone_object);
    library.add("SaveObjects(root, path) // Writes an object and its subtree to a file, replacing it whole or not at all.", |vm: &mut Vm, root: Handle, path: &str| {
        vm.save_to(root, &vm.resolve_path(path)).map(|()| true)
    });
    library.add(
        "LoadObjects(path, replace = null) // Rebuilds what SaveObjects wrote, and returns its root. If the file is good, replace is destroyed first.",
        |vm: &mut Vm, path: &str, replace: Handle| vm.load_from(&vm.resolve_path(path), replace),
    );
}

impl Vm {
    /// `object.Clone()`.
    pub fn clone_object(&mut self, object: Handle) -> Result<Handle> {
        let snapshot = Snapshot::of(self, object)?;
        rebuild::rebuild(self, snapshot, Handle::NULL)
    }

    /// The text that `SaveObjects` writes, for a host that keeps saved games its own way.
    pub fn save_to_string(&mut self, root: Handle) -> Result<String> {
        let snapshot = Snapshot::of(self, root)?;
        write::write(self, &snapshot)
    }

    /// `LoadObjects` from text. `replace` may be null.
    pub fn load_from_str(&mut self, text: &str, replace: Handle) -> Result<Handle> {
        self.load_text("the saved game", text, replace)
    }

    pub(crate) fn save_to(&mut self, root: Handle, path: &Path) -> Result<()> {
        let text = self.save_to_string(root)?;
        let written = guard_panic(|| {
            Ok(self.loader().and_then(|loader| loader.write(path, text.as_bytes())))
        })?;
        written.map_err(|cause| cannot("write", path, &cause))
    }

    pub(crate) fn load_from(&mut self, path: &Path, replace: Handle) -> Result<Handle> {
        let most = self.limits.memory_bytes.saturating_sub(self.heap.held());
        let read = guard_panic(|| Ok(self.loader().and_then(|loader| loader.read(path, most))))?;
        let bytes = read.map_err(|cause| cannot("read", path, &cause))?;
        let _charge = Charge::new(&self.heap, bytes.len())?;
        let name = path.to_string_lossy();
        let text = crate::syntax::decode(&name, &bytes).map_err(crate::value::Error::new)?;
        self.load_text(&name, &text, replace)
    }

    fn load_text(&mut self, name: &str, text: &str, replace: Handle) -> Result<Handle> {
        let replace = Some(replace).filter(|&it| self.store.is_alive(it)).unwrap_or_default();
        let loaded = read::read(self, text, replace)
            .and_then(|snapshot| rebuild::rebuild(self, snapshot, replace));
        loaded.map_err(|error| {
            if error.place().is_some() {
                error
            } else {
                error.context(format_args!("cannot load {name}"))
            }
        })
    }
}
