use askama::Template;
use axum::{extract::Path, response::Redirect};
use hanbeon_client::{Client, Paging, every_page};
use hanbeon_contract::responses::{IncidentView, InvoiceView, PeriodView, SubscriptionSummary};
use hanbeon_domain::{incident::SubjectKind, subscription::SubscriptionStatus};
use jiff::Timestamp;

use crate::{
    context::{PageContext, Rendered, render},
    form::Submission,
    incidents,
    problem::{Problem, Result},
    state::State,
    timeline::{self, TimelineEntry},
};

const INVOICES_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage<'a> {
    context: PageContext,
    subscription: &'a SubscriptionSummary,
    periods: Vec<PeriodView>,
    invoices: Result<Invoices>,
    incidents: Result<Vec<IncidentView>>,
    timeline: Vec<TimelineEntry<'a>>,
}

/// The latest ones, newest first.
struct Invoices {
    shown: Vec<InvoiceView>,
    begins_with_upcoming: bool,
    has_more: bool,
}

async fn invoices(client: &Client, id: &str) -> Result<Invoices> {
    let drawn = client.invoices(id, Paging::newest(INVOICES_SHOWN));
    let (upcoming, drawn) = tokio::try_join!(client.upcoming_invoice(id), drawn)?;
    // A booked renewal is in both answers.
    let booked = upcoming.as_ref().and_then(|it| it.invoice_id.clone());
    let others = drawn.items.into_iter().filter(|it| it.invoice_id != booked);
    Ok(Invoices {
        begins_with_upcoming: upcoming.is_some(),
        shown: upcoming.into_iter().chain(others).collect(),
        has_more: drawn.next_cursor.is_some(),
    })
}

/// The answer to a customer's "what happens next, and when?".
pub fn next_event(subscription: &SubscriptionSummary) -> Option<(&'static str, Timestamp)> {
    let period_end = subscription.current_period_end;
    let (what, at) = match subscription.status {
        SubscriptionStatus::Incomplete => return None,
        SubscriptionStatus::Cancelled => ("Ended", subscription.cancelled_at),
        SubscriptionStatus::PastDue => ("Next retry", subscription.next_retry_at),
        SubscriptionStatus::Paused => ("Resumes", subscription.resume_at),
        _ if subscription.pause_at_period_end => ("Pauses", period_end),
        _ if subscription.cancel_at_period_end => ("Ends", period_end),
        SubscriptionStatus::Trialing => ("Trial ends", period_end),
        SubscriptionStatus::Active => ("Renews", period_end),
    };
    Some((what, at?))
}

pub async fn show(console: State, Path(id): Path<String>, context: PageContext) -> Rendered {
    let (view, periods, invoices, incidents) = tokio::join!(
        console.client.subscription(&id),
        every_page(|paging| console.client.periods(&id, paging)),
        invoices(&console.client, &id),
        incidents::open_about(&console, SubjectKind::Subscription, &id),
    );
    let (view, periods) = (view?, periods?);
    let timeline = timeline::merged(&view.history, &[]);
    render(SubscriptionPage {
        context,
        subscription: &view.summary,
        periods,
        invoices,
        incidents,
        timeline,
    })
}

pub async fn sync(Path(id): Path<String>, form: Submission) -> Redirect {
    let synced = form.console.client.sync_subscription(&id, &form.console.remark(None)).await;
    let outcome = synced.map(|answer| {
        let rest = if answer.pending { " The sweeper will finish what is still open." } else { "" };
        format!("Subscription {id} was synced with PortOne's books.{rest}")
    });
    form.finish(outcome.map_err(Problem::from))
}
