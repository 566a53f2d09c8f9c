//! The command line.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::picture::Target;
use super::session::Session;
use super::{check, dap, lsp, play, repl};
use crate::value::{Error, Result};
use crate::vm::Runtime;
use crate::vm::reload::{self, Mode, cannot};

/// Tin, a scripting language for games. With no arguments it opens a REPL, or runs standard input
/// if that is piped.
#[derive(Parser)]
#[command(name = "tin", version, subcommand_precedence_over_arg = false)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    /// The script to run
    file: Option<PathBuf>,
    /// Run this code
    #[arg(
        short = 'e',
        long = "eval",
        value_name = "CODE",
        conflicts_with = "file",
        allow_hyphen_values = true
    )]
    code: Option<String>,
    /// Open the REPL after the script
    #[arg(short, long)]
    interactive: bool,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script, then tick at 60 Hz until nothing is left to do
    Run {
        file: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run a game in a window, with keyboard, mouse and live reload
    Play {
        file: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Compile without running, and warn of unknown functions, methods and members
    Check {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Show a script's bytecode beside its source
    Disasm { file: PathBuf },
    /// Be an editor's language server, on standard input and output
    Lsp {
        /// Some editors pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Be an editor's debug adapter, on standard input and output
    Dap,
}

#[derive(Args, Default)]
pub struct RunOptions {
    /// Use the interpreter only
    #[arg(long)]
    pub no_jit: bool,
    /// Seed the random numbers, so that every run is the same
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub seed: Option<i32>,
    /// Reload files when they are saved, and never end
    #[arg(long, conflicts_with = "frames")]
    pub watch: bool,
    /// Run this many ticks without waiting, then stop
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,
    /// Write the last frame (.png, .svg) or an animation (.gif)
    #[arg(long, value_name = "OUT", value_parser = Target::parse)]
    pub picture: Option<Target>,
    /// Limit the time for the top level, and for each tick
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Limit the memory that scripts hold [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_memory: Option<u32>,
    /// At the end, show the time spent in each script function
    #[arg(long)]
    pub profile: bool,
    /// For testing Tin itself
    #[arg(long, hide = true)]
    pub tier: Option<TestTier>,
    /// What Args() returns
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TestTier {
    Bytecode,
    EagerInterpreter,
    EagerNative,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

pub fn main() -> ExitCode {
    let line = CommandLine::parse();
    let has_run_arguments = line.file.is_some() || line.code.is_some() || line.interactive;
    let status = match line.command {
        Some(_) if has_run_arguments => wrong_call("a command comes first, and takes no -e or -i"),
        Some(_)
            if std::env::args_os()
                .nth(1)
                .is_some_and(|first| first.as_encoded_bytes().starts_with(b"-")) =>
        {
            wrong_call("options come after the command: tin run [OPTIONS] FILE")
        }
        Some(Command::Run { file, options }) => {
            Session::run(options, |session| session.run_file(&file))
        }
        Some(Command::Play { file, options }) => {
            Session::run(RunOptions { watch: true, ..options }, |session| {
                play::play(session, &file)
            })
        }
        Some(Command::Check { files }) => {
            Session::run(RunOptions::default(), |session| check::check(session, &files))
        }
        Some(Command::Disasm { file }) => Session::run(RunOptions::default(), |session| {
            session.vm.with(|vm| disassemble(vm, &file))
        }),
        Some(Command::Lsp { .. }) => lsp::serve(),
        Some(Command::Dap) => dap::serve(),
        None => Session::run(line.options, |session| match (line.file, line.code) {
            (Some(file), _) if line.interactive => {
                repl::run(session, |it| it.vm.with(|vm| reload::run_file(vm, &file)))
            }
            (_, Some(code)) if line.interactive => repl::run(session, |it| run_code(it, &code)),
            (Some(file), _) => session.run_file(&file),
            (_, Some(code)) => session.run_to_end(|it| run_code(it, &code)),
            _ if line.interactive || std::io::stdin().is_terminal() => {
                repl::run(session, |_| Ok(()))
            }
            _ => session.run_to_end(run_standard_input),
        }),
    };
    ExitCode::from(status)
}

fn wrong_call(message: &str) -> u8 {
    let error = <CommandLine as clap::CommandFactory>::command()
        .error(clap::error::ErrorKind::ArgumentConflict, message);
    _ = error.print();
    2
}

fn run_code(session: &mut Session, code: &str) -> Result<()> {
    session.vm.exec("<code>", &crate::syntax::with_semicolon(code))
}

fn run_standard_input(session: &mut Session) -> Result<()> {
    let (mut bytes, most) = (Vec::new(), session.vm.limits().source_bytes as u64 + 1);
    let read = std::io::stdin().take(most).read_to_end(&mut bytes);
    read.map_err(|cause| cannot("read", "standard input".as_ref(), &cause))?;
    session
        .vm
        .exec("<stdin>", &crate::syntax::decode("standard input", &bytes).map_err(Error::new)?)
}

fn disassemble(vm: &mut Runtime, file: &std::path::Path) -> Result<()> {
    let (unit, warnings) =
        reload::compile_source(vm, &reload::read_source(vm, file)?, Mode::Plain)?;
    warnings.iter().for_each(|warning| vm.emit(warning));
    vm.print_line(crate::compile::disassemble(&unit, vm).trim_end())
}
