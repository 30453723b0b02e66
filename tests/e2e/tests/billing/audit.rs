//! The daily audit, which finds what no webhook announces.

use portone_sim::{Effect, Fault, Operation};

use crate::shop::{Shop, days};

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
