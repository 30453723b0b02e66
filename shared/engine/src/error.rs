use hanbeon_domain::{gateway::GatewayError, refusal::Refusal};

use crate::ports::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The store, PortOne or time ran out. The same request is safe to send again.
    #[error("{0}")]
    Unavailable(String),
    /// A record is damaged, or was written by a newer release.
    #[error("record {partition} cannot be read: {problem}")]
    Unreadable { partition: String, problem: String },
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<GatewayError> for Error {
    fn from(error: GatewayError) -> Self {
        Self::Unavailable(format!("PortOne could not be asked ({error})"))
    }
}
