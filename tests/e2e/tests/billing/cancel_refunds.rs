//! A cancel that gives money back: the right amount, once, whatever else goes on (I12).

use futures::{future::join_all, join};
use hanbeon_e2e::{Reply, TableFault, Trouble, assert_has};
use portone_sim::{CancelScript, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    import::running,
    shop::{Answer, Shop, days, hours, minutes, with},
    subscriber::Subscriber,
};

const KEY: &str = "hanbeon-subscription-cancel";

impl Subscriber<'_> {
    pub async fn cancel_with(&self, refund: &str) -> Reply {
        self.post("cancel", json!({"when": "NOW", "refund": refund})).await
    }

    /// The preview's `refundAmount` and `creditAmount`.
    async fn would_get(&self, refund: &str) -> [i64; 2] {
        let body = json!({"when": "NOW", "refund": refund, "preview": true});
        let reply = self.post("cancel", body).await.is(200);
        ["refundAmount", "creditAmount"].map(|it| reply["preview"][it].as_i64().unwrap())
    }
}

/// With 10 of the 30 days left for which they paid 30,000. Also returns that payment's id.
async fn with_a_third_left(shop: &Shop) -> (Subscriber<'_>, String) {
    let customer = shop.subscribe("s1", "team").await;
    shop.leave_ten_days(&customer).await;
    let payment = customer.paid().remove(0).id;
    (customer, payment)
}

#[tokio::test]
async fn unused_time_sent_five_times_at_once_is_refunded_once_past_the_daily_limit() {
    let shop = Shop::selling_seats().await;
    let (customer, payment) = with_a_third_left(&shop).await;
    shop.set_limit(0).await;
    let before = customer.view().await;
    assert_eq!(customer.would_get("UNUSED").await, [10_000, 0]);
    assert_eq!(customer.would_get("PERIOD").await, [30_000, 0]);
    assert_eq!(customer.view().await, before);

    let replies = join_all((0..5).map(|_| customer.cancel_with("UNUSED"))).await;

    for reply in replies {
        assert!([200, 202].contains(&reply.status), "{reply:?}");
        reply.has(json!({"status": "CANCELLED", "refundAmount": 10_000}));
    }
    shop.deliver_webhooks().await;
    shop.run_for(days(40)).await;
    customer.cancel_with("UNUSED").await.is(200).has(json!({"refundStatus": "COMPLETED"}));
    assert_eq!((customer.costs(), shop.cancellations(&payment).len()), (vec![20_000], 1));
    let [event] = shop.events("cancel.completed").try_into().unwrap();
    assert_has(&event["data"], json!({"amount": 10_000, "idempotencyKey": KEY}));
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn fewer_seats_then_the_whole_period_then_a_restart_give_back_80_000_in_all() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"quantity": 8})).await;
    let credit = customer.seats_now(5).await.is(200)["creditBalance"].as_i64().unwrap();
    assert!((29_990..=30_000).contains(&credit), "{credit}");

    customer.cancel_with("PERIOD").await.is(200).has(json!({"refundAmount": 80_000 - credit}));
    customer.restart("business").await.is(200).has(json!({"creditBalance": 0}));

    assert_eq!(customer.costs(), [credit, 100_000 - credit]);
}

#[tokio::test]
async fn the_newest_payment_goes_back_first_and_extras_stay_paid() {
    for (refund, costs) in [("UNUSED", [8_000, 0, 4_000]), ("PERIOD", [0, 0, 4_000])] {
        let shop = Shop::selling_seats().await;
        let customer = shop.subscribe("s1", "seat").await;
        // A fifth of the period: 2,000 for each seat.
        shop.jump_to(customer.period_end().await - days(6) - minutes(1));
        customer.seats_now(2).await.is(200);
        customer.bill(4_000, "NOW").await.is(200);

        customer.cancel_with(refund).await.is(200);

        assert_eq!(customer.costs(), costs, "{refund}");
    }
}

#[tokio::test]
async fn what_credit_or_another_server_took_returns_as_credit() {
    let shop = Shop::open().await;
    let (customer, imported) = (shop.subscribe("s1", "basic").await, shop.customer("s2"));
    imported.post("import", running(&imported, None)).await.is(201);
    let nothing_by_card = json!({"refundAmount": 0, "refundStatus": null, "creditBalance": 9_900});
    imported.cancel_with("PERIOD").await.is(200).has(nothing_by_card);
    customer.grant(6_000).await.is(200);
    customer.pass_renewal().await;
    assert_eq!(customer.would_get("PERIOD").await, [3_900, 6_000]);

    let cancelled = customer.cancel_with("PERIOD").await.is(200);

    cancelled
        .has(json!({"refundAmount": 3_900, "refundCreditAmount": 6_000, "creditBalance": 6_000}));
    assert_eq!(customer.costs(), [9_900, 0]);
}

#[tokio::test]
async fn the_plans_tax_free_share_goes_back_and_not_the_extras() {
    let shop = Shop::selling_seats().await;
    let plan =
        json!({"name": "Books", "amount": 30_000, "taxFreeAmount": 6_000, "interval": "MONTH"});
    shop.put("/v1/plans/books", plan).await.is(201);
    let customer = shop.subscribe("s1", "books").await;
    customer.bill(5_000, "NEXT_INVOICE").await.is(200);
    customer.pass_renewal().await;

    customer.cancel_with("PERIOD").await.is(200);

    let [refund] = shop.cancellations(&customer.paid()[1].id).try_into().unwrap();
    assert_eq!((refund.amount, refund.tax_free), (30_000, 6_000));
}

#[tokio::test]
async fn a_refund_by_support_counts_whether_or_not_hanbeon_had_heard_of_it() {
    for (by_support, left) in [(10_000, 10_000), (25_000, 0), (30_000, 0)] {
        for in_console in [false, true] {
            let shop = Shop::selling_seats().await;
            let (customer, payment) = with_a_third_left(&shop).await;
            if in_console {
                shop.console_refund(&payment, by_support);
            } else {
                shop.cancel_with_key(&payment, "sorry", json!({"amount": by_support}))
                    .await
                    .is(201);
            }

            let cancelled = customer.cancel_with("UNUSED").await.is(200);

            cancelled.has(json!({"refundAmount": 30_000 - by_support - left, "creditBalance": 0}));
            assert_eq!(customer.costs(), [left]);
            assert_eq!(shop.open_incidents().await, [""; 0]);
        }
    }
}

#[tokio::test]
async fn a_refund_that_is_still_open_counts_and_goes_first() {
    let shop = Shop::selling_seats().await;
    let (customer, payment) = with_a_third_left(&shop).await;
    shop.portone.inject(Fault::on(Operation::Cancel, Effect::LoseRequest).until_cleared());
    shop.cancel_with_key(&payment, "sorry", json!({"amount": 12_000})).await.is(202);

    let cancelled = customer.cancel_with("PERIOD").await.is(202);

    cancelled.has(json!({"refundAmount": 18_000, "refundStatus": "PENDING"}));
    shop.portone.clear_faults();
    shop.run_for(minutes(2)).await;
    assert_eq!(customer.costs(), [0]);
    assert_eq!(customer.view().await["refundStatus"], "COMPLETED");
}

#[tokio::test]
async fn a_console_refund_that_overtakes_the_send_leaves_it_what_is_left() {
    let shop = Shop::selling_seats().await;
    let (customer, payment) = with_a_third_left(&shop).await;
    shop.portone.inject(Fault::on(Operation::Cancel, Effect::HoldRequest));

    join!(customer.cancel_with("PERIOD"), async {
        shop.portone.wait_until_held(1).await;
        shop.console_refund(&payment, 5_000);
        shop.portone.release().await;
    });

    shop.run_for(minutes(2)).await;
    assert_eq!(customer.costs(), [0]);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_renewal_in_flight_goes_back_whole_and_the_period_before_it_stays_paid() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "team").await;
    shop.jump_to(customer.after_renewal().await);

    assert_eq!(customer.cancel_with("PERIOD").await["refundAmount"], 0);

    shop.deliver_webhooks().await;
    shop.run_for(minutes(2)).await;
    assert_eq!(customer.costs(), [30_000, 0]);
}

#[tokio::test]
async fn a_trial_and_an_unpaid_period_give_nothing_back() {
    let shop = Shop::open().await;
    let past_due = shop.past_due("s1").await;
    let trial = shop.subscribe_with("s2", "basic", json!({"trialDays": 30})).await;

    for customer in [past_due, trial] {
        let cancelled = customer.cancel_with("PERIOD").await.is(200);
        cancelled.has(json!({"status": "CANCELLED", "refundAmount": 0, "creditBalance": 0}));
    }

    assert_eq!(shop.portone.sent(Operation::Cancel), 0);
}

#[tokio::test]
async fn the_table_failing_from_any_write_on_ends_with_one_refund() {
    for writes in 0..5 {
        let shop = Shop::selling_seats().await;
        let (customer, payment) = with_a_third_left(&shop).await;
        shop.table.inject(TableFault::read_only().skip(writes));
        let first = customer.cancel_with("UNUSED").await;
        shop.table.clear_faults();

        // A cancel that was stored needs no second request.
        assert_eq!(first.status == 503, writes == 0, "{first:?}");
        if writes == 0 {
            shop.table.inject(TableFault::on_write(Trouble::LoseReply).times(2));
            customer.cancel_with("UNUSED").await.is(200);
        }
        shop.run_for(minutes(2)).await;

        assert_eq!((customer.costs(), shop.cancellations(&payment).len()), (vec![20_000], 1));
        assert_eq!(customer.view().await["refundStatus"], "COMPLETED", "after {writes} writes");
    }
}

#[tokio::test]
async fn an_outage_delays_the_refund_and_the_restart_but_lowers_nothing() {
    let shop = Shop::selling_seats().await;
    let (customer, _) = with_a_third_left(&shop).await;
    shop.portone.inject(Fault::on(Operation::GetPayment, Effect::Down).until_cleared());
    customer.cancel_with("UNUSED").await.is(202).has(json!({"refundStatus": "PENDING"}));
    customer.restart("team").await.is_problem(409, "CHARGE_IN_PROGRESS");
    shop.run_for(days(2)).await;
    assert!(shop.open_incidents().await.contains(&"OUTCOME_UNKNOWN s1".to_owned()));

    shop.portone.clear_faults();
    shop.run_for(hours(1)).await;

    assert_eq!(customer.costs(), [20_000]);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_rejected_secret_does_not_fail_the_refund() {
    let shop = Shop::selling_seats().await;
    let (customer, _) = with_a_third_left(&shop).await;
    let rejected = Effect::Answer { status: 401, kind: "UNAUTHORIZED".to_owned() };
    shop.portone.inject(Fault::on(Operation::Cancel, rejected));
    customer.cancel_with("UNUSED").await.is(202).has(json!({"refundStatus": "PENDING"}));

    shop.run_for(minutes(2)).await;

    assert_eq!(customer.costs(), [20_000]);
}

#[tokio::test]
async fn a_refused_refund_is_a_critical_incident_until_it_is_sent_again() {
    let shop = Shop::selling_seats().await;
    let (customer, payment) = with_a_third_left(&shop).await;
    let refund = json!({"amount": 10_000});
    shop.cancel_with_key(&payment, KEY, refund.clone()).await.is(400).names("reserved");
    shop.script_cancel(CancelScript::Failed);

    let cancelled = customer.cancel_with("UNUSED").await.is(202);

    cancelled.has(json!({"status": "CANCELLED", "refundStatus": "FAILED"}));
    shop.run_for(minutes(1)).await;
    assert_eq!(shop.open_incidents().await, [format!("REFUND_FAILED {payment}")]);
    assert!(shop.alerts().iter().any(|mail| mail.contains("REFUND_FAILED")));
    shop.set_limit(0).await;
    shop.cancel_with_key(&payment, KEY, refund).await.is(201);
    assert_eq!(customer.costs(), [20_000]);
    assert_eq!(customer.view().await["refundStatus"], "COMPLETED");
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_cancel_that_cannot_be_followed_is_not_answered_as_done() {
    let shop = Shop::selling_seats().await;
    let (customer, _) = with_a_third_left(&shop).await;
    let now = json!({"when": "NOW"});
    for (change, cause) in [
        (json!({"when": "PERIOD_END", "refund": "UNUSED"}), "refund"),
        (json!({"refund": "ALL"}), "refund"),
        (json!({"reason": "x".repeat(201)}), "reason"),
        (json!({"deleteBillingKey": "yes"}), "deleteBillingKey"),
    ] {
        customer.post("cancel", with(&now, change)).await.is(400).names(cause);
    }
    let reason = json!({"reason": "너무 비싸요"});
    customer
        .post("cancel", with(&now, reason))
        .await
        .is(200)
        .has(json!({"cancelReason": "너무 비싸요", "endCause": "REQUESTED", "refundAmount": 0}));

    customer.cancel_with("UNUSED").await.is_problem(409, "SUBSCRIPTION_ENDED").names("refund NONE");
    let delete = with(&now, json!({"deleteBillingKey": true}));
    customer.post("cancel", delete).await.is_problem(409, "SUBSCRIPTION_ENDED").names("PortOne");

    let again = customer.post("cancel", with(&now, json!({"reason": "Moved away"}))).await.is(200);
    assert!(again.is_replay() && again["history"].to_string().contains("Moved away"));
    assert_eq!(customer.costs(), [30_000]);
}
