//! How a script names what to call: by a string, a `function` or a hash.

use foldhash::HashMap;

use crate::syntax::Symbol;
use crate::value::{Handle, Result, Str, Value, fail, quoted};
use crate::vm::stack::Callable;
use crate::vm::{Runtime, program};

/// What to call. It is looked up when the call is made, and so follows redefinition.
#[derive(Clone)]
pub enum Callee {
    Symbol(Symbol),
    Text(Str),
    Hash(i32),
}

/// TinScript's hash of a name.
pub fn hash_of(text: &str) -> i32 {
    let step = |hash: i32, byte| hash.wrapping_mul(33).wrapping_add(i32::from(byte));
    if text.is_empty() { 0 } else { text.bytes().fold(5381, step) }
}

/// What a script means by a string, a `function` or a hash, and the object to call it on.
pub fn callee_in(vm: &Runtime, name: &Value, target: Handle) -> Result<(Callee, Handle)> {
    match name {
        Value::String(text) => {
            Ok((vm.symbols.find(text).map_or(Callee::Text(text.clone()), Callee::Symbol), target))
        }
        Value::Int(hash) => Ok((Callee::Hash(*hash), target)),
        Value::Function(name, bound) => {
            Ok((Callee::Symbol(*name), if bound.is_null() { target } else { *bound }))
        }
        other => fail!(
            "expected a function, its name or its hash, not {}",
            other.ty().described(&vm.symbols)
        ),
    }
}

pub fn look_up(vm: &mut Runtime, callee: &Callee, target: Handle) -> Result<Callable> {
    let name = name_of(vm, callee)?;
    program::callee_of(vm, name, target)
}

pub fn name_of(vm: &mut Runtime, callee: &Callee) -> Result<Symbol> {
    match callee {
        Callee::Symbol(name) => Ok(*name),
        Callee::Text(text) => vm.intern_charged(text),
        Callee::Hash(hash) => match name_with_hash(vm, *hash)? {
            Some(name) => Ok(vm.symbols.intern(&name)),
            None => fail!("no function has a name whose hash is {hash}"),
        },
    }
}

/// The name of a function or a method that has this hash. Two such names are an error.
pub fn name_with_hash(vm: &mut Runtime, hash: i32) -> Result<Option<String>> {
    let epoch = vm.program.epoch();
    if vm.extension::<Hashes>().epoch != Some(epoch) {
        let builtins =
            vm.program.library().functions.values().flat_map(|functions| functions.keys().copied());
        let mut names: HashMap<i32, Vec<String>> = HashMap::default();
        for name in vm
            .program
            .methods()
            .names()
            .map(|name| &vm.symbols[name.name])
            .chain(builtins.map(|it| -> &str { it }))
        {
            let namesakes = names.entry(hash_of(name)).or_default();
            if namesakes.iter().all(|other| other != name) {
                namesakes.push(name.to_owned());
            }
        }
        *vm.extension() = Hashes { epoch: Some(epoch), names };
    }
    match vm.extension::<Hashes>().names.get(&hash).map(Vec::as_slice) {
        Some([one, other, ..]) => {
            fail!("the hash {hash} fits both {} and {}", quoted(one), quoted(other))
        }
        names => Ok(names.and_then(|names| names.first().cloned())),
    }
}

#[derive(Default)]
struct Hashes {
    epoch: Option<u64>,
    names: HashMap<i32, Vec<String>>,
}
