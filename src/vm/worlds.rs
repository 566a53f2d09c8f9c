//! Worlds, and the classes that are limited to one object in each.

use foldhash::HashMap;

use super::Vm;
use super::queue::Queue;
use crate::objects::WorldId;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Str, fail};

#[derive(Default)]
pub struct World {
    /// Null until a script asks for the first world, and after a world is destroyed.
    pub handle: Handle,
    /// The requests of its objects, timed by a clock that runs only while it is current.
    pub queue: Queue,
    /// How far that clock is behind the VM's.
    pub lag: f64,
    /// When it last stopped being current, by the VM's clock.
    stopped_at: f64,
    /// The last object of each limited class, which may have died or left since.
    limited: HashMap<Symbol, Handle>,
}

pub struct Worlds {
    pub current: WorldId,
    all: Vec<World>,
    by_handle: HashMap<Handle, WorldId>,
    free: Vec<WorldId>,
    /// Set while the first world's object is being made.
    is_naming_first: bool,
}

impl Default for Worlds {
    fn default() -> Worlds {
        Worlds {
            current: WorldId(0),
            all: vec![World::default()],
            by_handle: HashMap::default(),
            free: Vec::new(),
            is_naming_first: false,
        }
    }
}

impl Worlds {
    pub fn id_of(&self, object: Handle) -> Option<WorldId> {
        self.by_handle.get(&object).copied()
    }

    #[inline]
    pub fn get(&mut self, world: WorldId) -> Option<&mut World> {
        self.all.get_mut(world.0 as usize)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut World> {
        self.all.iter_mut()
    }

    /// The time on a world's own clock, when the VM's says `now`.
    #[inline]
    pub fn time_in(&self, id: WorldId, now: f64) -> f64 {
        match self.all.get(id.0 as usize) {
            Some(world) if id == self.current => now - world.lag,
            Some(world) => world.stopped_at - world.lag,
            None => now,
        }
    }
}

impl Vm {
    /// Makes a new `CWorld` object a world.
    pub(crate) fn set_up_world(&mut self, object: Handle) -> Result<()> {
        self.store.links_mut(object)?;
        self.store[object].world = WorldId::NONE;
        let worlds = &mut self.worlds;
        let id = match std::mem::take(&mut worlds.is_naming_first) {
            true => WorldId(0),
            false => {
                let id = worlds.free.pop().unwrap_or(WorldId(worlds.all.len() as u32));
                worlds.all.resize_with(worlds.all.len().max(id.0 as usize + 1), World::default);
                worlds.all[id.0 as usize] =
                    World { stopped_at: self.clock.now, ..World::default() };
                id
            }
        };
        worlds.all[id.0 as usize].handle = object;
        worlds.by_handle.insert(object, id);
        Ok(())
    }

    pub(crate) fn tear_down_world(&mut self, object: Handle) {
        if let Some(id) = self.worlds.by_handle.remove(&object) {
            self.worlds.all[id.0 as usize] = World::default();
            self.worlds.free.push(id);
        }
    }

    /// The object that stands for a world. Null for that of a world itself.
    pub(crate) fn world_object(&mut self, id: WorldId) -> Result<Handle> {
        let Some(world) = self.worlds.get(id) else { return Ok(Handle::NULL) };
        if !world.handle.is_null() || self.worlds.free.contains(&id) {
            return Ok(self.worlds.all[id.0 as usize].handle);
        }
        let chain = self.chain_for(sym::WORLD, "")?;
        let blueprint = self.blueprint(chain)?;
        self.worlds.is_naming_first = true;
        let object = self.instantiate(&blueprint, self.birth(Str::EMPTY));
        self.worlds.is_naming_first = false;
        object.inspect(|&object| self.finish_construction(object))
    }

    pub(crate) fn world_id(&self, world: Handle) -> Result<WorldId> {
        self.store.find(world)?;
        match self.worlds.id_of(world) {
            Some(id) => Ok(id),
            None => fail!("{} is not a world", self.describe(world)),
        }
    }

    pub(crate) fn switch_world(&mut self, world: Handle) -> Result<()> {
        let id = self.world_id(world)?;
        if self.store[world].is_dying {
            fail!("a world that is being destroyed cannot become the current one");
        }
        let (worlds, now) = (&mut self.worlds, self.clock.now);
        worlds.all[worlds.current.0 as usize].stopped_at = now;
        let next = &mut worlds.all[id.0 as usize];
        next.lag += now - next.stopped_at;
        worlds.current = id;
        Ok(())
    }

    pub(crate) fn check_destroyable(&self, object: Handle) -> Result<()> {
        if self.worlds.id_of(object) == Some(self.worlds.current) {
            fail!("the current world cannot be destroyed: call SetWorld with another first");
        }
        Ok(())
    }

    /// The live object of a limited class in a world, or null.
    pub(crate) fn limited_object(&self, class: Symbol, world: WorldId) -> Handle {
        let last = self.worlds.all.get(world.0 as usize).and_then(|it| it.limited.get(&class));
        let is_there =
            |&it: &Handle| self.store.get(it).is_some_and(|it| it.world == world && !it.is_dying);
        last.copied().filter(is_there).unwrap_or_default()
    }

    /// Fails if a world has an object of a limited class, other than `except`.
    pub(crate) fn check_limit(&self, class: Symbol, world: WorldId, except: Handle) -> Result<()> {
        let existing = self.limited_object(class, world);
        if !existing.is_null() && existing != except {
            let class = &self.symbols[class];
            fail!(
                "{class} is a limited class, and the world already has one: object {}",
                existing.id()
            );
        }
        Ok(())
    }

    pub(crate) fn claim_limits(&mut self, classes: &[Symbol], object: Handle) {
        if let Some(world) = self.store.get(object).and_then(|object| self.worlds.get(object.world))
        {
            world.limited.extend(classes.iter().map(|&class| (class, object)));
        }
    }

    pub(crate) fn limited_classes(&mut self, object: Handle) -> Result<Vec<Symbol>> {
        let chain = self.shapes[self.store.find(object)?.shape].chain;
        Ok(self.blueprint(chain)?.limited.clone())
    }

    /// Checks that a subtree may move to another world, and returns its objects.
    pub(super) fn check_move(&mut self, root: Handle, to: WorldId) -> Result<Vec<Handle>> {
        let objects: Vec<Handle> = self.store.subtree(root).collect();
        for &object in &objects {
            self.limited_classes(object)?
                .into_iter()
                .try_for_each(|it| self.check_limit(it, to, object))?;
        }
        Ok(objects)
    }

    pub(crate) fn move_to_world(&mut self, object: Handle, to: WorldId) -> Result<()> {
        self.store[object].world = to;
        self.move_requests_of(object, to);
        let classes = self.limited_classes(object)?;
        self.claim_limits(&classes, object);
        Ok(())
    }
}
