//! Between the VM's sources and the client's files, lines and columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::client::Arguments;
use super::wire::{Json, json};
use crate::syntax::{self, Diagnostics, Source, Symbols};
use crate::value::{Result, error};
use crate::vm::Vm;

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

    pub fn origin(&self, vm: &Vm, source: &Source) -> Origin {
        let name = Path::new(source.name());
        let loader = vm.files.loader.as_ref().filter(|_| source.is_file());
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
    pub fn find(&mut self, vm: &Vm, args: Arguments) -> Result<(Origin, Arc<Source>)> {
        let source = Arguments(&args.0["source"]);
        if let Some(text) = self.text(source) {
            return Ok((Origin::Text(text.name().to_owned()), text.clone()));
        }
        let spelling = source.text("path")?;
        let cannot_read = |cause| crate::vm::cannot("read", spelling.as_ref(), &cause);
        let path = Path::new(spelling).canonicalize().map_err(cannot_read)?;
        let is_readable = path
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= vm.limits.source_bytes as u64);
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
    pub fn locate(&mut self, vm: &Vm, source: &Arc<Source>, offset: u32) -> Json {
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

/// The lines that a script can stop on, from 0 and in order.
pub fn stoppable_lines(source: &Arc<Source>) -> Vec<usize> {
    let ast = syntax::parse(&mut Symbols::default(), &mut Diagnostics::new(source));
    let starts = ast.stmts().iter().filter_map(|stmt| match stmt.kind {
        syntax::ast::StmtKind::DoWhile { condition, .. } => Some(ast[condition].span.start),
        ref kind => kind.runs().then_some(stmt.span.start),
    });
    let ends = ast.functions.iter().filter_map(|it| Some(ast[it.body?].span.end - 1));
    let mut lines: Vec<usize> =
        starts.chain(ends).map(|at| source.line_index(at as usize)).collect();
    lines.sort_unstable();
    lines
}
