use std::num::NonZeroU32;

use hanbeon_domain::policy::Policy;

/// In [`Config::manage_url`].
pub const SUBSCRIPTION_ID_PLACEHOLDER: &str = "{subscriptionId}";

#[derive(Debug, Clone)]
pub struct Config {
    pub policy: Policy,
    /// Who gets alerts.
    pub admins: Vec<String>,
    pub customer_notices: CustomerNotices,
    pub receipts: Receipts,
    pub notice_language: Language,
    /// Where a customer changes or cancels their subscription. Every mail to them has it.
    pub manage_url: Option<String>,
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
pub enum Receipts {
    #[default]
    None,
    /// A mail for each paid invoice, whatever [`CustomerNotices`] says.
    Email,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Korean,
    English,
}
