use std::num::NonZeroU32;

use hanbeon_domain::policy::Policy;

#[derive(Debug, Clone)]
pub struct Config {
    pub policy: Policy,
    /// Who gets alerts.
    pub admins: Vec<String>,
    pub customer_notices: CustomerNotices,
    pub notice_language: Language,
    /// The most calls to PortOne that all workers' sweeps make together.
    pub sweep_calls_per_second: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CustomerNotices {
    #[default]
    Email,
    /// The shop writes to its customers itself, from the events.
    EventOnly,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Korean,
    English,
}
