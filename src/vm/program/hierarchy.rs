//! Changes to the hierarchy: new links and new versions of classes. Each happens whole or not at
//! all.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::classes::{Class, Properties, PropertyKind, merge_properties};
use super::defaults::struct_constructor;
use super::namespaces::has_namespace;
use crate::compile::Link;
use crate::objects::{Chain, ChainId};
use crate::syntax::ast::MAX_NESTING;
use crate::syntax::stack::with_room;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{Error, Result, fail};
use crate::vm::Runtime;

/// Each struct that holds two of the last doubles this, so a few lines could fill any memory.
const MOST_FIELDS: usize = 1 << 20;

/// What live objects and values have to catch up with.
#[derive(Default)]
pub struct Change {
    /// The chains that were touched, with the properties that they had.
    pub chains: HashMap<ChainId, Properties>,
    /// The structs that were redefined, as they were.
    pub structs: HashMap<Symbol, Option<Rc<Class>>>,
}

/// Defines or removes classes and makes links. An error comes with the namespace at fault.
pub fn restructure(
    vm: &mut Runtime,
    classes: Vec<(Symbol, Option<Class>)>,
    links: &[Link],
) -> Result<Change, (Error, Symbol)> {
    let new_links: Vec<&Link> =
        links.iter().filter(|it| !vm.program.namespaces.is_linked(it.child, &it.parents)).collect();
    let touched: Vec<Symbol> =
        classes.iter().map(|(name, _)| *name).chain(new_links.iter().map(|it| it.child)).collect();
    let named = touched.iter().chain(new_links.iter().flat_map(|link| &link.parents));
    let named: HashSet<Symbol> = named.copied().collect();
    let mut change = Change::default();
    for (id, chain) in
        vm.shapes.chains().filter(|(_, it)| it.order.iter().any(|it| named.contains(it)))
    {
        vm.heap.check_stop().map_err(|error| (error, sym::NONE))?;
        change.chains.insert(id, merge_properties(vm, &chain.order).unwrap_or_default());
    }
    // Built-in classes must be in place before anything is undone.
    has_namespace(vm, sym::SCRIPT_OBJECT);
    let all = touched.iter().chain(new_links.iter().flat_map(|link| &link.parents));
    let fresh: Vec<Symbol> = all.copied().filter(|&name| !has_namespace(vm, name)).collect();
    let replace = |(name, class): (Symbol, Option<Class>)| {
        (name, vm.program.classes.replace(name, class.map(Rc::new)))
    };
    let old_classes: Vec<_> = classes.into_iter().map(replace).collect();
    let mut undos = Vec::new();
    fresh.iter().for_each(|&name| vm.program.namespaces.add(name));
    let linked = new_links.iter().try_for_each(|link| {
        if !vm.program.namespaces.is_linked(link.child, &link.parents) {
            let undo = vm.program.namespaces.link(link.child, &link.parents, &vm.symbols, &vm.heap);
            undos.push(undo.map_err(|error| (error, link.child))?);
        }
        Ok(())
    });
    match linked.and_then(|()| check_structure(vm, &touched, &old_classes, &change)) {
        Ok(chains) => {
            let is_same = |(id, chain): &(ChainId, Chain)| {
                chain.order == vm.shapes[*id].order
                    && old_classes.iter().all(|(it, _)| !chain.order.contains(it))
            };
            let (same, changed): (Vec<_>, Vec<_>) = chains.into_iter().partition(is_same);
            same.iter().for_each(|(id, _)| _ = change.chains.remove(id));
            changed.into_iter().for_each(|(id, chain)| vm.shapes.replace_chain(id, chain));
            for (name, old) in old_classes {
                if vm.program.classes.layout(name).is_some() {
                    vm.program.methods.add_native(struct_constructor(name).into());
                    change.structs.insert(name, old);
                }
            }
            let listed = links.iter().filter(|link| link.is_listed);
            listed.for_each(|link| vm.program.classes.list_parents(link.child, &link.parents));
            Ok(change)
        }
        Err(failure) => {
            undos.into_iter().rev().for_each(|undo| vm.program.namespaces.undo(undo));
            // Last to first, since removing from the end of an ordered map moves nothing.
            fresh.iter().rev().for_each(|&name| vm.program.namespaces.remove(name));
            old_classes
                .into_iter()
                .rev()
                .for_each(|(name, old)| _ = vm.program.classes.replace(name, old));
            Err(failure)
        }
    }
}

/// Checks the new hierarchy, and returns what becomes of the chains that it touches.
fn check_structure(
    vm: &Runtime,
    touched: &[Symbol],
    old_classes: &[(Symbol, Option<Rc<Class>>)],
    change: &Change,
) -> Result<Vec<(ChainId, Chain)>, (Error, Symbol)> {
    let mut extents = Extents::default();
    for (name, old) in old_classes {
        let checked = vm.heap.check_stop().and_then(|()| check_class(vm, *name, old.as_deref()));
        checked.and_then(|()| extents.measure(vm, *name, 0)).map_err(|error| (error, *name))?;
    }
    // A struct grows with those within it, wherever it is declared.
    if let Some((edited, _)) = old_classes.iter().find(|(name, _)| extents.0.contains_key(name)) {
        for (name, _) in vm.program.classes.iter() {
            extents.measure(vm, name, 0).map_err(|error| (error, *edited))?;
        }
    }
    for &name in touched {
        let parents = vm.program.namespaces.parents(name);
        let mut family = parents.iter().chain([&name]).filter(|_| !parents.is_empty());
        if let Some(&data) = family.find(|&&it| vm.program.classes.layout(it).is_some()) {
            let message =
                format!("{} is a struct, and has no place in a hierarchy", &vm.symbols[data]);
            return Err((Error::new(message), name));
        }
    }
    let mut ids: Vec<ChainId> = change.chains.keys().copied().collect();
    ids.sort_by_key(|id| id.0);
    let check = |id: ChainId| {
        let culprit =
            touched.iter().find(|it| vm.shapes[id].order.contains(it)).or(touched.first());
        rechain(vm, id)
            .map(|chain| (id, chain))
            .map_err(|error| (error, culprit.copied().unwrap_or_default()))
    };
    ids.into_iter().map(check).collect()
}

fn check_class(vm: &Runtime, name: Symbol, old: Option<&Class>) -> Result<()> {
    let Some(class) = vm.program.classes.get(name) else { return Ok(()) };
    let (text, namespaces) = (&vm.symbols[name], &vm.program.namespaces);
    if old.is_some_and(|old| old.layout.is_some() != class.layout.is_some()) {
        fail!("{text} cannot change between being a class and being a struct");
    }
    if class.layout.is_some() && namespaces.is_native(name) {
        fail!("{text} is a native class, so it cannot be a struct");
    }
    // A struct's methods take a struct, so no object may find them.
    let is_of_objects = || namespaces.is_parent(name) || vm.shapes.has_had_objects(name);
    if class.layout.is_some() && old.is_none() && is_of_objects() {
        fail!("{text} is a namespace of objects, so it cannot be a struct");
    }
    for (member, before) in old.iter().flat_map(|old| &old.properties).filter(|it| it.1.is_native) {
        let Some(now) = class.properties.get(member) else { continue };
        let member = &vm.symbols[*member];
        match (&before.kind, &now.kind) {
            // The host has registered another in its place.
            (PropertyKind::Native(one), PropertyKind::Native(other)) if one != other => {}
            _ if now.ty != before.ty => {
                fail!("`{member}` is a native member of {text}, so its type cannot change")
            }
            _ if !now.is_same_kind(before) => {
                fail!("`{member}` is native in {text}: it can only get a new default")
            }
            _ => {}
        }
    }
    // What a native class gains must also suit the native classes that descend from it.
    let heirs =
        if class.native.is_some() { namespaces.descendants(vec![name]) } else { vec![name] };
    heirs
        .into_iter()
        .filter(|&it| it == name || namespaces.is_native(it))
        .try_for_each(|it| merge_properties(vm, &namespaces.order(it, &vm.symbols)?).map(drop))
}

/// How large each struct that has been measured is.
#[derive(Default)]
struct Extents(HashMap<Symbol, Option<Extent>>);

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    /// Counting those of the structs within.
    fields: usize,
}

impl Extents {
    /// Fails for a struct that contains itself, or of which even one value would be too large.
    fn measure(&mut self, vm: &Runtime, name: Symbol, level: usize) -> Result<Extent> {
        let Some(layout) = vm.program.classes.layout(name) else { return Ok(Extent::default()) };
        let text = &vm.symbols[name];
        let mut extent = match self.0.get(&name) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => fail!("the struct {text} cannot contain itself"),
            None => Extent { depth: 1, fields: layout.fields.len() },
        };
        self.0.insert(name, None);
        for field in layout.fields.iter().filter(|_| level < MAX_NESTING) {
            if let Type::Struct(inner) = field.ty {
                let inner = with_room(level, || self.measure(vm, inner, level + 1))?;
                extent.depth = extent.depth.max(inner.depth + 1);
                extent.fields = extent.fields.saturating_add(inner.fields);
            }
        }
        if level.max(extent.depth - 1) >= MAX_NESTING {
            fail!("the struct {text} nests deeper than the limit of {MAX_NESTING}");
        }
        if extent.fields > MOST_FIELDS {
            fail!(
                "the struct {text} has more fields than the limit of {MOST_FIELDS}, counting those of the structs within it"
            );
        }
        self.0.insert(name, Some(extent));
        Ok(extent)
    }
}

/// A chain as the present links have it.
fn rechain(vm: &Runtime, id: ChainId) -> Result<Chain> {
    vm.heap.check_stop()?;
    let old = &vm.shapes[id];
    let has_objects = || vm.store.iter().any(|(_, it)| vm.shapes[it.shape].chain == id);
    let chain = vm.program.namespaces.chain(old.named, old.class, &vm.symbols);
    let problem = match &chain {
        Ok(chain) if chain.native != old.native => Some(Error::new(format!(
            "live objects of {} were not built as the native class {}",
            &vm.symbols[old.order[0]], &vm.symbols[chain.native]
        ))),
        Ok(chain) => merge_properties(vm, &chain.order).err(),
        Err(error) => Some(error.clone()),
    };
    match problem {
        Some(problem) if has_objects() => Err(problem),
        // With no objects to harm, the mistake waits for the next `create`.
        _ => Ok(chain.unwrap_or_else(|_| Chain { native: sym::NONE, ..old.clone() })),
    }
}
