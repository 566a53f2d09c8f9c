//! Compiles and runs the C and C++ hosts: those in `tests/hosts`, the examples, and the manuals'.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use tempfile::TempDir;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Cargo leaves it beside this test, with or without a hash in its name.
fn static_library() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let is_library = |name: &str| name.starts_with("libtinscript") && name.ends_with(".a");
    let files = fs::read_dir(test.parent().unwrap()).unwrap().map(Result::unwrap);
    let newest = files
        .filter(|file| is_library(&file.file_name().to_string_lossy()))
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    newest.expect("cargo should have built libtinscript.a").path()
}

/// Gives the standard output of a command that must succeed.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let (out, err) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} ended with {}:\n{out}{err}", output.status);
    out.into_owned()
}

/// A compiled program, with a folder of its own to run in.
struct Host(TempDir);

impl Host {
    #[track_caller]
    fn build(source: &Path, flags: &[&str]) -> Host {
        let host = Host(tempfile::tempdir().unwrap());
        let is_cpp = source.extension().is_some_and(|extension| extension == "cpp");
        let compiler = cc::Build::new()
            .cargo_metadata(false)
            .target(env!("TIN_TARGET"))
            .host(env!("TIN_TARGET"))
            .opt_level(0)
            .debug(false)
            .cpp(is_cpp)
            .std(if is_cpp { "c++17" } else { "c99" })
            .include(in_project("include"))
            .get_compiler();
        output_of(
            compiler
                .to_command()
                .args(["-Wall", "-Wextra", "-pedantic", "-Werror"])
                .args(flags)
                .args([source, &static_library()])
                // Copying the library's debug information would take most of the time.
                .args(["-Wl,-S", "-pthread", "-lm", "-ldl", "-o"])
                .arg(host.0.path().join("host")),
        );
        fs::create_dir(host.folder()).unwrap();
        host
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("run")
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.0.path().join("host"));
        command.current_dir(self.folder());
        command
    }
}

#[track_caller]
fn run(source: &str, flags: &[&str]) -> String {
    output_of(&mut Host::build(&in_project(source), flags).command())
}

#[test]
fn c_interface() {
    run("tests/hosts/c_interface.c", &[]);
}

#[test]
fn c_misuse() {
    run("tests/hosts/c_misuse.c", &[]);
}

#[test]
fn every_c_function_is_given_a_null() {
    let header = fs::read_to_string(in_project("include/tinscript.h")).unwrap();
    let test = fs::read_to_string(in_project("tests/hosts/c_misuse.c")).unwrap();
    let takes_a_pointer = |line: &&str| {
        !line.starts_with("//") && line.split_once('(').is_some_and(|it| it.1.contains('*'))
    };
    let untested: Vec<&str> = header
        .lines()
        .filter(takes_a_pointer)
        .filter_map(|line| line.get(line.find("tin_")?..=line.find('(')?))
        .filter(|&call| call != "tin_last_error(" && !test.contains(call))
        .collect();
    assert!(untested.is_empty(), "c_misuse.c does not call {untested:?}");
}

#[test]
fn cpp_values() {
    run("tests/hosts/values.cpp", &[]);
}

#[test]
fn cpp_classes() {
    run("tests/hosts/classes.cpp", &[]);
}

#[test]
fn cpp_errors() {
    run("tests/hosts/errors.cpp", &[]);
}

#[test]
fn cpp_running() {
    run("tests/hosts/running.cpp", &[]);
}

#[test]
fn cpp_without_exceptions() {
    run("tests/hosts/no_exceptions.cpp", &["-fno-exceptions", "-fno-rtti"]);
}

#[test]
fn the_c_example() {
    assert_eq!(
        run("examples/c_host.c", &[]),
        "the troll has 20 left\nthe troll has 10 left\n\
         playing groan at 1.0\nplaying birds at 0.5\nthe troll has 0 left\n"
    );
}

#[test]
fn the_cpp_example_has_a_console_and_reloads() {
    let host = Host::build(&in_project("examples/cpp_host/main.cpp"), &[]);
    let script = fs::read_to_string(in_project("examples/cpp_host/scripts/game.tin")).unwrap();
    let save = |text: &str| {
        // Renamed into place, so that the host never sees half of it.
        fs::write(host.folder().join("next"), text).unwrap();
        fs::rename(host.folder().join("next"), host.folder().join("game.tin")).unwrap();
    };
    save(&script);

    let mut command = host.command();
    command.arg(".").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap()))
    });
    let expect = |line| assert_eq!(lines.recv_timeout(Duration::from_secs(60)).unwrap(), line);

    expect("TestBase starts at 27.0000");
    expect("a base with health 100 and floatvalue 27.0000");
    writeln!(input, "base.missing\nif (base.age > 0) {{\nchild.health++;\n}}\nchild.health")
        .unwrap();
    expect("51");
    save(&script.replace("Print(\"a \"", "Print(\"the \""));
    expect("reloaded");
    writeln!(input, "child.Report();").unwrap();
    expect("the child with health 51 and floatvalue 54.0000");

    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success());
    assert!(String::from_utf8_lossy(&ended.stderr).contains("missing"));
}

/// Each block is a whole program, and prints what its `// prints:` comments say.
fn run_manual(page: &str, language: &str) {
    let text = fs::read_to_string(in_project(page)).unwrap();
    let fence = format!("```{language}\n");
    assert!(text.contains(&fence), "{page} has no program");
    for block in text.split(&fence).skip(1) {
        let (code, _) = block.split_once("```").unwrap();
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("manual").with_extension(language);
        fs::write(&source, code).unwrap();
        let expected: Vec<_> =
            code.lines().filter_map(|line| Some(line.split_once("// prints: ")?.1)).collect();
        let printed = output_of(&mut Host::build(&source, &[]).command());
        assert_eq!(printed.lines().collect::<Vec<_>>(), expected, "in {page}:\n{code}");
    }
}

#[test]
fn the_c_manual() {
    run_manual("docs/embedding-c.md", "c");
}

#[test]
fn the_cpp_manual() {
    run_manual("docs/embedding-cpp.md", "cpp");
    run_manual("docs/editors.md", "cpp");
}
