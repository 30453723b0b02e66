//! Whatever arrives, no parser panics, and noise is never taken for a definite answer.

use hanbeon_domain::gateway::ErrorKind;
use hanbeon_portone::webhook::{Notice, SignatureHeaders, Verifier};
use jiff::Timestamp;
use proptest::{collection, prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{script::*, webhooks::SECRET};

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "-?[0-9]{4,6}-[01][0-9]-[0-3][0-9]T23:59:[56]0(Z|[+-]2[0-9]:59)".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            collection::vec(("type|status|data|items|id", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// The JSON pointer of `value` and of everything in it.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, v)| (name.clone(), v)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    let nested = children.into_iter().flat_map(|(step, child)| {
        pointers(child).into_iter().map(move |rest| format!("/{step}{rest}"))
    });
    nested.chain([String::new()]).collect()
}

fn damaged(valid: Value, place: Index, noise: &Value) -> Value {
    let pointer = place.get(&pointers(&valid)).clone();
    with(valid, &pointer, noise.clone())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arbitrary_bytes_are_an_unknown_outcome(
        body: Vec<u8>,
        status in prop_oneof![Just(200), 400..429_u16, 500..600_u16],
    ) {
        for call in Call::ALL {
            let error = Script::raw(status, body.clone()).run(call).unwrap_err();
            prop_assert_eq!(error.kind, ErrorKind::Unknown);
        }
        prop_assert!(Notice::parse(&body).is_err());
    }

    #[test]
    fn a_damaged_200_is_read_or_unknown_but_never_a_refusal(noise in any_json(), place: Index) {
        for call in Call::ALL {
            if let Err(error) = Script::ok([damaged(call.valid_reply(), place, &noise)]).run(call) {
                prop_assert_eq!(error.kind, ErrorKind::Unknown);
            }
        }
    }

    #[test]
    fn a_damaged_error_stays_a_short_error(noise in any_json(), place: Index) {
        let valid = json!({"type": "PG_PROVIDER", "message": "m", "pgCode": "1", "pgMessage": "m"});
        let body = damaged(valid, place, &noise).to_string();
        for call in Call::ALL {
            let error = Script::raw(502, body.clone()).run(call).unwrap_err();
            prop_assert!(matches!(error.kind, ErrorKind::Processor | ErrorKind::Unknown));
            prop_assert!(error.message.len() <= 300);
        }
    }

    #[test]
    fn a_damaged_confirm_never_becomes_a_payment_notice(noise in any_json(), place: Index) {
        let current = json!({"type": "Transaction.Confirm", "data": {"paymentId": "p"}});
        for valid in [current, json!({"payment_id": "p", "total_amount": 1})] {
            let notice = Notice::parse(damaged(valid, place, &noise).to_string().as_bytes());
            prop_assert!(!matches!(notice, Ok(Notice::Payment { .. })), "{:?}", notice);
        }
    }

    #[test]
    fn arbitrary_headers_never_verify(
        id: String,
        timestamp in "0|-9223372036854775808|-?[0-9]{1,20}|.*",
        signature in "(v1,[A-Za-z0-9+/=]{0,44} ?){0,3}|.*",
        body: Vec<u8>,
    ) {
        let headers = SignatureHeaders { id: &id, timestamp: &timestamp, signature: &signature };
        let verifier = Verifier::new([SECRET]).unwrap();
        prop_assert!(verifier.verify(headers, &body, Timestamp::UNIX_EPOCH).is_err());
    }
}
