//! `docs/builtins.md` is made from the declarations. To renew it, run the tests with
//! `TIN_UPDATE=1`.

use std::fmt::Write;

use super::LIBRARY;
use crate::vm::Vm;
use crate::vm::stack::Callable;

const INTRODUCTION: &str = "# Built-ins

Every function and method that comes with Tin. A parameter with no type takes any value. The methods of `string`,
`array`, `hashtable`, `vector3f` and `ripple` are called on a value, as in `name:length()`. The pages on
[objects](objects.md), [frames](frames.md) and [walls](walls.md) explain the classes and their members.
";

#[test]
fn the_reference_is_current() {
    let (mut vm, mut page) = (Vm::new().into_runtime(), INTRODUCTION.to_owned());
    for (namespace, functions) in &LIBRARY.functions {
        let title = if namespace.is_empty() { "Functions" } else { namespace };
        _ = write!(page, "\n## {title}\n\n| Declaration | Does |\n|---|---|\n");
        for make in functions.values() {
            let native = Callable::Native(make(&mut vm.symbols, &vm.heap).unwrap().into());
            let declaration =
                native.declaration(&vm.symbols).replace(&format!(" {namespace}::"), " ");
            _ = writeln!(page, "| `{declaration}` | {} |", native.help().replace('|', "\\|"));
        }
    }
    let constants: Vec<String> = LIBRARY.globals.keys().map(|name| format!("`{name}`")).collect();
    let lines: Vec<String> = constants.chunks(8).map(|names| names.join(", ")).collect();
    _ = writeln!(page, "\n## Globals\n\n{}", lines.join(",\n"));

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/builtins.md");
    if std::env::var_os("TIN_UPDATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "the reference is out of date");
}
