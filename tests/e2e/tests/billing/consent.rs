//! When a customer is told of a renewal, and when it needs their consent.

use hanbeon_e2e::{Reply, assert_has};
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    shop::{Answer, Shop, days, hours, minutes, text},
    subscriber::Subscriber,
};

impl Subscriber<'_> {
    pub async fn consent(&self, amount: i64) -> Reply {
        self.post("consent", json!({"amount": amount})).await
    }
}

impl Shop {
    pub async fn requiring_consent() -> Self {
        let shop = Self::with_settings(&[("CONSENT_REQUIRED", "true")]).await;
        shop.put_coupon("first", json!({"amountOff": 5_000, "periods": 1})).await.is(201);
        shop
    }

    /// Each as "TRIAL_ENDS 9900", oldest first.
    pub async fn notices(&self) -> Vec<String> {
        self.sweep().await;
        let mut events = self.events("subscription.renewal_upcoming");
        events.sort_by_key(|event| event["version"].as_u64());
        let notices = events.iter().map(|event| &event["data"]["renewalNotice"]);
        notices.map(|it| format!("{} {}", text(&it["reason"]), it["amount"])).collect()
    }
}

#[tokio::test]
async fn a_trials_end_is_announced_seven_days_before_and_again_only_for_a_new_amount_or_date() {
    let shop = Shop::open().await;
    let customer = shop.on_trial("s1", 14).await;
    let end = customer.period_end().await;
    shop.run_until(end - days(7) - minutes(5)).await;
    assert_eq!(shop.notices().await, [""; 0]);

    shop.run_until(end - days(7)).await;
    assert_eq!(customer.view().await["renewalNotice"]["renewsAt"], json!(end));
    customer.change_card(&shop.card("new-card")).await.is(200);
    customer.cancel("PERIOD_END").await.is(200);
    customer.resume().await.is(200);
    shop.run_for(days(2)).await;
    assert_eq!(shop.notices().await, ["TRIAL_ENDS 9900"]);

    customer.grant(900).await.is(200);
    customer.end_trial_at(end + days(10)).await.is(200);
    assert_eq!(shop.notices().await.len(), 2);
    shop.run_until(end + days(3)).await;
    assert_eq!(shop.notices().await, ["TRIAL_ENDS 9900", "TRIAL_ENDS 9000", "TRIAL_ENDS 9000"]);
}

#[tokio::test]
async fn each_yearly_renewal_is_announced_and_a_steady_monthly_one_is_not() {
    let shop = Shop::open().await;
    let (yearly, _) = (shop.subscribe("s1", "yearly").await, shop.subscribe("s2", "basic").await);

    for _ in 0..2 {
        shop.run_until(yearly.period_end().await - days(7)).await;
        yearly.pass_renewal().await;
    }

    assert_eq!(shop.notices().await, ["LONG_PERIOD 99000"; 2]);
}

#[tokio::test]
async fn a_dearer_renewal_is_announced_and_so_is_its_falling_back() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    customer.seats_now(3).await.is(200);
    shop.run_until(customer.period_end().await - days(7)).await;

    customer.post("change-plan", json!({"quantity": 1})).await.is(200);

    customer.pass_renewal().await;
    shop.run_until(customer.period_end().await - days(1)).await;
    assert_eq!(shop.notices().await, ["HIGHER_PRICE 30000", "HIGHER_PRICE 10000"]);
}

#[tokio::test]
async fn the_notice_follows_its_setting_and_a_renewal_that_will_not_come_has_none() {
    for (lead, count) in [("0", 0), ("2", 0), ("10", 1)] {
        let shop = Shop::with_settings(&[("RENEWAL_NOTICE_DAYS", lead)]).await;
        shop.on_trial("s1", 14).await;
        shop.on_trial("s2", 14).await.cancel("PERIOD_END").await.is(200);
        shop.on_trial("s3", 14).await.pause(None).await.is(200);

        shop.run_for(days(5)).await;

        assert_eq!(shop.notices().await.len(), count, "with {lead} days");
    }
}

#[tokio::test]
async fn a_trial_without_consent_is_never_booked_and_ends() {
    let shop = Shop::requiring_consent().await;
    let customer = shop.on_trial("s1", 14).await;
    assert_has(
        &customer.view().await,
        json!({"consentRequired": true, "scheduledPaymentId": null}),
    );
    assert_eq!(shop.open_work().await, [""; 0]);

    shop.jump_to(customer.period_end().await);
    customer.consent(9_900).await.is_problem(409, "WRONG_STATUS");
    shop.sweep().await;

    assert_has(&customer.view().await, json!({"status": "CANCELLED", "endCause": "NO_CONSENT"}));
    assert_eq!((customer.tried(), customer.schedules()), (vec![], vec![]));
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn consent_counts_in_the_last_30_days_for_the_right_amount_and_holds_for_the_retries() {
    let shop = Shop::requiring_consent().await;
    let customer = shop.on_trial("s1", 60).await;
    customer.consent(9_900).await.is_problem(409, "WRONG_STATUS").names("30 days");
    shop.run_until(customer.period_end().await - days(30)).await;
    assert_eq!(customer.view().await["consentRequired"], true);
    customer.consent(9_000).await.is_problem(409, "AMOUNT_CHANGED").names("9,900");
    customer.consent(-1).await.is_problem(400, "INVALID_REQUEST").names("amount");

    customer.consent(9_900).await.is(200).has(json!({"consentRequired": false}));

    assert!(customer.consent(9_900).await.is_replay());
    customer.declines(Declines::Always);
    assert_eq!(customer.pass_renewal().await["status"], "PAST_DUE");
    customer.declines(Declines::Never);
    assert_eq!(customer.pass_retry().await["status"], "ACTIVE");
    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn a_higher_price_or_a_much_later_date_needs_consent_again() {
    let shop = Shop::requiring_consent().await;
    let customer = shop.on_trial("s1", 14).await;
    customer.consent(9_900).await.is(200);

    customer.change_plan("pro").await.is(200).has(json!({"consentRequired": true}));
    assert_eq!(customer.live_schedules(), []);
    customer.consent(9_900).await.is_problem(409, "AMOUNT_CHANGED");
    customer.consent(19_900).await.is(200);
    assert_eq!(customer.booking().await.charge.amount, 19_900);

    customer.end_trial_at(shop.now() + days(31)).await.has(json!({"consentRequired": true}));
    assert_eq!(customer.live_schedules(), []);
}

#[tokio::test]
async fn a_coupon_that_runs_out_needs_consent_and_more_seats_or_an_extra_do_not() {
    let shop = Shop::requiring_consent().await;
    let coupon = json!({"couponId": "first"});
    let silent = shop.subscribe_with("s1", "basic", coupon.clone()).await;
    let willing = shop.subscribe_with("s2", "basic", coupon).await;
    let growing = shop.subscribe("s3", "basic").await;
    growing.post("change-plan", json!({"quantity": 2, "when": "PERIOD_END"})).await.is(200);
    growing.bill(200, "NEXT_INVOICE").await.is(200).has(json!({"consentRequired": false}));
    shop.run_for(days(5)).await;

    willing.consent(9_900).await.is(200);

    growing.pass_renewal().await;
    assert_eq!(silent.view().await["endCause"], "NO_CONSENT");
    let costs = [silent, willing, growing].map(|customer| customer.costs());
    assert_eq!(costs, [vec![4_900], vec![4_900, 9_900], vec![9_900, 20_000]]);
}

#[tokio::test]
async fn a_renewal_at_the_old_price_is_kept_if_the_coupons_removal_came_too_late_for_it() {
    let shop = Shop::requiring_consent().await;
    shop.put_coupon("ever", json!({"amountOff": 5_000})).await.is(201);
    let customer = shop.subscribe_with("s1", "basic", json!({"couponId": "ever"})).await;
    shop.put_coupon("less", json!({"amountOff": 1_000})).await.is(201);
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down).until_cleared());
    customer.use_coupon("less").await.is(202).has(json!({"consentRequired": true}));

    let renewed = customer.pass_renewal().await;

    assert_has(&renewed, json!({"status": "ACTIVE", "consentRequired": true}));
    assert_eq!((customer.costs(), customer.live_schedules()), (vec![4_900, 4_900], vec![]));
}

#[tokio::test]
async fn a_pause_is_no_way_around_consent_and_a_resume_is_the_customers_own_wish() {
    let shop = Shop::requiring_consent().await;
    let (waiting, asking) = (shop.on_trial("s1", 14).await, shop.on_trial("s2", 14).await);
    let resume_at = shop.now() + days(20);
    for customer in [&waiting, &asking] {
        customer.pause(Some(resume_at)).await.is(200);
    }
    assert_eq!(asking.pass_renewal().await["status"], "PAUSED");

    asking.resume().await.is(200);
    shop.run_until(resume_at + hours(1)).await;

    assert_eq!(waiting.view().await["endCause"], "NO_CONSENT");
    assert_eq!([waiting.costs(), asking.costs()], [vec![], vec![9_900]]);
}
