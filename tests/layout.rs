//! The rules of `docs/architecture.md` that the compiler cannot keep.

use std::fs;
use std::path::Path;

/// Each may name only those before it.
const VM_FOLDERS: [&str; 9] =
    ["stack", "program", "schedule", "events", "lifecycle", "bytecode", "reload", "typed", "jit"];
const LAYERS: [&str; 11] = [
    "syntax", "value", "objects", "compile", "vm", "bind", "world", "builtins", "debug", "api",
    "tools",
];

const MAY_BE_UNSAFE: [&str; 9] = [
    "api/c/",
    "value/blocks.rs",
    "value/string.rs",
    "vm/handle.rs",
    "vm/jit/layout.rs",
    "vm/jit/machine_code.rs",
    "vm/jit/runtime.rs",
    "vm/stack/fiber.rs",
    "vm/typed/machine/",
];

/// Each file beneath a folder of `src`, by its path from there, without its comments and tests.
fn sources(folder: &str) -> Vec<(String, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    let mut found = Vec::new();
    for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
        let name = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            found.extend(sources(&name));
            continue;
        }
        let text = fs::read_to_string(entry.path()).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        found.push((name, lines.filter(|line| !line.trim().starts_with("//")).collect()));
    }
    found
}

/// The names that come directly after `prefix`, be it alone or in a list of imports.
fn named_after<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let word = |text: &'a str| text.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap();
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(word).collect(),
        None => vec![word(rest)],
    };
    text.split(prefix).skip(1).flat_map(names).collect()
}

#[test]
fn imports_point_one_way() {
    for (order, parent, prefix) in
        [(&LAYERS[..], "", "crate::"), (&VM_FOLDERS[..], "vm/", "crate::vm::")]
    {
        for (position, folder) in order.iter().enumerate() {
            for (file, text) in sources(&format!("{parent}{folder}")) {
                let mut named = named_after(&text, prefix);
                named.retain(|name| order[position + 1..].contains(name));
                assert!(named.is_empty(), "{file} uses {named:?}");
            }
        }
    }
}

#[test]
fn no_folder_of_the_vm_adds_methods_to_the_runtime() {
    for (file, text) in VM_FOLDERS.iter().flat_map(|folder| sources(&format!("vm/{folder}"))) {
        assert!(!text.contains("impl Runtime") && !text.contains("impl Vm"), "{file}");
    }
}

#[test]
fn unsafe_code_stays_where_it_is() {
    for (file, text) in LAYERS.into_iter().flat_map(sources) {
        let is_allowed = MAY_BE_UNSAFE.iter().any(|place| file.starts_with(place));
        assert!(is_allowed || !text.contains("unsafe"), "{file}");
    }
}
