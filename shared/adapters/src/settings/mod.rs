//! The environment variables. `docs/settings.md` describes them.

pub mod values;

use std::fmt;

use hanbeon_domain::{gateway::Channel, policy::Policy};
use hanbeon_engine::{Config, CustomerNotices, Language, Receipts};
use hanbeon_portone::DefiniteRefusals;

const PORTONE_URL: &str = "https://api.portone.io";

/// Gives a variable's value. Tests and the local stack bring their own.
pub type Lookup<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// The [`Lookup`] of the process's own environment.
pub fn process_env(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Names the variable and never quotes its value, which may be a secret in the wrong place.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{name} {problem}")]
pub struct SettingError {
    pub name: &'static str,
    pub problem: String,
}

impl SettingError {
    pub(crate) fn new(name: &'static str, problem: impl Into<String>) -> Self {
        Self { name, problem: problem.into() }
    }
}

/// A `main` that returns an error prints its `Debug`.
impl fmt::Debug for SettingError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[derive(Clone, Copy)]
pub struct Variables<'a>(pub Lookup<'a>);

impl Variables<'_> {
    pub fn is_set(self, name: &str) -> bool {
        self.0(name).is_some()
    }

    pub fn required<T>(
        self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, SettingError> {
        let parsed = match self.0(name).as_deref().map(str::trim) {
            None => Err("is not set".to_owned()),
            Some("") => Err("is empty".to_owned()),
            Some(text) => parse(text),
        };
        parsed.map_err(|problem| SettingError::new(name, problem))
    }

    /// An empty value is an error and not the default: it usually comes from an unset shell variable.
    pub fn or<T>(
        self,
        name: &'static str,
        default: T,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, SettingError> {
        if self.is_set(name) { self.required(name, parse) } else { Ok(default) }
    }

    /// For a setting that can be "none", which a template can only spell as empty.
    fn optional<T>(
        self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, SettingError> {
        let given = self.0(name).is_some_and(|text| !text.trim().is_empty());
        given.then(|| self.required(name, parse)).transpose()
    }
}

/// All but the secrets.
pub struct Settings {
    pub config: Config,
    pub table: String,
    pub portone_url: String,
    pub definite_refusals: DefiniteRefusals,
    pub sender: String,
    /// An error stops only the function that asks for the bus.
    pub event_bus: Result<String, SettingError>,
    pub event_webhook_url: Option<String>,
}

impl Settings {
    pub fn read(variables: Variables<'_>) -> Result<Self, SettingError> {
        let notices =
            [("EMAIL", CustomerNotices::Email), ("EVENT_ONLY", CustomerNotices::EventOnly)];
        let receipts = [("NONE", Receipts::None), ("EMAIL", Receipts::Email)];
        let languages = [("ko", Language::Korean), ("en", Language::English)];
        Ok(Self {
            table: variables.required("TABLE_NAME", values::table_name)?,
            config: Config {
                policy: read_policy(variables)?,
                admins: variables.required("ALERT_TO", values::addresses)?,
                customer_notices: variables.or(
                    "CUSTOMER_NOTICES",
                    CustomerNotices::default(),
                    values::one_of(&notices),
                )?,
                receipts: variables.or(
                    "RECEIPTS",
                    Receipts::default(),
                    values::one_of(&receipts),
                )?,
                manage_url: variables.optional("MANAGE_URL", values::manage_url)?,
                notice_language: variables.or(
                    "NOTICE_LANGUAGE",
                    Language::default(),
                    values::one_of(&languages),
                )?,
                sweep_calls_per_second: variables
                    .optional("SWEEP_CALLS_PER_SECOND", values::calls_per_second)?,
            },
            portone_url: variables.or("PORTONE_API_URL", PORTONE_URL.into(), values::api_url)?,
            definite_refusals: variables
                .optional("DEFINITE_REFUSALS", values::definite_refusals)?
                .unwrap_or_default(),
            sender: variables.required("ALERT_FROM", values::address)?,
            event_bus: variables.required("EVENT_BUS_NAME", values::token),
            event_webhook_url: variables
                .optional("EVENT_WEBHOOK_URL", values::event_webhook_url)?,
        })
    }
}

fn read_policy(variables: Variables<'_>) -> Result<Policy, SettingError> {
    const INSTANT: &str = "INSTANT_PAYMENT_PREFIX";
    const SCHEDULED: &str = "SCHEDULED_PAYMENT_PREFIX";
    let channels = [("LIVE", Channel::Live), ("TEST", Channel::Test)];
    let default = Policy::new(variables.required("PORTONE_STORE_ID", values::token)?);
    let policy = Policy {
        store_id: default.store_id,
        channel: variables.or("PORTONE_CHANNEL", default.channel, values::one_of(&channels))?,
        zone: variables.or("BILLING_TIME_ZONE", default.zone, values::time_zone)?,
        daily_cancel_limit: variables.optional("DAILY_CANCEL_LIMIT", values::amount)?,
        dunning_days: variables.or("DUNNING_DAYS", default.dunning_days, values::dunning_days)?,
        instant_prefix: variables.or(INSTANT, default.instant_prefix, values::prefix)?,
        scheduled_prefix: variables.or(SCHEDULED, default.scheduled_prefix, values::prefix)?,
        notice_url: variables.optional("NOTICE_URL", values::notice_url)?,
        extra_banks: variables.optional("EXTRA_BANKS", values::bank_codes)?.unwrap_or_default(),
        minimum_charge: variables.or(
            "MINIMUM_CHARGE",
            default.minimum_charge,
            values::minimum_charge,
        )?,
        renewal_notice_days: variables.or(
            "RENEWAL_NOTICE_DAYS",
            default.renewal_notice_days,
            values::notice_days,
        )?,
        consent_required: variables.or(
            "CONSENT_REQUIRED",
            default.consent_required,
            values::one_of(&[("true", true), ("false", false)]),
        )?,
    };
    let (instant, scheduled) = (&policy.instant_prefix, &policy.scheduled_prefix);
    if instant.starts_with(scheduled) || scheduled.starts_with(instant) {
        let problem = format!("and {SCHEDULED} must differ, and neither may start with the other");
        return Err(SettingError::new(INSTANT, problem));
    }
    Ok(policy)
}
