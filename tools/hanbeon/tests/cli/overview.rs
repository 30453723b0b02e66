//! What the console's first page costs the table.

use futures::{StreamExt, stream};
use hanbeon_e2e::World;
use serde_json::json;
use tempfile::TempDir;

use crate::{dev::page, stack::*};

/// Each is another merchant's order, with a refund and an incident.
async fn trade(world: &World, numbers: std::ops::Range<usize>) {
    let order = async |number| {
        let key = format!("p{number}");
        let items = json!([{"paymentItemId": 1, "amount": 1_000}]);
        world.pay(&key, 1_000);
        world.register(&key, json!({"merchantId": format!("m{number}"), "items": items})).await;
        world.cancel_items(&key, &[1]).await.is(201);
        let underpaid = format!("u{number}");
        world.register(&underpaid, json!({"items": items})).await;
        world.pay(&underpaid, 1);
        world.sync(&underpaid).await;
    };
    stream::iter(numbers).for_each_concurrent(4, order).await;
}

/// `OVERVIEW_ORDERS` sets the larger size. An order here is three movements.
#[tokio::test]
async fn the_overview_takes_under_300_store_calls_however_much_there_is() {
    let most = std::env::var("OVERVIEW_ORDERS").map_or(120, |orders| orders.parse().unwrap());
    let (world, directory) = (World::start().await, TempDir::new().unwrap());
    let line = format!("console --port 0 --url {}", world.stack.url);
    let (_console, url) = listening(&mut hanbeon(directory.path(), &line)).await;
    let calls = async || {
        world.table.take_calls();
        let text = page(&url).await;
        assert!(!text.contains("role=\"alert\""), "a panel failed: {text}");
        world.table.take_calls().len()
    };
    world.sweep().await;
    let mut folded = Vec::new();
    for orders in [0..60, 60..most] {
        let movements = 3 * orders.end;
        trade(&world, orders).await;
        let busy = calls().await;
        world.sweep_after("2m").await;
        let calls = calls().await;
        println!("{movements} movements: {busy} calls before a sweep, and {calls} after it");
        assert!(busy < 300 && calls < 300);
        folded.push(calls);
    }
    // Ranking the limits takes two calls for every hundred merchants, and an index page for 1,600.
    assert!(folded[1] <= folded[0] + 3 * most.div_ceil(100), "{folded:?}");
}
