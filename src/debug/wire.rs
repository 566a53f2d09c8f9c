//! Messages as the debug and language protocols frame them: a length, a blank line and JSON.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

pub use serde_json::{Value as Json, json};

const LONGEST_HEADER: u64 = 4096;
/// Room for the largest source, as JSON.
pub const LONGEST_MESSAGE: u64 = 256 << 20;

/// The next message, or what is wrong with it. `None` at the end of the stream.
pub fn read(stream: &mut impl BufRead, longest: u64) -> Option<Result<Json, String>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        stream.take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).to_lowercase();
        if line.trim().is_empty() {
            break;
        }
        // What came before may be the body of a message that had no length.
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse::<u64>().ok();
        }
    }
    let Some(length) = length else {
        return Some(Err("a message has no Content-Length".to_owned()));
    };
    if length > longest {
        return Some(Err(format!("a message is longer than the limit of {longest} bytes")));
    }
    let mut body = Vec::new();
    stream.take(length).read_to_end(&mut body).ok().filter(|&read| read as u64 == length)?;
    Some(serde_json::from_slice(&body).map_err(|cause| format!("a message is not JSON: {cause}")))
}

pub fn write(stream: &mut impl Write, message: &Json) -> io::Result<()> {
    let body = message.to_string();
    stream.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    stream.flush()
}

/// The way to a debugger's client, from any thread. It closes at the first failure.
#[derive(Clone)]
pub struct Outbox(Arc<Mutex<Sending>>);

struct Sending {
    stream: Option<Box<dyn Write + Send>>,
    sent: i64,
}

impl Outbox {
    pub fn new(stream: impl Write + Send + 'static) -> Outbox {
        Outbox(Arc::new(Mutex::new(Sending { stream: Some(Box::new(stream)), sent: 0 })))
    }

    /// Gives a message the next number, and sends it.
    pub fn send(&self, mut message: serde_json::Map<String, Json>) {
        let mut sending = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sending.sent += 1;
        message.insert("seq".to_owned(), sending.sent.into());
        sending.stream.take_if(|stream| write(stream, &message.into()).is_err());
    }

    pub fn close(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).stream = None;
    }

    pub fn event(&self, name: &str, body: Json) {
        self.send_fields([("type", "event".into()), ("event", name.into()), ("body", body)]);
    }

    pub fn print(&self, category: &str, line: &str) {
        self.event("output", json!({ "category": category, "output": format!("{line}\n") }));
    }

    pub fn respond(&self, request: &Json, outcome: Result<Json, String>) {
        let (number, command) = (request["seq"].as_i64(), request["command"].as_str());
        let head = [
            ("type", "response".into()),
            ("request_seq", number.unwrap_or(0).into()),
            ("command", command.unwrap_or_default().into()),
            ("success", outcome.is_ok().into()),
        ];
        let tail = match outcome {
            Ok(body) => vec![("body", body)],
            Err(message) => vec![("message", message.into()), ("body", json!({}))],
        };
        self.send_fields(head.into_iter().chain(tail));
    }

    fn send_fields(&self, fields: impl IntoIterator<Item = (&'static str, Json)>) {
        self.send(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect());
    }

    /// The next message that can be read. Each that cannot gets an error.
    pub fn next_message(&self, stream: &mut impl BufRead, longest: u64) -> Option<Json> {
        loop {
            match read(stream, longest)? {
                Ok(message) => return Some(message),
                Err(cause) => self.respond(&Json::Null, Err(cause)),
            }
        }
    }
}
