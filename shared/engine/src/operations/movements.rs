//! Charges and refunds, at the times that PortOne's books give them.

use hanbeon_contract::responses::{CurrencyTotals, DailyReport, Movement, MovementKind, Page};
use hanbeon_domain::{
    calendar::{Period, day_of},
    ids::MerchantId,
    payment::{Payment, PaymentStatus},
    refusal::Refusal,
};
use jiff::civil::Date;

use super::{Paging, TimeRange};
use crate::{
    Deadline, Engine, Result,
    ports::IndexEntry,
    records::refund_in,
    table::{
        Span,
        layout::{HEAD, Place, Shelf},
    },
};

/// A charge is a paid payment's head; a refund is the row of its cancellation.
fn spans(range: TimeRange) -> Vec<Span> {
    let paid = [PaymentStatus::Paid, PaymentStatus::PartialCancelled, PaymentStatus::Cancelled];
    let shelves = paid.map(Shelf::payments).into_iter().chain([Shelf::refunds()]);
    shelves.map(|shelf| range.on(shelf)).collect()
}

impl Engine {
    pub async fn movements(
        &self,
        range: TimeRange,
        merchant: Option<&MerchantId>,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<Movement>> {
        self.page(&spans(range), paging, deadline, |entry| async move {
            let movement = self.listed_movement(entry, deadline).await?;
            Ok(movement
                .filter(|it| merchant.is_none_or(|merchant| merchant.as_str() == it.merchant_id)))
        })
        .await
    }

    /// For today if no date is given. Summed on demand, since running totals would be hot items.
    pub async fn daily_report(
        &self,
        date: Option<Date>,
        deadline: Deadline,
    ) -> Result<DailyReport> {
        let zone = &self.config.policy.zone;
        let date = date.unwrap_or_else(|| day_of(self.now(), zone));
        let day = Period::of_day(date, zone)
            .ok_or_else(|| Refusal::invalid("date", "is out of range"))?;
        let movements = |entry| self.listed_movement(entry, deadline);
        let add = |totals: &mut _, movement| CurrencyTotals::add_to(totals, &movement);
        Ok(DailyReport {
            date,
            critical_incidents: self.count_critical_incidents(day, deadline).await?,
            unfinished: self.count_unfinished(deadline).await?,
            currencies: self.fold(&spans(day.into()), deadline, movements, Vec::new(), add).await?,
        })
    }

    async fn listed_movement(
        &self,
        entry: IndexEntry,
        deadline: Deadline,
    ) -> Result<Option<Movement>> {
        let Some(Place::Payment(key)) = Place::parse(&entry.key.partition) else { return Ok(None) };
        Ok(movement(&self.load_payment(&key, deadline).await?.record, &entry.key.sort))
    }
}

fn movement(payment: &Payment, sort: &str) -> Option<Movement> {
    let ledger = payment.paid()?;
    let charge = Movement {
        kind: MovementKind::Charge,
        payment_key: payment.key().to_string(),
        merchant_id: payment.merchant().to_string(),
        amount: ledger.total.total,
        tax_free_amount: ledger.total.tax_free,
        currency: ledger.currency.to_string(),
        at: ledger.since,
        subscription_id: payment.subscription.as_ref().map(ToString::to_string),
        cancellation_id: None,
        cancel_request_id: None,
        reason: None,
    };
    if sort == HEAD {
        return Some(charge);
    }
    let (cancellation, request) = refund_in(payment, sort)?;
    Some(Movement {
        kind: MovementKind::Refund,
        amount: -cancellation.amount.total,
        tax_free_amount: -cancellation.amount.tax_free,
        at: cancellation.at,
        cancellation_id: Some(cancellation.id.to_string()),
        cancel_request_id: request.map(|request| request.id.to_string()),
        reason: Some(request.map_or(&cancellation.reason, |request| &request.terms.reason).clone()),
        ..charge
    })
}
