//! Making, finding and changing objects.

use super::registering::declare_name;
use crate::bind::{FromScript, IntoScript};
use crate::compile::{Access, Initial};
use crate::value::{EditMode, Handle, Result, Str, Value, fail};
use crate::vm::bytecode::{self, natural_type};
use crate::vm::program::{self, Property, PropertyKind};
use crate::vm::{Runtime, Vm, lifecycle, reload};

impl Vm {
    /// `create Class("name")`. The name may be empty.
    pub fn create(&mut self, class: &str, name: &str) -> Result<Handle> {
        self.with(|vm| {
            let class = program::known_namespace(vm, class)?;
            lifecycle::create_now(
                vm,
                class,
                lifecycle::default_birth(vm, Str::new(name, &vm.heap)?),
            )
        })
    }

    /// `destroy object;`
    pub fn destroy(&mut self, object: Handle) -> Result<()> {
        self.with(|vm| lifecycle::destroy_now(vm, object))
    }

    pub fn is_alive(&self, object: Handle) -> bool {
        self.with_infallible(|vm| vm.store.is_alive(object))
    }

    /// The newest object with a name.
    pub fn find_object(&self, name: &str) -> Option<Handle> {
        self.with_infallible(|vm| Some(vm.store.named(name)).filter(|object| !object.is_null()))
    }

    /// The live object with an id.
    pub fn object_with_id(&self, id: i32) -> Option<Handle> {
        self.with_infallible(|vm| Some(vm.store.with_id(id)).filter(|object| !object.is_null()))
    }

    /// The objects that have a namespace in their chain, in order of creation. All have
    /// `CScriptObject`.
    pub fn objects(&self, namespace: &str) -> Vec<Handle> {
        self.with_infallible(|vm| objects_with(vm, namespace))
    }

    /// Reads a member. Edit modes do not restrict the host.
    pub fn get_member<T: FromScript>(&mut self, object: Handle, name: &str) -> Result<T> {
        self.with(|vm| {
            let name = bytecode::member_named(vm, object, name)?;
            T::from_script(bytecode::member_value(vm, object, name, Access::Inside)?, vm)
        })
    }

    /// Writes a member. Edit modes do not restrict the host, and `Changed` does not fire for it.
    pub fn set_member(&mut self, object: Handle, name: &str, value: impl IntoScript) -> Result<()> {
        self.with(|vm| {
            let (name, value) = (bytecode::member_named(vm, object, name)?, value.into_script(vm)?);
            bytecode::initialize(vm, &Value::Object(object), name, value)
        })
    }

    /// `LinkNamespaces(child, parents…)`.
    pub fn link_namespaces(&mut self, child: &str, parents: &[&str]) -> Result<()> {
        self.with(|vm| {
            let parents: Vec<_> = parents.iter().map(|parent| vm.symbols.intern(parent)).collect();
            let child = vm.symbols.intern(child);
            reload::link_namespace(vm, child, &parents)
        })
    }

    /// Gives a class a plain property with a default and an edit mode, as its `class` block could.
    /// Live objects get it too.
    pub fn declare_property(
        &mut self,
        class: &str,
        declaration: &str,
        default: impl IntoScript,
        mode: EditMode,
    ) -> Result<()> {
        self.with(|vm| {
            let (class, default) = (vm.symbols.intern(class), default.into_script(vm)?);
            let (name, ty) = (declare_name(vm, Some(class), declaration)?, natural_type(&default));
            if ty == crate::syntax::Type::Void {
                fail!("a property's default cannot be void");
            }
            reload::add_property(
                vm,
                name,
                Property {
                    ty,
                    kind: PropertyKind::Plain,
                    mode,
                    initial: Initial::Constant(default),
                    class,
                    is_native: false,
                },
            )
        })
    }
}

pub fn objects_with(vm: &Runtime, namespace: &str) -> Vec<Handle> {
    let namespace = vm.symbols.find(namespace).unwrap_or_default();
    vm.store.select(|object| vm.shapes.chain_of(object.shape).order.contains(&namespace))
}
