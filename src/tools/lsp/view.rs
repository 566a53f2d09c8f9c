//! The definitions as seen from one file: what a name there may mean, and what a receiver has.

use std::rc::Rc;

use lsp_types::TextDocumentPositionParams;

use super::cursor::{self, Before, Step};
use super::index::{Definition, Index, Kind, Space};
use super::places::{offset_of, path_of};
use super::workspace::Workspace;
use crate::syntax::{Symbol, Type, sym};
use crate::vm::program::namespace_of;

/// The files that a request looks in: its own, those loaded with that, and then all others.
pub struct Files {
    pub all: Vec<Rc<Index>>,
    pub related: usize,
    /// The cursor, in the first.
    pub offset: usize,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub files: &'a Files,
    /// The one whose names are being looked up.
    pub file: &'a Index,
}

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub definition: &'a Definition,
    /// `None` for a built-in.
    pub file: Option<&'a Index>,
    is_near: bool,
}

impl Found<'_> {
    pub fn doc(self) -> String {
        match (self.file, self.definition.space) {
            (None, _) => self.definition.help.clone(),
            // What is above a parameter is the doc of its function, as is that above a namespace.
            (Some(file), Space::Local(function))
                if !file.source.text()
                    [function.start as usize..self.definition.span.start as usize]
                    .contains('\n') =>
            {
                String::new()
            }
            _ if self.definition.is_bare_namespace() => String::new(),
            (Some(file), _) => file.source.doc_above(self.definition.span.start as usize),
        }
    }
}

/// What is known of a value.
struct Guess {
    ty: Type,
    /// For an object, if any are known.
    namespaces: Vec<Symbol>,
}

impl Workspace {
    /// `is_typing` is whether the statement at the cursor may be unfinished.
    pub fn files_at(&mut self, at: &TextDocumentPositionParams, is_typing: bool) -> Option<Files> {
        let path = path_of(&at.text_document.uri);
        let mut own = self.index(&path)?;
        let offset = offset_of(&own.source, at.position);
        if is_typing {
            own = Rc::new(Index::of(&mut self.vm, &path, own.source.clone(), Some(offset)));
        }
        let (mut all, related) = (vec![own], self.related(&path));
        all.extend(related.iter().skip(1).filter_map(|path| self.index(path)));
        let count = all.len();
        all.extend(self.scripts().difference(&related).filter_map(|path| self.index(path)));
        Some(Files { all, related: count, offset })
    }

    pub fn view<'a>(&'a self, files: &'a Files) -> View<'a> {
        View { workspace: self, files, file: &files.all[0] }
    }
}

impl<'a> View<'a> {
    pub fn text(self, name: Symbol) -> &'a str {
        &self.workspace.vm.symbols[name]
    }

    pub fn symbol(self, name: &str) -> Option<Symbol> {
        self.workspace.vm.symbols.find(name)
    }

    /// Every definition but the locals.
    pub fn all(self) -> impl Iterator<Item = Found<'a>> {
        let in_files = self.files.all.iter().enumerate().flat_map(move |(position, file)| {
            let is_near = position < self.files.related;
            file.definitions.iter().map(move |definition| Found {
                definition,
                file: Some(file),
                is_near,
            })
        });
        let builtins = self.workspace.builtins.iter().map(|definition| Found {
            definition,
            file: None,
            is_near: true,
        });
        in_files.filter(|it| !matches!(it.definition.space, Space::Local(_))).chain(builtins)
    }

    pub fn locals(self, offset: usize) -> impl Iterator<Item = Found<'a>> {
        let space = self.file.function_at(offset as u32).map(|(span, _)| Space::Local(span));
        let locals = self
            .file
            .definitions
            .iter()
            .filter(move |it| Some(it.space) == space && it.span.start as usize <= offset);
        locals.map(move |definition| Found { definition, file: Some(self.file), is_near: true })
    }

    pub fn before(self, offset: usize) -> Before<'a> {
        let source = &self.file.source;
        let from = |line| &source.text()[source.line_range(line).start..offset];
        // A chain of calls may be broken on either side of a dot.
        let goes_on = |line: usize| {
            let above = &source.text()[source.line_range(line - 1)];
            from(line).trim_start().starts_with('.') || above.trim_end().ends_with('.')
        };
        let last = source.line_index(offset);
        cursor::before_name(from(
            (1..=last)
                .rev()
                .take(16)
                .find(|&line| !goes_on(line))
                .unwrap_or(last.saturating_sub(16)),
        ))
    }

    /// What a name that starts at `offset` may stand for, the likeliest first.
    pub fn meanings(self, name: Symbol, offset: usize) -> Vec<Found<'a>> {
        match self.before(offset) {
            Before::Nothing => self.plain(name, offset),
            Before::Create => nearest(
                self.all()
                    .filter(|it| it.definition.name == name && it.definition.kind == Kind::Class),
            ),
            before => self.part(name, self.namespaces_before(&before, offset).as_deref()),
        }
    }

    fn plain(self, name: Symbol, offset: usize) -> Vec<Found<'a>> {
        let is_it = |it: &Found| it.definition.name == name && it.definition.space != Space::Part;
        match self.locals(offset).find(is_it) {
            Some(local) => vec![local],
            None => nearest(self.all().filter(is_it)),
        }
    }

    /// That of the first namespace which has one, or else any member or method of this name.
    pub fn part(self, name: Symbol, namespaces: Option<&[Symbol]>) -> Vec<Found<'a>> {
        let all = self
            .all()
            .filter(|it| it.definition.name == name && it.definition.space == Space::Part);
        let all: Vec<Found> = all.collect();
        let of = |owner: Symbol| {
            all.iter().copied().filter(move |it| it.definition.owner == Some(owner))
        };
        match namespaces.into_iter().flatten().find(|&&it| of(it).next().is_some()) {
            Some(&owner) => nearest(of(owner)),
            None => nearest(all.into_iter()),
        }
    }

    /// Where a member or a method is looked for, nearest first. `None` for an unknown object.
    pub fn namespaces_before(self, before: &Before, offset: usize) -> Option<Vec<Symbol>> {
        match before {
            Before::Namespace("super") => {
                Some(self.with_ancestors(vec![self.file.namespace_at(offset as u32)?]).split_off(1))
            }
            Before::Namespace(name) => Some(self.with_ancestors(vec![self.symbol(name)?])),
            Before::Receiver(steps) => self.namespaces_of(self.follow(steps, offset)?),
            Before::Nothing | Before::Create => None,
        }
    }

    fn namespaces_of(self, guess: Guess) -> Option<Vec<Symbol>> {
        match namespace_of(guess.ty) {
            Some(namespace) => Some(vec![namespace]),
            None if guess.namespaces.is_empty() => None,
            None => Some(self.with_ancestors(guess.namespaces)),
        }
    }

    pub fn with_ancestors(self, mut found: Vec<Symbol>) -> Vec<Symbol> {
        let mut next = 0;
        while let Some(&child) = found.get(next) {
            let linked =
                self.files.all.iter().flat_map(|file| &file.links).filter(|link| link.0 == child);
            for &parent in linked
                .map(|link| &link.1)
                .chain(self.workspace.vm.program.namespaces().parents(child))
            {
                found.extend(
                    (!found.contains(&parent) && parent != sym::SCRIPT_OBJECT).then_some(parent),
                );
            }
            next += 1;
        }
        let is_struct =
            |it: Found| it.definition.kind == Kind::Struct && found.contains(&it.definition.name);
        let root = (!self.all().any(is_struct)).then_some(sym::SCRIPT_OBJECT);
        found.into_iter().chain(root).collect()
    }

    fn follow(self, steps: &[Step], offset: usize) -> Option<Guess> {
        let of_type = |ty| Guess { ty, namespaces: Vec::new() };
        let (first, rest) = steps.split_first()?;
        let mut guess = match *first {
            Step::Text => of_type(Type::String),
            Step::Name("self", _) => {
                Guess { ty: Type::Object, namespaces: vec![self.file.namespace_at(offset as u32)?] }
            }
            Step::Name(name, true)
                if let Some(ty @ (Type::Vector | Type::String)) =
                    Type::from_name(name, &self.workspace.vm.symbols) =>
            {
                of_type(ty)
            }
            Step::Name(name, _) => self.guess(*self.plain(self.symbol(name)?, offset).first()?),
            _ => return None,
        };
        for step in rest {
            guess = match *step {
                Step::Name(name, _) => self.guess(
                    *self.part(self.symbol(name)?, self.namespaces_of(guess).as_deref()).first()?,
                ),
                _ => of_type(guess.ty.element()?),
            };
        }
        Some(guess)
    }

    /// An object's class is taken from what the variable is given by `create`.
    fn guess(self, Found { definition, file, .. }: Found) -> Guess {
        let is_local = matches!(definition.space, Space::Local(_));
        let files = self.files.all[..self.files.related]
            .iter()
            .map(|it| &**it)
            .filter(|_| !is_local)
            .chain(file);
        let created = files
            .flat_map(|file| &file.creations)
            .filter(|it| (it.0, it.1) == (definition.name, definition.space));
        let mut namespaces: Vec<Symbol> = created.map(|it| it.2).collect();
        namespaces.extend((definition.kind == Kind::Class).then_some(definition.name));
        Guess { ty: definition.ty, namespaces }
    }
}

/// Those in the files that are loaded together, if there are any. A script hides a built-in, and a
/// class stands for the namespace of its methods.
pub fn nearest<'a>(found: impl Iterator<Item = Found<'a>>) -> Vec<Found<'a>> {
    let mut found: Vec<Found> = found.collect();
    let rank = |it: &Found| {
        (
            !it.is_near,
            it.definition.is_bare_namespace(),
            it.file.is_none() && it.definition.space == Space::Top,
        )
    };
    let best = found.iter().map(rank).min();
    found.retain(|it| Some(rank(it)) == best);
    found
}
