use axum::{extract::Path, response::Redirect};
use hanbeon_client::{Paging, TimeRange};
use hanbeon_contract::responses::{IncidentView, Page};
use hanbeon_domain::incident::{IncidentKind, IncidentStatus, Severity, SubjectKind};

use crate::{form::Submission, label::Label, problem::Result, state::Console};

/// The latest open ones, among which a record's page looks for its own.
const OPEN_READ: usize = 200;

/// The latest open ones: reviews first, since refunds queue behind them, and warnings last.
pub async fn open(console: &Console, most: usize) -> Result<Page<IncidentView>> {
    let (status, paging) = (Some(IncidentStatus::Open), Paging::newest(most));
    let mut page = console.client.incidents(status, TimeRange::default(), paging).await?;
    page.items.sort_by_key(|it| {
        (it.kind != IncidentKind::NeedsReview, it.severity != Severity::Critical)
    });
    Ok(page)
}

pub async fn open_about(
    console: &Console,
    kind: SubjectKind,
    id: &str,
) -> Result<Vec<IncidentView>> {
    let mut incidents = open(console, OPEN_READ).await?.items;
    incidents.retain(|incident| incident.subject_kind == kind && incident.subject == id);
    Ok(incidents)
}

pub async fn resolve(Path(id): Path<String>, form: Submission) -> Redirect {
    let outcome = async {
        let remark = form.console.remark(Some(form.field("note")?));
        let incident = form.console.client.resolve_incident(&id, &remark).await?;
        Ok(format!("Resolved: {} on {}.", Label::of(incident.kind), incident.subject))
    };
    let outcome = outcome.await;
    form.finish(outcome)
}
