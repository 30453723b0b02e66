//! Coupons. One never changes; its redemptions are a counter beside it.

use hanbeon_contract::responses::CouponView;
use hanbeon_domain::{
    ids::CouponId,
    refusal::RefusalCode,
    subscription::{Coupon, Discount},
};

use crate::{
    error::Result,
    invocation::Invocation,
    stored::{
        CouponRow,
        keys::{IndexGroup, Partition, redemptions_key},
    },
    table, transaction,
};

/// Returns whether the coupon is new.
pub(crate) async fn put(invocation: Invocation<'_>, coupon: &Coupon) -> Result<bool> {
    coupon.check()?;
    let key = &Partition::Coupon(coupon.id.clone()).head();
    transaction::run(invocation, |mut transaction| async move {
        let Some(stored) = table::read::<CouponRow>(invocation, key).await? else {
            transaction
                .put::<CouponRow>(key.clone(), None, coupon)
                .listed(IndexGroup::COUPONS.by_id());
            return Ok((transaction, true));
        };
        if let Some(field) = field_that_differs(&stored.value, coupon) {
            let detail =
                format!("coupon {} exists with another {field}; make a new coupon", coupon.id);
            return Err(RefusalCode::CouponAlreadyExists.because(detail).into());
        }
        Ok((transaction, false))
    })
    .await
}

fn field_that_differs(stored: &Coupon, asked: &Coupon) -> Option<&'static str> {
    let is_percent = matches!(asked.discount, Discount::Percent { .. });
    let fields = [
        (
            if is_percent { "percentOff" } else { "amountOff or currency" },
            stored.discount != asked.discount,
        ),
        ("number of periods", stored.periods != asked.periods),
        ("redeemBy", stored.redeem_by != asked.redeem_by),
        ("maxRedemptions", stored.max_redemptions != asked.max_redemptions),
    ];
    fields.into_iter().find_map(|(name, differs)| differs.then_some(name))
}

pub(crate) async fn read(invocation: Invocation<'_>, id: &CouponId) -> Result<CouponView> {
    let coupon = require(invocation, id, RefusalCode::CouponNotFound).await?;
    Ok(CouponView::new(&coupon, table::read_counter(invocation, &redemptions_key(id)).await?))
}

/// A missing coupon is then the body's fault, not a missing resource.
pub(crate) async fn read_named_in_body(
    invocation: Invocation<'_>,
    id: &CouponId,
) -> Result<Coupon> {
    require(invocation, id, RefusalCode::CouponNotValid).await
}

/// For a dry run. A real redemption is checked by its commit.
pub(super) async fn require_redemption_left(
    invocation: Invocation<'_>,
    coupon: &Coupon,
) -> Result<()> {
    let Some(most) = coupon.max_redemptions else { return Ok(()) };
    let redemptions = table::read_counter(invocation, &redemptions_key(&coupon.id)).await?;
    if redemptions < most.into() { Ok(()) } else { Err(coupon.used_up().into()) }
}

async fn require(invocation: Invocation<'_>, id: &CouponId, code: RefusalCode) -> Result<Coupon> {
    let row = table::read::<CouponRow>(invocation, &Partition::Coupon(id.clone()).head()).await?;
    Ok(row.ok_or_else(|| code.because(format!("couponId: there is no coupon {id}")))?.value)
}
