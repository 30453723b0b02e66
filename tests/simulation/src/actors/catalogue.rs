//! The shop's plans and coupons, which are there before any fault begins.

use hanbeon_domain::subscription::{Coupon, Plan};
use hanbeon_engine::{Deadline, Engine};

use crate::scenario::{
    Scenario,
    catalogue::{PLANS, won},
    id,
};

pub async fn put_catalogue(scenario: &Scenario, engine: &Engine, deadline: Deadline) {
    for terms in PLANS {
        let plan = Plan {
            id: id(terms.id),
            name: terms.id.to_owned(),
            price: won(terms.price),
            tax_free: scenario.tax_free_part(terms.price),
            interval: terms.interval,
            interval_count: terms.interval_count,
        };
        engine.put_plan(&plan, deadline).await.expect("no fault has begun");
    }
    for terms in scenario.coupons() {
        let coupon = Coupon {
            id: id(terms.id),
            discount: terms.discount(),
            periods: terms.periods,
            redeem_by: None,
            max_redemptions: terms.max_redemptions,
        };
        engine.put_coupon(&coupon, deadline).await.expect("no fault has begun");
    }
}
