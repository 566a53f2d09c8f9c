//! `tin dap`: it runs the script that a client launches, or relays to the host that it attaches to.

use std::io::{self, BufReader};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::command::RunOptions;
use super::session::Session;
use crate::debug::wire::{self, Json, LONGEST_MESSAGE, Outbox, json};
use crate::debug::{Client, Incoming, Reply, Server};
use crate::value::{Result, Signal, Signals, error};
use crate::vm::reload::cannot;
use crate::vm::{Occasion, Vm};

/// The script's signals, once there is one.
type Doorbell = Arc<OnceLock<Arc<Signals>>>;

pub fn serve() -> u8 {
    let (outbox, doorbell) = (Outbox::new(io::stdout()), Doorbell::default());
    let inbox = read_requests(outbox.clone(), doorbell.clone());
    // Clients may set breakpoints before they say what to debug.
    let (mut client, mut vm) = (Client::new(outbox.clone(), &Json::Null), Vm::new());
    vm.on_print(|_| {});
    let (mut settings, mut early) = (Json::Null, Vec::new());
    while let Ok(Incoming::Message(request)) = inbox.recv() {
        let args = &request["arguments"];
        let refusal = match request["command"].as_str() {
            Some("initialize") => {
                (client, settings) = (Client::new(outbox.clone(), args), args.clone());
                outbox.respond(&request, Ok(Client::capabilities()));
                outbox.event("initialized", json!({}));
                continue;
            }
            Some("launch") => match options_for(args) {
                Ok(options) => return launch(&request, options, client, inbox, &doorbell),
                Err(error) => error,
            },
            Some("attach") => match connect(&request, &settings, &early) {
                Ok(host) => return relay(host, &inbox, outbox),
                Err(error) => error,
            },
            _ => match vm.with(|vm| Ok(client.answer(vm, &request))).unwrap_or(Reply::Done) {
                Reply::Leave { .. } => break,
                Reply::Done => {
                    early.push(request);
                    continue;
                }
            },
        };
        outbox.respond(&request, Err(refusal.message().to_owned()));
    }
    0
}

fn read_requests(outbox: Outbox, doorbell: Doorbell) -> Receiver<Incoming> {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        let messages = std::iter::from_fn(|| outbox.next_message(&mut input, LONGEST_MESSAGE));
        for incoming in messages.map(Incoming::Message).chain([Incoming::Disconnected]) {
            _ = sender.send(incoming);
            doorbell.get().inspect(|signals| signals.raise(Signal::Message));
        }
    });
    inbox
}

/// It moves to the script's working folder too.
fn options_for(args: &Json) -> Result<RunOptions> {
    if let Some(folder) = args["cwd"].as_str() {
        std::env::set_current_dir(folder)
            .map_err(|cause| cannot("enter", folder.as_ref(), &cause))?;
    }
    let program =
        args["program"].as_str().ok_or_else(|| error!("`program` must be the path of a script"))?;
    std::fs::File::open(program).map_err(|cause| cannot("read", program.as_ref(), &cause))?;
    let words = args["args"].as_array().into_iter().flatten();
    Ok(RunOptions {
        no_jit: args["noJit"] == true,
        seed: args["seed"].as_i64().map(|seed| seed as i32),
        watch: args["watch"] == true || args["play"] == true,
        frames: args["frames"].as_u64(),
        args: words
            .map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned))
            .collect(),
        ..RunOptions::default()
    })
}

fn launch(
    request: &Json,
    options: RunOptions,
    mut client: Client,
    inbox: Receiver<Incoming>,
    doorbell: &Doorbell,
) -> u8 {
    let (args, outbox) = (&request["arguments"], client.outbox.clone());
    outbox.respond(request, Ok(json!({})));
    client.never_stops = args["noDebug"] == true;
    if args["stopOnEntry"] == true {
        client.stop_on_entry();
    }
    let mut debugger = None;
    let status = Session::run(options, |session| {
        let vm = &mut session.vm;
        // The standard streams are the protocol's, and the client is sent a copy of all output.
        vm.on_print(|_| {});
        vm.on_error(|_| {});
        vm.function("ReadLine()", String::new)?;
        vm.with_infallible(|vm| {
            _ = doorbell.set(vm.heap.signals().clone());
            let server = Server::launched(vm, inbox, client);
            vm.debugging.replace_debugger(Some(Box::new(server)));
        });
        let program = Path::new(args["program"].as_str().unwrap_or_default());
        let outcome = vm
            .with(|vm| vm.as_one_call(|vm| vm.tell_debugger(Occasion::Start(Duration::MAX))))
            .and_then(|()| {
                if args["play"] == true {
                    super::play::play(session, program)
                } else {
                    session.run_file(program)
                }
            });
        debugger = session.vm.with_infallible(|vm| vm.debugging.replace_debugger(None));
        outcome
    });
    outbox.event("exited", json!({ "exitCode": status }));
    outbox.event("terminated", json!({}));
    if let Some(mut debugger) = debugger {
        _ = Vm::new().with(|vm| debugger.notice(vm, Occasion::End));
    }
    0
}

/// Opens a connection to a host, and tells it all that the client has said so far.
fn connect(attach: &Json, settings: &Json, early: &[Json]) -> Result<TcpStream> {
    let port = attach["arguments"]["port"].as_u64().and_then(|port| u16::try_from(port).ok());
    let port = port.ok_or_else(|| error!("`port` must be the number of the host's port"))?;
    let cannot = |cause: io::Error| error!("cannot reach a host on port {port}: {cause}");
    let mut host = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map_err(cannot)?;
    host.set_nodelay(true).map_err(cannot)?;
    // These have been answered, and their number says so.
    let repeat = |command: &Json, args: &Json| json!({ "seq": -1, "type": "request", "command": command, "arguments": args });
    let earlier = early.iter().map(|request| repeat(&request["command"], &request["arguments"]));
    let mut all =
        [repeat(&"initialize".into(), settings), attach.clone()].into_iter().chain(earlier);
    all.try_for_each(|request| wire::write(&mut host, &request)).map_err(cannot)?;
    Ok(host)
}

fn relay(host: TcpStream, inbox: &Receiver<Incoming>, outbox: Outbox) -> u8 {
    let has_host = std::sync::atomic::AtomicBool::new(true);
    let order = std::sync::atomic::Ordering::SeqCst;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut reader = BufReader::new(&host);
            while let Some(Ok(Json::Object(message))) = wire::read(&mut reader, LONGEST_MESSAGE) {
                let is = |field: &str, value: Json| message.get(field) == Some(&value);
                if !is("request_seq", json!(-1)) && !is("event", json!("initialized")) {
                    outbox.send(message);
                }
            }
            has_host.store(false, order);
            outbox.event("terminated", json!({}));
        });
        while let Ok(Incoming::Message(request)) = inbox.recv() {
            // The host may be too busy to say goodbye, and closing the connection says as much.
            if request["command"] == "disconnect" {
                outbox.respond(&request, Ok(json!({})));
                break;
            }
            if !has_host.load(order) || wire::write(&mut &host, &request).is_err() {
                outbox.respond(&request, Err("the host has closed the connection".to_owned()));
            }
        }
        _ = host.shutdown(Shutdown::Both);
    });
    0
}
