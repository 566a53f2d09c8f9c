//! Finding, reading and running sources.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::install::{load_unit, reload_unit};
use crate::compile::{self, Options, Previous, Unit};
use crate::syntax::ast::{Ast, StmtId, StmtKind};
use crate::syntax::{self, Diagnostic, Diagnostics, Source, Symbol, Type};
use crate::value::{Error, ErrorKind, Result, Value, error};
use crate::vm::stack::Callable;
use crate::vm::{Runtime, guard_panic};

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
    loader: Option<Rc<dyn Loader>>,
    /// Where relative paths start for code that is in no file.
    directory: PathBuf,
    pub(super) versions: Versions,
    /// The files that scripts asked for and that failed to load, with the paths that they gave.
    pub(super) failed: IndexMap<PathBuf, PathBuf, RandomState>,
    /// What each changed file held when it was last tried, so that a mistake is reported once.
    pub(super) last_tried: foldhash::HashMap<PathBuf, String>,
    /// The last file that could not be included, since a reload began.
    failed_include: Option<PathBuf>,
}

/// The version in force of each file that has been loaded, by identity.
pub type Versions = IndexMap<PathBuf, Version, RandomState>;

#[derive(Clone)]
pub struct Version {
    pub source: Arc<Source>,
    /// What the versions before it declared.
    earlier: Rc<compile::Declarations>,
    /// How far into the source its top level got. The next reload initialises the globals after
    /// that.
    reached: u32,
}

/// How a source is compiled.
#[derive(Clone, Copy, Default)]
pub enum Mode<'a> {
    #[default]
    Plain,
    /// The top level returns the value of a last expression, and can use these variables.
    Prompt(&'a [(Symbol, Type)]),
    /// As the new version of this one.
    Reload(&'a Version),
}

/// A script's path, from the folder of the file that is running.
pub fn resolve_path(vm: &Runtime, path: &str) -> PathBuf {
    let mut running = vm.stack.active_calls();
    let caller = running.find(|call| !call.function.role.is_hidden());
    resolve_from(vm, caller.map(|call| &*call.function.code.source), path)
}

pub fn resolve_from(vm: &Runtime, source: Option<&Source>, path: &str) -> PathBuf {
    let path = path.replace('\\', "/");
    if let Some((name, _)) = vm.program.library().files.get_key_value(path.trim_end_matches(".tin"))
    {
        return PathBuf::from(name);
    }
    let file = source.filter(|source| source.is_file()).map(|source| Path::new(source.name()));
    let folder = file.and_then(Path::parent).unwrap_or(&vm.files.directory);
    folder.join(path).components().filter(|part| *part != Component::CurDir).collect()
}

pub fn file_loader(vm: &Runtime) -> io::Result<Rc<dyn Loader>> {
    let refusal = || io::Error::other("the host has given scripts no root folder or loader");
    vm.files.loader.clone().ok_or_else(refusal)
}

fn standard_file(vm: &Runtime, path: &Path) -> Option<&'static str> {
    vm.program.library().files.get(path.to_str()?).copied()
}

pub fn file_exists(vm: &Runtime, path: &Path) -> bool {
    standard_file(vm, path).is_some() || file_loader(vm).is_ok_and(|loader| loader.exists(path))
}

pub fn file_identity(vm: &Runtime, path: &Path) -> PathBuf {
    let loader = vm.files.loader.as_ref().filter(|_| standard_file(vm, path).is_none());
    loader.map_or_else(|| path.to_owned(), |loader| loader.identity(path))
}

pub fn read_source(vm: &Runtime, path: &Path) -> Result<Arc<Source>> {
    let name = path.to_string_lossy();
    if let Some(text) = standard_file(vm, path) {
        return Ok(Source::new(name, text));
    }
    let read =
        || Ok(file_loader(vm).and_then(|loader| loader.read(path, vm.limits().source_bytes)));
    let bytes = guard_panic(read)?.map_err(|cause| cannot("read", path, &cause))?;
    check_source_size(vm, &name, bytes.len())?;
    let text =
        syntax::decode(&name, &bytes).map_err(|cause| Error::of_kind(ErrorKind::Compile, cause))?;
    Ok(Source::file(name, &text))
}

fn check_source_size(vm: &Runtime, name: &str, bytes: usize) -> Result<()> {
    let limit = vm.limits().source_bytes;
    let message = || {
        format!(
            "{name} is larger than the limit for a source, which is {} MiB",
            limit as f64 / f64::from(1 << 20)
        )
    };
    if bytes > limit { Err(Error::of_kind(ErrorKind::Compile, message())) } else { Ok(()) }
}

/// Runs a file, whether or not it has run before.
pub fn run_file(vm: &mut Runtime, path: &Path) -> Result<()> {
    let identity = file_identity(vm, path);
    let source = read_source(vm, path);
    let outcome = source.clone().and_then(|source| run_source(vm, &source, Mode::Plain));
    if let Err(error) = &outcome {
        vm.files.record_failure(identity, path, source.ok(), error);
    }
    outcome.map(drop)
}

/// Runs a file, unless it has been loaded or is loading.
pub fn include_file(vm: &mut Runtime, path: &Path) -> Result<()> {
    let outcome = if is_loaded(vm, path) { Ok(()) } else { run_file(vm, path) };
    outcome.inspect_err(|_| vm.files.failed_include = Some(path.to_owned()))
}

pub fn is_loaded(vm: &Runtime, path: &Path) -> bool {
    vm.files.versions.contains_key(&file_identity(vm, path))
}

/// Takes a file's definitions, and runs only what has changed. A new file simply runs.
pub fn reload_file(vm: &mut Runtime, path: &Path) -> Result<()> {
    reload_excusing(vm, path, &[])
}

/// The files that are `excused` may still use what this one removes.
pub fn reload_excusing(vm: &mut Runtime, path: &Path, excused: &[String]) -> Result<()> {
    let Some(previous) = vm.files.versions.get(&file_identity(vm, path)).cloned() else {
        return run_file(vm, path);
    };
    // Under its old name, so that its old definitions are known for its own.
    let source = read_source(vm, Path::new(previous.source.name()))?;
    if source.text().trim().is_empty() && !previous.source.text().trim().is_empty() {
        let message = format!("{} is empty, so it is not reloaded", source.name());
        return Err(Error::of_kind(ErrorKind::Compile, message));
    }
    let (unit, warnings) = compile_source(vm, &source, Mode::Reload(&previous))?;
    let outer_failure = vm.files.failed_include.take();
    let outcome = reload_unit(vm, unit, &source, &warnings, excused);
    vm.files.failed_include = outer_failure;
    outcome
}

/// Runs text as a prompt does. See [`Options::paused_locals`] for `locals`.
pub fn evaluate(
    vm: &mut Runtime,
    text: &str,
    locals: &[(Symbol, Type)],
    values: Vec<Value>,
) -> Result<Value> {
    let source = Source::new("<input>", &syntax::with_semicolon(text));
    run_source_with(vm, &source, Mode::Prompt(locals), values)
}

pub fn run_source(vm: &mut Runtime, source: &Arc<Source>, mode: Mode) -> Result<Value> {
    run_source_with(vm, source, mode, Vec::new())
}

/// `args` are the values of the variables that a [`Mode::Prompt`] names.
pub fn run_source_with(
    vm: &mut Runtime,
    source: &Arc<Source>,
    mode: Mode,
    args: Vec<Value>,
) -> Result<Value> {
    let (unit, warnings) = compile_source(vm, source, mode)?;
    let main = load_unit(vm, unit, source, &warnings)?;
    let outcome = vm.call_with(&Callable::Script(main.clone()), args);
    vm.stack.free_top_level(main);
    outcome
}

/// Compiles without changing anything. Returns the warnings too.
pub fn compile_source(
    vm: &mut Runtime,
    source: &Arc<Source>,
    mode: Mode,
) -> Result<(Unit, Vec<Diagnostic>)> {
    check_source_size(vm, source.name(), source.text().len())?;
    parse_and_compile(vm, source, mode).1
}

pub fn parse_and_compile(
    vm: &mut Runtime,
    source: &Arc<Source>,
    mode: Mode,
) -> (Ast, Result<(Unit, Vec<Diagnostic>)>) {
    let mut diagnostics = Diagnostics::new(source);
    let ast =
        syntax::parse_until(&mut vm.symbols, &mut diagnostics, &|| vm.heap.check_stop().is_err());
    let included = included_trees(vm, source, &ast);
    let mut options = Options { included: &included, ..Options::default() };
    let old_tree;
    match mode {
        Mode::Plain => {}
        Mode::Prompt(locals) => (options.returns_value, options.paused_locals) = (true, locals),
        Mode::Reload(Version { source, earlier, reached }) => {
            old_tree = syntax::parse(&mut vm.symbols, &mut Diagnostics::new(source));
            options.previous =
                Some(Previous { ast: &old_tree, source, earlier, reached: *reached });
        }
    }
    vm.program.globals_mut().start_compilation();
    let unit = compile::compile(&ast, vm, &mut diagnostics, &options);
    let compiled = match diagnostics.has_errors() {
        true => vm.heap.check_stop().and(Err(Error::compile(diagnostics.finish()))),
        false => Ok((unit, diagnostics.finish())),
    };
    (ast, vm.charge_for_names().and(compiled))
}

/// The files that `include` statements reach from this one, and that are not loaded yet.
/// What is wrong with one of them is reported when it is included.
fn included_trees(vm: &mut Runtime, source: &Arc<Source>, ast: &Ast) -> Vec<Ast> {
    let paths_in = |vm: &Runtime, source: &Source, ast: &Ast| -> Vec<PathBuf> {
        let path = |&id: &StmtId| {
            if let StmtKind::Include(path) = ast[id].kind { Some(&ast[path]) } else { None }
        };
        ast.top_level
            .iter()
            .filter_map(path)
            .map(|path| resolve_from(vm, Some(source), path))
            .collect()
    };
    let (mut level, mut trees) = (paths_in(vm, source, ast), Vec::new());
    let (mut seen, mut bytes) = (HashSet::default(), 0);
    if !level.is_empty() {
        seen.insert(file_identity(vm, Path::new(source.name())));
    }
    // A loader may have files without end, and these two limits would stop their running.
    for _ in 0..vm.limits().host_depth {
        for path in std::mem::take(&mut level) {
            if !is_loaded(vm, &path)
                && vm.heap.check_room(bytes).and(vm.heap.check_stop()).is_ok()
                && seen.insert(file_identity(vm, &path))
                && let Ok(source) = read_source(vm, &path)
            {
                let tree = syntax::parse(&mut vm.symbols, &mut Diagnostics::new(&source));
                bytes += (16 * source.text().len()).max(1 << 16);
                level.extend(paths_in(vm, &source, &tree));
                trees.push(tree);
            }
        }
        if level.is_empty() {
            break;
        }
    }
    trees
}

/// Makes this version of a file the one in force. A reload gives what the `earlier` ones declared.
pub fn mark_loaded(vm: &mut Runtime, source: &Arc<Source>, earlier: Option<compile::Declarations>) {
    let path = Path::new(source.name());
    if source.is_file() || standard_file(vm, path).is_some() {
        let identity = file_identity(vm, path);
        let kept = vm.files.versions.get(&identity).map(|it| it.earlier.clone());
        let earlier = earlier.map(Rc::new).or(kept).unwrap_or_default();
        vm.files.failed.shift_remove(&identity);
        vm.files
            .versions
            .insert(identity, Version { source: source.clone(), earlier, reached: u32::MAX });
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

impl Files {
    pub fn loader(&self) -> Option<&Rc<dyn Loader>> {
        self.loader.as_ref()
    }

    pub fn set_loader(&mut self, loader: Rc<dyn Loader>) {
        self.loader = Some(loader);
    }

    pub fn set_directory(&mut self, directory: PathBuf) {
        self.directory = directory;
    }

    /// The paths of the files that are loaded, and of those that failed to load.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let loaded = self.versions.values().map(|it| &it.source).filter(|source| source.is_file());
        loaded.map(|source| Path::new(source.name())).chain(self.failed.values().map(|it| &**it))
    }

    /// Remembers a file that has failed to run, so that its next save can put that right.
    fn record_failure(
        &mut self,
        identity: PathBuf,
        path: &Path,
        source: Option<Arc<Source>>,
        error: &Error,
    ) {
        let is_it = |other: &Arc<Source>| source.as_ref().is_some_and(|it| Arc::ptr_eq(it, other));
        if let Some(version) = self.versions.get_mut(&identity) {
            if is_it(&version.source) {
                let outermost = error.stack().iter().rfind(|call| is_it(&call.place.source));
                version.reached = outermost.map_or(0, |call| call.place.span.start);
            }
        } else if self.failed.len() < MOST_FAILED || self.failed.contains_key(&identity) {
            self.failed.insert(identity.clone(), path.to_owned());
            self.last_tried.extend(source.map(|source| (identity, source.text().to_owned())));
        }
    }

    /// Fails if a file could not be included. Why not has been reported.
    pub(super) fn take_failed_include(&mut self) -> Result<()> {
        let failure = |path: PathBuf| {
            error!("the reload is undone, since {} could not be included", path.display())
        };
        self.failed_include.take().map(failure).map_or(Ok(()), Err)
    }

    /// Goes back to earlier versions. A file that has failed, and is then no longer loaded, stays
    /// watched.
    pub(super) fn revert_to(&mut self, earlier: Versions) {
        for (identity, Version { source, reached, .. }) in
            std::mem::replace(&mut self.versions, earlier)
        {
            if reached != u32::MAX && !self.versions.contains_key(&identity) {
                self.failed.insert(identity.clone(), PathBuf::from(source.name()));
                self.last_tried.insert(identity, source.text().to_owned());
            }
        }
    }
}
