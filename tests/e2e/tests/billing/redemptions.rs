//! A coupon's `maxRedemptions` and `redeemBy`.

use futures::future::join_all;
use portone_sim::Declines;
use serde_json::json;

use crate::shop::{Shop, days, minutes, with};

#[tokio::test]
async fn twelve_who_race_for_five_redemptions_get_five() {
    let shop = Shop::selling_seats().await;
    shop.put_coupon("launch", json!({"percentOff": 50, "maxRedemptions": 5})).await.is(201);
    let newcomers: Vec<_> = (0..8).map(|number| shop.customer(&format!("new{number}"))).collect();
    let members = join_all(["m1", "m2", "m3", "m4"].map(|id| shop.subscribe(id, "seat"))).await;
    let everyone = || newcomers.iter().chain(&members);

    // Each asks twice at once, and again if the table was busy.
    let replies = join_all(everyone().chain(everyone()).map(async |customer| {
        loop {
            let reply = if customer.id.starts_with("new") {
                customer.sign_up(with(&customer.form("seat"), json!({"couponId": "launch"}))).await
            } else {
                customer.use_coupon("launch").await
            };
            if reply.status != 503 {
                break reply;
            }
        }
    }))
    .await;

    for refusal in replies.into_iter().filter(|reply| reply.status >= 300) {
        refusal.is_problem(422, "COUPON_NOT_VALID");
    }
    shop.run_for(minutes(10)).await;
    let booked = everyone().flat_map(|customer| customer.live_schedules());
    assert_eq!(booked.filter(|schedule| schedule.charge.amount == 5_000).count(), 5);
    assert_eq!(shop.redemptions("launch").await, 5);
    for customer in &newcomers {
        assert_eq!(customer.costs(), vec![5_000; customer.live_schedules().len()]);
    }
}

#[tokio::test]
async fn a_declined_sign_up_keeps_no_redemption() {
    let shop = Shop::selling_seats().await;
    shop.put_coupon("last", json!({"percentOff": 50, "maxRedemptions": 1})).await.is(201);
    let (declined, next) = (shop.customer("s1"), shop.customer("s2"));
    let form = with(&declined.form("seat"), json!({"couponId": "last"}));
    declined.declines(Declines::Next(1));

    declined.sign_up(form.clone()).await.is_problem(402, "PAYMENT_DECLINED");
    assert_eq!(shop.redemptions("last").await, 0);
    next.sign_up(with(&next.form("seat"), json!({"couponId": "last"}))).await.is(201);

    shop.run_for(minutes(1)).await;
    declined.sign_up(form).await.is_problem(422, "COUPON_NOT_VALID").mentions(&["last"]);
    declined.sign_up(declined.form("seat")).await.is(201);
    assert_eq!((declined.costs(), next.costs()), (vec![10_000], vec![5_000]));
    assert_eq!(shop.redemptions("last").await, 1);
}

#[tokio::test]
async fn a_repeat_is_a_replay_after_its_coupon_has_expired_or_run_out() {
    let shop = Shop::selling_seats().await;
    let coupon = json!({"percentOff": 50, "maxRedemptions": 2, "redeemBy": shop.now() + days(1)});
    shop.put_coupon("brief", coupon).await.is(201);
    let early = shop.subscribe_with("s1", "seat", json!({"couponId": "brief"})).await;
    let (member, late) = (shop.subscribe("s2", "seat").await, shop.subscribe("s3", "seat").await);
    member.use_coupon("brief").await.is(200);
    shop.run_for(days(2)).await;

    early.sign_up(with(&early.form("seat"), json!({"couponId": "brief"}))).await.is(200);
    member.use_coupon("brief").await.is(200);
    late.use_coupon("brief").await.is_problem(422, "COUPON_NOT_VALID");

    late.pass_renewal().await;
    let costs = [early.costs(), member.costs(), late.costs()];
    assert_eq!(costs, [[5_000, 5_000], [10_000, 5_000], [10_000, 10_000]]);
    assert_eq!(shop.redemptions("brief").await, 2);
}
