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
        let (mut may_assign, mut has_effects) = match kind {
            ExprKind::Assign { .. } | ExprKind::Step { .. } => (true, true),
            // A method may change the vector that it is called on.
            ExprKind::Call(callee, _)
                if let ExprKind::Member(receiver, _) = self.ast[callee].kind =>
            {
                (matches!(self.ast[receiver].kind, ExprKind::Name(_)), true)
            }
            ExprKind::Call(..) | ExprKind::ScopedCall { .. } | ExprKind::Create { .. } => {
                (false, true)
            }
            _ => (false, false),
        };
        let none = ExprList::default();
        let (parts, list) = match kind {
            ExprKind::Unary(_, one) | ExprKind::Member(one, _) => ([Some(one), None, None], none),
            ExprKind::Binary(_, left, right) | ExprKind::Logic(_, left, right) => {
                ([Some(left), Some(right), None], none)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                ([condition, then, otherwise].map(Some), none)
            }
            ExprKind::List(list) | ExprKind::Cast(_, list) => ([None; 3], list),
            ExprKind::Index(first, list) | ExprKind::Call(first, list) => {
                ([Some(first), None, None], list)
            }
            ExprKind::ScopedCall { receiver, args, .. } => ([receiver, None, None], args),
            ExprKind::Create { name, .. } => ([name, None, None], none),
            _ => ([None; 3], none),
        };
        for &part in parts.iter().flatten().chain(&self.ast[list]) {
            may_assign |= self.ast[part].may_assign;
            has_effects |= self.ast[part].has_effects;
        }
        self.ast.exprs.push(Expr { kind, span: Span::new(start, end), may_assign, has_effects });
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
