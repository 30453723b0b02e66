//! The web console. It keeps no records: every page is read from the public API, and every
//! action is one call to it, with the user's own credentials.

#[macro_use]
mod language;

mod chart;
mod clock;
mod context;
mod cookies;
mod customer;
mod deadline;
mod drafts;
mod fields;
mod form;
mod guard;
mod incidents;
mod limits;
mod links;
mod lists;
mod local;
mod merchants;
mod money;
mod notice;
mod order;
mod outcome;
mod overview;
mod payment;
mod problem;
mod refund;
mod reports;
mod search;
mod state;
mod subscription;
mod timeline;
mod token;
mod words;
mod work;

use std::sync::Arc;

use axum::{
    Router,
    http::header::CONTENT_TYPE,
    middleware::{from_fn, from_fn_with_state, map_response},
    routing::{any, get, post},
};
use hanbeon_client::Client;

use crate::state::Console;
pub use crate::{state::Options, token::Token};

const STYLE: &str =
    concat!(include_str!("../assets/base.css"), include_str!("../assets/parts.css"));
const ICON: &str = include_str!("../assets/icon.svg");

/// Serves `/console` and everything under it to whoever reaches it, so it is for a local stack.
/// Bind it to loopback only.
pub fn router(client: Client, options: Options) -> Router {
    pages(client, options).route_layer(from_fn(guard::refuse_other_sites))
}

/// As [`router`], but only for a browser that has opened the token's link.
pub fn router_with_token(client: Client, options: Options, token: Token) -> Router {
    pages(client, options)
        .route_layer(from_fn_with_state(token, token::require))
        .route_layer(from_fn(guard::refuse_other_sites))
}

fn pages(client: Client, options: Options) -> Router {
    let mut routes = Router::new()
        .route("/console", get(overview::show))
        .route("/console/", get(overview::show))
        .route("/console/search", get(search::show).post(search::submit))
        .route("/console/customers/{id}", get(customer::show))
        .route("/console/work", get(lists::work))
        .route("/console/payments", get(lists::payments))
        .route("/console/failed-refunds", get(lists::failed_refunds))
        .route("/console/subscriptions", get(lists::subscriptions))
        .route("/console/incidents", get(lists::incidents))
        .route("/console/incidents/{id}/resolve", post(incidents::resolve))
        .route("/console/merchants", get(merchants::list))
        .route("/console/merchant", get(merchants::show))
        .route("/console/limits", post(limits::set))
        .route("/console/limits/remove", post(limits::remove))
        .route("/console/drafts/{key}", post(form::keep_draft))
        .route("/console/language", post(language::switch))
        .route("/console/style.css", get(([(CONTENT_TYPE, "text/css")], STYLE)))
        .route("/console/icon.svg", get(([(CONTENT_TYPE, "image/svg+xml")], ICON)))
        .route("/console/{*unknown}", any(problem::no_such_page))
        .merge(payment::routes())
        .merge(refund::routes())
        .merge(subscription::routes());
    if client.is_local() {
        routes = routes.merge(local::routes());
    }
    routes
        .route_layer(from_fn(deadline::for_page))
        // A large merchant's month takes as long as it takes.
        .route("/console/merchant/movements.csv", get(merchants::download))
        .route_layer(map_response(problem::in_place_of_rejection))
        .route_layer(from_fn(language::choose))
        .with_state(Arc::new(Console::new(client, options)))
}
