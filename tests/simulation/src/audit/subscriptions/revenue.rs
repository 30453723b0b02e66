//! I13: the reports of recurring revenue, against what the subscriptions showed.

use hanbeon_contract::responses::{
    InvoiceView, MrrTotals, SubscriptionReport, SubscriptionSummary,
};
use hanbeon_domain::subscription::SubscriptionStatus;
use jiff::civil::Date;

use super::{
    Subscriber,
    pricing::{Terms, next_coupon, starts_period},
    subscribers,
};
use crate::{
    audit::{Findings, demand},
    calendar::month_of,
    views::Views,
    world::World,
};

/// What one commit did to a subscription's MRR. `None` is one that does not count.
struct Change {
    month: Date,
    from: Option<i64>,
    to: Option<i64>,
}

pub fn check_revenue(
    world: &World,
    views: &Views,
    reports: &[SubscriptionReport],
    findings: &mut Findings,
) {
    let subscribers = subscribers(world, views);
    let changes: Vec<_> = subscribers.iter().flat_map(Subscriber::revenue_changes).collect();
    let mut last = MrrTotals::default();
    for report in reports {
        let totals = report.currencies.first().cloned().unwrap_or_default();
        let flow =
            totals.new_mrr + totals.expansion_mrr - totals.contraction_mrr - totals.churned_mrr;
        demand!(
            findings,
            "I13 MRR follows from last month's",
            totals.mrr == last.mrr + flow,
            "{report:?}"
        );
        if world.scenario.varies_invoices() {
            let month = format!("{}-01", report.month).parse().expect("a report names its month");
            let own = MrrTotals { currency: totals.currency.clone(), ..sum(&changes, month) };
            demand!(
                findings,
                "I13 a month's MRR is its changes",
                totals == own,
                "{own:?}: {report:?}"
            );
        }
        last = totals;
    }
    let present: Vec<_> = subscribers.iter().filter_map(Subscriber::revenue).collect();
    let is_equal = (last.mrr, last.active_count) == (present.iter().sum(), present.len());
    demand!(findings, "I13 MRR is the subscriptions'", is_equal, "{present:?}: {last:?}");
}

fn sum(changes: &[Change], month: Date) -> MrrTotals {
    let (mut totals, mut count) = (MrrTotals::default(), 0);
    for change in changes.iter().filter(|change| change.month <= month) {
        let (from, to) = (change.from.unwrap_or(0), change.to.unwrap_or(0));
        totals.mrr += to - from;
        count += isize::from(change.to.is_some()) - isize::from(change.from.is_some());
        match (from, to) {
            _ if change.month < month => {}
            (0, _) => totals.new_mrr += to,
            (_, 0) => totals.churned_mrr += from,
            _ if from < to => totals.expansion_mrr += to - from,
            _ => totals.contraction_mrr += from - to,
        }
    }
    MrrTotals { active_count: count.unsigned_abs(), ..totals }
}

/// `period` is the invoice that began the last paid period. A trial has none.
fn mrr(summary: &SubscriptionSummary, period: Option<&InvoiceView>) -> Option<i64> {
    let coupon = match period {
        Some(invoice) => invoice.coupon_id.as_deref(),
        None => next_coupon(summary).filter(|_| summary.anchor >= summary.current_period_end),
    };
    let terms = Terms::present(summary);
    matches!(summary.status, SubscriptionStatus::Active | SubscriptionStatus::PastDue)
        .then(|| terms.net_price(coupon) / terms.months())
}

impl Subscriber<'_> {
    fn revenue(&self) -> Option<i64> {
        let mut periods = self.paid_invoices().filter(|invoice| starts_period(invoice));
        let is_running =
            |it: &&InvoiceView| Some(it.period_start) == self.summary.current_period_start;
        mrr(self.summary, periods.rfind(is_running))
    }

    fn revenue_changes(&self) -> Vec<Change> {
        let (mut period, mut from, mut changes) = (None, None, Vec::new());
        for moment in self.timeline {
            period = self.paid_at(moment).into_iter().rfind(|it| starts_period(it)).or(period);
            let to = mrr(&moment.summary, period);
            changes.push(Change { month: month_of(moment.decided_at), from, to });
            from = to;
        }
        changes
    }
}
