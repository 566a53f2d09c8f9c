//! Breakpoints on lines, and watches on members and globals.
//!
//! A breakpoint is a line of a file, and is looked up anew in each version of that file.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::client::{Arguments, Client};
use super::previews::preview;
use super::sources::{Origin, Stoppable};
use super::stepping::Halt;
use super::wire::{Json, json};
use crate::compile::Access;
use crate::syntax::{Source, Symbol, lexemes};
use crate::value::{self, Handle, Result, Value, error};
use crate::vm::bytecode::{self, Reading};
use crate::vm::{Runtime, program};

/// A long session with many reloads must not keep every version.
const MOST_SOURCES: usize = 256;

pub struct Breakpoint {
    id: usize,
    /// From 0, as the client asked for it.
    line: usize,
    condition: Option<String>,
    message: Option<String>,
}

/// By the line that each has come to be on.
pub type Placed = Rc<HashMap<usize, Vec<Rc<Breakpoint>>>>;

#[derive(Default)]
pub struct Breakpoints {
    by_origin: HashMap<Origin, Vec<Rc<Breakpoint>>>,
    /// By the address of a source, which this keeps from being reused.
    placed: HashMap<usize, (Arc<Source>, Placed)>,
    last_id: usize,
}

impl Client {
    pub(super) fn set_breakpoints(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        let (origin, source) = self.sources.find(vm, args)?;
        let (lines, first_line) = (Stoppable::of(&source), self.sources.first_line);
        let (mut kept, mut answers) = (Vec::new(), Vec::new());
        for asked in args.list("breakpoints") {
            self.breakpoints.last_id += 1;
            let (id, line) =
                (self.breakpoints.last_id, asked.number("line")?.saturating_sub(first_line));
            answers.push(match lines.settle(line) {
                Some(line) => json!({ "id": id, "verified": true, "line": line + first_line }),
                None => {
                    json!({ "id": id, "verified": false, "message": "No code runs here." })
                }
            });
            let [condition, message] =
                ["condition", "logMessage"].map(|it| asked.optional_text(it).map(str::to_owned));
            kept.push(Rc::new(Breakpoint { id, line, condition, message }));
        }
        self.breakpoints.by_origin.insert(origin, kept);
        self.breakpoints.placed.clear();
        vm.deoptimise_all();
        Ok(json!({ "breakpoints": answers }))
    }

    pub(super) fn breakpoints_in(&mut self, vm: &Runtime, source: &Arc<Source>) -> Placed {
        let address = Arc::as_ptr(source).addr();
        if let Some((_, placed)) = self.breakpoints.placed.get(&address) {
            return placed.clone();
        }
        let mut placed: HashMap<usize, Vec<_>> = HashMap::default();
        if let Some(breakpoints) = self.breakpoints.by_origin.get(&self.sources.origin(vm, source))
        {
            let lines = Stoppable::of(source);
            for breakpoint in breakpoints {
                lines
                    .settle(breakpoint.line)
                    .inspect(|&line| placed.entry(line).or_default().push(breakpoint.clone()));
            }
        }
        if self.breakpoints.placed.len() == MOST_SOURCES {
            self.breakpoints.placed.clear();
        }
        self.breakpoints.placed.entry(address).or_insert((source.clone(), placed.into())).1.clone()
    }

    /// Logs what a breakpoint that has been reached has to, or else says why to stop.
    pub(super) fn reach(&mut self, vm: &mut Runtime, breakpoint: &Breakpoint) -> Option<Halt> {
        let halt = Halt { breakpoint: Some(breakpoint.id), ..Halt::new("breakpoint") };
        if let Some(condition) = &breakpoint.condition {
            match self.evaluate_here(vm, condition).and_then(|value| value::is_true(&value, vm)) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => {
                    self.say(&format!("The condition `{condition}` failed: {}", error.message()));
                    return Some(halt);
                }
            }
        }
        let Some(mut rest) = breakpoint.message.as_deref() else { return Some(halt) };
        let mut line = String::new();
        while let Some((text, hole)) = rest.split_once('{')
            && let Some((_, close)) = lexemes(hole).find(|(_, range)| &hole[range.clone()] == "}")
        {
            let (code, after) = (&hole[..close.start], &hole[close.end..]);
            let shown = self.evaluate_here(vm, code).and_then(|value| value::text_of(&value, vm));
            line += text;
            line +=
                &shown.map_or_else(|error| format!("<{}>", error.message()), |it| it.to_string());
            rest = after;
        }
        self.say(&(line + rest));
        None
    }
}

/// What can be watched. A global has the null handle.
pub type Watched = (Handle, Symbol);

/// Each is compared with a copy before every operation, so no way of changing one is missed.
#[derive(Default)]
pub struct Watches(Vec<Watch>);

struct Watch {
    id: usize,
    watched: Watched,
    condition: Option<String>,
    last: Value,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// `None` if it is gone, or takes a script to read.
fn read(vm: &mut Runtime, (object, name): Watched) -> Option<Value> {
    if object.is_null() {
        return program::find_global(vm, name)
            .and_then(|global| program::read_global(vm, global).ok());
    }
    match bytecode::read_member(vm, object, name, Access::Inside).ok()? {
        Reading::Value(value) => Some(value),
        Reading::Getter(_) => None,
    }
}

fn describe(vm: &Runtime, (object, name): Watched) -> String {
    match object.is_null() {
        true => vm.symbols[name].to_owned(),
        false => format!("{} of {}", &vm.symbols[name], program::describe(vm, object)),
    }
}

impl Client {
    pub(super) fn watch_info(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        let holder = match args.optional_number("variablesReference") {
            Some(_) => self.node(args)?.holder(),
            None => Some(Handle::NULL),
        };
        let watched =
            holder.zip(vm.symbols.find(args.text("name")?)).filter(|&it| read(vm, it).is_some());
        Ok(match watched {
            Some((object, name)) => json!({
                "dataId": format!("{}.{}", object.id(), &vm.symbols[name]),
                "description": describe(vm, (object, name)),
                "accessTypes": ["write"],
            }),
            None => {
                json!({ "dataId": null, "description": "Only a stored member or a global can be watched." })
            }
        })
    }

    pub(super) fn set_watches(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        self.watches.0.clear();
        let answer = |asked: Arguments| match self.add_watch(vm, asked) {
            Ok(id) => json!({ "id": id, "verified": true }),
            Err(error) => json!({ "verified": false, "message": error.message() }),
        };
        let answers: Vec<Json> = args.list("breakpoints").map(answer).collect();
        vm.deoptimise_all();
        Ok(json!({ "breakpoints": answers }))
    }

    fn add_watch(&mut self, vm: &mut Runtime, asked: Arguments) -> Result<usize> {
        let mut find = |text: &str| {
            let (id, name) = text.split_once('.')?;
            let object =
                Some(vm.store.with_id(id.parse().ok()?)).filter(|it| !it.is_null() || id == "0")?;
            let watched = (object, vm.symbols.find(name)?);
            Some((watched, read(vm, watched)?))
        };
        let (watched, value) =
            find(asked.text("dataId")?).ok_or_else(|| error!("it is no longer there"))?;
        let (last, condition) =
            (value::owned(value, &vm.heap)?, asked.optional_text("condition").map(str::to_owned));
        vm.symbols.pin(watched.1);
        self.breakpoints.last_id += 1;
        self.watches.0.push(Watch { id: self.breakpoints.last_id, watched, condition, last });
        Ok(self.breakpoints.last_id)
    }

    /// Takes note of all that has changed, and says why to stop if anything has.
    pub(super) fn notice_changes(&mut self, vm: &mut Runtime) -> Option<Halt> {
        let (mut watches, mut halt) = (std::mem::take(&mut self.watches.0), None);
        watches.retain_mut(|watch| {
            let Some(value) = read(vm, watch.watched) else { return false };
            if value::is_identical(&value, &watch.last) {
                return true;
            }
            let (what, old) = (describe(vm, watch.watched), preview(vm, &watch.last));
            let text = Some(format!("{what} changed from {old} to {}", preview(vm, &value)));
            let Ok(copy) = value::owned(value, &vm.heap) else { return false };
            watch.last = copy;
            let holds =
                |code: &String| self.evaluate_here(vm, code).and_then(|it| value::is_true(&it, vm));
            if watch.condition.as_ref().map(holds).is_none_or(|it| it.unwrap_or(true)) {
                halt.get_or_insert(Halt {
                    breakpoint: Some(watch.id),
                    text,
                    ..Halt::new("data breakpoint")
                });
            }
            true
        });
        self.watches.0 = watches;
        halt
    }
}
