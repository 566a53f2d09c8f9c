//! Finding objects by name. Namesakes form a linked list, so that any can leave it at once.

use super::Store;
use crate::value::{Handle, Result, Str};

/// The newest object of each name.
pub type Names = foldhash::HashMap<Str, Handle>;

impl Store {
    /// Names a new object.
    pub fn set_name(&mut self, object: Handle, name: Str) -> Result<()> {
        if name.is_empty() {
            return Ok(());
        }
        self.links_mut(object)?.name = name.clone();
        if let Some(older) = self.names.insert(name, object) {
            self.links_mut(object)?.older_namesake = older;
            self.links_mut(older)?.newer_namesake = object;
        }
        Ok(())
    }

    pub fn name(&self, object: Handle) -> Str {
        self.links(object).map(|links| links.name.clone()).unwrap_or_default()
    }

    /// The newest object with this name, or null.
    pub fn named(&self, name: &str) -> Handle {
        self.names.get(name).copied().unwrap_or_default()
    }

    /// Whether the object has a name that no other has.
    pub fn has_unique_name(&self, object: Handle) -> bool {
        self.links(object).is_some_and(|links| {
            !links.name.is_empty()
                && links.older_namesake.is_null()
                && links.newer_namesake.is_null()
        })
    }

    pub(super) fn forget_name(&mut self, object: Handle) {
        let Some(links) = self.links(object).filter(|links| !links.name.is_empty()) else { return };
        let (name, older, newer) = (links.name.clone(), links.older_namesake, links.newer_namesake);
        if let Some(links) = self.existing_links(older) {
            links.newer_namesake = newer;
        }
        match self.existing_links(newer) {
            Some(links) => links.older_namesake = older,
            None if older.is_null() => _ = self.names.remove(&name),
            None => _ = self.names.insert(name, older),
        }
    }
}
