//! Reading PortOne's own books, which show more than its API does.

use portone_sim::{Cancellation, CancellationStatus, Customer, Payment, PortOne};

use crate::scenario::{Record, subscriber_id};

pub fn is_subscriber(customer: &Customer, subscriber: usize) -> bool {
    customer.id == Some(subscriber_id(subscriber))
}

pub fn paid_charges(portone: &PortOne, subscriber: usize) -> impl Iterator<Item = &Payment> {
    portone.payments().filter(move |it| it.was_paid() && is_subscriber(&it.customer, subscriber))
}

/// The cancellations that PortOne made, or is still making, for the request with this reason.
pub fn cancellations_for<'a>(
    portone: &'a PortOne,
    payment: &str,
    reason: &'a str,
) -> impl Iterator<Item = &'a Cancellation> + use<'a> {
    let all = portone.payment(payment).into_iter().flat_map(|payment| &payment.cancellations);
    all.filter(move |it| it.reason.ends_with(reason) && it.status != CancellationStatus::Failed)
}

/// What the outside refunds of a payment were worth beyond what PortOne's API shows. If it counts a
/// promotion in cash, nobody can learn their share of the discount from it.
pub fn hidden_discount(portone: &PortOne, payment: &str) -> i64 {
    let payment = portone.payment(payment).filter(|_| portone.quirks().promotion_counts_cash);
    let refunds = payment.into_iter().flat_map(Payment::refunds);
    refunds.filter(|refund| refund.external).map(|refund| refund.discount).sum()
}

/// Whether an id, or a partition key, names this record or one of a subscription's payments.
pub fn belongs_to(portone: &PortOne, name: &str, record: Record) -> bool {
    let id = name.split_once('#').map_or(name, |(_, id)| id);
    let customer = portone.payment(id).and_then(|payment| payment.customer.id.as_deref());
    customer.unwrap_or(id) == record.id()
}
