//! Plans, sign-ups and trials, and the payment ids that they make.

use futures::future::join_all;
use hanbeon_e2e::assert_has;
use portone_sim::{
    Channel, ChargeScript, Checkout, Declines, Effect, Fault, NewBillingKey, Operation, Outcome,
    WebhookMode,
};
use serde_json::{Value, json};

use crate::shop::{Answer, Shop, day_in_seoul, days, hours, minutes, time, with};

#[tokio::test]
async fn a_plan_can_be_renamed_but_its_price_never_changes() {
    let shop = Shop::open().await;
    let plan = json!({"name": "Team", "amount": 30_000, "currency": "KRW", "interval": "MONTH"});
    shop.get("/v1/plans/team").await.is_problem(404, "PLAN_NOT_FOUND");
    shop.put("/v1/plans/team", plan.clone()).await.is(201);
    shop.put("/v1/plans/team", plan.clone()).await.is(200);
    let renamed = with(&plan, json!({"name": "Crew"}));
    shop.put("/v1/plans/team", renamed.clone()).await.is(200);

    for change in
        [json!({"amount": 1_000}), json!({"currency": "USD"}), json!({"interval": "YEAR"})]
    {
        shop.put("/v1/plans/team", with(&plan, change))
            .await
            .is_problem(409, "PLAN_ALREADY_EXISTS");
    }
    let stored = shop.get("/v1/plans/team").await.is(200).json;
    assert_eq!(stored, with(&renamed, json!({"planId": "team"})));
}

#[tokio::test]
async fn a_bad_plan_is_refused_by_its_field() {
    let shop = Shop::open().await;
    let plan = json!({"name": "Team", "amount": 30_000, "currency": "KRW", "interval": "MONTH"});
    let faults = [
        ("intervalCount", json!(13)),
        ("amount", json!(-9_900)),
        ("amount", json!(99.5)),
        ("currency", json!("원")),
        ("currency", json!("WON")),
        ("interval", json!("WEEK")),
        ("name", json!(" ")),
    ];
    for (field, value) in faults {
        let reply = shop.put("/v1/plans/team", with(&plan, json!({field: value}))).await;
        reply.is_problem(400, "INVALID_REQUEST").names(field);
    }
    shop.get("/v1/plans/team").await.is_problem(404, "PLAN_NOT_FOUND");
}

#[tokio::test]
async fn a_sign_up_charges_the_first_period_and_books_the_renewal() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;

    let (view, booking) = (customer.view().await, customer.booking().await);
    assert_has(&view, json!({"status": "ACTIVE", "openCharge": null}));
    let end = time(&view["currentPeriodEnd"]);
    assert_eq!(end, time(&view["currentPeriodStart"]) + days(31));
    assert!((end..end + hours(1)).contains(&booking.time_to_pay));
    assert_eq!((booking.charge.amount, &booking.charge.billing_key), (9_900, &customer.card));
    assert_eq!(customer.costs(), [9_900]);
    assert_eq!(customer.periods().await[0]["paymentId"], customer.paid()[0].id);
}

#[tokio::test]
async fn a_repeated_sign_up_is_a_replay_and_other_content_is_409() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    let form = customer.form("basic");

    let replies = join_all((0..10).map(|_| customer.sign_up(form.clone()))).await;
    assert_eq!(replies.iter().filter(|reply| !reply.is_replay()).count(), 1);
    shop.run_for(minutes(1)).await;
    let again = customer.sign_up(form.clone()).await;
    assert!(again.is_replay());
    again.is(200);

    let changes = [
        json!({"planId": "pro"}),
        json!({"billingKey": shop.card("other-card")}),
        json!({"customer": with(&form["customer"], json!({"id": "somebody-else"}))}),
        json!({"trialEndsAt": shop.now() + days(7)}),
    ];
    for change in changes {
        customer.sign_up(with(&form, change)).await.is_problem(409, "SUBSCRIPTION_ALREADY_EXISTS");
    }
    assert_eq!(shop.portone.read(|books| books.payments().count()), 1);
    assert_eq!(customer.schedules(), [customer.booking().await]);
}

#[tokio::test]
async fn a_declined_sign_up_is_replayed_for_five_seconds_and_then_tried_again() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    customer.declines(Declines::Always);
    customer.is_declined_once(async || customer.sign_up(customer.form("basic")).await).await;

    customer.declines(Declines::Never);
    shop.advance("5s");

    assert_eq!(customer.sign_up(customer.form("basic")).await["status"], "ACTIVE");
    let periods = customer.period_lines().await;
    assert_eq!(
        [&periods[0], periods.last().unwrap()],
        ["INITIAL FAILED 9900", "INITIAL PAID 9900"]
    );
    assert_eq!(customer.costs(), [9_900]);
}

#[tokio::test]
async fn an_incomplete_subscription_waits_for_a_new_card_and_starts_when_that_pays() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    customer.declines(Declines::Always);
    customer.sign_up(customer.form("basic")).await.is_problem(402, "PAYMENT_DECLINED");
    shop.run_for(days(10)).await;
    assert_eq!(customer.view().await["status"], "INCOMPLETE");
    assert_eq!((customer.tried().len(), customer.schedules().len()), (1, 0));

    let form = with(&customer.form("basic"), json!({"billingKey": shop.card("new-card")}));
    let view = customer.sign_up(form.clone()).await;

    assert_eq!(view["status"], "ACTIVE");
    assert_eq!(day_in_seoul(time(&view["currentPeriodEnd"])).to_string(), "2028-02-11");
    assert!(customer.sign_up(form).await.is_replay());
    assert_eq!(customer.costs(), [9_900]);
    assert_eq!(customer.booking().await.charge.billing_key, "new-card");
}

#[tokio::test]
async fn a_first_payment_that_awaits_approval_activates_nothing_until_it_is_paid() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    shop.portone.with(|books| books.script_charge(None, ChargeScript::Pending));
    customer.sign_up(customer.form("basic")).await.is(202);
    shop.run_for(hours(5)).await;
    assert_eq!(customer.view().await["status"], "INCOMPLETE");

    let pending = customer.tried().remove(0).id;
    shop.portone.with(|books| books.settle_payment(&pending, Outcome::Succeeded)).unwrap();
    shop.run_for(minutes(10)).await;

    assert_eq!(customer.view().await["status"], "ACTIVE");
    assert_eq!(shop.portone.sent(Operation::Charge), 1);
    assert_eq!(shop.open_incidents().await, [""; 0]);
    customer.booking().await;
}

#[tokio::test]
async fn a_trial_is_free_and_its_end_is_the_anchor() {
    let shop = Shop::open().await;
    let (customer, ends_at) = (shop.customer("s1"), shop.now() + days(14));
    let form = with(&customer.form("basic"), json!({"trialEndsAt": ends_at}));

    let view = customer.sign_up(form.clone()).await.is(201);
    assert_eq!((&view["status"], time(&view["currentPeriodEnd"])), (&json!("TRIALING"), ends_at));
    assert_eq!(customer.tried(), []);

    let view = customer.pass_renewal().await;
    assert_eq!(view["status"], "ACTIVE");
    assert_eq!(time(&view["currentPeriodEnd"]), ends_at + days(31));
    assert!(customer.sign_up(form).await.is_replay());
    assert_eq!(customer.costs(), [9_900]);
    customer.booking().await;
}

#[tokio::test]
async fn a_trial_too_short_to_book_is_charged_at_its_end() {
    let shop = Shop::open().await;
    let (customer, ends_at) = (shop.customer("s1"), shop.now() + minutes(5));
    let form = with(&customer.form("basic"), json!({"trialEndsAt": ends_at}));
    customer.sign_up(form).await.is(201);
    shop.sweep().await;
    assert_eq!((customer.tried().len(), customer.schedules().len()), (0, 0));

    shop.run_until(ends_at).await;

    assert_eq!(customer.costs(), [9_900]);
    assert_eq!(customer.schedules(), [customer.booking().await]);
}

#[tokio::test]
async fn a_bad_sign_up_is_refused_by_name_before_anything_is_charged() {
    let shop = Shop::open().await;
    let (customer, portone) = (shop.customer("s1"), &shop.portone);
    let form = customer.form("basic");
    let (deleted, test_key) = (shop.card("deleted-card"), NewBillingKey::named("test-card"));
    portone.with(|books| books.delete_billing_key(&deleted)).unwrap();
    let test_key = NewBillingKey { channel: Channel::Test, ..test_key };
    portone.with(|books| books.issue_billing_key(test_key)).unwrap();

    let faults = [
        ("planId", json!("platinum"), 422, "UNKNOWN_PLAN"),
        ("billingKey", json!("unknown-card"), 422, "BILLING_KEY_NOT_FOUND"),
        ("billingKey", json!(deleted), 422, "BILLING_KEY_DELETED"),
        ("billingKey", json!("test-card"), 422, "WRONG_CHANNEL"),
        ("trialEndsAt", json!(shop.now() - days(1)), 400, "INVALID_REQUEST"),
        ("trialEnd", json!(shop.now() + days(1)), 400, "INVALID_REQUEST"),
    ];
    for (field, value, status, code) in faults {
        customer
            .sign_up(with(&form, json!({field: value})))
            .await
            .is_problem(status, code)
            .names(field);
    }
    for field in ["id", "name", "email", "phoneNumber"] {
        let mut without = form["customer"].clone();
        without.as_object_mut().unwrap().remove(field);
        let blanks = [json!(null), json!(" ")].map(|it| with(&without, json!({field: it})));
        for contact in blanks.into_iter().chain([without]) {
            let reply = customer.sign_up(with(&form, json!({"customer": contact}))).await;
            let problem = reply.is_problem(400, "INVALID_REQUEST");
            problem.names("customer");
            problem.names(field);
        }
    }

    assert_eq!(portone.sent(Operation::Charge) + portone.sent(Operation::CreateSchedule), 0);
    shop.get(&customer.path()).await.is_problem(404, "SUBSCRIPTION_NOT_FOUND");
}

#[tokio::test]
async fn a_key_that_cannot_be_checked_is_503_and_stores_nothing() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    shop.portone.inject(Fault::on(Operation::GetBillingKey, Effect::Down));

    customer.sign_up(customer.form("basic")).await.is(503);

    shop.get(&customer.path()).await.is(404);
    customer.sign_up(customer.form("basic")).await.is(201);
    assert_eq!(customer.costs(), [9_900]);
}

#[tokio::test]
async fn both_kinds_of_charge_get_one_ledger_entry_and_one_event_under_either_pair_of_prefixes() {
    let hyphenated =
        [("INSTANT_PAYMENT_PREFIX", "sw-pay-"), ("SCHEDULED_PAYMENT_PREFIX", "sw-sch-")];
    let cases = [(&[][..], ["swpay", "swsch"]), (&hyphenated, ["sw-pay-", "sw-sch-"])];
    for (settings, [instant, scheduled]) in cases {
        let shop = Shop::with_settings(settings).await;
        shop.webhooks(WebhookMode { copies: 2, ..WebhookMode::default() });
        let customer = shop.subscribe("s1", "basic").await;
        shop.deliver_webhooks().await;
        assert_eq!(customer.periods().await.len(), 1, "an instant charge is no renewal");
        shop.jump_to(customer.after_renewal().await);
        shop.deliver_webhooks().await;
        assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "RENEWAL PAID 9900"]);
        shop.sweep().await;

        let announced = shop.events("payment.paid");
        assert_eq!((customer.paid().len(), announced.len()), (2, 2));
        for (payment, prefix) in customer.paid().iter().zip([instant, scheduled]) {
            assert!(payment.id.starts_with(prefix) && payment.id.len() <= 32, "{}", payment.id);
            let expected = json!({"status": "PAID", "totalAmount": 9_900, "subscriptionId": "s1"});
            shop.payment(&payment.id).await.has(expected);
            assert!(announced.iter().any(|event| event["data"]["paymentKey"] == payment.id));
        }
        assert_eq!(shop.events("subscription.activated").len(), 1);
        assert_eq!(shop.events("subscription.renewed").len(), 1);
        assert!(customer.booking().await.charge.payment_id.starts_with(scheduled));
        assert_eq!(shop.open_incidents().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_payment_with_our_prefix_and_no_charge_is_a_ledger_entry_and_an_incident() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let before = customer.view().await;
    for id in ["swpaystray", "swschstray"] {
        shop.portone.with(|books| books.pay(Checkout::new(id, 9_900))).unwrap();
    }

    shop.deliver_webhooks().await;
    shop.sweep().await;

    let expected = ["UNOWNED_PAYMENT swpaystray", "UNOWNED_PAYMENT swschstray"];
    assert_eq!(shop.open_incidents().await, expected);
    shop.payment("swschstray").await.has(json!({"status": "PAID", "subscriptionId": null}));
    assert_eq!(shop.portone.sent(Operation::Cancel), 0);
    assert_eq!(customer.view().await, before);
}

#[tokio::test]
async fn the_notice_url_goes_with_charges_and_bookings_only_when_it_is_set() {
    let url = "https://hooks.example/hanbeon";
    for (settings, expected) in [(&[("NOTICE_URL", url)][..], json!([url])), (&[], json!(null))] {
        let shop = Shop::with_settings(settings).await;
        shop.subscribe("s1", "basic").await;

        let sent = |operation| -> Value {
            let call = shop
                .portone
                .read(|books| books.calls().find(|call| call.operation == operation).cloned());
            serde_json::from_str(&call.unwrap().body).unwrap()
        };
        assert_eq!(sent(Operation::Charge)["noticeUrls"], expected);
        assert_eq!(sent(Operation::CreateSchedule)["payment"]["noticeUrls"], expected);
    }
}
