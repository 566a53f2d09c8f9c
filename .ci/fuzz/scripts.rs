//! Any bytes as a game, which is run, ticked, drawn and reloaded under limits.
#![no_main]

use std::time::Duration;

use tinscript::Tier;
use tinscript_fuzz::{check, vm_with};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut vm = vm_with(input, Some(Duration::from_millis(10)));
    vm.set_tier(if input.len().is_multiple_of(4) {
        Tier::Interpreter
    } else {
        Tier::EagerInterpreter
    });
    let outcome = vm.exec_file("game.tin");
    let has_compiled =
        !outcome.as_ref().is_err_and(|error| error.kind() == tinscript::ErrorKind::Compile);
    check(outcome);
    if has_compiled {
        check(vm.update(16.0));
        check(vm.reload("game.tin"));
        check(vm.update(1000.0));
        check(vm.draw());
    }
});
