//! The stack's time, and times as each language writes them in the billing time zone.

use hanbeon_contract::responses::Health;
use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};

const KOREAN_WEEKDAYS: [&str; 7] = ["월", "화", "수", "목", "금", "토", "일"];

pub struct Clock {
    pub now: Zoned,
}

impl Clock {
    /// A zone that only a newer stack knows is shown as UTC, under that name.
    pub fn new(health: &Health) -> Self {
        let zone = TimeZone::get(&health.time_zone).unwrap_or(TimeZone::UTC);
        Self { now: health.now.to_zoned(zone) }
    }

    pub fn zone_name(&self) -> &str {
        self.now.time_zone().iana_name().unwrap_or("UTC")
    }

    pub fn zoned(&self, at: &Timestamp) -> Zoned {
        at.to_zoned(self.now.time_zone().clone())
    }

    pub fn date(&self, at: &Timestamp) -> String {
        self.zoned(at).strftime(&t!("%-d %b %Y", "%Y. %-m. %-d.")).to_string()
    }

    pub fn time_of_day(&self, at: &Timestamp) -> String {
        self.zoned(at).strftime("%H:%M").to_string()
    }

    /// With the year, unless it is this one.
    pub fn time(&self, at: &Timestamp) -> String {
        let at = self.zoned(at);
        let format = match at.year() == self.now.year() {
            true => t!("%-d %b %H:%M", "%-m월 %-d일 %H:%M"),
            false => t!("%-d %b %Y %H:%M", "%Y년 %-m월 %-d일 %H:%M"),
        };
        at.strftime(&format).to_string()
    }

    pub fn exact(&self, at: &Timestamp) -> String {
        self.zoned(at).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }

    pub fn relative(&self, at: &Timestamp) -> String {
        let is_ahead = *at > self.now.timestamp();
        let distance = match at.duration_since(self.now.timestamp()).as_mins().abs() {
            0 if is_ahead => return t!("in a moment", "잠시 후"),
            0 => return t!("just now", "방금 전"),
            near @ ..60 => t!("{near} min", "{near}분"),
            within_two_days @ ..2_880 => t!("{} h", "{}시간", within_two_days / 60),
            far => t!("{} days", "{}일", far / 1_440),
        };
        if is_ahead {
            t!("in {distance}", "{distance} 후")
        } else {
            t!("{distance} ago", "{distance} 전")
        }
    }
}

pub fn day(date: &Date) -> String {
    let weekday = KOREAN_WEEKDAYS[date.weekday().to_monday_zero_offset() as usize];
    date.strftime(&t!("%a %-d %b", "%-m월 %-d일 ({weekday})")).to_string()
}

pub fn short_day(date: &Date) -> String {
    date.strftime(&t!("%-d %b", "%-m/%-d")).to_string()
}

pub fn month(date: &Date) -> String {
    date.strftime(&t!("%B %Y", "%Y년 %-m월")).to_string()
}
