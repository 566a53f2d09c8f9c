//! One client: what it has set up, and which request goes where.

use super::breakpoints::{Breakpoints, Watches};
use super::sources::Sources;
use super::stack::Frame;
use super::stepping::{Manner, Step};
use super::variables::Node;
use super::wire::{Json, Outbox, json};
use crate::value::{Result, error, fail};
use crate::vm::{Echo, Runtime, Watchdog};

pub struct Client {
    pub outbox: Outbox,
    /// Whether it has set its first breakpoints.
    pub is_configured: bool,
    /// For a run without debugging.
    pub never_stops: bool,
    pub is_stopped: bool,
    pub wants_pause: bool,
    /// Whether a script has run for it since this was last cleared.
    pub was_busy: bool,
    pub(super) sources: Sources,
    pub(super) breakpoints: Breakpoints,
    pub(super) watches: Watches,
    pub(super) stops_at_errors: bool,
    pub(super) stops_at_caught_errors: bool,
    /// Limits what is evaluated.
    pub(super) watchdog: Option<Watchdog>,
    pub(super) step: Option<Step>,
    /// The message of the error that the script has stopped at.
    pub(super) error: Option<String>,
    /// What the numbers given out since the script last went on stand for, from 1.
    pub(super) frames: Vec<Option<Frame>>,
    pub(super) nodes: Vec<Node>,
    /// The frame whose scopes were last asked for.
    pub(super) selected: Option<Frame>,
}

pub enum Reply {
    Done,
    /// The client has gone, and may have said whether the script is to end.
    Leave {
        ends_script: Option<bool>,
    },
}

/// The arguments of a request.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a Json);

impl<'a> Arguments<'a> {
    pub fn number(self, name: &str) -> Result<usize> {
        self.optional_number(name).ok_or_else(|| error!("`{name}` must be a whole number"))
    }

    pub fn optional_number(self, name: &str) -> Option<usize> {
        self.0[name].as_u64()?.try_into().ok()
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        self.0[name].as_str().ok_or_else(|| error!("`{name}` must be a string"))
    }

    /// `None` for one that is missing or blank.
    pub fn optional_text(self, name: &str) -> Option<&'a str> {
        self.0[name].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn list(self, name: &str) -> impl Iterator<Item = Arguments<'a>> + use<'a> {
        self.0[name].as_array().into_iter().flatten().map(Arguments)
    }

    /// The part of a list that is asked for, as how many to skip and how many to take.
    pub fn page(self, start: &str, count: &str) -> (usize, usize) {
        let count = self.optional_number(count).filter(|&count| count > 0);
        (self.optional_number(start).unwrap_or(0), count.unwrap_or(usize::MAX))
    }
}

impl Client {
    /// `settings` are the arguments of `initialize`.
    pub fn new(outbox: Outbox, settings: &Json) -> Client {
        Client {
            outbox,
            is_configured: false,
            never_stops: false,
            is_stopped: false,
            wants_pause: false,
            was_busy: false,
            sources: Sources::new(settings),
            breakpoints: Breakpoints::default(),
            watches: Watches::default(),
            stops_at_errors: true,
            stops_at_caught_errors: false,
            watchdog: None,
            step: None,
            error: None,
            frames: Vec::new(),
            nodes: Vec::new(),
            selected: None,
        }
    }

    pub fn capabilities() -> Json {
        json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsLogPoints": true,
            "supportsDataBreakpoints": true,
            "supportsSetVariable": true,
            "supportsEvaluateForHovers": true,
            "supportsExceptionInfoRequest": true,
            "supportsDelayedStackTraceLoading": true,
            "exceptionBreakpointFilters": [
                { "filter": "uncaught", "label": "Errors", "default": true },
                { "filter": "caught", "label": "Errors under Try", "default": false },
            ],
        })
    }

    pub fn echo(&self) -> Echo {
        let outbox = self.outbox.clone();
        Box::new(move |line, is_diagnostic| {
            outbox.print(if is_diagnostic { "stderr" } else { "stdout" }, line)
        })
    }

    /// Writes a line of the debugger's own.
    pub(super) fn say(&self, line: &str) {
        self.outbox.print("console", line);
    }

    pub fn answer(&mut self, vm: &mut Runtime, request: &Json) -> Reply {
        let args = Arguments(&request["arguments"]);
        let outcome = match request["command"].as_str() {
            Some(command) if request["type"] == "request" => self.carry_out(vm, command, args),
            _ => Err(error!("expected a request with a command")),
        };
        self.outbox.respond(request, outcome.map_err(|error| error.message().to_owned()));
        match request["command"].as_str() {
            Some("attach") => self.outbox.event("initialized", json!({})),
            Some("disconnect") => {
                return Reply::Leave { ends_script: args.0["terminateDebuggee"].as_bool() };
            }
            _ => {}
        }
        Reply::Done
    }

    fn carry_out(&mut self, vm: &mut Runtime, command: &str, args: Arguments) -> Result<Json> {
        match command {
            "attach" => self.sources.root = args.optional_text("root").map(Into::into),
            "disconnect" => {}
            "configurationDone" => self.is_configured = true,
            "setBreakpoints" => return self.set_breakpoints(vm, args),
            "setExceptionBreakpoints" => {
                let has = |filter: &str| args.list("filters").any(|it| it.0 == filter);
                (self.stops_at_errors, self.stops_at_caught_errors) =
                    (has("uncaught"), has("caught"));
            }
            "dataBreakpointInfo" => return self.watch_info(vm, args),
            "setDataBreakpoints" => return self.set_watches(vm, args),
            "pause" => self.wants_pause = !self.is_stopped && !self.never_stops,
            "continue" => {
                self.go_on();
                return Ok(json!({ "allThreadsContinued": true }));
            }
            "next" => self.start_step(vm, Manner::Over, args)?,
            "stepIn" => self.start_step(vm, Manner::In, args)?,
            "stepOut" => self.start_step(vm, Manner::Out, args)?,
            "threads" => return Ok(super::stack::threads(vm)),
            "stackTrace" => return self.stack_trace(vm, args),
            "scopes" => return self.scopes(vm, args),
            "variables" => return self.variables(vm, args),
            "setVariable" => return self.set_variable(vm, args),
            "evaluate" => return self.evaluate_request(vm, args),
            "source" => return self.sources.content(args),
            "exceptionInfo" => {
                let message =
                    self.error.as_ref().ok_or_else(|| error!("the script is not at an error"))?;
                return Ok(
                    json!({ "exceptionId": "error", "description": message, "breakMode": "always" }),
                );
            }
            "initialize" | "launch" => fail!("the debugger has started already"),
            _ => fail!("unknown request `{command}`"),
        }
        Ok(json!({}))
    }
}
