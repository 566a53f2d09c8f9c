//! The table of functions, and how a name finds one in it.

use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::hooks::hook_with_parents;
use super::namespaces::add_namespace;
use crate::compile::{Code, FunctionName, Search};
use crate::objects::ChainId;
use crate::syntax::{Symbol, Type, did_you_mean, sym};
use crate::value::{Error, Handle, Result, error, fail};
use crate::vm::Runtime;
use crate::vm::stack::{Callable, Function, Native, Role};

#[derive(Clone, Default)]
pub struct Methods {
    /// These hide natives of the same name, which come back if they are removed.
    scripts: IndexMap<FunctionName, Rc<Function>, RandomState>,
    natives: IndexMap<FunctionName, Rc<Native>, RandomState>,
    /// The results of earlier searches, until something is redefined.
    found: HashMap<(ChainId, Symbol, Option<Search>), Option<Callable>>,
}

impl Methods {
    #[inline]
    pub fn get(&self, name: FunctionName) -> Option<Callable> {
        match self.scripts.get(&name) {
            Some(function) => Some(Callable::Script(function.clone())),
            None => self.natives.get(&name).cloned().map(Callable::Native),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = FunctionName> {
        self.scripts.keys().chain(self.natives.keys()).copied()
    }

    pub fn script(&self, name: FunctionName) -> Option<&Rc<Function>> {
        self.scripts.get(&name)
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Rc<Function>> {
        self.scripts.values()
    }

    pub fn natives(&self) -> impl Iterator<Item = &Rc<Native>> {
        self.natives.values()
    }

    pub(super) fn add_native(&mut self, native: Rc<Native>) {
        self.natives.insert(native.name, native);
    }

    pub(super) fn forget_lookups(&mut self) {
        self.found = HashMap::default();
    }
}

/// What is defined under exactly this name.
#[inline]
pub fn find_definition(vm: &mut Runtime, name: FunctionName) -> Option<Callable> {
    vm.program.methods.get(name).or_else(|| adopt_builtin(vm, name))
}

#[cold]
fn adopt_builtin(vm: &mut Runtime, name: FunctionName) -> Option<Callable> {
    // Its few bytes must not make a built-in seem not to exist.
    vm.heap.clone().without_limit(|| make_builtin(vm, name))
}

fn make_builtin(vm: &mut Runtime, name: FunctionName) -> Option<Callable> {
    let namespace = &vm.symbols[name.namespace.unwrap_or_default()];
    let make = vm.program.library.function(namespace, &vm.symbols[name.name])?;
    let native = Rc::new(make(&mut vm.symbols, &vm.heap).ok().filter(|it| it.name == name)?);
    vm.program.methods.natives.insert(name, native.clone());
    Some(Callable::Native(native))
}

/// Whether a namespace itself, or the global scope if it is empty, has this function.
pub fn is_defined(vm: &Runtime, namespace: &str, name: &str) -> bool {
    let own = vm.symbols.find(namespace).zip(vm.symbols.find(name));
    let full = |(namespace, name)| FunctionName {
        namespace: Some(namespace).filter(|&it| it != sym::NONE),
        ..FunctionName::global(name)
    };
    own.is_some_and(|own| vm.program.methods.get(full(own)).is_some())
        || vm.program.library.function(namespace, name).is_some()
}

pub fn has_method(vm: &Runtime, object: Handle, name: &str) -> bool {
    chain_order(vm, object).iter().any(|&it| is_defined(vm, &vm.symbols[it], name))
}

/// An object's namespaces, nearest first. A dead one has none.
pub fn chain_order(vm: &Runtime, object: Handle) -> &[Symbol] {
    vm.store.get(object).map_or(&[], |object| &vm.shapes.chain_of(object.shape).order)
}

/// The names in a namespace, or of global functions if it is empty. Some may come twice.
pub fn function_names<'a>(vm: &'a Runtime, namespace: &'a str) -> impl Iterator<Item = &'a str> {
    let own = vm
        .program
        .methods
        .names()
        .filter(move |name| &vm.symbols[name.namespace.unwrap_or_default()] == namespace);
    let builtins = vm.program.library.function_names(namespace).map(|name| -> &'a str { name });
    own.map(|name| &vm.symbols[name.name]).chain(builtins)
}

pub fn method_names(vm: &Runtime, object: Handle) -> impl Iterator<Item = &str> {
    chain_order(vm, object).iter().flat_map(|&it| function_names(vm, &vm.symbols[it]))
}

#[inline]
pub fn global_function(vm: &mut Runtime, name: Symbol) -> Result<Callable> {
    let found = find_definition(vm, FunctionName::global(name));
    found.ok_or_else(|| unknown_function(vm, &vm.symbols[name]))
}

#[cold]
pub fn unknown_function(vm: &Runtime, name: &str) -> Error {
    match name {
        "" => error!("cannot call a null function"),
        _ => error!("unknown function `{name}`{}", did_you_mean(name, function_names(vm, ""))),
    }
}

/// The method that `object.name()` runs, if there is one.
#[inline]
pub fn method_of(vm: &mut Runtime, object: Handle, name: Symbol) -> Result<Option<Callable>> {
    let chain = vm.shapes[vm.store.find(object)?.shape].chain;
    find_method(vm, chain, name, None)
}

/// What a `function` value calls.
#[inline]
pub fn callee_of(vm: &mut Runtime, name: Symbol, object: Handle) -> Result<Callable> {
    if object.is_null() {
        return global_function(vm, name);
    }
    method_of(vm, object, name)?.ok_or_else(|| unknown_method(vm, object, name))
}

#[cold]
pub fn unknown_method(vm: &Runtime, object: Handle, name: Symbol) -> Error {
    let name = &vm.symbols[name];
    let hint = did_you_mean(name, method_names(vm, object));
    error!("{} has no method `{name}`{hint}", describe(vm, object))
}

/// An object for a message: "object 57 (Guard)".
pub fn describe(vm: &Runtime, object: Handle) -> String {
    let class = chain_order(vm, object).first().map_or("dead", |&class| &vm.symbols[class]);
    format!("object {} ({class})", object.id())
}

#[inline]
pub fn find_method(
    vm: &mut Runtime,
    chain: ChainId,
    name: Symbol,
    from: Option<Search>,
) -> Result<Option<Callable>> {
    if let Some(found) = vm.program.methods.found.get(&(chain, name, from)) {
        return Ok(found.clone());
    }
    let found = search_chain(vm, chain, name, from)?;
    vm.program.methods.found.insert((chain, name, from), found.clone());
    Ok(found)
}

#[cold]
fn search_chain(
    vm: &mut Runtime,
    chain: ChainId,
    name: Symbol,
    from: Option<Search>,
) -> Result<Option<Callable>> {
    let order = vm.shapes[chain].order.clone();
    let start = match from {
        None => order[0],
        Some(Search::From(namespace)) => namespace,
        Some(Search::After(caller)) => caller.namespace.unwrap_or_default(),
    };
    let Some(position) = order.iter().position(|&namespace| namespace == start) else {
        let (start, class) = (&vm.symbols[start], &vm.symbols[order[0]]);
        fail!("cannot call `{start}::{}`: a {class} is no {start}", &vm.symbols[name]);
    };
    let candidates = match from {
        Some(Search::After(caller @ FunctionName { event_target: Some(_), .. }))
            if caller.name == name =>
        {
            return hidden_handler(vm, &order, position, caller);
        }
        Some(Search::After(_)) => order[position + 1..].to_vec(),
        Some(Search::From(_)) => vm.program.namespaces.order(start, &vm.symbols)?,
        None => order.to_vec(),
    };
    Ok(candidates.into_iter().find_map(|namespace| match name {
        sym::ON_CREATE | sym::ON_DESTROY => hook_with_parents(vm, namespace, name),
        _ => find_definition(vm, FunctionName::method(namespace, name)),
    }))
}

/// What `super::OnCollision` runs: the same target further up, else the next more general.
fn hidden_handler(
    vm: &mut Runtime,
    order: &[Symbol],
    position: usize,
    caller: FunctionName,
) -> Result<Option<Callable>> {
    let targets =
        vm.program.namespaces.order(caller.event_target.unwrap_or_default(), &vm.symbols)?;
    Ok(targets.iter().enumerate().find_map(|(rank, &target)| {
        let namespaces = if rank == 0 { &order[position + 1..] } else { order };
        namespaces.iter().find_map(|&namespace| {
            let (namespace, event_target) = (Some(namespace), Some(target));
            vm.program.methods.get(FunctionName { namespace, event_target, ..caller })
        })
    }))
}

pub fn define_native(vm: &mut Runtime, native: Native) -> Result<()> {
    native.name.namespace.map(|it| add_namespace(vm, it)).transpose()?;
    vm.program.methods.add_native(native.into());
    vm.redefined();
    Ok(())
}

/// Puts a script's function in force, once [`Runtime::redefined`] has been called.
pub fn define_function(vm: &mut Runtime, code: Code) -> Result<()> {
    code.name.namespace.map(|it| add_namespace(vm, it)).transpose()?;
    let (name, role) = (code.name, Role::of_definition(&code));
    vm.program.methods.scripts.insert(name, vm.stack.add_function(code, role, Vec::new()));
    Ok(())
}

/// Removes the script functions that `is_removed` picks, and returns their names.
pub fn remove_functions(vm: &mut Runtime, is_removed: impl Fn(&Code) -> bool) -> Vec<FunctionName> {
    let removed = vm.program.methods.scripts.extract_if(.., |_, old| is_removed(&old.code));
    removed.map(|(name, _)| name).collect()
}

pub fn value_method(vm: &mut Runtime, ty: Type, name: Symbol) -> Option<Callable> {
    let callee = find_definition(vm, FunctionName::method(namespace_of(ty)?, name))?;
    let takes = callee.signature().params.first()?.ty;
    (takes == ty || takes == Type::Any).then_some(callee)
}

/// Where the methods of a type are defined.
pub fn namespace_of(ty: Type) -> Option<Symbol> {
    Some(match ty {
        Type::String => sym::STRING,
        Type::Array(_) => sym::ARRAY,
        Type::Table => sym::TABLE,
        Type::Vector => sym::VECTOR,
        Type::Ripple => sym::RIPPLE,
        Type::Struct(name) => name,
        _ => return None,
    })
}
