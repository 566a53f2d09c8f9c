//! Typed instructions for calls, for the built-ins that are instructions, and for `create` and
//! `destroy`.

use std::rc::Rc;

use super::{Input, Lowerer};
use crate::compile::{Access, FunctionName, Op, Operand, Param, PlaceId, Search, Signature, Slot};
use crate::objects::Storage;
use crate::syntax::ast::BinaryOp;
use crate::syntax::{Symbol, Tag, Type, sym};
use crate::value::Value;
use crate::vm::lifecycle;
use crate::vm::program::{self, Construction};
use crate::vm::stack::{Callable, Intrinsic, Native};
use crate::vm::typed::caches::{Query, address_of, is_simple_hook, method_for};
use crate::vm::typed::instr::{Instr, Reg, SCRATCH, Unary};
use crate::vm::typed::sites::{
    Argument, CalleeKind, CalleeSite, CreateSite, NativeSite, RECENT_FIRINGS, RecentFiring,
};

impl Lowerer<'_> {
    pub fn call_operation(&mut self, op: Op) -> Option<()> {
        let code = self.code;
        match op {
            Op::Call { base, name, args } => {
                let callee = program::find_definition(self.vm, FunctionName::global(name))?;
                self.direct_call(&callee, base, code.operands(args), None)
            }
            Op::CallPart { base, part, args } => self.direct_call(
                &self.function.parts[part as usize],
                base,
                code.operands(args),
                None,
            ),
            Op::CallScoped { base, name, args, from } => {
                self.method_call(base, name, Some(from), code.operands(args))
            }
            Op::CallMethod { base, name, args, origin, access } => {
                match self.type_of(code.operands(args)[0]) {
                    Type::Object
                        if method_for(self.vm, self.feedback().shape, name, None).is_none() =>
                    {
                        self.member_call(base, name, access, code.operands(args))
                    }
                    Type::Object => self.method_call(base, name, None, code.operands(args)),
                    ty => match program::value_method(self.vm, ty, name)? {
                        Callable::Script(it) => {
                            self.call_record_method(&it, base, code.operands(args), origin)
                        }
                        Callable::Native(it) => {
                            self.native_call(&it, base, code.operands(args), origin)
                        }
                    },
                }
            }
            Op::CallValue { base, args } => {
                let src = self.input_of(code.operands(args)[0], Type::Function)?;
                self.found_call(CalleeKind::Function, base, src, code.operands(args))
            }
            Op::CallHandler { base, args } => {
                let src = self.input_of(code.operands(args)[0], Type::Int)?;
                self.found_call(CalleeKind::Handler, base, src, code.operands(args))
            }
            Op::Create { base, name: None, .. } => self.create(base),
            Op::Created { base } => self.effect(Instr::Created { base: Reg::of(base) }),
            Op::Destroy { base, src } => {
                let (object, cache) =
                    (self.input_of(src, Type::Object)?, self.inline_cache(Query::Destroy, None)?);
                self.define(base, Type::Any);
                self.effect(Instr::Destroy { base: Reg::of(base), object, cache })
            }
            Op::Destroyed { base } => {
                self.forget(base);
                self.effect(Instr::Destroyed { base: Reg::of(base) })
            }
            _ => None,
        }
    }

    fn direct_call(
        &mut self,
        callee: &Callable,
        base: Slot,
        args: &[Operand],
        origin: PlaceId,
    ) -> Option<()> {
        match callee {
            Callable::Native(native) => self.native_call(native, base, args, origin),
            Callable::Script(function) => {
                let is_only_read = |param| !function.may_change(param);
                self.gather(&callee.signature().params, base, args, 0, is_only_read)?;
                let target = self.callee(function);
                self.emit(Instr::Call { base: Reg::of(base), function: target });
                self.called(base, args, function.code.signature.result)
            }
        }
    }

    fn method_call(
        &mut self,
        base: Slot,
        name: Symbol,
        from: Option<Search>,
        args: &[Operand],
    ) -> Option<()> {
        let shape = self.feedback().shape;
        let (Operand::Slot(slot) | Operand::Take(slot)) = args[0] else { return None };
        let (object, callee) = (Reg::of(slot), method_for(self.vm, shape, name, from)?);
        let signature = callee.signature();
        if matches!(callee, Callable::Native(_)) || args.len() != signature.params.len() {
            let address = address_of(self.vm, &callee);
            let cache = self.inline_cache(Query::Exactly { name, from, address }, Some(shape))?;
            self.emit(Instr::CheckCache { object, cache });
            return self.direct_call(&callee, base, args, None);
        }
        let (params, result) =
            (signature.params.iter().map(|it| it.ty).collect::<Vec<_>>(), signature.result);
        let converts = !args.iter().map(|&arg| self.type_of(arg)).eq(params.iter().copied());
        let cache = self.inline_cache(Query::Method { name, from, params, result }, Some(shape))?;
        if converts {
            // Another method might want the arguments as they are.
            self.emit(Instr::CheckCache { object, cache });
        }
        self.gather(&signature.params, base, args, 1, |_| false)?;
        self.emit(Instr::CallMethod { base: Reg::of(base), object, cache });
        self.called(base, args, result)
    }

    /// Calls the function in a member.
    fn member_call(
        &mut self,
        base: Slot,
        name: Symbol,
        access: Access,
        args: &[Operand],
    ) -> Option<()> {
        let shape = self.feedback().shape;
        let is_callback =
            matches!(self.vm.shapes.member(shape, name)?.storage, Storage::Callback(_));
        let cache = self.inline_cache(Query::Callee { name, access, is_callback }, Some(shape))?;
        let object = self.input(args[0])?.reg;
        // Scratch is for the arguments, so the member is read after they are in place.
        self.emit(Instr::CheckCache { object, cache });
        let kind = if is_callback { CalleeKind::Callback } else { CalleeKind::Function };
        let site = self.gather_for_found(kind, base, args)?;
        let src = self.scratch();
        self.emit(Instr::GetField { tag: Tag::Function, dst: src, object, cache });
        self.emit(Instr::CallFound { base: Reg::of(base), src, site });
        self.called(base, args, Type::Any)
    }

    /// Calls what `src`, the first argument, stands for.
    fn found_call(
        &mut self,
        kind: CalleeKind,
        base: Slot,
        src: Reg,
        args: &[Operand],
    ) -> Option<()> {
        (src.slot() < self.out.first_scratch).then_some(())?;
        let site = self.gather_for_found(kind, base, args)?;
        self.emit(Instr::CallFound { base: Reg::of(base), src, site });
        self.called(base, args, if kind == CalleeKind::Ripple { Type::Void } else { Type::Any })
    }

    fn gather_for_found(
        &mut self,
        kind: CalleeKind,
        base: Slot,
        args: &[Operand],
    ) -> Option<*const CalleeSite> {
        let types: Vec<Type> = args.iter().map(|&arg| self.type_of(arg)).collect();
        (!types[1..].contains(&Type::Void)).then_some(())?;
        let params: Vec<Param> =
            types.iter().map(|&ty| Param { name: sym::NONE, ty, default: None }).collect();
        self.gather(&params, base, args, 1, |_| false)?;
        if matches!(kind, CalleeKind::Handler | CalleeKind::Ripple) {
            self.vm.events.recent_handlers();
            let typed = &mut self.vm.typed;
            if typed.firings.is_empty() {
                typed.firings = vec![RecentFiring::NONE; RECENT_FIRINGS].into();
            }
            typed.firing_sites += 1;
        }
        Some(self.keep(CalleeSite::new(kind, types[1..].to_vec())))
    }

    /// Puts a script function's arguments in place from position `first` on, with defaults.
    pub fn gather(
        &mut self,
        params: &[Param],
        base: Slot,
        args: &[Operand],
        first: usize,
        is_only_read: impl Fn(Slot) -> bool,
    ) -> Option<()> {
        // A default may go beyond the frame's own slots, where scratch has made room for it.
        let fits = args.len() <= params.len()
            && base as usize + params.len() <= (self.code.frame_size + SCRATCH) as usize;
        fits.then_some(())?;
        for (position, param) in params.iter().enumerate().skip(first) {
            let dst = Reg::of(base + position as Slot);
            match (args.get(position), &param.default) {
                (Some(&arg), _) if matches!(param.ty, Type::Struct(_)) => {
                    (self.type_of(arg) == param.ty).then_some(())?;
                    self.pass_record(dst, arg, is_only_read(position as Slot))?;
                }
                (Some(&arg), _) => {
                    let value = self.input_as(arg, param.ty)?;
                    self.place(dst, value);
                    self.reuse_scratch();
                }
                (None, Some(default)) if default.ty() == param.ty && param.ty.is_plain() => {
                    self.load_owned(dst, default.clone())
                }
                (None, None) if param.ty.is_plain() => {
                    self.load_owned(dst, Value::zero(param.ty, &self.vm.heap).ok()?)
                }
                (None, _) => return None,
            }
        }
        Some(())
    }

    pub fn called(&mut self, base: Slot, args: &[Operand], result: Type) -> Option<()> {
        (base..base + args.len() as Slot).for_each(|slot| self.forget(slot));
        self.define_checked(base, result);
        Some(())
    }

    fn native_call(
        &mut self,
        native: &Rc<Native>,
        base: Slot,
        args: &[Operand],
        origin: PlaceId,
    ) -> Option<()> {
        if let Some(intrinsic) = native.intrinsic {
            let types: Vec<Type> = args.iter().map(|&arg| self.type_of(arg)).collect();
            if matches!(intrinsic, Intrinsic::MakeStruct)
                && self.gives_every_field(args, native.signature.result)
            {
                return self.make_record(base, args, native.signature.result);
            }
            if applies(intrinsic, &types) {
                return self.intrinsic(intrinsic, base, args, &types, origin);
            }
        }
        let Signature { params, is_variadic, result, .. } = &native.signature;
        let changes_place = native.changes_receiver && self.type_of(args[0]) == Type::Vector;
        (!changes_place && (args.len() <= params.len() || *is_variadic)).then_some(())?;
        if native.changes_receiver {
            self.check_place(origin)?;
        }
        self.own_borrowed();
        let (mut sources, mut consumed) = (Vec::new(), 0);
        for position in 0..args.len().max(params.len()) {
            let ty = params.get(position).map_or(Type::Any, |param| param.ty);
            let is_fit = |found: Type| ty == Type::Any || ty == found;
            sources.push(match args.get(position) {
                Some(&Operand::Constant(index)) if is_fit(self.type_of(args[position])) => {
                    Argument::Constant(&self.code.constants[index as usize])
                }
                Some(&arg @ (Operand::Slot(slot) | Operand::Take(slot)))
                    if is_fit(self.type_of(arg)) =>
                {
                    if arg == Operand::Take(slot) && !self.type_of(arg).is_plain() {
                        consumed = position as u16 + 1;
                    }
                    Argument::Reg(Reg::of(slot))
                }
                Some(&arg) => {
                    let (dst, value) = (Reg::of(base + position as Slot), self.input_as(arg, ty)?);
                    self.place(dst, value);
                    self.reuse_scratch();
                    Argument::Reg(dst)
                }
                None => Argument::Constant(match &params[position].default {
                    Some(default) if !default.ty().is_container() => default,
                    None if !ty.is_container() => self.keep(Value::zero(ty, &self.vm.heap).ok()?),
                    _ => return None,
                }),
            });
        }
        let site = self.keep(NativeSite { native: native.clone(), args: sources, consumed });
        self.emit(match native.is_leaf {
            true => Instr::CallLeaf { base: Reg::of(base), site },
            false => Instr::CallNative { base: Reg::of(base), site },
        });
        self.called(base, args, *result)
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        dst: Slot,
        args: &[Operand],
        types: &[Type],
        origin: PlaceId,
    ) -> Option<()> {
        let number = if types.iter().all(|&ty| ty == Type::Int) { Type::Int } else { Type::Float };
        let unary = |it: &mut Self, op, from, to| {
            let a = it.input_as(args[0], from)?.reg;
            it.result(dst, to, |dst| Instr::Unary { op, dst, a })
        };
        let pick = |op, dst, a: Input, b: Input| Instr::Pick {
            op,
            tag: Tag::of(number),
            dst,
            a: a.reg,
            b: b.reg,
        };
        match intrinsic {
            Intrinsic::Sqrt => unary(self, Unary::Sqrt, Type::Float, Type::Float),
            Intrinsic::Floor => unary(self, Unary::Floor, Type::Float, Type::Float),
            Intrinsic::Abs if number == Type::Int => unary(self, Unary::AbsInt, number, number),
            Intrinsic::Abs => unary(self, Unary::AbsFloat, number, number),
            Intrinsic::IsObject => unary(self, Unary::IsAlive, Type::Object, Type::Bool),
            Intrinsic::CharCount => unary(self, Unary::CharCount, Type::String, Type::Int),
            Intrinsic::Count if types[0] == Type::Table => {
                unary(self, Unary::EntryCount, Type::Table, Type::Int)
            }
            Intrinsic::Count => unary(self, Unary::ElementCount, types[0], Type::Int),
            Intrinsic::OfFloat(function) => {
                let a = self.input_as(args[0], Type::Float)?.reg;
                self.result(dst, Type::Float, |dst| Instr::OfFloat { dst, a, function })
            }
            Intrinsic::Square => {
                let a = self.input_as(args[0], Type::Float)?.reg;
                self.result(dst, Type::Float, |dst| Instr::Float {
                    op: BinaryOp::Multiply,
                    dst,
                    a,
                    b: a,
                })
            }
            Intrinsic::Min | Intrinsic::Max => {
                let op = if matches!(intrinsic, Intrinsic::Min) {
                    BinaryOp::Less
                } else {
                    BinaryOp::Greater
                };
                let (a, b) = (self.input_as(args[0], number)?, self.input_as(args[1], number)?);
                self.result(dst, number, |dst| pick(op, dst, a, b))
            }
            Intrinsic::Clamp => {
                let (value, low) =
                    (self.input_as(args[0], number)?, self.input_as(args[1], number)?);
                let raised = Input { reg: self.scratch(), ty: number };
                self.emit(pick(BinaryOp::Greater, raised.reg, value, low));
                let high = self.input_as(args[2], number)?;
                self.result(dst, number, |dst| pick(BinaryOp::Less, dst, raised, high))
            }
            Intrinsic::Dot => {
                let (a, b) = (self.input(args[0])?.reg, self.input(args[1])?.reg);
                self.result(dst, Type::Float, |dst| Instr::Dot { dst, a, b })
            }
            Intrinsic::Length => {
                let (vector, a) = (self.input(args[0])?.reg, self.scratch());
                self.emit(Instr::Dot { dst: a, a: vector, b: vector });
                self.result(dst, Type::Float, |dst| Instr::Unary { op: Unary::Sqrt, dst, a })
            }
            Intrinsic::HasKey => {
                let (table, key) = (self.input(args[0])?.reg, self.table_key(&args[1..])?);
                self.result(dst, Type::Bool, |dst| Instr::HasEntry { dst, table, key })
            }
            Intrinsic::MakeStruct => None,
            Intrinsic::Fire => {
                let src = self.input(args[0])?.reg;
                self.found_call(CalleeKind::Ripple, dst, src, args)
            }
            Intrinsic::NextInSet => {
                let set = self.input(args[0])?.reg;
                self.result(dst, Type::Object, |dst| Instr::NextInSet { dst, set })
            }
            Intrinsic::Push => {
                self.push(args[0], args[1], origin)?;
                if self.code.ops[self.pc as usize + 1] != (Op::Release { slot: dst }) {
                    self.load(Reg::of(dst), &Value::Void);
                }
                self.define(dst, Type::Void);
                Some(())
            }
        }
    }

    fn create(&mut self, base: Slot) -> Option<()> {
        let Op::Create { class, .. } = self.code.ops[self.pc as usize] else { return None };
        let chain = lifecycle::chain_for(self.vm, class, "").ok()?;
        let blueprint = lifecycle::blueprint_of(self.vm, chain).ok()?;
        let is_simple = blueprint.set_ups.is_empty()
            && blueprint.limited.is_empty()
            && matches!(blueprint.construction, Construction::Unneeded)
            && blueprint.constructor.as_ref().is_none_or(is_simple_hook);
        let template = blueprint.template.clone().filter(|_| is_simple)?;
        let constructor = match &blueprint.constructor {
            Some(Callable::Script(function)) => self.callee(function),
            _ => std::ptr::null(),
        };
        let capacity = self.vm.shapes.usual_value_count(blueprint.shape);
        let site = self.keep(CreateSite { template, capacity, constructor });
        self.define(base, Type::Object);
        self.effect(Instr::Create { base: Reg::of(base), site })
    }
}

/// Whether a built-in has an instruction for arguments of these types.
fn applies(intrinsic: Intrinsic, types: &[Type]) -> bool {
    use Intrinsic::*;
    let are_numbers = types.iter().all(|ty| matches!(ty, Type::Int | Type::Float));
    match (intrinsic, types) {
        (OfFloat(_) | Sqrt | Floor | Square | Abs, [_])
        | (Min | Max, [_, _])
        | (Clamp, [_, _, _]) => are_numbers,
        (Dot, [Type::Vector, Type::Vector])
        | (Length, [Type::Vector])
        | (IsObject, [Type::Object]) => true,
        (Fire, [Type::Ripple, args @ ..]) => {
            !args.iter().any(|ty| matches!(ty, Type::Any | Type::Void))
        }
        (NextInSet, [Type::Object]) => true,
        (CharCount, [Type::String]) | (Count, [Type::Table | Type::Array(_)]) => true,
        (HasKey, [Type::Table, Type::String | Type::Int] | [Type::Table, Type::Int, Type::Int]) => {
            true
        }
        (Push, [Type::Array(element), item]) => {
            !item.is_container()
                && (element.ty() == *item || (element.ty().is_word() && item.is_word()))
        }
        _ => false,
    }
}
