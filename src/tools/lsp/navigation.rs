//! Definitions, references and symbols.

use lsp_types::{
    DocumentSymbol, Location, OneOf, SymbolKind, TextDocumentPositionParams, Uri, WorkspaceSymbol,
};

use super::index::{Definition, Index, Kind, Mention, Space};
use super::places::{path_of, range_of};
use super::view::{Found, View, nearest};
use super::workspace::Workspace;
use crate::syntax::{Span, Symbol};

impl<'a> View<'a> {
    /// The definitions that a name in the file refers to.
    pub fn targets(self, Mention { name, space }: Mention) -> Vec<Found<'a>> {
        let is_here = |it: &Found| {
            it.file.is_some_and(|file| std::ptr::eq(file, self.file))
                && it.definition.span == name.span
        };
        match space {
            None => nearest(self.all().filter(|it| it.definition.name == name.symbol)),
            Some(Space::Part) if let Some(itself) = self.all().find(is_here) => vec![itself],
            Some(_) => self.meanings(name.symbol, name.span.start as usize),
        }
    }

    /// Whether a file, with those that it loads, defines a name in a way of its own.
    fn has_another(
        self,
        file: &'a Index,
        name: Symbol,
        space: Option<Space>,
        targets: &[Found],
    ) -> bool {
        let (mut loaded, mut next) = (vec![file], 0);
        while let Some(&file) = loaded.get(next) {
            let named = self
                .files
                .all
                .iter()
                .filter(|it| file.loads.iter().any(|(path, _)| *path == it.path));
            let unseen: Vec<&Index> = named
                .map(|it| &**it)
                .filter(|it| loaded.iter().all(|seen| seen.path != it.path))
                .collect();
            loaded.extend(unseen);
            next += 1;
        }
        let has_target =
            |file: &&Index| targets.iter().any(|it| it.file.is_some_and(|it| it.path == file.path));
        let defines = |file: &&Index| {
            file.definitions.iter().any(|it| it.name == name && Some(it.space) == space)
        };
        loaded.iter().any(defines) && !loaded.iter().any(has_target)
    }

    /// Whether one namespace is the other, or inherits from it, or the other way round.
    fn are_akin(self, one: Symbol, other: Symbol) -> bool {
        self.with_ancestors(vec![one]).contains(&other)
            || self.with_ancestors(vec![other]).contains(&one)
    }
}

fn symbol_kind(definition: &Definition) -> SymbolKind {
    match (definition.kind, definition.space) {
        (Kind::Function, Space::Part) => SymbolKind::METHOD,
        (Kind::Function, _) => SymbolKind::FUNCTION,
        (Kind::Variable, Space::Part) => SymbolKind::FIELD,
        (Kind::Variable, _) => SymbolKind::VARIABLE,
        (Kind::Constant, _) => SymbolKind::CONSTANT,
        (Kind::Class, _) => SymbolKind::CLASS,
        (Kind::Struct, _) => SymbolKind::STRUCT,
    }
}

fn outer_definitions(file: &Index) -> impl Iterator<Item = &Definition> {
    file.definitions.iter().filter(|it| !matches!(it.space, Space::Local(_)))
}

impl Workspace {
    pub fn definitions(&mut self, at: &TextDocumentPositionParams) -> Option<Vec<Location>> {
        let files = self.files_at(at, false)?;
        let (view, offset) = (self.view(&files), files.offset as u32);
        let Some(mention) = view.file.mention_at(offset) else {
            let (path, _) = view.file.loads.iter().find(|(_, span)| span.contains(offset))?;
            let loaded = files.all.iter().find(|file| file.path == *path)?;
            return Some(vec![self.location(loaded, Span::default())?]);
        };
        Some(
            view.targets(mention)
                .into_iter()
                .filter_map(|it| self.location(it.file?, it.definition.span))
                .collect(),
        )
    }

    /// A use on an object of no known class counts for every member of that name.
    pub fn references(
        &mut self,
        at: &TextDocumentPositionParams,
        with_definitions: bool,
    ) -> Option<Vec<Location>> {
        let files = self.files_at(at, false)?;
        let view = self.view(&files);
        let mention = view.file.mention_at(files.offset as u32)?;
        let (name, targets) = (mention.name.symbol, view.targets(mention));
        let space = mention.space.or_else(|| Some(targets.first()?.definition.space));
        let is_local = matches!(space, Some(Space::Local(_)));
        let owners = |found: &[Found]| {
            found.iter().map(|it| it.definition.owner).collect::<Option<Vec<_>>>()
        };
        let mut locations = Vec::new();
        for (position, file) in
            files.all.iter().enumerate().take(if is_local { 1 } else { usize::MAX })
        {
            let own: Vec<Span> = file
                .definitions
                .iter()
                .filter(|it| it.name == name && Some(it.space) == space)
                .map(|it| it.span)
                .collect();
            if position >= files.related && view.has_another(file, name, space, &targets) {
                continue;
            }
            let there = View { file, ..view };
            let is_same = |other: &&Mention| {
                let may_be_of_owner = || match (owners(&targets), owners(&there.targets(**other))) {
                    (Some(ours), Some(theirs)) if !ours.is_empty() => {
                        ours.iter().any(|&a| theirs.iter().any(|&b| view.are_akin(a, b)))
                    }
                    _ => true,
                };
                other.name.symbol == name
                    && other.space.map_or(!is_local, |other| Some(other) == space)
                    && (with_definitions || !own.contains(&other.name.span))
                    && (space != Some(Space::Part) || may_be_of_owner())
            };
            locations.extend(
                file.mentions
                    .iter()
                    .filter(is_same)
                    .filter_map(|it| self.location(file, it.name.span)),
            );
        }
        Some(locations)
    }

    /// A class has its properties within it, and a function the members that it declares.
    pub fn outline(&mut self, uri: &Uri) -> Option<Vec<DocumentSymbol>> {
        let file = self.index(&path_of(uri))?;
        let mut definitions: Vec<&Definition> =
            outer_definitions(&file).filter(|it| !it.is_bare_namespace()).collect();
        definitions.sort_by_key(|it| it.whole.start);
        let mut outline: Vec<DocumentSymbol> = Vec::new();
        for definition in definitions {
            let owner = definition.owner.filter(|_| definition.kind == Kind::Function);
            let prefix =
                owner.map(|owner| format!("{}::", &self.vm.symbols[owner])).unwrap_or_default();
            #[expect(deprecated, reason = "the protocol's type has the field")]
            let symbol = DocumentSymbol {
                name: prefix + &self.vm.symbols[definition.name],
                detail: Some(definition.label.clone()),
                kind: symbol_kind(definition),
                tags: None,
                deprecated: None,
                range: range_of(&file.source, definition.whole),
                selection_range: range_of(&file.source, definition.span),
                children: None,
            };
            match outline.last_mut().filter(|outer| symbol.range.end <= outer.range.end) {
                Some(outer) => outer.children.get_or_insert_default().push(symbol),
                None => outline.push(symbol),
            }
        }
        Some(outline)
    }

    /// Those whose names have the query's characters in order, in either case.
    pub fn symbols(&mut self, query: &str) -> Vec<WorkspaceSymbol> {
        let mut paths = self.scripts();
        for document in self.documents.keys().cloned().collect::<Vec<_>>() {
            paths.extend(self.related(&document));
        }
        let files: Vec<_> = paths.iter().filter_map(|path| self.index(path)).collect();
        let symbol = |file: &Index, definition: &Definition| {
            let name = self.vm.symbols[definition.name].to_owned();
            let mut characters = name.chars().flat_map(char::to_lowercase);
            query
                .to_lowercase()
                .chars()
                .all(|wanted| characters.any(|it| it == wanted))
                .then_some(())?;
            Some(WorkspaceSymbol {
                kind: symbol_kind(definition),
                container_name: definition.owner.map(|owner| self.vm.symbols[owner].to_owned()),
                location: OneOf::Left(self.location(file, definition.span)?),
                name,
                tags: None,
                data: None,
            })
        };
        files
            .iter()
            .flat_map(|file| outer_definitions(file).filter_map(|it| symbol(file, it)))
            .collect()
    }
}
