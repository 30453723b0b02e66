//! Open work: the due index, as an operator reads it.

use hanbeon_contract::responses::{Page, TimerKind, WorkItem, WorkKind};
use hanbeon_domain::{
    incident::SubjectKind,
    money::Money,
    payment::Payment,
    subscription::{ChargeState, Subscription},
};
use jiff::Timestamp;

use super::paging::{Paging, Source, fold, page_with, unless_unreadable};
use crate::{
    error::Result,
    invocation::Invocation,
    ports::IndexEntry,
    records,
    stored::{
        MessageRow, Stored,
        keys::{Lane, Partition, time_of},
    },
    table::{
        self,
        index::{self, IndexRange, Order},
    },
};

pub(crate) async fn work(invocation: Invocation<'_>, paging: &Paging) -> Result<Page<WorkItem>> {
    // A message that is only on its way is no work, and a busy stack has any number of them.
    let ranges = ranges(invocation);
    page_with(invocation, Source { most_reads: 2, ..Source::of(&ranges) }, paging, |entry| {
        work_in(invocation, entry)
    })
    .await
}

pub(crate) async fn count_unfinished(invocation: Invocation<'_>) -> Result<usize> {
    let work = |entry| work_in(invocation, entry);
    fold(invocation, &ranges(invocation), work, 0, |count, _| *count += 1).await
}

/// When the earliest timer is due, which may be in the past.
pub(crate) async fn next_timer(invocation: Invocation<'_>) -> Result<Option<Timestamp>> {
    let timers = [IndexRange::due(Lane::Timers, None)];
    let earliest = index::page(invocation, &timers, None, Order::OldestFirst, 1).await?.entries;
    Ok(earliest.first().and_then(|entry| time_of(&entry.position)))
}

fn ranges(invocation: Invocation) -> Vec<IndexRange> {
    let overdue = IndexRange::due(Lane::Timers, Some(invocation.now()));
    let mut ranges =
        vec![IndexRange::due(Lane::Money, None), overdue, IndexRange::due(Lane::Outbox, None)];
    ranges.extend(invocation.event_webhook.map(|_| IndexRange::due(Lane::Webhooks, None)));
    ranges
}

async fn work_in(invocation: Invocation<'_>, entry: IndexEntry) -> Result<Vec<WorkItem>> {
    let now = invocation.now();
    let due_at = time_of(&entry.position).unwrap_or(now);
    let timer = |subject_kind, subject: String| WorkItem {
        kind: WorkKind::Timer,
        subject,
        subject_kind,
        reference: None,
        state: "OVERDUE".to_owned(),
        amount: None,
        currency: None,
        since: due_at,
        due_at,
        timer: Some(TimerKind::Check),
        last_error: None,
    };
    let read = async {
        Ok(match Partition::parse(&entry.key.partition) {
            Some(Partition::Payment(key)) => {
                let stored = records::load_payment(invocation, &key).await?;
                work_of(&stored, open_cancels, timer(SubjectKind::Payment, key.to_string()), now)
            }
            Some(Partition::Subscription(id)) => {
                let stored = records::load_subscription(invocation, &id).await?;
                let timer = WorkItem {
                    timer: Some(timer_of(&stored.record, now)),
                    ..timer(SubjectKind::Subscription, id.to_string())
                };
                work_of(&stored, open_charges, timer, now)
            }
            Some(Partition::Resync(key)) => vec![timer(SubjectKind::Payment, key.to_string())],
            Some(Partition::Reaudit(id)) => vec![timer(SubjectKind::Subscription, id.to_string())],
            Some(Partition::Message(id) | Partition::Webhook(id)) => {
                let row = table::read::<MessageRow>(invocation, &entry.key).await?;
                // One that has not been tried yet is only on its way.
                let failed = row.filter(|row| row.value.last_error.is_some());
                Vec::from_iter(failed.map(|row| WorkItem {
                    kind: WorkKind::Message,
                    state: match row.value.lane() {
                        Lane::Webhooks => "WEBHOOK_UNDELIVERED".to_owned(),
                        _ => "UNDELIVERED".to_owned(),
                    },
                    since: row.value.created_at,
                    timer: None,
                    ..timer(SubjectKind::Message, id)
                }))
            }
            _ => Vec::new(),
        })
    };
    Ok(unless_unreadable(invocation, &entry.key.partition, read).await?.unwrap_or_default())
}

/// A record's open movements or, if it has none and is overdue, its timer.
fn work_of<R>(
    stored: &Stored<R>,
    open_movements: fn(&R, &WorkItem, Timestamp) -> Vec<WorkItem>,
    timer: WorkItem,
    now: Timestamp,
) -> Vec<WorkItem> {
    let movements = open_movements(&stored.record, &timer, now);
    if movements.is_empty() && stored.is_due(now) { vec![timer] } else { movements }
}

fn timer_of(subscription: &Subscription, now: Timestamp) -> TimerKind {
    let head = &subscription.head;
    let has_ended = head.term.is_some_and(|term| term.period.end <= now);
    match head.dunning {
        Some(dunning) if dunning.next_retry_at <= now => TimerKind::Retry,
        None if has_ended && head.ending.is_none() => TimerKind::PeriodEnd,
        _ => TimerKind::Check,
    }
}

fn about(record: &WorkItem, reference: String, money: &Money) -> WorkItem {
    let (amount, currency) = (Some(money.amount), Some(money.currency.to_string()));
    WorkItem { reference: Some(reference), amount, currency, timer: None, ..record.clone() }
}

fn open_cancels(payment: &Payment, record: &WorkItem, now: Timestamp) -> Vec<WorkItem> {
    let open = payment.cancels.iter().filter_map(|cancel| {
        Some(WorkItem {
            kind: WorkKind::Cancel,
            state: serde_json::json!(cancel.pending_reason(now)?).as_str()?.to_owned(),
            since: cancel.terms.accepted_at,
            last_error: cancel.last_error.as_ref().map(Into::into),
            ..about(record, cancel.id.to_string(), &payment.money(cancel.amount))
        })
    });
    open.collect()
}

fn open_charges(subscription: &Subscription, record: &WorkItem, now: Timestamp) -> Vec<WorkItem> {
    let open =
        subscription.charges.iter().filter(|charge| charge.is_unfinished(now)).map(|charge| {
            let (kind, state, since) = match charge.state {
                ChargeState::Booking => (WorkKind::Booking, "BOOKING", charge.opened_at),
                ChargeState::Revoking { since } => (WorkKind::Revoke, "REVOKING", since),
                _ => (WorkKind::Charge, "CHARGING", charge.time_to_pay.unwrap_or(charge.opened_at)),
            };
            let about = about(record, charge.payment.to_string(), &charge.price);
            let fault = charge.merchant_fault.as_ref().map(|fault| &fault.error);
            let last_error = charge.last_error.as_ref().or(fault).map(Into::into);
            WorkItem { kind, state: state.to_owned(), since, last_error, ..about }
        });
    open.collect()
}
