//! Scheduling calls, and connecting to and firing ripples.

use crate::bind::{Arguments, Declaration, FunctionRef, NativeFn, Prototype, RippleRef};
use crate::value::{Result, Value};
use crate::vm::{Callable, Callee, Handler, Vm};

impl Vm {
    /// `schedule`: calls a function in `ms` milliseconds. Returns a request id.
    pub fn schedule(
        &mut self,
        function: &FunctionRef,
        ms: f32,
        args: impl Arguments,
    ) -> Result<i32> {
        self.request(function, ms, args, false)
    }

    /// `repeat`: calls a function every `ms` milliseconds. Returns a request id.
    pub fn repeat(&mut self, function: &FunctionRef, ms: f32, args: impl Arguments) -> Result<i32> {
        self.request(function, ms, args, true)
    }

    /// `ScheduleCancel`: cancels a request or a task. An unknown id is ignored.
    pub fn cancel(&mut self, request: i32) -> Result<()> {
        self.perform(|vm| {
            vm.cancel_request(request);
            Ok(())
        })
    }

    /// Connects a Rust function to a ripple. Like any handler, it may leave out trailing
    /// parameters. Returns an id for [`Vm::disconnect`].
    pub fn connect<Marker>(
        &mut self,
        ripple: &RippleRef,
        handler: impl NativeFn<Marker>,
    ) -> Result<i32> {
        self.connect_native(ripple, handler.prototype())
    }

    pub(super) fn connect_native(
        &mut self,
        ripple: &RippleRef,
        prototype: Prototype,
    ) -> Result<i32> {
        let (name, scope) = ripple.resolve(self)?;
        let native =
            Declaration::parse("handler").native(prototype, &mut self.symbols, &self.heap)?;
        self.connect_handler(name, scope, Handler::Host(Callable::Native(native.into())), false)
    }

    /// Ends a connection. An unknown id is ignored.
    pub fn disconnect(&mut self, connection: i32) -> Result<()> {
        self.perform(|vm| {
            vm.end_connection(connection);
            Ok(())
        })
    }

    /// Fires a ripple. The errors of its handlers go to the error sink.
    pub fn fire(&mut self, ripple: &RippleRef, args: impl Arguments) -> Result<()> {
        let ((name, scope), args) = (ripple.resolve(self)?, self.collect(args)?);
        self.perform(|vm| vm.start_firing(name, scope, args))
    }

    pub(super) fn request(
        &mut self,
        function: &FunctionRef,
        ms: f32,
        args: impl Arguments,
        repeats: bool,
    ) -> Result<i32> {
        Declaration::check_name(&function.name)?;
        let (callee, args) =
            (Callee::Symbol(self.intern_charged(&function.name)?), self.collect(args)?);
        self.request_call(function.object, ms, callee, &args.iter().collect::<Vec<_>>(), repeats)
    }

    fn collect(&mut self, args: impl Arguments) -> Result<crate::vm::Arguments> {
        let mut values = crate::vm::Arguments::new();
        args.for_each(self, |_, value| values.push(value)).map(|()| values)
    }

    /// Makes a change, and runs the hooks and handlers that it calls for.
    pub(crate) fn perform(&mut self, change: impl FnOnce(&mut Vm) -> Result<()>) -> Result<()> {
        self.act(|vm| change(vm).map(|()| Value::Void)).map(drop)
    }
}
