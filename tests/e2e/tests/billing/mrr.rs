//! Monthly recurring revenue, which the journal keeps.

use fastrand::Rng;
use hanbeon_e2e::{TableFault, Trouble, World, assert_has};
use jiff::ToSpan;
use portone_sim::Declines;
use serde_json::{Value, json};

use crate::{
    shop::{Shop, day_in_seoul, days, text, with},
    subscriber::Subscriber,
};

const FLOWS: [&str; 4] = ["newMrr", "expansionMrr", "contractionMrr", "churnedMrr"];

pub async fn report(world: &World, month: &str) -> Value {
    let reply = world.get(&format!("/v1/reports/subscriptions?month={month}")).await.is(200);
    reply["currencies"].clone()
}

pub fn won(mrr: i64, flows: [i64; 4], active: usize) -> Value {
    let mut totals = json!({"currency": "KRW", "mrr": mrr, "activeCount": active});
    FLOWS.into_iter().zip(flows).for_each(|(name, amount)| totals[name] = amount.into());
    totals
}

#[tokio::test]
async fn each_change_counts_in_its_month_as_its_kind() {
    let shop = Shop::open().await;
    shop.put("/v1/coupons/half", json!({"percentOff": 50, "periods": 1})).await.is(201);
    let (seats, yearly, trial) = (shop.customer("seats"), shop.customer("y"), shop.customer("t"));
    let terms = json!({"quantity": 3, "couponId": "half"});
    seats.sign_up(with(&seats.form("basic"), terms)).await.is(201);
    yearly.sign_up(yearly.form("yearly")).await.is(201);
    trial.sign_up(with(&trial.form("pro"), json!({"trialDays": 35}))).await.is(201);
    let declined = shop.customer("declined");
    declined.declines(Declines::Always);
    declined.sign_up(declined.form("pro")).await.is(402);
    shop.subscribe("abroad", "dollar").await;
    let dollars = json!({"currency": "USD", "mrr": 999, "activeCount": 1});
    let january = json!([won(14_850 + 8_250, [23_100, 0, 0, 0], 2), dollars]);
    assert_has(&report(&shop, "2028-01").await, january.clone());

    // The coupon runs out, a seat goes, and a trial that is not paid for counts while it is retried.
    seats.pass_renewal().await;
    seats.post("change-plan", json!({"quantity": 2, "when": "NOW"})).await.is(200);
    trial.declines(Declines::Always);
    assert_eq!(trial.pass_renewal().await["status"], "PAST_DUE");
    yearly.cancel("NOW").await.is(200);

    let february = json!([won(19_800 + 19_900, [19_900, 14_850, 9_900, 8_250], 2), dollars]);
    for _ in 0..2 {
        assert_has(&report(&shop, "2028-01").await, january.clone());
        let present = json!({"month": "2028-02", "currencies": february});
        shop.get("/v1/reports/subscriptions").await.has(present);
        shop.sweep().await;
    }
    assert_eq!(report(&shop, "2027-12").await, json!([]));
}

#[tokio::test]
async fn a_pause_and_an_end_are_churn_and_coming_back_is_new_even_in_another_currency() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.post("pause", json!({})).await.is(200);
    assert_eq!(customer.pass_renewal().await["status"], "PAUSED");
    assert_eq!(report(&shop, "2028-02").await, json!([won(0, [0, 0, 0, 9_900], 0)]));

    shop.run_for(days(31)).await;
    customer.post("resume", json!({})).await.is(200);
    let ended = customer.cancel("NOW").await.is(200);
    let again = with(&customer.form("dollar"), json!({"expectedVersion": ended["version"]}));
    customer.post("restart", again).await.is(200);

    let dollars = json!({"currency": "USD", "mrr": 999, "newMrr": 999, "activeCount": 1});
    assert_has(&report(&shop, "2028-03").await, json!([won(0, [9_900, 0, 0, 9_900], 0), dollars]));
    assert_eq!(shop.list("/v1/customers/s1/subscriptions").await.len(), 1);
}

#[tokio::test]
async fn an_import_counts_from_the_day_that_it_was_made() {
    let shop = Shop::open().await;
    let (customer, start) = (shop.customer("s1"), "2027-12-15T03:00:00Z");
    let term = json!({
        "status": "ACTIVE", "anchor": start,
        "currentPeriodStart": start, "currentPeriodEnd": "2028-01-15T03:00:00Z",
    });
    customer.post("import", with(&customer.form("basic"), term)).await.is(201);

    assert_eq!(report(&shop, "2027-12").await, json!([]));
    assert_eq!(report(&shop, "2028-01").await, json!([won(9_900, [9_900, 0, 0, 0], 1)]));
}

#[tokio::test]
async fn a_month_that_is_not_one_or_has_not_begun_is_refused() {
    let shop = Shop::open().await;
    for month in ["2028", "2028-13", "2028-01-01", "January", "2028-02"] {
        let reply = shop.get(&format!("/v1/reports/subscriptions?month={month}")).await;
        reply.is_problem(400, "INVALID_REQUEST").mentions(&["month"]);
    }
}

#[tokio::test]
async fn a_fold_that_stops_at_any_write_counts_no_change_twice() {
    let pending = ("BatchWrite", "JOURNAL#");
    for (operation, key) in [("BatchWrite", "\"MRR#"), ("PutItem", "MONTH#"), pending] {
        let shop = Shop::open().await;
        shop.subscribe("s1", "basic").await;
        let fault = TableFault::on(Trouble::Refuse, move |it| it.operation.starts_with(operation));
        shop.table.inject(fault.touching(key).until_cleared());

        for errors in [1, 0] {
            assert_eq!(shop.sweep().await.errors, errors, "{key}");
            assert_eq!(report(&shop, "2028-01").await, json!([won(9_900, [9_900, 0, 0, 0], 1)]));
            shop.table.clear_faults();
        }
        assert!(shop.table.rows("JOURNAL#").await.iter().all(|row| row.text("sk") == "HEAD"));
    }
}

#[tokio::test]
async fn a_report_reads_as_much_for_twenty_subscriptions_as_for_one() {
    let (shop, mut calls) = (Shop::open().await, Vec::new());
    for ids in [0..1, 1..20] {
        for id in ids.clone() {
            shop.subscribe(&format!("s{id}"), "basic").await;
        }
        shop.sweep().await;
        shop.table.take_calls();
        assert_eq!(report(&shop, "2028-01").await[0]["activeCount"], ids.end);
        calls.push(shop.table.take_calls().len());
    }
    assert_eq!(calls[0], calls[1]);
}

/// Worked out from what the API shows of each subscription, and not from the journal.
async fn mrr_and_count(shop: &Shop) -> (i64, usize) {
    let mut counted = shop.list("/v1/subscriptions").await;
    counted.retain(|it| matches!(text(&it["status"]), "ACTIVE" | "PAST_DUE"));
    let monthly = |it: &Value| {
        let price = it["amount"].as_i64().unwrap();
        let net = if it["couponId"].is_null() { price } else { price - price * 15 / 100 };
        if it["planId"] == "yearly" { net / 12 } else { net }
    };
    (counted.iter().map(monthly).sum(), counted.len())
}

/// A request that the subscription's state refuses is part of the year too.
async fn do_anything(rng: &mut Rng, customer: &Subscriber<'_>) {
    let plan = rng.choice(["basic", "pro", "yearly"]).unwrap();
    let (quantity, when) = (rng.u32(1..=7), rng.choice(["NOW", "PERIOD_END"]).unwrap());
    let view = customer.shop.get(&customer.path()).await;
    let reply = match (view["status"].as_str(), rng.u8(0..10)) {
        (None, _) => {
            let terms = json!({
                "quantity": quantity,
                "couponId": rng.bool().then_some("loyal"),
                "trialDays": rng.choice([0, 0, 14]),
            });
            customer.sign_up(with(&customer.form(plan), terms)).await
        }
        (Some("CANCELLED" | "INCOMPLETE"), _) => {
            let terms = json!({"quantity": quantity, "expectedVersion": view["version"]});
            customer.post("restart", with(&customer.form(plan), terms)).await
        }
        (Some("PAUSED"), 4..) => customer.post("resume", json!({})).await,
        (_, 4 | 5) => customer.post("pause", json!({})).await,
        (_, 0) => customer.cancel(when).await,
        (_, 1) => return customer.declines(Declines::Always),
        (_, 2 | 3) => return customer.declines(Declines::Never),
        _ => {
            let change = json!({"planId": plan, "quantity": quantity, "when": when});
            customer.post("change-plan", change).await
        }
    };
    assert!(matches!(reply.status, 200..=202 | 402 | 409), "{}", reply.json);
}

#[tokio::test]
async fn each_month_of_a_year_is_the_last_one_and_its_changes() {
    let (shop, rng) = (Shop::open().await, &mut Rng::with_seed(7));
    shop.put("/v1/coupons/loyal", json!({"percentOff": 15})).await.is(201);
    let customers = Vec::from_iter((0..10).map(|id| shop.customer(&format!("s{id}"))));
    let (mut closed, mut last, mut sums) = (Vec::new(), 0, [0; 4]);
    for first_day in day_in_seoul(shop.now()).series(1.month()).take(12) {
        let month = first_day.strftime("%Y-%m").to_string();
        while day_in_seoul(shop.now()).first_of_month() == first_day {
            shop.sweep().await;
            for _ in 0..4 {
                let customer = rng.choice(&customers).unwrap();
                do_anything(rng, customer).await;
            }
            shop.jump_to(shop.now() + days(10));
        }
        let totals = report(&shop, &month).await[0].clone();
        let flows = FLOWS.map(|name| totals[name].as_i64().unwrap());
        let (mrr, count) = mrr_and_count(&shop).await;
        assert_eq!(totals, won(mrr, flows, count), "{month}");
        assert_eq!(last + flows[0] + flows[1] - flows[2] - flows[3], mrr, "{month}");
        sums.iter_mut().zip(flows).for_each(|(sum, flow)| *sum += flow);
        closed.push((month, totals));
        last = mrr;
    }
    shop.sweep().await;
    for (month, totals) in closed {
        assert_eq!(report(&shop, &month).await[0], totals, "{month} has changed since it ended");
    }
    assert!(sums.iter().all(|sum| *sum > 0), "the year lacks a kind of change: {sums:?}");
    for event in ["paused", "resumed", "past_due", "cancelled"] {
        assert!(!shop.events(&format!("subscription.{event}")).is_empty(), "nobody was {event}");
    }
    assert!(shop.events("subscription.activated").len() > customers.len(), "nobody restarted");
}
