//! Namespaces, the links between them, and the order in which a chain searches them.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Chain;
use crate::syntax::ast::MAX_NESTING;
use crate::syntax::{Symbol, SymbolMap, Symbols, sym};
use crate::value::{Heap, Result, fail};

#[derive(Clone, Default)]
struct Namespace {
    is_native: bool,
    parents: Vec<Symbol>,
    children: Vec<Symbol>,
    /// The native parent that a script parent was later put in front of.
    displaced: Option<Symbol>,
}

/// The C3 order of namespaces with several parents, kept for one query.
type Memo = HashMap<Symbol, Rc<[Symbol]>>;

/// What a link changed, for [`Namespaces::undo`]: namespaces and the parents that they had.
pub type Undo = Vec<(Symbol, Vec<Symbol>)>;

#[derive(Clone, Default)]
pub struct Namespaces(SymbolMap<Namespace>);

impl Namespaces {
    pub fn contains(&self, name: Symbol) -> bool {
        self.0.contains_key(&name)
    }

    pub fn names(&self) -> impl Iterator<Item = Symbol> {
        self.0.keys().copied()
    }

    pub fn add(&mut self, name: Symbol) {
        self.0.entry(name).or_default();
    }

    /// Takes back a namespace that has no links.
    pub fn remove(&mut self, name: Symbol) {
        self.0.shift_remove(&name);
    }

    pub fn add_native(&mut self, name: Symbol, parent: Option<Symbol>) {
        self.0.entry(name).or_default().is_native = true;
        self.set_parents(name, parent.into_iter().collect());
    }

    pub fn is_native(&self, name: Symbol) -> bool {
        self.0.get(&name).is_some_and(|namespace| namespace.is_native)
    }

    pub fn parents(&self, name: Symbol) -> &[Symbol] {
        self.0.get(&name).map_or(&[], |namespace| &namespace.parents)
    }

    pub fn is_parent(&self, name: Symbol) -> bool {
        self.0.get(&name).is_some_and(|namespace| !namespace.children.is_empty())
    }

    /// Whether this link has been made already.
    #[inline]
    pub fn is_linked(&self, child: Symbol, parents: &[Symbol]) -> bool {
        let is_same = |it: &Namespace| it.parents == parents || it.displaced.as_slice() == parents;
        self.0.get(&child).is_some_and(is_same)
    }

    /// Makes a new link between namespaces that exist, or changes nothing and says why not.
    pub fn link(
        &mut self,
        child: Symbol,
        parents: &[Symbol],
        symbols: &Symbols,
        heap: &Heap,
    ) -> Result<Undo> {
        let list = |names: &[Symbol], between| {
            names.iter().map(|&name| &symbols[name]).collect::<Vec<_>>().join(between)
        };
        let refusal = format!("cannot link {} to {}", &symbols[child], list(parents, ", "));
        if let Some(cycle) = parents.iter().find_map(|&parent| self.path_up(parent, child)) {
            fail!(
                "{refusal}: that makes the cycle {} -> {}",
                &symbols[child],
                list(&cycle, " -> ")
            );
        }
        let mut undo = vec![(child, self.parents(child).to_vec())];
        match (self.parents(child), parents) {
            _ if self.is_native(child) => fail!("{refusal}: a native class keeps its parent"),
            ([], _) => {}
            (&[native], &[between]) if self.can_go_between(native, between) => {
                if self.parents(between).is_empty() {
                    undo.push((between, Vec::new()));
                    self.set_parents(between, vec![native]);
                }
                self.0[&child].displaced = Some(native);
            }
            (old, _) => fail!(
                "{refusal}: it is already linked to {}, and links never change",
                list(old, ", ")
            ),
        }
        self.set_parents(child, parents.to_vec());
        let mut memo = Memo::default();
        let changed: Vec<Symbol> = undo.iter().map(|(name, _)| *name).collect();
        let checked = self.descendants(changed).into_iter().try_for_each(|name| {
            heap.check_stop()?;
            // Each order in the memo may be as long as the whole hierarchy.
            if memo.len() > MAX_NESTING {
                memo.clear();
            }
            match self.parents(name).len() {
                0 | 1 => Ok(()),
                _ => self.merged(name, symbols, &mut memo, 0).map(drop),
            }
        });
        match checked {
            Ok(()) => Ok(undo),
            Err(error) => {
                self.undo(undo);
                Err(error.context(refusal))
            }
        }
    }

    pub fn undo(&mut self, undo: Undo) {
        for (name, parents) in undo {
            self.0[&name].displaced = None;
            self.set_parents(name, parents);
        }
    }

    /// A namespace and its ancestors, nearest first. `CScriptObject` is the root of all.
    pub fn order(&self, name: Symbol, symbols: &Symbols) -> Result<Vec<Symbol>> {
        self.order_with(name, symbols, &mut Memo::default(), 0)
    }

    /// The chain of an object made from `class` under the name of the namespace `named`.
    pub fn chain(&self, named: Option<Symbol>, class: Symbol, symbols: &Symbols) -> Result<Chain> {
        let mut order = self.order(class, symbols)?;
        if let Some(named) = named {
            let later: HashSet<Symbol> = order.iter().copied().collect();
            let earlier = self.order(named, symbols)?.into_iter().filter(|it| !later.contains(it));
            order.splice(0..0, earlier);
        }
        let mut native = sym::SCRIPT_OBJECT;
        for &other in order.iter().rev().filter(|&&name| self.is_native(name)) {
            if self.path_up(other, native).is_some() {
                native = other;
            } else if self.path_up(native, other).is_none() {
                let (one, other) = (&symbols[native], &symbols[other]);
                fail!("an object cannot be of both native classes {one} and {other}");
            }
        }
        Ok(Chain { named, class, order: order.into(), native })
    }

    fn can_go_between(&self, native: Symbol, between: Symbol) -> bool {
        let descends = native == sym::SCRIPT_OBJECT || self.path_up(between, native).is_some();
        self.is_native(native)
            && !self.is_native(between)
            && (self.parents(between).is_empty() || descends)
    }

    fn set_parents(&mut self, child: Symbol, parents: Vec<Symbol>) {
        for old in std::mem::replace(&mut self.0[&child].parents, parents.clone()) {
            self.0[&old].children.retain(|&other| other != child);
        }
        parents.iter().for_each(|parent| self.0[parent].children.push(child));
    }

    /// The namespaces on a way up from `from` to `to`, both included.
    fn path_up(&self, from: Symbol, to: Symbol) -> Option<Vec<Symbol>> {
        if from != to && self.0.get(&to)?.children.is_empty() {
            return None;
        }
        let mut came_from: HashMap<Symbol, Symbol> = HashMap::default();
        let mut pending = vec![from];
        while let Some(name) = pending.pop() {
            if name == to {
                let steps = std::iter::successors(Some(to), |step| came_from.get(step).copied());
                return Some(steps.collect::<Vec<_>>().into_iter().rev().collect());
            }
            for &parent in self.parents(name) {
                came_from.entry(parent).or_insert_with(|| {
                    pending.push(parent);
                    name
                });
            }
        }
        None
    }

    /// These namespaces, and all that descend from them.
    pub fn descendants(&self, mut found: Vec<Symbol>) -> Vec<Symbol> {
        let mut seen: HashSet<Symbol> = found.iter().copied().collect();
        let mut next = 0;
        while let Some(name) = found.get(next) {
            let children = self.0.get(name).into_iter().flat_map(|it| &it.children);
            found.extend(children.filter(|&&child| seen.insert(child)));
            next += 1;
        }
        found
    }

    fn order_with(
        &self,
        mut name: Symbol,
        symbols: &Symbols,
        memo: &mut Memo,
        depth: usize,
    ) -> Result<Vec<Symbol>> {
        let mut order = vec![name];
        while name != sym::SCRIPT_OBJECT {
            match self.parents(name) {
                [] => name = sym::SCRIPT_OBJECT,
                [parent] => name = *parent,
                _ => return Ok([&order, &*self.merged(name, symbols, memo, depth)?].concat()),
            }
            order.push(name);
        }
        Ok(order)
    }

    /// The C3 merge of the orders of a namespace's parents.
    fn merged(
        &self,
        name: Symbol,
        symbols: &Symbols,
        memo: &mut Memo,
        depth: usize,
    ) -> Result<Rc<[Symbol]>> {
        if let Some(known) = memo.get(&name) {
            return Ok(known.clone());
        }
        if depth >= MAX_NESTING {
            fail!("multiple inheritance nests deeper than the limit of {MAX_NESTING}");
        }
        let mut orders = Vec::new();
        for &parent in self.parents(name) {
            orders.push(self.order_with(parent, symbols, memo, depth + 1)?);
        }
        orders.push(self.parents(name).to_vec());
        // How many lists still have something before each name.
        let mut blockers: HashMap<Symbol, usize> = HashMap::default();
        let mut lists: Vec<&[Symbol]> = orders.iter().map(Vec::as_slice).collect();
        for &later in lists.iter().flat_map(|list| &list[1..]) {
            *blockers.entry(later).or_default() += 1;
        }
        let mut merged = Vec::new();
        while !lists.is_empty() {
            let mut heads = lists.iter().map(|list| list[0]);
            let Some(next) = heads.find(|head| blockers.get(head).is_none_or(|&n| n == 0)) else {
                fail!("the parents of {} have no consistent order", &symbols[name]);
            };
            merged.push(next);
            for list in lists.iter_mut().filter(|list| list[0] == next) {
                *list = &list[1..];
                list.first()
                    .and_then(|head| blockers.get_mut(head))
                    .into_iter()
                    .for_each(|n| *n -= 1);
            }
            lists.retain(|list| !list.is_empty());
        }
        Ok(memo.entry(name).or_insert(merged.into()).clone())
    }
}
