//! The web console. It keeps no records: every page is read from the public API, and every
//! action is one call to it, with the operator's own credentials.

mod chart;
mod context;
mod form;
mod guard;
mod incidents;
mod label;
mod limits;
mod links;
mod lists;
mod local;
mod money;
mod notice;
mod overview;
mod payment;
mod problem;
mod reports;
mod search;
mod state;
mod subscription;
mod timeline;

use std::sync::Arc;

use axum::{
    Router,
    http::header::CONTENT_TYPE,
    middleware,
    routing::{any, get, post},
};
use hanbeon_client::Client;

use crate::state::Console;
pub use crate::state::Options;

const STYLE: &str =
    concat!(include_str!("../assets/base.css"), include_str!("../assets/parts.css"));
const ICON: &str = include_str!("../assets/icon.svg");

/// Serves `/console` and everything under it. It has no login, so bind it to loopback only.
pub fn router(client: Client, options: Options) -> Router {
    let mut routes = Router::new()
        .route("/console", get(overview::show))
        .route("/console/", get(overview::show))
        .route("/console/search", get(search::find))
        .route("/console/limits", post(limits::set))
        .route("/console/work", get(lists::work))
        .route("/console/payments", get(lists::payments))
        .route("/console/payments/{key}", get(payment::show))
        .route("/console/payments/{key}/sync", post(payment::sync))
        .route("/console/payments/{key}/cancels/{id}/resolve", post(payment::settle))
        .route("/console/payments/{key}/cancels/{id}/withdraw", post(payment::withdraw))
        .route("/console/failed-refunds", get(lists::failed_refunds))
        .route("/console/subscriptions", get(lists::subscriptions))
        .route("/console/subscriptions/{id}", get(subscription::show))
        .route("/console/subscriptions/{id}/sync", post(subscription::sync))
        .route("/console/incidents", get(lists::incidents))
        .route("/console/incidents/{id}/resolve", post(incidents::resolve))
        .route("/console/style.css", get(([(CONTENT_TYPE, "text/css")], STYLE)))
        .route("/console/icon.svg", get(([(CONTENT_TYPE, "image/svg+xml")], ICON)))
        .route("/console/{*unknown}", any(problem::no_such_page));
    if client.is_local() {
        routes = routes
            .route("/console/local/clock", post(local::move_clock))
            .route("/console/local/sample", get(local::show_loading).post(local::load_sample));
    }
    let console = Arc::new(Console::new(client, options));
    routes.route_layer(middleware::from_fn(guard::refuse_other_sites)).with_state(console)
}
