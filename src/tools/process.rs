//! The built-ins that only the `tin` command has.

use std::io::BufRead;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::console::Console;
use crate::value::{Error, ErrorKind, Result, error};
use crate::vm::{Runtime, Vm};

pub fn register(vm: &mut Vm, console: &Console, args: Vec<String>) -> Result<()> {
    vm.function("Args() // The arguments after -- on the command line.", move || args.clone())?;
    vm.function(
        "Quit(status = 0) // Ends the process with a status.",
        |status: i32| -> Result<()> {
            Err(Error::of_kind(ErrorKind::Quit(status), "the script has quit"))
        },
    )?;
    let console = console.clone();
    vm.function(
        "ReadLine() // The next line of standard input, or \"\" at its end.",
        move |vm: &mut Vm| {
            _ = console.flush();
            vm.with(read_line)
        },
    )
}

/// A thread that reads a line whenever it is asked to, so that waiting for one can be interrupted.
#[derive(Default)]
struct Reader {
    channels: Option<(mpsc::Sender<()>, mpsc::Receiver<Vec<u8>>)>,
    is_reading: bool,
}

fn read_line(vm: &mut Runtime) -> Result<String> {
    let (heap, most) = (vm.heap.clone(), vm.limits().source_bytes as u64);
    let reader = vm.extension::<Reader>();
    let (ask, answers) = reader.channels.get_or_insert_with(|| {
        let ((ask, questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let serve = move || {
            for () in questions {
                let mut line = Vec::new();
                _ = std::io::Read::take(std::io::stdin().lock(), most).read_until(b'\n', &mut line);
                _ = answer.send(line);
            }
        };
        _ = std::thread::Builder::new().stack_size(64 << 10).spawn(serve);
        (ask, answers)
    });
    if !std::mem::replace(&mut reader.is_reading, true) {
        _ = ask.send(());
    }
    let line = loop {
        match answers.recv_timeout(Duration::from_millis(20)) {
            Ok(line) => break line,
            Err(RecvTimeoutError::Timeout) => heap.check_stop()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(error!("cannot read standard input"));
            }
        }
    };
    reader.is_reading = false;
    let line = String::from_utf8(line).map_err(|_| error!("standard input is not UTF-8 text"))?;
    Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']).to_owned())
}
