//! The plans and coupons of every scenario, which names them by index.

use hanbeon_domain::{
    calendar::Interval,
    money::{Currency, Money},
    subscription::Discount,
};

pub struct PlanTerms {
    pub id: &'static str,
    pub price: i64,
    pub interval: Interval,
    pub interval_count: u32,
}

pub const PLANS: [PlanTerms; 7] = [
    monthly("basic", 9_900),
    monthly("pro", 19_900),
    monthly("max", 29_900),
    PlanTerms { interval: Interval::Year, ..monthly("yearly", 99_000) },
    PlanTerms { interval_count: 3, ..monthly("quarterly", 27_000) },
    // Cheap enough for a coupon or a proration to fall under the minimum charge.
    monthly("seat", 1_200),
    monthly("free", 0),
];
pub const BASIC: usize = 0;
pub const PRO: usize = 1;
pub const YEARLY: usize = 3;
pub const QUARTERLY: usize = 4;
pub const SEAT: usize = 5;
pub const FREE: usize = 6;

const fn monthly(id: &'static str, price: i64) -> PlanTerms {
    PlanTerms { id, price, interval: Interval::Month, interval_count: 1 }
}

impl PlanTerms {
    pub fn named(id: &str) -> &'static Self {
        PLANS.iter().find(|plan| plan.id == id).expect("a known plan")
    }

    pub fn months(&self) -> i64 {
        i64::from(self.interval_count) * if self.interval == Interval::Year { 12 } else { 1 }
    }
}

#[derive(Clone, Copy)]
pub enum Off {
    Percent(u32),
    Amount(i64),
}

pub struct CouponTerms {
    pub id: &'static str,
    pub off: Off,
    pub periods: Option<u32>,
    pub max_redemptions: Option<u32>,
}

pub const COUPONS: [CouponTerms; 5] = [
    for_ever("quarter", Off::Percent(25)),
    CouponTerms { periods: Some(1), ..for_ever("welcome", Off::Percent(33)) },
    // It leaves 50 of the basic plan.
    CouponTerms { periods: Some(2), ..for_ever("voucher", Off::Amount(9_850)) },
    CouponTerms { periods: Some(1), ..for_ever("gift", Off::Percent(100)) },
    CouponTerms { max_redemptions: Some(1), ..for_ever("scarce", Off::Percent(30)) },
];
pub const QUARTER_OFF: usize = 0;
pub const WELCOME: usize = 1;
pub const SCARCE: usize = 4;

const fn for_ever(id: &'static str, off: Off) -> CouponTerms {
    CouponTerms { id, off, periods: None, max_redemptions: None }
}

impl CouponTerms {
    pub fn named(id: &str) -> &'static Self {
        COUPONS.iter().find(|coupon| coupon.id == id).expect("a known coupon")
    }

    pub fn discount(&self) -> Discount {
        match self.off {
            Off::Percent(percent) => Discount::Percent { percent },
            Off::Amount(amount) => Discount::Amount { off: won(amount) },
        }
    }
}

pub fn won(amount: i64) -> Money {
    Money { amount, currency: Currency::krw() }
}
