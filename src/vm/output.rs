//! Where printed text and reported errors go.

use std::io::{self, Write};

use foldhash::HashSet;

use super::Runtime;
use super::stack::Role;
use crate::syntax::{Diagnostic, Severity, Span, sym};
use crate::value::{Error, ErrorKind, Result, error};

type PrintSink = Box<dyn FnMut(&str) -> io::Result<()>>;
type ErrorSink = Box<dyn FnMut(&Diagnostic)>;

pub type Echo = Box<dyn Fn(&str, bool)>;

#[derive(Default)]
pub struct Output {
    /// Without one, text goes to standard output, and diagnostics to standard error.
    print: Option<PrintSink>,
    errors: Option<ErrorSink>,
    /// A debugger's, which gets a copy of both. It is told whether a line is a diagnostic.
    echo: Option<Echo>,
    error_count: usize,
    /// The places that have failed in a tick since the last redefinition.
    reported: HashSet<(String, Span)>,
}

impl Output {
    pub(crate) fn forget_reported(&mut self) {
        self.reported.clear();
    }

    pub fn set_print_sink(&mut self, sink: impl FnMut(&str) -> io::Result<()> + 'static) {
        self.print = Some(Box::new(sink));
    }

    pub fn set_error_sink(&mut self, sink: impl FnMut(&Diagnostic) + 'static) {
        self.errors = Some(Box::new(sink));
    }

    pub fn set_echo(&mut self, echo: Option<Echo>) {
        self.echo = echo;
    }

    /// How many errors have gone to the error sink.
    pub fn error_count(&self) -> usize {
        self.error_count
    }
}

impl Runtime {
    /// Prints one line. A reader that has gone away ends the script quietly.
    pub(crate) fn print_line(&mut self, line: &str) -> Result<()> {
        self.output.echo.as_ref().inspect(|echo| echo(line, false));
        let printed = match &mut self.output.print {
            Some(sink) => guard_panic(|| Ok(sink(line)))?,
            None => writeln!(io::stdout(), "{line}"),
        };
        printed.or_else(|cause| self.print_failure(&cause))
    }

    pub(crate) fn print_failure(&self, cause: &io::Error) -> Result<()> {
        let status = i32::from(self.output.error_count > 0);
        Err(match cause.kind() {
            io::ErrorKind::BrokenPipe => {
                Error::of_kind(ErrorKind::Quit(status), "the output was closed")
            }
            _ => error!("cannot print: {cause}"),
        })
    }

    /// Sends an error to the error sink. One that recurs at one place in ticks is sent only once.
    pub(crate) fn report(&mut self, error: &Error) {
        if self.schedule.is_ticking()
            && let Some(place) = error.place()
            && !self.output.reported.insert((place.file().to_owned(), place.span))
        {
            return;
        }
        error.diagnostics().iter().for_each(|diagnostic| self.emit(diagnostic));
    }

    pub(crate) fn emit(&mut self, diagnostic: &Diagnostic) {
        self.output.error_count += usize::from(diagnostic.severity == Severity::Error);
        self.output.echo.as_ref().inspect(|echo| echo(&diagnostic.to_string(), true));
        // If reporting fails, there is nowhere left to report that.
        match &mut self.output.errors {
            Some(sink) => {
                _ = guard_panic(|| {
                    sink(diagnostic);
                    Ok(())
                })
            }
            None => _ = writeln!(io::stderr(), "{diagnostic}"),
        }
    }

    /// What an entry point does with an error: reports it, unless it must unwind further.
    pub(crate) fn report_at_entry(&mut self, error: Error) -> Result<()> {
        // Were each level of a runaway recursion to go on with its next handler, it would not end.
        let is_nested = || {
            self.entries() > 1
                || self.stack.is_task()
                || self.stack.continuations().any(|it| it.is_entry_point())
                || self.stack.is_running_beneath_top(|it| it.role == Role::Firing)
                || self
                    .stack
                    .is_running(|it| it.role == Role::Hook && it.code.name.name == sym::ON_DESTROY)
        };
        if error.stops_everything() || (error.kind() == ErrorKind::DepthLimit && is_nested()) {
            return Err(error);
        }
        self.report(&error);
        Ok(())
    }
}

/// Runs the host's code, turning a panic into an error so that it never unwinds through the VM.
#[inline]
pub fn guard_panic<T>(host_code: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(host_code)).unwrap_or_else(panicked)
}

#[cold]
fn panicked<T>(payload: Box<dyn std::any::Any + Send>) -> Result<T> {
    let text = payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str));
    Err(error!("a native function panicked: {}", text.unwrap_or("no message")))
}
