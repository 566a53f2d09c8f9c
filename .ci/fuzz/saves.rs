//! Any bytes as a saved game. What loads is cloned, ticked and saved, and must then load again.
#![no_main]

use tinscript_fuzz::{check, vm_with};

const GAME: &str = include_str!("../../tests/fixtures/version1.tin");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut vm = vm_with(input, None);
    vm.exec("game", GAME).unwrap();
    let loaded = vm.exec("load", "object gRoot = LoadObjects('save.json');");
    if loaded.is_ok() {
        check(vm.exec("use", "PrintObject(gRoot); Tick(16); destroy gRoot.Clone();"));
        if vm.exec("save", "SaveObjects(gRoot, 'save.json');").is_ok() {
            let again = vm.exec("again", "LoadObjects('save.json', gRoot);");
            again.err().inspect(|error| {
                assert_eq!(error.kind(), tinscript::ErrorKind::MemoryLimit, "{error}")
            });
        }
    }
    check(loaded);
});
