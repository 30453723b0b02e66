//! What a payment's changes announce, and what they take of the daily limits.

use std::collections::BTreeMap;

use hanbeon_contract::{
    events::CancelledExternally,
    responses::{CancelView, ExternalCancellationView, PaymentSummary},
};
use hanbeon_domain::{
    gateway::CancellationStatus,
    incident::Concern,
    payment::{Cancel, CancelStatus, External, Payment, PaymentStatus},
    policy::{Context, Due},
};
use jiff::Timestamp;

use super::{Effects, journal};
use crate::{
    emergency::MovedMoney,
    outbox,
    stored::{Stored, keys::counter_key},
    transaction::Transaction,
};

impl Effects for Payment {
    fn next_due(&self, now: Timestamp) -> Option<Due> {
        self.due(now)
    }

    fn present_concerns(&self, context: &Context) -> Vec<Concern> {
        self.concerns(context)
    }

    fn add_effects(&self, before: Option<&Self>, transaction: &mut Transaction) {
        let mut announce = |detail_type| {
            let view = PaymentSummary::new(self);
            outbox::publish(transaction, detail_type, self.key().as_str(), view.version, &view);
        };
        if self.is_paid_as_ordered() && before.is_none_or(|before| before.paid().is_none()) {
            announce("payment.paid");
        }
        let is_failed = |payment: &Self| payment.status() == PaymentStatus::Failed;
        if is_failed(self) && !before.is_some_and(is_failed) {
            announce("payment.failed");
        }
        let known = before.map_or(&[][..], |before| &before.externals);
        let state = |it: &External| (it.cancellation.id.clone(), it.cancellation.status);
        let known: Vec<_> = known.iter().map(state).collect();
        for external in self.externals.iter().filter(|it| !known.contains(&state(it))) {
            announce_external(self, external, transaction);
        }
        let earlier = before.map_or(&[][..], |before| &before.cancels);
        for cancel in &self.cancels {
            let has_changed = match earlier.iter().find(|earlier| earlier.id == cancel.id) {
                Some(earlier) => earlier.state != cancel.state,
                // It is new, unless it has only come back from the archive.
                None => cancel.sequence >= before.map_or(0, Self::request_count),
            };
            if has_changed {
                announce_cancel(self, cancel, transaction);
            }
        }
        count_against_limits(earlier, &self.cancels, transaction);
    }

    fn add_journal_entries(&self, stored: &Stored<Self>, transaction: &mut Transaction) {
        journal::record(stored, self, transaction);
    }
}

fn announce_external(payment: &Payment, external: &External, transaction: &mut Transaction) {
    if external.cancellation.status == CancellationStatus::Succeeded {
        let subject = format!("{}\n{}", payment.key(), external.cancellation.id);
        let data = CancelledExternally {
            payment: PaymentSummary::new(payment),
            cancellation: ExternalCancellationView::new(payment, external),
        };
        let detail_type = "payment.cancelled_externally";
        outbox::publish(transaction, detail_type, &subject, payment.version(), &data);
    }
}

fn announce_cancel(payment: &Payment, cancel: &Cancel, transaction: &mut Transaction) {
    let detail_type = match cancel.status() {
        CancelStatus::Pending => return,
        CancelStatus::Completed => "cancel.completed",
        CancelStatus::Failed => "cancel.failed",
    };
    if cancel.cancellation().is_some() {
        let amount = payment.money(cancel.amount);
        transaction.moved_money.push(MovedMoney::refund(payment.key(), &cancel.id, amount));
    }
    let view = CancelView::new(payment, cancel, transaction.context.now);
    outbox::publish(transaction, detail_type, cancel.id.as_str(), view.version, &view);
}

/// I3: each counter moves by the difference between what the requests held and what they now hold.
fn count_against_limits(before: &[Cancel], after: &[Cancel], transaction: &mut Transaction) {
    let mut differences = BTreeMap::new();
    for (cancels, sign) in [(before, -1), (after, 1)] {
        for used in cancels.iter().flat_map(Cancel::limit_uses) {
            let counter = counter_key(used.merchant, used.currency, used.day);
            *differences.entry(counter).or_insert(0) += sign * used.amount;
        }
    }
    for (counter, amount) in differences.into_iter().filter(|(_, amount)| *amount != 0) {
        transaction.add(counter, amount);
    }
}
