//! Random numbers.

use crate::value::fail;
use crate::vm::program::Library;
use crate::vm::{Chance, Runtime};

pub fn register(library: &mut Library) {
    library
        .add_leaf("Random() // A float from 0 up to but not including 1.", |vm: &mut Runtime| {
            vm.chance.fraction()
        });
    library.add_leaf(
        "RandomRange(low, high) // A float between two bounds.",
        |vm: &mut Runtime, low: f32, high: f32| low + (high - low) * vm.chance.fraction(),
    );
    library.add_leaf(
        "RandomInt(count) // An int from 0 up to but not including count.",
        |vm: &mut Runtime, count: i32| {
            if count <= 0 {
                fail!("RandomInt needs a count above 0, but got {count}");
            }
            Ok(vm.chance.below(count.cast_unsigned()))
        },
    );
    library.add_leaf(
        "RandomSeed(seed) // Starts the sequence that belongs to a seed.",
        |vm: &mut Runtime, seed: i32| {
            vm.chance = Chance::seeded(seed);
        },
    );
}
