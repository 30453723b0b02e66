//! One subscription, its account, and those of its charges that still matter.
//!
//! Commands only change what is wanted. [`Subscription::next_step`] compares that with the
//! charges and names the call that brings them closer, whoever is advancing the record.

mod account;
mod billing;
mod cancel_refund;
mod cancellation;
mod card;
mod charge;
mod commands;
mod concerns;
mod consent;
mod contacts;
mod coupon;
mod dunning;
mod entries;
mod import;
mod invoice;
mod key_deletion;
mod merchant_fault;
mod notice;
mod outcome;
mod pause;
mod plan_change;
mod released;
mod restart;
mod revenue;
mod shedding;
mod sign_up;
mod steps;
mod terms;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::BTreeMap;

pub use account::{Account, Held, PeriodAccount, PlanPayment, Refunds};
pub use billing::{Draft, Upcoming};
pub use cancel_refund::{CancelRefund, RefundKind};
pub use cancellation::{CancelOptions, CancelQuote, Cancellation, EndCause, Ending};
pub use card::{CardFacts, OfferedCard};
pub use charge::{Charge, ChargeFailure, ChargeKind, ChargeState};
pub use commands::{Command, Effect, When};
pub use consent::Consent;
pub use contacts::Contacts;
pub use coupon::{Coupon, Discount, Redemption};
pub use dunning::{Dunning, RenewalHealth, Tally};
pub use entries::{Credit, EntryKey, Extra, ExtraTiming};
pub use import::Import;
pub use invoice::{Invoice, Line, LineKind};
use jiff::Timestamp;
pub use key_deletion::{KeyDeletion, KeyFate};
pub use merchant_fault::MerchantFault;
pub use notice::{NoticeReason, RenewalNotice};
pub use outcome::{AbsentPayment, Owed};
pub use pause::Pause;
pub use plan_change::{Change, Cost, Quote};
pub use restart::{Restart, Restarted};
use serde::{Deserialize, Serialize};
pub use shedding::Charges;
pub use sign_up::{Offer, SignUp};
pub use steps::{Call, Inquiry, ScheduleSearch, Step, Visit};
pub use terms::{MAX_SEATS, Plan, Terms};
use utoipa::ToSchema;

pub use crate::deprecated::subscription::*;
use crate::{
    calendar::Period,
    gateway::Customer,
    history::History,
    ids::{BillingKey, PaymentKey, PlanId, SubscriptionId},
    payment::CancelStatus,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subscription {
    pub head: Head,
    pub charges: Charges,
    /// Kept only while something may still be charged, or a key is to be deleted.
    pub wallet: Option<Wallet>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    pub id: SubscriptionId,
    pub status: SubscriptionStatus,
    pub customer_id: String,
    pub plan: Plan,
    pub quantity: u32,
    /// These take over with the next period.
    pub pending_plan: Option<Plan>,
    pub pending_quantity: Option<u32>,
    /// The change that was waiting when this period's latest one was asked for, and that it replaces.
    pub dropped_plan: Option<PlanId>,
    pub dropped_quantity: Option<u32>,
    /// Absent until the first period has begun.
    pub term: Option<Term>,
    pub cancel_at_period_end: bool,
    pub cancel_options: CancelOptions,
    pub pause: Option<Pause>,
    /// The `trialEndsAt` that was last asked for, which can be earlier than the end that it gave.
    pub trial_moved_to: Option<Timestamp>,
    pub dunning: Option<Dunning>,
    pub ending: Option<Ending>,
    pub created_at: Timestamp,
    pub origin: Origin,
    pub restart: Option<Restarted>,
    pub account: Account,
    /// The stack's setting when it was last advanced, so that the record alone says what it owes.
    pub requires_consent: bool,
    pub consent: Option<Consent>,
    /// The last that was given of the next renewal.
    pub notice: Option<RenewalNotice>,
    /// The stack's setting when it last had a request or a notice to give, so that any commit can
    /// tell when the next notice is due.
    pub notice_days: u16,
    /// The number that the next charge gets.
    pub next_charge: usize,
    /// The first charge that was priced since the plan, the quantity or the period last changed.
    pub terms_since: usize,
    /// The first charge that was dated from the present anchor.
    pub anchor_since: usize,
    /// The first charge that has the customer's present contacts.
    pub contacts_since: usize,
    /// The wallet's card that new charges use.
    pub card: u32,
    /// A trial or a free plan has begun without one, and has not been given one since.
    pub is_cardless: bool,
    /// Absent until PortOne has been asked about that card.
    pub card_facts: Option<CardFacts>,
    pub offered_card: Option<OfferedCard>,
    /// The last card that is known to be deleted at PortOne.
    pub deleted_card: Option<u32>,
    pub key_deletions: Vec<KeyDeletion>,
    /// The latest.
    pub repair: Option<Repair>,
    /// Kept so that a later repair does not close their incidents.
    pub earlier_repairs: Vec<Repair>,
    pub history: History,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SubscriptionStatus {
    Incomplete,
    Trialing,
    Active,
    PastDue,
    Cancelled,
    Paused,
}

impl SubscriptionStatus {
    pub const ALL: [Self; 6] = [
        Self::Incomplete,
        Self::Trialing,
        Self::Active,
        Self::PastDue,
        Self::Paused,
        Self::Cancelled,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Incomplete => "INCOMPLETE",
            Self::Trialing => "TRIALING",
            Self::Active => "ACTIVE",
            Self::PastDue => "PAST_DUE",
            Self::Cancelled => "CANCELLED",
            Self::Paused => "PAUSED",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub anchor: Timestamp,
    /// The last one that was paid for, or the trial.
    pub period: Period,
}

/// The request that created it, hashed, so that a repeat is recognised even after the billing key
/// and the contacts have been deleted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub imported: bool,
    pub terms: String,
    pub card: String,
    /// The status that an import gave. A record of schema 1 does not say.
    pub status: Option<SubscriptionStatus>,
}

/// Something that was changed at PortOne behind Hanbeon's back, and has been put right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repair {
    pub at: Timestamp,
    pub found: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wallet {
    pub customer: Customer,
    /// The present card, an offered one, and any that an open attempt was frozen with.
    pub cards: BTreeMap<u32, BillingKey>,
}

impl Subscription {
    pub fn id(&self) -> &SubscriptionId {
        &self.head.id
    }

    /// The booked renewal.
    pub fn booking(&self) -> Option<&Charge> {
        self.charges.iter().find(|charge| matches!(charge.state, ChargeState::Booked { .. }))
    }

    pub fn charge_of(&self, payment: &PaymentKey) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.payment == *payment)
    }

    /// The charge that may be taking money right now. No other is opened meanwhile (I6).
    pub fn open_charge(&self, now: Timestamp) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.is_open(now))
    }

    /// Whether a charge, a booking, a revoke or a part of its cancel has still to be finished.
    pub fn has_open_work(&self, now: Timestamp) -> bool {
        self.charges.iter().any(|charge| charge.is_unfinished(now))
            || self.wants_booking_now(now)
            || self.refund_status().is_some_and(|status| status != CancelStatus::Completed)
            || (self.head.ending.is_some() && self.is_to_be_deleted(self.head.card))
    }

    /// The plan that the next period is on.
    pub fn next_plan(&self) -> &Plan {
        self.head.pending_plan.as_ref().unwrap_or(&self.head.plan)
    }

    pub fn terms(&self) -> Terms {
        Terms::new(&self.head.plan, self.head.quantity)
    }

    pub fn next_terms(&self) -> Terms {
        Terms::new(self.next_plan(), self.head.pending_quantity.unwrap_or(self.head.quantity))
    }

    /// Of the present terms, under the coupon that the running period was paid with.
    pub fn net_price(&self) -> i64 {
        let coupon = self.head.account.period.as_ref().and_then(|paid| paid.coupon.as_ref());
        invoice::net_price(&self.terms(), coupon)
    }

    pub fn billing_key(&self) -> Option<&BillingKey> {
        self.key_of(self.head.card)
    }

    fn will_renew(&self) -> bool {
        (self.is_running() || self.head.status == SubscriptionStatus::PastDue)
            && !self.head.cancel_at_period_end
            && self.head.pause.is_none()
    }

    /// When Hanbeon will next charge for a period without being asked.
    fn next_charge_at(&self) -> Option<Timestamp> {
        match (self.head.pause, self.head.dunning) {
            (Some(pause), _) => pause.resume_at,
            (_, Some(dunning)) => Some(dunning.next_retry_at),
            _ => self.paid_until().filter(|_| self.will_renew()),
        }
    }

    fn is_running(&self) -> bool {
        matches!(self.head.status, SubscriptionStatus::Active | SubscriptionStatus::Trialing)
    }

    fn has_time_left(&self, now: Timestamp) -> bool {
        self.is_running() && self.head.term.is_some_and(|term| now < term.period.end)
    }

    fn paid_until(&self) -> Option<Timestamp> {
        let unpaid_from = self.head.dunning.map(|dunning| dunning.unpaid_from);
        unpaid_from.or(self.head.term.map(|term| term.period.end))
    }

    /// I4: whether the customer would get anything for this charge, were it paid now. Money is
    /// kept only then, so the first payment for a period claims it and any other goes back.
    fn is_owed(&self, charge: &Charge, now: Timestamp) -> bool {
        let head = &self.head;
        let buys_something = match &charge.kind {
            ChargeKind::Initial => {
                head.status == SubscriptionStatus::Incomplete
                    && charge.is_for(&head.plan, head.quantity)
                    && charge.number >= head.anchor_since
            }
            ChargeKind::Upgrade { from } => {
                head.status == SubscriptionStatus::Active
                    && head.plan.id == *from
                    && charge.number >= head.terms_since
                    && head.term.is_some_and(|term| term.period.end == charge.period.end)
                    && now < charge.period.end
            }
            ChargeKind::NewTerm => {
                charge.number >= head.terms_since
                    && self.has_time_left(now)
                    && now < charge.period.end
            }
            ChargeKind::Resumption { .. } if self.is_paused() => {
                self.is_for_next_period(charge) && now < charge.period.end
            }
            ChargeKind::Renewal | ChargeKind::Recovery { .. } | ChargeKind::Resumption { .. } => {
                self.will_renew() && self.is_for_next_period(charge)
            }
            // Once it has failed its key is free again, and may have been paid under another id.
            ChargeKind::Extra { .. } => return charge.may_be_paid(),
        };
        buys_something && self.has_all_it_uses(charge)
    }

    fn is_for_next_period(&self, charge: &Charge) -> bool {
        let head = &self.head;
        // One that is asked for can be dated a fraction of a second before the pause began.
        let is_unpaid =
            self.is_paused() || self.paid_until().is_some_and(|until| until <= charge.period.start);
        charge.is_for(self.next_plan(), head.pending_quantity.unwrap_or(head.quantity))
            && charge.number >= head.anchor_since
            && is_unpaid
            && self.has_consent_for(charge)
    }

    /// Whether Hanbeon would still ask for this charge. A booking follows the upcoming invoice and
    /// the contacts for as long as there is time to replace it.
    fn is_wanted(&self, charge: &Charge, now: Timestamp) -> bool {
        let is_up_to_date = || {
            charge.time_to_pay.is_none()
                || charge.is_too_near_to_book(now)
                || (charge.invoice.bills_the_same_as(&self.renewal_invoice())
                    && charge.number >= self.head.contacts_since)
        };
        self.head.status != SubscriptionStatus::Cancelled
            && self.is_owed(charge, now)
            && charge.card == self.card_for(charge)
            && is_up_to_date()
    }
}
