//! What Hanbeon asks of PortOne and what it learns from it, free of any wire format.
//!
//! An order is a function of stored, frozen values, and its encoding is deterministic: sending
//! one again sends the same bytes.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use crate::deprecated::gateway::*;
use crate::{
    ids::{BillingKey, CancellationId, PaymentKey, ScheduleId},
    money::{Currency, Money, TaxSplit},
    text::{one_line, truncate},
};

/// The `code` of an error that is PortOne's reply not being understood.
pub const UNREADABLE_REPLY: &str = "UNREADABLE_REPLY";

/// The answer to a movement or a lookup.
pub type GatewayResult<T> = Result<T, GatewayError>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct GatewayError {
    pub kind: ErrorKind,
    /// PortOne's error type, or a name for what went wrong on the way there.
    pub code: String,
    pub message: String,
    /// The card processor's own code, if the error came from it.
    pub pg_code: Option<String>,
}

/// What an error says about the one request that it answers, and never about an earlier send.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorKind {
    /// Definitely not carried out.
    Refused,
    /// Refused because `currentCancellableAmount` is not PortOne's balance.
    StaleBalance,
    /// Refused because less is left than was asked for, or nothing at all.
    OverBalance,
    /// Refused because the payment id is paid or booked already, or the schedule has run.
    AlreadyDone,
    /// Refused because of Hanbeon's credentials.
    Unauthorized,
    /// A charge or booking refused because of the merchant's setup, not the customer's card.
    Misconfigured,
    /// The card processor reported an error, which may be a refusal or its own timeout.
    Processor,
    /// Unknown, and PortOne asks for fewer calls.
    Throttled,
    /// No answer, or none that can be understood.
    Unknown,
}

impl GatewayError {
    pub fn new(kind: ErrorKind, code: &str, message: &str) -> Self {
        let (code, message) = (one_line(truncate(code, 80)), one_line(truncate(message, 300)));
        Self { kind, code, message, pg_code: None }
    }

    /// PortOne answered 200, with something that this release cannot parse.
    pub fn is_unreadable_reply(&self) -> bool {
        self.code == UNREADABLE_REPLY
    }

    /// A timeout, a broken connection or a failing server.
    pub fn is_no_answer(&self) -> bool {
        self.kind == ErrorKind::Unknown && !self.is_unreadable_reply()
    }

    pub fn with_pg_code(self, pg_code: Option<&str>) -> Self {
        Self { pg_code: pg_code.map(|code| one_line(truncate(code, 80))), ..self }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CancelOrder {
    pub idempotency_key: String,
    pub payment: PaymentKey,
    pub amount: TaxSplit,
    /// The amount and its tax-free part are a guess, and are left out: PortOne cancels all that is left.
    pub takes_all: bool,
    /// Sent as `currentCancellableAmount`.
    pub expected_balance: i64,
    /// Starts with the attempt's token, and fits every processor's limit.
    pub reason: String,
    pub requester: Option<Requester>,
    pub promotion: Option<PromotionOption>,
    pub account: Option<RefundAccount>,
    /// Without it, PortOne works the VAT out.
    pub vat: Option<i64>,
    pub refund_email: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Requester {
    Customer,
    Admin,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PromotionOption {
    Retain,
    #[default]
    Release,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RefundAccount {
    pub bank: String,
    pub number: String,
    pub holder_name: String,
    pub holder_phone_number: Option<String>,
}

impl fmt::Debug for RefundAccount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("RefundAccount(..)")
    }
}

/// A billing-key payment, made now or booked for later.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChargeOrder {
    pub idempotency_key: String,
    pub payment: PaymentKey,
    pub billing_key: BillingKey,
    /// Fits every processor's limits.
    pub order_name: String,
    pub price: Money,
    pub customer: Customer,
    pub notice_url: Option<String>,
    /// The tax-free part of the price. `None` states nothing.
    pub tax_free: Option<i64>,
    /// The billing key's processors (`pgProvider`), which decide what else is sent.
    pub processors: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Customer {
    pub id: String,
    pub name: String,
    pub email: String,
    pub phone_number: String,
}

impl fmt::Debug for Customer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Customer").field("id", &self.id).finish_non_exhaustive()
    }
}

/// A payment as PortOne's books show it, possibly a while ago.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PaymentBooks {
    pub key: PaymentKey,
    pub store_id: String,
    /// PortOne leaves it out until a channel has been chosen.
    pub channel: Option<Channel>,
    pub status: BooksStatus,
    pub status_changed_at: Timestamp,
    pub currency: Currency,
    pub total: TaxSplit,
    pub cancelled: TaxSplit,
    pub paid_at: Option<Timestamp>,
    /// Why the last try failed, for [`BooksStatus::Failed`].
    pub failure: Option<GatewayError>,
    pub cancellations: Vec<Cancellation>,
    pub disputes: Vec<Dispute>,
    /// PortOne's `pgProvider`.
    pub processor: Option<String>,
    /// The part of `total` that a PortOne promotion paid.
    pub discount: i64,
    /// PortOne's status is `CANCELLED`. Under a promotion, the amounts alone may not show that.
    pub is_fully_cancelled: bool,
    /// A virtual account's cancellation stands, but the bank transfer did not arrive.
    pub refund_undelivered: bool,
    /// PortOne's status, if this release does not know it.
    pub unknown_status: Option<String>,
    pub receipt_url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BooksStatus {
    /// Ready, awaiting approval or a deposit, or a status that this release does not know.
    Waiting,
    Failed,
    /// Paid, whatever has been cancelled since.
    Paid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Channel {
    Live,
    Test,
}

impl fmt::Display for Channel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Self::Live { "LIVE" } else { "TEST" })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancellation {
    pub id: CancellationId,
    pub status: CancellationStatus,
    pub amount: TaxSplit,
    /// Cut to 600 bytes.
    pub reason: String,
    pub trigger: Option<Trigger>,
    /// When it was carried out or, failing that, requested.
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CancellationStatus {
    /// Not settled yet. A status that this release does not know counts as this one.
    Requested,
    Succeeded,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Trigger {
    Api,
    Console,
    PortoneAdmin,
    Chargeback,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dispute {
    /// Cut to 600 bytes.
    pub reason: String,
    pub created_at: Timestamp,
    pub resolved: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScheduleBooks {
    pub id: ScheduleId,
    pub payment: PaymentKey,
    pub billing_key: BillingKey,
    pub status: ScheduleStatus,
    pub price: Money,
    pub tax_free: Option<i64>,
    pub time_to_pay: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScheduleStatus {
    Scheduled,
    /// Started, awaiting approval, or a status that this release does not know.
    Running,
    Succeeded,
    Failed,
    Revoked,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BillingKeyBooks {
    pub deleted: bool,
    pub channels: Vec<Channel>,
    /// The `pgProvider` of each channel.
    pub processors: Vec<String>,
    /// Charged to a phone bill, which takes only the same amount on about the same day.
    pub is_mobile: bool,
}
