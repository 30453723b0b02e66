//! Two weeks of a grocer's trade. The clock only moves forward, so they begin tomorrow.

use hanbeon_client::{Client, Deduction, Method, Refund, Withdrawal};
use hanbeon_contract::responses::{CancelledUnits, PaymentItemId};
use hanbeon_domain::attempt::RESEND_WINDOW;
use jiff::ToSpan;
use serde_json::json;
use tokio::sync::watch;

use super::{
    clock::{advance, sweep},
    people,
    shop::{ACTOR, HOUR, Order, Product, Shop},
    subscribers,
};
use crate::{
    clock::Clock,
    outcome::Outcome,
    problem::{Problem, Result, if_found},
};

const ORDERS_BY_DAY: [i64; 14] = [4, 3, 5, 4, 6, 3, 2, 5, 4, 6, 5, 7, 5, 7];
pub const DAYS: i64 = ORDERS_BY_DAY.len() as i64;
const LAST_DAY: i64 = DAYS - 1;

const OWN: &str = "default";
const FARM: &str = "partner-farm";
const STUDIO: &str = "partner-studio";

const fn taxed(name: &'static str, price: i64) -> Product {
    Product { name, price, is_tax_free: false }
}

const fn tax_free(name: &'static str, price: i64) -> Product {
    Product { name, price, is_tax_free: true }
}

static PANTRY: [Product; 4] = [
    taxed("드립 커피 원두 500g", 24_000),
    taxed("저온압착 참기름 300ml", 28_500),
    taxed("수제 약과 선물 세트", 36_000),
    taxed("하동 세작 녹차 80g", 42_000),
];
static PRODUCE: [Product; 3] = [
    tax_free("햅쌀 10kg", 38_900),
    tax_free("제주 감귤 5kg", 27_900),
    tax_free("청송 사과 3kg", 32_500),
];
static POTTERY: [Product; 2] = [taxed("백자 머그", 32_000), taxed("분청 면기 2인 세트", 68_000)];
static SHIPPING: Product = taxed("배송비", 3_000);

const REASONS: [&str; 4] = ["단순 변심", "배송 중 파손", "다른 상품이 배송됨", "품절로 주문 취소"];

pub async fn load(client: &Client, progress: watch::Sender<i64>) -> Result<Outcome> {
    // The plan is made first, so a load that has begun is never played over again.
    if if_found(client.plan(subscribers::BASIC).await)?.is_some() {
        return Ok(Outcome::warn(t!(
            "The sample data is loaded already. Nothing was changed.",
            "예시 데이터가 이미 있어 아무것도 바꾸지 않았습니다."
        )));
    }
    let tomorrow = &Clock::new(&client.health().await?).now + 1.day();
    let shop =
        Shop { client, opening: tomorrow.start_of_day().map_err(|_| Problem::unexpected())? };
    play(&shop, progress).await.map_err(|problem| Problem {
        detail: t!(
            "The sample stopped partway. Load it on a new stack.",
            "예시 데이터를 채우다 중단되었습니다. 새 스택에서 다시 불러와 주세요."
        ),
        ..problem
    })?;
    Ok(Outcome::good(t!(
        "Two weeks of sample trade were played. One refund is waiting for your review.",
        "2주 분량의 예시 거래를 채웠습니다. 판정을 기다리는 환불이 한 건 있습니다."
    )))
}

async fn play(shop: &Shop<'_>, progress: watch::Sender<i64>) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut number, mut yesterday) = (1_000, Vec::<Order>::new());
    for (day, count) in (0..).zip(ORDERS_BY_DAY) {
        progress.send_replace(day);
        shop.wait_until(day, 8 * HOUR + 40).await?;
        subscribers::play(shop, day).await?;
        let mut today = Vec::new();
        for slot in 0..count {
            shop.wait_until(day, 9 * HOUR + slot * 45 + random.i64(0..40)).await?;
            number += 1;
            shop.sell(today.push_mut(basket(number, &mut random))).await?;
            if let Some(order) = yesterday.pop_if(|_| slot % 4 == 1) {
                let line = (random.u8(..4) > 0).then_some(1);
                shop.refund(&order.key, line, REASONS[random.usize(..REASONS.len())]).await?;
            }
        }
        shop.wait_until(day, 14 * HOUR + 20).await?;
        play_incidents(shop, day).await?;
        sweep(shop.client).await?;
        yesterday = today;
    }
    Ok(())
}

fn basket(number: usize, random: &mut fastrand::Rng) -> Order {
    let stalls = [(OWN, &PANTRY[..]), (OWN, &PANTRY), (FARM, &PRODUCE), (STUDIO, &POTTERY)];
    let (merchant, products) = stalls[random.usize(..stalls.len())];
    let chosen = products.iter().cycle().skip(random.usize(..products.len()));
    let chosen = chosen.take(random.usize(1..=2)).map(|product| (product, random.i64(1..=2)));
    let lines = chosen.chain([(&SHIPPING, 1)]).collect();
    Order { key: format!("sample-{number}"), customer: number, merchant, lines }
}

async fn play_incidents(shop: &Shop<'_>, day: i64) -> Result<()> {
    let order = |name: &str, merchant, lines: &[_]| Order {
        key: format!("sample-{name}"),
        customer: day as usize + 1,
        merchant,
        lines: lines.to_vec(),
    };
    let gift = [(&PANTRY[2], 2), (&PANTRY[3], 1), (&SHIPPING, 1)];
    match day {
        0 => {
            shop.set_limit(FARM, 300_000, "입점 계약 한도").await?;
            shop.set_limit(STUDIO, 120_000, "신규 입점, 첫 달 한도").await
        }
        3 => {
            let order = order("underpaid", OWN, &gift);
            underpay(shop, &order).await?;
            shop.refund(&order.key, None, "결제 금액 불일치").await
        }
        5 => {
            let order = order("settled-elsewhere", STUDIO, &[(&POTTERY[0], 4)]);
            shop.sell(&order).await?;
            shop.refund(&order.key, None, "개업 선물 취소").await?;
            shop.withdraw_refunds(&order.key, Withdrawal::SettledElsewhere, "계좌이체로 환불").await
        }
        6 => sell_at_a_discount(shop, &order("discounted", OWN, &gift)).await,
        8 => {
            let order = order("over-limit", STUDIO, &[(&POTTERY[1], 3)]);
            shop.sell(&order).await?;
            shop.refund(&order.key, None, "단체 주문 취소").await
        }
        9 => {
            let order = order("withdrawn", STUDIO, &[(&POTTERY[1], 2)]);
            shop.sell(&order).await?;
            shop.refund(&order.key, None, "색상이 사진과 다름").await?;
            shop.withdraw_refunds(&order.key, Withdrawal::NotPaid, "고객이 교환으로 바꿈").await
        }
        10 => {
            let order = order("console-refund", OWN, &gift);
            shop.sell(&order).await?;
            let refund = json!({"amount": SHIPPING.price, "reason": "배송 지연 보상"});
            shop.portone(&format!("payments/{}/refund", order.key), refund).await?;
            shop.sync(&order.key).await
        }
        11 => play_cart(shop).await,
        12 => {
            let order = order("dispute", FARM, &[(&PRODUCE[0], 2), (&SHIPPING, 1)]);
            shop.sell(&order).await?;
            let dispute = json!({"reason": "상품을 받지 못함"});
            shop.portone(&format!("payments/{}/dispute", order.key), dispute).await?;
            shop.sync(&order.key).await
        }
        LAST_DAY => {
            let bruised = order("bruised", FARM, &[(&PRODUCE[1], 2), (&SHIPPING, 1)]);
            shop.sell(&bruised).await?;
            shop.refund(&bruised.key, Some(1), "한 상자가 물러서 도착").await?;
            shop.wait_until(day, 14 * HOUR + 35).await?;
            underpay(shop, &order("mismatch", OWN, &gift)).await?;
            shop.wait_until(day, 14 * HOUR + 50).await?;
            let order = order("review", STUDIO, &[(&POTTERY[1], 1), (&POTTERY[0], 2)]);
            shop.sell(&order).await?;
            lose_a_refund(shop, &order.key).await
        }
        _ => Ok(()),
    }
}

/// A card company's promotion pays a part of it.
async fn sell_at_a_discount(shop: &Shop<'_>, order: &Order) -> Result<()> {
    let mut payment = order.checkout();
    payment["promotion"] = json!({"discount": 5_000});
    shop.portone("payments", payment).await?;
    shop.register(order).await
}

/// Three merchants in one payment, partly paid in points: a return, and goodwill.
async fn play_cart(shop: &Shop<'_>) -> Result<()> {
    let key = "sample-cart";
    let payment = json!({
        "paymentId": key, "amount": 92_900, "taxFree": 27_900,
        "orderName": "백자 머그 외 1건", "customer": people::customer(1),
    });
    shop.portone("payments", payment).await?;
    let items = json!([
        {"paymentItemId": 1, "name": POTTERY[0].name, "merchantId": STUDIO, "quantity": 2,
         "amount": 62_000, "pointAmount": 2_000},
        {"paymentItemId": 2, "name": PRODUCE[1].name, "merchantId": FARM,
         "amount": 27_900, "taxFreeAmount": 27_900},
        {"paymentItemId": 3, "name": SHIPPING.name, "amount": SHIPPING.price},
    ]);
    shop.put(&format!("/v1/payments/{key}"), json!({"items": items, "actor": ACTOR})).await?;
    let claim = |number: u32, reason: &str| Refund {
        idempotency_key: Some(format!("{key}-claim-{number}")),
        reason: reason.to_owned(),
        ..Refund::default()
    };
    let unit = |id| CancelledUnits { payment_item_id: PaymentItemId::Integer(id), quantity: 1 };
    let (items, deduction) = (Some(vec![unit(1), unit(3)]), Some(Deduction { amount: 2_500 }));
    let deduction_merchant_id = Some(STUDIO.to_owned());
    let mug =
        Refund { items, deduction, deduction_merchant_id, ..claim(1, "머그 한 개 반품") };
    shop.refund_as(key, mug).await?;
    let (amount, payment_item_id) = (Some(3_000), Some(PaymentItemId::Integer(2)));
    shop.refund_as(key, Refund { amount, payment_item_id, ..claim(2, "무른 귤 보상") }).await
}

async fn underpay(shop: &Shop<'_>, order: &Order) -> Result<()> {
    shop.register(order).await?;
    shop.pay(order, 100_000).await?;
    shop.sync(&order.key).await
}

/// Leaves a refund that needs review. PortOne makes it, but its reply is lost and its books omit
/// the reason, which holds the token that Hanbeon knows its own cancellations by. PortOne then
/// stays down for the whole resend window, since the reply to a resend would settle the matter.
async fn lose_a_refund(shop: &Shop<'_>, key: &str) -> Result<()> {
    let fault = |effect, times: Option<u32>| json!({"operation": "cancel", "paymentId": key, "effect": effect, "times": times});
    let quirks = shop.client.call(Method::GET, "/dev/portone/quirks", None).await?;
    advance(shop.client, 240).await?;
    shop.portone("quirks", json!({"reasonEchoed": false})).await?;
    shop.portone("faults", fault("loseReply", Some(1))).await?;
    shop.portone("faults", fault("down", None)).await?;
    shop.refund(key, Some(1), "면기 한 점이 깨져서 도착").await?;
    shop.portone("quirks", json!({"reasonEchoed": quirks["reasonEchoed"]})).await?;
    advance(shop.client, RESEND_WINDOW.as_secs() + 300).await?;
    shop.client.call(Method::DELETE, "/dev/portone/faults", None).await?;
    sweep(shop.client).await?;
    shop.refund(key, Some(2), "머그 한 개 반품").await?;
    advance(shop.client, 300).await
}
