//! What a search finds. No name, mail address or phone number of a customer comes back.

use hanbeon_domain::{
    gateway::{BooksStatus, PaymentBooks},
    payment::{Payment, PaymentStatus},
    subscription::{Charge, ChargeState, Subscription},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PaymentSummary;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchResults {
    /// At most 100.
    pub items: Vec<SearchHit>,
    /// PortOne did not answer, or not readably, so what only it could find may be missing.
    pub partial: bool,
    /// More may match than is shown.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchHit {
    pub kind: SearchKind,
    /// The payment's key, or the subscription's id.
    pub id: String,
    pub matched_on: MatchedOn,
    pub summary: SearchSummary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SearchKind {
    Payment,
    Subscription,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MatchedOn {
    PaymentKey,
    SubscriptionId,
    CustomerId,
    CustomerName,
    CustomerEmail,
    CustomerPhoneNumber,
    OrderName,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchSummary {
    /// A payment's status or a subscription's.
    pub status: String,
    /// The order's name, or the plan's.
    pub name: Option<String>,
    /// The payment's total, or the subscription's price for all seats.
    pub amount: i64,
    pub cancelled_amount: i64,
    pub currency: String,
    /// When it was paid or failed, or when the subscription was created.
    pub at: Option<Timestamp>,
    pub customer_id: Option<String>,
    pub subscription_id: Option<String>,
    /// `false` for a payment that the ledger does not hold. A sync or a refund records it.
    pub recorded: bool,
}

impl SearchHit {
    pub fn of_subscription(subscription: &Subscription, matched_on: MatchedOn) -> Self {
        let head = &subscription.head;
        let summary = SearchSummary {
            status: head.status.name().to_owned(),
            name: Some(head.plan.name.clone()),
            amount: subscription.terms().price(),
            cancelled_amount: 0,
            currency: head.plan.price.currency.to_string(),
            at: Some(head.created_at),
            customer_id: Some(head.customer_id.clone()),
            subscription_id: Some(head.id.to_string()),
            recorded: true,
        };
        Self { kind: SearchKind::Subscription, id: head.id.to_string(), matched_on, summary }
    }

    pub fn of_payment(payment: &Payment, matched_on: MatchedOn) -> Self {
        let payment = PaymentSummary::new(payment);
        let summary = SearchSummary {
            status: payment.status.name().to_owned(),
            amount: payment.total_amount,
            cancelled_amount: payment.cancelled_amount,
            currency: payment.currency,
            at: payment.paid_at,
            subscription_id: payment.subscription_id,
            recorded: true,
            ..SearchSummary::default()
        };
        Self { kind: SearchKind::Payment, id: payment.payment_key, matched_on, summary }
    }

    pub fn of_books(books: &PaymentBooks, matched_on: MatchedOn) -> Self {
        let status = match books.status {
            BooksStatus::Waiting => PaymentStatus::AwaitingPayment,
            BooksStatus::Failed => PaymentStatus::Failed,
            BooksStatus::Paid if books.is_fully_cancelled => PaymentStatus::Cancelled,
            BooksStatus::Paid if books.cancelled.total > 0 => PaymentStatus::PartialCancelled,
            BooksStatus::Paid => PaymentStatus::Paid,
        };
        let summary = SearchSummary {
            status: status.name().to_owned(),
            amount: books.total.total,
            cancelled_amount: books.cancelled.total,
            currency: books.currency.to_string(),
            at: Some(books.paid_at.unwrap_or(books.status_changed_at)),
            ..SearchSummary::default()
        };
        Self { kind: SearchKind::Payment, id: books.key.to_string(), matched_on, summary }
    }

    /// `None` for a charge that has left no payment at PortOne.
    pub fn of_charge(subscription: &Subscription, charge: &Charge) -> Option<Self> {
        let (status, at) = match (&charge.state, &charge.failure) {
            _ if !charge.needs_portone() => return None,
            (ChargeState::Paid { at, .. }, _) => (PaymentStatus::Paid, *at),
            (ChargeState::NotOwed, _) => {
                (PaymentStatus::Paid, charge.settled_at.unwrap_or(charge.opened_at))
            }
            (_, Some(failure)) if failure.has_payment => (PaymentStatus::Failed, failure.at),
            _ => return None,
        };
        let summary = SearchSummary {
            status: status.name().to_owned(),
            name: Some(charge.plan.name.clone()),
            amount: charge.price.amount,
            currency: charge.price.currency.to_string(),
            at: Some(at),
            customer_id: Some(subscription.head.customer_id.clone()),
            subscription_id: Some(subscription.id().to_string()),
            ..SearchSummary::default()
        };
        let id = charge.payment.to_string();
        Some(Self { kind: SearchKind::Payment, id, matched_on: MatchedOn::CustomerId, summary })
    }
}
