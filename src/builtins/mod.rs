//! What scripts call. Each line that registers a built-in is also its documentation.

mod ancestry;
mod arrays;
mod canvas;
mod chance;
mod errors;
mod files;
mod format;
mod instances;
pub(crate) mod lists;
mod maths;
mod objects;
#[cfg(test)]
mod reference;
mod reflection;
mod ripples;
mod saving;
mod sets;
mod sorting;
mod strings;
mod tables;
mod text;
mod time;
mod vectors;
mod walls;

use std::sync::LazyLock;

use crate::bind::{Declaration, NativeFn};
use crate::syntax::{Symbol, sym};
use crate::value::Result;
use crate::vm::Runtime;
use crate::vm::program::{self, Library, MakeNative, NativeClass};
use crate::vm::stack::{Intrinsic, Native};

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    let groups = [
        text::register,
        strings::register,
        maths::register,
        vectors::register,
        chance::register,
        arrays::register,
        tables::register,
        errors::register,
        reflection::register,
        lists::register,
        objects::register,
        sets::register,
        ancestry::register,
        ripples::register,
        time::register,
        files::register,
        saving::register,
        instances::register,
        walls::register,
        canvas::register,
    ];
    groups.into_iter().for_each(|register| register(&mut library));
    library
});

/// What a built-in needs to be, for every thread's VMs to share it.
pub trait Builtin<Marker>: NativeFn<Marker> + Copy + Send + Sync {}

impl<Marker, F: NativeFn<Marker> + Copy + Send + Sync> Builtin<Marker> for F {}

impl Library {
    pub(crate) fn add<M>(&mut self, declaration: &'static str, function: impl Builtin<M>) {
        self.add_with(declaration, function, |native| native);
    }

    /// For a built-in that keeps the promise of [`Native::is_leaf`], though it takes the VM.
    fn add_leaf<M>(&mut self, declaration: &'static str, function: impl Builtin<M>) {
        self.add_with(declaration, function, |native| Native { is_leaf: true, ..native });
    }

    /// For a leaf that typed code has an instruction for.
    fn add_intrinsic<M>(
        &mut self,
        declaration: &'static str,
        intrinsic: Intrinsic,
        function: impl Builtin<M>,
    ) {
        self.add_with(declaration, function, move |native| Native {
            intrinsic: Some(intrinsic),
            changes_receiver: matches!(intrinsic, Intrinsic::Push),
            is_leaf: !matches!(intrinsic, Intrinsic::Fire),
            ..native
        });
    }

    /// For a method that changes the array, table or vector that it is called on.
    fn add_changing<M>(&mut self, declaration: &'static str, function: impl Builtin<M>) {
        self.add_with(declaration, function, |native| Native { changes_receiver: true, ..native });
    }

    fn add_changing_leaf<M>(&mut self, declaration: &'static str, function: impl Builtin<M>) {
        let finish = |native| Native { changes_receiver: true, is_leaf: true, ..native };
        self.add_with(declaration, function, finish);
    }

    fn add_with<M>(
        &mut self,
        text: &'static str,
        function: impl Builtin<M>,
        finish: impl Fn(Native) -> Native + Send + Sync + 'static,
    ) {
        let make = move |symbols: &mut _, heap: &_| {
            Declaration::parse(text).native(function.prototype(), symbols, heap).map(&finish)
        };
        self.insert(text, Box::new(make));
    }

    /// Only the name is read now, since every process pays for this.
    fn insert(&mut self, declaration: &'static str, make: MakeNative) {
        let path = declaration.split('(').next().unwrap_or_default();
        let (namespace, name) = path.split_once("::").unwrap_or(("", path));
        self.functions.entry(namespace).or_default().insert(name, make);
    }
}

/// Defines a built-in class whose parent is `CScriptObject`.
pub(crate) fn define_class(vm: &mut Runtime, name: Symbol, class: NativeClass) -> Result<()> {
    program::define_native_class(vm, name, Some(sym::SCRIPT_OBJECT), class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_is_well_declared_and_has_help() {
        let vm = &mut crate::Vm::new().into_runtime();
        for (namespace, functions) in &LIBRARY.functions {
            for (name, make) in functions {
                let native = make(&mut vm.symbols, &vm.heap).unwrap();
                assert!(native.help.ends_with('.'), "{namespace}::{name} has no help");
            }
        }
        LIBRARY.classes.keys().for_each(|class| _ = program::known_namespace(vm, class).unwrap());
        LIBRARY.globals.keys().for_each(|global| _ = program::global_named(vm, global).unwrap());
    }
}
