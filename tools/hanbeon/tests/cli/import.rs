use std::{collections::BTreeSet, fs};

use futures::{StreamExt, stream};
use hanbeon_client::Method;
use serde_json::{Value, json};

use crate::stack::*;

const EXAMPLE: &str = include_str!("../../../../docs/examples/subscriptions.csv");
const DATES: &str = "2026-01-31 09:00,2026-10-31 09:00,2026-11-30 09:00";

fn write(dev: &Dev, bytes: impl AsRef<[u8]>) {
    fs::write(dev.directory.path().join("in.csv"), bytes).unwrap();
}

fn with_header(rows: &[String]) -> String {
    format!("{}\n{}\n", EXAMPLE.lines().next().unwrap(), rows.join("\n"))
}

fn row(number: usize, schedule: &str) -> String {
    let customer = format!("c{number},김민준,c{number}@example.com,010-0000-0000");
    format!("sub-{number},basic,billing-key-{number},{customer},ACTIVE,{DATES},{schedule}")
}

async fn issue_key(dev: &Dev, number: usize) {
    dev.portone("billing-keys", json!({"billingKey": format!("billing-key-{number}")})).await;
}

/// As the older server did.
async fn book(dev: &Dev, number: usize) -> String {
    let key = format!("billing-key-{number}");
    let charge = json!({"paymentId": format!("old{number}"), "billingKey": key, "amount": 9_900});
    let body = json!({"charge": charge, "timeToPay": "2026-11-30T00:00:00Z"});
    text(&dev.portone("schedules", body).await["id"]).to_owned()
}

/// A stack that knows the example's plan, keys and schedule, and the example as it fits there.
async fn example() -> (Dev, String) {
    let dev = Dev::start().await;
    dev.add_plan().await;
    for number in 1001..=1003 {
        issue_key(&dev, number).await;
    }
    let file = EXAMPLE.replace("schedule-1001", &book(&dev, 1001).await);
    (dev, file)
}

#[tokio::test]
async fn two_thousand_are_imported_twice_with_no_charge_and_no_second_schedule() {
    let dev = &Dev::start().await;
    dev.add_plan().await;
    let rows = stream::iter(0..2_000).map(|number| async move {
        issue_key(dev, number).await;
        // One in ten has no schedule yet, and Hanbeon must book it.
        row(number, &if number % 10 == 0 { String::new() } else { book(dev, number).await })
    });
    write(dev, with_header(&rows.buffered(8).collect::<Vec<_>>().await));

    assert_eq!(dev.json(DONE, "import in.csv").await["imported"], 2_000);
    assert_eq!(dev.json(DONE, "import in.csv").await["alreadyImported"], 2_000);
    dev.sweep().await;

    let books = dev.get("/dev/portone/books").await;
    assert_eq!(books["payments"], json!([]));
    let schedules = list(&books["schedules"]);
    let keys: BTreeSet<_> = schedules.iter().map(|it| text(&it["charge"]["billingKey"])).collect();
    assert_eq!((schedules.len(), keys.len()), (2_000, 2_000));
    assert!(schedules.iter().all(|it| it["status"] == "SCHEDULED"));
    assert_eq!(list(&dev.json(DONE, "subscriptions --all").await["items"]).len(), 2_000);
}

#[tokio::test]
async fn a_dry_run_stores_and_books_nothing() {
    let (dev, file) = example().await;
    write(&dev, file);
    dev.run(DONE, "import in.csv --dry-run").await.says("Would be imported 3");
    dev.run(DONE, "subscriptions").await.says("None.");
    assert_eq!(list(&dev.get("/dev/portone/books").await["schedules"]).len(), 1);
}

/// The API replays only the very same content, so a replay shows that every cell was read alike.
#[tokio::test]
async fn a_file_as_a_spreadsheet_saves_it_reads_as_the_clean_one() {
    let (dev, clean) = example().await;
    write(&dev, &clean);
    dev.run(DONE, "import in.csv").await.says("Imported 3");
    assert_eq!(dev.json(DONE, "subscription sub-1001").await["anchor"], "2026-01-31T00:00:00Z");

    let delimited = |mark| clean.replace(',', mark).replace(&format!("Park{mark}"), "Park,");
    let framed: Vec<_> = clean.lines().map(|line| format!(",{line},,")).collect();
    let (header, rows) = clean.split_once('\n').unwrap();
    let retitled = header.replace("Id", " ID").replace("customerName", "이름").to_uppercase();
    let saved = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{}", delimited(";")),
        delimited("\t"),
        clean.replace('이', "\u{110b}\u{1175}"),
        delimited(" , "),
        format!("구독 목록,Status\n\n,,\n{}\n,,,\n", framed.join("\n\n")),
        format!("{retitled}\n{rows}"),
        clean.replace("ACTIVE", "active").replace("PAST_DUE", "Past due"),
        clean.replace("2026-01-31 09:00", "2026. 1. 31. 오전 9:00:00").replace("14:30", "2:30 PM"),
        clean.replace("2026-10-31", "31-Oct-26").replace("2026-11-30 09:00", "2026-11-30T00:00Z"),
        clean
            .replace("010-0000-1001", "\"=\"\"01000001001\"\"\"")
            .replace("010-0000-", "'010 0000 "),
    ];
    for file in saved {
        write(&dev, &file);
        assert_eq!(dev.json(DONE, "import in.csv").await["alreadyImported"], 3, "{file}");
    }

    write(&dev, clean.replace("2026-11-05", "05/11/2026"));
    dev.run(REFUSED, "import in.csv").await.says("2026-05-11 or 2026-11-05").says("--date-order");
    dev.run(DONE, "import in.csv --date-order DMY").await.says("Imported earlier 3");
    write(&dev, encoding_rs::EUC_KR.encode(&clean).0);
    dev.run(USAGE, "import in.csv").await.says("not UTF-8").says("--encoding cp949");
    dev.run(DONE, "import in.csv --encoding CP949").await.says("Imported earlier 3");
}

#[tokio::test]
async fn each_bad_row_is_named_and_the_good_ones_go_on() {
    let (dev, _) = example().await;
    let changed = |number, from, to| row(number, "").replace(from, to);
    let rows = [
        (row(1002, ""), ""),
        (row(1002, ""), "sub-1002 is also in line 2, which this row repeats"),
        (row(1, ""), "sub-1 is also in line 5, with other content"),
        (changed(1, "김민준", "이서연"), "sub-1 is also in line 4, with other content"),
        (row(2, "x"), "scheduleId: x is also in line 7"),
        (row(3, "x"), "scheduleId: x is also in line 6"),
        (changed(4, "c4,", "1.23E+15,"), "customerId: \"1.23E+15\" looks like a number"),
        (changed(5, "010-0000-0000", "1000000000"), "has lost its leading 0"),
        (changed(6, "2026-01-31 09:00", "46053.375"), "anchor: \"46053.375\" is a number"),
        (changed(7, "ACTIVE", "paused"), "status: \"paused\" is not ACTIVE"),
        (changed(8, "basic", ""), "planId: must not be empty"),
        (changed(9, "basic", "gold"), "UNKNOWN_PLAN"),
        (row(10, ""), "BILLING_KEY_NOT_FOUND"),
        (row(1001, ""), "scheduleId: is missing"),
        (row(11, "y").replace("김민준", "Kim, Minjun"), "more cells than the header"),
        (changed(12, "sub-12", "구독 12"), "subscriptionId: must be 1 to 64"),
        (row(1003, ""), ""),
        (changed(13, "김민준", "\"Kim"), "is a quote left open?"),
    ];
    write(&dev, with_header(&rows.clone().map(|(row, _)| row)) + &row(14, ""));
    let report = dev.json(REFUSED, "import in.csv").await;
    assert_eq!((&report["imported"], list(&report["rows"]).len()), (&json!(2), rows.len()));
    for ((line, (_, cause)), reported) in (2..).zip(rows).zip(list(&report["rows"])) {
        assert_eq!(reported["line"], line);
        match &reported["cause"] {
            Value::String(given) => {
                assert!(!cause.is_empty() && given.contains(cause), "{reported}")
            }
            _ => assert_eq!(cause, "", "{reported}"),
        }
    }
    dev.run(REFUSED, "import in.csv").await.says("12 sub-8 planId: must not be empty");
}

#[tokio::test]
async fn a_file_that_is_no_table_of_subscriptions_is_refused_whole() {
    let (dev, clean) = example().await;
    dev.run(FAILED, "import in.csv").await.says("cannot be read");
    write(&dev, clean.replace("billingKey", "card"));
    dev.run(USAGE, "import in.csv").await.says("line 1 lacks billingKey");
    write(&dev, vec![b'a'; (32 << 20) + 1]);
    dev.run(USAGE, "import in.csv").await.says("over 32 MiB");
    write(&dev, format!("{}\n{clean}", row(1, "")));
    dev.run(USAGE, "import in.csv").await.says("line 1 looks like a row, but is above the header");
    write(&dev, clean.clone() + &",".repeat(16_384));
    dev.run(USAGE, "import in.csv").await.says("line 5 has over 16384 cells");
    write(&dev, clean + &",".repeat(1 << 20));
    dev.run(USAGE, "import in.csv").await.says("line 5 is over 256 KiB");
    dev.run(DONE, "subscriptions").await.says("None.");
}

#[tokio::test]
async fn half_a_million_junk_rows_are_refused_before_any_row_is_sent() {
    let (dev, clean) = example().await;
    write(&dev, clean + &"x\n".repeat(500_000));
    dev.run(USAGE, "import in.csv").await.says("over 200000 rows");
    dev.run(DONE, "subscriptions").await.says("None.");
}

#[tokio::test]
async fn rows_that_fail_alike_are_summed_up() {
    let (dev, clean) = example().await;
    let junk: String = (0..5_000).map(|number| format!("junk {number}\n")).collect();
    write(&dev, clean + &junk + &row(7, ""));
    let ran = dev.run(REFUSED, "import in.csv").await;
    ran.says("5000 rows fail as line 5 does: lines 5-5004").says("BILLING_KEY_NOT_FOUND");
    ran.says("Imported 3 Refused 5001");
    assert!(ran.stdout.lines().count() < 20, "{}", ran.stdout);

    let report = dev.json(REFUSED, "import in.csv").await;
    assert_eq!(list(&report["rows"]).len(), 3 + 1_000);
    assert_eq!(report["causes"][0]["lines"], json!([{"first": 5, "last": 5_004}]));
    assert_eq!([&report["causes"][0]["count"], &report["causes"][1]["count"]], [5_000, 1]);
}

#[tokio::test]
async fn no_cell_is_left_unread_in_silence() {
    let (dev, _) = example().await;
    let header = EXAMPLE.lines().next().unwrap();
    let rows = [
        format!("{header},,memo"),
        format!("{},stray,\"two\nlines\"", row(1002, "")),
        format!("{},,\"left open", row(1003, "")),
        row(1004, ""),
    ];
    write(&dev, rows.join("\n"));
    let ran = dev.run(REFUSED, "import in.csv").await;
    ran.says("Ignoring the columns number 13 (no title), memo");
    ran.says("4 sub-1003 a cell runs on into the next lines").says("Imported 1 Refused 1");
}

#[tokio::test]
async fn an_import_that_portone_interrupts_is_finished_by_running_it_again() {
    let (dev, file) = example().await;
    write(&dev, file);
    let down = |operation| json!({"operation": operation, "effect": "down", "times": null});
    dev.portone("faults", down("getSchedule")).await;
    dev.portone("faults", down("createSchedule")).await;
    let report = dev.json(UNAVAILABLE, "import in.csv").await;
    assert_eq!([&report["unavailable"], &report["pending"], &report["imported"]], [1, 1, 1]);

    dev.clear_faults().await;
    dev.advance(1_800).await;
    dev.sweep().await;
    dev.run(DONE, "import in.csv").await.says("Imported 1 Imported earlier 2");
    assert_eq!(list(&dev.get("/dev/portone/books").await["schedules"]).len(), 2);
}

#[tokio::test]
async fn a_subscriber_who_had_cancelled_is_never_charged() {
    let (dev, _) = example().await;
    let schedule = dev.get("/dev/portone/books").await["schedules"][0]["id"].clone();
    let header = EXAMPLE.lines().next().unwrap();
    let file = |title: &str, [booked, unbooked, staying]: [&str; 3]| {
        let rows = [row(1001, text(&schedule)), row(1002, ""), row(1003, "")];
        format!(
            "{header},{title}\n{},{booked}\n{},{unbooked}\n{},{staying}",
            rows[0], rows[1], rows[2]
        )
    };
    write(&dev, file("해지예정", ["x", "", "maybe"]));
    let ran = dev.run(REFUSED, "import in.csv --dry-run").await;
    ran.says("\"x\" could be a tick or a no").says("\"maybe\" is not yes or no");
    write(&dev, file("해지 예정", ["O", "예", "X"]));
    dev.run(DONE, "import in.csv").await.says("Imported 3");
    write(&dev, file("cancelAtPeriodEnd", ["TRUE", "y", ""]));
    dev.run(DONE, "import in.csv").await.says("Imported earlier 3");

    dev.advance_to("2026-12-02T00:00:00Z").await;
    dev.sweep().await;
    let books = dev.get("/dev/portone/books").await;
    assert_eq!(list(&books["payments"]).len(), 1, "{books}");
    dev.run(DONE, "subscription sub-1003").await.says("RENEWAL PAID");
    dev.run(DONE, "subscription sub-1001").await.says("Status CANCELLED");
}

#[tokio::test]
async fn seats_and_a_coupon_price_the_renewal() {
    let (dev, _) = example().await;
    dev.call(Method::PUT, "/v1/coupons/half", json!({"percentOff": 50, "periods": 2})).await;
    let schedule = dev.get("/dev/portone/books").await["schedules"][0]["id"].clone();
    let header = EXAMPLE.lines().next().unwrap();
    let file = |titles: &str, [booked, unbooked]: [&str; 2]| {
        let rows = [row(1001, text(&schedule)), row(1002, "")];
        format!("{header},{titles}\n{},{booked}\n{},{unbooked}", rows[0], rows[1])
    };
    write(&dev, file("quantity,couponId", ["2,", "1.5,"]));
    let ran = dev.run(REFUSED, "import in.csv").await;
    ran.says("quantity: \"1.5\" is not a whole number").says("Imported 0 Refused 2");
    write(&dev, file("quantity,couponId", ["0,", "3,none"]));
    dev.run(REFUSED, "import in.csv").await.says("quantity").says("COUPON_NOT_VALID");
    write(&dev, file("quantity,couponId", ["2,half", "3,half"]));
    dev.run(DONE, "import in.csv").await.says("Imported 2");
    write(&dev, file("좌석 수,쿠폰 ID", ["2명,half", "3.00,half"]));
    dev.run(DONE, "import in.csv").await.says("Imported earlier 2");

    let books = dev.get("/dev/portone/books").await;
    let mut booked: Vec<_> =
        list(&books["schedules"]).iter().map(|it| it["charge"]["amount"].as_i64()).collect();
    booked.sort();
    assert_eq!(booked, [Some(9_900), Some(14_850)]);
}
