use std::cmp::Reverse;

use axum::{extract::Path, response::Redirect};
use hanbeon_client::{MAX_LIMIT, Paging, Remark, TimeRange};
use hanbeon_contract::responses::{IncidentView, Page};
use hanbeon_domain::{
    history::Entry,
    incident::{IncidentKind, IncidentStatus, Severity, SubjectKind},
};

use crate::{
    clock::Clock, form::Submission, outcome::Outcome, problem::Result, state::Console, words::Label,
};

/// The latest ones, among which a record's page looks for its own.
const READ_FOR_A_RECORD: usize = 200;

/// The latest ones: reviews first, since refunds queue behind them, and warnings last.
pub async fn latest(
    console: &Console,
    status: IncidentStatus,
    most: usize,
) -> Result<Page<IncidentView>> {
    let paging = Paging::newest(most);
    let mut page = console.client.incidents(Some(status), TimeRange::default(), paging).await?;
    page.items.sort_by_key(|it| {
        (it.kind != IncidentKind::NeedsReview, it.severity != Severity::Critical)
    });
    Ok(page)
}

pub async fn about(
    console: &Console,
    status: IncidentStatus,
    kind: SubjectKind,
    id: &str,
) -> Result<Vec<IncidentView>> {
    let mut incidents = latest(console, status, READ_FOR_A_RECORD).await?.items;
    incidents.retain(|incident| incident.subject_kind == kind && incident.subject == id);
    Ok(incidents)
}

/// The API lists them by when they were opened, so its largest page is sorted here. The cursor is
/// the number of those shown before.
pub async fn by_resolution(
    console: &Console,
    shown: usize,
    size: usize,
) -> Result<Page<IncidentView>> {
    let mut all = latest(console, IncidentStatus::Resolved, MAX_LIMIT).await?.items;
    all.sort_by_key(|incident| Reverse(incident.resolved_at));
    let next = shown.saturating_add(size);
    let next_cursor = (next < all.len()).then(|| next.to_string());
    Ok(Page { items: all.into_iter().skip(shown).take(size).collect(), next_cursor })
}

/// The entry that closed it, and the notes that came after.
pub fn since_resolution(incident: &IncidentView) -> &[Entry] {
    let closed = incident.history.iter().rposition(|entry| entry.event == "RESOLVED");
    closed.map_or(&[], |index| &incident.history[index..])
}

pub async fn resolve(Path(id): Path<String>, form: Submission) -> Redirect {
    form.perform(async {
        let (remark, clock) = (form.remark()?, form.console.clock().await?);
        let incident = form.console.client.resolve_incident(&id, &remark).await?;
        Ok(who_closed(&incident, &remark, &clock))
    })
    .await
}

fn who_closed(incident: &IncidentView, remark: &Remark, clock: &Clock) -> Outcome {
    let name = format!("{} ({})", Label::of(incident.kind), incident.subject);
    let is_ours = |entry: &Entry| entry.detail == remark.note && entry.actor == remark.actor;
    let Some((closing, notes)) =
        since_resolution(incident).split_first().filter(|it| !is_ours(it.0))
    else {
        return Outcome::good(t!("Resolved: {name}.", "해결 처리했습니다: {name}"));
    };
    let at = clock.time(&closing.at);
    let closed = match closing.actor.as_ref().or(closing.caller.as_ref()) {
        Some(who) => t!(
            "{name} was already closed by {who}, on {at}.",
            "{name}: {at}에 {who} 님이 이미 해결 처리했습니다."
        ),
        None => t!(
            "{name} had closed by itself on {at}, when its cause went away.",
            "{name}: 원인이 사라져 {at}에 자동으로 종료되었습니다."
        ),
    };
    let note = match notes.iter().any(is_ours) {
        true => t!("Your note was added to it.", "작성하신 메모를 기록에 추가했습니다."),
        false => t!(
            "It has a note with these words already.",
            "같은 내용의 메모가 이미 기록되어 있습니다."
        ),
    };
    Outcome::warn(closed).and(Outcome::warn(note))
}
