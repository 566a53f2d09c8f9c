//! Finds the nth live entry of a list with holes in it, in logarithmic time (a Fenwick tree).

pub struct Ranks {
    /// `sums[i - 1]` counts the live entries among the `lowest_bit(i)` that end at number `i`.
    sums: Vec<u32>,
}

fn lowest_bit(number: usize) -> usize {
    number & number.wrapping_neg()
}

impl Ranks {
    pub fn new(liveness: impl Iterator<Item = bool>) -> Ranks {
        let mut ranks = Ranks { sums: Vec::new() };
        liveness.for_each(|is_live| ranks.push(is_live));
        ranks
    }

    pub fn push(&mut self, is_live: bool) {
        let number = self.sums.len() + 1;
        let covered = (0..number.trailing_zeros()).map(|bit| self.sums[number - (1 << bit) - 1]);
        self.sums.push(covered.sum::<u32>() + u32::from(is_live));
    }

    pub fn truncate(&mut self, len: usize) {
        self.sums.truncate(len);
    }

    /// Records that the entry at `position` has come to life (1) or died (-1).
    pub fn change(&mut self, position: usize, by: i32) {
        let mut number = position + 1;
        while let Some(sum) = self.sums.get_mut(number - 1) {
            *sum = sum.wrapping_add_signed(by);
            number += lowest_bit(number);
        }
    }

    /// How many live entries come before `position`.
    pub fn rank(&self, position: usize) -> usize {
        let ends = std::iter::successors(Some(position), |&end| Some(end - lowest_bit(end)));
        ends.take_while(|&end| end > 0).map(|end| self.sums[end - 1] as usize).sum()
    }

    /// The position of the live entry that has `rank` live entries before it.
    pub fn select(&self, mut rank: u32) -> usize {
        let mut position = 0;
        for bit in (0..=self.sums.len().max(1).ilog2()).rev() {
            if let Some(&sum) = self.sums.get(position + (1 << bit) - 1)
                && sum <= rank
            {
                position += 1 << bit;
                rank -= sum;
            }
        }
        position
    }
}
