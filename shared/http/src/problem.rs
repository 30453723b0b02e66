//! The one place where an error gets its HTTP status.

use axum::{
    Json,
    http::{
        HeaderValue, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
};
use hanbeon_contract::{
    Problem,
    responses::{CancelView, LastError, SubscriptionView},
};
use hanbeon_domain::{
    payment::{Failure, FailureCode},
    refusal::{Refusal, RefusalCode},
};
use serde::Serialize;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";
const RETRY_AFTER_SECONDS: HeaderValue = HeaderValue::from_static("1");

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An answer that is a problem.
#[derive(Debug)]
pub struct Error(StatusCode, Box<Problem>);

/// A response extension, by which the request's log line names the problem.
#[derive(Clone)]
pub(crate) struct Code(pub String);

impl Error {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        let problem = Problem {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            code: code.to_owned(),
            detail: detail.into(),
            doubts: Vec::new(),
            cancel: None,
            subscription: None,
        };
        Self(status, Box::new(problem))
    }

    /// Shows the request that stands in the way.
    pub fn with_cancel(mut self, cancel: CancelView) -> Self {
        self.1.cancel = Some(cancel);
        self
    }

    /// Shows the subscription that stands in the way.
    pub fn with_subscription(mut self, subscription: SubscriptionView) -> Self {
        self.1.subscription = Some(subscription);
        self
    }

    pub(crate) fn forbidden() -> Self {
        Self::new(StatusCode::FORBIDDEN, "FORBIDDEN", "the request must be authorised by IAM")
    }

    pub(crate) fn of_failure(failure: Failure) -> Self {
        let status = match failure.code {
            FailureCode::PossibleDuplicate
            | FailureCode::ItemAlreadyCancelled
            | FailureCode::Withdrawn => StatusCode::CONFLICT,
            FailureCode::RiskLimitExceeded
            | FailureCode::GatewayRefused
            | FailureCode::GatewayUnconfirmed
            | FailureCode::AmountExceedsBalance => StatusCode::UNPROCESSABLE_ENTITY,
        };
        let mut error = Self::new(status, &name_of(failure.code), failure.message);
        error.1.doubts = failure.doubts;
        error
    }

    pub(crate) fn declined(cause: &LastError, subscription: SubscriptionView) -> Self {
        let (id, LastError { code, message, .. }) = (&subscription.summary.subscription_id, cause);
        let detail = format!("the charge for subscription {id} failed with {code}: {message}");
        Self::new(StatusCode::PAYMENT_REQUIRED, "PAYMENT_DECLINED", detail)
            .with_subscription(subscription)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let mut error = Self::new(status_of(refusal.code), &name_of(refusal.code), refusal.detail);
        error.1.doubts = refusal.doubts;
        error
    }
}

/// What went wrong inside is for the log, and not for the caller.
impl From<hanbeon_engine::Error> for Error {
    fn from(error: hanbeon_engine::Error) -> Self {
        match error {
            hanbeon_engine::Error::Refused(refusal) => refusal.into(),
            hanbeon_engine::Error::Unavailable(_) => {
                tracing::warn!(%error, "the request could not be served");
                let cause = error
                    .portones_answer()
                    .unwrap_or("the store or PortOne did not answer in time");
                let detail = format!("{cause}; send the same request again");
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE", detail)
            }
            hanbeon_engine::Error::Unreadable { .. } => {
                tracing::error!(%error, "the request met a record that cannot be read");
                let detail = "a stored record is damaged, or was written by a newer release";
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "UNREADABLE_RECORD", detail)
            }
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let Self(status, problem) = self;
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(&problem)).into_response();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, RETRY_AFTER_SECONDS);
        }
        response.extensions_mut().insert(Code(problem.code));
        response
    }
}

fn name_of(code: impl Serialize) -> String {
    serde_json::json!(code).as_str().expect("a code is a unit variant").to_owned()
}

fn status_of(code: RefusalCode) -> StatusCode {
    use RefusalCode::*;
    match code {
        InvalidRequest | IdempotencyKeyRequired => StatusCode::BAD_REQUEST,
        PaymentNotFound | CancelNotFound | IncidentNotFound | PlanNotFound
        | SubscriptionNotFound | CouponNotFound | InvoiceNotFound => StatusCode::NOT_FOUND,
        PaymentNotPaid
        | PaymentAlreadyRegistered
        | ItemAlreadyCancelled
        | AmountChanged
        | CancelInProgress
        | PossibleDuplicate
        | NotInReview
        | PlanAlreadyExists
        | CouponAlreadyExists
        | SubscriptionAlreadyExists
        | WrongStatus
        | ChargeInProgress
        | VersionConflict
        | RefundAccountDiffers
        | SubscriptionEnded => StatusCode::CONFLICT,
        LimitExceeded | IdempotencyKeyReused | AmountMismatch | WrongChannel | UnknownItem
        | AmountExceedsBalance | UnknownCancellation | UnknownPlan | CurrencyMismatch
        | BillingKeyNotFound | BillingKeyDeleted | BillingKeyUnsuitable | ScheduleMismatch
        | CouponNotValid => StatusCode::UNPROCESSABLE_ENTITY,
    }
}
