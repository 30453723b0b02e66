//! Seats, coupons, credit and extras that meet a renewal which PortOne has already booked.

use futures::future::join_all;
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    shop::{Shop, minutes},
    subscriber::Subscriber,
};

const ALL_THREE: &str = "PLAN 10000, DISCOUNT -2500, EXTRA 2000, CREDIT -1000";

/// Gives a coupon, an extra and a credit, and returns their statuses.
async fn add_all_three(customer: &Subscriber<'_>) -> [u16; 3] {
    let coupon = customer.use_coupon("quarter").await;
    let extra = customer.bill(2_000, "NEXT_INVOICE").await;
    [coupon.status, extra.status, customer.grant(1_000).await.status]
}

fn fail_revokes(shop: &Shop) {
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down).until_cleared());
}

#[tokio::test]
async fn the_booking_follows_the_upcoming_invoice() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;

    assert_eq!(add_all_three(&customer).await, [200; 3]);
    assert_eq!(customer.upcoming_lines().await, ALL_THREE);
    assert_eq!(customer.booking().await.charge.amount, 8_500);
    let later = customer.post("change-plan", json!({"quantity": 2, "when": "PERIOD_END"})).await;
    later.is(200).has(json!({"quantity": 1, "pendingQuantity": 2}));

    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [10_000, 16_000]);
    assert_eq!(customer.booking().await.charge.amount, 15_000);
}

#[tokio::test]
async fn a_renewal_that_outruns_its_revoke_is_kept_and_what_came_late_goes_to_the_next() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    fail_revokes(&shop);
    assert_eq!(add_all_three(&customer).await, [202; 3]);

    customer.pass_renewal().await;
    shop.run_for(minutes(10)).await;

    assert_eq!(customer.costs(), [10_000, 10_000]);
    assert_eq!(customer.upcoming_lines().await, ALL_THREE);
    assert_eq!(customer.booking().await.charge.amount, 8_500);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn credit_for_a_whole_renewal_is_not_used_when_the_old_schedule_pays_it() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    fail_revokes(&shop);
    customer.grant(15_000).await.is(202);

    shop.run_until(customer.period_end().await).await;
    shop.run_for(minutes(70)).await;
    shop.run_for(minutes(10)).await;

    assert_eq!(customer.costs(), [10_000, 10_000]);
    assert_eq!(customer.credit_left().await, 15_000);
    customer.pass_renewal().await;
    assert_eq!((customer.tried().len(), customer.credit_left().await), (2, json!(5_000)));
}

#[tokio::test]
async fn a_renewal_for_the_old_seats_is_refunded_and_its_credit_and_extra_are_used_once() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 8})).await;
    customer.grant(1_000).await.is(200);
    customer.bill(2_000, "NEXT_INVOICE").await.is(200);
    shop.leave_ten_days(&customer).await;
    fail_revokes(&shop);
    customer.seats_now(5).await.is(202);

    customer.pass_renewal().await;
    shop.run_for(minutes(10)).await;

    assert_eq!(customer.costs(), [80_000, 0, 41_000]);
    assert_eq!(customer.paid_lines().await[1..], ["PLAN 50000, EXTRA 2000, CREDIT -11000"]);
    assert_eq!(customer.booking().await.charge.amount, 50_000);
}

#[tokio::test]
async fn credit_that_the_booking_has_reserved_does_not_pay_an_extra() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    customer.grant(4_000).await.is(200);

    customer.bill(3_000, "NOW").await.is(200);

    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [10_000, 3_000, 6_000]);
}

#[tokio::test]
async fn in_the_last_hour_seats_are_refused_and_the_rest_goes_to_the_invoice_after() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    let booking = customer.booking().await;
    shop.jump_to(customer.period_end().await - minutes(59));

    customer.seats_now(2).await.is_problem(409, "CHARGE_IN_PROGRESS");
    assert_eq!(add_all_three(&customer).await, [200; 3]);
    customer.bill(500, "NOW").await.is(202).has(json!({"invoiceId": null}));
    assert_eq!(customer.booking().await, booking);

    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [10_000, 10_000]);
    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [10_000, 10_000, 9_000]);
    assert_eq!(customer.booking().await.charge.amount, 7_500);
}

#[tokio::test]
async fn a_declined_renewal_uses_nothing_and_its_retry_uses_each_once() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    add_all_three(&customer).await;
    customer.declines(Declines::Next(1));

    assert_eq!(customer.pass_renewal().await["creditBalance"], 1_000);
    assert_eq!(customer.pass_retry().await["creditBalance"], 0);

    assert_eq!(customer.costs(), [10_000, 8_500]);
    assert_eq!(customer.paid_lines().await[1..], [ALL_THREE]);
    assert_eq!(customer.booking().await.charge.amount, 7_500);
}

#[tokio::test]
async fn declined_seats_and_a_declined_extra_leave_the_booking_alone() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    let booking = customer.booking().await;
    customer.declines(Declines::Next(2));

    customer.seats_now(3).await.is_problem(402, "PAYMENT_DECLINED");
    customer.bill(3_000, "NOW").await.is_problem(402, "PAYMENT_DECLINED");

    assert_eq!(customer.booking().await, booking);
    assert_eq!(customer.pass_renewal().await["quantity"], 1);
    assert_eq!(customer.costs(), [10_000, 10_000]);
}

#[tokio::test]
async fn a_credit_and_extras_sent_five_times_at_once_count_once() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;

    join_all([(); 5].map(|()| customer.bill(3_000, "NOW"))).await;
    join_all([(); 5].map(|()| customer.grant(1_000))).await;
    join_all([(); 5].map(|()| customer.bill(2_000, "NEXT_INVOICE"))).await;
    shop.run_for(minutes(10)).await;
    customer.pass_renewal().await;

    // A key outlives the invoice that used it.
    customer.grant(1_000).await.is(200).has(json!({"creditBalance": 0}));
    customer.bill(2_000, "NEXT_INVOICE").await.is(200);
    customer.bill(3_000, "NOW").await.is(200);
    assert_eq!(customer.costs(), [10_000, 3_000, 11_000]);
    assert_eq!(customer.booking().await.charge.amount, 10_000);
}
