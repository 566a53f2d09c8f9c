//! Random numbers, which are the same for a seed on every platform.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::value::fail;
use crate::vm::Runtime;
use crate::vm::program::Library;

pub struct Chance(Pcg32);

impl Chance {
    pub fn seeded(seed: i32) -> Chance {
        Chance(Pcg32::seed_from_u64(seed.cast_unsigned().into()))
    }

    /// From 0 up to but not including 1.
    fn fraction(&mut self) -> f32 {
        (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }
}

impl Default for Chance {
    fn default() -> Chance {
        Chance::seeded(0)
    }
}

pub fn register(library: &mut Library) {
    library
        .add_leaf("Random() // A float from 0 up to but not including 1.", |vm: &mut Runtime| {
            vm.extension::<Chance>().fraction()
        });
    library.add_leaf(
        "RandomRange(low, high) // A float between two bounds.",
        |vm: &mut Runtime, low: f32, high: f32| {
            low + (high - low) * vm.extension::<Chance>().fraction()
        },
    );
    library.add_leaf(
        "RandomInt(count) // An int from 0 up to but not including count.",
        |vm: &mut Runtime, count: i32| {
            if count <= 0 {
                fail!("RandomInt needs a count above 0, but got {count}");
            }
            Ok(((u128::from(vm.extension::<Chance>().0.next_u64()) * count as u128) >> 64) as i32)
        },
    );
    library.add_leaf(
        "RandomSeed(seed) // Starts the sequence that belongs to a seed.",
        |vm: &mut Runtime, seed: i32| {
            *vm.extension() = Chance::seeded(seed);
        },
    );
}
