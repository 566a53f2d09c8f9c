//! Visiting all that some values hold.

use foldhash::HashSet;

use super::Value;

/// Remembers the containers that it has been through, since references may lead to one many times.
#[derive(Default)]
pub struct Walk {
    seen: HashSet<usize>,
    unvisited: Vec<Value>,
}

impl Walk {
    /// Calls `visit` on a value and on all within it, each before its parts. Packed numbers are
    /// left out.
    pub fn through(&mut self, root: &Value, mut visit: impl FnMut(&Value)) {
        let mut reach = |value: &Value, unvisited: &mut Vec<Value>| match value.address() {
            Some(address) if !self.seen.insert(address) => {}
            address => {
                visit(value);
                unvisited.extend(address.map(|_| value.clone()));
            }
        };
        reach(root, &mut self.unvisited);
        while let Some(container) = self.unvisited.pop() {
            container.for_each_part(|part| reach(part, &mut self.unvisited));
        }
    }

    pub fn has_met(&self, container: &Value) -> bool {
        container.address().is_some_and(|address| self.seen.contains(&address))
    }
}
