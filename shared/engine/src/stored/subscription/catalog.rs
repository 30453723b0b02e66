//! Plans and coupons.

use hanbeon_domain::{
    calendar::Interval,
    ids::{CouponId, PlanId},
    subscription::{Coupon, Discount, Plan, Terms},
};

use crate::stored::{
    Damage, Format, Row, require,
    values::{Amount, MoneyJson, Time},
};

stored_as_is!(CouponId);

stored_struct!(
    /// Also the copy that a subscription and each charge keep.
    PlanRow for Plan {
        "id" => id: PlanId,
        "name" => name: String,
        "price" => price: MoneyJson,
        #[serde(default = "fully_taxable")]
        "taxFree" => tax_free: Amount,
        "interval" => interval: IntervalJson,
        #[serde(default = "one_interval")]
        "intervalCount" => interval_count: u32,
    }
);

fn fully_taxable() -> Amount {
    Amount::from_value(&0)
}

fn one_interval() -> u32 {
    1
}

impl Row for PlanRow {
    const SCHEMA: u32 = 3;

    fn validate(plan: &Plan) -> Result<(), Damage> {
        require(plan.tax_free <= plan.price.amount, "has more tax-free than its price")?;
        require(plan.check().is_ok(), "has an interval that is out of range")
    }
}

stored_enum!(IntervalJson for Interval {
    "MONTH" => Month,
    "YEAR" => Year,
});

pub(super) fn validate_terms(plan: &Plan, quantity: u32) -> Result<(), Damage> {
    PlanRow::validate(plan)?;
    require(Terms::new(plan, quantity).check().is_ok(), "has a quantity that is out of range")
}

stored_struct!(
    /// Also the copy that a subscription and each invoice that it discounts keep.
    CouponRow for Coupon {
        "id" => id: CouponId,
        "discount" => discount: DiscountJson,
        "periods" => periods: Option<u32>,
        "redeemBy" => redeem_by: Option<Time>,
        "maxRedemptions" => max_redemptions: Option<u32>,
    }
);

impl Row for CouponRow {
    const SCHEMA: u32 = 1;

    fn validate(coupon: &Coupon) -> Result<(), Damage> {
        require(coupon.check().is_ok(), "has a coupon that is out of range")
    }
}

stored_enum!(DiscountJson for Discount, tag "is" {
    "PERCENT" => Percent { "percent" => percent: u32 },
    "AMOUNT" => Amount { "off" => off: MoneyJson },
});

/// How far the search for plans that schema 2 stored has got in the list of subscriptions.
#[derive(Debug, Clone, Default)]
pub(crate) struct PlanWalk {
    pub after: Option<String>,
    pub is_done: bool,
}

stored_struct!(PlanWalkRow for PlanWalk {
    "after" => after: Option<String>,
    "isDone" => is_done: bool,
});

impl Row for PlanWalkRow {
    const SCHEMA: u32 = 1;
}
