//! What only Lambda's way in can show: identity, stages, deadlines, encodings, secrets and logs.

use std::time::Duration;

use hanbeon_lambda_stub::Failure;
use portone_sim::Operation;
use serde_json::{Value, json};

use crate::rig::{Rig, event, expect, log_of, refund_of, refund_to_account, webhook};

const REFUND: &str = "POST /v1/payments/p1/cancels";

#[tokio::test]
async fn an_event_without_iam_is_refused_before_anything_is_read() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    let calls = [
        ("cancel", REFUND, refund_of(3_000)),
        ("subscription", "PUT /v1/subscriptions/s1", rig.sign_up_body("card").await),
        ("admin", "PUT /v1/merchants/m1/cancel-limit", json!({"dailyLimit": 1})),
    ];
    for (name, line, body) in calls {
        let refusal = expect(&rig.start(name).await, &event(line, &body).without_iam(), 403).await;
        assert_eq!(refusal["code"], "FORBIDDEN");
        let used = rig.aws.account().used[name].clone();
        assert!(used.iter().all(|(action, _)| action.starts_with("secretsmanager:")), "{used:?}");
    }
    assert!(rig.portone.sent_counts().is_empty());
}

#[tokio::test]
async fn routes_survive_a_named_stage_and_history_names_the_caller() {
    let rig = Rig::new().await;
    rig.pay("주문 1/2", 10_000);
    let (cancel, caller) = (rig.start("cancel").await, "arn:aws:iam::123456789012:user/support");
    let line = "POST /v1/payments/%EC%A3%BC%EB%AC%B8%201%2F2/cancels";
    let refund = event(line, &refund_of(3_000)).caller(caller);
    let made = expect(&cancel, &refund.clone().stage("prod"), 201).await;
    assert_eq!(made["history"][0]["caller"], caller);
    assert_eq!(expect(&cancel, &refund.clone().stage("v1"), 200).await, made);
    assert_eq!(expect(&cancel, &refund, 200).await, made);
    assert_eq!(rig.refunds("주문 1/2"), [3_000]);
}

#[tokio::test]
async fn an_invocation_with_no_time_left_moves_nothing_and_locks_nothing() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    rig.done("POST /v1/payments/p1/sync", json!({})).await;
    let calls = [
        ("cancel", event(REFUND, &refund_of(3_000))),
        ("subscription", event("PUT /v1/subscriptions/s1", &rig.sign_up_body("card").await)),
    ];
    let movements = || [Operation::Cancel, Operation::Charge].map(|it| rig.portone.sent(it));
    for (name, call) in calls {
        let (_, sent) = (rig.take_writes(), movements());
        // Less than the margin and the shortest call. A slow machine kills it, to the same effect.
        match rig.start(name).await.invoke(&call.to_json(), Duration::from_millis(4_500)).await {
            Ok(reply) => assert_eq!(reply["statusCode"], 503, "{reply}"),
            Err(failure) => assert!(matches!(failure, Failure::TimedOut), "{failure}"),
        }
        assert_eq!((rig.take_writes(), movements()), (0, sent));
        expect(&rig.start(name).await, &call, 201).await;
    }
    assert_eq!((rig.refunds("p1"), rig.card("card")), (vec![3_000], (vec![9_900], 1)));
}

#[tokio::test]
async fn a_signed_korean_body_with_odd_spacing_passes_plain_and_as_base64_but_not_altered() {
    let rig = Rig::new().await;
    let function = rig.start("webhook").await;
    for (payment, is_base64) in [("주문1", false), ("주문2", true)] {
        rig.pay(payment, 10_000);
        let body = format!(
            " {{ \"type\" :\"Transaction.Paid\",\r\n\t\"data\":{{\"paymentId\"  :  \"{payment}\" ,\
             \"storeId\":\"store-sim\",\"transactionId\":\"거래\\u0020하나\"}} }}\n\n"
        );
        let signed = if is_base64 { webhook(&body).base64() } else { webhook(&body) };
        let (_, sent) = (rig.table.take_calls(), rig.portone.sent_counts());
        expect(&function, &signed.clone().body(body.replace('\t', " ")), 401).await;
        assert_eq!((rig.table.take_calls().len(), rig.portone.sent_counts()), (0, sent));

        expect(&function, &signed, 200).await;
        assert_eq!(rig.payment(payment).await["status"], "PAID");
    }
}

#[tokio::test]
async fn the_api_secret_comes_from_secrets_manager() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    rig.portone.with(|portone| portone.set_api_secret("rotated"));
    let refund = event(REFUND, &refund_of(3_000));
    expect(&rig.start("cancel").await, &refund, 503).await;

    rig.aws.account().secret["apiSecret"] = json!("rotated");
    expect(&rig.start("cancel").await, &refund, 201).await;
    assert_eq!(rig.refunds("p1"), [3_000]);
}

#[tokio::test]
async fn an_empty_webhook_secret_stops_the_start_by_name() {
    let rig = Rig::new().await;
    rig.aws.account().secret["webhookSecrets"] = json!("");
    let function = rig.start("webhook").await;
    assert!(!function.exited().await.success());
    assert!(function.output().contains("webhookSecrets"), "{}", function.output());
}

#[tokio::test]
async fn the_log_is_json_with_the_request_id_and_the_payment_but_no_account() {
    let rig = Rig::new().await;
    rig.pay("p1", 10_000);
    let cancel = rig.start("cancel").await;
    expect(&cancel, &event(REFUND, &refund_to_account(3_000)), 201).await;
    expect(&cancel, &event("GET /v1/payments/p2", &Value::Null), 404).await;

    let log = log_of(&cancel);
    let spans: Vec<_> =
        log.iter().map(|line| line["spans"].as_array().unwrap().last().unwrap()).collect();
    assert_eq!(spans.iter().map(|span| &span["paymentKey"]).collect::<Vec<_>>(), ["p1", "p2"]);
    let ids: Vec<_> = spans.iter().map(|span| span["requestId"].as_str().unwrap()).collect();
    assert!(ids[0] != ids[1] && ids.iter().all(|id| id.starts_with("00000000-")), "{ids:?}");
    for secret in ["110000000000", "고객", "sim-api-secret"] {
        assert!(!cancel.output().contains(secret), "{secret} was logged");
    }
}
