//! The host's classes, and the objects that it owns.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_void};
use std::rc::Rc;

use super::values::TinObject;
use super::{TinRelease, TinVm, User, enter_runtime, required, text, text_or_empty};
use crate::api::classes::{Address, HostClasses, add_host_class, register_data, set_constructor};
use crate::objects::NativeData;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, error, fail};
use crate::vm::{Runtime, program};

/// One of the host's classes in one VM. It is never 0.
pub type TinClass = u32;

#[repr(C)]
pub struct TinClassInfo {
    pub name: *const c_char,
    /// Another of the host's classes, or a built-in one such as `CInstance`. It may be null.
    pub parent: *const c_char,
    /// It may be null.
    pub help: *const c_char,
    /// Makes the data for `create`, or returns null after `tin_fail`. Without it, scripts cannot
    /// create the class.
    pub create: Option<unsafe extern "C" fn(user: *mut c_void) -> *mut c_void>,
    /// Frees what `create` made, once.
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void, data: *mut c_void)>,
    /// From this class's data to its parent's. Without it, they are at the same address.
    pub to_parent: Option<unsafe extern "C" fn(data: *mut c_void) -> *mut c_void>,
    pub user: *mut c_void,
    pub release: TinRelease,
}

/// Is given the `user` of the class, and an object that the host owns with its data.
pub type TinWithdrawn =
    Option<unsafe extern "C" fn(user: *mut c_void, object: TinObject, data: *mut c_void)>;

pub struct ForeignClass {
    pub name: Symbol,
    parent: Option<Rc<ForeignClass>>,
    info: TinClassInfo,
    user: User,
    on_withdraw: Cell<TinWithdrawn>,
}

#[derive(Default)]
struct ForeignClasses(Vec<Rc<ForeignClass>>);

/// The native data of an object of one of the host's classes.
struct Foreign {
    pointer: *mut c_void,
    class: Rc<ForeignClass>,
    is_owned: bool,
}

impl Drop for Foreign {
    fn drop(&mut self) {
        if let Some(destroy) = self.class.info.destroy.filter(|_| self.is_owned) {
            // SAFETY: the class's `create` made the pointer.
            unsafe { destroy(self.class.user.pointer(), self.pointer) }
        }
    }
}

impl ForeignClass {
    pub fn find(vm: &mut Runtime, class: TinClass) -> Result<Rc<ForeignClass>> {
        let found =
            vm.extension::<ForeignClasses>().0.get((class as usize).wrapping_sub(1)).cloned();
        found.ok_or_else(|| error!("{class} is not a class of this VM"))
    }

    /// The pointer as this class, and then as each of its ancestors.
    #[inline]
    fn upward(&self, pointer: *mut c_void) -> impl Iterator<Item = (&ForeignClass, *mut c_void)> {
        std::iter::successors(Some((self, pointer)), |&(class, pointer)| {
            let parent = class.parent.as_deref()?;
            // SAFETY: the pointer is to data of that class.
            Some((
                parent,
                class.info.to_parent.map_or(pointer, |to_parent| unsafe { to_parent(pointer) }),
            ))
        })
    }

    /// An object is filed under its root class, so that a pointer to any of its bases finds it.
    fn address(&self, pointer: *mut c_void) -> Address {
        self.upward(pointer)
            .last()
            .map_or((0, sym::NONE), |(root, pointer)| (pointer.addr(), root.name))
    }

    fn data(self: &Rc<Self>, pointer: *mut c_void, is_owned: bool) -> (NativeData, Address) {
        (
            Rc::new(RefCell::new(Foreign { pointer, class: self.clone(), is_owned })),
            self.address(pointer),
        )
    }
}

/// An object's data as one of its classes, and what keeps that alive.
#[inline]
pub fn pointer_in<'a>(
    vm: &'a Runtime,
    object: Handle,
    class: &ForeignClass,
) -> Result<(*mut c_void, &'a NativeData)> {
    find_pointer(vm, object, class).ok_or_else(|| match vm.store.find(object) {
        Ok(_) => error!(
            "{} is not of the class {}",
            program::describe(vm, object),
            &vm.symbols[class.name]
        ),
        Err(missing) => missing,
    })
}

#[inline(always)]
pub fn find_pointer<'a>(
    vm: &'a Runtime,
    object: Handle,
    class: &ForeignClass,
) -> Option<(*mut c_void, &'a NativeData)> {
    let native = vm.store.links(object)?.native.as_ref()?;
    let data = native.try_borrow().ok()?;
    let foreign = data.downcast_ref::<Foreign>()?;
    if std::ptr::eq(&*foreign.class, class) {
        return Some((foreign.pointer, native));
    }
    let mut classes = foreign.class.upward(foreign.pointer);
    classes.find(|(it, _)| std::ptr::eq(*it, class)).map(|(_, pointer)| (pointer, native))
}

/// Registers a class. Returns 0 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_class(vm: *mut TinVm, info: TinClassInfo) -> TinClass {
    let user = User { pointer: info.user, release: info.release };
    let added = enter_runtime(vm, |vm, state| {
        let parent = Some(text_or_empty(info.parent, "the parent")?)
            .filter(|it| !it.is_empty())
            .unwrap_or("CScriptObject");
        let parent = program::known_namespace(vm, parent)?;
        let name = add_host_class(
            vm,
            text(info.name, "the name")?,
            parent,
            text_or_empty(info.help, "the help")?,
            announce_withdrawal,
        )?;
        let (create, classes) = (info.create, &mut vm.extension::<ForeignClasses>().0);
        let class = Rc::new(ForeignClass {
            name,
            parent: classes.iter().find(|it| it.name == parent).cloned(),
            info,
            user,
            on_withdraw: Cell::new(None),
        });
        classes.push(class.clone());
        let (number, state) = (classes.len() as TinClass, state.clone());
        if let Some(create) = create {
            set_constructor(vm, name, move |vm| {
                state.is_error_stale.set(true);
                let pointer = vm.lend(|_| create(class.user.pointer()))?;
                if pointer.is_null() { Err(state.failure()) } else { Ok(class.data(pointer, true)) }
            });
        }
        Ok(number)
    });
    added.unwrap_or(0)
}

/// Makes an object of data that the host owns, and runs its `OnCreate`. `tin_destroy` withdraws it,
/// and so does a script's `destroy`; the data must last until then. `name` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_register_object(
    vm: *mut TinVm,
    owner: TinClass,
    name: *const c_char,
    data: *mut c_void,
) -> TinObject {
    let registered = enter_runtime(vm, |vm, _| {
        let class = ForeignClass::find(vm, owner)?;
        let (data, address) = class.data(required(data, "the data")?.cast_mut(), false);
        register_data(vm, class.name, text_or_empty(name, "the name")?, data, address)
    });
    registered.unwrap_or_default().0
}

/// Has a callback run as each object that was registered as exactly this class is withdrawn, be it
/// by the host, by a script or with its parent. It may not use the VM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_on_withdraw(
    vm: *mut TinVm,
    owner: TinClass,
    callback: TinWithdrawn,
) -> bool {
    enter_runtime(vm, |vm, _| ForeignClass::find(vm, owner).map(|it| it.on_withdraw.set(callback)))
        .is_some()
}

fn announce_withdrawal(vm: &Runtime, object: Handle, class: Symbol) {
    if let Some(native) = vm.store.links(object).and_then(|links| links.native.as_ref())
        && let Ok(data) = native.try_borrow()
        && let Some(foreign) = data.downcast_ref::<Foreign>()
        && let Some(callback) = foreign.class.on_withdraw.get()
        && foreign.class.name == class
        && !foreign.is_owned
    {
        // SAFETY: the host gave the callback for this class.
        unsafe { callback(foreign.class.user.pointer(), object.0, foreign.pointer) }
    }
}

/// The object whose data this is, given as that of a class. 0 if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_object_of(
    vm: *mut TinVm,
    owner: TinClass,
    data: *const c_void,
) -> TinObject {
    let found = enter_runtime(vm, |vm, _| {
        let address =
            ForeignClass::find(vm, owner)?.address(required(data, "the data")?.cast_mut());
        match vm.extension::<HostClasses>().by_address.get(&address) {
            Some(&object) => Ok(object),
            None => fail!("this pointer is not that of a live object: register it first"),
        }
    });
    found.unwrap_or_default().0
}

/// An object's data as that of a class. Null, with an error, if the object is dead or is not of it.
/// Within a native, the data lasts until that returns, even if a script destroys the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_data_of(
    vm: *mut TinVm,
    object: TinObject,
    owner: TinClass,
) -> *mut c_void {
    let found = enter_runtime(vm, |vm, state| {
        let class = ForeignClass::find(vm, owner)?;
        let (pointer, data) = pointer_in(vm, Handle(object), &class)?;
        if state.natives.get() > 0 {
            state.pinned.borrow_mut().push(data.clone());
        }
        Ok(pointer)
    });
    found.unwrap_or_default()
}
