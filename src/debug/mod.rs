//! The debugger, which speaks the Debug Adapter Protocol.
//!
//! Threads only read messages and raise a signal. Every request is answered on the VM's thread: at
//! a call, a loop or a tick, or in the loop that a stopped script waits in.

mod breakpoints;
mod client;
mod listener;
mod previews;
mod sources;
mod stack;
mod stepping;
mod variables;
pub mod wire;

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use stepping::Halt;
use wire::{Json, Outbox};

use crate::compile::Code;
use crate::value::{Error, ErrorKind, Result};
use crate::vm::{Debugger, Occasion, Runtime};

pub use client::{Client, Reply};
pub use listener::{DebugAddress, Listener};
/// How often a stopped script looks whether the host has interrupted it.
const PATIENCE: Duration = Duration::from_millis(50);

pub enum Incoming {
    /// A client has given the token. It comes with the arguments of its `initialize`.
    Connected(Outbox, Json),
    Message(Json),
    Disconnected,
}

pub struct Server {
    inbox: Receiver<Incoming>,
    client: Option<Client>,
    /// There is none for a script that the client has launched.
    listener: Option<Listener>,
}

impl Server {
    pub fn listening(inbox: Receiver<Incoming>, listener: Listener) -> Server {
        Server { inbox, client: None, listener: Some(listener) }
    }

    /// For a script that ends when its client leaves.
    pub fn launched(vm: &mut Runtime, inbox: Receiver<Incoming>, client: Client) -> Server {
        let mut server = Server { inbox, client: None, listener: None };
        server.set_client(vm, Some(client));
        server
    }

    fn set_client(&mut self, vm: &mut Runtime, client: Option<Client>) {
        vm.output.set_echo(client.as_ref().map(Client::echo));
        vm.debugging.set_has_client(client.is_some());
        vm.deoptimise_all();
        self.client = client;
    }

    fn receive(&mut self, vm: &mut Runtime, incoming: Incoming) -> Result<()> {
        let ends_script = match (incoming, &mut self.client) {
            (Incoming::Connected(outbox, settings), _) => {
                self.set_client(vm, Some(Client::new(outbox, &settings)));
                return Ok(());
            }
            (Incoming::Message(message), Some(client)) => match client.answer(vm, &message) {
                Reply::Done => return Ok(()),
                Reply::Leave { ends_script } => ends_script.unwrap_or(true),
            },
            (Incoming::Disconnected, Some(_)) => true,
            (_, None) => return Ok(()),
        };
        if let Some(client) = self.client.as_ref().filter(|_| self.listener.is_some()) {
            client.outbox.close();
        }
        self.set_client(vm, None);
        // A host's game is never the debugger's to end.
        match ends_script && self.listener.is_none() {
            true => Err(Error::of_kind(ErrorKind::Quit(0), "the debugger has ended the script")),
            false => Ok(()),
        }
    }

    /// Answers requests for as long as `waits` says, which takes none of a script's time.
    fn serve_while(
        &mut self,
        vm: &mut Runtime,
        waits: impl Fn(Option<&Client>) -> bool,
    ) -> Result<()> {
        vm.untimed(|vm| {
            let mut outcome = Ok(());
            while outcome.is_ok() && waits(self.client.as_ref()) {
                outcome = match self.inbox.recv_timeout(PATIENCE) {
                    Ok(incoming) => self.receive(vm, incoming),
                    Err(RecvTimeoutError::Timeout) => vm.heap.check_stop(),
                    Err(RecvTimeoutError::Disconnected) => break,
                };
            }
            outcome
        })
    }

    fn stop_for(&mut self, vm: &mut Runtime, halt: Halt) -> Result<()> {
        self.client.iter_mut().for_each(|client| client.stop(vm, &halt));
        self.serve_while(vm, |client| client.is_some_and(|client| client.is_stopped))
    }
}

impl Debugger for Server {
    fn notice(&mut self, vm: &mut Runtime, occasion: Occasion) -> Result<()> {
        if let Occasion::End = occasion {
            return self.serve_while(vm, |client| client.is_some());
        }
        if let Occasion::Start(patience) = occasion {
            let start = Instant::now();
            self.serve_while(vm, |client| {
                !client.is_some_and(|client| client.is_configured) && start.elapsed() < patience
            })?;
        }
        if let Occasion::Start(_) | Occasion::Messages = occasion {
            while !self.client.as_ref().is_some_and(|client| client.wants_pause)
                && let Ok(incoming) = self.inbox.try_recv()
            {
                self.receive(vm, incoming)?;
            }
        }
        let halt = self.client.as_mut().and_then(|client| client.halt_at(vm, occasion));
        let outcome = halt.map_or(Ok(()), |halt| self.stop_for(vm, halt));
        // A script that the client ran may have taken the signal for a request that still waits.
        if self.client.as_mut().is_some_and(|client| std::mem::take(&mut client.was_busy)) {
            vm.heap.signals().raise(crate::value::Signal::Message);
        }
        outcome
    }

    fn must_trace(&mut self, vm: &Runtime, code: &Code) -> bool {
        self.client.as_mut().is_some_and(|client| client.must_trace(vm, code))
    }
}
