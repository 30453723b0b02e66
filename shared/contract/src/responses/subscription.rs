use hanbeon_domain::{
    history::Entry,
    payment::CancelStatus,
    policy::Policy,
    subscription::{
        CancelQuote, Charge, ChargeKind, ChargeState, EndCause, NoticeReason, Plan, Quote,
        Redemption, RenewalNotice, Subscription, SubscriptionStatus,
    },
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{InvoiceLine, LastError, catalog::one};

/// A subscription without its history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionSummary {
    pub subscription_id: String,
    pub status: SubscriptionStatus,
    pub customer_id: String,
    pub plan_id: String,
    #[serde(default = "one")]
    pub quantity: u32,
    /// The present plan's price times `quantity`, before any coupon.
    pub amount: i64,
    pub currency: String,
    pub pending_plan_id: Option<String>,
    pub pending_quantity: Option<u32>,
    /// Shown until the last period that it discounts is over.
    pub coupon_id: Option<String>,
    /// The periods that the coupon will still discount; `null` is all.
    pub coupon_periods_left: Option<u32>,
    /// It includes what open invoices have reserved. A refund can take it below zero.
    #[serde(default)]
    pub credit_balance: i64,
    /// The sum of the extras that wait for an invoice.
    #[serde(default)]
    pub pending_extras_amount: i64,
    /// Once it is CANCELLED: the extras that no invoice came for.
    pub unbilled_amount: Option<i64>,
    #[serde(default)]
    pub has_billing_key: bool,
    /// Its key is deleted at PortOne. Unless it is CANCELLED, it needs another.
    #[serde(default)]
    pub billing_key_deleted: bool,
    pub anchor: Option<Timestamp>,
    pub current_period_start: Option<Timestamp>,
    pub current_period_end: Option<Timestamp>,
    pub scheduled_payment_id: Option<String>,
    pub cancel_at_period_end: bool,
    /// Until the pause begins.
    #[serde(default)]
    pub pause_at_period_end: bool,
    /// When its pause ends by itself.
    pub resume_at: Option<Timestamp>,
    /// It ends instead of renewing, unless the customer consents.
    #[serde(default)]
    pub consent_required: bool,
    /// When the customer consented to the next period.
    pub consented_at: Option<Timestamp>,
    /// What the customer was last told of the next renewal.
    pub renewal_notice: Option<RenewalNoticeView>,
    pub next_retry_at: Option<Timestamp>,
    /// How often Hanbeon will still try by itself, while it is INCOMPLETE or PAST_DUE.
    pub retries_left: Option<usize>,
    /// Why it is INCOMPLETE or PAST_DUE.
    pub last_failure: Option<LastFailure>,
    pub open_charge: Option<OpenCharge>,
    pub created_at: Timestamp,
    pub cancelled_at: Option<Timestamp>,
    /// As the caller gave it.
    pub cancel_reason: Option<String>,
    pub end_cause: Option<EndCause>,
    /// Once it is CANCELLED: what the cancel gives back to the card.
    pub refund_amount: Option<i64>,
    /// What the cancel has added to `creditBalance` instead.
    pub refund_credit_amount: Option<i64>,
    /// Of `refundAmount`, unless that is 0.
    pub refund_status: Option<CancelStatus>,
    pub version: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionView {
    #[serde(flatten)]
    pub summary: SubscriptionSummary,
    pub history: Vec<Entry>,
    /// Only in the answer to a preview.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<PlanPreview>,
    /// Only in the answer to a change of plan: the pending change that it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_plan_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_quantity: Option<u32>,
    /// Only in the answer to a request that has an invoice of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invoice_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RenewalNoticeView {
    pub renews_at: Timestamp,
    pub amount: i64,
    pub reason: NoticeReason,
}

/// What a change or a cancel would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanPreview {
    pub plan_id: String,
    #[serde(default = "one")]
    pub quantity: u32,
    /// What would be charged now.
    pub amount: i64,
    #[serde(default)]
    pub tax_free_amount: i64,
    /// Of the invoice, if there would be one.
    #[serde(default)]
    pub lines: Vec<InvoiceLine>,
    /// What would be added to `creditBalance`.
    #[serde(default)]
    pub credit_amount: i64,
    /// Only of a cancel: what would go back to the card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refund_amount: Option<i64>,
    pub currency: String,
    pub effective_at: Timestamp,
    /// The pending change that this one would replace.
    pub dropped_plan_id: Option<String>,
    pub dropped_quantity: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastFailure {
    pub code: String,
    pub message: String,
    /// The card processor's own code, if the failure came from it.
    pub pg_code: Option<String>,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenCharge {
    pub payment_id: String,
    pub kind: PeriodKind,
    pub amount: i64,
    pub since: Timestamp,
    pub last_error: Option<LastError>,
    /// Set while the charge waits for a fault of the merchant's to be mended.
    pub next_try_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeriodView {
    pub kind: PeriodKind,
    pub status: PeriodStatus,
    /// `null` if nothing was to pay, and for a failure that left no payment at PortOne.
    pub payment_id: Option<String>,
    pub plan_id: String,
    #[serde(default = "one")]
    pub quantity: u32,
    pub amount: i64,
    /// How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    pub refunded_amount: Option<i64>,
    pub currency: String,
    pub start: Timestamp,
    pub end: Timestamp,
    /// When it was paid, or failed.
    pub at: Timestamp,
    pub failure: Option<LastError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PeriodKind {
    Initial,
    Renewal,
    Upgrade,
    Recovery,
    /// A change that starts a period.
    Change,
    /// Only of an open charge: an extra is no period.
    Extra,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PeriodStatus {
    Paid,
    Failed,
}

impl SubscriptionSummary {
    pub fn with_policy(subscription: &Subscription, policy: &Policy, now: Timestamp) -> Self {
        Self { retries_left: subscription.retries_left(policy), ..Self::new(subscription, now) }
    }

    /// Leaves out `retriesLeft`, which depends on the stack's settings.
    pub fn new(subscription: &Subscription, now: Timestamp) -> Self {
        let (head, postponed) = (&subscription.head, subscription.postponed_charge());
        let next_try_at = postponed.and_then(Charge::postponed_until);
        let refund = head.ending.and_then(|ending| ending.refund);
        Self {
            subscription_id: head.id.to_string(),
            status: head.status,
            customer_id: head.customer_id.clone(),
            plan_id: head.plan.id.to_string(),
            quantity: head.quantity,
            amount: subscription.terms().price(),
            currency: head.plan.price.currency.to_string(),
            pending_plan_id: head.pending_plan.as_ref().map(|plan| plan.id.to_string()),
            pending_quantity: head.pending_quantity,
            coupon_id: subscription.redemption().map(|it| it.coupon.id.to_string()),
            coupon_periods_left: subscription.redemption().and_then(Redemption::periods_left),
            credit_balance: head.account.credit,
            pending_extras_amount: head.account.extras_amount(),
            unbilled_amount: head.ending.map(|ending| ending.unbilled),
            has_billing_key: head.ending.is_none() && subscription.billing_key().is_some(),
            billing_key_deleted: subscription.has_deleted_key(),
            anchor: head.term.map(|term| term.anchor),
            current_period_start: head.term.map(|term| term.period.start),
            current_period_end: head.term.map(|term| term.period.end),
            scheduled_payment_id: subscription.booking().map(|booked| booked.payment.to_string()),
            cancel_at_period_end: head.cancel_at_period_end,
            pause_at_period_end: head.pause.is_some() && head.status != SubscriptionStatus::Paused,
            resume_at: head.pause.and_then(|pause| pause.resume_at),
            consent_required: subscription.lacks_consent(),
            consented_at: subscription.valid_consent().map(|consent| consent.at),
            renewal_notice: subscription.standing_notice().map(Into::into),
            next_retry_at: head.dunning.map(|dunning| next_try_at.unwrap_or(dunning.next_retry_at)),
            retries_left: None,
            last_failure: subscription.last_failure().and_then(LastFailure::new),
            open_charge: subscription.open_charge(now).or(postponed).map(OpenCharge::new),
            created_at: head.created_at,
            cancelled_at: head.ending.map(|ending| ending.at),
            cancel_reason: head.cancel_options.reason.clone(),
            end_cause: head.ending.map(|ending| ending.cause()),
            refund_amount: head.ending.map(|_| refund.map_or(0, |refund| refund.amount)),
            refund_credit_amount: head.ending.map(|_| refund.map_or(0, |refund| refund.credit)),
            refund_status: subscription.refund_status(),
            version: head.history.version(),
        }
    }
}

impl From<RenewalNotice> for RenewalNoticeView {
    fn from(RenewalNotice { renews_at, amount, reason }: RenewalNotice) -> Self {
        Self { renews_at, amount, reason }
    }
}

impl OpenCharge {
    fn new(charge: &Charge) -> Self {
        let fault = charge.merchant_fault.as_ref();
        let error = charge.last_error.as_ref().or(fault.map(|fault| &fault.error));
        Self {
            payment_id: charge.payment.to_string(),
            kind: (&charge.kind).into(),
            amount: charge.price.amount,
            since: charge.time_to_pay.or(fault.map(|it| it.since)).unwrap_or(charge.opened_at),
            last_error: error.map(Into::into),
            next_try_at: charge.postponed_until(),
        }
    }
}

impl LastFailure {
    fn new(charge: &Charge) -> Option<Self> {
        let LastError { code, message, pg_code } = LastError::of_failed_charge(charge);
        Some(Self { code, message, pg_code, at: charge.failure.as_ref()?.at })
    }
}

impl LastError {
    pub fn of_failed_charge(charge: &Charge) -> Self {
        let (code, message) = ("FAILED".to_owned(), "no reason given".to_owned());
        charge.last_error.as_ref().map_or(Self { code, message, pg_code: None }, Into::into)
    }
}

impl SubscriptionView {
    pub fn with_policy(subscription: &Subscription, policy: &Policy, now: Timestamp) -> Self {
        let mut view = Self::new(subscription, now);
        view.summary.retries_left = subscription.retries_left(policy);
        view
    }

    /// Leaves out `retriesLeft`, which depends on the stack's settings.
    pub fn new(subscription: &Subscription, now: Timestamp) -> Self {
        Self {
            summary: SubscriptionSummary::new(subscription, now),
            history: subscription.head.history.entries().to_vec(),
            preview: None,
            dropped_plan_id: None,
            dropped_quantity: None,
            invoice_id: None,
        }
    }
}

impl PlanPreview {
    pub fn new(plan: &Plan, quote: &Quote) -> Self {
        Self {
            plan_id: plan.id.to_string(),
            quantity: quote.terms.quantity,
            amount: quote.price.amount,
            tax_free_amount: quote.invoice().map_or(0, |invoice| invoice.tax_free),
            lines: quote.invoice().iter().flat_map(|it| &it.lines).map(Into::into).collect(),
            credit_amount: quote.credit(),
            refund_amount: None,
            currency: quote.price.currency.to_string(),
            effective_at: quote.effective_at,
            dropped_plan_id: quote.dropped_plan.as_ref().map(ToString::to_string),
            dropped_quantity: quote.dropped_quantity,
        }
    }

    pub fn of_cancel(subscription: &Subscription, quote: &CancelQuote) -> Self {
        let head = &subscription.head;
        Self {
            plan_id: head.plan.id.to_string(),
            quantity: head.quantity,
            amount: 0,
            tax_free_amount: 0,
            lines: Vec::new(),
            credit_amount: quote.refund.map_or(0, |refund| refund.credit),
            refund_amount: Some(quote.refund.map_or(0, |refund| refund.amount)),
            currency: head.plan.price.currency.to_string(),
            effective_at: quote.effective_at,
            dropped_plan_id: head.pending_plan.as_ref().map(|plan| plan.id.to_string()),
            dropped_quantity: head.pending_quantity,
        }
    }
}

impl PeriodView {
    /// `None` for an extra, and for a charge that is open or was withdrawn, or whose payment bought nothing.
    /// A charge does not know its refunds: for a paid one, the caller fills them in from the ledger.
    pub fn new(charge: &Charge) -> Option<Self> {
        let (status, at, has_payment) = match (&charge.state, &charge.failure) {
            _ if charge.extra().is_some() => return None,
            (ChargeState::Paid { at, .. }, _) => (PeriodStatus::Paid, *at, charge.needs_portone()),
            (_, Some(failure)) => (PeriodStatus::Failed, failure.at, failure.has_payment),
            _ => return None,
        };
        let error = charge.last_error.as_ref().filter(|_| status == PeriodStatus::Failed);
        Some(Self {
            kind: (&charge.kind).into(),
            status,
            payment_id: has_payment.then(|| charge.payment.to_string()),
            plan_id: charge.plan.id.to_string(),
            quantity: charge.quantity,
            amount: charge.price.amount,
            refunded_amount: (status == PeriodStatus::Failed).then_some(0),
            currency: charge.price.currency.to_string(),
            start: charge.period.start,
            end: charge.period.end,
            at,
            failure: error.map(Into::into),
        })
    }
}

impl From<&ChargeKind> for PeriodKind {
    fn from(kind: &ChargeKind) -> Self {
        match kind {
            ChargeKind::Initial => Self::Initial,
            ChargeKind::Renewal | ChargeKind::Resumption { .. } => Self::Renewal,
            ChargeKind::Upgrade { .. } => Self::Upgrade,
            ChargeKind::Recovery { .. } => Self::Recovery,
            ChargeKind::NewTerm => Self::Change,
            ChargeKind::Extra { .. } => Self::Extra,
        }
    }
}
