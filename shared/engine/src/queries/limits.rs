//! The limits that merchants have of their own, and those that are nearest to being reached.

use std::{cmp::Reverse, collections::BTreeSet};

use futures::{TryStreamExt, future::try_join_all};
use hanbeon_contract::responses::{CancelLimitView, FullestLimits, Page};
use hanbeon_domain::{
    calendar::{Period, day_of},
    ids::MerchantId,
    money::Currency,
};

use super::{
    paging::{Paging, TimeRange, page, unless_unreadable},
    unfolded,
};
use crate::{
    error::Result,
    invocation::Invocation,
    payments::limits,
    ports::{IndexEntry, MAX_BATCH},
    stored::{
        journal::merchant_of_totals,
        keys::{IndexGroup, limit_key, parse_limit_key},
    },
    table::index::{self, IndexRange},
};

const FULLEST_SHOWN: usize = 8;

/// By merchant and currency.
pub(crate) async fn cancel_limits(
    invocation: Invocation<'_>,
    paging: &Paging,
) -> Result<Page<CancelLimitView>> {
    let all = [IndexRange::all_of(IndexGroup::LIMITS)];
    page(invocation, &all, paging, |IndexEntry { key, .. }| async move {
        let Some((merchant, currency)) = parse_limit_key(&key) else { return Ok(None) };
        let read = limits::read(invocation, &merchant, &currency);
        let view = unless_unreadable(invocation, &key.partition, read).await?;
        Ok(view.filter(|view| !view.is_default))
    })
    .await
}

/// Own limits and the stack's default alike. It takes two calls for every hundred merchants.
pub(crate) async fn fullest_limits(
    invocation: Invocation<'_>,
    currency: &Currency,
) -> Result<FullestLimits> {
    let merchants = Vec::from_iter(merchants_to_rank(invocation, currency).await?);
    let mut ranked = Vec::new();
    for batch in merchants.chunks(MAX_BATCH) {
        ranked.extend(batch.iter().zip(limits::estimate(invocation, batch, currency).await?));
    }
    ranked.retain(|(_, (daily, used))| daily.is_some() || *used > 0);
    ranked.sort_by_key(|(_, (daily, used))| rank(*daily, *used));

    let mut reads = Vec::new();
    for (merchant, _) in ranked.into_iter().take(FULLEST_SHOWN) {
        reads.push(async move {
            let partition = limit_key(merchant, currency).partition;
            let read = limits::read(invocation, merchant, currency);
            unless_unreadable(invocation, &partition, read).await
        });
    }
    let mut items: Vec<_> = try_join_all(reads).await?.into_iter().flatten().collect();
    items.sort_by_key(|limit| rank(limit.daily_limit, limit.used));
    Ok(FullestLimits { items })
}

/// The fullest sorts first. A limit of 0 is full.
fn rank(daily: Option<i64>, used: i64) -> Reverse<(Option<i128>, i64)> {
    const FULL: i128 = 1_000_000;
    let share = |daily: i64| (i128::from(used) * FULL).checked_div(daily.into()).unwrap_or(FULL);
    Reverse((daily.map(share), used))
}

/// The default merchant, those with a limit of their own, and those that have refunded today.
async fn merchants_to_rank(
    invocation: Invocation<'_>,
    currency: &Currency,
) -> Result<BTreeSet<MerchantId>> {
    let mut merchants = BTreeSet::from([MerchantId::default()]);
    // Before the index, so that a refund that is folded meanwhile is not missed.
    for entry in unfolded::pending(invocation).await? {
        if entry.movement.refund.is_some() {
            merchants.extend(entry.merchants().into_iter().cloned());
        }
    }
    let zone = &invocation.policy().zone;
    let today = Period::of_day(day_of(invocation.now(), zone), zone);
    let refunded = today.map(|today| TimeRange::from(today).of(IndexGroup::DAYS_WITH_REFUNDS));
    let ranges =
        Vec::from_iter(refunded.into_iter().chain([IndexRange::all_of(IndexGroup::LIMITS)]));
    let mut entries = index::stream(invocation, &ranges);
    while let Some(IndexEntry { key, .. }) = entries.try_next().await? {
        let own = parse_limit_key(&key).filter(|(_, its_currency)| its_currency == currency);
        merchants.extend(own.map(|(merchant, _)| merchant).or_else(|| merchant_of_totals(&key)));
    }
    Ok(merchants)
}
