//! The routes by which a shop keeps its plans and coupons, and runs its subscriptions.

mod account;
mod changes;
mod coupons;
mod customers;
mod ended;
mod invoices;
mod life;
mod plans;
mod subscriptions;

hanbeon_http::routes![
    plans::put_plan,
    plans::get_plan,
    plans::list_plans,
    coupons::put_coupon,
    coupons::get_coupon,
    coupons::list_coupons,
    customers::list_customer_subscriptions,
    customers::list_customer_payments,
    subscriptions::sign_up,
    subscriptions::import_subscription,
    subscriptions::get_subscription,
    subscriptions::list_periods,
    changes::change_plan,
    changes::recover_subscription,
    changes::change_billing_key,
    changes::change_customer,
    life::move_trial_end,
    life::record_consent,
    life::pause_subscription,
    life::resume_subscription,
    life::cancel_subscription,
    life::restart_subscription,
    account::set_coupon,
    account::remove_coupon,
    account::grant_credit,
    account::add_extra,
    invoices::list_invoices,
    invoices::get_upcoming_invoice,
];
