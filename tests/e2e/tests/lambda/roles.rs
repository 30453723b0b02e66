//! Each role in the template allows what its function uses, and nothing else. A permission that
//! only a rare path needs has that path here.

use std::collections::BTreeSet;

use hanbeon_e2e::TableFault;
use hanbeon_lambda_stub::{Function, HttpEvent};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{CancelScript, Declines, Effect, Fault, Operation, Outcome};
use serde_json::{Value, json};
use yaml_rust2::Yaml;

use crate::{
    aws::{BUS, Permission, SECRET_ARN, SENDER, TABLE},
    repository::{logical_id, routes_of, template, template_with},
    rig::{Rig, event, expect, log_of, paid_notice, refund_of, refund_to_account, sweep, webhook},
};

const EXISTING_TABLE_ARN: &str =
    "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}";

/// Lambda makes these calls under the function's role, and the binary never does.
fn made_by_lambda(function: &str) -> Vec<Permission> {
    let logs = format!("{}.Arn", logical_id(function, "Logs"));
    let logging = ["logs:CreateLogStream", "logs:PutLogEvents"].map(|it| (it.into(), logs.clone()));
    let polling = ["DescribeStream", "GetRecords", "GetShardIterator", "ListStreams"]
        .map(|action| (format!("dynamodb:{action}"), format!("{TABLE}/stream")));
    logging.into_iter().chain(polling.into_iter().filter(|_| function == "sweeper")).collect()
}

fn one_or_many(value: &Yaml) -> Vec<&str> {
    let list = value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice);
    list.iter().map(|text| text.as_str().unwrap()).collect()
}

/// The template's name for a resource, as the requests name it.
fn deployed(resource: &str) -> String {
    match resource {
        "Table.Arn" => TABLE.to_owned(),
        "Table.StreamArn" => format!("{TABLE}/stream"),
        "EventBus.Arn" => BUS.to_owned(),
        "PortOneSecret" => SECRET_ARN.to_owned(),
        "AlertFrom" => SENDER.to_owned(),
        other => other
            .replace("${Table.Arn}", TABLE)
            .replace(EXISTING_TABLE_ARN, TABLE)
            .replace("/stream/*", "/stream"),
    }
}

fn allowed(template: &Yaml, function: &str) -> BTreeSet<Permission> {
    let resources = &template["Resources"];
    let role = logical_id(function, "Role");
    let assumed = &resources[logical_id(function, "Function").as_str()]["Properties"]["Role"];
    assert_eq!(assumed.as_str(), Some(format!("{role}.Arn").as_str()));
    let role = &resources[role.as_str()]["Properties"];
    assert!(role["ManagedPolicyArns"].is_badvalue());
    let policies = role["Policies"].as_vec().unwrap().iter();
    let mut allowed = BTreeSet::new();
    for statement in policies.flat_map(|it| it["PolicyDocument"]["Statement"].as_vec().unwrap()) {
        assert_eq!(statement["Effect"].as_str(), Some("Allow"));
        // Mail is narrowed by its sender, and not by a resource.
        let sender = &statement["Condition"]["StringEquals"]["ses:FromAddress"];
        let scope = if sender.is_badvalue() { &statement["Resource"] } else { sender };
        for action in one_or_many(&statement["Action"]) {
            allowed.extend(one_or_many(scope).iter().map(|it| (action.to_owned(), deployed(it))));
        }
    }
    allowed
}

fn assert_role_fits(rig: &Rig, name: &str, function: &Function) {
    let line = |it: &Value| Some(format!("{} {}", it["method"].as_str()?, it["route"].as_str()?));
    let answered: BTreeSet<_> = log_of(function).iter().filter_map(line).collect();
    let untried: Vec<_> = routes_of(name).into_iter().filter(|it| !answered.contains(it)).collect();
    assert!(
        untried.is_empty(),
        "the template sends {name} routes that were not tried: {untried:?}"
    );

    let mut used = rig.aws.account().used[name].clone();
    used.extend(made_by_lambda(name));
    let on_adopted_table = allowed(&template_with(&["AdoptsTable"]), name);
    let allowed = allowed(&template(), name);
    assert_eq!(on_adopted_table, allowed);
    let (denied, idle): (Vec<_>, Vec<_>) =
        (used.difference(&allowed).collect(), allowed.difference(&used).collect());
    assert!(denied.is_empty(), "{name}'s role lacks {denied:?}");
    assert!(idle.is_empty(), "{name} never uses {idle:?}");
}

/// Leaves a refund that the processor has settled without Hanbeon's knowing. Recording a failure
/// needs the most permissions: it releases the limit and deletes the refund account.
async fn settle_without_webhook(rig: &Rig, payment: &str, outcome: Outcome) {
    rig.portone.with(|portone| portone.script_cancel(Some(payment), CancelScript::Requested));
    rig.done(&format!("POST /v1/payments/{payment}/cancels"), refund_to_account(3_000)).await;
    rig.portone.with(|portone| portone.settle_cancellation(payment, None, outcome)).unwrap();
}

/// Records a failed refund; then a successful one while the table refuses writes, which is mailed.
async fn record_refunds(rig: &Rig, function: &Function, event_for: impl Fn(&str) -> HttpEvent) {
    for (payment, outcome) in [("failed", Outcome::Failed), ("refunded", Outcome::Succeeded)] {
        rig.pay(payment, 10_000);
        settle_without_webhook(rig, payment, outcome).await;
    }
    expect(function, &event_for("failed"), 200).await;
    rig.table.inject(TableFault::read_only());
    expect(function, &event_for("refunded"), 503).await;
    rig.table.clear_faults();
}

/// Runs `meanwhile` after PortOne has acted on the call, and before the function hears of it.
async fn overtake(
    rig: &Rig,
    operation: Operation,
    call: impl Future<Output = Value>,
    meanwhile: impl Future<Output = ()>,
) {
    rig.portone.inject(Fault::on(operation, Effect::HoldReply));
    let overtake = async {
        rig.portone.wait_until_held(1).await;
        meanwhile.await;
        rig.portone.release().await;
    };
    tokio::join!(call, overtake);
}

/// Causes an incident, whose row is read before it is written.
async fn pay_too_little(rig: &Rig, payment: &str) {
    let order = json!({"items": [{"paymentItemId": 1, "amount": 10_000}]});
    rig.done(&format!("PUT /v1/payments/{payment}"), order).await;
    rig.pay(payment, 100);
}

#[tokio::test]
async fn the_cancel_role_fits() {
    let rig = Rig::new().await;
    let cancel = rig.start("cancel").await;
    let call = async |line: &str, body, status| expect(&cancel, &event(line, &body), status).await;
    rig.pay("p1", 10_000);
    rig.done("PUT /v1/merchants/default/cancel-limit", json!({"dailyLimit": 50_000})).await;
    let order = json!({"items": [{"paymentItemId": 1, "amount": 10_000}]});
    call("PUT /v1/payments/p1", order, 201).await;
    let made = call("POST /v1/payments/p1/cancels", refund_to_account(3_000), 201).await;
    let id = made["cancelRequestId"].as_str().unwrap();
    call(&format!("GET /v1/payments/p1/cancels/{id}"), Value::Null, 200).await;
    call("GET /v1/payments/p1", Value::Null, 200).await;

    rig.pay("large", 100_000);
    let over_limit = call("POST /v1/payments/large/cancels", refund_of(60_000), 422).await;
    let id = over_limit["cancel"]["cancelRequestId"].as_str().unwrap();
    call(&format!("POST /v1/payments/large/cancels/{id}/withdraw"), json!({}), 200).await;

    rig.pay("p2", 10_000);
    let unrecorded = call("POST /v1/payments/p2/cancels", refund_of(3_000), 202);
    let refuse = async { rig.table.inject(TableFault::read_only()) };
    overtake(&rig, Operation::Cancel, unrecorded, refuse).await;
    assert_role_fits(&rig, "cancel", &cancel);
}

#[tokio::test]
async fn the_subscription_role_fits() {
    let rig = Rig::new().await;
    let function = rig.start("subscription").await;
    let call =
        async |line: &str, body, status| expect(&function, &event(line, &body), status).await;
    let (first, second) = (rig.sign_up_body("card1").await, rig.sign_up_body("card2").await);
    let mut import = rig.sign_up_body("card3").await;
    let now = Timestamp::now().in_tz("Asia/Seoul").unwrap();
    let (start, end) = (now.timestamp(), (&now + jiff::Span::new().months(1)).timestamp());
    (import["anchor"], import["currentPeriodStart"]) = (json!(start), json!(start));
    (import["status"], import["currentPeriodEnd"]) = (json!("ACTIVE"), json!(end));
    for (line, body, status) in [
        (
            "PUT /v1/plans/yearly",
            json!({"name": "연간", "amount": 99_000, "interval": "YEAR"}),
            201,
        ),
        ("GET /v1/plans/yearly", Value::Null, 200),
        ("GET /v1/plans", Value::Null, 200),
        ("PUT /v1/coupons/c1", json!({"percentOff": 10, "maxRedemptions": 1}), 201),
        ("GET /v1/coupons/c1", Value::Null, 200),
        ("GET /v1/coupons", Value::Null, 200),
        ("PUT /v1/subscriptions/s1", first.clone(), 201),
        ("PUT /v1/subscriptions/s1/coupon", json!({"couponId": "c1"}), 200),
        ("DELETE /v1/subscriptions/s1/coupon", Value::Null, 200),
        ("POST /v1/subscriptions/s1/credits", json!({"amount": 500, "description": "보상"}), 200),
        ("GET /v1/customers/c1/subscriptions", Value::Null, 200),
        ("GET /v1/customers/c1/payments", Value::Null, 200),
        ("GET /v1/subscriptions/s1/invoices", Value::Null, 200),
        ("GET /v1/subscriptions/s1/invoices/upcoming", Value::Null, 200),
        ("POST /v1/subscriptions/s1/change-plan", json!({"planId": "pro"}), 200),
        ("PUT /v1/subscriptions/s1/billing-key", json!({"billingKey": "card2"}), 200),
        ("POST /v1/subscriptions/s1/cancel", json!({"when": "PERIOD_END"}), 200),
        ("POST /v1/subscriptions/s1/resume", json!({}), 200),
        ("POST /v1/subscriptions/s1/trial", json!({"trialEndsAt": end}), 409),
        ("POST /v1/subscriptions/s1/consent", json!({"amount": 1}), 409),
        ("PUT /v1/subscriptions/s1/customer", json!({"name": "이두번"}), 200),
        ("POST /v1/subscriptions/s1/pause", json!({}), 200),
        ("POST /v1/subscriptions/s1/cancel", json!({"when": "NOW", "refund": "UNUSED"}), 200),
        ("POST /v1/subscriptions/s1/restart", json!({}), 400),
        ("POST /v1/subscriptions/s1/recover", json!({}), 409),
        ("GET /v1/subscriptions/s1", Value::Null, 200),
        ("GET /v1/subscriptions/s1/periods", Value::Null, 200),
        ("POST /v1/subscriptions/s2/import", import, 201),
        (
            "POST /v1/subscriptions/s2/extras",
            json!({"amount": 500, "description": "초과", "when": "NOW"}),
            200,
        ),
    ] {
        call(line, body, status).await;
    }

    // The shop refunds a charge whose answer is still on its way, and that refund fails.
    let refund = async {
        let on_card = |it: &&portone_sim::Payment| it.billing_key.as_deref() == Some("card2");
        let payment = rig.portone.read(|it| it.payments().find(on_card).unwrap().id.clone());
        settle_without_webhook(&rig, &payment, Outcome::Failed).await;
    };
    overtake(&rig, Operation::Charge, call("PUT /v1/subscriptions/s3", second, 201), refund).await;

    let refuse = async { rig.table.inject(TableFault::read_only()) };
    overtake(&rig, Operation::Charge, call("PUT /v1/subscriptions/s4", first, 202), refuse).await;
    assert_role_fits(&rig, "subscription", &function);
}

#[tokio::test]
async fn the_admin_role_fits() {
    let rig = Rig::new().await;
    let admin = rig.start("admin").await;
    let call = async |line: &str, body, status| expect(&admin, &event(line, &body), status).await;
    let sync = |payment: &str| event(&format!("POST /v1/payments/{payment}/sync"), &json!({}));
    record_refunds(&rig, &admin, sync).await;
    pay_too_little(&rig, "p1").await;
    expect(&admin, &sync("p1"), 200).await;
    rig.subscribe("s1").await;
    call("POST /v1/subscriptions/s1/sync", json!({}), 200).await;
    call("POST /v1/search", json!({"text": "고객"}), 200).await;
    call("PUT /v1/merchants/m1/cancel-limit", json!({"dailyLimit": 1}), 200).await;
    call("DELETE /v1/merchants/m1/cancel-limit", json!({}), 200).await;

    call("POST /v1/events/redeliver", json!({}), 409).await;

    let incidents = call("GET /v1/incidents", Value::Null, 200).await;
    let incident = incidents["items"][0]["incidentId"].as_str().unwrap();
    call(&format!("POST /v1/incidents/{incident}/resolve"), json!({"note": "확인"}), 200).await;
    let payment = rig.payment("refunded").await;
    let id = payment["cancels"][0]["cancelRequestId"].as_str().unwrap();
    let verdict = json!({"outcome": "FAILED", "note": "확인"});
    call(&format!("POST /v1/payments/refunded/cancels/{id}/resolve"), verdict, 409).await;
    for route in routes_of("admin").iter().filter(|route| route.starts_with("GET")) {
        let query = match route.rsplit('/').next() {
            Some("cancels") => "?status=FAILED",
            Some("statement" | "days") => "?from=2028-01-01&until=2028-02-01",
            _ => "",
        };
        call(&(route.replace("{merchantId}", "m1") + query), Value::Null, 200).await;
    }
    assert_role_fits(&rig, "admin", &admin);
}

#[tokio::test]
async fn the_webhook_role_fits() {
    let rig = Rig::new().await;
    let function = rig.start("webhook").await;
    let event_for = |payment: &str| webhook(&paid_notice(payment).to_string());
    record_refunds(&rig, &function, event_for).await;
    pay_too_little(&rig, "p1").await;
    expect(&function, &event_for("p1"), 200).await;
    rig.subscribe("s1").await;
    for delivery in rig.portone.with(|portone| portone.take_due_webhooks(portone.now())) {
        expect(&function, &webhook(&delivery.body), 200).await;
    }
    assert_role_fits(&rig, "webhook", &function);
}

#[tokio::test]
async fn the_sweeper_role_fits() {
    // Set up in the past, so that renewals, open refunds and the daily jobs are all due.
    let ago = SignedDuration::from_hours(33 * 24);
    let rig = Rig::at(&(Timestamp::now() - ago).to_string()).await;
    rig.pay("failed", 10_000);
    settle_without_webhook(&rig, "failed", Outcome::Failed).await;
    pay_too_little(&rig, "p1").await;
    rig.subscribe("renewed").await;
    rig.subscribe("declined").await;
    rig.portone.with(|portone| portone.set_declines("declined", Declines::Always)).unwrap();
    rig.stack.clock.advance(ago).unwrap();

    let sweeper = rig.start("sweeper").await;
    let mut parts = vec!["advanced", "reconciled", "audited", "alerted", "delivered"];
    // A slow machine cuts a sweep short.
    for _ in 0..10 {
        if !parts.is_empty() {
            let report = sweep(&sweeper).await;
            parts.retain(|part| report[part] == 0);
        }
    }
    assert!(parts.is_empty(), "nothing was {parts:?}");
    assert_role_fits(&rig, "sweeper", &sweeper);
}

/// A `*` in a policy's resource spans slashes, so only the API can keep a route from the shop.
#[test]
fn the_shops_policy_covers_withdrawing_and_none_of_the_admins_routes() {
    let resources = &template()["Resources"];
    let may_call = |policy: &str, function: &str, event: &str| {
        let api = &resources[function]["Properties"]["Events"][event]["Properties"]["ApiId"];
        let whole_api = format!(":${{{}}}/*", api.as_str().unwrap());
        let statement = &resources[policy]["Properties"]["PolicyDocument"]["Statement"][0];
        one_or_many(&statement["Resource"]).iter().any(|arn| arn.ends_with(&whole_api))
    };
    for policy in ["ShopPolicy", "OperatorPolicy"] {
        assert!(may_call(policy, "CancelFunction", "WithdrawCancel"), "{policy}");
    }
    for event in resources["AdminFunction"]["Properties"]["Events"].as_hash().unwrap().keys() {
        let event = event.as_str().unwrap();
        assert!(may_call("OperatorPolicy", "AdminFunction", event), "{event}");
        assert!(!may_call("ShopPolicy", "AdminFunction", event), "{event}");
    }
}
