//! Raising, reporting and catching errors.

use super::text::with_joined;
use crate::bind::{Bound, Rest};
use crate::syntax::{Diagnostic, Severity};
use crate::value::{Error, ErrorKind, Result, Str, Value};
use crate::vm::Runtime;
use crate::vm::program::{self, Library};
use crate::vm::stack::{self, Arguments, Continuation, Step};

pub fn register(library: &mut Library) {
    library.add(
        "Assert(ok, message = 'assertion failed') // Raises an error unless ok.",
        |ok: bool, message: &str| {
            if ok { Ok(()) } else { Err(Error::new(message)) }
        },
    );
    library.add(
        "ensure(ok, message = 'a condition does not hold') // Reports an error unless ok, goes on, and returns ok.",
        |vm: &mut Runtime, ok: bool, message: &str| {
            if !ok {
                vm.report(&Error::new(message).with_stack(|| stack::call_stack(vm)));
            }
            ok
        },
    );
    library.add(
        "Warn(...) // Prints a warning to the error stream.",
        |vm: &mut Runtime, values: Rest| say(vm, Severity::Warning, values),
    );
    library.add(
        "Error(...) // Prints an error to the error stream, and goes on.",
        |vm: &mut Runtime, values: Rest| say(vm, Severity::Error, values),
    );
    library.add(
        "Try(f, ...) // Calls f with the other arguments. Returns \"\", or the message of the error that it caught.",
        |vm: &mut Runtime, function: Bound, args: Rest| {
            let args = args.0.iter().map(|&arg| arg.clone()).collect();
            vm.stack.finish_with(Attempt { call: Some((function, args)), message: Str::EMPTY });
            Str::EMPTY
        },
    );
}

fn say(vm: &mut Runtime, severity: Severity, values: Rest) -> Result<()> {
    with_joined(vm, values.0, |vm, text| {
        vm.emit(&Diagnostic::new(severity, text, None));
        Ok(())
    })
}

struct Attempt {
    call: Option<(Bound, Arguments)>,
    message: Str,
}

impl Continuation for Attempt {
    fn resume(&mut self, vm: &mut Runtime, _: Value) -> Result<Step> {
        let Some((Bound(name, object), args)) = self.call.take() else {
            return Ok(Step::Done(Value::String(self.message.clone())));
        };
        let callee = program::callee_of(vm, name, object)?;
        vm.stack.stage_call(callee, object, &args)
    }

    fn catch(&mut self, vm: &mut Runtime, error: Error) -> Result<()> {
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
