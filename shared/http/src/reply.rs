//! The answer to a request that may move money: done, still open or failed, and perhaps a replay.

use axum::{
    Json,
    http::{
        HeaderName, HeaderValue, StatusCode,
        header::{LOCATION, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
};
use hanbeon_contract::{paths, responses::CancelPreviewReply};
use hanbeon_domain::payment::CancelStatus;
use hanbeon_engine::{CancelOutcome, PreviewOutcome, SubscriptionOutcome};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::Error;

const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
const POLL_AFTER_SECONDS: &str = "5";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Reply {
    response: Response,
    is_replay: bool,
}

/// Whether a call made its record, or found it there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Created,
    Existing,
}

impl Written {
    pub fn created_if(is_new: bool) -> Self {
        if is_new { Self::Created } else { Self::Existing }
    }
}

impl Reply {
    pub fn cancel(CancelOutcome { cancel, is_duplicate }: CancelOutcome) -> Self {
        let response = match (cancel.status, cancel.failure.clone()) {
            (CancelStatus::Completed, _) => done(Written::created_if(!is_duplicate), &cancel),
            (CancelStatus::Failed, Some(failure)) => {
                Error::of_failure(failure).with_cancel(cancel).into_response()
            }
            _ => {
                let rest = format!("/cancels/{}", cancel.cancel_request_id);
                open(paths::payment(&cancel.payment_key, &rest), &cancel)
            }
        };
        Self { response, is_replay: is_duplicate }
    }

    pub fn cancel_preview(outcome: PreviewOutcome) -> Self {
        match outcome {
            PreviewOutcome::New(preview) => {
                Self::record(Written::Existing, &CancelPreviewReply { preview })
            }
            PreviewOutcome::OverLimit(failure) => {
                Self { response: Error::of_failure(failure).into_response(), is_replay: false }
            }
            PreviewOutcome::Duplicate(outcome) => Self::cancel(*outcome),
        }
    }

    /// For a sign-up or an import.
    pub fn new_subscription(outcome: SubscriptionOutcome) -> Self {
        Self::about_subscription(Written::created_if(!outcome.is_repeat), outcome)
    }

    pub fn subscription(outcome: SubscriptionOutcome) -> Self {
        Self::about_subscription(Written::Existing, outcome)
    }

    fn about_subscription(written: Written, outcome: SubscriptionOutcome) -> Self {
        let SubscriptionOutcome { subscription, is_repeat, has_open_work, declined } = outcome;
        let response = match declined {
            Some(cause) => Error::declined(&cause, subscription).into_response(),
            None if has_open_work => {
                let id = utf8_percent_encode(&subscription.summary.subscription_id, RESERVED);
                open(format!("/v1/subscriptions/{id}"), &subscription)
            }
            None => done(written, &subscription),
        };
        Self { response, is_replay: is_repeat }
    }

    /// 201 for a record that this call made, and otherwise 200.
    pub fn record(written: Written, record: &impl Serialize) -> Self {
        Self { response: done(written, record), is_replay: false }
    }
}

fn done(written: Written, record: &impl Serialize) -> Response {
    let status = match written {
        Written::Created => StatusCode::CREATED,
        Written::Existing => StatusCode::OK,
    };
    (status, Json(record)).into_response()
}

fn open(location: String, record: &impl Serialize) -> Response {
    let headers = [(LOCATION, location.as_str()), (RETRY_AFTER, POLL_AFTER_SECONDS)];
    (StatusCode::ACCEPTED, headers, Json(record)).into_response()
}

impl IntoResponse for Reply {
    fn into_response(mut self) -> Response {
        if self.is_replay {
            self.response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
        }
        self.response
    }
}
