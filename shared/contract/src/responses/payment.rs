use hanbeon_domain::{
    gateway::{CancellationStatus, Dispute, Trigger},
    history::Entry,
    payment::{CancelStatus, External, Payment, PaymentStatus, Registration},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Allocation, CancelView, PaymentItemId};

/// Lambda's response holds 6 MiB, headers included.
const MAX_RESPONSE_BYTES: usize = 6_000_000;

/// A ledger entry without its lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PaymentSummary {
    pub payment_key: String,
    pub status: PaymentStatus,
    pub merchant_id: String,
    pub currency: String,
    pub total_amount: i64,
    pub tax_free_amount: i64,
    /// The part of `totalAmount` that a PortOne promotion paid.
    #[serde(default)]
    pub discount_amount: i64,
    /// The part of `totalAmount` that the customer paid; 0 until then.
    #[serde(default)]
    pub paid_amount: i64,
    /// The shop's points that were spent on its lines. They are no part of `totalAmount`.
    #[serde(default)]
    pub point_amount: i64,
    /// At the order's prices, as `totalAmount` is.
    pub cancelled_amount: i64,
    /// Given back outside PortOne, and so never refunded through it.
    #[serde(default)]
    pub settled_elsewhere_amount: i64,
    /// Held for cancellations that have not settled.
    pub reserved_amount: i64,
    pub cancellable_amount: i64,
    /// PortOne shows a cancellation that these figures do not count yet, as during a review.
    #[serde(default)]
    pub behind: bool,
    pub paid_at: Option<Timestamp>,
    pub subscription_id: Option<String>,
    pub version: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PaymentView {
    #[serde(flatten)]
    pub summary: PaymentSummary,
    pub items: Vec<ItemView>,
    /// By id. Empty until it is paid.
    #[serde(default)]
    pub merchants: Vec<MerchantBalance>,
    pub cancels: Vec<CancelView>,
    pub external_cancellations: Vec<ExternalCancellationView>,
    pub disputes: Vec<Dispute>,
    pub history: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ItemView {
    pub payment_item_id: PaymentItemId,
    pub name: Option<String>,
    #[serde(default)]
    pub merchant_id: String,
    pub amount: i64,
    pub tax_free_amount: i64,
    #[serde(default)]
    pub point_amount: i64,
    pub quantity: i64,
    pub cancelled_quantity: i64,
    pub reserved_quantity: i64,
    /// The part of `amount` that no open or completed refund has taken off this line.
    #[serde(default)]
    pub remaining_amount: i64,
}

/// One merchant's part of a payment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MerchantBalance {
    pub merchant_id: String,
    /// What its lines add up to.
    pub amount: i64,
    /// Less its shares of open and completed refunds. That of the payment's own merchant can be negative.
    pub remaining_amount: i64,
}

/// Made in PortOne's console, by a chargeback, or by another server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalCancellationView {
    pub cancellation_id: String,
    pub status: CancellationStatus,
    pub amount: i64,
    pub tax_free_amount: i64,
    #[serde(default)]
    pub allocations: Vec<Allocation>,
    pub reason: String,
    pub trigger: Option<Trigger>,
    pub at: Timestamp,
}

impl PaymentSummary {
    pub fn new(payment: &Payment) -> Self {
        let (total, currency) = payment.price();
        Self {
            payment_key: payment.key().to_string(),
            status: payment.status(),
            merchant_id: payment.merchant().to_string(),
            currency: currency.to_string(),
            total_amount: total.total,
            tax_free_amount: total.tax_free,
            discount_amount: payment.discount(),
            paid_amount: payment.paid().map_or(0, |_| total.total - payment.discount()),
            point_amount: payment.registration.as_ref().map_or(0, Registration::points),
            cancelled_amount: payment.refunded().total,
            settled_elsewhere_amount: payment.settled_elsewhere().total,
            reserved_amount: payment.reserved().total,
            cancellable_amount: payment.cancellable().total,
            behind: payment.is_behind(),
            paid_at: payment.paid().map(|ledger| ledger.since),
            subscription_id: payment.subscription.as_ref().map(ToString::to_string),
            version: payment.version(),
        }
    }
}

impl PaymentView {
    pub fn new(payment: &Payment, now: Timestamp) -> Self {
        let units = payment.units(CancelStatus::Completed);
        let units = units.into_iter().zip(payment.units(CancelStatus::Pending));
        let lines = (payment.registration.iter())
            .flat_map(|order| order.lines().iter().map(|line| (line, order.merchant_of(line))));
        let lines = lines.zip(payment.left_on_lines()).zip(units);
        let items = lines.map(|(((line, merchant), left), (cancelled, reserved))| ItemView {
            payment_item_id: (&line.id).into(),
            name: line.name.clone(),
            merchant_id: merchant.to_string(),
            amount: line.amount.total,
            tax_free_amount: line.amount.tax_free,
            point_amount: line.points,
            quantity: line.quantity,
            cancelled_quantity: cancelled,
            reserved_quantity: reserved,
            remaining_amount: left.total,
        });
        let merchants = payment.merchant_balances().into_iter().map(|balance| MerchantBalance {
            merchant_id: balance.merchant.to_string(),
            amount: balance.charged.total,
            remaining_amount: balance.left.total,
        });
        Self {
            summary: PaymentSummary::new(payment),
            items: items.collect(),
            merchants: merchants.collect(),
            cancels: payment.cancels.iter().map(|it| CancelView::new(payment, it, now)).collect(),
            external_cancellations: payment
                .externals
                .iter()
                .map(|it| ExternalCancellationView::new(payment, it))
                .collect(),
            disputes: payment.paid().map(|ledger| ledger.disputes.clone()).unwrap_or_default(),
            history: payment.head.history.entries().to_vec(),
        }
        .within_response_limit()
    }

    /// Abridges the oldest requests, as far as is needed.
    fn within_response_limit(mut self) -> Self {
        let mut bytes = bytes_in_response(&self);
        for cancel in &mut self.cancels {
            if bytes <= MAX_RESPONSE_BYTES {
                break;
            }
            bytes -= bytes_in_response(cancel);
            (cancel.items, cancel.history, cancel.abridged) = (Vec::new(), Vec::new(), true);
            bytes += bytes_in_response(cancel);
        }
        self
    }
}

/// Lambda's response is JSON that holds the body as a string, so quotes are escaped once more.
fn bytes_in_response(view: &impl Serialize) -> usize {
    let json = serde_json::to_vec(view).unwrap_or_default();
    json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count()
}

impl ExternalCancellationView {
    pub fn new(payment: &Payment, external: &External) -> Self {
        Self {
            allocations: Allocation::list(payment.external_allocations(external)),
            ..external.into()
        }
    }
}

/// Without `allocations`, which only the payment knows.
impl From<&External> for ExternalCancellationView {
    fn from(External { cancellation, .. }: &External) -> Self {
        Self {
            cancellation_id: cancellation.id.to_string(),
            status: cancellation.status,
            amount: cancellation.amount.total,
            tax_free_amount: cancellation.amount.tax_free,
            allocations: Vec::new(),
            reason: cancellation.reason.clone(),
            trigger: cancellation.trigger,
            at: cancellation.at,
        }
    }
}
