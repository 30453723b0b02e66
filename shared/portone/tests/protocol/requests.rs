use hanbeon_domain::gateway::{CancelOrder, ChargeOrder, PromotionOption, Requester};
use hanbeon_engine::ports::{Gateway, PaymentSearch};
use percent_encoding::percent_decode_str;

use crate::script::*;

fn transcript(script: &Script) -> String {
    let mut text = String::new();
    for request in script.sent() {
        text += &format!("{} {}\n", request.method.as_str(), request.path_and_query());
        let listed = request.query.strip_prefix("requestBody=");
        let decoded = listed.map(|body| percent_decode_str(body).decode_utf8_lossy().into_owned());
        for line in [request.idempotency_key, request.body, decoded].into_iter().flatten() {
            text += &format!("  {line}\n");
        }
    }
    text
}

/// A change to a movement's bytes would break the resend of an attempt frozen before a deploy.
#[test]
fn every_request_keeps_its_bytes() {
    let script = Script::default();
    for call in Call::ALL {
        script.run(call).unwrap_err();
    }
    insta::assert_snapshot!(transcript(&script));
}

#[test]
fn optional_fields_keep_their_bytes() {
    let script = Script::default();
    let client = script.client();
    let mut full = cancel_order();
    full.requester = Some(Requester::Customer);
    full.promotion = Some(PromotionOption::Retain);
    full.account.as_mut().unwrap().holder_phone_number = Some("010-1234-5678".to_owned());
    let notice_url = Some("https://example.com/hook?a=1".to_owned());

    done(client.cancel(&full)).unwrap_err();
    done(client.cancel(&CancelOrder { account: None, ..cancel_order() })).unwrap_err();
    done(client.charge(&ChargeOrder { notice_url, ..charge_order() })).unwrap_err();
    done(client.payments(&PaymentSearch { only_partly_cancelled: true, ..search() })).unwrap_err();
    insta::assert_snapshot!(transcript(&script));
}
