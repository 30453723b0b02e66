//! Every stated maximum at once stays inside AWS's limits, and one more is refused by name.

use std::{cell::Cell, time::Duration};

use hanbeon_e2e::{Reply, TableFault, Trouble};
use portone_sim::{CancelScript, Outcome, Refund};
use serde_json::{Value, json};

use crate::{
    aws::{each, fields},
    rig::Rig,
};

const MAX_BODY_BYTES: usize = 256 * 1024;
pub const MAX_ITEMS: usize = 500;
pub const MAX_CANCELS: usize = 100;
const MAX_MERCHANTS: usize = 20;
const MAX_ATTEMPTS: usize = 20;
const OUTSIDE_REFUNDS: usize = 200;
pub const LINE_AMOUNT: i64 = 1_000_000;

pub fn longest_text() -> String {
    "😀".repeat(200)
}

fn item_id(number: usize) -> String {
    format!("{number:x>64}")
}

pub fn order(items: usize, name: &str) -> Value {
    let item = |number| {
        let id = item_id(number);
        json!({"paymentItemId": id, "amount": LINE_AMOUNT, "quantity": 1_000, "name": name})
    };
    let items: Vec<_> = (0..items).map(item).collect();
    json!({"merchantId": "m".repeat(64), "actor": longest_text(), "items": items})
}

fn seller(number: usize) -> String {
    format!("{:s>64}", number % MAX_MERCHANTS)
}

/// The sellers take turns at its lines.
fn cart(items: usize, name: &str) -> Value {
    let mut order = order(items, name);
    for (number, item) in order["items"].as_array_mut().unwrap().iter_mut().enumerate() {
        (item["merchantId"], item["pointAmount"]) =
            (json!(seller(number)), json!(1_999_999_999_999_i64));
    }
    order
}

/// Exactly as long as a body may be.
pub fn largest_order() -> Value {
    let room = MAX_BODY_BYTES - cart(MAX_ITEMS, "").to_string().len();
    let name = "😀".repeat(room / MAX_ITEMS / 4);
    let mut order = cart(MAX_ITEMS, &name);
    let rest = MAX_BODY_BYTES - order.to_string().len();
    for item in 0..MAX_ITEMS {
        let padding = "x".repeat((rest + item) / MAX_ITEMS);
        order["items"][item]["name"] = json!(format!("{name}{padding}"));
    }
    assert_eq!(order.to_string().len(), MAX_BODY_BYTES);
    order
}

pub fn refund(items: impl IntoIterator<Item = usize>, quantity: usize) -> Value {
    let units = |number| json!({"paymentItemId": item_id(number), "quantity": quantity});
    let (items, text): (Vec<_>, _) = (items.into_iter().map(units).collect(), longest_text());
    let number = format!("{:😀>200}", 1);
    let account =
        json!({"bank": "SHINHAN", "number": number, "holderName": text, "holderPhoneNumber": text});
    json!({"items": items, "reason": text, "actor": text, "refundAccount": account})
}

#[track_caller]
fn assert_refused(reply: Reply, (status, code, name): (u16, &str, &str)) {
    let problem = reply.is_problem(status, code);
    assert!(problem.text("detail").contains(name), "{} does not name {name}", problem.json);
}

/// Names and values in UTF-8. A number's digits are more than DynamoDB counts for it.
fn bytes(item: &Value) -> usize {
    let value = |typed: &Value| match typed["B"].as_str() {
        Some(base64) => base64.len() * 3 / 4,
        None => typed["S"].as_str().or(typed["N"].as_str()).unwrap().len(),
    };
    fields(item).map(|(name, typed)| name.len() + value(typed)).sum()
}

#[derive(Debug, Clone, Copy, Default)]
struct Sizes {
    item_bytes: usize,
    transaction_actions: usize,
    transaction_bytes: usize,
    transaction_slices: usize,
}

impl Sizes {
    fn including(self, request: &Value) -> Self {
        let members: Vec<_> = (each(&request["TransactItems"]).flat_map(fields))
            .map(|(_, member)| bytes(&member["Item"]) + bytes(&member["Key"]))
            .collect();
        let counters = each(&request["TransactItems"])
            .filter_map(|it| it["Update"]["Key"]["pk"]["S"].as_str());
        let slices = counters.filter(|key| key.starts_with("SLICE#")).count();
        let items = members.iter().copied().chain([bytes(&request["Item"])]);
        Self {
            item_bytes: items.fold(self.item_bytes, Ord::max),
            transaction_actions: self.transaction_actions.max(members.len()),
            transaction_bytes: self.transaction_bytes.max(members.iter().sum()),
            transaction_slices: self.transaction_slices.max(slices),
        }
    }
}

struct LargestPayment {
    rig: Rig,
    key: String,
    largest: Cell<Sizes>,
}

impl LargestPayment {
    async fn cancel(&self, number: usize, body: &Value) -> Reply {
        let line = format!("POST /v1/payments/{}/cancels", self.key);
        self.rig.send(&line, &format!("{number:k>256}"), body).await
    }

    /// Takes in the latest requests to the table, and returns whether any was stored.
    fn measure(&self) -> bool {
        let calls = self.rig.table.take_calls();
        let requests = calls.iter().map(|call| serde_json::from_str(&call.body).unwrap());
        self.largest.set(requests.fold(self.largest.get(), |sizes, it| sizes.including(&it)));
        calls.iter().any(|call| call.wrote)
    }

    /// Conflicts make each seller look busy, so that its limit is cut into slices.
    async fn slice_every_limit(&self) {
        let rig = &self.rig;
        rig.pay("busy", LINE_AMOUNT * MAX_MERCHANTS as i64);
        rig.done("PUT /v1/payments/busy", cart(MAX_MERCHANTS, "")).await;
        for number in 0..MAX_MERCHANTS {
            let line = format!("PUT /v1/merchants/{}/cancel-limit", seller(number));
            rig.done(&line, json!({"dailyLimit": LINE_AMOUNT * 1_000})).await;
            rig.table
                .inject(TableFault::on_write(Trouble::Conflict).touching("PAYMENT#busy").times(2));
            let body = json!({"paymentItemIds": [item_id(number)], "reason": "반품"});
            rig.done("POST /v1/payments/busy/cancels", body).await;
        }
    }

    /// A refusal moves nothing, so a request can be refused more often than it keeps attempts.
    async fn fill_attempts(&self) {
        let body = refund(0..MAX_ITEMS, 1);
        for _ in 0..=MAX_ATTEMPTS {
            let kind = "PROMOTION_DISCOUNT_RETAIN_OPTION_SHOULD_NOT_BE_CHANGED".to_owned();
            self.rig.script_cancel(CancelScript::Refuse { status: 409, kind });
            self.cancel(0, &body).await.is_problem(422, "GATEWAY_REFUSED");
            self.rig.advance("6s");
        }
    }

    /// Behind a request that the processor has not settled.
    async fn fill_queue(&self) {
        self.rig.script_cancel(CancelScript::Requested);
        self.cancel(1, &refund(0..MAX_ITEMS, 1)).await.is(202);
        for number in 2..=MAX_CANCELS {
            // The largest come first, each on a day of its own, so that no two share a counter.
            if number < 6 {
                self.rig.advance("24h");
            }
            let body = if number < 6 { refund(0..MAX_ITEMS, number) } else { refund([number], 1) };
            self.measure();
            let stored = async {
                while !self.measure() {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
            };
            tokio::select! {
                answer = self.cancel(number, &body) => assert_eq!(answer.status, 202),
                // Once it is stored, a queued request only waits for its turn.
                () = stored => self.rig.stack.crash(),
            }
        }
        let one_more = self.cancel(MAX_CANCELS + 1, &refund([0], 9)).await;
        assert_refused(one_more, (422, "LIMIT_EXCEEDED", "100 refunds"));
    }

    async fn fail_queue_by_outside_refunds(&self) {
        self.rig.portone.with(|portone| {
            portone.settle_cancellation(&self.key, None, Outcome::Succeeded).unwrap();
            for _ in 0..OUTSIDE_REFUNDS {
                let reason = Some(longest_text());
                let refund = Refund { amount: Some(1), reason, ..Refund::default() };
                portone.refund(&self.key, refund).unwrap();
            }
        });
        let payment = self.settle().await;
        let cancels = payment["cancels"].as_array().unwrap();
        let doubted = cancels.iter().filter(|it| it["failure"]["code"] == "POSSIBLE_DUPLICATE");
        assert_eq!(doubted.count(), MAX_CANCELS - 1);
    }

    async fn acknowledge_them_all(&self) {
        let mut body = refund(0..MAX_ITEMS, 2);
        let problem = self.cancel(2, &body).await.is(409);
        let doubts = problem["doubts"].as_array().unwrap();
        assert_eq!(doubts.len(), OUTSIDE_REFUNDS);
        body["acknowledge"] = doubts.iter().map(|doubt| doubt["id"].clone()).collect();
        assert!(self.cancel(2, &body).await.status < 300);
        self.settle().await;
    }

    /// Sweeps until nothing is reserved and every message is out.
    async fn settle(&self) -> Reply {
        for _ in 0..100 {
            self.rig.advance("20m");
            let report = self.rig.stack.sweep().await;
            if report.advanced + report.delivered + report.errors == 0 && !report.cut_short {
                let payment = self.rig.payment(&self.key).await;
                if payment["reservedAmount"] == 0 {
                    return payment;
                }
            }
        }
        panic!("the payment does not settle");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_maximum_at_once_fits_in_dynamodb_and_eventbridge() {
    let payment =
        LargestPayment { rig: Rig::new().await, key: "p".repeat(200), largest: Cell::default() };
    let LargestPayment { rig, key, largest } = &payment;
    rig.pay(key, LINE_AMOUNT * MAX_ITEMS as i64);
    rig.done(&format!("PUT /v1/payments/{key}"), largest_order()).await;
    payment.slice_every_limit().await;
    payment.fill_attempts().await;
    payment.fill_queue().await;
    payment.fail_queue_by_outside_refunds().await;
    payment.acknowledge_them_all().await;

    let refunds = [vec![500_000], vec![1; OUTSIDE_REFUNDS], vec![1_000_000]].concat();
    assert_eq!(rig.refunds(key), refunds);
    payment.measure();
    let (events, largest) = (rig.stack.sink.events(), largest.get());
    assert!(events.len() >= OUTSIDE_REFUNDS + MAX_CANCELS + MAX_ATTEMPTS);
    let event_bytes = events.iter().map(|event| json!(event).to_string().len()).max().unwrap();
    // These texts compress far better than a user's would, so rows must fit as text too.
    let text_bytes = rig.table.scan().await.iter().map(|row| bytes(&row.0)).max().unwrap();
    println!("{largest:?}, a row of {text_bytes} bytes as text, and an event of {event_bytes}");
    assert!((MAX_BODY_BYTES..400 * 1024).contains(&text_bytes), "{text_bytes}");
    assert!(largest.item_bytes < 400 * 1024, "{largest:?}");
    assert!((2 * MAX_MERCHANTS..=100).contains(&largest.transaction_actions), "{largest:?}");
    assert_eq!(largest.transaction_slices, MAX_MERCHANTS);
    assert!(largest.transaction_bytes < 4 * 1024 * 1024, "{largest:?}");
    assert!(event_bytes < 256 * 1024, "{event_bytes}");
}

/// They change the merchant of every movement so far, in one commit.
#[tokio::test]
async fn the_largest_order_can_be_registered_after_the_most_refunds() {
    let payment =
        LargestPayment { rig: Rig::new().await, key: "p".repeat(200), largest: Cell::default() };
    let LargestPayment { rig, key, largest } = &payment;
    rig.pay(key, LINE_AMOUNT * MAX_ITEMS as i64);
    for number in 1..=MAX_CANCELS {
        payment.cancel(number, &json!({"amount": number, "reason": longest_text()})).await.is(201);
    }
    let rest = json!({"all": true, "deduction": {"amount": LINE_AMOUNT}, "reason": longest_text()});
    payment.cancel(0, &rest).await.is(201);
    rig.table.take_calls();

    let registered = rig.done(&format!("PUT /v1/payments/{key}"), largest_order()).await;
    let shares = registered["cancels"][MAX_CANCELS]["allocations"].as_array().unwrap();
    assert_eq!(shares.len(), MAX_MERCHANTS + 1);
    assert!(payment.measure());
    let largest = largest.get();
    println!("{largest:?}");
    assert!(largest.transaction_actions <= 100, "{largest:?}");
    assert!(rig.table.scan().await.iter().all(|row| bytes(&row.0) < 400 * 1024));
}

/// DynamoDB charges a write unit for each KB of a row.
#[tokio::test]
async fn an_ordinary_refund_of_one_merchant_or_one_seller_is_a_row_of_one_write_unit() {
    let rig = Rig::new().await;
    for merchant in ["default", "seller-1042"] {
        let line = |id| json!({"paymentItemId": id, "amount": 27_000, "merchantId": merchant});
        rig.pay(merchant, 54_000);
        rig.register(merchant, json!({"items": [line(1), line(2)]})).await.is(201);
        rig.cancel_items(merchant, &[1]).await.is(201);
        let units = json!({"items": [{"paymentItemId": 2, "quantity": 1}]});
        rig.cancel_with_key(merchant, "3f2b8c1e-7a4d-4e9b-b6c5-0d1f2a3b4c5d", units).await.is(201);
    }
    let rows = rig.table.scan_as_stored().await;
    let requests = rows.iter().filter(|row| row.text("sk").starts_with("CANCEL#"));
    let sizes: Vec<_> = requests.map(|row| bytes(&row.0)).collect();
    println!("{sizes:?}");
    assert!(sizes.len() == 4 && sizes.iter().all(|size| *size <= 1024), "{sizes:?}");
}

#[tokio::test]
async fn one_past_each_limit_is_refused_by_name_and_stores_nothing() {
    let rig = Rig::new().await;
    rig.pay("p1", LINE_AMOUNT);
    let with = |mut body: Value, pointer: &str, value: Value| {
        *body.pointer_mut(pointer).unwrap() = value;
        body
    };
    let too_long = || json!(longest_text() + "x");
    let (register, cancel) = ("PUT /v1/payments/p1", "POST /v1/payments/p1/cancels");
    let (order, refund, long_key) =
        (|items| order(items, ""), |n| refund(0..n, 1), "k".repeat(257));
    let id = "/items/0/paymentItemId";
    let doubts = json!({"all": true, "reason": "반품", "acknowledge": vec!["id"; 1_001]});
    for (line, key, body, name) in [
        (register, "k", order(MAX_ITEMS + 1), "items: must hold 1 to 500"),
        (register, "k", with(order(1), id, json!("x".repeat(65))), "items[0].paymentItemId"),
        (register, "k", with(order(1), "/items/0/name", too_long()), "items[0].name"),
        (register, "k", with(order(1), "/items/0/quantity", json!(1_000_001)), "quantity"),
        (register, "k", with(order(1), "/merchantId", json!("m".repeat(65))), "merchantId"),
        (&format!("PUT /v1/payments/{}", "p".repeat(201)), "k", order(1), "paymentKey"),
        (cancel, "k", refund(MAX_ITEMS + 1), "items: must hold 1 to 500"),
        (cancel, "k", with(refund(1), "/reason", too_long()), "reason"),
        (cancel, "k", with(refund(1), "/actor", too_long()), "actor"),
        (cancel, "k", with(refund(1), "/refundAccount/number", too_long()), "refundAccount.number"),
        (cancel, "k", doubts, "acknowledge"),
        (cancel, &long_key, refund(1), "Idempotency-Key"),
        ("GET /v1/payments?limit=1001", "k", Value::Null, "limit"),
    ] {
        assert_refused(rig.send(line, key, &body).await, (400, "INVALID_REQUEST", name));
    }
    let mut too_large = largest_order();
    too_large["items"][0]["quantity"] = json!(10_000);
    assert_refused(
        rig.send(register, "k", &too_large).await,
        (413, "PAYLOAD_TOO_LARGE", "256 KiB"),
    );
    assert_eq!(rig.take_writes(), 0);
}
