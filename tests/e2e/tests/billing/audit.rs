//! The daily audit, which finds what no webhook announces.

use futures::future::join_all;
use portone_sim::{Charge, Effect, Fault, Operation, WebhookMode};

use crate::shop::{Shop, days, hours};

/// The audit's calls since the simulator's counts were cleared: lists, payments and schedules.
fn audit_calls(shop: &Shop) -> [u64; 3] {
    [Operation::ListSchedules, Operation::GetPayment, Operation::GetSchedule]
        .map(|operation| shop.portone.sent(operation))
}

/// Lets reconciliation catch up before midnight, and then audits. Returns how many were checked.
async fn audit_at_midnight(shop: &Shop) -> usize {
    shop.run_for(hours(1)).await;
    shop.portone.clear_calls();
    shop.sweep_after("11h 1m").await.audited
}

#[tokio::test]
async fn twenty_healthy_subscriptions_take_one_call_and_only_a_lost_schedule_is_looked_up() {
    let shop = Shop::open().await;
    let ids: Vec<_> = (0..20).map(|number| format!("s{number}")).collect();
    let plans = ids.iter().zip(["basic", "pro", "yearly"].iter().cycle());
    let customers = join_all(plans.map(|(id, plan)| shop.subscribe(id, plan))).await;

    assert_eq!((audit_at_midnight(&shop).await, audit_calls(&shop)), (20, [1, 0, 0]));

    let lost = customers[7].booking().await;
    shop.portone.with(|books| books.revoke_schedule(&lost.id)).unwrap();
    shop.portone.clear_calls();
    shop.run_for(days(1)).await;
    assert_eq!(audit_calls(&shop), [1, 1, 1]);
    assert_eq!(shop.open_incidents().await, ["AUDIT_REPAIR s7"]);
}

#[tokio::test]
async fn a_booking_is_found_behind_pages_of_another_servers_schedules_at_the_same_instant() {
    let shop = Shop::open().await;
    let booking = shop.subscribe("s1", "basic").await.booking().await;
    let (card, just_before) = (shop.card("other"), booking.time_to_pay - hours(1) / 7_200);
    for number in 0..250 {
        let (payment_id, billing_key) = (format!("other{number}"), card.clone());
        let charge = Charge { payment_id, billing_key, ..booking.charge.clone() };
        shop.portone.with(|books| books.create_schedule(charge, just_before)).unwrap();
    }

    assert_eq!((audit_at_midnight(&shop).await, audit_calls(&shop)), (1, [3, 0, 0]));
}

#[tokio::test]
async fn a_booking_that_a_sweep_had_no_time_for_is_no_repair() {
    let shop = Shop::open().await;
    shop.webhooks(WebhookMode { drop: true, ..WebhookMode::default() });
    let customer = shop.subscribe("s1", "basic").await;
    shop.jump_to(customer.after_renewal().await);
    shop.portone.inject(Fault::on(Operation::GetPayment, Effect::HoldReply));
    let run_out_of_time = async {
        shop.portone.wait_until_held(1).await;
        shop.advance("1m");
        shop.portone.release().await;
    };
    tokio::join!(shop.stack.sweep(), run_out_of_time);
    assert_eq!((customer.periods().await.len(), customer.live_schedules().len()), (2, 0));

    assert_eq!(shop.sweep().await.audited, 1);
    shop.sweep_after("1m").await;

    assert_eq!(customer.live_schedules().len(), 1);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_list_that_fails_is_asked_once_and_each_schedule_is_looked_up() {
    let shop = Shop::open().await;
    let lost = shop.subscribe("s1", "basic").await.booking().await;
    shop.subscribe("s2", "basic").await;
    shop.portone.with(|books| books.revoke_schedule(&lost.id)).unwrap();
    shop.portone.inject(Fault::on(Operation::ListSchedules, Effect::Down).until_cleared());

    assert_eq!((audit_at_midnight(&shop).await, audit_calls(&shop)), (2, [1, 2, 2]));
    assert_eq!(shop.open_incidents().await, ["AUDIT_REPAIR s1"]);
}

#[tokio::test]
async fn a_subscription_that_has_lost_its_timer_is_audited_too() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let lost = customer.booking().await;
    shop.portone.with(|books| books.revoke_schedule(&lost.id)).unwrap();
    let mut rows = shop.table.rows("SUBSCRIPTION#").await;
    for row in &mut rows {
        row.0.as_object_mut().unwrap().retain(|name, _| !name.starts_with("due"));
    }
    shop.table.put_rows(&rows).await;

    assert_eq!(audit_at_midnight(&shop).await, 1);
    assert_eq!(customer.booking().await.time_to_pay, lost.time_to_pay);
}

#[tokio::test]
async fn the_audit_rebooks_and_reports_a_schedule_revoked_in_the_console() {
    let shop = Shop::open().await;
    let (revoked, healthy) =
        (shop.subscribe("s1", "basic").await, shop.subscribe("s2", "pro").await);
    let (lost, untouched) = (revoked.booking().await, healthy.view().await);
    shop.portone.with(|books| books.revoke_schedule(&lost.id)).unwrap();

    shop.run_for(days(1)).await;

    let rebooked = revoked.booking().await;
    assert_ne!(rebooked.charge.payment_id, lost.charge.payment_id);
    assert_eq!(rebooked.time_to_pay, lost.time_to_pay);
    assert_eq!(shop.open_incidents().await, ["AUDIT_REPAIR s1"]);
    shop.run_for(days(1)).await;
    assert_eq!(shop.events("incident.opened").len(), 1);
    assert_eq!(healthy.view().await, untouched);
    revoked.pass_renewal().await;
    assert_eq!(revoked.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn the_audit_gives_a_paid_charge_its_period_and_reports_it() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let booking = customer.booking().await;
    // Without this, reconciliation would find the payment first.
    shop.portone.inject(Fault::on(Operation::ListPayments, Effect::Down).until_cleared());
    shop.portone.with(|books| books.fire_schedule(&booking.id)).unwrap();

    shop.run_for(days(1)).await;

    assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "RENEWAL PAID 9900"]);
    assert_eq!(shop.open_incidents().await, ["AUDIT_REPAIR s1"]);
    assert_eq!(shop.payment(&booking.charge.payment_id).await["status"], "PAID");
    shop.run_until(booking.time_to_pay + days(1)).await;
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(customer.booking().await.time_to_pay, booking.time_to_pay + days(29));
}

#[tokio::test]
async fn an_audit_that_cannot_reach_portone_books_nothing() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::ListSchedules, Effect::Down));
    shop.portone.inject(Fault::on(Operation::GetSchedule, Effect::Down));

    shop.run_for(days(1)).await;

    assert_eq!(shop.portone.faults(), [], "the audit has asked");
    assert_eq!(customer.schedules(), [customer.booking().await]);
    assert_eq!(shop.open_incidents().await, [""; 0]);
}

#[tokio::test]
async fn a_schedule_revoked_after_the_last_audit_is_charged_directly() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let booking = customer.booking().await;
    shop.run_until(customer.period_end().await).await;
    shop.portone.with(|books| books.revoke_schedule(&booking.id)).unwrap();

    customer.pass_renewal().await;

    assert_eq!(customer.period_lines().await, ["INITIAL PAID 9900", "RENEWAL PAID 9900"]);
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(shop.open_incidents().await, ["AUDIT_REPAIR s1"]);
    customer.booking().await;
}
