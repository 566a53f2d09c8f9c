//! Classes, native and scripted, and what they add up to for the objects of a chain.

use std::rc::Rc;

use super::{Callable, Function, Properties, Vm};
use crate::compile::{FunctionName, Initial, Param};
use crate::objects::{ChainId, Member, ShapeId, Storage};
use crate::syntax::{Place, Symbol, SymbolMap, Type, sym};
use crate::value::{EditMode, Handle, Layout, Result, Value, fail};

/// Reads and writes a member or a global that lives in native memory. For a global, the handle is
/// null. `set` is given a value of the declared type.
pub trait Accessor {
    fn get(&self, vm: &mut Vm, object: Handle) -> Result<Value>;
    fn set(&self, vm: &mut Vm, object: Handle, value: Value) -> Result<()>;

    /// Whether [`Accessor::peek`] and [`Accessor::poke`] work, which never run a script.
    fn is_direct(&self) -> bool {
        false
    }

    /// The class of a [`crate::objects::View`], and where the member lies from its address.
    fn fixed_place(&self) -> Option<(usize, usize)> {
        None
    }

    /// The bits of an int or a float. `None` if `get` would fail.
    fn peek(&self, _vm: &mut Vm, _object: Handle) -> Option<u32> {
        None
    }

    fn poke(&self, _vm: &mut Vm, _object: Handle, _bits: u32) -> Option<()> {
        None
    }

    /// Whether the value is part of the object's own state, for cloning and saving.
    fn is_state(&self, _vm: &mut Vm, _object: Handle) -> bool {
        true
    }
}

pub type ObjectHook = Rc<dyn Fn(&mut Vm, Handle) -> Result<()>>;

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

/// Everything needed to make an object of one chain.
pub struct Blueprint {
    pub shape: ShapeId,
    pub properties: Properties,
    /// The first value of each stored property, if all are plain or strings.
    pub template: Option<Vec<Value>>,
    /// The initialisers that need a script, and then `OnCreate`.
    pub constructor: Option<Callable>,
    pub set_ups: Vec<ObjectHook>,
    pub tear_downs: Vec<ObjectHook>,
    pub construction: Construction,
    pub limited: Vec<Symbol>,
    has_set_hooks: bool,
}

#[derive(Default)]
pub struct Classes {
    by_name: SymbolMap<Rc<Class>>,
    accessors: Vec<Rc<dyn Accessor>>,
    /// The parent lists, whose hooks run by themselves.
    pub(super) listed: SymbolMap<Vec<Symbol>>,
    /// By chain.
    blueprints: Vec<Option<Rc<Blueprint>>>,
}

impl Classes {
    pub fn get(&self, name: Symbol) -> Option<&Rc<Class>> {
        self.by_name.get(&name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &Rc<Class>)> {
        self.by_name.iter().map(|(&name, class)| (name, class))
    }

    /// Defines or removes a class, and returns what it was.
    pub fn replace(&mut self, name: Symbol, class: Option<Rc<Class>>) -> Option<Rc<Class>> {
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

    pub fn add_accessor(&mut self, accessor: Rc<dyn Accessor>) -> u32 {
        self.accessors.push(accessor);
        self.accessors.len() as u32 - 1
    }

    #[inline]
    pub fn accessor(&self, number: u32) -> Rc<dyn Accessor> {
        self.accessors[number as usize].clone()
    }

    /// Hands over the constructors, which may still be running.
    pub fn forget_blueprints(&mut self) -> impl Iterator<Item = Callable> + use<> {
        std::mem::take(&mut self.blueprints).into_iter().filter_map(|it| it?.constructor.clone())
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
}

impl Vm {
    /// The properties of a chain, parents' first. Those of native classes come before all others,
    /// so that Rust code knows their positions.
    pub(super) fn merge_properties(&self, order: &[Symbol]) -> Result<Properties> {
        let mut classes: Vec<&Rc<Class>> =
            order.iter().rev().filter_map(|&it| self.classes.get(it)).collect();
        classes.sort_by_key(|class| class.native.is_none());
        let mut merged = Properties::default();
        for (&name, property) in classes.into_iter().flat_map(|class| &class.properties) {
            let mut property = property.clone();
            if let Some(inherited) = merged.get(&name) {
                let is_native = self.namespaces.is_native(inherited.class)
                    || matches!(inherited.kind, PropertyKind::Native(_));
                let (text, parent) = (&self.symbols[name], &self.symbols[inherited.class]);
                if inherited.ty != property.ty {
                    let (old, child) =
                        (inherited.ty.described(&self.symbols), &self.symbols[property.class]);
                    fail!("`{text}` is {old} in {parent}, so {child} cannot give it another type");
                }
                match (&inherited.kind, &property.kind) {
                    (PropertyKind::Native(_) | PropertyKind::Callback, PropertyKind::Plain) => {
                        property.kind = inherited.kind.clone();
                    }
                    (_, PropertyKind::Plain | PropertyKind::Native(_)) => {}
                    _ if is_native => {
                        fail!("`{text}` is native in {parent}: it can only get a new default")
                    }
                    _ => {}
                }
                if property.mode == EditMode::Open {
                    property.mode = inherited.mode;
                }
            }
            merged.insert(name, property);
        }
        Ok(merged)
    }

    #[inline]
    pub(crate) fn blueprint(&mut self, chain: ChainId) -> Result<Rc<Blueprint>> {
        let position = chain.0 as usize;
        if let Some(Some(known)) = self.classes.blueprints.get(position) {
            return Ok(known.clone());
        }
        let blueprint = Rc::new(self.draw_blueprint(chain)?);
        let blueprints = &mut self.classes.blueprints;
        blueprints.resize(blueprints.len().max(position + 1), None);
        Ok(blueprints[position].insert(blueprint).clone())
    }

    /// That of a live object's chain, if it has been drawn since the last redefinition.
    #[inline]
    pub(super) fn drawn_blueprint(&self, object: Handle) -> Option<&Blueprint> {
        let chain = self.shapes[self.store.get(object)?.shape].chain;
        self.classes.blueprints.get(chain.0 as usize)?.as_deref()
    }

    /// False if a live set has neither `OnAdd` nor `OnRemove`.
    #[inline]
    pub(super) fn may_have_set_hooks(&mut self, set: Handle) -> bool {
        match self.drawn_blueprint(set) {
            Some(blueprint) => blueprint.has_set_hooks,
            None => {
                let chain = self.shapes[self.store[set].shape].chain;
                self.blueprint(chain).map_or(true, |blueprint| blueprint.has_set_hooks)
            }
        }
    }

    #[cold]
    fn draw_blueprint(&mut self, chain: ChainId) -> Result<Blueprint> {
        let crate::objects::Chain { order, native, .. } = self.shapes[chain].clone();
        let properties = self.merge_properties(&order)?;
        let mut shape = self.shapes.empty_shape(chain);
        let (mut template, mut parts) = (Some(Vec::new()), Vec::new());
        for (&name, property) in &properties {
            shape = self.shapes.with_member(
                shape,
                name,
                property.member(self.shapes[shape].value_count),
            )?;
            match (&property.kind, &property.initial) {
                (PropertyKind::Lazy, _) => template.iter_mut().for_each(|it| it.push(Value::Void)),
                (PropertyKind::Native(_), Initial::Constant(_)) => template = None,
                (PropertyKind::Computed | PropertyKind::Ripple(_), _) => {}
                (_, initial) => {
                    if let Initial::Method(method) = initial {
                        parts.push(Callable::Script(method.clone()));
                    }
                    template = template.filter(|_| !property.ty.is_container());
                    if let Some(template) = template.as_mut().filter(|_| property.is_stored()) {
                        template.push(self.first_value(property.ty, initial, &mut Vec::new())?);
                    }
                }
            }
        }
        let shape =
            self.shapes.with_watch(shape, self.ripples.has_class_listener(sym::CHANGED, &order))?;
        let has_set_hooks = [sym::ON_ADD, sym::ON_REMOVE]
            .into_iter()
            .any(|hook| !matches!(self.find_method(chain, hook, None), Ok(None)));
        let hook = self.find_method(chain, sym::ON_CREATE, None)?;
        let is_empty = |hook: &Callable| matches!(hook, Callable::Script(it) if it.role == super::Role::Sequence && it.parts.is_empty());
        let hook = hook.filter(|hook| !is_empty(hook));
        let constructor = match parts.is_empty() {
            true => hook,
            false => {
                parts.extend(hook);
                Some(self.sequence(FunctionName::method(order[0], sym::ON_CREATE), parts, None))
            }
        };
        let classes =
            || order.iter().rev().filter_map(|&name| Some((name, self.classes.get(name)?)));
        let natives = || classes().filter_map(|(_, class)| class.native.as_ref());
        let most_derived = self.classes.get(native).and_then(|class| class.native.as_ref());
        Ok(Blueprint {
            shape,
            properties,
            template,
            constructor,
            has_set_hooks,
            set_ups: natives().filter_map(|class| class.set_up.clone()).collect(),
            tear_downs: natives().filter_map(|class| class.tear_down.clone()).collect(),
            construction: most_derived.map(|class| class.construction.clone()).unwrap_or_default(),
            limited: classes()
                .filter(|(_, class)| class.is_limited)
                .map(|(name, _)| name)
                .collect(),
        })
    }

    /// Defines a native class. Scripts may have given its namespace methods already.
    pub(crate) fn define_native_class(
        &mut self,
        name: Symbol,
        parent: Option<Symbol>,
        native: NativeClass,
    ) -> Result<()> {
        let text = &self.symbols[name];
        if self.classes.get(name).is_some() || !self.namespaces.parents(name).is_empty() {
            fail!("there is already a class named {text}");
        }
        if self.shapes.chains().any(|(_, chain)| chain.order.contains(&name)) {
            fail!("cannot make {text} a native class: objects have been made of it");
        }
        if let Some(parent) =
            parent.filter(|&it| !self.has_namespace(it) || !self.namespaces.is_native(it))
        {
            fail!(
                "the parent of a native class must be native, and {} is not",
                &self.symbols[parent]
            );
        }
        self.namespaces.add_native(name, parent);
        self.classes
            .replace(name, Some(Rc::new(Class { native: Some(native), ..Class::default() })));
        Ok(())
    }

    /// Gives a built-in class a plain property, which Rust code finds by its position.
    pub(crate) fn add_stored_property(
        &mut self,
        class: Symbol,
        name: &str,
        default: Value,
    ) -> Result<()> {
        let (name, ty, initial) =
            (self.symbols.intern(name), default.ty(), Initial::Constant(default));
        self.add_property(
            name,
            Property { ty, kind: PropertyKind::Plain, mode: EditMode::Open, initial, class },
        )
    }

    /// Adds a property to a class from Rust. Live objects get it too.
    pub(crate) fn add_property(&mut self, name: Symbol, property: Property) -> Result<()> {
        let owner = property.class;
        self.add_namespace(owner)?;
        let mut class =
            self.classes.get(owner).map(|class| Class::clone(class)).unwrap_or_default();
        if class.layout.is_some() {
            fail!("cannot add a property to the struct {}", &self.symbols[owner]);
        }
        class.properties.insert(name, property);
        if self.shapes.chains().all(|(_, chain)| !chain.order.contains(&owner)) {
            self.classes.replace(owner, Some(Rc::new(class)));
            return Ok(());
        }
        let change =
            self.restructure(vec![(owner, Some(class))], &[]).map_err(|(error, _)| error)?;
        self.redefined();
        self.migrate(change, Vec::new())
    }
}
