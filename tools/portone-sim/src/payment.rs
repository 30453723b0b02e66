//! A payment as the simulator's own books hold it. Amounts are in the currency's minor units.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    pub id: String,
    pub store_id: String,
    pub status: PaymentStatus,
    pub total: i64,
    pub tax_free: i64,
    pub discount: i64,
    pub currency: String,
    pub order_name: String,
    pub channel: Channel,
    pub method: Method,
    /// Its processor answers every cancel with REQUESTED.
    pub async_cancel: bool,
    pub customer: Customer,
    pub custom_data: Option<String>,
    pub billing_key: Option<String>,
    pub schedule_id: Option<String>,
    pub requested_at: Timestamp,
    pub updated_at: Timestamp,
    pub status_changed_at: Timestamp,
    pub paid_at: Option<Timestamp>,
    /// Oldest first. At most one is PAID, and it is the last.
    pub attempts: Vec<Attempt>,
    /// Oldest first.
    pub cancellations: Vec<Cancellation>,
    pub disputes: Vec<Dispute>,
}

impl Payment {
    /// Whether money was taken, whatever has been refunded since.
    pub fn was_paid(&self) -> bool {
        self.paid_at.is_some()
    }

    /// The cancellations that gave money back.
    pub fn refunds(&self) -> impl Iterator<Item = &Cancellation> {
        self.cancellations.iter().filter(|c| c.status == CancellationStatus::Succeeded)
    }

    /// The money that went back to the buyer.
    pub fn refunded(&self) -> i64 {
        self.refunds().map(|c| c.amount).sum()
    }

    /// What `currentCancellableAmount` must equal.
    pub fn cancellable(&self) -> i64 {
        self.total - self.deducted().map(|c| c.amount).sum::<i64>()
    }

    pub fn cancellable_tax_free(&self) -> i64 {
        self.tax_free - self.deducted().map(|c| c.tax_free).sum::<i64>()
    }

    pub(crate) fn transaction_id(&self) -> &str {
        self.attempts.last().map_or("", |attempt| &attempt.transaction_id)
    }

    /// Paid, or about to be: no other attempt may use its id.
    pub(crate) fn is_taken(&self) -> bool {
        self.was_paid() || self.status == PaymentStatus::PayPending
    }

    fn deducted(&self) -> impl Iterator<Item = &Cancellation> {
        self.cancellations.iter().filter(|c| c.lowers_balance)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PaymentStatus {
    Ready,
    PayPending,
    VirtualAccountIssued,
    Paid,
    Failed,
    PartialCancelled,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Channel {
    #[default]
    Live,
    Test,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Method {
    #[default]
    Card,
    /// A cancel through the API needs a `refundAccount`.
    VirtualAccount,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Customer {
    pub id: Option<String>,
    pub name: Option<String>,
    pub phone_number: Option<String>,
    pub email: Option<String>,
}

/// One try at taking the money.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub transaction_id: String,
    pub at: Timestamp,
    pub status: PaymentStatus,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub pg_code: String,
    pub pg_message: String,
}

impl Failure {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self { pg_code: code.into(), pg_message: message.into() }
    }

    pub(crate) fn declined() -> Self {
        Self::new("DECLINED", "the card was declined")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancellation {
    pub id: String,
    pub status: CancellationStatus,
    pub amount: i64,
    pub tax_free: i64,
    pub vat: i64,
    /// As it was sent, so that an auditor can tell whose it is whatever the API shows.
    pub reason: String,
    pub shown_reason: String,
    pub trigger: Trigger,
    /// Made by [`crate::PortOne::refund`], and not by a request to the API.
    pub external: bool,
    pub idempotency_key: Option<String>,
    pub refund_account_number: Option<String>,
    pub lowers_balance: bool,
    pub requested_at: Timestamp,
    pub cancelled_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CancellationStatus {
    Requested,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Trigger {
    Api,
    #[default]
    Console,
    PortoneAdmin,
    Chargeback,
}

/// How a processor ends something that it left pending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    #[default]
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispute {
    pub reason: String,
    pub created_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
}
