//! The seam to the debugger.

use std::time::Duration;

use super::{Fiber, Vm};
use crate::compile::Code;
use crate::value::{Error, Result, Signal};

pub trait Debugger {
    /// It may run scripts and redefine anything. An error ends the script that is running.
    fn notice(&mut self, vm: &mut Vm, occasion: Occasion) -> Result<()>;

    /// Whether a function must stay in bytecode, where each operation is an occasion.
    fn must_trace(&mut self, vm: &Vm, code: &Code) -> bool;
}

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// [`Signal::Message`] was raised.
    Messages,
    /// The host wants a client to have set its breakpoints, and will wait this long for that.
    Start(Duration),
    /// A launched script is over, and its client has yet to leave.
    End,
    /// The top frame is about to run an operation.
    Operation,
    /// A script has called `DebugBreak`.
    Break,
    /// No call has been unwound yet.
    Error(&'a Error),
}

impl Vm {
    /// Does nothing if there is no debugger, or if that is what is running the script.
    #[cold]
    pub(crate) fn tell_debugger(&mut self, occasion: Occasion) -> Result<()> {
        let Some(mut debugger) = self.debugger.take() else { return Ok(()) };
        let outcome = debugger.notice(self, occasion);
        self.debugger = Some(debugger);
        outcome
    }

    /// Only where no call is half made, since a client may redefine its callee.
    #[inline]
    pub(super) fn answer_debugger(&mut self) -> Result<()> {
        match self.heap.signals().take(Signal::Message) {
            true => self.tell_debugger(Occasion::Messages),
            false => Ok(()),
        }
    }

    pub(super) fn is_traced(&mut self, code: &Code) -> bool {
        if !self.is_debugged {
            return false;
        }
        // While the debugger is running a script, it may be about to step.
        let Some(mut debugger) = self.debugger.take() else { return true };
        let must_trace = debugger.must_trace(self, code);
        self.debugger = Some(debugger);
        must_trace
    }

    /// The fiber at an address.
    pub(crate) fn fiber_at(&mut self, address: usize) -> Option<&mut Fiber> {
        let active = [&mut self.fiber].into_iter().chain(&mut self.callers).map(|it| &mut **it);
        active.chain(self.requests.waiting_fibers_mut()).find(|fiber| fiber.address() == address)
    }
}
