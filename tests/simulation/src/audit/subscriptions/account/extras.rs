//! I11: each extra is billed once, or waits, or is reported as unbilled.

use std::{collections::BTreeSet, ops::Range};

use hanbeon_contract::responses::{InvoiceKind, InvoiceView};
use hanbeon_domain::subscription::{ExtraTiming, LineKind, SubscriptionStatus};

use super::{Account, Step};
use crate::{
    audit::{Findings, demand, subscriptions::pricing::total},
    scenario::SubscriptionRequest,
};

impl Account<'_> {
    pub(super) fn follow_extras(&mut self, step: &Step, findings: &mut Findings) {
        if step.restarts() {
            self.waiting_extras.clear();
        }
        for invoice in &step.paid {
            let extras = self.subscriber.extras_on(invoice);
            let is_unused = extras.iter().all(|extra| {
                let is_direct = invoice.kind == InvoiceKind::Extra
                    || step.asks(|it| it.extra() == Some(*extra));
                self.waiting_extras.remove(&extra.amount)
                    || (is_direct && self.recorded_extras.insert(extra.amount))
            });
            let is_asked =
                extras.iter().map(|it| it.amount).sum::<i64>() == total(invoice, LineKind::Extra);
            demand!(findings, "I11 an extra is billed once", is_unused && is_asked, "{invoice:?}");
        }
        let shown = match step.after.status {
            SubscriptionStatus::Cancelled => step.after.unbilled_amount.unwrap_or(0),
            _ => step.after.pending_extras_amount,
        };
        let added = shown - self.waiting_extras.iter().sum::<i64>();
        if added != 0 {
            let is_asked = self
                .calls_before(step)
                .filter_map(|it| it.request.extra())
                .any(|it| it.amount == added);
            let is_new = is_asked && self.recorded_extras.insert(added);
            demand!(
                findings,
                "I11 an extra waits until it is billed",
                is_new,
                "{added} at {}",
                step.moment.at
            );
            self.waiting_extras.insert(added);
        }
        self.waiting_extras_at.push(self.waiting_extras.clone());
    }

    pub(super) fn check_extras_on(
        &self,
        step: &Step,
        invoice: &InvoiceView,
        drawn: &Range<usize>,
        findings: &mut Findings,
    ) {
        let extras = self.subscriber.extras_on(invoice);
        let is_right = match invoice.kind {
            InvoiceKind::SignUp | InvoiceKind::Change => extras.is_empty(),
            InvoiceKind::Extra => matches!(extras[..], [extra] if extra.timing == ExtraTiming::Now),
            InvoiceKind::Renewal => {
                let billed: BTreeSet<_> = extras.iter().map(|extra| extra.amount).collect();
                // Extras too small to charge may wait for more.
                let is_too_small = |waiting: &BTreeSet<i64>| {
                    invoice.amount == 0 && waiting.iter().sum::<i64>() < self.subscriber.minimum()
                };
                let mut earlier = billed.clone();
                earlier.retain(|&amount| {
                    !step.asks(|it| it.extra().is_some_and(|it| it.amount == amount))
                });
                self.waiting_extras_at[drawn.clone()]
                    .iter()
                    .any(|it| *it == billed || *it == earlier || is_too_small(it))
            }
        };
        demand!(findings, "I11 a renewal has the extras that wait", is_right, "{invoice:?}");
    }

    /// A credit or an extra that was answered with 2xx is on the account.
    pub(super) fn check_nothing_is_lost(&self, findings: &mut Findings) {
        for call in self.subscriber.calls() {
            let Some(outcome) = call.outcome.as_ref().filter(|it| it.declined.is_none()) else {
                continue;
            };
            let is_kept = match call.request {
                SubscriptionRequest::Credit(amount) => self.granted.contains(&amount),
                // An open charge may yet be declined.
                SubscriptionRequest::Extra(extra) => {
                    self.recorded_extras.contains(&extra.amount)
                        || (extra.timing == ExtraTiming::Now && outcome.has_open_work)
                }
                _ => true,
            };
            demand!(findings, "I11 what was accepted is kept", is_kept, "{:?}", call.request);
        }
    }
}
