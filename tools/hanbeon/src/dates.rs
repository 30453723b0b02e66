//! Dates and times as people and spreadsheets write them. Text with two readings is an error.

use std::collections::BTreeSet;

use clap::ValueEnum;
use jiff::{
    Timestamp,
    civil::{Date, Time},
    tz::{Offset, TimeZone},
};

use crate::exit::{Exit, Result as CommandResult};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const YEARS: std::ops::RangeInclusive<i16> = 1970..=2200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DateOrder {
    Ymd,
    Mdy,
    Dmy,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    NotADate,
    Ambiguous(Vec<Date>),
    /// What Excel saves when the cell is not formatted as a date.
    SerialNumber,
    /// It falls in the hour that a change of the clocks skips or repeats.
    ClockChange,
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&match self {
            Self::NotADate => "is not a date; write it as 2026-01-31 or 2026-01-31 09:00".into(),
            Self::Ambiguous(dates) => {
                let dates: Vec<_> = dates.iter().map(Date::to_string).collect();
                format!("could be {}; write it that way", dates.join(" or "))
            }
            Self::SerialNumber => "is a number; format the column as a date and save again".into(),
            Self::ClockChange => "falls in a change of the clocks; add its UTC offset".to_owned(),
        })
    }
}

pub fn read_flag(flag: &str, text: &str, zone: &TimeZone) -> CommandResult<Timestamp> {
    read(text, None, zone).map_err(|why| Exit::Usage.because(format!("{flag}: {text} {why}")))
}

/// No time means midnight, and no offset means `zone`.
pub fn read(
    text: &str,
    order: Option<DateOrder>,
    zone: &TimeZone,
) -> Result<Timestamp, Unreadable> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    if whole.len() == 5 && is_digits(whole) && is_digits(fraction) {
        return Err(Unreadable::SerialNumber);
    }
    let text = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
    let parts = Parts::of(&tokens(&text)).ok_or(Unreadable::NotADate)?;
    let time = parts.time().ok_or(Unreadable::NotADate)?;
    let zone = parts.offset.map_or_else(|| zone.clone(), TimeZone::fixed);
    let civil = parts.date(order)?.to_datetime(time);
    zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| Unreadable::ClockChange)
}

/// The first day of `2026-11`, `2026/11`, `2026.11`, `202611` or `2026년 11월`.
pub fn month(text: &str) -> Result<Date, String> {
    let numbers: Vec<_> = tokens(text).into_iter().filter(|it| !"-/.년월".contains(it)).collect();
    let first_day = match numbers[..] {
        [both] if both.len() == 6 && is_digits(both) => date(&both[..4], &both[4..], "1"),
        [year, month] | [month, year] if year.len() == 4 => date(year, month, "1"),
        _ => None,
    };
    first_day.ok_or_else(|| "must be a year and a month, such as 2026-11".to_owned())
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Runs of digits, runs of letters, and single marks.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let continues = |c: char| {
            first.is_ascii_digit() && c.is_ascii_digit()
                || first.is_alphabetic() && c.is_alphabetic()
        };
        let length = text.find(|c| !continues(c)).unwrap_or(text.len()).max(first.len_utf8());
        let (token, rest) = text.split_at(length);
        tokens.extend((!first.is_whitespace()).then_some(token));
        text = rest;
    }
    tokens
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let year = match year.len() {
        2 => 2000 + year.parse::<i16>().ok()?,
        _ => year.parse().ok().filter(|year| YEARS.contains(year))?,
    };
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

#[derive(Default)]
struct Parts<'a> {
    date: Vec<&'a str>,
    /// From 1.
    named_month: Option<usize>,
    has_year_mark: bool,
    /// Hour, minute, second and its fraction, as far as they are given.
    clock: Vec<&'a str>,
    is_afternoon: Option<bool>,
    offset: Option<Offset>,
}

impl<'a> Parts<'a> {
    fn of(mut tokens: &[&'a str]) -> Option<Self> {
        let mut parts = Self::default();
        while !tokens.is_empty() {
            let taken = match *tokens {
                [hour, ":" | "시" | "am" | "pm", ..]
                    if is_digits(hour) && parts.clock.is_empty() =>
                {
                    parts.take_clock(tokens)
                }
                [sign @ ("+" | "-"), ref rest @ ..]
                    if !parts.clock.is_empty() && parts.has_date() =>
                {
                    1 + parts.take_offset(sign, rest)?
                }
                [token, ..] => parts.take(token).map(|()| 1)?,
                [] => break,
            };
            tokens = &tokens[taken..];
        }
        Some(parts)
    }

    fn has_date(&self) -> bool {
        self.date.len() + usize::from(self.named_month.is_some()) == 3
    }

    fn take_clock(&mut self, tokens: &[&'a str]) -> usize {
        let mut taken = 1;
        self.clock.push(tokens[0]);
        for marks in [[":", "시"], [":", "분"], [".", ","]] {
            match tokens[taken..] {
                [mark, number, ..] if marks.contains(&mark) && is_digits(number) => {
                    self.clock.push(number);
                    taken += 2;
                }
                _ => break,
            }
        }
        taken
    }

    fn take_offset(&mut self, sign: &str, tokens: &[&str]) -> Option<usize> {
        let (hours, minutes, taken) = match *tokens {
            [hours, ":", minutes, ..] => (hours, minutes, 3),
            [both, ..] if both.len() == 4 && is_digits(both) => (&both[..2], &both[2..], 1),
            [hours, ..] => (hours, "0", 1),
            [] => return None,
        };
        let hours: i32 = hours.parse().ok().filter(|hours| *hours <= 14)?;
        let minutes: i32 = minutes.parse().ok().filter(|minutes| *minutes < 60)?;
        let east = Offset::from_seconds(60 * (60 * hours + minutes)).ok()?;
        self.offset = Some(if sign == "-" { -east } else { east });
        Some(taken)
    }

    /// `None` for a word that is not known, since it might name a time zone.
    fn take(&mut self, token: &'a str) -> Option<()> {
        let abbreviates = |name: &&str| token.len() >= 3 && name.starts_with(token);
        match token {
            _ if is_digits(token) && token.len() == 8 && self.date.is_empty() => {
                self.date.extend([&token[..4], &token[4..6], &token[6..]]);
            }
            _ if is_digits(token) && token.len() == 14 && self.date.is_empty() => {
                self.take(&token[..8])?;
                self.clock.extend([&token[8..10], &token[10..12], &token[12..]]);
            }
            _ if is_digits(token) => self.date.push(token),
            "am" | "오전" => self.is_afternoon = Some(false),
            "pm" | "오후" => self.is_afternoon = Some(true),
            "z" | "utc" | "gmt" => self.offset = self.offset.or(Some(Offset::UTC)),
            "kst" => self.offset = self.offset.or(Some(Offset::constant(9))),
            "년" => self.has_year_mark = true,
            "-" | "/" | "." | "," | "(" | ")" | "t" | "at" | "of" | "st" | "nd" | "rd" | "th" => {}
            "시" | "분" | "초" => {}
            _ if ["월", "화", "수", "목", "금", "토", "일"]
                .contains(&token.trim_end_matches("요일")) => {}
            _ if WEEKDAYS.iter().any(abbreviates) => {}
            _ if self.named_month.is_some() => return None,
            _ => self.named_month = Some(MONTHS.iter().position(abbreviates)? + 1),
        }
        Some(())
    }

    fn date(&self, order: Option<DateOrder>) -> Result<Date, Unreadable> {
        use DateOrder::{Dmy, Mdy, Ymd};
        let readings: BTreeSet<Date> = match (&self.date[..], self.named_month) {
            (&[first, second], Some(month)) => {
                // Excel's `31-Jan-26` has the day first.
                let year_leads = first.len() == 4 || second.len() != 4 && order == Some(Ymd);
                let (year, day) = if year_leads { (first, second) } else { (second, first) };
                date(year, &month.to_string(), day).into_iter().collect()
            }
            (&[a, b, c], None) => {
                let orders = match order {
                    _ if a.len() == 4 || self.has_year_mark => vec![Ymd],
                    Some(order) if order != Ymd || c.len() != 4 => vec![order],
                    _ => vec![Ymd, Mdy, Dmy],
                };
                let reading = |order| match order {
                    Ymd => date(a, b, c),
                    Mdy => date(c, a, b),
                    Dmy => date(c, b, a),
                };
                orders.into_iter().filter_map(reading).collect()
            }
            _ => BTreeSet::new(),
        };
        match Vec::from_iter(readings) {
            dates if dates.len() > 1 => Err(Unreadable::Ambiguous(dates)),
            dates => dates.first().copied().ok_or(Unreadable::NotADate),
        }
    }

    fn time(&self) -> Option<Time> {
        let number = |index| self.clock.get(index).map_or(Some(0), |it: &&str| it.parse().ok());
        let hour = match (number(0)?, self.is_afternoon) {
            (hour, None) | (hour @ 13.., Some(true)) => hour,
            (hour @ 1..=12, Some(true)) => hour % 12 + 12,
            (hour @ 0..=12, Some(false)) if !self.clock.is_empty() => hour % 12,
            _ => return None,
        };
        let nanoseconds = format!("{:0<9.9}", self.clock.get(3).unwrap_or(&""));
        Time::new(hour, number(1)?, number(2)?, nanoseconds.parse().ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_seoul(text: &str, order: Option<DateOrder>) -> Result<String, Unreadable> {
        let zone = TimeZone::get("Asia/Seoul").unwrap();
        read(text, order, &zone).map(|time| zone.to_datetime(time).to_string())
    }

    #[test]
    fn every_spelling_gives_the_same_time() {
        let spellings = "2026-01-31 21:00|2026-01-31T21:00:00+09:00|2026-01-31T12:00:00.000Z|\
            2026-01-31 07:00:00 -0500|2026-01-31 12:00 UTC|2026-01-31 21:00 KST|2026/1/31 21:00|\
            2026. 1. 31. 오후 9:00:00|2026-01-31 9:00 PM|2026년 1월 31일 토요일 오후 9시|\
            26년 1월 31일 (토) 21시 00분|1/31/2026 9:00 p.m.|31.01.2026 21:00|1/31/26 21:00|\
            31-Jan-26 21:00|Jan 31, 2026 9pm|Saturday, January 31st, 2026 at 9:00 PM|\
            Sat, 31 Jan 2026 21:00:00 GMT+0900|20260131 21:00|20260131210000|2026-01-31 21:00:00+09";
        for text in spellings.split('|') {
            assert_eq!(in_seoul(text, None).as_deref(), Ok("2026-01-31T21:00:00"), "{text}");
        }
    }

    #[test]
    fn twelve_is_midnight_in_the_morning_and_noon_in_the_afternoon() {
        for (text, time) in [("", "00:00"), ("오전 12:30", "00:30"), ("12:30 PM", "12:30")] {
            let read = in_seoul(&format!("2026. 2. 2. {text}"), None);
            assert_eq!(read, Ok(format!("2026-02-02T{time}:00")));
        }
    }

    #[test]
    fn two_readings_need_an_order() {
        for text in ["01/02/2026", "26-01-31", "1/2/26"] {
            assert!(matches!(in_seoul(text, None), Err(Unreadable::Ambiguous(_))), "{text}");
        }
        assert_eq!(in_seoul("01/02/2026", Some(DateOrder::Dmy)).unwrap(), "2026-02-01T00:00:00");
        assert_eq!(in_seoul("01/02/2026", Some(DateOrder::Mdy)).unwrap(), "2026-01-02T00:00:00");
        assert_eq!(in_seoul("26-01-31", Some(DateOrder::Ymd)).unwrap(), "2026-01-31T00:00:00");
        assert_eq!(in_seoul("31/01/2026", Some(DateOrder::Mdy)), Err(Unreadable::NotADate));
    }

    #[test]
    fn nothing_is_guessed() {
        let texts = "|2026-02-30|2026-01|Jan-26|2026-01-31 25:00|2026-01-31 09:00 EST|########|\
            2026-01-31 9|2026-01-31 13:00 AM|2026-01-31 PM|0026-01-31|1769817600|2026-01-31 9:00 +";
        for text in texts.split('|') {
            assert_eq!(in_seoul(text, None), Err(Unreadable::NotADate), "{text}");
        }
        assert_eq!(in_seoul("46053.375", None), Err(Unreadable::SerialNumber));
        let new_york = TimeZone::get("America/New_York").unwrap();
        assert_eq!(read("2026-11-01 01:30", None, &new_york), Err(Unreadable::ClockChange));
    }

    #[test]
    fn a_month_has_many_spellings() {
        for text in
            ["2026-11", "2026/11", "2026.11", "2026. 11.", "202611", "2026년 11월", "11/2026"]
        {
            assert_eq!(month(text), Ok(jiff::civil::date(2026, 11, 1)), "{text}");
        }
        for text in ["2026-13", "26-11", "2026", "2026-11-01", "가나"] {
            assert!(month(text).is_err(), "{text}");
        }
    }
}
