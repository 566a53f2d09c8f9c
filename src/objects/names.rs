//! Finding objects by name. Namesakes form a linked list, so that any can leave it at once.

use super::Store;
use crate::value::{Handle, Result, Str, spread};

/// The newest object of each name.
pub type Names = hashbrown::HashTable<Named>;

pub struct Named {
    name: Str,
    hash: u32,
    newest: Handle,
}

impl Store {
    /// Names a new object.
    pub fn set_name(&mut self, object: Handle, name: Str) -> Result<()> {
        if name.is_empty() {
            return Ok(());
        }
        self.links_mut(object)?;
        let hash = name.hash();
        let entry = self.names.entry(
            spread(hash.into()),
            |it| it.name == name,
            |it| spread(it.hash.into()),
        );
        // Namesakes share one string, which makes comparing their names cheap.
        let Named { name, newest, .. } =
            entry.or_insert(Named { name, hash, newest: Handle::NULL }).into_mut();
        let (name, older) = (name.clone(), std::mem::replace(newest, object));
        let links = self.links_mut(object)?;
        (links.name, links.name_hash, links.older_namesake) = (name, hash, older);
        self.existing_links(older).into_iter().for_each(|it| it.newer_namesake = object);
        Ok(())
    }

    pub fn name(&self, object: Handle) -> Str {
        self.links(object).map(|links| links.name.clone()).unwrap_or_default()
    }

    /// The newest object with this name, or null.
    pub fn named(&self, name: &str) -> Handle {
        let hash = spread(Str::hash_of(name).into());
        self.names.find(hash, |it| *it.name == *name).map_or(Handle::NULL, |it| it.newest)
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
        let (hash, older, newer) = (links.name_hash, links.older_namesake, links.newer_namesake);
        if let Some(links) = self.existing_links(older) {
            links.newer_namesake = newer;
        }
        if let Some(links) = self.existing_links(newer) {
            links.older_namesake = older;
        } else if let Ok(entry) =
            self.names.find_entry(spread(hash.into()), |it| it.newest == object)
        {
            if older.is_null() { _ = entry.remove() } else { entry.into_mut().newest = older }
        }
    }
}
