//! Posting events to the shop's URL. They wait in rows and a lane of their own, so an endpoint that
//! fails or hangs holds up nothing else.

use std::{
    collections::BTreeSet,
    future::ready,
    pin::pin,
    sync::{Mutex, PoisonError},
};

use futures::{
    StreamExt, TryStreamExt,
    future::{Either, select},
    stream::{self, BoxStream},
};
use hanbeon_contract::{
    events,
    responses::{EventWebhookHealth, WebhookReport},
};
use hanbeon_domain::{history::Author, refusal::RefusalCode};
use jiff::SignedDuration;

use super::outcome;
use crate::{
    containment,
    error::{Error, Result},
    invocation::Invocation,
    ports::{Delivery, DeliveryError, EventWebhook, Key},
    stored::{
        MessageRow, Payload,
        keys::{Lane, Partition},
    },
    table::{
        self,
        index::{self, IndexRange, Order},
    },
};

const TIMEOUT: SignedDuration = SignedDuration::from_secs(10);
const POSTS_AT_ONCE: usize = 16;

/// After so many failures in a row the endpoint is taken to be down, and the rest waits for the
/// next sweep. An outage then costs the same each minute, however much has piled up.
const FAILURES_OF_AN_OUTAGE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// The stream or a sweep, which keep to the back-off.
    Routine,
    /// An operator asks, so every row is tried.
    Redelivery,
}

#[derive(Default)]
struct Progress {
    report: WebhookReport,
    failures_in_a_row: usize,
}

/// The rows that the table's stream names.
pub(super) async fn post_new(invocation: Invocation<'_>, partitions: &[String]) -> WebhookReport {
    let rows = partitions.iter().filter_map(|partition| Partition::parse(partition));
    let rows = rows.filter(|row| matches!(row, Partition::Webhook(_)));
    let keys: Vec<_> = rows.map(|row| Ok(row.head())).collect();
    post_all(invocation, stream::iter(keys).boxed(), Occasion::Routine).await
}

/// The rows that are due, in those of the lane's shards that `is_wanted`.
pub(crate) async fn post_due(
    invocation: Invocation<'_>,
    is_wanted: impl Fn(usize) -> bool,
) -> WebhookReport {
    let due = [IndexRange::due(Lane::Webhooks, Some(invocation.now()))];
    let keys = index::stream_of_shards(invocation, &due, is_wanted).map_ok(|entry| entry.key);
    post_all(invocation, keys.boxed(), Occasion::Routine).await
}

pub(crate) async fn redeliver(invocation: Invocation<'_>) -> Result<WebhookReport> {
    if invocation.event_webhook.is_none() {
        let why = "EVENT_WEBHOOK_URL is not set, so there is nowhere to post events";
        return Err(RefusalCode::WrongStatus.because(why).into());
    }
    // A row that fails moves down the lane, where the stream may meet it again.
    let mut seen = BTreeSet::new();
    let keys = index::stream(invocation, &[IndexRange::due(Lane::Webhooks, None)])
        .map_ok(|entry| entry.key)
        .try_filter(move |key| ready(seen.insert(key.partition.clone())));
    let report = post_all(invocation, keys.boxed(), Occasion::Redelivery).await;
    let WebhookReport { delivered, undelivered, errors, .. } = report;
    let Author { caller, actor } = invocation.remark().author;
    tracing::info!(
        caller,
        actor,
        delivered,
        undelivered,
        "an operator had the waiting events posted"
    );
    if errors > 0 && delivered + undelivered == 0 {
        return Err(Error::Unavailable("the waiting events could not be read".to_owned()));
    }
    Ok(report)
}

/// A failure puts its row at the end of the lane, so the last row speaks for the endpoint.
pub(crate) async fn health(invocation: Invocation<'_>) -> Result<Option<EventWebhookHealth>> {
    if invocation.event_webhook.is_none() {
        return Ok(None);
    }
    let waiting = [IndexRange::due(Lane::Webhooks, None)];
    let last = index::page(invocation, &waiting, None, Order::NewestFirst, 1).await?.entries.pop();
    let message = match last {
        Some(entry) => table::read_replaceable::<MessageRow>(invocation, &entry.key).await?.value,
        None => None,
    };
    Ok(Some(EventWebhookHealth { last_error: message.and_then(|message| message.last_error) }))
}

/// Without an endpoint it never polls `keys`, and so makes no call.
async fn post_all(
    invocation: Invocation<'_>,
    keys: BoxStream<'_, Result<Key>>,
    occasion: Occasion,
) -> WebhookReport {
    let Some(endpoint) = invocation.event_webhook else { return WebhookReport::default() };
    let progress = &Mutex::new(Progress::default());
    let progress = move || progress.lock().unwrap_or_else(PoisonError::into_inner);
    let keys = keys.take_while(move |_| {
        let mut progress = progress();
        let is_down = progress.failures_in_a_row >= FAILURES_OF_AN_OUTAGE;
        progress.report.cut_short |= !invocation.has_time_to_call();
        ready(!progress.report.cut_short && (occasion == Occasion::Redelivery || !is_down))
    });
    let posts = keys.for_each_concurrent(POSTS_AT_ONCE, |key: Result<Key>| async move {
        let tried = async { visit(invocation, endpoint, &key?, occasion).await }.await;
        progress().note(tried);
    });
    posts.await;
    std::mem::take(&mut progress().report)
}

/// `None` if the row has gone out already, or is not due.
type Tried = Option<Result<(), DeliveryError>>;

impl Progress {
    fn note(&mut self, tried: Result<Tried>) {
        match tried {
            Ok(None) => {}
            Ok(Some(Ok(()))) => {
                self.report.delivered += 1;
                self.failures_in_a_row = 0;
            }
            Ok(Some(Err(error))) => {
                self.report.undelivered += 1;
                self.report.last_error = Some(error.0);
                self.failures_in_a_row += 1;
            }
            Err(error) => {
                tracing::error!(%error, "a webhook could not be read or recorded");
                self.report.errors += 1;
            }
        }
    }
}

async fn visit(
    invocation: Invocation<'_>,
    endpoint: &dyn EventWebhook,
    key: &Key,
    occasion: Occasion,
) -> Result<Tried> {
    let work = post(invocation, endpoint, key, occasion);
    let tried = containment::isolate(invocation, &key.partition, work).await;
    if let Err(Error::Unreadable { .. }) = &tried {
        containment::back_off(invocation, key, Lane::Webhooks).await?;
    }
    tried
}

async fn post(
    invocation: Invocation<'_>,
    endpoint: &dyn EventWebhook,
    key: &Key,
    occasion: Occasion,
) -> Result<Tried> {
    let row = table::read::<MessageRow>(invocation, key).await?;
    let now = invocation.now();
    let Some(row) = row.filter(|row| occasion == Occasion::Redelivery || row.is_due(now)) else {
        return Ok(None);
    };
    let unreadable = || Error::Unreadable {
        partition: key.partition.clone(),
        problem: "it holds no event to post".to_owned(),
    };
    let (Some(Partition::Webhook(id)), Payload::Webhook(event)) =
        (Partition::parse(&key.partition), &row.value.payload)
    else {
        return Err(unreadable());
    };
    let body = events::webhook_body(&event.detail_type, &event.detail).ok_or_else(unreadable)?;
    let time = invocation.call_time(now).min(TIMEOUT);
    let answer = match select(endpoint.post(&id, &body), pin!(invocation.sleep(time))).await {
        Either::Left((answer, _)) => answer,
        Either::Right(_) => {
            Err(DeliveryError(format!("the endpoint gave no answer in {} s", time.as_secs())))
        }
    };
    outcome::record(invocation, &id, &row, &answer.clone().map(|()| Delivery::Accepted)).await?;
    Ok(Some(answer))
}
