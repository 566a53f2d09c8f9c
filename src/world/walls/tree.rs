//! The layers and their walls, kept in step with the objects' ancestry.

use std::collections::BTreeMap;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::parameters::{Own, Params};
use crate::bind::Bound;
use crate::objects::Store;
use crate::value::{Handle, Result};
use crate::vm::Runtime;
use crate::world::instances::active_instance;

/// The layer that holds the walls which have no layer for a parent. It is never stepped or drawn.
const LIMBO: usize = 0;

pub struct Wall {
    pub handle: Handle,
    /// Orders a layer's walls, so that one can be found by bisection.
    age: u64,
    pub own: Own,
}

#[derive(Default)]
pub struct Layer {
    pub handle: Handle,
    serial: u64,
    pub own: Own,
    pub key: i32,
    pub is_paused: bool,
    pub parent: Option<usize>,
    /// By key, and then by age.
    pub children: BTreeMap<(i32, u64), usize>,
    pub walls: Vec<Wall>,
    gone_walls: usize,
    /// The set `W`, once a script has asked for it.
    pub view: Handle,
    pub mock_players: Vec<Handle>,
}

#[derive(Clone, Copy)]
enum Location {
    Layer(usize),
    Wall { layer: usize, age: u64 },
    MockPlayer,
}

pub struct Walls {
    pub layers: Vec<Layer>,
    free_layers: Vec<usize>,
    /// The layers that have no layer for a parent, by age.
    roots: BTreeMap<u64, usize>,
    locations: HashMap<Handle, Location>,
    last_age: u64,
    /// The nodes that have had a parameter defined by a function.
    pub definers: IndexSet<Handle, RandomState>,
    pub has_new_definitions: bool,
}

impl Default for Walls {
    fn default() -> Walls {
        Walls {
            layers: vec![Layer::default()],
            free_layers: Vec::new(),
            roots: BTreeMap::new(),
            locations: HashMap::default(),
            last_age: 0,
            definers: IndexSet::default(),
            has_new_definitions: false,
        }
    }
}

/// The walls, once they have caught up with any changes of parent.
pub fn current_walls(vm: &mut Runtime) -> &mut Walls {
    if !vm.store.moved.is_empty() {
        vm.with_extension(|vm, walls: &mut Walls| {
            let moved: smallvec::SmallVec<[Handle; 4]> = vm.store.moved.drain(..).collect();
            moved.into_iter().for_each(|node| walls.follow(&mut vm.store, node));
        });
    }
    vm.extension()
}

pub fn has_walls(vm: &mut Runtime) -> bool {
    current_walls(vm);
    vm.with_extension(|vm, walls: &mut Walls| {
        walls.layers.iter().any(|layer| {
            layer.walls.len() > layer.gone_walls && active_instance(vm, layer.handle).is_some()
        })
    })
}

impl Layer {
    /// Drops the walls that have gone, once they are many.
    pub fn close_up(&mut self) {
        if self.gone_walls * 8 > self.walls.len() {
            self.walls.retain(|wall| !wall.own.is_gone);
            self.gone_walls = 0;
        }
    }

    pub fn wall_handles(&self) -> impl Iterator<Item = Handle> {
        self.walls.iter().filter(|wall| !wall.own.is_gone).map(|wall| wall.handle)
    }
}

impl Walls {
    pub fn add_layer(&mut self, handle: Handle, serial: u64) {
        let layer = self.free_layers.pop().unwrap_or(self.layers.len());
        self.layers.resize_with(self.layers.len().max(layer + 1), Layer::default);
        self.layers[layer] = Layer { handle, serial, ..Layer::default() };
        self.roots.insert(serial, layer);
        self.locations.insert(handle, Location::Layer(layer));
    }

    pub fn add_wall(&mut self, handle: Handle) {
        self.put_wall(handle, Own::default(), LIMBO);
    }

    pub fn add_mock_player(&mut self, handle: Handle) {
        self.locations.insert(handle, Location::MockPlayer);
    }

    /// Returns a layer's `W`, which goes with it.
    pub fn remove(&mut self, handle: Handle) -> Handle {
        self.definers.swap_remove(&handle);
        match self.locations.get(&handle) {
            Some(&Location::Layer(layer)) => {
                self.unlink(layer);
                for wall in self.layers[layer].wall_handles().collect::<Vec<_>>() {
                    self.take_wall(wall)
                        .into_iter()
                        .for_each(|own| self.put_wall(wall, own, LIMBO));
                }
                for child in std::mem::take(&mut self.layers[layer].children).into_values() {
                    self.link(child, None);
                }
                self.free_layers.push(layer);
                self.locations.remove(&handle);
                std::mem::take(&mut self.layers[layer]).view
            }
            _ => {
                self.take_wall(handle);
                self.locations.remove(&handle);
                Handle::NULL
            }
        }
    }

    pub fn layer_of(&self, handle: Handle) -> Option<usize> {
        if let Location::Layer(layer) = self.locations.get(&handle)? { Some(*layer) } else { None }
    }

    /// A node's own values, and the layer above it.
    pub fn node(&mut self, handle: Handle) -> Result<(&mut Own, Option<usize>)> {
        let found = match self.locations.get(&handle) {
            Some(&Location::Layer(layer)) => {
                Some(&mut self.layers[layer]).map(|layer| (&mut layer.own, layer.parent))
            }
            Some(&Location::Wall { layer, age }) => {
                let walls = &mut self.layers[layer].walls;
                walls
                    .binary_search_by_key(&age, |wall| wall.age)
                    .ok()
                    .map(|at| (&mut walls[at].own, Some(layer)))
            }
            _ => None,
        };
        found.ok_or_else(|| Store::missing(handle.id()))
    }

    /// A layer, and then each above it.
    pub fn upward(&self, layer: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(layer, |&layer| self.layers[layer].parent)
    }

    /// What a layer passes down.
    pub fn params_in(&self, layer: Option<usize>) -> Params {
        let path: smallvec::SmallVec<[usize; 8]> = self.upward(layer).collect();
        path.into_iter()
            .rev()
            .fold(Params::DEFAULT, |above, layer| above.under(&self.layers[layer].own))
    }

    pub fn params_of(&mut self, handle: Handle) -> Result<Params> {
        let above = self.node(handle).map(|(_, layer)| layer).map(|layer| self.params_in(layer))?;
        Ok(above.under(self.node(handle)?.0))
    }

    /// A node's transformations, and then those of each layer outward.
    pub fn transformations_of(&mut self, handle: Handle) -> Result<Vec<[Option<Bound>; 3]>> {
        let (own, layer) = self.node(handle).map(|(own, layer)| (own.transformations(), layer))?;
        Ok(own
            .into_iter()
            .chain(self.upward(layer).filter_map(|layer| self.layers[layer].own.transformations()))
            .collect())
    }

    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.roots.values().copied()
    }

    /// Visits a subtree in drawing order, with each layer's values and whether anything transforms
    /// it. Beneath a layer for which `visit` returns false, nothing is visited.
    pub fn walk(&mut self, top: usize, mut visit: impl FnMut(&mut Layer, &Params, bool) -> bool) {
        let above = self.layers[top].parent;
        let is_transformed =
            self.upward(above).any(|layer| self.layers[layer].own.transformations().is_some());
        let mut pending = vec![(top, self.params_in(above), is_transformed)];
        while let Some((layer, above, is_transformed)) = pending.pop() {
            let layer = &mut self.layers[layer];
            let (params, is_transformed) =
                (above.under(&layer.own), is_transformed || layer.own.transformations().is_some());
            if visit(layer, &params, is_transformed) {
                pending.extend(
                    layer.children.values().rev().map(|&child| (child, params, is_transformed)),
                );
            }
        }
    }

    pub fn child(&self, layer: usize, key: i32) -> Option<Handle> {
        let mut namesakes = self.layers[layer].children.range((key, 0)..=(key, u64::MAX));
        namesakes.next().map(|(_, &child)| self.layers[child].handle)
    }

    pub fn set_key(&mut self, layer: usize, key: i32) {
        let parent = self.layers[layer].parent;
        self.unlink(layer);
        self.layers[layer].key = key;
        self.link(layer, parent);
    }

    /// Puts a node under the layer that is now its parent.
    fn follow(&mut self, store: &mut Store, node: Handle) {
        let parent = self.layer_of(store.parent(node));
        match self.locations.get(&node).copied() {
            Some(Location::Layer(layer)) => {
                // Changes are taken one by one, so the layer may still be above its new parent
                // here.
                let start = parent.filter(|_| !self.layers[layer].children.is_empty());
                let beneath = self.upward(start).take_while(|&above| above != layer).last();
                if let Some(beneath) = beneath.filter(|&it| self.layers[it].parent == Some(layer)) {
                    self.unlink(beneath);
                    self.link(beneath, None);
                }
                self.unlink(layer);
                self.link(layer, parent);
            }
            Some(Location::Wall { layer, .. }) if layer != parent.unwrap_or(LIMBO) => {
                store.remove_from_set(self.layers[layer].view, node);
                self.take_wall(node)
                    .into_iter()
                    .for_each(|own| self.put_wall(node, own, parent.unwrap_or(LIMBO)));
                // For lack of memory, `W` may go without the wall.
                _ = store.add_to_set(self.layers[parent.unwrap_or(LIMBO)].view, node, usize::MAX);
            }
            Some(Location::MockPlayer) if let Some(parent) = parent => {
                let Layer { mock_players, handle, .. } = &mut self.layers[parent];
                mock_players.retain(|&other| other != node && store.parent(other) == *handle);
                mock_players.push(node);
            }
            _ => {}
        }
    }

    fn put_wall(&mut self, handle: Handle, own: Own, layer: usize) {
        self.last_age += 1;
        self.layers[layer].close_up();
        self.layers[layer].walls.push(Wall { handle, age: self.last_age, own });
        self.locations.insert(handle, Location::Wall { layer, age: self.last_age });
    }

    fn take_wall(&mut self, handle: Handle) -> Option<Own> {
        let (own, layer) = self.node(handle).ok()?;
        let taken = std::mem::take(own);
        own.is_gone = true;
        self.layers[layer?].gone_walls += 1;
        Some(taken)
    }

    fn unlink(&mut self, layer: usize) {
        let Layer { key, serial, parent, .. } = self.layers[layer];
        match parent {
            Some(parent) => self.layers[parent].children.remove(&(key, serial)),
            None => self.roots.remove(&serial),
        };
    }

    fn link(&mut self, layer: usize, parent: Option<usize>) {
        let Layer { key, serial, .. } = self.layers[layer];
        self.layers[layer].parent = parent;
        match parent {
            Some(parent) => self.layers[parent].children.insert((key, serial), layer),
            None => self.roots.insert(serial, layer),
        };
    }
}
