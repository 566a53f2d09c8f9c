//! Any bytes as a game, which is run, ticked, drawn and edited under limits.
#![no_main]

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tinscript::{ErrorKind, Value, Vm};
use tinscript_fuzz::{Editor, step, vm_with};

/// Hot code that reads, writes and steps the members of built-in classes.
const BUILT_IN_USE: &str = "
    object player = create CWallPlayer();
    PolyWall.sWall(0, 40, 0, 60);
    PolyWall.MockPlayer();
    for (int turn = 0; turn < 4; turn++) { player.Turn(1); StringCat(player.angle, player.depth); }";

type Argument = Option<Value>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut vm, file) = vm_with(input, Some(Duration::from_millis(60)));
    let editor = RefCell::new(Editor::new(input));
    let edit = Rc::new(move |vm: &mut Vm| {
        file.0.replace(editor.borrow_mut().next_version());
        _ = step(vm, |vm| vm.reload("game.tin"));
    });
    // Scripts print from all sorts of places, which makes for edits with calls in progress.
    let (edit_within, prints) = (edit.clone(), Cell::new(0));
    let print = move |vm: &mut Vm,
                      _: Argument,
                      _: Argument,
                      _: Argument,
                      _: Argument,
                      _: Argument,
                      _: Argument| {
        if [2, 5, 11].contains(&prints.replace(prints.get() + 1)) {
            edit_within(vm);
        }
    };
    vm.function("Print", print).unwrap();
    let outcome = step(&mut vm, |vm| vm.exec_file("game.tin"));
    if !outcome.is_err_and(|error| error.kind() == ErrorKind::Compile) {
        _ = step(&mut vm, |vm| vm.update(16.0));
        edit(&mut vm);
        _ = step(&mut vm, |vm| vm.exec("use", BUILT_IN_USE));
        edit(&mut vm);
        _ = step(&mut vm, |vm| vm.update(1000.0));
        _ = step(&mut vm, |vm| vm.draw().map(drop));
        _ = step(&mut vm, |vm| vm.exec_file("game.tin"));
    }
});
