//! I15: a charge that fails through the merchant's fault is postponed, and tried until it works.
//!
//! The customer's status stays as it is, and their retry days stand still. A postponed charge is
//! not open, since no money is moving: the card and the plan can be changed, which may be the cure.

use jiff::{SignedDuration, Timestamp};

use super::{Charge, ChargeKind, ChargeState, Cost, Draft, Subscription, Visit, outcome::Trace};
use crate::{
    gateway::{ErrorKind, GatewayError},
    money::Currency,
    policy::{Context, Policy},
};

const SHORTEST_WAIT: SignedDuration = SignedDuration::from_mins(5);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);
/// A try that may have reached the card processor costs a payment id, and may alert the customer.
const LONGEST_WAIT_AFTER_PROCESSOR: SignedDuration = SignedDuration::from_hours(6);

/// PortOne caps the attempts under one payment id, and does not say at how many.
const ATTEMPTS_PER_ID: u32 = 10;
const ID_IS_USED_UP: &str = "MAX_TRANSACTION_COUNT_REACHED";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MerchantFault {
    pub since: Timestamp,
    /// The latest.
    pub error: GatewayError,
    /// How many attempts in a row PortOne has refused by itself, leaving no payment behind.
    pub refused_attempts: u32,
}

impl MerchantFault {
    /// The same for all charges that one mistake stops. A message can name the charge, so it is left out.
    pub(super) fn cause(&self) -> String {
        let GatewayError { code, pg_code, .. } = &self.error;
        pg_code.as_ref().map_or_else(|| code.clone(), |pg_code| format!("{code} {pg_code}"))
    }
}

impl Charge {
    pub fn postponed_until(&self) -> Option<Timestamp> {
        match self.state {
            ChargeState::Postponed { retry_at, .. } => Some(retry_at),
            _ => None,
        }
    }

    pub(super) fn is_merchants_fault(&self, policy: &Policy) -> bool {
        let answer = self.attempt.as_ref().and_then(|attempt| attempt.error.as_ref());
        let blames_merchant = |error: &GatewayError| {
            error.kind == ErrorKind::Misconfigured || error.code == ID_IS_USED_UP
        };
        answer.into_iter().chain(&self.last_error).any(blames_merchant)
            || self.is_under_minimum(policy)
    }

    /// A processor declines such a price on every card. Only the minimum in KRW is known.
    pub(super) fn is_under_minimum(&self, policy: &Policy) -> bool {
        self.price.currency == Currency::krw() && self.price.amount < policy.minimum_charge
    }

    pub(super) fn refused_attempts(&self) -> u32 {
        self.merchant_fault.as_ref().map_or(0, |fault| fault.refused_attempts)
    }

    /// PortOne refused every attempt by itself, so nothing can ever be paid under this id.
    pub(super) fn left_no_trace(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.number == self.refused_attempts())
    }

    /// Some processors refuse an id that they have seen before.
    pub(super) fn forbid_reuse_of_id(&mut self) {
        if let Some(fault) = &mut self.merchant_fault {
            fault.refused_attempts = 0;
        }
    }

    pub(super) fn record_booking_refusal(&mut self, error: &GatewayError, now: Timestamp) {
        let since = self.merchant_fault.as_ref().map_or(now, |fault| fault.since);
        self.merchant_fault = (error.kind == ErrorKind::Misconfigured).then(|| MerchantFault {
            since,
            error: error.clone(),
            refused_attempts: 0,
        });
    }
}

impl Subscription {
    /// The charge that waits for the merchant to mend something. There is one at most.
    pub fn postponed_charge(&self) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.postponed_until().is_some())
    }

    /// Waits as long again as the fault has lasted, within bounds. Only a new cause is history, so
    /// that weeks of tries neither push real events out nor move the version.
    pub(super) fn postpone(&mut self, number: usize, trace: Trace, now: Timestamp) {
        let charge = &mut self.charges[number];
        let no_answer = || GatewayError::new(ErrorKind::Unknown, "NO_ANSWER", "no reason is known");
        let error = charge.last_error.get_or_insert_with(no_answer).clone();
        let is_portones_own_refusal = trace == Trace::NoPayment
            && error.kind == ErrorKind::Misconfigured
            && error.pg_code.is_none()
            && charge.attempt.as_ref().is_some_and(|attempt| attempt.is_refused());
        let (refused_attempts, longest_wait) = if is_portones_own_refusal {
            (charge.refused_attempts() + 1, LONGEST_WAIT)
        } else {
            (0, LONGEST_WAIT_AFTER_PROCESSOR)
        };
        let earlier = charge.merchant_fault.take();
        let since = earlier.as_ref().map_or(now, |earlier| earlier.since);
        let fault = MerchantFault { since, error, refused_attempts };
        if earlier.is_none_or(|earlier| earlier.cause() != fault.cause()) {
            let detail = format!("{} ({})", charge.payment, fault.error);
            self.head.history.record(now, "CHARGE_POSTPONED").detail(detail);
        }
        let retry_at = now + now.duration_since(since).clamp(SHORTEST_WAIT, longest_wait);
        charge.state = ChargeState::Postponed { at: now, retry_at };
        charge.merchant_fault = Some(fault);
    }

    /// A caller's new request takes its place.
    pub(super) fn withdraw_postponed(&mut self, now: Timestamp) {
        if let Some(number) = self.postponed_charge().map(|charge| charge.number) {
            self.withdraw(number, now);
        }
    }

    /// A new card, or an operator's sync, does not wait for the time.
    pub(super) fn retry_postponed_if_due(&mut self, visit: &Visit, context: &Context) {
        let Some(charge) = self.postponed_charge() else { return };
        let is_due = charge.postponed_until().is_some_and(|time| time <= context.now)
            || charge.card != self.card_for(charge)
            || (visit.is_audit && visit.sent.is_empty());
        if is_due {
            self.retry_postponed(charge.number, context);
        }
    }

    /// Moves the retry days on by the time that a recovery has spent postponed.
    pub(super) fn make_up_for_postponement(&mut self, number: usize, now: Timestamp) {
        if let (ChargeState::Postponed { at, .. }, Some(dunning)) =
            (&self.charges[number].state, &mut self.head.dunning)
        {
            let lost = now.duration_since(*at).max(SignedDuration::ZERO);
            dunning.failed_at += lost;
            dunning.next_retry_at += lost;
        }
    }

    /// The charge is dated and priced anew: a sign-up or an upgrade does not pay for the time in
    /// which the customer went without it.
    fn retry_postponed(&mut self, number: usize, context: &Context) {
        let (old, now) = (self.charges[number].clone(), context.now);
        let card = self.card_for(&old);
        let draft = match self.without_postponed(context).price_again(&old, context) {
            Cost::Invoice(draft) => Draft { card, ..*draft },
            cost => {
                self.retire_id(number, now);
                self.head.history.record(now, "PLAN_CHANGED").detail(old.terms());
                self.adopt_offered_card(card);
                self.change_without_invoice(old.terms(), &cost, now);
                return self.align_charges(now);
            }
        };
        let may_reuse_id = old.left_no_trace()
            && old.refused_attempts() < ATTEMPTS_PER_ID
            && old.card == card
            && draft.invoice.amount() > 0;
        if may_reuse_id {
            self.make_up_for_postponement(number, now);
            let charge = &mut self.charges[number];
            (charge.state, charge.needs_attempt) = (ChargeState::Charging, true);
            (charge.period, charge.price.amount) = (draft.period, draft.invoice.amount());
            (charge.invoice, charge.opened_at, charge.last_error) = (draft.invoice, now, None);
            return;
        }
        self.retire_id(number, now);
        if let Some(fresh) = self.issue(draft, context).charge {
            self.charges[fresh].merchant_fault = old.merchant_fault;
            self.charges[fresh].forbid_reuse_of_id();
        }
        self.align_charges(now);
    }

    fn price_again(&self, old: &Charge, context: &Context) -> Cost {
        let draft = match &old.kind {
            ChargeKind::Upgrade { .. } | ChargeKind::NewTerm => {
                return self.cost_of(&old.terms(), context);
            }
            ChargeKind::Initial => {
                self.draft_first_period(ChargeKind::Initial, old.terms(), 0, context)
            }
            ChargeKind::Extra { extra } => self.draft_extra(extra, context.now),
            kind => self.draft_renewal(kind.clone(), context).expect("a renewal follows a period"),
        };
        Cost::Invoice(Box::new(draft))
    }
}
