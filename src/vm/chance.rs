//! Random numbers, which are the same for a seed on every platform.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;

#[derive(Clone)]
pub struct Chance(Pcg32);

impl Chance {
    pub fn seeded(seed: i32) -> Chance {
        Chance(Pcg32::seed_from_u64(seed.cast_unsigned().into()))
    }

    /// From 0 up to but not including 1.
    pub fn fraction(&mut self) -> f32 {
        (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    /// From 0 up to but not including `count`.
    pub fn below(&mut self, count: u32) -> u32 {
        ((u128::from(self.0.next_u64()) * u128::from(count)) >> 64) as u32
    }
}

impl Default for Chance {
    fn default() -> Chance {
        Chance::seeded(0)
    }
}
