//! A worked figure for each rule of pricing, on PortOne's books.

use jiff::{ToSpan, tz::TimeZone};
use serde_json::json;

use crate::shop::{Answer, Shop, days, minutes};

#[tokio::test]
async fn three_more_seats_for_a_third_of_the_period_cost_one_seat() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 5})).await;
    shop.leave_ten_days(&customer).await;

    let preview = customer.post("change-plan", json!({"quantity": 8, "preview": true})).await;
    preview.is(200).has(json!({"quantity": 5, "preview": {"amount": 10_000}}));
    let change = async || customer.post("change-plan", json!({"quantity": 8})).await.is(200);
    change().await.has(json!({"quantity": 8, "amount": 80_000}));
    assert!(change().await.is_replay());

    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [50_000, 10_000, 80_000]);
    assert_eq!(customer.paid_lines().await, ["PLAN 50000", "PRORATION 10000", "PLAN 80000"]);
}

#[tokio::test]
async fn a_coupon_discounts_the_added_seats_and_the_renewal() {
    let shop = Shop::selling_seats().await;
    let terms = json!({"quantity": 5, "couponId": "quarter"});
    let customer = shop.subscribe_with("s1", "seat", terms).await;
    shop.leave_ten_days(&customer).await;

    customer.seats_now(8).await.is(200);

    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [37_500, 7_500, 60_000]);
    assert_eq!(customer.paid_lines().await[2], "PLAN 80000, DISCOUNT -20000");
}

#[tokio::test]
async fn fewer_seats_now_become_credit_that_the_renewal_uses() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 8})).await;
    shop.leave_ten_days(&customer).await;

    for _ in 0..2 {
        customer.seats_now(5).await.is(200).has(json!({"quantity": 5, "creditBalance": 10_000}));
    }

    assert_eq!(customer.pass_renewal().await["creditBalance"], 0);
    assert_eq!(customer.costs(), [80_000, 40_000]);
    assert_eq!(customer.paid_lines().await[1], "PLAN 50000, CREDIT -10000");
    assert_eq!(customer.booking().await.charge.amount, 50_000);
}

#[tokio::test]
async fn a_change_in_a_trial_neither_credits_nor_charges() {
    let shop = Shop::selling_seats().await;
    for (from, to, price) in [("business", "seat", 10_000), ("seat", "business", 100_000)] {
        let customer = shop.subscribe_with(from, from, json!({"trialDays": 14})).await;
        let end = customer.period_end().await;
        shop.run_for(days(4)).await;

        let changed = customer.post("change-plan", json!({"planId": to, "when": "NOW"})).await;

        changed.is(200).has(json!({"status": "TRIALING", "planId": to, "creditBalance": 0}));
        assert_eq!((customer.tried().len(), customer.period_end().await), (0, end));
        customer.pass_renewal().await;
        assert_eq!(customer.costs(), [price]);
    }
}

#[tokio::test]
async fn monthly_to_yearly_now_starts_a_year_less_the_unused_days() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "team").await;
    shop.leave_ten_days(&customer).await;
    let in_a_year = (&shop.now().to_zoned(TimeZone::UTC) + 1.year()).timestamp();

    customer.post("change-plan", json!({"planId": "team-yearly", "when": "NOW"})).await.is(200);

    assert_eq!(customer.costs(), [30_000, 290_000]);
    assert_eq!(customer.paid_lines().await[1], "PLAN 300000, PRORATION -10000");
    let (end, booking) = (customer.period_end().await, customer.booking().await);
    assert!(end.duration_since(in_a_year).abs() < minutes(1), "{end}");
    assert!((end..=end + minutes(60)).contains(&booking.time_to_pay));
    assert_eq!((booking.charge.amount, customer.credit_left().await), (300_000, json!(0)));
}

#[tokio::test]
async fn yearly_to_monthly_now_turns_the_surplus_into_credit() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "team-yearly").await;
    // A fifth of 365 days.
    shop.jump_to(customer.period_end().await - days(73) - minutes(1));

    let changed = customer.post("change-plan", json!({"planId": "seat", "when": "NOW"})).await;

    changed.is(200).has(json!({"planId": "seat", "creditBalance": 50_000}));
    assert_eq!((customer.costs(), customer.live_schedules()), (vec![300_000], vec![]));
}

#[tokio::test]
async fn credit_never_leaves_a_charge_under_the_minimum() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;

    customer.grant(9_950).await.is(200);

    assert_eq!(customer.pass_renewal().await["creditBalance"], 50);
    assert_eq!(customer.costs(), [10_000, 100]);
    assert_eq!(customer.booking().await.charge.amount, 9_950);
}

#[tokio::test]
async fn a_discount_that_leaves_less_than_the_minimum_waives_the_rest_for_its_periods() {
    let shop = Shop::selling_seats().await;
    shop.put_coupon("voucher", json!({"amountOff": 9_950, "periods": 2})).await.is(201);
    let customer = shop.subscribe_with("s1", "seat", json!({"couponId": "voucher"})).await;

    customer.pass_renewal().await;
    assert_eq!(customer.tried(), []);
    customer.pass_renewal().await;

    let waived = "PLAN 10000, DISCOUNT -9950, DISCOUNT -50";
    assert_eq!(customer.paid_lines().await, [waived, waived, "PLAN 10000"]);
    assert_eq!(customer.costs(), [10_000]);
}

#[tokio::test]
async fn a_refund_after_fewer_seats_takes_their_credit_back_even_once_it_is_spent() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 8})).await;
    shop.leave_ten_days(&customer).await;
    customer.seats_now(5).await.is(200);
    customer.pass_renewal().await;
    let first = customer.paid()[0].id.clone();

    shop.cancel_with_key(&first, "goodwill", json!({"amount": 74_000})).await.is(201);
    assert_eq!(customer.credit_left().await, -4_000);
    shop.console_refund(&first, 6_000);
    shop.deliver_webhooks().await;
    assert_eq!(customer.credit_left().await, -10_000);

    assert_eq!(customer.costs(), [0, 40_000]);
    assert_eq!(customer.booking().await.charge.amount, 50_000);
}

#[tokio::test]
async fn a_period_that_was_refunded_gives_only_what_is_left_as_credit() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 8})).await;
    let refund = json!({"amount": 77_000});
    shop.cancel_with_key(&customer.paid()[0].id, "goodwill", refund).await.is(201);
    shop.leave_ten_days(&customer).await;

    customer.seats_now(5).await.is(200).has(json!({"creditBalance": 3_000}));

    assert_eq!(customer.booking().await.charge.amount, 47_000);
}

#[tokio::test]
async fn seats_that_were_waived_give_no_credit_when_they_go() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    // A seat costs 83 for six hours.
    shop.jump_to(customer.period_end().await - minutes(6 * 60));

    for _ in 0..3 {
        customer.seats_now(2).await.is(200);
        customer.seats_now(1).await.is(200).has(json!({"creditBalance": 0}));
    }

    assert_eq!(customer.costs(), [10_000]);
}
