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

#[test]
fn a_billing_key_is_deleted_with_a_reason_and_one_that_is_gone_counts_as_deleted() {
    for (status, error, is_gone) in [
        (409, "BILLING_KEY_ALREADY_DELETED", true),
        (404, "BILLING_KEY_NOT_FOUND", true),
        (409, "PAYMENT_SCHEDULE_ALREADY_EXISTS", false),
        (502, "PG_PROVIDER", false),
    ] {
        let script = Script::error(status, error);
        assert_eq!(done(script.client().delete_billing_key(&billing_key())).is_ok(), is_gone);
        let sent = transcript(&script);
        assert!(sent.starts_with("DELETE /billing-keys/"), "{sent}");
        assert!(sent.contains("&reason=") && sent.contains("&requester=CUSTOMER"), "{sent}");
    }
}

#[test]
fn vat_and_a_refund_email_follow_the_released_fields() {
    let script = Script::default();
    let refund_email = Some("hana@example.com".to_owned());
    done(script.client().cancel(&CancelOrder { vat: Some(182), refund_email, ..cancel_order() }))
        .unwrap_err();
    let body = script.sent().remove(0).body.unwrap();
    assert!(body.ends_with(r#"},"vatAmount":182,"refundEmail":"hana@example.com"}"#), "{body}");
}

#[test]
fn each_processor_gets_its_own_fields_in_fixed_bytes() {
    for (processors, tax_free, in_amount, at_end) in [
        (&[][..], None, "", ""),
        (&[], Some(0), r#","taxFree":0"#, ""),
        (&["KAKAOPAY"], Some(0), r#","taxFree":0"#, ""),
        (&["KCP_V2"], Some(0), "", ""),
        (&["KCP_V2"], Some(900), r#","taxFree":900"#, ""),
        (&["INICIS_V2"], Some(0), "", ""),
        (&["NICE_V2"], Some(0), r#","taxFree":0"#, ""),
        (&["KCP_V2", "NICE_V2"], Some(0), r#","taxFree":0"#, ""),
        (&["TOSSPAYMENTS"], Some(0), r#","taxFree":0"#, ""),
        (&["KSNET"], Some(0), r#","taxFree":0"#, r#","productType":"DIGITAL""#),
        (&["EXIMBAY_V2"], Some(900), "", r#","locale":"EN_US""#),
    ] {
        let script = Script::default();
        let processors = processors.iter().map(|name: &&str| (*name).to_owned()).collect();
        let order = ChargeOrder { processors, tax_free, ..charge_order() };
        done(script.client().charge(&order)).unwrap_err();
        done(script.client().book(&order, range().end)).unwrap_err();
        let ending = format!(r#""amount":{{"total":9900{in_amount}}},"currency":"KRW"{at_end}}}"#);
        for body in script.sent().into_iter().map(|request| request.body.unwrap()) {
            assert!(body.contains(&ending), "{body} lacks {ending}");
        }
    }
}

#[test]
fn a_cancel_of_all_that_is_left_states_no_amount() {
    let script = Script::default();
    done(script.client().cancel(&CancelOrder { takes_all: true, ..cancel_order() })).unwrap_err();
    let body = script.sent().remove(0).body.unwrap();
    let start = r#"{"storeId":"store-1","currentCancellableAmount":10000,"#;
    assert!(body.starts_with(start), "{body}");
}
