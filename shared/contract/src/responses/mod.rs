//! The masked views that responses, events and mail are built from. None of them can reach a
//! refund account, a billing key or a customer's contacts.

mod cancel;
mod catalog;
mod invoice;
mod item_id;
mod operations;
mod payment;
mod reports;
mod search;
mod subscription;

pub use cancel::*;
pub use catalog::*;
pub use invoice::*;
pub use item_id::*;
pub use operations::*;
pub use payment::*;
pub use reports::*;
pub use search::*;
use serde::{Deserialize, Serialize};
pub use subscription::*;
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Only `null` means the end; a short page does not.
    pub next_cursor: Option<String>,
}

/// What PortOne, or the way there, last reported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastError {
    pub code: String,
    pub message: String,
    /// The card processor's own code, if the error came from it.
    pub pg_code: Option<String>,
}

impl From<&hanbeon_domain::gateway::GatewayError> for LastError {
    fn from(error: &hanbeon_domain::gateway::GatewayError) -> Self {
        Self {
            code: error.code.clone(),
            message: error.message.clone(),
            pg_code: error.pg_code.clone(),
        }
    }
}
