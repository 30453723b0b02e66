//! The simulation's own calendar, in the stack's time zone.

use jiff::{Timestamp, ToSpan, Zoned, civil::Date, tz::TimeZone};

fn in_seoul(time: Timestamp) -> Zoned {
    time.to_zoned(TimeZone::get("Asia/Seoul").expect("the zone data is bundled"))
}

pub fn months_after(time: Timestamp, months: i64) -> Timestamp {
    (&in_seoul(time) + months.months()).timestamp()
}

/// Its first day.
pub fn month_of(time: Timestamp) -> Date {
    in_seoul(time).date().first_of_month()
}
