//! The limits that merchants have of their own.

use hanbeon_contract::responses::{CancelLimitView, Page};

use super::paging::{Paging, page, unless_unreadable};
use crate::{
    error::Result,
    invocation::Invocation,
    payments::limits,
    ports::IndexEntry,
    stored::keys::{IndexGroup, parse_limit_key},
    table::index::IndexRange,
};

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
