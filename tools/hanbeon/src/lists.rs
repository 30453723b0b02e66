//! Payments, failed refunds, subscriptions, incidents, limits and open work.

use std::num::NonZeroUsize;

use clap::Args;
use hanbeon_client::{MAX_LIMIT, Order, Paging, TimeRange};
use hanbeon_contract::responses::{IncidentView, Page};
use hanbeon_domain::{
    incident::IncidentStatus, payment::PaymentStatus, subscription::SubscriptionStatus,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    amounts::money,
    exit::{Exit, Result},
    table::{fields, name, or_dash, table},
    target::Session,
    terminal,
};

#[derive(Args)]
pub struct RowLimit {
    /// The most rows to show
    #[arg(long, default_value = "50")]
    limit: NonZeroUsize,
    /// Show every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

#[derive(Args)]
pub struct Filter {
    /// From this date or time, in the billing time zone
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Up to, but not including, this date or time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    row_limit: RowLimit,
}

/// In any letter case, with any mark or none between its words.
pub fn status<T: DeserializeOwned>(text: &str) -> std::result::Result<T, String> {
    let letters = text.to_uppercase().replace([' ', '_', '-'], "").replace("CANCELED", "CANCELLED");
    let first_word = ["AWAITING", "PARTIAL", "PAST"].into_iter().find(|it| letters.starts_with(it));
    let name = first_word.map_or(letters.clone(), |it| letters.replacen(it, &format!("{it}_"), 1));
    serde_json::from_value(name.into()).map_err(|_| "is not a status; see --help".to_owned())
}

impl Filter {
    fn range(&self, session: &Session) -> Result<TimeRange> {
        let from = session.read_time("--from", self.from.clone())?;
        let until = session.read_time("--until", self.until.clone())?;
        if from.zip(until).is_some_and(|(from, until)| from >= until) {
            let advice = "--until is left out of the range, so for one day give the next day.";
            return Err(Exit::Usage.because("--until must be after --from").advise(advice));
        }
        Ok(TimeRange { from, until })
    }
}

impl RowLimit {
    pub async fn show<T: Serialize>(
        &self,
        session: &Session,
        order: Order,
        page: impl AsyncFn(Paging) -> hanbeon_client::Result<Page<T>>,
        lines: impl FnOnce(&[T]) -> Vec<String>,
    ) -> Result {
        let wanted = if self.all { usize::MAX } else { self.limit.get() };
        let mut list = Page { items: Vec::new(), next_cursor: None };
        loop {
            let limit = Some(MAX_LIMIT.min(wanted - list.items.len()));
            let next = page(Paging { limit, cursor: list.next_cursor, order: Some(order) }).await?;
            list.items.extend(next.items);
            list.next_cursor = next.next_cursor;
            if list.next_cursor.is_none() || list.items.len() >= wanted {
                break;
            }
        }
        let none = || vec!["None.".to_owned()];
        session
            .output
            .show(&list, || if list.items.is_empty() { none() } else { lines(&list.items) });
        if list.next_cursor.is_some() {
            terminal::note("There are more; raise --limit, or give --all.");
        }
        Ok(Exit::Done)
    }
}

pub async fn payments(session: &Session, status: Option<PaymentStatus>, filter: Filter) -> Result {
    let range = filter.range(session)?;
    let page = async |paging| session.client.payments(status, range, paging).await;
    let shown = filter.row_limit.show(session, Order::Desc, page, |payments| {
        let rows = payments.iter().map(|it| {
            [
                it.payment_key.clone(),
                name(it.status),
                or_dash(it.paid_at.map(|at| session.time(at))),
                money(it.total_amount, &it.currency),
                money(it.cancelled_amount, &it.currency),
                it.merchant_id.clone(),
            ]
        });
        table(["PAYMENT", "STATUS", "PAID AT", "TOTAL>", "REFUNDED>", "MERCHANT"], rows)
    });
    shown.await
}

pub async fn failed_refunds(session: &Session, merchant: Option<&str>, filter: Filter) -> Result {
    let range = filter.range(session)?;
    let page = async |paging| session.client.failed_refunds(merchant, range, paging).await;
    let shown = filter.row_limit.show(session, Order::Desc, page, |refunds| {
        let rows = refunds.iter().map(|it| {
            let failure = it.failure.as_ref();
            [
                it.payment_key.clone(),
                it.cancel_request_id.clone(),
                or_dash(it.failed_at.map(|at| session.time(at))),
                money(it.amount, &it.currency),
                it.merchant_id.clone(),
                or_dash(failure.map(|it| format!("{}: {}", name(it.code), it.message))),
            ]
        });
        table(["PAYMENT", "REQUEST", "FAILED AT", "AMOUNT>", "MERCHANT", "FAILURE"], rows)
    });
    shown.await
}

pub async fn subscriptions(
    session: &Session,
    status: Option<SubscriptionStatus>,
    filter: Filter,
) -> Result {
    let range = filter.range(session)?;
    let page = async |paging| session.client.subscriptions(status, range, paging).await;
    let shown = filter.row_limit.show(session, Order::Desc, page, |subscriptions| {
        let rows = subscriptions.iter().map(|it| {
            [
                it.subscription_id.clone(),
                name(it.status),
                it.plan_id.clone(),
                it.quantity.to_string(),
                money(it.amount, &it.currency),
                or_dash(it.current_period_end.map(|end| session.time(end))),
                it.customer_id.clone(),
            ]
        });
        table(
            ["SUBSCRIPTION", "STATUS", "PLAN", "SEATS>", "PRICE>", "PERIOD ENDS", "CUSTOMER"],
            rows,
        )
    });
    shown.await
}

pub async fn incidents(session: &Session, status: IncidentStatus, filter: Filter) -> Result {
    let range = filter.range(session)?;
    let page = async |paging| session.client.incidents(Some(status), range, paging).await;
    let shown = filter.row_limit.show(session, Order::Desc, page, |incidents| {
        let blocks: Vec<_> = incidents.iter().map(|it| incident_lines(session, it)).collect();
        blocks.join(&String::new())
    });
    shown.await
}

/// A block of lines, since an incident's sentences are too long for a table.
pub fn incident_lines(session: &Session, it: &IncidentView) -> Vec<String> {
    let is_open = it.status == IncidentStatus::Open;
    fields([
        ("Incident", Some(it.incident_id.clone())),
        ("Kind", Some(format!("{} ({})", name(it.kind), name(it.severity)))),
        ("Subject", Some(format!("{} {}", name(it.subject_kind).to_lowercase(), it.subject))),
        ("Affected", it.count.map(|count| count.to_string())),
        ("Amount", amount(it.amount, it.currency.as_deref())),
        ("Opened", Some(session.time(it.opened_at))),
        ("Resolved", it.resolved_at.map(|at| session.time(at))),
        ("Detail", Some(it.detail.clone())),
        ("Next step", is_open.then(|| it.next_step.clone())),
    ])
}

pub async fn limits(session: &Session, row_limit: RowLimit) -> Result {
    let page = async |paging| session.client.limits(paging).await;
    let shown = row_limit.show(session, Order::Asc, page, |limits| {
        let rows = limits.iter().map(|it| {
            let left = it.daily_limit.map(|daily| (daily - it.used).max(0));
            let [daily, used, left] = [it.daily_limit, Some(it.used), left]
                .map(|sum| or_dash(amount(sum, Some(&it.currency))));
            [it.merchant_id.clone(), daily, used, left]
        });
        table(["MERCHANT", "DAILY LIMIT>", "USED TODAY>", "LEFT>"], rows)
    });
    shown.await
}

pub async fn work(session: &Session, row_limit: RowLimit) -> Result {
    let page = async |paging| session.client.work(paging).await;
    let shown = row_limit.show(session, Order::Asc, page, |work| {
        let rows = work.iter().map(|it| {
            [
                name(it.kind),
                it.subject.clone(),
                or_dash(it.reference.as_ref()),
                it.state.clone(),
                or_dash(amount(it.amount, it.currency.as_deref())),
                session.time(it.since),
                session.time(it.due_at),
            ]
        });
        table(["KIND", "SUBJECT", "REFERENCE", "STATE", "AMOUNT>", "SINCE", "NEXT TRY"], rows)
    });
    shown.await
}

fn amount(amount: Option<i64>, currency: Option<&str>) -> Option<String> {
    Some(money(amount?, currency?))
}
