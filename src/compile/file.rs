//! Compiles a whole source: its globals, its definitions and its top level.

use foldhash::{HashMap, HashSet};

use super::changes::Changes;
use super::emitter::Emitter;
use super::*;
use crate::syntax::ast::{
    self, Ast, ClassKind, Expr, ExprId, ExprKind, Name, StmtKind, TypeExpr, Variable,
};
use crate::syntax::{Diagnostics, Place, Span, Symbol, SymbolMap, Type, did_you_mean, sym};
use crate::value::Value;

/// How a source is compiled, beyond the usual.
#[derive(Default)]
pub struct Options<'a> {
    /// The files that it includes, whose declarations it can see.
    pub included: &'a [Ast],
    /// For a reload: the version that is in force. Only what has changed since will run.
    pub previous: Option<Previous<'a>>,
    /// Whether the top level returns the value of a final expression, as at a prompt.
    pub returns_value: bool,
    /// Variables that the top level takes as arguments: those of a paused call, `self` first.
    /// The last is a list, to which it appends the others as it returns.
    pub paused_locals: &'a [(Symbol, Type)],
}

/// Compiles a tree. The unit is only sound if `diagnostics` then has no errors.
pub fn compile<'a>(
    ast: &'a Ast,
    scope: &'a mut dyn Scope,
    diagnostics: &'a mut Diagnostics,
    options: &Options,
) -> Unit {
    let mut file = FileCompiler::new(ast, scope, diagnostics);
    file.declare_all(options);
    let mut unit = Unit {
        main: file.top_level(options, None),
        globals: Vec::new(),
        functions: Vec::new(),
        links: Vec::new(),
        interfaces: Vec::new(),
        classes: Vec::new(),
        ripples: Vec::new(),
        migrations: Vec::new(),
        earlier_declarations: Declarations::default(),
    };
    file.definitions(&mut unit);
    if let Some(previous) = options.previous.filter(|_| !file.diagnostics.has_errors()) {
        let changes = Changes::since(previous);
        unit.main = file.top_level(options, Some(&changes));
        unit.links.extend(file.literal_links());
        unit.migrations = file.migrations(previous.ast, previous.source);
        unit.earlier_declarations = changes.declarations;
    }
    unit.globals = file.globals.into_values().collect();
    unit
}

pub struct FileCompiler<'a> {
    pub ast: &'a Ast,
    pub scope: &'a mut dyn Scope,
    pub diagnostics: &'a mut Diagnostics,
    /// Set once nesting has been reported, since one cause would be reported many times over.
    pub is_too_deep: bool,
    globals: SymbolMap<GlobalUse>,
    functions: HashSet<Symbol>,
    structs: HashSet<Symbol>,
    /// Where each `create_local` is.
    local_creates: Vec<u32>,
}

impl<'a> FileCompiler<'a> {
    pub fn new(ast: &'a Ast, scope: &'a mut dyn Scope, diagnostics: &'a mut Diagnostics) -> Self {
        let is_local_create =
            |it: &&Expr| matches!(it.kind, ExprKind::Create { is_local: true, .. });
        let local_creates = ast.exprs().iter().filter(is_local_create).map(|it| it.span.start);
        let mut local_creates: Vec<u32> = local_creates.collect();
        local_creates.sort_unstable();
        FileCompiler {
            ast,
            scope,
            diagnostics,
            globals: SymbolMap::default(),
            functions: HashSet::default(),
            structs: HashSet::default(),
            local_creates,
            is_too_deep: false,
        }
    }

    pub fn global(&mut self, name: Symbol) -> Option<Global> {
        if let Some(known) = self.globals.get(&name) {
            return Some(known.global.clone());
        }
        let global = self.scope.global(name)?;
        self.globals.insert(name, GlobalUse { name, global: global.clone(), declared_at: None });
        Some(global)
    }

    pub fn has_function(&self, name: Symbol) -> bool {
        self.functions.contains(&name) || self.scope.has_function(name)
    }

    pub fn is_struct(&self, name: Symbol) -> bool {
        self.structs.contains(&name) || self.scope.is_struct(name)
    }

    pub fn declared_names(&self) -> impl Iterator<Item = Symbol> {
        self.globals.keys().chain(&self.functions).copied()
    }

    /// Whether a name may have been declared in text that the parser skipped.
    pub fn was_skipped(&self, name: &str) -> bool {
        let source = self.diagnostics.source();
        self.ast.skipped.iter().any(|&span| {
            source
                .slice(span)
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|it| it == name)
        })
    }

    /// Whether the time is up, or the host has interrupted. The unit is then not sound.
    pub fn must_stop(&mut self) -> bool {
        let stop = self.scope.heap().check_stop();
        stop.inspect_err(|error| self.diagnostics.error(Span::default(), error.message())).is_err()
    }

    pub fn place(&self, span: Span) -> Place {
        Place::new(self.diagnostics.source(), span)
    }

    /// Checks a type that something is declared to hold.
    pub fn check_type(&mut self, TypeExpr { ty, span, .. }: TypeExpr) {
        match ty.element().unwrap_or(ty) {
            Type::Void => self.diagnostics.error(span, "nothing can hold a void"),
            Type::Struct(name) if !self.is_struct(name) => {
                let symbols = self.scope.symbols();
                let structs = self.structs.iter().map(|&name| &symbols[name]);
                let known = structs
                    .chain(crate::syntax::KEYWORDS.iter().copied())
                    .take_while(|_| self.diagnostics.wants_hint());
                let name = &symbols[name];
                let mut hint = did_you_mean(name, known);
                if hint.is_empty() {
                    hint += "; an object of any class has the type `object`";
                }
                if !self.ast.skipped.iter().any(|skipped| skipped.start < span.start) {
                    self.diagnostics.error(span, format!("unknown type `{name}`{hint}"));
                }
            }
            _ => {}
        }
    }

    pub fn check_same_type(&mut self, name: Name, first: Type, second: Type) {
        if first != second {
            let symbols = self.scope.symbols();
            let (first, second) = (first.described(symbols), second.described(symbols));
            let text = &symbols[name.symbol];
            let message =
                format!("`{text}` is already {first}, so it cannot be declared as {second}");
            self.diagnostics.error(name.span, message);
        }
    }

    /// Everything that a file declares exists before any of it is compiled.
    fn declare_all(&mut self, options: &Options) {
        for ast in options.included.iter().chain([self.ast]) {
            let is_global = |it: &&ast::Function| it.namespace.is_none() && it.body.is_some();
            self.functions.extend(ast.functions.iter().filter(is_global).map(|it| it.name.symbol));
            let structs = ast.classes.iter().filter(|class| class.kind == ClassKind::Struct);
            self.structs.extend(structs.map(|class| class.name.symbol));
        }
        let is_reload = options.previous.is_some();
        let mut declared: Vec<(Variable, bool)> =
            variables(self.ast).map(|it| (it, true)).collect();
        declared.extend(options.included.iter().flat_map(variables).map(|it| (it, false)));
        for (variable, is_own) in declared {
            self.declare_global(variable, is_own, is_reload);
        }
        for &Variable { name, ty, value, .. } in self.ast.globals.iter().filter(|it| it.is_const) {
            let value = value.and_then(|id| self.constant(id, ty.ty));
            self.globals[&name.symbol].global.value = value;
        }
    }

    fn declare_global(&mut self, variable: Variable, is_own: bool, is_reload: bool) {
        let Variable { name, ty: TypeExpr { ty, .. }, is_const, value } = variable;
        let existing = self.global(name.symbol).filter(|global| !global.is_builtin);
        let is_first = self.globals.get(&name.symbol).is_none_or(|it| it.declared_at.is_none());
        let other_user =
            |global: &Global| self.scope.other_user(global.index, self.diagnostics.source().name());
        let mut global = match existing {
            // A clash with an included file is reported when that file loads.
            Some(_) if !is_own => return,
            Some(global) if is_reload && is_first && other_user(&global).is_none() => {
                Some(Global { is_const, value: None, ..global }).filter(|global| global.ty == ty)
            }
            Some(global) if is_reload && is_first && global.ty != ty => {
                let (text, user) = (&self.scope.symbols()[name.symbol], other_user(&global));
                let user = user.unwrap_or_default();
                let message = format!("cannot change the type of `{text}`: {user} uses it too");
                self.diagnostics.error(name.span, message);
                Some(global)
            }
            Some(global) => {
                self.check_same_type(name, global.ty, ty);
                if global.is_const && !is_const && value.is_some() {
                    let text = &self.scope.symbols()[name.symbol];
                    self.diagnostics
                        .error(name.span, format!("cannot change `{text}`: it is const"));
                }
                Some(global)
            }
            None => None,
        }
        .unwrap_or_else(|| {
            let index = self.scope.reserve_global();
            Global { index, ty, is_const, is_builtin: false, value: None }
        });
        global.is_const |= is_const;
        let first_place = self.globals.get(&name.symbol).and_then(|known| known.declared_at);
        let declared_at = first_place.or(Some(name.span).filter(|_| is_own));
        self.globals.insert(name.symbol, GlobalUse { name: name.symbol, global, declared_at });
    }

    /// The value of an expression as a `ty`, if it can be worked out now.
    pub fn constant(&mut self, id: ExprId, ty: Type) -> Option<Value> {
        // Mistakes are reported when the expression is compiled for its real use.
        let mut muted = Diagnostics::muted(self.diagnostics.source());
        std::mem::swap(self.diagnostics, &mut muted);
        let was_too_deep = self.is_too_deep;
        let code = Code::new(
            FunctionName::default(),
            signature(Vec::new(), ty),
            self.place(Span::default()),
        );
        let mut emitter = Emitter::new(self, code, &[]);
        emitter.inlines_constants = true;
        let value = emitter.expression_for(id, ty);
        let constant = emitter.constant_value(value).cloned();
        std::mem::swap(self.diagnostics, &mut muted);
        self.is_too_deep = was_too_deep;
        constant.filter(|_| !muted.has_errors())
    }

    fn top_level(&mut self, options: &Options, changes: Option<&Changes>) -> Code {
        let param = |&(name, ty)| Param { name, ty, default: None };
        let mut signature = signature(options.paused_locals.iter().map(param).collect(), Type::Any);
        signature.is_method = signature.params.first().is_some_and(|first| first.name == sym::SELF);
        let code = Code::new(FunctionName::default(), signature, self.place(Span::default()));
        let (ast, end) = (self.ast, self.diagnostics.source().text().trim_end().len() as u32);
        let in_functions: usize =
            ast.functions.iter().map(|it| self.local_creates_in(it.span)).sum();
        let has_local_creates = self.local_creates.len() > in_functions;
        let mut emitter = Emitter::new(self, code, &[]);
        emitter.is_top_level = true;
        emitter.final_values = (options.paused_locals.len() as Slot).checked_sub(1);
        if has_local_creates {
            emitter.allow_create_local();
        }
        let is_last = |id| {
            ast.top_level.iter().rfind(|&&it| !matches!(ast[it].kind, StmtKind::Empty)) == Some(&id)
        };
        for &id in &ast.top_level {
            match (&ast[id].kind, changes) {
                _ if emitter.file.must_stop() => break,
                (StmtKind::Function(_) | StmtKind::Class(_), _) => {}
                (_, Some(changes)) if !changes.must_run(id, &mut emitter) => {}
                (&StmtKind::Include(path), _) => emitter.include(&ast[path], ast[id].span),
                (&StmtKind::Expr(value), _) if options.returns_value && is_last(id) => {
                    emitter.return_statement(Some(value), ast[id].span);
                }
                _ => emitter.statement(id),
            }
        }
        emitter.return_statement(None, Span::new(end, end));
        emitter.finish()
    }

    fn local_creates_in(&self, span: Span) -> usize {
        let before = |offset| self.local_creates.partition_point(|&at| at < offset);
        before(span.end) - before(span.start)
    }

    fn definitions(&mut self, unit: &mut Unit) {
        let mut positions: HashMap<FunctionName, usize> = HashMap::default();
        for &id in &self.ast.top_level {
            match self.ast[id].kind {
                _ if self.must_stop() => break,
                StmtKind::Class(index) => self.class(&self.ast.classes[index], unit),
                StmtKind::Function(index) => {
                    let Some(code) = self.function(&self.ast.functions[index], unit) else {
                        continue;
                    };
                    let position = *positions.entry(code.name).or_insert(unit.functions.len());
                    if position == unit.functions.len() {
                        unit.functions.push(code);
                    } else {
                        let name = code.name.text(self.scope.symbols());
                        let message =
                            format!("`{name}` is defined twice, and this definition stands");
                        self.diagnostics.warning(code.span, message);
                        unit.functions[position] = code;
                    }
                }
                _ => {}
            }
        }
    }

    /// Compiles a definition, or records what a declaration without a body declares.
    fn function(&mut self, function: &ast::Function, unit: &mut Unit) -> Option<Code> {
        let &ast::Function { result, name, .. } = function;
        let namespace = function.namespace.map(|namespace| namespace.symbol);
        let parents: Vec<Symbol> = function.parents.iter().map(|parent| parent.symbol).collect();
        let params = self.params(&function.params);
        if let Some(first) = function.parents.first().filter(|_| name.symbol != sym::ON_CREATE) {
            self.diagnostics.error(first.span, "a parent list belongs on `OnCreate` or a class");
        }
        if let Some(target) = function.event_target.filter(|_| name.symbol != sym::ON_COLLISION) {
            self.diagnostics.error(target.span, "only `OnCollision` takes a target");
        }
        let body = match (function.body, namespace) {
            (Some(body), _) => body,
            (None, Some(interface)) if function.is_interface => {
                let params = params.iter().map(|param| param.ty).collect();
                let method = name.symbol;
                unit.interfaces.push(Requirement { interface, method, params, extends: parents });
                return None;
            }
            (None, None) if result.ty == Type::Ripple => {
                unit.ripples.push((name.symbol, params));
                return None;
            }
            (None, _) => {
                let hint = match namespace {
                    Some(_) => "to call a method from here, write `o.Ns::Method()`",
                    None => "functions need no declaration before their use",
                };
                self.diagnostics.error(name.span, format!("this function needs a body; {hint}"));
                return None;
            }
        };
        if result.ty != Type::Void {
            self.check_type(result);
        }
        if let Some(child) = namespace.filter(|_| !parents.is_empty()) {
            unit.links.push(Link {
                is_listed: true,
                child,
                parents,
                span: function.parents[0].span,
            });
        }
        let event_target = function.event_target.map(|target| target.symbol);
        let full_name = FunctionName { namespace, name: name.symbol, event_target };
        let code = self.empty_code(full_name, params, result.ty, name.span);
        let has_local_creates = self.local_creates_in(function.span) > 0;
        let mut emitter = Emitter::new(self, code, &function.locals);
        for param in function.params.iter().filter(|param| param.is_const) {
            emitter.locals.entry(param.name.symbol).and_modify(|local| local.is_const = true);
        }
        if has_local_creates {
            emitter.allow_create_local();
        }
        emitter.body(body);
        emitter.add_stop(emitter.end_of(body), false);
        emitter.return_statement(None, emitter.end_of(body));
        Some(emitter.finish())
    }

    /// A function with no operations yet. In a namespace, it gets `self` as its first parameter.
    pub fn empty_code(
        &self,
        name: FunctionName,
        mut params: Vec<Param>,
        result: Type,
        span: Span,
    ) -> Code {
        if let Some(namespace) = name.namespace {
            let ty = if self.is_struct(namespace) { Type::Struct(namespace) } else { Type::Object };
            params.insert(0, Param { name: sym::SELF, ty, default: None });
        }
        let signature =
            Signature { is_method: name.namespace.is_some(), ..signature(params, result) };
        Code::new(name, signature, self.place(span))
    }

    pub fn params(&mut self, variables: &[Variable]) -> Vec<Param> {
        let mut seen = HashSet::default();
        let param = |&Variable { name, ty, value, .. }: &Variable| {
            self.check_type(ty);
            if variables.len() > 1 && !seen.insert(name.symbol) {
                self.diagnostics.error(name.span, "another parameter already has this name");
            }
            let default = value.and_then(|id| self.constant(id, ty.ty));
            if let (Some(id), None) = (value, &default) {
                let wanted = ty.ty.described(self.scope.symbols());
                let message = format!("a default must be a constant that converts to {wanted}");
                self.diagnostics.error(self.ast[id].span, message);
            }
            Param { name: name.symbol, ty: ty.ty, default }
        };
        variables.iter().map(param).collect()
    }
}

fn signature(params: Vec<Param>, result: Type) -> Signature {
    Signature { params, is_method: false, is_variadic: false, result }
}

/// A file's globals, with those that its ripple declarations make.
fn variables(ast: &Ast) -> impl Iterator<Item = Variable> {
    let ripples = ast.functions.iter().filter(|it| it.body.is_none() && it.namespace.is_none());
    let ripples =
        ripples.map(|it| Variable { name: it.name, ty: it.result, is_const: false, value: None });
    ast.globals.iter().copied().chain(ripples)
}
