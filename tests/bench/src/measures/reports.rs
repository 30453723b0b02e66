//! What reports, lists and the console's first page ask of the store, as the day fills up.

use std::cell::Cell;

use anyhow::{Result, ensure};
use futures::future::{try_join, try_join3};
use hanbeon_lambda_stub::{Function, HttpEvent};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    contender::{cancel, register, succeed},
    programs::Programs,
    report::{Table, kilobytes},
    world::{LocalStack, Meter, World, sweep},
};

const MERCHANTS: usize = 100;
/// The small merchant's, which are the day's first.
const SMALL_MOVEMENTS: usize = 4;
const REFUNDS_OF_ONE_PAYMENT: usize = 100;
/// Four orders and one refund make five movements.
const ORDERS_A_REFUND: usize = 4;
const ORDERS_A_RESTORE: usize = 400;
const PAGE: usize = 10;
const REPORT: &str = "/v1/reports/daily";

pub async fn measure(programs: &Programs, sizes: &[usize]) -> Result<Table> {
    let world = World::start(programs).await?;
    let (function, sweeper) =
        try_join(world.function("Cancel").start(), world.function("Sweeper").start()).await?;
    // A table's first sweep reconciles, and the next one to do so is a quarter of an hour later.
    sweep(&sweeper).await?;
    start_the_day(&world, &function).await?;

    let columns = ["Movements today", "", "Store calls", "Bytes read"];
    let mut table = Table::new("Reading a day of 100 merchants", &columns);
    for &movements in sizes {
        fill(&world, &function, movements).await?;
        world.discard_outbox().await?;
        while sweep(&sweeper).await?["cutShort"] == true {}
        // Started afresh, so that the console has nothing in its cache.
        let (stack, meter) = world.metered_stack().await?;
        count_reads(&world, &stack, &meter, &mut table).await?;
    }
    Ok(table)
}

async fn count_reads(
    world: &World<'_>,
    stack: &LocalStack<'_>,
    meter: &Meter,
    table: &mut Table,
) -> Result<()> {
    let (charges, refunds) = movements_at_portone(world);
    let mut note = |what: &str, outcome: Result<()>| {
        let units = meter.take();
        // A read that runs out of time has a cost too.
        let what = outcome.map_or_else(|why| format!("{what} (failed: {why})"), |()| what.into());
        table.row(&[&(charges + refunds), &what, &units.calls, &kilobytes(units.bytes_read)]);
    };
    meter.take();
    let report = stack.get(REPORT).await.and_then(|report| {
        ensure!(counts_in(&report) == (charges, refunds), "it is wrong: {report}");
        Ok(())
    });
    note("The daily report", report);
    let overview = stack.text(Method::GET, "/console", None).await.and_then(|page| {
        ensure!(!page.contains(r#"class="notice bad""#), "a panel shows an error");
        Ok(())
    });
    note("The console's overview", overview);
    note("A page of 10 movements", read_page(stack, "", PAGE).await);
    let small = read_page(stack, "&merchantId=small", SMALL_MOVEMENTS).await;
    note("All 4 movements of a small merchant", small);
    Ok(())
}

/// Follows the cursor until the page is full or the list ends, since a page may come short.
async fn read_page(stack: &LocalStack<'_>, filter: &str, expected: usize) -> Result<()> {
    let (mut rows, mut cursor) = (0, String::new());
    while rows < PAGE {
        let page = stack.get(&format!("/v1/movements?limit={PAGE}{filter}{cursor}")).await?;
        rows += page["items"].as_array().map_or(0, Vec::len);
        let Some(next) = page["nextCursor"].as_str() else { break };
        cursor = format!("&cursor={next}");
    }
    ensure!(rows.min(PAGE) == expected, "it has {rows} rows");
    Ok(())
}

/// The small merchant's orders, and one payment with many refunds.
async fn start_the_day(world: &World<'_>, function: &Function) -> Result<()> {
    for order in world.pay(SMALL_MOVEMENTS)? {
        succeed(function, &register(&order, "small")).await?;
    }
    let order = world.pay(1)?.remove(0);
    succeed(function, &register(&order, "m1")).await?;
    for key in 0..REFUNDS_OF_ONE_PAYMENT {
        let refund = HttpEvent::api("POST", &format!("/v1/payments/{order}/cancels"));
        let refund = refund.header("idempotency-key", &format!("refund-{key}"));
        succeed(function, &refund.json(&json!({"amount": key + 1, "reason": "Goodwill"}))).await?;
    }
    Ok(())
}

async fn fill(world: &World<'_>, function: &Function, movements: usize) -> Result<()> {
    let (charges, refunds) = movements_at_portone(world);
    let missing = movements.saturating_sub(charges + refunds);
    let orders = world.pay(missing / (ORDERS_A_REFUND + 1) * ORDERS_A_REFUND)?;
    for (number, order) in orders.iter().enumerate() {
        if number % ORDERS_A_RESTORE == 0 {
            world.store.forget_tokens()?;
        }
        succeed(function, &register(order, &format!("m{}", number % (MERCHANTS - 1)))).await?;
        if number % ORDERS_A_REFUND == 0 {
            succeed(function, &cancel(order)).await?;
        }
    }
    Ok(())
}

/// Reports are read while every payment of the day is refunded and the sweeper runs.
pub async fn while_refunds_run(programs: &Programs) -> Result<Table> {
    const ORDERS: usize = 600;
    let world = World::start(programs).await?;
    let (function, sweeper) =
        try_join(world.function("Cancel").start(), world.function("Sweeper").start()).await?;
    sweep(&sweeper).await?;
    let orders = world.pay(ORDERS)?;
    for order in &orders {
        succeed(&function, &register(order, "m1")).await?;
    }
    world.discard_outbox().await?;

    let (stack, answered) = (world.stack().await?, Cell::new(0));
    let refunding = async {
        for order in &orders {
            succeed(&function, &cancel(order)).await?;
            answered.set(answered.get() + 1);
        }
        anyhow::Ok(())
    };
    let sweeping = async {
        while answered.get() < ORDERS {
            sweep(&sweeper).await?;
        }
        anyhow::Ok(())
    };
    let (mut read, mut wrong) = (0, 0);
    let reading = async {
        while answered.get() < ORDERS {
            let answered_before = answered.get();
            let (charges, refunds) = counts_in(&stack.get(REPORT).await?);
            let possible = answered_before..=movements_at_portone(&world).1;
            read += 1;
            wrong += usize::from(charges != ORDERS || !possible.contains(&refunds));
        }
        anyhow::Ok(())
    };
    try_join3(refunding, sweeping, reading).await?;
    world.check_refunded_once(&orders)?;

    let title = format!("The daily report while {ORDERS} payments are refunded");
    let mut table = Table::new(title, &["Reports", "That miss or repeat a movement"]);
    table.row(&[&read, &wrong]);
    Ok(table)
}

/// How many charges, and how many refunds.
fn movements_at_portone(world: &World) -> (usize, usize) {
    world.portone.read(|books| {
        (books.payments().count(), books.payments().map(|it| it.refunds().count()).sum())
    })
}

fn counts_in(report: &Value) -> (usize, usize) {
    let count = |field| report["currencies"][0][field].as_u64().unwrap_or_default() as usize;
    (count("chargeCount"), count("refundCount"))
}
