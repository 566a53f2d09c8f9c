//! Registering Rust types as classes.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::HashMap;

use super::arrays::{Element, Owner, SliceArray};
use super::registering::check_scalar;
use crate::bind::{Declaration, FromScript, IntoScript, NativeMethod, Upcasts, with_native};
use crate::compile::Initial;
use crate::objects::NativeData;
use crate::syntax::{Symbol, Type};
use crate::value::{self, Array, EditMode, Handle, Result, Str, Value, error, fail};
use crate::vm::{
    Accessor, Birth, Class, Construction, NativeClass, Property, PropertyKind, Vm, guard_panic,
};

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
        let parent = self.known_namespace(parent.trim())?;
        if self.extension::<HostClasses>().by_type.values().any(|&class| class == parent) {
            fail!("a class whose parent is the host's own is registered with add_subclass");
        }
        self.add_typed_class(name.trim(), parent, help.trim())
    }

    /// Registers a type as a child of the class of `P`, which `parent` finds inside it.
    pub fn add_subclass<T: Any, P: Any>(
        &mut self,
        declaration: &str,
        parent: fn(&mut T) -> &mut P,
    ) -> Result<ClassBuilder<'_, T>> {
        let (Declaration { name, help, .. }, class) =
            (Declaration::parse(declaration), self.class_of::<P>()?);
        let builder = self.add_typed_class(name, class, help)?;
        let upcast: crate::bind::Upcast = Rc::new(move |data| Some(parent(data.downcast_mut()?)));
        Rc::make_mut(&mut builder.vm.extension::<Upcasts>().0).insert(TypeId::of::<T>(), upcast);
        Ok(builder)
    }

    fn add_typed_class<T: Any>(
        &mut self,
        name: &str,
        parent: Symbol,
        help: &str,
    ) -> Result<ClassBuilder<'_, T>> {
        if let Ok(class) = self.class_of::<T>() {
            fail!("this type is registered already, as {}", &self.symbols[class]);
        }
        let class = self.add_host_class(name, parent, help)?;
        self.extension::<HostClasses>().by_type.insert(TypeId::of::<T>(), class);
        Ok(ClassBuilder { vm: self, class, marker: PhantomData })
    }

    pub(super) fn add_host_class(
        &mut self,
        name: &str,
        parent: Symbol,
        help: &str,
    ) -> Result<Symbol> {
        Declaration::check_name(name)?;
        let class = self.symbols.intern(name);
        self.has_namespace(class);
        let tear_down = |vm: &mut Vm, object| {
            let classes = vm.extension::<HostClasses>();
            classes.addresses.remove(&object).map(|address| classes.by_address.remove(&address));
            Ok(())
        };
        let native = NativeClass {
            construction: Construction::Forbidden,
            tear_down: Some(Rc::new(tear_down)),
            ..NativeClass::described(help)
        };
        self.define_native_class(class, Some(parent), native).map(|()| class)
    }

    fn class_of<T: Any>(&mut self) -> Result<Symbol> {
        let class = self.extension::<HostClasses>().by_type.get(&TypeId::of::<T>()).copied();
        class.ok_or_else(|| error!("{} is not registered as a class", std::any::type_name::<T>()))
    }

    /// Lets scripts `create` a host's class. `make` gives the data and its address.
    pub(super) fn set_constructor(
        &mut self,
        class: Symbol,
        make: impl Fn(&mut Vm) -> Result<(NativeData, Address)> + 'static,
    ) {
        let construct = move |vm: &mut Vm, object| {
            make(vm).and_then(|(data, address)| vm.attach_data(object, data, address))
        };
        let mut changed = self.classes.get(class).map(|old| Class::clone(old)).unwrap_or_default();
        changed.native.get_or_insert_default().construction = Construction::By(Rc::new(construct));
        self.classes.replace(class, Some(Rc::new(changed)));
        self.redefined();
    }

    fn attach_data(&mut self, object: Handle, data: NativeData, address: Address) -> Result<()> {
        let links = self.store.links_mut(object)?;
        (links.native, links.view) = (Some(data), Default::default());
        let classes = self.extension::<HostClasses>();
        classes.by_address.insert(address, object);
        classes.addresses.insert(object, address);
        Ok(())
    }

    /// Makes an object of data that the host keeps too, and runs its `OnCreate`.
    /// [`Vm::destroy`] withdraws it, and so does a script's `destroy`.
    pub fn register_object<T: Any>(&mut self, name: &str, data: &Rc<RefCell<T>>) -> Result<Handle> {
        let class = self.class_of::<T>()?;
        self.register_data(class, name, data.clone(), address_of(data))
    }

    pub(super) fn register_data(
        &mut self,
        class: Symbol,
        name: &str,
        data: NativeData,
        address: Address,
    ) -> Result<Handle> {
        if let Some(existing) = self.extension::<HostClasses>().by_address.get(&address) {
            fail!("this is registered already, as object {}", existing.id());
        }
        let chain = self.chain_for(class, name)?;
        if self.shapes[chain].native != class {
            fail!(
                "the namespace {name} needs the native class {}",
                &self.symbols[self.shapes[chain].native]
            );
        }
        let attach = move |vm: &mut Vm, object| vm.attach_data(object, data.clone(), address);
        self.create_now(
            class,
            Birth {
                construction: Some(Rc::new(attach)),
                ..self.birth(Str::new(name, &self.heap)?)
            },
        )
    }

    /// The object that stands for registered data, if there is one.
    pub fn object_of<T: Any>(&mut self, data: &Rc<RefCell<T>>) -> Option<Handle> {
        self.extension::<HostClasses>().by_address.get(&address_of(data)).copied()
    }

    /// Lends out an object's Rust data. It is an error if the object is not a `T`, or a child of one.
    pub fn with_data<T: Any, R>(
        &mut self,
        object: Handle,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        with_native(self, object, use_it)
    }

    pub(super) fn add_native_member(
        &mut self,
        class: Symbol,
        declaration: &str,
        ty: Type,
        mode: EditMode,
        accessor: Rc<dyn Accessor>,
    ) -> Result<()> {
        let (name, kind) = (
            self.declare(Some(class), declaration)?,
            PropertyKind::Native(self.classes.add_accessor(accessor)),
        );
        self.add_property(name, Property { ty, kind, mode, initial: Initial::Zero, class })
    }

    /// What a reference into an object's data watches, to know when the object is gone.
    pub(super) fn life_of(&mut self, object: Handle) -> Result<std::rc::Weak<()>> {
        Ok(Rc::downgrade(self.store.links_mut(object)?.life.get_or_insert_default()))
    }
}

impl<T: Any> ClassBuilder<'_, T> {
    /// Lets scripts `create` the class. Without a constructor, only the host makes its objects.
    pub fn constructor(self, make: impl Fn() -> T + 'static) -> Self {
        self.vm.set_constructor(self.class, move |_| {
            let data = Rc::new(RefCell::new(guard_panic(|| Ok(make()))?));
            Ok((data.clone(), address_of(&data)))
        });
        self
    }

    /// Adds a method. Its declaration is like that of [`Vm::function`].
    pub fn method<Marker>(
        self,
        declaration: &str,
        method: impl NativeMethod<T, Marker>,
    ) -> Result<Self> {
        let namespace = self.vm.symbols[self.class].to_owned();
        let declaration = Declaration { namespace: &namespace, ..Declaration::parse(declaration) };
        self.vm.register(declaration, method.prototype()).map(|()| self)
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
        self.vm.add_native_member(self.class, declaration, ty, mode, accessor).map(|()| self)
    }

    /// Adds a fixed array: `.array("slots", |t| &mut t.slots[..])`. Scripts cannot resize it.
    pub fn array<V: Element>(
        self,
        declaration: &str,
        field: fn(&mut T) -> &mut [V],
    ) -> Result<Self> {
        let (ty, accessor) = (V::script_type().array(), Rc::new(ArrayAccessor(field)));
        self.vm
            .add_native_member(self.class, declaration, ty, EditMode::Open, accessor)
            .map(|()| self)
    }
}

struct FieldAccessor<T, V, F>(F, PhantomData<fn(T) -> V>);

impl<T: Any, V: FromScript + IntoScript + Clone + Any, F: Fn(&mut T) -> &mut V> Accessor
    for FieldAccessor<T, V, F>
{
    #[inline(always)]
    fn get(&self, vm: &mut Vm, object: Handle) -> Result<Value> {
        guard_panic(|| with_native(vm, object, |data| self.0(data).clone())?.into_script(vm))
    }

    #[inline(always)]
    fn set(&self, vm: &mut Vm, object: Handle, value: Value) -> Result<()> {
        let value = V::from_typed(&value, vm)?;
        guard_panic(|| with_native(vm, object, |data| *self.0(data) = value))
    }

    fn is_direct(&self) -> bool {
        [TypeId::of::<i32>(), TypeId::of::<f32>()].contains(&TypeId::of::<V>())
    }

    fn peek(&self, vm: &mut Vm, object: Handle) -> Option<u32> {
        match self.get(vm, object) {
            Ok(Value::Int(number)) => Some(number.cast_unsigned()),
            Ok(Value::Float(number)) => Some(number.to_bits()),
            _ => None,
        }
    }

    fn poke(&self, vm: &mut Vm, object: Handle, bits: u32) -> Option<()> {
        let value = match V::script_type() {
            crate::syntax::Type::Int => Value::Int(bits.cast_signed()),
            _ => Value::Float(f32::from_bits(bits)),
        };
        self.set(vm, object, value).ok()
    }
}

struct ArrayAccessor<T, V>(fn(&mut T) -> &mut [V]);

impl<T: Any, V: Element> Accessor for ArrayAccessor<T, V> {
    fn get(&self, vm: &mut Vm, object: Handle) -> Result<Value> {
        with_native(vm, object, |_: &mut T| ())?;
        let data =
            vm.store.links(object).and_then(|links| links.native.as_ref()).map(Rc::downgrade);
        let owner = Owner::Object(
            data.ok_or_else(|| crate::objects::Store::missing(object.id()))?,
            vm.life_of(object)?,
        );
        let (field, upcasts) = (self.0, vm.extension::<Upcasts>().clone());
        let array =
            SliceArray::new(owner, &vm.heap, move |data| upcasts.find::<T>(data).map(field));
        Array::of_host(V::script_type(), Rc::new(array), &vm.heap).map(Value::from)
    }

    fn set(&self, vm: &mut Vm, object: Handle, value: Value) -> Result<()> {
        value::assign(&mut self.get(vm, object)?, value)
    }
}
