//! Seeded choices, the same on every platform.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;

pub struct Dice(Pcg32);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(Pcg32::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    /// Both ends are included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high - low + 1)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of the items that fit, if any does.
    pub fn pick_where<'a, T>(
        &mut self,
        items: &'a [T],
        fits: impl Fn(&T) -> bool,
    ) -> Option<&'a T> {
        // Most items fit, and trying a few is much cheaper than testing them all.
        for _ in 0..items.len().min(3) {
            let item = &items[self.below(items.len())];
            if fits(item) {
                return Some(item);
            }
        }
        let fitting: Vec<&T> = items.iter().filter(|item| fits(item)).collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
