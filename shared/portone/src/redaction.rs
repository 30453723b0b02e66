//! An error's message may quote the request, and goes on into records, mail and logs.

use std::cmp::Reverse;

use crate::requests::escape;

const BLANK: &str = "***";
/// Shorter numbers would match amounts and error codes.
const MIN_PRIVATE_DIGITS: usize = 6;

/// `message` without any of the `private` values: as they were sent, as a URL spells them or,
/// for a number, however it is hyphenated.
pub fn redact(message: &str, private: &[&str]) -> String {
    let mut spellings: Vec<String> = private
        .iter()
        .filter(|value| !value.is_empty())
        .flat_map(|value| [(*value).to_owned(), escape(value)])
        .collect();
    // A name that is part of an address must not break up the address before that is found.
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    let message =
        spellings.iter().fold(message.to_owned(), |text, spelling| text.replace(spelling, BLANK));

    let numbers: Vec<String> = private
        .iter()
        .filter(|value| !value.contains(char::is_alphabetic))
        .map(|value| digits(value))
        .filter(|number| number.len() >= MIN_PRIVATE_DIGITS)
        .collect();
    redact_numbers(&message, &numbers)
}

fn redact_numbers(message: &str, numbers: &[String]) -> String {
    let in_number = |c: char| c.is_ascii_digit() || c == '-';
    let mut redacted = String::new();
    for piece in message.split_inclusive(|c| !in_number(c)) {
        let (run, rest) = piece.split_at(piece.find(|c| !in_number(c)).unwrap_or(piece.len()));
        let found = digits(run);
        redacted += if numbers.iter().any(|number| found.contains(number)) { BLANK } else { run };
        redacted += rest;
    }
    redacted
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}
