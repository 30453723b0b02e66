//! One subscription, its account, and those of its charges that still matter.
//!
//! Commands only change what is wanted. [`Subscription::next_step`] compares that with the
//! charges and names the call that brings them closer, whoever is advancing the record.

mod account;
mod billing;
mod card;
mod charge;
mod commands;
mod concerns;
mod coupon;
mod dunning;
mod entries;
mod import;
mod invoice;
mod merchant_fault;
mod outcome;
mod plan_change;
mod released;
mod revenue;
mod shedding;
mod sign_up;
mod steps;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use account::{Account, Held, PeriodAccount, PlanPayment, Refunds};
pub use billing::{Draft, Upcoming};
pub use card::{CardFacts, OfferedCard};
pub use charge::{Charge, ChargeFailure, ChargeKind, ChargeState};
pub use commands::{Command, Effect, When};
pub use coupon::{Coupon, Discount, Redemption};
pub use dunning::{Dunning, RenewalHealth, Tally};
pub use entries::{Credit, EntryKey, Extra, ExtraTiming};
pub use import::Import;
pub use invoice::{Invoice, Line, LineKind};
use jiff::Timestamp;
pub use merchant_fault::MerchantFault;
pub use outcome::{AbsentPayment, Owed};
pub use plan_change::{Change, Cost, Quote};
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
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subscription {
    pub head: Head,
    pub charges: Charges,
    /// Kept only while something may still be charged.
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
    pub dunning: Option<Dunning>,
    pub ending: Option<Ending>,
    pub created_at: Timestamp,
    pub origin: Origin,
    pub account: Account,
    /// The number that the next charge gets.
    pub next_charge: usize,
    /// The first charge that was priced since the plan, the quantity or the period last changed.
    pub terms_since: usize,
    /// The first charge that was dated from the present anchor.
    pub anchor_since: usize,
    /// The wallet's card that new charges use.
    pub card: u32,
    /// A trial or a free plan has begun without one, and has not been given one since.
    pub is_cardless: bool,
    /// Absent until PortOne has been asked about that card.
    pub card_facts: Option<CardFacts>,
    pub offered_card: Option<OfferedCard>,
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
}

impl SubscriptionStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Incomplete => "INCOMPLETE",
            Self::Trialing => "TRIALING",
            Self::Active => "ACTIVE",
            Self::PastDue => "PAST_DUE",
            Self::Cancelled => "CANCELLED",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub anchor: Timestamp,
    /// The last one that was paid for, or the trial.
    pub period: Period,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    pub at: Timestamp,
    /// The last retry failed; nobody asked for it.
    pub unpaid: bool,
    /// The extras that waited for an invoice, and were dropped.
    pub unbilled: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum EndCause {
    Requested,
    Unpaid,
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

    /// Whether a charge, a booking or a revoke has still to be finished.
    pub fn has_open_work(&self, now: Timestamp) -> bool {
        self.charges.iter().any(|charge| charge.is_unfinished(now)) || self.wants_booking_now(now)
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

    pub fn billing_key(&self) -> Option<&BillingKey> {
        self.key_of(self.head.card)
    }

    fn will_renew(&self) -> bool {
        (self.is_running() || self.head.status == SubscriptionStatus::PastDue)
            && !self.head.cancel_at_period_end
    }

    fn is_running(&self) -> bool {
        matches!(self.head.status, SubscriptionStatus::Active | SubscriptionStatus::Trialing)
    }

    /// Also true while a cancel whose time has come still waits for the sweeper.
    fn has_ended(&self, now: Timestamp) -> bool {
        self.head.status == SubscriptionStatus::Cancelled
            || (self.head.cancel_at_period_end && !self.has_time_left(now))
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
            ChargeKind::Renewal | ChargeKind::Recovery { .. } => {
                self.will_renew()
                    && charge
                        .is_for(self.next_plan(), head.pending_quantity.unwrap_or(head.quantity))
                    && charge.number >= head.anchor_since
                    && self.paid_until().is_some_and(|until| until <= charge.period.start)
            }
            // Once it has failed its key is free again, and may have been paid under another id.
            ChargeKind::Extra { .. } => return charge.may_be_paid(),
        };
        buys_something && self.has_all_it_uses(charge)
    }

    /// Whether Hanbeon would still ask for this charge. A booking follows the upcoming invoice for
    /// as long as there is time to replace it.
    fn is_wanted(&self, charge: &Charge, now: Timestamp) -> bool {
        let is_up_to_date = || {
            charge.time_to_pay.is_none()
                || charge.is_too_near_to_book(now)
                || charge.invoice.bills_the_same_as(&self.renewal_invoice())
        };
        self.head.status != SubscriptionStatus::Cancelled
            && self.is_owed(charge, now)
            && charge.card == self.card_for(charge)
            && is_up_to_date()
    }

    fn end(&mut self, cause: EndCause, now: Timestamp) {
        let head = &mut self.head;
        head.account.release_held();
        let unbilled = head.account.extras_amount();
        head.account.extras.clear();
        head.status = SubscriptionStatus::Cancelled;
        head.ending = Some(Ending { at: now, unpaid: cause == EndCause::Unpaid, unbilled });
        (head.dunning, head.pending_plan, head.pending_quantity) = (None, None, None);
    }
}
