//! What the fuzz targets share.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::time::Duration;

use tinscript::{Error, Limits, Loader, Vm};

/// One file, under any name that has no folder.
pub struct OneFile(pub RefCell<Vec<u8>>);

impl Loader for OneFile {
    fn read(&self, path: &Path, _: usize) -> io::Result<Vec<u8>> {
        let is_there = path.components().count() == 1;
        is_there.then(|| self.0.borrow().clone()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn write(&self, _: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.replace(bytes.to_vec());
        Ok(())
    }
}

/// A quiet VM with tight limits, whose one file holds the input.
pub fn vm_with(input: &[u8], time: Option<Duration>) -> Vm {
    let mut vm = Vm::new();
    let limits =
        Limits { memory_bytes: 4 << 20, call_depth: 200, host_depth: 8, time, ..Limits::default() };
    vm.set_limits(limits).unwrap();
    vm.set_loader(OneFile(RefCell::new(input.to_vec())));
    vm.on_print(|_| {});
    vm.on_error(|diagnostic| check_text(&diagnostic.to_string()));
    vm
}

/// Any error is fine, as long as it can be shown.
pub fn check<T>(outcome: Result<T, Error>) {
    outcome.err().inspect(|error| check_text(&error.to_string()));
}

/// The fuzzer aborts on any panic, so this has only the VM's own complaints to look for.
fn check_text(text: &str) {
    assert!(!text.starts_with("error: internal error: the compiler"), "{text}");
}
