//! Load, decide, commit: how every change to a payment or a subscription is made.

use std::collections::BTreeSet;

use hanbeon_domain::{
    ids::{IncidentId, PaymentKey, SubscriptionId},
    payment::Payment,
    policy::{Context, Due},
    refusal::{Refusal, RefusalCode},
    subscription::Subscription,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    effects::Effects,
    error::Result,
    incidents,
    invocation::Invocation,
    ports::Key,
    retry::{Try, retry},
    stored::{
        Record, RowContent, Stored,
        keys::{HEAD, Lane, RAISED},
        seal,
    },
    table,
    transaction::{Outcome, Transaction},
};

/// A copy of a record to decide on, and the transaction that will store it.
pub(crate) struct Update<'a, R> {
    pub record: R,
    pub transaction: Transaction<'a>,
    /// The rows whose conditions failed in the try before this one.
    pub rejected: Vec<Key>,
    /// How many of the tries before this one ended in a conflict.
    pub conflicts: u32,
}

pub(crate) async fn find<R: Record>(
    invocation: Invocation<'_>,
    id: &R::Id,
) -> Result<Option<Stored<R>>> {
    table::read_record(invocation, &R::partition(id).key()).await?.decode(id)
}

/// A payment that was never stored is a blank one.
pub(crate) async fn load_payment(
    invocation: Invocation<'_>,
    key: &PaymentKey,
) -> Result<Stored<Payment>> {
    Ok(find(invocation, key).await?.ok_or_else(|| Refusal::payment_not_found(key))?)
}

pub(crate) async fn load_subscription(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
) -> Result<Stored<Subscription>> {
    let missing = || RefusalCode::SubscriptionNotFound.because(format!("no subscription {id}"));
    Ok(find(invocation, id).await?.ok_or_else(missing)?)
}

pub(crate) async fn reload<R: Record>(
    invocation: Invocation<'_>,
    stored: &mut Stored<R>,
) -> Result<()> {
    if let Some(latest) = find(invocation, stored.record.record_id()).await? {
        *stored = latest;
    }
    Ok(())
}

/// Decides and commits, starting over whenever another writer came first. A refusal stores nothing.
pub(crate) async fn update<R: Effects, T>(
    invocation: Invocation<'_>,
    stored: &mut Stored<R>,
    decide: impl Fn(&mut R, &Context) -> Result<T, Refusal>,
) -> Result<T> {
    let decide = &decide;
    update_with(invocation, stored, |mut update| async move {
        let decision = decide(&mut update.record, &update.transaction.context)?;
        Ok((update, decision))
    })
    .await
}

/// As [`update`], for a decision that reads or writes other rows too.
pub(crate) async fn update_with<'a, R: Effects, T, F>(
    invocation: Invocation<'a>,
    stored: &mut Stored<R>,
    decide: impl Fn(Update<'a, R>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<(Update<'a, R>, T)>>,
{
    let (decide, partition) = (&decide, &R::partition(stored.record.record_id()).key());
    retry(invocation, (stored, Vec::<Key>::new(), 0), |(stored, rejected, conflicts)| async move {
        if rejected.iter().any(|key| key.partition == *partition) {
            reload(invocation, stored).await?;
        }
        let (record, transaction) = (stored.record.clone(), Transaction::new(invocation));
        let (Update { record, mut transaction, .. }, decision) =
            decide(Update { record, transaction, rejected, conflicts }).await?;
        let next = stage(&mut transaction, stored, record).await?;
        Ok(match transaction.commit().await? {
            Outcome::Applied => {
                if let Some(next) = next {
                    *stored = next;
                }
                Try::Done(decision)
            }
            Outcome::Rejected(keys) => Try::Again((stored, keys, conflicts)),
            Outcome::Conflict => Try::Again((stored, Vec::new(), conflicts + 1)),
        })
    })
    .await
}

/// Adds a change to the transaction, and returns what is stored once that has committed. A record
/// that has not changed is not written.
pub(crate) async fn stage<R: Effects>(
    transaction: &mut Transaction<'_>,
    stored: &Stored<R>,
    next: R,
) -> Result<Option<Stored<R>>> {
    if next == stored.record {
        return Ok(None);
    }
    let due = next.next_due(transaction.context.now);
    write(transaction, stored, next, due).await.map(Some)
}

pub(crate) async fn stage_new<R: Effects>(
    transaction: &mut Transaction<'_>,
    record: R,
) -> Result<Stored<R>> {
    let due = record.next_due(transaction.context.now);
    write(transaction, &Stored::unwritten(record.clone()), record, due).await
}

/// Writes some of a record's rows again as they are, which gives them the present schema and
/// their present place in the list index.
pub(crate) fn stage_rewrite<R: Effects>(
    transaction: &mut Transaction,
    stored: &Stored<R>,
    sort_keys: &[String],
) {
    let lane = match stored.record.next_due(transaction.context.now) {
        Some(Due::Money(_)) => Lane::Money,
        _ => Lane::Timers,
    };
    let due = stored.due_at.map(|at| (lane, at));
    write_rows(transaction, stored, stored.record.clone(), stored.raised.clone(), due, sort_keys);
}

/// Ends the sweeper's visit. A record that is still due gets a later time, or one that cannot move
/// on would be first in line at every sweep. This is also where a wait that has gone on too long
/// opens its incident: after PortOne has been asked.
pub(crate) async fn postpone<R: Effects>(
    invocation: Invocation<'_>,
    stored: &Stored<R>,
) -> Result<()> {
    let mut transaction = Transaction::new(invocation);
    let now = transaction.context.now;
    if stored.is_due(now) {
        let due = stored.record.next_due(now).map(|due| match due {
            Due::Money(at) if at <= now => Due::Money(now + SignedDuration::from_secs(15)),
            Due::Timer(at) if at <= now => Due::Timer(now + SignedDuration::from_mins(5)),
            later => later,
        });
        write(&mut transaction, stored, stored.record.clone(), due).await?;
    }
    transaction.commit_or_yield().await
}

async fn write<R: Effects>(
    transaction: &mut Transaction<'_>,
    stored: &Stored<R>,
    next: R,
    due: Option<Due>,
) -> Result<Stored<R>> {
    let concerns = next.present_concerns(&transaction.context);
    let raised = incidents::follow(transaction, &stored.raised, &concerns).await?;
    let has_incidents_left = raised != concerns.into_iter().map(|concern| concern.id).collect();
    let now = transaction.context.now;
    let due = match due {
        None | Some(Due::Timer(_)) if has_incidents_left => Some((Lane::Timers, now)),
        due => due.map(lane_and_time),
    };
    next.add_effects(stored.exists().then_some(&stored.record), transaction);
    Ok(write_rows(transaction, stored, next, raised, due, &[]))
}

fn lane_and_time(due: Due) -> (Lane, Timestamp) {
    match due {
        Due::Money(at) => (Lane::Money, at),
        Due::Timer(at) => (Lane::Timers, at),
    }
}

/// Writes the rows that have changed or are `forced`, and always the head, which seals them.
fn write_rows<R: Effects>(
    transaction: &mut Transaction,
    stored: &Stored<R>,
    next: R,
    raised: BTreeSet<IncidentId>,
    due: Option<(Lane, Timestamp)>,
    forced: &[String],
) -> Stored<R> {
    let (partition, mut versions) = (R::partition(next.record_id()), stored.versions.clone());
    let version = stored.next_version();
    next.add_pointers(stored, transaction);
    next.add_journal_entries(stored, transaction);
    let (before, mut after) = (stored.record.parts(), next.parts());
    let head: RowContent = after.remove(HEAD).expect("every record has a head").into();

    for (sort, its_version) in &stored.versions {
        let is_kept = match sort.as_str() {
            HEAD => true,
            RAISED => !raised.is_empty(),
            _ => after.contains_key(sort) || !before.contains_key(sort),
        };
        if !is_kept {
            transaction.delete(partition.row(sort), *its_version);
            versions.remove(sort);
        }
    }
    after.retain(|sort, part| {
        !versions.contains_key(sort) || before.get(sort) != Some(part) || forced.contains(sort)
    });
    let mut changed: Vec<(_, RowContent)> =
        after.into_iter().map(|(sort, part)| (sort, part.into())).collect();
    if raised != stored.raised && !raised.is_empty() {
        changed.push((RAISED.to_owned(), RowContent::raised(&raised)));
    }
    for (sort, RowContent { body, listing }) in changed {
        let previous = versions.insert(sort.clone(), version);
        transaction.put_body(partition.row(sort), previous, body).listed(listing).version = version;
    }

    let (previous, schema) = (versions.insert(HEAD.to_owned(), version), Some(head.body.schema));
    let item = transaction.put_body(partition.head(), previous, head.body).listed(head.listing);
    item.seal = Some(seal(&versions));
    if let Some((lane, at)) = due {
        item.due(lane, at);
    }
    drop(before);
    Stored { record: next, versions, raised, due_at: due.map(|(_, at)| at), schema }
}
