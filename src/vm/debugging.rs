//! The seams to the debugger and the profiler.

use std::time::Duration;

use super::Runtime;
use crate::compile::Code;
use crate::value::{Error, Result, Signal};

pub trait Debugger {
    /// It may run scripts and redefine anything. An error ends the script that is running.
    fn notice(&mut self, vm: &mut Runtime, occasion: Occasion) -> Result<()>;

    /// Whether a function must stay in bytecode, where each operation is an occasion.
    fn must_trace(&mut self, vm: &Runtime, code: &Code) -> bool;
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

/// Watches scripts run, for a profile.
pub trait Observer {
    /// Called at the next call or loop after [`Signal::Sample`] is raised.
    fn sample(&mut self, vm: &Runtime);
}

#[derive(Default)]
pub struct Debugging {
    /// Absent while it is being told of something.
    debugger: Option<Box<dyn Debugger>>,
    has_client: bool,
    observer: Option<Box<dyn Observer>>,
}

impl Debugging {
    pub fn has_debugger(&self) -> bool {
        self.debugger.is_some() || self.has_client
    }

    pub fn replace_debugger(
        &mut self,
        new: Option<Box<dyn Debugger>>,
    ) -> Option<Box<dyn Debugger>> {
        std::mem::replace(&mut self.debugger, new)
    }

    /// Whether the debugger has a client, and so hears of each operation in bytecode.
    #[inline]
    pub fn has_client(&self) -> bool {
        self.has_client
    }

    pub fn set_has_client(&mut self, has_client: bool) {
        self.has_client = has_client;
    }

    pub fn set_observer(&mut self, observer: impl Observer + 'static) {
        self.observer = Some(Box::new(observer));
    }
}

impl Runtime {
    /// Does nothing if there is no debugger, or if that is what is running the script.
    #[cold]
    pub(crate) fn tell_debugger(&mut self, occasion: Occasion) -> Result<()> {
        let Some(mut debugger) = self.debugging.debugger.take() else { return Ok(()) };
        let outcome = debugger.notice(self, occasion);
        self.debugging.debugger = Some(debugger);
        outcome
    }

    /// Only where no call is half made, since a client may redefine its callee.
    #[inline]
    pub(super) fn serve_debugger(&mut self) -> Result<()> {
        match self.heap.signals().take(Signal::Message) {
            true => self.tell_debugger(Occasion::Messages),
            false => Ok(()),
        }
    }

    pub(super) fn is_traced(&mut self, code: &Code) -> bool {
        if !self.debugging.has_client {
            return false;
        }
        // While the debugger is running a script, it may be about to step.
        let Some(mut debugger) = self.debugging.debugger.take() else { return true };
        let must_trace = debugger.must_trace(self, code);
        self.debugging.debugger = Some(debugger);
        must_trace
    }

    pub(super) fn take_sample(&mut self) {
        if self.heap.signals().take(Signal::Sample)
            && let Some(mut observer) = self.debugging.observer.take()
        {
            observer.sample(self);
            self.debugging.observer = Some(observer);
        }
    }
}
