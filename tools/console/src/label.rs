//! The API's codes, as words and colours. A code that is new to the console still reads well.

use std::fmt;

use serde::Serialize;

pub struct Label(String);

impl Label {
    /// From a code such as `NEEDS_REVIEW`, or an enum that the API writes as one.
    pub fn of(code: impl Serialize) -> Self {
        let code = serde_json::to_value(code).unwrap_or_default();
        Self(code.as_str().unwrap_or_default().to_owned())
    }

    /// A class of the style sheet.
    pub fn tone(&self) -> &'static str {
        match self.0.as_str() {
            "PAID" | "ACTIVE" | "COMPLETED" | "SUCCEEDED" | "RESOLVED" | "ACTIVATED"
            | "RENEWED" | "RECOVERED" | "UPGRADED" | "DISPUTE_RESOLVED" => "good",
            "TRIALING" | "PARTIAL_CANCELLED" | "QUEUED" | "IN_FLIGHT" | "CHARGING" | "BOOKING"
            | "REVOKING" | "REVIEWED" | "UPCOMING" => "info",
            "WARNING"
            | "OPEN"
            | "PENDING"
            | "REQUESTED"
            | "AWAITING_PAYMENT"
            | "INCOMPLETE"
            | "PAST_DUE"
            | "OUTCOME_UNKNOWN"
            | "GATEWAY_PENDING"
            | "OVERDUE"
            | "UNDELIVERED"
            | "CANCELLED_EXTERNALLY"
            | "DISPUTED" => "warn",
            "CRITICAL" | "NEEDS_REVIEW" | "UNPAID" => "bad",
            code if code.ends_with("FAILED") || code.ends_with("REFUSED") => "bad",
            _ => "neutral",
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_str() {
            "PORTONE_UNREACHABLE" => formatter.write_str("PortOne unreachable"),
            "PARTIAL_CANCELLED" => formatter.write_str("Partly cancelled"),
            "SIGN_UP" => formatter.write_str("Sign-up"),
            "CANCEL" => formatter.write_str("Refund"),
            code => formatter.write_str(&capitalised(&code.replace('_', " ").to_lowercase())),
        }
    }
}

/// Gives the API's `detail` a capital and a full stop. A field's name or a URL keeps its case.
pub fn sentence(clause: &str) -> String {
    let clause = clause.trim_end_matches('.');
    let first_word = clause.split(' ').next().unwrap_or_default();
    let is_plain = first_word.bytes().all(|byte| byte.is_ascii_lowercase());
    format!("{}.", if is_plain { capitalised(clause) } else { clause.to_owned() })
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(characters)
        .collect()
}
