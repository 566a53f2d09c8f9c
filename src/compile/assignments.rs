//! `=`, `+=` and `++`. The right side runs first, and only then is the target found.

use super::emitter::{Emitter, Typed};
use super::places::{Holder, Path, Place};
use super::{Access, Op, Operand};
use crate::syntax::ast::{Expr, ExprId, ExprKind};
use crate::syntax::{Span, Type, sym};
use crate::value::Value;

impl Emitter<'_, '_> {
    pub fn assignment(&mut self, id: ExprId, is_used: bool) -> Typed {
        let (first, Expr { kind, span, .. }) = (self.top, self.ast[id]);
        let (op, target, right, keeps_old) = match kind {
            ExprKind::Assign { op, target, value } => (op, target, Some(value), false),
            ExprKind::Step { op, target, is_postfix } => (Some(op), target, None, is_postfix),
            _ => return self.unknown(),
        };
        // A result that is worked out among other temporaries is moved to the lowest.
        let result_slot = is_used.then(|| self.temporary());
        let mut value = match right {
            Some(right) => self.right_side(right, target),
            None => self.constant(Value::Int(1)),
        };
        let mut path = Path::new(op.is_none(), self.ast[target].may_assign);
        let Some(mut place) = self.target(target, &mut path) else { return self.unknown() };
        if let Some(op) = op {
            let dst = self.top;
            let mut old = self.read(place, self.ast[target].span);
            if let Some(result_slot) = result_slot.filter(|_| keeps_old) {
                self.emit(Op::Move { dst: result_slot, src: old.operand }, span);
                old.operand = Operand::Slot(result_slot);
            }
            value = self.binary(dst, op, old, value, span);
        }
        self.write(place, value, span);
        let ty = Self::type_in(place);
        let result = match (result_slot, &mut place) {
            (None, _) => self.unknown(),
            (Some(slot), _) if keeps_old => Typed { operand: Operand::Take(slot), ty },
            (Some(_), Place::Local(..)) => self.read(place, span),
            (Some(slot), _) => {
                // Reading back gives the value as it was converted.
                if let Place::Member(holder, _) = &mut place {
                    holder.access = Access::Inside;
                }
                let stored = self.read(place, span);
                self.put_in(slot, stored, span)
            }
        };
        self.release(path, span);
        self.top = first + u32::from(matches!(result.operand, Operand::Take(_)));
        result
    }

    /// The value to store. A container is copied now if finding the target could change it.
    fn right_side(&mut self, id: ExprId, target: ExprId) -> Typed {
        let Expr { kind, span, may_assign, .. } = self.ast[target];
        let ExprKind::Name(name) = kind else {
            let value = self.expression(id);
            return self.set_aside(value, target, may_assign, span);
        };
        match self.variable_type(name) {
            Some(ty @ Type::Array(_)) => self.expression_for(id, ty),
            _ => self.expression(id),
        }
    }

    pub fn set_aside(
        &mut self,
        value: Typed,
        target: ExprId,
        may_assign: bool,
        span: Span,
    ) -> Typed {
        let Typed { operand: src, ty } = value;
        if (ty.is_container() || ty == Type::Any) && self.ast[target].has_effects {
            let first = if let Operand::Take(slot) = src { slot } else { self.top };
            return self.produce(first, ty, span, |dst| Op::Copy { dst, src, ty });
        }
        self.protect(value, may_assign, span)
    }

    fn target(&mut self, id: ExprId, path: &mut Path) -> Option<Place> {
        let Expr { kind, span, .. } = self.ast[id];
        self.check_not_const(id);
        let problem = match (self.place(id, path), kind) {
            (Some(Place::Local(_, Type::Object)), ExprKind::This) => "cannot assign to `self`",
            (Some(Place::Member(Holder { value, origin: None, .. }, _)), _)
                if value.ty == Type::Vector =>
            {
                "cannot assign to a part of a vector that is stored nowhere"
            }
            (Some(place), _) => return Some(place),
            (None, ExprKind::Name(sym::PI)) => "cannot change `pi`: it is const",
            (None, _)
                if self.expression(id).ty == Type::Any && matches!(kind, ExprKind::Name(_)) =>
            {
                return None;
            }
            (None, _) => "cannot assign to this: expected a variable, a member or an element",
        };
        self.error(span, problem);
        None
    }

    pub fn write(&mut self, place: Place, value: Typed, span: Span) {
        let ty = Self::type_in(place);
        let src = self.check_conversion(value, ty, span).operand;
        let op = match place {
            Place::Local(dst, _) if ty.is_container() => {
                self.note_read(dst);
                Op::Assign { dst, src, ty }
            }
            Place::Local(dst, _) => Op::Convert { dst, src, ty },
            Place::Global(global, _) => Op::SetGlobal { global, src },
            Place::Member(Holder { value, access, origin }, name) => {
                Op::SetMember { holder: value.operand, name: name.symbol, src, access, origin }
            }
            Place::Index(Holder { value, origin, .. }, keys) => {
                Op::SetIndex { holder: value.operand, keys, src, origin }
            }
        };
        self.emit(op, span);
    }
}
