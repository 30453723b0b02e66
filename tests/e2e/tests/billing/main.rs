//! Subscriptions and operations through the public API, judged on the simulator's own books.

mod audit;
mod changes;
mod dunning;
mod endings;
mod faults;
mod import;
mod operations;
mod privacy;
mod shop;
mod sign_up;
mod subscriber;
mod thirteen_months;
