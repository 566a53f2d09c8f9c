//! What editors' own clients cannot send, and a Rust host under a debugger. The rest of the
//! language server and the debugger is tested from `editors/`.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use common::*;
use serde_json::{Value as Json, json};
use tinscript::{DebugAddress, Limits};

fn framed(body: impl ToString) -> String {
    format!("Content-Length: {}\r\n\r\n{}", body.to_string().len(), body.to_string())
}

fn next_message(stream: &mut impl BufRead) -> Option<Json> {
    let mut header = String::new();
    stream.read_line(&mut header).ok()?;
    let mut body =
        vec![0; header.strip_prefix("Content-Length:")?.trim().parse::<usize>().ok()? + 2];
    stream.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

fn request(command: &str, arguments: Json) -> String {
    framed(json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments }))
}

#[cfg(feature = "cli")]
fn answers(server: &str, input: &[String]) -> Vec<Json> {
    let outcome = Folder::new().tin_with_input(&[server], input.concat());
    assert_eq!((outcome.status, &*outcome.err), (0, ""));
    let mut output = outcome.out.as_bytes();
    std::iter::from_fn(|| next_message(&mut output)).collect()
}

#[cfg(feature = "cli")]
#[test]
fn the_language_server_goes_on_after_wrong_messages() {
    let call = |method: &str, params| {
        framed(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    };
    let nowhere = json!({ "textDocument": { "uri": "file:///no.tin" }, "position": { "line": 9, "character": 9 } });
    let input = [
        call("textDocument/hover", nowhere.clone()),
        call("initialize", json!({ "capabilities": {} })),
        framed("{\"id\": "),
        "Content-Length: many\r\n\r\n{}".to_owned(),
        framed("[1]"),
        call("dance", json!({})),
        call("textDocument/hover", json!({ "position": 3 })),
        call("textDocument/hover", nowhere),
        call("shutdown", Json::Null),
    ];
    let codes: Vec<_> =
        answers("lsp", &input).iter().map(|it| it["error"]["code"].as_i64().unwrap_or(0)).collect();
    assert_eq!(codes, [-32002, 0, -32700, -32700, -32600, -32601, -32602, 0, 0]);
}

/// The server is asked about every place in a text, as that grows a character at a time.
#[cfg(feature = "cli")]
#[test]
fn the_language_server_answers_at_every_stage_of_typing() {
    let code = "class É { int n; }\n/// 😀\nint É::F(S[] s) { s[0].a:b(`x`, (self.n)); /* */ }\nschedule(0, 1, \"F\");";
    let document = json!({ "uri": "untitled:new" });
    let mut input = vec![framed(json!({ "id": 0, "method": "initialize", "params": {} }))];
    for (end, _) in code.char_indices() {
        let item = json!({ "uri": "untitled:new", "languageId": "tin", "version": 1, "text": code[..end] });
        input.push(framed(
            json!({ "method": "textDocument/didOpen", "params": { "textDocument": item } }),
        ));
        let position = json!({ "line": code[..end].matches('\n').count(), "character": 999 });
        let params = json!({ "textDocument": document, "position": position, "context": { "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false } });
        for method in
            ["completion", "signatureHelp", "hover", "definition", "references", "documentSymbol"]
        {
            input.push(framed(
                json!({ "id": 1, "method": format!("textDocument/{method}"), "params": params }),
            ));
        }
    }
    input.push(framed(json!({ "id": 2, "method": "shutdown" })));
    let results = answers("lsp", &input)
        .iter()
        .filter(|it| it["id"] == 1 && it.get("result").is_some())
        .count();
    assert_eq!(results, 6 * code.chars().count());
}

#[cfg(feature = "cli")]
#[test]
fn the_debug_adapter_goes_on_after_wrong_messages() {
    let input = [
        framed("nonsense"),
        framed("7"),
        request("scopes", json!({ "frameId": 5 })),
        request("threads", Json::Null),
    ];
    let mut successes: Vec<_> =
        answers("dap", &input).iter().map(|it| it["success"] == true).collect();
    successes.sort();
    assert_eq!(successes, [false, false, false, true]);
}

struct Debugger(BufReader<TcpStream>);

impl Debugger {
    fn connect(address: &DebugAddress) -> Debugger {
        Debugger(BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)).unwrap()))
    }

    /// `None` if the host has hung up.
    fn ask(&mut self, command: &str, arguments: Json) -> Option<Json> {
        self.0.get_mut().write_all(request(command, arguments).as_bytes()).ok()?;
        self.wait_for("command", command)
    }

    fn wait_for(&mut self, field: &str, value: &str) -> Option<Json> {
        std::iter::from_fn(|| next_message(&mut self.0)).find(|message| message[field] == value)
    }
}

#[test]
fn a_host_answers_nothing_without_its_token() {
    let mut host = Host::with("int gSecret = 1;");
    let address = host.listen_for_debugger(0, "").unwrap();
    assert_eq!(address.token.len(), 32);
    let attempts = [
        ("evaluate", json!({ "expression": "gSecret = 2" })),
        ("attach", json!({})),
        ("attach", json!({ "token": "" })),
        ("attach", json!({ "token": address.token[..31] })),
    ];
    for (command, arguments) in attempts {
        let mut stranger = Debugger::connect(&address);
        assert_eq!(stranger.ask(command, arguments).unwrap()["success"], false);
        assert_eq!(stranger.ask("threads", Json::Null), None);
    }
    assert!(!host.wait_for_debugger(Duration::ZERO).unwrap());
    assert_eq!(host.run("gSecret"), "1");
    assert_contains(host.listen_for_debugger(0, "").unwrap_err().message(), "already");
}

#[test]
fn a_game_goes_on_when_its_debugger_vanishes_at_a_breakpoint() {
    let mut host = Host::new();
    host.folder.write("game.tin", "int gLives = 3;\nPrint(gLives);\nPrint(\"on\");");
    host.set_limits(Limits { time: Some(Duration::from_secs(1)), ..Limits::default() }).unwrap();
    let (address, path) =
        (host.listen_for_debugger(0, "chosen").unwrap(), host.folder.path("game.tin"));
    let debugger = std::thread::spawn(move || {
        // Connections that say nothing do not keep it out.
        let _idle: Vec<_> = (0..12).map(|_| Debugger::connect(&address)).collect();
        let mut debugger = Debugger::connect(&address);
        debugger.ask("attach", json!({ "token": "chosen" })).unwrap();
        debugger.ask(
            "setBreakpoints",
            json!({ "source": { "path": path }, "breakpoints": [{ "line": 2 }, { "line": 3 }] }),
        );
        debugger.ask("configurationDone", Json::Null);
        debugger.wait_for("event", "stopped").unwrap();
        let second =
            Debugger::connect(&address).ask("attach", json!({ "token": "chosen" })).unwrap();
        assert_eq!(second["message"], "another debugger is attached");
        // The time at a breakpoint is not the script's.
        std::thread::sleep(Duration::from_millis(1100));
        debugger.ask("evaluate", json!({ "expression": "gLives = 9" })).unwrap();
    });
    assert!(host.wait_for_debugger(Duration::from_secs(60)).unwrap());
    host.exec_file("game.tin").unwrap();
    assert_eq!(host.printed(), ["9", "on"]);
    debugger.join().unwrap();
}

#[test]
fn dropping_a_vm_closes_its_port_and_its_connections() {
    let mut host = Host::new();
    let address = host.listen_for_debugger(0, "").unwrap();
    let mut debugger = Debugger::connect(&address);
    debugger.ask("initialize", json!({})).unwrap();
    drop(host);
    assert_eq!(debugger.0.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(Host::new().listen_for_debugger(address.port, "").unwrap().port, address.port);
}
