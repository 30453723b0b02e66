//! Reading a limit and its use, and cutting its room into slices.
//!
//! A recut has three steps: mark the limit's row, close each slice, then commit the slices' counts
//! to the day's counter together with the new slices. One transaction over all the slices would
//! never get through while refunds run. Whoever finds the mark waits, and then finishes the recut.

use futures::future::try_join_all;
use hanbeon_domain::{
    ids::MerchantId,
    limit::{Need, Slices},
    money::Currency,
};
use jiff::{Timestamp, civil::Date};

use crate::{
    error::Result,
    invocation::Invocation,
    memory::KnownLimit,
    ports::Key,
    retry::{Try, retry},
    stored::{
        LimitRow, MerchantLimit, PermitRow,
        keys::{IndexGroup, counter_key, limit_key},
        permit_key, slice_key,
    },
    table,
    transaction::{Outcome, Transaction},
};

const MAX_REMEMBERED: usize = 10_000;

/// About a second. A recut that takes longer has probably lost its process.
const READS_BEFORE_FINISHING: u32 = 14;

#[derive(Clone, Copy)]
pub(super) struct Limit<'a> {
    pub invocation: Invocation<'a>,
    pub merchant: &'a MerchantId,
    pub currency: &'a Currency,
}

/// The limit's row. A merchant that has none reads as the default.
#[derive(Clone, Default)]
pub(super) struct Row {
    pub value: MerchantLimit,
    pub version: Option<u64>,
}

impl Row {
    pub(super) fn known(&self) -> KnownLimit {
        KnownLimit { daily: self.value.daily, slices: self.value.slices, version: self.version }
    }
}

impl Limit<'_> {
    pub(super) fn key(self) -> Key {
        limit_key(self.merchant, self.currency)
    }

    pub(super) fn counter(self, day: Date) -> Key {
        counter_key(self.merchant, self.currency, day)
    }

    pub(super) fn permit(self, slice: u32) -> Key {
        permit_key(self.merchant, self.currency, slice)
    }

    pub(super) fn slice(self, of: Slices, slice: u32) -> Key {
        slice_key(self.merchant, self.currency, of, slice)
    }

    pub(super) fn slice_counters(self, slices: Slices) -> Vec<Key> {
        (0..slices.count).map(|it| self.slice(slices, it)).collect()
    }

    /// The default is an amount of won, which means nothing in another currency.
    pub(super) fn daily(self, own: Option<i64>) -> Option<i64> {
        let default = self.invocation.policy().daily_cancel_limit;
        own.or(default.filter(|_| *self.currency == Currency::krw()))
    }

    pub(super) fn remembered(self) -> KnownLimit {
        self.invocation.memory().limits.get(&self.key()).copied().unwrap_or_default()
    }

    /// The row, once no recut is under way.
    pub(super) async fn read(self) -> Result<Row> {
        let row = retry(self.invocation, 0, |reads| async move {
            let row = table::read::<LimitRow>(self.invocation, &self.key()).await?;
            let row = row.map(|row| Row { value: row.value, version: Some(row.version) });
            Ok(match row.unwrap_or_default() {
                row if !row.value.is_recutting => Try::Done(row),
                _ if reads < READS_BEFORE_FINISHING => Try::Again(reads + 1),
                row => {
                    self.finish_recut(row, None).await?;
                    Try::Again(0)
                }
            })
        });
        let row = row.await?;
        let remembered = &mut self.invocation.memory().limits;
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(self.key(), row.known());
        Ok(row)
    }

    /// Slices only grow, and the day's counter is read after them. So at least this much was in use
    /// at that moment, and what does not fit beside it can be refused.
    pub(super) async fn read_with_use(self, day: Date) -> Result<(Row, i64)> {
        retry(self.invocation, (), |()| async move {
            let row = self.read().await?;
            let slices = row.value.slices.filter(|slices| slices.day == day);
            let in_slices = self.used_in(slices).await?;
            let used = in_slices + table::read_counter(self.invocation, &self.counter(day)).await?;
            // A recut since then may have added the slices to the day's counter.
            if slices.is_some() && self.read().await?.version != row.version {
                return Ok(Try::Again(()));
            }
            Ok(Try::Done((row, used)))
        })
        .await
    }

    /// Does nothing if the row has changed since it was read: somebody else is recutting.
    pub(super) async fn recut(self, row: Row, need: Need) -> Result<()> {
        let mut transaction = Transaction::new(self.invocation);
        let marked = MerchantLimit { is_recutting: true, ..row.value };
        let marked = self.put(&mut transaction, row.version, marked);
        if transaction.commit().await? == Outcome::Applied {
            self.finish_recut(marked, Some(need)).await?;
        }
        Ok(())
    }

    /// Without a need it opens no slices; conflicts will, if the merchant is still busy.
    pub(super) async fn finish_recut(self, marked: Row, need: Option<Need>) -> Result<()> {
        let old = marked.value.slices;
        if let Some(old) = old {
            try_join_all((0..old.count).map(|slice| self.close(slice, old.version))).await?;
        }
        let in_old = self.used_in(old).await?;
        let mut slices = None;
        if let Some(need) = need {
            let used = table::read_counter(self.invocation, &self.counter(need.day)).await?
                + if old.is_some_and(|old| old.day == need.day) { in_old } else { 0 };
            slices = self.cut(&marked, used, need);
        }

        let mut transaction = Transaction::new(self.invocation);
        if let Some(old) = old.filter(|_| in_old != 0) {
            transaction.add(self.counter(old.day), in_old);
        }
        if let Some(Slices { day, count, version, .. }) = slices {
            for slice in 0..count {
                transaction.put::<PermitRow>(self.permit(slice), None, &day).version = version;
            }
        }
        let value = MerchantLimit { slices, is_recutting: false, ..marked.value };
        self.put(&mut transaction, marked.version, value);
        transaction.commit_or_yield().await
    }

    /// The slices that would follow this row.
    pub(super) fn cut(self, row: &Row, used: i64, need: Need) -> Option<Slices> {
        Slices::cut(self.daily(row.value.daily), used, need, row.version.unwrap_or(0) + 1)
    }

    pub(super) fn put(
        self,
        transaction: &mut Transaction,
        over: Option<u64>,
        value: MerchantLimit,
    ) -> Row {
        // They all have one time, so the list is in the order of their keys.
        let listing = value.daily.map(|_| (IndexGroup::LIMITS, Timestamp::UNIX_EPOCH));
        let version = transaction.put::<LimitRow>(self.key(), over, &value).listed(listing).version;
        Row { value, version: Some(version) }
    }

    async fn close(self, slice: u32, version: u64) -> Result<()> {
        let mut transaction = Transaction::new(self.invocation);
        transaction.delete(self.permit(slice), version);
        transaction.commit_or_yield().await
    }

    async fn used_in(self, slices: Option<Slices>) -> Result<i64> {
        let Some(slices) = slices else { return Ok(0) };
        table::sum_counters(self.invocation, &self.slice_counters(slices)).await
    }
}
