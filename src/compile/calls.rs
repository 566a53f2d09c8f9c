//! Calls of every kind, and `create`.

use smallvec::SmallVec;

use super::emitter::{Emitter, Typed};
use super::places::{Holder, Path};
use super::{Op, Operand, Operands, Search, Slot};
use crate::syntax::ast::{Expr, ExprId, ExprKind, ExprList, Name};
use crate::syntax::{Span, Type};

pub type Values = SmallVec<[Typed; 4]>;

impl Emitter<'_, '_> {
    pub fn call(&mut self, id: ExprId) -> Typed {
        let span = self.ast[id].span;
        match self.ast[id].kind {
            ExprKind::Call(callee, args) => match self.ast[callee].kind {
                ExprKind::Member(receiver, name) => self.method_call(receiver, name, args, span),
                ExprKind::Name(name) if self.variable_type(name) != Some(Type::Function) => {
                    let (base, args) = (self.top, self.arguments(None, args));
                    self.produce(base, Type::Any, span, |base| Op::Call { base, name, args })
                }
                _ => self.value_call(callee, args, span),
            },
            ExprKind::ScopedCall { receiver, namespace, method, args } => {
                self.scoped_call(receiver, namespace, method, args, span)
            }
            ExprKind::Create { class, name, is_local } => self.create(class, name, is_local, span),
            _ => self.unknown(),
        }
    }

    /// Runs expressions from left to right. Each gets a temporary of its own, used or not.
    pub fn values(&mut self, list: ExprList, ty: Type) -> Values {
        let ids = &self.ast[list];
        let last_assigning = ids.iter().rposition(|&id| self.ast[id].may_assign).unwrap_or(0);
        let last_with_effects = ids.iter().rposition(|&id| self.ast[id].has_effects).unwrap_or(0);
        let mut values = Values::with_capacity(ids.len());
        for (position, &id) in ids.iter().enumerate() {
            let (slot, span) = (self.top, self.ast[id].span);
            let value = self.expression(id);
            let mut value = self.convert(value, ty, span);
            if position < last_with_effects {
                value = self.snapshot(id, value);
            }
            values.push(self.protect(value, position < last_assigning, span));
            self.top = slot;
            self.temporary();
        }
        values
    }

    pub fn operands(&mut self, values: &[Typed]) -> Operands {
        let operands: SmallVec<[Operand; 4]> = values.iter().map(|value| value.operand).collect();
        self.code.add_operands(&operands)
    }

    /// The arguments of a call, after `leading`, which has the topmost temporary to itself.
    fn arguments(&mut self, leading: Option<Typed>, list: ExprList) -> Operands {
        let mut values = self.values(list, Type::Any);
        values.insert_many(0, leading);
        self.operands(&values)
    }

    /// The receiver or the function that comes before the arguments `list`.
    fn leading(&mut self, base: Slot, value: Typed, list: ExprList, span: Span) -> Option<Typed> {
        let value = self.protect(value, self.may_any_assign(list), span);
        self.top = base;
        self.temporary();
        Some(value)
    }

    fn may_any_assign(&self, list: ExprList) -> bool {
        self.ast[list].iter().any(|&id| self.ast[id].may_assign)
    }

    fn value_call(&mut self, callee: ExprId, args: ExprList, span: Span) -> Typed {
        let base = self.top;
        let function = self.expression(callee);
        if !matches!(function.ty, Type::Function | Type::Any) {
            self.error(
                self.ast[callee].span,
                format!("cannot call {}", self.described(function.ty)),
            );
        }
        let function = self.leading(base, function, args, span);
        let args = self.arguments(function, args);
        self.produce(base, Type::Any, span, |base| Op::CallValue { base, args })
    }

    fn method_call(&mut self, receiver: ExprId, name: Name, args: ExprList, span: Span) -> Typed {
        let first = self.top;
        let may_assign = self.may_any_assign(args) || self.ast[receiver].may_assign;
        let mut path = Path::new(false, may_assign);
        let Holder { mut value, access, origin } = self.holder(receiver, &mut path);
        if matches!(value.ty, Type::Float | Type::Bool | Type::Function) {
            self.error(name.span, format!("{} has no methods", self.described(value.ty)));
        }
        // The receiver's own temporary becomes the first of the callee's frame.
        let mut base = self.top;
        if let Some(slot) =
            path.held.last().copied().filter(|&it| value.operand == Operand::Slot(it))
        {
            (base, value.operand) = (slot, Operand::Take(slot));
            path.held.pop();
        }
        let receiver = self.leading(base, value, args, span);
        let (name, args) = (name.symbol, self.arguments(receiver, args));
        let result = self.produce(base, Type::Any, span, |base| Op::CallMethod {
            base,
            name,
            args,
            access,
            origin,
        });
        self.release(path, span);
        self.put_in(first, result, span)
    }

    fn scoped_call(
        &mut self,
        receiver: Option<ExprId>,
        namespace: Option<Name>,
        method: Name,
        args: ExprList,
        span: Span,
    ) -> Typed {
        let (base, name) = (self.top, method.symbol);
        let from = namespace.map_or(Search::After(self.code.name), |it| Search::From(it.symbol));
        let is_on_self = receiver.is_none_or(|id| matches!(self.ast[id].kind, ExprKind::This));
        let object = match receiver {
            Some(receiver) => self.expression(receiver),
            None if self.code.signature.is_method => self.this(span),
            None => {
                let message = "this call runs on `self`, so it needs to be inside a method";
                return self
                    .error(span, format!("{message}; on an object, write `o.Ns::Method()`"));
            }
        };
        if is_on_self && name == self.code.name.name {
            self.code.called_hooks.push(from);
        }
        let object = self.convert(object, Type::Object, span);
        let object = self.leading(base, object, args, span);
        let args = self.arguments(object, args);
        self.produce(base, Type::Any, span, |base| Op::CallScoped { base, name, args, from })
    }

    fn create(&mut self, class: Name, name: Option<ExprId>, is_local: bool, span: Span) -> Typed {
        let base = self.top;
        let name = name.map(|id| {
            let (value, Expr { span, .. }) = (self.expression(id), self.ast[id]);
            self.convert(value, Type::String, span).operand
        });
        let class = class.symbol;
        let object =
            self.produce(base, Type::Object, span, |base| Op::Create { base, class, name });
        self.code.frame_size = self.code.frame_size.max(base + 2);
        self.emit(Op::Created { base }, span);
        match self.code.created_locals {
            _ if !is_local => {}
            Some(array) => self.emit(Op::Append { array, src: Operand::Slot(base) }, span),
            None => _ = self.error(span, "`create_local` needs a function whose end destroys it"),
        }
        object
    }
}
