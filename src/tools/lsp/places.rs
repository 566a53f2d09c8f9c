//! Between the protocol's URIs and positions, and paths and offsets.

use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::api::FileSystem;
use crate::syntax::{Source, Span};
use crate::vm::reload::Loader;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The identity of a file. A document that has not been saved gets one that no file has.
pub fn path_of(uri: &Uri) -> PathBuf {
    if uri.scheme().is_none_or(|scheme| scheme.as_str() != "file") {
        return FileSystem
            .identity(utf8_percent_encode(uri.as_str(), NON_ALPHANUMERIC).to_string().as_ref());
    }
    let path = percent_decode_str(uri.path().as_str()).decode_utf8_lossy();
    // There, a slash comes before the drive.
    FileSystem.identity(Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    let path = path.to_str().filter(|_| path.is_absolute())?;
    let path = if cfg!(windows) {
        format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/"))
    } else {
        path.to_owned()
    };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED)).parse().ok()
}

pub fn range_of(source: &Source, span: Span) -> Range {
    let [start, end] = [span.start, span.end].map(|offset| {
        let (line, character) = source.editor_position(offset as usize);
        Position { line, character }
    });
    Range { start, end }
}

pub fn offset_of(source: &Source, position: Position) -> usize {
    source.offset_at(position.line, position.character)
}
