//! The insertion-ordered map behind tables, sets and lists of children.
//!
//! Removal leaves a hole, so that it takes constant time and walks keep their place. Holes are
//! closed once they outnumber the entries, and the map then moves its cursors to match.

use std::cell::Cell;
use std::rc::Rc;

use hashbrown::HashTable;

use super::ranks::Ranks;
use super::{Charge, Handle, Heap, Result};

/// Up to this many positions are searched one by one, with no index.
const SMALL: usize = 8;
/// A generous estimate of what the index takes for each entry.
const INDEX_BYTES: usize = 12;

pub trait MapKey: PartialEq {
    fn hash_code(&self) -> u64;
}

/// Spreads a number's bits over the whole word, as the index needs.
#[inline]
pub fn spread(bits: u64) -> u64 {
    let product = u128::from(bits) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl MapKey for i32 {
    fn hash_code(&self) -> u64 {
        spread(*self as u64)
    }
}

impl MapKey for Handle {
    #[inline]
    fn hash_code(&self) -> u64 {
        spread(self.0)
    }
}

/// A place in one map that survives any change to it. It counts half steps: `2p + 1` is on the
/// entry at position `p`, and `2p` is in the gap before it.
#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Cursor(Rc<Cell<usize>>);

impl Cursor {
    /// Takes back a step that has just found an entry.
    pub fn step_back(&self) {
        self.0.set(self.0.get() & !1);
    }
}

pub struct OrderedMap<K, V> {
    /// The last is never a hole.
    pub(crate) entries: Vec<Option<(K, V)>>,
    /// Positions by hash. Empty while the map is small.
    index: HashTable<u32>,
    len: usize,
    /// The position of the first entry.
    pub(crate) first: usize,
    /// Built when a map with holes is first read by number.
    ranks: Option<Box<Ranks>>,
    /// Those that no one else holds are free for the next walk.
    cursors: Vec<Cursor>,
    charge: Charge,
}

impl<K: MapKey, V> OrderedMap<K, V> {
    pub fn new(heap: &Heap) -> Result<Self> {
        Ok(OrderedMap {
            entries: Vec::new(),
            index: HashTable::new(),
            len: 0,
            first: 0,
            ranks: None,
            cursors: Vec::new(),
            charge: Charge::new(heap, size_of::<Self>() + 32)?,
        })
    }

    pub fn heap(&self) -> &Heap {
        self.charge.heap()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(K, V)> {
        self.entries[self.first..].iter().flatten()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().flatten().map(|(_, value)| value)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    #[inline]
    pub fn position(&self, key: &K) -> Option<usize> {
        self.position_where(|| key.hash_code(), |other| other == key)
    }

    #[inline]
    pub fn position_where(
        &self,
        hash: impl FnOnce() -> u64,
        is_key: impl Fn(&K) -> bool,
    ) -> Option<usize> {
        let holds_key = |position: usize| self.at(position).is_some_and(|(key, _)| is_key(key));
        if self.index.is_empty() {
            return (0..self.entries.len()).find(|&position| holds_key(position));
        }
        self.index.find(hash(), |&position| holds_key(position as usize)).map(|&at| at as usize)
    }

    #[inline]
    pub fn at(&self, position: usize) -> Option<&(K, V)> {
        self.entries.get(position)?.as_ref()
    }

    #[inline]
    pub fn value_at_mut(&mut self, position: usize) -> Option<&mut V> {
        self.entry_at_mut(position).map(|(_, value)| value)
    }

    #[inline]
    pub fn entry_at_mut(&mut self, position: usize) -> Option<(&K, &mut V)> {
        self.entries.get_mut(position)?.as_mut().map(|(key, value)| (&*key, value))
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.at(self.position(key)?).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.value_at_mut(self.position(key)?)
    }

    /// The entry that has `rank` entries before it.
    pub fn nth(&mut self, rank: usize) -> Option<&(K, V)> {
        let position = self.position_of_rank(rank)?;
        self.at(position)
    }

    /// Adds an entry at the end. The key must be new.
    pub fn push(&mut self, key: K, value: V) -> Result<()> {
        self.make_room(1)?;
        self.entries.push(None);
        self.ranks.iter_mut().for_each(|ranks| ranks.push(false));
        self.fill(self.entries.len() - 1, key, value);
        Ok(())
    }

    /// Adds an entry so that `rank` entries come before it. The key must be new.
    #[inline]
    pub fn insert(&mut self, rank: usize, key: K, value: V) -> Result<()> {
        if rank >= self.len { self.push(key, value) } else { self.insert_before(rank, key, value) }
    }

    fn insert_before(&mut self, rank: usize, key: K, value: V) -> Result<()> {
        let Some(mut next) = self.position_of_rank(rank) else { return self.push(key, value) };
        if next == 0 {
            // One insertion at the front is usually followed by more.
            next = self.len / 4 + 1;
            self.make_room(next)?;
            self.entries.splice(0..0, std::iter::repeat_with(|| None).take(next));
            self.index.iter_mut().for_each(|position| *position += next as u32);
            self.move_cursors(|at| if at > 0 { at + 2 * next } else { at });
            self.ranks = None;
        } else if self.entries[next - 1].is_some() {
            next = self.open_hole_before(next)?;
        }
        self.make_room(0)?;
        // A cursor that was on the entry which left this hole goes on with the one that followed.
        self.move_cursors(|at| if at == 2 * next - 1 { at + 1 } else { at });
        self.first = if rank == 0 { next - 1 } else { self.first };
        self.fill(next - 1, key, value);
        Ok(())
    }

    /// Spreads out the entries around one, and returns its new position. The wider the stretch,
    /// the emptier it has to be, which keeps insertion logarithmic (a packed-memory array).
    fn open_hole_before(&mut self, next: usize) -> Result<usize> {
        let (count, levels) = (self.entries.len(), self.entries.len().ilog2() as usize + 1);
        let roomy = (2..=levels).find_map(|level| {
            let start = next >> level << level;
            let stretch = &self.entries[start..count.min(start + (1 << level))];
            let holes = stretch.iter().filter(|slot| slot.is_none()).count();
            (holes * 4 * levels > stretch.len() * level).then_some(start..start + stretch.len())
        });
        let stretch = roomy.unwrap_or(0..count.max(self.len * 3 / 2) + 1);
        self.make_room(stretch.end.saturating_sub(count))?;
        self.entries.resize_with(count.max(stretch.end), || None);
        self.ranks.take_if(|_| stretch.end > count || stretch.len() > count / 16);

        let (mut moving, is_indexed) = (Vec::new(), !self.index.is_empty());
        for old in stretch.clone() {
            if let Some(entry) = self.entries[old].take() {
                _ = self
                    .index
                    .find_entry(entry.0.hash_code(), |&at| at as usize == old)
                    .map(|it| it.remove());
                self.ranks.iter_mut().for_each(|ranks| ranks.change(old, -1));
                moving.push((old, entry));
            }
        }
        let olds: Vec<usize> = moving.iter().map(|(old, _)| *old).collect();
        let new = |number: usize| {
            let share = number + 1 + usize::from(olds[number] >= next);
            stretch.start + share * stretch.len() / (olds.len() + 1) - 1
        };
        self.move_cursors(|at| match olds.binary_search(&(at / 2)) {
            _ if !stretch.contains(&(at / 2)) => at,
            Ok(number) => 2 * new(number) + at % 2,
            Err(number) => 2 * if number < olds.len() { new(number) } else { stretch.end },
        });
        for (number, (_, entry)) in moving.into_iter().enumerate() {
            let (position, hash) = (new(number), entry.0.hash_code());
            self.entries[position] = Some(entry);
            self.ranks.iter_mut().for_each(|ranks| ranks.change(position, 1));
            if is_indexed {
                self.index.insert_unique(hash, position as u32, Self::hasher(&self.entries));
            }
        }
        if self.first >= stretch.start {
            self.first = new(0);
        }
        Ok(new(olds.partition_point(|&old| old < next)))
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let position = if self.index.is_empty() {
            self.position(key)?
        } else {
            let holds_key =
                |&at: &u32| self.entries[at as usize].as_ref().is_some_and(|it| it.0 == *key);
            self.index.find_entry(key.hash_code(), holds_key).ok()?.remove().0 as usize
        };
        let (_, value) = self.entries[position].take()?;
        self.len -= 1;
        self.charge.subtract(INDEX_BYTES);
        self.ranks.iter_mut().for_each(|ranks| ranks.change(position, -1));
        if position + 1 == self.entries.len() {
            let end = self.entries.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            self.truncate(end);
        }
        while matches!(self.entries.get(self.first), Some(None)) {
            self.first += 1;
        }
        if self.entries.len() > 2 * self.len + SMALL {
            self.close_holes();
        }
        Some(value)
    }

    /// Empties the map, and hands over what it held.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let entries = std::mem::take(&mut self.entries);
        self.charge.subtract(entries.capacity() * size_of::<Option<(K, V)>>());
        self.charge.subtract(std::mem::take(&mut self.len) * INDEX_BYTES);
        self.index = HashTable::new();
        self.truncate(0);
        entries.into_iter().flatten()
    }

    /// Exchanges entries with `other`. Walks of this map go on from its start.
    pub fn swap_entries(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.cursors, &mut other.cursors);
        self.move_cursors(|_| 0);
    }

    /// A cursor before the first entry.
    pub fn cursor(&mut self) -> Cursor {
        let is_free = |cursor: &Cursor| Rc::strong_count(&cursor.0) == 1;
        if let Some(free) = self.cursors.iter().rev().take(4).find(|cursor| is_free(cursor)) {
            free.0.set(0);
            return free.clone();
        }
        if self.cursors.len() == self.cursors.capacity() {
            self.cursors.retain(|cursor| !is_free(cursor));
            self.cursors.reserve(self.cursors.len());
        }
        let cursor = Cursor::default();
        self.cursors.push(cursor.clone());
        cursor
    }

    /// Steps to the next entry, or past the end.
    #[inline]
    pub fn next(&self, cursor: &Cursor) -> Option<&(K, V)> {
        let mut position = cursor.0.get().div_ceil(2).max(self.first);
        while let Some(slot) = self.entries.get(position) {
            if let Some(entry) = slot {
                cursor.0.set(2 * position + 1);
                return Some(entry);
            }
            position += 1;
        }
        cursor.0.set(2 * self.entries.len());
        None
    }

    /// Steps to the previous entry, or before the start.
    pub fn previous(&self, cursor: &Cursor) -> Option<&(K, V)> {
        let before = self.entries.get(self.first..cursor.0.get() / 2).unwrap_or_default();
        let position = before.iter().rposition(Option::is_some).map(|at| self.first + at);
        cursor.0.set(position.map_or(0, |position| 2 * position + 1));
        self.at(position?)
    }

    /// The entry that the cursor is on, unless that has been removed.
    pub fn current(&self, cursor: &Cursor) -> Option<&(K, V)> {
        self.at(cursor.0.get() / 2).filter(|_| cursor.0.get() % 2 == 1)
    }

    pub fn to_first(&self, cursor: &Cursor) -> Option<&(K, V)> {
        cursor.0.set(0);
        self.next(cursor)
    }

    pub fn to_last(&self, cursor: &Cursor) -> Option<&(K, V)> {
        cursor.0.set(2 * self.entries.len());
        self.previous(cursor)
    }

    fn position_of_rank(&mut self, rank: usize) -> Option<usize> {
        if rank >= self.len {
            return None;
        }
        if rank == 0 || self.entries.len() - self.first == self.len {
            return Some(self.first + rank);
        }
        Some(self.ranks().select(rank as u32))
    }

    /// How many entries come before the one that a cursor is on.
    pub fn rank(&mut self, cursor: &Cursor) -> usize {
        let position = cursor.0.get() / 2;
        match self.entries.len() - self.first == self.len {
            true => position.saturating_sub(self.first),
            false => self.ranks().rank(position),
        }
    }

    fn ranks(&mut self) -> &Ranks {
        let build = || Box::new(Ranks::new(self.entries.iter().map(Option::is_some)));
        self.ranks.get_or_insert_with(build)
    }

    /// Pays for `positions` more, and checks that one more entry can be filled in.
    #[inline(always)]
    fn make_room(&mut self, positions: usize) -> Result<()> {
        self.charge.reserve(&mut self.entries, positions)?;
        self.charge.heap().check_room(INDEX_BYTES)?;
        if !self.index.is_empty() {
            let hasher = Self::hasher(&self.entries);
            self.index.try_reserve(1, hasher).map_err(|_| Heap::exhausted())?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fill(&mut self, position: usize, key: K, value: V) {
        let hash = (!self.index.is_empty()).then(|| key.hash_code());
        self.entries[position] = Some((key, value));
        self.len += 1;
        let charged = self.charge.add(INDEX_BYTES);
        debug_assert!(charged.is_ok(), "`make_room` has checked");
        self.ranks.iter_mut().for_each(|ranks| ranks.change(position, 1));
        match hash {
            Some(hash) => {
                self.index.insert_unique(hash, position as u32, Self::hasher(&self.entries));
            }
            None if self.entries.len() > SMALL => self.rebuild_index(),
            None => {}
        }
    }

    fn hasher(entries: &[Option<(K, V)>]) -> impl Fn(&u32) -> u64 {
        |&position| entries[position as usize].as_ref().map_or(0, |(key, _)| key.hash_code())
    }

    #[cold]
    fn rebuild_index(&mut self) {
        self.index = HashTable::with_capacity(self.len * 2);
        let hasher = Self::hasher(&self.entries);
        for position in
            (0..self.entries.len() as u32).filter(|&at| self.entries[at as usize].is_some())
        {
            self.index.insert_unique(hasher(&position), position, &hasher);
        }
    }

    fn truncate(&mut self, end: usize) {
        self.entries.truncate(end);
        self.ranks.iter_mut().for_each(|ranks| ranks.truncate(end));
        self.first = self.first.min(end);
        self.move_cursors(|at| at.min(2 * end));
    }

    #[inline(never)]
    fn close_holes(&mut self) {
        let mut live = 0;
        let count = |slot: &Option<(K, V)>| {
            live += u32::from(slot.is_some());
            live - u32::from(slot.is_some())
        };
        let mut moved_to: Vec<u32> = self.entries.iter().map(count).collect();
        moved_to.push(live);
        self.move_cursors(|at| {
            let stays_on_entry = at % 2 == 1 && self.entries[at / 2].is_some();
            2 * moved_to[at / 2] as usize + usize::from(stays_on_entry)
        });
        self.entries.retain(Option::is_some);
        self.charge.trim(&mut self.entries);
        (self.first, self.ranks) = (0, None);
        if self.index.capacity() > 8 * self.len {
            self.rebuild_index();
        } else {
            self.index.iter_mut().for_each(|position| *position = moved_to[*position as usize]);
        }
    }

    fn move_cursors(&self, to: impl Fn(usize) -> usize) {
        self.cursors.iter().for_each(|cursor| cursor.0.set(to(cursor.0.get())));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// The model is a vector, and a count of the entries that the walk has passed.
        #[test]
        fn behaves_like_a_vector_with_a_walk_in_progress(
            steps in prop::collection::vec((0..6u8, 0..60usize), 0..400)
        ) {
            let heap = Heap::default();
            let mut map = OrderedMap::new(&heap).unwrap();
            let cursor = map.cursor();
            let (mut model, mut passed): (Vec<Handle>, usize) = (Vec::new(), 0);
            for (serial, (action, number)) in steps.into_iter().enumerate() {
                let (key, rank) = (Handle(serial as u64), number % (model.len() + 1));
                match action {
                    0 | 1 => {
                        map.push(key, ()).unwrap();
                        model.push(key);
                    }
                    // Whether an entry put right at the cursor is behind it is left open.
                    2 if rank != passed => {
                        map.insert(rank, key, ()).unwrap();
                        model.insert(rank, key);
                        passed += usize::from(rank < passed);
                    }
                    3 | 4 if rank < model.len() => {
                        prop_assert!(map.remove(&model.remove(rank)).is_some());
                        passed -= usize::from(rank < passed);
                    }
                    _ => {
                        prop_assert_eq!(map.next(&cursor).map(|entry| &entry.0), model.get(passed));
                        passed = (passed + 1).min(model.len());
                    }
                }
                prop_assert_eq!(map.nth(rank).map(|entry| &entry.0), model.get(rank));
                prop_assert!(map.keys().eq(&model));
                prop_assert!(model.iter().all(|key| map.get(key).is_some()));
            }
            drop(map);
            prop_assert_eq!(heap.held(), 0);
        }
    }
}
