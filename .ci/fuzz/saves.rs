//! Any bytes as a saved game. What loads is cloned, ticked and saved, and must then load again. The
//! game is then edited, and loads it once more.
#![no_main]

use tinscript::ErrorKind;
use tinscript_fuzz::{Editor, step, vm_with};

const GAME: &str = include_str!("../../tests/fixtures/version1.tin");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut vm, file) = vm_with(input, None);
    file.0.replace(GAME.into());
    vm.exec_file("game.tin").unwrap();
    file.0.replace(input.to_vec());
    if step(&mut vm, |vm| vm.exec("load", "object gRoot = LoadObjects('save.json');")).is_err() {
        return;
    }
    _ = step(&mut vm, |vm| vm.exec("use", "PrintObject(gRoot); Tick(16); destroy gRoot.Clone();"));
    if step(&mut vm, |vm| vm.exec("save", "SaveObjects(gRoot, 'save.json');")).is_ok() {
        let again =
            step(&mut vm, |vm| vm.exec("again", "gRoot = LoadObjects('save.json', gRoot);"));
        again.err().inspect(|error| assert_eq!(error.kind(), ErrorKind::MemoryLimit, "{error}"));
    }
    let version = format!("{GAME}// {}\n", input.len());
    let saved = file.0.replace(Editor::new(version.as_bytes()).next_version());
    _ = step(&mut vm, |vm| vm.reload("game.tin"));
    file.0.replace(saved);
    _ = step(&mut vm, |vm| vm.exec("later", "LoadObjects('save.json', gRoot);"));
});
