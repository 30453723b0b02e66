//! A subscription's rows, and what its changes announce.

use std::collections::BTreeMap;

use hanbeon_contract::responses::SubscriptionSummary;
use hanbeon_domain::{
    ids::SubscriptionId,
    incident::Concern,
    policy::{Context, Due},
    refusal::RefusalCode,
    subscription::{Charge, ChargeState, Subscription, SubscriptionStatus},
};
use jiff::Timestamp;

use super::{Part, Record, Stored};
use crate::{
    Deadline, Engine, Result,
    changes::Changes,
    messages::{MovedMoney, Notice},
    table::layout::{HEAD, POINTER, Place, Shelf},
};

const CHARGE: &str = "CHARGE#";
const WALLET: &str = "WALLET";

impl Engine {
    pub(crate) async fn find_subscription(
        &self,
        id: &SubscriptionId,
        deadline: Deadline,
    ) -> Result<Option<Stored<Subscription>>> {
        let rows = self.snapshot(&Place::Subscription(id.clone()), deadline).await?;
        let Some(head) = rows.one(HEAD)? else { return Ok(None) };
        let subscription =
            Subscription { head, charges: rows.all(CHARGE)?, wallet: rows.one(WALLET)? };
        rows.holding(subscription).map(Some)
    }

    pub(crate) async fn load_subscription(
        &self,
        id: &SubscriptionId,
        deadline: Deadline,
    ) -> Result<Stored<Subscription>> {
        let missing = || RefusalCode::SubscriptionNotFound.because(format!("no subscription {id}"));
        Ok(self.find_subscription(id, deadline).await?.ok_or_else(missing)?)
    }
}

impl Record for Subscription {
    fn place(&self) -> Place {
        Place::Subscription(self.id().clone())
    }

    fn parts(&self) -> BTreeMap<String, Part> {
        let listing = Some((Shelf::subscriptions(self.head.status), self.head.created_at));
        let mut parts = BTreeMap::from([(HEAD.to_owned(), Part::new(&self.head, listing))]);
        let charge = |it: &Charge| (format!("{CHARGE}{:06}", it.number), Part::new(it, None));
        parts.extend(self.charges.iter().map(charge));
        parts.extend(self.wallet.iter().map(|wallet| (WALLET.to_owned(), Part::new(wallet, None))));
        parts
    }

    fn due(&self, now: Timestamp) -> Option<Due> {
        self.due(now)
    }

    fn concerns(&self, context: &Context) -> Vec<Concern> {
        self.concerns(context.now)
    }

    fn announce(&self, before: Option<&Self>, changes: &mut Changes) {
        let earlier = before.map_or(&[][..], |before| &before.charges);
        let is_paid =
            |it: &Charge| matches!(it.state, ChargeState::Paid { .. } | ChargeState::NotOwed);
        for charge in &self.charges {
            match earlier.get(charge.number) {
                // Before PortOne hears of the id, so that any news of it finds its way here.
                None => {
                    changes.put(
                        Place::Payment(charge.payment.clone()).row(POINTER),
                        None,
                        self.id(),
                    );
                }
                Some(earlier) if is_paid(charge) && !is_paid(earlier) => {
                    let price = charge.price.clone();
                    changes.moved.push(MovedMoney::charge(&charge.payment, self.id(), price));
                }
                Some(_) => {}
            }
        }
        for detail_type in transitions(before, self) {
            let view = SubscriptionSummary::new(self, changes.context.now);
            changes.publish(detail_type, self.id().as_str(), view.version, &view);
        }
        if let Some(before) = before.filter(|before| before.head.status != self.head.status) {
            // The wallet goes with the cancellation, so the address is the one from before it.
            changes.notify(Notice::of(self), before);
        }
    }
}

/// An import announces nothing: to its customer, nothing has happened.
fn transitions(before: Option<&Subscription>, after: &Subscription) -> Vec<&'static str> {
    use SubscriptionStatus::{Active, Cancelled, Incomplete, PastDue, Trialing};
    let Some(Subscription { head: before, .. }) = before else {
        let starts_trial = after.head.status == Trialing && !after.head.origin.imported;
        return starts_trial.then_some("subscription.activated").into_iter().collect();
    };
    let after = &after.head;
    let status = match (before.status, after.status) {
        (Incomplete, Active) => Some("subscription.activated"),
        (PastDue, Active) => Some("subscription.recovered"),
        (Active | Trialing, Active) if before.term != after.term => Some("subscription.renewed"),
        (Active | Trialing, PastDue) => Some("subscription.past_due"),
        (was, Cancelled) if was != Cancelled => Some("subscription.cancelled"),
        _ => None,
    };
    let plan = (before.plan.id != after.plan.id).then_some("subscription.plan_changed");
    status.into_iter().chain(plan).collect()
}
