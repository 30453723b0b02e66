//! Schedules: one future charge each, which PortOne makes by itself.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::charge::{ChargeBody, Verdict};
use crate::checkout::check_price;
use crate::model::Timer;
use crate::{Charge, Failure, Payment, PaymentStatus, PortOne, Refusal};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: String,
    pub store_id: String,
    pub status: ScheduleStatus,
    pub charge: Charge,
    /// Made by [`PortOne::create_schedule`], and not by a request to the API.
    pub external: bool,
    pub time_to_pay: Timestamp,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

impl Schedule {
    /// Whether it may still take money without anybody's help.
    pub fn is_open(&self) -> bool {
        use ScheduleStatus::{Pending, Scheduled, Started};
        matches!(self.status, Scheduled | Started | Pending)
    }

    fn check_revocable(&self) -> Result<(), Refusal> {
        let (kind, state) = match self.status {
            ScheduleStatus::Scheduled => return Ok(()),
            ScheduleStatus::Revoked => ("PAYMENT_SCHEDULE_ALREADY_REVOKED", "is revoked"),
            _ => ("PAYMENT_SCHEDULE_ALREADY_PROCESSED", "has started or run"),
        };
        Err(Refusal::conflict(kind, format!("schedule {} {state}", self.id)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ScheduleStatus {
    Scheduled,
    Started,
    Pending,
    Succeeded,
    Failed,
    Revoked,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CreateBody {
    payment: ChargeBody,
    time_to_pay: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RevokeBody {
    store_id: Option<String>,
    billing_key: Option<String>,
    schedule_ids: Option<Vec<String>>,
}

impl PortOne {
    /// Books a schedule as another server would, and returns its id. That server's processor is
    /// taken to accept its payment id and fields, whatever they are.
    pub fn create_schedule(&mut self, charge: Charge, at: Timestamp) -> Result<String, Refusal> {
        if charge.payment_id.is_empty() {
            return Err(Refusal::invalid("paymentId is required"));
        }
        check_price(charge.amount, charge.tax_free, 0, &charge.currency)?;
        self.book(charge, at, true)
    }

    /// Revokes a schedule from the console.
    pub fn revoke_schedule(&mut self, id: &str) -> Result<(), Refusal> {
        let schedule = self.schedule_to_change(id)?;
        schedule.check_revocable()?;
        let revoked_at = Some(self.now);
        self.save_schedule(Schedule { status: ScheduleStatus::Revoked, revoked_at, ..schedule });
        Ok(())
    }

    /// From the console: moves a waiting schedule, or rebooks a failed or revoked one.
    pub fn move_schedule(&mut self, id: &str, time_to_pay: Timestamp) -> Result<(), Refusal> {
        let schedule = self.schedule_to_change(id)?;
        if !matches!(schedule.status, ScheduleStatus::Failed | ScheduleStatus::Revoked) {
            schedule.check_revocable()?;
        }
        self.set_timer(time_to_pay, Timer::StartSchedule(id.into()));
        self.save_schedule(Schedule {
            status: ScheduleStatus::Scheduled,
            time_to_pay,
            started_at: None,
            completed_at: None,
            revoked_at: None,
            ..schedule
        });
        Ok(())
    }

    /// From the console: charges a failed or revoked schedule again, at once.
    pub fn retry_schedule(&mut self, id: &str) -> Result<(), Refusal> {
        let schedule = self.schedule_to_change(id)?;
        if !matches!(schedule.status, ScheduleStatus::Failed | ScheduleStatus::Revoked) {
            return Err(Refusal::invalid("only a FAILED or REVOKED schedule is retried"));
        }
        self.start(Schedule { completed_at: None, revoked_at: None, ..schedule });
        Ok(())
    }

    /// Runs a waiting schedule ahead of its time.
    pub fn fire_schedule(&mut self, id: &str) -> Result<(), Refusal> {
        let schedule = self.schedule_to_change(id)?;
        schedule.check_revocable()?;
        self.start(schedule);
        Ok(())
    }

    pub(crate) fn api_create_schedule(
        &mut self,
        payment_id: &str,
        body: CreateBody,
    ) -> Result<Value, Refusal> {
        let id = self.book(body.payment.into_charge(payment_id)?, body.time_to_pay, false)?;
        Ok(json!({"schedule": {"id": id}}))
    }

    pub(crate) fn api_revoke_schedules(&mut self, body: RevokeBody) -> Result<Value, Refusal> {
        let store_id = self.store_or_default(body.store_id);
        let key = body.billing_key.as_deref();
        if let Some(key) = key {
            self.usable_key(key, &store_id)?;
        }
        // An empty list beside a key is undocumented, so it gets the most harmful reading.
        let mut ids = match (body.schedule_ids.filter(|ids| !ids.is_empty()), key) {
            (Some(ids), _) => ids,
            (None, Some(key)) => {
                let waiting = self.schedules_on(key).filter(|s| s.check_revocable().is_ok());
                waiting.map(|schedule| schedule.id.clone()).collect()
            }
            (None, None) => return Err(Refusal::invalid("give billingKey or scheduleIds")),
        };
        ids.sort();
        ids.dedup();
        // All or nothing.
        for id in &ids {
            let schedule = self.schedule(id).filter(|schedule| schedule.store_id == store_id);
            let schedule = schedule.ok_or_else(|| Refusal::no_schedule(id))?;
            if key.is_some_and(|key| key != schedule.charge.billing_key) {
                return Err(Refusal::invalid(format!("schedule {id} is on another billing key")));
            }
            schedule.check_revocable()?;
        }
        for id in &ids {
            self.revoke_schedule(id)?;
        }
        Ok(json!({"revokedScheduleIds": ids, "revokedAt": (!ids.is_empty()).then_some(self.now)}))
    }

    /// The timer of a schedule that has since been moved, revoked or run does nothing.
    pub(crate) fn start_schedule(&mut self, id: &str, timer: Timestamp) {
        let due = |s: &&Schedule| s.status == ScheduleStatus::Scheduled && s.time_to_pay == timer;
        if let Some(schedule) = self.schedule(id).filter(due) {
            self.start(schedule.clone());
        }
    }

    pub(crate) fn charge_schedule(&mut self, id: &str) {
        let Some(Schedule { charge, store_id, external, .. }) = self.schedule(id).cloned() else {
            return;
        };
        if self.payment(&charge.payment_id).is_some_and(Payment::is_taken) {
            return self.complete_schedule(id, PaymentStatus::Failed);
        }
        let verdict = match self.usable_key(&charge.billing_key, &store_id) {
            Ok(()) if external => self.ask_card(&charge.billing_key),
            Ok(()) => self.ask_processor(&charge),
            Err(refusal) if self.quirks().early_failure_leaves_payment => {
                Verdict::failed(Failure::new(&refusal.kind, refusal.message))
            }
            Err(_) => return self.complete_schedule(id, PaymentStatus::Failed),
        };
        let payment = Payment { schedule_id: Some(id.into()), ..self.charged(charge, &verdict) };
        self.announce_status(&payment);
        self.save_payment(payment);
        self.complete_schedule(id, verdict.status);
    }

    pub(crate) fn complete_schedule(&mut self, id: &str, payment: PaymentStatus) {
        let Some(schedule) = self.schedule(id).cloned() else { return };
        let status = match payment {
            PaymentStatus::Paid => ScheduleStatus::Succeeded,
            PaymentStatus::PayPending => ScheduleStatus::Pending,
            _ => ScheduleStatus::Failed,
        };
        self.save_schedule(Schedule { status, completed_at: Some(self.now), ..schedule });
    }

    fn start(&mut self, schedule: Schedule) {
        let (id, started_at) = (schedule.id.clone(), Some(self.now));
        self.save_schedule(Schedule { status: ScheduleStatus::Started, started_at, ..schedule });
        match self.quirks().schedule_run_seconds {
            0 => self.charge_schedule(&id),
            seconds => self.set_timer(self.in_seconds(seconds), Timer::ChargeSchedule(id)),
        }
    }

    /// The processor is not asked here, so its rules surface only when the schedule fires.
    fn book(&mut self, charge: Charge, at: Timestamp, external: bool) -> Result<String, Refusal> {
        if at < self.now && !self.quirks().past_schedule_runs {
            return Err(Refusal::invalid("timeToPay is in the past"));
        }
        let store_id = self.store_or_default(charge.store_id.clone());
        self.usable_key(&charge.billing_key, &store_id)?;
        self.check_id_free(&charge.payment_id)?;
        let id = self.mint("schedule");
        self.schedules_by_payment.entry(charge.payment_id.clone()).or_default().push(id.clone());
        if let Some(key) = self.billing_keys.get_mut(&charge.billing_key) {
            key.schedule_ids.push(id.clone());
        }
        self.set_timer(at, Timer::StartSchedule(id.clone()));
        self.save_schedule(Schedule {
            id: id.clone(),
            store_id,
            status: ScheduleStatus::Scheduled,
            charge,
            external,
            time_to_pay: at,
            created_at: self.now,
            started_at: None,
            completed_at: None,
            revoked_at: None,
        });
        Ok(id)
    }

    fn check_id_free(&self, payment_id: &str) -> Result<(), Refusal> {
        if self.payment(payment_id).is_some_and(Payment::is_taken) {
            let message = format!("payment {payment_id} is paid or pending");
            return Err(Refusal::conflict("ALREADY_PAID_OR_WAITING", message));
        }
        let holds_id = |schedule: &Schedule| match schedule.status {
            ScheduleStatus::Revoked => !self.quirks().revoked_id_reusable,
            ScheduleStatus::Failed => !self.quirks().failed_id_reusable,
            _ => true,
        };
        if self.schedules_for(payment_id).any(holds_id) {
            let message = "a schedule holds this payment id";
            return Err(Refusal::conflict("PAYMENT_SCHEDULE_ALREADY_EXISTS", message));
        }
        Ok(())
    }

    fn schedule_to_change(&self, id: &str) -> Result<Schedule, Refusal> {
        self.schedule(id).cloned().ok_or_else(|| Refusal::no_schedule(id))
    }
}
