//! Where objects live, and how handles and ids find them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Index;
use std::rc::Rc;

use super::names::Names;
use super::{ObjectSet, ShapeId, Template};
use crate::value::{Charge, Error, Handle, Heap, Result, Str, Value, error};

const ID_MASK: u64 = i32::MAX as u64;
/// What an object costs beside its members: its cell, and its share of the id table.
const OBJECT_BYTES: usize = size_of::<Object>() + 16;
/// A free cell keeps room for at most this many members.
const MOST_KEPT_MEMBERS: usize = 32;
const MOST_SPARE_LINKS: usize = 256;

/// What a native class keeps in an object. A running method holds a reference of its own.
pub type NativeData = Rc<RefCell<dyn Any>>;

/// The world that an object belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WorldId(pub u32);

impl WorldId {
    /// That of a world itself.
    pub const NONE: WorldId = WorldId(u32::MAX);
}

/// One cell of the store. Its ids only ever increase, so a dead handle never matches again.
/// Only the store changes one.
#[derive(Default)]
#[repr(C)]
pub struct Object {
    /// The id of the object that lives here, or last did.
    pub id: u32,
    /// [`ShapeId::DEAD`] while the cell is free, so that one guard covers both.
    pub shape: ShapeId,
    pub members: Vec<Value>,
    /// Absent from the many objects that have no name and are tied to nothing.
    pub links: Option<Box<Links>>,
    /// Orders objects by creation, even after ids have wrapped.
    pub serial: u64,
    /// The last serial given out during this object's construction.
    pub built_until: u64,
    pub world: WorldId,
    pub is_dying: bool,
}

/// Native data as one class sees it.
#[derive(Clone, Copy, Default)]
pub struct View {
    /// Tells the class from any other. Zero is none.
    pub class: usize,
    pub address: usize,
}

/// An object's ties to everything else.
#[derive(Default)]
pub struct Links {
    pub name: Str,
    /// Kept so that destroying an object takes no longer for a long name.
    pub(super) name_hash: u32,
    /// The neighbours in the list of objects with this name.
    pub(super) older_namesake: Handle,
    pub(super) newer_namesake: Handle,
    pub parent: Handle,
    /// The object for which a reload or a load made this one, by running an initialiser late.
    pub made_for: Handle,
    pub children: Option<Box<ObjectSet>>,
    /// The objects of a set. Those of a group are its children.
    pub contents: Option<Box<ObjectSet>>,
    pub is_group: bool,
    /// The sets that this object is in.
    pub sets: smallvec::SmallVec<[Handle; 2]>,
    pub native: Option<NativeData>,
    /// The address of that data as one of the host's classes, once a fixed place has been used.
    pub view: View,
    /// Whether a change of its parent goes into [`Store::moved`].
    pub is_followed: bool,
    /// Dies with the object, unlike data that the host owns. References into that data watch it.
    pub life: Option<Rc<()>>,
}

pub struct Store {
    /// Cell 0 is never used, and is what the null handle finds.
    pub(super) cells: Vec<Object>,
    free: Vec<u32>,
    /// Kept for reuse, since many short-lived objects join a set.
    #[expect(clippy::vec_box)]
    spare_links: Vec<Box<Links>>,
    /// The cell of each live id, at `id % len`. An id whose place is taken is skipped.
    by_id: Vec<u32>,
    live: usize,
    pub(crate) last_serial: u64,
    /// The followed objects whose parents have changed, until their follower has caught up.
    pub moved: indexmap::IndexSet<Handle, foldhash::fast::RandomState>,
    pub(super) names: Names,
    pub(super) charge: Charge,
}

impl Store {
    pub fn new(heap: &Heap) -> Store {
        Store {
            cells: vec![Object::default()],
            free: Vec::new(),
            spare_links: Vec::new(),
            by_id: vec![0],
            live: 0,
            last_serial: 0,
            moved: Default::default(),
            names: Names::default(),
            charge: Charge::empty(heap),
        }
    }

    /// Makes an object, with room for `member_count` members at least.
    #[inline]
    pub fn create(
        &mut self,
        template: &Template,
        member_count: usize,
        world: WorldId,
    ) -> Result<Handle> {
        let (shape, member_count) = (template.shape(), member_count.max(template.values().len()));
        if self.live * 2 >= self.by_id.len() - 1 {
            self.grow_id_table()?;
        }
        let (mask, mut serial) = (self.by_id.len() - 1, self.last_serial + 1);
        while self.by_id[serial as usize & mask] != 0 || serial & ID_MASK == 0 {
            serial += 1;
        }
        let id = (serial & ID_MASK) as u32;
        let index = match self.free.last() {
            Some(&index) if self.cells[index as usize].id < id => index,
            _ => self.add_free_cell(id)?,
        };
        let cell = &mut self.cells[index as usize];
        if cell.members.capacity() < member_count {
            self.charge.heap().check_room(member_count * size_of::<Value>())?;
            cell.members.try_reserve_exact(member_count).map_err(|_| Heap::exhausted())?;
        }
        self.charge.add(OBJECT_BYTES + cell.members.capacity() * size_of::<Value>())?;
        (cell.id, cell.shape, cell.world, cell.is_dying) = (id, shape, world, false);
        (cell.serial, cell.built_until) = (serial, u64::MAX);
        if !template.values().is_empty() {
            cell.members.extend_from_slice(template.values());
        }
        self.free.pop();
        self.by_id[id as usize & mask] = index;
        self.last_serial = serial;
        self.live += 1;
        Ok(Handle::new(index, id))
    }

    /// Ends a live object that is no longer in any set or family. Its native data is handed back,
    /// for the caller to drop when a destructor may safely run.
    #[inline]
    pub fn free(&mut self, object: Handle) -> Option<NativeData> {
        let native = self[object].links.is_some().then(|| self.free_links(object)).flatten();
        let cell = &mut self.cells[object.index()];
        cell.shape = ShapeId::DEAD;
        // Most members hold nothing to drop, and this finds that out without a call for each.
        while let Some(member) = cell.members.pop() {
            if member.is_counted() { drop(member) } else { std::mem::forget(member) }
        }
        self.charge.subtract(OBJECT_BYTES + cell.members.capacity() * size_of::<Value>());
        if cell.members.capacity() > MOST_KEPT_MEMBERS {
            cell.members = Vec::new();
        }
        let mask = self.by_id.len() - 1;
        self.by_id[cell.id as usize & mask] = 0;
        self.free.push(object.index() as u32);
        self.live -= 1;
        native
    }

    fn free_links(&mut self, object: Handle) -> Option<NativeData> {
        self.forget_name(object);
        self.charge.subtract(size_of::<Links>());
        let mut links = self.cell_mut(object).links.take()?;
        let native = links.native.take();
        if self.spare_links.len() < MOST_SPARE_LINKS {
            *links = Links::default();
            self.spare_links.push(links);
        }
        native
    }

    #[inline]
    pub fn get(&self, object: Handle) -> Option<&Object> {
        let cell = self.cells.get(object.index())?;
        (cell.id as i32 == object.id() && cell.shape != ShapeId::DEAD).then_some(cell)
    }

    /// The object, or the error for a dead handle.
    #[inline]
    pub fn find(&self, object: Handle) -> Result<&Object> {
        self.get(object).ok_or_else(|| Store::missing(object.id()))
    }

    #[cold]
    pub fn missing(id: i32) -> Error {
        error!("Unable to find object {id}")
    }

    #[inline]
    pub fn is_alive(&self, object: Handle) -> bool {
        self.get(object).is_some()
    }

    pub fn with_id(&self, id: i32) -> Handle {
        let index = self.by_id[id as usize & (self.by_id.len() - 1)];
        Some(Handle::new(index, id as u32)).filter(|&it| self.is_alive(it)).unwrap_or_default()
    }

    /// The live objects that `wanted` accepts, in order of creation.
    pub fn select(&self, wanted: impl Fn(&Object) -> bool) -> Vec<Handle> {
        let mut found: Vec<Handle> =
            self.iter().filter(|(_, cell)| wanted(cell)).map(|(object, _)| object).collect();
        found.sort_by_key(|&object| self[object].serial);
        found
    }

    #[inline]
    pub fn links(&self, object: Handle) -> Option<&Links> {
        self.get(object)?.links.as_deref()
    }

    /// The links of an object, made if it had none.
    #[inline]
    pub fn links_mut(&mut self, object: Handle) -> Result<&mut Links> {
        if self.find(object)?.links.is_none() {
            self.charge.add(size_of::<Links>())?;
            self.cell_mut(object).links = self.spare_links.pop();
        }
        Ok(self.cell_mut(object).links.get_or_insert_default())
    }

    /// The links of an object, if it is alive and has them.
    #[inline]
    pub fn existing_links(&mut self, object: Handle) -> Option<&mut Links> {
        self.get(object)?;
        self.cell_mut(object).links.as_deref_mut()
    }

    /// Puts a usable cell on top of the free list. One whose ids have wrapped is retired.
    #[cold]
    fn add_free_cell(&mut self, id: u32) -> Result<u32> {
        while self.free.pop_if(|index| self.cells[*index as usize].id >= id).is_some() {}
        if self.free.is_empty() {
            self.cells.try_reserve(1).map_err(|_| Heap::exhausted())?;
            self.free.push(self.cells.len() as u32);
            self.cells.push(Object::default());
        }
        Ok(self.free[self.free.len() - 1])
    }

    #[cold]
    fn grow_id_table(&mut self) -> Result<()> {
        let size = (self.by_id.len() * 2).max(64);
        let mut by_id = Vec::new();
        by_id.try_reserve_exact(size).map_err(|_| Heap::exhausted())?;
        by_id.resize(size, 0);
        for &index in self.by_id.iter().filter(|&&index| index != 0) {
            by_id[self.cells[index as usize].id as usize & (size - 1)] = index;
        }
        self.by_id = by_id;
        Ok(())
    }

    /// Where machine code finds the cells.
    #[cfg(feature = "jit")]
    pub const CELLS: usize = std::mem::offset_of!(Store, cells);

    /// For typed code, which keeps each object's members as its shape has them.
    #[inline(always)]
    pub fn cells_pointer(&mut self) -> *mut Object {
        self.cells.as_mut_ptr()
    }

    /// Whether a handle has the index of a cell, as every handle in a value must.
    #[inline]
    pub fn has_cell(&self, object: Handle) -> bool {
        object.index() < self.cells.len()
    }

    /// A handle from the host, which may be another VM's, as one that is safe to put in a value.
    #[inline]
    pub fn admit(&self, object: Handle) -> Handle {
        let is_possible = self.has_cell(object) && object.id() > 0;
        if is_possible { object } else { Handle::new(0, object.id().max(0) as u32) }
    }

    /// The live objects, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Handle, &Object)> {
        let live = (0..).zip(&self.cells).filter(|(_, cell)| cell.shape != ShapeId::DEAD);
        live.map(|(index, cell)| (Handle::new(index, cell.id), cell))
    }

    #[inline]
    pub fn mark_dying(&mut self, object: Handle) {
        self.cell_mut(object).is_dying = true;
    }

    pub fn set_world(&mut self, object: Handle, world: WorldId) {
        self.cell_mut(object).world = world;
    }

    #[inline]
    pub fn set_built_until(&mut self, object: Handle, serial: u64) {
        self.cell_mut(object).built_until = serial;
    }

    /// For a handle that is known to be alive.
    #[inline]
    pub(super) fn cell_mut(&mut self, object: Handle) -> &mut Object {
        debug_assert!(self.is_alive(object));
        &mut self.cells[object.index()]
    }
}

/// For a handle that is known to be alive.
impl Index<Handle> for Store {
    type Output = Object;

    #[inline]
    fn index(&self, object: Handle) -> &Object {
        debug_assert!(self.is_alive(object));
        &self.cells[object.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_handle_stays_dead_when_its_id_recurs() {
        let mut store = Store::new(&Heap::default());
        let mut shapes = super::super::Shapes::new(&Heap::default());
        let chain = shapes.add_chain(Default::default()).unwrap();
        let empty = Template::new(shapes.empty_shape(chain), Vec::new(), &shapes).unwrap();
        let create = |store: &mut Store| store.create(&empty, 0, WorldId(0)).unwrap();
        let (first, lasting) = (create(&mut store), create(&mut store));
        store.free(first);
        store.last_serial = ID_MASK;
        let (reborn, next) = (create(&mut store), create(&mut store));
        assert_eq!(reborn.id(), first.id());
        assert!(!store.is_alive(first) && store.is_alive(reborn));
        assert_ne!(next.id(), lasting.id());
        assert_eq!(store.select(|_| true), [lasting, reborn, next]);
    }
}
