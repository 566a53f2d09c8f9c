//! The tree of owners.

use super::{ObjectSet, SetPlace, Store};
use crate::value::{Handle, Result, fail};

impl Store {
    pub fn parent(&self, object: Handle) -> Handle {
        self.links(object).map_or(Handle::NULL, |links| links.parent)
    }

    /// Nearest first.
    pub fn ancestors(&self, object: Handle) -> impl Iterator<Item = Handle> {
        let up = |&object: &Handle| Some(self.parent(object)).filter(|parent| !parent.is_null());
        std::iter::successors(up(&object), up)
    }

    pub fn children(&self, object: Handle) -> impl DoubleEndedIterator<Item = Handle> {
        let children = self.links(object).and_then(|links| links.children.as_deref());
        children.into_iter().flat_map(|children| children.objects.keys().copied())
    }

    /// The object and all beneath it, each before its children.
    pub fn subtree(&self, root: Handle) -> impl Iterator<Item = Handle> {
        let mut pending = smallvec::SmallVec::<[Handle; 8]>::from_slice(&[root]);
        std::iter::from_fn(move || {
            let object = pending.pop()?;
            pending.extend(self.children(object).rev());
            Some(object)
        })
    }

    /// Fails if `parent` is the object or lies beneath it.
    pub fn check_no_cycle(&self, object: Handle, parent: Handle) -> Result<()> {
        if parent != object && self.links(object).is_none_or(|links| links.children.is_none()) {
            return Ok(());
        }
        // A path up from `parent` to the object has no more steps than the object's subtree has
        // members. Counting both at once bounds the cost by the smaller of the two.
        let mut pending = smallvec::SmallVec::<[_; 1]>::from_buf([self.children(object)]);
        let mut has_more_beneath = || {
            while let Some(children) = pending.last_mut() {
                if let Some(child) = children.next() {
                    pending.push(self.children(child));
                    return true;
                }
                pending.pop();
            }
            false
        };
        let mut above = self.ancestors(parent).take_while(|_| has_more_beneath());
        if parent == object || above.any(|ancestor| ancestor == object) {
            fail!(
                "cannot make object {} the parent of object {}: that would be a cycle",
                parent.id(),
                object.id()
            );
        }
        Ok(())
    }

    /// Gives a live object a new parent, at `rank` among its children or at the end.
    pub fn attach(&mut self, object: Handle, parent: Handle, rank: usize) -> Result<()> {
        let heap = self.charge.heap().clone();
        self.links_mut(object)?;
        let children = match &mut self.links_mut(parent)?.children {
            Some(children) => children,
            none => none.insert(ObjectSet::new(&heap)?),
        };
        children.objects.insert(rank, object, SetPlace::MIN)?;
        self.detach(object);
        self.links_mut(object)?.parent = parent;
        Ok(())
    }

    /// Takes an object from its parent, and returns that parent.
    pub fn detach(&mut self, object: Handle) -> Handle {
        let Some(links) = self.existing_links(object) else { return Handle::NULL };
        let parent = std::mem::take(&mut links.parent);
        if links.is_followed {
            self.moved.insert(object);
        }
        if let Some(children) = self.existing_links(parent).and_then(|it| it.children.as_mut()) {
            children.objects.remove(&object);
        }
        parent
    }
}
