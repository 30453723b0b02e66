//! One payment: its ledger entry, what was bought, and every cancellation of it.
//!
//! A payment is read and decided as a whole. Units used, the amount reserved and the queue are
//! derived from its cancel requests, so they cannot drift from them.

mod admission;
mod cancel;
mod cancel_attempt;
mod cancel_refund;
mod caps;
mod claims;
mod concerns;
mod disputes;
mod doubts;
mod free_order;
mod movements;
mod ownership;
mod payout;
mod pricing;
mod promotion;
mod queue;
mod registration;
mod repeats;
mod request;
mod review;
mod shares;
mod sync;
mod withdrawal;

use std::collections::BTreeMap;

pub use admission::{Admission, Assessment, LimitRoom};
pub use cancel::{
    Cancel, CancelState, CancelStatus, Failure, FailureCode, LimitUse, PendingReason, Terms,
};
pub use cancel_attempt::CancelAttempt;
pub use cancel_refund::CANCEL_REFUND_KEY;
pub use caps::{Archive, MAX_CANCELS};
pub use claims::Claim;
use jiff::{SignedDuration, Timestamp};
pub use payout::{AccountHint, Payout};
pub use promotion::Promotion;
pub use queue::CancelSend;
pub use registration::{Line, MAX_LINES, MAX_MERCHANTS, MAX_QUANTITY, Registration};
pub use request::{Bearer, CancelRequest, Target, keyed_gate, request_hash};
pub use review::Resolution;
use serde::{Deserialize, Serialize};
pub use shares::MerchantBalance;
pub use sync::{Lookup, Progress, WebhookEvent};
use utoipa::ToSchema;
pub use withdrawal::{Settlement, Withdrawal};

pub use crate::deprecated::payment::*;
use crate::{
    gateway::{BooksStatus, Cancellation, CancellationStatus, Dispute, RefundAccount},
    history::History,
    ids::{CancelId, CancellationId, MerchantId, PaymentKey, SubscriptionId},
    journal::Share,
    money::{Currency, Money, TaxSplit},
    policy::Due,
    refusal::Refusal,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Payment {
    pub head: Head,
    pub registration: Option<Registration>,
    /// In the order of their first arrival.
    pub cancels: Vec<Cancel>,
    pub externals: Vec<External>,
    /// Kept only while their request is open.
    pub accounts: BTreeMap<CancelId, RefundAccount>,
    pub refund_emails: BTreeMap<CancelId, String>,
    /// The subscription whose charge this is.
    pub subscription: Option<SubscriptionId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    pub key: PaymentKey,
    /// Absent until PortOne has shown the payment.
    pub ledger: Option<Ledger>,
    /// What was paid on the other channel type and has not been refunded there.
    pub wrong_channel: Option<Money>,
    /// A subscription's payment that bought nothing, and must go back (I4).
    pub not_owed: bool,
    /// Its subscription could not be read when its refunds changed, and has yet to be told (I12).
    pub has_untold_refunds: bool,
    pub watch: Option<Watch>,
    /// A lookup has shown cancellations that are not all recorded: one was unclear (C4), or they
    /// were too many for one commit. Nothing may announce them again, so another lookup is due.
    pub has_unrecorded_cancellations: bool,
    /// The unclear cancellations, without their reasons.
    pub unattributed: Vec<Cancellation>,
    /// PortOne's status, while it is one that this release does not know.
    pub unknown_status: Option<String>,
    /// Its lines came when all of it had gone back, so their merchants never had any of it.
    pub registered_after_full_refund: bool,
    pub archive: Archive,
    pub history: History,
}

/// What Hanbeon has accepted of PortOne's books.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ledger {
    pub standing: LedgerStatus,
    /// When it was paid, failed or began to wait.
    pub since: Timestamp,
    pub currency: Currency,
    pub total: TaxSplit,
    /// PortOne's figure, which may or may not count cancellations that are only requested.
    pub cancelled: TaxSplit,
    pub disputes: Vec<Dispute>,
    /// PortOne's `pgProvider`.
    pub processor: Option<String>,
    pub promotion: Option<Promotion>,
    /// Cancellations that stand, but whose bank transfer did not arrive.
    pub undelivered: Vec<CancellationId>,
    /// A free order, of which PortOne has no books.
    pub is_free: bool,
}

impl Ledger {
    fn new(standing: LedgerStatus, since: Timestamp, total: TaxSplit, currency: Currency) -> Self {
        Self {
            standing,
            since,
            currency,
            total,
            cancelled: TaxSplit::ZERO,
            disputes: Vec::new(),
            processor: None,
            promotion: None,
            undelivered: Vec::new(),
            is_free: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum LedgerStatus {
    Waiting,
    Failed,
    Paid,
}

impl From<BooksStatus> for LedgerStatus {
    fn from(status: BooksStatus) -> Self {
        match status {
            BooksStatus::Waiting => Self::Waiting,
            BooksStatus::Failed => Self::Failed,
            BooksStatus::Paid => Self::Paid,
        }
    }
}

/// A time during which PortOne's books are expected to change, so they are polled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Watch {
    pub since: Timestamp,
    pub until: Timestamp,
}

/// A cancellation that no request accounts for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct External {
    pub cancellation: Cancellation,
    /// It carries the token of this request, which another cancellation had completed already.
    pub surplus_of: Option<CancelId>,
    /// Empty, unless it emptied the payment. The payment's own merchant bears the rest.
    pub seller_shares: Vec<Share>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PaymentStatus {
    AwaitingPayment,
    Paid,
    PartialCancelled,
    Cancelled,
    Failed,
}

impl PaymentStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::AwaitingPayment => "AWAITING_PAYMENT",
            Self::Paid => "PAID",
            Self::PartialCancelled => "PARTIAL_CANCELLED",
            Self::Cancelled => "CANCELLED",
            Self::Failed => "FAILED",
        }
    }
}

impl Payment {
    pub fn new(key: PaymentKey) -> Self {
        let history = History::default();
        Self::from_head(Head {
            key,
            ledger: None,
            wrong_channel: None,
            not_owed: false,
            has_untold_refunds: false,
            watch: None,
            has_unrecorded_cancellations: false,
            unattributed: Vec::new(),
            unknown_status: None,
            registered_after_full_refund: false,
            archive: Archive::default(),
            history,
        })
    }

    pub fn from_head(head: Head) -> Self {
        Self {
            head,
            registration: None,
            cancels: Vec::new(),
            externals: Vec::new(),
            accounts: BTreeMap::new(),
            refund_emails: BTreeMap::new(),
            subscription: None,
        }
    }

    pub fn key(&self) -> &PaymentKey {
        &self.head.key
    }

    /// Registered, or shown by PortOne.
    pub fn is_known(&self) -> bool {
        self.head.ledger.is_some() || self.registration.is_some()
    }

    pub fn paid(&self) -> Option<&Ledger> {
        self.head.ledger.as_ref().filter(|ledger| ledger.standing == LedgerStatus::Paid)
    }

    /// Paid, and for as much as was ordered.
    pub fn is_paid_as_ordered(&self) -> bool {
        self.paid().is_some() && self.mismatch().is_none()
    }

    pub fn status(&self) -> PaymentStatus {
        let Some(ledger) = &self.head.ledger else { return PaymentStatus::AwaitingPayment };
        match (ledger.standing, self.refunded().total) {
            (LedgerStatus::Waiting, _) => PaymentStatus::AwaitingPayment,
            (LedgerStatus::Failed, _) => PaymentStatus::Failed,
            (LedgerStatus::Paid, _) if ledger.is_free => self.status_of_free_order(),
            (LedgerStatus::Paid, 0) => PaymentStatus::Paid,
            (LedgerStatus::Paid, part) if part < ledger.total.total => {
                PaymentStatus::PartialCancelled
            }
            (LedgerStatus::Paid, _) => PaymentStatus::Cancelled,
        }
    }

    /// Moves with every change of state, its requests' included.
    pub fn version(&self) -> u64 {
        let requests = self.cancels.iter().map(|cancel| cancel.history.version());
        self.head.history.version() + self.head.archive.versions + requests.sum::<u64>()
    }

    pub fn merchant(&self) -> MerchantId {
        self.registration.as_ref().map(|order| order.merchant.clone()).unwrap_or_default()
    }

    /// What was paid; until then what was ordered or, failing that, asked of PortOne.
    pub fn price(&self) -> (TaxSplit, Currency) {
        let in_ledger = |ledger: &Ledger| (ledger.total, ledger.currency.clone());
        (self.paid().map(in_ledger))
            .or_else(|| self.registration.as_ref().map(Registration::price))
            .or_else(|| self.head.ledger.as_ref().map(in_ledger))
            .unwrap_or((TaxSplit::ZERO, Currency::krw()))
    }

    pub fn money(&self, amount: TaxSplit) -> Money {
        Money { amount: amount.total, currency: self.price().1 }
    }

    /// What has gone back to the customer.
    pub fn refunded(&self) -> TaxSplit {
        let Some(ledger) = self.paid() else { return TaxSplit::ZERO };
        let sum = |status| self.cancellations(status).map(|seen| seen.amount).sum();
        let made: TaxSplit = sum(CancellationStatus::Succeeded);
        let unsettled = ledger.cancelled.saturating_sub(made);
        let counted = ledger.cancelled - unsettled.min_of_parts(sum(CancellationStatus::Requested));
        // While PortOne's balance cannot be taken, what has been recorded since still counts.
        if self.is_behind() { counted + made.saturating_sub(counted) } else { counted }
    }

    /// PortOne shows a cancellation that is not recorded yet, so more may have gone back.
    pub fn is_behind(&self) -> bool {
        self.head.has_unrecorded_cancellations
    }

    /// What open requests, and outside cancellations that have not settled, may still take.
    pub fn reserved(&self) -> TaxSplit {
        let outside = self.unsettled_externals().map(|cancellation| cancellation.amount);
        self.open_cancels().map(|cancel| cancel.amount).chain(outside).sum()
    }

    /// What a new request can have.
    pub fn cancellable(&self) -> TaxSplit {
        let left = self.paid_total().saturating_sub(self.refunded() + self.reserved());
        left.set_aside(self.settled_elsewhere())
    }

    pub fn cancel(&self, id: &CancelId) -> Option<&Cancel> {
        self.cancels.iter().find(|cancel| cancel.id == *id)
    }

    pub fn require_cancel(&self, id: &CancelId) -> Result<&Cancel, Refusal> {
        self.require_index(id).map(|index| &self.cancels[index])
    }

    pub fn open_cancels(&self) -> impl Iterator<Item = &Cancel> {
        self.cancels.iter().filter(|cancel| cancel.status() == CancelStatus::Pending)
    }

    /// I8: when the sweeper must look at this payment next.
    pub fn due(&self, now: Timestamp) -> Option<Due> {
        if let Some(at) = self.queue_due_at(now) {
            return Some(Due::Money(at));
        }
        let unsettled = self.cancellations(CancellationStatus::Requested).next();
        let unsettled = unsettled.map(|_| now + SignedDuration::from_mins(10));
        let watched = self.head.watch.filter(|watch| now < watch.until).map(|watch| {
            let wait = now.duration_since(watch.since).max(SignedDuration::from_mins(1));
            watch.until.min(now + wait)
        });
        let catch_up = self.head.has_unrecorded_cancellations.then_some(now);
        let unknown =
            self.head.unknown_status.as_ref().map(|_| now + SignedDuration::from_hours(1));
        let untold = self.head.has_untold_refunds.then(|| now + SignedDuration::from_mins(10));
        [unsettled, watched, catch_up, unknown, untold].into_iter().flatten().min().map(Due::Timer)
    }

    /// Polls PortOne for a while, often at first. Being asked again soon after writes nothing.
    fn poll_for(&mut self, duration: SignedDuration, now: Timestamp) {
        let watch = self.head.watch;
        let is_covered =
            |it: Watch| it.since + duration / 2 >= now && it.until >= now + duration / 2;
        if !watch.is_some_and(is_covered) {
            let until = watch.map_or(now, |watch| watch.until).max(now + duration);
            self.head.watch = Some(Watch { since: now, until });
        }
    }

    fn index_of(&self, id: &CancelId) -> Option<usize> {
        self.cancels.iter().position(|cancel| cancel.id == *id)
    }

    fn require_index(&self, id: &CancelId) -> Result<usize, Refusal> {
        self.index_of(id).ok_or_else(|| match self.is_known() {
            true => Refusal::cancel_not_found(id),
            false => Refusal::payment_not_found(self.key()),
        })
    }

    fn paid_total(&self) -> TaxSplit {
        self.paid().map_or(TaxSplit::ZERO, |ledger| ledger.total)
    }

    /// What is left at PortOne, as far as Hanbeon knows.
    fn balance(&self) -> TaxSplit {
        self.paid().map_or(TaxSplit::ZERO, |ledger| ledger.total.saturating_sub(ledger.cancelled))
    }

    /// Ours and others'.
    fn known_cancellations(&self) -> impl Iterator<Item = &Cancellation> {
        let ours = self.cancels.iter().flat_map(Cancel::cancellations);
        ours.chain(self.externals.iter().map(|external| &external.cancellation))
    }

    fn cancellations(&self, status: CancellationStatus) -> impl Iterator<Item = &Cancellation> {
        self.known_cancellations().filter(move |seen| seen.status == status)
    }

    fn unsettled_externals(&self) -> impl Iterator<Item = &Cancellation> {
        let outside = self.externals.iter().map(|external| &external.cancellation);
        outside.filter(|seen| seen.status == CancellationStatus::Requested)
    }

    /// Call it after any transition: an account number is kept no longer than it can be sent.
    fn forget_spent_accounts(&mut self) {
        let open: Vec<_> = self.open_cancels().map(|cancel| cancel.id.clone()).collect();
        self.accounts.retain(|id, _| open.contains(id));
        self.refund_emails.retain(|id, _| open.contains(id));
    }
}
