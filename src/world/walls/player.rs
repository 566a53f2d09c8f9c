//! `CWallPlayer`: a point on an orbit, and how it meets walls.

use std::f32::consts::TAU;

use glam::Vec2;

use super::classes::PLAYER_CLASS;
use super::geometry::{Quad, Track, angles, contains, entry, unit};
use super::motion::ask_new_definitions;
use super::parameters::{Kind, Param, Params};
use super::tree::{Walls, current_walls};
use super::vertices::{corners, polar_corners};
use crate::objects::{Object, WorldId};
use crate::value::{Handle, Result, Value, fail};
use crate::vm::{Runtime, program};
use crate::world::instances::{MEMBER_COUNT, RADIUS, float, is_visible};

const ANGLE: usize = MEMBER_COUNT;
/// How far short of a wall a turn stops, in radians, so that the player is clear of it.
const CLEARANCE: f32 = 2e-5;
pub const TRIANGLE_HEIGHT: f32 = 12.0;
pub const TRIANGLE_WIDTH: f32 = 20.0;

#[derive(Default)]
pub struct Players(pub Vec<Handle>);

pub fn players_in(vm: &mut Runtime, world: WorldId) -> Vec<Handle> {
    vm.with_extension(|vm, Players(players)| {
        players.retain(|&player| vm.store.is_alive(player));
        players.iter().copied().filter(|&player| vm.store[player].world == world).collect()
    })
}

/// The least and the greatest of the players' radii.
pub fn orbits(vm: &Runtime, players: &[Handle]) -> Option<[f32; 2]> {
    let radii = players.iter().map(|&player| [float(&vm.store[player], RADIUS).abs(); 2]);
    radii.reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
}

/// The radii at which a layer's plain walls can touch an orbit.
pub struct Reach([f32; 2]);

impl Reach {
    pub fn new([least, greatest]: [f32; 2], params: &Params, is_transformed: bool) -> Reach {
        // The middle of a straight edge is nearer the centre than its ends are.
        let [origin, extent] = angles(params);
        let middle = libm::cosf((extent - origin) / 2.0).abs();
        let is_unbounded = is_transformed
            || params.get(Param::LimitOrigin).min(params.get(Param::LimitExtent)) < 0.0;
        Reach(if is_unbounded {
            [f32::NEG_INFINITY, f32::INFINITY]
        } else {
            [least * 0.999, greatest * 1.001 / middle]
        })
    }

    /// Whether a wall with these edges before and after a move comes within it.
    #[inline]
    pub fn covers(&self, before: [f32; 2], after: [f32; 2]) -> bool {
        let all = [before[0], before[1], after[0], after[1]];
        !(all.iter().all(|&radius| radius < self.0[0])
            || all.iter().all(|&radius| radius > self.0[1]))
    }
}

/// A wall's corners, were it at `position` or else where it is. `None` if it has gone.
fn quad_of(vm: &mut Runtime, wall: Handle, position: Option<f32>) -> Result<Option<Quad>> {
    vm.heap.check_stop()?;
    let (Ok(params), Ok(transformations)) =
        (current_walls(vm).params_of(wall), current_walls(vm).transformations_of(wall))
    else {
        return Ok(None);
    };
    corners(
        vm,
        &transformations,
        polar_corners(&params, position.unwrap_or(params.get(Param::Position))),
    )
    .map(Some)
}

/// Tests the players against all that a wall has swept over on its way from `from`.
pub fn meet(vm: &mut Runtime, players: &[Handle], wall: Handle, from: f32) -> Result<()> {
    let Some((before, after)) = quad_of(vm, wall, Some(from))?.zip(quad_of(vm, wall, None)?) else {
        return Ok(());
    };
    let is_deadly = current_walls(vm).node(wall).is_ok_and(|(own, _)| own.kind == Kind::Deadly);
    let swept = |a: usize, b: usize| [before[a], before[b], after[b], after[a]];
    for &player in players {
        let Some(cell) = vm.store.get(player) else { continue };
        let point = unit(float(cell, ANGLE)) * float(cell, RADIUS);
        if contains(&swept(0, 1), point)
            || contains(&swept(3, 2), point)
            || (is_deadly && contains(&after, point))
        {
            hit(vm, player, wall)?;
        }
    }
    Ok(())
}

fn hit(vm: &mut Runtime, player: Handle, wall: Handle) -> Result<()> {
    vm.heap.check_stop()?;
    let Ok((own, _)) = current_walls(vm).node(wall) else { return Ok(()) };
    let hits = &mut own.rare.get_or_insert_default().hits;
    if hits.contains(&player) {
        return Ok(());
    }
    hits.push(player);
    let event = vm.symbols.intern("OnHit");
    match program::method_of(vm, player, event) {
        Ok(Some(handler)) if !vm.store[player].is_dying => {
            vm.call_handler(&handler, player, &[Value::Object(wall)])
        }
        _ => Ok(()),
    }
}

/// `Turn(radians)`: moves along the orbit as far as the first standard wall.
pub fn turn(vm: &mut Runtime, player: Handle, radians: f32) -> Result<()> {
    if !radians.is_finite() {
        fail!("a {PLAYER_CLASS} cannot turn by {}", radians.to_string().to_lowercase());
    }
    ask_new_definitions(vm)?;
    let cell = vm.store.find(player)?;
    let (world, angle, radius) = (cell.world, float(cell, ANGLE), float(cell, RADIUS));
    // With a negative radius, the player is on the far side.
    let (start, sign) = (if radius < 0.0 { angle + TAU / 2.0 } else { angle }, radians.signum());
    let near = walls_near(vm, world, radius.abs());
    vm.as_one_call(|vm| {
        let (mut reached, mut deadly) = (radians.abs(), Vec::new());
        for (wall, kind) in near {
            match quad_of(vm, wall, None)?.and_then(|quad| entry(&quad, radius.abs(), start, sign))
            {
                Some(distance) if kind == Kind::Deadly => deadly.push((distance, wall)),
                Some(distance) => {
                    reached = reached
                        .min((distance - CLEARANCE.max(angle.abs() * 4.0 * f32::EPSILON)).max(0.0))
                }
                None => {}
            }
        }
        if vm.store.is_alive(player) {
            vm.store.assign_member(player, ANGLE, Value::Float(angle + reached * sign))?;
        }
        deadly.sort_by(|a, b| a.0.total_cmp(&b.0));
        deadly
            .into_iter()
            .take_while(|&(distance, _)| distance <= reached)
            .try_for_each(|(_, wall)| hit(vm, player, wall))
    })
}

/// The solid walls of a world that may touch an orbit.
fn walls_near(vm: &mut Runtime, world: WorldId, radius: f32) -> Vec<(Handle, Kind)> {
    let mut near = Vec::new();
    current_walls(vm);
    vm.with_extension(|vm, walls: &mut Walls| {
        let is_here = |&root: &usize| {
            vm.store.get(walls.layers[root].handle).is_some_and(|it| it.world == world)
        };
        for root in walls.roots().filter(is_here).collect::<Vec<_>>() {
            walls.walk(root, |layer, params, is_transformed| {
                let (reach, track, inherited) = (
                    Reach::new([radius; 2], params, is_transformed),
                    Track::of(params),
                    super::motion::Motion::inherited(params),
                );
                for wall in layer
                    .walls
                    .iter()
                    .filter(|wall| !wall.own.is_gone && wall.own.kind != Kind::NonSolid)
                {
                    let motion = inherited.under(&wall.own);
                    let edges = track.edges(motion.position, motion.thickness);
                    near.extend(
                        (wall.own.rare.is_some() || reach.covers(edges, edges))
                            .then_some((wall.handle, wall.own.kind)),
                    );
                }
                true
            });
        }
    });
    near
}

/// A triangle that points outward from its tip's place on an orbit, as radius and angle.
fn polar_triangle(angle: f32, distance: f32, height: f32, width: f32) -> [Vec2; 4] {
    let (base, half) = (distance - height, width / 2.0);
    let (radius, spread) = (libm::hypotf(base, half), libm::atan2f(half, base));
    let last = Vec2::new(radius, angle - spread);
    [Vec2::new(distance, angle), Vec2::new(radius, angle + spread), last, last]
}

pub fn triangle(player: &Object) -> Option<[Vec2; 4]> {
    is_visible(player).then(|| {
        polar_triangle(float(player, ANGLE), float(player, RADIUS), TRIANGLE_HEIGHT, TRIANGLE_WIDTH)
    })
}

pub fn mock_triangle(mock: &Object) -> [Vec2; 4] {
    polar_triangle(float(mock, 0), float(mock, 1), float(mock, 2), float(mock, 3))
}
