//! I4: what each subscriber paid, against what they got and what they asked for.

mod account;
mod billing_keys;
mod events;
mod features;
mod invoices;
mod merchant_fault;
mod notices;
mod plans;
mod pricing;
mod renewal;
mod revenue;

use hanbeon_contract::responses::{
    InvoiceKind, InvoiceView, PeriodStatus, PeriodView, SubscriptionSummary,
};
use hanbeon_domain::{
    incident::{IncidentKind, IncidentStatus},
    subscription::{RefundKind, SubscriptionStatus, When},
};
use portone_sim::{Payment, Schedule, ScheduleStatus};

use self::events::{Delivered, delivered};
pub use self::revenue::check_revenue;
use super::{Findings, demand};
use crate::{
    books::{cancellations_for, is_subscriber, paid_charges},
    faults::GREATEST_SKEW,
    journal::SubscriptionCall,
    scenario::{Action, SubscriptionRequest},
    timeline::Moment,
    views::Views,
    world::World,
};

struct Subscriber<'a> {
    world: &'a World,
    views: &'a Views,
    number: usize,
    summary: &'a SubscriptionSummary,
    periods: &'a [PeriodView],
    invoices: &'a [InvoiceView],
    upcoming: Option<&'a InvoiceView>,
    timeline: &'a [Moment],
    paid_events: Vec<Delivered<InvoiceView>>,
}

fn waiting_schedules(world: &World, subscriber: usize) -> impl Iterator<Item = &Schedule> {
    let waiting = world.portone.schedules().filter(|it| it.status == ScheduleStatus::Scheduled);
    waiting.filter(move |it| is_subscriber(&it.charge.customer, subscriber))
}

fn subscribers<'a>(world: &'a World, views: &'a Views) -> Vec<Subscriber<'a>> {
    let all = views.subscriptions.iter().map(|(&number, (view, periods))| {
        let invoicing = &views.invoices[&number];
        Subscriber {
            world,
            views,
            number,
            summary: &view.summary,
            periods,
            invoices: &invoicing.invoices,
            upcoming: invoicing.upcoming.as_ref(),
            timeline: &invoicing.timeline,
            paid_events: delivered(world, "invoice.paid", &view.summary.subscription_id),
        }
    });
    all.collect()
}

pub fn features(world: &World, views: &Views) -> Vec<&'static str> {
    subscribers(world, views).iter().flat_map(Subscriber::features).collect()
}

pub fn check_one_schedule(world: &World, findings: &mut Findings) {
    for subscriber in (0..world.scenario.subscribers).filter(|_| !world.scenario.lands_overdue) {
        let count = waiting_schedules(world, subscriber).count();
        demand!(findings, "I4 never two schedules", count < 2, "subscriber {subscriber}");
    }
}

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    for number in world.sound_subscribers().filter(|it| !views.subscriptions.contains_key(it)) {
        let is_untouched = paid_charges(&world.portone, number).all(|it| it.id.starts_with("old"));
        demand!(findings, "I5 no charge without a subscription", is_untouched, "{number}");
    }
    let subscribers = subscribers(world, views);
    for subscriber in &subscribers {
        subscriber.check_payments(findings);
        subscriber.check_invoices(findings);
        if world.scenario.varies_invoices() {
            subscriber.check_account(findings);
        } else {
            subscriber.check_plans(findings);
        }
        subscriber.check_cancels(findings);
        subscriber.check_blame(findings);
        subscriber.check_notices(findings);
        subscriber.check_billing_keys(findings);
        if !world.scenario.lands_overdue {
            subscriber.check_renewal(findings);
            subscriber.check_causes(findings);
        }
    }
    if world.damaged.is_none() {
        subscribers.iter().for_each(|subscriber| subscriber.check_events(findings));
        account::check_redemptions(&subscribers, views, findings);
    }
}

impl Subscriber<'_> {
    fn paid(&self) -> impl Iterator<Item = &PeriodView> {
        self.periods.iter().filter(|period| period.status == PeriodStatus::Paid)
    }

    fn paid_invoices(&self) -> impl DoubleEndedIterator<Item = &InvoiceView> {
        self.invoices.iter().filter(|invoice| invoices::is_paid(invoice))
    }

    /// The invoices that this commit has paid, earliest period first.
    fn paid_at(&self, moment: &Moment) -> Vec<&InvoiceView> {
        let events = self.paid_events.iter().filter(|event| moment.wrote(&event.id));
        let mut paid: Vec<_> = events.map(|event| &event.data).collect();
        paid.sort_by_key(|invoice| invoice.period_start);
        paid
    }

    fn is_kept(&self, payment: &Payment) -> bool {
        self.paid_invoices().any(|invoice| invoice.payment_id.as_ref() == Some(&payment.id))
    }

    fn minimum(&self) -> i64 {
        self.world.scenario.minimum_charge()
    }

    fn began_without_card(&self) -> bool {
        self.has_asked(|request| request.sign_up().is_some_and(|form| form.card.is_none()))
    }

    fn calls(&self) -> impl Iterator<Item = &SubscriptionCall> {
        self.world.journal.subscription_calls.iter().filter(|call| call.subscriber == self.number)
    }

    fn has_asked(&self, is_it: impl Fn(SubscriptionRequest) -> bool) -> bool {
        self.calls().any(|call| is_it(call.request))
    }

    fn has_step(&self, is_it: impl Fn(&Action) -> bool) -> bool {
        self.world.scenario.has_step(is_it)
    }

    fn is_running(&self) -> bool {
        matches!(self.summary.status, SubscriptionStatus::Active | SubscriptionStatus::Trialing)
    }

    /// Only a processor's error or an operator's review excuses a refund that was not made.
    fn may_fail_to_refund(&self, payment: &str) -> bool {
        self.has_step(|action| matches!(action, Action::ScriptCancel(_)))
            || self.views.incident(IncidentKind::NeedsReview, payment).is_some()
    }

    fn check_payments(&self, findings: &mut Findings) {
        let (portone, journal) = (&self.world.portone, &self.world.journal);
        for payment in paid_charges(portone, self.number) {
            let (id, incident) = (&payment.id, |kind| self.views.incident(kind, &payment.id));
            if self.is_kept(payment) {
                let is_asked = payment.refunds().all(|it| {
                    journal.is_charge_refund(&it.reason)
                        || (self.views.is_refund_on_cancel(id, &it.reason)
                            && self.has_asked(|it| it.refund() != RefundKind::None))
                });
                demand!(findings, "I4 what was owed is kept", is_asked, "{id}");
                continue;
            }
            let is_excused = incident(IncidentKind::RefundFailed) == Some(IncidentStatus::Open)
                && self.may_fail_to_refund(id);
            let is_back = payment.refunded() == payment.total || is_excused;
            demand!(findings, "I4 what bought nothing goes back", is_back, "{id}");
            let is_reported = incident(IncidentKind::PaymentNotOwed).is_some();
            demand!(findings, "I4 what bought nothing is reported", is_reported, "{id}");
        }
        for period in self.paid().filter(|period| period.amount > 0) {
            let is_backed = paid_charges(portone, self.number)
                .any(|it| Some(&it.id) == period.payment_id.as_ref() && it.total == period.amount);
            demand!(findings, "I7 a paid period has its payment", is_backed, "{period:?}");
        }
        for refund in journal.charge_refunds.iter().filter(|_| !self.world.scenario.lands_overdue) {
            let count = cancellations_for(portone, &refund.payment, &refund.reason).count();
            demand!(findings, "I1 goodwill goes back once", count <= 1, "{}", refund.reason);
        }
    }

    /// Nothing taken after a cancel was accepted is kept, unless the cancel may have been undone.
    fn check_cancels(&self, findings: &mut Findings) {
        for call in self.calls().filter(|_| !self.has_asked(SubscriptionRequest::is_restart)) {
            let (Some(when), Some(at)) = (call.request.ending(), call.accepted_at) else {
                continue;
            };
            if when == When::PeriodEnd
                && self.has_asked(|request| request == SubscriptionRequest::Resume)
            {
                continue;
            }
            let is_for_later = |it: &&InvoiceView| match it.kind {
                InvoiceKind::SignUp | InvoiceKind::Renewal => true,
                InvoiceKind::Change => when == When::Now,
                // It buys no time, so one that was opened before the cancel is still owed.
                InvoiceKind::Extra => when == When::Now && it.period_start > at + GREATEST_SKEW,
            };
            // An invoice without a payment is dated by a process's clock.
            let is_later = |it: &&InvoiceView| {
                it.paid_at > Some(if it.payment_id.is_some() { at } else { at + GREATEST_SKEW })
            };
            let kept = self.paid_invoices().filter(is_for_later).find(is_later);
            let is_ending = !self.is_running()
                || (when == When::PeriodEnd && self.summary.cancel_at_period_end);
            demand!(
                findings,
                "I4 a cancel ends the charges",
                kept.is_none() && is_ending,
                "{kept:?}"
            );
        }
    }

    /// No fault of the network or the table makes a customer fail to pay, or pay for nothing.
    /// Nor does a credit, an extra, a coupon or an address that came too late for a renewal.
    fn check_causes(&self, findings: &mut Findings) {
        let id = &self.summary.subscription_id;
        let had_trouble = self.has_step(|action| matches!(action, Action::Trouble { .. }));
        let failed = self.periods.iter().find(|period| period.status == PeriodStatus::Failed);
        demand!(
            findings,
            "I6 a good card never fails",
            had_trouble || self.began_without_card() || failed.is_none(),
            "{failed:?}"
        );
        let has_cause = self.has_step(|action| matches!(action, Action::ConsoleRetry { .. }))
            || self.has_asked(|it| {
                use SubscriptionRequest::{Cancel, CancelNow, MoveTrialEnd, Pause};
                matches!(it, Cancel(_) | CancelNow { .. } | Pause { .. } | MoveTrialEnd(_))
                    || it.change().is_some()
            });
        let is_all_kept = paid_charges(&self.world.portone, self.number).all(|it| self.is_kept(it));
        demand!(findings, "I4 nothing is taken without cause", has_cause || is_all_kept, "{id}");
    }
}
