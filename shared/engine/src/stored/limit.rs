//! The rows of a merchant's daily limit, and of its slices.

use hanbeon_domain::{
    history::History,
    ids::MerchantId,
    limit::{MAX_SLICES, Slices},
    money::Currency,
};
use jiff::civil::Date;

use super::{
    Damage, Row, require,
    values::{Amount, HistoryJson},
};
use crate::ports::Key;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct MerchantLimit {
    /// `None` means the stack's default.
    pub daily: Option<i64>,
    pub history: History,
    pub slices: Option<Slices>,
    /// Somebody is closing the slices or opening new ones. Until that ends, the row gives no room.
    pub is_recutting: bool,
}

/// A slice is open while this row exists at its slices' version.
pub(crate) fn permit_key(merchant: &MerchantId, currency: &Currency, slice: u32) -> Key {
    Key { partition: slice_partition(merchant, slice), sort: format!("OPEN#{currency}") }
}

pub(crate) fn slice_key(merchant: &MerchantId, currency: &Currency, of: Slices, slice: u32) -> Key {
    let sort = format!("USED#{}#{currency}#{}", of.day, of.version);
    Key { partition: slice_partition(merchant, slice), sort }
}

fn slice_partition(merchant: &MerchantId, slice: u32) -> String {
    format!("SLICE#{slice}#{merchant}")
}

stored_struct!(LimitRow for MerchantLimit {
    "daily" => daily: Option<Amount>,
    "history" => history: HistoryJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "slices" => slices: Option<SlicesJson>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    "isRecutting" => is_recutting: bool,
});

impl Row for LimitRow {
    const SCHEMA: u32 = 3;

    /// An older release goes on refunding under a plain limit. It knows no slices and would count
    /// past the limit, so it must refuse any other row.
    fn schema_of(limit: &MerchantLimit) -> u32 {
        let is_plain = limit.daily.is_some() && limit.slices.is_none() && !limit.is_recutting;
        if is_plain { 1 } else { Self::SCHEMA }
    }

    fn validate(limit: &MerchantLimit) -> Result<(), Damage> {
        let is_set = limit.history.entries().last().is_some_and(|entry| entry.event == LIMIT_SET);
        require(limit.daily.is_some() == is_set, "has a limit that its history does not show")?;
        let is_possible = |slices: Slices| {
            (1..=MAX_SLICES).contains(&slices.count)
                && slices.limit.is_some() == slices.part.is_some()
                && slices.rest().is_none_or(|rest| rest >= 0)
        };
        require(limit.slices.is_none_or(is_possible), "has impossible slices")
    }
}

pub(crate) const LIMIT_SET: &str = "LIMIT_SET";
pub(crate) const LIMIT_REMOVED: &str = "LIMIT_REMOVED";

stored_struct!(SlicesJson for Slices {
    "day" => day: Date,
    "count" => count: u32,
    "limit" => limit: Option<Amount>,
    "part" => part: Option<Amount>,
    "version" => version: u64,
});

stored_value!(
    /// It holds the slice's day. Only its version is ever checked.
    PermitRow(Date)
);

impl Row for PermitRow {
    const SCHEMA: u32 = 3;
}
