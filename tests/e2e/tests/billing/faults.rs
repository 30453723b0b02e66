//! Each case is a kind of fault that a public billing system has had.

use futures::join;
use hanbeon_e2e::{TableFault, assert_has};
use portone_sim::{ChargeScript, Declines, Effect, Fault, Operation, ScheduleStatus, WebhookMode};
use serde_json::json;

use crate::{
    shop::{Answer, Shop, day_in_seoul, days, hours, minutes, time},
    subscriber::Subscriber,
};

#[tokio::test]
async fn the_same_failed_renewal_event_20_times_at_once_is_one_row_and_one_notice() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.deliver_webhooks().await;
    customer.declines(Declines::Always);
    shop.webhooks(WebhookMode { copies: 20, ..WebhookMode::default() });
    shop.jump_to(customer.after_renewal().await);

    assert_eq!(shop.deliver_webhooks_at_once(20).await.accepted, 20);

    let view = customer.view().await;
    assert_has(&view, json!({"status": "PAST_DUE", "scheduledPaymentId": null}));
    shop.sweep().await;
    assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "RENEWAL FAILED 9900"]);
    assert_eq!(shop.events("subscription.past_due").len(), 1);
    assert_eq!(shop.mail_to(&customer.email()).len(), 1);
    assert_eq!(customer.tried().len(), 2);
}

#[tokio::test]
async fn a_paid_webhook_before_the_charge_returns_and_a_failed_lookup_upgrade_once() {
    // The lookup that fails is the webhook's, and then the caller's.
    for earlier_lookups in [0, 1] {
        let shop = Shop::open().await;
        let customer = with_ten_days_left(&shop).await;
        let portone = &shop.portone;
        portone.inject(Fault::on(Operation::Charge, Effect::HoldReply));
        portone.inject(Fault::on(Operation::GetPayment, Effect::Down).skip(earlier_lookups));

        let (reply, delivered) = join!(customer.change_plan("pro"), async {
            portone.wait_until_held(1).await;
            let delivered = shop.deliver_webhooks().await;
            portone.release().await;
            delivered
        });

        reply.is(200).has(json!({"planId": "pro"}));
        assert_eq!(delivered.accepted, earlier_lookups as usize);
        assert_eq!(portone.faults(), [], "both faults have struck");
        shop.run_for(minutes(5)).await;
        shop.deliver_webhooks().await;
        shop.sweep().await;
        assert_eq!(customer.costs(), [9_900, 3_225]);
        assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "UPGRADE PAID 3225"]);
        assert_eq!(shop.events("subscription.plan_changed").len(), 1);
        assert_eq!(customer.booking().await.charge.amount, 19_900);
    }
}

#[tokio::test]
async fn a_charge_that_timed_out_after_it_was_taken_is_settled_by_a_recovery_request() {
    let shop = Shop::open().await;
    let customer = shop.past_due("s1").await;
    customer.declines(Declines::Never);
    let portone = &shop.portone;
    portone.with(|books| books.script_charge(None, ChargeScript::Timeout { charged: true }));
    // The lookup of the failed renewal passes; the one after the retry does not.
    portone.inject(Fault::on(Operation::GetPayment, Effect::Down).skip(1).until_cleared());
    portone.inject(Fault::on(Operation::ListPayments, Effect::Down).until_cleared());
    let view = customer.pass_retry().await;
    assert_eq!(view["status"], "PAST_DUE");
    assert_eq!(view["openCharge"]["paymentId"], customer.paid()[1].id);

    customer.post("recover", json!({})).await.is(202);
    let new_card = json!({"billingKey": shop.card("new-card")});
    customer.post("recover", new_card).await.is_problem(409, "CHARGE_IN_PROGRESS");
    portone.clear_faults();

    customer.post("recover", json!({})).await.is(200).has(json!({"status": "ACTIVE"}));
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(portone.sent(Operation::Charge), 2, "the first payment and the retry");
    customer.booking().await;
}

#[tokio::test]
async fn a_store_that_refuses_writes_stops_charges_and_after_one_raises_the_alarm() {
    let shop = Shop::open().await;
    let customer = shop.past_due("s1").await;
    customer.declines(Declines::Never);
    let (portone, retry_at) = (&shop.portone, time(&customer.view().await["nextRetryAt"]));
    shop.table.inject(TableFault::read_only());
    for sweep in 0..10 {
        shop.jump_to(retry_at + minutes(sweep));
        assert_ne!(shop.stack.sweep().await.errors, 0);
    }
    assert_eq!(portone.sent(Operation::Charge), 1, "only the first payment");

    shop.table.clear_faults();
    portone.inject(Fault::on(Operation::Charge, Effect::HoldReply));
    join!(shop.sweep(), async {
        portone.wait_until_held(1).await;
        shop.table.inject(TableFault::read_only());
        portone.release().await;
    });
    let taken = customer.paid().remove(1).id;
    let alerts = shop.alerts();
    assert_eq!(alerts.len(), 1, "{alerts:?}");
    assert!(alerts[0].contains("[CRITICAL]") && alerts[0].contains(&taken));
    assert!(shop.logs.critical().iter().any(|message| message.contains(&taken)));
    for _ in 0..3 {
        shop.run_for(minutes(1)).await;
    }
    assert_eq!(customer.view().await["status"], "PAST_DUE");

    shop.table.clear_faults();
    shop.run_for(minutes(1)).await;
    assert_eq!(customer.view().await["status"], "ACTIVE");
    assert_eq!(customer.period_lines().await[2..], ["RECOVERY PAID 9900"]);
    assert_eq!(shop.payment(&taken).await["status"], "PAID");
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(portone.sent(Operation::Charge), 2);
    customer.booking().await;
}

#[tokio::test]
async fn a_start_on_31_january_2028_keeps_its_day_also_after_a_late_recovery() {
    let shop = Shop::open().await;
    // Still the 30th in UTC.
    shop.jump_to("2028-01-31T00:30:00+09:00".parse().unwrap());
    let (punctual, late) =
        (shop.subscribe("s1", "basic").await, shop.subscribe("s2", "basic").await);
    late.declines(Declines::Always);
    punctual.pass_renewal().await;
    shop.run_for(days(5)).await;
    late.declines(Declines::Never);
    late.post("recover", json!({})).await.is(200);
    for _ in 0..2 {
        punctual.pass_renewal().await;
    }

    let paid_on = |customer: &Subscriber| -> Vec<_> {
        customer.paid().iter().map(|it| day_in_seoul(it.paid_at.unwrap()).to_string()).collect()
    };
    assert_eq!(paid_on(&punctual), ["2028-01-31", "2028-02-29", "2028-03-31", "2028-04-30"]);
    assert_eq!(paid_on(&late), ["2028-01-31", "2028-03-05", "2028-03-31", "2028-04-30"]);
    assert_eq!(day_in_seoul(late.booking().await.time_to_pay).to_string(), "2028-05-31");
}

#[tokio::test]
async fn an_upgrade_with_10_of_31_days_left_costs_3_225_also_when_resent_an_hour_later() {
    let shop = Shop::open().await;
    let customer = with_ten_days_left(&shop).await;
    shop.portone.inject(Fault::on(Operation::Charge, Effect::LoseRequest));
    assert_eq!(customer.change_plan("pro").await.is(202)["openCharge"]["amount"], 3_225);
    assert_eq!(customer.view().await["planId"], "basic");

    shop.jump_to(shop.now() + hours(1));
    customer.change_plan("pro").await.is(200).has(json!({"planId": "pro"}));

    assert_eq!(customer.costs(), [9_900, 3_225]);
    assert_eq!(shop.portone.sent(Operation::Charge), 3);
}

#[tokio::test]
async fn a_cancel_while_past_due_means_no_later_charge() {
    for when in ["NOW", "PERIOD_END"] {
        let shop = Shop::open().await;
        let customer = shop.past_due("s1").await;
        customer.declines(Declines::Never);

        customer
            .cancel(when)
            .await
            .is(200)
            .has(json!({"status": "CANCELLED", "nextRetryAt": null}));
        for wait in [1, 2, 4, 30] {
            shop.run_for(days(wait)).await;
        }
        assert_eq!(customer.tried().len(), 2);
        assert_eq!(customer.costs(), [9_900]);
        assert_eq!(customer.live_schedules(), []);
    }
}

#[tokio::test]
async fn a_revoke_that_comes_too_late_is_recorded_refunded_and_reported() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let booking = customer.booking().await;
    shop.jump_to(booking.time_to_pay - minutes(5));
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Strand));
    customer.cancel("NOW").await.is(202).has(json!({"status": "CANCELLED"}));

    shop.jump_to(booking.time_to_pay);
    assert_eq!(shop.portone.release().await, 1);
    shop.run_for(minutes(1)).await;

    let payment = booking.charge.payment_id;
    assert_eq!(customer.costs(), [9_900, 0]);
    shop.payment(&payment).await.has(json!({"status": "CANCELLED", "subscriptionId": "s1"}));
    assert_eq!(shop.open_incidents().await, [format!("PAYMENT_NOT_OWED {payment}")]);
    assert_eq!(customer.view().await["status"], "CANCELLED");
    assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900"]);
    assert_eq!(customer.live_schedules(), []);
}

#[tokio::test]
async fn a_booking_whose_response_is_lost_is_one_schedule() {
    // Within the idempotency key's three hours, and past them.
    for wait in [minutes(1), hours(4)] {
        let shop = Shop::open().await;
        shop.portone.inject(Fault::on(Operation::CreateSchedule, Effect::LoseReply));
        let customer = shop.customer("s1");
        customer.sign_up(customer.form("basic")).await.is(202).has(json!({"status": "ACTIVE"}));

        shop.run_for(wait).await;

        assert_eq!(customer.schedules(), [customer.booking().await]);
        customer.pass_renewal().await;
        assert_eq!(customer.costs(), [9_900, 9_900]);
    }
}

#[tokio::test]
async fn a_booking_whose_worker_stalls_until_after_a_cancel_leaves_no_schedule() {
    for sweeper_takes_over in [false, true] {
        let shop = Shop::open().await;
        let (customer, portone) = (shop.customer("s1"), &shop.portone);
        portone.inject(Fault::on(Operation::CreateSchedule, Effect::HoldRequest));

        join!(customer.sign_up(customer.form("basic")), async {
            portone.wait_until_held(1).await;
            assert_eq!(customer.cancel("NOW").await["status"], "CANCELLED");
            if sweeper_takes_over {
                shop.run_for(minutes(2)).await;
            }
            portone.release().await;
        });
        shop.run_for(minutes(2)).await;

        let statuses: Vec<_> = customer.schedules().iter().map(|it| it.status).collect();
        assert_eq!(statuses, [ScheduleStatus::Revoked]);
        shop.run_for(days(40)).await;
        assert_eq!(customer.costs(), [9_900]);
    }
}

#[tokio::test]
async fn an_upgrade_unknown_while_the_renewal_fires_buys_no_period_at_the_old_price() {
    let shop = Shop::open().await;
    let customer = with_ten_days_left(&shop).await;
    shop.portone.inject(Fault::on(Operation::Charge, Effect::LoseReply));
    shop.portone.inject(Fault::down());
    customer.change_plan("pro").await.is(202);
    customer.pass_renewal().await;

    shop.portone.clear_faults();
    shop.run_for(minutes(15)).await;

    assert_eq!(customer.paid()[1].total, 3_225);
    assert_eq!(customer.costs(), [9_900, 0, 9_900]);
    assert_eq!(customer.view().await["planId"], "basic");
    assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "RENEWAL PAID 9900"]);
    assert_eq!(customer.booking().await.charge.amount, 9_900);
    let upgrade = &customer.paid()[1].id;
    assert_eq!(shop.open_incidents().await, [format!("PAYMENT_NOT_OWED {upgrade}")]);
}

#[tokio::test]
async fn an_old_upgrade_request_after_a_downgrade_is_409_and_charges_nothing() {
    let shop = Shop::open().await;
    let customer = with_ten_days_left(&shop).await;
    let upgrade = json!({"planId": "pro", "expectedVersion": customer.view().await["version"]});
    customer.post("change-plan", upgrade.clone()).await.is(200);
    assert!(customer.post("change-plan", upgrade.clone()).await.is_replay());
    customer.change_plan("basic").await.is(200);

    customer.post("change-plan", upgrade.clone()).await.is_problem(409, "VERSION_CONFLICT");
    assert_eq!(customer.pass_renewal().await["planId"], "basic");
    customer.post("change-plan", upgrade).await.is_problem(409, "VERSION_CONFLICT");

    assert_eq!(customer.costs(), [9_900, 3_225, 9_900]);
    assert_eq!(customer.booking().await.charge.amount, 9_900);
}

/// On the basic plan, with exactly 10 of January's 31 days left.
pub async fn with_ten_days_left(shop: &Shop) -> Subscriber<'_> {
    let customer = shop.subscribe("s1", "basic").await;
    shop.deliver_webhooks().await;
    shop.jump_to(customer.period_end().await - days(10));
    customer
}
