//! Threads, call stacks and locals, and evaluating among them.

use std::time::Duration;

use super::client::{Arguments, Client};
use super::wire::{Json, json};
use crate::compile::Slot;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{self, Array, Result, Value, error, fail};
use crate::vm::schedule::Work;
use crate::vm::stack::{Call, Fiber};
use crate::vm::{Runtime, Watchdog, reload};

/// Nothing else could end an expression that does not, since it holds up every later request.
const LONGEST_EVALUATION: Duration = Duration::from_secs(5);

/// The main one, or that of the task whose id is one less.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(pub usize);

impl Thread {
    pub const MAIN: Thread = Thread(1);

    fn of_task(vm: &Runtime, place: u32) -> Thread {
        Thread(vm.schedule.id_of_task(place).unwrap_or(0) as usize + 1)
    }

    fn waiting_fiber(self, vm: &Runtime) -> Option<&Fiber> {
        vm.stack.waiting_fiber(vm.schedule.request(i32::try_from(self.0).ok()? - 1)?.0)
    }

    pub fn is_waiting(self, vm: &Runtime) -> bool {
        self.waiting_fiber(vm).is_some()
    }
}

pub fn running_thread(vm: &Runtime) -> Thread {
    vm.stack
        .active_fibers()
        .find_map(|fiber| fiber.task())
        .map_or(Thread::MAIN, |place| Thread::of_task(vm, place))
}

/// Innermost first. A task has its own, and those of the natives that it has called.
fn fibers_of(vm: &Runtime, thread: Thread) -> impl Iterator<Item = &Fiber> {
    let (active, mut owner) = (vm.stack.active_fibers().collect::<Vec<_>>(), Thread::MAIN);
    let own = active.into_iter().rev().filter(|fiber| {
        owner = fiber.task().map_or(owner, |place| Thread::of_task(vm, place));
        owner == thread
    });
    own.collect::<Vec<_>>().into_iter().rev().chain(thread.waiting_fiber(vm))
}

pub fn depth_of(vm: &Runtime, thread: Thread) -> usize {
    fibers_of(vm, thread).map(Fiber::depth).sum()
}

/// One call, for as long as the script stays stopped.
#[derive(Clone, Copy)]
pub struct Frame {
    fiber: usize,
    /// Among the fiber's calls.
    position: usize,
}

fn calls_of(vm: &Runtime, thread: Thread) -> impl Iterator<Item = (Frame, Call<'_>)> {
    let calls = fibers_of(vm, thread).flat_map(|fiber| {
        fiber
            .calls()
            .enumerate()
            .map(|(position, call)| (Frame { fiber: fiber.address(), position }, call))
    });
    calls.filter(|(_, call)| !call.function.role.is_hidden())
}

pub fn threads(vm: &Runtime) -> Json {
    let tasks = vm.schedule.requests().map(|it| it.1).filter(|request| matches!(request.work, Work::Task { .. })).map(|request| {
        let thread = Thread(request.id as usize + 1);
        let name = calls_of(vm, thread).last().map(|(_, call)| call.function.code.name.text(&vm.symbols));
        json!({ "id": thread.0, "name": format!("task {}: {}", request.id, name.unwrap_or_default()) })
    });
    let threads: Vec<Json> =
        [json!({ "id": Thread::MAIN.0, "name": "main" })].into_iter().chain(tasks).collect();
    json!({ "threads": threads })
}

pub struct Local {
    pub name: Symbol,
    slot: Slot,
    pub value: Value,
}

impl Frame {
    fn fiber(self, vm: &mut Runtime) -> Option<&mut Fiber> {
        vm.stack.fibers_mut().find(|fiber| fiber.address() == self.fiber)
    }

    /// The parameters, and the locals whose declarations it has passed.
    pub fn locals(self, vm: &mut Runtime) -> Result<Vec<Local>> {
        let call = self.fiber(vm).and_then(|fiber| fiber.calls().nth(self.position));
        let Call { function, pc, slots } = call.ok_or_else(|| error!("the call has ended"))?;
        let code = &function.code;
        let written: foldhash::HashSet<Slot> =
            code.ops[..pc as usize].iter().filter_map(|op| op.result()).collect();
        let locals = (0..).zip(&code.locals).zip(slots).filter(|&((slot, &(name, ty)), value)| {
            let is_param = (slot as usize) < code.signature.params.len();
            (is_param || written.contains(&slot)) && name != sym::NONE && value.ty() == ty
        });
        Ok(locals
            .map(|((slot, &(name, _)), value)| Local { name, slot, value: value.clone() })
            .collect())
    }

    pub fn store(self, vm: &mut Runtime, local: &Local, value: Value) -> Result<()> {
        if local.name == sym::SELF && local.value.ty() == Type::Object {
            fail!("cannot assign to `self`");
        }
        let value = vm.storable(value, local.value.ty())?;
        let fiber = self.fiber(vm).ok_or_else(|| error!("the call has ended"))?;
        fiber.replace_local(self.position, local.slot, value)
    }
}

impl Client {
    pub(super) fn stack_trace(&mut self, vm: &Runtime, args: Arguments) -> Result<Json> {
        if !self.is_stopped {
            fail!("the script is running: pause it first");
        }
        let (thread, (skipped, most)) =
            (Thread(args.number("threadId")?), args.page("startFrame", "levels"));
        let mut frames = Vec::new();
        for (frame, Call { function, pc, .. }) in calls_of(vm, thread).skip(skipped).take(most) {
            let code = &function.code;
            // About to run a statement, it is shown at the start of that.
            let stop = code.stops.iter().rfind(|stop| stop.pc == pc);
            let offset = stop.map_or(code.spans[pc as usize].start, |stop| stop.offset);
            self.frames.push(Some(frame));
            let mut described = self.sources.locate(vm, &code.source, offset);
            (described["id"], described["name"]) =
                (self.frames.len().into(), code.name.text(&vm.symbols).into());
            frames.push(described);
        }
        let count = calls_of(vm, thread).count();
        if count == 0 && thread != Thread::MAIN {
            fail!("there is no thread {}", thread.0);
        } else if count == 0 && skipped == 0 {
            // Clients show variables only for a frame.
            self.frames.push(None);
            frames.push(
                json!({ "id": self.frames.len(), "name": "(the host)", "line": 0, "column": 0 }),
            );
        }
        Ok(json!({ "stackFrames": frames, "totalFrames": count.max(1) }))
    }

    /// The call that a request's `frameId` names, if it names one.
    pub(super) fn frame(&self, args: Arguments) -> Result<Option<Frame>> {
        let Some(id) = args.optional_number("frameId") else { return Ok(None) };
        let frame = id.checked_sub(1).and_then(|position| self.frames.get(position));
        frame.copied().ok_or_else(|| error!("there is no frame {id}"))
    }

    pub(super) fn evaluate_here(&mut self, vm: &mut Runtime, code: &str) -> Result<Value> {
        let frame = calls_of(vm, running_thread(vm)).next().map(|(frame, _)| frame);
        self.evaluate(vm, frame, code)
    }

    /// Runs code as the REPL does, with a call's locals. What it assigns to them stays.
    pub(super) fn evaluate(
        &mut self,
        vm: &mut Runtime,
        frame: Option<Frame>,
        code: &str,
    ) -> Result<Value> {
        let locals = frame.map_or(Ok(Vec::new()), |frame| frame.locals(vm))?;
        let final_values = Value::from(Array::new(Type::Any, &vm.heap)?);
        let all = locals
            .iter()
            .map(|local| (local.name, &local.value))
            .chain([(sym::NONE, &final_values)]);
        let (names, values): (Vec<_>, Vec<_>) =
            all.map(|(name, value)| ((name, value.ty()), value.clone())).unzip();

        self.was_busy = true;
        let watchdog = match self.watchdog.take() {
            Some(watchdog) => watchdog,
            None => Watchdog::spawn(LONGEST_EVALUATION, vm.heap.signals().clone())?,
        };
        watchdog.start();
        let result = reload::evaluate(vm, code, &names, values);
        self.watchdog.insert(watchdog).stop();

        let mut changed = Vec::new();
        final_values.for_each_part(|value| changed.push(value.clone()));
        for (local, value) in locals.iter().zip(changed) {
            if let Some(frame) = frame.filter(|_| !value::is_identical(&local.value, &value)) {
                frame.store(vm, local, value)?;
            }
        }
        result
    }
}
