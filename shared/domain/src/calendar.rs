//! Billing dates. Each is the anchor plus whole months in the billing time zone, so a short
//! month never shifts the months after it.

use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::money::share;

/// A twelfth of the mean Gregorian year.
const MEAN_MONTH_SECONDS: i64 = 2_629_746;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Interval {
    Month,
    Year,
}

impl Interval {
    pub fn months(self) -> i64 {
        match self {
            Self::Month => 1,
            Self::Year => 12,
        }
    }
}

/// From `start` up to, but not including, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Period {
    pub fn of_day(date: Date, zone: &TimeZone) -> Option<Self> {
        let start = |date: Date| Some(date.to_zoned(zone.clone()).ok()?.timestamp());
        Some(Self { start: start(date)?, end: start(date.tomorrow().ok()?)? })
    }

    /// The part of `amount` that falls on the time left at `now`, rounded down.
    pub fn prorate(self, amount: i64, now: Timestamp) -> i64 {
        let length = (self.end.as_second() - self.start.as_second()).max(1);
        let left = (self.end.as_second() - now.as_second()).clamp(0, length);
        share(amount, left, length)
    }
}

/// Of 24 hours each.
pub fn days(count: u32) -> SignedDuration {
    SignedDuration::from_hours(24 * i64::from(count))
}

pub fn day_of(time: Timestamp, zone: &TimeZone) -> Date {
    zone.to_datetime(time).date()
}

/// Takes times that callers have checked to be within a few centuries of today.
#[derive(Debug, Clone, Copy)]
pub struct Calendar<'a> {
    pub anchor: Timestamp,
    pub zone: &'a TimeZone,
}

impl Calendar<'_> {
    /// The period to pay for at `now`, when all up to `paid_until` is paid. Periods that have
    /// gone by whole are skipped: arrears are never charged.
    pub fn next_period(self, paid_until: Timestamp, interval: Interval, now: Timestamp) -> Period {
        self.next_period_of(paid_until, interval.months(), now)
    }

    /// As [`Self::next_period`], for periods that are `length` months long.
    pub fn next_period_of(self, paid_until: Timestamp, length: i64, now: Timestamp) -> Period {
        let mut months = self.nearest_month(paid_until) + length;
        let mut period = Period { start: paid_until, end: self.after_months(months) };
        while period.end <= now {
            months += length;
            period = Period { start: period.end, end: self.after_months(months) };
        }
        period
    }

    /// How far `time` is from the closest billing date.
    pub fn drift(self, time: Timestamp) -> SignedDuration {
        time.duration_since(self.after_months(self.nearest_month(time))).abs()
    }

    /// Real months stray from the mean by days, never by half a month, so rounding is exact.
    fn nearest_month(self, time: Timestamp) -> i64 {
        let elapsed = time.as_second() - self.anchor.as_second();
        (elapsed + MEAN_MONTH_SECONDS / 2).div_euclid(MEAN_MONTH_SECONDS)
    }

    fn after_months(self, months: i64) -> Timestamp {
        self.anchor.to_zoned(self.zone.clone()).saturating_add(months.months()).timestamp()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const DAY: i64 = 86_400;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    fn second(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn period_ends(anchor: Timestamp, zone: &TimeZone, interval: Interval) -> Vec<Timestamp> {
        let calendar = Calendar { anchor, zone };
        let next = |&end: &Timestamp| Some(calendar.next_period(end, interval, end).end);
        std::iter::successors(Some(anchor), next).take(50).collect()
    }

    #[test]
    fn the_31st_comes_back_after_a_leap_february() {
        let seoul = TimeZone::get("Asia/Seoul").unwrap();
        let ends = period_ends(time("2028-01-31T00:30:00+09:00"), &seoul, Interval::Month);
        let days: Vec<_> = ends[1..4].iter().map(|&end| day_of(end, &seoul).to_string()).collect();
        assert_eq!(days, ["2028-02-29", "2028-03-31", "2028-04-30"]);
    }

    #[test]
    fn ten_of_31_days_of_10_000_is_3_225() {
        let january =
            Period { start: time("2028-01-01T00:00:00Z"), end: time("2028-02-01T00:00:00Z") };
        assert_eq!(january.prorate(10_000, time("2028-01-22T00:00:00Z")), 3_225);
    }

    fn zones() -> impl Strategy<Value = TimeZone> {
        prop::sample::select(vec!["Asia/Seoul", "America/New_York", "Australia/Lord_Howe"])
            .prop_map(|name| TimeZone::get(name).unwrap())
    }

    /// Half of them in the last days of a month, in the small hours when clocks change.
    fn anchors() -> impl Strategy<Value = jiff::civil::DateTime> {
        let day = prop_oneof![1..=31_i8, 28..=31_i8];
        (2024..2101_i16, 1..=12_i8, day, prop_oneof![0..24_i8, 1..4_i8])
            .prop_filter_map("no such day", |(year, month, day, hour)| {
                Some(Date::new(year, month, day).ok()?.at(hour, 30, 0, 0))
            })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_end_is_the_anchors_day_or_the_months_last(
            local in anchors(),
            zone in zones(),
            interval in prop::sample::select(vec![Interval::Month, Interval::Year]),
        ) {
            let anchor = zone.to_zoned(local).unwrap();
            let month_number = |date: Date| i64::from(date.year()) * 12 + i64::from(date.month());
            for (count, end) in (0..).zip(period_ends(anchor.timestamp(), &zone, interval)) {
                let end = zone.to_datetime(end);
                let months = month_number(end.date()) - month_number(anchor.date());
                prop_assert_eq!(months, count * interval.months());
                prop_assert_eq!(end.day(), anchor.day().min(end.days_in_month()));
                // The same time on the wall, unless daylight saving skips it that day.
                let wanted = end.date().to_datetime(anchor.time());
                prop_assert!(end == wanted || zone.to_ambiguous_zoned(wanted).is_ambiguous());
            }
        }

        #[test]
        fn a_late_payment_buys_the_period_that_is_running(
            local in anchors(),
            zone in zones(),
            late in 0..1_000 * DAY,
        ) {
            let anchor = zone.to_timestamp(local).unwrap();
            let ends = period_ends(anchor, &zone, Interval::Month);
            let now = second(ends[1].as_second() + late);
            let period = Calendar { anchor, zone: &zone }.next_period(ends[1], Interval::Month, now);
            prop_assert!(period.start <= now && now < period.end);
            prop_assert!(ends.windows(2).any(|pair| pair == [period.start, period.end]));
        }

        #[test]
        fn proration_rounds_down_once(
            amount in 0..=crate::money::MAX_AMOUNT,
            length in DAY..366 * DAY,
            elapsed in -DAY..367 * DAY,
        ) {
            let period = Period { start: second(0), end: second(length) };
            let cost = i128::from(period.prorate(amount, second(elapsed)));
            let exact = i128::from(amount) * i128::from((length - elapsed).clamp(0, length));
            let length = i128::from(length);
            prop_assert!(cost * length <= exact && exact < (cost + 1) * length);
        }
    }
}
