//! The REPL. The line editor has a thread of its own, so that the clock ticks while it waits.

mod assist;
mod editor;

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use super::console::Printer;
use super::session::Session;
use crate::value::{Error, ErrorKind, Result, Value};
use crate::vm::{Runtime, program, reload};

const HELP: &str = "\
Type a statement or a definition, or an expression to see its value.
The last ; may be left out. Defining a function again replaces it at once.
Tab completes, and Ctrl-C stops a running line.
  :help NAME   the signature and the doc of a function, a method or a class
  :quit        leave, as Ctrl-D does
ListFunctions(), ListObjects() and PrintObject(o) show what exists.";

/// What the editor tells the VM's thread, or asks of it.
enum Request {
    /// Output can go through this from now on, while a prompt is up.
    Printer(Printer),
    /// The editor waits for the answer before it prompts again.
    Line(String),
    Complete(String),
    Hint(String),
    End,
}

/// Completions, a hint, or nothing for a line that has been run.
type Answer = Vec<String>;

/// Runs `first`, and then takes lines until the user leaves.
pub fn run(session: &mut Session, first: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
    first(session).or_else(|error| report(session, error))?;
    let is_terminal = std::io::stdin().is_terminal();
    if is_terminal {
        session.console.say(concat!(
            "Tin ",
            env!("CARGO_PKG_VERSION"),
            ". Type :help for help, and Ctrl-D to leave."
        ));
    }
    let ((ask, requests), (answer, answers)) = (mpsc::channel(), mpsc::channel());
    let editor = std::thread::spawn(move || editor::read_lines(&ask, &answers));
    let outcome = serve(session, &requests, &answer);
    session.console.redirect(None);
    match outcome {
        Ok(Ending::AtPrompt(error)) => {
            // The editor still has the terminal in raw mode, and only a key would bring it back.
            session.console.say("\r\nThe script has quit. Press Enter.");
            drop((answer, requests));
            _ = editor.join();
            Err(error)
        }
        // At a terminal, a mistyped line is no failure of the session.
        Ok(Ending::ByUser) if is_terminal => {
            Err(Error::of_kind(ErrorKind::Quit(0), "the user has left"))
        }
        outcome => outcome.map(drop),
    }
}

enum Ending {
    ByUser,
    /// A scheduled call has quit while the editor was reading.
    AtPrompt(Error),
}

fn serve(
    session: &mut Session,
    requests: &Receiver<Request>,
    answer: &Sender<Answer>,
) -> Result<Ending> {
    loop {
        let reply = match requests.recv_timeout(session.until_next_tick()) {
            Ok(Request::Printer(printer)) => {
                session.console.redirect(Some(printer));
                continue;
            }
            Ok(Request::Line(line)) if matches!(line.trim(), ":quit" | ":q") => {
                return Ok(Ending::ByUser);
            }
            Ok(Request::Line(line)) => {
                let printer = session.console.redirect(None);
                session
                    .vm
                    .with(|vm| run_line(vm, &line))
                    .or_else(|error| report(session, error))?;
                _ = session.console.flush();
                session.console.redirect(printer);
                Answer::new()
            }
            Ok(Request::Complete(before)) => {
                session.vm.with_infallible(|vm| assist::completions(vm, &before))
            }
            Ok(Request::Hint(before)) => {
                session.vm.with_infallible(|vm| assist::hint(vm, &before)).into_iter().collect()
            }
            Ok(Request::End) | Err(RecvTimeoutError::Disconnected) => return Ok(Ending::ByUser),
            Err(RecvTimeoutError::Timeout) => {
                match session.reload_and_tick().or_else(|error| report(session, error)) {
                    Err(error) if std::io::stdin().is_terminal() => {
                        return Ok(Ending::AtPrompt(error));
                    }
                    outcome => outcome?,
                }
                continue;
            }
        };
        _ = answer.send(reply);
    }
}

/// Only `Quit` ends the REPL.
fn report(session: &mut Session, error: Error) -> Result<()> {
    if let ErrorKind::Quit(_) = error.kind() {
        return Err(error);
    }
    session.vm.report(&error);
    Ok(())
}

fn run_line(vm: &mut Runtime, line: &str) -> Result<()> {
    if let Some(command) = line.trim().strip_prefix(':') {
        return match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["help" | "h"] => vm.print_line(HELP),
            ["help" | "h", name] => assist::help(vm, name).and_then(|help| vm.print_line(&help)),
            _ => Err(Error::new(format!(
                "unknown command `:{command}`: there are :help, :help NAME and :quit"
            ))),
        };
    }
    if matches!(line.trim(), "help" | "exit" | "quit")
        && program::global_named(vm, line.trim()).is_err()
    {
        return vm.print_line("Type :help for help, and :quit or Ctrl-D to leave.");
    }
    vm.interrupt_handle().withdraw();
    match reload::evaluate(vm, line, &[], Vec::new())? {
        Value::Void => Ok(()),
        value => crate::value::text_of(&value, vm).and_then(|text| vm.print_line(&text)),
    }
}
