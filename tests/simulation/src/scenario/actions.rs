//! The steps that a scenario is made of.

use hanbeon_domain::payment::Target;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{CancelScript, ChargeScript, Declines, Misconfiguration, Trigger};

use super::{FLOOD_KEY_PREFIX, Record, SubscriptionRequest};
use crate::{damage::Damage, faults::Outage};

#[derive(Debug, Clone)]
pub enum Action {
    Register {
        order: usize,
    },
    Pay {
        order: usize,
    },
    FailToPay {
        order: usize,
    },
    Cancel {
        order: usize,
        target: Target,
        manner: RetryManner,
    },
    /// The shop takes back its request for this target.
    Withdraw {
        order: usize,
        target: Target,
        settled_elsewhere: bool,
    },
    Flood {
        order: usize,
        flood: Flood,
    },
    /// The buyer gives the shop another refund account.
    CorrectAccount {
        order: usize,
    },
    /// The processor refuses refunds to the buyer's present account.
    RejectAccount {
        order: usize,
    },
    /// The processor refuses any refund over this amount.
    SetRefundFunds(Option<i64>),
    RefundOutside {
        order: usize,
        amount: Option<i64>,
        trigger: Trigger,
    },
    /// What the processor does with the next cancel of any payment.
    ScriptCancel(CancelScript),
    SetLimit {
        merchant: &'static str,
        daily: i64,
    },
    /// The shop asks for a subscription, or for a change to one.
    Ask {
        subscriber: usize,
        request: SubscriptionRequest,
        retries: u32,
    },
    /// The shop reads the subscription, and then asks with the version that it saw.
    AskOnView {
        subscriber: usize,
        request: SubscriptionRequest,
        retries: u32,
        /// A queue delivers the same request again, this much later.
        duplicate_after: Option<SignedDuration>,
    },
    /// Gives back a part of the subscriber's payment that has so many newer ones, or of the first.
    RefundCharge {
        subscriber: usize,
        newer_charges: usize,
        percent: i64,
        by: Refunder,
    },
    /// Another server books the renewal that an import adopts.
    BookOutside {
        subscriber: usize,
        at: Timestamp,
    },
    Trouble {
        subscriber: usize,
        card: usize,
        trouble: CardTrouble,
    },
    /// Support runs the last failed or revoked schedule again, from PortOne's console.
    ConsoleRetry {
        subscriber: usize,
    },
    ConsoleRevoke {
        subscriber: usize,
    },
    /// The store's settings make PortOne refuse every charge; `None` mends them.
    Misconfigure(Option<Misconfiguration>),
    Outage(Outage),
    /// It lasts until all other records have settled. A scenario has at most one.
    Damage {
        record: Record,
        damage: Damage,
    },
    Sweep,
    /// An operator settles every review, truthfully.
    Review,
    /// An operator syncs every payment and subscription.
    Sync,
}

/// How a shop's backend behaves when it gets no final answer.
#[derive(Debug, Clone, Copy, Default)]
pub struct RetryManner {
    pub retries: u32,
    /// It acknowledges whatever doubts it is told of.
    pub acknowledges: bool,
    /// Each retry has a new idempotency key, as from a client with a bug.
    pub makes_new_keys: bool,
}

/// Small refunds that a shop sends for as long as they fail, until it has passed one of the caps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flood {
    NewRequests,
    RetriesOfOne,
}

impl Flood {
    /// The most requests of a payment, or attempts of a request, as the API's documentation says.
    pub(crate) fn cap(self) -> u32 {
        match self {
            Self::NewRequests => 100,
            Self::RetriesOfOne => 20,
        }
    }

    pub fn target(self, call: u32) -> Target {
        let request = if self == Self::NewRequests { call } else { 0 };
        let key = format!("{FLOOD_KEY_PREFIX}{request}");
        Target::Amount { key, amount: 100, tax_free: Some(0) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refunder {
    /// Through Hanbeon's API.
    Shop,
    Console,
}

#[derive(Debug, Clone)]
pub enum CardTrouble {
    Declines(Declines),
    Once(ChargeScript),
    /// The billing key is deleted behind Hanbeon's back, and its schedules stay.
    Dies,
}
