//! Free plans, and trials without a card.

use portone_sim::{Declines, Operation};
use serde_json::{Value, json};

use crate::{
    shop::{Answer, Shop, days, time, with},
    subscriber::Subscriber,
};

fn without_card(customer: &Subscriber, plan: &str, more: Value) -> Value {
    with(&with(&customer.form(plan), json!({"billingKey": null})), more)
}

async fn on_free_plan(shop: &Shop) -> Subscriber<'_> {
    let plan = json!({"name": "Free", "amount": 0, "interval": "MONTH"});
    shop.put("/v1/plans/free", plan).await.is(201);
    let customer = shop.customer("s1");
    let signed_up = customer.sign_up(without_card(&customer, "free", json!({}))).await.is(201);
    signed_up.has(json!({"status": "ACTIVE", "hasBillingKey": false, "scheduledPaymentId": null}));
    customer
}

#[tokio::test]
async fn a_free_plans_periods_roll_on_without_portone() {
    let shop = Shop::open().await;
    let customer = on_free_plan(&shop).await;

    for _ in 0..2 {
        assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
    }

    assert_eq!(
        customer.period_lines().await,
        ["INITIAL PAID 0", "RENEWAL PAID 0", "RENEWAL PAID 0"]
    );
    assert!(customer.periods().await.iter().all(|period| period["paymentId"].is_null()));
    assert_eq!(
        [Operation::Charge, Operation::CreateSchedule].map(|it| shop.portone.sent(it)),
        [0, 0]
    );
    let events = ["subscription.activated", "subscription.renewed", "invoice.paid"];
    assert_eq!(events.map(|kind| shop.events(kind).len()), [1, 2, 3]);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn leaving_a_free_plan_takes_a_card_and_starts_a_period() {
    let shop = Shop::open().await;
    let customer = on_free_plan(&shop).await;
    shop.run_for(days(10)).await;
    let preview = customer.post("change-plan", json!({"planId": "basic", "preview": true})).await;
    preview.is(200).has(json!({"preview": {"amount": 9_900}}));
    customer.change_plan("basic").await.is_problem(400, "INVALID_REQUEST").names("billingKey");

    let change = json!({"planId": "basic", "billingKey": customer.card});
    customer.declines(Declines::Always);
    customer.is_declined_once(async || customer.post("change-plan", change.clone()).await).await;
    shop.get(&customer.path()).await.has(json!({"planId": "free", "hasBillingKey": false}));
    customer.declines(Declines::Never);
    shop.advance("6s");
    let changed = customer.post("change-plan", change.clone()).await.is(200);

    assert!(customer.post("change-plan", change).await.is(200).is_replay());
    assert!(shop.now().duration_since(time(&changed["anchor"])) < days(1));
    assert_eq!(customer.costs(), [9_900]);
    assert_eq!(customer.booking().await.charge.billing_key, customer.card);
    shop.sweep().await;
    let events = ["subscription.plan_changed", "subscription.renewed"];
    assert_eq!(events.map(|kind| shop.events(kind).len()), [1, 0]);
}

#[tokio::test]
async fn a_trial_that_ends_without_a_card_is_a_failed_renewal() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    customer.sign_up(without_card(&customer, "basic", json!({}))).await.is(400).names("billingKey");
    let form = without_card(&customer, "basic", json!({"trialDays": 14}));
    let trial = customer.sign_up(form.clone()).await.is(201);
    shop.run_for(days(1)).await;
    let again = customer.sign_up(form).await.is(200);
    again.has(json!({"currentPeriodEnd": trial["currentPeriodEnd"]}));

    customer.pass_renewal().await;
    let view = customer.pass_retry().await;

    assert_eq!((&view["status"], &view["retriesLeft"]), (&json!("PAST_DUE"), &json!(2)));
    assert_eq!(view["lastFailure"]["code"], "NO_BILLING_KEY");
    assert_eq!((customer.tried().len(), shop.mail_to(&customer.email()).len()), (0, 1));
    let recovered = customer.post("recover", json!({"billingKey": customer.card})).await;
    recovered.is(200).has(json!({"status": "ACTIVE", "anchor": trial["currentPeriodEnd"]}));
    assert_eq!(customer.costs(), [9_900]);
}

#[tokio::test]
async fn a_card_that_is_added_during_the_trial_is_booked() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    customer.sign_up(without_card(&customer, "basic", json!({"trialDays": 7}))).await.is(201);

    customer.change_card(&customer.card).await.is(200);

    assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
    assert_eq!(customer.costs(), [9_900]);
}

#[tokio::test]
async fn trials_that_lapse_together_raise_no_alarm_and_end_with_their_contacts() {
    let shop = Shop::with_settings(&[("DUNNING_DAYS", "1")]).await;
    for number in 0..20 {
        let customer = shop.customer(&format!("s{number}"));
        customer.sign_up(without_card(&customer, "basic", json!({"trialDays": 1}))).await.is(201);
    }
    for _ in 0..2 {
        shop.sweep_after("25h").await;
        assert_eq!(shop.open_incidents().await, [""; 0]);
    }
    assert_eq!(shop.events("subscription.cancelled").len(), 20);
    assert!(shop.table.scan().await.iter().all(|row| row.text("sk") != "WALLET"));
}
