//! Declarations of variables, members and table entries.

use super::emitter::{Emitter, Typed};
use super::places::{Holder, Path, Place};
use super::{Op, Operand};
use crate::syntax::ast::{Declarator, Expr, ExprId, ExprKind, TypeExpr};
use crate::syntax::{Span, Symbol, Type};

impl Emitter<'_, '_> {
    pub fn declare(&mut self, ty: TypeExpr, is_const: bool, declarator: Declarator) {
        let (first, target) = (self.top, self.ast.declared(declarator.target));
        let Expr { kind, span, .. } = self.ast[target];
        self.file.check_type(ty);
        match kind {
            ExprKind::Name(name) if self.is_top_level => {
                self.declare_global(name, ty, declarator.value, span);
            }
            ExprKind::Name(name) => self.declare_local(name, ty, is_const, declarator.value, span),
            _ if is_const => _ = self.error(span, "only a variable can be const"),
            ExprKind::Member(..) | ExprKind::Index(..) => {
                self.declare_part(target, ty, declarator.value);
            }
            _ => _ = self.error(span, "expected a name, a member or a table entry to declare"),
        }
        if is_const && declarator.value.is_none() && target == declarator.target {
            self.error(span, "a const needs a value");
        }
        self.top = first;
        if target != declarator.target {
            self.effect(declarator.target);
        }
    }

    /// The value that a declaration starts with: its initialiser or default, at its first size.
    pub fn initial_value(&mut self, ty: TypeExpr, value: Option<ExprId>, span: Span) -> Typed {
        let first = self.top;
        let value = match value {
            Some(id) => self.expression_for(id, ty.ty),
            None => self.default_of(ty.ty, span),
        };
        let Some(size) = ty.size else { return self.convert(value, ty.ty, span) };
        let (src, ty) = (value.operand, ty.ty);
        let array = self.produce(first, ty, span, |dst| Op::Copy { dst, src, ty });
        let size_operand = self.expression_for(size, Type::Int).operand;
        self.emit(Op::Grow { array: first, size: size_operand }, self.ast[size].span);
        self.top = first + 1;
        array
    }

    fn declare_global(&mut self, name: Symbol, ty: TypeExpr, value: Option<ExprId>, span: Span) {
        let Some(global) = self.file.global(name).map(|global| global.index) else { return };
        if value.is_some() {
            let src = self.initial_value(ty, value, span).operand;
            self.emit(Op::SetGlobal { global, src }, span);
        } else if let Some(size) = ty.size {
            let size = self.expression_for(size, Type::Int).operand;
            self.emit(Op::SizeGlobal { global, size }, span);
        }
    }

    fn declare_local(
        &mut self,
        name: Symbol,
        ty: TypeExpr,
        is_const: bool,
        value: Option<ExprId>,
        span: Span,
    ) {
        let Some(local) = self.locals.get_mut(&name) else { return };
        (local.is_visible, local.is_const) = (true, is_const);
        let dst = local.slot;
        let src = match value {
            Some(id) if ty.size.is_none() => self.expression_for(id, ty.ty),
            _ => self.initial_value(ty, value, span),
        };
        self.bind_local(dst, src.operand, ty.ty, value.map_or(span, |id| self.ast[id].span));
    }

    /// Makes a local a new variable with this value.
    pub fn bind_local(&mut self, dst: u32, src: Operand, ty: Type, span: Span) {
        match ty.is_container() {
            true => self.emit(Op::Copy { dst, src, ty }, span),
            false => self.emit(Op::Convert { dst, src, ty }, span),
        }
        self.mark_declared(dst);
    }

    fn declare_part(&mut self, target: ExprId, ty: TypeExpr, value: Option<ExprId>) {
        let Expr { kind, span, may_assign, .. } = self.ast[target];
        if let ExprKind::Index(inner, keys) = kind
            && let ExprKind::Name(name) = self.ast[inner].kind
            && self.variable_type(name) != Some(Type::Table)
            && let &[size] = &self.ast[keys]
        {
            let text = |span| self.file.diagnostics.source().slice(span);
            let (ty, size, name) = (text(ty.span), text(self.ast[size].span), self.name(name));
            let message =
                format!("`{name}` is no hashtable; for an array, write `{ty}[{size}] {name};`");
            self.error(span, message);
            return;
        }
        let initial = self.initial_value(ty, value, span);
        let src = self.set_aside(initial, target, may_assign, span).operand;
        let (keep, mut path) = (value.is_none(), Path::new(true, may_assign));
        match self.place(target, &mut path) {
            Some(Place::Member(Holder { value, access, .. }, name))
                if matches!(value.ty, Type::Any | Type::Object | Type::Int) =>
            {
                let (holder, name) = (value.operand, name.symbol);
                self.emit(Op::DeclareMember { holder, name, src, access, keep }, span);
            }
            Some(Place::Index(Holder { value, origin, .. }, keys))
                if matches!(value.ty, Type::Any | Type::Table) =>
            {
                self.emit(
                    Op::DeclareEntry { holder: value.operand, keys, src, origin, keep },
                    span,
                );
            }
            _ => _ = self.error(span, "only an object's member or a table's entry can be declared"),
        }
        self.release(path, span);
    }
}
