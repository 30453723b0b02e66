//! One cancel request and its states.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CancelAttempt, Claim, Payout, Withdrawal};
use crate::{
    gateway::{Cancellation, CancellationStatus, GatewayError, PromotionOption, Requester},
    history::History,
    ids::{CancelId, CancellationId, MerchantId},
    journal::Share,
    money::{Currency, TaxSplit},
    refusal::Doubt,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cancel {
    pub id: CancelId,
    /// Its row's key within the payment, made of its content or of the caller's key.
    pub gate: String,
    pub request_hash: String,
    /// As the caller sent it, also with a form that its content identifies.
    pub idempotency_key: Option<String>,
    /// Its place in the order of the payment's requests.
    pub sequence: usize,
    pub terms: Terms,
    pub amount: TaxSplit,
    pub claims: Vec<Claim>,
    /// By id. The payment's own merchant bears the rest of `amount`.
    pub seller_shares: Vec<Share>,
    /// The ids of the doubts that its caller has acknowledged.
    pub acknowledged: BTreeSet<String>,
    pub state: CancelState,
    pub withdrawal: Option<Withdrawal>,
    /// The latest 20, and any earlier one that the processor left unconfirmed.
    pub attempts: Vec<CancelAttempt>,
    pub last_error: Option<GatewayError>,
    pub history: History,
}

/// What the retry of a failed request takes anew.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub accepted_at: Timestamp,
    pub merchant: MerchantId,
    pub currency: Currency,
    /// The day of the limit that it counts against; none for a refund that Hanbeon makes by itself.
    pub counted_on: Option<Date>,
    /// It takes whatever is left when its turn comes.
    pub all: bool,
    /// The merchant that a refund by amount names.
    pub borne_by: Option<MerchantId>,
    pub deduction: i64,
    /// The merchant whose share alone the deduction comes off.
    pub deducted_from: Option<MerchantId>,
    /// An `all` that leaves earlier deductions with the shop.
    pub keeps_deductions: bool,
    /// The part of an `all` that earlier refunds had kept back.
    pub returned_deduction: i64,
    pub vat: Option<i64>,
    pub payout: Payout,
    /// Tells its `refundEmail` from another, once the address itself is gone.
    pub email_digest: Option<String>,
    pub reason: String,
    pub requester: Option<Requester>,
    pub promotion: Option<PromotionOption>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CancelState {
    Queued,
    AtGateway,
    /// This cancellation may or may not be ours (C4).
    NeedsReview {
        cancellation: CancellationId,
    },
    /// `at` is when Hanbeon learned of it.
    Completed {
        at: Timestamp,
    },
    Failed {
        at: Timestamp,
        failure: Failure,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CancelStatus {
    Pending,
    Completed,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PendingReason {
    Queued,
    InFlight,
    OutcomeUnknown,
    GatewayPending,
    NeedsReview,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FailureCode {
    RiskLimitExceeded,
    GatewayRefused,
    GatewayUnconfirmed,
    PossibleDuplicate,
    ItemAlreadyCancelled,
    AmountExceedsBalance,
    Withdrawn,
}

impl FailureCode {
    pub(super) fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into(), doubts: Vec::new() }
    }
}

/// An amount on a merchant's counter for one day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LimitUse<'a> {
    pub merchant: &'a MerchantId,
    pub currency: &'a Currency,
    pub day: Date,
    pub amount: i64,
}

impl Cancel {
    pub fn status(&self) -> CancelStatus {
        match self.state {
            CancelState::Completed { .. } => CancelStatus::Completed,
            CancelState::Failed { .. } => CancelStatus::Failed,
            _ => CancelStatus::Pending,
        }
    }

    pub fn pending_reason(&self, now: Timestamp) -> Option<PendingReason> {
        Some(match self.state {
            CancelState::Queued => PendingReason::Queued,
            CancelState::NeedsReview { .. } => PendingReason::NeedsReview,
            CancelState::AtGateway if self.cancellation().is_some() => {
                PendingReason::GatewayPending
            }
            CancelState::AtGateway if self.is_leased(now) => PendingReason::InFlight,
            CancelState::AtGateway => PendingReason::OutcomeUnknown,
            CancelState::Completed { .. } | CancelState::Failed { .. } => return None,
        })
    }

    /// The shop's points that go back once it has completed.
    pub fn points(&self) -> i64 {
        self.claims.iter().map(|claim| claim.points).sum()
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            CancelState::Failed { failure, .. } => Some(failure),
            _ => None,
        }
    }

    pub fn failed_at(&self) -> Option<Timestamp> {
        match self.state {
            CancelState::Failed { at, .. } => Some(at),
            _ => None,
        }
    }

    /// When PortOne cancelled, which can be long before Hanbeon learned of it.
    pub fn completed_at(&self) -> Option<Timestamp> {
        match self.state {
            CancelState::Completed { at } => Some(self.cancellation().map_or(at, |made| made.at)),
            _ => None,
        }
    }

    /// The cancellation that completed it, or else one that still may.
    pub fn cancellation(&self) -> Option<&Cancellation> {
        let with = |status| self.cancellations().find(|seen| seen.status == status);
        with(CancellationStatus::Succeeded).or_else(|| with(CancellationStatus::Requested))
    }

    /// I3: the counters are the sum of these over all requests. There is one for each positive share.
    pub fn limit_uses(&self) -> Vec<LimitUse<'_>> {
        let Terms { merchant: own, currency, counted_on, .. } = &self.terms;
        let Some(day) = counted_on.filter(|_| self.failure().is_none()) else { return Vec::new() };
        let sellers = self.seller_shares.iter().map(|it| (&it.merchant, it.amount.total));
        let mut shares: BTreeMap<_, _> = sellers.collect();
        let rest = self.amount.total - shares.values().sum::<i64>();
        *shares.entry(own).or_default() += rest;
        shares.retain(|_, amount| *amount > 0);
        shares
            .into_iter()
            .map(|(merchant, amount)| LimitUse { merchant, currency, day, amount })
            .collect()
    }

    /// Whether its units and its amount are taken.
    pub(super) fn holds(&self) -> bool {
        self.status() != CancelStatus::Failed || self.is_settled_elsewhere()
    }

    /// The customer has its money, through PortOne or not.
    pub(super) fn has_given_back(&self) -> bool {
        self.status() == CancelStatus::Completed || self.is_settled_elsewhere()
    }

    pub(super) fn cancellations(&self) -> impl Iterator<Item = &Cancellation> {
        self.attempts.iter().flat_map(|attempt| &attempt.cancellations)
    }

    pub(super) fn complete(&mut self, now: Timestamp) {
        self.state = CancelState::Completed { at: now };
        self.history.record(now, "COMPLETED");
    }

    /// A withdrawn request that R5 or a review reopened in vain is withdrawn again.
    pub(super) fn fail(&mut self, mut failure: Failure, now: Timestamp) {
        self.history.record(now, "FAILED").detail(&failure.message);
        if let Some(withdrawal) = &mut self.withdrawal {
            let is_unconfirmed = failure.code == FailureCode::GatewayUnconfirmed;
            withdrawal.unconfirmed_at = is_unconfirmed.then_some(now);
            failure = withdrawal.failure();
        }
        self.state = CancelState::Failed { at: now, failure };
    }
}
