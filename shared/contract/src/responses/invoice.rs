use hanbeon_domain::{
    policy::Context,
    subscription::{
        Charge, ChargeKind, ChargeState, Draft, Line, LineKind, Subscription, Upcoming,
    },
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LastError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InvoiceView {
    /// `null` only for an upcoming invoice that is not booked.
    pub invoice_id: Option<String>,
    pub subscription_id: String,
    pub kind: InvoiceKind,
    pub status: InvoiceStatus,
    pub plan_id: String,
    pub quantity: u32,
    /// The coupon of which it uses a period.
    pub coupon_id: Option<String>,
    /// For an extra, both are when it was asked for.
    pub period_start: Timestamp,
    pub period_end: Timestamp,
    pub lines: Vec<InvoiceLine>,
    /// The sum of the lines, and what PortOne charges.
    pub amount: i64,
    pub tax_free_amount: i64,
    pub currency: String,
    /// `null` if PortOne has no payment for it, and will make none.
    pub payment_id: Option<String>,
    pub paid_at: Option<Timestamp>,
    /// How much of its payment has gone back; `null` if the ledger's entry cannot be read.
    pub refunded_amount: Option<i64>,
    /// PortOne's.
    pub receipt_url: Option<String>,
    /// Why it is UNPAID.
    pub failure: Option<LastError>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InvoiceLine {
    pub kind: LineKind,
    pub description: String,
    pub quantity: u32,
    /// For the whole quantity. Negative if it lowers the invoice.
    pub amount: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum InvoiceKind {
    SignUp,
    /// Also a retry or a recovery of one, and the first period after a pause.
    Renewal,
    Change,
    Extra,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum InvoiceStatus {
    /// Booked, or being charged.
    Open,
    Paid,
    /// Declined. A retry is another invoice.
    Unpaid,
    /// Withdrawn, or paid when it was not owed and then refunded.
    Void,
}

impl InvoiceView {
    /// A charge does not know its refunds: the caller fills them in from the ledger.
    pub fn new(subscription: &Subscription, charge: &Charge) -> Self {
        let failed_at_portone = charge.failure.as_ref().is_some_and(|failure| failure.has_payment);
        let (status, has_payment, paid_at) = match charge.state {
            ChargeState::Paid { at, .. } => (InvoiceStatus::Paid, charge.needs_portone(), Some(at)),
            ChargeState::Failed => (InvoiceStatus::Unpaid, failed_at_portone, None),
            ChargeState::NotOwed => (InvoiceStatus::Void, true, None),
            ChargeState::Retired { .. } => (InvoiceStatus::Void, false, None),
            _ => (InvoiceStatus::Open, true, None),
        };
        Self {
            invoice_id: Some(subscription.invoice_id(charge.number)),
            status,
            payment_id: has_payment.then(|| charge.payment.to_string()),
            paid_at,
            receipt_url: charge.receipt_url.clone(),
            failure: (status == InvoiceStatus::Unpaid).then(|| LastError::of_failed_charge(charge)),
            ..Self::of_draft(subscription, &charge.draft())
        }
    }

    /// `None` if no renewal is to come.
    pub fn upcoming(subscription: &Subscription, context: &Context) -> Option<Self> {
        Some(match subscription.upcoming(context)? {
            Upcoming::Frozen(charge) => Self::new(subscription, charge),
            Upcoming::Draft(draft) => Self::of_draft(subscription, &draft),
        })
    }

    fn of_draft(subscription: &Subscription, draft: &Draft) -> Self {
        let Draft { kind, terms, period, invoice, .. } = draft;
        Self {
            invoice_id: None,
            subscription_id: subscription.id().to_string(),
            kind: kind.into(),
            status: InvoiceStatus::Open,
            plan_id: terms.plan.id.to_string(),
            quantity: terms.quantity,
            coupon_id: invoice.coupon.as_ref().map(|coupon| coupon.id.to_string()),
            period_start: period.start,
            period_end: period.end,
            lines: invoice.lines.iter().map(Into::into).collect(),
            amount: invoice.amount(),
            tax_free_amount: invoice.tax_free,
            currency: terms.plan.price.currency.to_string(),
            payment_id: None,
            paid_at: None,
            refunded_amount: Some(0),
            receipt_url: None,
            failure: None,
        }
    }
}

impl From<&Line> for InvoiceLine {
    fn from(line: &Line) -> Self {
        let Line { kind, description, quantity, amount } = line.clone();
        Self { kind, description, quantity, amount }
    }
}

impl From<&ChargeKind> for InvoiceKind {
    fn from(kind: &ChargeKind) -> Self {
        match kind {
            ChargeKind::Initial => Self::SignUp,
            ChargeKind::Renewal | ChargeKind::Recovery { .. } | ChargeKind::Resumption { .. } => {
                Self::Renewal
            }
            ChargeKind::Upgrade { .. } | ChargeKind::NewTerm => Self::Change,
            ChargeKind::Extra { .. } => Self::Extra,
        }
    }
}
