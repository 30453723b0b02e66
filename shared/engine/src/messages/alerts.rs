//! Mailing critical incidents, grouped and paced so that a flood stays inside SES's sandbox
//! quota: 200 recipients a day, one a second.

use std::{collections::BTreeMap, fmt::Write};

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_domain::{
    incident::{Incident, IncidentStatus},
    text::one_line,
};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Deadline, Engine, Error, Result,
    ports::{MAX_BATCH, Mail},
    sweeper::Job,
    table::{Row, Span, layout::Lane},
};

/// Mail clients clip a longer text.
const INCIDENTS_A_MAIL: usize = 350;
const MAILS_A_SWEEP: usize = 3;
/// So many recipients a day are mailed at once. After that, one every quarter of an hour.
const PROMPT_RECIPIENTS: usize = 40;
const SLOW_PACE: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Quota {
    day_began_at: Timestamp,
    recipients: usize,
}

impl Engine {
    /// Returns how many incidents were mailed. Dying after a mail sends it again, never less.
    pub(crate) async fn mail_alerts(&self, deadline: Deadline) -> Result<usize> {
        let (now, admins) = (self.now(), self.config.admins.len());
        let due = self.incidents_to_mail(now, deadline).await?;
        if due.is_empty() {
            return Ok(0);
        }
        let fresh = Quota { day_began_at: now, recipients: 0 };
        let job = self.claim_job("alerts", Job::due_now(fresh.clone(), now), deadline).await?;
        let Some(mut job) = job else { return Ok(0) };
        if now >= job.state.day_began_at + SignedDuration::from_hours(24) {
            job.state = fresh;
        }
        let (mut mailed, mut next_at, mut failure) = (0, now, None);
        for group in due.chunks(INCIDENTS_A_MAIL) {
            if mailed > 0 {
                self.ports.clock.sleep(SignedDuration::from_secs(admins as i64)).await;
            }
            if let Err(error) = self.ports.mailer.send(&self.alert(group)).await {
                failure =
                    Some(Error::Unavailable(format!("an alert could not be mailed: {error}")));
                break;
            }
            mailed += group.len();
            job.state.recipients += admins;
            if job.state.recipients >= PROMPT_RECIPIENTS {
                next_at = now + SLOW_PACE * admins as i32;
            }
            failure = self.mark_mailed(group, deadline).await.err();
            if failure.is_some() || next_at > now || self.now() >= deadline.0 {
                break;
            }
        }
        job.release(next_at, self.changes(deadline)).await?;
        failure.map_or(Ok(mailed), Err)
    }

    async fn incidents_to_mail(
        &self,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<Vec<Row<Incident>>> {
        let (span, most) = (Span::due(Lane::Alerts, Some(now)), INCIDENTS_A_MAIL * MAILS_A_SWEEP);
        let (entries, _) = self.merge(&[span], None, false, most, deadline).await?;
        let mut keys: Vec<_> = entries.into_iter().map(|entry| entry.key).collect();
        keys.sort();
        keys.dedup();
        let mut due = Vec::new();
        for keys in keys.chunks(MAX_BATCH) {
            let items = self.read_items(keys, deadline).await?;
            let rows = items.iter().flatten().filter_map(|item| Row::<Incident>::decode(item).ok());
            due.extend(rows.filter(|row| row.due_at.is_some_and(|at| at <= now)));
        }
        due.sort_by_key(|row| row.value.opened_at);
        Ok(due)
    }

    /// One that has changed meanwhile stays due, and is mailed as it then is.
    async fn mark_mailed(&self, group: &[Row<Incident>], deadline: Deadline) -> Result<()> {
        let commits = group.iter().map(|row| {
            let mut changes = self.changes(deadline);
            let incident = Incident { mailed_at: Some(changes.context.now), ..row.value.clone() };
            changes.put_incident(&incident, Some(row.version));
            changes.commit()
        });
        let commits: Vec<_> = commits.collect();
        stream::iter(commits).buffer_unordered(16).try_collect::<Vec<_>>().await.map(drop)
    }

    fn alert(&self, group: &[Row<Incident>]) -> Mail {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for Row { value: incident, .. } in group {
            by_kind.entry(incident.concern.kind).or_default().push(incident);
        }
        let mut text = String::new();
        for (kind, incidents) in &by_kind {
            let _ = writeln!(
                text,
                "{} ({})\nNext step: {}\n",
                kind.name(),
                incidents.len(),
                kind.next_step()
            );
            for incident in incidents {
                let _ = writeln!(text, "- {}", describe(incident));
            }
            text.push('\n');
        }
        text.push_str("An open incident is mailed again every day until it is resolved.\n");
        let kinds: Vec<_> = by_kind.keys().map(|kind| kind.name()).collect();
        let count = match group.len() {
            1 => "1 incident".to_owned(),
            count => format!("{count} incidents"),
        };
        let subject = format!("[CRITICAL] Hanbeon: {count} ({})", kinds.join(", "));
        Mail { to: self.config.admins.clone(), subject, text }
    }
}

fn describe(incident: &Incident) -> String {
    let concern = &incident.concern;
    let amount = concern.amount.as_ref().map(|amount| format!("{amount}, ")).unwrap_or_default();
    let closed = if incident.status() == IncidentStatus::Open { "" } else { ", resolved since" };
    let (detail, id, opened_at) = (one_line(&concern.detail), &concern.id, incident.opened_at);
    format!("{detail}\n  {amount}{id}, opened {opened_at:.0}{closed}")
}
