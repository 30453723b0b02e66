use portone_sim::{Begun, CancelScript, ChangedBody, Operation, Request, UnquotedKey};

use crate::{KEY, Shop, after, cancel_request, start};

#[test]
fn a_key_replays_for_three_hours_and_no_longer() {
    let mut shop = Shop::new();
    let first = shop.send(cancel_request(3_000).key(KEY));
    shop.advance(after(3 * 3_600 - 1));
    assert_eq!(shop.send(cancel_request(3_000).key(KEY)), first);
    assert_eq!(shop.refunded("p1"), 3_000);
    shop.advance(after(3 * 3_600));
    shop.send(cancel_request(3_000).key(KEY));
    assert_eq!(shop.refunded("p1"), 6_000);
    assert_eq!(shop.call_count(Operation::Cancel), 3);
    assert_eq!(shop.calls().map(|call| call.executed).collect::<Vec<_>>(), [true, false, true]);
}

#[test]
fn a_key_is_outstanding_until_its_request_finishes() {
    let mut shop = Shop::new();
    let Begun::Running(first) = shop.begin(start(), cancel_request(3_000).key(KEY)) else {
        panic!("a new key must run");
    };
    let second = shop.send(cancel_request(3_000).key(KEY));
    assert_eq!(second.error(), (409, "IDEMPOTENCY_OUTSTANDING_REQUEST"));
    let reply = shop.finish(after(5), first);
    assert_eq!(shop.handle(after(6), cancel_request(3_000).key(KEY)), reply);
    assert_eq!(shop.refunded("p1"), 3_000);
}

#[test]
fn a_bad_credential_does_not_use_up_a_key() {
    let mut shop = Shop::new();
    let refused = shop.send(cancel_request(3_000).key(KEY).secret("wrong"));
    assert_eq!(refused.error(), (401, "UNAUTHORIZED"));
    assert_eq!(shop.send(cancel_request(3_000).key(KEY)).status, 200);
}

#[test]
fn an_error_is_replayed_or_run_again() {
    for (replayed, status) in [(true, 502), (false, 200)] {
        let mut shop = Shop::with(|quirks| quirks.errors_replayed = replayed);
        shop.script_cancel(None, CancelScript::ProcessorError);
        shop.send(cancel_request(3_000).key(KEY));
        assert_eq!(shop.send(cancel_request(3_000).key(KEY)).status, status);
    }
}

#[test]
fn a_changed_body_is_replayed_refused_or_run() {
    for (quirk, expected) in [
        (ChangedBody::Replayed, (200, 3_000)),
        (ChangedBody::Refused, (400, 3_000)),
        (ChangedBody::Executed, (200, 4_000)),
    ] {
        let mut shop = Shop::with(|quirks| quirks.changed_body = quirk);
        shop.send(cancel_request(3_000).key(KEY));
        let status = shop.send(cancel_request(1_000).key(KEY)).status;
        assert_eq!((status, shop.refunded("p1")), expected);
    }
}

#[test]
fn an_unquoted_or_short_key_is_refused_ignored_or_honoured() {
    for header in [KEY, "\"short\""] {
        for (quirk, refunded) in
            [(UnquotedKey::Refused, 0), (UnquotedKey::Ignored, 2), (UnquotedKey::Honoured, 1)]
        {
            let mut shop = Shop::with(|quirks| quirks.unquoted_key = quirk);
            for _ in 0..2 {
                shop.send(Request { idempotency_key: Some(header.into()), ..cancel_request(1) });
            }
            assert_eq!(shop.refunded("p1"), refunded, "{header} {quirk:?}");
        }
    }
}
