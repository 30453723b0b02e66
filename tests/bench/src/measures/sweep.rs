//! The backlog after an outage at PortOne: each record needs a lookup, a resend and an event.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use portone_sim::{Effect, Fault, Operation};

use crate::{
    contender::{Contender, cancel},
    programs::Programs,
    report::{Table, megabytes, millis, per_second},
    world::{World, sweep},
};

const BACKLOGS: [usize; 2] = [1_000, 10_000];
const GATEWAY_MILLIS: u32 = 200;
const MOST_SWEEPS: usize = 10;

pub async fn measure(programs: &Programs) -> Result<Table> {
    let title = format!("Sweeping open refunds, at {GATEWAY_MILLIS} ms a gateway call");
    let columns = [
        "Due records",
        "Invocations",
        "Time",
        "Records a second",
        "Own CPU a record",
        "Peak memory",
    ];
    let mut table = Table::new(title, &columns);
    for backlog in BACKLOGS {
        let world = World::start(programs).await?;
        let orders = pile_up(&world, backlog).await?;
        world
            .portone
            .inject(Fault::on_any(Effect::DelayReply { ms: GATEWAY_MILLIS }).until_cleared());

        let sweeper = world.as_deployed(world.function("Sweeper")).start().await?;
        let (mut time, mut sweeps, mut is_cut_short) = (Duration::ZERO, 0, false);
        // Records in hand at a deadline are put off for seconds, which a schedule's pause covers.
        while world.wait_until_due().await? > 0 || is_cut_short {
            ensure!(sweeps < MOST_SWEEPS, "{MOST_SWEEPS} sweeps did not finish {backlog} records");
            world.store.forget_tokens()?;
            let began = Instant::now();
            is_cut_short = sweep(&sweeper).await?["cutShort"] == true;
            (time, sweeps) = (time + began.elapsed(), sweeps + 1);
        }
        world.check_refunded_once(&orders)?;

        let (rate, peak) = (per_second(backlog, time), megabytes(sweeper.peak_memory_bytes()?));
        let cpu = millis(sweeper.cpu_time()? / backlog as u32);
        table.row(&[&backlog, &sweeps, &format!("{time:.1?}"), &rate, &cpu, &peak]);
    }
    Ok(table)
}

async fn pile_up(world: &World<'_>, backlog: usize) -> Result<Vec<String>> {
    let hanbeon = Contender::hanbeon(world);
    let (function, sweeper) =
        (hanbeon.launch.start().await?, world.function("Sweeper").start().await?);
    // A table's first sweep reconciles, and the next one to do so is a quarter of an hour later.
    sweep(&sweeper).await?;
    let orders = hanbeon.orders(world, &function, backlog).await?;
    world.drain_outbox(&sweeper).await?;
    world.store.forget_tokens()?;

    world.portone.inject(Fault::on(Operation::Cancel, Effect::Down).until_cleared());
    for order in &orders {
        let reply = function.call(&cancel(order)).await?;
        ensure!(reply.status == 202, "HTTP {} during the outage: {}", reply.status, reply.body);
    }
    world.portone.clear_faults();
    ensure!(world.wait_until_due().await? == backlog, "not every refund is open");
    Ok(orders)
}
