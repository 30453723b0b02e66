use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    process::Stdio,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use hanbeon_client::Method;
use serde_json::{Value, json};

use crate::stack::*;

const EXAMPLE: &str = include_str!("../../../../docs/examples/refunds.csv");
const HEADER: &str = "paymentKey,reason,items,all,amount,key";
const RUN: &str = "refund --file in.csv --yes";
/// As many rows as the command sends at once.
const IN_FLIGHT: usize = 8;

fn write(dev: &Dev, bytes: impl AsRef<[u8]>) {
    fs::write(dev.directory.path().join("in.csv"), bytes).unwrap();
}

fn read(dev: &Dev, file: &str) -> Vec<BTreeMap<String, String>> {
    let mut csv = csv::Reader::from_path(dev.directory.path().join(file)).unwrap();
    csv.deserialize().map(Result::unwrap).collect()
}

fn outcomes(dev: &Dev) -> Vec<String> {
    read(dev, "in.result.csv").into_iter().map(|row| row["outcome"].clone()).collect()
}

/// The amounts of each payment's cancellations, by the simulator's books.
async fn books(dev: &Dev) -> BTreeMap<String, Vec<i64>> {
    let amounts = |it: &Value| {
        list(&it["cancellations"]).iter().map(|it| it["amount"].as_i64().unwrap()).collect()
    };
    let books = dev.get("/dev/portone/books").await;
    list(&books["payments"]).iter().map(|it| (text(&it["id"]).to_owned(), amounts(it))).collect()
}

async fn example() -> Dev {
    let dev = Dev::start().await;
    for number in 1001..=1003 {
        let key = format!("ticket-{number}");
        dev.portone("payments", json!({"paymentId": key, "amount": 10_000})).await;
        let items = [("1", 6_000), ("2", 3_000), ("parking", 1_000)]
            .map(|(id, amount)| json!({"paymentItemId": id, "amount": amount}));
        dev.call(Method::PUT, &format!("/v1/payments/{key}"), json!({"items": items})).await;
    }
    write(&dev, EXAMPLE);
    dev
}

/// Sells a ticket, and returns its row in one of the three forms and what that refunds.
async fn sell_ticket(dev: &Dev, number: usize) -> (String, i64) {
    let key = format!("t{number}");
    if number.is_multiple_of(3) {
        dev.sell(&key).await;
        return (format!("{key},공연 취소,2,,,"), 3_000);
    }
    // Hanbeon has never heard of these.
    dev.portone("payments", json!({"paymentId": key, "amount": 10_000})).await;
    match number % 3 {
        1 => (format!("{key},공연 취소,,yes,,"), 10_000),
        _ => (format!("{key},공연 취소,,,\"1,500\",claim-{number}"), 1_500),
    }
}

/// Kills a run at the worst moment: PortOne has refunded these tickets, and nobody has heard.
async fn kill_at(dev: &Dev, tickets: Range<usize>) {
    for number in tickets.clone() {
        let hold = json!({"operation": "cancel", "paymentId": format!("t{number}"), "effect": "holdReply"});
        dev.portone("faults", hold).await;
    }
    let mut run = dev.command(RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    for number in tickets {
        while dev.refunded(&format!("t{number}")).await == 0 {
            assert_eq!(run.try_wait().unwrap(), None, "it ended before ticket {number}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
    run.kill().await.unwrap();
    dev.portone("faults/release", json!({})).await;
    assert!(outcomes(dev).iter().any(|it| it == "UNFINISHED"));
}

/// `REFUND_FILE_ROWS=10000` runs it at full size.
#[tokio::test]
async fn a_file_that_is_killed_twice_refunds_each_row_once() {
    let count = std::env::var("REFUND_FILE_ROWS").map_or(90, |rows| rows.parse().unwrap());
    let dev = &Dev::start().await;
    dev.portone("webhooks", json!({"drop": true})).await;
    let sales = stream::iter(0..count).map(|number| sell_ticket(dev, number));
    let (rows, amounts): (Vec<_>, Vec<_>) = sales.buffered(IN_FLIGHT).unzip().await;
    write(dev, format!("{HEADER}\n{}", rows.join("\n")));

    let began = Instant::now();
    for first in [count / 3, 2 * count / 3] {
        kill_at(dev, first..first + IN_FLIGHT).await;
        let refunded = books(dev).await.values().filter(|it| !it.is_empty()).count();
        println!("killed after {:.0?}, with {refunded} of {count} refunded", began.elapsed());
        assert!(refunded < count);
    }
    while !list(&dev.get("/v1/work").await["items"]).iter().all(|it| it["kind"] != "CANCEL") {
        dev.advance(60).await;
        dev.sweep().await;
    }
    let last = dev.json(DONE, RUN).await["outcomes"].clone();
    println!("finished after {:.0?}: {last}", began.elapsed());

    let once = amounts.iter().enumerate().map(|(number, it)| (format!("t{number}"), vec![*it]));
    assert_eq!(books(dev).await, once.collect());
    let reported = read(dev, "in.result.csv").into_iter().map(|row| row["amount"].parse().unwrap());
    assert_eq!(reported.collect::<Vec<i64>>(), amounts);
    let [now, earlier] =
        ["REFUNDED", "ALREADY_REFUNDED"].map(|it| last[it]["rows"].as_u64().unwrap());
    assert_eq!(now + earlier, count as u64);
}

#[tokio::test]
async fn nothing_is_refunded_before_the_total_is_confirmed() {
    let dev = example().await;
    let asked = dev.run(USAGE, "refund --file in.csv").await;
    asked.says("Would be refunded 3 18,500 KRW").says("add --yes");
    dev.run(DONE, "limit set 15,000").await;
    let dry = dev.run(DONE, "refund --file in.csv --dry-run --yes").await;
    dry.says("Would be refunded 3 18,500 KRW").says("has 15,000 KRW left of its daily limit");
    assert_eq!(read(&dev, "in.dry-run.csv")[2]["amount"], "4500");
    dev.run(USAGE, &format!("{RUN} -o ./in.csv")).await.says("would replace the file of refunds");
    dev.run(FAILED, &format!("{RUN} -o missing/out.csv")).await.says("cannot be written");
    dev.run(USAGE, &format!("{RUN} --deduction 500")).await.says("cannot be used with");
    assert!(books(&dev).await.values().all(Vec::is_empty));
    assert!(!dev.directory.path().join("in.result.csv").exists());

    dev.run(REFUSED, RUN).await.says("RISK_LIMIT_EXCEEDED").says("Refused 1");
    dev.run(DONE, "limit set 20,000").await;
    dev.advance(10).await;
    dev.run(DONE, RUN).await.says("Refunded earlier 2");
    assert_eq!(Vec::from_iter(books(&dev).await.into_values()), [[10_000], [4_000], [4_500]]);
}

/// Hanbeon replays only the very same request, so a replay shows that every cell was read alike.
#[tokio::test]
async fn a_file_as_a_spreadsheet_saves_it_reads_as_the_clean_one() {
    let dev = example().await;
    dev.run(DONE, RUN).await.says("Refunded 3 18,500 KRW");
    let korean = EXAMPLE.replace(HEADER, "결제 ID,환불 사유,품목,전액,환불 금액,접수 번호");
    let saved = [
        format!("\u{feff}환불 명단\n\n{}", EXAMPLE.replace('\n', "\r\n")),
        EXAMPLE.replace(',', ";").replace("4;500", "₩4,500"),
        EXAMPLE.replace("2 parking", "\"parking, 2\"").replace("\"4,500\"", "4500원"),
        EXAMPLE.replace("yes", "O").replace("parking,", "parking,X"),
        EXAMPLE.replace("4,500", "4500.00"),
        korean.clone(),
    ];
    for file in saved {
        write(&dev, &file);
        assert_eq!(dev.json(DONE, RUN).await["outcomes"]["ALREADY_REFUNDED"]["rows"], 3, "{file}");
    }
    write(&dev, encoding_rs::EUC_KR.encode(&korean).0);
    dev.run(DONE, &format!("{RUN} --encoding cp949")).await.says("Refunded earlier 3");

    write(&dev, format!("p1,x,,yes,,\n{EXAMPLE}"));
    dev.run(USAGE, RUN).await.says("line 1 looks like a row");
    write(&dev, EXAMPLE.to_owned() + &"x\n".repeat(200_000));
    dev.run(USAGE, RUN).await.says("over 200000 rows");
    dev.run(USAGE, "refund --file in.result.csv --yes").await.says("no header row");
}

#[tokio::test]
async fn each_bad_row_is_named_and_the_good_ones_go_on() {
    let dev = Dev::start().await;
    for key in ["a", "b", "c"] {
        dev.sell(key).await;
    }
    dev.portone("payments", json!({"paymentId": "usd", "amount": 5_000, "currency": "USD"})).await;
    let rows = [
        ("a,x,2,,,", ""),
        ("a,other words,2,,,", "items 2 of a is also in line 2, which this row repeats"),
        ("a,x,rice=2,,,k1", ""),
        ("b,x,,,100,k2", "key k2 of b is also in line 6, with other content"),
        ("b,x,,,200,k2", "key k2 of b is also in line 5, with other content"),
        ("b,x,,,1000,", "key: an amount or units need your own id"),
        ("b,x,,yes,1000,k3", "more than one of items, all"),
        ("b,x,,no,,", "does not say what to refund"),
        ("b,,,yes,,", "reason: must not be empty"),
        ("b,x,,x,,", "could be a tick or a no"),
        ("b,x,,,5,000", "could be one amount with a comma in it"),
        ("b,x,,,5,000,k4", "more cells than the header"),
        ("b,x,,,-500,k5", "is not a clear amount"),
        ("b,x,\"101,102\",,,", "could be one id or several"),
        ("b,x,9,,,", "UNKNOWN_ITEM"),
        ("b,x,,,20000,k6", "AMOUNT_EXCEEDS_BALANCE"),
        ("1.23E+15,x,,yes,,", "a spreadsheet rewrote"),
        ("=1+1,x,,yes,,", "PAYMENT_NOT_FOUND"),
        ("usd,x,,,12,k7", "could be 12.00 USD or 0.12 USD"),
        ("usd,x,,,12.50,k8", ""),
        ("c,x,,yes,,", ""),
    ];
    write(&dev, format!("{HEADER}\n{}", rows.map(|(row, _)| row).join("\n")));
    let ran = dev.run(REFUSED, RUN).await;
    ran.says("10 b reason: must not be empty").says("Refunded 4 15,000 KRW and 12.50 USD");
    let results = read(&dev, "in.result.csv");
    assert_eq!(results.len(), rows.len());
    for ((line, (_, cause)), result) in (2..).zip(rows).zip(&results) {
        let outcome = if cause.is_empty() { "REFUNDED" } else { "REFUSED" };
        assert_eq!([&result["line"], &result["outcome"]], [&line.to_string(), outcome]);
        assert!(result["cause"].contains(cause), "{result:?}");
    }
    assert_eq!(results[17]["paymentKey"], "'=1+1");
    let refunds = Vec::from_iter(books(&dev).await.into_values());
    assert_eq!(refunds, [vec![3_000, 2_000], vec![], vec![10_000], vec![1_250]]);
}

#[tokio::test]
async fn a_row_is_refunded_at_its_confirmed_amount_or_not_at_all() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    write(&dev, format!("{HEADER}\np1,x,2,,,\np1,x,,yes,,"));
    dev.run(REFUSED, RUN).await.says("AMOUNT_CHANGED");
    assert_eq!(dev.refunded("p1").await, 3_000);
    dev.run(DONE, RUN).await.says("Refunded 1 7,000 KRW Refunded earlier 1 3,000 KRW");
}

#[tokio::test]
async fn a_key_that_a_spreadsheet_rewrote_between_runs_refunds_nobody_twice() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    write(&dev, format!("{HEADER}\np1,x,,,1000,0007"));
    dev.run(DONE, RUN).await;
    let first = read(&dev, "in.result.csv")[0]["cancelRequestId"].clone();
    dev.advance(24 * 3_600).await;
    write(&dev, format!("{HEADER}\np1,x,,,1000,7"));
    dev.run(REFUSED, RUN).await.says(&format!("{first} is the same refund and reason"));
    assert_eq!(dev.refunded("p1").await, 1_000);
    write(&dev, format!("{HEADER},acknowledge\np1,x,,,1000,7,{first}"));
    dev.run(DONE, RUN).await;
    assert_eq!(dev.refunded("p1").await, 2_000);
}

#[tokio::test]
async fn a_doubt_an_outage_and_a_pending_refund_each_have_their_outcome() {
    let dev = Dev::start().await;
    dev.portone("webhooks", json!({"drop": true})).await;
    dev.sell("doubt").await;
    dev.sell("slow").await;
    dev.portone("payments", json!({"paymentId": "down", "amount": 500})).await;
    dev.portone("payments/doubt/refund", json!({"amount": 3_000})).await;
    dev.run(DONE, "sync payment doubt").await;
    dev.portone("scripts/cancel", json!({"script": "requested", "paymentId": "slow"})).await;
    let down =
        json!({"operation": "getPayment", "paymentId": "down", "effect": "down", "times": null});
    dev.portone("faults", down).await;
    write(&dev, format!("{HEADER}\ndoubt,x,2,,,\nslow,x,2,,,\ndown,x,,yes,,"));
    dev.run(UNAVAILABLE, RUN).await.says("EXTERNAL_CANCELLATION of 3,000 KRW");
    assert_eq!(outcomes(&dev), ["REFUSED", "PENDING", "UNAVAILABLE"]);
    dev.clear_faults().await;
    dev.run(REFUSED, RUN).await;
    assert_eq!(outcomes(&dev), ["REFUSED", "PENDING", "REFUNDED"]);
    assert_eq!(Vec::from_iter(books(&dev).await.into_values()), [[3_000], [500], [3_000]]);
}

#[tokio::test]
async fn an_account_a_deduction_and_a_tax_free_share_reach_portone() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    let payment =
        json!({"paymentId": "p2", "amount": 5_000, "taxFree": 2_000, "method": "VIRTUAL_ACCOUNT"});
    dev.portone("payments", payment).await;
    let file = |account: &str| {
        let header = format!("{HEADER},공제액,면세 금액,은행,계좌번호,예금주");
        format!("{header}\np1,x,2,,,,500\np2,x,,,1000,k,0,400,shinhan,{account},김민준")
    };
    write(&dev, file("110222333444"));
    dev.run(REFUSED, RUN).await.says("may have lost a leading 0");
    write(&dev, file("110-222-333444"));
    dev.run(DONE, RUN).await;
    let made = &dev.get("/dev/portone/payments/p2").await["cancellations"][0];
    assert_eq!(made["taxFree"], 400);
    assert_eq!(text(&made["refundAccountNumber"]).replace('-', ""), "110222333444");
    assert_eq!(dev.refunded("p1").await, 2_500);
}
