use hanbeon_contract::responses::CancelView;
use hanbeon_domain::history::Entry;

pub struct Moment<'a> {
    pub entry: &'a Entry,
    /// The place of its refund request among the payment's, from 1.
    pub request: Option<usize>,
}

/// A record's history and those of its refund requests as one, newest first.
pub fn merged<'a>(history: &'a [Entry], cancels: &'a [CancelView]) -> Vec<Moment<'a>> {
    // The payment's REFUNDED says what its request's COMPLETED says.
    let own = history.iter().filter(|entry| entry.event != "REFUNDED");
    let mut moments: Vec<_> = own.map(|entry| Moment { entry, request: None }).collect();
    for (cancel, number) in cancels.iter().zip(1..) {
        moments.extend(cancel.history.iter().map(|entry| Moment { entry, request: Some(number) }));
    }
    // Entries of one commit share their time, and must keep their order.
    moments.sort_by_key(|moment| moment.entry.at);
    moments.reverse();
    moments
}
