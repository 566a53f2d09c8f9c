//! What one file defines, and where it mentions each name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cursor;
use crate::syntax::ast::{self, Ast, ClassKind, ExprId, ExprKind, Name, StmtKind, Variable};
use crate::syntax::{self, Diagnostics, Source, Span, Symbol, Symbols, Type, sym};
use crate::tools::analysis::{call_of, declared_members, named_files, text_of};
use crate::tools::known::Known;
use crate::vm::{Runtime, reload};

/// Where a name is looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// Among the variables of the function that spans this.
    Local(Span),
    /// Among globals, functions and classes.
    Top,
    /// Among members and methods.
    Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Variable,
    Constant,
    Class,
    Struct,
}

pub struct Definition {
    pub name: Symbol,
    pub space: Space,
    pub kind: Kind,
    /// The namespace of a member or a method, if that is known.
    pub owner: Option<Symbol>,
    /// That of a variable, or of a function's result.
    pub ty: Type,
    /// As a script would declare it.
    pub label: String,
    /// That of a built-in. A script's is in its source.
    pub help: String,
    /// Of the name.
    pub span: Span,
    pub whole: Span,
}

impl Definition {
    /// Whether it is a namespace that only its methods declare.
    pub fn is_bare_namespace(&self) -> bool {
        (self.kind, self.ty) == (Kind::Class, Type::Void)
    }
}

#[derive(Clone, Copy)]
pub struct Mention {
    pub name: Name,
    /// `None` for a name in a string, which may be in any but a local one.
    pub space: Option<Space>,
}

pub struct Index {
    pub path: PathBuf,
    pub source: Arc<Source>,
    pub definitions: Vec<Definition>,
    /// In order. The names in definitions are among them.
    pub mentions: Vec<Mention>,
    /// Each namespace with a parent.
    pub links: Vec<(Symbol, Symbol)>,
    /// Each variable or member that is given a new object, with a namespace of that.
    pub creations: Vec<(Symbol, Space, Symbol)>,
    /// In order, each with its namespace.
    functions: Vec<(Span, Option<Symbol>)>,
    pub loads: Vec<(PathBuf, Span)>,
    pub known: Known,
}

/// The built-ins that take the names of functions or classes as text.
const TAKE_NAMES: [&str; 6] = ["schedule", "repeat", "execute", "LinkNamespaces", "Hash", "hash"];

impl Index {
    /// If the file does not parse, the statement at `cursor` is taken to be the one being typed.
    pub fn of(vm: &mut Runtime, path: &Path, source: Arc<Source>, cursor: Option<usize>) -> Index {
        let mut diagnostics = Diagnostics::new(&source);
        let mut ast = syntax::parse(&mut vm.symbols, &mut diagnostics);
        if diagnostics.has_errors() {
            let repaired = Source::new("", &cursor::repaired(source.text(), cursor));
            ast = syntax::parse(&mut vm.symbols, &mut Diagnostics::new(&repaired));
        }
        let loads = named_files(vm, &ast, &source)
            .into_iter()
            .map(|(path, place)| (reload::file_identity(vm, &path), place.span));
        let mut index = Index {
            path: path.to_owned(),
            loads: loads.collect(),
            source,
            definitions: Vec::new(),
            mentions: Vec::new(),
            links: Vec::new(),
            creations: Vec::new(),
            functions: ast
                .functions
                .iter()
                .map(|it| (it.span, it.namespace.map(|it| it.symbol)))
                .collect(),
            known: Known::default(),
        };
        // With a brace missing, one function is within another.
        index.functions.sort_by_key(|(span, _)| span.start);
        index.known.add_file(&ast, &vm.symbols);
        Builder {
            index: &mut index,
            ast: &ast,
            symbols: &mut vm.symbols,
            declared: Default::default(),
        }
        .build();
        index.mentions.sort_by_key(|mention| mention.name.span.start);
        index.mentions.dedup_by_key(|mention| mention.name.span.start);
        index
    }

    /// The span and the namespace of the function around an offset.
    pub fn function_at(&self, offset: u32) -> Option<(Span, Option<Symbol>)> {
        let before =
            &self.functions[..self.functions.partition_point(|(span, _)| span.start <= offset)];
        before.last().copied().filter(|(span, _)| offset < span.end)
    }

    /// What `self` is there: in a method, or in the initialiser of a property.
    pub fn namespace_at(&self, offset: u32) -> Option<Symbol> {
        let class = || {
            self.definitions.iter().find(|it| {
                matches!(it.kind, Kind::Class | Kind::Struct) && it.whole.contains(offset)
            })
        };
        self.function_at(offset)
            .map_or_else(|| class().map(|it| it.name), |(_, namespace)| namespace)
    }

    pub fn mention_at(&self, offset: u32) -> Option<Mention> {
        let before =
            &self.mentions[..self.mentions.partition_point(|it| it.name.span.start <= offset)];
        before.last().copied().filter(|mention| mention.name.span.contains(offset))
    }
}

fn label_of(name: Name, ty: Type, symbols: &Symbols) -> String {
    format!("{} {}", ty.name(symbols), &symbols[name.symbol])
}

struct Builder<'a> {
    index: &'a mut Index,
    ast: &'a Ast,
    symbols: &'a mut Symbols,
    /// Where each local, and each namespace, is first declared.
    declared: foldhash::HashMap<(Symbol, Space), u32>,
}

impl Builder<'_> {
    fn build(&mut self) {
        let ast = self.ast;
        ast.classes.iter().for_each(|class| self.class(class));
        ast.functions.iter().for_each(|function| self.function(function));
        ast.globals.iter().for_each(|global| self.variable(global, Space::Top, None));
        for (name, ty) in declared_members(ast) {
            let before = &self.index.source.text()
                [..(name.span.start as usize).min(self.index.source.text().len())];
            let owner = self
                .index
                .function_at(name.span.start)
                .and_then(|it| it.1)
                .filter(|_| before.ends_with("self."));
            let label = label_of(name, ty, self.symbols);
            self.define(name, Space::Part, Kind::Variable, ty, label).owner = owner;
        }
        for stmt in ast.stmts() {
            if let StmtKind::Declare { ty, declarators, .. } = &stmt.kind {
                self.mention_type(*ty);
                declarators
                    .iter()
                    .filter_map(|it| Some((it.target, it.value?)))
                    .for_each(|(target, value)| self.assignment(target, value));
            } else if let StmtKind::Foreach { key, item, .. } = stmt.kind {
                key.into_iter()
                    .chain([item])
                    .for_each(|it| self.mention(it.name, self.space_of(it.name)));
            }
        }
        ast.exprs().iter().for_each(|expr| self.expression(expr.kind, expr.span));
    }

    fn mention(&mut self, name: Name, space: Space) {
        self.index.mentions.push(Mention { name, space: Some(space) });
    }

    fn mention_type(&mut self, ty: ast::TypeExpr) {
        if let Type::Struct(symbol) = ty.ty.element().unwrap_or(ty.ty) {
            let span = Span::new(ty.span.start, ty.span.start + self.symbols[symbol].len() as u32);
            self.mention(Name { symbol, span }, Space::Top);
        }
    }

    fn define(
        &mut self,
        name: Name,
        space: Space,
        kind: Kind,
        ty: Type,
        label: String,
    ) -> &mut Definition {
        self.mention(name, space);
        let (span, help) = (name.span, String::new());
        self.index.definitions.push_mut(Definition {
            name: name.symbol,
            space,
            kind,
            owner: None,
            ty,
            label,
            help,
            span,
            whole: span,
        })
    }

    /// A span of the repaired text, within the real one.
    fn clipped(&self, span: Span) -> Span {
        Span::new(span.start, span.end.min(self.index.source.text().len() as u32))
    }

    fn link(&mut self, child: Symbol, parents: &[Name]) {
        for &parent in parents {
            self.mention(parent, Space::Top);
            self.index.links.push((child, parent.symbol));
        }
    }

    fn variable(&mut self, variable: &Variable, space: Space, owner: Option<Symbol>) {
        let Variable { name, ty, is_const, value } = *variable;
        self.mention_type(ty);
        let mut label = label_of(name, ty.ty, self.symbols);
        if let Some(value) = value.filter(|_| is_const) {
            label = format!("const {label} = {}", self.index.source.slice(self.ast[value].span));
        }
        self.define(
            name,
            space,
            if is_const { Kind::Constant } else { Kind::Variable },
            ty.ty,
            label,
        )
        .owner = owner;
        value.inspect(|&value| self.creation(name.symbol, space, value));
    }

    fn class(&mut self, class: &ast::Class) {
        let (name, is_struct) = (class.name.symbol, class.kind == ClassKind::Struct);
        let parents: Vec<&str> = class.parents.iter().map(|it| &self.symbols[it.symbol]).collect();
        let head =
            format!("{} {}", if is_struct { "struct" } else { "class" }, &self.symbols[name]);
        let label =
            if parents.is_empty() { head } else { format!("{head} : {}", parents.join(", ")) };
        let (kind, ty) = if is_struct {
            (Kind::Struct, Type::Struct(name))
        } else {
            (Kind::Class, Type::Object)
        };
        let whole = self.clipped(class.span);
        self.define(class.name, Space::Top, kind, ty, label).whole = whole;
        self.link(name, &class.parents);
        for property in &class.properties {
            self.variable(&property.variable, Space::Part, Some(name));
            if let (Some(params), Some(ripple)) =
                (&property.params, self.index.definitions.last_mut())
            {
                let params: Vec<String> =
                    params.iter().map(|it| label_of(it.name, it.ty.ty, self.symbols)).collect();
                ripple.label += &format!("({})", params.join(", "));
            }
        }
    }

    fn function(&mut self, function: &ast::Function) {
        let (whole, owner) = (self.clipped(function.span), function.namespace.map(|it| it.symbol));
        let head = Span::new(
            whole.start,
            function.body.map_or(whole.end, |body| self.ast[body].span.start),
        );
        let label = cursor::without_comments(self.index.source.slice(head))
            .trim_end_matches(';')
            .to_owned();
        let space = if owner.is_some() { Space::Part } else { Space::Top };
        let is_ripple = function.body.is_none() && owner.is_none();
        let kind = if is_ripple { Kind::Variable } else { Kind::Function };
        let definition = self.define(function.name, space, kind, function.result.ty, label);
        (definition.owner, definition.whole) = (owner, whole);
        self.mention_type(function.result);
        function.event_target.inspect(|&target| self.mention(target, Space::Top));
        if let Some(namespace) = function.namespace {
            self.mention(namespace, Space::Top);
            self.link(namespace.symbol, &function.parents);
            // A namespace needs no class, and is then defined by its first method.
            let is_it = |it: &Definition| it.name == namespace.symbol && it.space == Space::Top;
            if self.is_first(namespace, Space::Top) && !self.index.definitions.iter().any(is_it) {
                let label = format!("namespace {}", &self.symbols[namespace.symbol]);
                self.define(namespace, Space::Top, Kind::Class, Type::Void, label);
            }
        }
        let space = Space::Local(function.span);
        for variable in function.params.iter().chain(&function.locals) {
            match self.is_first(variable.name, space) {
                true => self.variable(variable, space, None),
                false => self.mention(variable.name, space),
            }
        }
    }

    fn is_first(&mut self, name: Name, space: Space) -> bool {
        *self.declared.entry((name.symbol, space)).or_insert(name.span.start) == name.span.start
    }

    fn space_of(&self, name: Name) -> Space {
        let local = self.index.function_at(name.span.start).map(|(span, _)| Space::Local(span));
        local
            .filter(|&space| {
                self.declared.get(&(name.symbol, space)).is_some_and(|&at| at <= name.span.start)
            })
            .unwrap_or(Space::Top)
    }

    fn assignment(&mut self, target: ExprId, value: ExprId) {
        match self.ast[target].kind {
            ExprKind::Name(symbol) => self.creation(
                symbol,
                self.space_of(Name { symbol, span: self.ast[target].span }),
                value,
            ),
            ExprKind::Member(_, name) => self.creation(name.symbol, Space::Part, value),
            _ => {}
        }
    }

    fn creation(&mut self, holder: Symbol, space: Space, value: ExprId) {
        if let ExprKind::Create { class, name, .. } = self.ast[value].kind {
            let named = name.and_then(|name| self.symbols.find(text_of(self.ast, name)?));
            self.index
                .creations
                .extend(named.into_iter().chain([class.symbol]).map(|it| (holder, space, it)));
        }
    }

    fn expression(&mut self, kind: ExprKind, span: Span) {
        match kind {
            ExprKind::Name(symbol) => {
                self.mention(Name { symbol, span }, self.space_of(Name { symbol, span }))
            }
            ExprKind::Member(_, name) => self.mention(name, Space::Part),
            ExprKind::Create { class, .. } => self.mention(class, Space::Top),
            ExprKind::Assign { op: None, target, value } => self.assignment(target, value),
            ExprKind::ScopedCall { namespace, method, .. } => {
                namespace.inspect(|&namespace| self.mention(namespace, Space::Top));
                self.mention(method, Space::Part);
            }
            _ => {}
        }
        let Some((callee, args)) = call_of(self.ast, kind)
            .filter(|(it, _)| TAKE_NAMES.contains(&&self.symbols[it.symbol]))
        else {
            return;
        };
        let mut names = Vec::new();
        for (text, quoted) in
            args.iter().filter_map(|&arg| Some((text_of(self.ast, arg)?, self.ast[arg].span)))
        {
            names.push(Name {
                symbol: self.symbols.intern(text),
                span: Span::new(quoted.start + 1, quoted.end - 1),
            });
        }
        self.index.mentions.extend(names.iter().map(|&name| Mention { name, space: None }));
        if let (sym::LINK_NAMESPACES, [child, parents @ ..]) = (callee.symbol, &names[..]) {
            self.index.links.extend(parents.iter().map(|parent| (child.symbol, parent.symbol)));
        }
    }
}
