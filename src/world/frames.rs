//! One frame, phase by phase.

use super::instances::{
    DEPTH, POSITION, VELOCITY, active_instance, float, for_each_instance, instance_chains,
    is_visible, list_instances, vector, weed_instances,
};
use super::{collisions, input, walls};
use crate::objects::ShapeId;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value};
use crate::vm::schedule::{self, FrameRunner};
use crate::vm::stack::Callable;
use crate::vm::{Runtime, program};

/// Has ticks run frames from now on.
pub fn start(vm: &mut Runtime) {
    vm.schedule.set_frame_runner(FrameRunner { before_tick: input::deliver, run, is_busy });
}

fn is_busy(vm: &mut Runtime) -> bool {
    let mut count = 0;
    for_each_instance(vm, sym::SCRIPT_OBJECT, |_, _| count += 1);
    count > 0 || walls::has_walls(vm)
}

fn run(vm: &mut Runtime, ms: f64) -> Result<()> {
    let (seconds, mut instances) = ((ms / 1000.0) as f32, Vec::new());
    let [begin, step, end] =
        ["OnBeginStep", "OnStep", "OnEndStep"].map(|name| vm.symbols.intern(name));
    weed_instances(vm);
    phase(vm, begin, seconds, &mut instances)?;
    phase(vm, step, seconds, &mut instances)?;
    list_instances(vm, &mut instances);
    for &object in &instances {
        if let Some(cell) = active_instance(vm, object) {
            let moved = vector(cell, POSITION) + vector(cell, VELOCITY) * seconds;
            vm.store.assign_member(object, POSITION, Value::Vector(moved))?;
        }
    }
    let go_on = |vm: &mut Runtime, error| schedule::survive_overrun(vm, Default::default(), error);
    walls::step_world(vm, (ms * 0.06) as f32).or_else(|error| go_on(vm, error))?;
    collisions::run(vm).or_else(|error| go_on(vm, error))?;
    phase(vm, end, seconds, &mut instances)
}

fn phase(vm: &mut Runtime, event: Symbol, seconds: f32, instances: &mut Vec<Handle>) -> Result<()> {
    if instance_chains(vm)
        .into_iter()
        .all(|chain| matches!(program::find_method(vm, chain, event, None), Ok(None)))
    {
        return Ok(());
    }
    list_instances(vm, instances);
    send(vm, instances, event, &[Value::Float(seconds)])
}

/// Runs `OnDraw` on the visible instances, deepest first.
pub fn draw(vm: &mut Runtime) -> Result<()> {
    let mut instances = Vec::new();
    list_instances(vm, &mut instances);
    instances.retain(|&object| active_instance(vm, object).is_some_and(is_visible));
    // Adding zero makes -0 the same depth as 0.
    instances.sort_by(|&a, &b| {
        (float(&vm.store[b], DEPTH) + 0.0).total_cmp(&(float(&vm.store[a], DEPTH) + 0.0))
    });
    let event = vm.symbols.intern("OnDraw");
    send(vm, &instances, event, &[])
}

/// Calls an event on each instance that is active and has it. An error spares the others.
/// It is called directly within [`Runtime::as_one_call`].
pub fn send(vm: &mut Runtime, instances: &[Handle], event: Symbol, args: &[Value]) -> Result<()> {
    const REMEMBERED: usize = 16;
    let mut known: [(ShapeId, u64, Option<Callable>); REMEMBERED] = Default::default();
    for &object in instances {
        let Some(shape) = active_instance(vm, object).map(|cell| cell.shape) else { continue };
        let (known_shape, epoch, handler) = &mut known[shape.0 as usize % REMEMBERED];
        if (*known_shape, *epoch) != (shape, vm.program.epoch()) {
            (*known_shape, *epoch, *handler) =
                (shape, vm.program.epoch(), program::method_of(vm, object, event)?);
        }
        if let Some(handler) = handler {
            vm.call_handler(handler, object, args)?;
        }
    }
    Ok(())
}
