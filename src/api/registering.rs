//! Giving scripts the host's functions, globals and constants.

use std::cell::RefCell;
use std::rc::Rc;

use super::arrays::{Element, Owner, SliceArray};
use crate::bind::{Declaration, FromScript, IntoScript, NativeFn, Prototype};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Array, Handle, Result, Value, error};
use crate::vm::program::{self, Accessor, NativeGlobal};
use crate::vm::{Runtime, Vm};

/// The help text of the host's globals and members, by class and name.
#[derive(Default)]
pub struct HelpTexts(pub foldhash::HashMap<(Option<Symbol>, Symbol), String>);

impl Vm {
    /// Registers a function or a closure. The declaration is its name, and may go on with the
    /// names of its parameters, their defaults and a help text:
    /// `"PlaySound(name, volume = 1) // Plays a sound."`.
    pub fn function<Marker>(
        &mut self,
        declaration: &str,
        function: impl NativeFn<Marker>,
    ) -> Result<()> {
        self.with(|vm| register_native(vm, Declaration::parse(declaration), function.prototype()))
    }

    /// Registers a global that lives in the host's memory, where scripts read and write it.
    pub fn global<T>(&mut self, declaration: &str, cell: Rc<RefCell<T>>) -> Result<()>
    where
        T: FromScript + IntoScript + Clone + 'static,
    {
        self.with(|vm| {
            register_global(vm, declaration, T::script_type(), Rc::new(GlobalCell(cell)))
        })
    }

    /// Registers a fixed array that lives in the host's memory.
    pub fn global_array<T: Element, const N: usize>(
        &mut self,
        declaration: &str,
        cell: Rc<RefCell<[T; N]>>,
    ) -> Result<()> {
        self.with(|vm| {
            let array = SliceArray::new(Owner::Global(cell), &vm.heap, |data| {
                Some(&mut data.downcast_mut::<[T; N]>()?[..])
            });
            let array = Value::from(Array::of_host(T::script_type(), Rc::new(array), &vm.heap)?);
            register_array(vm, declaration, array)
        })
    }

    /// Registers a `const` global.
    pub fn constant(&mut self, declaration: &str, value: impl IntoScript) -> Result<()> {
        self.with(|vm| {
            let (name, value) = (declare_name(vm, None, declaration)?, value.into_script(vm)?);
            check_scalar(value.ty())?;
            program::add_global(vm, name, NativeGlobal::Constant(value))
        })
    }

    /// Registers each value of an enum as a constant named `Enum_Value`.
    pub fn add_enum(&mut self, name: &str, values: &[(&str, i32)]) -> Result<()> {
        values
            .iter()
            .try_for_each(|(label, value)| self.constant(&format!("{name}_{label}"), *value))
    }
}

pub fn register_native(
    vm: &mut Runtime,
    declaration: Declaration,
    prototype: Prototype,
) -> Result<()> {
    if !declaration.namespace.is_empty() && prototype.params.first() != Some(&Type::Object) {
        value::fail!("the method `{}` needs a first parameter for its object", declaration.name);
    }
    let globals = vm.program.globals();
    let constant = |name| globals.named(name)?.global.value.clone();
    let native = declaration.native_with(prototype, &mut vm.symbols, &vm.heap, constant)?;
    program::define_native(vm, native)
}

pub fn register_array(vm: &mut Runtime, declaration: &str, array: Value) -> Result<()> {
    let name = declare_name(vm, None, declaration)?;
    program::add_global(vm, name, NativeGlobal::Array(array))
}

pub fn register_global(
    vm: &mut Runtime,
    declaration: &str,
    ty: Type,
    accessor: Rc<dyn Accessor>,
) -> Result<()> {
    let name = declare_name(vm, None, declaration)?;
    program::add_global(
        vm,
        name,
        NativeGlobal::Behind { ty: check_scalar(ty)?, is_const: false, accessor },
    )
}

/// The name in `"name // Help."`. The help text is kept.
pub fn declare_name(vm: &mut Runtime, class: Option<Symbol>, declaration: &str) -> Result<Symbol> {
    let Declaration { name, help, .. } = Declaration::parse(declaration);
    Declaration::check_name(name)?;
    let name = vm.symbols.intern(name);
    vm.extension::<HelpTexts>().0.insert((class, name), help.to_owned());
    Ok(name)
}

/// Scripts would change a copy of a container, and the change would be lost.
pub fn check_scalar(ty: Type) -> Result<Type> {
    match ty.is_container() || matches!(ty, Type::Any | Type::Void) {
        true => Err(error!(
            "a variable in the host's memory holds one value of one type, or is a fixed array"
        )),
        false => Ok(ty),
    }
}

pub fn in_use() -> value::Error {
    error!("the host is using this variable at this moment")
}

struct GlobalCell<T>(Rc<RefCell<T>>);

impl<T: FromScript + IntoScript + Clone> Accessor for GlobalCell<T> {
    fn get(&self, vm: &mut Runtime, _: Handle) -> Result<Value> {
        let value = self.0.try_borrow().map_err(|_| in_use())?.clone();
        value.into_script(vm)
    }

    fn set(&self, vm: &mut Runtime, _: Handle, value: Value) -> Result<()> {
        *self.0.try_borrow_mut().map_err(|_| in_use())? = T::from_typed(&value, vm)?;
        Ok(())
    }
}
