//! What each call costs in DynamoDB's request units.

use anyhow::Result;

use crate::{
    contender::{Contender, cancel, succeed},
    programs::Programs,
    report::Table,
    world::{Meter, Units, World, sweep},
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
    let mut note = |step: &str, units: Units| {
        let Units { calls, table_writes, index_writes, reads, .. } = units;
        let [calls, writes, indexes, reads] =
            [calls, table_writes, index_writes, reads].map(|sum| sum as f64 / REFUNDS as f64);
        let dollars = (writes + indexes) * WRITE_DOLLARS + reads * READ_DOLLARS;
        table.row(&[&step, &calls, &writes, &indexes, &reads, &format!("${dollars:.2}")]);
    };

    let hanbeon = Contender::hanbeon(&world).with(&metered);
    let function = hanbeon.launch.start().await?;
    let sweeper = metered(world.function("Sweeper")).start().await?;
    // What a sweep uses, less what the next one does with nothing to fold.
    let fold = async || {
        sweep(&sweeper).await?;
        let units = meter.take();
        sweep(&sweeper).await?;
        anyhow::Ok(units.beyond(&meter.take()))
    };
    // A table's first sweep reconciles, and the next one to do so is a quarter of an hour later.
    fold().await?;
    let orders = hanbeon.orders(&world, &function, REFUNDS).await?;
    world.drain_outbox(&sweeper).await?;
    note("Registration, with its event", meter.take());
    note("Folding its charge", fold().await?);

    let refund_all = async || {
        for order in &orders {
            succeed(&function, &cancel(order)).await?;
        }
        world.drain_outbox(&sweeper).await?;
        world.check_refunded_once(&orders)?;
        anyhow::Ok(meter.take())
    };
    note("Refund, with its event", refund_all().await?);
    note("Folding the refund", fold().await?);
    note("Duplicate", refund_all().await?);

    let [typescript, _] = Contender::peers(&world).await?;
    let peer = metered(typescript.launch).start().await?;
    let orders = world.pay(REFUNDS)?;
    for order in &orders {
        succeed(&peer, &cancel(order)).await?;
    }
    world.check_refunded_once(&orders)?;
    note("Refund behind Powertools", meter.take());
    Ok(table)
}
