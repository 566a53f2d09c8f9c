//! What the grammar's actions call to build the tree.

use super::ast::*;
use super::parser::{Recovery, report};
use super::{Diagnostics, Span, Type, lexer};

pub struct Builder<'a> {
    pub ast: Ast,
    pub diagnostics: &'a mut Diagnostics,
}

impl Builder<'_> {
    pub fn expr(&mut self, start: u32, kind: ExprKind, end: u32) -> ExprId {
        let one = |id: ExprId| self.ast[id].may_assign;
        let any = |list: ExprList| self.ast[list].iter().copied().any(one);
        let may_assign = match kind {
            ExprKind::Assign { .. } | ExprKind::Step { .. } => true,
            // A method may change the vector that it is called on.
            ExprKind::Call(callee, args) => {
                matches!(self.ast[callee].kind, ExprKind::Member(receiver, _)
                    if matches!(self.ast[receiver].kind, ExprKind::Name(_)))
                    || one(callee)
                    || any(args)
            }
            ExprKind::Unary(_, inner) | ExprKind::Member(inner, _) => one(inner),
            ExprKind::Binary(_, left, right) | ExprKind::Logic(_, left, right) => {
                one(left) || one(right)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                one(condition) || one(then) || one(otherwise)
            }
            ExprKind::List(items) | ExprKind::Cast(_, items) => any(items),
            ExprKind::Index(container, keys) => one(container) || any(keys),
            ExprKind::ScopedCall { receiver, args, .. } => receiver.is_some_and(one) || any(args),
            ExprKind::Create { name, .. } => name.is_some_and(one),
            _ => false,
        };
        self.ast.exprs.push(Expr { kind, span: Span::new(start, end), may_assign });
        ExprId(self.ast.exprs.len() as u32 - 1)
    }

    pub fn list(&mut self, items: &[ExprId]) -> ExprList {
        let start = self.ast.expr_lists.len() as u32;
        self.ast.expr_lists.extend_from_slice(items);
        ExprList(start, start + items.len() as u32)
    }

    pub fn text(&mut self, start: u32, end: u32) -> TextId {
        self.ast.texts.push(lexer::unquote(Span::new(start, end), self.diagnostics));
        TextId(self.ast.texts.len() as u32 - 1)
    }

    pub fn stmt(&mut self, start: u32, kind: StmtKind, end: u32) -> StmtId {
        self.ast.stmts.push(Stmt { kind, span: Span::new(start, end) });
        StmtId(self.ast.stmts.len() as u32 - 1)
    }

    /// Variables count as globals until the function around them, if any, is complete.
    pub fn loop_variable(&mut self, name: Name, ty: TypeExpr) -> LoopVariable {
        self.ast.globals.push(Variable { name, ty, is_const: false, value: None });
        LoopVariable { name, ty: Some(ty) }
    }

    pub fn declare(&mut self, ty: TypeExpr, is_const: bool, items: Vec<Declarator>) -> StmtKind {
        for &Declarator { target, value } in &items {
            let Expr { kind, span, .. } = self.ast[self.ast.declared(target)];
            if let ExprKind::Name(symbol) = kind {
                let name = Name { symbol, span };
                self.ast.globals.push(Variable { name, ty, is_const, value });
            }
        }
        StmtKind::Declare { ty, is_const, declarators: items }
    }

    #[expect(clippy::boxed_local, reason = "the box keeps the parser's stack entries small")]
    pub fn function(&mut self, mut function: Box<Function>, end: u32) -> StmtKind {
        function.span.end = end;
        function.locals = self.take_variables_from(function.span.start);
        self.ast.functions.push(*function);
        StmtKind::Function(self.ast.functions.len() - 1)
    }

    pub fn class(&mut self, class: Class) -> StmtKind {
        self.ast.classes.push(class);
        StmtKind::Class(self.ast.classes.len() - 1)
    }

    /// Reports a syntax error, and stands in for the text that was skipped to get past it.
    pub fn recover(&mut self, start: u32, recovery: Recovery, end: u32) -> StmtId {
        report(recovery.error, self.diagnostics);
        self.take_variables_from(start);
        self.ast.skipped.push(Span::new(start.min(end), end));
        self.stmt(start, StmtKind::Empty, end)
    }

    fn take_variables_from(&mut self, offset: u32) -> Vec<Variable> {
        let variables = self.ast.globals.iter().rev();
        let count = variables.take_while(|variable| variable.name.span.start >= offset).count();
        self.ast.globals.split_off(self.ast.globals.len() - count)
    }
}

pub fn type_expr(start: u32, ty: Type, size: Option<ExprId>, end: u32) -> TypeExpr {
    TypeExpr { ty, size, span: Span::new(start, end) }
}

/// A function with only its signature filled in.
pub fn signature(result: TypeExpr, name: Name, params: Vec<Variable>) -> Function {
    Function {
        result,
        namespace: None,
        name,
        event_target: None,
        params,
        parents: Vec::new(),
        body: None,
        is_interface: false,
        locals: Vec::new(),
        span: result.span,
    }
}
