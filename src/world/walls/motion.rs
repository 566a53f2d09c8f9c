//! Stepping walls: definitions, then motion, then the players' hits, then removal.

use super::geometry::Track;
use super::parameters::{Kind, Own, Param, Params};
use super::player;
use super::tree::{Layer, Walls, current_walls};
use crate::bind::{Bound, FromScript};
use crate::compile::FunctionName;
use crate::value::{Handle, Result, fail};
use crate::vm::lifecycle::Destruction;
use crate::vm::{Runtime, program};
use crate::world::instances::active_instance;

/// What a step leaves for scripts to hear of.
#[derive(Default)]
struct Outcome {
    /// The walls that may have met a player, each with the position that it came from.
    near: Vec<(Handle, f32)>,
    finished: Vec<Handle>,
}

/// Steps every layer of the current world that is not paused or beneath one that is.
pub fn step_world(vm: &mut Runtime, frames: f32) -> Result<()> {
    let roots = |vm: &mut Runtime| {
        let roots: Vec<usize> = current_walls(vm).roots().collect();
        vm.with_extension(|vm, walls: &mut Walls| {
            roots
                .into_iter()
                .filter(|&root| active_instance(vm, walls.layers[root].handle).is_some())
                .collect::<Vec<_>>()
        })
    };
    if roots(vm).is_empty() {
        return Ok(());
    }
    ask_definitions(vm, |vm, node, _| {
        let is_active = active_instance(vm, node).is_some();
        let walls = current_walls(vm);
        let layer = walls.layer_of(node).or_else(|| walls.node(node).ok()?.1);
        is_active && walls.upward(layer).all(|layer| !walls.layers[layer].is_paused)
    })?;
    let (tops, world) = (roots(vm), vm.schedule.clock().current_world());
    step(vm, &tops, world, frames, false)
}

/// `layer.Advance(frames)`: steps a subtree, paused or not.
pub fn advance(vm: &mut Runtime, top: Handle, frames: f32) -> Result<()> {
    if !frames.is_finite() {
        fail!("cannot advance by {} frames", frames.to_string().to_lowercase());
    }
    vm.as_one_call(|vm| {
        let is_above = |vm: &Runtime, upper, lower| {
            upper == lower || vm.store.ancestors(lower).any(|it| it == upper)
        };
        ask_definitions(vm, |vm, node, _| is_above(vm, top, node) || is_above(vm, node, top))?;
        let Some((layer, cell)) = current_walls(vm).layer_of(top).zip(vm.store.get(top)) else {
            return Ok(());
        };
        step(vm, &[layer], cell.world, frames, true)
    })
}

fn step(
    vm: &mut Runtime,
    tops: &[usize],
    world: crate::objects::WorldId,
    frames: f32,
    ignores_pause: bool,
) -> Result<()> {
    let players = player::players_in(vm, world);
    let orbits = player::orbits(vm, &players);
    let mut outcome = Outcome::default();
    for &top in tops {
        current_walls(vm).walk(top, |layer, params, is_transformed| {
            let is_moving = ignores_pause || !layer.is_paused;
            if is_moving {
                step_layer(
                    layer,
                    params,
                    frames,
                    orbits.map(|orbits| player::Reach::new(orbits, params, is_transformed)),
                    &mut outcome,
                );
            }
            is_moving
        });
    }
    outcome.near.into_iter().try_for_each(|(wall, from)| player::meet(vm, &players, wall, from))?;
    outcome.finished.reverse();
    match outcome.finished.is_empty() {
        true => Ok(()),
        false => vm.run_continuation(Destruction::of(outcome.finished)).map(drop),
    }
}

fn step_layer(
    layer: &mut Layer,
    params: &Params,
    frames: f32,
    reach: Option<player::Reach>,
    outcome: &mut Outcome,
) {
    layer.close_up();
    let (inherited, track) = (Motion::inherited(params), Track::of(params));
    for wall in layer.walls.iter_mut().filter(|wall| !wall.own.is_gone) {
        let (Motion { thickness, speed, position }, track) = match wall.own.rare {
            None => (inherited.under(&wall.own), track),
            Some(_) => {
                let own = params.under(&wall.own);
                let speed =
                    if wall.own.is_defined(Param::Position) { 0.0 } else { own.get(Param::Speed) };
                (
                    Motion { speed, position: own.get(Param::Position), ..Motion::inherited(&own) },
                    Track::of(&own),
                )
            }
        };
        let moved = track.moved(position, speed, frames);
        if moved != position {
            wall.own.put(Param::Position as usize, moved.to_bits());
        }
        if let Some(reach) = &reach
            && wall.own.kind != Kind::NonSolid
            && (wall.own.rare.is_some()
                || reach.covers(track.edges(position, thickness), track.edges(moved, thickness)))
        {
            outcome.near.push((wall.handle, position));
        }
        if !track.holds(moved, thickness) {
            outcome.finished.push(wall.handle);
        }
    }
}

/// The values that most walls have for themselves, which are all that they can differ in.
#[derive(Clone, Copy)]
pub struct Motion {
    pub thickness: f32,
    speed: f32,
    pub position: f32,
}

impl Motion {
    pub fn inherited(params: &Params) -> Motion {
        Motion {
            thickness: params.get(Param::Thickness),
            speed: params.get(Param::Speed),
            position: params.get(Param::LimitOrigin),
        }
    }

    #[inline]
    pub fn under(self, own: &Own) -> Motion {
        let get =
            |param: Param, inherited| own.get(param as usize).map_or(inherited, f32::from_bits);
        Motion {
            thickness: get(Param::Thickness, self.thickness),
            speed: get(Param::Speed, self.speed),
            position: get(Param::Position, self.position),
        }
    }
}

/// Asks the functions that have been defined since the last step, so that they have a value.
pub fn ask_new_definitions(vm: &mut Runtime) -> Result<()> {
    match std::mem::take(&mut current_walls(vm).has_new_definitions) {
        true => vm.as_one_call(|vm| ask_definitions(vm, |_, _, was_asked| !was_asked)),
        false => Ok(()),
    }
}

/// One that fails is reported, and its parameter keeps the value that it had.
fn ask_definitions(
    vm: &mut Runtime,
    is_due: impl Fn(&mut Runtime, Handle, bool) -> bool,
) -> Result<()> {
    for node in current_walls(vm).definers.iter().copied().collect::<Vec<_>>() {
        let definitions = current_walls(vm)
            .node(node)
            .ok()
            .and_then(|(own, _)| Some(own.rare.as_ref()?.definitions.clone()));
        for (param, Bound(name, object), was_asked) in definitions.unwrap_or_default() {
            vm.heap.check_stop()?;
            if !is_due(vm, node, was_asked) {
                continue;
            }
            let own = current_walls(vm).node(node).ok().and_then(|(own, _)| own.rare.as_mut());
            own.into_iter()
                .flat_map(|rare| &mut rare.definitions)
                .for_each(|it| it.2 |= it.0 == param);
            let asked = program::callee_of(vm, name, object)
                .and_then(|callee| vm.evaluate_handler(&callee, object, &[]))
                .and_then(|value| match param {
                    Param::Color => u32::from_script(value, vm),
                    _ => param.bits(f32::from_script(value, vm)?),
                });
            match (asked, current_walls(vm).node(node)) {
                (Ok(bits), Ok((own, _))) if own.is_defined(param) => {
                    param.slots().for_each(|slot| own.put(slot, bits))
                }
                (Err(error), _) => vm.report_in_frame(FunctionName::global(name), error)?,
                _ => {}
            }
        }
    }
    Ok(())
}
