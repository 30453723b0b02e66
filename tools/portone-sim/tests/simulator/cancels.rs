use portone_sim::{CancelScript, CancellationStatus, Checkout, LongReason, Method, Outcome};
use serde_json::json;

use crate::{Shop, after, start};

#[test]
fn each_broken_rule_has_its_own_error_and_moves_nothing() {
    let mut shop = Shop::new();
    shop.pay(Checkout { tax_free: 4_000, ..Checkout::new("mixed", 10_000) }).unwrap();
    for (mut body, expected) in [
        (json!({"amount": 0}), (400, "INVALID_REQUEST")),
        (json!({"amount": "1"}), (400, "INVALID_REQUEST")),
        (json!({"amount": 1, "taxFreeAmount": i64::MIN}), (400, "INVALID_REQUEST")),
        (json!({"requester": "Admin"}), (400, "INVALID_REQUEST")),
        (json!({"storeId": "other"}), (404, "PAYMENT_NOT_FOUND")),
        (
            json!({"currentCancellableAmount": 9_999}),
            (409, "CANCELLABLE_AMOUNT_CONSISTENCY_BROKEN"),
        ),
        (json!({"amount": 10_001}), (409, "CANCEL_AMOUNT_EXCEEDS_CANCELLABLE_AMOUNT")),
        (json!({"amount": 6_001}), (409, "CANCEL_TAX_AMOUNT_EXCEEDS_CANCELLABLE_TAX_AMOUNT")),
        (
            json!({"amount": 5_000, "taxFreeAmount": 4_001}),
            (409, "CANCEL_TAX_FREE_AMOUNT_EXCEEDS_CANCELLABLE_TAX_FREE_AMOUNT"),
        ),
        (
            json!({"amount": 100, "taxFreeAmount": 60, "vatAmount": 41}),
            (409, "SUM_OF_PARTS_EXCEEDS_CANCEL_AMOUNT"),
        ),
    ] {
        body["reason"] = json!("r");
        assert_eq!(shop.post("/payments/mixed/cancel", body.clone()).error(), expected, "{body}");
    }
    assert_eq!(shop.payment("mixed").unwrap().cancellations, []);
}

#[test]
fn partial_cancels_add_up_to_a_cancelled_payment() {
    let mut shop = Shop::new();
    let guarded = json!({"reason": "r", "amount": 3_000, "currentCancellableAmount": 10_000});
    assert_eq!(shop.post("/payments/p1/cancel", guarded.clone()).status, 200);
    assert_eq!(shop.post("/payments/p1/cancel", guarded).status, 409);
    assert_eq!(shop.get("/payments/p1").body["status"], "PARTIAL_CANCELLED");
    let rest = shop.post("/payments/p1/cancel", json!({"reason": "r"}));
    assert_eq!(rest.body["cancellation"]["totalAmount"], 7_000);
    assert_eq!(shop.cancel(1).error(), (409, "PAYMENT_ALREADY_CANCELLED"));
    assert_eq!(shop.refunded("p1"), 10_000);
}

#[test]
fn a_failed_payment_is_cancellable_only_once_it_is_paid_and_is_paid_only_once() {
    let mut shop = Shop::new();
    shop.fail_payment(Checkout::new("p2", 500)).unwrap();
    let cancel = |shop: &mut Shop| shop.post("/payments/p2/cancel", json!({"reason": "r"}));
    assert_eq!(cancel(&mut shop).error(), (409, "PAYMENT_NOT_PAID"));
    shop.pay(Checkout::new("p2", 500)).unwrap();
    assert_eq!(cancel(&mut shop).status, 200);
    assert_eq!(shop.pay(Checkout::new("p2", 500)).unwrap_err().kind, "ALREADY_PAID");
    assert_eq!(shop.payment("p2").unwrap().attempts.len(), 2);
}

#[test]
fn a_virtual_account_needs_a_refund_account() {
    let mut shop = Shop::new();
    shop.pay(Checkout { method: Method::VirtualAccount, ..Checkout::new("va", 500) }).unwrap();
    assert_eq!(shop.post("/payments/va/cancel", json!({"reason": "r"})).status, 400);
    let account = json!({"bank": "SHINHAN", "number": "1", "holderName": "홍"});
    let body = json!({"reason": "r", "refundAccount": account});
    assert_eq!(shop.post("/payments/va/cancel", body).status, 200);
}

#[test]
fn a_requested_cancel_may_lower_the_balance_until_it_fails() {
    for (lowers, cancelled) in [(true, 3_000), (false, 0)] {
        let mut shop = Shop::with(|quirks| quirks.requested_lowers_balance = lowers);
        shop.script_cancel(Some("p1"), CancelScript::Requested);
        assert_eq!(shop.cancel(3_000).body["cancellation"]["status"], "REQUESTED");
        let seen = shop.get("/payments/p1").body;
        assert_eq!(
            (&seen["status"], &seen["amount"]["cancelled"]),
            (&json!("PAID"), &json!(cancelled))
        );
        shop.settle_cancellation("p1", None, Outcome::Failed).unwrap();
        assert_eq!((shop.payment("p1").unwrap().cancellable(), shop.refunded("p1")), (10_000, 0));
    }
}

#[test]
fn pending_cancels_never_refund_more_than_was_paid() {
    let mut shop = Shop::new();
    for after_seconds in [60, 120] {
        let script = CancelScript::RequestedThen { outcome: Outcome::Succeeded, after_seconds };
        shop.script_cancel(None, script);
        assert_eq!(shop.cancel(6_000).status, 200);
    }
    shop.advance(after(3_600));
    let entries = &shop.payment("p1").unwrap().cancellations;
    assert_eq!(entries[0].cancelled_at, Some(after(60)));
    assert_eq!(entries[1].status, CancellationStatus::Failed);
    assert_eq!(shop.refunded("p1"), 6_000);
}

#[test]
fn a_processor_error_may_leave_a_failed_entry() {
    for leaves in [true, false] {
        let mut shop = Shop::with(|quirks| quirks.processor_error_leaves_entry = leaves);
        shop.script_cancel(None, CancelScript::ProcessorError);
        assert_eq!(shop.cancel(3_000).error(), (502, "PG_PROVIDER"));
        assert_eq!(shop.get("/payments/p1").body["cancellations"][0]["status"] == "FAILED", leaves);
        assert_eq!(shop.refunded("p1"), 0);
    }
}

#[test]
fn a_processor_timeout_can_hide_a_refund() {
    for (named, expected) in [(true, (502, "PG_PROVIDER")), (false, (504, ""))] {
        let mut shop = Shop::with(|quirks| quirks.timeout_is_pg_provider = named);
        shop.script_cancel(None, CancelScript::Timeout { refunded: true });
        assert_eq!(shop.cancel(3_000).error(), expected);
        assert_eq!(shop.refunded("p1"), 3_000);
    }
}

#[test]
fn a_script_waits_for_its_own_payment() {
    let mut shop = Shop::new();
    shop.script_cancel(Some("p2"), CancelScript::ProcessorError);
    shop.script_cancel(Some("p1"), CancelScript::Failed);
    assert_eq!(shop.cancel(1).body["cancellation"]["status"], "FAILED");
    assert_eq!(shop.cancel(1).body["cancellation"]["status"], "SUCCEEDED");
}

#[test]
fn a_reason_is_kept_cut_refused_or_dropped() {
    let long = "가".repeat(40);
    for (echoed, long_reason, shown) in [
        (true, LongReason::Kept, json!(long)),
        (true, LongReason::Truncated, json!("가".repeat(33))),
        (true, LongReason::Refused, json!(null)),
        (false, LongReason::Kept, json!("관리자페이지취소")),
    ] {
        let mut shop = Shop::with(|q| (q.reason_echoed, q.long_reason) = (echoed, long_reason));
        shop.post("/payments/p1/cancel", json!({"reason": long}));
        assert_eq!(shop.get("/payments/p1").body["cancellations"][0]["reason"], shown);
    }
}

#[test]
fn the_trigger_may_go_unreported() {
    for (reported, shown) in [(true, json!("CHARGEBACK")), (false, json!(null))] {
        let mut shop = Shop::with(|quirks| quirks.trigger_reported = reported);
        shop.chargeback("p1").unwrap();
        assert_eq!(shop.get("/payments/p1").body["cancellations"][0]["trigger"], shown);
    }
}

#[test]
fn a_second_partial_cancel_may_leave_the_status_time() {
    for (moves, time) in [(true, after(60)), (false, start())] {
        let mut shop = Shop::with(|quirks| quirks.second_partial_moves_status_time = moves);
        shop.console_refund("p1", 1_000).unwrap();
        shop.advance(after(60));
        shop.console_refund("p1", 1_000).unwrap();
        assert_eq!(shop.get("/payments/p1").body["statusChangedAt"], json!(time));
    }
}
