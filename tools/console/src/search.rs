//! One box for whatever a customer gives: a name, a mail address, a phone number, an order or an id.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::{
    extract::Query,
    response::{IntoResponse, Redirect, Response},
};
use hanbeon_contract::responses::{MatchedOn, SearchHit, SearchKind, SearchResults};
use hanbeon_domain::ids::PaymentKey;
use serde::Deserialize;

use crate::{
    context::{PageContext, render},
    drafts::FormKey,
    form::Submission,
    links,
    problem::{Result, if_found},
    state::{Console, State},
};

#[derive(Deserialize)]
pub struct Search {
    /// What the search box sent, which may be personal and so stays out of the address.
    draft: Option<FormKey>,
    /// For a link from the shop's own tools, with an id.
    q: Option<String>,
}

impl Search {
    pub fn text(&self, console: &Console) -> String {
        let draft = self.draft.as_ref().and_then(|key| console.drafts.get(key)).unwrap_or_default();
        draft.as_typed("text").or(self.q.as_deref()).unwrap_or_default().to_owned()
    }
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    context: PageContext,
    text: &'a str,
    /// Of payments whose key differs from the text in its spaces alone.
    keys: Vec<String>,
    results: Option<SearchResults>,
}

pub async fn submit(form: Submission) -> Redirect {
    let key = FormKey::random();
    let page = format!("/console/search?draft={}", key.as_str());
    form.console.drafts.keep(key, form.fields);
    Redirect::to(&page)
}

pub async fn show(
    console: State,
    Query(search): Query<Search>,
    context: PageContext,
) -> Result<Response> {
    let text = &search.text(&console);
    let mut page = SearchPage { context, text, keys: Vec::new(), results: None };
    if !text.trim().is_empty() {
        let (keys, results) =
            tokio::join!(keys_spaced_otherwise(&console, text), console.client.search(text));
        let mut results = results?;
        page.keys = keys?;
        results.items.retain(|hit| hit.kind != SearchKind::Payment || !page.keys.contains(&hit.id));
        page.results = Some(results);
    }
    Ok(match page.only_match() {
        Some(link) => Redirect::to(&link).into_response(),
        None => render(page).into_response(),
    })
}

/// The API's search tidies spaces away. But a key may hold them, and copying one may lose them.
async fn keys_spaced_otherwise(console: &Console, text: &str) -> Result<Vec<String>> {
    let words: Vec<_> = text.split_whitespace().collect();
    let tidy = words.join(" ");
    let spellings = [text.to_owned(), text.trim().to_owned(), format!("{tidy} "), words.join("  ")];
    let mut keys = Vec::new();
    for key in BTreeSet::from(spellings) {
        let may_be_key = key != tidy && key.parse::<PaymentKey>().is_ok();
        if may_be_key && if_found(console.client.payment(&key).await)?.is_some() {
            keys.push(key);
        }
    }
    Ok(keys)
}

pub fn link(hit: &SearchHit) -> String {
    match hit.kind {
        SearchKind::Payment => links::payment(&hit.id),
        SearchKind::Subscription => links::subscription(&hit.id),
    }
}

impl SearchPage<'_> {
    fn hits(&self) -> &[SearchHit] {
        self.results.as_ref().map_or(&[], |results| &results.items)
    }

    /// An id leads straight to its record. A name never does: it may be somebody else's too.
    fn only_match(&self) -> Option<String> {
        let is_by_id = |hit: &SearchHit| {
            matches!(hit.matched_on, MatchedOn::PaymentKey | MatchedOn::SubscriptionId)
        };
        match (&self.keys[..], self.hits()) {
            ([key], []) => Some(links::payment(key)),
            ([], [hit]) if is_by_id(hit) => Some(link(hit)),
            ([], hits @ [first, ..])
                if hits.iter().all(|it| it.matched_on == MatchedOn::CustomerId) =>
            {
                first.summary.customer_id.as_deref().map(links::customer)
            }
            _ => None,
        }
    }

    /// Each one's id, and a link that carries this search on.
    fn customers(&self) -> BTreeMap<&str, String> {
        let query = self.context.here.split_once('?').map_or("", |(_, query)| query);
        let ids = self.hits().iter().filter_map(|hit| hit.summary.customer_id.as_deref());
        ids.map(|id| (id, format!("{}?{query}", links::customer(id)))).collect()
    }

    /// PortOne's search may miss an old payment, which a lookup by its key still finds.
    fn may_be_payment_key(&self) -> bool {
        let text = self.text.trim();
        text.parse::<PaymentKey>().is_ok() && text.is_ascii() && !text.contains('@')
    }
}
