//! The sample grocer's subscriptions, day by day.

use hanbeon_client::{Credit, Extra, ExtraTiming};
use serde_json::json;

use super::shop::{ACTOR, HOUR, Shop, subscription_id};
use crate::problem::Result;

pub const BASIC: &str = "sample-basic";
const FAMILY: &str = "sample-family";
const OFFICE: &str = "sample-office";
const OFFICE_YEARLY: &str = "sample-office-yearly";
const FREE: &str = "sample-free";
const COUPON: &str = "sample-welcome";
/// The subscription that has seats, a coupon, a credit and an extra.
const COMPANY: usize = 9;

pub async fn play(shop: &Shop<'_>, day: i64) -> Result<()> {
    play_regulars(shop, day).await?;
    play_returning_customer(shop, day).await?;
    play_growing_office(shop, day).await
}

async fn play_regulars(shop: &Shop<'_>, day: i64) -> Result<()> {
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
            shop.subscribe(COMPANY, "never", terms).await
        }
        4 => shop.subscribe(5, "always", trial(BASIC, 11)).await,
        5 => shop.subscribe(6, "never", plan(FAMILY)).await,
        6 => shop.change(1, "change-plan", plan(FAMILY)).await,
        7 => shop.change(COMPANY, "change-plan", json!({"quantity": 8})).await,
        8 => shop.change(3, "cancel", json!({"when": "NOW"})).await,
        9 => shop.change(6, "change-plan", plan(BASIC)).await,
        10 => shop.change(4, "cancel", json!({"when": "PERIOD_END"})).await,
        11 => shop.subscribe(7, "never", trial(BASIC, 25)).await,
        12 => shop.subscribe(8, "always", plan(FAMILY)).await,
        13 => add_credit_and_extra(shop).await,
        _ => Ok(()),
    }
}

/// A pause, a cancel with a refund, and a restart. Only a trial ends soon enough to show a pause.
async fn play_returning_customer(shop: &Shop<'_>, day: i64) -> Result<()> {
    match day {
        0 => {
            let terms = json!({"planId": BASIC, "trialEndsAt": shop.moment(3, 14 * HOUR)});
            shop.subscribe(10, "never", terms).await
        }
        1 => shop.change(10, "pause", json!({})).await,
        5 => shop.change(10, "resume", json!({})).await,
        8 => shop.change(10, "cancel", json!({"when": "NOW", "refund": "UNUSED"})).await,
        12 => shop.restart(10, FAMILY).await,
        _ => Ok(()),
    }
}

/// Leaves a free plan, gives up seats for credit, buys an extra, and turns yearly.
async fn play_growing_office(shop: &Shop<'_>, day: i64) -> Result<()> {
    let change_now = |plan, seats: u32| {
        shop.change(11, "change-plan", json!({"planId": plan, "quantity": seats, "when": "NOW"}))
    };
    match day {
        2 => shop.subscribe(11, "never", json!({"planId": FREE})).await,
        4 => change_now(OFFICE, 4).await,
        6 => change_now(OFFICE, 2).await,
        7 => add_extra(shop, 11, "다과 추가 주문", 12_000, ExtraTiming::Now).await,
        9 => change_now(OFFICE_YEARLY, 2).await,
        _ => Ok(()),
    }
}

async fn publish_prices(shop: &Shop<'_>) -> Result<()> {
    let plans = [
        (BASIC, "제철 꾸러미", 29_000, "MONTH"),
        (FAMILY, "가족 꾸러미", 59_000, "MONTH"),
        (OFFICE, "사무실 간식", 15_000, "MONTH"),
        (OFFICE_YEARLY, "사무실 간식 1년", 150_000, "YEAR"),
        (FREE, "제철 소식지", 0, "MONTH"),
    ];
    for (id, name, amount, interval) in plans {
        let plan = json!({"name": name, "amount": amount, "currency": "KRW", "interval": interval});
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
    shop.client.grant_credit(&subscription_id(COMPANY), &credit).await?;
    add_extra(shop, COMPANY, "워크숍 다과", 36_000, ExtraTiming::NextInvoice).await
}

async fn add_extra(
    shop: &Shop<'_>,
    number: usize,
    description: &str,
    amount: i64,
    when: ExtraTiming,
) -> Result<()> {
    let extra = Extra {
        idempotency_key: "snacks".to_owned(),
        amount,
        tax_free_amount: None,
        description: description.to_owned(),
        when,
        actor: Some(ACTOR.to_owned()),
    };
    shop.client.add_extra(&subscription_id(number), &extra).await?;
    Ok(())
}
