//! Raising, reporting and catching errors.

use super::text::with_joined;
use crate::bind::{Bound, Rest};
use crate::syntax::{Diagnostic, Severity};
use crate::value::{Error, ErrorKind, Result, Str, Value};
use crate::vm::{Arguments, Library, Routine, Step, Vm};

pub fn register(library: &mut Library) {
    library.add(
        "Assert(ok, message = 'assertion failed') // Raises an error unless ok.",
        |ok: bool, message: &str| {
            if ok { Ok(()) } else { Err(Error::new(message)) }
        },
    );
    library.add(
        "ensure(ok, message = 'a condition does not hold') // Reports an error unless ok, goes on, and returns ok.",
        |vm: &mut Vm, ok: bool, message: &str| {
            if !ok {
                vm.report(&Error::new(message).with_stack(|| vm.call_stack()));
            }
            ok
        },
    );
    library
        .add("Warn(...) // Prints a warning to the error stream.", |vm: &mut Vm, values: Rest| {
            say(vm, Severity::Warning, values)
        });
    library.add(
        "Error(...) // Prints an error to the error stream, and goes on.",
        |vm: &mut Vm, values: Rest| say(vm, Severity::Error, values),
    );
    library.add(
        "Try(f, ...) // Calls f with the other arguments. Returns \"\", or the message of the error that it caught.",
        |vm: &mut Vm, function: Bound, args: Rest| {
            let args = args.0.iter().map(|&arg| arg.clone()).collect();
            vm.finish_with(Attempt { call: Some((function, args)), message: Str::EMPTY });
            Str::EMPTY
        },
    );
}

fn say(vm: &mut Vm, severity: Severity, values: Rest) -> Result<()> {
    with_joined(vm, values.0, |vm, text| {
        vm.emit(&Diagnostic::new(severity, text, None));
        Ok(())
    })
}

struct Attempt {
    call: Option<(Bound, Arguments)>,
    message: Str,
}

impl Routine for Attempt {
    fn resume(&mut self, vm: &mut Vm, _: Value) -> Result<Step> {
        let Some((Bound(name, object), args)) = self.call.take() else {
            return Ok(Step::Done(Value::String(self.message.clone())));
        };
        let callee = vm.callee_of(name, object)?;
        vm.stage(callee, object, &args)
    }

    fn catch(&mut self, vm: &mut Vm, error: Error) -> Result<()> {
        if !matches!(error.kind(), ErrorKind::Runtime | ErrorKind::Compile) {
            return Err(error);
        }
        // An empty message would read as success.
        self.message = Str::new(
            Some(error.message()).filter(|it| !it.is_empty()).unwrap_or("error"),
            &vm.heap,
        )?;
        Ok(())
    }

    fn is_attempt(&self) -> bool {
        true
    }

    fn allows_waiting(&self) -> bool {
        true
    }
}
