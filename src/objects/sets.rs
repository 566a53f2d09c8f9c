//! Ordered sets of objects.

use std::num::NonZeroU32;

use super::Store;
use crate::value::{Cursor, Handle, Heap, OrderedMap, Result};

/// Where a set stands in an object's list of sets, counted from 1. It means nothing for a child.
pub type SetPlace = NonZeroU32;

/// The contents of a set, or the children of an object.
pub struct ObjectSet {
    pub objects: OrderedMap<Handle, SetPlace>,
    /// The set's own cursor, made when a script first uses it.
    pub cursor: Option<Cursor>,
    /// The iterators that die with the set. Some may be dead already.
    pub iterators: Vec<Handle>,
}

/// The native data of a `CGroupIterator`.
pub struct SetCursor {
    pub set: Handle,
    pub cursor: Cursor,
}

impl ObjectSet {
    pub fn new(heap: &Heap) -> Result<Box<ObjectSet>> {
        Ok(Box::new(ObjectSet {
            objects: OrderedMap::new(heap)?,
            cursor: None,
            iterators: Vec::new(),
        }))
    }
}

impl Store {
    /// Makes a new object a set, or a group: a set of its own children.
    pub fn make_set(&mut self, object: Handle, is_group: bool) -> Result<()> {
        let set = Some(ObjectSet::new(self.charge.heap())?);
        let links = self.links_mut(object)?;
        links.is_group = is_group;
        *(if is_group { &mut links.children } else { &mut links.contents }) = set;
        Ok(())
    }

    /// The objects of a live set or group.
    #[inline]
    pub fn set(&self, set: Handle) -> Option<&ObjectSet> {
        let links = self.links(set)?;
        if links.is_group { links.children.as_deref() } else { links.contents.as_deref() }
    }

    #[inline]
    pub fn set_mut(&mut self, set: Handle) -> Option<&mut ObjectSet> {
        let links = self.existing_links(set)?;
        if links.is_group { links.children.as_deref_mut() } else { links.contents.as_deref_mut() }
    }

    pub fn is_group(&self, object: Handle) -> bool {
        self.links(object).is_some_and(|links| links.is_group)
    }

    /// Puts an object in a set that is not a group, at `rank` or the end. False if it was there.
    pub fn add_to_set(&mut self, set: Handle, object: Handle, rank: usize) -> Result<bool> {
        let place = SetPlace::MIN.saturating_add(self.links_mut(object)?.sets.len() as u32);
        let Some(ObjectSet { objects, .. }) = self.set_mut(set) else { return Ok(false) };
        if objects.get(&object).is_some() {
            return Ok(false);
        }
        objects.insert(rank, object, place)?;
        self.links_mut(object)?.sets.push(set);
        Ok(true)
    }

    /// Takes an object out of a set that is not a group. False if it was not there.
    pub fn remove_from_set(&mut self, set: Handle, object: Handle) -> bool {
        let place = self.set_mut(set).and_then(|set| set.objects.remove(&object));
        place.inspect(|&place| self.forget_set(object, place)).is_some()
    }

    /// Empties a set that is about to be freed.
    pub fn clear_set(&mut self, set: Handle) {
        if let Some(mut contents) = self.existing_links(set).and_then(|links| links.contents.take())
        {
            contents.objects.drain().for_each(|(object, place)| self.forget_set(object, place));
        }
    }

    fn forget_set(&mut self, object: Handle, place: SetPlace) {
        let Some(links) = self.existing_links(object) else { return };
        let index = place.get() as usize - 1;
        links.sets.swap_remove(index);
        if let Some(&moved) = links.sets.get(index)
            && let Some(entry) = self.set_mut(moved).and_then(|set| set.objects.get_mut(&object))
        {
            *entry = place;
        }
    }
}
