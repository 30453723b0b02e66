use askama::Template;
use axum::{extract::Path, response::Redirect};
use hanbeon_client::{Verdict, Withdrawal};
use hanbeon_contract::responses::{
    CancelView, ExternalCancellationView, IncidentView, PaymentItemId, PaymentView,
};
use hanbeon_domain::{
    gateway::Trigger,
    incident::{IncidentKind, SubjectKind},
    payment::{CancelStatus, FailureCode, PendingReason},
};

use crate::{
    context::{PageContext, Rendered, render},
    form::Submission,
    incidents,
    label::Label,
    money::DisplayAmount,
    problem::{Problem, Result},
    state::State,
    timeline::{self, TimelineEntry},
};

#[derive(Template)]
#[template(path = "payment.html")]
struct PaymentPage<'a> {
    context: PageContext,
    payment: &'a PaymentView,
    incidents: Result<Vec<IncidentView>>,
    timeline: Vec<TimelineEntry<'a>>,
}

impl PaymentPage<'_> {
    fn item_name(&self, id: &PaymentItemId) -> String {
        let item = self.payment.items.iter().find(|item| item.payment_item_id == *id);
        item.and_then(|item| item.name.clone()).unwrap_or_else(|| format!("Item {id}"))
    }

    /// A payment that is all its own merchant's needs no word about shares.
    fn has_sellers(&self) -> bool {
        let own = &self.payment.summary.merchant_id;
        self.payment.merchants.iter().any(|it| it.merchant_id != *own)
    }

    fn is_withdrawn(&self, cancel: &CancelView) -> bool {
        cancel.failure.as_ref().is_some_and(|failure| failure.code == FailureCode::Withdrawn)
    }

    fn can_withdraw(&self, cancel: &CancelView) -> bool {
        cancel.pending_reason == Some(PendingReason::Queued)
            || cancel.status == CancelStatus::Failed && !self.is_withdrawn(cancel)
    }

    /// Where several cancellations fit, the form proposes none: the operator must choose.
    fn only_candidate<'a>(&self, cancel: &'a CancelView) -> &'a str {
        match &cancel.review_candidates[..] {
            [] => cancel.review_cancellation_id.as_deref().unwrap_or_default(),
            [only] => &only.cancellation_id,
            _ => "",
        }
    }

    fn source(&self, outside: &ExternalCancellationView) -> &'static str {
        match outside.trigger {
            Some(Trigger::Console) => "In PortOne's console",
            Some(Trigger::Chargeback) => "By a chargeback",
            Some(Trigger::PortoneAdmin) => "By PortOne's staff",
            Some(Trigger::Api) => "Through PortOne's API",
            None => "From an unknown source",
        }
    }
}

pub async fn show(console: State, Path(key): Path<String>, context: PageContext) -> Rendered {
    let (payment, mut incidents) = tokio::join!(
        console.client.payment(&key),
        incidents::open_about(&console, SubjectKind::Payment, &key),
    );
    let payment = &payment?;
    if let Ok(open) = &mut incidents {
        // The request under review shows its own form.
        open.retain(|incident| incident.kind != IncidentKind::NeedsReview);
    }
    let timeline = timeline::merged(&payment.history, &payment.cancels);
    render(PaymentPage { context, payment, incidents, timeline })
}

pub async fn sync(Path(key): Path<String>, form: Submission) -> Redirect {
    let synced = form.console.client.sync_payment(&key, &form.console.remark(None)).await;
    let outcome = synced.map(|payment| {
        let is_open = payment.cancels.iter().any(|it| it.status == CancelStatus::Pending);
        let rest = if is_open { " A refund of it is still open." } else { "" };
        format!("Payment {key} was synced with PortOne's books.{rest}")
    });
    form.finish(outcome.map_err(Problem::from))
}

pub async fn settle(Path((key, id)): Path<(String, String)>, form: Submission) -> Redirect {
    let outcome = settle_as_typed(&key, &id, &form).await;
    form.finish(outcome)
}

async fn settle_as_typed(key: &str, id: &str, form: &Submission) -> Result<String> {
    let verdict = match form.field("outcome")? {
        "COMPLETED" => Verdict::Completed { cancellation_id: form.field("cancellation")?.into() },
        "FAILED" => Verdict::Failed,
        _ => return Err(Problem::invalid("The outcome must be COMPLETED or FAILED.")),
    };
    let remark = form.console.remark(Some(form.field("note")?));
    let cancel = form.console.client.resolve_refund(key, id, &verdict, &remark).await?;
    let amount = DisplayAmount::new(cancel.amount, &cancel.currency);
    let status = Label::of(cancel.status).to_string().to_lowercase();
    Ok(format!("The refund of {amount} is settled as {status}. Any refund behind it goes on."))
}

pub async fn withdraw(Path((key, id)): Path<(String, String)>, form: Submission) -> Redirect {
    let outcome = withdraw_as_typed(&key, &id, &form).await;
    form.finish(outcome)
}

async fn withdraw_as_typed(key: &str, id: &str, form: &Submission) -> Result<String> {
    let (withdrawal, effect) = match form.field("withdrawal")? {
        "NOT_PAID" => (Withdrawal::NotPaid, "No money moved."),
        "SETTLED_ELSEWHERE" => (Withdrawal::SettledElsewhere, "No later refund will pay it again."),
        _ => return Err(Problem::invalid("The withdrawal must be NOT_PAID or SETTLED_ELSEWHERE.")),
    };
    let remark = form.console.remark(Some(form.field("note")?));
    let cancel = form.console.client.withdraw(key, id, withdrawal, &remark).await?;
    let amount = DisplayAmount::new(cancel.amount, &cancel.currency);
    Ok(format!("The refund of {amount} is withdrawn. {effect}"))
}
