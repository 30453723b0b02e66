use std::collections::BTreeSet;

use hanbeon_domain::{
    payment::FailureCode,
    refusal::{Doubt, RefusalCode},
};
use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

use crate::responses::{CancelView, SubscriptionView};

/// The codes that neither a refusal nor a failed refund has.
const OTHER_CODES: [&str; 8] = [
    "FORBIDDEN",
    "INVALID_SIGNATURE",
    "METHOD_NOT_ALLOWED",
    "NOT_FOUND",
    "PAYLOAD_TOO_LARGE",
    "PAYMENT_DECLINED",
    "UNAVAILABLE",
    "UNREADABLE_RECORD",
];

/// Every error's body, as RFC 9457 defines it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `code` tells problems apart.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    #[schema(value_type = ProblemCode)]
    pub code: String,
    /// Names the field or record at fault.
    pub detail: String,
    /// With `POSSIBLE_DUPLICATE`: what to acknowledge in order to go on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// The cancel request, if it was recorded as FAILED.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancel: Option<CancelView>,
    /// With `PAYMENT_DECLINED`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscription: Option<SubscriptionView>,
}

/// Lists the codes, so that a generated client's type checker finds a misspelt one.
struct ProblemCode;

impl ToSchema for ProblemCode {}

impl PartialSchema for ProblemCode {
    fn schema() -> RefOr<Schema> {
        let enums = [RefusalCode::schema(), FailureCode::schema()].map(|it| serde_json::json!(it));
        let named = enums.iter().filter_map(|it| it["enum"].as_array()).flatten();
        let codes = BTreeSet::from_iter(named.filter_map(|code| code.as_str()).chain(OTHER_CODES));
        let schema = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(codes));
        schema
            .description(Some("Stable, and meant for programs. A later release may add more."))
            .into()
    }
}
