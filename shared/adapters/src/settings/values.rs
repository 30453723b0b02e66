//! What each kind of value must look like. An error completes "NAME …" and never quotes the value.

use std::{net::IpAddr, num::NonZeroU32, ops::RangeInclusive};

use hanbeon_domain::{money::MAX_AMOUNT, policy::MAX_PREFIX_LEN};
use hanbeon_engine::SUBSCRIPTION_ID_PLACEHOLDER;
use hanbeon_portone::DefiniteRefusals;
use http::Uri;
use jiff::tz::TimeZone;

use crate::mail_address;

/// SES's limit for one mail.
const MAX_RECIPIENTS: usize = 50;
const MAX_DUNNING_RETRIES: usize = 30;
const MAX_DUNNING_DAY: u16 = 365;
const MAX_NOTICE_DAYS: u16 = 365;
/// At least a call a second for each of the template's workers.
const CALLS_PER_SECOND: RangeInclusive<u32> = 10..=9_999;

fn check(text: &str, valid: bool, rule: &str) -> Result<String, String> {
    if valid { Ok(text.to_owned()) } else { Err(format!("must be {rule}")) }
}

/// The entries between commas, without the spaces around them.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// An id or a secret, fit for a header.
pub fn token(text: &str) -> Result<String, String> {
    let valid = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
    check(text, valid, "one word of printable ASCII")
}

pub fn table_name(text: &str) -> Result<String, String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    let valid = (3..=255).contains(&text.len()) && text.bytes().all(allowed);
    check(text, valid, "3 to 255 of A-Z a-z 0-9 _ . -")
}

pub fn prefix(text: &str) -> Result<String, String> {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    let valid = text.len() <= MAX_PREFIX_LEN && text.bytes().all(allowed);
    check(text, valid, &format!("1 to {MAX_PREFIX_LEN} of a-z 0-9 - _"))
}

/// In any letter case, and with `-` for `_`.
pub fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let text = text.replace('-', "_");
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        chosen.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            format!("must be one of {}", names.join(", "))
        })
    }
}

pub fn address(text: &str) -> Result<String, String> {
    mail_address::for_ses(text).ok_or_else(|| {
        "must be a mail address such as pay@example.com, with only ASCII before the @ and no \
         display name"
            .to_owned()
    })
}

pub fn addresses(text: &str) -> Result<Vec<String>, String> {
    let addresses = list(text).map(address).collect::<Result<Vec<_>, _>>().ok();
    addresses.filter(|all| (1..=MAX_RECIPIENTS).contains(&all.len())).ok_or_else(|| {
        format!(
            "must be 1 to {MAX_RECIPIENTS} mail addresses separated by commas, with only ASCII \
             before the @ and no display names"
        )
    })
}

/// Commas and underscores may group thousands. Anywhere else they might be decimal marks.
pub fn amount(text: &str) -> Result<i64, String> {
    let grouped = text.split([',', '_']).skip(1).all(|group| group.len() == 3);
    let amount = text.replace([',', '_'], "").parse().ok();
    amount
        .filter(|amount| grouped && (0..=MAX_AMOUNT).contains(amount))
        .ok_or_else(|| format!("must be a whole amount of KRW from 0 to {MAX_AMOUNT}"))
}

pub fn minimum_charge(text: &str) -> Result<i64, String> {
    let minimum = amount(text).ok().filter(|amount| *amount > 0);
    minimum.ok_or_else(|| format!("must be a whole amount of KRW from 1 to {MAX_AMOUNT}"))
}

pub fn calls_per_second(text: &str) -> Result<NonZeroU32, String> {
    let calls = amount(text).ok().and_then(|calls| u32::try_from(calls).ok());
    calls.filter(|calls| CALLS_PER_SECOND.contains(calls)).and_then(NonZeroU32::new).ok_or_else(
        || {
            format!(
                "must be a number from {} to {}",
                CALLS_PER_SECOND.start(),
                CALLS_PER_SECOND.end()
            )
        },
    )
}

/// In upper case, as PortOne spells them.
pub fn bank_codes(text: &str) -> Result<Vec<String>, String> {
    let code = |entry: &str| {
        let valid = entry.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        check(&entry.to_ascii_uppercase(), valid, "bank codes of A-Z 0-9 _, separated by commas")
    };
    list(text).map(code).collect()
}

pub fn definite_refusals(text: &str) -> Result<DefiniteRefusals, String> {
    // The parser's own message quotes the value.
    let rule = "must be PROVIDER:CODE pairs separated by commas, such as KCP_V2:8178";
    text.parse().map_err(|_| rule.to_owned())
}

pub fn time_zone(text: &str) -> Result<TimeZone, String> {
    let zone = TimeZone::get(text).ok().filter(|zone| !zone.is_unknown());
    zone.ok_or_else(|| "must be an IANA time zone, such as Asia/Seoul".to_owned())
}

pub fn dunning_days(text: &str) -> Result<Vec<u16>, String> {
    let day = |entry: &str| entry.parse().ok().filter(|day| (1..=MAX_DUNNING_DAY).contains(day));
    let days: Option<Vec<u16>> = list(text).map(day).collect();
    days.filter(|days| (1..=MAX_DUNNING_RETRIES).contains(&days.len()))
        .filter(|days| days.is_sorted_by(|earlier, later| earlier < later))
        .ok_or_else(|| {
            format!(
                "must be up to {MAX_DUNNING_RETRIES} days from 1 to {MAX_DUNNING_DAY}, \
                 ascending and separated by commas, such as 1,3,7"
            )
        })
}

pub fn notice_days(text: &str) -> Result<u16, String> {
    let days = text.parse().ok().filter(|days| *days <= MAX_NOTICE_DAYS);
    days.ok_or_else(|| format!("must be a number of days from 0 to {MAX_NOTICE_DAYS}"))
}

/// Any other braces are a misspelt placeholder, which would send every customer to a dead link.
pub fn manage_url(text: &str) -> Result<String, String> {
    let link = text.replace(SUBSCRIPTION_ID_PLACEHOLDER, "id");
    let page = link.split('#').next().unwrap_or_default();
    let is_stray = |c: char| c.is_whitespace() || c.is_control() || "{}".contains(c);
    let rule = format!("an http or https URL, with no braces but {SUBSCRIPTION_ID_PLACEHOLDER}");
    check(text, web_url(page).is_some() && !link.contains(is_stray), &rule)
}

/// The API secret travels to it, so it is encrypted or stays on the machine.
pub fn api_url(text: &str) -> Result<String, String> {
    let valid = private_url(text).is_some_and(|url| url.query().is_none());
    check(text.trim_end_matches('/'), valid, "an https URL, or http on loopback, without a query")
}

/// Events hold amounts and ids, so they too are encrypted or stay on the machine.
pub fn event_webhook_url(text: &str) -> Result<String, String> {
    let rule = "an https URL, or http on loopback, without a user name or a #";
    check(text, private_url(text).is_some(), rule)
}

pub fn notice_url(text: &str) -> Result<String, String> {
    check(text, web_url(text).is_some(), "an http or https URL")
}

fn private_url(text: &str) -> Option<Uri> {
    web_url(text).filter(|url| url.scheme_str() == Some("https") || is_loopback(url))
}

fn web_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let authority = url.authority()?;
    let plain = !authority.host().is_empty() && !authority.as_str().contains('@');
    let web = matches!(url.scheme_str()?, "http" | "https");
    (web && plain && !text.contains('#')).then_some(url)
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
