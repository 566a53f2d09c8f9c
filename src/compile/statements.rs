//! Statements.

use super::emitter::{Breakable, Emitter, Label, Typed};
use super::places::Path;
use super::{Op, Operand};
use crate::syntax::ast::{BinaryOp, ExprId, ExprList, LoopVariable, Stmt, StmtId, StmtKind};
use crate::syntax::{Span, Type, sym};

impl Emitter<'_, '_> {
    pub fn statement(&mut self, id: StmtId) {
        let (first, &Stmt { ref kind, span }) = (self.top, &self.ast[id]);
        if kind.runs() {
            self.add_stop(span, false);
        }
        match *kind {
            _ if self.file.must_stop() => {}
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.effect(expr),
            StmtKind::Declare { ty, is_const, ref declarators } => {
                declarators.iter().for_each(|&declarator| self.declare(ty, is_const, declarator));
            }
            StmtKind::Break | StmtKind::Continue => {
                self.leave(matches!(kind, StmtKind::Break), span)
            }
            StmtKind::Return(value) => self.return_statement(value, span),
            StmtKind::Destroy(object) => self.destroy(object, span),
            StmtKind::Label(_) => _ = self.error(span, "a label belongs directly inside a switch"),
            StmtKind::Include(_) | StmtKind::Function(_) | StmtKind::Class(_) => {
                self.error(
                    span,
                    "a function, a class or an include belongs at file level; is a `}` missing?",
                );
            }
            _ => _ = self.nested(span, |it| it.compound_statement(id)),
        }
        self.top = first;
    }

    fn compound_statement(&mut self, id: StmtId) {
        let span = self.ast[id].span;
        match self.ast[id].kind {
            StmtKind::If { .. } => self.if_chain(id),
            StmtKind::Loop { init, condition, steps, body } => {
                init.into_iter().for_each(|init| self.body(init));
                let (start, exit) = (self.label(), self.label());
                // The test is compiled twice, so that each turn of the loop takes one jump.
                condition.into_iter().for_each(|condition| self.branch(condition, false, exit));
                self.loop_body(start, exit, span, body, |_| {});
                self.loop_end(start, exit, steps, condition, span);
            }
            StmtKind::DoWhile { body, condition } => {
                let (start, exit) = (self.label(), self.label());
                self.loop_body(start, exit, span, body, |_| {});
                self.loop_end(start, exit, ExprList::default(), Some(condition), span);
            }
            StmtKind::Foreach { key, item, collection, body } => {
                self.foreach(key, item, collection, body, span);
            }
            StmtKind::Switch { subject, ref body } => self.switch(subject, body, span),
            _ => self.body(id),
        }
    }

    /// A statement's own block, which does not count as another level of nesting.
    pub fn body(&mut self, id: StmtId) {
        match &self.ast[id].kind {
            StmtKind::Block(statements) => statements.iter().for_each(|&it| self.statement(it)),
            _ => self.statement(id),
        }
    }

    /// Compiles code that may not run, and so declares nothing for certain.
    fn perhaps(&mut self, compile: impl FnOnce(&mut Self)) {
        let declared = self.declared_count();
        compile(self);
        self.forget_declared(declared);
    }

    fn if_chain(&mut self, id: StmtId) {
        let (end, mut rest) = (self.label(), Some(id));
        while let Some(id) = rest
            && let StmtKind::If { condition, then, otherwise } = self.ast[id].kind
        {
            let next = self.label();
            self.branch(condition, false, next);
            self.perhaps(|it| it.body(then));
            if otherwise.is_some() {
                self.jump(end, self.end_of(then));
            }
            self.bind(next);
            rest = otherwise;
            if let Some(Stmt { kind: StmtKind::If { .. }, span }) = rest.map(|id| &self.ast[id]) {
                self.add_stop(*span, false);
            }
        }
        rest.into_iter().for_each(|last| self.perhaps(|it| it.body(last)));
        self.bind(end);
    }

    /// The last character of a statement, which is where a debugger shows the way out of it.
    pub fn end_of(&self, id: StmtId) -> Span {
        let Span { start, end } = self.ast[id].span;
        Span::new(end.saturating_sub(1).max(start), end.max(start))
    }

    fn loop_body(
        &mut self,
        start: Label,
        exit: Label,
        span: Span,
        body: StmtId,
        before_body: impl FnOnce(&mut Self),
    ) {
        let next = self.label();
        self.bind(start);
        self.emit(Op::Loop, span);
        self.breakables.push(Breakable { exit, next: Some(next) });
        self.perhaps(|it| {
            before_body(it);
            it.body(body);
        });
        self.breakables.pop();
        self.bind(next);
    }

    fn loop_end(
        &mut self,
        start: Label,
        exit: Label,
        steps: ExprList,
        test: Option<ExprId>,
        span: Span,
    ) {
        let first = self.ast[steps].first().copied().or(test);
        self.add_stop(first.map_or(span, |id| self.ast[id].span), true);
        self.ast[steps].iter().for_each(|&step| self.effect(step));
        match test {
            Some(test) => self.branch(test, true, start),
            None => self.jump(start, span),
        }
        self.bind(exit);
    }

    fn foreach(
        &mut self,
        key: Option<LoopVariable>,
        item: LoopVariable,
        collection: ExprId,
        body: StmtId,
        span: Span,
    ) {
        let (state, head) = (self.top, self.ast[collection].span);
        let Typed { operand: src, ty } = self.expression(collection);
        if !matches!(ty, Type::Any | Type::Array(_) | Type::Table | Type::Object | Type::Int) {
            let walked = self.described(ty);
            self.error(head, format!("foreach walks an array, a hashtable or a set, not {walked}"));
        }
        self.produce(state, ty, head, |state| Op::Walk { state, src });
        self.temporary();
        let (start, exit) = (self.label(), self.label());
        self.loop_body(start, exit, span, body, |it| {
            it.emit(Op::Next { state, with_key: key.is_some(), exit: exit.0 }, head);
            let (item_slot, key_slot) = (it.temporary(), it.temporary());
            key.into_iter().for_each(|key| it.set_loop_variable(key, key_slot, Type::Any));
            it.set_loop_variable(item, item_slot, ty.element().unwrap_or(Type::Any));
            it.top = item_slot;
        });
        self.loop_end(start, exit, ExprList::default(), None, span);
        self.emit(Op::Release { slot: state + 1 }, span);
        self.emit(Op::Release { slot: state }, span);
    }

    fn set_loop_variable(&mut self, variable: LoopVariable, slot: u32, ty: Type) {
        let (name, is_declared) = (variable.name, variable.ty.is_some());
        variable.ty.into_iter().for_each(|ty| self.file.check_type(ty));
        let value = Typed { operand: Operand::Take(slot), ty };
        match self.locals.get_mut(&name.symbol).filter(|_| is_declared) {
            Some(local) => {
                (local.is_visible, local.is_const) = (true, false);
                let (dst, ty) = (local.slot, local.ty);
                let src = self.check_conversion(value, ty, name.span).operand;
                self.bind_local(dst, src, ty, name.span);
            }
            None => match self.variable_place(name.symbol) {
                Some(place) => {
                    self.check_variable_not_const(name, 0);
                    self.write(place, value, name.span);
                }
                None => _ = self.unknown_name(name.symbol, name.span),
            },
        }
    }

    fn switch(&mut self, subject: ExprId, body: &[StmtId], span: Span) {
        let first = self.top;
        let labels = body.iter().filter_map(|&id| match self.ast[id].kind {
            StmtKind::Label(case) => Some((case, self.ast[id].span)),
            _ => None,
        });
        let labels: Vec<_> = labels.collect();
        let may_assign =
            labels.iter().any(|(case, _)| case.is_some_and(|it| self.ast[it].may_assign));
        let value = self.expression(subject);
        let value = self.protect(value, may_assign, span);
        let left = Path::new(false, false).hold(value);
        let (exit, above_subject) = (self.label(), self.top);
        let (mut targets, mut default) = (Vec::new(), None);
        for (case, span) in labels {
            let to = self.label();
            targets.push(to);
            if let Some(case) = case {
                let (op, right) = (BinaryOp::Equal, self.expression(case));
                self.domain(op, left, right, span);
                let (left, right) = (left.operand, right.operand);
                self.emit(Op::JumpCompare { op, left, right, when: true, to: to.0 }, span);
                self.top = above_subject;
            } else if default.replace(to).is_some() {
                self.error(span, "this switch already has a `default`");
            }
        }
        self.discard(value, span);
        self.jump(default.unwrap_or(exit), span);
        self.top = first;
        self.breakables.push(Breakable { exit, next: None });
        let (declared, mut targets) = (self.declared_count(), targets.into_iter());
        for &id in body {
            if let StmtKind::Label(_) = self.ast[id].kind {
                self.forget_declared(declared);
                targets.next().into_iter().for_each(|target| self.bind(target));
                self.discard(value, self.ast[id].span);
            } else {
                self.statement(id);
            }
        }
        self.forget_declared(declared);
        self.breakables.pop();
        self.bind(exit);
    }

    fn leave(&mut self, is_break: bool, span: Span) {
        let target = |open: &Breakable| if is_break { Some(open.exit) } else { open.next };
        match self.breakables.iter().rev().find_map(target) {
            Some(label) => self.jump(label, span),
            None if is_break => _ = self.error(span, "`break` belongs in a loop or a switch"),
            None => _ = self.error(span, "`continue` belongs in a loop"),
        }
    }

    /// Without a value, it returns the default of the function's type.
    pub fn return_statement(&mut self, value: Option<ExprId>, span: Span) {
        let ty = self.code.signature.result;
        let result = match value {
            None => self.default_of(ty, span),
            Some(id) if matches!(ty, Type::Void | Type::Any) => {
                if !self.is_top_level {
                    self.file
                        .diagnostics
                        .warning(span, "a void function should not return a value");
                }
                self.code.signature.result = Type::Any;
                self.expression(id)
            }
            Some(id) => {
                let result = self.expression_for(id, ty);
                let result = self.convert(result, ty, self.ast[id].span);
                if self.code.created_locals.is_some() { self.snapshot(id, result) } else { result }
            }
        };
        self.return_value(result, span);
    }

    pub fn return_value(&mut self, result: Typed, span: Span) {
        if self.code.created_locals.is_some() {
            self.emit(Op::DestroyLocals, span);
        }
        if let Some(array) = self.final_values {
            (0..array)
                .for_each(|slot| self.emit(Op::Append { array, src: Operand::Slot(slot) }, span));
        }
        self.emit(Op::Return { src: result.operand }, span);
    }

    fn destroy(&mut self, object: ExprId, span: Span) {
        let base = self.top;
        let src = self.expression_for(object, Type::Object).operand;
        self.code.frame_size = self.code.frame_size.max(base + 2);
        self.emit(Op::Destroy { base, src }, span);
        self.emit(Op::Destroyed { base }, span);
    }

    /// `include("path");` is a call of `Include` when it runs.
    pub fn include(&mut self, path: &str, span: Span) {
        self.add_stop(span, false);
        let (base, path) = (self.top, self.text(path, span));
        let (name, args) = (sym::INCLUDE, self.operands(&[path]));
        let result = self.produce(base, Type::Any, span, |base| Op::Call { base, name, args });
        self.discard(result, span);
        self.top = base;
    }
}
