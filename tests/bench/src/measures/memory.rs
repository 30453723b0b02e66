//! Peak resident memory after real work. Hanbeon's functions run as deployed; the peers have only
//! the store behind TLS.

use anyhow::Result;
use hanbeon_lambda_stub::{Function, HttpEvent};

use crate::{
    contender::{Contender, cancel, succeed},
    programs::Programs,
    report::{Table, megabytes},
    world::{World, customers, plan, sweep},
};

const RECORDS: usize = 300;
const PAGE_READS: usize = 10;
const PAGES: [&str; 4] = ["payments", "subscriptions", "movements", "work"];

pub async fn measure(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let mut table = Table::new("Peak memory", &["", "After", "Peak"]);
    let mut note = |name: &str, work: String, function: &Function| -> Result<()> {
        table.row(&[&name, &work, &megabytes(function.peak_memory_bytes()?)]);
        Ok(())
    };
    let start = async |name| world.as_deployed(world.function(name)).start().await;

    let hanbeon = Contender::hanbeon(&world).with(|it| world.as_deployed(it));
    let peers = Contender::peers(&world).await?.map(|it| it.with(|it| world.store_behind_tls(it)));
    for contender in peers.into_iter().chain([hanbeon]) {
        let function = contender.launch.start().await?;
        let orders = contender.orders(&world, &function, RECORDS).await?;
        for order in orders.iter().chain(&orders) {
            succeed(&function, &cancel(order)).await?;
        }
        world.check_refunded_once(&orders)?;
        note(&contender.name, format!("{RECORDS} cancels and their duplicates"), &function)?;
    }

    let subscription = start("Subscription").await?;
    sign_up(&world, &subscription).await?;
    note("`subscription`", format!("{RECORDS} sign-ups"), &subscription)?;

    let webhook = start("Webhook").await?;
    let deliveries = world.portone.with(|books| books.take_due_webhooks(books.now()));
    for delivery in &deliveries {
        let event = HttpEvent::function_url("POST", "/").body(delivery.body.as_str());
        let event = delivery.headers.iter().fold(event, |it, (name, value)| it.header(name, value));
        succeed(&webhook, &event).await?;
    }
    note("`webhook`", format!("{} webhooks", deliveries.len()), &webhook)?;

    let admin = start("Admin").await?;
    for page in PAGES.repeat(PAGE_READS) {
        succeed(&admin, &HttpEvent::api("GET", &format!("/v1/{page}?limit=100"))).await?;
    }
    succeed(&admin, &HttpEvent::api("GET", "/v1/reports/daily")).await?;
    let work = format!("{} pages of up to 100, and the day's report", PAGES.len() * PAGE_READS);
    note("`admin`", work, &admin)?;

    let sweeper = start("Sweeper").await?;
    let report = sweep(&sweeper).await?;
    let (reconciled, delivered) = (&report["reconciled"], &report["delivered"]);
    note("`sweeper`", format!("{reconciled} payments reconciled, {delivered} messages"), &sweeper)?;
    Ok(table)
}

async fn sign_up(world: &World<'_>, function: &Function) -> Result<()> {
    succeed(function, &HttpEvent::api("PUT", "/v1/plans/pro").json(&plan())).await?;
    for id in customers(0..RECORDS) {
        let event = HttpEvent::api("PUT", &format!("/v1/subscriptions/{id}"));
        succeed(function, &event.json(&world.sign_up(&id)?)).await?;
    }
    Ok(())
}
