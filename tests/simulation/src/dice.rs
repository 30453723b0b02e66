//! The one source of chance in a run.

use std::ops::RangeInclusive;

use jiff::SignedDuration;

pub const SECOND: SignedDuration = SignedDuration::from_secs(1);
pub const MINUTE: SignedDuration = SignedDuration::from_mins(1);
pub const HOUR: SignedDuration = SignedDuration::from_hours(1);
pub const DAY: SignedDuration = SignedDuration::from_hours(24);

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn number(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.0.i64(range)
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.0.u64(..length as u64) as usize
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.u32(..100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())].clone()
    }

    pub fn up_to(&mut self, longest: SignedDuration) -> SignedDuration {
        SignedDuration::from_millis(self.number(0..=longest.as_millis() as i64))
    }

    /// Picks a scale first, so that seconds come up as often as hours.
    pub fn within(&mut self, scales: &[SignedDuration]) -> SignedDuration {
        let longest = self.pick(scales);
        self.up_to(longest)
    }
}
