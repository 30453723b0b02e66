//! What a search's text may stand for.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use crate::ports::TextField;

/// The end of a phone number, which is what a customer is asked for.
const FEWEST_DIGITS: usize = 4;

/// A stray space may be the typist's, or part of the id.
pub(super) fn ids(text: &str) -> BTreeSet<String> {
    [text.to_owned(), text.trim().to_owned(), tidy(text)].into()
}

/// What to ask PortOne. It may compare letter for letter, so each usual spelling is asked for.
pub(super) fn texts(text: &str) -> Vec<(TextField, String)> {
    let (mut texts, tidy) = (Vec::new(), tidy(text));
    let mut ask = |field, spellings: Vec<String>| {
        texts.extend(BTreeSet::from_iter(spellings).into_iter().map(|text| (field, text)));
    };
    match phone_digits(&tidy) {
        Some(digits) => {
            ask(TextField::CustomerPhoneNumber, vec![hyphenated(&digits), digits, tidy.clone()]);
        }
        None => {
            ask(TextField::CustomerName, vec![tidy.clone()]);
            ask(TextField::CustomerEmail, vec![tidy.to_lowercase(), tidy.clone()]);
        }
    }
    ask(TextField::OrderName, vec![text.trim().to_owned(), tidy]);
    ask(TextField::PaymentKey, vec![text.trim().to_owned()]);
    texts
}

/// Korean that is pasted on a Mac can come with its syllables taken apart.
fn tidy(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ").chars().nfc().collect()
}

/// As dialled within Korea.
fn phone_digits(text: &str) -> Option<String> {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let is_number = text.chars().all(|c| c.is_ascii_digit() || " +-.()".contains(c));
    (is_number && digits.len() >= FEWEST_DIGITS).then(|| match digits.strip_prefix("82") {
        Some(rest) if text.starts_with('+') => format!("0{}", rest.trim_start_matches('0')),
        _ => digits.clone(),
    })
}

/// `010-1234-5678` or `02-123-4567`. A part of a number gets a hyphen before its last four digits.
fn hyphenated(digits: &str) -> String {
    let (front, last) = digits.split_at(digits.len() - FEWEST_DIGITS);
    let area_digits = match front.as_bytes() {
        [b'0', b'2', _, _, _, ..] => 2,
        [b'0', _, _, _, _, _, ..] => 3,
        _ => 0,
    };
    let (area, middle) = front.split_at(area_digits);
    Vec::from_iter([area, middle, last].into_iter().filter(|part| !part.is_empty())).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phone_number_is_asked_for_with_and_without_hyphens() {
        for (typed, digits, with_hyphens) in [
            ("010 2345 6789", "01023456789", "010-2345-6789"),
            ("+82 10-2345-6789", "01023456789", "010-2345-6789"),
            ("+82 (0)10.2345.6789", "01023456789", "010-2345-6789"),
            ("(02) 123-4567", "021234567", "02-123-4567"),
            ("23456789", "23456789", "2345-6789"),
            ("6789", "6789", "6789"),
        ] {
            for spelling in [digits, with_hyphens] {
                let asked = (TextField::CustomerPhoneNumber, spelling.to_owned());
                assert!(texts(typed).contains(&asked), "{typed} as {spelling}");
            }
        }
    }
}
