//! A backlog of renewals that PortOne has charged, and whose webhooks were all lost. Each needs a
//! lookup, to be settled, and a booking of the next.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Effect, Fault, Operation, PortOne};
use serde_json::json;

use crate::{
    programs::Programs,
    report::{Table, millis, per_second},
    world::{World, customers, sweep, sweep_on},
};

const RENEWALS: usize = 640;
const GATEWAY_MILLIS: u32 = 200;
/// More than any month, and less than any two.
const SIGNED_UP_AGO: SignedDuration = SignedDuration::from_hours(32 * 24);

/// A machine with few cores cannot give each worker one, as Lambda does. With a ceiling that grows
/// with the workers, what is measured is whether they get in each other's way.
const CASES: [Case; 6] = [
    Case { workers: 1, ceiling: Some(50) },
    Case { workers: 2, ceiling: Some(100) },
    Case { workers: 4, ceiling: Some(200) },
    Case { workers: 4, ceiling: Some(100) },
    Case { workers: 1, ceiling: None },
    Case { workers: 4, ceiling: None },
];

struct Case {
    workers: usize,
    /// Calls a second, for all workers together.
    ceiling: Option<u32>,
}

pub async fn measure(programs: &Programs) -> Result<Table> {
    let title = format!("{RENEWALS} renewals, at {GATEWAY_MILLIS} ms a gateway call");
    let columns = [
        "Workers",
        "Ceiling",
        "Renewals a second",
        "Calls a renewal",
        "Most calls in a second",
        "Own CPU a renewal",
    ];
    let mut table = Table::new(title, &columns);
    let (world, ids) = (World::start(programs).await?, customers(0..RENEWALS));
    pile_up(&world, &ids).await?;
    let (rows, books) = (world.store.back_up()?, world.portone.read(PortOne::clone));
    world.portone.inject(Fault::on_any(Effect::DelayReply { ms: GATEWAY_MILLIS }).until_cleared());

    for Case { workers, ceiling } in CASES {
        world.store.restore(&rows)?;
        world.portone.with(|present| *present = books.clone());
        world.portone.clear_calls();
        let ceiling = ceiling.map(|calls| calls.to_string());
        let launch = world.as_deployed(world.function("Sweeper"));
        let launch = launch.env("SWEEP_CALLS_PER_SECOND", ceiling.clone().unwrap_or_default());
        let sweepers = try_join_all((0..workers).map(|_| launch.start())).await?;

        let began = world.now();
        let sweeps = sweepers.iter().zip(1..).map(async |(sweeper, worker)| {
            sweep_on(sweeper, &json!({"worker": worker, "of": workers})).await
        });
        try_join_all(sweeps).await?;
        world.check_renewed(&ids, 1)?;

        let calls: Vec<_> = world.portone.read(|it| it.calls().map(|call| call.at).collect());
        let last_booking = world.portone.read(|it| {
            it.calls().rfind(|call| call.operation == Operation::CreateSchedule).map(|it| it.at)
        });
        let time = last_booking.context("nothing was booked")?.duration_since(began);
        let cpu = sweepers.iter().map(|it| it.cpu_time()).sum::<Result<Duration, _>>()?;
        table.row(&[
            &workers,
            &ceiling.as_deref().unwrap_or("none"),
            &per_second(RENEWALS, time.unsigned_abs()),
            &format!("{:.2}", calls.len() as f64 / RENEWALS as f64),
            &most_in_a_second(&calls),
            &millis(cpu / RENEWALS as u32),
        ]);
    }
    Ok(table)
}

async fn pile_up(world: &World<'_>, ids: &[String]) -> Result<()> {
    world.move_clock(-SIGNED_UP_AGO.as_secs());
    // A table's first sweep reconciles, and the next one to do so is a quarter of an hour later.
    sweep(&world.function("Sweeper").start().await?).await?;
    world.stack().await?.subscribe(ids).await?;
    world.discard_outbox().await?;
    world.move_clock(SIGNED_UP_AGO.as_secs());
    Ok(())
}

/// `times` are in order.
fn most_in_a_second(times: &[Timestamp]) -> usize {
    let within_a_second = |(first, &time): (usize, &Timestamp)| {
        times[first..].partition_point(|&later| later < time + SignedDuration::from_secs(1))
    };
    times.iter().enumerate().map(within_a_second).max().unwrap_or(0)
}
