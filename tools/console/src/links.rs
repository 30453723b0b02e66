//! Addresses of records. An id stays one segment of the path, whatever it holds.

use hanbeon_domain::incident::SubjectKind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn encoded(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

/// The address if it is one of the console's, and otherwise the overview's.
pub fn own(address: Option<&str>) -> &str {
    let is_ours =
        |it: &&str| it.starts_with("/console") && it.bytes().all(|byte| byte.is_ascii_graphic());
    address.filter(is_ours).unwrap_or("/console")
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

pub fn customer(id: &str) -> String {
    format!("/console/customers/{}", encoded(id))
}

/// In the query, so that a form can lead there too.
pub fn merchant(id: &str) -> String {
    format!("/console/merchant?id={}", encoded(id))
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
