//! Reading, writing and declaring the members of objects, structs and vectors.

use std::rc::Rc;

use super::execute::Site;
use super::fiber::Fiber;
use super::{Callable, Function, Role, Vm};
use crate::compile::{Access, Code, Initial, Op, Trail};
use crate::objects::{Member, Storage};
use crate::syntax::{Symbol, Type, did_you_mean, sym};
use crate::value::{self, EditMode, Error, Handle, Result, RippleScope, Value, error, fail};

/// The ripples that every object has.
pub const BUILTIN_RIPPLES: [Symbol; 4] =
    [sym::CHANGED, sym::CHILD_ADDED, sym::CHILD_REMOVED, sym::DESTROYING];

/// What reading a member comes to.
pub enum Reading {
    Value(Value),
    /// The result of this method.
    Getter(Rc<Function>),
}

pub fn axis_of(name: Symbol) -> Option<usize> {
    [sym::X, sym::Y, sym::Z].iter().position(|&axis| axis == name)
}

impl Vm {
    pub(super) fn execute_member(&mut self, site: Site) -> Result<()> {
        let code = &site.function.code;
        match code.ops[site.pc as usize] {
            Op::GetMember { dst, holder, name, access } => {
                let holder = self.fetch_holder(site, holder)?;
                match self.read_part(&holder, name, access)? {
                    Reading::Value(value) => self.give(site, dst, value),
                    Reading::Getter(getter) => {
                        *self.fiber.slot_mut(dst) = holder;
                        site.note_type(self.invoke(&Callable::Script(getter), dst, 1)?);
                    }
                }
            }
            Op::SetMember { holder: operand, name, src, access, trail } => {
                let (holder, value) = (self.fetch_holder(site, operand)?, self.fetch(code, src));
                let (ty, changed_vector) =
                    self.write_part(code, holder, name, value, access, trail)?;
                if let (Some(vector), crate::compile::Operand::Slot(slot)) =
                    (changed_vector, operand)
                {
                    *self.fiber.slot_mut(slot) = vector;
                }
                site.note_type(ty);
                self.run_deferred()?;
            }
            Op::DeclareMember { holder, name, src, access, keep } => {
                let (holder, value) = (self.fetch_holder(site, holder)?, self.fetch(code, src));
                let Value::Object(object) = holder else {
                    fail!("cannot declare a member of {}", holder.ty().described(&self.symbols));
                };
                site.note_type(value.ty());
                self.declare_member(object, name, value, access, keep)?;
                self.run_deferred()?;
            }
            Op::Initialize { name, src } => {
                let (holder, value) = (self.fiber.slot(0).clone(), self.fetch(code, src));
                self.initialize(&holder, name, value)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// An id stands for its object.
    #[inline]
    fn fetch_holder(&mut self, site: Site, operand: crate::compile::Operand) -> Result<Value> {
        match self.fetch(&site.function.code, operand) {
            holder @ (Value::Object(_) | Value::Int(_)) => {
                let object = self.handle_in(holder)?;
                site.note_shape(self.store.find(object)?.shape);
                Ok(Value::Object(object))
            }
            other => Ok(other),
        }
    }

    pub(crate) fn read_part(
        &mut self,
        holder: &Value,
        name: Symbol,
        access: Access,
    ) -> Result<Reading> {
        match holder {
            Value::Object(object) => self.read_member(*object, name, access),
            Value::Vector(vector) if let Some(axis) = axis_of(name) => {
                Ok(Reading::Value(Value::Float(vector[axis])))
            }
            Value::Struct(_, record) => self.read_field(record, name, access),
            _ => Err(self.no_such_part(holder.ty(), name)),
        }
    }

    /// Returns the type of the part, and the new value of `holder` if that is a vector.
    pub(super) fn write_part(
        &mut self,
        code: &Code,
        holder: Value,
        name: Symbol,
        value: Value,
        access: Access,
        trail: Trail,
    ) -> Result<(Type, Option<Value>)> {
        match holder {
            Value::Object(object) => Ok((self.write_member(object, name, value, access)?, None)),
            Value::Vector(mut vector) if let Some(axis) = axis_of(name) => {
                if let Value::Float(number) = value::convert(value, Type::Float, self)? {
                    vector[axis] = number;
                }
                if trail.is_none() {
                    fail!("cannot assign to a part of a vector that is stored nowhere");
                }
                self.store_back(code, trail, Value::Vector(vector))?;
                Ok((Type::Float, Some(Value::Vector(vector))))
            }
            Value::Struct(_, record) => {
                let owner = self.check_trail(code, trail)?;
                let ty = self.write_field(&record, name, value, access)?;
                self.note_change(owner).map(|()| (ty, None))
            }
            _ => Err(self.no_such_part(holder.ty(), name)),
        }
    }

    #[cold]
    pub(super) fn no_such_part(&mut self, ty: Type, name: Symbol) -> Error {
        let is_method = self.value_method(ty, name).is_some();
        let fields = match ty {
            Type::Struct(name) => self.classes.get(name).map(|class| class.properties.keys()),
            _ => None,
        };
        let text = &self.symbols[name];
        let hint = match is_method {
            true => format!("; it is a method, so write `{text}()`"),
            false => did_you_mean(text, fields.into_iter().flatten().map(|&it| &self.symbols[it])),
        };
        error!("{} has no member `{text}`{hint}", ty.described(&self.symbols))
    }

    #[inline]
    pub(crate) fn find_member(&self, object: Handle, name: Symbol) -> Result<Option<Member>> {
        Ok(self.shapes.member(self.store.find(object)?.shape, name))
    }

    pub(crate) fn read_member(
        &mut self,
        object: Handle,
        name: Symbol,
        access: Access,
    ) -> Result<Reading> {
        let proxy = Value::Ripple(name, RippleScope::Proxy(object).pack());
        let Some(member) = self.find_member(object, name)? else {
            return match self.method_of(object, name)? {
                Some(_) => Ok(Reading::Value(Value::Function(name, object))),
                None if BUILTIN_RIPPLES.contains(&name) => Ok(Reading::Value(proxy)),
                None => Err(self.unknown_member(object, &self.symbols[name])),
            };
        };
        self.check_readable(name, member.ty, member.mode, access)?;
        let stored = member.storage.position().map(|at| self.store[object].members[at].clone());
        Ok(match (member.storage, stored) {
            (Storage::Lazy(_), Some(Value::Void)) | (Storage::Computed, _) => {
                let property =
                    member.class.and_then(|it| self.classes.get(it)?.properties.get(&name));
                let Some(Initial::Method(getter)) = property.map(|it| it.initial.clone()) else {
                    fail!("the property `{}` is no longer declared", &self.symbols[name]);
                };
                if member.storage != Storage::Computed
                    && let Some(error) = self.self_reading(&getter, &Value::Object(object), 1)
                {
                    return Err(error);
                }
                Reading::Getter(getter)
            }
            (Storage::Native(accessor), _) => {
                Reading::Value(self.classes.accessor(accessor).get(self, object)?)
            }
            (_, stored) => Reading::Value(stored.unwrap_or(proxy)),
        })
    }

    /// Reads a member from Rust, running its getter if it has one.
    pub(crate) fn member_value(
        &mut self,
        object: Handle,
        name: Symbol,
        access: Access,
    ) -> Result<Value> {
        match self.read_member(object, name, access)? {
            Reading::Value(value) => Ok(value),
            Reading::Getter(getter) => {
                self.call_with(&Callable::Script(getter), [Value::Object(object)])
            }
        }
    }

    /// The error for a getter that is in progress on this receiver at least `times` times.
    pub(super) fn self_reading(
        &self,
        getter: &Function,
        receiver: &Value,
        times: usize,
    ) -> Option<Error> {
        let is_receiver = |slot: &Value| match (slot, receiver) {
            (Value::Struct(_, one), Value::Struct(_, other)) => Rc::ptr_eq(one, other),
            _ => slot.handle() == receiver.handle(),
        };
        if getter.role != Role::Getter {
            return None;
        }
        let calls = self.active_fibers().flat_map(Fiber::calls);
        let mut same =
            calls.filter(|call| std::ptr::eq(call.function, getter) && is_receiver(&call.slots[0]));
        same.nth(times - 1)
            .map(|_| error!("the property `{}` reads itself", getter.code.name.text(&self.symbols)))
    }

    /// Returns the member's type.
    pub(crate) fn write_member(
        &mut self,
        object: Handle,
        name: Symbol,
        value: Value,
        access: Access,
    ) -> Result<Type> {
        let member = self.writable_member(object, name, access)?;
        self.store_member(object, name, member, value)?;
        self.note_change(Some((object, name))).map(|()| member.ty)
    }

    pub(super) fn writable_member(
        &self,
        object: Handle,
        name: Symbol,
        access: Access,
    ) -> Result<Member> {
        let member = self.find_member(object, name)?;
        let member = member.ok_or_else(|| self.unknown_member(object, &self.symbols[name]))?;
        match member.storage {
            Storage::Computed => fail!("cannot write `{}`: it is computed", &self.symbols[name]),
            Storage::Ripple => fail!("cannot write `{}`: it is a ripple", &self.symbols[name]),
            _ => self.check_writable(name, member.mode, access).map(|()| member),
        }
    }

    pub(crate) fn store_member(
        &mut self,
        object: Handle,
        name: Symbol,
        member: Member,
        value: Value,
    ) -> Result<()> {
        let value = self.storable(value, member.ty);
        let value = value
            .map_err(|error| error.context(format_args!("member `{}`", &self.symbols[name])))?;
        match (member.storage, member.storage.position()) {
            (Storage::Native(accessor), _) => {
                self.classes.accessor(accessor).set(self, object, value)
            }
            (_, Some(position)) => value::assign(&mut self.store[object].members[position], value),
            _ => Ok(()),
        }
    }

    pub(crate) fn declare_member(
        &mut self,
        object: Handle,
        name: Symbol,
        value: Value,
        access: Access,
        keep: bool,
    ) -> Result<()> {
        let (shape, ty) = (self.store.find(object)?.shape, value.ty());
        match self.shapes.member(shape, name) {
            Some(member) if member.ty != ty => {
                let (old, new) = (member.ty.described(&self.symbols), ty.described(&self.symbols));
                fail!(
                    "member `{}` is already {old}, so it cannot be declared as {new}",
                    &self.symbols[name]
                )
            }
            Some(_) if keep => Ok(()),
            Some(_) => self.write_member(object, name, value, access).map(drop),
            None => {
                let longer =
                    self.shapes.with_member(shape, name, self.shapes.added_member(shape, ty))?;
                self.store.push_member(object, value::owned(value, &self.heap)?)?;
                self.store[object].shape = longer;
                self.note_change(Some((object, name)).filter(|_| !keep))
            }
        }
    }

    /// Gives a property or a field its first value.
    pub(crate) fn initialize(&mut self, holder: &Value, name: Symbol, value: Value) -> Result<()> {
        match holder {
            Value::Struct(_, record) => {
                self.write_field(record, name, value, Access::Inside).map(drop)
            }
            _ => {
                let member = self.writable_member(holder.handle(), name, Access::Inside)?;
                self.store_member(holder.handle(), name, member, value)
            }
        }
    }

    pub(super) fn check_readable(
        &self,
        name: Symbol,
        ty: Type,
        mode: EditMode,
        access: Access,
    ) -> Result<()> {
        let is_exempt =
            access == Access::Inside || (access == Access::Through && ty != Type::Object);
        if !is_exempt && !mode.allows_reading() {
            fail!("cannot read `{}` from outside: it is {}", &self.symbols[name], mode.keyword());
        }
        Ok(())
    }

    pub(super) fn check_writable(
        &self,
        name: Symbol,
        mode: EditMode,
        access: Access,
    ) -> Result<()> {
        if access != Access::Inside && !mode.allows_writing() {
            fail!("cannot write `{}` from outside: it is {}", &self.symbols[name], mode.keyword());
        }
        Ok(())
    }

    pub(crate) fn member_names(&self, object: Handle) -> impl Iterator<Item = &str> {
        let members =
            self.store.get(object).into_iter().flat_map(|it| self.shapes.members(it.shape));
        members.map(|(name, _)| &self.symbols[name])
    }

    #[cold]
    pub(crate) fn unknown_member(&self, object: Handle, name: &str) -> Error {
        let hint = did_you_mean(name, self.member_names(object).chain(self.method_names(object)));
        error!("{} has no member `{name}`{hint}", self.describe(object))
    }
}
