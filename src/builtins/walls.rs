//! The methods of layers, walls and players.

use std::f64::consts::TAU;
use std::rc::Rc;

use crate::bind::{Bound, FromScript, Rest};
use crate::syntax::Type;
use crate::value::{Handle, Result, Str, Value, fail};
use crate::vm::Runtime;
use crate::vm::lifecycle::{self, Birth, Destruction};
use crate::vm::program::{self, Accessor, Library, NativeGlobal};
use crate::world::walls::{self, Kind, Param, ask_new_definitions, current_walls};

pub fn register(library: &mut Library) {
    for class in ["CWallNode", "CWallLayer", "CWall", "CMockPlayer", walls::PLAYER_CLASS] {
        library.classes.insert(class, walls::define_class);
    }
    library.globals.insert("PolyWall".to_owned(), |vm, name| {
        let accessor = Rc::new(RootLayer);
        program::add_global(
            vm,
            name,
            NativeGlobal::Behind { ty: Type::Object, is_const: true, accessor },
        )
    });
    register_parameters(library);
    register_layers(library);
    library.add(
        "CWall::GetLead() // The radius of its front edge.",
        |vm: &mut Runtime, wall: Handle| Ok(walls::shape_of(vm, wall)?[0]),
    );
    library.add(
        "CWall::GetRear() // The radius of its rear edge.",
        |vm: &mut Runtime, wall: Handle| Ok(walls::shape_of(vm, wall)?[1]),
    );
    library.add(
        "CWall::GetVertex(i) // Where vertex 0, 1, 2 or 3 is, through any transformations.",
        |vm: &mut Runtime, wall: Handle, i: i32| walls::vertex_of(vm, wall, vertex(i)?),
    );
    library.add(
        "CWallPlayer::Turn(radians) // Moves along its orbit, and stops against a standard wall.",
        walls::turn,
    );
}

struct RootLayer;

impl Accessor for RootLayer {
    fn get(&self, vm: &mut Runtime, _: Handle) -> Result<Value> {
        walls::root_layer(vm).map(Value::Object)
    }

    fn set(&self, _: &mut Runtime, _: Handle, _: Value) -> Result<()> {
        fail!("cannot change `PolyWall`: it is const")
    }
}

fn register_parameters(library: &mut Library) {
    library.add(
        "CWallNode::Inherit(name) // Drops its own value of a parameter.",
        |vm: &mut Runtime, node: Handle, name: &str| {
            Param::named(name)
                .and_then(|param| current_walls(vm).node(node).map(|(own, _)| own.inherit(param)))
        },
    );
    library.add(
        "CWallNode::Freeze(name) // Makes the present value of a parameter its own.",
        |vm: &mut Runtime, node: Handle, name: &str| {
            let (param, params) = (Param::named(name)?, present(vm, node)?);
            let own = current_walls(vm).node(node)?.0;
            own.undefine(param);
            param.slots().for_each(|slot| own.put(slot, params.0[slot]));
            Ok(())
        },
    );
    library.add(
        "CWallNode::HasOwn(name) // Whether it has a value of its own for a parameter.",
        |vm: &mut Runtime, node: Handle, name: &str| {
            Ok(current_walls(vm).node(node)?.0.has(Param::named(name)?))
        },
    );
    library.add(
        "CWallNode::Define(name, f) // Makes f() its own value of a parameter, asked once a step.",
        |vm: &mut Runtime, node: Handle, name: &str, f: Bound| {
            program::callee_of(vm, f.0, f.1)?;
            walls::define_param(vm, node, Param::named(name)?, f)
        },
    );
    library.add("CWallNode::SetColor(r, g, b, a = 255) // Sets the colour of all four vertices, each part from 0 to 255.", |vm: &mut Runtime, node: Handle, r: i32, g: i32, b: i32, a: i32| {
        current_walls(vm).node(node).map(|(own, _)| own.set(Param::Color, color([a, r, g, b])))
    });
    library.add(
        "CWallNode::SetVertexColor(i, r, g, b, a = 255) // Sets the colour of one vertex.",
        |vm: &mut Runtime, node: Handle, i: i32, r: i32, g: i32, b: i32, a: i32| {
            let (slot, own) = (Param::Color as usize + vertex(i)?, current_walls(vm).node(node)?.0);
            own.undefine(Param::Color);
            own.put(slot, color([a, r, g, b]));
            Ok(())
        },
    );
    library.add(
        "CWallNode::GetVertexColor(i) // The colour of one vertex, as 0xAARRGGBB.",
        |vm: &mut Runtime, node: Handle, i: i32| Ok(present(vm, node)?.colors()[vertex(i)?]),
    );
    library.add("CWallNode::SwapLimits() // Exchanges its two limits, which reverses forward for all beneath it.", |vm: &mut Runtime, node: Handle| {
        let params = present(vm, node)?;
        let own = current_walls(vm).node(node)?.0;
        own.set(Param::LimitOrigin, params.0[Param::LimitExtent as usize]);
        own.set(Param::LimitExtent, params.0[Param::LimitOrigin as usize]);
        Ok(())
    });
}

fn register_layers(library: &mut Library) {
    library.add("CWallLayer::AddLayer(key) // Makes a child layer under a key that is not taken, and returns it.", add_layer);
    library.add(
        "CWallLayer::Layer(key) // The child layer under a key, or null.",
        |vm: &mut Runtime, layer: Handle, key: i32| {
            child(vm, layer, key).map(Option::unwrap_or_default)
        },
    );
    library.add(
        "CWallLayer::RemoveLayer(key) // Destroys a child layer with its walls, if there is one.",
        |vm: &mut Runtime, layer: Handle, key: i32| {
            child(vm, layer, key).and_then(|child| destroy(vm, child))
        },
    );
    library.add("CWallLayer::Template(depth, n) // Replaces the child layers of each layer at a depth with new ones, 0 to n - 1.", template);
    library.add(
        "CWallLayer::Regularize(depth, n, offset = 0) // Has child i span from i - 1/2 to i + 1/2 nths of a turn, plus offset.",
        |vm: &mut Runtime, top: Handle, depth: i32, n: i32, offset: f64| {
            let turn = |key: f64| key / f64::from(n) * TAU + offset;
            arrange(vm, top, depth, n, |key| vec![(Param::AngleOrigin, turn(f64::from(key) - 0.5)), (Param::AngleExtent, turn(f64::from(key) + 0.5))])
        },
    );
    library.add(
        "CWallLayer::Distribute(depth, n, offset = 0) // Gives child i an angle_offset of i nths of a turn, plus offset.",
        |vm: &mut Runtime, top: Handle, depth: i32, n: i32, offset: f64| {
            arrange(vm, top, depth, n, |key| vec![(Param::AngleOffset, f64::from(key) / f64::from(n) * TAU + offset)])
        },
    );
    library.add("CWallLayer::Proportionalize(depth, offset, weights...) // Has the children share the turn by weight, from offset on.", proportionalize);
    macro_rules! wall_makers {
        ($($name:literal, $help:literal, $kind:ident;)*) => {$(
            library.add(
                concat!("CWallLayer::", $name, "(depth, thickness, speed, position) // Makes a ", $help, " wall in each layer at a depth. What is left out is inherited. At depth 0 it returns the wall."),
                |vm: &mut Runtime, top: Handle, depth: i32, thickness: Option<f32>, speed: Option<f32>, position: Option<f32>| {
                    add_walls(vm, top, depth, Kind::$kind, [thickness, speed, position])
                },
            );
        )*};
    }
    wall_makers! {
        "sWall", "standard", Standard;
        "nWall", "non-solid", NonSolid;
        "dWall", "deadly", Deadly;
    }
    library.add(
        "CWallLayer::Wall(depth, kind = 's', thickness, speed, position) // The same, for the kind \"s\", \"n\" or \"d\".",
        |vm: &mut Runtime, top: Handle, depth: i32, kind: &str, thickness: Option<f32>, speed: Option<f32>, position: Option<f32>| {
            add_walls(vm, top, depth, Kind::named(kind)?, [thickness, speed, position])
        },
    );
    library.add(
        "CWallLayer::ClearWalls(depth) // Destroys the own walls of each layer at a depth.",
        |vm: &mut Runtime, top: Handle, depth: i32| {
            let (layers, walls) = (layers_at(vm, top, depth)?, current_walls(vm));
            let doomed: Vec<Handle> = layers
                .into_iter()
                .filter_map(|it| walls.layer_of(it))
                .flat_map(|it| walls.layers[it].wall_handles())
                .collect();
            destroy(vm, doomed.into_iter().rev())
        },
    );
    library.add(
        "CWallLayer::MockPlayer() // Makes a triangle that only looks like the player.",
        |vm: &mut Runtime, layer: Handle| create_in(vm, layer, "CMockPlayer", |_, _| Ok(())),
    );
    library.add(
        "CWallLayer::Advance(frames) // Steps its subtree by sixtieths of a second, paused or not.",
        walls::advance,
    );
}

fn vertex(number: i32) -> Result<usize> {
    if let 0..4 = number {
        Ok(number as usize)
    } else {
        fail!("a wall has the vertices 0 to 3, and no {number}")
    }
}

fn color(parts: [i32; 4]) -> u32 {
    u32::from_be_bytes(parts.map(|part| part.clamp(0, 255) as u8))
}

fn present(vm: &mut Runtime, node: Handle) -> Result<walls::Params> {
    ask_new_definitions(vm).and_then(|()| current_walls(vm).params_of(node))
}

fn child(vm: &mut Runtime, layer: Handle, key: i32) -> Result<Option<Handle>> {
    current_walls(vm).layer(layer).map(|layer| current_walls(vm).child(layer, key))
}

fn destroy(vm: &mut Runtime, objects: impl IntoIterator<Item = Handle>) -> Result<()> {
    vm.run_continuation(Destruction::of(objects)).map(drop)
}

/// Each layer exactly `depth` levels down, in drawing order.
fn layers_at(vm: &mut Runtime, top: Handle, depth: i32) -> Result<Vec<Handle>> {
    if depth < 0 {
        fail!("a depth cannot be negative, as {depth} is");
    }
    let walls = current_walls(vm);
    let (mut level, mut left) = (vec![walls.layer(top)?], depth);
    while left > 0 && !level.is_empty() {
        level = level
            .into_iter()
            .flat_map(|layer| walls.layers[layer].children.values().copied())
            .collect();
        left -= 1;
    }
    Ok(level.into_iter().map(|layer| walls.layers[layer].handle).collect())
}

/// Makes a child of a layer. It is in its place, and set up, when its `OnCreate` runs.
fn create_in(
    vm: &mut Runtime,
    layer: Handle,
    class: &str,
    set_up: impl Fn(&mut walls::Walls, Handle) -> Result<()> + 'static,
) -> Result<Handle> {
    vm.heap.check_stop()?;
    let construct = move |vm: &mut Runtime, object| {
        set_up(current_walls(vm), object).and_then(|()| lifecycle::reparent(vm, object, layer))
    };
    let (class, world) = (program::known_namespace(vm, class)?, vm.store.find(layer)?.world);
    lifecycle::create_now(
        vm,
        class,
        Birth {
            world,
            construction: Some(Rc::new(construct)),
            ..lifecycle::default_birth(vm, Str::EMPTY)
        },
    )
}

fn add_layer(vm: &mut Runtime, layer: Handle, key: i32) -> Result<Handle> {
    if child(vm, layer, key)?.is_some() {
        fail!("this layer already has a layer {key}");
    }
    create_in(vm, layer, "CWallLayer", move |walls, child| {
        walls.layer(child).map(|child| walls.set_key(child, key))
    })
}

fn template(vm: &mut Runtime, top: Handle, depth: i32, count: i32) -> Result<()> {
    if count < 0 {
        fail!("a layer cannot have {count} children");
    }
    for layer in layers_at(vm, top, depth)? {
        layers_at(vm, layer, 1).and_then(|old| destroy(vm, old))?;
        (0..count).try_for_each(|key| add_layer(vm, layer, key).map(drop))?;
    }
    Ok(())
}

/// Sets parameters of the children whose keys are below `count`, in each layer at a depth.
fn arrange(
    vm: &mut Runtime,
    top: Handle,
    depth: i32,
    count: i32,
    values: impl Fn(i32) -> Vec<(Param, f64)>,
) -> Result<()> {
    if count <= 0 {
        fail!("a turn cannot be shared among {count}");
    }
    layers_at(vm, top, depth)?;
    for layer in layers_at(vm, top, depth.saturating_add(1))? {
        let (layer, walls) = (current_walls(vm).layer(layer)?, current_walls(vm));
        let layer = &mut walls.layers[layer];
        for (param, value) in
            Some(layer.key).filter(|key| (0..count).contains(key)).into_iter().flat_map(&values)
        {
            layer.own.set(param, param.bits(value as f32)?);
        }
    }
    Ok(())
}

fn proportionalize(
    vm: &mut Runtime,
    top: Handle,
    depth: i32,
    offset: f64,
    weights: Rest,
) -> Result<()> {
    let mut bounds = vec![0.0];
    for &weight in weights.0 {
        let weight = f64::from_script(weight.clone(), vm)?;
        if !(weight >= 0.0 && weight.is_finite()) {
            fail!("a weight cannot be {weight}");
        }
        bounds.push(bounds[bounds.len() - 1] + weight);
    }
    let Some(total) = bounds.last().copied().filter(|&total| total > 0.0) else {
        fail!("the weights sum to zero")
    };
    let turn = |bound: i32| bounds[bound as usize] / total * TAU + offset;
    arrange(vm, top, depth, weights.0.len() as i32, |key| {
        vec![(Param::AngleOrigin, turn(key)), (Param::AngleExtent, turn(key + 1))]
    })
}

fn add_walls(
    vm: &mut Runtime,
    top: Handle,
    depth: i32,
    kind: Kind,
    given: [Option<f32>; 3],
) -> Result<Handle> {
    let set_up = move |walls: &mut walls::Walls, wall| {
        let own = walls.node(wall)?.0;
        own.kind = kind;
        let mut given = [Param::Thickness, Param::Speed, Param::Position].into_iter().zip(given);
        given.try_for_each(|(param, value)| {
            value.map_or(Ok(()), |value| param.bits(value).map(|bits| own.set(param, bits)))
        })
    };
    let mut last = Handle::NULL;
    for layer in layers_at(vm, top, depth)? {
        last = create_in(vm, layer, "CWall", set_up)?;
    }
    Ok(if depth == 0 { last } else { Handle::NULL })
}
