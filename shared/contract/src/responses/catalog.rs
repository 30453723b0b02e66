use hanbeon_domain::{
    calendar::Interval,
    subscription::{Coupon, Discount, Plan},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    pub plan_id: String,
    pub name: String,
    pub amount: i64,
    /// The part of `amount` that carries no VAT; left out if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tax_free_amount: Option<i64>,
    pub currency: String,
    pub interval: Interval,
    /// Left out if it is 1.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub interval_count: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CouponView {
    pub coupon_id: String,
    pub percent_off: Option<u32>,
    pub amount_off: Option<i64>,
    /// Of `amountOff`.
    pub currency: Option<String>,
    /// `null` is for ever.
    pub periods: Option<u32>,
    pub redeem_by: Option<Timestamp>,
    pub max_redemptions: Option<u32>,
    /// How often it has been taken. A sign-up whose payment is open counts.
    pub redemptions: i64,
}

/// What a stack from before seats and `intervalCount` leaves out.
pub(super) fn one() -> u32 {
    1
}

fn is_one(count: &u32) -> bool {
    *count == 1
}

impl From<&Plan> for PlanView {
    fn from(plan: &Plan) -> Self {
        Self {
            plan_id: plan.id.to_string(),
            name: plan.name.clone(),
            amount: plan.price.amount,
            tax_free_amount: Some(plan.tax_free).filter(|&amount| amount > 0),
            currency: plan.price.currency.to_string(),
            interval: plan.interval,
            interval_count: plan.interval_count,
        }
    }
}

impl CouponView {
    pub fn new(coupon: &Coupon, redemptions: i64) -> Self {
        let (percent_off, off) = match &coupon.discount {
            Discount::Percent { percent } => (Some(*percent), None),
            Discount::Amount { off } => (None, Some(off)),
        };
        Self {
            coupon_id: coupon.id.to_string(),
            percent_off,
            amount_off: off.map(|off| off.amount),
            currency: off.map(|off| off.currency.to_string()),
            periods: coupon.periods,
            redeem_by: coupon.redeem_by,
            max_redemptions: coupon.max_redemptions,
            redemptions,
        }
    }
}
