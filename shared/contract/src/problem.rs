use hanbeon_domain::refusal::Doubt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::responses::{CancelView, SubscriptionView};

/// Every error's body, as RFC 9457 defines it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `code` tells problems apart.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// Stable, and meant for programs.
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
