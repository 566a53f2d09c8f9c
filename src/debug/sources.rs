//! Between the VM's sources and the client's files, lines and columns.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::client::Arguments;
use super::wire::{Json, json};
use crate::syntax::ast::{Modifier, StmtKind};
use crate::syntax::{self, Diagnostics, Source, Span, Symbols};
use crate::value::{Result, error};
use crate::vm::Runtime;
use crate::vm::reload::cannot;

/// How a client names a source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// With links resolved.
    File(PathBuf),
    /// The name of a source that is in no file, whose text the client has to ask for.
    Text(String),
}

pub struct Sources {
    /// Where the client has the files, if the host's loader does not know.
    pub root: Option<PathBuf>,
    pub first_line: usize,
    first_column: usize,
    /// Files as the client has spelled them.
    spellings: HashMap<PathBuf, String>,
    /// By reference, from 1.
    texts: Vec<Arc<Source>>,
}

impl Sources {
    pub fn new(settings: &Json) -> Sources {
        let first = |name: &str| usize::from(settings[name] != false);
        Sources {
            root: None,
            first_line: first("linesStartAt1"),
            first_column: first("columnsStartAt1"),
            spellings: HashMap::default(),
            texts: Vec::new(),
        }
    }

    pub fn origin(&self, vm: &Runtime, source: &Source) -> Origin {
        let name = Path::new(source.name());
        let loader = vm.files.loader().filter(|_| source.is_file());
        let places = [
            self.root.as_ref().map(|root| root.join(name)),
            loader.and_then(|it| it.location(name)),
        ];
        let file = places
            .into_iter()
            .flatten()
            .filter(|path| path.is_file())
            .find_map(|path| path.canonicalize().ok());
        file.map_or_else(|| Origin::Text(source.name().to_owned()), Origin::File)
    }

    /// What a request's `source` names, and its text.
    pub fn find(&mut self, vm: &Runtime, args: Arguments) -> Result<(Origin, Arc<Source>)> {
        let source = Arguments(&args.0["source"]);
        if let Some(text) = self.text(source) {
            return Ok((Origin::Text(text.name().to_owned()), text.clone()));
        }
        let spelling = source.text("path")?;
        let cannot_read = |cause| cannot("read", spelling.as_ref(), &cause);
        let path = Path::new(spelling).canonicalize().map_err(cannot_read)?;
        let is_readable = path
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= vm.limits().source_bytes as u64);
        is_readable.then_some(()).ok_or_else(|| error!("{spelling} is not a script"))?;
        let bytes = std::fs::read(&path).map_err(cannot_read)?;
        let text = syntax::decode(spelling, &bytes).map_err(crate::value::Error::new)?;
        self.spellings.insert(path.clone(), spelling.to_owned());
        Ok((Origin::File(path), Source::file(spelling, &text)))
    }

    fn text(&self, source: Arguments) -> Option<&Arc<Source>> {
        self.texts.get(source.optional_number("sourceReference")?.checked_sub(1)?)
    }

    pub fn content(&self, args: Arguments) -> Result<Json> {
        let text = self.text(args).or_else(|| self.text(Arguments(&args.0["source"])));
        Ok(json!({ "content": text.ok_or_else(|| error!("there is no such source"))?.text() }))
    }

    /// The `source`, `line` and `column` of a place.
    pub fn locate(&mut self, vm: &Runtime, source: &Arc<Source>, offset: u32) -> Json {
        let described = match self.origin(vm, source) {
            Origin::File(path) => {
                let spelling =
                    self.spellings.get(&path).map_or_else(|| path.to_string_lossy(), Into::into);
                json!({ "name": path.file_name().map(|name| name.to_string_lossy()), "path": spelling })
            }
            Origin::Text(name) => {
                let position = self.texts.iter().position(|it| Arc::ptr_eq(it, source));
                self.texts.extend(position.is_none().then(|| source.clone()));
                json!({ "name": name, "sourceReference": position.map_or(self.texts.len(), |at| at + 1) })
            }
        };
        let (line, column) = source.editor_position(offset as usize);
        json!({
            "source": described,
            "line": line as usize + self.first_line,
            "column": column as usize + self.first_column,
        })
    }
}

/// Where a script can stop, in lines from 0.
pub struct Stoppable {
    /// In order.
    lines: Vec<usize>,
    /// The simple statements and the getters that take several lines.
    statements: Vec<RangeInclusive<usize>>,
    classes: Vec<RangeInclusive<usize>>,
}

impl Stoppable {
    pub fn of(source: &Arc<Source>) -> Stoppable {
        let ast = syntax::parse(&mut Symbols::default(), &mut Diagnostics::new(source));
        let line = |offset: u32| source.line_index(offset as usize);
        let lines_of = |span: Span| line(span.start)..=line(span.end.max(span.start + 1) - 1);
        let (mut lines, mut statements) = (Vec::new(), Vec::new());
        for stmt in ast.stmts() {
            match stmt.kind {
                StmtKind::DoWhile { condition, .. } => lines.push(line(ast[condition].span.start)),
                StmtKind::Expr(_) | StmtKind::Declare { .. } | StmtKind::Return(_) => {
                    statements.push(lines_of(stmt.span))
                }
                ref kind => lines.extend(kind.runs().then(|| line(stmt.span.start))),
            }
        }
        let properties = ast.classes.iter().flat_map(|class| &class.properties);
        let getters = properties.filter(|it| {
            it.modifiers.iter().any(|it| matches!(it, Modifier::Lazy | Modifier::Computed))
        });
        statements.extend(getters.filter_map(|it| Some(lines_of(ast[it.variable.value?].span))));
        lines.extend(statements.iter().map(|it| *it.start()));
        lines.extend(ast.functions.iter().filter_map(|it| Some(line(ast[it.body?].span.end - 1))));
        lines.sort_unstable();
        statements.retain(|it| it.start() != it.end());
        Stoppable {
            lines,
            statements,
            classes: ast.classes.iter().map(|it| lines_of(it.span)).collect(),
        }
    }

    /// Where a breakpoint goes: to the start of its statement, or else to the next one.
    pub fn settle(&self, line: usize) -> Option<usize> {
        let next = self.lines.get(self.lines.partition_point(|&other| other < line)).copied();
        match self.statements.iter().find(|it| it.contains(&line)) {
            _ if next == Some(line) => next,
            Some(statement) => Some(*statement.start()),
            None => next.filter(|_| self.classes.iter().all(|it| !it.contains(&line))),
        }
    }
}
