//! Members and globals that live in the host's memory.

use std::ffi::{c_char, c_void};
use std::rc::{Rc, Weak};

use super::classes::{ForeignClass, TinClass, find_pointer, pointer_in};
use super::objects::{TinEditMode, edit_mode};
use super::values::{Arena, TIN_OBJECT, TinType, TinValue, VOID, script_type};
use super::{State, TinRelease, TinVm, User, enter_runtime, text};
use crate::api::classes::{add_native_member, life_of};
use crate::api::registering::{check_scalar, register_array, register_global};
use crate::objects::View;
use crate::syntax::Type;
use crate::value::{self, Array, Handle, Heap, HostArray, Result, Value, error, fail};
use crate::vm::Runtime;
use crate::vm::program::Accessor;

/// A member or a global in the host's memory: at a fixed place, or behind `get` and `set`.
#[repr(C)]
pub struct TinVariable {
    /// Its name, which may go on with a help text: `"range // How far it shoots."`.
    pub declaration: *const c_char,
    /// At a fixed place: `TIN_INT` is an `int32_t`, `TIN_FLOAT` a `float`, `TIN_BOOL` a `bool` and
    /// `TIN_VECTOR` three floats. Strings and objects need `get` and `set`.
    pub kind: TinType,
    /// Whether a `TIN_FLOAT` at a fixed place is a `double`.
    pub is_double: bool,
    /// The size of a fixed array, or 0 for a single value. An array cannot hold objects.
    pub count: usize,
    /// For a member.
    pub mode: TinEditMode,
    /// A member's `offsetof`, or a global's address.
    pub place: usize,
    /// `data` is null for a global. A string must last until the next callback. Return true, or the
    /// false of `tin_fail`.
    pub get: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            data: *mut c_void,
            index: usize,
            value: *mut TinValue,
        ) -> bool,
    >,
    /// With `get` alone, the variable cannot be written.
    pub set: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            data: *mut c_void,
            index: usize,
            value: *const TinValue,
        ) -> bool,
    >,
    pub user: *mut c_void,
    pub release: TinRelease,
}

struct Variable {
    info: TinVariable,
    ty: Type,
    user: User,
    class: Option<Rc<ForeignClass>>,
    state: Rc<State>,
    heap: Heap,
}

impl Variable {
    fn new(
        info: TinVariable,
        user: User,
        class: Option<Rc<ForeignClass>>,
        vm: &Runtime,
        state: &Rc<State>,
    ) -> Result<Rc<Variable>> {
        let ty = check_scalar(script_type(info.kind)?)?;
        let is_fixed = info.get.is_none();
        if matches!(ty, Type::Function | Type::Ripple) || (ty == Type::Object && info.count > 0) {
            fail!("the host's memory cannot hold that type");
        } else if is_fixed && info.set.is_some() {
            fail!("`set` needs `get`");
        } else if is_fixed && !(ty.is_word() || ty == Type::Vector) {
            fail!("a string or an object needs `get` and `set`");
        } else if is_fixed && class.is_none() && info.place == 0 {
            fail!("the global's address is a null pointer");
        } else if info.count > i32::MAX as usize {
            fail!("an array cannot have {} elements", info.count);
        }
        Ok(Rc::new(Variable { info, ty, user, class, state: state.clone(), heap: vm.heap.clone() }))
    }

    #[inline]
    fn at<T>(&self, data: *mut c_void, index: usize) -> *mut T {
        let start = if data.is_null() {
            std::ptr::with_exposed_provenance_mut(self.info.place)
        } else {
            data.wrapping_byte_add(self.info.place)
        };
        start.cast::<T>().wrapping_add(index)
    }

    /// An object's handle is not checked yet.
    #[inline]
    unsafe fn read(&self, data: *mut c_void, index: usize) -> Result<Value> {
        if let Some(get) = self.info.get {
            let mut value = VOID;
            self.state.is_error_stale.set(true);
            return match get(self.user.pointer(), data, index, &mut value) {
                false => Err(self.state.failure()),
                true if value.kind != self.info.kind => {
                    Err(error!("the host's `get` gave a value of another type"))
                }
                true if value.kind == TIN_OBJECT => Ok(Value::Object(Handle(value.data.object))),
                true => value.import_scalar(&self.heap).unwrap_or(Ok(Value::Void)),
            };
        }
        Ok(match self.ty {
            Type::Int => Value::Int(self.at::<i32>(data, index).read_unaligned()),
            Type::Float if self.info.is_double => {
                Value::Float(self.at::<f64>(data, index).read_unaligned() as f32)
            }
            Type::Float => Value::Float(self.at::<f32>(data, index).read_unaligned()),
            Type::Bool => Value::Bool(self.at::<u8>(data, index).read() != 0),
            _ => Value::Vector(self.at::<[f32; 3]>(data, index).read_unaligned().into()),
        })
    }

    #[inline]
    unsafe fn write(&self, data: *mut c_void, index: usize, value: &Value) -> Result<()> {
        if self.info.get.is_some() {
            let set = self
                .info
                .set
                .ok_or_else(|| error!("the host does not let this variable be written"))?;
            let (mut arena, mut exported) = (Arena::default(), VOID);
            arena.export_scalar(value, &mut exported);
            self.state.is_error_stale.set(true);
            return if set(self.user.pointer(), data, index, &exported) {
                Ok(())
            } else {
                Err(self.state.failure())
            };
        }
        match *value {
            Value::Int(number) => self.at::<i32>(data, index).write_unaligned(number),
            Value::Float(number) if self.info.is_double => {
                self.at::<f64>(data, index).write_unaligned(number.into())
            }
            Value::Float(number) => self.at::<f32>(data, index).write_unaligned(number),
            Value::Bool(truth) => self.at::<bool>(data, index).write(truth),
            Value::Vector(vector) => {
                self.at::<[f32; 3]>(data, index).write_unaligned(vector.to_array())
            }
            _ => {}
        }
        Ok(())
    }

    fn array(self: &Rc<Self>, data: *mut c_void, life: Option<Weak<()>>) -> Result<Value> {
        Array::of_host(
            self.ty,
            Rc::new(Elements { variable: self.clone(), data, life }),
            &self.heap,
        )
        .map(Value::from)
    }

    /// The object's data, noted in the object so that typed code can go straight there next time.
    fn view(&self, vm: &mut Runtime, object: Handle) -> Option<*mut c_void> {
        let class = self.class.as_ref()?;
        let (data, _) = find_pointer(vm, object, class)?;
        let view = View { class: Rc::as_ptr(class).addr(), address: data.expose_provenance() };
        vm.store.existing_links(object)?.view = view;
        Some(data)
    }

    /// Runs `access` on the object's data, which a callback cannot free meanwhile.
    #[inline]
    fn with_data<T>(
        &self,
        vm: &mut Runtime,
        object: Handle,
        access: impl FnOnce(*mut c_void) -> Result<T>,
    ) -> Result<T> {
        let found = self.class.as_ref().map(|class| pointer_in(vm, object, class)).transpose()?;
        let data = found.map_or(std::ptr::null_mut(), |(data, _)| data);
        if self.info.get.is_none() {
            return access(data);
        }
        let kept = found.map(|(_, kept)| kept.clone());
        vm.lend(|_| {
            let outcome = access(data);
            drop(kept);
            outcome
        })?
    }
}

impl Accessor for Rc<Variable> {
    fn get(&self, vm: &mut Runtime, object: Handle) -> Result<Value> {
        if self.info.count > 0 {
            let data = self.with_data(vm, object, Ok)?;
            return self.array(data, Some(life_of(vm, object)?));
        }
        // SAFETY: the data is that of a live object of the variable's class.
        match self.with_data(vm, object, |data| unsafe { self.read(data, 0) }) {
            Ok(Value::Object(found)) => Ok(Value::Object(vm.store.admit(found))),
            other => other,
        }
    }

    fn set(&self, vm: &mut Runtime, object: Handle, value: Value) -> Result<()> {
        if self.info.count > 0 {
            return value::assign(&mut self.get(vm, object)?, value);
        }
        // SAFETY: as above.
        self.with_data(vm, object, |data| unsafe { self.write(data, 0, &value) })
    }

    fn is_direct(&self) -> bool {
        self.info.get.is_none() && self.info.count == 0 && !self.info.is_double
    }

    fn fixed_place(&self) -> Option<(usize, usize)> {
        Some((Rc::as_ptr(self.class.as_ref()?).addr(), self.info.place))
    }

    fn peek(&self, vm: &mut Runtime, object: Handle) -> Option<u32> {
        let data = self.view(vm, object)?;
        // SAFETY: as above.
        Some(unsafe { self.at::<u32>(data, 0).read_unaligned() })
    }

    fn poke(&self, vm: &mut Runtime, object: Handle, bits: u32) -> Option<()> {
        let data = self.view(vm, object)?;
        // SAFETY: as above.
        unsafe { self.at::<u32>(data, 0).write_unaligned(bits) };
        Some(())
    }

    fn is_state(&self, _: &mut Runtime, _: Handle) -> bool {
        self.info.get.is_none() || self.info.set.is_some()
    }
}

struct Elements {
    variable: Rc<Variable>,
    data: *mut c_void,
    /// A global has none.
    life: Option<Weak<()>>,
}

impl HostArray for Elements {
    fn count(&self) -> usize {
        if self.life.as_ref().is_none_or(|life| life.strong_count() > 0) {
            self.variable.info.count
        } else {
            0
        }
    }

    fn get(&self, index: usize) -> Result<Value> {
        // SAFETY: the array has just checked the index against the count, so the object is alive.
        unsafe { self.variable.read(self.data, index) }
    }

    fn set(&self, index: usize, value: Value) -> Result<()> {
        // SAFETY: as above.
        unsafe { self.variable.write(self.data, index, &value) }
    }
}

/// Registers a global. Its memory must last as long as the VM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_global(vm: *mut TinVm, variable: TinVariable) -> bool {
    let user = User { pointer: variable.user, release: variable.release };
    enter_runtime(vm, |vm, state| {
        let declaration = text(variable.declaration, "the declaration")?;
        let variable = Variable::new(variable, user, None, vm, state)?;
        match variable.info.count {
            0 => register_global(vm, declaration, variable.ty, Rc::new(variable)),
            _ => register_array(vm, declaration, variable.array(std::ptr::null_mut(), None)?),
        }
    })
    .is_some()
}

/// Registers a member of one of the host's classes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_add_member(
    vm: *mut TinVm,
    owner: TinClass,
    variable: TinVariable,
) -> bool {
    let user = User { pointer: variable.user, release: variable.release };
    enter_runtime(vm, |vm, state| {
        let (class, declaration, mode) = (
            ForeignClass::find(vm, owner)?,
            text(variable.declaration, "the declaration")?,
            edit_mode(variable.mode)?,
        );
        let (name, variable) = (class.name, Variable::new(variable, user, Some(class), vm, state)?);
        let ty = if variable.info.count > 0 { variable.ty.array() } else { variable.ty };
        add_native_member(vm, name, declaration, ty, mode, Rc::new(variable))
    })
    .is_some()
}
