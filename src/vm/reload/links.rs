//! Links and properties that are added while the game runs.

use super::migration::migrate;
use crate::compile::{Initial, Link};
use crate::syntax::{Symbol, sym};
use crate::value::{EditMode, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::program::{self, Class, Property, PropertyKind};

pub fn link_namespace(vm: &mut Runtime, child: Symbol, parents: &[Symbol]) -> Result<()> {
    if vm.program.namespaces().is_linked(child, parents) {
        return Ok(());
    }
    if child == sym::NONE || parents.contains(&sym::NONE) || parents.is_empty() {
        fail!("a link needs the names of a namespace and its parent");
    }
    let link =
        Link { is_listed: false, child, parents: parents.to_vec(), span: Default::default() };
    let change = program::restructure(vm, Vec::new(), &[link]).map_err(|(error, _)| error)?;
    if change.chains.is_empty() {
        // No object is affected, but which connections a class's ripple reaches may be.
        vm.program.advance_epoch();
        vm.deoptimise_all();
        return Ok(());
    }
    vm.redefined();
    migrate(vm, change, Vec::new())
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
        Property { ty, kind: PropertyKind::Plain, mode: EditMode::Open, initial, class },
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

    let change =
        program::restructure(vm, vec![(owner, Some(class))], &[]).map_err(|(error, _)| error)?;
    if change.chains.is_empty() {
        return Ok(());
    }
    vm.redefined();
    migrate(vm, change, Vec::new())
}
