//! What each call costs in DynamoDB's request units.

use anyhow::Result;

use crate::{
    contender::{Contender, cancel, succeed},
    programs::Programs,
    report::Table,
    world::{Meter, Units, World},
};

const REFUNDS: usize = 100;
/// On demand in us-east-1, for a million units.
const WRITE_DOLLARS: f64 = 0.625;
const READ_DOLLARS: f64 = 0.125;

pub async fn measure(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let (meter, proxy) = Meter::new(world.store.clone());
    let metered = world.store_behind(proxy).await?;
    let columns = ["", "Calls", "Table writes", "Index writes", "Reads", "A million"];
    let mut table = Table::new("DynamoDB request units for one", &columns);
    let mut note = |step: &str| {
        let Units { calls, table_writes, index_writes, reads, .. } = meter.take();
        let [calls, writes, indexes, reads] =
            [calls, table_writes, index_writes, reads].map(|sum| sum as f64 / REFUNDS as f64);
        let dollars = (writes + indexes) * WRITE_DOLLARS + reads * READ_DOLLARS;
        table.row(&[&step, &calls, &writes, &indexes, &reads, &format!("${dollars:.2}")]);
    };

    let hanbeon = Contender::hanbeon(&world).with(&metered);
    let function = hanbeon.launch.start().await?;
    let sweeper = metered(world.function("Sweeper")).start().await?;
    let orders = hanbeon.orders(&world, &function, REFUNDS).await?;
    world.drain_outbox(&sweeper).await?;
    note("Registration, with its event");
    for step in ["Refund, with its event", "Duplicate"] {
        for order in &orders {
            succeed(&function, &cancel(order)).await?;
        }
        world.drain_outbox(&sweeper).await?;
        world.check_refunded_once(&orders)?;
        note(step);
    }

    let [typescript, _] = Contender::peers(&world).await?;
    let peer = metered(typescript.launch).start().await?;
    let orders = world.pay(REFUNDS)?;
    for order in &orders {
        succeed(&peer, &cancel(order)).await?;
    }
    world.check_refunded_once(&orders)?;
    note("Refund behind Powertools");
    Ok(table)
}
