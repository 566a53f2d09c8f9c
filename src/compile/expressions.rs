//! Expressions that compute a value or decide a jump.
//!
//! Each leaves its value in a local, a constant or the lowest temporary that was free before it.

use smallvec::SmallVec;

use super::emitter::{Emitter, Label, Typed};
use super::{Op, Operand};
use crate::syntax::ast::{BinaryOp, Expr, ExprId, ExprKind, ExprList, LogicOp, UnaryOp};
use crate::syntax::{Span, Type};
use crate::value::{self, Array, Domain, Str, Value, Vec3, unary_type};

impl Emitter<'_, '_> {
    pub fn expression(&mut self, id: ExprId) -> Typed {
        let Expr { kind, span, .. } = self.ast[id];
        match kind {
            ExprKind::Int(number) => self.constant(Value::Int(number)),
            ExprKind::Float(number) => self.constant(Value::Float(number)),
            ExprKind::Bool(truth) => self.constant(Value::Bool(truth)),
            ExprKind::Null => self.constant(Value::NULL),
            ExprKind::Text(text) => self.text(&self.ast[text], span),
            ExprKind::This => self.this(span),
            ExprKind::Name(name) => self.read_name(name, span),
            _ => self.nested(span, |it| it.compound(id)).unwrap_or_else(|| self.unknown()),
        }
    }

    fn compound(&mut self, id: ExprId) -> Typed {
        let span = self.ast[id].span;
        match self.ast[id].kind {
            ExprKind::List(items) => self.list(items, Type::Any, span),
            ExprKind::Unary(op, operand) => self.unary(op, operand, span),
            ExprKind::Binary(..) => self.binary_chain(id),
            ExprKind::Logic(..) => self.logic(id),
            ExprKind::Conditional { .. } => self.conditional_chain(id),
            ExprKind::Assign { .. } | ExprKind::Step { .. } => self.assignment(id, true),
            ExprKind::Cast(ty, args) => self.cast(ty, args, span),
            ExprKind::Member(..) | ExprKind::Index(..) => self.read_part(id),
            _ => self.call(id),
        }
    }

    /// An expression whose value is stored as a `ty`, which tells a list its element type.
    pub fn expression_for(&mut self, id: ExprId, ty: Type) -> Typed {
        let Expr { kind, span, .. } = self.ast[id];
        let value = match (kind, ty.element()) {
            (ExprKind::List(items), Some(element)) => self.list(items, element, span),
            _ => self.expression(id),
        };
        self.check_conversion(value, ty, span)
    }

    /// An expression whose value is not used.
    pub fn effect(&mut self, id: ExprId) {
        let (first, Expr { kind, span, .. }) = (self.top, self.ast[id]);
        let value = match kind {
            ExprKind::Assign { .. } | ExprKind::Step { .. } => {
                self.nested(span, |it| it.assignment(id, false)).unwrap_or_else(|| self.unknown())
            }
            _ => self.expression(id),
        };
        self.discard(value, span);
        self.top = first;
    }

    pub fn text(&mut self, text: &str, span: Span) -> Typed {
        match Str::new(text, self.file.scope.heap()) {
            Ok(text) => self.constant(Value::String(text)),
            Err(error) => self.error(span, error.message()),
        }
    }

    /// A `{…}` list. One of constants becomes a constant, which converts to an array when used.
    fn list(&mut self, items: ExprList, element: Type, span: Span) -> Typed {
        let (first, ty) = (self.top, element.array());
        let (op_count, constant_count) = (self.code.ops.len(), self.code.constants.len());
        let list = self.produce(first, ty, span, |dst| Op::Default { dst, ty });
        let mut constants = Some(Vec::new());
        for &item in &self.ast[items] {
            let (value, span) = (self.expression_for(item, element), self.ast[item].span);
            if value.ty.element().is_some() && element != Type::String {
                self.error(span, "an array cannot hold arrays: use a hashtable or a struct");
            }
            match (&mut constants, self.constant_value(value)) {
                (Some(constants), Some(constant)) => constants.push(Ok(constant.clone())),
                _ => constants = None,
            }
            self.emit(Op::Append { array: first, src: value.operand }, span);
            self.top = first + 1;
        }
        let heap = self.file.scope.heap();
        let Some(Ok(constant)) = constants.map(|all| Array::collect(Type::Any, heap, all)) else {
            return list;
        };
        self.code.ops.truncate(op_count);
        self.code.spans.truncate(op_count);
        self.code.constants.truncate(constant_count);
        self.top = first;
        self.constant(constant.into())
    }

    fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> Typed {
        let first = self.top;
        let value = self.expression(operand);
        let ty = match unary_type(op, value.ty, self.file.scope.symbols()) {
            Ok(ty) => ty,
            Err(message) => return self.error(span, message),
        };
        match self.foldable(value).map(|it| value::unary(op, it, self.file.scope)) {
            Some(Ok(folded)) => self.constant(folded),
            _ => self.produce(first, ty, span, |dst| Op::Unary { op, dst, src: value.operand }),
        }
    }

    /// A constant that means the same now as at run time.
    fn foldable(&self, value: Typed) -> Option<&Value> {
        self.constant_value(value).filter(|_| value.ty != Type::Function)
    }

    /// `a + b + …` leans left, and is walked without recursion however long it is.
    fn binary_chain(&mut self, mut id: ExprId) -> Typed {
        let mut links = SmallVec::<[_; 4]>::new();
        while let ExprKind::Binary(op, left, right) = self.ast[id].kind {
            links.push((op, left, right, self.ast[id].span));
            id = left;
        }
        let first = self.top;
        let mut left = self.expression(id);
        while let Some((op, left_id, right, span)) = links.pop() {
            left = self.left_operand(op, (left_id, left), right, span);
            let right = self.expression(right);
            left = self.binary(first, op, left, right, span);
        }
        left
    }

    /// Keeps a left operand as it is while the right one runs.
    fn left_operand(
        &mut self,
        op: BinaryOp,
        (id, mut left): (ExprId, Typed),
        right: ExprId,
        span: Span,
    ) -> Typed {
        if op.is_equality() && self.ast[right].has_effects {
            left = self.snapshot(id, left);
        }
        self.protect(left, self.ast[right].may_assign, span)
    }

    /// Applies an operator, leaving the result in `first` unless it is a constant.
    pub fn binary(
        &mut self,
        first: u32,
        op: BinaryOp,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Typed {
        let Some(domain) = self.domain(op, left, right, span) else { return self.unknown() };
        if let (Some(left), Some(right)) = (self.foldable(left), self.foldable(right))
            && let Ok(folded) = value::binary(op, left, right, self.file.scope)
        {
            return self.constant(folded);
        }
        let (left, right) = (left.operand, right.operand);
        self.produce(first, domain.result(op), span, |dst| Op::Binary { op, dst, left, right })
    }

    pub fn domain(
        &mut self,
        op: BinaryOp,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Option<Domain> {
        let domain = Domain::of(op, left.ty, right.ty);
        if domain.is_none() {
            self.error(span, Domain::mismatch(op, left.ty, right.ty, self.file.scope.symbols()));
        }
        domain
    }

    fn logic(&mut self, id: ExprId) -> Typed {
        let (first, span) = (self.top, self.ast[id].span);
        let (is_false, end) = (self.label(), self.label());
        self.branch(id, false, is_false);
        let truth = self.constant(Value::Bool(true));
        self.put_in(first, truth, span);
        self.jump(end, span);
        self.bind(is_false);
        let falsehood = self.constant(Value::Bool(false));
        let result = self.put_in(first, falsehood, span);
        self.bind(end);
        result
    }

    /// `a ? b : c ? d : …` leans right, and is walked without recursion too.
    fn conditional_chain(&mut self, mut id: ExprId) -> Typed {
        let (first, end) = (self.top, self.label());
        let mut common = None;
        let mut arm = |it: &mut Self, id: ExprId| {
            let value = it.expression(id);
            it.put_in(first, value, it.ast[id].span);
            common =
                Some(if common.is_none_or(|ty| ty == value.ty) { value.ty } else { Type::Any });
        };
        while let ExprKind::Conditional { condition, then, otherwise } = self.ast[id].kind {
            let next = self.label();
            self.branch(condition, false, next);
            arm(self, then);
            self.jump(end, self.ast[id].span);
            self.bind(next);
            self.top = first;
            id = otherwise;
        }
        arm(self, id);
        self.bind(end);
        Typed { operand: Operand::Take(first), ty: common.unwrap_or(Type::Any) }
    }

    fn cast(&mut self, ty: Type, args: ExprList, span: Span) -> Typed {
        match (ty, &self.ast[args]) {
            (Type::Vector, [_, _, _]) => self.vector(args, span),
            (Type::Vector, []) => self.constant(Value::Vector(Vec3::ZERO)),
            (Type::Void | Type::Table, _) => {
                self.error(span, format!("there is no cast to {}", self.described(ty)))
            }
            (_, &[arg]) => {
                let value = self.expression(arg);
                self.convert(value, ty, span)
            }
            (Type::Vector, _) => self.error(span, "vector3f(x, y, z) takes three numbers"),
            _ => self.error(span, "a cast takes one value"),
        }
    }

    fn vector(&mut self, args: ExprList, span: Span) -> Typed {
        let first = self.top;
        let axes = self.values(args, Type::Float);
        if let [Some(&Value::Float(x)), Some(&Value::Float(y)), Some(&Value::Float(z))] =
            [0, 1, 2].map(|axis| self.constant_value(axes[axis]))
        {
            self.top = first;
            return self.constant(Value::Vector(Vec3::new(x, y, z)));
        }
        let axes = self.operands(&axes);
        self.produce(first, Type::Vector, span, |dst| Op::MakeVector { dst, axes })
    }

    /// Jumps to `to` if the condition is `when`, and otherwise falls through.
    pub fn branch(&mut self, id: ExprId, when: bool, to: Label) {
        let (first, Expr { kind, span, .. }) = (self.top, self.ast[id]);
        match kind {
            ExprKind::Unary(UnaryOp::Not, inner) => {
                self.nested(span, |it| it.branch(inner, !when, to));
            }
            ExprKind::Logic(op, ..) => {
                _ = self.nested(span, |it| it.branch_chain(id, op, when, to))
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let value = self.expression(left);
                let left = self.left_operand(op, (left, value), right, span);
                let right = self.expression(right);
                self.domain(op, left, right, span);
                let (left, right) = (left.operand, right.operand);
                self.emit(Op::JumpCompare { op, left, right, when, to: to.0 }, span);
            }
            _ => {
                let value = self.expression(id);
                let value = self.check_conversion(value, Type::Bool, span);
                match self.constant_value(value) {
                    Some(Value::Bool(truth)) if *truth == when => self.jump(to, span),
                    Some(Value::Bool(_)) => {}
                    _ => self.emit(Op::JumpIf { condition: value.operand, when, to: to.0 }, span),
                }
            }
        }
        self.top = first;
    }

    fn branch_chain(&mut self, mut id: ExprId, op: LogicOp, when: bool, to: Label) {
        let mut later = SmallVec::<[_; 4]>::new();
        while let ExprKind::Logic(same, left, right) = self.ast[id].kind
            && same == op
        {
            later.push(right);
            id = left;
        }
        // The value that settles the chain at once: true for `||`.
        let decisive = op == LogicOp::Or;
        let end = self.label();
        while let Some(next) = later.pop() {
            self.branch(id, decisive, if decisive == when { to } else { end });
            id = next;
        }
        self.branch(id, when, to);
        self.bind(end);
    }
}
