//! `kill -9` while a call to PortOne is under way.

use std::time::Duration;

use hanbeon_lambda_stub::{Failure, HttpEvent};
use portone_sim::{Effect, Fault, Operation};

use crate::rig::{Rig, event, expect, refund_of, sweep, webhook};

/// Kills the function once its call is held, and has a new process take the caller's retry.
async fn kill_and_retry(rig: &Rig, name: &str, call: &HttpEvent, fault: Fault) {
    let (function, held) = (rig.start(name).await, rig.portone.held());
    rig.portone.inject(fault);
    let kill = async {
        rig.portone.wait_until_held(held + 1).await;
        function.kill().await;
    };
    tokio::select! {
        biased;
        () = kill => {}
        ended = function.call(call) => assert!(matches!(ended, Err(Failure::Exited { .. })), "{ended:?}"),
    }
    let retry = rig.start(name).await.call(call).await.unwrap();
    assert!(matches!(retry.status, 200 | 202), "{retry:?}");
    assert_eq!(retry.headers["idempotent-replayed"], "true");
}

async fn kill_refund(rig: &Rig, payment: &str, effect: Effect) -> HttpEvent {
    rig.pay(payment, 10_000);
    let call = event(&format!("POST /v1/payments/{payment}/cancels"), &refund_of(3_000));
    kill_and_retry(rig, "cancel", &call, Fault::on(Operation::Cancel, effect)).await;
    call
}

async fn kill_sign_up(rig: &Rig, id: &str, fault: Fault) -> HttpEvent {
    let call = event(&format!("PUT /v1/subscriptions/{id}"), &rig.sign_up_body(id).await);
    kill_and_retry(rig, "subscription", &call, fault).await;
    call
}

async fn assert_moved_once(rig: &Rig, refunds: &[(&str, HttpEvent)], cards: &[(&str, HttpEvent)]) {
    let (cancel, subscription) = (rig.start("cancel").await, rig.start("subscription").await);
    for (payment, call) in refunds {
        assert_eq!(expect(&cancel, call, 200).await["status"], "COMPLETED");
        assert_eq!(rig.refunds(payment), [3_000], "{payment}");
    }
    for (card, call) in cards {
        assert_eq!(expect(&subscription, call, 200).await["status"], "ACTIVE");
        assert_eq!(rig.card(card), (vec![9_900], 1), "{card}");
    }
    // Summed over the days, since a test can run across midnight.
    let counters = rig.table.rows("MERCHANT#").await;
    let used = counters.iter().map(|row| row.0["total"]["N"].as_str().unwrap().parse::<usize>());
    assert_eq!(used.sum::<Result<usize, _>>(), Ok(3_000 * refunds.len()));
}

#[tokio::test]
async fn a_webhook_finishes_what_portone_did_for_a_killed_process() {
    let rig = Rig::new().await;
    let refund = kill_refund(&rig, "p1", Effect::HoldReply).await;
    let sign_up = kill_sign_up(&rig, "s1", Fault::on(Operation::Charge, Effect::HoldReply)).await;
    let function = rig.start("webhook").await;
    for delivery in rig.portone.with(|portone| portone.take_due_webhooks(portone.now())) {
        expect(&function, &webhook(&delivery.body), 200).await;
    }
    assert_moved_once(&rig, &[("p1", refund)], &[("s1", sign_up)]).await;
    assert_eq!([Operation::Cancel, Operation::Charge].map(|it| rig.portone.sent(it)), [1, 1]);
}

/// The binaries run on the system's clock, so this waits out one real lease for all its cases.
#[tokio::test]
async fn the_sweeper_finishes_killed_calls_whether_or_not_they_had_landed() {
    use Effect::{HoldReply, HoldRequest};
    use Operation::{Charge, CreateSchedule};
    let rig = Rig::new().await;
    let mut refunds = Vec::new();
    for (payment, effect) in [("landed", HoldReply), ("late", HoldRequest)] {
        refunds.push((payment, kill_refund(&rig, payment, effect).await));
    }
    let mut cards = Vec::new();
    for (id, fault) in [
        ("charged", Fault::on(Charge, HoldReply)),
        ("charged-late", Fault::on(Charge, HoldRequest)),
        ("booked", Fault::on(CreateSchedule, HoldReply)),
        ("booked-late", Fault::on(CreateSchedule, HoldRequest)),
    ] {
        cards.push((id, kill_sign_up(&rig, id, fault).await));
    }
    assert_eq!((rig.refunds("late"), rig.card("charged-late")), (vec![], (vec![], 0)));

    let (sweeper, mut work) = (rig.start("sweeper").await, Vec::new());
    for _ in 0..60 {
        sweep(&sweeper).await;
        work = rig.list("/v1/work").await;
        if work.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
    assert!(work.is_empty(), "{work:?}");
    assert_eq!((rig.refunds("late"), rig.card("charged-late")), (vec![3_000], (vec![9_900], 1)));
    // Only now do the dead processes' own requests arrive.
    rig.portone.release().await;
    assert_moved_once(&rig, &refunds, &cards).await;
}
