//! Firing a ripple. The VM writes a function that calls each handler in turn, so that a firing
//! gains from typed and native code as any loop of calls does.

use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::ripples::Audience;
use super::{Arguments, Callable, Forward, Function, Handler, Role, Vm};
use crate::compile::{Code, FunctionName, Op, Operand, Param, Signature, Slot};
use crate::syntax::{Place, Source, Span, Symbol, Type, sym};
use crate::value::{self, Handle, Result, RippleScope, Value, fail};

/// About what one takes with its typed code.
const FIRER_BYTES: usize = 2048;

/// Each ripple has its own for each list of arguments, which then meets only its handlers.
pub type Firers = HashMap<(Symbol, SmallVec<[Type; 4]>), Rc<Function>>;

pub fn audience_value(audience: Audience) -> Value {
    let Type::Array(element) = Type::Int.array() else { return Value::Void };
    Value::Array(element, audience)
}

impl Vm {
    /// Has a ripple fire once the running native or routine step is over.
    pub(crate) fn start_firing(
        &mut self,
        name: Symbol,
        scope: RippleScope,
        mut args: Arguments,
    ) -> Result<()> {
        if name == sym::NONE {
            fail!("cannot fire a null ripple");
        }
        if let RippleScope::Proxy(owner) = scope {
            self.store.find(owner)?;
        }
        if let Some(params) = self.declared_params(name, scope) {
            if args.len() > params.len() {
                let (name, most) = (&self.symbols[name], params.len());
                fail!(
                    "too many arguments: the ripple `{name}` takes {most}, but was given {}",
                    args.len()
                );
            }
            args.resize(params.len(), Value::Void);
            for (arg, param) in args.iter_mut().zip(&*params) {
                *arg = match (arg.take(), &param.default) {
                    (Value::Void, None) => self.default_value(param.ty)?,
                    (Value::Void, Some(default)) => self.storable(default.clone(), param.ty)?,
                    (given, _) => value::convert(given, param.ty, self)?,
                };
            }
        }
        if let Some(audience) = self.audience(name, scope)? {
            let firer = self.firer(name, args.iter().map(Value::ty).collect())?;
            args.insert(0, audience_value(audience));
            let (callee, receiver) = (Some(Callable::Script(firer)), Handle::NULL);
            self.finish_with(Forward { callee, receiver, args });
        }
        Ok(())
    }

    /// The function that takes an audience, and then arguments of these types.
    pub(super) fn firer(
        &mut self,
        name: Symbol,
        types: SmallVec<[Type; 4]>,
    ) -> Result<Rc<Function>> {
        let key = (name, types);
        if let Some(known) = self.ripples.firers.get(&key) {
            return Ok(known.clone());
        }
        self.charge.add(FIRER_BYTES + key.1.len() * size_of::<Param>())?;
        let firer = Function::new(firing_code(name, &key.1), Role::Firing, Vec::new());
        Ok(self.ripples.firers.entry(key).or_insert(firer).clone())
    }

    /// Starts the handler of the connection whose id is in `base`, with the arguments after that.
    pub(super) fn call_connection(&mut self, base: Slot, count: u32) -> Result<()> {
        let Value::Int(id) = self.fiber.slot_mut(base).take() else { return Ok(()) };
        let mut args: Arguments =
            (base + 1..base + count).map(|slot| self.fiber.slot_mut(slot).take()).collect();
        let Some(connection) = self.ripples.by_id.get(&id) else { return Ok(()) };
        let handler = connection.handler.clone();
        if connection.is_once {
            self.disconnect_id(id);
        }
        let (callee, receiver) = match handler {
            Handler::Function(name, object) => (self.callee_of(name, object)?, object),
            Handler::Host(callee) => (callee, Handle::NULL),
            Handler::Task(task) => {
                if let Some(place) = self.requests.place_of(task) {
                    self.wake_task(place, args.into_iter().next().unwrap_or_default());
                }
                return Ok(());
            }
        };
        args.truncate(callee.wanted_after(receiver, &args).len());
        args.insert_many(0, (!receiver.is_null()).then_some(Value::Object(receiver)));
        let count = args.len() as u32;
        (base..).zip(args).for_each(|(slot, arg)| self.fiber.put(slot, arg));
        self.invoke(&callee, base, count).map(drop)
    }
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
