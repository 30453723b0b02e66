use hanbeon_contract::responses::CancelView;
use hanbeon_domain::history::Entry;

use crate::language;

pub struct TimelineEntry<'a> {
    pub entry: &'a Entry,
    /// The place of its refund request among the payment's, from 1.
    pub request: Option<usize>,
}

impl TimelineEntry<'_> {
    /// What Hanbeon writes by itself is English, and for operators. The cards beside the timeline
    /// say the same in Korean.
    pub fn detail(&self) -> Option<&str> {
        self.entry
            .detail
            .as_deref()
            .filter(|_| self.entry.caller.is_some() || !language::is_korean())
    }
}

/// A record's history and those of its refund requests as one, newest first.
pub fn merged<'a>(history: &'a [Entry], cancels: &'a [CancelView]) -> Vec<TimelineEntry<'a>> {
    // The payment's REFUNDED says what its request's COMPLETED says.
    let own = history.iter().filter(|entry| entry.event != "REFUNDED");
    let mut items: Vec<_> = own.map(|entry| TimelineEntry { entry, request: None }).collect();
    for (cancel, number) in cancels.iter().zip(1..) {
        items.extend(
            cancel.history.iter().map(|entry| TimelineEntry { entry, request: Some(number) }),
        );
    }
    // Entries of one commit share their time, and must keep their order.
    items.sort_by_key(|item| item.entry.at);
    items.reverse();
    items
}
