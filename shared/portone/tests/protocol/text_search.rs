use hanbeon_engine::ports::{Gateway, TextField, TextSearch};
use serde_json::{Value, json};

use crate::script::{Script, done, payment, range, with};

fn by_email() -> TextSearch {
    let (field, text) = (TextField::CustomerEmail, "Hana@example.com".to_owned());
    TextSearch { field, text, since: range().start, size: 3 }
}

#[test]
fn the_text_goes_in_the_body_and_into_no_error() {
    let refusal = json!({"type": "INVALID_REQUEST", "message": "bad value Hana@example.com"});
    let script = Script::raw(400, refusal.to_string());
    let error = done(script.client().find_payments(&by_email())).unwrap_err();
    assert_eq!(error.message, "bad value ***");

    let request = script.sent().remove(0);
    assert_eq!(request.path_and_query(), "/payments");
    let body: Value = request.body.unwrap().parse().unwrap();
    let asked = json!([{"field": "CUSTOMER_EMAIL", "value": "Hana@example.com"}]);
    assert_eq!(
        (&body["filter"]["textSearch"], &body["filter"]["storeId"]),
        (&asked, &json!("store-1"))
    );
}

#[test]
fn a_payment_that_does_not_match_or_cannot_be_read_is_left_out_and_said_to_be() {
    let anothers = with(payment(), "/customer/email", json!("duri@example.com"));
    for (other, is_incomplete) in [(payment(), false), (anothers, true), (json!({"id": 1}), true)] {
        let script = Script::ok([json!({"items": [payment(), other]})]);
        let page = done(script.client().find_payments(&by_email())).unwrap();
        let found = if is_incomplete { 1 } else { 2 };
        assert_eq!(
            (page.payments.len(), page.is_incomplete, page.full),
            (found, is_incomplete, false)
        );
    }
}
