//! Cutting the room that a daily limit has left into slices.

use jiff::civil::Date;

/// With the limit's own row and the day's counter, they fit in one transaction.
pub const MAX_SLICES: u32 = 64;

/// A slice with room for fewer refunds than this would be full at once.
const REFUNDS_A_SLICE: i64 = 4;

/// Counters beside the day's own, each with an equal part of the room.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slices {
    pub day: Date,
    pub count: u32,
    /// The limit that they were cut from, and each one's part of it. Both are `None` without a limit.
    pub limit: Option<i64>,
    pub part: Option<i64>,
    /// Of the limit's row, when they were cut.
    pub version: u64,
}

/// The refund that is looking for room.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Need {
    pub day: Date,
    /// Above zero.
    pub amount: i64,
}

impl Slices {
    /// The day's counter keeps room for the need, and a quarter of the rest for refunds that are
    /// larger than a slice. `None` if there is too little room for two slices.
    pub fn cut(limit: Option<i64>, used: i64, need: Need, version: u64) -> Option<Self> {
        let room = limit.map(|limit| (limit - used - need.amount) / 4 * 3);
        let most = room.map_or(i64::MAX, |room| room / (need.amount * REFUNDS_A_SLICE));
        let count = u32::try_from(most.min(MAX_SLICES.into())).ok().filter(|count| *count > 1)?;
        let part = room.map(|room| room / i64::from(count));
        Some(Self { day: need.day, count, limit, part, version })
    }

    /// The most that the day's own counter may hold beside them.
    pub fn rest(self) -> Option<i64> {
        Some(self.limit? - self.part? * i64::from(self.count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_leave_room_for_the_need_and_never_hold_more_than_the_limit() {
        for (used, amount) in
            (0..1_100).step_by(7).flat_map(|used| [1, 3, 50, 900].map(|it| (used, it)))
        {
            let need = Need { day: Date::MAX, amount };
            let Some(slices) = Slices::cut(Some(1_000), used, need, 1) else {
                assert!(1_000 - used < 12 * amount + 4, "{used} used, {amount} needed");
                continue;
            };
            assert!(slices.rest().unwrap() >= used + amount);
            assert!(slices.part.unwrap() >= REFUNDS_A_SLICE * amount);
        }
    }
}
