//! Which of the template's routes the support policy allows, as IAM would match them.

use crate::repository::{logical_id, routes_of, template};

/// In a policy's resource, `*` stands for any text, slashes included.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((front, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(front)
        .is_some_and(|text| (0..=text.len()).any(|at| matches(rest, &text[at..])))
}

/// The routes that it allows and those that it does not, with `id` for every id in a path.
fn allowed_and_denied(id: &str) -> (Vec<String>, Vec<String>) {
    let resources = &template()["Resources"];
    let statement = &resources["SupportPolicy"]["Properties"]["PolicyDocument"]["Statement"][0];
    let patterns = statement["Resource"].as_vec().unwrap().iter();
    let patterns = Vec::from_iter(patterns.map(|arn| arn.as_str().unwrap().rsplit(':').next()));
    let (mut allowed, mut denied) = (Vec::new(), Vec::new());
    for function in ["cancel", "subscription", "admin"] {
        let events = &resources[logical_id(function, "Function").as_str()]["Properties"]["Events"];
        let api = events.as_hash().unwrap().front().unwrap().1["Properties"]["ApiId"].as_str();
        for route in routes_of(function) {
            let segments =
                route.split('/').map(|it| if it.starts_with('{') { id } else { it.trim() });
            let arn =
                format!("${{{}}}/$default/{}", api.unwrap(), Vec::from_iter(segments).join("/"));
            let is_allowed = patterns.iter().flatten().any(|pattern| matches(pattern, &arn));
            if is_allowed { &mut allowed } else { &mut denied }.push(route);
        }
    }
    (allowed, denied)
}

#[test]
fn support_may_read_search_refund_and_change_subscriptions_and_nothing_else() {
    let mut expected = vec![
        "POST /v1/search",
        "POST /v1/payments/{paymentKey}/cancels",
        "POST /v1/payments/{paymentKey}/cancels/{cancelRequestId}/withdraw",
        "POST /v1/subscriptions/{id}/cancel",
        "POST /v1/subscriptions/{id}/pause",
        "POST /v1/subscriptions/{id}/resume",
        "POST /v1/subscriptions/{id}/trial",
        "PUT /v1/subscriptions/{id}/customer",
        "POST /v1/subscriptions/{id}/change-plan",
        "POST /v1/subscriptions/{id}/credits",
        "POST /v1/subscriptions/{id}/recover",
        "PUT /v1/subscriptions/{id}/coupon",
        "DELETE /v1/subscriptions/{id}/coupon",
    ];
    expected.sort_unstable();
    // An id that is also an action's name must open no other route.
    for id in ["s1", "cancel", "cancels", "customer", "coupon", "GET"] {
        let (mut allowed, denied) = allowed_and_denied(id);
        assert!(denied.iter().all(|route| !route.starts_with("GET")), "{denied:?}");
        allowed.retain(|route| !route.starts_with("GET"));
        allowed.sort();
        assert_eq!(allowed, expected, "{id}");
    }
}
