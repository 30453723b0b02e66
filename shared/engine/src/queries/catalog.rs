//! The lists of plans and coupons, by id.

use hanbeon_contract::responses::{CouponView, Page, PlanView};

use super::paging::{Paging, page, unless_unreadable};
use crate::{
    error::{Error, Result},
    invocation::Invocation,
    ports::IndexEntry,
    stored::{
        CouponRow, PlanRow,
        keys::{IndexGroup, redemptions_key},
    },
    subscriptions,
    table::{self, index::IndexRange},
};

/// Never a list that lacks a plan which a subscription is on. A cursor comes from a first page, which
/// has seen to that.
pub(crate) async fn plans(invocation: Invocation<'_>, paging: &Paging) -> Result<Page<PlanView>> {
    if paging.cursor.is_none()
        && !subscriptions::plans::list_released(invocation.with_share_of_time(50)).await?
    {
        return Err(Error::Unavailable(
            "the plans of an earlier release are still being listed".to_owned(),
        ));
    }
    let ranges = [IndexRange::all_of(IndexGroup::PLANS)];
    page(invocation, &ranges, paging, |IndexEntry { key, .. }| async move {
        let read = table::read::<PlanRow>(invocation, &key);
        let row = unless_unreadable(invocation, &key.partition, read).await?.flatten();
        Ok(row.map(|row| PlanView::from(&row.value)))
    })
    .await
}

pub(crate) async fn coupons(
    invocation: Invocation<'_>,
    paging: &Paging,
) -> Result<Page<CouponView>> {
    let ranges = [IndexRange::all_of(IndexGroup::COUPONS)];
    page(invocation, &ranges, paging, |IndexEntry { key, .. }| async move {
        let read = table::read::<CouponRow>(invocation, &key);
        let Some(row) = unless_unreadable(invocation, &key.partition, read).await?.flatten() else {
            return Ok(None);
        };
        let redemptions = table::read_counter(invocation, &redemptions_key(&row.value.id)).await?;
        Ok(Some(CouponView::new(&row.value, redemptions)))
    })
    .await
}
