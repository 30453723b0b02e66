//! The sample grocer's subscriptions, day by day.

use hanbeon_client::{Credit, Extra, ExtraTiming};
use serde_json::json;

use super::shop::{ACTOR, HOUR, Shop};
use crate::problem::Result;

pub const BASIC: &str = "sample-basic";
const FAMILY: &str = "sample-family";
const OFFICE: &str = "sample-office";
const COUPON: &str = "sample-welcome";
/// The subscription that has seats, a coupon, a credit and an extra.
const COMPANY: &str = "sample-sub-9";

pub async fn play(shop: &Shop<'_>, day: i64) -> Result<()> {
    let plan = |id| json!({"planId": id});
    let trial =
        |id, last_day| json!({"planId": id, "trialEndsAt": shop.moment(last_day, 14 * HOUR)});
    match day {
        0 => {
            publish_prices(shop).await?;
            shop.subscribe(1, "never", plan(BASIC)).await?;
            shop.subscribe(2, "never", trial(FAMILY, 7)).await
        }
        1 => shop.subscribe(3, "never", plan(BASIC)).await,
        2 => shop.subscribe(4, "never", plan(FAMILY)).await,
        3 => {
            let terms = json!({"planId": OFFICE, "quantity": 5, "couponId": COUPON});
            shop.subscribe(9, "never", terms).await
        }
        4 => shop.subscribe(5, "always", trial(BASIC, 11)).await,
        5 => shop.subscribe(6, "never", plan(FAMILY)).await,
        6 => shop.change(1, "change-plan", plan(FAMILY)).await,
        7 => shop.change(9, "change-plan", json!({"quantity": 8})).await,
        8 => shop.change(3, "cancel", json!({"when": "NOW"})).await,
        9 => shop.change(6, "change-plan", plan(BASIC)).await,
        10 => shop.change(4, "cancel", json!({"when": "PERIOD_END"})).await,
        11 => shop.subscribe(7, "never", trial(BASIC, 25)).await,
        12 => shop.subscribe(8, "always", plan(FAMILY)).await,
        13 => add_credit_and_extra(shop).await,
        _ => Ok(()),
    }
}

async fn publish_prices(shop: &Shop<'_>) -> Result<()> {
    let plans = [
        (BASIC, "제철 꾸러미", 29_000),
        (FAMILY, "가족 꾸러미", 59_000),
        (OFFICE, "사무실 간식", 15_000),
    ];
    for (id, name, amount) in plans {
        let plan = json!({"name": name, "amount": amount, "currency": "KRW", "interval": "MONTH"});
        shop.put(&format!("/v1/plans/{id}"), plan).await?;
    }
    shop.put(&format!("/v1/coupons/{COUPON}"), json!({"percentOff": 20, "periods": 3})).await
}

async fn add_credit_and_extra(shop: &Shop<'_>) -> Result<()> {
    let credit = Credit {
        idempotency_key: "late-delivery".to_owned(),
        amount: 10_000,
        description: "배송 지연 보상".to_owned(),
        actor: Some(ACTOR.to_owned()),
    };
    shop.client.grant_credit(COMPANY, &credit).await?;
    let extra = Extra {
        idempotency_key: "workshop".to_owned(),
        amount: 36_000,
        tax_free_amount: None,
        description: "워크숍 다과".to_owned(),
        when: ExtraTiming::NextInvoice,
        actor: Some(ACTOR.to_owned()),
    };
    shop.client.add_extra(COMPANY, &extra).await?;
    Ok(())
}
