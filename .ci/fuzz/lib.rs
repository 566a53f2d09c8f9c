//! What the fuzz targets share.

mod edits;

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

pub use edits::Editor;
use tinscript::{Error, Limits, Loader, Tier, Vm};

/// One file, under any name that has no folder.
#[derive(Clone)]
pub struct OneFile(pub Rc<RefCell<Vec<u8>>>);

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

/// A quiet VM with tight limits, whose one file holds the input. The input's length picks the tier.
pub fn vm_with(input: &[u8], time: Option<Duration>) -> (Vm, OneFile) {
    let (mut vm, file) = (Vm::new(), OneFile(Rc::new(RefCell::new(input.to_vec()))));
    let limits =
        Limits { memory_bytes: 4 << 20, call_depth: 200, host_depth: 8, time, ..Limits::default() };
    vm.set_limits(limits).unwrap();
    vm.set_loader(file.clone());
    vm.on_print(|_| {});
    vm.on_error(|diagnostic| check_text(&diagnostic.to_string()));
    vm.set_tier(match input.len() % 4 {
        0 => Tier::EagerNative,
        1 => Tier::Interpreter,
        _ => Tier::EagerInterpreter,
    });
    if input.len().is_multiple_of(3) {
        vm.collect_names_eagerly();
    }
    (vm, file)
}

/// Runs one step. Any error is fine, as long as it can be shown and the heap is sound afterwards.
pub fn step<T>(vm: &mut Vm, action: impl FnOnce(&mut Vm) -> Result<T, Error>) -> Result<T, Error> {
    let outcome = action(vm).inspect_err(|error| check_text(&error.to_string()));
    vm.verify_heap().unwrap();
    outcome
}

/// The fuzzer aborts on any panic, so this has only the VM's own complaints to look for.
fn check_text(text: &str) {
    let message = text.lines().next().unwrap_or_default();
    assert!(!message.contains("internal error"), "{text}");
}
