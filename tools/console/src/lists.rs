//! Lists, with a status filter and paging.

use askama::Template;
use axum::{extract::Query, http::StatusCode};
use hanbeon_client::{Paging, TimeRange};
use hanbeon_contract::responses::{
    CancelView, IncidentView, Page, PaymentSummary, SubscriptionSummary, WorkItem,
};
use hanbeon_domain::incident::IncidentStatus;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    context::{PageContext, Rendered, render},
    incidents,
    links::encoded,
    problem::{Result, bad_address},
    state::State,
    words::Label,
};

const PAGE_SIZE: usize = 30;
const PAYMENTS: &str = "/console/payments";

#[derive(Deserialize)]
pub struct Filter {
    status: Option<String>,
    cursor: Option<String>,
}

impl Filter {
    fn status<S: DeserializeOwned>(&self) -> Result<Option<S>> {
        serde_json::from_value(self.status.as_deref().map(str::to_ascii_uppercase).into())
            .map_err(|_| bad_address(StatusCode::BAD_REQUEST))
    }

    fn paging(&self) -> Paging {
        Paging { cursor: self.cursor.clone(), ..Paging::newest(PAGE_SIZE) }
    }

    fn list<T>(self, path: &'static str, statuses: Statuses, page: Page<T>) -> List<T> {
        let status = self.status.map(|status| status.to_ascii_uppercase());
        List { path, statuses, status, is_continued: self.cursor.is_some(), page }
    }
}

type Statuses = &'static [&'static str];

struct List<T> {
    path: &'static str,
    statuses: Statuses,
    status: Option<String>,
    is_continued: bool,
    page: Page<T>,
}

impl<T> List<T> {
    fn shows(&self, status: &str) -> bool {
        self.status.as_deref() == Some(status)
    }

    fn label(&self, status: &str) -> Label {
        if self.path == PAYMENTS { Label::of_payment(status) } else { Label::of(status) }
    }

    fn link(&self, cursor: Option<&str>) -> String {
        let given = [("status", self.status.as_deref()), ("cursor", cursor)].into_iter();
        let pairs = given.filter_map(|(name, value)| Some(format!("{name}={}", encoded(value?))));
        format!("{}?{}", self.path, pairs.collect::<Vec<_>>().join("&"))
    }
}

#[derive(Template)]
#[template(path = "payments.html")]
struct Payments {
    context: PageContext,
    list: List<PaymentSummary>,
}

pub async fn payments(
    console: State,
    Query(filter): Query<Filter>,
    context: PageContext,
) -> Rendered {
    let statuses = &["PAID", "PARTIAL_CANCELLED", "CANCELLED", "AWAITING_PAYMENT", "FAILED"];
    let page = console.client.payments(filter.status()?, TimeRange::default(), filter.paging());
    let page = page.await?;
    render(Payments { context, list: filter.list(PAYMENTS, statuses, page) })
}

#[derive(Template)]
#[template(path = "failed_refunds.html")]
struct FailedRefunds {
    context: PageContext,
    list: List<CancelView>,
}

pub async fn failed_refunds(
    console: State,
    Query(filter): Query<Filter>,
    context: PageContext,
) -> Rendered {
    let page = console.client.failed_refunds(None, TimeRange::default(), filter.paging()).await?;
    render(FailedRefunds { context, list: filter.list("/console/failed-refunds", &[], page) })
}

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct Subscriptions {
    context: PageContext,
    list: List<SubscriptionSummary>,
}

pub async fn subscriptions(
    console: State,
    Query(filter): Query<Filter>,
    context: PageContext,
) -> Rendered {
    let statuses = &["ACTIVE", "TRIALING", "PAST_DUE", "PAUSED", "INCOMPLETE", "CANCELLED"];
    let status = filter.status()?;
    let page = console.client.subscriptions(status, TimeRange::default(), filter.paging()).await?;
    render(Subscriptions { context, list: filter.list("/console/subscriptions", statuses, page) })
}

#[derive(Template)]
#[template(path = "incidents.html")]
struct Incidents {
    context: PageContext,
    list: List<IncidentView>,
}

pub async fn incidents(
    console: State,
    Query(filter): Query<Filter>,
    context: PageContext,
) -> Rendered {
    let page = match filter.status()? {
        Some(IncidentStatus::Resolved) => {
            let shown = filter.cursor.as_ref().and_then(|it| it.parse().ok()).unwrap_or(0);
            incidents::by_resolution(&console, shown, PAGE_SIZE).await?
        }
        status => console.client.incidents(status, TimeRange::default(), filter.paging()).await?,
    };
    render(Incidents {
        context,
        list: filter.list("/console/incidents", &["OPEN", "RESOLVED"], page),
    })
}

#[derive(Template)]
#[template(path = "work.html")]
struct Work {
    context: PageContext,
    list: List<WorkItem>,
}

/// By when it is due.
pub async fn work(console: State, Query(filter): Query<Filter>, context: PageContext) -> Rendered {
    let page = console.client.work(Paging { order: None, ..filter.paging() }).await?;
    render(Work { context, list: filter.list("/console/work", &[], page) })
}
