use hanbeon_portone::webhook::*;
use jiff::Timestamp;
use serde_json::json;

pub const SECRET: &str = "whsec_dGhyb3dhd2F5LXRlc3Qtc2VjcmV0LTAxMjM0NTY3ODk=";
const OTHER_SECRET: &str = "whsec_c2l4dGVlbi1ieXRlLWtleQ==";
const SENT: i64 = 1_767_225_600;
const BODY: &str = "{ \"type\" :\"Transaction.Paid\",\r\n\t\"data\":{\"paymentId\":\"주문 1\"}} ";

fn sign(secret: &str) -> String {
    standardwebhooks::Webhook::new(secret).unwrap().sign("msg_test", SENT, BODY.as_bytes()).unwrap()
}

fn verify(secrets: &[&str], signature: &str, body: &str, late: i64) -> Result<(), Rejection> {
    let headers = SignatureHeaders { id: "msg_test", timestamp: &SENT.to_string(), signature };
    let now = Timestamp::from_second(SENT + late).unwrap();
    Verifier::new(secrets.iter().copied()).unwrap().verify(headers, body.as_bytes(), now)
}

#[test]
fn a_vector_from_the_reference_libraries_passes_however_the_secret_was_copied() {
    let body = r#"{"type":"Transaction.Paid","timestamp":"2026-01-01T00:00:00Z","data":{"paymentId":"p","storeId":"s","transactionId":"t"}}"#;
    let signature = "v1,TWVSJ5r9crtshvZMMLFtlWj+fyK/w1uRjLRYzcAdI8o=";
    for secret in [SECRET, SECRET.trim_start_matches("whsec_"), SECRET.trim_end_matches('=')] {
        assert_eq!(verify(&[secret], signature, body, 0), Ok(()));
    }
}

#[test]
fn the_signature_covers_the_raw_bytes() {
    assert_eq!(verify(&[SECRET], &sign(SECRET), BODY, 0), Ok(()));
    assert_eq!(verify(&[SECRET], &sign(SECRET), BODY.trim(), 0), Err(Rejection::Mismatch));
}

#[test]
fn any_signature_of_any_live_secret_passes() {
    let several = format!("v1,!! v2,abcd {} {}", sign(OTHER_SECRET), sign(SECRET));
    assert_eq!(verify(&[SECRET], &several, BODY, 0), Ok(()));
    for secret in [SECRET, OTHER_SECRET] {
        assert_eq!(verify(&[SECRET, OTHER_SECRET], &sign(secret), BODY, 0), Ok(()));
    }
}

#[test]
fn a_partial_or_foreign_signature_fails() {
    let right = sign(SECRET);
    assert_eq!(verify(&[SECRET], "", BODY, 0), Err(Rejection::Unsigned));
    for wrong in
        ["v1,", &right[..23], &right[3..], &right.replace("v1,", "v2,"), &sign(OTHER_SECRET)]
    {
        assert_eq!(verify(&[SECRET], wrong, BODY, 0), Err(Rejection::Mismatch), "{wrong}");
    }
}

#[test]
fn five_minutes_either_way_pass_and_a_second_more_does_not() {
    for sign_of in [1, -1] {
        assert_eq!(verify(&[SECRET], &sign(SECRET), BODY, sign_of * 300), Ok(()));
        assert_eq!(verify(&[SECRET], &sign(SECRET), BODY, sign_of * 301), Err(Rejection::Untimely));
    }
}

#[test]
fn a_secret_that_anyone_could_sign_with_is_refused() {
    assert_eq!(Verifier::new([]).err(), Some(InvalidSecret::None));
    assert_eq!(Verifier::new([""]).err(), Some(InvalidSecret::Empty));
    assert_eq!(Verifier::new([SECRET, "whsec_"]).err(), Some(InvalidSecret::Empty));
    assert_eq!(Verifier::new(["not base64"]).err(), Some(InvalidSecret::NotBase64));
}

fn parse(body: impl ToString) -> Result<Notice, UnreadableNotice> {
    Notice::parse(body.to_string().as_bytes())
}

#[test]
fn both_versions_make_the_same_claims() {
    let id = || Some("c-1".parse().unwrap());
    for (event, claim) in [
        ("Paid", Claim::Paid),
        ("Failed", Claim::Failed),
        ("Cancelled", Claim::Cancellation(id())),
        ("PartialCancelled", Claim::Cancellation(id())),
        ("CancelPending", Claim::CancelPending(id())),
        ("DisputeCreated", Claim::DisputeCreated),
        ("DisputeResolved", Claim::DisputeResolved),
        ("Ready", Claim::Other),
    ] {
        let notice = |store_id: Option<&str>| {
            let (store_id, key) = (store_id.map(str::to_owned), "주 1".parse().unwrap());
            Ok(Notice::Payment { store_id, key, claim: claim.clone() })
        };
        let data = json!({"storeId": "s", "paymentId": "주 1", "cancellationId": "c-1", "new": 1});
        let current = json!({"type": format!("Transaction.{event}"), "data": data});
        let older = json!({"payment_id": "주 1", "status": event, "cancellation_id": "c-1"});
        let form = format!("tx_id=t&payment_id=%EC%A3%BC+1&status={event}&cancellation_id=c-1");
        assert_eq!(parse(current), notice(Some("s")));
        assert_eq!(parse(older), notice(None));
        assert_eq!(parse(form), notice(None));
    }
}

#[test]
fn a_request_to_confirm_is_never_taken_for_an_unknown_event() {
    assert_eq!(parse(json!({"type": "Transaction.Confirm"})), Ok(Notice::Confirm));
    assert_eq!(parse(json!({"payment_id": "p", "total_amount": 1000})), Ok(Notice::Confirm));
    assert_eq!(parse("payment_id=p&tx_id=t&total_amount=1000"), Ok(Notice::Confirm));
}

#[test]
fn a_deleted_billing_key_is_named() {
    let deleted = |data| parse(json!({"type": "BillingKey.Deleted", "data": data}));
    let (store_id, key) = (Some("s".to_owned()), "key-1".parse().unwrap());
    let notice = Notice::BillingKeyDeleted { store_id, key };
    assert_eq!(deleted(json!({"storeId": "s", "billingKey": "key-1"})), Ok(notice));
    assert_eq!(deleted(json!({"storeId": "s", "billingKey": 7})), Ok(Notice::Other));
}

#[test]
fn other_events_are_ignored_and_other_bodies_refused() {
    for event_type in ["BillingKey.Issued", "Transaction.Novel", "Novel"] {
        assert_eq!(parse(json!({"type": event_type, "data": []})), Ok(Notice::Other));
    }
    for body in ["", "{", "{}", "[]", "hello"] {
        assert_eq!(parse(body), Err(UnreadableNotice::Shape), "{body}");
    }
    assert_eq!(parse(json!({"type": "Transaction.Paid"})), Err(UnreadableNotice::PaymentId));
}
