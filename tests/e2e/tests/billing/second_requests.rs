//! A second request for an id that exists: what starts over, and what must not read as done.

use futures::join;
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    shop::{Answer, Shop, days, minutes, with},
    subscriber::Subscriber,
};

#[tokio::test]
async fn a_sign_up_on_an_id_that_was_cancelled_last_year_is_409_subscription_ended() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.cancel("NOW").await.is(200);
    shop.run_for(days(365)).await;

    for plan in ["basic", "pro"] {
        let reply = customer.sign_up(customer.form(plan)).await;
        reply
            .is_problem(409, "SUBSCRIPTION_ENDED")
            .has(json!({"subscription": {"subscriptionId": "s1", "status": "CANCELLED"}}));
    }
    assert_eq!((customer.costs(), customer.live_schedules()), (vec![9_900], vec![]));
}

#[tokio::test]
async fn a_subscription_has_ended_with_its_period_even_before_the_sweeper_says_so() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.cancel("PERIOD_END").await.is(200);
    shop.jump_to(customer.period_end().await);

    customer.sign_up(customer.form("basic")).await.is_problem(409, "SUBSCRIPTION_ENDED");
    let refused = [
        customer.change_card(&shop.card("new-card")).await,
        customer.change_plan("pro").await,
        customer.post("resume", json!({})).await,
    ];
    for reply in refused {
        reply.is_problem(409, "WRONG_STATUS").names("is CANCELLED");
    }
}

#[tokio::test]
async fn a_sign_up_that_a_cancel_overtakes_is_409_and_its_payment_goes_back() {
    let shop = Shop::open().await;
    let (customer, portone) = (shop.customer("s1"), &shop.portone);
    portone.inject(Fault::on(Operation::Charge, Effect::HoldReply));

    let (reply, ()) = join!(customer.sign_up(customer.form("basic")), async {
        portone.wait_until_held(1).await;
        customer.cancel("NOW").await.is(202);
        portone.release().await;
    });

    reply.is_problem(409, "SUBSCRIPTION_ENDED");
    assert_eq!(customer.costs(), [0]);
}

#[tokio::test]
async fn a_declined_sign_up_takes_a_cheaper_plan_and_a_mended_address() {
    let shop = Shop::open().await;
    let customer = declined(&shop, "pro").await;
    let form = customer.form("basic");
    let contacts = |changes| with(&form, json!({"customer": with(&form["customer"], changes)}));
    let stranger = customer.sign_up(contacts(json!({"id": "somebody-else"}))).await;
    stranger.is_problem(409, "SUBSCRIPTION_ALREADY_EXISTS").names("customer.id");

    let mended = contacts(json!({"email": "mended@customers.example"}));
    customer.sign_up(mended.clone()).await.is(201).has(json!({"planId": "basic"}));

    assert!(customer.sign_up(mended).await.is(200).is_replay());
    assert_eq!(customer.costs(), [9_900]);
    let booked = customer.booking().await.charge;
    assert_eq!(booked.customer.email.as_deref(), Some("mended@customers.example"));
}

#[tokio::test]
async fn a_declined_sign_up_can_become_a_trial() {
    let shop = Shop::open().await;
    let customer = declined(&shop, "basic").await;

    let trial = with(&customer.form("basic"), json!({"trialEndsAt": shop.now() + days(7)}));
    customer.sign_up(trial).await.is(201).has(json!({"status": "TRIALING", "lastFailure": null}));

    assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
    assert_eq!((customer.costs(), shop.events("subscription.activated").len()), (vec![9_900], 1));
}

#[tokio::test]
async fn other_terms_wait_until_an_open_first_payment_has_settled() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    shop.portone.inject(Fault::on(Operation::Charge, Effect::Down).until_cleared());
    customer.sign_up(customer.form("pro")).await.is(202);

    let other = customer.sign_up(customer.form("basic")).await;
    other.is_problem(409, "SUBSCRIPTION_ALREADY_EXISTS").names("still open");

    shop.portone.clear_faults();
    shop.run_for(minutes(10)).await;
    assert_eq!(customer.costs(), [19_900]);
}

#[tokio::test]
async fn recover_on_a_trial_is_409_and_changes_no_card() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    let form = with(&customer.form("basic"), json!({"trialEndsAt": shop.now() + days(7)}));
    customer.sign_up(form).await.is(201);

    for body in [json!({}), json!({"billingKey": shop.card("new-card")})] {
        let reply = customer.post("recover", body).await.is_problem(409, "WRONG_STATUS");
        reply.names("TRIALING");
        reply.names("/v1/subscriptions/s1/billing-key");
    }
    assert_eq!(customer.booking().await.charge.billing_key, customer.card);
}

#[tokio::test]
async fn recover_with_a_new_card_on_a_declined_sign_up_is_409_and_not_an_empty_200() {
    let shop = Shop::open().await;
    let customer = declined(&shop, "basic").await;

    let reply = customer.post("recover", json!({"billingKey": shop.card("new-card")})).await;

    reply.is_problem(409, "WRONG_STATUS").names("PUT /v1/subscriptions/s1");
    assert_eq!(customer.costs(), [0; 0]);
}

#[tokio::test]
async fn a_refusal_for_the_status_names_it_and_the_route_that_fits() {
    let shop = Shop::open().await;
    let incomplete = declined(&shop, "basic").await;
    let (past_due, ended) = (shop.past_due("s2").await, shop.subscribe("s3", "basic").await);
    ended.cancel("NOW").await.is(200);
    let new_card = json!({"billingKey": shop.card("new-card")});

    let cases = [
        (&incomplete, "resume", json!({}), "INCOMPLETE, and cannot be resumed", "sign up again"),
        (&past_due, "resume", json!({}), "PAST_DUE, and cannot be resumed", "s2/recover"),
        (&ended, "resume", json!({}), "CANCELLED, and cannot be resumed", "/restart"),
        (&ended, "recover", new_card, "CANCELLED, and cannot be recovered", "/restart"),
    ];
    for (customer, action, body, status, route) in cases {
        let reply = customer.post(action, body).await.is_problem(409, "WRONG_STATUS");
        reply.names(status);
        reply.names(route);
    }
}

#[tokio::test]
async fn a_past_due_customer_moves_to_a_cheaper_plan_and_the_retry_charges_that() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "pro").await;
    customer.declines(Declines::Next(1));
    let retry_at = customer.pass_renewal().await["nextRetryAt"].clone();
    let preview = customer.post("change-plan", json!({"planId": "basic", "preview": true})).await;
    preview.is(200).has(json!({"planId": "pro", "preview": {"amount": 0}}));

    let changed = json!({"status": "PAST_DUE", "planId": "basic", "nextRetryAt": retry_at});
    customer.change_plan("basic").await.is(200).has(changed);

    assert!(customer.change_plan("basic").await.is(200).is_replay());
    assert_eq!(customer.tried().len(), 2);
    assert_eq!(customer.pass_retry().await["status"], "ACTIVE");
    assert_eq!(customer.costs(), [19_900, 9_900]);
    assert_eq!(customer.booking().await.charge.amount, 9_900);
}

#[tokio::test]
async fn an_upgrade_says_that_it_drops_the_pending_yearly_plan() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    assert_eq!(customer.change_plan("yearly").await.is(200)["droppedPlanId"], json!(null));
    let preview = customer.post("change-plan", json!({"planId": "pro", "preview": true})).await;
    preview.is(200).has(json!({"pendingPlanId": "yearly", "preview": {"droppedPlanId": "yearly"}}));

    // The second stands for a caller who lost the first answer.
    for _ in 0..2 {
        let dropped = json!({"planId": "pro", "pendingPlanId": null, "droppedPlanId": "yearly"});
        customer.change_plan("pro").await.is(200).has(dropped);
    }
    assert_eq!(customer.booking().await.charge.amount, 19_900);
}

/// INCOMPLETE, on a card that pays from now on.
async fn declined<'a>(shop: &'a Shop, plan: &str) -> Subscriber<'a> {
    let customer = shop.customer("s1");
    customer.declines(Declines::Next(1));
    customer.sign_up(customer.form(plan)).await.is_problem(402, "PAYMENT_DECLINED");
    customer
}
