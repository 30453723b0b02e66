//! Single cells, as people type them and spreadsheets save them.

use hanbeon_domain::text::truncate;
use unicode_normalization::UnicodeNormalization;

use crate::dates::is_digits;

/// Excel keeps this many digits of a number, and writes zeros for the rest.
const EXCEL_DIGITS: usize = 15;
pub const MAX_QUOTED_BYTES: usize = 70;
const AS_TEXT: &str = "take it from the source again, into a column formatted as text";
const YES: &str = "y yes true t 1 v ✓ ✔ 예 네 참 있음 해지예정";
const NO: &str = "n no false f 0 - 아니오 아니요 거짓 없음";
const CIRCLES: &str = "o ○ ◯ ⭕";
const CROSSES: &str = "x × ✕ ❌";

pub fn quote(cell: &str) -> String {
    format!("\"{}\"", truncate(cell, MAX_QUOTED_BYTES))
}

/// Without the `'0123` or `="0123"` that marks it as text for a spreadsheet.
pub fn text(cell: &str) -> &str {
    let formula = cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"'));
    formula.or(cell.strip_prefix('\'')).unwrap_or(cell)
}

/// Refuses what a spreadsheet has rewritten as a number: a guess could reach another customer.
pub fn id(cell: &str) -> Result<String, String> {
    let scientific = cell.split_once("E+").or(cell.split_once("e+"));
    let is_scientific = scientific.is_some_and(|(mantissa, exponent)| {
        is_digits(exponent) && is_digits(&mantissa.replacen(['.', ','], "", 1))
    });
    let is_rounded = is_digits(cell)
        && cell.len() > EXCEL_DIGITS
        && cell.trim_end_matches('0').len() <= EXCEL_DIGITS;
    let is_formatted = is_digits(&cell.replace(',', "")) && cell.contains(',')
        || cell
            .split_once('.')
            .is_some_and(|(whole, rest)| is_digits(whole) && matches!(rest, "0" | "00"));
    let looks_rewritten = format!("{} looks like a number that a spreadsheet rewrote", quote(cell));
    if is_scientific {
        Err(format!("{looks_rewritten}; {AS_TEXT}"))
    } else if is_rounded || is_formatted {
        Err(format!("{looks_rewritten}; if it is right, put an apostrophe before it"))
    } else {
        Ok(text(cell).to_owned())
    }
}

/// A Mac may save a Korean word as its separate letters.
pub fn words(cell: &str) -> Result<String, String> {
    Ok(text(cell).nfc().collect())
}

/// Of seats, say: `5`, `1,200`, `5.00` or `5명`.
pub fn count(cell: &str) -> Result<i64, String> {
    let number = words(cell)?;
    let number = number.strip_suffix(['명', '개', '석']).unwrap_or(&number).trim_end();
    // `1.000` is a thousand in much of Europe, so three zeros are not dropped.
    let number = [".0", ".00"].iter().find_map(|it| number.strip_suffix(it)).unwrap_or(number);
    let groups: Vec<_> = number.split(',').collect();
    let is_whole =
        groups.iter().all(|it| is_digits(it)) && groups[1..].iter().all(|group| group.len() == 3);
    let count = groups.concat().parse().ok().filter(|_| is_whole);
    count.ok_or_else(|| format!("{} is not a whole number", quote(cell)))
}

/// Digits alone, as card processors want them, after a `+` if there was one.
pub fn phone_number(cell: &str) -> Result<String, String> {
    let number = id(cell)?;
    let digits = number.replace([' ', '\u{A0}', '-', '.', '(', ')'], "");
    if !is_digits(digits.strip_prefix('+').unwrap_or(&digits)) {
        return Err(format!("{} is not a phone number", quote(cell)));
    }
    if is_digits(&number) && !number.starts_with('0') {
        return Err(format!("{} has lost its leading 0 or +; {AS_TEXT}", quote(cell)));
    }
    Ok(digits)
}

/// An X is "no" in a Korean column of O and X, and "yes" where people tick a box with it.
#[derive(Clone, Copy)]
pub enum CrossMeans {
    No,
    Unknown,
}

pub fn is_circle(cell: &str) -> bool {
    is_among(CIRCLES, cell)
}

pub fn yes_or_no(cell: &str, cross: CrossMeans) -> Result<bool, String> {
    match cross {
        _ if is_among(YES, cell) || is_circle(cell) => Ok(true),
        _ if is_among(NO, cell) => Ok(false),
        _ if !is_among(CROSSES, cell) => Err(format!("{} is not yes or no", quote(cell))),
        CrossMeans::No => Ok(false),
        CrossMeans::Unknown => {
            Err(format!("{} could be a tick or a no; write yes or no", quote(cell)))
        }
    }
}

fn is_among(words: &str, cell: &str) -> bool {
    let typed: String = text(cell).nfc().filter(|c| !c.is_whitespace()).collect();
    words.split(' ').any(|word| word.eq_ignore_ascii_case(&typed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_a_spreadsheet_rewrote_is_refused() {
        for cell in ["1.23E+15", "1,23457E+17", "1E+20", "123456789012345000", "1,234", "1234.0"] {
            assert!(id(cell).is_err(), "{cell}");
        }
        for cell in ["00123", "12e34", "1.5", "123456789012345678", "sub-1"] {
            assert_eq!(id(cell).as_deref(), Ok(cell));
        }
        for cell in ["'123456789012345000", "=\"123456789012345000\""] {
            assert_eq!(id(cell).as_deref(), Ok("123456789012345000"));
        }
    }

    #[test]
    fn a_phone_number_is_its_digits_unless_it_has_lost_one() {
        for cell in ["01012345678", "010-1234-5678", "(010) 1234.5678", "'01012345678"] {
            assert_eq!(phone_number(cell).as_deref(), Ok("01012345678"));
        }
        assert_eq!(phone_number("+82 10-1234-5678").as_deref(), Ok("+821012345678"));
        for cell in ["1012345678", "821012345678", "8.21012E+11", "없음"] {
            assert!(phone_number(cell).is_err(), "{cell}");
        }
    }

    #[test]
    fn a_count_is_whole_and_has_one_reading() {
        for (cell, number) in [("5", 5), ("05", 5), ("5.00", 5), ("5 명", 5), ("1,200", 1_200)] {
            assert_eq!(count(cell), Ok(number));
        }
        for cell in ["1.5", "1.000", "1,5", "-1", "1E+3", "five", "99999999999999999999"] {
            assert!(count(cell).is_err(), "{cell}");
        }
    }

    #[test]
    fn yes_and_no_are_read_as_people_write_them() {
        for cell in ["Y", "Yes", "TRUE", "1", "O", "○", "예", "해지 예정"] {
            assert_eq!(yes_or_no(cell, CrossMeans::Unknown), Ok(true), "{cell}");
        }
        for cell in ["N", "no", "False", "0", "X", "아니요", "-"] {
            assert_eq!(yes_or_no(cell, CrossMeans::No), Ok(false), "{cell}");
        }
        for cell in ["X", "maybe", "2026-11-30", "2"] {
            assert!(yes_or_no(cell, CrossMeans::Unknown).is_err(), "{cell}");
        }
    }
}
