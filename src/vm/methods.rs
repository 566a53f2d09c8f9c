//! The table of functions, and how a name finds one in it.

use std::rc::Rc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Callable, Function, Native, Vm};
use crate::compile::{FunctionName, Search};
use crate::objects::ChainId;
use crate::syntax::{Symbol, did_you_mean, sym};
use crate::value::{Error, Handle, Result, error, fail};

#[derive(Default)]
pub struct Methods {
    /// These hide natives of the same name, which come back if they are removed.
    pub scripts: IndexMap<FunctionName, Rc<Function>, RandomState>,
    pub natives: IndexMap<FunctionName, Rc<Native>, RandomState>,
    /// The answers to earlier searches, until something is redefined.
    found: HashMap<(ChainId, Symbol, Option<Search>), Option<Callable>>,
    /// Functions that are no longer defined, kept while a frame may still be running them.
    retired: Vec<Callable>,
    /// Changes whenever a name may find something else than it did.
    pub epoch: u64,
}

impl Methods {
    #[inline]
    pub fn get(&self, name: FunctionName) -> Option<Callable> {
        match self.scripts.get(&name) {
            Some(function) => Some(Callable::Script(function.clone())),
            None => self.natives.get(&name).cloned().map(Callable::Native),
        }
    }

    pub fn retire(&mut self, callable: Callable) {
        self.retired.push(callable);
    }

    pub fn names(&self) -> impl Iterator<Item = FunctionName> {
        self.scripts.keys().chain(self.natives.keys()).copied()
    }
}

impl Vm {
    /// What is defined under exactly this name.
    #[inline]
    pub(crate) fn definition(&mut self, name: FunctionName) -> Option<Callable> {
        self.methods.get(name).or_else(|| self.adopt_builtin(name))
    }

    #[cold]
    fn adopt_builtin(&mut self, name: FunctionName) -> Option<Callable> {
        // Its few bytes must not make a built-in seem not to exist.
        self.heap.clone().without_limit(|| self.make_builtin(name))
    }

    fn make_builtin(&mut self, name: FunctionName) -> Option<Callable> {
        let namespace = &self.symbols[name.namespace.unwrap_or_default()];
        let make = self.library.function(namespace, &self.symbols[name.name])?;
        let native =
            Rc::new(make(&mut self.symbols, &self.heap).ok().filter(|it| it.name == name)?);
        self.methods.natives.insert(name, native.clone());
        Some(Callable::Native(native))
    }

    /// Whether a namespace itself, or the global scope if it is empty, has this function.
    pub(crate) fn is_defined(&self, namespace: &str, name: &str) -> bool {
        let own = self.symbols.find(namespace).zip(self.symbols.find(name));
        let full = |(namespace, name)| FunctionName {
            namespace: Some(namespace).filter(|&it| it != sym::NONE),
            ..FunctionName::global(name)
        };
        own.is_some_and(|own| self.methods.get(full(own)).is_some())
            || self.library.function(namespace, name).is_some()
    }

    pub(crate) fn has_method(&self, object: Handle, name: &str) -> bool {
        self.chain_order(object).iter().any(|&it| self.is_defined(&self.symbols[it], name))
    }

    /// An object's namespaces, nearest first. A dead one has none.
    pub(crate) fn chain_order(&self, object: Handle) -> &[Symbol] {
        self.store.get(object).map_or(&[], |object| &self.shapes.chain_of(object.shape).order)
    }

    /// The names in a namespace, or of global functions if it is empty. Some may come twice.
    pub(crate) fn function_names<'a>(
        &'a self,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a str> {
        let own = self
            .methods
            .names()
            .filter(move |name| &self.symbols[name.namespace.unwrap_or_default()] == namespace);
        let builtins = self.library.function_names(namespace).map(|name| -> &'a str { name });
        own.map(|name| &self.symbols[name.name]).chain(builtins)
    }

    pub(crate) fn method_names(&self, object: Handle) -> impl Iterator<Item = &str> {
        self.chain_order(object).iter().flat_map(|&it| self.function_names(&self.symbols[it]))
    }

    #[inline]
    pub(crate) fn global_function(&mut self, name: Symbol) -> Result<Callable> {
        let found = self.definition(FunctionName::global(name));
        found.ok_or_else(|| self.unknown_function(&self.symbols[name]))
    }

    #[cold]
    pub(crate) fn unknown_function(&self, name: &str) -> Error {
        match name {
            "" => error!("cannot call a null function"),
            _ => error!("unknown function `{name}`{}", did_you_mean(name, self.function_names(""))),
        }
    }

    /// The method that `object.name()` runs, if there is one.
    #[inline]
    pub(crate) fn method_of(&mut self, object: Handle, name: Symbol) -> Result<Option<Callable>> {
        let chain = self.shapes[self.store.find(object)?.shape].chain;
        self.find_method(chain, name, None)
    }

    /// What a `function` value calls.
    #[inline]
    pub(crate) fn callee_of(&mut self, name: Symbol, object: Handle) -> Result<Callable> {
        if object.is_null() {
            return self.global_function(name);
        }
        self.method_of(object, name)?.ok_or_else(|| self.unknown_method(object, name))
    }

    #[cold]
    pub(crate) fn unknown_method(&self, object: Handle, name: Symbol) -> Error {
        let name = &self.symbols[name];
        let hint = did_you_mean(name, self.method_names(object));
        error!("{} has no method `{name}`{hint}", self.describe(object))
    }

    /// An object for a message: "object 57 (Guard)".
    pub(crate) fn describe(&self, object: Handle) -> String {
        let class = self.chain_order(object).first().map_or("dead", |&class| &self.symbols[class]);
        format!("object {} ({class})", object.id())
    }

    #[inline]
    pub(crate) fn find_method(
        &mut self,
        chain: ChainId,
        name: Symbol,
        from: Option<Search>,
    ) -> Result<Option<Callable>> {
        if let Some(found) = self.methods.found.get(&(chain, name, from)) {
            return Ok(found.clone());
        }
        let found = self.search(chain, name, from)?;
        self.methods.found.insert((chain, name, from), found.clone());
        Ok(found)
    }

    #[cold]
    fn search(
        &mut self,
        chain: ChainId,
        name: Symbol,
        from: Option<Search>,
    ) -> Result<Option<Callable>> {
        let order = self.shapes[chain].order.clone();
        let start = match from {
            None => order[0],
            Some(Search::From(namespace)) => namespace,
            Some(Search::After(caller)) => caller.namespace.unwrap_or_default(),
        };
        let Some(position) = order.iter().position(|&namespace| namespace == start) else {
            let (start, class) = (&self.symbols[start], &self.symbols[order[0]]);
            fail!("cannot call `{start}::{}`: a {class} is no {start}", &self.symbols[name]);
        };
        let candidates = match from {
            Some(Search::After(caller @ FunctionName { event_target: Some(_), .. }))
                if caller.name == name =>
            {
                return self.hidden_handler(&order, position, caller);
            }
            Some(Search::After(_)) => order[position + 1..].to_vec(),
            Some(Search::From(_)) => self.namespaces.order(start, &self.symbols)?,
            None => order.to_vec(),
        };
        Ok(candidates.into_iter().find_map(|namespace| match name {
            sym::ON_CREATE | sym::ON_DESTROY => self.hook_with_parents(namespace, name),
            _ => self.definition(FunctionName::method(namespace, name)),
        }))
    }

    /// What `super::OnCollision` runs: the same target further up, else the next more general.
    fn hidden_handler(
        &mut self,
        order: &[Symbol],
        position: usize,
        caller: FunctionName,
    ) -> Result<Option<Callable>> {
        let targets =
            self.namespaces.order(caller.event_target.unwrap_or_default(), &self.symbols)?;
        Ok(targets.iter().enumerate().find_map(|(rank, &target)| {
            let namespaces = if rank == 0 { &order[position + 1..] } else { order };
            namespaces.iter().find_map(|&namespace| {
                let (namespace, event_target) = (Some(namespace), Some(target));
                self.methods.get(FunctionName { namespace, event_target, ..caller })
            })
        }))
    }

    pub(crate) fn define_native(&mut self, native: Native) -> Result<()> {
        native.name.namespace.map(|it| self.add_namespace(it)).transpose()?;
        if let Some(old) = self.methods.natives.insert(native.name, Rc::new(native)) {
            self.methods.retire(Callable::Native(old));
        }
        self.redefined();
        Ok(())
    }

    /// Forgets all that was worked out from the old definitions. Calls in progress go on in them.
    pub(crate) fn redefined(&mut self) {
        self.drop_typed_code();
        self.methods.epoch += 1;
        self.output.forget_reported();
        let found = std::mem::take(&mut self.methods.found).into_values().flatten();
        self.methods.retired.extend(found.chain(self.classes.forget_blueprints()));
        if self.methods.retired.is_empty() {
            return;
        }
        let running = self.all_fibers().flat_map(|fiber| fiber.calls());
        let running: HashSet<*const Function> =
            running.map(|call| &raw const *call.function).collect();
        // A native that is running has been called through a reference of its own.
        self.methods.retired.retain(|callable| {
            matches!(callable, Callable::Script(function) if running.contains(&Rc::as_ptr(function)))
        });
        let mut kept = HashSet::default();
        self.methods
            .retired
            .retain(|it| matches!(it, Callable::Script(it) if kept.insert(Rc::as_ptr(it))));
    }
}
