//! Taking over a subscription that another server runs.

use jiff::{SignedDuration, Timestamp};

use super::{
    ChargeKind, ChargeState, Draft, Effect, Invoice, Offer, Origin, PeriodAccount, Plan, SignUp,
    Subscription, SubscriptionStatus, Term, Terms, When, invoice::net_price,
};
use crate::{
    calendar::{Calendar, Period},
    gateway::{ScheduleBooks, ScheduleStatus},
    ids::ScheduleId,
    money::Money,
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

/// Servers that add a month to the previous date lose up to three days to February.
const MAX_DRIFT: SignedDuration = SignedDuration::from_hours(4 * 24);
/// Other servers charge at an hour of their own on the day.
const SCHEDULE_TOLERANCE: SignedDuration = SignedDuration::from_hours(24);
/// How far ahead another server may have booked the retry of a failed renewal.
const RETRY_HORIZON: SignedDuration = SignedDuration::from_hours(45 * 24);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub sign_up: SignUp,
    pub status: SubscriptionStatus,
    pub anchor: Timestamp,
    pub period: Period,
    pub schedule: Option<ScheduleId>,
    /// The customer has cancelled already, and must not be charged again.
    pub cancel_at_period_end: bool,
}

impl Import {
    /// Where to look for a schedule that the caller did not mention.
    pub fn renewal_window(&self, now: Timestamp) -> Period {
        let (due, is_past_due) =
            (self.unpaid_from(now), self.status == SubscriptionStatus::PastDue);
        let end = if is_past_due { due.max(now) + RETRY_HORIZON } else { due + MAX_DRIFT };
        Period { start: due - MAX_DRIFT, end }
    }

    /// What can be refused without asking PortOne.
    pub fn check(&self, plan: &Plan) -> Result<(), Refusal> {
        Terms::new(plan, self.sign_up.quantity).check()?;
        if self.schedule.is_some() && self.sign_up.billing_key.is_none() {
            return Err(Refusal::invalid("billingKey", "is required with scheduleId"));
        }
        match self.status {
            SubscriptionStatus::Trialing => Ok(()),
            _ => self.sign_up.require_card_unless_free(plan),
        }
    }

    fn origin(&self, plan: &Plan) -> Origin {
        let times = [self.anchor, self.period.start, self.period.end];
        let mut terms = Vec::from(times.map(|time| time.to_string()));
        terms.extend(self.schedule.as_ref().map(ScheduleId::to_string));
        terms.extend(self.cancel_at_period_end.then(|| "\ncancelAtPeriodEnd".to_owned()));
        Origin { imported: true, status: Some(self.status), ..self.sign_up.origin(plan, terms) }
    }

    /// Past due, some servers show the last paid period as the current one, and some the unpaid.
    fn unpaid_from(&self, now: Timestamp) -> Timestamp {
        let shows_unpaid = self.status == SubscriptionStatus::PastDue && now < self.period.end;
        if shows_unpaid { self.period.start } else { self.period.end }
    }

    /// Why a schedule that the caller did not mention would mean two payments for one period.
    fn clash_with(&self, other: &ScheduleBooks, price: &Money, now: Timestamp) -> Option<String> {
        let ScheduleBooks { id, time_to_pay, .. } = other;
        let is_the_renewal = other.price == *price
            && time_to_pay.duration_since(self.unpaid_from(now)).abs() < SCHEDULE_TOLERANCE;
        match other.status {
            ScheduleStatus::Scheduled | ScheduleStatus::Running => Some(match self.status {
                SubscriptionStatus::PastDue => {
                    format!("status: {id} retries this key at {time_to_pay}; revoke it first")
                }
                _ => format!("scheduleId: is missing, but {id} charges this key at {time_to_pay}"),
            }),
            ScheduleStatus::Succeeded if is_the_renewal => Some(format!(
                "currentPeriodEnd: {id} has renewed it at {time_to_pay}; give the period that it paid for"
            )),
            _ => None,
        }
    }

    fn check_dates(&self, context: &Context) -> Result<(), Refusal> {
        let Period { start, end } = self.period;
        let calendar = Calendar { anchor: self.anchor, zone: &context.policy.zone };
        let (trial_end, will_renew) = (self.sign_up.trial_ends_at, !self.cancel_at_period_end);
        let (field, problem) = match self.status {
            SubscriptionStatus::Incomplete
            | SubscriptionStatus::Paused
            | SubscriptionStatus::Cancelled => ("status", "must be ACTIVE, TRIALING or PAST_DUE"),
            _ if end <= start => ("currentPeriodEnd", "must be after currentPeriodStart"),
            SubscriptionStatus::Trialing if trial_end.is_some_and(|time| time != end) => {
                ("trialEndsAt", "must equal currentPeriodEnd, which is when an imported trial ends")
            }
            SubscriptionStatus::Active | SubscriptionStatus::PastDue
                if trial_end.is_some_and(|time| time > context.now) =>
            {
                ("trialEndsAt", "is still to come, but status is not TRIALING")
            }
            SubscriptionStatus::PastDue if will_renew && self.schedule.is_some() => {
                ("scheduleId", "a PAST_DUE subscription has none: revoke it, and Hanbeon retries")
            }
            SubscriptionStatus::Active | SubscriptionStatus::Trialing
                if will_renew && self.schedule.is_none() && end <= context.now =>
            {
                ("currentPeriodEnd", "is past: give the present period, or import it as PAST_DUE")
            }
            SubscriptionStatus::Active | SubscriptionStatus::PastDue
                if end < self.anchor || calendar.drift(end) > MAX_DRIFT =>
            {
                ("anchor", "currentPeriodEnd is not a whole number of months after it")
            }
            _ => return Ok(()),
        };
        Err(Refusal::invalid(field, problem))
    }

    /// `found` is the named schedule or, if none is named, all on the key in the renewal window.
    fn check_schedule<'a>(
        &self,
        terms: &Terms,
        renewal: &Invoice,
        found: &'a [ScheduleBooks],
        now: Timestamp,
    ) -> Result<Option<&'a ScheduleBooks>, Refusal> {
        let price = terms.money(renewal.amount());
        let coupon = renewal.coupon.as_ref().map(|it| format!(" with coupon {}", it.id));
        let plan = format!("plan {terms}{}", coupon.unwrap_or_default());
        let refuse = |detail| Err(RefusalCode::ScheduleMismatch.because(detail));
        let Some(id) = &self.schedule else {
            let clash = found.iter().find_map(|other| self.clash_with(other, &price, now));
            return clash.map_or(Ok(None), refuse);
        };
        let problem = match found.first() {
            None => "is not known to PortOne".to_owned(),
            Some(it) if Some(&it.billing_key) != self.sign_up.billing_key.as_ref() => {
                "is on another billingKey".to_owned()
            }
            Some(it) if it.status == ScheduleStatus::Revoked && self.cancel_at_period_end => {
                return Ok(None);
            }
            Some(it) if it.status == ScheduleStatus::Revoked => "has been revoked".to_owned(),
            Some(it) if it.status != ScheduleStatus::Scheduled => "has run already".to_owned(),
            Some(it) if it.price != price => {
                format!("charges {}, but {plan} costs {price}", it.price)
            }
            Some(it) if it.tax_free.unwrap_or(0) != renewal.tax_free => {
                let [its, plans] =
                    [it.tax_free.unwrap_or(0), renewal.tax_free].map(|it| terms.money(it));
                format!("has {its} tax-free, but the taxFreeAmount of {plan} is {plans}")
            }
            // The retry of a failed renewal can be on any day.
            Some(it) if self.status == SubscriptionStatus::PastDue => return Ok(Some(it)),
            Some(it)
                if it.time_to_pay.duration_since(self.period.end).abs() >= SCHEDULE_TOLERANCE =>
            {
                format!("runs at {}, a day or more from currentPeriodEnd", it.time_to_pay)
            }
            Some(it) => return Ok(Some(it)),
        };
        refuse(format!("scheduleId: {id} {problem}"))
    }
}

impl Subscription {
    /// Never charges: a schedule is adopted as it stands, or else booked for the period's end.
    /// For a customer who has cancelled, nothing is booked, and an adopted schedule is revoked.
    pub fn import<'a>(
        request: &Import,
        offer: impl Into<Offer<'a>>,
        schedules: &[ScheduleBooks],
        context: &Context,
    ) -> Result<Self, Refusal> {
        let Offer { plan, coupon } = offer.into();
        request.check(plan)?;
        request.check_dates(context)?;
        let (now, sign_up, period) = (context.now, &request.sign_up, request.period);
        let mut subscription = sign_up.incomplete_subscription(plan, request.origin(plan), now);
        subscription.open_account(coupon, context)?;
        let (terms, invoice) = (subscription.terms(), subscription.renewal_invoice());
        let schedule = request.check_schedule(&terms, &invoice, schedules, now)?;
        let in_trial = request.status == SubscriptionStatus::Trialing;
        let anchor = if in_trial { period.end } else { request.anchor };
        subscription.head.status = request.status;
        subscription.head.term = Some(Term { anchor, period });
        subscription.head.history.record(now, "IMPORTED").detail(&terms).by(&sign_up.author);
        if request.status == SubscriptionStatus::Active {
            let (taken, coupon) = (net_price(&terms, coupon), coupon.cloned());
            subscription.head.account.period =
                Some(PeriodAccount { coupon, taken, ..PeriodAccount::default() });
        }
        if request.status == SubscriptionStatus::PastDue {
            subscription.start_dunning(request.unpaid_from(now), context);
        }
        if let Some(schedule) = schedule {
            let calendar = Calendar { anchor, zone: &context.policy.zone };
            let period = calendar.next_period_of(period.end, plan.months(), period.end);
            let (kind, card) = (ChargeKind::Renewal, subscription.head.card);
            let charge =
                subscription.add_charge(Draft { kind, terms, period, invoice, card }, context);
            charge.payment = schedule.payment.clone();
            charge.state = ChargeState::Booked { at: now };
            charge.time_to_pay = Some(schedule.time_to_pay);
            charge.schedule = Some(schedule.id.clone());
            charge.needs_attempt = false;
        }
        if request.cancel_at_period_end {
            subscription.cancel(&When::PeriodEnd.into(), &sign_up.author, now);
            subscription.align_charges(now);
        }
        Ok(subscription)
    }

    pub fn import_again(&self, request: &Import, plan: &Plan) -> Result<Effect, Refusal> {
        self.require_origin(&request.origin(plan))
    }
}
