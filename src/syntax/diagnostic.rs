//! Errors and warnings, and how they are shown.

use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use codespan_reporting::diagnostic as report;
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::{self, termcolor};

use super::{Place, Source, Span};

/// More errors than this in one file are rarely independent.
const MOST_ERRORS: usize = 50;
/// A longer line is generated text, and quoting it would bury the message.
const LONGEST_QUOTED_LINE: usize = 400;

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// One message, with its place and, for a run-time error, the script's call stack.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Place>,
    /// Innermost call first.
    pub stack: Vec<StackEntry>,
}

/// One call in progress, or a run of identical ones.
#[derive(Clone, Debug)]
pub struct StackEntry {
    pub function: String,
    pub place: Place,
    pub repeats: usize,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>, place: Option<Place>) -> Self {
        Diagnostic { severity, message: message.into(), place, stack: Vec::new() }
    }

    /// The text for a terminal or a log, with the source underlined.
    pub fn render(&self, in_colour: bool) -> String {
        let severity = match self.severity {
            Severity::Note => report::Severity::Note,
            Severity::Warning => report::Severity::Warning,
            Severity::Error => report::Severity::Error,
        };
        let mut report = report::Diagnostic::new(severity).with_message(&self.message);
        let mut config = term::Config::default();
        let no_source = Source::new("", "");
        let source = self.place.as_ref().map_or(&no_source, |place| &place.source);
        if let Some(place) = &self.place {
            // Only the first line of a long construct is underlined.
            let line = source.line_range(place.line() - 1);
            let line_end = line.start + source.text()[line.clone()].trim_end_matches('\n').len();
            let span = place.span.range();
            report.labels.push(report::Label::primary((), span.start..span.end.min(line_end)));
            if line.len() > LONGEST_QUOTED_LINE {
                config.display_style = term::DisplayStyle::Medium;
            }
        }
        if self.stack.len() > 1 {
            report.notes.push(self.stack_text());
        }
        let mut buffer =
            if in_colour { termcolor::Buffer::ansi() } else { termcolor::Buffer::no_color() };
        match term::emit_to_write_style(&mut buffer, &config, &**source, &report) {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).trim_end().to_owned(),
            Err(_) => self.message.clone(),
        }
    }

    /// The call stack, a call a line. The middle of a very deep one is left out.
    pub fn stack_text(&self) -> String {
        const KEPT_AT_EACH_END: usize = 10;
        let skipped = KEPT_AT_EACH_END..self.stack.len().saturating_sub(KEPT_AT_EACH_END);
        let mut text = String::from("call stack:");
        for (index, entry) in self.stack.iter().enumerate() {
            if !skipped.contains(&index) {
                _ = write!(text, "\n  {} at {}", entry.function, entry.place);
                if entry.repeats > 1 {
                    _ = write!(text, " ({} times)", entry.repeats);
                }
            } else if index == skipped.start {
                _ = write!(text, "\n  ... {} more", skipped.len());
            }
        }
        text
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl<'a> Files<'a> for Source {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.name())
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.text())
    }

    fn line_index(&'a self, (): (), offset: usize) -> Result<usize, files::Error> {
        Ok(self.line_index(offset))
    }

    fn line_range(&'a self, (): (), line_index: usize) -> Result<Range<usize>, files::Error> {
        Ok(self.line_range(line_index))
    }
}

/// What has been found in one source.
pub struct Diagnostics {
    source: Arc<Source>,
    found: Vec<Diagnostic>,
    errors: usize,
    /// Whether nobody will read them, so that suggestions are not worth looking for.
    is_muted: bool,
}

impl Diagnostics {
    pub fn new(source: &Arc<Source>) -> Diagnostics {
        Diagnostics { source: source.clone(), found: Vec::new(), errors: 0, is_muted: false }
    }

    pub fn muted(source: &Arc<Source>) -> Diagnostics {
        Diagnostics { is_muted: true, ..Diagnostics::new(source) }
    }

    pub fn wants_hint(&self) -> bool {
        !(self.is_muted || self.is_full())
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        if !self.is_full() {
            self.errors += 1;
            self.push(Severity::Error, span, message.into());
        }
    }

    pub fn warning(&mut self, span: Span, message: impl Into<String>) {
        if self.wants_warning() {
            self.push(Severity::Warning, span, message.into());
        }
    }

    pub fn wants_warning(&self) -> bool {
        self.found.len() - self.errors < MOST_ERRORS
    }

    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        self.push(Severity::Note, span, message.into());
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn is_full(&self) -> bool {
        self.errors >= MOST_ERRORS
    }

    /// In source order, and one to a place: a second is an echo of the first.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        let key = |found: &Diagnostic| {
            (found.place.as_ref().map(|place| place.span.start), found.severity as u8)
        };
        self.found.sort_by_key(key);
        self.found.dedup_by_key(|found| key(found));
        self.found
    }

    fn push(&mut self, severity: Severity, span: Span, message: String) {
        self.found.push(Diagnostic::new(severity, message, Some(Place::new(&self.source, span))));
    }
}

/// The end of a message that suggests the nearest of `known`, or nothing if none is near.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_NAME: usize = 64;
    if name.len() > LONGEST_NAME {
        return String::new();
    }
    let (lower, most_edits) = (name.to_lowercase(), name.chars().count() / 3);
    known
        .into_iter()
        .filter(|&other| other != name && other.len().abs_diff(name.len()) <= most_edits)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|&(edits, _)| edits <= most_edits)
        .min()
        .map_or_else(String::new, |(_, nearest)| format!("; did you mean `{nearest}`?"))
}
