//! The files that the server knows: those that are open, those in the editor's folders, and those
//! that they load.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use lsp_types::{DidChangeTextDocumentParams, Location, TextDocumentItem, Uri};
use walkdir::{DirEntry, WalkDir};

use super::index::{Definition, Index};
use super::places::{offset_of, path_of, range_of, uri_of};
use crate::api::FileSystem;
use crate::syntax::{Source, Span};
use crate::tools::analysis::{host_declarations, idle_vm};
use crate::vm::Runtime;
use crate::vm::reload::{self, Loader};

/// An editor may be opened on a whole disk.
const MOST_ENTRIES: usize = 50_000;

pub type Paths = IndexSet<PathBuf, RandomState>;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub source: Arc<Source>,
}

pub struct Workspace {
    /// It lends its symbols and its built-ins, and runs nothing.
    pub vm: Runtime,
    pub builtins: Vec<Definition>,
    folders: Vec<PathBuf>,
    /// By identity. The last was edited most recently.
    pub documents: IndexMap<PathBuf, Document, RandomState>,
    on_disk: Paths,
    /// Each with the time of the file, unless it was made from a document.
    indexes: HashMap<PathBuf, (Option<SystemTime>, Rc<Index>)>,
    pub needs_check: bool,
    /// The files that are not open, and whose errors the editor is showing.
    pub faulty: Paths,
}

/// The disk, with the open documents in the place of their files.
pub struct Overlay(HashMap<PathBuf, Arc<Source>>);

impl Loader for Overlay {
    fn takes_any_path(&self) -> bool {
        true
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        match self.0.get(&self.identity(path)) {
            Some(source) => Ok(source.text().into()),
            None => FileSystem.read(path, most),
        }
    }

    fn identity(&self, path: &Path) -> PathBuf {
        FileSystem.identity(path)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>) -> Workspace {
        let mut vm = idle_vm(FileSystem);
        let builtins = super::builtins::definitions(&mut vm);
        let (documents, on_disk, indexes, faulty) = Default::default();
        let mut workspace = Workspace {
            vm,
            builtins,
            folders,
            documents,
            on_disk,
            indexes,
            faulty,
            needs_check: false,
        };
        workspace.look_at_disk();
        workspace
    }

    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let path = path_of(&uri);
        let source = Source::file(path.to_string_lossy(), &text);
        self.replace(path, Some(Document { uri, version, source }));
        self.look_at_disk();
    }

    pub fn edit(&mut self, params: DidChangeTextDocumentParams) {
        let (uri, version) = (params.text_document.uri, params.text_document.version);
        let path = path_of(&uri);
        let Some(mut source) = self.documents.get(&path).map(|it| it.source.clone()) else {
            return;
        };
        for change in params.content_changes {
            let (start, end) = change.range.map_or((0, source.text().len()), |range| {
                (offset_of(&source, range.start), offset_of(&source, range.end))
            });
            let text =
                [&source.text()[..start], &change.text, &source.text()[end.max(start)..]].concat();
            source = Source::file(source.name(), &text);
        }
        self.replace(path, Some(Document { uri, version, source }));
    }

    pub fn close(&mut self, uri: &Uri) {
        self.replace(path_of(uri), None);
    }

    fn replace(&mut self, path: PathBuf, document: Option<Document>) {
        self.indexes.remove(&path);
        self.documents.shift_remove(&path);
        self.documents.extend(document.map(|document| (path, document)));
        self.needs_check = true;
    }

    /// Finds the scripts in the editor's folders.
    pub fn look_at_disk(&mut self) {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(name.starts_with('.') || matches!(&*name, "target" | "node_modules"))
        };
        let entries = self.folders.iter().flat_map(|folder| {
            WalkDir::new(folder)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(is_wanted)
                .take(MOST_ENTRIES)
                .flatten()
        });
        let scripts = entries.filter(|it| {
            it.path().extension().is_some_and(|it| it == "tin") && it.path().is_file()
        });
        self.on_disk = scripts.map(|entry| FileSystem.identity(entry.path())).collect();
        self.needs_check = true;
    }

    pub fn overlay(&self) -> Overlay {
        Overlay(self.documents.iter().map(|(path, it)| (path.clone(), it.source.clone())).collect())
    }

    /// The scripts in the folders, and those that are open.
    pub fn scripts(&self) -> Paths {
        self.on_disk.iter().chain(self.documents.keys()).cloned().collect()
    }

    /// `None` if the file cannot be read.
    pub fn index(&mut self, path: &Path) -> Option<Rc<Index>> {
        let document = self.documents.get(path);
        let time = if document.is_some() { None } else { modified(path) };
        if let Some((_, index)) = self.indexes.get(path).filter(|(then, _)| *then == time) {
            return Some(index.clone());
        }
        let source = document
            .map(|it| it.source.clone())
            .or_else(|| reload::read_source(&self.vm, path).ok())?;
        let index = Rc::new(Index::of(&mut self.vm, path, source, None));
        self.indexes.insert(path.to_owned(), (time, index.clone()));
        Some(index)
    }

    /// The scripts that nothing loads, and from which loads lead to this one. Else that one itself.
    pub fn entry_points(&mut self, path: &Path) -> Vec<PathBuf> {
        let others = self.scripts().into_iter().filter(|other| other != path);
        let others: Vec<Rc<Index>> = others.filter_map(|other| self.index(&other)).collect();
        let (mut above, mut entries, mut next) =
            (Paths::from_iter([path.to_owned()]), Vec::new(), 0);
        while let Some(path) = above.get_index(next).cloned() {
            let mut loaders =
                others.iter().filter(|it| it.loads.iter().any(|(it, _)| *it == path)).peekable();
            entries.extend(loaders.peek().is_none().then(|| path.clone()));
            above.extend(loaders.map(|it| it.path.clone()));
            next += 1;
        }
        if entries.is_empty() { vec![path.to_owned()] } else { entries }
    }

    /// The files that are loaded together with one, after that one itself.
    pub fn related(&mut self, path: &Path) -> Paths {
        let mut found: Paths =
            [path.to_owned()].into_iter().chain(self.entry_points(path)).collect();
        found.extend(host_declarations(path).iter().map(|it| FileSystem.identity(it)));
        let mut next = 0;
        while let Some(path) = found.get_index(next).cloned() {
            found.extend(
                self.index(&path).iter().flat_map(|index| &index.loads).map(|(it, _)| it.clone()),
            );
            next += 1;
        }
        found
    }

    /// `None` for a file of the standard library, which is on no disk.
    pub fn location(&self, index: &Index, span: Span) -> Option<Location> {
        let uri = self
            .documents
            .get(&index.path)
            .map(|it| it.uri.clone())
            .or_else(|| uri_of(&index.path))?;
        Some(Location { uri, range: range_of(&index.source, span) })
    }
}
