use hanbeon_domain::{
    gateway::*,
    money::{Currency, MAX_AMOUNT, TaxSplit},
};
use hanbeon_engine::ports::Gateway;
use serde_json::{Value, json};

use crate::script::*;

fn books(reply: Value) -> GatewayResult<PaymentBooks> {
    done(Script::ok([reply]).client().payment(&payment_key())).map(Option::unwrap)
}

#[test]
fn a_payment_is_read_whole() {
    let expected = PaymentBooks {
        key: payment_key(),
        store_id: "store-1".to_owned(),
        channel: Some(Channel::Test),
        status: BooksStatus::Paid,
        status_changed_at: time("2026-01-02T00:00:01Z"),
        currency: Currency::krw(),
        total: TaxSplit { total: 10_000, tax_free: 4_000 },
        cancelled: TaxSplit { total: 3_000, tax_free: 1_000 },
        paid_at: Some(time("2026-01-01T00:00:00Z")),
        failure: None,
        cancellations: vec![Cancellation {
            id: "c-1".parse().unwrap(),
            status: CancellationStatus::Succeeded,
            amount: TaxSplit { total: 3_000, tax_free: 1_000 },
            reason: "hb1a2b".to_owned(),
            trigger: Some(Trigger::Console),
            at: time("2026-01-02T00:00:01Z"),
        }],
        disputes: vec![Dispute {
            reason: "fraud".to_owned(),
            created_at: time("2026-01-03T00:00:00Z"),
            resolved: true,
        }],
        processor: Some("KCP_V2".to_owned()),
        discount: 0,
        is_fully_cancelled: false,
        refund_undelivered: false,
        unknown_status: None,
        receipt_url: None,
    };
    assert_eq!(books(payment()), Ok(expected));
}

#[test]
fn each_call_accepts_its_reply() {
    for call in Call::ALL {
        assert_eq!(Script::ok([call.valid_reply()]).run(call), Ok(()), "{call:?}");
    }
}

#[test]
fn null_is_absent() {
    let optional = ["/channel", "/paidAt", "/cancellations", "/disputes", "/customer"];
    let bare = optional.iter().fold(payment(), |reply, field| with(reply, field, Value::Null));
    let books = books(bare).unwrap();
    assert_eq!((books.channel, books.paid_at), (None, None));
    assert_eq!((books.cancellations, books.disputes), (vec![], vec![]));
}

#[test]
fn an_unknown_enum_value_settles_nothing() {
    let enums = ["/status", "/channel/type", "/cancellations/0/status", "/cancellations/0/trigger"];
    let novel = enums.iter().fold(payment(), |reply, field| with(reply, field, json!("NOVEL")));
    let books = books(novel).unwrap();
    assert_eq!((books.status, books.channel), (BooksStatus::Waiting, None));
    assert_eq!(books.unknown_status.as_deref(), Some("NOVEL"));
    let cancellation = &books.cancellations[0];
    assert_eq!((cancellation.status, cancellation.trigger), (CancellationStatus::Requested, None));

    let script = Script::ok([with(schedule(), "/status", json!("NOVEL"))]);
    let schedule = done(script.client().schedule(&schedule_id())).unwrap().unwrap();
    assert_eq!(schedule.status, ScheduleStatus::Running);
}

#[test]
fn a_value_out_of_range_is_an_unknown_outcome_that_names_the_field() {
    for (pointer, value, named) in [
        ("/amount/total", json!(-1), "amount.total"),
        ("/amount/total", json!(MAX_AMOUNT + 1), "amount.total"),
        ("/amount/cancelled", Value::Null, "amount.cancelled"),
        ("/cancellations/0/totalAmount", json!(0.5), "cancellations[0].totalAmount"),
        ("/paidAt", json!("1969-12-31T23:59:59Z"), "paidAt"),
        ("/paidAt", json!("3001-01-01T00:00:00Z"), "paidAt"),
        ("/id", json!("another"), "another payment"),
    ] {
        let error = books(with(payment(), pointer, value)).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unknown);
        assert!(error.message.contains(named), "{error}");
    }
}

#[test]
fn a_200_may_hold_a_failed_cancellation() {
    let failed = with(cancellation(), "/status", json!("FAILED"));
    let failed =
        with(with(failed, "/cancelledAt", Value::Null), "/reason", json!("가".repeat(999)));
    let script = Script::ok([json!({"cancellation": failed})]);
    let cancellation = done(script.client().cancel(&cancel_order())).unwrap();
    assert_eq!(cancellation.status, CancellationStatus::Failed);
    assert_eq!(cancellation.at, time("2026-01-02T00:00:00Z"));
    assert_eq!(cancellation.reason, "가".repeat(200));
}

#[test]
fn a_failed_payment_says_why_without_its_billing_key() {
    let mut failed = with(payment(), "/status", json!("FAILED"));
    assert_eq!(books(failed.clone()).unwrap().failure.unwrap().message, "PortOne gives no reason");
    failed["failure"] = json!({"pgCode": "51", "pgMessage": "billing/key=1 of hana@example.com"});
    assert_eq!(books(failed).unwrap().failure.unwrap().message, "51: *** of ***");
}

#[test]
fn a_lookup_is_none_when_portone_knows_no_such_thing() {
    let client = |error_type| Script::error(404, error_type).client();
    assert_eq!(done(client("PAYMENT_NOT_FOUND").payment(&payment_key())), Ok(None));
    assert_eq!(done(client("PAYMENT_SCHEDULE_NOT_FOUND").schedule(&schedule_id())), Ok(None));
    assert_eq!(done(client("BILLING_KEY_NOT_FOUND").billing_key(&billing_key())), Ok(None));
}

#[test]
fn a_deleted_billing_key_is_a_200() {
    let script = Script::ok([json!({"status": "DELETED", "channels": [{"type": "LIVE"}]})]);
    let expected = BillingKeyBooks {
        deleted: true,
        channels: vec![Channel::Live],
        processors: Vec::new(),
        is_mobile: false,
    };
    assert_eq!(done(script.client().billing_key(&billing_key())), Ok(Some(expected)));
}

#[test]
fn a_revoke_is_done_only_when_portone_says_so_of_that_schedule() {
    assert_eq!(Script::error(409, "PAYMENT_SCHEDULE_ALREADY_REVOKED").run(Call::Revoke), Ok(()));
    let silent = Script::ok([json!({"revokedScheduleIds": []})]);
    assert_eq!(silent.run(Call::Revoke).unwrap_err().kind, ErrorKind::Unknown);
}

#[test]
fn an_unreadable_payment_blocks_no_other_and_still_fills_its_page() {
    let page = |items| done(Script::ok([json!({"items": items})]).client().payments(&search()));
    let mixed = page(json!([{"status": "NOVEL"}, payment()])).unwrap();
    assert_eq!((mixed.payments.len(), mixed.full), (1, true));
    assert_eq!(mixed.unreadable[0].key, None);
    let named = page(json!([with(payment(), "/amount/total", json!("many"))])).unwrap().unreadable;
    assert_eq!(named[0].key, Some(payment_key()));
    assert!(named[0].problem.contains("amount.total"), "{named:?}");
    assert!(!page(json!([payment()])).unwrap().full);
}

#[test]
fn schedules_are_paged_to_the_first_short_page_and_never_returned_in_part() {
    let page = |size| json!({"items": vec![schedule(); size]});
    let list = |script: &Script| done(script.client().schedules(&billing_key(), range()));

    let script = Script::ok([page(100), page(7)]);
    assert_eq!(list(&script).unwrap().len(), 107);
    assert!(script.sent()[1].query.contains("%22number%22%3A1%2C"));

    assert_eq!(list(&Script::ok([page(100)])).unwrap_err().code, "NO_REPLY");
    assert_eq!(list(&Script::ok(vec![page(100); 21])).unwrap_err().code, "TOO_MANY_SCHEDULES");
}

#[test]
fn only_a_promotions_discount_is_reported() {
    let mut reply = payment();
    reply["amount"]["discount"] = json!(600);
    assert_eq!(books(reply.clone()).unwrap().discount, 0);
    reply["promotionId"] = json!("promotion-1");
    assert_eq!(books(reply).unwrap().discount, 600);
}

#[test]
fn a_bank_transfer_that_failed_is_an_undelivered_refund() {
    for (status, undelivered) in [
        ("FAILED", true),
        ("PARTIAL_REFUND_FAILED", true),
        ("PENDING", false),
        ("COMPLETED", false),
    ] {
        let mut reply = payment();
        reply["method"] = json!({"type": "PaymentMethodVirtualAccount", "refundStatus": status});
        assert_eq!(books(reply).unwrap().refund_undelivered, undelivered, "{status}");
    }
}

#[test]
fn a_failed_payment_has_a_pg_code_only_if_the_card_was_declined() {
    for (failure, kind, pg_code) in [
        (json!({"pgCode": "51"}), ErrorKind::Processor, Some("51")),
        (json!({"pgCode": "", "reason": "no channel"}), ErrorKind::Processor, None),
        (json!({"pgCode": "CC67"}), ErrorKind::Misconfigured, None),
    ] {
        let mut failed = with(payment(), "/status", json!("FAILED"));
        failed["failure"] = failure;
        let error = books(failed).unwrap().failure.unwrap();
        assert_eq!((error.kind, error.pg_code.as_deref()), (kind, pg_code));
    }
}

#[test]
fn a_billing_key_names_its_processors_and_hides_no_channel() {
    let read = |reply| done(Script::ok([reply]).client().billing_key(&billing_key()));
    let channels =
        ["NICE_V2", "INICIS_V2", "NICE_V2"].map(|it| json!({"type": "TEST", "pgProvider": it}));
    let methods = json!([{"type": "BillingKeyPaymentMethodMobile"}]);
    let reply = json!({"status": "ISSUED", "channels": channels, "methods": methods});
    let key = read(reply.clone()).unwrap().unwrap();
    assert_eq!(key.processors, ["INICIS_V2", "NICE_V2"]);
    assert!(key.is_mobile);
    let novel = read(with(reply, "/channels/1/type", json!("NOVEL")));
    assert_eq!(novel.unwrap_err().code, "UNREADABLE_REPLY");
}

#[test]
fn a_schedule_shows_its_tax_free_part() {
    let mut reply = schedule();
    reply["taxFreeAmount"] = json!(900);
    let schedule = done(Script::ok([reply]).client().schedule(&schedule_id())).unwrap().unwrap();
    assert_eq!(schedule.tax_free, Some(900));
}
