//! A refusal is an ordinary answer: the request was understood, and nothing was stored or sent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ids::{CancelId, PaymentKey};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: RefusalCode,
    /// Names the field or record at fault.
    pub detail: String,
    /// What the caller must acknowledge, for [`RefusalCode::PossibleDuplicate`].
    pub doubts: Vec<Doubt>,
    /// The earlier request that stands in the way, if that is the cause.
    pub cancel: Option<CancelId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefusalCode {
    InvalidRequest,
    LimitExceeded,
    IdempotencyKeyRequired,
    IdempotencyKeyReused,
    PaymentNotFound,
    PaymentNotPaid,
    PaymentAlreadyRegistered,
    AmountMismatch,
    WrongChannel,
    UnknownItem,
    ItemAlreadyCancelled,
    AmountExceedsBalance,
    AmountChanged,
    CancelInProgress,
    PossibleDuplicate,
    CancelNotFound,
    NotInReview,
    UnknownCancellation,
    IncidentNotFound,
    PlanNotFound,
    PlanAlreadyExists,
    UnknownPlan,
    CurrencyMismatch,
    BillingKeyNotFound,
    BillingKeyDeleted,
    SubscriptionNotFound,
    SubscriptionAlreadyExists,
    WrongStatus,
    ScheduleMismatch,
    ChargeInProgress,
    VersionConflict,
    RefundAccountDiffers,
    SubscriptionEnded,
    BillingKeyUnsuitable,
    CouponNotFound,
    CouponAlreadyExists,
    CouponNotValid,
    InvoiceNotFound,
}

impl RefusalCode {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { code: self, detail: detail.into(), doubts: Vec::new(), cancel: None }
    }
}

impl Refusal {
    pub fn about(self, cancel: &CancelId) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    pub fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        RefusalCode::InvalidRequest.because(format!("{field}: {problem}"))
    }

    pub fn payment_not_found(key: &PaymentKey) -> Self {
        RefusalCode::PaymentNotFound.because(format!("payment {key} is not known in this store"))
    }

    pub fn payment_unknown_to_portone(key: &PaymentKey) -> Self {
        RefusalCode::PaymentNotFound.because(format!(
            "payment {key} is paid in Hanbeon's ledger, but PortOne does not know it; check the \
             stack's store id and API secret"
        ))
    }

    pub fn cancel_not_found(id: &CancelId) -> Self {
        RefusalCode::CancelNotFound.because(format!("this payment has no cancel request {id}"))
    }
}

/// A reason to suspect that a refund has been made already.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Doubt {
    /// Send this in `acknowledge` to go on.
    pub id: String,
    pub kind: DoubtKind,
    pub amount: i64,
    pub at: jiff::Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DoubtKind {
    /// A cancellation made outside Hanbeon.
    ExternalCancellation,
    /// The same content under another key, open or completed in the last 10 minutes.
    SameContent,
    /// The card processor reported an error, and PortOne's books show nothing either way.
    GatewayUnconfirmed,
    /// This very request was withdrawn.
    Withdrawn,
}
