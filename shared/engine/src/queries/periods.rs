//! A subscription's charges: as periods that were paid or have failed, and as invoices.

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::{InvoiceView, Page, PeriodStatus, PeriodView};
use hanbeon_domain::{
    ids::SubscriptionId,
    refusal::RefusalCode,
    subscription::{Charge, ChargeState, Subscription},
};

use super::paging::{Paging, invalid_cursor, unless_unreadable};
use crate::{
    error::Result, invocation::Invocation, records, stored::keys::Partition, subscriptions,
};

const READS_AT_ONCE: usize = 16;

/// Keeps a page within Lambda's response even if each line has the longest description.
const MAX_LINES_A_PAGE: usize = 1_500;

pub(crate) async fn periods(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    paging: &Paging,
) -> Result<Page<PeriodView>> {
    let is_period = |charge: &Charge| PeriodView::new(charge).is_some();
    list(invocation, id, paging, is_period, |_, charge, refunded_amount| {
        let period = PeriodView::new(charge)?;
        Some(if period.status == PeriodStatus::Paid {
            PeriodView { refunded_amount, ..period }
        } else {
            period
        })
    })
    .await
}

pub(crate) async fn invoices(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    paging: &Paging,
) -> Result<Page<InvoiceView>> {
    list(
        invocation,
        id,
        paging,
        |_| true,
        |subscription, charge, refunded_amount| {
            Some(InvoiceView { refunded_amount, ..InvoiceView::new(subscription, charge) })
        },
    )
    .await
}

pub(crate) async fn upcoming_invoice(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
) -> Result<InvoiceView> {
    let subscription = records::load_subscription(invocation, id).await?.record;
    InvoiceView::upcoming(&subscription, &invocation.context()).ok_or_else(|| {
        let head = &subscription.head;
        let state = match head.pause {
            Some(_) => "paused, or about to be, with no resumeAt",
            None if head.cancel_at_period_end && head.ending.is_none() => {
                "cancelled for its period's end"
            }
            None => head.status.name(),
        };
        let detail = format!("subscription {id} is {state}, so no renewal is to come");
        RefusalCode::InvoiceNotFound.because(detail).into()
    })
}

/// By the period's start. A renewal is booked long before it is paid, so that is not the charges' order.
async fn list<T>(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    paging: &Paging,
    is_listed: impl Fn(&Charge) -> bool,
    show: impl Fn(&Subscription, &Charge, Option<i64>) -> Option<T>,
) -> Result<Page<T>> {
    let skipped =
        paging.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| invalid_cursor())?;
    let subscription = subscriptions::with_all_charges(invocation, id).await?;
    let mut charges: Vec<_> = subscription.charges.iter().filter(|it| is_listed(it)).collect();
    charges.sort_by_key(|charge| charge.period.start);
    if paging.newest_first {
        charges.reverse();
    }
    let (rest, mut lines) = (charges.get(skipped..).unwrap_or_default(), 0);
    let page: Vec<_> = (rest.iter().take(paging.limit))
        .take_while(|charge| {
            lines += charge.invoice.lines.len();
            lines <= MAX_LINES_A_PAGE
        })
        .collect();
    let reads: Vec<_> = page.iter().map(|charge| refunded(invocation, charge)).collect();
    let refunds: Vec<_> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
    let items =
        page.iter().zip(refunds).filter_map(|(it, refunded)| show(&subscription, it, refunded));
    let next_cursor = (page.len() < rest.len()).then(|| (skipped + page.len()).to_string());
    Ok(Page { items: items.collect(), next_cursor })
}

/// A damaged payment costs only this figure (I14).
async fn refunded(invocation: Invocation<'_>, charge: &Charge) -> Result<Option<i64>> {
    let took_money = matches!(charge.state, ChargeState::Paid { .. } | ChargeState::NotOwed);
    if !(took_money && charge.needs_portone()) {
        return Ok(Some(0));
    }
    let partition = Partition::Payment(charge.payment.clone()).key();
    let payment = records::load_payment(invocation, &charge.payment);
    let payment = unless_unreadable(invocation, &partition, payment).await?;
    Ok(payment.map(|payment| payment.record.refunded().total))
}
