//! Making calls: finding the callee, fitting the arguments to it, and pushing its frame.

use super::execute::Site;
use super::{Callable, Vm};
use crate::compile::{
    Access, Code, FunctionName, Op, Operand, Operands, Param, Search, Signature, Slot, Trail,
};
use crate::objects::Storage;
use crate::syntax::{Symbol, Type, did_you_mean, sym};
use crate::value::{self, Error, Handle, Result, Value, error, fail};

/// `super::` does nothing when one of these has nothing to inherit.
const HOOKS_AND_EVENTS: [&str; 11] = [
    "OnCreate",
    "OnDestroy",
    "OnAdd",
    "OnRemove",
    "OnLoad",
    "OnBeginStep",
    "OnStep",
    "OnEndStep",
    "OnDraw",
    "OnCollision",
    "OnHit",
];

impl Vm {
    /// Starts a call whose `count` arguments are in the slots from `base` on. A native has run by
    /// the time this returns. Returns what is known of the type that `base` will then hold.
    #[inline]
    pub(crate) fn invoke(&mut self, callee: &Callable, base: Slot, count: u32) -> Result<Type> {
        let wanted = count.max(callee.signature().params.len() as u32);
        if let Err(error) = self.fiber.reserve((base + wanted.max(1)) as usize) {
            self.fiber.clear(base..base + count);
            return Err(error);
        }
        let started = self.fit_arguments(callee, base, count).and_then(|()| match callee {
            Callable::Script(function) => {
                if !self.fiber.may_push() && function.counts_as_call() {
                    self.check_call_depth()?;
                }
                let has_signal = self.heap.signals().is_any_raised();
                if has_signal {
                    self.attend()?;
                }
                self.fiber.push_call(function, base)?;
                if has_signal {
                    // Its first operation sees to what is left.
                    self.fiber.go_to(0);
                }
                Ok(Some(function.code.signature.result))
            }
            Callable::Native(native) => {
                let result = self.call_on_slots(native, base, wanted)?;
                self.fiber.clear(base..base + wanted);
                *self.fiber.slot_mut(base) = result;
                Ok(None)
            }
        });
        match started {
            Ok(Some(result)) => Ok(result),
            Ok(None) => self.settle(base),
            Err(error) => {
                self.fiber.clear(base..base + wanted);
                Err(error)
            }
        }
    }

    /// [`Vm::invoke`] from slot 0, with a short cut for a script function that needs nothing done.
    #[inline(always)]
    pub(crate) fn start_call(&mut self, callee: &Callable, count: u32) -> Result<()> {
        if let Callable::Script(function) = callee
            && self.has_fitting_arguments(&function.code.signature.params, 0, count)
            && !self.fast.signals.is_any_raised()
            && self.fiber.push_call_quickly(function)
        {
            return Ok(());
        }
        self.invoke(callee, 0, count).map(drop)
    }

    #[inline(always)]
    fn has_fitting_arguments(&self, params: &[Param], base: Slot, count: u32) -> bool {
        let fits = |(slot, param): (Slot, &Param)| match (self.fiber.slot(slot), param.ty) {
            (Value::Int(_), Type::Int) | (Value::Float(_), Type::Float) => true,
            (Value::Object(_), Type::Object) => true,
            (value, ty) => value.ty() == ty && !matches!(ty, Type::Struct(_)),
        };
        count as usize == params.len() && (base..).zip(params).all(fits)
    }

    #[inline]
    fn fit_arguments(&mut self, callee: &Callable, base: Slot, count: u32) -> Result<()> {
        let Signature { params, is_variadic, .. } = callee.signature();
        if self.has_fitting_arguments(params, base, count) {
            return Ok(());
        }
        if count as usize > params.len() && !is_variadic {
            return Err(self.too_many_arguments(callee, count));
        }
        self.convert_arguments(callee, base, count)
    }

    fn convert_arguments(&mut self, callee: &Callable, base: Slot, count: u32) -> Result<()> {
        let Signature { params, is_method, .. } = callee.signature();
        for (position, param) in (0..).zip(params) {
            let given = match (position < count, &param.default) {
                (true, _) => self.fiber.slot_mut(base + position).take(),
                (false, Some(default)) => value::owned(default.clone(), &self.heap)?,
                (false, None) => self.default_value(param.ty)?,
            };
            let converted = value::convert(given, param.ty, self).map_err(|error| {
                let callee = callee.name().text(&self.symbols);
                error
                    .context(format_args!("argument `{}` of `{callee}`", &self.symbols[param.name]))
            })?;
            // A struct method is given a copy already, and must work on that very one.
            let is_receiver = *is_method && position == 0;
            let is_copied = !is_receiver && matches!(callee, Callable::Script(_));
            *self.fiber.slot_mut(base + position) =
                if is_copied { self.passed(converted)? } else { converted };
        }
        Ok(())
    }

    /// A value as it is passed or returned: a struct is copied, and an array or a table is not.
    #[inline]
    pub(super) fn passed(&self, value: Value) -> Result<Value> {
        if let Value::Struct(..) = value { value::owned(value, &self.heap) } else { Ok(value) }
    }

    #[cold]
    fn too_many_arguments(&self, callee: &Callable, count: u32) -> Error {
        let signature = callee.signature();
        let [most, given] = [signature.params.len(), count as usize]
            .map(|it| it - usize::from(signature.is_method));
        let declaration = callee.declaration(&self.symbols);
        error!("too many arguments: `{declaration}` takes {most}, but was given {given}")
    }

    pub(super) fn execute_call(&mut self, site: Site) -> Result<()> {
        let code = &site.function.code;
        let ty = match code.ops[site.pc as usize] {
            Op::Call { base, name, args } => {
                let callee = self.global_function(name)?;
                self.gather(code, base, args);
                self.invoke(&callee, base, args.count)?
            }
            Op::CallPart { base, part, args } => {
                self.gather(code, base, args);
                self.invoke(&site.function.parts[part as usize], base, args.count)?
            }
            Op::CallValue { base, args } => {
                self.gather(code, base, args);
                self.call_function_value(base, args.count)?
            }
            Op::CallHandler { base, args } => {
                self.gather(code, base, args);
                return self.call_connection(base, args.count);
            }
            Op::CallScoped { base, name, args, from } => {
                self.gather(code, base, args);
                self.call_scoped(site, base, name, args.count, from)?
            }
            Op::CallMethod { base, name, args, access, trail } => {
                self.gather(code, base, args);
                match self.fiber.slot(base) {
                    Value::Object(_) | Value::Int(_) => {
                        self.call_object(site, base, name, args.count, access)?
                    }
                    _ => self.call_value_method(code, base, name, args.count, trail)?,
                }
            }
            _ => return Ok(()),
        };
        site.note_type(ty);
        Ok(())
    }

    /// Puts the arguments that are not in their slots yet there.
    #[inline]
    fn gather(&mut self, code: &Code, base: Slot, args: Operands) {
        for (slot, &arg) in (base..).zip(code.operands(args)) {
            if arg != Operand::Take(slot) {
                *self.fiber.slot_mut(slot) = self.fetch(code, arg);
            }
        }
    }

    /// Calls the function in `base` with the arguments after it.
    fn call_function_value(&mut self, base: Slot, count: u32) -> Result<Type> {
        let (name, object) = match *self.fiber.slot(base) {
            Value::Function(name, object) => (name, object),
            ref other => fail!("cannot call {}", other.ty().described(&self.symbols)),
        };
        let callee = self.callee_of(name, object)?;
        *self.fiber.slot_mut(base) = Value::Object(object);
        if !object.is_null() {
            return self.invoke(&callee, base, count);
        }
        for slot in base + 1..base + count {
            *self.fiber.slot_mut(slot - 1) = self.fiber.slot_mut(slot).take();
        }
        self.invoke(&callee, base, count - 1)
    }

    fn call_scoped(
        &mut self,
        site: Site,
        base: Slot,
        name: Symbol,
        count: u32,
        from: Search,
    ) -> Result<Type> {
        let shape = self.store.find(self.fiber.slot(base).handle())?.shape;
        site.note_shape(shape);
        if let Some(callee) = self.find_method(self.shapes[shape].chain, name, Some(from))? {
            return self.invoke(&callee, base, count);
        }
        let name = &self.symbols[name];
        match from {
            Search::After(_) if HOOKS_AND_EVENTS.contains(&name) => {}
            // A parent's hook is empty if it is not written.
            Search::From(_) if HOOKS_AND_EVENTS[..2].contains(&name) => {}
            Search::After(caller) => {
                let namespace = &self.symbols[caller.namespace.unwrap_or_default()];
                fail!("`super::{name}` finds no method `{name}` after {namespace}")
            }
            Search::From(namespace) => {
                let namespace = &self.symbols[namespace];
                fail!(
                    "{namespace} has no method `{name}`{}",
                    did_you_mean(name, self.function_names(namespace))
                )
            }
        }
        self.fiber.clear(base..base + count);
        Ok(Type::Void)
    }

    fn call_object(
        &mut self,
        site: Site,
        base: Slot,
        name: Symbol,
        count: u32,
        access: Access,
    ) -> Result<Type> {
        let receiver = self.fiber.slot_mut(base).take();
        let object = self.handle_in(receiver)?;
        let shape = self.store.find(object)?.shape;
        site.note_shape(shape);
        let member = self.shapes.member(shape, name).filter(|member| member.ty == Type::Function);
        let is_callback =
            member.is_some_and(|member| matches!(member.storage, Storage::Callback(_)));
        if !is_callback
            && let Some(callee) = self.find_method(self.shapes[shape].chain, name, None)?
        {
            *self.fiber.slot_mut(base) = Value::Object(object);
            return self.invoke(&callee, base, count);
        }
        if member.is_none() {
            return Err(self.unknown_method(object, name));
        }
        let function = self.member_value(object, name, access)?;
        if is_callback && !value::is_true(&function, self)? {
            self.fiber.clear(base..base + count);
            return Ok(Type::Void);
        }
        *self.fiber.slot_mut(base) = function;
        self.call_function_value(base, count)
    }

    /// Calls a method of a string, an array, a table, a vector, a ripple or a struct.
    fn call_value_method(
        &mut self,
        code: &Code,
        base: Slot,
        name: Symbol,
        count: u32,
        trail: Trail,
    ) -> Result<Type> {
        let ty = self.fiber.slot(base).ty();
        let Some(callee) = self.value_method(ty, name) else {
            if let Value::Struct(_, record) = self.fiber.slot(base)
                && let Some(function @ Value::Function(..)) =
                    { record.borrow().field(name).cloned() }
            {
                *self.fiber.slot_mut(base) = function;
                return self.call_function_value(base, count);
            }
            let known =
                namespace_of(ty).into_iter().flat_map(|it| self.function_names(&self.symbols[it]));
            let (ty, name) = (ty.described(&self.symbols), &self.symbols[name]);
            fail!("{ty} has no method `{name}`{}", did_you_mean(name, known));
        };
        match &callee {
            Callable::Script(_) => self.call_struct_method(code, callee, base, count, trail),
            Callable::Native(native) if native.changes_receiver => {
                let owner = self.check_trail(code, trail)?;
                let frame = self.fiber.top_id();
                let result = self.invoke(&callee, base, count)?;
                if let Some(vector) = self.aftermath.changed_vector.take() {
                    debug_assert_eq!(frame, self.fiber.top_id());
                    self.store_back(code, trail, vector)?;
                } else {
                    self.note_change(owner)?;
                }
                self.run_deferred().map(|()| result)
            }
            Callable::Native(_) => self.invoke(&callee, base, count),
        }
    }

    pub(crate) fn value_method(&mut self, ty: Type, name: Symbol) -> Option<Callable> {
        let callee = self.definition(FunctionName::method(namespace_of(ty)?, name))?;
        let takes = callee.signature().params.first()?.ty;
        (takes == ty || takes == Type::Any).then_some(callee)
    }

    /// The object that a value names. Unlike a conversion, an unknown id is an error.
    pub(crate) fn handle_in(&mut self, value: Value) -> Result<Handle> {
        match value {
            Value::Object(object) => Ok(object),
            Value::Int(id) if self.store.with_id(id).is_null() => {
                Err(crate::objects::Store::missing(id))
            }
            other => Ok(value::convert(other, Type::Object, self)?.handle()),
        }
    }
}

/// Where the methods of a type are defined.
pub fn namespace_of(ty: Type) -> Option<Symbol> {
    Some(match ty {
        Type::String => sym::STRING,
        Type::Array(_) => sym::ARRAY,
        Type::Table => sym::TABLE,
        Type::Vector => sym::VECTOR,
        Type::Ripple => sym::RIPPLE,
        Type::Struct(name) => name,
        _ => return None,
    })
}
