//! Visiting each row that the due index names.

use std::sync::{Mutex, PoisonError};

use futures::StreamExt;
use hanbeon_contract::responses::SweepReport;
use hanbeon_domain::{
    gateway::ErrorKind,
    ids::{PaymentKey, SubscriptionId},
    subscription::Visit,
};
use jiff::SignedDuration;
use tracing::Instrument;

use super::{retries, worker::Worker};
use crate::{
    containment,
    delivery::messages::{self, Attempted, DELIVERIES_AT_ONCE},
    error::{Error, Result},
    gateway, ingest,
    invocation::Invocation,
    payments,
    ports::{EventBus, IndexEntry, Key},
    records,
    stored::keys::{Lane, Partition, time_of},
    subscriptions,
    table::index::{self, IndexRange, Order},
};

/// Each mostly waits for PortOne.
const RECORDS_AT_ONCE: usize = 96;

/// Longer than the index lags, or another worker takes to come round.
const NEGLECTED_AFTER: SignedDuration = SignedDuration::from_mins(5);

pub(super) enum Visited {
    /// The index lags, and a consistent read found nothing to do.
    NotDue,
    Advanced,
    Delivered,
    Undelivered,
}

pub(super) async fn sweep(
    invocation: Invocation<'_>,
    worker: Worker,
    lane: Lane,
    bus: &dyn EventBus,
    report: &mut SweepReport,
) {
    let (now, report) = (invocation.now(), &Mutex::new(report));
    let report = move || report.lock().unwrap_or_else(PoisonError::into_inner);
    let due = [IndexRange::due(lane, Some(now))];
    let entries = index::stream_of_shards(invocation, &due, |shard| worker.has_shard(shard));
    let entries = entries.take_while(|_| async move {
        let has_time = match lane {
            Lane::Money | Lane::Timers => gateway::wait_for_turn(invocation).await,
            Lane::Outbox | Lane::Alerts | Lane::Webhooks => !invocation.is_past_deadline(),
        };
        report().cut_short |= !has_time;
        has_time
    });
    let at_once = match lane {
        Lane::Outbox => DELIVERIES_AT_ONCE,
        _ => gateway::at_once(invocation, RECORDS_AT_ONCE),
    };
    let visits = entries.for_each_concurrent(at_once, |entry: Result<IndexEntry>| async move {
        let due_at = entry.as_ref().ok().and_then(|entry| time_of(&entry.position));
        let visited = async { visit(invocation, &entry?.key, lane, bus).await }.await;
        let mut report = report();
        match visited {
            Ok(Visited::NotDue) => return,
            Ok(Visited::Advanced) => report.advanced += 1,
            Ok(Visited::Delivered) => report.delivered += 1,
            Ok(Visited::Undelivered) => {
                report.undelivered += 1;
                return;
            }
            Err(error) => {
                tracing::error!(%error, "part of a sweep failed");
                report.errors += 1;
            }
        }
        let late = now.duration_since(due_at.unwrap_or(now)).as_secs();
        report.oldest_due_seconds = report.oldest_due_seconds.max(late);
    });
    visits.await;
}

/// A worker that has stopped reports nothing, so the first one looks for what any has left lying.
pub(super) async fn note_neglected(
    invocation: Invocation<'_>,
    report: &mut SweepReport,
) -> Result<()> {
    let now = invocation.now();
    let lanes = [Lane::Money, Lane::Timers, Lane::Outbox];
    let ranges = lanes.map(|lane| IndexRange::due(lane, Some(now - NEGLECTED_AFTER)));
    let oldest = index::page(invocation, &ranges, None, Order::OldestFirst, 1).await?.entries;
    if let Some(due_at) = oldest.first().and_then(|entry| time_of(&entry.position)) {
        let late = now.duration_since(due_at).as_secs();
        report.oldest_due_seconds = report.oldest_due_seconds.max(late);
    }
    Ok(())
}

async fn visit(
    invocation: Invocation<'_>,
    key: &Key,
    lane: Lane,
    bus: &dyn EventBus,
) -> Result<Visited> {
    let work = async {
        match Partition::parse(&key.partition) {
            Some(Partition::Payment(key)) => {
                let span = tracing::info_span!("payment", paymentKey = %key);
                visit_payment(invocation, &key).instrument(span).await
            }
            Some(Partition::Subscription(id)) => {
                let span = tracing::info_span!("subscription", subscriptionId = %id);
                visit_subscription(invocation, &id).instrument(span).await
            }
            Some(Partition::Resync(key)) => retries::resync(invocation, &key).await.map(advanced),
            Some(Partition::Reaudit(id)) => retries::reaudit(invocation, &id).await.map(advanced),
            Some(Partition::Message(id)) => {
                Ok(match messages::deliver(invocation, &id, bus).await? {
                    Attempted::Delivered => Visited::Delivered,
                    Attempted::Undelivered => Visited::Undelivered,
                    Attempted::Skipped => Visited::NotDue,
                })
            }
            _ => Err(Error::Unreadable {
                partition: key.partition.clone(),
                problem: "this release knows no such kind of record".to_owned(),
            }),
        }
    };
    let visited = containment::isolate(invocation, &key.partition, work).await;
    if let Err(Error::Unreadable { .. }) = &visited {
        containment::back_off(invocation, key, lane).await?;
    }
    visited
}

fn advanced(retried: retries::Retried) -> Visited {
    match retried {
        retries::Retried::NotDue => Visited::NotDue,
        retries::Retried::Done => Visited::Advanced,
    }
}

async fn visit_payment(invocation: Invocation<'_>, key: &PaymentKey) -> Result<Visited> {
    let mut stored = records::load_payment(invocation, key).await?;
    if !stored.is_due(invocation.now()) {
        return Ok(Visited::NotDue);
    }
    match gateway::look_up(invocation, key).await {
        Ok(lookup) => ingest::sync(invocation, &mut stored, lookup).await?,
        Err(error) if error.kind == ErrorKind::Throttled => {}
        // A resend can still learn the outcome, from PortOne's replay of its first answer.
        Err(_) => payments::advance(invocation, &mut stored, None).await?,
    }
    records::postpone(invocation, &stored).await?;
    Ok(Visited::Advanced)
}

async fn visit_subscription(invocation: Invocation<'_>, id: &SubscriptionId) -> Result<Visited> {
    let mut stored = records::load_subscription(invocation, id).await?;
    if !stored.is_due(invocation.now()) {
        return Ok(Visited::NotDue);
    }
    subscriptions::advance(invocation, &mut stored, &mut Visit::default(), None).await?;
    subscriptions::billing_keys::delete_if_due(invocation, &mut stored).await?;
    records::postpone(invocation, &stored).await?;
    Ok(Visited::Advanced)
}
