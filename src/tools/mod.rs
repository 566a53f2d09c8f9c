//! The `tin` command, and the tools behind it.

mod analysis;
mod check;
mod command;
mod console;
mod dap;
mod known;
mod lsp;
mod picture;
mod play;
mod process;
mod profile;
mod repl;
mod session;
mod watch;

pub use command::main;
