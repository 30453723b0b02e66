//! How sweeps that run side by side divide the work, and the calls to PortOne.

use std::{fmt, num::NonZeroU32};

use jiff::SignedDuration;

use crate::invocation::Pace;

/// One of the sweeps that share the due index's shards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Worker {
    number: u8,
    of: u8,
}

impl Worker {
    pub const ALONE: Self = Self { number: 1, of: 1 };

    /// One for each shard.
    pub const MOST: u8 = 16;

    /// `number` counts from 1. `None` unless `number <= of <= MOST`.
    pub fn new(number: u8, of: u8) -> Option<Self> {
        ((1..=of).contains(&number) && of <= Self::MOST).then_some(Self { number, of })
    }

    /// The first one also runs the periodic jobs.
    pub fn is_first(self) -> bool {
        self.number == 1
    }

    pub(crate) fn has_shard(self, shard: usize) -> bool {
        shard % usize::from(self.of) + 1 == usize::from(self.number)
    }

    /// Each keeps to an equal part of the ceiling, so they need not talk to each other.
    pub(crate) fn pace(self, calls_per_second: NonZeroU32) -> Pace {
        let nanos = (u64::from(self.of) * 1_000_000_000).div_ceil(calls_per_second.get().into());
        Pace::new(SignedDuration::from_nanos(nanos as i64))
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.number, self.of)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn any_number_of_workers_has_each_shard_once() {
        for of in 1..=Worker::MOST {
            let workers: Vec<_> = (0..=u8::MAX).filter_map(|it| Worker::new(it, of)).collect();
            assert_eq!(workers.len(), usize::from(of));
            for shard in 0..usize::from(Worker::MOST) {
                assert_eq!(workers.iter().filter(|worker| worker.has_shard(shard)).count(), 1);
            }
        }
        assert_eq!(Worker::new(1, Worker::MOST + 1), None);
    }

    #[test]
    fn a_worker_keeps_to_its_part_of_the_ceiling_and_saves_nothing_up() {
        let pace = Worker::new(2, 4).unwrap().pace(NonZeroU32::new(40).unwrap());
        let slot_at =
            |millis| pace.take_slot(Timestamp::from_millisecond(millis).unwrap()).as_millisecond();
        assert_eq!([0, 0, 50, 9_000, 9_000].map(slot_at), [0, 100, 200, 9_000, 9_100]);
        assert_eq!(pace.calls_at_once(), 10);
    }
}
