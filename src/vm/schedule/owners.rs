//! Ids for requests and connections, and which object each of them ends with.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::value::Handle;

#[derive(Default)]
pub struct Owners(HashMap<Handle, IndexSet<i32, RandomState>>);

impl Owners {
    pub fn add(&mut self, owner: Handle, id: i32) {
        if !owner.is_null() {
            self.0.entry(owner).or_default().insert(id);
        }
    }

    pub fn remove(&mut self, owner: Handle, id: i32) {
        if self.0.get_mut(&owner).is_some_and(|ids| ids.swap_remove(&id) && ids.is_empty()) {
            self.0.remove(&owner);
        }
    }

    #[inline]
    pub fn has(&self, owner: Handle) -> bool {
        self.0.contains_key(&owner)
    }

    pub fn ids_of(&self, owner: Handle) -> Vec<i32> {
        self.0.get(&owner).into_iter().flatten().copied().collect()
    }
}

/// The positive id after `last` that is not taken. Ids wrap, so a long game never runs out.
pub fn next_id(last: &mut i32, is_taken: impl Fn(i32) -> bool) -> i32 {
    loop {
        *last = last.checked_add(1).unwrap_or(1);
        if !is_taken(*last) {
            return *last;
        }
    }
}
