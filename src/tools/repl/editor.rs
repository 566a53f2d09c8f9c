//! The line editor: history, continued lines, completion, hints and colour.

use std::borrow::Cow;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, ExternalPrinter, Helper};

use super::{Answer, Request};
use crate::syntax::{Lexeme, is_unfinished, lexemes};

#[derive(Clone, Copy)]
struct Assistant<'a> {
    ask: &'a Sender<Request>,
    answers: &'a Receiver<Answer>,
}

impl Assistant<'_> {
    /// `None` once the VM's thread has stopped listening.
    fn ask(self, request: Request) -> Option<Answer> {
        self.ask.send(request).ok()?;
        self.answers.recv().ok()
    }
}

pub fn read_lines(ask: &Sender<Request>, answers: &Receiver<Answer>) {
    let colour = if crate::tools::console::wants_colour(&std::io::stdout()) {
        ColorMode::Enabled
    } else {
        ColorMode::Disabled
    };
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .color_mode(colour)
        .max_history_size(1000);
    if let Ok(mut editor) =
        config.and_then(|config| Editor::<Assistant, FileHistory>::with_config(config.build()))
    {
        let assistant = Assistant { ask, answers };
        editor.set_helper(Some(assistant));
        if let Ok(mut printer) = editor.create_external_printer() {
            _ = ask.send(Request::Printer(Box::new(move |text| _ = printer.print(text))));
        }
        let history = history_file().filter(|_| std::io::stdin().is_terminal());
        history.iter().for_each(|file| _ = editor.load_history(file));
        while let Some(input) = read_input(&mut editor) {
            if editor.add_history_entry(&input).is_ok_and(|is_new| is_new) {
                history.iter().for_each(|file| _ = editor.append_history(file));
            }
            if assistant.ask(Request::Line(input)).is_none() {
                break;
            }
        }
    }
    _ = ask.send(Request::End);
}

/// One whole input, which may take several lines. `None` at the end.
fn read_input(editor: &mut Editor<Assistant, FileHistory>) -> Option<String> {
    let mut input = String::new();
    loop {
        match editor.readline(if input.is_empty() { "tin> " } else { "...> " }) {
            Ok(line) => input += &line,
            Err(ReadlineError::Interrupted) => return Some(String::new()),
            Err(_) => return Some(input).filter(|input| !input.is_empty()),
        }
        if input.trim_start().starts_with(':') || !is_unfinished(&input) {
            return Some(input);
        }
        input.push('\n');
    }
}

fn history_file() -> Option<PathBuf> {
    std::env::var_os("TIN_HISTORY")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".tin_history")))
}

impl Helper for Assistant<'_> {}

impl Validator for Assistant<'_> {}

impl Completer for Assistant<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &line[..position];
        Ok((
            super::assist::word_start(before),
            self.ask(Request::Complete(before.to_owned())).unwrap_or_default(),
        ))
    }
}

/// A signature, which is for reading and not for taking into the line.
struct SignatureHint(String);

impl Hint for SignatureHint {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant<'_> {
    type Hint = SignatureHint;

    fn hint(&self, line: &str, position: usize, _: &Context) -> Option<SignatureHint> {
        let before = Some(&line[..position]).filter(|before| before.contains('('))?;
        self.ask(Request::Hint(before.to_owned()))?
            .pop()
            .map(|signature| SignatureHint(format!("   {signature}")))
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let (mut coloured, mut done) = (String::new(), 0);
        for (lexeme, range) in lexemes(line) {
            let colour = match lexeme {
                Lexeme::Keyword => 35,
                Lexeme::Type => 36,
                Lexeme::Number => 33,
                Lexeme::Text => 32,
                Lexeme::Comment => 90,
                Lexeme::Name | Lexeme::Other => continue,
            };
            coloured += &format!(
                "{}\x1b[{colour}m{}\x1b[0m",
                &line[done..range.start],
                &line[range.clone()]
            );
            done = range.end;
        }
        Cow::Owned(coloured + &line[done..])
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        Cow::Owned(format!("\x1b[90m{hint}\x1b[0m"))
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}
