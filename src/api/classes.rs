//! Registering Rust types as classes.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use foldhash::HashMap;

use super::arrays::{Element, Owner, SliceArray};
use super::registering::{check_scalar, declare_name, register_native};
use crate::bind::{
    Declaration, FromScript, IntoScript, NativeMethod, Upcast, Upcasts, with_native,
};
use crate::compile::Initial;
use crate::objects::NativeData;
use crate::syntax::{Symbol, Type};
use crate::value::{self, Array, EditMode, Handle, Result, Str, Value, error, fail};
use crate::vm::lifecycle::{self, Birth};
use crate::vm::program::{self, Accessor, Construction, NativeClass, Property, PropertyKind};
use crate::vm::{Runtime, Vm, guard_panic, reload};

/// The class of each registered type, and the objects whose data is at each address.
#[derive(Default)]
pub struct HostClasses {
    by_type: HashMap<TypeId, Symbol>,
    pub by_address: HashMap<Address, Handle>,
    addresses: HashMap<Handle, Address>,
}

/// Where an object's data is and, in C, its root class: a struct and its first field share a place.
pub type Address = (usize, Symbol);

fn address_of<T>(data: &Rc<RefCell<T>>) -> Address {
    (Rc::as_ptr(data).addr(), Symbol::default())
}

/// Adds a constructor, members and methods to the class of the Rust type `T`.
pub struct ClassBuilder<'vm, T> {
    vm: &'vm mut Vm,
    class: Symbol,
    marker: PhantomData<T>,
}

impl Vm {
    /// Registers a type as a class. The declaration is its name, and may go on with a built-in
    /// parent and a help text: `"Turret : CInstance // Shoots at intruders."`.
    pub fn add_class<T: Any>(&mut self, declaration: &str) -> Result<ClassBuilder<'_, T>> {
        let (head, help) = declaration.split_once("//").unwrap_or((declaration, ""));
        let (name, parent) = head.split_once(':').unwrap_or((head, "CScriptObject"));
        let class = self.with(|vm| {
            let parent = program::known_namespace(vm, parent.trim())?;
            if vm.extension::<HostClasses>().by_type.values().any(|&class| class == parent) {
                fail!("a class whose parent is the host's own is registered with add_subclass");
            }
            add_typed_class::<T>(vm, name.trim(), parent, help.trim())
        })?;
        Ok(ClassBuilder { vm: self, class, marker: PhantomData })
    }

    /// Registers a type as a child of the class of `P`, which `parent` finds inside it.
    pub fn add_subclass<T: Any, P: Any>(
        &mut self,
        declaration: &str,
        parent: fn(&mut T) -> &mut P,
    ) -> Result<ClassBuilder<'_, T>> {
        let Declaration { name, help, .. } = Declaration::parse(declaration);
        let upcast: Upcast = Rc::new(move |data| Some(parent(data.downcast_mut()?)));
        let class = self.with(|vm| {
            let parent = class_of::<P>(vm)?;
            let class = add_typed_class::<T>(vm, name, parent, help)?;
            Rc::make_mut(&mut vm.extension::<Upcasts>().0).insert(TypeId::of::<T>(), upcast);
            Ok(class)
        })?;
        Ok(ClassBuilder { vm: self, class, marker: PhantomData })
    }

    /// Makes an object of data that the host keeps too, and runs its `OnCreate`.
    /// [`Vm::destroy`] withdraws it, and so does a script's `destroy`.
    pub fn register_object<T: Any>(&mut self, name: &str, data: &Rc<RefCell<T>>) -> Result<Handle> {
        self.with(|vm| {
            let class = class_of::<T>(vm)?;
            register_data(vm, class, name, data.clone(), address_of(data))
        })
    }

    /// The object that stands for registered data, if there is one.
    pub fn object_of<T: Any>(&mut self, data: &Rc<RefCell<T>>) -> Option<Handle> {
        self.with_infallible(|vm| {
            vm.extension::<HostClasses>().by_address.get(&address_of(data)).copied()
        })
    }

    /// Lends out an object's Rust data. It is an error if the object is not a `T`, or a child of
    /// one.
    pub fn with_data<T: Any, R>(
        &mut self,
        object: Handle,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        // A panic in the host's own code is the host's, and leaves the VM sound.
        let use_it = |data: &mut T| catch_unwind(AssertUnwindSafe(|| use_it(data)));
        let outcome = self.with(|vm| with_native(vm, object, use_it))?;
        Ok(outcome.unwrap_or_else(|payload| resume_unwind(payload)))
    }
}

fn add_typed_class<T: Any>(
    vm: &mut Runtime,
    name: &str,
    parent: Symbol,
    help: &str,
) -> Result<Symbol> {
    if let Ok(class) = class_of::<T>(vm) {
        fail!("this type is registered already, as {}", &vm.symbols[class]);
    }
    let class = add_host_class(vm, name, parent, help, |_, _, _| {})?;
    vm.extension::<HostClasses>().by_type.insert(TypeId::of::<T>(), class);
    Ok(class)
}

/// `before_free` is given each object of the class or of a descendant, and the class.
pub fn add_host_class(
    vm: &mut Runtime,
    name: &str,
    parent: Symbol,
    help: &str,
    before_free: fn(&Runtime, Handle, Symbol),
) -> Result<Symbol> {
    Declaration::check_name(name)?;
    let class = vm.symbols.intern(name);
    program::has_namespace(vm, class);
    let tear_down = move |vm: &mut Runtime, object| {
        before_free(vm, object, class);
        let classes = vm.extension::<HostClasses>();
        classes.addresses.remove(&object).map(|address| classes.by_address.remove(&address));
        Ok(())
    };
    let native = NativeClass {
        construction: Construction::Forbidden,
        tear_down: Some(Rc::new(tear_down)),
        ..NativeClass::described(help)
    };
    program::define_native_class(vm, class, Some(parent), native).map(|()| class)
}

fn class_of<T: Any>(vm: &mut Runtime) -> Result<Symbol> {
    let class = vm.extension::<HostClasses>().by_type.get(&TypeId::of::<T>()).copied();
    class.ok_or_else(|| error!("{} is not registered as a class", std::any::type_name::<T>()))
}

/// Lets scripts `create` a host's class. `make` gives the data and its address.
pub fn set_constructor(
    vm: &mut Runtime,
    class: Symbol,
    make: impl Fn(&mut Runtime) -> Result<(NativeData, Address)> + 'static,
) {
    let construct = move |vm: &mut Runtime, object| {
        make(vm).and_then(|(data, address)| attach_data(vm, object, data, address))
    };
    program::set_construction(vm, class, Construction::By(Rc::new(construct)));
}

fn attach_data(vm: &mut Runtime, object: Handle, data: NativeData, address: Address) -> Result<()> {
    let links = vm.store.links_mut(object)?;
    (links.native, links.view) = (Some(data), Default::default());
    let classes = vm.extension::<HostClasses>();
    classes.by_address.insert(address, object);
    classes.addresses.insert(object, address);
    Ok(())
}

pub fn register_data(
    vm: &mut Runtime,
    class: Symbol,
    name: &str,
    data: NativeData,
    address: Address,
) -> Result<Handle> {
    if let Some(existing) = vm.extension::<HostClasses>().by_address.get(&address) {
        fail!("this is registered already, as object {}", existing.id());
    }
    let chain = lifecycle::chain_for(vm, class, name)?;
    if vm.shapes[chain].native != class {
        fail!(
            "the namespace {name} needs the native class {}",
            &vm.symbols[vm.shapes[chain].native]
        );
    }
    let attach = move |vm: &mut Runtime, object| attach_data(vm, object, data.clone(), address);
    lifecycle::create_now(
        vm,
        class,
        Birth {
            construction: Some(Rc::new(attach)),
            ..lifecycle::default_birth(vm, Str::new(name, &vm.heap)?)
        },
    )
}

pub fn add_native_member(
    vm: &mut Runtime,
    class: Symbol,
    declaration: &str,
    ty: Type,
    mode: EditMode,
    accessor: Rc<dyn Accessor>,
) -> Result<()> {
    let (name, kind) = (
        declare_name(vm, Some(class), declaration)?,
        PropertyKind::Native(program::add_accessor(vm, accessor)),
    );
    reload::add_property(
        vm,
        name,
        Property { ty, kind, mode, initial: Initial::Zero, class, is_native: true },
    )
}

/// What a reference into an object's data watches, to know when the object is gone.
pub fn life_of(vm: &mut Runtime, object: Handle) -> Result<std::rc::Weak<()>> {
    Ok(Rc::downgrade(vm.store.links_mut(object)?.life.get_or_insert_default()))
}

impl<T: Any> ClassBuilder<'_, T> {
    /// Lets scripts `create` the class. Without a constructor, only the host makes its objects.
    pub fn constructor(self, make: impl Fn() -> T + 'static) -> Self {
        let construct = move |_: &mut Runtime| -> Result<(NativeData, Address)> {
            let data = Rc::new(RefCell::new(guard_panic(|| Ok(make()))?));
            Ok((data.clone(), address_of(&data)))
        };
        self.vm.with_infallible(|vm| set_constructor(vm, self.class, construct));
        self
    }

    /// Adds a method. Its declaration is like that of [`Vm::function`].
    pub fn method<Marker>(
        self,
        declaration: &str,
        method: impl NativeMethod<T, Marker>,
    ) -> Result<Self> {
        self.vm.with(|vm| {
            let namespace = vm.symbols[self.class].to_owned();
            let declaration =
                Declaration { namespace: &namespace, ..Declaration::parse(declaration) };
            register_native(vm, declaration, method.prototype())
        })?;
        Ok(self)
    }

    /// Adds a member that scripts read and write in place: `.member("range", |t| &mut t.range)`.
    pub fn member<V>(
        self,
        declaration: &str,
        field: impl Fn(&mut T) -> &mut V + 'static,
    ) -> Result<Self>
    where
        V: FromScript + IntoScript + Clone + 'static,
    {
        self.member_with_mode(declaration, EditMode::Open, field)
    }

    /// The same, with an edit mode.
    pub fn member_with_mode<V>(
        self,
        declaration: &str,
        mode: EditMode,
        field: impl Fn(&mut T) -> &mut V + 'static,
    ) -> Result<Self>
    where
        V: FromScript + IntoScript + Clone + 'static,
    {
        let (ty, accessor) =
            (check_scalar(V::script_type())?, Rc::new(FieldAccessor(field, PhantomData)));
        self.vm.with(|vm| add_native_member(vm, self.class, declaration, ty, mode, accessor))?;
        Ok(self)
    }

    /// Adds a fixed array: `.array("slots", |t| &mut t.slots[..])`. Scripts cannot resize it.
    pub fn array<V: Element>(
        self,
        declaration: &str,
        field: fn(&mut T) -> &mut [V],
    ) -> Result<Self> {
        let (ty, accessor) = (V::script_type().array(), Rc::new(ArrayAccessor(field)));
        self.vm.with(|vm| {
            add_native_member(vm, self.class, declaration, ty, EditMode::Open, accessor)
        })?;
        Ok(self)
    }
}

struct FieldAccessor<T, V, F>(F, PhantomData<fn(T) -> V>);

impl<T: Any, V: FromScript + IntoScript + Clone + Any, F: Fn(&mut T) -> &mut V> Accessor
    for FieldAccessor<T, V, F>
{
    #[inline(always)]
    fn get(&self, vm: &mut Runtime, object: Handle) -> Result<Value> {
        guard_panic(|| with_native(vm, object, |data| self.0(data).clone())?.into_script(vm))
    }

    #[inline(always)]
    fn set(&self, vm: &mut Runtime, object: Handle, value: Value) -> Result<()> {
        let value = V::from_typed(&value, vm)?;
        guard_panic(|| with_native(vm, object, |data| *self.0(data) = value))
    }

    fn is_direct(&self) -> bool {
        [TypeId::of::<i32>(), TypeId::of::<f32>()].contains(&TypeId::of::<V>())
    }

    fn peek(&self, vm: &mut Runtime, object: Handle) -> Option<u32> {
        match self.get(vm, object) {
            Ok(Value::Int(number)) => Some(number.cast_unsigned()),
            Ok(Value::Float(number)) => Some(number.to_bits()),
            _ => None,
        }
    }

    fn poke(&self, vm: &mut Runtime, object: Handle, bits: u32) -> Option<()> {
        let value = match V::script_type() {
            crate::syntax::Type::Int => Value::Int(bits.cast_signed()),
            _ => Value::Float(f32::from_bits(bits)),
        };
        self.set(vm, object, value).ok()
    }
}

struct ArrayAccessor<T, V>(fn(&mut T) -> &mut [V]);

impl<T: Any, V: Element> Accessor for ArrayAccessor<T, V> {
    fn get(&self, vm: &mut Runtime, object: Handle) -> Result<Value> {
        with_native(vm, object, |_: &mut T| ())?;
        let data =
            vm.store.links(object).and_then(|links| links.native.as_ref()).map(Rc::downgrade);
        let owner = Owner::Object(
            data.ok_or_else(|| crate::objects::Store::missing(object.id()))?,
            life_of(vm, object)?,
        );
        let (field, upcasts) = (self.0, vm.extension::<Upcasts>().clone());
        let array =
            SliceArray::new(owner, &vm.heap, move |data| upcasts.find::<T>(data).map(field));
        Array::of_host(V::script_type(), Rc::new(array), &vm.heap).map(Value::from)
    }

    fn set(&self, vm: &mut Runtime, object: Handle, value: Value) -> Result<()> {
        value::assign(&mut self.get(vm, object)?, value)
    }
}
