//! I11 and I12: the auditor keeps a subscriber's account itself, commit by commit, and compares.

mod cancel_refunds;
mod changes;
mod consent;
mod coupons;
mod credit;
mod extras;
mod payments;
mod status;

use std::{collections::BTreeSet, ops::Range};

use hanbeon_contract::responses::{InvoiceView, SubscriptionSummary};
use hanbeon_domain::subscription::SubscriptionStatus;
use jiff::Timestamp;

pub use self::coupons::check_redemptions;
use self::{cancel_refunds::OwedRefund, consent::Consent};
use super::{Subscriber, pricing::Terms};
use crate::{
    audit::Findings, journal::SubscriptionCall, scenario::SubscriptionRequest, timeline::Moment,
};

struct Account<'a> {
    subscriber: &'a Subscriber<'a>,
    /// Oldest first. A trial is none.
    periods: Vec<PaidPeriod>,
    /// Credits and extras are known by their amounts.
    granted: BTreeSet<i64>,
    recorded_extras: BTreeSet<i64>,
    waiting_extras: BTreeSet<i64>,
    /// Those that waited after each moment so far.
    waiting_extras_at: Vec<BTreeSet<i64>>,
    /// The coupon was redeemed in a renewal's last hour, and so waits for the period after it.
    is_coupon_held: bool,
    /// To the next period.
    consent: Option<Consent>,
    /// A caller has asked for the next period to be charged, by `resume` or `recover`.
    is_asked_to_pay: bool,
    owed_refunds: Vec<OwedRefund>,
    /// What refunds have taken back. An invoice that had reserved it still uses it.
    lost_credit: i64,
}

/// One commit.
pub(super) struct Step<'a> {
    index: usize,
    moment: &'a Moment,
    /// The same as `after` for the first commit.
    pub before: &'a SubscriptionSummary,
    after: &'a SubscriptionSummary,
    /// The call that made it, unless that expected another version and so must have no effect.
    call: Option<&'a SubscriptionCall>,
    paid: Vec<&'a InvoiceView>,
}

#[derive(Debug, Default)]
struct PaidPeriod {
    dates: Range<Timestamp>,
    /// The index of the moment that paid it.
    since: usize,
    coupon: Option<String>,
    /// For the plan, by card or credit.
    taken: i64,
    /// As credit for unused time, less what refunds have taken back.
    given_back: i64,
    /// Prorations under the minimum that have yet to come off any credit.
    waived: i64,
    payments: Vec<PlanPayment>,
}

#[derive(Debug)]
struct PlanPayment {
    id: String,
    /// What its card paid for the plan.
    for_plan: i64,
    /// What PortOne gives back of it for a cancel. It counts from that cancel on.
    refunded_on_cancel: i64,
}

impl Step<'_> {
    fn request(&self) -> Option<SubscriptionRequest> {
        self.call.map(|call| call.request)
    }

    pub(super) fn asks(&self, is_it: impl Fn(SubscriptionRequest) -> bool) -> bool {
        self.request().is_some_and(is_it)
    }

    pub(super) fn becomes(&self, status: SubscriptionStatus) -> bool {
        self.before.status != status && self.after.status == status
    }

    /// The credit that its caller grants. A request's own commit can pay a renewal of 0 that was due.
    fn grant(&self) -> i64 {
        match self.request() {
            Some(SubscriptionRequest::Credit(amount)) => amount,
            _ => 0,
        }
    }

    fn terms_to_renew(&self) -> Terms {
        let asked = self.request().and_then(SubscriptionRequest::change);
        let asked = asked.map(|change| Terms::present(self.before).after(change));
        asked
            .filter(|&terms| terms == Terms::present(self.after))
            .unwrap_or(Terms::upcoming(self.before))
    }

    fn restarts(&self) -> bool {
        self.before.status == SubscriptionStatus::Cancelled
            && self.after.status != self.before.status
    }
}

impl PaidPeriod {
    /// Cut toward zero.
    fn share_left(&self, amount: i64, at: Timestamp) -> i64 {
        let Range { start, end } = self.dates;
        let length = end.as_second() - start.as_second();
        amount * (end.as_second() - at.as_second()).clamp(0, length) / length
    }
}

impl Subscriber<'_> {
    pub(super) fn check_account(&self, findings: &mut Findings) {
        let mut account = Account {
            subscriber: self,
            periods: Vec::new(),
            granted: BTreeSet::new(),
            recorded_extras: BTreeSet::new(),
            waiting_extras: BTreeSet::new(),
            waiting_extras_at: Vec::new(),
            is_coupon_held: false,
            consent: None,
            is_asked_to_pay: false,
            owed_refunds: Vec::new(),
            lost_credit: 0,
        };
        let earlier_findings = findings.0.len();
        for step in self.steps() {
            account.follow(&step, findings);
            // Once the two accounts differ, all that follows would differ too.
            if findings.0.len() > earlier_findings {
                return;
            }
        }
        account.check_nothing_is_lost(findings);
        account.check_caps(findings);
        account.check_refunds_on_cancel(findings);
        self.check_duplicates(findings);
        self.check_renewals_sent(findings);
    }

    pub(super) fn steps(&self) -> impl DoubleEndedIterator<Item = Step<'_>> {
        self.timeline.iter().enumerate().map(|(index, moment)| {
            let before = &self.timeline[index.saturating_sub(1)].summary;
            let call = self.calls().find(|call| {
                call.task == moment.task
                    && call.seen.as_ref().is_none_or(|seen| seen.version == before.version)
            });
            Step { index, moment, before, after: &moment.summary, call, paid: self.paid_at(moment) }
        })
    }
}

impl Account<'_> {
    fn follow(&mut self, step: &Step, findings: &mut Findings) {
        if step.index == 0
            && step.paid.is_empty()
            && step.after.status == SubscriptionStatus::Active
        {
            self.import(step.after);
        }
        self.follow_consent(step, findings);
        self.follow_status(step, findings);
        self.follow_extras(step, findings);
        for invoice in &step.paid {
            self.follow_payment(step, invoice, findings);
        }
        self.follow_coupon(step, findings);
        self.check_pending_change(step, findings);
        let change = self.follow_unpaid_change(step, findings);
        self.follow_cancel(step, findings);
        self.follow_credit(step, change, findings);
    }

    fn import(&mut self, summary: &SubscriptionSummary) {
        let dates = summary.current_period_start.zip(summary.current_period_end);
        let (start, end) = dates.expect("an active subscription has a period");
        self.periods.push(PaidPeriod {
            dates: start..end,
            taken: summary.amount,
            ..PaidPeriod::default()
        });
    }

    /// The calls that can have led to this step.
    fn calls_before(&self, step: &Step) -> impl Iterator<Item = &SubscriptionCall> + use<'_> {
        let at = step.moment.at;
        self.subscriber.calls().filter(move |call| call.began_at <= at)
    }
}
