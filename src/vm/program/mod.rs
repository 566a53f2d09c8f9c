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
    add_namespace, has_namespace, known_namespace, namespace_named, namespace_names,
};

use classes::Classes;
use globals::Globals;
use methods::Methods;

use crate::compile::{Param, Requirement};
use crate::objects::Namespaces;
use crate::syntax::{Symbol, SymbolMap};

/// All definitions. Others may read them, but only this folder changes them.
#[derive(Clone)]
pub struct Program {
    library: &'static Library,
    methods: Methods,
    namespaces: Namespaces,
    classes: Classes,
    globals: Globals,
    interfaces: Vec<Requirement>,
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
            interfaces: Vec::new(),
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

    pub fn interfaces(&self) -> &[Requirement] {
        &self.interfaces
    }

    pub fn declare_requirement(&mut self, new: Requirement) {
        self.interfaces.retain(|old| (old.interface, old.method) != (new.interface, new.method));
        self.interfaces.push(new);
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
}
