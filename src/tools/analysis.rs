//! What can be known of a script and the files that it loads, without running any of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::known::Known;
use crate::syntax::ast::{Ast, ExprId, ExprKind, Name, StmtKind};
use crate::syntax::{self, Diagnostic, Diagnostics, Place, Severity, Source, Type, did_you_mean};
use crate::vm::reload::{self, Loader, Mode};
use crate::vm::{Runtime, Vm, program};

pub struct File {
    pub identity: PathBuf,
    pub source: Arc<Source>,
    pub ast: Ast,
}

pub struct Analysis {
    /// It has the definitions of each file that compiled.
    pub vm: Runtime,
    /// The host's declarations, then the script, then what that loads.
    pub files: Vec<File>,
    pub diagnostics: Vec<Diagnostic>,
}

/// A VM that knows all that a script run by `tin` can use.
pub fn idle_vm(loader: impl Loader + 'static) -> Runtime {
    let mut vm = Vm::new();
    vm.set_loader(loader);
    _ = super::process::register(&mut vm, &super::console::Console::new(), Vec::new());
    vm.into_runtime()
}

impl Analysis {
    pub fn of(path: &Path, loader: impl Loader + 'static) -> Analysis {
        let mut analysis =
            Analysis { vm: idle_vm(loader), files: Vec::new(), diagnostics: Vec::new() };
        let mut pending: Vec<(PathBuf, Option<Place>)> = vec![(path.to_owned(), None)];
        pending.extend(host_declarations(path).into_iter().map(|path| (path, None)));
        while let Some((path, named_at)) = pending.pop() {
            let identity = reload::file_identity(&analysis.vm, &path);
            if analysis.files.iter().any(|file| file.identity == identity) {
                continue;
            }
            match reload::read_source(&analysis.vm, &path) {
                Ok(source) => pending.extend(analysis.add(identity, source).into_iter().rev()),
                Err(error) => analysis.diagnostics.push(Diagnostic::new(
                    Severity::Error,
                    error.message(),
                    named_at,
                )),
            }
        }
        analysis
    }

    /// Compiles a file, and returns the files that it names.
    fn add(&mut self, identity: PathBuf, source: Arc<Source>) -> Vec<(PathBuf, Option<Place>)> {
        let vm = &mut self.vm;
        let (ast, compiled) = reload::parse_and_compile(vm, &source, Mode::Plain);
        let installed = compiled.and_then(|(unit, warnings)| {
            self.diagnostics.extend(warnings);
            reload::declare_unit(vm, unit, &source)
        });
        self.diagnostics
            .extend(installed.err().iter().flat_map(|error| error.diagnostics()).cloned());
        let named = named_files(vm, &ast, &source);
        self.files.push(File { identity, source, ast });
        named.into_iter().map(|(path, place)| (path, Some(place))).collect()
    }

    /// Adds what the built-ins and these files define.
    pub fn gather(&mut self, known: &mut Known) {
        known.add_builtins(&mut self.vm);
        self.files.iter().for_each(|file| known.add_file(&file.ast, &self.vm.symbols));
    }

    /// Warns of the names that nothing defines, and of calls with too many arguments.
    pub fn warn_of_unknown(&mut self, known: &Known) {
        for File { ast, source, .. } in self.files.iter().filter(|file| file.ast.skipped.is_empty())
        {
            let mut warnings = Diagnostics::new(source);
            let mut check = |name: Name, kind: &str, sets: &[&HashSet<String>]| {
                let text = &self.vm.symbols[name.symbol];
                if !known.mentioned.contains(text)
                    && sets.iter().all(|set| !set.contains(text))
                    && warnings.wants_warning()
                {
                    let hint = did_you_mean(
                        text,
                        sets.iter().flat_map(|set| set.iter().map(String::as_str)),
                    );
                    warnings.warning(name.span, format!("unknown {kind} `{text}`{hint}"));
                }
            };
            let callees: HashSet<u32> = ast
                .exprs()
                .iter()
                .filter_map(|it| call_of(ast, it.kind))
                .map(|(it, _)| it.span.start)
                .collect();
            for expr in ast.exprs() {
                match expr.kind {
                    ExprKind::Name(symbol) if callees.contains(&expr.span.start) => {
                        check(Name { symbol, span: expr.span }, "function", &[&known.functions]);
                    }
                    ExprKind::Member(_, name) => {
                        let kind =
                            if callees.contains(&name.span.start) { "method" } else { "member" };
                        check(name, kind, &[&known.members, &known.methods]);
                    }
                    ExprKind::ScopedCall { namespace: Some(namespace), method, .. } => {
                        check(namespace, "namespace", &[&known.classes]);
                        if !matches!(
                            method.symbol,
                            syntax::sym::ON_CREATE | syntax::sym::ON_DESTROY
                        ) {
                            check(method, "method", &[&known.methods]);
                        }
                    }
                    ExprKind::Create { class, .. } => check(class, "class", &[&known.classes]),
                    _ => {}
                }
            }
            for expr in ast.exprs() {
                if let ExprKind::Call(callee, args) = expr.kind
                    && let ExprKind::Name(name) = ast[callee].kind
                    && !known.mentioned.contains(&self.vm.symbols[name])
                    && let Ok(function) = program::global_function(&mut self.vm, name)
                    && function.wanted(ast[args].len()) < ast[args].len()
                    && !function.help().contains(crate::api::VARIADIC_NOTE)
                {
                    warnings.warning(
                        expr.span,
                        format!(
                            "too many arguments for `{}`",
                            function.declaration(&self.vm.symbols)
                        ),
                    );
                }
            }
            self.diagnostics.extend(warnings.finish());
        }
    }
}

/// The files that one loads by literal paths, in order, with where it names each.
pub fn named_files(vm: &Runtime, ast: &Ast, source: &Arc<Source>) -> Vec<(PathBuf, Place)> {
    let includes = ast.stmts().iter().filter_map(|stmt| match stmt.kind {
        StmtKind::Include(path) => Some((&ast[path], stmt.span, false)),
        _ => None,
    });
    let calls = ast.exprs().iter().filter_map(|expr| {
        let (name, args) = call_of(ast, expr.kind)?;
        let path = text_of(ast, *args.first()?)
            .filter(|_| matches!(&vm.symbols[name.symbol], "Include" | "Exec"))?;
        Some((path, expr.span, args.len() > 1))
    });
    let mut named: Vec<_> = includes.chain(calls).collect();
    named.sort_by_key(|(_, span, _)| span.start);
    let resolved = named.into_iter().filter_map(|(path, span, is_optional)| {
        let path = Some(reload::resolve_from(vm, Some(source), path))
            .filter(|path| !is_optional || reload::file_exists(vm, path))?;
        Some((path, Place::new(source, span)))
    });
    resolved.collect()
}

/// The name that a call is made by, be it a function's or a method's, and its arguments.
pub fn call_of(ast: &Ast, kind: ExprKind) -> Option<(Name, &[ExprId])> {
    let ExprKind::Call(callee, args) = kind else { return None };
    match ast[callee].kind {
        ExprKind::Name(symbol) => Some((Name { symbol, span: ast[callee].span }, &ast[args])),
        ExprKind::Member(_, name) => Some((name, &ast[args])),
        _ => None,
    }
}

pub fn text_of(ast: &Ast, id: ExprId) -> Option<&str> {
    if let ExprKind::Text(text) = ast[id].kind { Some(&ast[text]) } else { None }
}

/// The members that statements declare on any object, with their types.
pub fn declared_members(ast: &Ast) -> impl Iterator<Item = (Name, Type)> {
    let declarations = ast.stmts().iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Declare { ty, declarators, .. } => {
            Some(declarators.iter().map(|it| (ast.declared(it.target), ty.ty)))
        }
        _ => None,
    });
    declarations.flatten().filter_map(|(target, ty)| {
        if let ExprKind::Member(_, name) = ast[target].kind { Some((name, ty)) } else { None }
    })
}

/// The `.d.tin` files in the nearest folder, from the script's upward, that has any.
pub fn host_declarations(script: &Path) -> Vec<PathBuf> {
    let in_folder = |folder: &Path| {
        let entries = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let mut found: Vec<PathBuf> =
            entries.filter(|path| path.to_string_lossy().ends_with(".d.tin")).collect();
        found.sort_by(|a, b| b.cmp(a));
        Some(found).filter(|found| !found.is_empty())
    };
    std::path::absolute(script)
        .ok()
        .and_then(|script| script.ancestors().skip(1).find_map(in_folder))
        .unwrap_or_default()
}
