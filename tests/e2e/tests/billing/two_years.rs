//! One subscriber's two years, judged on PortOne's books.

use hanbeon_e2e::assert_has;
use jiff::Timestamp;
use portone_sim::Declines;
use serde_json::json;

use crate::{
    shop::{Shop, day_in_seoul, days, with},
    subscriber::Subscriber,
};

fn noon(date: &str) -> Timestamp {
    format!("{date}T12:00:00+09:00").parse().unwrap()
}

/// With a sweep on the day that a notice would be due.
async fn renew(customer: &Subscriber<'_>, times: usize) {
    for _ in 0..times {
        customer.shop.run_until(customer.period_end().await - days(7)).await;
        customer.pass_renewal().await;
        customer.shop.deliver_webhooks().await;
    }
}

#[tokio::test]
async fn from_a_trial_without_a_card_to_a_cancel_with_a_refund() {
    let shop = Shop::requiring_consent().await;
    let plan = json!({"name": "Seat", "amount": 10_000, "interval": "MONTH"});
    shop.put("/v1/plans/seat", plan).await.is(201);
    let mut customer = shop.customer("acme");

    // A trial for five, made longer. The notice brings the card and the consent.
    let trial = json!({"billingKey": null, "trialDays": 14, "quantity": 5});
    customer.sign_up(with(&customer.form("seat"), trial)).await.is(201);
    customer.end_trial_at(noon("2028-02-01")).await.is(200);
    shop.run_until(noon("2028-01-25")).await;
    customer.change_card(&customer.card).await.is(200).has(json!({"consentRequired": true}));
    assert_eq!(customer.schedules(), []);
    customer.consent(50_000).await.is(200);
    renew(&customer, 3).await;

    // Three more seats for the last third of April.
    shop.leave_ten_days(&customer).await;
    customer.seats_now(8).await.is(200);
    renew(&customer, 2).await;

    // Away for the summer.
    customer.pause(Some(noon("2028-09-15"))).await.is(200);
    assert_eq!(customer.pass_renewal().await["status"], "PAUSED");
    customer.set_contacts(json!({"email": "billing@acme.example"})).await.is(200);
    shop.run_until(noon("2028-09-15")).await;
    renew(&customer, 2).await;

    // The card fails in December, and nobody sees to it.
    customer.declines(Declines::Always);
    renew(&customer, 1).await;
    for _ in 0..3 {
        customer.pass_retry().await;
    }
    assert_has(&customer.view().await, json!({"status": "CANCELLED", "endCause": "UNPAID"}));
    assert_eq!(shop.mail_to("billing@acme.example").len(), 2);

    // Back in spring, with a new card and three seats.
    shop.run_until(noon("2029-03-01")).await;
    customer.card = shop.card("second-card");
    let restart = with(&customer.restart_form("seat").await, json!({"quantity": 3}));
    customer.post("restart", restart).await.is(200);
    renew(&customer, 9).await;

    // They leave with 10 of December's 31 days left.
    shop.jump_to(customer.period_end().await - days(10));
    let leave = json!({"when": "NOW", "refund": "UNUSED", "deleteBillingKey": true});
    customer.post("cancel", leave).await.is(200).has(json!({"refundAmount": 9_677}));
    shop.run_until(noon("2030-03-01")).await;

    let line = |it: &portone_sim::Payment| {
        format!("{} {}", day_in_seoul(it.paid_at.unwrap()), it.total - it.refunded())
    };
    let first_year = [
        "2028-02-01 50000",
        "2028-03-01 50000",
        "2028-04-01 50000",
        "2028-04-21 10000",
        "2028-05-01 80000",
        "2028-06-01 80000",
        "2028-09-15 80000",
        "2028-10-15 80000",
        "2028-11-15 80000",
    ];
    let mut expected = Vec::from(first_year.map(str::to_owned));
    expected.extend((3..12).map(|month| format!("2029-{month:02}-01 30000")));
    expected.push("2029-12-01 20323".to_owned());
    assert_eq!(Vec::from_iter(customer.paid().iter().map(line)), expected);
    assert_eq!(customer.tried().len(), expected.len() + 4, "one renewal and three retries failed");
    assert_eq!((customer.live_schedules(), customer.card_is_deleted()), (vec![], true));

    assert_eq!(customer.paid_lines().await.len(), expected.len());
    assert_eq!(shop.notices().await, ["TRIAL_ENDS 50000", "HIGHER_PRICE 80000"]);
    let events = ["activated", "renewed", "paused", "resumed", "past_due", "cancelled"];
    assert_eq!(shop.count_events(events).await, [2, 16, 1, 1, 1, 2]);
    assert_eq!((shop.open_incidents().await, shop.open_work().await), (vec![], vec![]));
}
