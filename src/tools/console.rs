//! The command's standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::syntax::Diagnostic;

const BUFFER_BYTES: usize = 1 << 16;
/// The longest that a line waits in the buffer.
const LATENCY: Duration = Duration::from_millis(20);

/// Takes text that has to appear above a prompt.
pub type Printer = Box<dyn FnMut(String) + Send>;

/// Output to a pipe or a file is buffered, since a system call for each line would be most of
/// what printing costs. A thread flushes it, so that a reader never waits long for a line.
#[derive(Clone)]
pub struct Console(Arc<Mutex<State>>);

struct State {
    pending: Vec<u8>,
    is_buffered: bool,
    has_flusher: bool,
    /// What went wrong when the flusher wrote.
    failure: Option<io::ErrorKind>,
    above_prompt: Option<Printer>,
}

impl Console {
    pub fn new() -> Console {
        let is_buffered = !io::stdout().is_terminal();
        let state = State {
            pending: Vec::new(),
            is_buffered,
            has_flusher: false,
            failure: None,
            above_prompt: None,
        };
        Console(Arc::new(Mutex::new(state)))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends all output to a line editor while its prompt is up. Returns the printer there was.
    pub fn redirect(&self, printer: Option<Printer>) -> Option<Printer> {
        std::mem::replace(&mut self.lock().above_prompt, printer)
    }

    pub fn print_line(&self, line: &str) -> io::Result<()> {
        let mut state = self.lock();
        if !state.is_buffered
            && let Some(printer) = &mut state.above_prompt
        {
            printer(format!("{line}\n"));
            return Ok(());
        }
        state.pending.extend_from_slice(line.as_bytes());
        state.pending.push(b'\n');
        if state.is_buffered && !std::mem::replace(&mut state.has_flusher, true) {
            let console = self.clone();
            let flusher = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
                loop {
                    std::thread::sleep(LATENCY);
                    _ = console.flush();
                }
            });
            state.is_buffered = flusher.is_ok();
        }
        let may_wait =
            state.is_buffered && state.pending.len() < BUFFER_BYTES && state.failure.is_none();
        if may_wait { Ok(()) } else { state.flush() }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.lock().flush()
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        let spacing = if diagnostic.place.is_some() { "\n" } else { "" };
        self.say(&(diagnostic.render(wants_colour(&io::stderr())) + spacing));
    }

    /// Writes a line to standard error, after all that has been printed.
    pub fn say(&self, text: &str) {
        let mut state = self.lock();
        _ = state.flush();
        match &mut state.above_prompt {
            Some(printer) if io::stderr().is_terminal() => printer(format!("{text}\n")),
            _ => _ = io::stderr().write_all(format!("{text}\n").as_bytes()),
        }
    }
}

impl State {
    fn flush(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() && self.failure.is_none() {
            let mut stdout = io::stdout().lock();
            self.failure = stdout
                .write_all(&self.pending)
                .and_then(|()| stdout.flush())
                .err()
                .map(|it| it.kind());
        }
        self.pending.clear();
        self.pending.shrink_to(2 * BUFFER_BYTES);
        self.failure.map_or(Ok(()), |kind| Err(kind.into()))
    }
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
