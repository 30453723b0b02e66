//! The daily report: a mail when yesterday had critical incidents, or anything is unfinished.

use hanbeon_domain::calendar::{Period, day_of};
use jiff::{SignedDuration, Timestamp};

use super::Job;
use crate::{Deadline, Engine, Result, ports::Mail};

pub(super) const DAILY: &str = "daily-report";

impl Engine {
    /// The job's state is the time up to which it has reported, so a missed day is not skipped.
    pub(super) fn first_daily_report(&self) -> Job<Timestamp> {
        self.due_tomorrow(self.today().start)
    }

    pub(super) async fn report_daily(&self, deadline: Deadline) -> Result<()> {
        let job = self.claim_job(DAILY, self.first_daily_report(), deadline).await?;
        let Some(mut job) = job else { return Ok(()) };
        let today = self.today();
        let days = Period { start: job.state, end: today.start };
        let critical = self.count_critical_incidents(days, deadline).await?;
        let unfinished = self.count_unfinished(deadline).await?;
        let mut changes = self.changes(deadline);
        if critical > 0 || unfinished > 0 {
            let zone = &self.config.policy.zone;
            let (first, last) =
                (day_of(days.start, zone), day_of(days.end - SignedDuration::from_secs(1), zone));
            let dates = if first == last { last.to_string() } else { format!("{first} to {last}") };
            let mail = Mail {
                to: self.config.admins.clone(),
                subject: format!(
                    "Hanbeon daily report, {dates}: {critical} critical, {unfinished} unfinished"
                ),
                text: format!(
                    "Critical incidents opened ({dates}): {critical}\nUnfinished now: {unfinished}\n\n\
                     List them with `hanbeon incidents` and `hanbeon work`, or in the console.\n"
                ),
            };
            changes.mail(&[DAILY, &dates], mail);
        }
        job.state = today.start;
        job.release(today.end, changes).await
    }
}
