//! A merchant's daily cancel limit.

use std::collections::BTreeMap;

use hanbeon_contract::responses::CancelLimitView;
use hanbeon_domain::{
    calendar::day_of,
    history::{Author, History},
    ids::MerchantId,
    money::Currency,
};
use serde::{Deserialize, Serialize};

use crate::{
    Deadline, Engine, Result,
    ports::Key,
    table::{
        Outcome, Row,
        layout::{counter_key, limit_key},
    },
};

const MAX_CACHED_LIMITS: usize = 10_000;

/// Limits that merchants have of their own, as last read. A stale one does no harm: the intent's
/// transaction checks the version, or that there still is none.
#[derive(Default)]
pub(crate) struct LimitCache(BTreeMap<Key, Limit>);

#[derive(Debug, Clone, Copy)]
pub(super) struct Limit {
    pub daily: Option<i64>,
    /// Of the merchant's own row; `None` means that the default applies.
    pub version: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct OwnLimit {
    daily: i64,
    history: History,
}

impl Engine {
    pub async fn cancel_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        deadline: Deadline,
    ) -> Result<CancelLimitView> {
        let own = self.read_own_limit(merchant, currency, deadline).await?.map(|row| row.value);
        let date = day_of(self.now(), &self.config.policy.zone);
        let counter = counter_key(merchant, currency, date);
        Ok(CancelLimitView {
            merchant_id: merchant.to_string(),
            currency: currency.to_string(),
            daily_limit: own.as_ref().map(|own| own.daily).or(self.default_limit(currency)),
            date,
            used: self.retrying(deadline, || self.ports.store.counter(&counter)).await?,
            history: own.map(|own| own.history.entries().to_vec()).unwrap_or_default(),
        })
    }

    pub async fn set_cancel_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        daily: i64,
        (note, author): (Option<&str>, &Author),
        deadline: Deadline,
    ) -> Result<CancelLimitView> {
        let mut tries = self.tries(deadline);
        loop {
            let earlier = self.read_own_limit(merchant, currency, deadline).await?;
            let mut changes = self.changes(deadline);
            if earlier.as_ref().is_none_or(|row| row.value.daily != daily) {
                let version = earlier.as_ref().map(|row| row.version);
                let mut history = earlier.map(|row| row.value.history).unwrap_or_default();
                let detail =
                    note.map_or_else(|| daily.to_string(), |note| format!("{daily}: {note}"));
                history.record(changes.context.now, "LIMIT_SET").detail(detail).by(author);
                changes.put(limit_key(merchant, currency), version, &OwnLimit { daily, history });
            }
            if changes.commit().await? == Outcome::Applied {
                return self.cancel_limit(merchant, currency, deadline).await;
            }
            tries.again().await?;
        }
    }

    /// Makes no call. A merchant that this process has not read is taken to have the default.
    pub(super) fn remembered_limit(&self, merchant: &MerchantId, currency: &Currency) -> Limit {
        let own = self.memory().limits.0.get(&limit_key(merchant, currency)).copied();
        own.unwrap_or(Limit { daily: self.default_limit(currency), version: None })
    }

    pub(super) async fn read_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        deadline: Deadline,
    ) -> Result<()> {
        self.read_own_limit(merchant, currency, deadline).await.map(drop)
    }

    async fn read_own_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        deadline: Deadline,
    ) -> Result<Option<Row<OwnLimit>>> {
        let key = limit_key(merchant, currency);
        let row: Option<Row<OwnLimit>> = self.read_row(key.clone(), deadline).await?;
        let cache = &mut self.memory().limits.0;
        if cache.len() >= MAX_CACHED_LIMITS {
            cache.clear();
        }
        match &row {
            Some(row) => cache
                .insert(key, Limit { daily: Some(row.value.daily), version: Some(row.version) }),
            None => cache.remove(&key),
        };
        Ok(row)
    }

    /// The setting is an amount of won, which means nothing in another currency.
    fn default_limit(&self, currency: &Currency) -> Option<i64> {
        self.config.policy.daily_cancel_limit.filter(|_| *currency == Currency::krw())
    }
}
