use hanbeon_domain::{
    calendar::Interval,
    history::Entry,
    subscription::{
        Charge, ChargeKind, ChargeState, Plan, Quote, Subscription, SubscriptionStatus,
    },
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LastError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    pub plan_id: String,
    pub name: String,
    pub amount: i64,
    pub currency: String,
    pub interval: Interval,
}

/// A subscription without its history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionSummary {
    pub subscription_id: String,
    pub status: SubscriptionStatus,
    pub customer_id: String,
    pub plan_id: String,
    /// The present plan's price.
    pub amount: i64,
    pub currency: String,
    pub pending_plan_id: Option<String>,
    pub anchor: Option<Timestamp>,
    pub current_period_start: Option<Timestamp>,
    pub current_period_end: Option<Timestamp>,
    pub scheduled_payment_id: Option<String>,
    pub cancel_at_period_end: bool,
    pub next_retry_at: Option<Timestamp>,
    pub open_charge: Option<OpenCharge>,
    pub created_at: Timestamp,
    pub cancelled_at: Option<Timestamp>,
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
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanPreview {
    pub plan_id: String,
    /// What would be charged now.
    pub amount: i64,
    pub currency: String,
    pub effective_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenCharge {
    pub payment_id: String,
    pub kind: PeriodKind,
    pub amount: i64,
    pub since: Timestamp,
    pub last_error: Option<LastError>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeriodView {
    pub kind: PeriodKind,
    pub status: PeriodStatus,
    /// `null` for a failure that left no payment at PortOne.
    pub payment_id: Option<String>,
    pub plan_id: String,
    pub amount: i64,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PeriodStatus {
    Paid,
    Failed,
}

impl From<&Plan> for PlanView {
    fn from(plan: &Plan) -> Self {
        Self {
            plan_id: plan.id.to_string(),
            name: plan.name.clone(),
            amount: plan.price.amount,
            currency: plan.price.currency.to_string(),
            interval: plan.interval,
        }
    }
}

impl SubscriptionSummary {
    pub fn new(subscription: &Subscription, now: Timestamp) -> Self {
        let head = &subscription.head;
        Self {
            subscription_id: head.id.to_string(),
            status: head.status,
            customer_id: head.customer_id.clone(),
            plan_id: head.plan.id.to_string(),
            amount: head.plan.price.amount,
            currency: head.plan.price.currency.to_string(),
            pending_plan_id: head.pending_plan.as_ref().map(|plan| plan.id.to_string()),
            anchor: head.term.map(|term| term.anchor),
            current_period_start: head.term.map(|term| term.period.start),
            current_period_end: head.term.map(|term| term.period.end),
            scheduled_payment_id: subscription.booking().map(|booked| booked.payment.to_string()),
            cancel_at_period_end: head.cancel_at_period_end,
            next_retry_at: head.dunning.map(|dunning| dunning.next_retry_at),
            open_charge: subscription.open_charge(now).map(|charge| OpenCharge {
                payment_id: charge.payment.to_string(),
                kind: (&charge.kind).into(),
                amount: charge.price.amount,
                since: charge.time_to_pay.unwrap_or(charge.opened_at),
                last_error: charge.last_error.as_ref().map(Into::into),
            }),
            created_at: head.created_at,
            cancelled_at: head.ending.map(|ending| ending.at),
            version: head.history.version(),
        }
    }
}

impl SubscriptionView {
    pub fn new(subscription: &Subscription, now: Timestamp) -> Self {
        Self {
            summary: SubscriptionSummary::new(subscription, now),
            history: subscription.head.history.entries().to_vec(),
            preview: None,
        }
    }
}

impl PlanPreview {
    pub fn new(plan: &Plan, quote: &Quote) -> Self {
        Self {
            plan_id: plan.id.to_string(),
            amount: quote.price.amount,
            currency: quote.price.currency.to_string(),
            effective_at: quote.effective_at,
        }
    }
}

impl PeriodView {
    /// `None` for a charge that is open or was withdrawn, or whose payment bought nothing.
    pub fn new(charge: &Charge) -> Option<Self> {
        let (status, at, has_payment) = match (&charge.state, &charge.failure) {
            (ChargeState::Paid { at, .. }, _) => (PeriodStatus::Paid, *at, true),
            (_, Some(failure)) => (PeriodStatus::Failed, failure.at, failure.has_payment),
            _ => return None,
        };
        let error = charge.last_error.as_ref().filter(|_| status == PeriodStatus::Failed);
        Some(Self {
            kind: (&charge.kind).into(),
            status,
            payment_id: has_payment.then(|| charge.payment.to_string()),
            plan_id: charge.plan.id.to_string(),
            amount: charge.price.amount,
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
            ChargeKind::Renewal => Self::Renewal,
            ChargeKind::Upgrade { .. } => Self::Upgrade,
            ChargeKind::Recovery { .. } => Self::Recovery,
        }
    }
}
