//! What a reload does: compares a file with the version of it that is in force.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::emitter::Emitter;
use super::file::FileCompiler;
use super::{Initial, Link, Migration};
use crate::syntax::ast::{
    Ast, Declarator, ExprId, ExprKind, Function, StmtId, StmtKind, TypeExpr, Variable,
};
use crate::syntax::{Diagnostics, Lexeme, Source, Span, Symbol, lexemes, sym};
use crate::value::Value;

/// The text of each file-level declaration, by the text of what it declares.
pub type Declarations = HashMap<String, String>;

/// The version of a file that is in force.
#[derive(Clone, Copy)]
pub struct Previous<'a> {
    pub ast: &'a Ast,
    pub source: &'a Arc<Source>,
    /// What the versions before it declared.
    pub earlier: &'a Declarations,
    /// Where an error ended its top level, if one did.
    pub reached: u32,
}

/// The top level of the old version, as text in which blanks and comments make no difference.
pub struct Changes {
    statements: HashSet<String>,
    /// With those of still earlier versions. An editor that saves in two writes shows the first
    /// part of a file for a moment, and the globals of the rest must not start afresh for that.
    pub declarations: Declarations,
    /// Every declaration of the old version, for a target that it declares more than once.
    repeated: HashSet<(String, String)>,
}

impl Changes {
    pub fn since(Previous { ast, source, earlier, reached }: Previous) -> Changes {
        let (mut statements, mut repeated) = (HashSet::default(), HashSet::default());
        let mut declarations = earlier.clone();
        for &id in &ast.top_level {
            match &ast[id].kind {
                StmtKind::Function(_) | StmtKind::Class(_) => {}
                StmtKind::Include(_) if ast[id].span.end > reached => {}
                &StmtKind::Expr(call) if ast[id].span.end > reached && is_structural(ast, call) => {
                }
                StmtKind::Declare { ty, declarators, .. } => {
                    for &declarator in declarators {
                        let (target, text) = declaration_text(ast, source, *ty, declarator);
                        if ast[declarator.value.unwrap_or(declarator.target)].span.end > reached {
                            declarations.remove(&target);
                            continue;
                        }
                        repeated.insert((target.clone(), text.clone()));
                        declarations.insert(target, text);
                    }
                }
                _ => _ = statements.insert(tokens(source, ast[id].span)),
            }
        }
        Changes { statements, declarations, repeated }
    }

    /// Whether a top-level statement runs whole. The changed parts of a declaration are compiled
    /// here, and a changed statement that will not run gets a note.
    pub fn must_run(&self, id: StmtId, emitter: &mut Emitter) -> bool {
        let (ast, source) = (emitter.ast, emitter.file.diagnostics.source().clone());
        match ast[id].kind {
            StmtKind::Declare { ty, is_const, ref declarators } => {
                for &declarator in declarators {
                    let texts = declaration_text(ast, &source, ty, declarator);
                    if self.declarations.get(&texts.0) != Some(&texts.1)
                        && !self.repeated.contains(&texts)
                    {
                        emitter.declare(ty, is_const, declarator);
                    }
                }
                false
            }
            StmtKind::Empty => false,
            _ if self.statements.contains(&tokens(&source, ast[id].span)) => false,
            StmtKind::Include(_) => true,
            StmtKind::Expr(call) if is_structural(ast, call) => true,
            _ => {
                let message = "this statement has changed, but a reload does not run it";
                emitter.file.diagnostics.note(ast[id].span, message);
                false
            }
        }
    }
}

fn is_structural(ast: &Ast, call: ExprId) -> bool {
    matches!(ast[call].kind, ExprKind::Call(callee, _)
        if matches!(ast[callee].kind, ExprKind::Name(sym::INCLUDE | sym::LINK_NAMESPACES)))
}

fn tokens(source: &Source, span: Span) -> String {
    let text = source.slice(span);
    let kept = lexemes(text).filter(|(lexeme, _)| *lexeme != Lexeme::Comment);
    kept.flat_map(|(_, range)| [&text[range], " "]).collect()
}

/// What is declared, and how.
fn declaration_text(
    ast: &Ast,
    source: &Source,
    ty: TypeExpr,
    declarator: Declarator,
) -> (String, String) {
    let text = |id: ExprId| tokens(source, ast[id].span);
    let how = tokens(source, ty.span)
        + &text(declarator.target)
        + &declarator.value.map(text).unwrap_or_default();
    (text(ast.declared(declarator.target)), how)
}

/// The members that each `OnCreate` declares on `self` directly in its body.
fn created_members(ast: &Ast) -> impl Iterator<Item = (Symbol, &Function, Variable)> {
    let hooks = ast.functions.iter().filter(|function| function.name.symbol == sym::ON_CREATE);
    hooks.filter_map(|hook| Some((hook.namespace?.symbol, hook, hook.body?))).flat_map(
        move |(namespace, hook, body)| {
            let statements = match &ast[body].kind {
                StmtKind::Block(statements) => &statements[..],
                _ => &[],
            };
            let declared = statements.iter().flat_map(move |&id| members_of_self(ast, id));
            declared.map(move |variable| (namespace, hook, variable))
        },
    )
}

fn members_of_self(ast: &Ast, id: StmtId) -> Vec<Variable> {
    let StmtKind::Declare { ty, ref declarators, .. } = ast[id].kind else { return Vec::new() };
    let member = |&Declarator { target, value }: &Declarator| match ast[ast.declared(target)].kind {
        ExprKind::Member(owner, name) if matches!(ast[owner].kind, ExprKind::This) => {
            Some(Variable { name, ty, is_const: false, value })
        }
        _ => None,
    };
    declarators.iter().filter_map(member).collect()
}

/// How to give an object each member that an `OnCreate` of an installed file declares directly.
pub fn members_of_hooks<'a>(
    ast: &'a Ast,
    scope: &'a mut dyn super::Scope,
    diagnostics: &'a mut Diagnostics,
) -> Vec<Migration> {
    let source = diagnostics.source().clone();
    FileCompiler::new(ast, scope, diagnostics).migrations(&Ast::default(), &source)
}

impl FileCompiler<'_> {
    /// The file-level calls of `LinkNamespaces` whose names are written out.
    pub fn literal_links(&mut self) -> Vec<Link> {
        let ast = self.ast;
        let link = |&id: &StmtId| {
            let StmtKind::Expr(call) = ast[id].kind else { return None };
            let ExprKind::Call(callee, args) = ast[call].kind else { return None };
            matches!(ast[callee].kind, ExprKind::Name(sym::LINK_NAMESPACES)).then_some(())?;
            let name = |&arg: &ExprId| {
                if let ExprKind::Text(text) = ast[arg].kind {
                    Some(self.scope.intern(&ast[text]))
                } else {
                    None
                }
            };
            let names = ast[args].iter().map(name).collect::<Option<Vec<Symbol>>>()?;
            let (&child, parents) =
                names.split_first().filter(|_| names.len() > 1 && !names.contains(&sym::NONE))?;
            Some(Link { is_listed: false, child, parents: parents.to_vec(), span: ast[call].span })
        };
        ast.top_level.iter().filter_map(link).collect()
    }

    /// The members of `OnCreate` bodies that are new, or have another type or constant default.
    pub fn migrations(&mut self, old_ast: &Ast, old_source: &Arc<Source>) -> Vec<Migration> {
        let mut old_members = HashMap::default();
        let mut muted = Diagnostics::muted(old_source);
        let mut old_file = FileCompiler::new(old_ast, self.scope, &mut muted);
        for (namespace, hook, variable) in created_members(old_ast) {
            let default = old_file.member_default(hook, variable);
            old_members.insert((namespace, variable.name.symbol), (variable.ty.ty, default));
        }
        let mut migrations = Vec::new();
        for (namespace, hook, variable) in created_members(self.ast) {
            let (name, ty) = (variable.name.symbol, variable.ty.ty);
            let old = old_members.remove(&(namespace, name));
            let default = self.member_default(hook, variable);
            let is_edited = match (&old, &default) {
                (Some((old_ty, _)), _) if *old_ty != ty => true,
                (Some((_, Some(old))), Some(new)) => !crate::value::is_identical(old, new),
                (old, _) => old.is_none(),
            };
            if is_edited {
                let initial = self.member_initial(namespace, hook, variable);
                let old_default = old.and_then(|(_, default)| default);
                migrations.push(Migration { namespace, name, ty, initial, old_default });
            }
        }
        migrations
    }

    /// How to give an object a member that its `OnCreate` would have declared.
    pub fn member_initial(
        &mut self,
        namespace: Symbol,
        hook: &Function,
        mut variable: Variable,
    ) -> Initial<super::Code> {
        variable.value = variable.value.filter(|&value| !self.needs_local(hook, value));
        variable.ty.size = variable.ty.size.filter(|&size| !self.needs_local(hook, size));
        self.initial(namespace, variable)
    }

    fn member_default(&mut self, hook: &Function, variable: Variable) -> Option<Value> {
        match variable.value {
            _ if variable.ty.size.is_some() => None,
            Some(value) if self.needs_local(hook, value) => None,
            Some(value) => self.constant(value, variable.ty.ty),
            None => Value::zero(variable.ty.ty, self.scope.heap()).ok(),
        }
    }

    fn needs_local(&self, hook: &Function, value: ExprId) -> bool {
        let symbols = self.scope.symbols();
        let text = self.diagnostics.source().slice(self.ast[value].span);
        let is_local = |word: &str| {
            hook.params.iter().chain(&hook.locals).any(|local| &symbols[local.name.symbol] == word)
        };
        let mut previous = "";
        lexemes(text).any(|(lexeme, range)| {
            let is_member =
                matches!(std::mem::replace(&mut previous, &text[range.clone()]), "." | "::");
            &text[range.clone()] == "create_local"
                || (lexeme == Lexeme::Name && !is_member && is_local(&text[range]))
        })
    }
}
