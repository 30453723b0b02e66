//! What has happened to a record.

use hanbeon_contract::responses::{CancelView, LastError};
use hanbeon_domain::history::Entry;

use crate::{
    table::{or_dash, section, table},
    target::Session,
};

/// A record's history and those of its refund requests, oldest first.
pub fn timeline(session: &Session, history: &[Entry], refunds: &[CancelView]) -> Vec<String> {
    let of_refunds = (refunds.iter())
        .flat_map(|it| it.history.iter().map(|entry| (it.cancel_request_id.as_str(), entry)));
    let mut entries: Vec<_> = history.iter().map(|entry| ("", entry)).chain(of_refunds).collect();
    entries.sort_by_key(|(_, entry)| entry.at);
    let rows = entries.into_iter().map(|(request, entry)| {
        let detail = format!("{request} {}", entry.detail.as_deref().unwrap_or_default());
        let by = or_dash(entry.actor.as_ref().or(entry.caller.as_ref()));
        let times = entry.count.map(|count| format!(" ×{count}")).unwrap_or_default();
        [session.time(entry.at), format!("{}{times}", entry.event), by, detail.trim().to_owned()]
    });
    let heading = format!("Timeline ({})", session.zone.iana_name().unwrap_or_default());
    section(&heading, table(["AT", "EVENT", "BY", "DETAIL"], rows))
}

pub fn error_text(error: &LastError) -> String {
    let pg_code = error.pg_code.as_ref().map(|code| format!(" {code}")).unwrap_or_default();
    format!("{}{pg_code}: {}", error.code, error.message)
}
