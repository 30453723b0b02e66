//! The function dies once PortOne has refunded and before it hears so. The caller tries again at
//! once, and again when every lease has run out.

use std::time::Duration;

use anyhow::{Result, bail};
use portone_sim::{Effect, Fault, Operation};

use crate::{
    contender::{Contender, cancel},
    programs::Programs,
    report::Table,
    world::{World, sweep},
};

const TRIES: usize = 100;
/// Past the killed invocation's deadline, which is when Powertools lets another take over.
const TAKE_OVER: Duration = Duration::from_secs(30);

pub async fn measure(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let mut contenders = vec![Contender::hanbeon(&world)];
    for peer in Contender::peers(&world).await? {
        contenders.push(peer.variant("no key", |it| it.env("SEND_IDEMPOTENCY_KEY", "false")));
        contenders.push(peer.variant("with an `Idempotency-Key`", |it| it));
    }

    let mut survivors = Vec::new();
    for contender in &contenders {
        let survivor = contender.launch.start().await?;
        let orders = contender.orders(&world, &survivor, TRIES).await?;
        for order in &orders {
            kill_past_gateway(&world, contender, order).await?;
            // Powertools reports an error here, and Hanbeon answers 202.
            survivor.call(&cancel(order)).await.ok();
        }
        survivors.push((survivor, orders));
    }
    tokio::time::sleep(TAKE_OVER).await;
    world.wait_until_due().await?;
    sweep(&world.function("Sweeper").start().await?).await?;

    let title = format!("`kill -9` past the gateway call, {TRIES} times");
    let mut table = Table::new(title, &["", "Refunds repeated", "Answered as done in the end"]);
    for (contender, (survivor, orders)) in contenders.iter().zip(&survivors) {
        let mut done = 0;
        for order in orders {
            done += usize::from(survivor.call(&cancel(order)).await?.status == 200);
        }
        let repeated = world.refunds(orders).into_iter().filter(|&count| count > 1).count();
        table.row(&[&contender.name, &repeated, &done]);
    }
    Ok(table)
}

async fn kill_past_gateway(world: &World<'_>, contender: &Contender, order: &String) -> Result<()> {
    world.portone.inject(Fault::on(Operation::Cancel, Effect::HoldReply).payment(order));
    let (function, event) = (contender.launch.start().await?, cancel(order));
    tokio::select! {
        reply = function.call(&event) => bail!("{} ended too soon: {reply:?}", contender.name),
        () = world.portone.wait_until_held(1) => function.kill().await,
    }
    world.portone.release().await;
    world.check_refunded_once(std::slice::from_ref(order))
}
