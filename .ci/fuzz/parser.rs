//! Any bytes as a source file, which is compiled, installed and reloaded with an edit. Its top level
//! ends at once.
#![no_main]

use std::time::Duration;

use tinscript::Vm;
use tinscript_fuzz::{Editor, step, vm_with};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Vm::is_unfinished(&String::from_utf8_lossy(input));
    let input = [b"return;", input].concat();
    let (mut vm, file) = vm_with(&input, Some(Duration::from_millis(10)));
    if step(&mut vm, |vm| vm.exec_file("game.tin")).is_ok() {
        file.0.replace(Editor::new(&input).next_version());
        _ = step(&mut vm, |vm| vm.reload("game.tin"));
    }
});
