//! Classes, native and scripted, and their properties.

use std::rc::Rc;

use super::namespaces::has_namespace;
use crate::compile::{Initial, Param};
use crate::objects::{Member, Storage};
use crate::syntax::{Place, Symbol, SymbolMap, Type};
use crate::value::{self, EditMode, Handle, Layout, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::stack::Function;

/// Reads and writes a member or a global that lives in native memory. For a global, the handle is
/// null. `set` is given a value of the declared type.
pub trait Accessor {
    fn get(&self, vm: &mut Runtime, object: Handle) -> Result<Value>;
    fn set(&self, vm: &mut Runtime, object: Handle, value: Value) -> Result<()>;

    /// Whether [`Accessor::peek`] and [`Accessor::poke`] work, which never run a script.
    fn is_direct(&self) -> bool {
        false
    }

    /// The class of a [`crate::objects::View`], and where the member lies from its address.
    fn fixed_place(&self) -> Option<(usize, usize)> {
        None
    }

    /// The bits of an int or a float. `None` if `get` would fail.
    fn peek(&self, _vm: &mut Runtime, _object: Handle) -> Option<u32> {
        None
    }

    fn poke(&self, _vm: &mut Runtime, _object: Handle, _bits: u32) -> Option<()> {
        None
    }

    /// Whether the value is part of the object's own state, for cloning and saving.
    fn is_state(&self, _vm: &mut Runtime, _object: Handle) -> bool {
        true
    }
}

pub type ObjectHook = Rc<dyn Fn(&mut Runtime, Handle) -> Result<()>>;

#[derive(Clone, Default)]
pub struct Class {
    pub properties: Properties,
    pub is_limited: bool,
    /// Only a struct has one.
    pub layout: Option<Rc<Layout>>,
    pub native: Option<NativeClass>,
    pub declared_at: Option<Place>,
}

#[derive(Clone, Default)]
pub struct NativeClass {
    pub construction: Construction,
    /// Run for descendants too, before the construction.
    pub set_up: Option<ObjectHook>,
    /// Run for descendants too, just before the object is freed. It needs the object to have links.
    pub tear_down: Option<ObjectHook>,
    pub help: String,
}

/// How an object gets its native data. Only its most derived native class is asked.
#[derive(Clone, Default)]
pub enum Construction {
    #[default]
    Unneeded,
    By(ObjectHook),
    /// Scripts cannot `create` one.
    Forbidden,
}

#[derive(Clone)]
pub struct Property {
    pub ty: Type,
    pub kind: PropertyKind,
    pub mode: EditMode,
    pub initial: Initial<Rc<Function>>,
    /// The class whose declaration this is.
    pub class: Symbol,
    /// Whether Rust code or a host relies on it. Its type and its kind are then frozen.
    pub is_native: bool,
}

#[derive(Clone)]
pub enum PropertyKind {
    Plain,
    Lazy,
    Computed,
    Callback,
    Ripple(Rc<[Param]>),
    Native(u32),
}

#[derive(Clone, Default)]
pub struct Classes {
    by_name: SymbolMap<Rc<Class>>,
    accessors: Vec<Rc<dyn Accessor>>,
    /// The parent lists, whose hooks run by themselves.
    listed: SymbolMap<Vec<Symbol>>,
}

impl Classes {
    pub fn get(&self, name: Symbol) -> Option<&Rc<Class>> {
        self.by_name.get(&name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &Rc<Class>)> {
        self.by_name.iter().map(|(&name, class)| (name, class))
    }

    /// Defines or removes a class, and returns what it was.
    pub(super) fn replace(&mut self, name: Symbol, class: Option<Rc<Class>>) -> Option<Rc<Class>> {
        match class {
            Some(class) => self.by_name.insert(name, class),
            None => self.by_name.shift_remove(&name),
        }
    }

    pub fn layout(&self, name: Symbol) -> Option<&Rc<Layout>> {
        self.get(name)?.layout.as_ref()
    }

    pub fn listed_parents(&self, name: Symbol) -> &[Symbol] {
        self.listed.get(&name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn list_parents(&mut self, child: Symbol, parents: &[Symbol]) {
        self.listed.insert(child, parents.to_vec());
    }

    #[inline]
    pub fn accessor(&self, number: u32) -> Rc<dyn Accessor> {
        self.accessors[number as usize].clone()
    }

    /// Takes over the native classes and accessors that a later version has added. Returns the
    /// classes' names, parents first.
    pub(super) fn keep_natives_of(&mut self, mut later: Classes) -> Vec<Symbol> {
        self.accessors = later.accessors;
        later
            .by_name
            .retain(|name, class| class.native.is_some() && !self.by_name.contains_key(name));
        for class in later.by_name.values_mut() {
            Rc::make_mut(class).properties.retain(|_, property| property.is_native);
        }
        self.by_name.extend(later.by_name.clone());
        later.by_name.into_keys().collect()
    }
}

impl NativeClass {
    pub fn described(help: &str) -> NativeClass {
        NativeClass { help: help.to_owned(), ..NativeClass::default() }
    }
}

impl Property {
    pub fn is_stored(&self) -> bool {
        matches!(self.kind, PropertyKind::Plain | PropertyKind::Lazy | PropertyKind::Callback)
    }

    /// The member that it is in an object that has `position` values before it.
    pub fn member(&self, position: u32) -> Member {
        let storage = match self.kind {
            PropertyKind::Plain => Storage::Stored(position),
            PropertyKind::Lazy => Storage::Lazy(position),
            PropertyKind::Callback => Storage::Callback(position),
            PropertyKind::Computed => Storage::Computed,
            PropertyKind::Ripple(_) => Storage::Ripple,
            PropertyKind::Native(accessor) => Storage::Native(accessor),
        };
        Member { ty: self.ty, storage, mode: self.mode, class: Some(self.class) }
    }

    pub fn is_same_kind(&self, other: &Property) -> bool {
        std::mem::discriminant(&self.kind) == std::mem::discriminant(&other.kind)
    }
}

/// The properties of a chain, parents' first. Those that Rust code finds by their position come
/// before all others.
pub fn merge_properties(vm: &Runtime, order: &[Symbol]) -> Result<Properties> {
    let mut classes: Vec<&Rc<Class>> =
        order.iter().rev().filter_map(|&it| vm.program.classes.get(it)).collect();
    classes.sort_by_key(|class| class.native.is_none());
    let all = || classes.iter().flat_map(|class| &class.properties);
    let positioned = all().filter(|(_, it)| it.is_native && it.is_stored());
    let mut merged: SymbolMap<Option<Property>> =
        positioned.map(|(&name, _)| (name, None)).collect();
    for (&name, property) in all() {
        let slot = merged.entry(name).or_default();
        *slot = Some(match slot {
            Some(inherited) => redeclared(vm, name, inherited, property.clone())?,
            None => property.clone(),
        });
    }
    Ok(merged.into_iter().filter_map(|(name, property)| Some((name, property?))).collect())
}

/// What a child's declaration makes of an inherited property.
fn redeclared(
    vm: &Runtime,
    name: Symbol,
    inherited: &Property,
    mut own: Property,
) -> Result<Property> {
    let (text, parent) = (&vm.symbols[name], &vm.symbols[inherited.class]);
    if inherited.ty != own.ty {
        let (old, child) = (inherited.ty.described(&vm.symbols), &vm.symbols[own.class]);
        fail!("`{text}` is {old} in {parent}, so {child} cannot give it another type");
    }
    if let (PropertyKind::Native(_) | PropertyKind::Callback, PropertyKind::Plain) =
        (&inherited.kind, &own.kind)
    {
        own.kind = inherited.kind.clone();
    }
    if inherited.is_native && !own.is_same_kind(inherited) {
        fail!("`{text}` is native in {parent}: it can only get a new default");
    }
    if own.mode == EditMode::Open {
        own.mode = inherited.mode;
    }
    Ok(Property { is_native: own.is_native || inherited.is_native, ..own })
}

/// Defines a native class. Scripts may have given its namespace methods already.
pub fn define_native_class(
    vm: &mut Runtime,
    name: Symbol,
    parent: Option<Symbol>,
    native: NativeClass,
) -> Result<()> {
    let text = &vm.symbols[name];
    if vm.program.classes.get(name).is_some() || !vm.program.namespaces.parents(name).is_empty() {
        fail!("there is already a class named {text}");
    }
    if vm.shapes.has_had_objects(name) {
        fail!("cannot make {text} a native class: objects have been made of it");
    }
    if let Some(parent) =
        parent.filter(|&it| !has_namespace(vm, it) || !vm.program.namespaces.is_native(it))
    {
        fail!("the parent of a native class must be native, and {} is not", &vm.symbols[parent]);
    }
    vm.program.namespaces.add_native(name, parent);
    vm.program
        .classes
        .replace(name, Some(Rc::new(Class { native: Some(native), ..Class::default() })));
    Ok(())
}

/// Properties by name, in order of declaration.
pub type Properties = SymbolMap<Property>;

/// Returns the number that stands for it in [`PropertyKind::Native`].
pub fn add_accessor(vm: &mut Runtime, accessor: Rc<dyn Accessor>) -> u32 {
    let accessors = &mut vm.program.classes.accessors;
    accessors.push(accessor);
    accessors.len() as u32 - 1
}

/// Says how the objects of a native class get their data.
pub fn set_construction(vm: &mut Runtime, name: Symbol, construction: Construction) {
    let class = vm.program.classes.by_name.get_mut(&name).map(Rc::make_mut);
    class
        .and_then(|it| it.native.as_mut())
        .into_iter()
        .for_each(|it| it.construction = construction.clone());
    vm.redefined();
}

impl dyn Accessor {
    /// [`Accessor::get`], converted if it does not give the type that the variable has.
    #[inline]
    pub fn read(&self, vm: &mut Runtime, object: Handle, ty: Type) -> Result<Value> {
        value::convert(self.get(vm, object)?, ty, vm)
    }
}
