//! Sorting that a limit or an error can stop.

use std::cmp::Ordering;

use super::{Heap, Result};

/// The standard library sorts runs of this many cheap items, between which a stop is noticed.
const RUN: usize = 1 << 18;

impl Heap {
    /// A stable sort. `cost` is how many comparisons of numbers one of `order` may be worth.
    pub fn sort_by<T: Clone>(
        &self,
        items: &mut Vec<T>,
        cost: usize,
        order: impl Fn(&T, &T) -> Ordering,
    ) -> Result<()> {
        let length = (RUN / cost).max(1);
        for run in items.chunks_mut(length) {
            self.check_stop()?;
            run.sort_by(&order);
        }
        merge_runs(items, length, |a, b| self.check_stop().map(|()| order(a, b).is_lt()))
    }
}

/// A stable merge sort. The standard library's cannot stop on an error, and may panic when a
/// comparison contradicts itself.
pub fn merge_runs<T: Clone>(
    items: &mut Vec<T>,
    mut run: usize,
    mut is_less: impl FnMut(&T, &T) -> Result<bool>,
) -> Result<()> {
    let mut merged = Vec::new();
    while run < items.len() {
        merged.clear();
        merged.try_reserve_exact(items.len()).map_err(|_| Heap::exhausted())?;
        for pair in items.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let (Some(early), Some(late)) = (left.first(), right.first()) {
                let from = if is_less(late, early)? { &mut right } else { &mut left };
                merged.extend(from.split_off_first().cloned());
            }
            merged.extend(left.iter().chain(right).cloned());
        }
        std::mem::swap(items, &mut merged);
        run *= 2;
    }
    Ok(())
}
