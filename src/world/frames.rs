//! One frame, phase by phase.

use super::instances::{DEPTH, POSITION, VELOCITY, float, is_visible, vector};
use super::{collisions, input, walls};
use crate::objects::ShapeId;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value};
use crate::vm::{Callable, FrameRunner, Vm};

/// Has ticks run frames from now on.
pub fn start(vm: &mut Vm) {
    vm.frame_runner = Some(FrameRunner { before_tick: input::deliver, run, is_busy });
}

fn is_busy(vm: &mut Vm) -> bool {
    let mut count = 0;
    vm.for_each_instance(sym::SCRIPT_OBJECT, |_, _| count += 1);
    count > 0 || walls::has_walls(vm)
}

fn run(vm: &mut Vm, ms: f64) -> Result<()> {
    let (seconds, mut instances) = ((ms / 1000.0) as f32, Vec::new());
    let [begin, step, end] =
        ["OnBeginStep", "OnStep", "OnEndStep"].map(|name| vm.symbols.intern(name));
    vm.weed_instances();
    phase(vm, begin, seconds, &mut instances)?;
    phase(vm, step, seconds, &mut instances)?;
    vm.list_instances(&mut instances);
    for &object in &instances {
        if let Some(cell) = vm.active(object) {
            let moved = vector(cell, POSITION) + vector(cell, VELOCITY) * seconds;
            if let Value::Vector(position) = &mut vm.store[object].members[POSITION] {
                *position = moved;
            }
        }
    }
    walls::step_world(vm, (ms * 0.06) as f32)?;
    collisions::run(vm)?;
    phase(vm, end, seconds, &mut instances)
}

fn phase(vm: &mut Vm, event: Symbol, seconds: f32, instances: &mut Vec<Handle>) -> Result<()> {
    if vm
        .instance_chains()
        .into_iter()
        .all(|chain| matches!(vm.find_method(chain, event, None), Ok(None)))
    {
        return Ok(());
    }
    vm.list_instances(instances);
    send(vm, instances, event, &[Value::Float(seconds)])
}

/// Runs `OnDraw` on the visible instances, deepest first.
pub fn draw(vm: &mut Vm) -> Result<()> {
    let mut instances = Vec::new();
    vm.list_instances(&mut instances);
    instances.retain(|&object| vm.active(object).is_some_and(is_visible));
    // Adding zero makes -0 the same depth as 0.
    instances.sort_by(|&a, &b| {
        (float(&vm.store[b], DEPTH) + 0.0).total_cmp(&(float(&vm.store[a], DEPTH) + 0.0))
    });
    let event = vm.symbols.intern("OnDraw");
    send(vm, &instances, event, &[])
}

/// Calls an event on each instance that is active and has it. An error spares the others.
/// It is called directly within [`Vm::as_one_call`].
pub fn send(vm: &mut Vm, instances: &[Handle], event: Symbol, args: &[Value]) -> Result<()> {
    const REMEMBERED: usize = 16;
    let mut known: [(ShapeId, u64, Option<Callable>); REMEMBERED] = Default::default();
    for &object in instances {
        let Some(shape) = vm.active(object).map(|cell| cell.shape) else { continue };
        let (known_shape, epoch, handler) = &mut known[shape.0 as usize % REMEMBERED];
        if (*known_shape, *epoch) != (shape, vm.methods.epoch) {
            (*known_shape, *epoch, *handler) =
                (shape, vm.methods.epoch, vm.method_of(object, event)?);
        }
        if let Some(handler) = handler {
            vm.call_handler(handler, object, args)?;
        }
    }
    Ok(())
}
