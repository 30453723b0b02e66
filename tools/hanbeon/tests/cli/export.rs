use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::stack::*;

const FORMULA: &str = "=HYPERLINK(\"x\",\"환불, 클릭\")";

async fn refund(dev: &Dev, key: &str, form: &str) {
    let line = format!("refund {key} {form} --yes --reason");
    Ran::expecting(DONE, dev.command(&line).arg(FORMULA)).await;
}

async fn refund_in_console(dev: &Dev, key: &str, amount: i64) {
    dev.portone(&format!("payments/{key}/refund"), json!({"amount": amount})).await;
    dev.run(DONE, &format!("sync payment {key}")).await;
}

/// Midnight in Seoul is 15:00 in UTC, so a month cut in UTC would put each edge on the wrong side.
async fn play_the_month(dev: &Dev) {
    dev.sell("october").await;
    dev.subscribe("s1").await;
    refund(dev, "october", "--items 2").await;

    dev.advance_to("2026-11-01T00:00:30+09:00").await;
    dev.sell("first").await;
    refund(dev, "october", "--units rice=1 --key a").await;
    refund_in_console(dev, "october", 777).await;

    dev.advance_to("2026-11-12T12:00:00+09:00").await;
    dev.subscribe("s2").await;
    let charge = dev.json(DONE, "subscription s2").await["periods"][0]["paymentId"].clone();
    refund(dev, text(&charge), "--amount 4321 --key b").await;
    dev.portone("payments", json!({"paymentId": "usd", "amount": 1_205, "currency": "USD"})).await;
    refund(dev, "usd", "--amount 5 --key c").await;
    dev.portone("payments", json!({"paymentId": "declined", "amount": 5, "status": "FAILED"}))
        .await;
    dev.portone("scripts/cancel", json!({"script": "failed"})).await;
    dev.run(REFUSED, "refund first --items 2 --reason x --yes").await;
    dev.portone("webhooks", json!({"drop": true})).await;
    dev.portone("payments", json!({"paymentId": "unannounced", "amount": 123_457})).await;

    dev.advance_to("2026-11-30T23:40:00+09:00").await;
    dev.sweep().await;
    dev.sell("last").await;
    refund(dev, "first", "--all").await;

    dev.advance_to("2026-12-01T00:00:30+09:00").await;
    dev.sell("december").await;
    refund(dev, "last", "--items 2").await;
    refund_in_console(dev, "october", 55).await;
    dev.advance(3_600).await;
    dev.sweep().await;
}

/// Each payment key and amount of won that the simulator's books place in November.
fn november_by(books: &Value) -> Vec<(String, i64)> {
    let [start, end]: [Timestamp; 2] =
        ["2026-10-31T15:00:00Z", "2026-11-30T15:00:00Z"].map(|it| it.parse().unwrap());
    let in_month = |at: &Value| !at.is_null() && (start..end).contains(&time(at));
    let mut movements = Vec::new();
    for payment in list(&books["payments"]).iter().filter(|it| it["currency"] == "KRW") {
        let refunds =
            list(&payment["cancellations"]).iter().filter(|it| it["status"] == "SUCCEEDED");
        let refunds = refunds.map(|it| (&it["cancelledAt"], -it["amount"].as_i64().unwrap()));
        let all = refunds.chain([(&payment["paidAt"], payment["total"].as_i64().unwrap())]);
        let key = || text(&payment["id"]).to_owned();
        movements.extend(all.filter(|(at, _)| in_month(at)).map(|(_, amount)| (key(), amount)));
    }
    movements.sort();
    movements
}

#[tokio::test]
async fn a_mixed_month_adds_up_to_portones_books() {
    let dev = Dev::start_with("--now 2026-10-31T23:30:00+09:00").await;
    play_the_month(&dev).await;
    let ran = dev.run(DONE, "export --month 2026/11 --json").await;
    assert_eq!(ran.stderr, "");

    let file = fs::read_to_string(dev.directory.path().join("hanbeon-2026-11.csv")).unwrap();
    assert!(file.starts_with("\u{feff}at,kind,paymentKey,merchantId,amount,"));
    assert_eq!(file.matches("\r\n").count(), file.matches('\n').count());
    let rows: Vec<_> = csv::Reader::from_reader(file.as_bytes()).into_records().flatten().collect();
    let (won, dollars): (Vec<_>, Vec<_>) = rows.iter().partition(|row| &row[6] == "KRW");
    let mut won: Vec<(String, i64)> =
        won.iter().map(|it| (it[2].into(), it[4].parse().unwrap())).collect();
    won.sort();
    assert_eq!(won, november_by(&dev.get("/dev/portone/books").await));

    let net = 2 * 10_000 + 2 * 9_900 + 123_457 - (1_000 + 777 + 4_321 + 10_000);
    assert_eq!(won.iter().map(|(_, amount)| amount).sum::<i64>(), net);
    assert_eq!(ran.json()["currencies"][0]["netAmount"], net);
    assert_eq!(dollars.iter().map(|row| &row[4]).collect::<Vec<_>>(), ["12.05", "-0.05"]);
    assert_eq!(&dollars[1][10], format!("'{FORMULA}"));
    assert!(rows[0][0].starts_with("2026-11-01 00:0"));
    dev.run(DONE, "export --month 202611").await.says("5 163,257 KRW 4 16,098 KRW 147,159 KRW");
}

#[tokio::test]
async fn a_failed_export_leaves_the_older_file_alone() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.run(DONE, "export --month 2026.11 -o out.csv").await.says("may change");
    let read = || fs::read(dev.directory.path().join("out.csv")).unwrap();
    let before = read();
    dev.run(REFUSED, "export --month 2026-11 -o out.csv --merchant 가").await.says("merchantId");
    dev.run(FAILED, "export --month 2026-11 -o missing/out.csv").await.says("cannot be written");
    dev.run(USAGE, "export --month 2026-11 -o .").await.says("not a plain file");
    dev.run(USAGE, "export --month 2026-13").await.says("such as 2026-11");
    assert_eq!(read(), before);
    assert_eq!(fs::read_dir(dev.directory.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn an_export_with_no_movements_keeps_the_older_file() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.run(DONE, "export --month 2026-11 -o out.csv").await;
    let read = || fs::read(dev.directory.path().join("out.csv")).unwrap();
    let before = read();
    let mistyped = dev.run(USAGE, "export --month 2026-11 -o out.csv --merchant Default").await;
    mistyped.says("merchant Default has no movements in 2026-11; out.csv was not written");
    dev.run(USAGE, "export --month 2025-11 -o out.csv")
        .await
        .says("out.csv has rows, and was kept");
    assert_eq!(read(), before);
    for _ in 0..2 {
        assert_eq!(dev.json(DONE, "export --month 2025-11").await["rows"], 0);
    }
}

/// The last refund takes 4,000 from the shop, which had borne it, so that share is negative.
#[tokio::test]
async fn the_sellers_statements_and_the_exported_shares_add_up_to_the_daily_report() {
    let dev = Dev::start().await;
    for key in ["p1", "p2"] {
        dev.sell_cart(key).await;
    }
    refund(&dev, "p1", "--amount 2000 --item 1 --key a").await;
    refund(&dev, "p2", "--amount 4000 --key b").await;
    refund(&dev, "p2", "--all").await;
    let report = dev.json(DONE, "report").await["currencies"].clone();
    assert_eq!(report[0]["netAmount"], 28_000);
    assert_eq!(dev.json(DONE, "export --month 2026-11").await["currencies"], report);

    let file = fs::read_to_string(dev.directory.path().join("hanbeon-2026-11.csv")).unwrap();
    let rows: Vec<_> = csv::Reader::from_reader(file.as_bytes()).into_records().flatten().collect();
    for (merchant, net) in [("a", 8_000), ("b", 20_000), ("default", 0)] {
        let shares = rows.iter().filter(|row| &row[3] == merchant);
        assert_eq!(shares.map(|row| row[4].parse::<i64>().unwrap()).sum::<i64>(), net);
        let of_merchant = format!("--merchant {merchant} --month 2026-11");
        let statement = dev.json(DONE, &format!("statement {of_merchant}")).await;
        let export = dev.json(DONE, &format!("export {of_merchant} -o one.csv")).await;
        assert_eq!(statement["currencies"][0]["netAmount"], net);
        for (field, value) in export["currencies"][0].as_object().unwrap() {
            assert_eq!(&statement["currencies"][0][field], value, "{field} of {merchant}");
        }
    }
    let shown = dev.run(DONE, "statement --merchant a --month 2026-11").await;
    shown.says("Net 8,000 KRW Tax-free 0 KRW Supply 7,273 KRW VAT 727 KRW").says("may change");
    dev.run(USAGE, "statement --merchant A --month 2026-11").await.says("has no movements");
}
