//! Rust types that stand for script values.

use crate::syntax::Type;
use crate::value::{self, Array, Error, Handle, Result, Str, Value, Vec3, error};
use crate::vm::Runtime;

/// A Rust type that has a script type.
pub trait ScriptType {
    #[doc(hidden)]
    fn script_type() -> Type;
}

/// A Rust value that scripts can be given: a number, a `bool`, a string, a vector, an
/// [`Object`](crate::Object), a [`Value`](crate::Value), or a `Vec` or slice of one of those.
pub trait IntoScript: ScriptType {
    #[doc(hidden)]
    fn into_script(self, vm: &mut Runtime) -> Result<Value>;
}

/// A Rust value that can be made from a script's, by Tin's own conversions.
pub trait FromScript: ScriptType + Sized {
    /// Takes a value that has the script type.
    #[doc(hidden)]
    fn from_typed(value: &Value, vm: &Runtime) -> Result<Self>;

    #[doc(hidden)]
    #[inline]
    fn from_script(value: Value, vm: &mut Runtime) -> Result<Self> {
        Self::from_typed(&value::convert(value, Self::script_type(), vm)?, vm)
    }
}

#[cold]
pub(super) fn unexpected(value: &Value, wanted: Type, vm: &Runtime) -> Error {
    Error::new(value::mismatch(value.ty(), wanted, &vm.symbols))
}

macro_rules! script_type {
    ($script:ident: $($rust:ty),*) => {$(
        impl ScriptType for $rust {
            #[inline]
            fn script_type() -> Type {
                Type::$script
            }
        }
    )*};
}

script_type!(Void: ());
script_type!(Int: i32, u32, usize);
script_type!(Float: f32, f64);
script_type!(Bool: bool);
script_type!(Vector: Vec3, [f32; 3]);
script_type!(Object: Handle);
script_type!(String: &str, String, Str);
script_type!(Any: Value, &Value);

/// For each Rust type: its variant, and the way there and back.
macro_rules! scalar {
    ($($rust:ty: $variant:ident, $into:expr, $from:expr;)*) => {$(
        impl IntoScript for $rust {
            #[inline]
            fn into_script(self, vm: &mut Runtime) -> Result<Value> {
                let into: fn(Self, &Runtime) -> Result<_> = $into;
                into(self, vm).map(Value::$variant)
            }
        }

        impl FromScript for $rust {
            #[inline]
            fn from_typed(value: &Value, vm: &Runtime) -> Result<Self> {
                match value {
                    Value::$variant(payload) => Ok(Option::unwrap_or_default(Some(payload).map($from))),
                    _ => Err(unexpected(value, Self::script_type(), vm)),
                }
            }
        }
    )*};
}

scalar! {
    i32: Int, |it, _| Ok(it), |it| *it;
    // The same 32 bits, as a colour wants.
    u32: Int, |it, _| Ok(it.cast_signed()), |it| it.cast_unsigned();
    f32: Float, |it, _| Ok(it), |it| *it;
    f64: Float, |it, _| Ok(it as f32), |it| f64::from(*it);
    bool: Bool, |it, _| Ok(it), |it| *it;
    Vec3: Vector, |it, _| Ok(it), |it| *it;
    [f32; 3]: Vector, |it, _| Ok(it.into()), |it| it.to_array();
    Handle: Object, |it, vm| Ok(vm.store.admit(it)), |it| *it;
    String: String, |it, vm| Str::new(&it, &vm.heap), |it| it.to_string();
    Str: String, |it, _| Ok(it), Str::clone;
}

impl IntoScript for () {
    #[inline]
    fn into_script(self, _: &mut Runtime) -> Result<Value> {
        Ok(Value::Void)
    }
}

/// Takes any value, and drops it.
impl FromScript for () {
    fn from_typed(_: &Value, _: &Runtime) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn from_script(_: Value, _: &mut Runtime) -> Result<()> {
        Ok(())
    }
}

impl IntoScript for usize {
    #[inline]
    fn into_script(self, _: &mut Runtime) -> Result<Value> {
        i32::try_from(self).map(Value::Int).map_err(|_| error!("{self} does not fit in an int"))
    }
}

impl FromScript for usize {
    #[inline]
    fn from_typed(value: &Value, vm: &Runtime) -> Result<usize> {
        let number = i32::from_typed(value, vm)?;
        number
            .try_into()
            .map_err(|_| error!("expected a number that is not negative, but got {number}"))
    }
}

impl IntoScript for &str {
    #[inline]
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        vm.text(self)
    }
}

impl IntoScript for Value {
    #[inline]
    fn into_script(self, _: &mut Runtime) -> Result<Value> {
        Ok(self)
    }
}

impl FromScript for Value {
    #[inline]
    fn from_typed(value: &Value, _: &Runtime) -> Result<Value> {
        Ok(value.clone())
    }
}

impl<T: ScriptType> ScriptType for Result<T> {
    #[inline]
    fn script_type() -> Type {
        T::script_type()
    }
}

/// An error becomes the script's.
impl<T: IntoScript> IntoScript for Result<T> {
    #[inline]
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        self?.into_script(vm)
    }
}

impl<T: ScriptType> ScriptType for Vec<T> {
    fn script_type() -> Type {
        Some(T::script_type()).filter(|&ty| ty != Type::Any).map_or(Type::Any, Type::array)
    }
}

impl<T: IntoScript> IntoScript for Vec<T> {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        let (element, heap) = (T::script_type(), vm.heap.clone());
        if element.element().is_some() || element == Type::Void {
            return Err(error!("an array cannot hold {}", element.described(&vm.symbols)));
        }
        Array::collect(element, &heap, self.into_iter().map(|item| item.into_script(vm)))
            .map(Value::from)
    }
}

impl<T: FromScript> FromScript for Vec<T> {
    fn from_typed(value: &Value, vm: &Runtime) -> Result<Self> {
        match value {
            Value::Array(_, array) => {
                array.borrow().iter().map(|item| T::from_typed(&item?, vm)).collect()
            }
            _ => Err(error!("expected an array, but got {}", value.ty().described(&vm.symbols))),
        }
    }
}

impl<T: ScriptType> ScriptType for &[T] {
    fn script_type() -> Type {
        Vec::<T>::script_type()
    }
}

impl<T: IntoScript + Clone> IntoScript for &[T] {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        self.to_vec().into_script(vm)
    }
}
