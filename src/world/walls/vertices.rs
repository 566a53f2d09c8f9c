//! Where walls are: their vertices, through any transformations.

use glam::Vec2;

use super::geometry::{CORNERS, Track, angles, unit};
use super::motion::{Motion, ask_new_definitions};
use super::parameters::{Param, Params};
use super::player;
use super::tree::{Walls, current_walls};
use crate::bind::{Bound, FromScript};
use crate::value::{Handle, Result, Value, Vec3, fail};
use crate::vm::{Runtime, program};
use crate::world::instances::active_instance;

/// A corner of a wall, in the walls' own space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct WallVertex {
    pub x: f32,
    pub y: f32,
    /// `0xAARRGGBB`.
    pub color: u32,
}

/// Those of one node after another, from the wall outward.
type Transformations = [[Option<Bound>; 3]];

/// The radii of a wall's lead and rear.
pub fn shape_of(vm: &mut Runtime, wall: Handle) -> Result<[f32; 2]> {
    ask_new_definitions(vm)?;
    let params = current_walls(vm).params_of(wall)?;
    Ok(Track::of(&params).edges(params.get(Param::Position), params.get(Param::Thickness)))
}

/// A wall's vertices as radius and angle, were it at `position`.
pub fn polar_corners(params: &Params, position: f32) -> [Vec2; 4] {
    let (edges, angles) =
        (Track::of(params).edges(position, params.get(Param::Thickness)), angles(params));
    CORNERS.map(|(edge, side)| Vec2::new(edges[edge], angles[side]))
}

/// `GetVertex`. A transformation's error is the caller's.
pub fn vertex_of(vm: &mut Runtime, wall: Handle, vertex: usize) -> Result<Vec3> {
    ask_new_definitions(vm)?;
    let (params, transformations) =
        (current_walls(vm).params_of(wall)?, current_walls(vm).transformations_of(wall)?);
    let polar = polar_corners(&params, params.get(Param::Position))[vertex];
    vm.as_one_call(|vm| transformed(vm, &transformations, polar, vertex))
        .map(|point| point.extend(0.0))
}

fn apply<T: FromScript>(
    vm: &mut Runtime,
    Bound(name, object): Bound,
    args: [Value; 2],
) -> Result<T> {
    let result = program::callee_of(vm, name, object)
        .and_then(|callee| vm.evaluate_handler(&callee, object, &args))?;
    T::from_script(result, vm)
}

/// All polar transformations, and then all cartesian ones.
fn transformed(
    vm: &mut Runtime,
    transformations: &Transformations,
    mut point: Vec2,
    vertex: usize,
) -> Result<Vec2> {
    for stage in [0, 1] {
        for function in transformations.iter().filter_map(|node| node[stage]) {
            point = apply::<Vec3>(
                vm,
                function,
                [Value::Vector(point.extend(0.0)), Value::Int(vertex as i32)],
            )?
            .truncate();
            if !point.is_finite() {
                fail!(
                    "the transformation `{}` gave a point that is not finite",
                    &vm.symbols[function.0]
                );
            }
        }
        if stage == 0 {
            point = unit(point.y) * point.x;
        }
    }
    Ok(point)
}

/// If a transformation fails, that is reported, and the corners are as they would be with none.
pub fn corners(
    vm: &mut Runtime,
    transformations: &Transformations,
    polar: [Vec2; 4],
) -> Result<[Vec2; 4]> {
    let mut points = polar;
    for (vertex, point) in points.iter_mut().enumerate() {
        match transformed(vm, transformations, *point, vertex) {
            Ok(moved) => *point = moved,
            Err(error) => {
                return vm.report_at_entry(error).map(|()| polar.map(|it| unit(it.y) * it.x));
            }
        }
    }
    Ok(points)
}

fn vertices(
    vm: &mut Runtime,
    transformations: &Transformations,
    polar: [Vec2; 4],
    colors: [u32; 4],
) -> Result<[WallVertex; 4]> {
    let points = corners(vm, transformations, polar)?;
    let mut vertices =
        [0, 1, 2, 3].map(|at| WallVertex { x: points[at].x, y: points[at].y, color: colors[at] });
    for tint in transformations.iter().filter_map(|node| node[2]) {
        for vertex in &mut vertices {
            match apply(
                vm,
                tint,
                [
                    Value::Int(vertex.color.cast_signed()),
                    Value::Vector(Vec3::new(vertex.x, vertex.y, 0.0)),
                ],
            ) {
                Ok(color) => vertex.color = color,
                Err(error) => vm.report_at_entry(error)?,
            }
        }
    }
    Ok(vertices)
}

#[inline(always)]
fn push_quad(buffer: &mut Vec<WallVertex>, edges: [f32; 2], units: [Vec2; 2], colors: [u32; 4]) {
    buffer.extend((0..4).map(|at| {
        let point = units[CORNERS[at].1] * edges[CORNERS[at].0];
        WallVertex { x: point.x, y: point.y, color: colors[at] }
    }));
}

/// What needs a script or the store to be placed, and where it goes among the quads.
enum Later {
    Wall(usize, Handle),
    MockPlayer(usize, Handle, Handle),
}

/// Fills in the vertices of the current world, in drawing order. It is called directly within
/// [`Runtime::as_one_call`].
pub fn fill_vertices(vm: &mut Runtime, buffer: &mut Vec<WallVertex>) -> Result<()> {
    ask_new_definitions(vm)?;
    buffer.clear();
    let mut later = Vec::new();
    vm.with_extension(|vm, walls: &mut Walls| {
        for root in walls
            .roots()
            .filter(|&root| active_instance(vm, walls.layers[root].handle).is_some())
            .collect::<Vec<_>>()
        {
            walls.walk(root, |layer, params, is_transformed| {
                let (inherited, track, sides, colors) =
                    (Motion::inherited(params), Track::of(params), angles(params), params.colors());
                let units = sides.map(unit);
                buffer.reserve(4 * layer.walls.len());
                for wall in layer.walls.iter().filter(|wall| !wall.own.is_gone) {
                    let Motion { thickness, position, .. } = inherited.under(&wall.own);
                    if wall.own.rare.is_none() && !is_transformed {
                        push_quad(buffer, track.edges(position, thickness), units, colors);
                        continue;
                    }
                    if is_transformed || wall.own.transformations().is_some() {
                        later.push(Later::Wall(buffer.len(), wall.handle));
                    }
                    let own = params.under(&wall.own);
                    let edges = Track::of(&own).edges(own.get(Param::Position), thickness);
                    let units = if angles(&own) == sides { units } else { angles(&own).map(unit) };
                    push_quad(buffer, edges, units, own.colors());
                }
                for &mock in
                    layer.mock_players.iter().filter(|&&mock| vm.store.parent(mock) == layer.handle)
                {
                    later.push(Later::MockPlayer(buffer.len(), mock, layer.handle));
                    buffer.extend([WallVertex::default(); 4]);
                }
                true
            });
        }
    });
    for item in later {
        vm.heap.check_stop()?;
        let (Later::Wall(at, node) | Later::MockPlayer(at, _, node)) = item;
        // A transformation may have destroyed it.
        let (Ok(params), Ok(transformations)) =
            (current_walls(vm).params_of(node), current_walls(vm).transformations_of(node))
        else {
            continue;
        };
        let polar = match item {
            Later::Wall(..) => Some(polar_corners(&params, params.get(Param::Position))),
            Later::MockPlayer(_, mock, _) => vm.store.get(mock).map(player::mock_triangle),
        };
        if let Some(polar) = polar {
            buffer[at..at + 4].copy_from_slice(&vertices(
                vm,
                &transformations,
                polar,
                params.colors(),
            )?);
        }
    }
    for object in player::players_in(vm, vm.schedule.clock().current_world()) {
        if let Some(polar) = vm.store.get(object).and_then(player::triangle) {
            buffer.extend(vertices(vm, &[], polar, Params::DEFAULT.colors())?);
        }
    }
    Ok(())
}
