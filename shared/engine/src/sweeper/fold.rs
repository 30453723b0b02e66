//! Folding the journal's pending rows into the lists of movements, the days' totals and the
//! months' recurring revenue (I13).
//!
//! A batch is claimed, filed, added and deleted, in that order. Each step can be repeated by any
//! sweep without harm, so none needs a transaction, and a reader can tell at any moment whether an
//! entry is in the totals that it has read.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use hanbeon_domain::{
    calendar::{Period, day_of},
    ids::MerchantId,
    journal::Entry,
    mrr::Change,
};
use jiff::civil::Date;

use crate::{
    containment,
    error::Result,
    incidents,
    invocation::Invocation,
    payments::limits,
    ports::{Item, RowQuery},
    stored::{
        self,
        journal::{
            Batch, BatchRow, Day, DayRow, Filed, FiledRow, PendingRow, Shard, filed_key, totals_key,
        },
        keys::IndexGroup,
        mrr::{self, Month, MonthRow},
    },
    table,
    transaction::{self, Outcome, Transaction},
};

const ROWS_A_BATCH: usize = 100;
const DAYS_AT_ONCE: usize = 16;

pub(super) async fn run(invocation: Invocation<'_>) -> Result<()> {
    let shards = Shard::all().map(|shard| async move {
        containment::isolate(invocation, &shard.partition(), fold_shard(invocation, shard)).await
    });
    join_all(shards).await.into_iter().collect()
}

async fn fold_shard(invocation: Invocation<'_>, shard: Shard) -> Result<()> {
    if table::read_rows(invocation, &shard.pending_rows(1)).await?.is_empty() {
        return Ok(());
    }
    let last = table::read::<BatchRow>(invocation, &shard.batch_key()).await?;
    let (mut batch, mut version) =
        last.map_or_else(Default::default, |row| (row.value, Some(row.version)));
    finish(invocation, shard, &batch, &left_of(invocation, shard, &batch).await?).await?;

    while !invocation.is_past_deadline() {
        let pending = table::read_rows(invocation, &shard.pending_rows(ROWS_A_BATCH)).await?;
        let is_last = pending.len() < ROWS_A_BATCH;
        let rows = readable(invocation, pending).await;
        if rows.is_empty() {
            break;
        }
        let sort_keys = rows.iter().map(|row| row.key.sort.clone()).collect();
        batch = Batch { number: batch.number + 1, rows: sort_keys };
        let mut claim = Transaction::new(invocation);
        version = Some(claim.put::<BatchRow>(shard.batch_key(), version, &batch).version);
        if claim.commit().await? != Outcome::Applied {
            break;
        }
        finish(invocation, shard, &batch, &rows).await?;
        if is_last {
            break;
        }
    }
    Ok(())
}

/// The rows of a batch whose sweep may have died. If some are gone, all have been filed and added.
async fn left_of(invocation: Invocation<'_>, shard: Shard, batch: &Batch) -> Result<Vec<Item>> {
    let (Some(first), Some(last)) = (batch.rows.first(), batch.rows.last()) else {
        return Ok(Vec::new());
    };
    let query = RowQuery::between(shard.partition(), first, last);
    let mut rows = table::read_rows(invocation, &query).await?;
    rows.retain(|row| batch.rows.contains(&row.key.sort));
    Ok(rows)
}

/// A damaged row stays pending, and holds up no other (I14).
async fn readable(invocation: Invocation<'_>, rows: Vec<Item>) -> Vec<Item> {
    let mut readable = Vec::new();
    for row in rows {
        let decoded = if mrr::is_pending_row(&row) {
            stored::decode::<mrr::PendingRow>(&row).map(drop)
        } else {
            stored::decode::<PendingRow>(&row).map(drop)
        };
        match decoded {
            Ok(()) => readable.push(row),
            Err(error) => incidents::report_if_unreadable(invocation, &error).await,
        }
    }
    readable
}

async fn finish(
    invocation: Invocation<'_>,
    shard: Shard,
    batch: &Batch,
    rows: &[Item],
) -> Result<()> {
    let (mut entries, mut changes) = (Vec::new(), Vec::new());
    for row in rows {
        if mrr::is_pending_row(row) {
            changes.extend(stored::decode::<mrr::PendingRow>(row)?);
        } else {
            entries.extend(stored::decode::<PendingRow>(row)?);
        }
    }
    fold_movements(invocation, shard, batch, entries).await?;
    fold_mrr(invocation, shard, batch.number, &changes).await?;

    let mut deletion = Transaction::new(invocation);
    rows.iter().for_each(|row| deletion.delete(row.key.clone(), row.version));
    deletion.write_each().await
}

async fn fold_mrr(
    invocation: Invocation<'_>,
    shard: Shard,
    batch: u64,
    changes: &[Change],
) -> Result<()> {
    let mut filing = Transaction::new(invocation);
    let mut months = BTreeMap::<_, Vec<&Change>>::new();
    for change in changes {
        let filed = mrr::Filed { change: change.clone(), batch };
        filing.put::<mrr::FiledRow>(mrr::filed_key(change), None, &filed);
        months.entry(mrr::month_of(change.at, &invocation.policy().zone)).or_default().push(change);
    }
    filing.write_each().await?;

    for (first_day, changes) in &months {
        let key = &mrr::month_key(*first_day);
        transaction::run(invocation, |mut transaction| async move {
            let row = table::read::<MonthRow>(invocation, key).await?;
            let version = row.as_ref().map(|row| row.version);
            let mut month = row.map_or_else(|| Month::empty(*first_day), |row| row.value);
            if !month.includes(shard, batch) {
                changes.iter().for_each(|change| change.add_to(&mut month.flows));
                month.batches.insert(shard.0, batch);
                transaction.put::<MonthRow>(key.clone(), version, &month);
            }
            Ok((transaction, ()))
        })
        .await?;
    }
    Ok(())
}

async fn fold_movements(
    invocation: Invocation<'_>,
    shard: Shard,
    batch: &Batch,
    entries: Vec<Entry>,
) -> Result<()> {
    let copies: Vec<_> = entries.into_iter().flat_map(copies_of).collect();
    let mut filing = Transaction::new(invocation);
    let mut days = BTreeMap::<_, Vec<&Entry>>::new();
    for (merchant, entry) in &copies {
        let filed = Filed { entry: entry.clone(), batch: batch.number };
        filing.put::<FiledRow>(filed_key(entry, merchant.as_ref()), None, &filed);
        let date = day_of(entry.movement.at, &invocation.policy().zone);
        days.entry((merchant.clone(), date)).or_default().push(entry);
    }
    filing.write_each().await?;

    let additions = days.into_iter().map(|((merchant, date), entries)| {
        add(invocation, Addition { merchant, date, shard, batch: batch.number, entries })
    });
    let additions: Vec<_> = additions.collect();
    stream::iter(additions).buffer_unordered(DAYS_AT_ONCE).try_collect().await
}

/// The entry whole, and each merchant's part of it.
fn copies_of(entry: Entry) -> Vec<(Option<MerchantId>, Entry)> {
    let parts = entry.merchants().into_iter().map(|it| (Some(it.clone()), entry.part_of(it)));
    let mut copies: Vec<_> = parts.collect();
    copies.push((None, entry));
    copies
}

/// What one batch adds to one row of totals.
struct Addition<'a> {
    merchant: Option<MerchantId>,
    date: Date,
    shard: Shard,
    batch: u64,
    entries: Vec<&'a Entry>,
}

async fn add(invocation: Invocation<'_>, addition: Addition<'_>) -> Result<()> {
    let Addition { merchant, date, shard, batch, entries } = &addition;
    let key = &totals_key(merchant.as_ref(), *date);
    transaction::run(invocation, |mut transaction| async move {
        let row = table::read::<DayRow>(invocation, key).await?;
        let (mut day, version) =
            row.map_or_else(|| (Day::empty(*date), None), |row| (row.value, Some(row.version)));
        if day.includes(*shard, *batch) {
            return Ok((transaction, ()));
        }
        // Nothing else names the merchants whose limits an earlier release set.
        if let Some(merchant) = merchant {
            let mut currencies =
                BTreeSet::from_iter(entries.iter().map(|it| &it.movement.currency));
            currencies.retain(|currency| day.totals.iter().all(|it| it.currency != **currency));
            for currency in currencies {
                limits::list_if_unlisted(invocation, merchant, currency).await?;
            }
        }
        entries.iter().for_each(|entry| entry.add_to(&mut day.totals));
        day.batches.insert(shard.0, *batch);
        // Nothing else names the merchants that are using the stack's default limit.
        let has_refunded = merchant.is_some() && day.totals.iter().any(|it| it.refund_count > 0);
        let period = Period::of_day(*date, &invocation.policy().zone).filter(|_| has_refunded);
        let listing = period.map(|period| (IndexGroup::DAYS_WITH_REFUNDS, period.start));
        transaction.put::<DayRow>(key.clone(), version, &day).listed(listing);
        Ok((transaction, ()))
    })
    .await
}
