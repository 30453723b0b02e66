//! The routes for operators. They are on an API of their own, so that a shop's role cannot raise
//! its own limit.

mod limits;
mod lists;
mod repairs;
mod reports;
mod search;

hanbeon_http::routes![
    limits::set_cancel_limit,
    limits::get_cancel_limit,
    limits::remove_cancel_limit,
    limits::list_cancel_limits,
    limits::list_fullest_limits,
    lists::list_payments,
    lists::list_cancels,
    lists::list_subscriptions,
    lists::list_incidents,
    lists::list_work,
    lists::list_movements,
    repairs::sync_payment,
    repairs::sync_subscription,
    repairs::resolve_cancel,
    repairs::resolve_incident,
    repairs::redeliver_events,
    reports::get_daily_report,
    reports::get_daily_totals,
    reports::get_statement,
    reports::get_subscription_report,
    reports::get_health,
    search::search,
];
