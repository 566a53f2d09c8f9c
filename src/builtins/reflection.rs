//! Asking what exists, and linking namespaces.

use smallvec::SmallVec;

use crate::bind::{FromScript, Rest};
use crate::compile::FunctionName;
use crate::syntax::{Symbol, sym};
use crate::value::{Result, Str, Value, fail};
use crate::vm::program::{self, Library};
use crate::vm::schedule::{self, hash_of};
use crate::vm::{Occasion, Runtime, reload};

pub fn register(library: &mut Library) {
    library.add("type(x) // The name of its type.", |vm: &mut Runtime, x: &Value| {
        x.ty().name(&vm.symbols)
    });
    library.add(
        "IsGlobal(name) // Whether there is such a global variable.",
        |vm: &mut Runtime, name: &str| program::global_names(vm).any(|it| it == name),
    );
    library.add(
        "IsVariable(name) // Whether there is such a global, or a local of the calling function.",
        |vm: &mut Runtime, name: &str| {
            let caller = vm.stack.active_calls().next();
            let locals = caller.into_iter().flat_map(|call| &call.function.code.locals);
            !name.is_empty()
                && locals
                    .map(|(local, _)| &vm.symbols[*local])
                    .chain(program::global_names(vm))
                    .any(|it| it == name)
        },
    );
    library.add(
        "IsNamespace(name) // Whether there is such a namespace.",
        |vm: &mut Runtime, name: &str| program::namespace_named(vm, name).is_some(),
    );
    library
        .add("IsFunction(name) // Whether a global function has this name or hash.", is_function);
    library.add("IsFunctionHash(hash) // The same as IsFunction.", is_function);
    library.add("IsMethod(namespace, name) // Whether a namespace or an ancestor has a method with this name or hash.", is_method);
    library.add("IsMethodHash(namespace, hash) // The same as IsMethod.", is_method);
    library
        .add("DebugBreak() // Stops in the debugger, if one is attached.", |vm: &mut Runtime| {
            vm.tell_debugger(Occasion::Break)
        });
    library.add("LinkNamespaces(child, parent, ...) // Gives a namespace its parents, creating any that do not exist.", link);
    library.add(
        "ensure_interface(namespace, interface) // Raises an error unless the namespace has every method of the interface.",
        ensure_interface,
    );
}

/// A name, or the name that a hash stands for.
fn name_in(vm: &mut Runtime, name: &Value) -> Result<String> {
    match name {
        Value::Int(hash) => Ok(schedule::name_with_hash(vm, *hash)?.unwrap_or_default()),
        _ => String::from_script(name.clone(), vm),
    }
}

fn is_function(vm: &mut Runtime, name: &Value) -> Result<bool> {
    name_in(vm, name).map(|name| program::is_defined(vm, "", &name))
}

fn is_method(vm: &mut Runtime, namespace: &Value, name: &Value) -> Result<bool> {
    let namespace = match namespace {
        Value::Int(hash) => program::namespace_names(vm)
            .find(|it| hash_of(it) == *hash)
            .unwrap_or_default()
            .to_owned(),
        _ => name_in(vm, namespace)?,
    };
    let (Some(namespace), name) = (program::namespace_named(vm, &namespace), name_in(vm, name)?)
    else {
        return Ok(false);
    };
    let order = vm.program.namespaces().order(namespace, &vm.symbols)?;
    Ok(order.into_iter().any(|it| program::is_defined(vm, &vm.symbols[it], &name)))
}

fn link(vm: &mut Runtime, child: &str, first: &str, others: Rest) -> Result<()> {
    let mut parents: SmallVec<[Symbol; 4]> = SmallVec::from_slice(&[vm.intern_charged(first)?]);
    for &other in others.0 {
        let name = Str::from_script(other.clone(), vm)?;
        parents.push(vm.intern_charged(&name)?);
    }
    let child = vm.intern_charged(child)?;
    reload::link_namespace(vm, child, &parents)
}

fn ensure_interface(vm: &mut Runtime, namespace: &str, interface: &str) -> Result<bool> {
    let namespace = program::known_namespace(vm, namespace)?;
    let order = vm.program.namespaces().order(namespace, &vm.symbols)?;
    let (mut names, mut missing) = (vec![interface.to_owned()], Vec::new());
    let mut position = 0;
    while let Some(name) = names.get(position) {
        position += 1;
        let requirements: Vec<_> = vm
            .program
            .interfaces()
            .filter(|it| vm.symbols[it.interface] == **name)
            .cloned()
            .collect();
        if requirements.is_empty() {
            fail!("unknown interface `{name}`");
        }
        for required in requirements {
            for extended in required.extends.iter().map(|&it| vm.symbols[it].to_owned()) {
                if !names.contains(&extended) {
                    names.push(extended);
                }
            }
            let found = order.iter().find_map(|&it| {
                program::find_definition(vm, FunctionName::method(it, required.method))
            });
            let fits = found.is_some_and(|it| {
                it.signature().params[1..].iter().map(|it| &it.ty).eq(&required.params)
            });
            // Every namespace has an `OnCreate`, if only an empty one.
            let is_plain_hook = required.method == sym::ON_CREATE && required.params.is_empty();
            if !fits && !is_plain_hook {
                let params: Vec<String> =
                    required.params.iter().map(|ty| ty.name(&vm.symbols)).collect();
                missing.push(format!("{}({})", &vm.symbols[required.method], params.join(", ")));
            }
        }
    }
    if !missing.is_empty() {
        fail!(
            "{} does not implement {interface}: it lacks {}",
            &vm.symbols[namespace],
            missing.join(", ")
        );
    }
    Ok(true)
}
