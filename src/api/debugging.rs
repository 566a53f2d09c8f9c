//! Letting a debugger attach.

use std::time::Duration;

use crate::debug::{DebugAddress, Listener, Server};
use crate::value::{Result, fail};
use crate::vm::{Occasion, Vm};

impl Vm {
    /// Lets one debugger at a time attach on 127.0.0.1, if it gives the token. It can then run any
    /// script. With the port 0 the system picks one, and with an empty token a random one is made.
    ///
    /// Until a debugger attaches, scripts run as ever. It is answered while one runs, and in
    /// [`Vm::update`].
    pub fn listen_for_debugger(&mut self, port: u16, token: &str) -> Result<DebugAddress> {
        self.with(|vm| {
            if vm.debugging.has_debugger() {
                fail!("this VM is listening for a debugger already");
            }
            let (listener, inbox) = Listener::open(port, token, vm.heap.signals().clone())?;
            let address = listener.address().clone();
            vm.debugging.replace_debugger(Some(Box::new(Server::listening(inbox, listener))));
            Ok(address)
        })
    }

    /// Waits until a debugger has attached and set its breakpoints, so that the first scripts can
    /// be stopped in too. It gives up after `patience`, and tells whether one is attached.
    pub fn wait_for_debugger(&mut self, patience: Duration) -> Result<bool> {
        self.with(|vm| {
            if !vm.debugging.has_debugger() {
                fail!("this VM is not listening for a debugger");
            }
            vm.as_one_call(|vm| vm.tell_debugger(Occasion::Start(patience)))?;
            Ok(vm.debugging.has_client())
        })
    }
}
