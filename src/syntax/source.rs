//! Source text and positions in it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The text of one file, REPL line or host string, with every line ending made LF.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    is_file: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// Text that is in no file.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Source> {
        Source::build(name.into(), text, false)
    }

    /// The text of the file at `path`.
    pub fn file(path: impl Into<String>, text: &str) -> Arc<Source> {
        Source::build(path.into(), text, true)
    }

    fn build(name: String, text: &str, is_file: bool) -> Arc<Source> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.to_owned(),
        };
        Arc::new(Source { name, text, is_file, line_starts: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the name is a path.
    pub fn is_file(&self) -> bool {
        self.is_file
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The line that holds a byte offset, counted from 0.
    pub fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of a line, its newline included. Empty past the last line.
    pub fn line_range(&self, line_index: usize) -> Range<usize> {
        let start_of = |index| self.line_starts().get(index).copied().unwrap_or(self.text.len());
        start_of(line_index)..start_of(line_index.saturating_add(1))
    }

    /// The line and the column of a byte offset as editors count them: from 0, in UTF-16 units.
    pub fn editor_position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_index(offset);
        let before = &self.text[self.line_range(line).start..offset];
        (line as u32, before.encode_utf16().count() as u32)
    }

    /// The reverse. A column past the end of its line is at that end.
    pub fn offset_at(&self, line: u32, column: u32) -> usize {
        let range = self.line_range(line as usize);
        let (text, mut units) = (self.text[range.clone()].trim_end_matches('\n'), 0);
        let past = text.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > column as usize
        });
        range.start + past.map_or(text.len(), |(offset, _)| offset)
    }

    /// The `///` lines directly above the line that holds `offset`.
    pub fn doc_above(&self, offset: usize) -> String {
        let above = (0..self.line_index(offset)).rev().map(|i| &self.text[self.line_range(i)]);
        let mut lines: Vec<&str> =
            above.map_while(|line| line.trim().strip_prefix("///")).map(str::trim).collect();
        lines.reverse();
        lines.join("\n")
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| codespan_reporting::files::line_starts(&self.text).collect())
    }
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. The error is the cause, in one line.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without a mark is often valid UTF-8, but for the NULs.
    let Some(at) = text.find('\u{fffd}').filter(|_| is_malformed).or_else(|| text.find('\0'))
    else {
        return Ok(text);
    };
    let line = text[..at].matches('\n').count() + 1;
    Err(format!("{name} is not UTF-8 text (see line {line}): save it as UTF-8"))
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, offset: u32) -> bool {
        self.start <= offset && offset <= self.end
    }
}

/// A span with its source. It prints as `file:line:column`.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Place {
    pub fn new(source: &Arc<Source>, span: Span) -> Place {
        Place { source: source.clone(), span }
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_index(self.span.start as usize) + 1
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        let line_start = self.source.line_range(self.line() - 1).start;
        self.source.text[line_start..self.span.start as usize].chars().count() + 1
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}
