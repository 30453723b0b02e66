//! Sweeps that run side by side, on the events that the template's schedules send.

use std::num::NonZeroU32;

use futures::future::join_all;
use hanbeon_engine::{Config, Engine, Worker};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Effect, Fault, Operation};
use serde_json::{Value, json};
use yaml_rust2::Yaml;

use crate::{
    repository::template_with,
    rig::{Rig, SWEEP_TIMEOUT, refund_of},
};

const REFUNDS: usize = 12;

/// What the schedules send each minute, with `SweepWorkers` at this number.
fn events_of(workers: usize) -> Vec<Value> {
    let conditions = ["HasTwoWorkers", "HasFourWorkers", "HasEightWorkers"];
    let conditions = &conditions[..workers.ilog2() as usize];
    let resources = &template_with(conditions)["Resources"];
    let is_made = |resource: &&Yaml| {
        resource["Condition"].as_str().is_some_and(|it| conditions.contains(&it))
    };
    let rules = resources.as_hash().unwrap().values().filter(is_made);
    let targets = rules.filter_map(|rule| rule["Properties"]["Targets"].as_vec()).flatten();
    let first = &resources["SweeperFunction"]["Properties"]["Events"]["EveryMinute"]["Properties"];
    let inputs = [first].into_iter().chain(targets).filter_map(|target| target["Input"].as_str());
    let inputs = inputs.map(|input| input.replace("${SweepWorkers}", &workers.to_string()));
    inputs.map(|input| serde_json::from_str(&input).unwrap()).collect()
}

/// Refunds that never reached PortOne, and have been due for ten minutes by the system's clock.
async fn backlog() -> (Rig, Vec<String>) {
    let ago = SignedDuration::from_mins(12);
    let rig = Rig::at(&(Timestamp::now() - ago).to_string()).await;
    rig.portone.inject(Fault::on(Operation::Cancel, Effect::Down).until_cleared());
    let keys: Vec<_> = (0..REFUNDS).map(|number| format!("p{number}")).collect();
    for key in &keys {
        rig.pay(key, 10_000);
        rig.done(&format!("POST /v1/payments/{key}/cancels"), refund_of(3_000)).await;
    }
    rig.portone.clear_faults();
    rig.portone.clear_calls();
    rig.stack.clock.advance(ago).unwrap();
    (rig, keys)
}

#[test]
fn the_template_starts_each_worker_once() {
    for of in [1, 2, 4, 8] {
        let expected: Vec<_> = (1..=of).map(|worker| json!({"worker": worker, "of": of})).collect();
        assert_eq!(events_of(of), expected);
    }
}

#[tokio::test]
async fn four_workers_finish_each_record_once_and_only_the_first_runs_the_jobs() {
    let (rig, keys) = backlog().await;
    let sweeps = events_of(4)
        .into_iter()
        .map(async |event| rig.start("sweeper").await.invoke(&event, SWEEP_TIMEOUT).await.unwrap());
    let reports = join_all(sweeps).await;

    assert!(keys.iter().all(|key| rig.refunds(key) == [3_000]));
    assert_eq!(rig.portone.sent(Operation::Cancel), REFUNDS as u64);
    let counts =
        |field: &str| reports.iter().map(|it| it[field].as_u64().unwrap()).collect::<Vec<_>>();
    assert!(counts("advanced").iter().sum::<u64>() <= REFUNDS as u64, "{reports:?}");
    assert_eq!(counts("reconciled"), [REFUNDS as u64, 0, 0, 0]);
}

#[tokio::test]
async fn the_first_worker_reports_what_a_stopped_one_leaves_overdue() {
    let (rig, keys) = backlog().await;
    // Reconciliation would finish the other worker's refunds.
    rig.portone.inject(Fault::on(Operation::ListPayments, Effect::Down).until_cleared());
    let (sweeper, events) = (rig.start("sweeper").await, events_of(2));
    let sweep = async |event| sweeper.invoke(event, SWEEP_TIMEOUT).await.unwrap();
    let refunded = || keys.iter().filter(|key| rig.refunds(key) == [3_000]).count();

    sweep(&events[0]).await;
    assert!((1..REFUNDS).contains(&refunded()));
    let again = sweep(&events[0]).await;
    assert!(again["advanced"] == 0 && again["oldestDueSeconds"].as_i64() >= Some(600), "{again}");

    sweep(&events[1]).await;
    assert_eq!(refunded(), REFUNDS);
    assert!(sweep(&events[0]).await["oldestDueSeconds"].as_i64() < Some(300));
}

#[tokio::test]
async fn workers_together_keep_under_the_ceiling() {
    const CEILING: u32 = 20;
    let (rig, keys) = backlog().await;
    let adapters = rig.another_process().await;
    let bus = adapters.event_bus().unwrap();
    let config = Config { sweep_calls_per_second: NonZeroU32::new(CEILING), ..adapters.config };
    let engine = Engine::new(adapters.ports, config);
    let (began, deadline) = (rig.now(), engine.deadline_in(SignedDuration::from_secs(51)));
    let workers = [1, 2].map(|number| Worker::new(number, 2).unwrap());
    join_all(workers.map(|worker| engine.sweep_as(worker, &*bus, deadline))).await;

    assert!(keys.iter().all(|key| rig.refunds(key) == [3_000]));
    // Each worker's first call waits for nothing. A slow machine only raises the allowance.
    let allowed = rig.now().duration_since(began).as_secs_f64() * f64::from(CEILING) + 2.0;
    let calls: u64 = rig.portone.sent_counts().values().sum();
    assert!(calls >= 2 * REFUNDS as u64 && calls as f64 <= allowed, "{calls} of {allowed}");
}

#[tokio::test]
async fn an_event_that_names_no_possible_worker_sweeps_nothing_and_says_why() {
    let rig = Rig::new().await;
    let sweeper = rig.start("sweeper").await;
    for event in [
        json!({"worker": 0, "of": 4}),
        json!({"worker": 5, "of": 4}),
        json!({"worker": 1, "of": 17}),
        json!({"worker": 2}),
        json!({"worker": "two", "of": 4}),
    ] {
        assert_eq!(sweeper.invoke(&event, SWEEP_TIMEOUT).await.unwrap()["errors"], 1, "{event}");
    }
    assert!(rig.table.take_calls().is_empty());
    assert!(sweeper.output().contains("1 <= worker <= of <= 16"));
}
