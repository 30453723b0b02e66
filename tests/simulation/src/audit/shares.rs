//! I10: each refund is borne by the right merchants, and gives back the right points.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{Allocation, CancelView, PaymentView};
use hanbeon_domain::{
    gateway::CancellationStatus,
    payment::{Bearer, CancelStatus, Target},
};
use portone_sim::Payment;

use super::{Findings, demand};
use crate::{
    journal::{RefundIntent, line_of},
    scenario::{Order, order_id},
    views::Views,
    world::World,
};

/// Each line's price, and each share of a deduction, is rounded.
const ROUNDING: i64 = 6;

type ByMerchant<'a> = BTreeMap<&'a str, i64>;

struct Cart<'a> {
    world: &'a World,
    order: &'a Order,
    books: &'a Payment,
    view: &'a PaymentView,
}

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    for (index, order) in world.scenario.orders.iter().enumerate() {
        let key = order_id(index);
        let books = world.portone.payment(&key).filter(|books| books.was_paid());
        let (Some(books), Some(view)) = (books, views.payments.get(&key)) else { continue };
        let cart = Cart { world, order, books, view };
        cart.check_balances(findings);
        cart.check_points(findings);
        // Past this, R5 can refund the same goods twice, and the payment's own merchant bears that.
        if cart.is_split() && !world.scenario.lands_overdue {
            cart.check_bearers(findings);
        }
    }
}

/// After the final refunds, which the journal does not hold.
pub fn check_balances(world: &World, view: &PaymentView, findings: &mut Findings) {
    let key = &view.summary.payment_key;
    let mut orders = world.scenario.orders.iter().enumerate();
    if let Some((_, order)) = orders.find(|(index, _)| order_id(*index) == *key) {
        let books = world.portone.payment(key).expect("it was paid");
        Cart { world, order, books, view }.check_balances(findings);
    }
}

impl<'a> Cart<'a> {
    fn is_wholly_refunded(&self) -> bool {
        self.books.refunded() == self.books.total
    }

    /// Lines that never came, or came when all had gone back, leave it with the default merchant.
    fn is_split(&self) -> bool {
        let came_too_late = self.view.merchants.iter().all(|it| it.merchant_id == "default");
        !(self.view.items.is_empty() || (came_too_late && self.is_wholly_refunded()))
    }

    fn completed(&self) -> impl Iterator<Item = &'a CancelView> + use<'a> {
        self.view.cancels.iter().filter(|it| it.status == CancelStatus::Completed)
    }

    /// Each refund's cancellation, amount and shares.
    fn refunds(&self) -> impl Iterator<Item = (&'a str, i64, &'a [Allocation])> {
        let ours = self.completed().filter_map(|it| {
            Some((it.cancellation_id.as_deref()?, it.amount, &it.allocations[..]))
        });
        let outside = (self.view.external_cancellations.iter())
            .filter(|it| it.status == CancellationStatus::Succeeded)
            .map(|it| (it.cancellation_id.as_str(), it.amount, &it.allocations[..]));
        ours.chain(outside)
    }

    fn check_balances(&self, findings: &mut Findings) {
        let (key, mut left) = (&self.books.id, ByMerchant::new());
        let own = if self.is_split() { self.order.merchant } else { "default" };
        for (index, line) in self.order.lines.iter().enumerate() {
            let merchant = if self.is_split() { self.order.merchant_of(index) } else { own };
            *left.entry(merchant).or_default() += line.amount;
        }
        for (id, amount, shares) in self.refunds() {
            let sum: i64 = shares.iter().map(|share| share.amount).sum();
            demand!(findings, "I10 the shares add up", sum == amount, "{key} {id}: {shares:?}");
            for share in shares {
                *left.entry(&share.merchant_id).or_default() -= share.amount;
            }
        }
        let is_within = left.iter().all(|(merchant, left)| *left >= 0 || *merchant == own);
        demand!(
            findings,
            "I10 no seller gives back more than it took",
            is_within,
            "{key}: {left:?}"
        );
        let is_zero = !self.is_wholly_refunded() || left.values().all(|left| *left == 0);
        demand!(findings, "I10 a full refund leaves everyone at zero", is_zero, "{key}: {left:?}");
    }

    /// As the shop would count them: from the events, each once.
    fn check_points(&self, findings: &mut Findings) {
        let key = &self.books.id;
        let events =
            self.world.journal.events.iter().filter(|it| it.detail_type == "cancel.completed");
        let details =
            events.map(|it| serde_json::from_str::<serde_json::Value>(&it.detail).expect("JSON"));
        let by_event: BTreeMap<_, _> = details
            .filter(|it| it["data"]["paymentKey"] == **key)
            .map(|it| (it["eventId"].to_string(), it["data"]["pointAmount"].as_i64()))
            .collect();
        let given: i64 = by_event.into_values().flatten().sum();
        let units = |status| -> i64 {
            let cancels = self.view.cancels.iter().filter(|it| it.status == status);
            let gone =
                cancels.filter(|it| status == CancelStatus::Completed || it.settled_elsewhere);
            gone.flat_map(|it| &it.items).map(|item| item.quantity).sum()
        };
        let bought: i64 = self.order.lines.iter().map(|line| line.quantity).sum();
        let (returned, settled) = (units(CancelStatus::Completed), units(CancelStatus::Failed));
        let least = if self.world.scenario.lands_overdue { 0 } else { returned };
        let [least, most] =
            [least, bought.min(returned + settled)].map(|it| it * self.order.points_a_unit);
        let is_once = (least..=most).contains(&given);
        demand!(findings, "I10 each point goes back once", is_once, "{key}: {given} of {most}");
    }

    /// Prices the requests again in the order of their arrival, which is the order that they were
    /// priced in unless one on the lines has failed.
    fn check_bearers(&self, findings: &mut Findings) {
        let intent_of = |cancel: &CancelView| self.world.journal.intent_of(&cancel.reason);
        let has_let_go = |cancel: &CancelView| {
            let names_lines =
                intent_of(cancel).is_some_and(|it| !matches!(it.target, Target::Amount { .. }));
            let endings = ["FAILED", "WITHDRAWN", "SETTLED_ELSEWHERE"];
            names_lines && cancel.history.iter().any(|it| endings.contains(&it.event.as_str()))
        };
        let is_in_order = !self.view.cancels.iter().any(has_let_go);
        let mut stock = Stock::of(self.order);
        let mut expected = BTreeMap::new();
        for cancel in self.completed() {
            let Some(intent) = intent_of(cancel) else { continue };
            let shares = stock.take(intent);
            expected.extend(cancel.cancellation_id.as_deref().map(|id| (id, shares)));
        }
        for (id, amount, shares) in self.refunds().filter(|(id, ..)| !self.may_have_emptied(id)) {
            let own = Some(ByMerchant::from([(self.order.merchant, amount)]));
            let Some(mut expected) = expected.remove(id).unwrap_or(own) else { continue };
            let has_no_stranger =
                shares.iter().all(|it| expected.contains_key(it.merchant_id.as_str()));
            for share in shares {
                *expected.entry(&share.merchant_id).or_default() -= share.amount;
            }
            let is_right = has_no_stranger
                && (!is_in_order || expected.values().all(|off| off.abs() <= ROUNDING));
            demand!(
                findings,
                "I10 the right merchants bear it",
                is_right,
                "{} {id}: {shares:?} is off by {expected:?}",
                self.books.id
            );
        }
    }

    /// Such a refund takes whatever brings everyone to zero, which the balances show.
    fn may_have_emptied(&self, id: &str) -> bool {
        let settled = self.view.summary.settled_elsewhere_amount;
        let made = || self.books.refunds();
        let last = [
            made().max_by_key(|it| it.cancelled_at),
            made().filter(|it| it.external).max_by_key(|it| it.cancelled_at),
        ];
        self.books.refunded() + settled >= self.books.total
            && (settled > 0 || last.into_iter().flatten().any(|it| it.id == id))
    }
}

/// The money and the units that are left on each line.
struct Stock<'a> {
    order: &'a Order,
    money: Vec<i64>,
    units: Vec<i64>,
}

impl<'a> Stock<'a> {
    fn of(order: &'a Order) -> Self {
        let (money, units) = order.lines.iter().map(|line| (line.amount, line.quantity)).unzip();
        Self { order, money, units }
    }

    /// Who should bear how much of the refund. `all` takes whatever is left.
    fn take(&mut self, intent: &RefundIntent) -> Option<ByMerchant<'a>> {
        let order = self.order;
        let units = match &intent.target {
            Target::All | Target::AllBut { .. } => {
                self.money.fill(0);
                self.units.fill(0);
                return None;
            }
            Target::Amount { amount, .. } => return Some([(order.merchant, *amount)].into()),
            Target::AmountOf { amount, bearer, .. } => {
                return Some([(self.take_goodwill(bearer, *amount), *amount)].into());
            }
            Target::Remaining { ids, .. } => {
                ids.iter().map(line_of).map(|line| (line, self.units[line])).collect()
            }
            Target::Lines { .. } | Target::Units { .. } => intent.units(order),
        };
        let mut shares = ByMerchant::new();
        for (line, count) in units {
            let price = self.money[line] * count / self.units[line].max(1);
            self.money[line] -= price;
            self.units[line] -= count;
            *shares.entry(order.merchant_of(line)).or_default() += price;
        }
        let gross = shares.values().sum::<i64>().max(1);
        for (merchant, share) in &mut shares {
            *share -= match intent.deducted_from(order) {
                Some(only) if only == *merchant => intent.deduction(),
                Some(_) => 0,
                None => intent.deduction() * *share / gross,
            };
        }
        Some(shares)
    }

    /// Returns the merchant who bears it. A merchant's goodwill is always taxable here.
    fn take_goodwill(&mut self, bearer: &Bearer, amount: i64) -> &'a str {
        let order = self.order;
        let (merchant, lines): (_, Vec<_>) = match bearer {
            Bearer::Line(id) => (order.merchant_of(line_of(id)), vec![line_of(id)]),
            Bearer::Merchant(id) => {
                let is_its = |&line: &usize| order.merchant_of(line) == id.as_str();
                let its = || (0..order.lines.len()).filter(is_its);
                let merchant = its().next().map_or(order.merchant, |line| order.merchant_of(line));
                (merchant, its().filter(|&line| order.lines[line].tax_free == 0).collect())
            }
        };
        let left = lines.iter().map(|&line| self.money[line]).sum::<i64>().max(amount);
        lines.into_iter().for_each(|line| self.money[line] -= self.money[line] * amount / left);
        merchant
    }
}
