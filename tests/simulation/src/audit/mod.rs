//! The auditor. It calls none of the engine's rules, and judges by PortOne's own books, the
//! journal, and the views that any caller can read.

mod ledger;
mod messages;
mod refunds;
mod sends;
mod subscriptions;

use std::collections::BTreeMap;

use hanbeon_contract::responses::{
    IncidentView, PaymentView, PeriodView, SubscriptionView, WorkItem,
};
use hanbeon_domain::incident::{IncidentKind, IncidentStatus};
use hanbeon_engine::{Engine, Error, TimeRange};
use portone_sim::{Cancellation, CancellationStatus, Customer, PortOne};

use crate::{
    actors::{everything, id},
    dice::MINUTE,
    journal::Sent,
    report::Violation,
    scenario::subscriber_id,
    stack::Stack,
    world::World,
};

#[derive(Default)]
struct Findings(Vec<Violation>);

/// Notes a violation of the named check unless the condition holds.
macro_rules! demand {
    ($findings:expr, $check:literal, $holds:expr, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            let detail = format!($($detail)+);
            $findings.0.push($crate::report::Violation { check: $check, detail });
        }
    };
}
use demand;

/// What the engine shows once all has settled.
struct Views {
    /// Of each payment in PortOne's books that the engine knows.
    payments: BTreeMap<String, PaymentView>,
    subscriptions: BTreeMap<usize, (SubscriptionView, Vec<PeriodView>)>,
    incidents: Vec<IncidentView>,
    work: Vec<WorkItem>,
}

impl Views {
    async fn read(engine: &Engine, keys: Vec<String>, subscribers: usize) -> Result<Self, Error> {
        let (deadline, all) = (engine.deadline_in(MINUTE), everything());
        let mut views = Self {
            payments: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
            incidents: engine.incidents(None, TimeRange::default(), &all, deadline).await?.items,
            work: engine.work(&all, deadline).await?.items,
        };
        for key in keys {
            if let Some(view) = unless_refused(engine.payment(&id(&key), deadline).await)? {
                views.payments.insert(key, view);
            }
        }
        for subscriber in 0..subscribers {
            let id = id(subscriber_id(subscriber));
            if let Some(view) = unless_refused(engine.subscription(&id, deadline).await)? {
                let periods = engine.periods(&id, &all, deadline).await?.items;
                views.subscriptions.insert(subscriber, (view, periods));
            }
        }
        Ok(views)
    }

    fn incident(&self, kind: IncidentKind, subject: &str) -> Option<IncidentStatus> {
        let about = self.incidents.iter().filter(|it| it.kind == kind && it.subject == subject);
        about.map(|it| it.status).min_by_key(|status| *status != IncidentStatus::Open)
    }
}

fn unless_refused<T>(read: Result<T, Error>) -> Result<Option<T>, Error> {
    match read {
        Err(Error::Refused(_)) => Ok(None),
        read => read.map(Some),
    }
}

fn examine(world: &mut World, checks: impl FnOnce(&World, &mut Findings)) {
    let mut findings = Findings::default();
    checks(world, &mut findings);
    findings.0.into_iter().for_each(|violation| world.violate(violation));
}

pub fn before_send(world: &mut World, sent: &Sent) {
    examine(world, |world, findings| sends::check(world, sent, findings));
}

pub fn after_landing(world: &mut World) {
    examine(world, subscriptions::check_one_schedule);
}

pub async fn at_the_end(stack: Stack) {
    let (keys, subscribers) = {
        let world = stack.world.lock();
        (world.portone.payments().map(|it| it.id.clone()).collect(), world.scenario.subscribers)
    };
    let views = Views::read(&stack.first_engine(), keys, subscribers).await;
    let views = views.expect("every record can be read");
    let world = &mut *stack.world.lock();
    examine(world, |world, findings| {
        refunds::check(world, &views, findings);
        subscriptions::check(world, &views, findings);
        ledger::check(world, &views, findings);
        messages::check(world, &views, findings);
    });
    count_paths(world, &views);
}

fn count_paths(world: &mut World, views: &Views) {
    let tally = &mut world.report.tally;
    tally.count(if world.scenario.lands_overdue { "runs with overdue landings" } else { "runs" });
    for cancel in views.payments.values().flat_map(|payment| &payment.cancels) {
        tally.count(format!("cancel ended {:?}", cancel.status));
        cancel.failure.iter().for_each(|it| tally.count(format!("cancel failure {:?}", it.code)));
        cancel.history.iter().for_each(|it| tally.count(format!("cancel history {}", it.event)));
    }
    for (subscription, periods) in views.subscriptions.values() {
        tally.count(format!("subscription ended {:?}", subscription.summary.status));
        for entry in &subscription.history {
            tally.count(format!("subscription history {}", entry.event));
        }
        periods.iter().for_each(|it| tally.count(format!("period {:?} {:?}", it.kind, it.status)));
    }
    for payment in world.portone.payments() {
        if payment.billing_key.is_some() && payment.was_paid() {
            tally.count("charge paid");
            payment.refunds().for_each(|_| tally.count("charge refunded as not owed"));
        } else if payment.was_paid() {
            tally.count("order paid");
        }
    }
    views.incidents.iter().for_each(|it| tally.count(format!("incident {}", it.kind.name())));
    for (index, sent) in world.journal.sends.iter().enumerate() {
        let is_resend = world.journal.sends[..index].iter().any(|earlier| earlier.key == sent.key);
        tally.count(format!("{} {:?}", if is_resend { "resent" } else { "sent" }, sent.operation));
    }
}

pub fn is_of(customer: &Customer, subscriber: usize) -> bool {
    customer.id == Some(subscriber_id(subscriber))
}

/// The cancellations that PortOne made, or is still making, for the request with this reason.
pub fn made_for<'a>(
    portone: &'a PortOne,
    payment: &str,
    reason: &'a str,
) -> impl Iterator<Item = &'a Cancellation> + use<'a> {
    let all = portone.payment(payment).into_iter().flat_map(|payment| &payment.cancellations);
    all.filter(move |it| it.reason.ends_with(reason) && it.status != CancellationStatus::Failed)
}
