//! What the integration tests share: a folder of scripts, a host, and the `tin` command.

// Each test file uses a part of this.
#![allow(dead_code, unused_imports)]

#[cfg(feature = "cli")]
pub use command::*;

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tinscript::{Diagnostic, Error, Tier, Vm};

/// The reference first. Where there is no native tier, the interpreter runs in its place.
pub const TIERS: [Tier; 4] =
    [Tier::Bytecode, Tier::Interpreter, Tier::EagerInterpreter, Tier::EagerNative];

/// Only a test that is going to fail waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until there is a value. An `Err` says what is still missing.
#[track_caller]
pub fn eventually<T>(mut poll: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match poll() {
            Ok(value) => return value,
            Err(missing) => assert!(start.elapsed() < DEADLINE, "gave up waiting: {missing}"),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// A temporary folder.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// A VM with a root folder of its own, which keeps what is printed and reported.
pub struct Host {
    vm: Vm,
    pub folder: Folder,
    printed: Rc<RefCell<Vec<String>>>,
    reported: Rc<RefCell<Vec<Diagnostic>>>,
}

impl Host {
    pub fn new() -> Host {
        let mut host = Host {
            vm: Vm::new(),
            folder: Folder::new(),
            printed: Rc::default(),
            reported: Rc::default(),
        };
        let (printed, reported) = (host.printed.clone(), host.reported.clone());
        host.vm.set_root(host.folder.path("")).unwrap();
        host.vm.on_print(move |line| printed.borrow_mut().push(line.to_owned()));
        host.vm.on_error(move |diagnostic| reported.borrow_mut().push(diagnostic.clone()));
        host
    }

    /// A host that has run `script` as `game.tin`.
    #[track_caller]
    pub fn with(script: &str) -> Host {
        let mut host = Host::new();
        host.folder.write("game.tin", script);
        host.exec_file("game.tin").unwrap();
        host
    }

    /// Runs code as a console does, and gives its value as text.
    #[track_caller]
    pub fn run(&mut self, code: &str) -> String {
        self.eval_to_text(code).unwrap().unwrap_or_default()
    }

    #[track_caller]
    pub fn fail(&mut self, code: &str) -> Error {
        self.eval_to_text(code).expect_err("the code should fail")
    }

    /// The lines since the last call.
    pub fn printed(&self) -> Vec<String> {
        self.printed.take()
    }

    /// The diagnostics since the last call.
    pub fn reported(&self) -> Vec<Diagnostic> {
        self.reported.take()
    }
}

/// Live editing.
impl Host {
    /// Saves a new version of `game.tin`, and reloads it.
    pub fn try_edit(&mut self, script: &str) -> Result<(), Error> {
        self.folder.write("game.tin", script);
        self.reload("game.tin")
    }

    #[track_caller]
    pub fn edit(&mut self, script: &str) {
        self.try_edit(script).unwrap();
    }

    /// Edits the version that is on disk.
    #[track_caller]
    pub fn replace(&mut self, old: &str, new: &str) {
        let script = self.folder.read("game.tin");
        assert_contains(&script, old);
        self.edit(&script.replace(old, new));
    }
}

impl Deref for Host {
    type Target = Vm;

    fn deref(&self) -> &Vm {
        &self.vm
    }
}

impl DerefMut for Host {
    fn deref_mut(&mut self) -> &mut Vm {
        &mut self.vm
    }
}

/// No test may leave a diagnostic unread.
impl Drop for Host {
    fn drop(&mut self) {
        let unread: Vec<String> = self.reported().iter().map(Diagnostic::to_string).collect();
        if !std::thread::panicking() {
            assert!(unread.is_empty(), "unexpected diagnostics:\n{}", unread.join("\n"));
        }
    }
}

#[cfg(feature = "cli")]
mod command {
    use std::io::{Read, Write};
    use std::process::{Child, Command, Stdio};
    use std::sync::{Arc, Mutex};
    use std::thread::JoinHandle;

    use super::{Folder, assert_contains, eventually};

    impl Folder {
        /// `tin`, in this folder and with all three streams piped.
        pub fn command(&self, args: &[&str]) -> Command {
            let mut command = Command::new(env!("CARGO_BIN_EXE_tin"));
            command.args(args).current_dir(self.path(""));
            command.env("TIN_HISTORY", self.path("history")).env_remove("NO_COLOR");
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            command
        }

        pub fn start(&self, args: &[&str]) -> Process {
            Process::of(self.command(args).spawn().unwrap())
        }

        #[track_caller]
        pub fn tin(&self, args: &[&str]) -> Outcome {
            self.start(args).finish()
        }

        #[track_caller]
        pub fn tin_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
            let mut process = self.start(args);
            process.send(input);
            process.finish()
        }
    }

    /// All that has come out of a stream so far.
    #[derive(Default)]
    pub struct Transcript {
        bytes: Arc<Mutex<Vec<u8>>>,
        reader: Option<JoinHandle<()>>,
    }

    impl Transcript {
        pub fn of(mut stream: impl Read + Send + 'static) -> Transcript {
            let bytes = Arc::<Mutex<Vec<u8>>>::default();
            let shared = bytes.clone();
            let reader = std::thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = stream.read(&mut buffer) {
                    shared.lock().unwrap().extend(&buffer[..count]);
                }
            });
            Transcript { bytes, reader: Some(reader) }
        }

        pub fn text(&self) -> String {
            String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
        }

        /// Waits for `part`, and takes it out with all before it. Returns what was before it.
        #[track_caller]
        pub fn read_until(&self, part: &str) -> String {
            eventually(|| {
                let mut bytes = self.bytes.lock().unwrap();
                let found = bytes.windows(part.len()).position(|it| it == part.as_bytes());
                let before = String::from_utf8_lossy(&bytes[..found.unwrap_or(bytes.len())]);
                let before = before.into_owned();
                let start = found.ok_or_else(|| format!("no {part:?} in {before:?}"))?;
                bytes.drain(..start + part.len());
                Ok(before)
            })
        }

        fn rest(&mut self) -> String {
            self.reader.take().into_iter().for_each(|reader| reader.join().unwrap());
            self.text()
        }
    }

    /// A running `tin`, which ends with the test.
    pub struct Process {
        child: Child,
        pub out: Transcript,
        pub err: Transcript,
    }

    impl Process {
        pub fn of(mut child: Child) -> Process {
            let out = child.stdout.take().map(Transcript::of).unwrap_or_default();
            let err = child.stderr.take().map(Transcript::of).unwrap_or_default();
            Process { child, out, err }
        }

        pub fn send(&mut self, input: impl AsRef<[u8]>) {
            self.child.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
        }

        /// Sends the signal of Ctrl-C.
        #[cfg(unix)]
        pub fn interrupt(&self) {
            let kill = format!("kill -INT {}", self.child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        }

        /// Closes standard input, and waits for the end.
        #[track_caller]
        pub fn finish(&mut self) -> Outcome {
            self.child.stdin = None;
            self.wait()
        }

        /// Waits for the end. The outcome has the output that has not been read.
        #[track_caller]
        pub fn wait(&mut self) -> Outcome {
            let status = eventually(|| {
                let status = self.child.try_wait().unwrap();
                status.ok_or_else(|| format!("tin is still running; it said {:?}", self.err.text()))
            });
            let (out, err) = (self.out.rest(), self.err.rest());
            let status = status.code().unwrap_or_else(|| panic!("tin ended by {status}:\n{err}"));
            Outcome { status, out, err }
        }
    }

    impl Drop for Process {
        fn drop(&mut self) {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }

    #[derive(Debug)]
    pub struct Outcome {
        pub status: i32,
        pub out: String,
        pub err: String,
    }

    impl Outcome {
        /// Asserts a success with this output and no diagnostic.
        #[track_caller]
        pub fn prints(&self, out: &str) {
            assert_eq!((self.status, &*self.out, &*self.err), (0, out, ""));
        }

        /// Asserts the status 1, and a diagnostic with this text.
        #[track_caller]
        pub fn fails_with(&self, message: &str) -> &Outcome {
            assert_contains(&self.err, message);
            assert_eq!(self.status, 1, "{}", self.err);
            self
        }
    }
}
