//! The error that every fallible operation returns.

use std::fmt;
use std::sync::Arc;

use crate::syntax::{Diagnostic, Place, Severity, StackEntry};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and under which script calls.
#[derive(Clone)]
pub struct Error(Arc<Details>);

/// Shared, since unwinding may clone an error at each of the calls that its stack lists.
#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    /// Never empty. Only a failed compilation has more than one.
    diagnostics: Vec<Diagnostic>,
}

/// What sort of [`Error`] it is, which decides how far it unwinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An ordinary error, which `Try` can catch.
    Runtime,
    /// The source could not be read or compiled, and nothing of it took effect.
    Compile,
    /// Calls went too deep.
    DepthLimit,
    MemoryLimit,
    TimeLimit,
    Interrupted,
    /// Not a mistake: the script asked for the process to end with this status.
    Quit(i32),
}

impl Error {
    /// An ordinary run-time error. The VM adds the place and the call stack.
    #[cold]
    pub fn new(message: impl Into<String>) -> Error {
        Error::of_kind(ErrorKind::Runtime, message)
    }

    #[cold]
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Error {
        let diagnostics = vec![Diagnostic::new(Severity::Error, message, None)];
        Error(Arc::new(Details { kind, diagnostics }))
    }

    /// The error of a compilation that found at least one.
    pub(crate) fn compile(diagnostics: Vec<Diagnostic>) -> Error {
        debug_assert!(!diagnostics.is_empty());
        Error(Arc::new(Details { kind: ErrorKind::Compile, diagnostics }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.first().message
    }

    pub fn place(&self) -> Option<&Place> {
        self.first().place.as_ref()
    }

    /// The script calls that were in progress, innermost first.
    pub fn stack(&self) -> &[StackEntry] {
        &self.first().stack
    }

    /// Everything there is to show: several for a file with several mistakes.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// Whether it stops every script in progress, rather than ending at the nearest entry point.
    pub fn stops_everything(&self) -> bool {
        matches!(self.0.kind, ErrorKind::TimeLimit | ErrorKind::Interrupted | ErrorKind::Quit(_))
    }

    /// Puts words before the message, to say what was being done.
    pub(crate) fn context(mut self, doing: impl fmt::Display) -> Error {
        let message = &mut self.leading().message;
        *message = format!("{doing}: {message}");
        self
    }

    /// Gives the error a call stack, and the place of its innermost call, unless it has a place.
    pub(crate) fn with_stack(mut self, stack: impl FnOnce() -> Vec<StackEntry>) -> Error {
        if self.0.diagnostics[0].place.is_none() {
            let diagnostic = self.leading();
            diagnostic.stack = stack();
            diagnostic.place = diagnostic.stack.first().map(|entry| entry.place.clone());
        }
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Error {
        self.leading().place = Some(place);
        self
    }

    fn leading(&mut self) -> &mut Diagnostic {
        &mut Arc::make_mut(&mut self.0).diagnostics[0]
    }

    pub(crate) fn first(&self) -> &Diagnostic {
        let all = &self.0.diagnostics;
        all.iter().find(|found| found.severity == Severity::Error).unwrap_or(&all[0])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rendered: Vec<String> = self.diagnostics().iter().map(ToString::to_string).collect();
        f.write_str(&rendered.join("\n\n"))
    }
}

/// The same as `Display`, so that `unwrap` and `main` show the script's line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// An ordinary error with a formatted message.
macro_rules! error {
    ($($format:tt)*) => { $crate::value::Error::new(format!($($format)*)) };
}

/// Returns an ordinary error with a formatted message.
macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::value::error!($($format)*)) };
}

pub(crate) use {error, fail};
