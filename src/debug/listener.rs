//! Waiting for a debugger on loopback. The VM hears nothing of a connection until it has given
//! the token.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use super::wire::{Json, LONGEST_MESSAGE, Outbox, read};
use super::{Client, Incoming};
use crate::value::{Result, Signal, Signals, error};

/// For a connection that has not given the token, and for a client that reads nothing.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_GREETING: u64 = 1 << 16;
/// With more than this, the oldest that has not given the token is closed.
const MOST_CONNECTIONS: usize = 8;

/// What a debugger needs to attach. See
/// [`Vm::listen_for_debugger`](crate::Vm::listen_for_debugger).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugAddress {
    /// On 127.0.0.1.
    pub port: u16,
    pub token: String,
}

/// Dropping it closes the port and every connection, and waits for their threads.
pub struct Listener {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    address: DebugAddress,
    inbox: Sender<Incoming>,
    signals: Arc<Signals>,
    has_client: AtomicBool,
    is_closed: AtomicBool,
}

struct Connection {
    stream: TcpStream,
    is_client: AtomicBool,
}

impl Listener {
    pub fn open(
        port: u16,
        token: &str,
        signals: Arc<Signals>,
    ) -> Result<(Listener, Receiver<Incoming>)> {
        let cannot =
            |cause: io::Error| error!("cannot listen for a debugger on port {port}: {cause}");
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot)?;
        let token = if token.is_empty() { random_token()? } else { token.to_owned() };
        let address = DebugAddress { port: socket.local_addr().map_err(cannot)?.port(), token };
        let ((inbox, incoming), (has_client, is_closed)) = (mpsc::channel(), Default::default());
        let shared = Arc::new(Shared { address, inbox, signals, has_client, is_closed });
        let theirs = shared.clone();
        let thread = spawn(move || theirs.accept(&socket)).map_err(cannot)?;
        Ok((Listener { shared, thread: Some(thread) }, incoming))
    }

    pub fn address(&self) -> &DebugAddress {
        &self.shared.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // Only a connection ends the wait for one.
        if TcpStream::connect((Ipv4Addr::LOCALHOST, self.address().port)).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("tin debugger".to_owned()).spawn(work)
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!("cannot make a token: {cause}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

impl Shared {
    fn accept(self: Arc<Self>, socket: &TcpListener) {
        let mut open: Vec<(Weak<Connection>, JoinHandle<()>)> = Vec::new();
        let close = |(connection, thread): (Weak<Connection>, JoinHandle<()>)| {
            connection.upgrade().map(|it| it.stream.shutdown(Shutdown::Both));
            _ = thread.join();
        };
        for stream in socket.incoming().take_while(|_| !self.is_closed.load(Ordering::SeqCst)) {
            let Ok(stream) = stream else {
                std::thread::sleep(Duration::from_millis(100));
                continue;
            };
            open.retain(|(_, thread)| !thread.is_finished());
            let is_stranger = |it: &Weak<Connection>| {
                it.upgrade().is_none_or(|it| !it.is_client.load(Ordering::SeqCst))
            };
            if open.len() >= MOST_CONNECTIONS
                && let Some(oldest) = open.iter().position(|(it, _)| is_stranger(it))
            {
                close(open.remove(oldest));
            }
            let (shared, connection) =
                (self.clone(), Arc::new(Connection { stream, is_client: false.into() }));
            let weak = Arc::downgrade(&connection);
            open.extend(
                spawn(move || _ = shared.converse(connection)).map(|thread| (weak, thread)),
            );
        }
        open.into_iter().for_each(close);
    }

    fn converse(&self, connection: Arc<Connection>) -> io::Result<()> {
        let stream = &connection.stream;
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let (mut reader, outbox) =
            (BufReader::new(stream), Outbox::new(Closing(stream.try_clone()?)));
        let Some((settings, attach)) = self.greet(&mut reader, &outbox) else { return Ok(()) };
        connection.is_client.store(true, Ordering::SeqCst);
        _ = stream.set_read_timeout(None);
        self.post(Incoming::Connected(outbox.clone(), settings));
        self.post(Incoming::Message(attach));
        while let Some(message) = outbox.next_message(&mut reader, LONGEST_MESSAGE) {
            self.post(Incoming::Message(message));
        }
        self.post(Incoming::Disconnected);
        self.has_client.store(false, Ordering::SeqCst);
        Ok(())
    }

    /// Returns the arguments of `initialize`, and an `attach` request that may be granted.
    fn greet(&self, reader: &mut impl io::BufRead, outbox: &Outbox) -> Option<(Json, Json)> {
        let (mut request, mut settings) =
            (read(reader, LONGEST_GREETING)?.unwrap_or_default(), Json::Null);
        if request["command"] == "initialize" {
            outbox.respond(&request, Ok(Client::capabilities()));
            settings = request["arguments"].clone();
            request = read(reader, LONGEST_GREETING)?.unwrap_or_default();
        }
        let refusal = match request["arguments"]["token"].as_str() {
            _ if request["command"] != "attach" => "attach first, with the host's token",
            token if !token.is_some_and(|token| self.is_token(token)) => {
                "the token is not the host's"
            }
            _ if !self.take_place_of_client() => "another debugger is attached",
            _ => return Some((settings, request)),
        };
        outbox.respond(&request, Err(refusal.to_owned()));
        None
    }

    /// One that has just been told goodbye takes a moment to go.
    fn take_place_of_client(&self) -> bool {
        (0..50).any(|tries| {
            std::thread::sleep(Duration::from_millis(tries.min(10)));
            !self.has_client.swap(true, Ordering::SeqCst)
        })
    }

    /// It takes as long whichever characters differ.
    fn is_token(&self, given: &str) -> bool {
        let token = &self.address.token;
        let difference = given.bytes().zip(token.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
        given.len() == token.len() && std::hint::black_box(difference) == 0
    }

    fn post(&self, incoming: Incoming) {
        _ = self.inbox.send(incoming);
        self.signals.raise(Signal::Message);
    }
}

/// Ends the connection, for its reader too, when it is dropped.
struct Closing(TcpStream);

impl Write for Closing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}
