//! A payment's rows, and what its changes announce.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{CancelView, ExternalCancellationView, PaymentSummary};
use hanbeon_domain::{
    gateway::{Cancellation, CancellationStatus},
    ids::PaymentKey,
    incident::Concern,
    payment::{Cancel, CancelStatus, External, Payment, PaymentStatus},
    policy::{Context, Due},
};
use jiff::Timestamp;
use serde::Serialize;

use super::{Part, Record, Stored};
use crate::{
    Deadline, Engine, Result,
    changes::Changes,
    messages::MovedMoney,
    table::layout::{HEAD, POINTER, Place, Shelf, counter_key},
};

const LINES: &str = "LINES";
/// Followed by the request's gate. Creating this row is the unique-key check.
const CANCEL: &str = "CANCEL#";
const EXTERNAL: &str = "EXTERNAL#";
const ACCOUNT: &str = "ACCOUNT#";

impl Engine {
    /// A payment that was never stored is a blank one.
    pub(crate) async fn load_payment(
        &self,
        key: &PaymentKey,
        deadline: Deadline,
    ) -> Result<Stored<Payment>> {
        let rows = self.snapshot(&Place::Payment(key.clone()), deadline).await?;
        let mut payment =
            rows.one(HEAD)?.map_or_else(|| Payment::new(key.clone()), Payment::from_head);
        payment.registration = rows.one(LINES)?;
        payment.cancels = rows.all(CANCEL)?;
        payment.cancels.sort_by_key(|cancel| cancel.sequence);
        payment.externals = rows.all(EXTERNAL)?;
        payment.externals.sort_by_key(|external| external.cancellation.at);
        payment.accounts = rows.all(ACCOUNT)?.into_iter().collect();
        payment.subscription = rows.one(POINTER)?;
        rows.holding(payment)
    }
}

/// A refund that a row of the list index stands for, with the request that made it, if any.
pub(crate) fn refund_in<'a>(
    payment: &'a Payment,
    sort: &str,
) -> Option<(&'a Cancellation, Option<&'a Cancel>)> {
    if let Some(gate) = sort.strip_prefix(CANCEL) {
        let cancel = payment.cancels.iter().find(|cancel| cancel.gate == gate)?;
        return Some((cancel.cancellation()?, Some(cancel)));
    }
    let id = sort.strip_prefix(EXTERNAL)?;
    let mut outside = payment.externals.iter().map(|external| &external.cancellation);
    Some((outside.find(|seen| seen.id.as_str() == id)?, None))
}

impl Record for Payment {
    fn place(&self) -> Place {
        Place::Payment(self.key().clone())
    }

    fn parts(&self) -> BTreeMap<String, Part> {
        let refund = |made: Option<&Cancellation>| {
            let made = made.filter(|made| made.status == CancellationStatus::Succeeded)?;
            Some((Shelf::refunds(), made.at))
        };
        let first_seen = self.head.history.entries().first().map(|entry| entry.at);
        let since = self.head.ledger.as_ref().map(|ledger| ledger.since).or(first_seen);
        let listing = since.map(|since| (Shelf::payments(self.status()), since));
        let mut parts = BTreeMap::from([(HEAD.to_owned(), Part::new(&self.head, listing))]);
        parts.extend(
            self.registration.iter().map(|order| (LINES.to_owned(), Part::new(order, None))),
        );
        parts.extend(self.cancels.iter().map(|cancel| {
            (format!("{CANCEL}{}", cancel.gate), Part::new(cancel, refund(cancel.cancellation())))
        }));
        parts.extend(self.externals.iter().map(|external| {
            let made = &external.cancellation;
            (format!("{EXTERNAL}{}", made.id), Part::new(external, refund(Some(made))))
        }));
        parts.extend(
            self.accounts
                .iter()
                .map(|account| (format!("{ACCOUNT}{}", account.0), Part::new(&account, None))),
        );
        parts
    }

    fn due(&self, now: Timestamp) -> Option<Due> {
        self.due(now)
    }

    fn concerns(&self, context: &Context) -> Vec<Concern> {
        self.concerns(context)
    }

    fn announce(&self, before: Option<&Self>, changes: &mut Changes) {
        let (key, version) = (self.key().as_str(), self.version());
        if self.is_paid_as_ordered() && before.is_none_or(|before| before.paid().is_none()) {
            changes.publish("payment.paid", key, version, &PaymentSummary::new(self));
        }
        let is_failed = |payment: &Self| payment.status() == PaymentStatus::Failed;
        if is_failed(self) && !before.is_some_and(is_failed) {
            changes.publish("payment.failed", key, version, &PaymentSummary::new(self));
        }
        let known = before.map_or(&[][..], |before| &before.externals);
        for external in self.externals.iter().filter(|external| !known.contains(external)) {
            announce_external(self, external, changes);
        }
        let earlier = before.map_or(&[][..], |before| &before.cancels);
        for cancel in &self.cancels {
            if earlier.get(cancel.sequence).is_none_or(|earlier| earlier.state != cancel.state) {
                announce_cancel(self, cancel, changes);
            }
        }
        count_against_limits(earlier, &self.cancels, changes);
    }
}

fn announce_external(payment: &Payment, external: &External, changes: &mut Changes) {
    #[derive(Serialize)]
    struct Data {
        #[serde(flatten)]
        payment: PaymentSummary,
        cancellation: ExternalCancellationView,
    }
    if external.cancellation.status == CancellationStatus::Succeeded {
        let subject = format!("{}\n{}", payment.key(), external.cancellation.id);
        let data = Data { payment: PaymentSummary::new(payment), cancellation: external.into() };
        changes.publish("payment.cancelled_externally", &subject, payment.version(), &data);
    }
}

fn announce_cancel(payment: &Payment, cancel: &Cancel, changes: &mut Changes) {
    let detail_type = match cancel.status() {
        CancelStatus::Pending => return,
        CancelStatus::Completed => "cancel.completed",
        CancelStatus::Failed => "cancel.failed",
    };
    if cancel.cancellation().is_some() {
        let amount = payment.money(cancel.amount);
        changes.moved.push(MovedMoney::refund(payment.key(), &cancel.id, amount));
    }
    let view = CancelView::new(payment, cancel, changes.context.now);
    changes.publish(detail_type, cancel.id.as_str(), view.version, &view);
}

/// I3: the counters move by the difference between what the requests held and now hold, so no
/// transition can forget to reserve or to release.
fn count_against_limits(before: &[Cancel], after: &[Cancel], changes: &mut Changes) {
    let mut differences = BTreeMap::new();
    for (cancels, sign) in [(before, -1), (after, 1)] {
        for used in cancels.iter().filter_map(Cancel::limit_use) {
            let counter = counter_key(used.merchant, used.currency, used.day);
            *differences.entry(counter).or_insert(0) += sign * used.amount;
        }
    }
    for (counter, amount) in differences.into_iter().filter(|(_, amount)| *amount != 0) {
        changes.add(counter, amount);
    }
}
