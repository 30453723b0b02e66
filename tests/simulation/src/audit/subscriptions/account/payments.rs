//! Each paid invoice is priced again, from the account as it stood when the invoice was drawn.

use std::ops::Range;

use hanbeon_contract::responses::{InvoiceKind, InvoiceView};
use hanbeon_domain::subscription::LineKind;
use jiff::SignedDuration;

use super::{Account, PaidPeriod, PlanPayment, Step};
use crate::{
    audit::{
        Findings, demand,
        subscriptions::pricing::{Cover, Terms, next_coupon, total},
    },
    dice::{HOUR, SECOND},
    faults::GREATEST_SKEW,
    scenario::{
        Action, SubscriptionRequest,
        catalogue::{COUPONS, PLANS},
    },
    timeline::has_pause,
};

/// Longer than any scenario's faults hold up a revoke, so a change this early reaches the booking.
const TIME_TO_REBOOK: SignedDuration = SignedDuration::from_hours(48);

impl Account<'_> {
    pub(super) fn follow_payment(
        &mut self,
        step: &Step,
        invoice: &InvoiceView,
        findings: &mut Findings,
    ) {
        let (terms, drawn) = (Terms::of(invoice), self.moments_of_drawing(step, invoice));
        let starts_period = match invoice.kind {
            InvoiceKind::Change => Terms::present(step.before).starts_period_for(terms),
            kind => kind != InvoiceKind::Extra,
        };
        let coupon = invoice.coupon_id.as_deref();
        let (price, net_price) =
            if starts_period { (terms.price(), terms.net_price(coupon)) } else { (0, 0) };
        let (proration, extras) =
            (total(invoice, LineKind::Proration), total(invoice, LineKind::Extra));
        let is_priced = total(invoice, LineKind::Plan) == price
            && (proration == 0 || invoice.kind == InvoiceKind::Change);
        demand!(findings, "I11 an invoice has its plan's price", is_priced, "{invoice:?}");
        let cover = Cover {
            credit: -total(invoice, LineKind::Credit),
            waived: net_price - price - total(invoice, LineKind::Discount),
        };
        let due = net_price + proration + extras;
        let with_grant = step.before.credit_balance + step.grant();
        let is_covered = self.may_cover(invoice, due, cover, &drawn)
            || (step.grant() > 0 && Cover::of(due, with_grant, self.subscriber.minimum()) == cover);
        demand!(findings, "I11 an invoice has its discount and credit", is_covered, "{invoice:?}");
        self.check_extras_on(step, invoice, &drawn, findings);

        if invoice.kind == InvoiceKind::Change {
            self.follow_paid_change(step, invoice, findings);
        }
        if starts_period {
            self.check_new_period(step, invoice, &drawn, findings);
            if invoice.kind == InvoiceKind::Renewal {
                self.check_renewal_was_due(step, invoice, findings);
                self.check_consent_to(step, invoice, findings);
            }
            (self.consent, self.is_asked_to_pay) = (None, false);
            self.periods.push(PaidPeriod {
                dates: invoice.period_start..invoice.period_end,
                since: step.index,
                coupon: invoice.coupon_id.clone(),
                ..PaidPeriod::default()
            });
        }
        if let Some(period) = self.periods.last_mut().filter(|_| invoice.kind != InvoiceKind::Extra)
        {
            period.taken += (net_price + proration.max(0) - cover.waived).max(0);
            let for_plan = (invoice.amount - extras).max(0);
            let payment = |id| PlanPayment { id, for_plan, refunded_on_cancel: 0 };
            period.payments.extend(invoice.payment_id.clone().map(payment));
        }
    }

    /// The indexes of the moments whose account the invoice may have been drawn from.
    fn moments_of_drawing(&self, step: &Step, invoice: &InvoiceView) -> Range<usize> {
        let subscriber = self.subscriber;
        // The console can run a schedule that was revoked long ago, and a damaged record revokes none.
        let may_be_old = subscriber
            .has_step(|it| matches!(it, Action::ConsoleRetry { .. } | Action::Damage { .. }));
        let from = match invoice.kind {
            InvoiceKind::Renewal if !may_be_old => Some(invoice.period_start - TIME_TO_REBOOK),
            InvoiceKind::Renewal | InvoiceKind::SignUp => None,
            InvoiceKind::Change | InvoiceKind::Extra => self.first_asked_at(step, invoice),
        };
        let earlier = &subscriber.timeline[..step.index];
        let first = earlier.iter().rposition(|moment| Some(moment.at) < from).unwrap_or(0);
        // An extra does not wait for a period, so one may be paid while it is open.
        let period = self.periods.last().filter(|_| invoice.kind != InvoiceKind::Extra);
        first.max(period.map_or(0, |period| period.since)).min(step.index.saturating_sub(1))
            ..step.index.max(1)
    }

    /// Whether a balance that was free at one of these moments gives this cover.
    fn may_cover(
        &self,
        invoice: &InvoiceView,
        due: i64,
        cover: Cover,
        drawn: &Range<usize>,
    ) -> bool {
        let moments = &self.subscriber.timeline[drawn.clone()];
        let credit_on = |other: &InvoiceView| (-total(other, LineKind::Credit)).max(0);
        let others =
            || self.subscriber.invoices.iter().filter(|it| it.invoice_id != invoice.invoice_id);
        let booked_credit = |id: &Option<String>| {
            let booked = others().find(|it| id.is_some() && it.payment_id == *id);
            booked.filter(|_| invoice.kind != InvoiceKind::Renewal).map_or(0, credit_on)
        };
        let free = moments
            .iter()
            .map(|it| it.summary.credit_balance - booked_credit(&it.summary.scheduled_payment_id));
        let (least, most) = (free.clone().min().unwrap_or(0), free.max().unwrap_or(0));
        // What an open charge or a revoke holds is not shown.
        let is_rival = |other: &&InvoiceView| {
            (other.kind != InvoiceKind::Renewal || invoice.kind != InvoiceKind::Renewal)
                && other.paid_at.is_none_or(|at| at + HOUR * 8 > moments[0].at)
        };
        let least = least - others().filter(is_rival).map(credit_on).sum::<i64>();
        let balances = [least, most, cover.credit.min(most).max(least)];
        balances.iter().any(|&it| Cover::of(due, it, self.subscriber.minimum()) == cover)
    }

    fn check_renewal_was_due(&self, step: &Step, invoice: &InvoiceView, findings: &mut Findings) {
        let before = step.before;
        let is_after_pause =
            before.resume_at.is_some_and(|end| end < invoice.period_start + SECOND);
        let may_keep = !has_pause(before) || is_after_pause || self.is_asked_to_pay;
        demand!(findings, "nothing is charged while paused", may_keep, "{invoice:?}");
        demand!(
            findings,
            "I4 a cancel ends the charges",
            !before.cancel_at_period_end,
            "{invoice:?}"
        );
    }

    fn check_new_period(
        &self,
        step: &Step,
        invoice: &InvoiceView,
        drawn: &Range<usize>,
        findings: &mut Findings,
    ) {
        let (terms, coupon) = (Terms::of(invoice), invoice.coupon_id.as_deref());
        let had_coupon = self.subscriber.timeline[drawn.start..=step.index]
            .iter()
            .any(|moment| next_coupon(&moment.summary) == coupon);
        let is_set_now =
            step.asks(|it| it.coupon().is_some_and(|it| Some(COUPONS[it].id) == coupon));
        let has_coupon = had_coupon || is_set_now || terms.price() == 0;
        let is_owed = match invoice.kind {
            InvoiceKind::SignUp => {
                self.calls_before(step).filter_map(|it| it.request.sign_up()).any(|form| {
                    terms == Terms { plan: PLANS[form.plan].id, quantity: form.quantity }
                        && (form.coupon.map(|it| COUPONS[it].id) == coupon || terms.price() == 0)
                })
            }
            InvoiceKind::Renewal => has_coupon && terms == step.terms_to_renew(),
            _ => has_coupon,
        };
        let is_granted = terms == Terms::present(step.after) || step.paid.len() > 1;
        demand!(
            findings,
            "I11 a period has the terms and coupon that stand",
            is_owed && is_granted,
            "{invoice:?}"
        );

        let (start, end) = (invoice.period_start, invoice.period_end);
        let keeps_anchor = invoice.kind == InvoiceKind::Renewal
            && !has_pause(step.before)
            && !step.asks(|it| matches!(it, SubscriptionRequest::MoveTrialEnd(_)));
        let anchor = if keeps_anchor { step.before.anchor } else { Some(start) };
        let is_whole = anchor.is_some_and(|anchor| terms.spans(anchor, start, end))
            && (anchor == step.after.anchor || step.paid.len() > 1);
        demand!(findings, "I4 a period has its plan's dates", is_whole, "{invoice:?}");
        // One process can pause a subscription, and another with a slower clock resume it.
        let start = if keeps_anchor { start } else { start + GREATEST_SKEW * 2 + SECOND };
        let is_new = match invoice.kind {
            InvoiceKind::Change => true,
            InvoiceKind::SignUp => {
                step.index == 0 || step.before.current_period_end.is_none() || step.restarts()
            }
            _ => self.periods.last().is_none_or(|last| last.dates.end <= start),
        };
        demand!(findings, "I4 a period is paid once", is_new, "{invoice:?}");
    }
}
