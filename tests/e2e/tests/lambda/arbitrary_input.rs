//! Seeded noise for every route of the real binaries: never a panic or a 5xx, and a refusal stores
//! nothing.

use fastrand::Rng;
use hanbeon_lambda_stub::HttpEvent;
use serde_json::{Value, json};

use crate::{
    repository::{openapi, routes_of},
    rig::{Rig, call, paid_notice, refund_to_account, webhook},
};

const CASES_A_READ: usize = 12;
const CASES_A_WRITE: usize = 40;
/// As they stand in a URL.
const ODD_TEXTS: &[&str] = &[
    "",
    "0",
    "-1",
    "1e9",
    "18446744073709551616",
    "%",
    "%zz",
    "%ff",
    "%00",
    "%0d%0a",
    "%2F",
    "%2e%2e",
    "%23",
    "%20",
    "+",
    "%F0%9F%98%80",
    "%E2%80%AE",
    "a|b",
    "[1]",
    "a=b&c",
    "null",
    "DESC",
    "open",
    "usd",
    "1970-01-01",
    "2200-12-31",
    "9999-12-31",
    "2028-02-30",
    "-009999-01-02T01:59:59Z",
    "2200-12-31T23:59:59-23:59",
    "2016-12-31T23:59:60Z",
    // Cursors: a time alone, and one that ends inside a character.
    "323032362d30312d30315430303a30303a30302e3030305a",
    "323032362d30312d30315430303a30303a30302e303030eab080",
];

fn odd_text(rng: &mut Rng) -> String {
    match rng.u8(0..12) {
        0 => "x".repeat(*rng.choice(&[64, 65, 200, 201, 3_000]).unwrap()),
        1 => (0..rng.usize(1..20)).map(|_| format!("%{:02x}", rng.u8(..))).collect(),
        _ => (*rng.choice(ODD_TEXTS).unwrap()).to_owned(),
    }
}

fn odd_value(rng: &mut Rng) -> Value {
    let numbers = [0, -1, 1, 1_000_000, 999_999_999_999, 1 << 53, i64::MAX, i64::MIN];
    match rng.u8(0..10) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 | 3 => json!(rng.choice(numbers)),
        4 => rng.choice([json!(u64::MAX), json!(0.5), json!(1e308), json!([]), json!({})]).unwrap(),
        5 => (0..rng.usize(1..200)).fold(json!(1), |inner, _| json!([inner])),
        6 => json!((0..rng.usize(1..=200)).map(|_| rng.char(..)).collect::<String>()),
        7 => json!("\u{0}\r\n\"\\\u{2028}"),
        _ => json!(odd_text(rng)),
    }
}

/// Changes, drops or repeats one part, at any depth.
fn mutate(rng: &mut Rng, value: &mut Value) {
    match value {
        Value::Object(fields) if !fields.is_empty() && rng.u8(0..12) > 0 => {
            let name = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            match rng.u8(0..10) {
                0 => drop(fields.remove(&name)),
                1 => drop(fields.insert(odd_text(rng), odd_value(rng))),
                _ => mutate(rng, &mut fields[&name]),
            }
        }
        Value::Array(items) if !items.is_empty() && rng.u8(0..6) > 0 => {
            let index = rng.usize(..items.len());
            match rng.u8(0..6) {
                0 => items.push(items[index].clone()),
                _ => mutate(rng, &mut items[index]),
            }
        }
        _ => *value = odd_value(rng),
    }
}

fn odd_body(rng: &mut Rng, valid: &Value) -> Vec<u8> {
    let (mut value, mut bytes) = (valid.clone(), valid.to_string().into_bytes());
    let at = rng.usize(..bytes.len());
    match rng.u8(0..10) {
        0 => bytes = (0..rng.usize(..300)).map(|_| rng.u8(..)).collect(),
        1 => bytes.truncate(at),
        2 => bytes[at] = rng.u8(..),
        _ => {
            mutate(rng, &mut value);
            bytes = value.to_string().into_bytes();
        }
    }
    bytes
}

/// A new route that takes a body fails here, until it has a valid one to start from.
fn valid_body(route: &str, sign_up: &Value) -> Value {
    let with = |mut body: Value, more: Value| {
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        body
    };
    let item = json!({"paymentItemId": 1, "amount": 10_000, "taxFreeAmount": 0, "quantity": 100});
    let term = json!({
        "status": "PAST_DUE", "anchor": "2020-01-01T00:00:00Z", "dryRun": false,
        "currentPeriodStart": "2020-01-01T00:00:00Z", "currentPeriodEnd": "2020-02-01T00:00:00Z",
    });
    let body = match route.rsplit('/').next().unwrap() {
        "webhook" => return paid_notice("known"),
        "search" => return json!({"text": "known"}),
        "{paymentKey}" => json!({"merchantId": "m1", "currency": "KRW", "items": [item]}),
        "cancels" => {
            with(refund_to_account(1), json!({"requester": "ADMIN", "acknowledge": ["x"]}))
        }
        "{planId}" => {
            json!({"name": "기본", "amount": 9_900, "currency": "KRW", "interval": "MONTH"})
        }
        "{couponId}" => {
            json!({"percentOff": 25, "periods": 2, "redeemBy": null, "maxRedemptions": 9})
        }
        "coupon" => json!({"couponId": "known", "expectedVersion": null}),
        "credits" => json!({"amount": 1_000, "description": "보상", "expectedVersion": null}),
        "extras" => {
            json!({"amount": 1_000, "taxFreeAmount": 0, "description": "초과", "when": "NOW"})
        }
        "{id}" => {
            with(sign_up.clone(), json!({"trialEndsAt": null, "trialDays": null, "quantity": 1}))
        }
        "import" => with(sign_up.clone(), term),
        "change-plan" => {
            json!({"planId": "pro", "quantity": 2, "when": "NOW", "preview": false, "expectedVersion": null})
        }
        "recover" | "billing-key" => json!({"billingKey": "card", "expectedVersion": null}),
        "cancel" => json!({
            "when": "PERIOD_END", "refund": "NONE", "reason": "이사", "deleteBillingKey": false,
            "preview": false, "expectedVersion": null,
        }),
        "pause" => json!({"resumeAt": "2100-01-01T00:00:00Z", "expectedVersion": null}),
        "restart" => with(sign_up.clone(), json!({"quantity": 1, "expectedVersion": 1})),
        "trial" => json!({"trialEndsAt": "2020-01-01T00:00:00Z", "expectedVersion": null}),
        "customer" => json!({"name": "고객", "email": "a@example.com", "phoneNumber": "010"}),
        "consent" => json!({"amount": 9_900, "expectedVersion": null}),
        "resume" => json!({"expectedVersion": null}),
        "cancel-limit" => json!({"dailyLimit": 500_000, "currency": "KRW", "note": "한도"}),
        "resolve" if route.contains("cancels") => {
            json!({"outcome": "COMPLETED", "cancellationId": "c1", "note": "확인"})
        }
        "withdraw" => json!({"note": "확인", "settledElsewhere": false}),
        "redeliver" => json!({}),
        "sync" | "resolve" => json!({"note": "확인"}),
        _ => panic!("there is no valid body for {route}"),
    };
    with(body, json!({"actor": "운영"}))
}

fn odd_event(rng: &mut Rng, route: &str, operation: &Value, valid: Option<&Value>) -> HttpEvent {
    let (method, path) = route.split_once(' ').unwrap();
    if path == "/webhook" {
        // Only text can be signed by the independent signer. Other bytes get no further than 401.
        let body = odd_body(rng, valid.unwrap());
        let signed = webhook(&String::from_utf8_lossy(&body));
        return if rng.u8(0..4) == 0 { signed.body(body) } else { signed };
    }
    let mut segment = |segment: &str| match (segment.starts_with('{'), rng.u8(0..6)) {
        (false, _) => segment.to_owned(),
        (true, 0) => odd_text(rng),
        // A record that does not exist yet, since a repeat is answered before most checks.
        (true, 1 | 2) => format!("new{}", rng.u32(..)),
        (true, _) => "known".to_owned(),
    };
    let mut target = path.split('/').map(&mut segment).collect::<Vec<_>>().join("/");
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let names: Vec<_> = parameters.filter(|it| it["in"] == "query").map(|it| &it["name"]).collect();
    for separator in ['?', '&'].into_iter().take(rng.usize(1..=2)) {
        if let Some(name) = rng.choice(&names) {
            target += &format!("{separator}{}={}", name.as_str().unwrap(), odd_text(rng));
        }
    }
    let event = HttpEvent::api(method, &target).header("idempotency-key", &odd_text(rng));
    valid.into_iter().fold(event, |event, valid| event.body(odd_body(rng, valid)))
}

async fn feed(name: &str, routes: &[String]) {
    let rig = Rig::new().await;
    rig.pay("known", 10_000);
    rig.subscribe("known").await;
    rig.put("/v1/coupons/known", json!({"percentOff": 10})).await.is(201);
    let (sign_up, function) = (rig.sign_up_body("card").await, rig.start(name).await);
    let (api, rng, mut statuses) = (openapi(), &mut Rng::with_seed(1), Vec::new());
    for (path, methods) in api["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            let valid = operation.get("requestBody").map(|_| valid_body(&route, &sign_up));
            let cases = if valid.is_some() { CASES_A_WRITE } else { CASES_A_READ };
            for _ in (0..cases).filter(|_| routes.contains(&route)) {
                let event = odd_event(rng, &route, operation, valid.as_ref());
                // Half go through the gateway, which decodes the path and refuses some itself.
                let event = match event.clone().through_gateway(routes) {
                    Ok(decoded) if rng.bool() => decoded,
                    _ => event,
                };
                let (shown, _) = (event.to_json(), rig.take_writes());
                let reply = call(&function, &event).await;
                assert!(reply.status < 500, "{reply:?}\n{shown}\n{}", function.output());
                // A request that was accepted and then failed comes back with its record.
                let problem = reply.json();
                let is_refusal = problem["cancel"].is_null() && problem["subscription"].is_null();
                if reply.status >= 400 && is_refusal {
                    assert!(problem["code"].is_string(), "{reply:?}\n{shown}");
                    assert_eq!(rig.take_writes(), 0, "{reply:?}\n{shown}");
                }
                statuses.push(reply.status / 100);
            }
        }
    }
    assert!(statuses.contains(&2) && statuses.contains(&4), "the noise is all of one kind");
}

#[tokio::test]
async fn the_cancel_function_takes_any_input() {
    feed("cancel", &routes_of("cancel")).await;
}

#[tokio::test]
async fn the_subscription_function_takes_any_input() {
    feed("subscription", &routes_of("subscription")).await;
}

#[tokio::test]
async fn the_admin_function_takes_any_input() {
    feed("admin", &routes_of("admin")).await;
}

#[tokio::test]
async fn the_webhook_takes_any_signed_input() {
    feed("webhook", &["POST /webhook".to_owned()]).await;
}
