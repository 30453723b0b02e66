//! The auditor's own arithmetic for the rules in `docs/subscriptions.md`.

use hanbeon_contract::responses::{InvoiceView, SubscriptionSummary};
use hanbeon_domain::subscription::{LineKind, When};
use jiff::Timestamp;

use crate::{
    calendar::months_after,
    scenario::{
        ChangeForm,
        catalogue::{CouponTerms, Off, PLANS, PlanTerms},
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Terms {
    pub plan: &'static str,
    pub quantity: u32,
}

impl Terms {
    pub fn new(plan: &str, quantity: u32) -> Self {
        Self { plan: PlanTerms::named(plan).id, quantity }
    }

    pub fn of(invoice: &InvoiceView) -> Self {
        Self::new(&invoice.plan_id, invoice.quantity)
    }

    pub fn present(summary: &SubscriptionSummary) -> Self {
        Self::new(&summary.plan_id, summary.quantity)
    }

    pub fn upcoming(summary: &SubscriptionSummary) -> Self {
        let plan = summary.pending_plan_id.as_ref().unwrap_or(&summary.plan_id);
        Self::new(plan, summary.pending_quantity.unwrap_or(summary.quantity))
    }

    pub fn after(self, change: ChangeForm) -> Self {
        Self {
            plan: change.plan.map_or(self.plan, |plan| PLANS[plan].id),
            quantity: change.quantity.unwrap_or(self.quantity),
        }
    }

    pub fn price(self) -> i64 {
        PlanTerms::named(self.plan).price * i64::from(self.quantity)
    }

    pub fn months(self) -> i64 {
        PlanTerms::named(self.plan).months()
    }

    pub fn net_price(self, coupon: Option<&str>) -> i64 {
        let price = self.price();
        match coupon.map(|id| CouponTerms::named(id).off) {
            None => price,
            Some(Off::Percent(percent)) => price - price * i64::from(percent) / 100,
            Some(Off::Amount(amount)) => (price - amount).max(0),
        }
    }

    pub fn timing_of(self, change: ChangeForm) -> When {
        let new = self.after(change);
        let is_upgrade = new.months() == self.months() && new.price() >= self.price();
        change.when.unwrap_or(if is_upgrade { When::Now } else { When::PeriodEnd })
    }

    pub fn starts_period_for(self, new: Self) -> bool {
        new.months() != self.months() || (self.price() == 0 && new.price() > 0)
    }

    /// Whether these dates are one period of the plan, counted from the anchor.
    pub fn spans(self, anchor: Timestamp, start: Timestamp, end: Timestamp) -> bool {
        let date = |month: i64| months_after(anchor, month);
        (0..30).any(|month| date(month) == start && date(month + self.months()) == end)
    }
}

/// The coupon of the next period. One that has run out is shown until its last period is over.
pub fn next_coupon(summary: &SubscriptionSummary) -> Option<&str> {
    summary.coupon_id.as_deref().filter(|_| summary.coupon_periods_left != Some(0))
}

/// The sum of an invoice's lines of one kind.
pub fn total(invoice: &InvoiceView, kind: LineKind) -> i64 {
    invoice.lines.iter().filter(|line| line.kind == kind).map(|line| line.amount).sum()
}

/// A change or an extra can leave the running period as it is.
pub fn starts_period(invoice: &InvoiceView) -> bool {
    invoice.lines.iter().any(|line| line.kind == LineKind::Plan)
}

/// How what is due is covered, other than by the card.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cover {
    /// Negative for a surplus, which becomes credit.
    pub credit: i64,
    pub waived: i64,
}

impl Cover {
    pub fn of(due: i64, balance: i64, minimum: i64) -> Self {
        let balance = balance.max(0);
        if balance >= due {
            Self { credit: due, waived: 0 }
        } else if due < minimum {
            Self { credit: 0, waived: due }
        } else {
            Self { credit: balance.min(due - minimum), waived: 0 }
        }
    }

    pub fn sum(self) -> i64 {
        self.credit + self.waived
    }
}
