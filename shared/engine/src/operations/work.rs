//! Open work: the due index, as an operator reads it.

use hanbeon_contract::responses::{Page, WorkItem, WorkKind};
use hanbeon_domain::{
    incident::SubjectKind,
    money::Money,
    payment::Payment,
    subscription::{ChargeState, Subscription},
};
use jiff::Timestamp;

use super::{Paging, unless_unreadable};
use crate::{
    Deadline, Engine, Result,
    messages::Message,
    ports::IndexEntry,
    table::{
        Span,
        layout::{Lane, Place, name_of, time_of},
    },
};

impl Engine {
    /// `limit` counts records, and a payment with a queue has a row for each request in it.
    pub async fn work(&self, paging: &Paging, deadline: Deadline) -> Result<Page<WorkItem>> {
        self.page(&self.work_spans(), paging, deadline, |entry| self.work_in(entry, deadline)).await
    }

    pub(crate) async fn count_unfinished(&self, deadline: Deadline) -> Result<usize> {
        let work = |entry| self.work_in(entry, deadline);
        self.fold(&self.work_spans(), deadline, work, 0, |count, _| *count += 1).await
    }

    fn work_spans(&self) -> [Span; 3] {
        let overdue = Span::due(Lane::Timers, Some(self.now()));
        [Span::due(Lane::Money, None), overdue, Span::due(Lane::Outbox, None)]
    }

    async fn work_in(&self, entry: IndexEntry, deadline: Deadline) -> Result<Vec<WorkItem>> {
        let now = self.now();
        let due_at = time_of(&entry.position).unwrap_or(now);
        let timer = |subject_kind, subject: String| WorkItem {
            kind: WorkKind::Timer,
            subject,
            subject_kind,
            reference: None,
            state: "OVERDUE".to_owned(),
            amount: None,
            currency: None,
            since: due_at,
            due_at,
        };
        let read = async {
            Ok(match Place::parse(&entry.key.partition) {
                Some(Place::Payment(key)) => {
                    let stored = self.load_payment(&key, deadline).await?;
                    let timer = timer(SubjectKind::Payment, key.to_string());
                    or_timer(open_cancels(&stored.record, &timer, now), stored.is_due(now), timer)
                }
                Some(Place::Subscription(id)) => {
                    let stored = self.load_subscription(&id, deadline).await?;
                    let timer = timer(SubjectKind::Subscription, id.to_string());
                    or_timer(open_charges(&stored.record, &timer, now), stored.is_due(now), timer)
                }
                Some(Place::Resync(key)) => vec![timer(SubjectKind::Payment, key.to_string())],
                Some(Place::Message(id)) => {
                    let row = self.read_row::<Message>(entry.key.clone(), deadline).await?;
                    // One that has not been tried yet is only on its way.
                    let failed = row.filter(|row| row.value.last_error.is_some());
                    Vec::from_iter(failed.map(|row| WorkItem {
                        kind: WorkKind::Message,
                        state: "UNDELIVERED".to_owned(),
                        since: row.value.created_at,
                        ..timer(SubjectKind::Message, id)
                    }))
                }
                _ => Vec::new(),
            })
        };
        Ok(unless_unreadable(read.await)?.unwrap_or_default())
    }
}

fn or_timer(movements: Vec<WorkItem>, is_due: bool, timer: WorkItem) -> Vec<WorkItem> {
    if movements.is_empty() && is_due { vec![timer] } else { movements }
}

fn about(record: &WorkItem, reference: String, money: &Money) -> WorkItem {
    let (amount, currency) = (Some(money.amount), Some(money.currency.to_string()));
    WorkItem { reference: Some(reference), amount, currency, ..record.clone() }
}

fn open_cancels(payment: &Payment, record: &WorkItem, now: Timestamp) -> Vec<WorkItem> {
    let open = payment.cancels.iter().filter_map(|cancel| {
        Some(WorkItem {
            kind: WorkKind::Cancel,
            state: name_of(cancel.pending_reason(now)?),
            since: cancel.terms.accepted_at,
            ..about(record, cancel.id.to_string(), &payment.money(cancel.amount))
        })
    });
    open.collect()
}

fn open_charges(subscription: &Subscription, record: &WorkItem, now: Timestamp) -> Vec<WorkItem> {
    let open =
        subscription.charges.iter().filter(|charge| charge.is_unfinished(now)).map(|charge| {
            let (kind, state, since) = match charge.state {
                ChargeState::Booking => (WorkKind::Booking, "BOOKING", charge.opened_at),
                ChargeState::Revoking { since } => (WorkKind::Revoke, "REVOKING", since),
                _ => (WorkKind::Charge, "CHARGING", charge.time_to_pay.unwrap_or(charge.opened_at)),
            };
            let about = about(record, charge.payment.to_string(), &charge.price);
            WorkItem { kind, state: state.to_owned(), since, ..about }
        });
    open.collect()
}
