//! One payment or subscription, with its timeline.

mod history;
mod payment;
mod subscription;

pub use history::timeline;
pub use payment::{payment, payment_lines, refund_lines};
pub use subscription::{subscription, subscription_fields};
