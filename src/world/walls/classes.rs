//! The classes of layers, walls and players, and their members.

use std::rc::Rc;

use super::motion::ask_new_definitions;
use super::parameters::{Kind, Param};
use super::player::{Players, TRIANGLE_HEIGHT, TRIANGLE_WIDTH};
use super::tree::{Walls, current_walls};
use crate::bind::{Bound, FromScript, IntoScript};
use crate::compile::Initial;
use crate::objects::Store;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{EditMode, Handle, Result, Str, Table, Value};
use crate::vm::lifecycle::{self, Birth};
use crate::vm::program::{
    self, Accessor, Construction, NativeClass, ObjectHook, Property, PropertyKind,
};
use crate::vm::{Runtime, bytecode, reload};
use crate::world::instances::active_instance;

pub const PLAYER_CLASS: &str = "CWallPlayer";
const ORBIT: f32 = 72.0;

/// Defines any of the wall system's classes.
pub fn define_class(vm: &mut Runtime, class: Symbol) -> Result<()> {
    match &vm.symbols[class] {
        "CWallNode" => define_node(vm, class),
        "CWallLayer" => define_layer(vm, class),
        "CWall" => {
            define_followed(vm, class, "CWallNode", "A wall.", |walls, wall, _| {
                walls.add_wall(wall)
            })?;
            add_member(vm, class, "kind", Type::String, EditMode::Readonly, Part::Kind)
        }
        "CMockPlayer" => {
            let help = "A triangle that only looks like the player.";
            define_followed(vm, class, "CScriptObject", help, |walls, mock, _| {
                walls.add_mock_player(mock)
            })?;
            add_floats(
                vm,
                class,
                &[
                    ("angle", 0.0),
                    ("distance", ORBIT),
                    ("height", TRIANGLE_HEIGHT),
                    ("width", TRIANGLE_WIDTH),
                ],
            )
        }
        _ => {
            let set_up: ObjectHook = Rc::new(|vm, player| {
                vm.extension::<Players>().0.push(player);
                Ok(())
            });
            let (parent, help) = (
                program::known_namespace(vm, "CInstance")?,
                "A point on an orbit among the walls of its world.",
            );
            program::define_native_class(
                vm,
                class,
                Some(parent),
                NativeClass { set_up: Some(set_up), ..NativeClass::described(help) },
            )?;
            add_floats(vm, class, &[("radius", ORBIT), ("angle", 0.0)])
        }
    }
}

fn add_floats(vm: &mut Runtime, class: Symbol, members: &[(&str, f32)]) -> Result<()> {
    members.iter().try_for_each(|&(name, default)| {
        reload::add_stored_property(vm, class, name, Value::Float(default))
    })
}

/// A class whose objects the wall system follows through the ancestry.
fn define_followed(
    vm: &mut Runtime,
    class: Symbol,
    parent: &str,
    help: &str,
    add: fn(&mut Walls, Handle, u64),
) -> Result<()> {
    let set_up: ObjectHook = Rc::new(move |vm, object| {
        crate::world::frames::start(vm);
        vm.store.links_mut(object)?.is_followed = true;
        let serial = vm.store[object].serial;
        add(current_walls(vm), object, serial);
        Ok(())
    });
    let tear_down: ObjectHook = Rc::new(|vm, object| {
        vm.store.links_mut(object)?.is_followed = false;
        let view = current_walls(vm).remove(object);
        if vm.store.is_alive(view) {
            lifecycle::free_object(vm, view);
        }
        Ok(())
    });
    let parent = program::known_namespace(vm, parent)?;
    program::define_native_class(
        vm,
        class,
        Some(parent),
        NativeClass {
            set_up: Some(set_up),
            tear_down: Some(tear_down),
            ..NativeClass::described(help)
        },
    )
}

fn define_node(vm: &mut Runtime, class: Symbol) -> Result<()> {
    let help = "What layers and walls have in common: parameters that cascade.";
    program::define_native_class(
        vm,
        class,
        Some(sym::SCRIPT_OBJECT),
        NativeClass { construction: Construction::Forbidden, ..NativeClass::described(help) },
    )?;
    for (name, param) in Param::NAMED {
        add_member(
            vm,
            class,
            name,
            if param == Param::Color { Type::Int } else { Type::Float },
            EditMode::Open,
            Part::Param(param),
        )?;
    }
    for (stage, name) in ["polar", "cartesian", "tint"].into_iter().enumerate() {
        add_member(vm, class, name, Type::Function, EditMode::Open, Part::Transformation(stage))?;
    }
    // These two are for cloning and saving.
    add_member(vm, class, "vertex_colors", Type::Table, EditMode::Private, Part::VertexColors)?;
    add_member(vm, class, "definitions", Type::Table, EditMode::Private, Part::Definitions)
}

fn define_layer(vm: &mut Runtime, class: Symbol) -> Result<()> {
    define_followed(
        vm,
        class,
        "CWallNode",
        "A layer: it holds walls and further layers.",
        Walls::add_layer,
    )?;
    add_member(vm, class, "paused", Type::Bool, EditMode::Open, Part::Paused)?;
    add_member(vm, class, "key", Type::Int, EditMode::Readonly, Part::Key)?;
    add_member(vm, class, "W", Type::Object, EditMode::Readonly, Part::View)
}

fn add_member(
    vm: &mut Runtime,
    class: Symbol,
    name: &str,
    ty: Type,
    mode: EditMode,
    part: Part,
) -> Result<()> {
    let (name, kind) =
        (vm.symbols.intern(name), PropertyKind::Native(program::add_accessor(vm, Rc::new(part))));
    reload::add_property(
        vm,
        name,
        Property { ty, kind, mode, initial: Initial::Zero, class, is_native: true },
    )
}

/// `PolyWall`: the current world's root layer, which is made when it is first asked for.
pub fn root_layer(vm: &mut Runtime) -> Result<Handle> {
    const NAME: &str = "PolyWall";
    current_walls(vm);
    let found = vm.with_extension(|vm, walls: &mut Walls| {
        let mut layers = walls.roots().map(|root| walls.layers[root].handle);
        layers.find(|&layer| active_instance(vm, layer).is_some() && &*vm.store.name(layer) == NAME)
    });
    match found {
        Some(layer) => Ok(layer),
        None => program::known_namespace(vm, "CWallLayer").and_then(|class| {
            lifecycle::create_now(
                vm,
                class,
                lifecycle::default_birth(vm, Str::new(NAME, &vm.heap)?),
            )
        }),
    }
}

impl Walls {
    pub fn layer(&self, layer: Handle) -> Result<usize> {
        self.layer_of(layer).ok_or_else(|| Store::missing(layer.id()))
    }
}

#[derive(Clone, Copy)]
enum Part {
    Param(Param),
    Transformation(usize),
    VertexColors,
    Definitions,
    Kind,
    Paused,
    Key,
    View,
}

impl Accessor for Part {
    fn get(&self, vm: &mut Runtime, node: Handle) -> Result<Value> {
        let own = current_walls(vm).node(node)?.0;
        let entries: Vec<(String, Value)> = match *self {
            Part::Param(param) => {
                ask_new_definitions(vm)?;
                let bits = current_walls(vm).params_of(node)?.0[param as usize];
                return Ok(if param == Param::Color {
                    Value::Int(bits.cast_signed())
                } else {
                    Value::Float(f32::from_bits(bits))
                });
            }
            Part::Transformation(stage) => {
                let function = own.rare.as_ref().and_then(|rare| rare.transformations[stage]);
                return Ok(function.map_or(Value::Function(sym::NONE, Handle::NULL), |it| {
                    Value::Function(it.0, it.1)
                }));
            }
            Part::Kind => return own.kind.letter().into_script(vm),
            Part::Paused => {
                return current_walls(vm)
                    .layer(node)
                    .map(|layer| Value::Bool(current_walls(vm).layers[layer].is_paused));
            }
            Part::Key => {
                return current_walls(vm)
                    .layer(node)
                    .map(|layer| Value::Int(current_walls(vm).layers[layer].key));
            }
            Part::View => return view_of(vm, node).map(Value::Object),
            Part::VertexColors => {
                let colors = Param::Color
                    .slots()
                    .enumerate()
                    .filter_map(|(vertex, slot)| Some((vertex, own.get(slot)?)));
                colors
                    .map(|(vertex, bits)| (vertex.to_string(), Value::Int(bits.cast_signed())))
                    .collect()
            }
            Part::Definitions => {
                let definitions = own.rare.iter().flat_map(|rare| &rare.definitions);
                definitions
                    .map(|&(param, it, _)| (param.name().to_owned(), Value::Function(it.0, it.1)))
                    .collect()
            }
        };
        let table = Value::from(Table::new(&vm.heap)?);
        entries
            .into_iter()
            .try_for_each(|(key, value)| {
                bytecode::write_index(vm, &table, &[vm.text(&key)?], value)
            })
            .map(|()| table)
    }

    fn set(&self, vm: &mut Runtime, node: Handle, value: Value) -> Result<()> {
        match (*self, &value) {
            (Part::Param(param), &Value::Float(number)) => {
                current_walls(vm).node(node)?.0.set(param, param.bits(number)?)
            }
            (Part::Param(param), &Value::Int(color)) => {
                current_walls(vm).node(node)?.0.set(param, color.cast_unsigned())
            }
            (Part::Transformation(stage), &Value::Function(name, object)) => {
                vm.symbols.pin(name);
                let function = (name != sym::NONE).then_some(Bound(name, object));
                current_walls(vm).node(node)?.0.rare.get_or_insert_default().transformations
                    [stage] = function;
            }
            (Part::Kind, Value::String(letter)) => {
                current_walls(vm).node(node)?.0.kind = Kind::named(letter)?
            }
            (Part::Paused, &Value::Bool(is_paused)) => current_walls(vm)
                .layer(node)
                .map(|layer| current_walls(vm).layers[layer].is_paused = is_paused)?,
            (Part::Key, &Value::Int(key)) => {
                current_walls(vm).layer(node).map(|layer| current_walls(vm).set_key(layer, key))?
            }
            (Part::VertexColors | Part::Definitions, Value::Table(table)) => {
                for (key, entry) in table.borrow().iter() {
                    let name = key.parts().concat();
                    match (&entry.value, name.parse::<usize>()) {
                        (&Value::Function(function, object), _) => {
                            define_param(vm, node, Param::named(&name)?, Bound(function, object))?
                        }
                        (color, Ok(vertex @ 0..4)) => {
                            let bits = u32::from_typed(color, vm)?;
                            current_walls(vm)
                                .node(node)?
                                .0
                                .put(Param::Color as usize + vertex, bits);
                        }
                        _ => crate::value::fail!("`{name}` is neither a vertex nor a definition"),
                    }
                }
            }
            _ => crate::value::fail!("a layer's W cannot be replaced"),
        }
        Ok(())
    }

    fn is_state(&self, vm: &mut Runtime, node: Handle) -> bool {
        let Ok((own, _)) = current_walls(vm).node(node) else { return false };
        match *self {
            Part::Param(Param::Color) | Part::View => false,
            Part::Param(param) => own.get(param as usize).is_some(),
            Part::Transformation(stage) => {
                own.transformations().is_some_and(|all| all[stage].is_some())
            }
            Part::VertexColors => own.has(Param::Color),
            Part::Definitions => own.rare.as_ref().is_some_and(|rare| !rare.definitions.is_empty()),
            Part::Kind | Part::Paused | Part::Key => true,
        }
    }
}

/// A layer's walls as a set, which is kept up to date from when it is first asked for.
fn view_of(vm: &mut Runtime, handle: Handle) -> Result<Handle> {
    let layer = current_walls(vm).layer(handle)?;
    let view = current_walls(vm).layers[layer].view;
    if vm.store.is_alive(view) {
        return Ok(view);
    }
    let blueprint = lifecycle::chain_for(vm, sym::OBJECT_SET, "")
        .and_then(|chain| lifecycle::blueprint_of(vm, chain))?;
    // It belongs to no world, since it is not the game's to save or to destroy with one.
    let view = lifecycle::instantiate(
        vm,
        &blueprint,
        Birth { world: crate::objects::WorldId::NONE, ..lifecycle::default_birth(vm, Str::EMPTY) },
    )?;
    lifecycle::finish_construction(vm, view);
    current_walls(vm).layers[layer].view = view;
    let walls: Vec<Handle> = current_walls(vm).layers[layer].wall_handles().collect();
    walls
        .into_iter()
        .try_for_each(|wall| vm.store.add_to_set(view, wall, usize::MAX).map(drop))
        .map(|()| view)
}

/// `Define`: has a function give a node's own value.
pub fn define_param(vm: &mut Runtime, node: Handle, param: Param, function: Bound) -> Result<()> {
    vm.symbols.pin(function.0);
    let walls = current_walls(vm);
    let own = walls.node(node)?.0;
    own.undefine(param);
    own.rare.get_or_insert_default().definitions.push((param, function, false));
    walls.definers.insert(node);
    walls.has_new_definitions = true;
    Ok(())
}
