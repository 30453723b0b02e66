//! A cancelled subscription that starts again.

use futures::future::join_all;
use hanbeon_e2e::{Reply, assert_has};
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::{Value, json};

use crate::{
    import::running,
    shop::{Answer, Shop, day_in_seoul, days, hours, minutes, with},
    subscriber::Subscriber,
};

impl Subscriber<'_> {
    /// For the version that it has now.
    pub async fn restart_form(&self, plan: &str) -> Value {
        with(&self.form(plan), json!({"expectedVersion": self.view().await["version"]}))
    }

    pub async fn restart(&self, plan: &str) -> Reply {
        self.post("restart", self.restart_form(plan).await).await
    }
}

async fn cancelled(shop: &Shop) -> Subscriber<'_> {
    let customer = shop.subscribe("s1", "basic").await;
    customer.cancel("NOW").await.is(200);
    customer
}

#[tokio::test]
async fn a_customer_who_cancelled_last_year_is_refused_a_sign_up_and_restarts_with_one_charge() {
    let shop = Shop::open().await;
    let customer = cancelled(&shop).await;
    shop.run_for(days(400)).await;
    let sign_up = customer.sign_up(customer.form("pro")).await;
    sign_up.is_problem(409, "SUBSCRIPTION_ENDED").names("/restart");
    let form = customer.restart_form("pro").await;

    let replies = join_all((0..5).map(|_| customer.post("restart", form.clone()))).await;

    assert!(replies.iter().all(|reply| [200, 202].contains(&reply.status)), "{replies:?}");
    assert_eq!(replies.iter().filter(|reply| !reply.is_replay()).count(), 1);
    let active =
        json!({"status": "ACTIVE", "planId": "pro", "cancelledAt": null, "endCause": null});
    assert_has(&customer.view().await, active);
    assert_eq!(customer.costs(), [9_900, 19_900]);
    assert_eq!(customer.paid_lines().await, ["PLAN 9900", "PLAN 19900"]);
    assert_eq!(day_in_seoul(customer.booking().await.time_to_pay).to_string(), "2029-03-04");
    assert_eq!(shop.count_events(["activated", "plan_changed"]).await, [2, 0]);
}

#[tokio::test]
async fn a_late_restart_or_cancel_undoes_nothing() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let version = customer.view().await["version"].clone();
    let cancel = json!({"when": "NOW", "refund": "PERIOD", "expectedVersion": version});
    customer.post("cancel", cancel.clone()).await.is(200);
    let restart = customer.restart_form("pro").await;
    customer.post("restart", restart.clone()).await.is(200);

    customer.post("cancel", cancel).await.is_problem(409, "VERSION_CONFLICT");
    customer.cancel("NOW").await.is(200);
    customer.post("restart", restart).await.is_problem(409, "VERSION_CONFLICT");

    assert_eq!((customer.costs(), customer.live_schedules()), (vec![0, 19_900], vec![]));
}

#[tokio::test]
async fn a_declined_restart_is_incomplete_and_only_another_restart_pays_it() {
    let shop = Shop::open().await;
    let customer = cancelled(&shop).await;
    customer.declines(Declines::Always);
    let declined = customer.restart_form("pro").await;
    let reply = customer.post("restart", declined.clone()).await;
    reply
        .is_problem(402, "PAYMENT_DECLINED")
        .has(json!({"subscription": {"status": "INCOMPLETE"}}));
    customer.declines(Declines::Never);
    shop.run_for(days(2)).await;

    assert!(customer.post("restart", declined).await.is(402).is_replay());
    let first_sign_up = customer.sign_up(customer.form("basic")).await;
    first_sign_up.is_problem(409, "WRONG_STATUS").names("/restart");
    customer.restart("yearly").await.is(200).has(json!({"status": "ACTIVE"}));

    assert_eq!((customer.costs(), customer.tried().len()), (vec![9_900, 99_000], 3));
}

#[tokio::test]
async fn credit_outlasts_the_cancel_and_holds_the_currency() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.grant(9_900).await.is(200);
    customer.cancel("NOW").await.is(200);

    customer.restart("dollar").await.is_problem(422, "CURRENCY_MISMATCH").names("creditBalance");
    customer.restart("basic").await.is(200).has(json!({"status": "ACTIVE", "creditBalance": 0}));
    customer.cancel("NOW").await.is(200);
    customer.restart("dollar").await.is(200).has(json!({"currency": "USD"}));

    assert_eq!(customer.costs(), [9_900, 999]);
    assert_eq!(shop.count_events(["activated", "cancelled"]).await, [3, 2]);
}

#[tokio::test]
async fn a_restart_waits_for_the_old_renewals_revoke() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down).until_cleared());
    customer.cancel("NOW").await.is(202);
    customer.restart("basic").await.is_problem(409, "CHARGE_IN_PROGRESS");

    shop.portone.clear_faults();
    shop.run_for(minutes(1)).await;

    customer.restart("basic").await.is(200);
    customer.booking().await;
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn a_restart_whose_reply_is_lost_is_charged_once_and_leaves_an_import_a_replay() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    customer.post("import", running(&customer, None)).await.is(201);
    customer.cancel("NOW").await.is(200);
    let form = customer.restart_form("pro").await;
    shop.portone.inject(Fault::on(Operation::Charge, Effect::LoseReply));
    customer.post("restart", form.clone()).await.is(202);

    shop.run_for(hours(1)).await;

    assert!(customer.post("restart", form).await.is(200).is_replay());
    customer.post("import", running(&customer, None)).await.is(200).has(json!({"planId": "pro"}));
    assert_eq!(customer.costs(), [19_900]);
}

#[tokio::test]
async fn a_restart_takes_its_own_coupon_and_not_the_old_one() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe_with("s1", "seat", json!({"couponId": "quarter"})).await;
    shop.put_coupon("back", json!({"percentOff": 50, "maxRedemptions": 1})).await.is(201);
    let with_coupon = async || {
        let terms = json!({"couponId": "back", "quantity": 3});
        customer.post("restart", with(&customer.restart_form("seat").await, terms)).await
    };

    customer.cancel("NOW").await.is(200);
    with_coupon().await.is(200);
    customer.cancel("NOW").await.is(200);
    with_coupon().await.is_problem(422, "COUPON_NOT_VALID");
    customer.restart("seat").await.is(200).has(json!({"couponId": null}));

    assert_eq!(customer.costs(), [7_500, 15_000, 10_000]);
}

#[tokio::test]
async fn a_restart_that_makes_no_sense_names_its_cause_and_changes_nothing() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.restart("basic").await.is_problem(409, "WRONG_STATUS").names("ACTIVE");
    let before = customer.cancel("NOW").await.is(200).json;
    let form = customer.restart_form("basic").await;
    let stranger = with(&form["customer"], json!({"id": "someone-else"}));

    customer.post("restart", customer.form("basic")).await.is(400).names("expectedVersion");
    for (change, status, cause) in [
        (json!({"trialDays": 7}), 400, "trialDays"),
        (json!({"billingKey": null}), 400, "billingKey"),
        (json!({"quantity": 0}), 400, "quantity"),
        (json!({"billingKey": "no-such-key"}), 422, "billingKey"),
        (json!({"planId": "nothing"}), 422, "nothing"),
        (json!({"customer": stranger}), 409, "customer.id"),
        (json!({"expectedVersion": 1}), 409, "expectedVersion"),
    ] {
        customer.post("restart", with(&form, change)).await.is(status).names(cause);
    }

    assert_eq!((customer.view().await, customer.tried().len()), (before, 1));
}
