//! Subscriptions and operations through the public API, judged on the simulator's own books.

mod age;
mod audit;
mod bad_invoicing;
mod booked_renewal;
mod cardless;
mod changes;
mod dunning;
mod endings;
mod faults;
mod figures;
mod import;
mod import_fields;
mod invoices;
mod merchant_faults;
mod operations;
mod privacy;
mod processors;
mod redemptions;
mod reporting;
mod seats;
mod second_requests;
mod shop;
mod sign_up;
mod subscriber;
mod thirteen_months;
