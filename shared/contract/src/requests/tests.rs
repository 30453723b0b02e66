use hanbeon_domain::{
    gateway::Requester,
    payment::{CancelRequest, PaymentStatus, Target},
    refusal::{Refusal, RefusalCode},
};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::*;

const SECRET: &str = "1102223333";

fn cancel_with(key: Option<&str>, body: &str) -> Result<CancelRequest, Refusal> {
    read_body::<CancelBody>(body.as_bytes())?.into_request(key.map(str::as_bytes), String::new())
}

fn cancel(mut body: Value) -> Result<CancelRequest, Refusal> {
    body.as_object_mut().unwrap().entry("reason").or_insert(json!("returned"));
    cancel_with(Some("claim-1"), &body.to_string())
}

#[track_caller]
fn assert_refuses<T>(result: Result<T, Refusal>, start: &str) {
    let Err(Refusal { code, detail, .. }) = result else { panic!("accepted, not: {start}") };
    assert_eq!(code, RefusalCode::InvalidRequest, "{detail}");
    assert!(detail.starts_with(start), "expected {start}, got {detail}");
    assert!(!detail.contains(SECRET), "{detail}");
}

#[test]
fn a_bad_cancel_is_refused_by_the_name_of_its_field() {
    let unit = json!({"paymentItemId": 1, "quantity": 1});
    let cases = [
        (json!({}), "body: must hold exactly one"),
        (json!({"all": true, "amount": 1}), "body: must hold exactly one"),
        (json!({"all": false}), "all:"),
        (json!({"all": "true"}), "all: must be a boolean"),
        (json!({"all": true, "amout": 1}), "amout: is not a known field"),
        (json!({"all": true, "reason": null}), "reason: is required"),
        (json!({"all": true, "reason": " \n"}), "reason: must not be blank"),
        (json!({"all": true, "reason": "환".repeat(201)}), "reason: must be at most 200"),
        (json!({"all": true, "actor": "a".repeat(201)}), "actor:"),
        (json!({"all": true, "requester": "SHOP"}), "requester: must be one of CUSTOMER, ADMIN"),
        (json!({"all": true, "taxFreeAmount": 0}), "taxFreeAmount: goes only"),
        (json!({"all": true, "acknowledge": vec!["d"; 1_001]}), "acknowledge:"),
        (json!({"all": true, "acknowledge": ["d", "d".repeat(201)]}), "acknowledge[1]:"),
        (json!({"all": true, "refundAccount": SECRET}), "refundAccount: must be an object"),
        (json!({"all": true, "refundAccount": {"number": 1102223333}}), "refundAccount.number:"),
        (json!({"paymentItemIds": []}), "paymentItemIds:"),
        (json!({"paymentItemIds": 1}), "paymentItemIds: must be an array"),
        (json!({"paymentItemIds": [1, 2.5]}), "paymentItemIds[1]:"),
        (json!({"paymentItemIds": ["1,2"]}), "paymentItemIds[0]:"),
        (json!({"paymentItemIds": Vec::from_iter(0..501)}), "paymentItemIds:"),
        (json!({"paymentItemIds": [1], "deduction": [5]}), "deduction: must be an object"),
        (json!({"paymentItemIds": [1], "deduction": {"amount": 5, "x": 1}}), "deduction.x:"),
        (json!({"items": []}), "items:"),
        (json!({"items": [[1, 1]]}), "items[0]: must be an object"),
        (json!({"items": [unit, unit]}), "items[1].paymentItemId: appears twice"),
        (json!({"items": [{"paymentItemId": 1}]}), "items[0].quantity: is required"),
        (json!({"items": [{"paymentItemId": 1, "quantity": 0}]}), "items[0].quantity:"),
        (json!({"amount": -1}), "amount:"),
        (json!({"amount": 1.5}), "amount: must be an integer"),
        (json!({"amount": "1000"}), "amount: must be an integer"),
        (json!({"amount": 1_000_000_000_000_000_i64}), "amount:"),
        (json!({"amount": u64::MAX}), "amount:"),
        (json!({"amount": 5, "taxFreeAmount": 6}), "taxFreeAmount:"),
        (json!({"amount": 5, "deduction": {"amount": 1}}), "deduction: goes only"),
    ];
    for (body, start) in cases {
        assert_refuses(cancel(body), start);
    }
}

#[test]
fn a_body_must_be_one_object_with_each_field_once() {
    let too_deep = "[".repeat(10_000);
    let cases = [
        (r#"{"amount": 1, "amount": 2, "reason": "r"}"#, "amount: appears twice"),
        (r#"{"amount": null, "amount": 2, "reason": "r"}"#, "amount: appears twice"),
        (r#"{"all": true, "reason": "r"} {}"#, "body: is not JSON"),
        ("[null, true]", "body: must be an object"),
        ("null", "reason: is required"),
        ("", "reason: is required"),
        (&too_deep, "body: is not JSON"),
    ];
    for (body, start) in cases {
        assert_refuses(cancel_with(Some("k"), body), start);
    }
    assert!(read_body::<SyncBody>(b"").is_ok());
}

#[test]
fn spellings_of_one_cancel_are_one_request() {
    let clean = cancel(json!({"paymentItemIds": [2, 5], "requester": "ADMIN"})).unwrap();
    assert_eq!(clean.requester, Some(Requester::Admin));
    for ids in [json!(["5", 2]), json!([5, 2].repeat(400))] {
        let spelt = json!({"paymentItemIds": ids, "requester": "admin", "all": null});
        assert_eq!(cancel(spelt).unwrap(), clean);
    }
}

#[test]
fn the_key_counts_only_for_units_and_amounts() {
    let (amount, long) = (r#"{"amount": 0, "reason": "r"}"#, "k".repeat(257));
    for key in ["claim-1", "\"claim-1\"", " claim-1 "] {
        let expected = Target::Amount { key: "claim-1".to_owned(), amount: 0, tax_free: None };
        assert_eq!(cancel_with(Some(key), amount).unwrap().target, expected);
    }
    for key in [None, Some(" "), Some("\"\"")] {
        assert_eq!(cancel_with(key, amount).unwrap_err().code, RefusalCode::IdempotencyKeyRequired);
    }
    assert_refuses(cancel_with(Some(&long), amount), "Idempotency-Key:");
    assert!(cancel_with(Some(&long), r#"{"all": true, "reason": "r"}"#).is_ok());
}

#[test]
fn a_bad_registration_is_refused_by_the_index_of_its_line() {
    let register = |second: Value| {
        let body = json!({"currency": "krw", "items": [{"paymentItemId": 1, "amount": 0}, second]});
        read_body::<RegisterBody>(body.to_string().as_bytes())?.into_registration(String::new())
    };
    assert!(register(json!({"paymentItemId": "01", "amount": 5})).is_ok());
    let cases = [
        (json!({"paymentItemId": "1", "amount": 5}), "items: paymentItemId 1 appears twice"),
        (json!({"paymentItemId": 2, "amount": -5}), "items[1].amount:"),
        (json!({"paymentItemId": 2, "amount": 5, "taxFreeAmount": 6}), "items[1].taxFreeAmount:"),
        (json!({"paymentItemId": 2, "amount": 5, "quantity": 1_000_001}), "items[1].quantity:"),
        (json!({"paymentItemId": 2, "amount": 5, "qty": 1}), "items[1].qty:"),
    ];
    for (line, start) in cases {
        assert_refuses(register(line), start);
    }
}

#[test]
fn a_bad_sign_up_is_refused_without_quoting_it() {
    let cases = [
        ("/billingKey", json!(1102223333), "billingKey: must be a string"),
        ("/billingKey", json!(format!("{SECRET}\n")), "billingKey:"),
        ("/customer/name", json!(null), "customer.name: is required"),
        ("/customer/phoneNumber", json!(" "), "customer.phoneNumber:"),
        ("/customer/email", json!(SECRET), "customer.email:"),
        ("/customer/email", json!("a@example.com,b@example.com"), "customer.email:"),
        ("/customer/email", json!("a@example.com\r\nBcc: b"), "customer.email:"),
        ("/trialEndsAt", json!("2027-01-31"), "trialEndsAt:"),
        ("/trialEndsAt", json!("2201-01-01T00:00:00Z"), "trialEndsAt:"),
    ];
    for (pointer, value, start) in cases {
        let mut body = json!({
            "planId": "basic", "billingKey": "key", "trialEndsAt": "2027-01-31T09:00:00+09:00",
            "customer": {"id": "c", "name": "n", "email": "a@example.com", "phoneNumber": "010"},
        });
        assert!(read_body::<SignUpBody>(body.to_string().as_bytes()).is_ok());
        *body.pointer_mut(pointer).unwrap() = value;
        assert_refuses(read_body::<SignUpBody>(body.to_string().as_bytes()), start);
    }
    let negative_price = br#"{"name": "Pro", "amount": -1, "interval": "month"}"#;
    assert_refuses(read_body::<PlanBody>(negative_price), "amount:");
}

#[test]
fn a_list_takes_times_as_people_write_them() {
    let list = |query: &str| {
        let ListQuery::<PaymentStatus> { status, range, page } = read_query(query)?;
        let bounds = range.bounds(&TimeZone::get("Asia/Seoul").unwrap())?;
        Ok((status, bounds, page.limit()?, page.newest_first()?))
    };
    assert_eq!(list("status=&cursor="), Ok((None, [None, None], 100, false)));
    let bounds = [Some("2026-12-31T15:00:00Z".parse().unwrap()), None];
    for from in ["2027-01-01", "2027-01-01T00:00:00+09:00", "2027-01-01T00:00:00%2B09:00"] {
        let read = list(&format!("status=paid&order=desc&limit=7&from={from}"));
        assert_eq!(read, Ok((Some(PaymentStatus::Paid), bounds, 7, true)));
    }
    let cases = [
        ("limit=0", "limit:"),
        ("limit=1001", "limit:"),
        ("limit=1&limit=2", "limit: appears twice"),
        ("order=up", "order:"),
        ("status=DONE", "status:"),
        ("form=2027-01-01", "query: unknown field `form`"),
        ("from=2027-02-30", "from:"),
        ("until=2027-01-01T09:00:00", "until:"),
        ("from=2027-01-02&until=2027-01-01", "from: must not be after until"),
    ];
    for (query, start) in cases {
        assert_refuses(list(query), start);
    }
}
