//! A payment's page.

mod repairs;

use askama::Template;
use axum::{
    extract::Path,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hanbeon_contract::responses::{
    CancelView, ExternalCancellationView, IncidentView, PaymentView,
};
use hanbeon_domain::{
    gateway::Trigger,
    incident::{IncidentKind, IncidentStatus, SubjectKind},
    payment::{CancelStatus, FailureCode, PaymentStatus, PendingReason},
};

use crate::{
    context::{PageContext, render},
    incidents, order,
    problem::{Result, if_found},
    state::{Routes, State},
    timeline::{self, TimelineEntry},
};

pub fn routes() -> Routes {
    Routes::new()
        .route("/console/payments/{key}", get(show))
        .route("/console/payments/{key}/sync", post(repairs::sync))
        .route("/console/payments/{key}/cancels/{id}/resolve", post(repairs::settle))
        .route("/console/payments/{key}/cancels/{id}/withdraw", post(repairs::withdraw))
}

#[derive(Template)]
#[template(path = "payment/page.html")]
struct PaymentPage<'a> {
    context: PageContext,
    payment: &'a PaymentView,
    incidents: Result<Vec<IncidentView>>,
    timeline: Vec<TimelineEntry<'a>>,
}

/// Hanbeon has no entry for it. Its incidents may say why.
#[derive(Template)]
#[template(path = "payment/unrecorded.html")]
struct UnrecordedPage<'a> {
    context: PageContext,
    key: &'a str,
    incidents: Vec<IncidentView>,
}

async fn show(console: State, Path(key): Path<String>, context: PageContext) -> Result<Response> {
    let incidents_in = |status| incidents::about(&console, status, SubjectKind::Payment, &key);
    let (payment, mut incidents) =
        tokio::join!(console.client.payment(&key), incidents_in(IncidentStatus::Open));
    let Some(payment) = &if_found(payment)? else {
        let incidents = [incidents?, incidents_in(IncidentStatus::Resolved).await?].concat();
        let status = if incidents.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
        return Ok(
            (status, render(UnrecordedPage { context, key: &key, incidents })?).into_response()
        );
    };
    if let Ok(open) = &mut incidents {
        // The request under review shows its own form.
        open.retain(|incident| incident.kind != IncidentKind::NeedsReview);
    }
    let timeline = timeline::merged(&payment.history, &payment.cancels);
    Ok(render(PaymentPage { context, payment, incidents, timeline }).into_response())
}

impl UnrecordedPage<'_> {
    fn is_on_wrong_channel(&self) -> bool {
        self.incidents.iter().any(|incident| incident.kind == IncidentKind::WrongChannel)
    }
}

impl PaymentPage<'_> {
    /// An order that points paid for has items to return, and no money.
    fn can_refund(&self) -> bool {
        let (summary, mut items) = (&self.payment.summary, self.payment.items.iter());
        matches!(summary.status, PaymentStatus::Paid | PaymentStatus::PartialCancelled)
            && (summary.cancellable_amount > 0 || items.any(|item| order::units_left(item) > 0))
    }

    fn is_withdrawn(&self, cancel: &CancelView) -> bool {
        cancel.failure.as_ref().is_some_and(|failure| failure.code == FailureCode::Withdrawn)
    }

    fn can_withdraw(&self, cancel: &CancelView) -> bool {
        cancel.pending_reason == Some(PendingReason::Queued)
            || cancel.status == CancelStatus::Failed && !self.is_withdrawn(cancel)
    }

    /// Where several cancellations fit, the form proposes none: the operator must choose.
    fn is_chosen(&self, cancel: &CancelView, form: &str, cancellation: &str) -> bool {
        cancel.review_candidates.len() == 1
            || self.context.typed(form, "cancellationId", "") == cancellation
    }

    fn source(&self, outside: &ExternalCancellationView) -> String {
        match outside.trigger {
            Some(Trigger::Console) => t!("In PortOne's console", "포트원 콘솔에서 환불"),
            Some(Trigger::Chargeback) => t!("By a chargeback", "차지백"),
            Some(Trigger::PortoneAdmin) => t!("By PortOne's staff", "포트원 관리자가 환불"),
            Some(Trigger::Api) => t!("Through PortOne's API", "포트원 API로 환불"),
            None => t!("From an unknown source", "경로를 알 수 없는 환불"),
        }
    }
}
