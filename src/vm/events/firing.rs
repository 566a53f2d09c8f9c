//! Firing a ripple. The VM writes a function that calls each handler in turn, so that a firing
//! gains from typed code and machine code as any loop of calls does.

use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::audiences::{Audience, audience_of, declared_params};
use super::connections::{Handler, disconnect_id};
use crate::compile::{Code, FunctionName, Op, Operand, Param, Signature, Slot};
use crate::syntax::{Place, Source, Span, Symbol, Type, sym};
use crate::value::{self, Charge, Handle, Result, RippleScope, Value, fail};
use crate::vm::stack::{self, Arguments, Callable, Deferred, Forward, Function, Role};
use crate::vm::{Runtime, program, schedule};

/// About what one takes with its typed code.
pub const FIRER_BYTES: usize = 2048;

/// Each ripple has its own for each list of arguments, which then meets only its handlers.
pub type Firers = HashMap<(Symbol, SmallVec<[Type; 4]>), (Rc<Function>, Charge)>;

pub fn audience_value(audience: Audience) -> Value {
    let Type::Array(element) = Type::Int.array() else { return Value::Void };
    Value::Array(element, audience)
}

/// Has a ripple fire once the running native, or step of a continuation, is over.
pub fn start_firing(
    vm: &mut Runtime,
    name: Symbol,
    scope: RippleScope,
    mut args: Arguments,
) -> Result<()> {
    if name == sym::NONE {
        fail!("cannot fire a null ripple");
    }
    if let RippleScope::Proxy(owner) = scope {
        vm.store.find(owner)?;
    }
    if let Some(params) = declared_params(vm, name, scope) {
        if args.len() > params.len() {
            let (name, most) = (&vm.symbols[name], params.len());
            fail!(
                "too many arguments: the ripple `{name}` takes {most}, but was given {}",
                args.len()
            );
        }
        args.resize(params.len(), Value::Void);
        for (arg, param) in args.iter_mut().zip(&*params) {
            *arg = match (arg.take(), &param.default) {
                (Value::Void, None) => program::default_value(vm, param.ty)?,
                (Value::Void, Some(default)) => vm.storable(default.clone(), param.ty)?,
                (given, _) => value::convert(given, param.ty, vm)?,
            };
        }
    }
    if let Some(audience) = audience_of(vm, name, scope)? {
        let firer = firer_for(vm, name, args.iter().map(Value::ty).collect())?;
        args.insert(0, audience_value(audience));
        let (callee, receiver) = (Some(Callable::Script(firer)), Handle::NULL);
        vm.stack.finish_with(Forward { callee, receiver, args });
    }
    Ok(())
}

/// The function that takes an audience, and then arguments of these types.
pub fn firer_for(
    vm: &mut Runtime,
    name: Symbol,
    types: SmallVec<[Type; 4]>,
) -> Result<Rc<Function>> {
    let key = (name, types);
    if let Some((known, _)) = vm.events.firers.get(&key) {
        return Ok(known.clone());
    }
    let charge = Charge::new(&vm.heap, FIRER_BYTES + key.1.len() * size_of::<Param>())?;
    let firer = vm.stack.add_function(firing_code(name, &key.1), Role::Firing, Vec::new());
    vm.events.firers.insert(key, (firer.clone(), charge));
    vm.charge_for_names().map(|()| firer)
}

/// Starts the handler of the connection whose id is in `base`, with the arguments after that.
pub fn call_connection(vm: &mut Runtime, base: Slot, count: u32) -> Result<()> {
    let Value::Int(id) = vm.stack.slot_mut(base).take() else { return Ok(()) };
    let mut args: Arguments =
        (base + 1..base + count).map(|slot| vm.stack.slot_mut(slot).take()).collect();
    let Some(connection) = vm.events.by_id.get(&id) else { return Ok(()) };
    let handler = connection.handler.clone();
    if connection.is_once {
        disconnect_id(vm, id);
    }
    let (callee, receiver) = match handler {
        Handler::Function(name, object) => (program::callee_of(vm, name, object)?, object),
        Handler::Host(callee) => (callee, Handle::NULL),
        Handler::Task(task) => {
            schedule::wake_listener(vm, task, args.into_iter().next().unwrap_or_default());
            return Ok(());
        }
    };
    args.truncate(callee.wanted_after(receiver, &args).len());
    args.insert_many(0, (!receiver.is_null()).then_some(Value::Object(receiver)));
    let count = args.len() as u32;
    (base..).zip(args).for_each(|(slot, arg)| vm.stack.put(slot, arg));
    stack::invoke(vm, &callee, base, count).map(drop)
}

/// `foreach (int id : audience) CallHandler(id, arguments…);`
fn firing_code(name: Symbol, types: &[Type]) -> Code {
    let param = |&ty| Param { name: sym::NONE, ty, default: None };
    let params = [Type::Int.array()].iter().chain(types).map(param).collect();
    let signature = Signature { params, is_method: false, is_variadic: false, result: Type::Void };
    let nowhere = Place::new(&Source::new("", ""), Span::default());
    let mut code = Code::new(FunctionName::global(name), signature, nowhere);
    let id = code.locals.len() as Slot;
    code.locals.push((sym::NONE, Type::Int));
    let (state, base) = (id + 1, id + 3);
    code.frame_size = base + id + 1;
    let args: Vec<Operand> = [id].into_iter().chain(1..id).map(Operand::Slot).collect();
    let (start, exit) = (2, 8);
    let ops = [
        Op::Walk { state, src: Operand::Slot(0) },
        Op::Loop,
        Op::Next { state, with_key: false, exit },
        Op::Convert { dst: id, src: Operand::Take(base), ty: Type::Int },
        Op::CallHandler { base, args: code.add_operands(&args) },
        Op::Release { slot: base },
        Op::Jump { to: start },
        Op::Return { src: code.add_constant(Value::Void) },
    ];
    ops.into_iter().for_each(|op| code.push(op, code.span));
    debug_assert!(code.is_well_formed());
    code
}

/// The member of an object that a changed value is, or is a part of.
pub type Owner = Option<(Handle, Symbol)>;

/// Has `Changed` fire, if anything listens.
#[inline]
pub fn fire_changed(vm: &mut Runtime, owner: Owner) -> Result<()> {
    if let Some((object, name)) = owner
        && vm.store.get(object).is_some_and(|object| vm.shapes[object.shape].is_watched)
    {
        let name = vm.text(&vm.symbols[name])?;
        vm.stack.defer(Deferred::Fire(object, sym::CHANGED, [name].into_iter().collect()));
    }
    Ok(())
}
