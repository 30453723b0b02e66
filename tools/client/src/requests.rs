//! What the calls take. The API reads `null` as absent, but an older stack refuses a field that it
//! does not know, so later fields are sent only when they are set.

use hanbeon_contract::responses::{CancelledUnits, PaymentItemId};
use hanbeon_domain::{
    gateway::{Customer, PromotionOption, RefundAccount, Requester},
    subscription::{SubscriptionStatus, When},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

/// The most rows that one page can hold.
pub const MAX_LIMIT: usize = 1_000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Paging {
    pub limit: Option<usize>,
    pub cursor: Option<String>,
    pub order: Option<Order>,
}

impl Paging {
    pub fn newest(limit: usize) -> Self {
        Self { limit: Some(limit), cursor: None, order: Some(Order::Desc) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Order {
    Asc,
    Desc,
}

/// From `from` up to, but not including, `until`.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Who acts, and why.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Remark {
    pub actor: Option<String>,
    pub note: Option<String>,
}

/// Give exactly one of `payment_item_ids`, `all`, `items`, `remaining_of` and `amount`.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Refund {
    pub payment_item_ids: Option<Vec<PaymentItemId>>,
    pub all: Option<bool>,
    pub items: Option<Vec<CancelledUnits>>,
    /// What is left of these lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining_of: Option<Vec<PaymentItemId>>,
    pub amount: Option<i64>,
    /// With `amount` only: the line that it comes off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_item_id: Option<PaymentItemId>,
    /// With `amount` only: who bears it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merchant_id: Option<String>,
    /// A new request that would refund another amount is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_amount: Option<i64>,
    pub tax_free_amount: Option<i64>,
    /// With `amount` only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vat_amount: Option<i64>,
    /// With `all` only: what earlier refunds kept back stays kept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_deductions: bool,
    /// Identifies a refund of `items` or of an `amount`, for good.
    #[serde(skip)]
    pub idempotency_key: Option<String>,
    pub reason: String,
    pub deduction: Option<Deduction>,
    /// Who keeps the deduction. It is sent as `deduction.merchantId`.
    #[serde(skip)]
    pub deduction_merchant_id: Option<String>,
    pub requester: Option<Requester>,
    pub refund_account: Option<RefundAccount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_email: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotion_discount_retain_option: Option<PromotionOption>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub acknowledge: Vec<String>,
    pub actor: Option<String>,
}

impl Refund {
    pub(crate) fn body(&self) -> Value {
        let mut body = json!(self);
        if let Some(merchant) = &self.deduction_merchant_id {
            body["deduction"]["merchantId"] = json!(merchant);
        }
        body
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Deduction {
    pub amount: i64,
}

/// Why a refund is given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Withdrawal {
    /// Its items and amount can be refunded by another request.
    NotPaid,
    /// The customer got the money outside PortOne, so its items and amount stay used.
    SettledElsewhere,
}

/// How a person settles a refund that needs review.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "outcome", rename_all = "UPPERCASE", rename_all_fields = "camelCase")]
pub enum Verdict {
    Completed { cancellation_id: String },
    Failed,
}

/// A subscription that another server has run so far.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Adoption {
    pub plan_id: String,
    pub billing_key: String,
    pub customer: Customer,
    pub status: SubscriptionStatus,
    pub anchor: Timestamp,
    pub current_period_start: Timestamp,
    pub current_period_end: Timestamp,
    pub schedule_id: Option<String>,
    /// The customer has cancelled, and the subscription ends with this period.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancel_at_period_end: bool,
    pub dry_run: bool,
    pub actor: Option<String>,
}

/// What a subscription pays for, beyond its plan.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// Its seats; one by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coupon_id: Option<String>,
}

/// Money towards a subscription's next invoices.
#[derive(Debug, Clone, Serialize)]
pub struct Credit {
    #[serde(skip)]
    pub idempotency_key: String,
    pub amount: i64,
    pub description: String,
    pub actor: Option<String>,
}

/// A charge beside a subscription's plan.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Extra {
    #[serde(skip)]
    pub idempotency_key: String,
    pub amount: i64,
    pub tax_free_amount: Option<i64>,
    pub description: String,
    pub when: ExtraTiming,
    pub actor: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExtraTiming {
    Now,
    NextInvoice,
}

/// Who changes a subscription, and the version of it that they saw.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub expected_version: Option<u64>,
    pub actor: Option<String>,
}

/// How a subscription is cancelled.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancellation {
    pub when: When,
    /// With [`When::Now`] only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund: Option<CancelRefund>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub delete_billing_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum CancelRefund {
    /// The share of the period that is left.
    Unused,
    /// All that the running period took for the plan.
    Period,
}

/// Give a plan, a quantity or both.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanChange {
    pub plan_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<When>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing_key: Option<String>,
}

/// Give at least one. The others stay as they are.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Contacts {
    pub name: Option<String>,
    pub email: Option<String>,
    pub phone_number: Option<String>,
}

/// What a cancelled subscription starts again with.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Restart {
    pub plan_id: String,
    pub billing_key: Option<String>,
    pub customer: Customer,
    #[serde(flatten)]
    pub terms: Terms,
}
