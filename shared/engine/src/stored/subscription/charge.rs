//! A charge and its invoice. The row is the same in the record and in the archive.

use hanbeon_domain::{
    ids::{PaymentKey, PlanId, ScheduleId},
    subscription::{
        Charge, ChargeFailure, ChargeKind, ChargeState, EntryKey, Invoice, Line, LineKind,
        MerchantFault,
    },
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    account::{ExtraJson, SignedAmount},
    catalog::{CouponRow, PlanRow, validate_terms},
};
use crate::stored::{
    Damage, Format, Row, add_field,
    keys::IndexGroup,
    require,
    values::{Amount, AttemptJson, GatewayErrorJson, MoneyJson, PeriodJson, Time},
};

/// Lets the sweeper count an hour's renewals, with no counter that they would all have to write.
/// One that needed no card processor says nothing of how those fare.
pub(super) fn listing_of(charge: &Charge) -> Option<(IndexGroup, Timestamp)> {
    let (paid, failed) = match charge.kind {
        ChargeKind::Renewal | ChargeKind::Resumption { scheduled: true } => {
            (IndexGroup::PAID_RENEWALS, IndexGroup::FAILED_RENEWALS)
        }
        ChargeKind::Recovery { retry: true } => {
            (IndexGroup::PAID_RETRIES, IndexGroup::FAILED_RETRIES)
        }
        _ => return None,
    };
    let is_paid = matches!(charge.state, ChargeState::Paid { .. });
    Some((
        if is_paid { paid } else { failed },
        charge.settled_at.filter(|_| charge.needs_portone())?,
    ))
}

stored_struct!(ChargeRow for Charge {
    "number" => number: usize,
    "payment" => payment: PaymentKey,
    "kind" => kind: ChargeKindJson,
    "plan" => plan: PlanRow,
    "quantity" => quantity: u32,
    "period" => period: PeriodJson,
    "invoice" => invoice: InvoiceJson,
    "price" => price: MoneyJson,
    "openedAt" => opened_at: Time,
    "state" => state: ChargeStateJson,
    "failure" => failure: Option<ChargeFailureJson>,
    "timeToPay" => time_to_pay: Option<Time>,
    "schedule" => schedule: Option<ScheduleId>,
    "lastError" => last_error: Option<GatewayErrorJson>,
    "card" => card: u32,
    "noticeUrl" => notice_url: Option<String>,
    "taxFree" => tax_free: Option<Amount>,
    #[serde(default)]
    "processors" => processors: Vec<String>,
    "attempt" => attempt: Option<AttemptJson>,
    "needsAttempt" => needs_attempt: bool,
    "wasRefused" => was_refused: bool,
    "merchantFault" => merchant_fault: Option<MerchantFaultJson>,
    "isOverdue" => is_overdue: bool,
    "settledAt" => settled_at: Option<Time>,
    "receiptUrl" => receipt_url: Option<String>,
});

impl Row for ChargeRow {
    const SCHEMA: u32 = 3;

    /// Schema 1 opened a long wait's incident by the clock alone, and one that is open must stay so.
    /// A booked renewal is the exception: its wait is long only because nobody has asked yet.
    /// The empty invoice gets its one line when the record is put together.
    fn upgrade(schema: u32, body: &mut Value) {
        if schema < 2 {
            let state = body["state"]["is"].as_str();
            let is_waiting = matches!(state, Some("CHARGING" | "BOOKING" | "REVOKING"));
            add_field(body, "isOverdue", is_waiting);
        }
        add_field(body, "quantity", 1);
        add_field(body, "invoice", json!(InvoiceJson::from_value(&Invoice::default())));
    }

    fn validate(charge: &Charge) -> Result<(), Damage> {
        use ChargeState::{Booked, Booking, Revoking};
        validate_terms(&charge.plan, charge.quantity)?;
        let Invoice { lines, coupon, .. } = &charge.invoice;
        coupon.iter().try_for_each(CouponRow::validate)?;
        let sum: i128 = lines.iter().map(|line| i128::from(line.amount)).sum();
        require(
            lines.is_empty() || sum == charge.price.amount.into(),
            "is not the sum of its lines",
        )?;
        let is_scheduled = matches!(charge.state, Booked { .. } | Revoking { .. });
        require(charge.schedule.is_some() || !is_scheduled, "is booked, but has no schedule")?;
        let needs_time = is_scheduled || charge.state == Booking;
        require(charge.time_to_pay.is_some() || !needs_time, "is a booking without a time")
    }
}

stored_struct!(MerchantFaultJson for MerchantFault {
    "since" => since: Time,
    "error" => error: GatewayErrorJson,
    "refusedAttempts" => refused_attempts: u32,
});

stored_enum!(ChargeKindJson for ChargeKind, tag "is" {
    "INITIAL" => Initial,
    "RENEWAL" => Renewal,
    "UPGRADE" => Upgrade { "from" => from: PlanId },
    "RECOVERY" => Recovery { "retry" => retry: bool },
    "NEW_TERM" => NewTerm,
    "RESUMPTION" => Resumption { "scheduled" => scheduled: bool },
    "EXTRA" => Extra { "extra" => extra: ExtraJson },
});

stored_enum!(ChargeStateJson for ChargeState, tag "is" {
    "CHARGING" => Charging,
    "BOOKING" => Booking,
    "UNBOOKABLE" => Unbookable { "at" => at: Time },
    "BOOKED" => Booked { "at" => at: Time },
    "REVOKING" => Revoking { "since" => since: Time },
    "RETIRED" => Retired { "recheckAt" => recheck_at: Option<Time> },
    "FAILED" => Failed,
    "PAID" => Paid { "at" => at: Time, "amount" => amount: MoneyJson },
    "NOT_OWED" => NotOwed,
    "POSTPONED" => Postponed { "at" => at: Time, "retryAt" => retry_at: Time },
});

stored_struct!(ChargeFailureJson for ChargeFailure {
    "at" => at: Time,
    "hasPayment" => has_payment: bool,
});

stored_struct!(InvoiceJson for Invoice {
    "lines" => lines: Vec<LineJson>,
    "taxFree" => tax_free: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    "coupon" => coupon: Option<CouponRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "extras" => extras: Vec<EntryKey>,
    "forPlan" => for_plan: Amount,
    "forPlanByCard" => for_plan_by_card: Amount,
});

stored_struct!(LineJson for Line {
    "kind" => kind: LineKindJson,
    "description" => description: String,
    "quantity" => quantity: u32,
    "amount" => amount: SignedAmount,
});

stored_enum!(LineKindJson for LineKind {
    "PLAN" => Plan,
    "DISCOUNT" => Discount,
    "PRORATION" => Proration,
    "EXTRA" => Extra,
    "CREDIT" => Credit,
});
