//! Changes to the hierarchy: new links and new versions of classes. Each happens whole or not at all.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::{Callable, Class, Properties, PropertyKind, Vm};
use crate::compile::{Initial, Link};
use crate::objects::{Chain, ChainId};
use crate::syntax::{Symbol, Type, did_you_mean, sym};
use crate::value::{Error, Result, fail};

/// What live objects and values have to catch up with.
#[derive(Default)]
pub struct Change {
    /// The chains that were touched, with the properties that they had.
    pub chains: HashMap<ChainId, Properties>,
    /// The structs that were redefined, as they were.
    pub structs: HashMap<Symbol, Option<Rc<Class>>>,
}

impl Vm {
    /// Whether a namespace exists. A built-in class comes to exist by being asked for.
    #[inline]
    pub(crate) fn has_namespace(&mut self, name: Symbol) -> bool {
        self.namespaces.contains(name)
            || self
                .library
                .classes
                .get(&self.symbols[name])
                .is_some_and(|define| define(self, name).is_ok())
    }

    pub(crate) fn namespace_named(&mut self, name: &str) -> Option<Symbol> {
        let is_builtin = self.library.classes.contains_key(name);
        let symbol =
            if is_builtin { self.symbols.intern(name) } else { self.symbols.find(name)? };
        self.has_namespace(symbol).then_some(symbol)
    }

    /// The namespace with this name, or the error that there is none.
    pub(crate) fn known_namespace(&mut self, name: &str) -> Result<Symbol> {
        match self.namespace_named(name) {
            Some(namespace) => Ok(namespace),
            None => fail!("unknown class `{name}`{}", did_you_mean(name, self.namespace_names())),
        }
    }

    pub(crate) fn namespace_names(&self) -> impl Iterator<Item = &str> {
        let own = self.namespaces.names().map(|name| &self.symbols[name]);
        own.chain(self.library.classes.keys().map(|name| -> &str { name }))
    }

    pub(crate) fn add_namespace(&mut self, name: Symbol) -> Result<()> {
        if name == sym::NONE {
            fail!("a namespace needs a name");
        }
        if !self.has_namespace(name) {
            self.namespaces.add(name);
        }
        Ok(())
    }

    pub(crate) fn link(&mut self, child: Symbol, parents: &[Symbol]) -> Result<()> {
        if self.namespaces.is_linked(child, parents) {
            return Ok(());
        }
        if child == sym::NONE || parents.contains(&sym::NONE) || parents.is_empty() {
            fail!("a link needs the names of a namespace and its parent");
        }
        let link =
            Link { is_listed: false, child, parents: parents.to_vec(), span: Default::default() };
        let change = self.restructure(Vec::new(), &[link]).map_err(|(error, _)| error)?;
        if change.chains.is_empty() {
            // No object is affected, but which connections a class's ripple reaches may be.
            self.methods.epoch += 1;
            self.drop_typed_code();
            return Ok(());
        }
        self.redefined();
        self.migrate(change, Vec::new())
    }

    /// Defines or removes classes and makes links. An error comes with the namespace at fault.
    pub(super) fn restructure(
        &mut self,
        classes: Vec<(Symbol, Option<Class>)>,
        links: &[Link],
    ) -> Result<Change, (Error, Symbol)> {
        let new_links: Vec<&Link> =
            links.iter().filter(|it| !self.namespaces.is_linked(it.child, &it.parents)).collect();
        let touched: Vec<Symbol> = classes
            .iter()
            .map(|(name, _)| *name)
            .chain(new_links.iter().map(|it| it.child))
            .collect();
        let named = touched.iter().chain(new_links.iter().flat_map(|link| &link.parents));
        let named: HashSet<Symbol> = named.copied().collect();
        let mut change = Change::default();
        for (id, chain) in
            self.shapes.chains().filter(|(_, it)| it.order.iter().any(|it| named.contains(it)))
        {
            change.chains.insert(id, self.merge_properties(&chain.order).unwrap_or_default());
        }
        // Built-in classes must be in place before anything is undone.
        self.has_namespace(sym::SCRIPT_OBJECT);
        let all = touched.iter().chain(new_links.iter().flat_map(|link| &link.parents));
        let fresh: Vec<Symbol> = all.copied().filter(|&name| !self.has_namespace(name)).collect();
        let replace = |(name, class): (Symbol, Option<Class>)| {
            (name, self.classes.replace(name, class.map(Rc::new)))
        };
        let old_classes: Vec<_> = classes.into_iter().map(replace).collect();
        let mut undos = Vec::new();
        fresh.iter().for_each(|&name| self.namespaces.add(name));
        let linked = new_links.iter().try_for_each(|link| {
            if !self.namespaces.is_linked(link.child, &link.parents) {
                let undo = self.namespaces.link(link.child, &link.parents, &self.symbols);
                undos.push(undo.map_err(|error| (error, link.child))?);
            }
            Ok(())
        });
        match linked.and_then(|()| self.check_structure(&touched, &old_classes, &change)) {
            Ok(chains) => {
                let is_same = |(id, chain): &(ChainId, Chain)| {
                    chain.order == self.shapes[*id].order
                        && old_classes.iter().all(|(it, _)| !chain.order.contains(it))
                };
                let (same, changed): (Vec<_>, Vec<_>) = chains.into_iter().partition(is_same);
                same.iter().for_each(|(id, _)| _ = change.chains.remove(id));
                changed.into_iter().for_each(|(id, chain)| self.shapes.replace_chain(id, chain));
                for (name, old) in old_classes {
                    self.retire_class(old.as_deref());
                    if self.classes.layout(name).is_some() {
                        change.structs.insert(name, old);
                    }
                }
                Ok(change)
            }
            Err(failure) => {
                undos.into_iter().rev().for_each(|undo| self.namespaces.undo(undo));
                fresh.iter().for_each(|&name| self.namespaces.remove(name));
                old_classes.into_iter().for_each(|(name, old)| _ = self.classes.replace(name, old));
                Err(failure)
            }
        }
    }

    fn retire_class(&mut self, class: Option<&Class>) {
        for property in class.into_iter().flat_map(|class| class.properties.values()) {
            if let Initial::Method(method) = &property.initial {
                self.methods.retire(Callable::Script(method.clone()));
            }
        }
    }

    /// Checks the new hierarchy, and returns what becomes of the chains that it touches.
    fn check_structure(
        &self,
        touched: &[Symbol],
        old_classes: &[(Symbol, Option<Rc<Class>>)],
        change: &Change,
    ) -> Result<Vec<(ChainId, Chain)>, (Error, Symbol)> {
        for (name, old) in old_classes {
            self.check_class(*name, old.as_deref()).map_err(|error| (error, *name))?;
        }
        for &name in touched {
            let parents = self.namespaces.parents(name);
            let mut family = parents.iter().chain([&name]).filter(|_| !parents.is_empty());
            if let Some(&data) = family.find(|&&it| self.classes.layout(it).is_some()) {
                let message =
                    format!("{} is a struct, and has no place in a hierarchy", &self.symbols[data]);
                return Err((Error::new(message), name));
            }
        }
        let mut ids: Vec<ChainId> = change.chains.keys().copied().collect();
        ids.sort_by_key(|id| id.0);
        let check = |id: ChainId| {
            let culprit =
                touched.iter().find(|it| self.shapes[id].order.contains(it)).or(touched.first());
            self.rechain(id)
                .map(|chain| (id, chain))
                .map_err(|error| (error, culprit.copied().unwrap_or_default()))
        };
        ids.into_iter().map(check).collect()
    }

    fn check_class(&self, name: Symbol, old: Option<&Class>) -> Result<()> {
        let Some(class) = self.classes.get(name) else { return Ok(()) };
        let text = &self.symbols[name];
        if old.is_some_and(|old| old.layout.is_some() != class.layout.is_some()) {
            fail!("{text} cannot change between being a class and being a struct");
        }
        if class.layout.is_some() && self.namespaces.is_native(name) {
            fail!("{text} is a native class, so it cannot be a struct");
        }
        // A struct's methods take a struct, so no object may find them.
        let is_parent =
            || self.namespaces.names().any(|it| self.namespaces.parents(it).contains(&name));
        let has_had_objects = || self.shapes.chains().any(|(_, it)| it.order.contains(&name));
        if class.layout.is_some() && old.is_none() && (is_parent() || has_had_objects()) {
            fail!("{text} is a namespace of objects, so it cannot be a struct");
        }
        // An accessor reads and writes the host's memory as the type that the host gave.
        for (member, before) in old.iter().flat_map(|old| &old.properties) {
            if let Some(now) = class.properties.get(member)
                && let (PropertyKind::Native(one), PropertyKind::Native(other)) =
                    (&before.kind, &now.kind)
                && one == other
                && before.ty != now.ty
            {
                fail!(
                    "`{}` is a native member of {text}, so its type cannot change",
                    &self.symbols[*member]
                );
            }
        }
        // Breadth first, so that the depth of nesting is known too.
        let mut level = vec![name];
        for _ in 0..crate::syntax::ast::MAX_NESTING {
            let fields =
                level.iter().filter_map(|&it| self.classes.layout(it)).flat_map(|it| &it.fields);
            level = fields
                .filter_map(|it| if let Type::Struct(name) = it.ty { Some(name) } else { None })
                .collect();
            level.sort();
            level.dedup();
            if level.contains(&name) {
                fail!("the struct {text} cannot contain itself");
            } else if level.is_empty() {
                return self
                    .merge_properties(&self.namespaces.order(name, &self.symbols)?)
                    .map(drop);
            }
        }
        fail!(
            "the struct {text} nests deeper than the limit of {}",
            crate::syntax::ast::MAX_NESTING
        )
    }

    /// A chain as the present links have it.
    fn rechain(&self, id: ChainId) -> Result<Chain> {
        let old = &self.shapes[id];
        let has_objects = || {
            self.store.cells.iter().any(|it| it.shape.0 != 0 && self.shapes[it.shape].chain == id)
        };
        let chain = self.namespaces.chain(old.named, old.class, &self.symbols);
        let problem = match &chain {
            Ok(chain) if chain.native != old.native => Some(Error::new(format!(
                "live objects of {} were not built as the native class {}",
                &self.symbols[old.order[0]], &self.symbols[chain.native]
            ))),
            Ok(chain) => self.merge_properties(&chain.order).err(),
            Err(error) => Some(error.clone()),
        };
        match problem {
            Some(problem) if has_objects() => Err(problem),
            // With no objects to harm, the mistake waits for the next `create`.
            _ => Ok(chain.unwrap_or_else(|_| Chain { native: sym::NONE, ..old.clone() })),
        }
    }
}
