//! Movements of money, their totals, and recurring revenue.

use hanbeon_domain::journal::{self, Share, Totals};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One merchant's share of a charge or a refund.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Movement {
    pub kind: MovementKind,
    pub payment_key: String,
    pub merchant_id: String,
    /// Negative for a refund, unless the refund returns to this merchant what an earlier one took.
    pub amount: i64,
    pub tax_free_amount: i64,
    pub currency: String,
    /// By PortOne's books.
    pub at: Timestamp,
    pub subscription_id: Option<String>,
    pub cancellation_id: Option<String>,
    /// `null` for a refund that was made outside Hanbeon.
    pub cancel_request_id: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MovementKind {
    Charge,
    Refund,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DailyReport {
    pub date: Date,
    /// Reconciliation has passed the day's end, so no lost webhook can still add to it.
    #[serde(default)]
    pub complete: bool,
    /// Opened on that day.
    pub critical_incidents: usize,
    /// Open movements and overdue timers at present.
    pub unfinished: usize,
    pub currencies: Vec<CurrencyTotals>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrencyTotals {
    pub currency: String,
    pub charge_count: usize,
    pub charge_amount: i64,
    pub refund_count: usize,
    /// Positive for money that went back.
    pub refund_amount: i64,
    pub net_amount: i64,
}

impl CurrencyTotals {
    /// Adds a movement to its currency's totals, keeping the list in order of currency.
    pub fn add_to(list: &mut Vec<Self>, movement: &Movement) {
        let currency = &movement.currency;
        let totals = match list.binary_search_by(|totals| totals.currency.cmp(currency)) {
            Ok(index) => &mut list[index],
            Err(index) => {
                list.insert_mut(index, Self { currency: currency.clone(), ..Self::default() })
            }
        };
        totals.net_amount += movement.amount;
        let (count, amount, sign) = match movement.kind {
            MovementKind::Charge => (&mut totals.charge_count, &mut totals.charge_amount, 1),
            MovementKind::Refund => (&mut totals.refund_count, &mut totals.refund_amount, -1),
        };
        *count += 1;
        *amount += sign * movement.amount;
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DailyTotals {
    /// Every day of the range.
    pub days: Vec<DayTotals>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DayTotals {
    pub date: Date,
    pub currencies: Vec<CurrencyTotals>,
}

/// One merchant's shares of the movements in a range of days.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    pub merchant_id: String,
    pub from: Date,
    /// Not included.
    pub until: Date,
    /// Reconciliation has passed its end, so no lost webhook can still add to it.
    pub complete: bool,
    pub currencies: Vec<StatementTotals>,
}

/// The three parts are net of refunds, and add up to `netAmount`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatementTotals {
    #[serde(flatten)]
    pub totals: CurrencyTotals,
    pub tax_free_amount: i64,
    pub supply_amount: i64,
    /// An eleventh of the net taxable amount, rounded to the nearest.
    pub vat_amount: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionReport {
    /// Such as `2027-03`.
    pub month: String,
    /// Each in which a subscription has counted by the month's end.
    pub currencies: Vec<MrrTotals>,
}

/// Last month's `mrr`, plus new and expansion, less contraction and churned, is this month's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MrrTotals {
    pub currency: String,
    /// The net price a month of ACTIVE and PAST_DUE subscriptions, at the month's end or now.
    pub mrr: i64,
    pub new_mrr: i64,
    pub expansion_mrr: i64,
    pub contraction_mrr: i64,
    pub churned_mrr: i64,
    /// Those subscriptions, free ones included.
    pub active_count: usize,
}

impl Movement {
    pub fn new(movement: &journal::Movement, share: &Share) -> Self {
        let refund = movement.refund.as_ref();
        let (kind, sign) = refund.map_or((MovementKind::Charge, 1), |_| (MovementKind::Refund, -1));
        Self {
            kind,
            payment_key: movement.payment.to_string(),
            merchant_id: share.merchant.to_string(),
            amount: sign * share.amount.total,
            tax_free_amount: sign * share.amount.tax_free,
            currency: movement.currency.to_string(),
            at: movement.at,
            subscription_id: movement.subscription.as_ref().map(ToString::to_string),
            cancellation_id: refund.map(|refund| refund.cancellation.to_string()),
            cancel_request_id: refund.and_then(|it| it.request.as_ref()).map(ToString::to_string),
            reason: refund.map(|refund| refund.reason.clone()),
        }
    }
}

impl From<&Totals> for CurrencyTotals {
    fn from(totals: &Totals) -> Self {
        // Below zero only for a moment: a report has seen a correction, and not yet what it corrects.
        let count = |count: i64| usize::try_from(count).unwrap_or(0);
        Self {
            currency: totals.currency.to_string(),
            charge_count: count(totals.charge_count),
            charge_amount: totals.charged,
            refund_count: count(totals.refund_count),
            refund_amount: totals.refunded,
            net_amount: totals.net().total,
        }
    }
}

impl From<&Totals> for StatementTotals {
    fn from(totals: &Totals) -> Self {
        Self {
            totals: totals.into(),
            tax_free_amount: totals.net().tax_free,
            supply_amount: totals.net().taxable() - totals.vat(),
            vat_amount: totals.vat(),
        }
    }
}
