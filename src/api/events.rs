//! Scheduling calls, and connecting to and firing ripples.

use crate::bind::{Arguments, Declaration, FunctionRef, NativeFn, Prototype, RippleRef};
use crate::value::{Result, Value};
use crate::vm::events::{self, Handler};
use crate::vm::schedule::{self, Callee};
use crate::vm::stack::{self, Callable};
use crate::vm::{Runtime, Vm};

impl Vm {
    /// `schedule`: calls a function in `ms` milliseconds. Returns a request id.
    pub fn schedule(
        &mut self,
        function: &FunctionRef,
        ms: f32,
        args: impl Arguments,
    ) -> Result<i32> {
        self.with(|vm| request_from_host(vm, function, ms, args, false))
    }

    /// `repeat`: calls a function every `ms` milliseconds. Returns a request id.
    pub fn repeat(&mut self, function: &FunctionRef, ms: f32, args: impl Arguments) -> Result<i32> {
        self.with(|vm| request_from_host(vm, function, ms, args, true))
    }

    /// `ScheduleCancel`: cancels a request or a task. An unknown id is ignored.
    pub fn cancel(&mut self, request: i32) -> Result<()> {
        self.with(|vm| {
            perform(vm, |vm| {
                schedule::cancel_request(vm, request);
                Ok(())
            })
        })
    }

    /// Connects a Rust function to a ripple. Like any handler, it may leave out trailing
    /// parameters. Returns an id for [`Vm::disconnect`].
    pub fn connect<Marker>(
        &mut self,
        ripple: &RippleRef,
        handler: impl NativeFn<Marker>,
    ) -> Result<i32> {
        self.with(|vm| connect_native(vm, ripple, handler.prototype()))
    }

    /// Ends a connection. An unknown id is ignored.
    pub fn disconnect(&mut self, connection: i32) -> Result<()> {
        self.with(|vm| {
            perform(vm, |vm| {
                events::end_connection(vm, connection);
                Ok(())
            })
        })
    }

    /// Fires a ripple. The errors of its handlers go to the error sink.
    pub fn fire(&mut self, ripple: &RippleRef, args: impl Arguments) -> Result<()> {
        self.with(|vm| {
            let ((name, scope), args) = (ripple.resolve(vm)?, collect_arguments(vm, args)?);
            perform(vm, |vm| events::start_firing(vm, name, scope, args))
        })
    }
}

pub fn connect_native(vm: &mut Runtime, ripple: &RippleRef, prototype: Prototype) -> Result<i32> {
    let (name, scope) = ripple.resolve(vm)?;
    let native = Declaration::parse("handler").native(prototype, &mut vm.symbols, &vm.heap)?;
    events::connect_handler(vm, name, scope, Handler::Host(Callable::Native(native.into())), false)
}

pub fn request_from_host(
    vm: &mut Runtime,
    function: &FunctionRef,
    ms: f32,
    args: impl Arguments,
    repeats: bool,
) -> Result<i32> {
    Declaration::check_name(&function.name)?;
    let (callee, args) =
        (Callee::Symbol(vm.intern_charged(&function.name)?), collect_arguments(vm, args)?);
    schedule::request_call(
        vm,
        function.object,
        ms,
        callee,
        &args.iter().collect::<Vec<_>>(),
        repeats,
    )
}

fn collect_arguments(vm: &mut Runtime, args: impl Arguments) -> Result<stack::Arguments> {
    let mut values = stack::Arguments::new();
    args.for_each(vm, |_, value| values.push(value)).map(|()| values)
}

/// Makes a change, and runs the hooks and handlers that it calls for.
pub fn perform(vm: &mut Runtime, change: impl FnOnce(&mut Runtime) -> Result<()>) -> Result<()> {
    vm.act(|vm| change(vm).map(|()| Value::Void)).map(drop)
}
