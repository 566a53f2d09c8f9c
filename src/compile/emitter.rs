//! The state of one function being compiled: its slots, its labels and the code so far.

use foldhash::HashMap;

use super::file::FileCompiler;
use super::{Code, Op, Operand, Pc, Slot, Stop};
use crate::syntax::ast::{Ast, Expr, ExprId, ExprKind, MAX_NESTING, Variable};
use crate::syntax::{Span, Symbol, Type, stack, sym};
use crate::value::{self, Value, can_convert, mismatch};

/// A compiled expression: where its value is, and what is known of its type.
#[derive(Clone, Copy)]
pub struct Typed {
    pub operand: Operand,
    pub ty: Type,
}

/// A jump target. Jumps hold its number until the function is finished.
#[derive(Clone, Copy)]
pub struct Label(pub Pc);

/// A loop or a switch that is open.
pub struct Breakable {
    pub exit: Label,
    pub next: Option<Label>,
}

#[derive(Clone, Copy)]
pub struct Local {
    pub slot: Slot,
    pub ty: Type,
    pub is_const: bool,
    /// False until the compiler has passed its declaration.
    pub is_visible: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Readiness {
    /// Its declaration may not have run when the code being compiled does.
    Unsure,
    Declared,
    Defaulted,
}

pub struct Emitter<'f, 'a> {
    pub file: &'f mut FileCompiler<'a>,
    pub ast: &'a Ast,
    pub code: Code,
    pub locals: HashMap<Symbol, Local>,
    pub breakables: Vec<Breakable>,
    /// The first free temporary.
    pub top: Slot,
    /// Whether declarations here are of globals.
    pub is_top_level: bool,
    /// Whether a `const` global stands for its value, as it does in a parameter's default.
    pub inlines_constants: bool,
    /// The last parameter, if it is a list that takes the others' final values.
    pub final_values: Option<Slot>,
    depth: usize,
    labels: Vec<Pc>,
    readiness: Vec<Readiness>,
    /// The locals that are `Declared`, innermost last.
    declared: Vec<Slot>,
}

impl<'f, 'a> Emitter<'f, 'a> {
    /// Starts on `code`, which has its parameters, and gives each of `variables` a slot.
    pub fn new(file: &'f mut FileCompiler<'a>, code: Code, variables: &[Variable]) -> Self {
        let local = |slot, ty, is_visible| Local { slot, ty, is_const: false, is_visible };
        let params = (0..).zip(&code.locals);
        let mut emitter = Emitter {
            ast: file.ast,
            file,
            locals: params.map(|(slot, &(name, ty))| (name, local(slot, ty, true))).collect(),
            breakables: Vec::new(),
            top: code.locals.len() as Slot,
            is_top_level: false,
            inlines_constants: false,
            final_values: None,
            depth: 0,
            labels: Vec::new(),
            readiness: vec![Readiness::Defaulted; code.locals.len()],
            declared: Vec::new(),
            code,
        };
        for &Variable { name, ty, .. } in variables {
            match emitter.locals.get(&name.symbol) {
                Some(&Local { ty: first, .. }) => emitter.file.check_same_type(name, first, ty.ty),
                None => {
                    let slot = emitter.add_local(name.symbol, ty.ty);
                    emitter.locals.insert(name.symbol, local(slot, ty.ty, false));
                }
            }
        }
        emitter
    }

    /// Adds the list that `create_local` fills.
    pub fn allow_create_local(&mut self) {
        let slot = self.add_local(sym::NONE, Type::Object.array());
        self.code.created_locals = Some(slot);
        self.note_read(slot);
    }

    fn add_local(&mut self, name: Symbol, ty: Type) -> Slot {
        self.code.locals.push((name, ty));
        self.readiness.push(Readiness::Unsure);
        self.temporary()
    }

    pub fn finish(mut self) -> Code {
        for target in self.code.ops.iter_mut().filter_map(Op::target_mut) {
            *target = self.labels[*target as usize];
        }
        if !self.file.diagnostics.has_errors() && !self.code.is_well_formed() {
            self.error(self.code.span, "internal error: the compiler made unsound bytecode");
        }
        self.code
    }

    pub fn emit(&mut self, op: Op, span: Span) {
        self.code.push(op, span);
    }

    /// Lets a debugger stop at the next operation.
    pub fn add_stop(&mut self, span: Span, is_between_turns: bool) {
        let pc = self.code.ops.len() as Pc;
        self.code.stops.push(Stop { pc, offset: span.start, is_between_turns });
    }

    pub fn temporary(&mut self) -> Slot {
        self.top += 1;
        self.code.frame_size = self.code.frame_size.max(self.top);
        self.top - 1
    }

    /// Emits an operation whose result replaces the temporaries from `first` up.
    pub fn produce(
        &mut self,
        first: Slot,
        ty: Type,
        span: Span,
        op: impl FnOnce(Slot) -> Op,
    ) -> Typed {
        self.top = first;
        let dst = self.temporary();
        self.emit(op(dst), span);
        Typed { operand: Operand::Take(dst), ty }
    }

    /// Moves a value into the temporary `dst`, which becomes the topmost.
    pub fn put_in(&mut self, dst: Slot, value: Typed, span: Span) -> Typed {
        if value.operand == Operand::Take(dst) {
            self.top = dst + 1;
            return value;
        }
        self.produce(dst, value.ty, span, |dst| Op::Move { dst, src: value.operand })
    }

    /// Copies a local's value aside if code that runs before it is used may change the local.
    pub fn protect(&mut self, value: Typed, may_change: bool, span: Span) -> Typed {
        match value.operand {
            Operand::Slot(slot) if may_change && !self.is_self(slot) => {
                self.put_in(self.top, value, span)
            }
            _ => value,
        }
    }

    /// Copies what may be a struct in a variable, since code with effects runs before it is used.
    pub fn snapshot(&mut self, id: ExprId, value: Typed) -> Typed {
        let Expr { kind, span, .. } = self.ast[id];
        let is_fresh =
            matches!(kind, ExprKind::Call(..) | ExprKind::Binary(..) | ExprKind::Unary(..));
        let first = match value.operand {
            _ if is_fresh || !matches!(value.ty, Type::Struct(_) | Type::Any) => return value,
            Operand::Constant(_) => return value,
            Operand::Take(slot) => slot,
            Operand::Slot(_) => self.top,
        };
        self.produce(first, value.ty, span, |dst| Op::Snapshot { dst, src: value.operand })
    }

    pub fn is_self(&self, slot: Slot) -> bool {
        slot == 0 && self.code.signature.is_method
    }

    /// Drops a value that nothing uses.
    pub fn discard(&mut self, value: Typed, span: Span) {
        if let Operand::Take(slot) = value.operand {
            self.emit(Op::Release { slot }, span);
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Pc::MAX);
        Label(self.labels.len() as Pc - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.code.ops.len() as Pc;
    }

    pub fn jump(&mut self, label: Label, span: Span) {
        self.emit(Op::Jump { to: label.0 }, span);
    }

    pub fn constant(&mut self, value: Value) -> Typed {
        Typed { ty: value.ty(), operand: self.code.add_constant(value) }
    }

    pub fn constant_value(&self, value: Typed) -> Option<&Value> {
        match value.operand {
            Operand::Constant(index) if value.ty != Type::Any => {
                Some(&self.code.constants[index as usize])
            }
            _ => None,
        }
    }

    /// The default of a type.
    pub fn default_of(&mut self, ty: Type, span: Span) -> Typed {
        match Value::zero(ty, self.file.scope.heap()) {
            Ok(zero) if !ty.is_container() => self.constant(zero),
            _ => self.produce(self.top, ty, span, |dst| Op::Default { dst, ty }),
        }
    }

    /// Checks that a value can convert, and converts it now if it is a simple constant.
    pub fn check_conversion(&mut self, value: Typed, ty: Type, span: Span) -> Typed {
        if value.ty == ty || ty == Type::Any {
            return value;
        }
        let constant = self.constant_value(value).cloned();
        let is_null = value.ty == Type::Object && constant.is_some();
        if !(can_convert(value.ty, ty) || is_null && matches!(ty, Type::Function | Type::Ripple)) {
            return self.error(span, mismatch(value.ty, ty, self.file.scope.symbols()));
        }
        // Ids, names of functions and whether one is callable can change before this runs.
        let is_stable = |constant: &Value| match ty {
            Type::Object => matches!(constant, Value::Int(0)),
            Type::Function | Type::Bool if !is_null => value.ty.is_word(),
            _ => !ty.is_container(),
        };
        match constant.filter(is_stable).map(|it| value::convert(it, ty, self.file.scope)) {
            Some(Ok(converted)) => self.constant(converted),
            _ => value,
        }
    }

    /// Converts a value that is the topmost temporary, or in none.
    pub fn convert(&mut self, value: Typed, ty: Type, span: Span) -> Typed {
        let Typed { operand: src, ty: from } = self.check_conversion(value, ty, span);
        let first = if let Operand::Take(slot) = src { slot } else { self.top };
        match from == ty || ty == Type::Any {
            true => Typed { operand: src, ty: from },
            false => self.produce(first, ty, span, |dst| Op::Convert { dst, src, ty }),
        }
    }

    /// Reports a mistake, and returns a value that causes no further ones.
    pub fn error(&mut self, span: Span, message: impl Into<String>) -> Typed {
        self.file.diagnostics.error(span, message);
        self.unknown()
    }

    pub fn unknown(&mut self) -> Typed {
        Typed { ty: Type::Any, ..self.constant(Value::Void) }
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        &self.file.scope.symbols()[symbol]
    }

    pub fn described(&self, ty: Type) -> String {
        ty.described(self.file.scope.symbols())
    }

    /// Compiles something one level deeper, unless that passes the limit.
    #[inline]
    pub fn nested<T>(&mut self, span: Span, compile: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTING {
            self.report_nesting(span);
            return None;
        }
        self.depth += 1;
        let result = stack::with_room(self.depth, || compile(self));
        self.depth -= 1;
        Some(result)
    }

    #[cold]
    fn report_nesting(&mut self, span: Span) {
        if !std::mem::replace(&mut self.file.is_too_deep, true) {
            self.error(span, format!("this nests deeper than the limit of {MAX_NESTING}"));
        }
    }

    pub fn mark_declared(&mut self, slot: Slot) {
        if self.readiness[slot as usize] == Readiness::Unsure {
            self.readiness[slot as usize] = Readiness::Declared;
            self.declared.push(slot);
        }
    }

    pub fn note_read(&mut self, slot: Slot) {
        if self.readiness[slot as usize] == Readiness::Unsure {
            self.readiness[slot as usize] = Readiness::Defaulted;
            self.code.defaulted.push(slot);
        }
    }

    /// A mark to pass to [`Self::forget_declared`] after code that may be skipped.
    pub fn declared_count(&self) -> usize {
        self.declared.len()
    }

    pub fn forget_declared(&mut self, count: usize) {
        for slot in self.declared.drain(count..) {
            self.readiness[slot as usize] = Readiness::Unsure;
        }
    }
}
