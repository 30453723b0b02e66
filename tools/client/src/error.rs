use std::iter;

use hanbeon_contract::responses::CancelView;
use hanbeon_domain::refusal::Doubt;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API answered with an error status.
    #[error("{} ({})", .0.detail, .0.code)]
    Problem(Box<Problem>),
    /// Nothing was sent, because a URL, an id or a header cannot be written in a request.
    #[error("{0}")]
    Invalid(String),
    /// Nothing was sent, because there are no AWS credentials or no connection.
    #[error("{0}")]
    Unreachable(String),
    /// The request may have taken effect. The same request is safe to send again.
    #[error("{0}")]
    NoAnswer(String),
}

impl Error {
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Problem(problem) => Some(problem),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    #[serde(default)]
    pub status: u16,
    /// `HTTP_403` and the like, for an answer that is API Gateway's and not Hanbeon's.
    pub code: String,
    pub detail: String,
    /// What `POSSIBLE_DUPLICATE` wants acknowledged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// The record of a refund that FAILED.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancel: Option<CancelView>,
}

impl Problem {
    pub(crate) fn read(status: reqwest::StatusCode, body: &[u8]) -> Self {
        if let Ok(problem) = serde_json::from_slice(body) {
            return Self { status: status.as_u16(), ..problem };
        }
        let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let detail = json["message"].as_str().or(status.canonical_reason()).unwrap_or_default();
        Self {
            status: status.as_u16(),
            code: format!("HTTP_{}", status.as_u16()),
            detail: detail.to_owned(),
            doubts: Vec::new(),
            cancel: None,
        }
    }
}

pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
