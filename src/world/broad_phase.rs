//! Finding the masks that overlap, in time that grows with their number.
//!
//! Masks are sorted into levels by size, and each level has a hashed grid whose cells suit it. A
//! mask looks only in the levels of its own size and above, where it covers at most four cells. So
//! neither a few huge masks nor a mostly empty world costs anything extra.

use glam::Vec2;

use crate::value::{Heap, Result};

/// An upright box with rounded corners: a circle has no size, and a box no radius.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mask {
    pub centre: Vec2,
    pub half_size: Vec2,
    pub radius: f32,
}

impl Mask {
    /// How far it reaches from its centre along either axis.
    #[inline]
    pub fn reach(&self) -> f32 {
        self.half_size.x.max(self.half_size.y) + self.radius
    }

    /// Touching is not overlapping.
    #[inline]
    pub fn overlaps(&self, other: &Mask) -> bool {
        let gap = (self.centre - other.centre).abs() - (self.half_size + other.half_size);
        let [x, y, radius] = [gap.x, gap.y, self.radius + other.radius].map(f64::from);
        let (outside_x, outside_y) = (if x > 0.0 { x } else { 0.0 }, if y > 0.0 { y } else { 0.0 });
        (x < 0.0) & (y < 0.0) | (outside_x * outside_x + outside_y * outside_y < radius * radius)
    }

    /// Reaches within a level differ by less than a factor of four.
    #[inline]
    fn level(&self) -> usize {
        (self.reach().to_bits() >> 24) as usize
    }
}

/// A mask, and the number that the caller knows it by.
pub type Body = (Mask, u32);

/// Calls `found` for each seeker and target that overlap. A pair may come more than once.
pub fn overlaps(
    seekers: &[Body],
    targets: &[Body],
    heap: &Heap,
    mut found: impl FnMut(u32, u32) -> Result<()>,
) -> Result<()> {
    search(seekers, targets, 0, heap, &mut found)?;
    search(targets, seekers, 1, heap, &mut |target, seeker| found(seeker, target))
}

/// Looks each of `small` up in those of `large` that are at least `gap` levels above it.
fn search(
    small: &[Body],
    large: &[Body],
    gap: usize,
    heap: &Heap,
    found: &mut impl FnMut(u32, u32) -> Result<()>,
) -> Result<()> {
    let levels_of =
        |bodies: &[Body]| bodies.iter().fold(0u128, |levels, (mask, _)| levels | 1 << mask.level());
    let (lowest, levels) = (levels_of(small).trailing_zeros() as usize + gap, levels_of(large));
    for level in (lowest..128).filter(|level| levels & 1 << level != 0) {
        let grid = Grid::new(large.iter().filter(|(mask, _)| mask.level() == level));
        for (mask, number) in small.iter().filter(|(mask, _)| mask.level() + gap <= level) {
            // Long thin masks may be near all others, and overlap none.
            heap.check_stop()?;
            grid.for_each_near(mask, |(other, other_number)| {
                if mask.overlaps(other) { found(*number, *other_number) } else { Ok(()) }
            })?;
        }
    }
    Ok(())
}

/// Cells in a row of this many have neighbouring buckets, and so are searched in one go.
const RUN: i64 = 64;

struct Grid {
    /// The greatest of the bodies'.
    reach: f64,
    cells_per_unit: f64,
    /// Where each bucket's bodies start, with one more for the end of the last.
    starts: Vec<u32>,
    bodies: Vec<Body>,
    shift: u32,
}

impl Grid {
    fn new<'a>(bodies: impl Iterator<Item = &'a Body> + Clone) -> Grid {
        let (count, reach) = bodies
            .clone()
            .fold((0usize, 0f32), |(count, reach), (it, _)| (count + 1, reach.max(it.reach())));
        let size = (2 * count).next_power_of_two().max(2);
        let mut grid = Grid {
            reach: reach.into(),
            cells_per_unit: 0.25 / f64::from(reach),
            starts: vec![0; size + RUN as usize + 2],
            bodies: vec![Body::default(); count],
            shift: 64 - size.ilog2(),
        };
        let bucket_of = |(mask, _): &Body| {
            grid.bucket(grid.cell(mask.centre.x.into()), grid.cell(mask.centre.y.into())) as u32
        };
        let buckets: Vec<u32> = bodies.clone().map(bucket_of).collect();
        buckets.iter().for_each(|&bucket| grid.starts[bucket as usize] += 1);
        let mut total = 0;
        for start in &mut grid.starts {
            total += *start;
            *start = total;
        }
        for (body, bucket) in bodies.zip(buckets) {
            grid.starts[bucket as usize] -= 1;
            grid.bodies[grid.starts[bucket as usize] as usize] = *body;
        }
        grid
    }

    /// Any function that never decreases would do. The offset makes truncation round down.
    #[inline]
    fn cell(&self, coordinate: f64) -> i64 {
        (coordinate * self.cells_per_unit + (1u64 << 36) as f64) as i64
    }

    #[inline]
    fn bucket(&self, x: i64, y: i64) -> usize {
        let run =
            ((x >> RUN.ilog2()) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93).wrapping_add(y as u64);
        (run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize + (x & (RUN - 1)) as usize
    }

    #[inline]
    fn for_each_near(&self, mask: &Mask, mut visit: impl FnMut(&Body) -> Result<()>) -> Result<()> {
        // A little extra, since the exact test rounds in its own way.
        let reach = (self.reach + f64::from(mask.reach())) * 1.000_001;
        let around = |centre: f32| {
            (self.cell(f64::from(centre) - reach), self.cell(f64::from(centre) + reach))
        };
        let ((left, right), (top, bottom)) = (around(mask.centre.x), around(mask.centre.y));
        // Where doubles are too coarse to count cells, a few more than these may be in between.
        if right.abs_diff(left) > 2 * RUN as u64 || bottom.abs_diff(top) > 2 * RUN as u64 {
            return self.bodies.iter().try_for_each(visit);
        }
        for y in top..=bottom {
            let mut x = left;
            loop {
                let last = right.min(x | (RUN - 1));
                let bucket = self.bucket(x, y);
                let (start, end) =
                    (self.starts[bucket], self.starts[bucket + (last - x) as usize + 1]);
                self.bodies[start as usize..end as usize].iter().try_for_each(&mut visit)?;
                if last == right {
                    break;
                }
                x = last + 1;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Whole numbers make masks touch exactly; the scales mix tiny, huge and far-off ones.
    fn bodies() -> impl Strategy<Value = Vec<Body>> {
        let scale = || prop::sample::select(vec![1.0, 1.0, 1.0, 0.37, 1e-3, 40.0, 3e7, 1e30f32]);
        let mask = (-60..60, -60..60, scale(), 1..12, 0..12, scale(), any::<bool>()).prop_map(
            |(x, y, spread, width, height, size, is_round)| {
                let (centre, half_size) = (
                    Vec2::new(x as f32, y as f32) * spread,
                    Vec2::new(width as f32, height as f32) * size,
                );
                if is_round {
                    Mask { centre, half_size: Vec2::ZERO, radius: half_size.x }
                } else {
                    Mask { centre, half_size, radius: 0.0 }
                }
            },
        );
        prop::collection::vec(mask, 0..80).prop_map(|masks| masks.into_iter().zip(0..).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn finds_what_brute_force_finds(seekers in bodies(), targets in bodies()) {
            let mut found = BTreeSet::new();
            overlaps(&seekers, &targets, &Heap::default(), |seeker, target| {
                found.insert((seeker, target));
                Ok(())
            })
            .unwrap();
            let all = seekers.iter().flat_map(|seeker| targets.iter().map(move |target| (seeker, target)));
            let expected = all.filter(|(a, b)| a.0.overlaps(&b.0)).map(|(a, b)| (a.1, b.1)).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
