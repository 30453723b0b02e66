//! What a subscription's changes announce, and the rows outside its record that follow from them.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{InvoiceView, SubscriptionSummary};
use hanbeon_domain::{
    ids::BillingKey,
    incident::Concern,
    policy::{Context, Due},
    subscription::{Charge, ChargeState, Extra, Head, Subscription, SubscriptionStatus},
};
use jiff::Timestamp;

use super::{Effects, journal, notices};
use crate::{
    emergency::MovedMoney,
    outbox,
    ports::Key,
    stored::{
        ChargeRow, Entry, EntryRow, PointerRow, Stored,
        customer::{LinkRow, link_key},
        keys::{
            POINTER, Partition, archived_charge_key, card_partition, entry_key, redemptions_key,
        },
    },
    transaction::Transaction,
};

impl Effects for Subscription {
    fn next_due(&self, now: Timestamp) -> Option<Due> {
        self.due(now)
    }

    fn present_concerns(&self, context: &Context) -> Vec<Concern> {
        self.concerns(context.now)
    }

    fn add_journal_entries(&self, stored: &Stored<Self>, transaction: &mut Transaction) {
        journal::record_mrr(stored, self, transaction);
    }

    fn add_effects(&self, before: Option<&Self>, transaction: &mut Transaction) {
        move_charges(before, self, transaction);
        for charge in &self.charges {
            let earlier = before.and_then(|before| before.charges.get(charge.number));
            if took_money(charge) && !earlier.is_some_and(took_money) {
                announce_payment(self, charge, transaction);
                notices::send_receipt(before, self, charge, transaction);
            }
        }
        let waited: Vec<_> =
            before.iter().flat_map(|it| it.head.account.waiting_extras()).collect();
        for extra in self.head.account.waiting_extras().filter(|extra| !waited.contains(extra)) {
            use_up_key(self, extra, None, transaction);
        }
        count_redemptions(before, self, transaction);
        for detail_type in events(before, self) {
            let Context { policy, now, .. } = transaction.context;
            let view = SubscriptionSummary::with_policy(self, policy, now);
            outbox::publish(transaction, detail_type, self.id().as_str(), view.version, &view);
        }
        notices::tell_customer(before, self, transaction);
    }

    fn add_pointers(&self, stored: &Stored<Self>, transaction: &mut Transaction) {
        let has_pointers = stored.exists() && !stored.predates_journal();
        if !has_pointers {
            transaction.put::<LinkRow>(link_key(&self.head), None, self.id());
        }
        let is_known =
            |key: &BillingKey| has_pointers && stored.record.keys_in_use().any(|it| it == key);
        for key in self.keys_in_use().filter(|key| !is_known(key)) {
            // Each has a key of its own and is never deleted, so no pointer can make a commit fail.
            let sort = format!("{POINTER}#{}#{}", self.id(), transaction.token());
            transaction.put::<PointerRow>(
                Key { partition: card_partition(key), sort },
                None,
                self.id(),
            );
        }
    }
}

/// Gives new charges their pointers, and carries others to the archive or back from it.
fn move_charges(
    before: Option<&Subscription>,
    after: &Subscription,
    transaction: &mut Transaction,
) {
    let first_new = before.map_or(0, |before| before.head.next_charge);
    for charge in &after.charges {
        if charge.number >= first_new {
            // Written before PortOne hears of the id, so that any news of it finds its way here.
            if charge.needs_portone() {
                let pointer = Partition::Payment(charge.payment.clone()).row(POINTER);
                transaction.put::<PointerRow>(pointer, None, after.id());
            }
        } else if before.is_some_and(|before| before.charges.get(charge.number).is_none()) {
            // An archived row is only ever created, so it is at its first version.
            transaction.delete(archived_charge_key(after.id(), &charge.payment), 1);
        }
    }
    for charge in before.iter().flat_map(|before| &before.charges) {
        if after.charges.get(charge.number).is_none() {
            let key = archived_charge_key(after.id(), &charge.payment);
            transaction.put::<ChargeRow>(key, None, charge);
        }
    }
}

fn took_money(charge: &Charge) -> bool {
    matches!(charge.state, ChargeState::Paid { .. } | ChargeState::NotOwed)
}

fn announce_payment(subscription: &Subscription, charge: &Charge, transaction: &mut Transaction) {
    if charge.needs_portone() {
        let moved = MovedMoney::charge(&charge.payment, subscription.id(), charge.price.clone());
        transaction.moved_money.push(moved);
    }
    if charge.state == ChargeState::NotOwed {
        return;
    }
    let (id, version) =
        (subscription.invoice_id(charge.number), subscription.head.history.version());
    outbox::publish(
        transaction,
        "invoice.paid",
        &id,
        version,
        &InvoiceView::new(subscription, charge),
    );
    if let Some(extra) = charge.extra() {
        use_up_key(subscription, extra, Some(charge.number), transaction);
    }
}

fn use_up_key(
    subscription: &Subscription,
    extra: &Extra,
    charge: Option<usize>,
    transaction: &mut Transaction,
) {
    let entry = Entry { digest: extra.digest(), charge };
    transaction.put::<EntryRow>(entry_key(subscription.id(), &extra.key), None, &entry);
}

/// The commit fails if it would pass `maxRedemptions`, which makes that exact under any race.
fn count_redemptions(
    before: Option<&Subscription>,
    after: &Subscription,
    transaction: &mut Transaction,
) {
    let mut differences = BTreeMap::new();
    if let Some(coupon) = after.coupon_taken(before) {
        differences.insert(redemptions_key(&coupon.id), 1);
        if let Some(most) = coupon.max_redemptions {
            transaction.require_at_most(redemptions_key(&coupon.id), most.into());
        }
    }
    if let Some(coupon) = before.and_then(|before| after.coupon_given_back(before)) {
        *differences.entry(redemptions_key(&coupon.id)).or_default() -= 1;
    }
    for (counter, amount) in differences.into_iter().filter(|(_, amount)| *amount != 0) {
        transaction.add(counter, amount);
    }
}

fn events(before: Option<&Subscription>, after: &Subscription) -> Vec<&'static str> {
    let mut events = transitions(before, after);
    events.extend(after.new_notice(before).map(|_| "subscription.renewal_upcoming"));
    events.extend(after.has_lost_billing_key(before).then_some("subscription.billing_key_deleted"));
    events
}

/// An import is none: to its customer, nothing has happened.
fn transitions(before: Option<&Subscription>, after: &Subscription) -> Vec<&'static str> {
    use SubscriptionStatus::{Active, Cancelled, Incomplete, PastDue, Paused, Trialing};
    let Some(Subscription { head: before, .. }) = before else {
        let has_begun = after.head.status != Incomplete && !after.head.origin.imported;
        return has_begun.then_some("subscription.activated").into_iter().collect();
    };
    let after = &after.head;
    let has_renewed = before.term != after.term && before.anchor_since == after.anchor_since;
    let stops = |head: &Head| head.cancel_at_period_end || head.pause.is_some();
    let status = match (before.status, after.status) {
        (Incomplete | Cancelled, Active | Trialing) => Some("subscription.activated"),
        (PastDue, Active) => Some("subscription.recovered"),
        (_, Active | Trialing) if stops(before) && !stops(after) => Some("subscription.resumed"),
        (Trialing, Active) => Some("subscription.renewed"),
        (Active, Active) if has_renewed => Some("subscription.renewed"),
        (Active | Trialing | Paused, PastDue) => Some("subscription.past_due"),
        (Active | Trialing, Paused) => Some("subscription.paused"),
        (was, Cancelled) if was != Cancelled => Some("subscription.cancelled"),
        _ if after.cancel_at_period_end && !before.cancel_at_period_end => {
            Some("subscription.cancel_scheduled")
        }
        _ => None,
    };
    let has_changed = before.plan.id != after.plan.id || before.quantity != after.quantity;
    let is_restart = before.restart != after.restart;
    let plan = (has_changed && !is_restart).then_some("subscription.plan_changed");
    status.into_iter().chain(plan).collect()
}
