//! Finding namespaces by name. A built-in class comes to exist by being asked for.

use crate::syntax::{Symbol, did_you_mean, sym};
use crate::value::{Result, fail};
use crate::vm::Runtime;

/// Whether a namespace exists. A built-in class comes to exist by being asked for.
#[inline]
pub fn has_namespace(vm: &mut Runtime, name: Symbol) -> bool {
    vm.program.namespaces.contains(name)
        || vm
            .program
            .library
            .classes
            .get(&vm.symbols[name])
            .is_some_and(|define| vm.heap.clone().without_stops(|| define(vm, name)).is_ok())
}

pub fn namespace_named(vm: &mut Runtime, name: &str) -> Option<Symbol> {
    let is_builtin = vm.program.library.classes.contains_key(name);
    let symbol = if is_builtin { vm.symbols.intern(name) } else { vm.symbols.find(name)? };
    has_namespace(vm, symbol).then_some(symbol)
}

/// The namespace with this name, or the error that there is none.
pub fn known_namespace(vm: &mut Runtime, name: &str) -> Result<Symbol> {
    match namespace_named(vm, name) {
        Some(namespace) => Ok(namespace),
        None => fail!("unknown class `{name}`{}", did_you_mean(name, namespace_names(vm))),
    }
}

pub fn namespace_names(vm: &Runtime) -> impl Iterator<Item = &str> {
    let own = vm.program.namespaces.names().map(|name| &vm.symbols[name]);
    own.chain(vm.program.library.classes.keys().map(|name| -> &str { name }))
}

pub fn add_namespace(vm: &mut Runtime, name: Symbol) -> Result<()> {
    if name == sym::NONE {
        fail!("a namespace needs a name");
    }
    if !has_namespace(vm, name) {
        vm.program.namespaces.add(name);
    }
    Ok(())
}

/// Defines the built-in classes that nothing has asked for yet.
pub fn define_builtin_classes(vm: &mut Runtime) {
    vm.program.library.classes.keys().for_each(|name| _ = namespace_named(vm, name));
}
