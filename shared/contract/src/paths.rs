//! How a payment or a customer is named in a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Stands for the key in a path, when the key itself is in the query.
pub const KEY_IN_QUERY: &str = "-";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The path and query of a payment's route; `rest` is empty or such as `/cancels`.
///
/// API Gateway decodes a path before Hanbeon sees it, so a key that needs escaping goes in the query.
pub fn payment(key: &str, rest: &str) -> String {
    named("payments", "paymentKey", key, rest)
}

/// As [`payment`], for a customer's route.
pub fn customer(id: &str, rest: &str) -> String {
    named("customers", "customerId", id, rest)
}

fn named(collection: &str, parameter: &str, key: &str, rest: &str) -> String {
    let escaped = utf8_percent_encode(key, RESERVED).to_string();
    if escaped == key && key != KEY_IN_QUERY {
        format!("/v1/{collection}/{key}{rest}")
    } else {
        format!("/v1/{collection}/{KEY_IN_QUERY}{rest}?{parameter}={escaped}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_needs_escaping_goes_in_the_query() {
        assert_eq!(payment("order-2", "/cancels"), "/v1/payments/order-2/cancels");
        assert_eq!(payment("order#2", "/cancels"), "/v1/payments/-/cancels?paymentKey=order%232");
        assert_eq!(payment("a+b/%41", ""), "/v1/payments/-?paymentKey=a%2Bb%2F%2541");
    }
}
