//! Links and properties that are added while the game runs.

use super::checkpoint::{SavedValues, atomically};
use super::migration::{migrate, run_initialisers};
use crate::compile::{Initial, Link};
use crate::syntax::{Symbol, sym};
use crate::value::{EditMode, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::program::{self, Change, Class, Property, PropertyKind};

pub fn link_namespace(vm: &mut Runtime, child: Symbol, parents: &[Symbol]) -> Result<()> {
    if vm.program.namespaces().is_linked(child, parents) {
        return Ok(());
    }
    if child == sym::NONE || parents.contains(&sym::NONE) || parents.is_empty() {
        fail!("a link needs the names of a namespace and its parent");
    }
    let link =
        Link { is_listed: false, child, parents: parents.to_vec(), span: Default::default() };
    let make = |vm: &mut Runtime| {
        let change = program::restructure(vm, Vec::new(), &[link]).map_err(|(error, _)| error)?;
        // Even if no object is affected, which connections a class's ripple reaches may be.
        vm.program.advance_epoch();
        vm.deoptimise_all();
        Ok(change)
    };
    if vm.shapes.has_had_objects(child) && brings_properties(vm, parents) {
        return atomically(vm, |vm, saved| make(vm).and_then(|change| catch_up(vm, change, saved)));
    }
    // No value changes, so there is nothing that could fail or need undoing.
    let (change, heap) = (make(vm)?, vm.heap.clone());
    heap.without_stops(|| heap.without_limit(|| catch_up(vm, change, &mut SavedValues::default())))
}

fn brings_properties(vm: &Runtime, parents: &[Symbol]) -> bool {
    let orders =
        parents.iter().filter_map(|&it| vm.program.namespaces().order(it, &vm.symbols).ok());
    orders
        .flatten()
        .filter_map(|it| vm.program.classes().get(it))
        .any(|it| !it.properties.is_empty())
}

fn catch_up(vm: &mut Runtime, change: Change, saved: &mut SavedValues) -> Result<()> {
    if change.chains.is_empty() {
        return Ok(());
    }
    vm.redefined();
    let pending = migrate(vm, change, Vec::new(), saved)?;
    run_initialisers(vm, pending)
}

/// Gives a built-in class a plain property, which Rust code finds by its position.
pub fn add_stored_property(
    vm: &mut Runtime,
    class: Symbol,
    name: &str,
    default: Value,
) -> Result<()> {
    let (name, ty, initial) = (vm.symbols.intern(name), default.ty(), Initial::Constant(default));
    add_property(
        vm,
        name,
        Property {
            ty,
            kind: PropertyKind::Plain,
            mode: EditMode::Open,
            initial,
            class,
            is_native: true,
        },
    )
}

/// Adds a property to a class from Rust. Live objects get it too.
pub fn add_property(vm: &mut Runtime, name: Symbol, property: Property) -> Result<()> {
    let owner = property.class;
    program::add_namespace(vm, owner)?;
    let mut class =
        vm.program.classes().get(owner).map(|class| Class::clone(class)).unwrap_or_default();
    if class.layout.is_some() {
        fail!("cannot add a property to the struct {}", &vm.symbols[owner]);
    }
    class.properties.insert(name, property);

    let add = |vm: &mut Runtime, saved: &mut SavedValues| {
        let change = program::restructure(vm, vec![(owner, Some(class))], &[]);
        catch_up(vm, change.map_err(|(error, _)| error)?, saved)
    };
    if vm.shapes.has_had_objects(owner) {
        atomically(vm, add)
    } else {
        add(vm, &mut SavedValues::default())
    }
}
