use hanbeon_domain::ids::ItemId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `5` and `"5"` are one id. Responses give it as a number where JavaScript reads that exactly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum PaymentItemId {
    Integer(i64),
    Text(String),
}

impl From<&ItemId> for PaymentItemId {
    fn from(id: &ItemId) -> Self {
        let is_exact =
            |number: &i64| number.unsigned_abs() < 1 << 53 && number.to_string() == id.as_str();
        id.as_str()
            .parse()
            .ok()
            .filter(is_exact)
            .map_or_else(|| Self::Text(id.to_string()), Self::Integer)
    }
}

impl std::fmt::Display for PaymentItemId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(id) => id.fmt(formatter),
            Self::Text(id) => id.fmt(formatter),
        }
    }
}
