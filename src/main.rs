//! The `tin` command.

fn main() -> std::process::ExitCode {
    tinscript::tools::main()
}
