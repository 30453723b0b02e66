//! What an observer outside the engine has seen: requests, answers, and calls at the ports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hanbeon_contract::responses::{CancelView, InvoiceView};
use hanbeon_domain::{ids::ItemId, payment::Target, refusal::Doubt};
use hanbeon_engine::{
    CancelOutcome, SubscriptionOutcome,
    ports::{Commit, Event, Item, Mail},
};
use jiff::Timestamp;
use portone_sim::Operation;

use crate::{
    executor::TaskId,
    scenario::{FLOOD_KEY_PREFIX, Order, SubscriptionRequest},
};

#[derive(Default)]
pub struct Journal {
    pub intents: Vec<RefundIntent>,
    pub cancel_calls: Vec<CancelCall>,
    pub withdrawals: Vec<Withdrawal>,
    pub subscription_calls: Vec<SubscriptionCall>,
    pub charge_refunds: Vec<ChargeRefund>,
    /// Only where invoices vary, since they take time to read.
    pub snapshots: Vec<Snapshot>,
    /// Those that were applied, with who made them.
    pub commits: Vec<(TaskId, Arc<Commit>)>,
    pub sends: Vec<SentRequest>,
    pub portone_callers: BTreeSet<TaskId>,
    /// When each message was first committed to the outbox, by id.
    pub queued_at: BTreeMap<String, Timestamp>,
    pub events: Vec<Event>,
    pub mails: Vec<Mail>,
}

/// One refund that a shop wants, however often it asks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RefundIntent {
    pub order: usize,
    pub target: Target,
    /// Unique to the intent. PortOne's books keep it, which tells whose a cancellation really is.
    pub reason: String,
}

pub struct CancelCall {
    pub intent: usize,
    pub task: TaskId,
    pub began_at: Timestamp,
    pub acknowledged: Vec<Doubt>,
    pub account: Option<String>,
    /// Absent if it was refused, or got no answer.
    pub answer: Option<(Timestamp, CancelOutcome)>,
}

/// A withdraw that was answered with 200.
pub struct Withdrawal {
    pub intent: usize,
    pub began_at: Timestamp,
    pub answered_at: Timestamp,
    pub settled_elsewhere: bool,
    pub cancel: CancelView,
}

pub struct SubscriptionCall {
    pub subscriber: usize,
    pub request: SubscriptionRequest,
    pub seen: Option<Seen>,
    pub task: TaskId,
    pub began_at: Timestamp,
    pub accepted_at: Option<Timestamp>,
    pub outcome: Option<SubscriptionOutcome>,
}

/// What the shop read of a subscription before it asked.
#[derive(Clone, PartialEq, Eq)]
pub struct Seen {
    /// It is sent as `expectedVersion`.
    pub version: u64,
    /// Only for a consent.
    pub upcoming: Option<InvoiceView>,
}

/// A refund of a subscription's payment that the shop wants.
#[derive(Clone)]
pub struct ChargeRefund {
    pub payment: String,
    pub amount: i64,
    pub tax_free: i64,
    /// Unique to it, as an intent's is.
    pub reason: String,
    pub asked_at: Timestamp,
    /// When Hanbeon first answered that it was pending or done.
    pub accepted_at: Option<Timestamp>,
}

/// A subscription's rows, just after a commit to them.
#[derive(Clone)]
pub struct Snapshot {
    pub subscriber: usize,
    pub task: TaskId,
    pub at: Timestamp,
    pub commit: Arc<Commit>,
    pub rows: Arc<[Item]>,
}

/// A cancel, charge or booking on its way to PortOne.
pub struct SentRequest {
    pub task: TaskId,
    pub at: Timestamp,
    /// When it takes effect, if a fault holds it up.
    pub lands_at: Timestamp,
    /// How many commits the journal held by then.
    pub commits_before: usize,
    pub operation: Operation,
    pub payment: String,
    pub key: Option<String>,
    pub body: String,
}

pub fn line_of(id: &ItemId) -> usize {
    id.as_str().parse().expect("a line's id is its index")
}

impl RefundIntent {
    pub fn is_all(&self) -> bool {
        matches!(self.target, Target::All | Target::AllBut { .. })
    }

    /// The index of each line that it names, with the number of units.
    pub fn units(&self, order: &Order) -> Vec<(usize, i64)> {
        match &self.target {
            Target::Lines { ids, .. } => {
                ids.iter().map(|id| (line_of(id), order.lines[line_of(id)].quantity)).collect()
            }
            Target::Units { units, .. } => {
                units.iter().map(|(id, count)| (line_of(id), *count)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_part_of_flood(&self) -> bool {
        matches!(&self.target, Target::Amount { key, .. } if key.starts_with(FLOOD_KEY_PREFIX))
    }

    pub fn deduction(&self) -> i64 {
        match self.target {
            Target::Lines { deduction, .. }
            | Target::Units { deduction, .. }
            | Target::Remaining { deduction, .. }
            | Target::AllBut { deduction, .. } => deduction,
            Target::All | Target::Amount { .. } | Target::AmountOf { .. } => 0,
        }
    }

    /// The merchant whose share alone its deduction comes off.
    pub fn deducted_from(&self, order: &Order) -> Option<&'static str> {
        let (first, _) = *self.units(order).first()?;
        (order.deducts_from_one && self.deduction() > 0).then(|| order.merchant_of(first))
    }

    /// Intents that differ only in what they keep back are one request to the API.
    pub fn is_same_request(&self, other: &Self) -> bool {
        use Target::{Lines, Remaining};
        self.order == other.order
            && match (&self.target, &other.target) {
                (Lines { ids, .. }, Lines { ids: others, .. })
                | (Remaining { ids, .. }, Remaining { ids: others, .. }) => ids == others,
                (one, another) if one.key().is_some() => one.key() == another.key(),
                _ => self.is_all() && other.is_all(),
            }
    }
}

impl Journal {
    /// The index of this intent, which is added if it is new.
    pub fn intent(&mut self, order: usize, target: &Target) -> usize {
        let known = self.intents.iter().position(|it| it.order == order && it.target == *target);
        known.unwrap_or_else(|| {
            let reason = format!("(intent {})", self.intents.len());
            self.intents.push(RefundIntent { order, target: target.clone(), reason });
            self.intents.len() - 1
        })
    }

    pub fn calls_for(&self, intent: usize) -> impl Iterator<Item = &CancelCall> {
        self.cancel_calls.iter().filter(move |call| call.intent == intent)
    }

    pub fn intent_of(&self, reason: &str) -> Option<&RefundIntent> {
        self.intents.iter().find(|intent| reason.contains(&intent.reason))
    }

    pub fn is_charge_refund(&self, reason: &str) -> bool {
        self.charge_refunds.iter().any(|refund| reason.ends_with(&refund.reason))
    }

    pub fn first_send(&self, key: &Option<String>) -> Option<&SentRequest> {
        self.sends.iter().find(|sent| sent.key == *key)
    }
}
