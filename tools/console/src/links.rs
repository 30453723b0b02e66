//! Addresses of records. An id stays one segment of the path, whatever it holds.

use hanbeon_domain::incident::SubjectKind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn encoded(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

pub fn payment(key: &str) -> String {
    format!("/console/payments/{}", encoded(key))
}

pub fn cancel(key: &str, id: &str) -> String {
    format!("{}/cancels/{}", payment(key), encoded(id))
}

pub fn subscription(id: &str) -> String {
    format!("/console/subscriptions/{}", encoded(id))
}

pub fn incident(id: &str) -> String {
    format!("/console/incidents/{}", encoded(id))
}

pub fn subject(kind: &SubjectKind, id: &str) -> Option<String> {
    match kind {
        SubjectKind::Payment => Some(payment(id)),
        SubjectKind::Subscription => Some(subscription(id)),
        SubjectKind::Message | SubjectKind::Stack => None,
    }
}
