//! Making, finding and changing objects.

use crate::bind::{FromScript, IntoScript};
use crate::compile::{Access, Initial};
use crate::value::{EditMode, Handle, Result, Str, Value, fail};
use crate::vm::{Property, PropertyKind, Vm};

impl Vm {
    /// `create Class("name")`. The name may be empty.
    pub fn create(&mut self, class: &str, name: &str) -> Result<Handle> {
        let class = self.known_namespace(class)?;
        self.create_now(class, self.birth(Str::new(name, &self.heap)?))
    }

    /// `destroy object;`
    pub fn destroy(&mut self, object: Handle) -> Result<()> {
        self.destroy_now(object)
    }

    pub fn is_alive(&self, object: Handle) -> bool {
        self.store.is_alive(object)
    }

    /// The newest object with a name.
    pub fn find_object(&self, name: &str) -> Option<Handle> {
        Some(self.store.named(name)).filter(|object| !object.is_null())
    }

    /// The live object with an id.
    pub fn object_with_id(&self, id: i32) -> Option<Handle> {
        Some(self.store.with_id(id)).filter(|object| !object.is_null())
    }

    /// The objects that have a namespace in their chain, in order of creation. All have
    /// `CScriptObject`.
    pub fn objects(&self, namespace: &str) -> Vec<Handle> {
        let namespace = self.symbols.find(namespace).unwrap_or_default();
        self.store.select(|object| self.shapes.chain_of(object.shape).order.contains(&namespace))
    }

    /// Reads a member. Edit modes do not restrict the host.
    pub fn get_member<T: FromScript>(&mut self, object: Handle, name: &str) -> Result<T> {
        let name = self.member_named(object, name)?;
        T::from_script(self.member_value(object, name, Access::Inside)?, self)
    }

    /// Writes a member. Edit modes do not restrict the host, and `Changed` does not fire for it.
    pub fn set_member(&mut self, object: Handle, name: &str, value: impl IntoScript) -> Result<()> {
        let (name, value) = (self.member_named(object, name)?, value.into_script(self)?);
        self.initialize(&Value::Object(object), name, value)
    }

    /// `LinkNamespaces(child, parents…)`.
    pub fn link_namespaces(&mut self, child: &str, parents: &[&str]) -> Result<()> {
        let parents: Vec<_> = parents.iter().map(|parent| self.symbols.intern(parent)).collect();
        let child = self.symbols.intern(child);
        self.link(child, &parents)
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
        let (class, default) = (self.symbols.intern(class), default.into_script(self)?);
        let (name, ty) =
            (self.declare(Some(class), declaration)?, crate::vm::natural_type(&default));
        if ty == crate::syntax::Type::Void {
            fail!("a property's default cannot be void");
        }
        self.add_property(
            name,
            Property {
                ty,
                kind: PropertyKind::Plain,
                mode,
                initial: Initial::Constant(default),
                class,
            },
        )
    }
}
