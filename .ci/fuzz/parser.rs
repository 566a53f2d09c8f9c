//! Any bytes as a source file, which is compiled and installed but not run.
#![no_main]

use tinscript::Vm;
use tinscript_fuzz::{check, vm_with};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut vm = vm_with(input, None);
    vm.interrupt_handle().interrupt();
    check(vm.exec_file("game.tin"));
    Vm::is_unfinished(&String::from_utf8_lossy(input));
});
