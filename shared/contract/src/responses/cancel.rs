use hanbeon_domain::{
    gateway::{Cancellation, PromotionOption, Requester},
    history::Entry,
    journal::Share,
    payment::{
        AccountHint, Cancel, CancelState, CancelStatus, Failure, Payment, PendingReason, Target,
    },
    refusal::Doubt,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{LastError, PaymentItemId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelView {
    pub cancel_request_id: String,
    pub payment_key: String,
    pub request_hash: String,
    /// The `Idempotency-Key` that it was sent with.
    pub idempotency_key: Option<String>,
    pub status: CancelStatus,
    pub pending_reason: Option<PendingReason>,
    /// The payment's own. `allocations` says who bears the refund.
    pub merchant_id: String,
    pub currency: String,
    /// After the deduction.
    pub amount: i64,
    pub tax_free_amount: i64,
    /// They add up to `amount`.
    #[serde(default)]
    pub allocations: Vec<Allocation>,
    /// The shop's points to give back, once it is `COMPLETED`.
    #[serde(default)]
    pub point_amount: i64,
    pub deduction_amount: i64,
    pub deduction_merchant_id: Option<String>,
    /// Of an `all`: the part of `amount` that earlier refunds had kept back.
    #[serde(default)]
    pub returned_deduction_amount: i64,
    /// As the caller gave it.
    pub vat_amount: Option<i64>,
    pub refund_account_hint: Option<AccountHint>,
    /// It was withdrawn because the customer got this money outside PortOne.
    #[serde(default)]
    pub settled_elsewhere: bool,
    pub items: Vec<CancelledUnits>,
    /// Of a refund by amount: the line that it comes off.
    pub payment_item_id: Option<PaymentItemId>,
    pub reason: String,
    pub requester: Option<Requester>,
    pub attempts: usize,
    pub cancellation_id: Option<String>,
    /// Under review: the cancellation that may or may not be this request's.
    pub review_cancellation_id: Option<String>,
    /// Under review: every cancellation that could be this request's.
    #[serde(default)]
    pub review_candidates: Vec<ReviewCandidate>,
    pub accepted_at: Timestamp,
    /// When PortOne cancelled.
    pub completed_at: Option<Timestamp>,
    pub failed_at: Option<Timestamp>,
    pub version: u64,
    pub failure: Option<Failure>,
    /// Of a failed request that can be retried: what its retry must state, beside this record's fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_as: Option<SentAs>,
    pub last_error: Option<LastError>,
    pub history: Vec<Entry>,
    /// Within a very large payment: `items` and `history` are left empty. The request's own route has them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abridged: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelledUnits {
    pub payment_item_id: PaymentItemId,
    pub quantity: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SentAs {
    pub form: RefundForm,
    /// The lines that `PAYMENT_ITEM_IDS` or `REMAINING_OF` named.
    pub payment_item_ids: Vec<PaymentItemId>,
    /// The merchant that `AMOUNT` named.
    pub merchant_id: Option<String>,
    pub keep_deductions: bool,
    pub promotion_discount_retain_option: Option<PromotionOption>,
    /// It had a `refundEmail`, which is never shown.
    pub has_refund_email: bool,
}

/// The field by which a request said what to refund.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefundForm {
    PaymentItemIds,
    RemainingOf,
    All,
    Items,
    Amount,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewCandidate {
    pub cancellation_id: String,
    pub amount: i64,
    pub at: Timestamp,
}

/// One merchant's share of a refund. It can be negative in one that takes all that is left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Allocation {
    pub merchant_id: String,
    pub amount: i64,
    pub tax_free_amount: i64,
}

/// What a refund would be, were it made now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelPreview {
    pub currency: String,
    pub amount: i64,
    pub tax_free_amount: i64,
    pub point_amount: i64,
    pub deduction_amount: i64,
    pub returned_deduction_amount: i64,
    pub items: Vec<CancelledUnits>,
    pub allocations: Vec<Allocation>,
    /// Those that would stop it, unless they are acknowledged.
    pub doubts: Vec<Doubt>,
    pub cancellable_amount_after: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CancelPreviewReply {
    pub preview: CancelPreview,
}

/// A preview of a request that was made before is answered with that request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum CancelAnswer {
    Preview(CancelPreviewReply),
    Record(Box<CancelView>),
}

impl CancelView {
    pub fn new(payment: &Payment, cancel: &Cancel, now: Timestamp) -> Self {
        Self {
            cancel_request_id: cancel.id.to_string(),
            payment_key: payment.key().to_string(),
            request_hash: cancel.request_hash.clone(),
            idempotency_key: cancel.idempotency_key.clone(),
            status: cancel.status(),
            pending_reason: cancel.pending_reason(now),
            merchant_id: cancel.terms.merchant.to_string(),
            currency: cancel.terms.currency.to_string(),
            amount: cancel.amount.total,
            tax_free_amount: cancel.amount.tax_free,
            allocations: Allocation::list(payment.allocations(cancel)),
            point_amount: cancel.points(),
            deduction_amount: cancel.terms.deduction,
            deduction_merchant_id: cancel.terms.deducted_from.as_ref().map(ToString::to_string),
            returned_deduction_amount: cancel.terms.returned_deduction,
            vat_amount: cancel.terms.vat,
            refund_account_hint: cancel.terms.payout.hint().cloned(),
            settled_elsewhere: cancel.withdrawal.is_some_and(|it| it.settled_elsewhere),
            items: CancelledUnits::list(payment, cancel),
            payment_item_id: payment.goodwill_item(cancel).map(Into::into),
            reason: cancel.terms.reason.clone(),
            requester: cancel.terms.requester,
            attempts: cancel.attempts_made() as usize,
            cancellation_id: cancel.cancellation().map(|made| made.id.to_string()),
            review_cancellation_id: match &cancel.state {
                CancelState::NeedsReview { cancellation } => Some(cancellation.to_string()),
                _ => None,
            },
            review_candidates: payment.review_candidates(cancel).iter().map(Into::into).collect(),
            accepted_at: cancel.terms.accepted_at,
            completed_at: cancel.completed_at(),
            failed_at: cancel.failed_at(),
            version: cancel.history.version(),
            failure: cancel.failure().cloned(),
            sent_as: SentAs::new(payment, cancel),
            last_error: cancel.last_error.as_ref().map(Into::into),
            history: cancel.history.entries().to_vec(),
            abridged: false,
        }
    }
}

impl SentAs {
    fn new(payment: &Payment, cancel: &Cancel) -> Option<Self> {
        if cancel.failure().is_none() || cancel.withdrawal.is_some_and(|it| it.settled_elsewhere) {
            return None;
        }
        let (form, ids) = match payment.target_of(cancel)? {
            Target::Lines { ids, .. } => (RefundForm::PaymentItemIds, Some(ids)),
            Target::Remaining { ids, .. } => (RefundForm::RemainingOf, Some(ids)),
            Target::All | Target::AllBut { .. } => (RefundForm::All, None),
            Target::Units { .. } => (RefundForm::Items, None),
            Target::Amount { .. } | Target::AmountOf { .. } => (RefundForm::Amount, None),
        };
        Some(Self {
            form,
            payment_item_ids: ids.iter().flatten().map(Into::into).collect(),
            merchant_id: cancel.terms.borne_by.as_ref().map(ToString::to_string),
            keep_deductions: cancel.terms.keeps_deductions,
            promotion_discount_retain_option: cancel.terms.promotion,
            has_refund_email: cancel.terms.email_digest.is_some(),
        })
    }
}

impl From<&Cancellation> for ReviewCandidate {
    fn from(Cancellation { id, amount, at, .. }: &Cancellation) -> Self {
        Self { cancellation_id: id.to_string(), amount: amount.total, at: *at }
    }
}

impl CancelPreview {
    /// `cancel` is the request as `payment` would accept it.
    pub fn new(payment: &Payment, cancel: &Cancel, doubts: Vec<Doubt>) -> Self {
        Self {
            currency: cancel.terms.currency.to_string(),
            amount: cancel.amount.total,
            tax_free_amount: cancel.amount.tax_free,
            point_amount: cancel.points(),
            deduction_amount: cancel.terms.deduction,
            returned_deduction_amount: cancel.terms.returned_deduction,
            items: CancelledUnits::list(payment, cancel),
            allocations: Allocation::list(payment.allocations(cancel)),
            doubts,
            cancellable_amount_after: payment.cancellable().total - cancel.amount.total,
        }
    }
}

impl CancelledUnits {
    fn list(payment: &Payment, cancel: &Cancel) -> Vec<Self> {
        let items = payment.claimed_items(cancel);
        items.map(|(id, quantity)| Self { payment_item_id: id.into(), quantity }).collect()
    }
}

impl Allocation {
    pub(super) fn list(shares: Vec<Share>) -> Vec<Self> {
        let allocation = |Share { merchant, amount }| Self {
            merchant_id: merchant.to_string(),
            amount: amount.total,
            tax_free_amount: amount.tax_free,
        };
        shares.into_iter().map(allocation).collect()
    }
}
