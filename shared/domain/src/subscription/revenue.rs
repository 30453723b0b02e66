//! What a subscription adds to the monthly recurring revenue.

use super::{ChargeState, Coupon, Subscription, SubscriptionStatus, Terms, invoice::net_price};
use crate::{money::Money, mrr};

impl Subscription {
    /// The running period's net price for a month, rounded down. `None` unless ACTIVE or PAST_DUE.
    pub fn mrr(&self) -> Option<Money> {
        let paid = self.head.account.period.as_ref();
        let coupon = paid.map_or(self.next_coupon(), |period| period.coupon.as_ref());
        counts(self.head.status).then(|| monthly(&self.terms(), coupon))
    }

    /// For a record from before the journal: the steps that led to [`Self::mrr`], as its charges
    /// tell them. Such a record has no coupon, and has shed no charge.
    pub fn earlier_mrr_changes(&self) -> Vec<mrr::Change> {
        let (head, mut steps) = (&self.head, Vec::new());
        if head.origin.imported && head.origin.status.map_or(!self.is_on_trial(), counts) {
            // Its first charge was booked at the import, on the plan that it came with.
            let terms = self.charges.iter().next().map_or(self.terms(), |first| first.terms());
            steps.push((head.created_at, Some(monthly(&terms, None))));
        }
        for charge in &self.charges {
            if let ChargeState::Paid { at, .. } = charge.state {
                steps.push((at.max(head.created_at), Some(monthly(&charge.terms(), None))));
            }
        }
        steps.sort_by_key(|(at, _)| *at);
        let since = (head.ending.map(|ending| ending.at))
            .or(head.dunning.map(|dunning| dunning.failed_at))
            .unwrap_or(head.created_at);
        steps.push((steps.last().map_or(since, |(at, _)| since.max(*at)), self.mrr()));

        let (mut changes, mut from) = (Vec::new(), None);
        for (at, to) in steps {
            if to != from {
                let (subscription, number) = (head.id.clone(), changes.len());
                let from = std::mem::replace(&mut from, to.clone());
                changes.push(mrr::Change { subscription, revision: 0, number, at, from, to });
            }
        }
        changes
    }

    fn is_on_trial(&self) -> bool {
        self.head.status == SubscriptionStatus::Trialing
    }
}

fn counts(status: SubscriptionStatus) -> bool {
    matches!(status, SubscriptionStatus::Active | SubscriptionStatus::PastDue)
}

fn monthly(terms: &Terms, coupon: Option<&Coupon>) -> Money {
    terms.money(net_price(terms, coupon) / terms.plan.months())
}
