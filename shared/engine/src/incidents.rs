//! Opening and closing incidents, in the commit that causes or ends them.

use std::collections::BTreeSet;

use hanbeon_contract::responses::IncidentView;
use hanbeon_domain::{
    history::Author,
    ids::IncidentId,
    incident::{Concern, Incident, IncidentKind, IncidentStatus, Subject, SubjectKind},
    refusal::RefusalCode,
};

use crate::{
    Deadline, Engine, Error, Result,
    changes::Changes,
    table::{
        Outcome, Row,
        layout::{Lane, Place, Shelf},
    },
};

impl Engine {
    /// Closes an incident. If its cause persists, it stays closed until the cause has gone and
    /// come back.
    pub async fn resolve_incident(
        &self,
        id: &IncidentId,
        note: &str,
        author: &Author,
        deadline: Deadline,
    ) -> Result<IncidentView> {
        let mut tries = self.tries(deadline);
        loop {
            let mut changes = self.changes(deadline);
            let incident = changes.close_incident(id, note, Some(author)).await?;
            let missing = || RefusalCode::IncidentNotFound.because(format!("no incident {id}"));
            let view = IncidentView::from(&incident.ok_or_else(missing)?);
            if changes.commit().await? == Outcome::Applied {
                return Ok(view);
            }
            tries.again().await?;
        }
    }

    pub(crate) async fn read_incident(
        &self,
        id: &IncidentId,
        deadline: Deadline,
    ) -> Result<Option<Row<Incident>>> {
        self.read_row(Place::Incident(id.clone()).head(), deadline).await
    }

    pub(crate) async fn report_rejected_credentials(&self, deadline: Deadline) {
        self.report(rejected_credentials(), deadline).await;
    }

    pub(crate) async fn report_if_unreadable(&self, error: &Error, deadline: Deadline) {
        if let Error::Unreadable { partition, .. } = error {
            let subject = Subject { kind: SubjectKind::Stack, id: partition.clone() };
            let concern =
                Concern::new(IncidentKind::UnreadableRecord, subject, "", error.to_string());
            self.report(concern, deadline).await;
        }
    }

    /// For a concern that belongs to no record. Its cause recurs, so a lost try is made again.
    async fn report(&self, concern: Concern, deadline: Deadline) {
        let (mut changes, detail) = (self.changes(deadline), concern.detail.clone());
        let stored = async {
            changes.open_incident(concern).await?;
            changes.commit().await
        };
        if let Err(error) = stored.await {
            tracing::error!(%error, "[CRITICAL] {detail}; the incident could not be stored");
        }
    }
}

pub(crate) fn rejected_credentials() -> Concern {
    let subject = Subject { kind: SubjectKind::Stack, id: "portone".to_owned() };
    let detail = "PortOne rejects the API secret".to_owned();
    Concern::new(IncidentKind::CredentialsRejected, subject, "", detail)
}

pub(crate) fn log_opened(incident: &Incident) {
    let Concern { id, kind, detail, .. } = &incident.concern;
    if incident.is_critical() {
        tracing::error!(incidentId = %id, kind = kind.name(), "[CRITICAL] {detail}");
    } else {
        tracing::warn!(incidentId = %id, kind = kind.name(), "an incident was opened");
    }
}

impl Changes<'_> {
    /// Opens an incident for each new concern, and closes those whose cause has gone.
    pub(crate) async fn follow_concerns(
        &mut self,
        raised: &BTreeSet<IncidentId>,
        concerns: Vec<Concern>,
    ) -> Result<BTreeSet<IncidentId>> {
        let holding: BTreeSet<_> = concerns.iter().map(|concern| concern.id.clone()).collect();
        for gone in raised.difference(&holding) {
            self.cause_has_gone(gone).await?;
        }
        for concern in concerns {
            if !raised.contains(&concern.id) {
                self.open_incident(concern).await?;
            }
        }
        Ok(holding)
    }

    pub(crate) async fn open_incident(&mut self, concern: Concern) -> Result<()> {
        let earlier = self.engine.read_incident(&concern.id, self.deadline).await?;
        if earlier.as_ref().is_some_and(|row| row.value.status() == IncidentStatus::Open) {
            return Ok(());
        }
        let version = earlier.as_ref().map(|row| row.version);
        let incident = Incident::open(concern, earlier.map(|row| row.value), self.context.now);
        self.put_incident(&incident, version);
        let view = IncidentView::from(&incident);
        self.publish("incident.opened", &view.incident_id, view.version, &view);
        self.opened.push(incident);
        Ok(())
    }

    pub(crate) async fn cause_has_gone(&mut self, id: &IncidentId) -> Result<()> {
        self.close_incident(id, "its cause has gone", None).await.map(drop)
    }

    async fn close_incident(
        &mut self,
        id: &IncidentId,
        note: &str,
        author: Option<&Author>,
    ) -> Result<Option<Incident>> {
        let Some(mut row) = self.engine.read_incident(id, self.deadline).await? else {
            return Ok(None);
        };
        if row.value.status() == IncidentStatus::Open {
            row.value.resolve(note, author, self.context.now);
            self.put_incident(&row.value, Some(row.version));
        }
        Ok(Some(row.value))
    }

    /// The row's place in the alerts lane is the promise that it will be mailed.
    pub(crate) fn put_incident(&mut self, incident: &Incident, version: Option<u64>) {
        let item = self.put(Place::Incident(incident.concern.id.clone()).head(), version, incident);
        item.listed(&Shelf::incidents(incident.status()), incident.opened_at);
        if let Some(at) = incident.mail_due_at() {
            item.due(Lane::Alerts, at);
        }
    }
}
