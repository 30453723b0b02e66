//! The two ways in: a sign-up, and the import of a subscription that another server runs.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{
    ChargeKind, ChargeState, Effect, Head, Origin, Plan, Subscription, SubscriptionStatus, Term,
    Wallet,
};
use crate::{
    calendar::{Calendar, Period},
    gateway::{Customer, ScheduleBooks, ScheduleStatus},
    history::{Author, History},
    ids::{BillingKey, ScheduleId, SubscriptionId},
    policy::Context,
    refusal::{Refusal, RefusalCode},
    text::sha256_hex,
};

const LONGEST_TRIAL: SignedDuration = SignedDuration::from_hours(10 * 366 * 24);
/// Servers that add a month to the previous date lose up to three days to February.
const MAX_DRIFT: SignedDuration = SignedDuration::from_hours(4 * 24);
/// Other servers charge at an hour of their own on the day.
const SCHEDULE_TOLERANCE: SignedDuration = SignedDuration::from_hours(24);
/// How far ahead another server may have booked the retry of a failed renewal.
const RETRY_HORIZON: SignedDuration = SignedDuration::from_hours(45 * 24);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignUp {
    pub id: SubscriptionId,
    pub billing_key: BillingKey,
    pub customer: Customer,
    pub trial_ends_at: Option<Timestamp>,
    pub author: Author,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub sign_up: SignUp,
    pub status: SubscriptionStatus,
    pub anchor: Timestamp,
    pub period: Period,
    pub schedule: Option<ScheduleId>,
}

impl SignUp {
    fn origin(&self, plan: &Plan, import: Option<&Import>) -> Origin {
        let Customer { id, name, email, phone_number } = &self.customer;
        let mut terms = vec![plan.id.to_string()];
        terms.extend([id, name, email, phone_number].map(String::clone));
        terms.extend(self.trial_ends_at.map(|end| end.to_string()));
        if let Some(Import { anchor, period, schedule, .. }) = import {
            terms.extend([anchor, &period.start, &period.end].map(Timestamp::to_string));
            terms.extend(schedule.as_ref().map(ScheduleId::to_string));
        }
        Origin {
            imported: import.is_some(),
            terms: sha256_hex(&terms.join("\n")),
            card: sha256_hex(self.billing_key.expose()),
        }
    }

    fn blank(&self, plan: &Plan, origin: Origin, now: Timestamp) -> Subscription {
        let head = Head {
            id: self.id.clone(),
            status: SubscriptionStatus::Incomplete,
            customer_id: self.customer.id.clone(),
            plan: plan.clone(),
            pending_plan: None,
            term: None,
            cancel_at_period_end: false,
            dunning: None,
            ending: None,
            created_at: now,
            origin,
            card: 0,
            repair: None,
            history: History::default(),
        };
        let cards = BTreeMap::from([(head.card, self.billing_key.clone())]);
        let wallet = Some(Wallet { customer: self.customer.clone(), cards });
        Subscription { head, charges: Vec::new(), wallet }
    }
}

impl Import {
    /// Where to look for a schedule that the caller did not mention.
    pub fn renewal_window(&self, now: Timestamp) -> Period {
        let (due, is_past_due) =
            (self.unpaid_from(now), self.status == SubscriptionStatus::PastDue);
        let end = if is_past_due { due.max(now) + RETRY_HORIZON } else { due + MAX_DRIFT };
        Period { start: due - MAX_DRIFT, end }
    }

    /// Past due, some servers show the last paid period as the current one, and some the unpaid.
    fn unpaid_from(&self, now: Timestamp) -> Timestamp {
        let shows_unpaid = self.status == SubscriptionStatus::PastDue && now < self.period.end;
        if shows_unpaid { self.period.start } else { self.period.end }
    }

    /// Why a schedule that the caller did not mention would mean two payments for one period.
    fn clash_with(&self, other: &ScheduleBooks, plan: &Plan, now: Timestamp) -> Option<String> {
        let ScheduleBooks { id, time_to_pay, .. } = other;
        let is_the_renewal = other.price == plan.price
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
        let (field, problem) = match self.status {
            SubscriptionStatus::Incomplete | SubscriptionStatus::Cancelled => {
                ("status", "must be ACTIVE, TRIALING or PAST_DUE")
            }
            _ if end <= start => ("currentPeriodEnd", "must be after currentPeriodStart"),
            SubscriptionStatus::PastDue if self.schedule.is_some() => {
                ("scheduleId", "a PAST_DUE subscription has none: revoke it, and Hanbeon retries")
            }
            SubscriptionStatus::Active | SubscriptionStatus::Trialing
                if self.schedule.is_none() && end <= context.now =>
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
        plan: &Plan,
        found: &'a [ScheduleBooks],
        now: Timestamp,
    ) -> Result<Option<&'a ScheduleBooks>, Refusal> {
        let refuse = |detail| Err(RefusalCode::ScheduleMismatch.because(detail));
        let Some(id) = &self.schedule else {
            let clash = found.iter().find_map(|other| self.clash_with(other, plan, now));
            return clash.map_or(Ok(None), refuse);
        };
        let problem = match found.first() {
            None => "is not known to PortOne".to_owned(),
            Some(it) if it.status != ScheduleStatus::Scheduled => {
                "has run or been revoked".to_owned()
            }
            Some(it) if it.billing_key != self.sign_up.billing_key => {
                "is on another billingKey".to_owned()
            }
            Some(it) if it.price != plan.price => {
                format!("charges {}, but plan {} costs {}", it.price, plan.id, plan.price)
            }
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
    pub fn sign_up(
        request: &SignUp,
        plan: &Plan,
        context: &Context,
    ) -> Result<(Self, Effect), Refusal> {
        let now = context.now;
        let mut subscription = request.blank(plan, request.origin(plan, None), now);
        subscription.head.history.record(now, "SIGNED_UP").detail(&plan.id).by(&request.author);
        let Some(end) = request.trial_ends_at else {
            let effect = subscription.charge_first_period(context);
            return Ok((subscription, effect));
        };
        if end <= now || now + LONGEST_TRIAL < end {
            return Err(Refusal::invalid("trialEndsAt", "must be in the next ten years"));
        }
        subscription.head.status = SubscriptionStatus::Trialing;
        subscription.head.term = Some(Term { anchor: end, period: Period { start: now, end } });
        Ok((subscription, Effect::CHANGED))
    }

    /// A repeat is a replay, except that an incomplete subscription tries again, with any card.
    pub fn sign_up_again(
        &mut self,
        request: &SignUp,
        plan: &Plan,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let origin = request.origin(plan, None);
        if self.head.status != SubscriptionStatus::Incomplete
            || origin.terms != self.head.origin.terms
        {
            return self.require_origin(&origin);
        }
        let key = &request.billing_key;
        if let Some(repeat) =
            self.repeat_of(|kind| *kind == ChargeKind::Initial, Some(key), context)
        {
            return Ok(repeat);
        }
        self.require_no_open_charge(context.now)?;
        self.use_card(key);
        self.head.origin = origin;
        self.head.history.record(context.now, "SIGN_UP_RETRIED").by(&request.author);
        Ok(self.charge_first_period(context))
    }

    /// Never charges: a schedule is adopted as it stands, or else booked for the period's end.
    pub fn import(
        request: &Import,
        plan: &Plan,
        schedules: &[ScheduleBooks],
        context: &Context,
    ) -> Result<Self, Refusal> {
        request.check_dates(context)?;
        let schedule = request.check_schedule(plan, schedules, context.now)?;
        let (now, sign_up, period) = (context.now, &request.sign_up, request.period);
        let mut subscription = sign_up.blank(plan, sign_up.origin(plan, Some(request)), now);
        let in_trial = request.status == SubscriptionStatus::Trialing;
        let anchor = if in_trial { period.end } else { request.anchor };
        subscription.head.status = request.status;
        subscription.head.term = Some(Term { anchor, period });
        subscription.head.history.record(now, "IMPORTED").detail(&plan.id).by(&sign_up.author);
        if request.status == SubscriptionStatus::PastDue {
            subscription.start_dunning(request.unpaid_from(now), context);
        }
        if let Some(schedule) = schedule {
            let calendar = Calendar { anchor, zone: &context.policy.zone };
            let next = calendar.next_period(period.end, plan.interval, period.end);
            let charge = subscription.add_charge(ChargeKind::Renewal, plan.clone(), next, context);
            charge.payment = schedule.payment.clone();
            charge.state = ChargeState::Booked { at: now };
            charge.time_to_pay = Some(schedule.time_to_pay);
            charge.schedule = Some(schedule.id.clone());
            charge.needs_attempt = false;
        }
        Ok(subscription)
    }

    pub fn import_again(&self, request: &Import, plan: &Plan) -> Result<Effect, Refusal> {
        self.require_origin(&request.sign_up.origin(plan, Some(request)))
    }

    fn require_origin(&self, origin: &Origin) -> Result<Effect, Refusal> {
        if *origin == self.head.origin {
            return Ok(Effect::REPEAT);
        }
        let detail = format!("subscription {} exists with other content", self.id());
        Err(RefusalCode::SubscriptionAlreadyExists.because(detail))
    }

    fn charge_first_period(&mut self, context: &Context) -> Effect {
        let (plan, now) = (self.head.plan.clone(), context.now);
        let start = now - SignedDuration::from_nanos(now.subsec_nanosecond().into());
        let calendar = Calendar { anchor: start, zone: &context.policy.zone };
        let period = calendar.next_period(start, plan.interval, now);
        Effect::charging(self.add_charge(ChargeKind::Initial, plan, period, context))
    }
}
