//! I7 and I8: once the faults have stopped, the ledger is PortOne's books, and nothing is open.

use hanbeon_contract::responses::PaymentView;
use hanbeon_domain::{
    gateway::CancellationStatus,
    incident::{IncidentKind, IncidentStatus},
    payment::{CancelStatus, PaymentStatus},
};
use portone_sim::Payment;

use super::{Findings, Views, demand};
use crate::world::World;

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    for books in world.portone.payments() {
        match views.payments.get(&books.id) {
            Some(view) => check_entry(books, view, findings),
            None => {
                demand!(findings, "I7 every payment is in the ledger", false, "{}", books.id);
            }
        }
    }
    demand!(findings, "I8 no work is left", views.work.is_empty(), "{:?}", views.work);
    for incident in views.incidents.iter().filter(|it| it.status == IncidentStatus::Open) {
        use IncidentKind::*;
        let may_last = match incident.kind {
            GatewayUnconfirmed | RefundFailed | RenewalNotBooked | PaymentNotOwed | AuditRepair => {
                true
            }
            RefundedTwice => world.scenario.lands_overdue,
            _ => false,
        };
        demand!(findings, "I8 an incident ends with its cause", may_last, "{}", incident.detail);
    }
}

fn check_entry(books: &Payment, view: &PaymentView, findings: &mut Findings) {
    let status = match books.status {
        portone_sim::PaymentStatus::Paid => PaymentStatus::Paid,
        portone_sim::PaymentStatus::Failed => PaymentStatus::Failed,
        portone_sim::PaymentStatus::PartialCancelled => PaymentStatus::PartialCancelled,
        portone_sim::PaymentStatus::Cancelled => PaymentStatus::Cancelled,
        _ => PaymentStatus::AwaitingPayment,
    };
    let left = if books.was_paid() { books.total - books.refunded() } else { 0 };
    let (entry, key) = (&view.summary, &books.id);
    let shown =
        (entry.status, entry.total_amount, entry.cancelled_amount, entry.cancellable_amount);
    let real = (status, books.total, books.refunded(), left);
    demand!(
        findings,
        "I7 the ledger equals the books",
        shown == real,
        "{key}: {shown:?}, not {real:?}"
    );

    let ours = view.cancels.iter().filter_map(|cancel| cancel.cancellation_id.as_ref());
    let outside = (view.external_cancellations.iter())
        .filter(|it| it.status != CancellationStatus::Failed)
        .map(|it| &it.cancellation_id);
    let mut listed: Vec<_> = ours.chain(outside).collect();
    listed.sort();
    let is_complete = listed.iter().copied().eq(books.refunds().map(|refund| &refund.id));
    demand!(findings, "I7 each refund is listed once", is_complete, "{key}: {listed:?}");

    let open = view.cancels.iter().find(|cancel| cancel.status == CancelStatus::Pending);
    demand!(
        findings,
        "I8 every request ends",
        open.is_none(),
        "{key}: {:?}",
        open.map(|it| it.pending_reason)
    );
}
