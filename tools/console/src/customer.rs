//! A customer's subscriptions and payments.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::{Path, Query};
use hanbeon_client::every_page;
use hanbeon_contract::responses::{SearchKind, SearchResults, SubscriptionSummary};

use crate::{
    context::{PageContext, Rendered, render},
    problem::{Problem, Result},
    search::Search,
    state::{Console, State},
};

#[derive(Template)]
#[template(path = "customer.html")]
struct CustomerPage<'a> {
    context: PageContext,
    id: &'a str,
    subscriptions: Result<Vec<SubscriptionSummary>>,
    payments: Result<SearchResults>,
}

pub async fn show(
    console: State,
    Path(id): Path<String>,
    Query(search): Query<Search>,
    context: PageContext,
) -> Rendered {
    let found_by = search.text(&console);
    let (subscriptions, payments) = tokio::join!(
        every_page(|paging| console.client.customer_subscriptions(&id, paging)),
        payments(&console, &id, &found_by),
    );
    let subscriptions = subscriptions.map_err(Problem::from);
    render(CustomerPage { context, id: &id, subscriptions, payments })
}

/// PortOne cannot list by a customer's id, so the API finds orders only through a subscription's
/// mail address. The search that led here knows the orders of a customer who has none.
async fn payments(console: &Console, id: &str, found_by: &str) -> Result<SearchResults> {
    if found_by.trim().is_empty() {
        return Ok(console.client.customer_payments(id).await?);
    }
    let (mut own, found) =
        tokio::try_join!(console.client.customer_payments(id), console.client.search(found_by))?;
    for hit in found.items {
        let is_theirs =
            hit.kind == SearchKind::Payment && hit.summary.customer_id.as_deref() == Some(id);
        if is_theirs && own.items.iter().all(|known| known.id != hit.id) {
            own.items.push(hit);
        }
    }
    own.items.sort_by_key(|hit| Reverse(hit.summary.at));
    own.partial |= found.partial;
    own.truncated |= found.truncated;
    Ok(own)
}
