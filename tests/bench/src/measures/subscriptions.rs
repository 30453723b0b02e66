//! What a subscription costs as it grows old, and what the nightly audit asks of PortOne.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use portone_sim::Operation;
use serde_json::json;

use crate::{
    programs::Programs,
    report::{Table, kilobytes},
    world::{World, customers},
};

const RENEWALS: [usize; 2] = [12, 120];
/// A renewal is booked for some time in the hour after its period's end.
const RENEWAL_IS_DUE_AFTER: SignedDuration = SignedDuration::from_mins(65);
const SUBSCRIPTIONS: [usize; 2] = [20, 300];
const DAY: SignedDuration = SignedDuration::from_hours(24);

pub async fn age(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let (stack, meter) = world.metered_stack().await?;
    let ids = customers(0..1);
    stack.subscribe(&ids).await?;
    let path = format!("/v1/subscriptions/{}", ids[0]);

    let columns = ["After renewals", "To show it", "To settle and rebook the last"];
    let mut table = Table::new("Bytes read for one subscription", &columns);
    let mut view = stack.get(&path).await?;
    for renewals in 1..=RENEWALS[1] {
        let end: Timestamp = view["currentPeriodEnd"].as_str().context("no period")?.parse()?;
        stack.jump_to(end + RENEWAL_IS_DUE_AFTER).await?;
        meter.take();
        view = stack.post(&format!("{path}/sync"), json!({})).await?;
        let to_renew = meter.take().bytes_read;
        if RENEWALS.contains(&renewals) {
            world.check_renewed(&ids, renewals)?;
            stack.get(&path).await?;
            table.row(&[&renewals, &kilobytes(meter.take().bytes_read), &kilobytes(to_renew)]);
        }
    }
    Ok(table)
}

pub async fn audit(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let stack = world.stack().await?;
    let columns = ["Healthy subscriptions", "Calls to PortOne", "Subscriptions a call"];
    let mut table = Table::new("The nightly audit", &columns);
    let mut made = 0;
    for count in SUBSCRIPTIONS {
        stack.subscribe(&customers(made..count)).await?;
        made = count;
        world.discard_outbox().await?;
        stack.jump_to(world.now() + DAY).await?;
        world.portone.clear_calls();
        let audited = stack.sweep().await?;
        ensure!(audited == count as u64, "{audited} of {count} subscriptions were audited");
        world.check_renewed(&customers(0..count), 0)?;

        // The list of payments is reconciliation's.
        let calls = world.portone.sent_counts().into_values().sum::<u64>()
            - world.portone.sent(Operation::ListPayments);
        table.row(&[&count, &calls, &format!("{:.1}", count as f64 / calls as f64)]);
    }
    Ok(table)
}
