//! A merchant's daily cancel limit (I3).
//!
//! A quiet merchant has one counter a day. DynamoDB cancels transactions that overlap on a row, so
//! a busy merchant's room is cut into slices, and each refund counts on one of them.

mod room;
mod slices;

use hanbeon_contract::responses::CancelLimitView;
use hanbeon_domain::{
    calendar::day_of,
    ids::MerchantId,
    limit::{MAX_SLICES, Slices},
    money::Currency,
};
pub(super) use room::{first_without_room, take_room};
use slices::Limit;

use crate::{
    error::Result,
    invocation::Invocation,
    stored::{self, LIMIT_REMOVED, LIMIT_SET, LimitRow, MerchantLimit},
    table::{self, Replaceable, Versioned},
    transaction::{self, Transaction},
};

pub(crate) async fn read(
    invocation: Invocation<'_>,
    merchant: &MerchantId,
    currency: &Currency,
) -> Result<CancelLimitView> {
    let date = day_of(invocation.now(), &invocation.policy().zone);
    let limit = Limit { invocation, merchant, currency };
    let (row, used) = limit.read_with_use(date).await?;
    Ok(CancelLimitView {
        merchant_id: merchant.to_string(),
        currency: currency.to_string(),
        daily_limit: limit.daily(row.value.daily),
        is_default: row.value.daily.is_none(),
        date,
        used,
        history: row.value.history.entries().to_vec(),
    })
}

/// Roughly, for up to [`MAX_BATCH`](crate::ports::MAX_BATCH) merchants in two calls: each one's
/// limit, and its use of it today. Slices count as used up, and a damaged limit as the default.
pub(crate) async fn estimate(
    invocation: Invocation<'_>,
    merchants: &[MerchantId],
    currency: &Currency,
) -> Result<Vec<(Option<i64>, i64)>> {
    let today = day_of(invocation.now(), &invocation.policy().zone);
    let limits = merchants.iter().map(|merchant| Limit { invocation, merchant, currency });
    let (keys, counters): (Vec<_>, Vec<_>) =
        limits.clone().map(|limit| (limit.key(), limit.counter(today))).unzip();
    let rows = table::read_items(invocation, &keys).await?;
    let counted = table::call(invocation, || invocation.ports.store.counters(&counters)).await?;
    let estimates = limits.zip(rows).zip(counted).map(|((limit, row), counted)| {
        let row = row.and_then(|it| stored::decode::<LimitRow>(&it).ok()).unwrap_or_default();
        let daily = limit.daily(row.daily);
        let is_sliced = row.slices.is_some_and(|slices| slices.day == today);
        (daily, if is_sliced { daily.unwrap_or(i64::MAX) } else { counted })
    });
    Ok(estimates.collect())
}

/// `None` returns the merchant to the default. This is also how a damaged limit is mended.
pub(crate) async fn set(
    invocation: Invocation<'_>,
    merchant: &MerchantId,
    currency: &Currency,
    daily: Option<i64>,
) -> Result<CancelLimitView> {
    let (limit, remark) = (Limit { invocation, merchant, currency }, invocation.remark());
    let detail = &match (daily, remark.note) {
        (Some(daily), Some(note)) => Some(format!("{daily}: {note}")),
        (Some(daily), None) => Some(daily.to_string()),
        (None, note) => note.map(str::to_owned),
    };
    let written = transaction::run(invocation, |mut transaction| async move {
        let Replaceable { value, version } =
            table::read_replaceable::<LimitRow>(invocation, &limit.key()).await?;
        let is_damaged = value.is_none() && version.is_some();
        let mut row = value.unwrap_or_else(|| in_place_of_none(invocation, version));
        let last = row.history.entries().last().map(|entry| &entry.detail);
        let is_repeat = row.daily == daily && (remark.note.is_none() || last == Some(detail));
        if is_repeat && !is_damaged {
            return Ok((transaction, None));
        }
        let event = if daily.is_some() { LIMIT_SET } else { LIMIT_REMOVED };
        let entry = row.history.record(transaction.context.now, event);
        entry.with_note(detail.as_deref()).by(remark.author);
        (row.daily, row.is_recutting) = (daily, row.is_recutting || row.slices.is_some());
        let written = limit.put(&mut transaction, version, row);
        Ok((transaction, Some(written)))
    });
    // Slices hold room of the old limit, so the new one is in force only once they are closed.
    if let Some(row) = written.await?.filter(|row| row.value.is_recutting) {
        limit.finish_recut(row, None).await?;
    }
    read(invocation, merchant, currency).await
}

/// A damaged row may have had slices. If so, they were cut at its version.
fn in_place_of_none(invocation: Invocation, damaged_version: Option<u64>) -> MerchantLimit {
    let day = day_of(invocation.now(), &invocation.policy().zone);
    let slices = |version| Slices { day, count: MAX_SLICES, limit: None, part: None, version };
    MerchantLimit { slices: damaged_version.map(slices), ..MerchantLimit::default() }
}

/// Gives a limit that an earlier release set its place in the list of limits.
pub(crate) async fn list_if_unlisted(
    invocation: Invocation<'_>,
    merchant: &MerchantId,
    currency: &Currency,
) -> Result<()> {
    let limit = Limit { invocation, merchant, currency };
    let item = table::read_item(invocation, &limit.key()).await?.filter(|it| it.list.is_none());
    let mut transaction = Transaction::new(invocation);
    // A damaged limit is reported by whoever needs it.
    if let Some(Ok(row)) = item.as_ref().map(Versioned::decode::<LimitRow>)
        && row.value.daily.is_some()
    {
        limit.put(&mut transaction, Some(row.version), row.value);
    }
    transaction.commit_or_yield().await
}
