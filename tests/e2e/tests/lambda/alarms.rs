//! Each failure in the runbook fires the alarms that it names there, and a healthy stack none.

use futures::future::join_all;
use hanbeon_e2e::TableFault;
use hanbeon_local::Outlet;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{CancelScript, Outcome};
use serde_json::{Value, json};

use crate::{
    cloudwatch::CloudWatch,
    repository::{FUNCTIONS, read},
    rig::{Rig, event, paid_notice, refund_of, webhook},
};

/// The alarms in the runbook's row for a failure, by name.
fn alarms_for(failure: &str) -> Vec<String> {
    let runbook = read("docs/runbook.md");
    let row = runbook.lines().find(|line| line.starts_with(&format!("| {failure} |")));
    let row = row.unwrap_or_else(|| panic!("the runbook has no row for: {failure}"));
    let names = row.split('`').filter(|word| word.ends_with("Alarm"));
    let mut names: Vec<_> = names.map(str::to_owned).collect();
    names.sort();
    names
}

async fn sweeps(rig: &Rig, minutes: usize) -> CloudWatch {
    let (sweeper, mut cloudwatch) = (rig.start("sweeper").await, CloudWatch::default());
    for _ in 0..minutes {
        cloudwatch.sweep(&sweeper).await;
    }
    cloudwatch
}

#[tokio::test]
async fn a_healthy_stack_fires_no_alarm() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    rig.done("POST /v1/payments/p1/cancels", refund_of(3_000)).await;
    assert_eq!(sweeps(&rig, 3).await.fired(), [""; 0]);
}

#[tokio::test]
async fn a_table_that_refuses_every_call() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    rig.table.inject(TableFault::down());
    let mut cloudwatch = sweeps(&rig, 3).await;
    assert_eq!(cloudwatch.fired(), ["SweepErrorsAlarm"], "even when nobody calls");

    for (name, call) in [
        ("cancel", event("POST /v1/payments/p1/cancels", &refund_of(3_000))),
        ("admin", event("GET /v1/payments", &Value::Null)),
        ("webhook", webhook(&paid_notice("p1").to_string())),
    ] {
        let function = rig.start(name).await;
        for _ in 0..5 {
            cloudwatch.call(name, &function, &call).await;
        }
    }
    assert_eq!(cloudwatch.fired(), alarms_for("The table refuses every call"));
}

#[tokio::test]
async fn money_that_the_table_refuses_to_record() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    rig.script_cancel(CancelScript::Requested);
    rig.done("POST /v1/payments/p1/cancels", refund_of(3_000)).await;
    let mut cloudwatch = sweeps(&rig, 1).await;
    rig.portone
        .with(|portone| portone.settle_cancellation("p1", None, Outcome::Succeeded))
        .unwrap();
    rig.table.inject(TableFault::read_only());
    let notice = webhook(&paid_notice("p1").to_string());
    cloudwatch.call("webhook", &rig.start("webhook").await, &notice).await;
    assert_eq!(cloudwatch.fired(), alarms_for("Money moved, and the table refused the write"));
}

#[tokio::test]
async fn a_critical_incident() {
    let rig = Rig::new().await;
    let order = json!({"items": [{"paymentItemId": 1, "amount": 10_000}]});
    rig.done("PUT /v1/payments/p1", order).await;
    let mut cloudwatch = sweeps(&rig, 1).await;
    rig.pay("p1", 100);
    let notice = webhook(&paid_notice("p1").to_string());
    cloudwatch.call("webhook", &rig.start("webhook").await, &notice).await;
    assert_eq!(cloudwatch.fired(), alarms_for("A critical incident opens"));
}

#[tokio::test]
async fn an_event_bus_that_refuses_everything() {
    let rig = Rig::new().await;
    rig.stack.sink.refuse(Outlet::Events, "");
    join_all(["p1", "p2", "p3"].map(|key| rig.paid_order(key, &[10_000]))).await;
    let fired = sweeps(&rig, 1).await.fired();
    assert_eq!(
        fired,
        alarms_for("EventBridge, SES or the event webhook's endpoint refuses messages")
    );
}

#[tokio::test]
async fn work_that_is_long_overdue() {
    let ago = SignedDuration::from_mins(30);
    let rig = Rig::at(&(Timestamp::now() - ago).to_string()).await;
    rig.paid_order("p1", &[10_000]).await;
    rig.stack.clock.advance(ago).unwrap();
    assert_eq!(sweeps(&rig, 1).await.fired(), alarms_for("The sweeper falls behind"));
}

#[tokio::test]
async fn a_secret_without_which_no_function_starts() {
    let rig = Rig::new().await;
    rig.aws.account().secret = json!({});
    let fired = sweeps(&rig, 10).await.fired();
    assert_eq!(fired, alarms_for("A setting or the secret stops the functions from starting"));
}

#[test]
fn a_schedule_that_is_disabled() {
    let mut cloudwatch = CloudWatch::default();
    cloudwatch.wait(10);
    assert_eq!(cloudwatch.fired(), alarms_for("The sweeper's schedule is disabled"));
}

/// Only Lambda can cause these, so this shows no more than that the alarms cover every function.
#[tokio::test]
async fn an_error_or_a_throttle_of_any_function() {
    let rig = Rig::new().await;
    for (metric, failure) in [
        ("Errors", "A function panics, times out or runs out of memory"),
        ("Throttles", "The account's concurrency, or `WebhookConcurrency`, is used up"),
    ] {
        for function in FUNCTIONS {
            let mut cloudwatch = sweeps(&rig, 1).await;
            cloudwatch.count_for(function, metric);
            assert_eq!(cloudwatch.fired(), alarms_for(failure), "{function}");
        }
    }
}
