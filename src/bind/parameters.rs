//! What a native's parameters can be.

use super::scalars::{FromScript, IntoScript, ScriptType, unexpected};
use crate::syntax::{Symbol, Type};
use crate::value::{Array, Handle, Result, RippleScope, Shared, Str, Table, Value, error};
use crate::vm::{Runtime, Vm, bytecode};

/// A parameter of a native: any [`FromScript`] type, `&str`, [`ArrayRef`], or an `Option` of a
/// [`FromScript`] type, which is `None` when the argument is left out.
pub trait Parameter {
    /// The same type, borrowing from the arguments.
    #[doc(hidden)]
    type Borrowed<'a>;

    /// `None` if it takes all the remaining arguments.
    #[doc(hidden)]
    fn parameter_type() -> Option<Type>;

    /// `args` starts at this parameter's argument.
    #[doc(hidden)]
    fn extract<'a>(args: &'a [&'a Value], vm: &mut Runtime) -> Result<Self::Borrowed<'a>>;
}

impl<T: FromScript> Parameter for T {
    type Borrowed<'a> = T;

    fn parameter_type() -> Option<Type> {
        Some(T::script_type())
    }

    #[inline]
    fn extract<'a>(args: &'a [&'a Value], vm: &mut Runtime) -> Result<T> {
        T::from_typed(args[0], vm)
    }
}

impl<T: FromScript> Parameter for Option<T> {
    type Borrowed<'a> = Option<T>;

    fn parameter_type() -> Option<Type> {
        Some(Type::Any)
    }

    #[inline]
    fn extract<'a>(args: &'a [&'a Value], vm: &mut Runtime) -> Result<Option<T>> {
        match args[0] {
            Value::Void => Ok(None),
            given => T::from_script(given.clone(), vm).map(Some),
        }
    }
}

/// All the remaining arguments, as they are.
pub struct Rest<'a>(pub &'a [&'a Value]);

impl Parameter for Rest<'_> {
    type Borrowed<'a> = Rest<'a>;

    fn parameter_type() -> Option<Type> {
        None
    }

    #[inline]
    fn extract<'a>(args: &'a [&'a Value], _: &mut Runtime) -> Result<Rest<'a>> {
        Ok(Rest(args))
    }
}

/// A script's array of any element type, by reference: the script sees what a native does to it.
#[derive(Clone, Copy)]
pub struct ArrayRef<'a> {
    pub(crate) value: &'a Value,
    pub(crate) items: &'a Shared<Array>,
    /// Tells its VM from any other.
    owner: usize,
}

impl ArrayRef<'_> {
    pub fn count(self) -> usize {
        self.items.borrow().count()
    }

    pub fn get<T: FromScript>(self, vm: &mut Vm, index: i32) -> Result<T> {
        self.in_owner(vm, |vm| {
            let item = self.items.borrow().get(index)?;
            T::from_script(item, vm)
        })
    }

    pub fn set(self, vm: &mut Vm, index: i32, item: impl IntoScript) -> Result<()> {
        self.in_owner(vm, |vm| {
            let item = item.into_script(vm)?;
            bytecode::write_index(vm, self.value, &[Value::Int(index)], item)
        })
    }

    pub fn push(self, vm: &mut Vm, item: impl IntoScript) -> Result<()> {
        self.in_owner(vm, |vm| {
            let item = item.into_script(vm)?;
            bytecode::push_element(vm, self.value, item)
        })
    }

    pub fn resize(self, vm: &mut Vm, count: i32) -> Result<()> {
        self.in_owner(vm, |vm| bytecode::resize_array(vm, self.items, count))
    }

    fn in_owner<T>(self, vm: &Vm, work: impl FnOnce(&mut Runtime) -> Result<T>) -> Result<T> {
        vm.with(|vm| match vm.heap.id() == self.owner {
            true => work(vm),
            false => Err(error!("this array belongs to another VM")),
        })
    }
}

/// For each type that borrows: its script type, and the pattern that finds it in a value.
macro_rules! borrowing {
    ($($rust:ty => $borrowed:ty: $ty:ident, |$value:ident, $vm:ident| $pattern:pat => $found:expr;)*) => {$(
        impl Parameter for $rust {
            type Borrowed<'a> = $borrowed;

            fn parameter_type() -> Option<Type> {
                Some(Type::$ty)
            }

            #[inline]
            fn extract<'a>(args: &'a [&'a Value], $vm: &mut Runtime) -> Result<$borrowed> {
                let $value = args[0];
                #[allow(unreachable_patterns)]
                match $value {
                    $pattern => Ok($found),
                    _ if Type::$ty == Type::Any => Err(error!("expected an array, but got {}", $value.ty().described(&$vm.symbols))),
                    _ => Err(unexpected($value, Type::$ty, $vm)),
                }
            }
        }
    )*};
}

/// A `function` value, as its name and its object.
#[derive(Clone, Copy)]
pub struct Bound(pub Symbol, pub Handle);

/// A `ripple` value.
#[derive(Clone, Copy)]
pub struct Scoped(pub Symbol, pub RippleScope);

borrowing! {
    &str => &'a str: String, |value, vm| Value::String(text) => &**text;
    &Str => &'a Str: String, |value, vm| Value::String(text) => text;
    &Value => &'a Value: Any, |value, vm| _ => value;
    &Shared<Table> => &'a Shared<Table>: Table, |value, vm| Value::Table(table) => table;
    ArrayRef<'_> => ArrayRef<'a>: Any, |value, vm| Value::Array(_, items) => ArrayRef { value, items, owner: vm.heap.id() };
    Bound => Bound: Function, |value, vm| Value::Function(name, object) => Bound(*name, *object);
    Scoped => Scoped: Ripple, |value, vm| Value::Ripple(name, scope) => Scoped(*name, RippleScope::unpack(*scope));
}

impl ScriptType for Scoped {
    fn script_type() -> Type {
        Type::Ripple
    }
}

impl IntoScript for Scoped {
    fn into_script(self, _: &mut Runtime) -> Result<Value> {
        Ok(Value::Ripple(self.0, self.1.pack()))
    }
}
