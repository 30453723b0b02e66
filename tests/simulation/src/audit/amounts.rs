//! I1: each refund is for the amount that was asked for, and leaves what had to stay.

use std::collections::BTreeMap;

use hanbeon_domain::payment::{Bearer, Target};
use portone_sim::{Cancellation, Payment};

use super::{Findings, demand};
use crate::{journal::RefundIntent, scenario::order_id, views::Views, world::World};

/// A unit's price is rounded down, and the next unit makes up for it.
const ROUNDING: i64 = 4;

struct Refund<'a> {
    world: &'a World,
    intent: &'a RefundIntent,
    payment: &'a Payment,
    made: &'a Cancellation,
}

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    for intent in world.journal.intents.iter().filter(|_| !world.scenario.lands_overdue) {
        let Some(made) = world.cancellations_of(intent).next() else { continue };
        let payment = world.portone.payment(&order_id(intent.order)).expect("it was refunded");
        let (refund, amount) = (Refund { world, intent, payment, made }, made.amount);
        let is_right = refund.has_its_amount(views);
        demand!(
            findings,
            "I1 the amount is the one asked for",
            is_right,
            "{amount} for {intent:?}"
        );
        let stays = refund.left_after() >= refund.settled_elsewhere_before();
        demand!(findings, "I1 money settled elsewhere stays", stays, "{amount} for {intent:?}");
    }
}

impl Refund<'_> {
    fn has_its_amount(&self, views: &Views) -> bool {
        let order = &self.world.scenario.orders[self.intent.order];
        let price = |(line, count): (usize, i64)| {
            order.lines[line].amount * count / order.lines[line].quantity
        };
        let gross: i64 = self.intent.units(order).into_iter().map(price).sum();
        let is_goodwill = |it: &RefundIntent| {
            it.order == self.intent.order && matches!(it.target, Target::AmountOf { .. })
        };
        let has_goodwill = self.world.journal.intents.iter().any(is_goodwill);
        match self.intent.target {
            // These depend on what was left on their lines, which I10's checks follow.
            Target::Lines { .. } | Target::Units { .. } if has_goodwill => true,
            Target::Remaining { .. } => true,
            Target::Lines { deduction, .. } => self.made.amount == gross - deduction,
            Target::Units { deduction, .. } => {
                (self.made.amount + deduction - gross).abs() <= ROUNDING
            }
            Target::Amount { amount, .. } | Target::AmountOf { amount, .. } => {
                self.made.amount == amount
            }
            Target::All | Target::AllBut { .. } => self.leaves_what_all_should(views),
        }
    }

    /// The two bounds differ only by a settlement whose time the auditor does not know, and by kept
    /// money that a merchant may have given back since.
    fn leaves_what_all_should(&self, views: &Views) -> bool {
        let keeps = matches!(self.intent.target, Target::AllBut { keep_deductions: true, .. });
        let if_kept = |deduction: i64| if keeps { deduction } else { 0 };
        let earlier = || self.earlier().filter_map(|it| self.world.journal.intent_of(&it.reason));
        let kept_earlier = if_kept(earlier().map(RefundIntent::deduction).sum());
        let kept = self.intent.deduction() + kept_earlier;
        let of_a_merchant = |it: &RefundIntent| match it.target {
            Target::AmountOf { amount, bearer: Bearer::Merchant(_), .. } => amount,
            _ => 0,
        };
        let least = kept - kept_earlier.min(earlier().map(of_a_merchant).sum());
        let settled = views.settled_elsewhere(&self.payment.id);
        let most: i64 = settled.map(|it| it.amount + if_kept(it.deduction_amount)).sum();
        (least + self.settled_elsewhere_before()..=kept + most).contains(&self.left_after())
    }

    /// The refunds that were complete when this one reached PortOne.
    fn earlier(&self) -> impl Iterator<Item = &Cancellation> {
        let before = self.payment.cancellations.iter().take_while(|it| it.id != self.made.id);
        before.filter(|it| it.cancelled_at.is_some_and(|at| at <= self.made.requested_at))
    }

    fn left_after(&self) -> i64 {
        self.payment.total - self.earlier().map(|it| it.amount).sum::<i64>() - self.made.amount
    }

    /// What the shop had been told was settled elsewhere, by the time that this refund was sent.
    fn settled_elsewhere_before(&self) -> i64 {
        let journal = &self.world.journal;
        let sent = journal.first_send(&self.made.idempotency_key).expect("it was sent");
        let settled = journal.withdrawals.iter().filter(|it| {
            it.settled_elsewhere
                && it.cancel.payment_key == sent.payment
                && it.answered_at < sent.at
        });
        let by_request: BTreeMap<_, _> =
            settled.map(|it| (&it.cancel.cancel_request_id, it.cancel.amount)).collect();
        by_request.values().sum()
    }
}
