//! Turns Rust functions into natives, with a thunk made for each signature.

use std::any::{Any, TypeId};
use std::rc::Rc;

use foldhash::HashMap;

use super::{Data, FromScript, IntoScript, Parameter, Prototype};
use crate::syntax::Type;
use crate::value::{Handle, Result, Value, error};
use crate::vm::{Runtime, Vm, guard_panic, program};

/// A Rust function or closure that scripts can call. It takes up to twelve [`Parameter`]s, after
/// an optional `&mut Vm`, and returns something [`IntoScript`] or a `Result` of that.
pub trait NativeFn<Marker>: 'static {
    #[doc(hidden)]
    fn prototype(self) -> Prototype;
}

/// A method of the native class `T`. It is a [`NativeFn`] whose first parameter is `&T` or
/// `&mut T`; or, to call back into scripts, `&mut Vm` and then the [`Object`](crate::Object).
pub trait NativeMethod<T, Marker>: 'static {
    #[doc(hidden)]
    fn prototype(self) -> Prototype;
}

/// The arguments of a call into a script: a tuple of [`IntoScript`] values, or a slice of
/// [`Value`](crate::Value)s.
pub trait Arguments {
    /// `None` if the count and the types only show when the call is made.
    #[doc(hidden)]
    fn types() -> Option<Vec<Type>>;

    #[doc(hidden)]
    fn count(&self) -> usize;

    #[doc(hidden)]
    fn for_each(self, vm: &mut Runtime, take: impl FnMut(&mut Runtime, Value)) -> Result<()>;
}

impl Arguments for &[Data] {
    fn types() -> Option<Vec<Type>> {
        None
    }

    fn count(&self) -> usize {
        self.len()
    }

    fn for_each(self, vm: &mut Runtime, mut take: impl FnMut(&mut Runtime, Value)) -> Result<()> {
        self.iter().try_for_each(|arg| arg.into_script(vm).map(|value| take(vm, value)))
    }
}

/// From each native class's Rust type to the part of it that is its parent's.
#[derive(Clone, Default)]
pub struct Upcasts(pub Rc<HashMap<TypeId, Upcast>>);

impl Upcasts {
    /// The part of native data that is a `T`.
    pub fn find<'a, T: Any>(&self, mut data: &'a mut dyn Any) -> Option<&'a mut T> {
        while !data.is::<T>() {
            data = self.0.get(&(*data).type_id())?(data)?;
        }
        data.downcast_mut()
    }
}

pub type Upcast = Rc<dyn Fn(&mut dyn Any) -> Option<&mut dyn Any>>;

/// Lends out an object's native data, or the part of it that is a `T`.
#[inline]
pub fn with_native<T: Any, R>(
    vm: &mut Runtime,
    object: Handle,
    use_it: impl FnOnce(&mut T) -> R,
) -> Result<R> {
    let native = vm.store.find(object)?.links.as_ref().and_then(|links| links.native.as_ref());
    if let Some(Ok(mut data)) = native.map(|native| native.try_borrow_mut())
        && let Some(data) = data.downcast_mut()
    {
        return Ok(use_it(data));
    }
    with_inherited(vm, object, use_it)
}

#[inline(never)]
fn with_inherited<T: Any, R>(
    vm: &mut Runtime,
    object: Handle,
    use_it: impl FnOnce(&mut T) -> R,
) -> Result<R> {
    let native = vm.store.links(object).and_then(|links| links.native.clone());
    if let Some(native) = native {
        let Ok(mut data) = native.try_borrow_mut() else {
            return Err(error!(
                "the host is using the data of {} at this moment",
                program::describe(vm, object)
            ));
        };
        if let Some(part) = vm.extension::<Upcasts>().find(&mut *data) {
            return Ok(use_it(part));
        }
    }
    Err(error!(
        "{} has no native data of the type {}",
        program::describe(vm, object),
        std::any::type_name::<T>()
    ))
}

fn prototype<R: IntoScript>(
    params: &[Option<Type>],
    takes_vm: bool,
    call: impl Fn(&mut Runtime, &[&Value]) -> Result<R> + 'static,
) -> Prototype {
    Prototype {
        params: params.iter().flatten().copied().collect(),
        is_variadic: params.contains(&None),
        result: R::script_type(),
        takes_vm,
        call: Box::new(move |vm, args| guard_panic(|| call(vm, args)?.into_script(vm))),
    }
}

/// Tell the impls below apart.
pub struct Alone;
pub struct WithVm;
/// For built-ins. A host cannot name the type that they take.
pub struct WithRuntime;
pub struct ByMut;
pub struct ByRef;

/// Binds each parameter's name to its argument, starting at position `first`.
macro_rules! extract {
    ($vm:ident, $args:ident, $first:literal, $($name:ident)*) => {
        let mut position = $first;
        $(
            let $name = $name::extract(&$args[position..], $vm)?;
            position += 1;
        )*
    };
}

// Each bound on `F` comes twice: once to infer the types, and once with what they borrow.
macro_rules! arity {
    ($($name:ident)*) => {
        #[allow(non_snake_case, unused)]
        const _: () = {
            impl<F: 'static, R: IntoScript, $($name: Parameter),*> NativeFn<(Alone, fn($($name),*) -> R)> for F
            where
                F: Fn($($name),*) -> R + for<'a> Fn($($name::Borrowed<'a>),*) -> R,
            {
                fn prototype(self) -> Prototype {
                    fn call<R, $($name),*>(f: &impl Fn($($name),*) -> R, ($($name,)*): ($($name,)*)) -> R {
                        f($($name),*)
                    }
                    prototype(&[$($name::parameter_type()),*], false, move |vm, args| {
                        extract!(vm, args, 0, $($name)*);
                        Ok(call::<R, $($name::Borrowed<'_>),*>(&self, ($($name,)*)))
                    })
                }
            }

            impl<F: 'static, R: IntoScript, $($name: Parameter),*> NativeFn<(WithVm, fn($($name),*) -> R)> for F
            where
                F: Fn(&mut Vm, $($name),*) -> R + for<'a> Fn(&mut Vm, $($name::Borrowed<'a>),*) -> R,
            {
                fn prototype(self) -> Prototype {
                    prototype(&[$($name::parameter_type()),*], true, move |vm, args| {
                        extract!(vm, args, 0, $($name)*);
                        vm.lend(|vm| call_on::<Vm, R, $($name::Borrowed<'_>),*>(&self, vm, ($($name,)*)))
                    })
                }
            }

            impl<F: 'static, R: IntoScript, $($name: Parameter),*> NativeFn<(WithRuntime, fn($($name),*) -> R)> for F
            where
                F: Fn(&mut Runtime, $($name),*) -> R + for<'a> Fn(&mut Runtime, $($name::Borrowed<'a>),*) -> R,
            {
                fn prototype(self) -> Prototype {
                    prototype(&[$($name::parameter_type()),*], true, move |vm, args| {
                        extract!(vm, args, 0, $($name)*);
                        Ok(call_on::<Runtime, R, $($name::Borrowed<'_>),*>(&self, vm, ($($name,)*)))
                    })
                }
            }

            impl<T: Any, F: 'static, R: IntoScript, $($name: Parameter),*> NativeMethod<T, (ByMut, fn($($name),*) -> R)> for F
            where
                F: Fn(&mut T, $($name),*) -> R + for<'a> Fn(&mut T, $($name::Borrowed<'a>),*) -> R,
            {
                fn prototype(self) -> Prototype {
                    prototype(&[Some(Type::Object), $($name::parameter_type()),*], false, move |vm, args| {
                        extract!(vm, args, 1, $($name)*);
                        let object = Handle::from_typed(args[0], vm)?;
                        with_native(vm, object, |this| call_on::<T, R, $($name::Borrowed<'_>),*>(&self, this, ($($name,)*)))
                    })
                }
            }

            impl<T: Any, F: 'static, R: IntoScript, $($name: Parameter),*> NativeMethod<T, (ByRef, fn($($name),*) -> R)> for F
            where
                F: Fn(&T, $($name),*) -> R + for<'a> Fn(&T, $($name::Borrowed<'a>),*) -> R,
            {
                fn prototype(self) -> Prototype {
                    fn call<T, R, $($name),*>(f: &impl Fn(&T, $($name),*) -> R, this: &T, ($($name,)*): ($($name,)*)) -> R {
                        f(this, $($name),*)
                    }
                    prototype(&[Some(Type::Object), $($name::parameter_type()),*], false, move |vm, args| {
                        extract!(vm, args, 1, $($name)*);
                        let object = Handle::from_typed(args[0], vm)?;
                        with_native(vm, object, |this| call::<T, R, $($name::Borrowed<'_>),*>(&self, this, ($($name,)*)))
                    })
                }
            }

            impl<$($name: IntoScript),*> Arguments for ($($name,)*) {
                fn types() -> Option<Vec<Type>> {
                    Some(vec![$($name::script_type()),*])
                }

                #[inline]
                fn count(&self) -> usize {
                    <[&str]>::len(&[$(stringify!($name)),*])
                }

                #[inline]
                fn for_each(self, vm: &mut Runtime, mut take: impl FnMut(&mut Runtime, Value)) -> Result<()> {
                    let ($($name,)*) = self;
                    $(
                        let value = $name.into_script(vm)?;
                        take(vm, value);
                    )*
                    Ok(())
                }
            }

            #[inline(always)]
            fn call_on<T, R, $($name),*>(f: &impl Fn(&mut T, $($name),*) -> R, first: &mut T, ($($name,)*): ($($name,)*)) -> R {
                f(first, $($name),*)
            }
        };
    };
}

macro_rules! arities {
    () => { arity!(); };
    ($first:ident $($rest:ident)*) => { arity!($first $($rest)*); arities!($($rest)*); };
}

arities!(A B C D E G H I J K L M);

impl<T, F: NativeFn<(WithVm, Signature)>, Signature> NativeMethod<T, (WithVm, Signature)> for F {
    fn prototype(self) -> Prototype {
        NativeFn::prototype(self)
    }
}
