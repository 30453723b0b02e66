//! Hanbeon's rules, as pure functions over records. Time and randomness are arguments, and
//! nothing here knows a table, a queue or a wire format.

pub mod attempt;
pub mod calendar;
pub mod codes;
mod deprecated;
pub mod gateway;
pub mod history;
pub mod ids;
pub mod incident;
pub mod journal;
pub mod limit;
pub mod money;
pub mod mrr;
pub mod payment;
pub mod policy;
pub mod refusal;
pub mod subscription;
pub mod text;
