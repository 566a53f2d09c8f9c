//! What is defined: functions, namespaces, classes and globals, and how names find them.

mod classes;
mod defaults;
mod globals;
mod hierarchy;
mod hooks;
mod library;
mod methods;
mod namespaces;

use std::rc::Rc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub use classes::{
    Accessor, Class, Construction, NativeClass, ObjectHook, Properties, Property, PropertyKind,
    add_accessor, define_native_class, merge_properties, set_construction,
};
pub use defaults::{blank_value, default_value, first_value};
pub use globals::{
    NativeGlobal, add_global, changeable_global, find_global, free_orphaned_globals, global_named,
    global_names, read_global, write_global,
};
pub use hierarchy::{Change, restructure};
pub use hooks::{creation_hooks, hook_sequence};
pub use library::{Library, MakeNative};
pub use methods::{
    callee_of, chain_order, define_function, define_native, describe, find_definition, find_method,
    function_names, global_function, has_method, is_defined, method_names, method_of, namespace_of,
    remove_functions, unknown_function, unknown_method, value_method,
};
pub use namespaces::{
    add_namespace, define_builtin_classes, has_namespace, known_namespace, namespace_named,
    namespace_names,
};

use classes::Classes;
use globals::Globals;
use methods::Methods;

use crate::compile::{Initial, Param, Requirement, mark_constant};
use crate::objects::Namespaces;
use crate::syntax::{Marks, Symbol, SymbolMap};
use crate::vm::stack::{Function, Intrinsic};

/// All definitions. Others may read them, but only this folder changes them.
#[derive(Clone)]
pub struct Program {
    library: &'static Library,
    methods: Methods,
    namespaces: Namespaces,
    classes: Classes,
    globals: Globals,
    /// By interface and method.
    interfaces: IndexMap<(Symbol, Symbol), Requirement, RandomState>,
    /// The parameters of the ripples declared at file level.
    ripples: SymbolMap<Rc<[Param]>>,
    epoch: u64,
}

impl Program {
    /// Where machine code finds the values of the globals.
    #[cfg(feature = "jit")]
    pub const GLOBALS: usize = std::mem::offset_of!(Program, globals) + Globals::VALUES;

    pub fn new(library: &'static Library) -> Program {
        Program {
            library,
            methods: Methods::default(),
            namespaces: Namespaces::default(),
            classes: Classes::default(),
            globals: Globals::default(),
            interfaces: IndexMap::default(),
            ripples: SymbolMap::default(),
            epoch: 0,
        }
    }

    pub fn library(&self) -> &'static Library {
        self.library
    }

    #[inline]
    pub fn methods(&self) -> &Methods {
        &self.methods
    }

    #[inline]
    pub fn namespaces(&self) -> &Namespaces {
        &self.namespaces
    }

    #[inline]
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    #[inline]
    pub fn globals(&self) -> &Globals {
        &self.globals
    }

    /// Its methods all keep each variable at its declared type.
    #[inline]
    pub fn globals_mut(&mut self) -> &mut Globals {
        &mut self.globals
    }

    pub fn interfaces(&self) -> impl Iterator<Item = &Requirement> {
        self.interfaces.values()
    }

    pub fn declare_requirement(&mut self, new: Requirement) {
        self.interfaces.insert((new.interface, new.method), new);
    }

    /// The parameters of a ripple that is declared at file level.
    pub fn ripple(&self, name: Symbol) -> Option<&Rc<[Param]>> {
        self.ripples.get(&name)
    }

    pub fn declare_ripple(&mut self, name: Symbol, params: Vec<Param>) {
        self.ripples.insert(name, params.into());
    }

    /// Changes whenever a name may find something else than it did.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Starts a new epoch, in which objects' methods stay as they were.
    pub fn advance_epoch(&mut self) {
        self.epoch += 1;
    }

    /// Starts a new epoch, in which every method is searched for again.
    pub fn forget_lookups(&mut self) {
        self.advance_epoch();
        self.methods.forget_lookups();
    }

    /// Marks the names in every definition but a script function's code, which the stack owns.
    pub fn mark_names(&self, marks: &mut Marks) {
        marks.extend(self.namespaces.names());
        self.methods.names().for_each(|name| name.mark_names(marks));
        for (name, info) in self.globals.iter() {
            marks.add(name);
            marks.add_type(info.global.ty);
            info.global.value.iter().for_each(|value| mark_constant(value, marks));
        }
        for (&name, property) in self.classes.iter().flat_map(|(_, class)| &class.properties) {
            marks.add(name);
            marks.add_type(property.ty);
            if let Initial::Constant(constant) = &property.initial {
                mark_constant(constant, marks);
            }
            if let PropertyKind::Ripple(params) = &property.kind {
                params.iter().for_each(|param| param.mark_names(marks));
            }
        }
        for requirement in self.interfaces() {
            marks.extend([requirement.interface, requirement.method]);
            marks.extend(requirement.extends.iter().copied());
            requirement.params.iter().for_each(|&ty| marks.add_type(ty));
        }
        marks.extend(self.ripples.keys().copied());
        self.ripples.values().flat_map(|it| &**it).for_each(|param| param.mark_names(marks));
    }

    /// Goes back to earlier definitions. Functions, classes and globals that the host or the
    /// library has added since stay, since nothing would add them again.
    pub fn revert_to(&mut self, earlier: Program) {
        let later = std::mem::replace(self, earlier);
        self.epoch = later.epoch;
        for name in self.classes.keep_natives_of(later.classes) {
            self.namespaces.add_native(name, later.namespaces.parents(name).first().copied());
        }
        for native in later.methods.natives() {
            if !matches!(native.intrinsic, Some(Intrinsic::MakeStruct)) {
                native.name.namespace.into_iter().for_each(|it| self.namespaces.add(it));
                self.methods.add_native(native.clone());
            }
        }
        self.globals.keep_variables_of(later.globals);
    }

    /// The functions, methods, initialisers and getters that are in force.
    pub fn script_functions(&self) -> impl Iterator<Item = &Rc<Function>> {
        let properties = self.classes.iter().flat_map(|(_, class)| class.properties.values());
        let initialisers = properties.filter_map(|property| match &property.initial {
            Initial::Method(method) => Some(method),
            _ => None,
        });
        self.methods.scripts().chain(initialisers)
    }
}
