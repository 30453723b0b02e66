//! The contenders take turns, so that whatever else the machine does hurts all alike.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use hanbeon_lambda_stub::Function;

use crate::{
    contender::{Contender, cancel, succeed},
    programs::Programs,
    report::{Samples, Table, millis},
    world::World,
};

const COLD_STARTS: usize = 31;
const CALLS_A_TURN: usize = 20;
/// Not counted: V8 goes on optimising for hundreds of calls.
const WARM_UP_TURNS: usize = 50;
const TURNS: usize = 50;
const TURNS_A_RESTORE: usize = 10;

pub async fn cold(programs: &Programs, beside: &[PathBuf]) -> Result<Table> {
    let world = World::start(programs).await?;
    let behind_tls = |contender: Contender| contender.with(|it| world.store_behind_tls(it));
    let hanbeon = behind_tls(Contender::hanbeon(&world));
    let [typescript, python] = Contender::peers(&world).await?.map(behind_tls);
    let system_roots = programs.authority.system_roots + 1;
    let mut contenders = vec![
        (hanbeon.variant("as deployed", |it| world.as_deployed(it)), system_roots),
        (hanbeon.variant("only what the peers do", |it| world.with_system_roots(it)), system_roots),
        (hanbeon.variant("the same with one root", |it| it), 1),
        (typescript, programs.node_roots()? + 1),
        (python, 1),
    ];
    for build in Contender::other_builds(&world, beside).await? {
        contenders.push((build.variant("as deployed", |it| world.as_deployed(it)), system_roots));
    }
    let mut registrars = Vec::new();
    for (contender, _) in &contenders {
        let registrar = if contender.keeps_ledger { contender } else { &hanbeon };
        registrars.push(registrar.launch.start().await?);
    }
    let mut times = vec![Samples::default(); contenders.len()];
    for _ in 0..COLD_STARTS {
        for (((contender, _), registrar), times) in
            contenders.iter().zip(&registrars).zip(&mut times)
        {
            let orders = contender.orders(&world, registrar, 1).await?;
            let began = Instant::now();
            let function = contender.launch.start().await?;
            succeed(&function, &cancel(&orders[0])).await?;
            times.0.push(began.elapsed());
            function.kill().await;
            world.check_refunded_once(&orders)?;
        }
    }

    let title = format!("From process start to a first cancel's response, {COLD_STARTS} times");
    let mut table = Table::new(title, &["", "Roots", "Median", "p90", "Against Hanbeon"]);
    for ((contender, roots), own) in contenders.iter().zip(&times) {
        let (median, p90) = (millis(own.median()), millis(own.percentile(90)));
        table.row(&[&contender.name, roots, &median, &p90, &own.against(&times[0])]);
    }
    Ok(table)
}

#[derive(Clone, Default)]
struct Calls {
    times: Samples,
    /// The function's own share of a call, as the mean of each turn.
    cpu: Samples,
}

impl Calls {
    async fn take_turn(&mut self, function: &Function, orders: &[String]) -> Result<()> {
        let cpu_before = function.cpu_time()?;
        for event in orders.iter().map(|order| cancel(order)) {
            let began = Instant::now();
            succeed(function, &event).await?;
            self.times.0.push(began.elapsed());
        }
        // Linux adds a thread's time up when it next sleeps.
        tokio::time::sleep(Duration::from_millis(1)).await;
        self.cpu.0.push(function.cpu_time()?.saturating_sub(cpu_before) / orders.len() as u32);
        Ok(())
    }
}

pub async fn warm(programs: &Programs, beside: &[PathBuf]) -> Result<Table> {
    let world = World::start(programs).await?;
    let [typescript, python] = Contender::peers(&world).await?;
    let cached = typescript.variant("local cache on", |it| it.env("LOCAL_CACHE", "true"));
    let mut contenders = vec![Contender::hanbeon(&world), typescript, python, cached];
    contenders.extend(Contender::other_builds(&world, beside).await?);
    let mut running = Vec::new();
    for contender in &contenders {
        running.push(contender.launch.start().await?);
    }
    let mut calls = Vec::new();
    for turns in [WARM_UP_TURNS, TURNS] {
        calls = vec![<[Calls; 2]>::default(); contenders.len()];
        for turn in 0..turns {
            if turn % TURNS_A_RESTORE == 0 {
                world.store.forget_tokens()?;
            }
            for ((contender, function), kinds) in contenders.iter().zip(&running).zip(&mut calls) {
                let orders = contender.orders(&world, function, CALLS_A_TURN).await?;
                // The first cancels, and then their duplicates.
                for kind in kinds {
                    kind.take_turn(function, &orders).await?;
                    world.check_refunded_once(&orders)?;
                }
            }
        }
    }

    let title = format!("Warm calls, {} of each", TURNS * CALLS_A_TURN);
    let columns = ["", "", "Median", "p99", "Function's own CPU", "Against Hanbeon"];
    let mut table = Table::new(title, &columns);
    for (kind, label) in ["First cancel", "Duplicate"].into_iter().enumerate() {
        for (contender, own) in contenders.iter().zip(&calls) {
            let Calls { times, cpu } = &own[kind];
            let [median, p99, cpu] =
                [times.median(), times.percentile(99), cpu.median()].map(millis);
            let ratio = times.against(&calls[0][kind].times);
            table.row(&[&label, &contender.name, &median, &p99, &cpu, &ratio]);
        }
    }
    Ok(table)
}
