//! Errors as C sees them.

use std::ffi::c_char;

use super::values::Arena;
use super::{TinVm, text};
use crate::syntax::{Diagnostic, Severity};
use crate::value::{Error, ErrorKind};

/// What sort of error it is: one of the `TIN_ERROR_` constants, `TIN_WARNING` or `TIN_NOTE`.
pub type TinErrorKind = u32;
/// An ordinary error. Those that go to the error sink all have this kind.
pub const TIN_ERROR_RUNTIME: TinErrorKind = 0;
pub const TIN_ERROR_COMPILE: TinErrorKind = 1;
pub const TIN_ERROR_DEPTH_LIMIT: TinErrorKind = 2;
pub const TIN_ERROR_MEMORY_LIMIT: TinErrorKind = 3;
pub const TIN_ERROR_TIME_LIMIT: TinErrorKind = 4;
pub const TIN_ERROR_INTERRUPTED: TinErrorKind = 5;
pub const TIN_WARNING: TinErrorKind = 6;
pub const TIN_NOTE: TinErrorKind = 7;

/// An error or a warning. None of its strings is null.
#[repr(C)]
pub struct TinError {
    pub kind: TinErrorKind,
    /// Counted from 1, or 0 if it has no place.
    pub line: u32,
    pub column: u32,
    pub file: *const c_char,
    pub message: *const c_char,
    /// The script calls that were in progress, one a line, innermost first.
    pub stack: *const c_char,
    /// All of it for a log, with the source underlined.
    pub text: *const c_char,
}

/// An error, with the view of it that the host may be holding.
pub struct Stored {
    pub error: Error,
    view: Option<(Box<TinError>, Arena)>,
}

impl Stored {
    #[cold]
    pub fn new(error: Error) -> Stored {
        Stored { error, view: None }
    }
}

pub fn view(diagnostic: &Diagnostic, arena: &mut Arena) -> TinError {
    let place = diagnostic.place.as_ref();
    TinError {
        kind: match diagnostic.severity {
            Severity::Error => TIN_ERROR_RUNTIME,
            Severity::Warning => TIN_WARNING,
            Severity::Note => TIN_NOTE,
        },
        line: place.map_or(0, |place| place.line() as u32),
        column: place.map_or(0, |place| place.column() as u32),
        file: arena.text(place.map_or("", |place| place.file())),
        message: arena.text(&diagnostic.message),
        stack: arena.text(
            &diagnostic.stack_text().lines().skip(1).map(str::trim).collect::<Vec<_>>().join("\n"),
        ),
        text: arena.text(&diagnostic.to_string()),
    }
}

struct Constant(TinError);

// SAFETY: it points only to literals.
unsafe impl Sync for Constant {}

static NULL_VM: Constant = Constant(TinError {
    kind: TIN_ERROR_RUNTIME,
    line: 0,
    column: 0,
    file: c"".as_ptr(),
    message: c"the VM is a null pointer".as_ptr(),
    stack: c"".as_ptr(),
    text: c"error: the VM is a null pointer".as_ptr(),
});

/// Why the last call that failed did so, or null if none has. It lasts until the next call that
/// fails or that runs a script.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_last_error(vm: *mut TinVm) -> *const TinError {
    if vm.is_null() {
        return &NULL_VM.0;
    }
    let state = &(*vm).state;
    let mut last = state.last_error.borrow_mut();
    let Some(Stored { error, view: stored }) = &mut *last else { return std::ptr::null() };
    let make = || {
        let mut arena = Arena::default();
        let kind = match error.kind() {
            ErrorKind::Runtime | ErrorKind::Quit(_) => TIN_ERROR_RUNTIME,
            ErrorKind::Compile => TIN_ERROR_COMPILE,
            ErrorKind::DepthLimit => TIN_ERROR_DEPTH_LIMIT,
            ErrorKind::MemoryLimit => TIN_ERROR_MEMORY_LIMIT,
            ErrorKind::TimeLimit => TIN_ERROR_TIME_LIMIT,
            ErrorKind::Interrupted => TIN_ERROR_INTERRUPTED,
        };
        (
            Box::new(TinError {
                kind,
                text: arena.text(&error.to_string()),
                ..view(error.first(), &mut arena)
            }),
            arena,
        )
    };
    &*stored.get_or_insert_with(make).0
}

/// Sets the error of a callback, which then returns what this does: false. A callback that returns
/// false without it passes on the error of its own last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_fail(vm: *mut TinVm, message: *const c_char) -> bool {
    if !vm.is_null() {
        let (error, state) =
            (text(message, "the message").map_or_else(|error| error, Error::new), &(*vm).state);
        state.set_error(error);
    }
    false
}
