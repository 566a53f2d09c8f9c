//! Finding, reading and running sources.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::fiber::Fiber;
use super::{Callable, Function, Role, Vm};
use crate::compile::{self, Options, Unit};
use crate::syntax::ast::{Ast, StmtId, StmtKind};
use crate::syntax::{self, Diagnostic, Diagnostics, Source, Symbol, Type};
use crate::value::{Error, ErrorKind, Result, Value, error};

/// A script that asks for ever more files that are not there must not fill the memory.
const MOST_FAILED: usize = 256;

/// Gives a VM its files. Until it has one, it reaches none.
pub trait Loader {
    /// The bytes of a file. It may stop early once it has read more than `most`.
    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>>;

    /// Replaces a file, whole or not at all.
    fn write(&self, _path: &Path, _bytes: &[u8]) -> io::Result<()> {
        Err(io::Error::other("the host does not let scripts write files"))
    }

    fn exists(&self, path: &Path) -> bool {
        self.read(path, 0).is_ok()
    }

    /// Whether it is also given absolute paths and those with `..`. Otherwise a `..` is resolved
    /// first, and a path that leaves the top folder is refused.
    fn takes_any_path(&self) -> bool {
        false
    }

    /// Where a file is on the disk, if it is. A debugger shows it from there.
    fn location(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// The same for every path to one file.
    fn identity(&self, path: &Path) -> PathBuf {
        let mut identity = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir if identity.file_name().is_some() => _ = identity.pop(),
                other => identity.push(other),
            }
        }
        identity
    }
}

#[derive(Default)]
pub struct Files {
    pub loader: Option<Rc<dyn Loader>>,
    /// Where relative paths start for code that is in no file.
    pub directory: PathBuf,
    /// The version in force of each file that has been loaded, by identity.
    pub loaded: IndexMap<PathBuf, Arc<Source>, RandomState>,
    /// What the versions of a file before that one declared, by its name.
    pub earlier_declarations: foldhash::HashMap<String, compile::Declarations>,
    /// The files that scripts asked for and that failed to load, with the paths that they gave.
    pub failed: IndexMap<PathBuf, PathBuf, RandomState>,
    /// What each changed file held when it was last tried, so that a mistake is reported once.
    last_tried: foldhash::HashMap<PathBuf, String>,
}

/// How a source is compiled.
#[derive(Clone, Copy, Default)]
pub enum Mode<'a> {
    #[default]
    Plain,
    /// The top level returns the value of a last expression, and can use these variables.
    Prompt(&'a [(Symbol, Type)]),
    /// As the new version of this one.
    Reload(&'a Arc<Source>),
    /// Only to learn what it declares: installing it runs no script.
    Check,
}

impl Vm {
    /// A script's path, from the folder of the file that is running.
    pub(crate) fn resolve_path(&self, path: &str) -> PathBuf {
        let mut running = self.active_fibers().flat_map(Fiber::calls);
        let caller = running.find(|call| !call.function.role.is_hidden());
        self.resolve_from(caller.map(|call| &*call.function.code.source), path)
    }

    pub(crate) fn resolve_from(&self, source: Option<&Source>, path: &str) -> PathBuf {
        let path = path.replace('\\', "/");
        if let Some((name, _)) = self.library.files.get_key_value(path.trim_end_matches(".tin")) {
            return PathBuf::from(name);
        }
        let file = source.filter(|source| source.is_file()).map(|source| Path::new(source.name()));
        let folder = file.and_then(Path::parent).unwrap_or(&self.files.directory);
        folder.join(path).components().filter(|part| *part != Component::CurDir).collect()
    }

    pub(crate) fn loader(&self) -> io::Result<Rc<dyn Loader>> {
        let refusal = || io::Error::other("the host has given scripts no root folder or loader");
        self.files.loader.clone().ok_or_else(refusal)
    }

    fn standard_file(&self, path: &Path) -> Option<&'static str> {
        self.library.files.get(path.to_str()?).copied()
    }

    pub(crate) fn file_exists(&self, path: &Path) -> bool {
        self.standard_file(path).is_some() || self.loader().is_ok_and(|loader| loader.exists(path))
    }

    pub(crate) fn identity(&self, path: &Path) -> PathBuf {
        let loader = self.files.loader.as_ref().filter(|_| self.standard_file(path).is_none());
        loader.map_or_else(|| path.to_owned(), |loader| loader.identity(path))
    }

    pub(crate) fn read_source(&self, path: &Path) -> Result<Arc<Source>> {
        let name = path.to_string_lossy();
        if let Some(text) = self.standard_file(path) {
            return Ok(Source::new(name, text));
        }
        let read =
            || Ok(self.loader().and_then(|loader| loader.read(path, self.limits.source_bytes)));
        let bytes =
            super::output::guard_panic(read)?.map_err(|cause| cannot("read", path, &cause))?;
        self.check_source_size(&name, bytes.len())?;
        let text = syntax::decode(&name, &bytes)
            .map_err(|cause| Error::of_kind(ErrorKind::Compile, cause))?;
        Ok(Source::file(name, &text))
    }

    fn check_source_size(&self, name: &str, bytes: usize) -> Result<()> {
        let limit = self.limits.source_bytes;
        let message = || {
            format!(
                "{name} is larger than the limit for a source, which is {} MiB",
                limit as f64 / f64::from(1 << 20)
            )
        };
        if bytes > limit { Err(Error::of_kind(ErrorKind::Compile, message())) } else { Ok(()) }
    }

    /// Runs a file, whether or not it has run before.
    pub(crate) fn run_file(&mut self, path: &Path) -> Result<()> {
        let identity = self.identity(path);
        if self.files.failed.len() < MOST_FAILED && !self.files.loaded.contains_key(&identity) {
            self.files.failed.insert(identity.clone(), path.to_owned());
        }
        let source = self.read_source(path);
        let outcome = source.clone().and_then(|source| self.run_source(&source, Mode::Plain));
        if let Some(source) = source.ok().filter(|_| self.files.failed.contains_key(&identity)) {
            self.files.last_tried.insert(identity, source.text().to_owned());
        }
        outcome.map(drop)
    }

    pub(crate) fn is_loaded(&self, path: &Path) -> bool {
        self.files.loaded.contains_key(&self.identity(path))
    }

    /// Takes a file's definitions, and runs only what has changed. A new file simply runs.
    pub(crate) fn reload_file(&mut self, path: &Path) -> Result<()> {
        let Some(previous) = self.files.loaded.get(&self.identity(path)).cloned() else {
            return self.run_file(path);
        };
        // Under its old name, so that its old definitions are known for its own.
        let source = self.read_source(Path::new(previous.name()))?;
        self.run_source(&source, Mode::Reload(&previous)).map(drop)
    }

    /// Reloads the files that have changed, and tries again those that had failed. Mistakes are
    /// reported. Returns the paths of those that took.
    pub(crate) fn reload_changed_files(&mut self) -> Result<Vec<PathBuf>> {
        let loaded = self.files.loaded.iter().filter(|(_, source)| source.is_file());
        let loaded =
            loaded.map(|(identity, source)| (identity.clone(), PathBuf::from(source.name())));
        let mut reloaded = Vec::new();
        for (identity, path) in loaded.chain(self.files.failed.clone()).collect::<Vec<_>>() {
            // A file is missing or empty for a moment while some editors save it.
            let text = match self.read_source(&path) {
                Ok(source) => source.text().to_owned(),
                Err(error) if error.kind() == ErrorKind::Compile => error.message().to_owned(),
                Err(_) => continue,
            };
            if self.files.loaded.get(&identity).is_some_and(|source| source.text() == text) {
                self.files.last_tried.remove(&identity);
            } else if !text.is_empty()
                && self.files.last_tried.insert(identity, text.clone()) != Some(text)
            {
                match self.reload_file(&path) {
                    Ok(()) => reloaded.push(path),
                    Err(error) => self.report_at_entry(error)?,
                }
            }
        }
        Ok(reloaded)
    }

    /// Runs text as a prompt does. See [`Options::paused_locals`] for `locals`.
    pub(crate) fn evaluate(
        &mut self,
        text: &str,
        locals: &[(Symbol, Type)],
        values: Vec<Value>,
    ) -> Result<Value> {
        let source = Source::new("<input>", &syntax::with_semicolon(text));
        self.run_source_with(&source, Mode::Prompt(locals), values)
    }

    pub(crate) fn run_source(&mut self, source: &Arc<Source>, mode: Mode) -> Result<Value> {
        self.run_source_with(source, mode, Vec::new())
    }

    /// `args` are the values of the variables that a [`Mode::Prompt`] names.
    pub(crate) fn run_source_with(
        &mut self,
        source: &Arc<Source>,
        mode: Mode,
        args: Vec<Value>,
    ) -> Result<Value> {
        let (unit, warnings) = self.compile_source(source, mode)?;
        let main = self.install(unit, source, mode, &warnings)?;
        self.call_with(&Callable::Script(Function::new(main, Role::TopLevel, Vec::new())), args)
    }

    /// Compiles without changing anything. Returns the warnings too.
    pub(crate) fn compile_source(
        &mut self,
        source: &Arc<Source>,
        mode: Mode,
    ) -> Result<(Unit, Vec<Diagnostic>)> {
        self.check_source_size(source.name(), source.text().len())?;
        self.parse_and_compile(source, mode).1
    }

    pub(crate) fn parse_and_compile(
        &mut self,
        source: &Arc<Source>,
        mode: Mode,
    ) -> (Ast, Result<(Unit, Vec<Diagnostic>)>) {
        let mut diagnostics = Diagnostics::new(source);
        let ast = syntax::parse(&mut self.symbols, &mut diagnostics);
        let included = self.included_trees(source, &ast);
        let mut options = Options { included: &included, ..Options::default() };
        let (old_tree, earlier);
        match mode {
            Mode::Plain | Mode::Check => {}
            Mode::Prompt(locals) => (options.returns_value, options.paused_locals) = (true, locals),
            Mode::Reload(previous) => {
                old_tree = syntax::parse(&mut self.symbols, &mut Diagnostics::new(previous));
                earlier =
                    self.files.earlier_declarations.get(source.name()).cloned().unwrap_or_default();
                options.previous = Some((&old_tree, previous, &earlier));
            }
        }
        self.globals.start_compilation();
        let unit = compile::compile(&ast, self, &mut diagnostics, &options);
        match diagnostics.has_errors() {
            true => (ast, Err(Error::compile(diagnostics.finish()))),
            false => (ast, Ok((unit, diagnostics.finish()))),
        }
    }

    /// The files that `include` statements reach from this one, and that are not loaded yet.
    /// What is wrong with one of them is reported when it is included.
    fn included_trees(&mut self, source: &Arc<Source>, ast: &Ast) -> Vec<Ast> {
        let paths_in = |vm: &Vm, source: &Source, ast: &Ast| -> Vec<PathBuf> {
            let path = |&id: &StmtId| {
                if let StmtKind::Include(path) = ast[id].kind { Some(&ast[path]) } else { None }
            };
            ast.top_level
                .iter()
                .filter_map(path)
                .map(|path| vm.resolve_from(Some(source), path))
                .collect()
        };
        let (mut level, mut trees) = (paths_in(self, source, ast), Vec::new());
        let (mut seen, mut bytes) = (HashSet::default(), 0);
        if !level.is_empty() {
            seen.insert(self.identity(Path::new(source.name())));
        }
        // A loader may have files without end, and these two limits would stop their running.
        for _ in 0..self.limits.host_depth {
            for path in std::mem::take(&mut level) {
                if !self.is_loaded(&path)
                    && self.heap.check_room(bytes).is_ok()
                    && seen.insert(self.identity(&path))
                    && let Ok(source) = self.read_source(&path)
                {
                    let tree = syntax::parse(&mut self.symbols, &mut Diagnostics::new(&source));
                    bytes += (16 * source.text().len()).max(1 << 16);
                    level.extend(paths_in(self, &source, &tree));
                    trees.push(tree);
                }
            }
            if level.is_empty() {
                break;
            }
        }
        trees
    }

    /// Notes that this version of a file is the one in force.
    pub(super) fn note_loaded(&mut self, source: &Arc<Source>) {
        let path = Path::new(source.name());
        if source.is_file() || self.standard_file(path).is_some() {
            let identity = self.identity(path);
            self.files.failed.shift_remove(&identity);
            self.files.loaded.insert(identity, source.clone());
        }
    }
}

/// The error for a file operation, without the system's error number.
pub fn cannot(action: &str, path: &Path, cause: &io::Error) -> Error {
    let cause = cause.to_string();
    error!(
        "cannot {action} {}: {}",
        path.display(),
        cause.split(" (os error").next().unwrap_or_default()
    )
}
