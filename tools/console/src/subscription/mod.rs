//! A subscription's page.

mod action;
mod forms;

use askama::Template;
use axum::{
    extract::Path,
    response::Redirect,
    routing::{get, post},
};
use hanbeon_client::{Client, Paging, every_page};
use hanbeon_contract::responses::{
    IncidentView, InvoiceStatus, InvoiceView, PeriodView, PlanView, SubscriptionSummary,
};
use hanbeon_domain::incident::{IncidentStatus, SubjectKind};

use self::action::Action;
use crate::{
    context::{PageContext, Rendered, render},
    form::Submission,
    incidents,
    outcome::Outcome,
    problem::Result,
    state::{Routes, State},
    timeline::{self, TimelineEntry},
    words::subscription_state,
    work,
};

const INVOICES_READ: usize = 24;

pub fn routes() -> Routes {
    Routes::new()
        .route("/console/subscriptions/{id}", get(show))
        .route("/console/subscriptions/{id}/sync", post(sync))
        .route("/console/subscriptions/{id}/{action}/{form}", get(forms::show).post(forms::confirm))
        .route("/console/subscriptions/{id}/{action}/{form}/preview", get(forms::show_preview))
}

#[derive(Template)]
#[template(path = "subscription/page.html")]
struct SubscriptionPage<'a> {
    context: PageContext,
    subscription: &'a SubscriptionSummary,
    plan: PlanView,
    actions: Vec<Action>,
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
    let drawn = client.invoices(id, Paging::newest(INVOICES_READ));
    let (upcoming, drawn) = tokio::try_join!(client.upcoming_invoice(id), drawn)?;
    // A booked renewal is in both answers.
    let booked = upcoming.as_ref().and_then(|it| it.invoice_id.clone());
    // Every change rebooks the renewal, and leaves a void invoice that the customer never met.
    let is_replaced =
        |it: &InvoiceView| it.status == InvoiceStatus::Void && it.payment_id.is_none();
    let others = drawn.items.into_iter().filter(|it| it.invoice_id != booked && !is_replaced(it));
    Ok(Invoices {
        begins_with_upcoming: upcoming.is_some(),
        shown: upcoming.into_iter().chain(others).collect(),
        has_more: drawn.next_cursor.is_some(),
    })
}

async fn show(console: State, Path(id): Path<String>, context: PageContext) -> Rendered {
    let (view, periods, invoices, incidents) = tokio::join!(
        console.client.subscription(&id),
        every_page(|paging| console.client.periods(&id, paging)),
        invoices(&console.client, &id),
        incidents::about(&console, IncidentStatus::Open, SubjectKind::Subscription, &id),
    );
    let (view, periods) = (view?, periods?);
    render(SubscriptionPage {
        context,
        subscription: &view.summary,
        plan: console.client.plan(&view.summary.plan_id).await?,
        actions: Action::possible(&view.summary),
        periods,
        invoices,
        incidents,
        timeline: timeline::merged(&view.history, &[]),
    })
}

async fn sync(Path(id): Path<String>, form: Submission) -> Redirect {
    form.perform(async {
        let (console, clock) = (&form.console, form.console.clock().await?);
        let view = console.client.sync_subscription(&id, &console.remark(None)).await?.record;
        let left = work::left_of_subscription(console, &id, &clock).await;
        Ok(left.into_iter().fold(subscription_state(&view.summary, &clock), Outcome::and))
    })
    .await
}
