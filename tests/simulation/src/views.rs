//! What the engine shows to any caller.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{
    CancelView, CouponView, IncidentView, InvoiceView, PaymentView, PeriodView, SubscriptionView,
    WorkItem,
};
use hanbeon_domain::{
    incident::{IncidentKind, IncidentStatus},
    payment::CANCEL_REFUND_KEY,
};
use hanbeon_engine::{Engine, Error, Paging, TimeRange};

use crate::{
    dice::MINUTE,
    scenario::{id, subscriber_id},
    timeline::Moment,
    world::SharedWorld,
};

/// Every record at one moment, less a damaged one and its payments.
pub struct Views {
    /// Of each payment in PortOne's books that the engine knows.
    pub payments: BTreeMap<String, PaymentView>,
    pub subscriptions: BTreeMap<usize, (SubscriptionView, Vec<PeriodView>)>,
    pub invoices: BTreeMap<usize, Invoicing>,
    /// Those that the scenario names.
    pub coupons: Vec<CouponView>,
    pub incidents: Vec<IncidentView>,
    pub work: Vec<WorkItem>,
}

pub struct Invoicing {
    pub invoices: Vec<InvoiceView>,
    pub upcoming: Option<InvoiceView>,
    /// The run fills it in, if the scenario varies invoices.
    pub timeline: Vec<Moment>,
}

/// Large enough for any list in a scenario.
pub fn one_page() -> Paging {
    Paging { limit: 1_000, cursor: None, newest_first: false }
}

impl Views {
    pub async fn read(engine: &Engine, world: &SharedWorld) -> Result<Self, Error> {
        let (deadline, all) = (engine.deadline_in(MINUTE), one_page());
        let (keys, subscribers): (Vec<_>, Vec<_>) = {
            let world = world.lock();
            (
                world.sound_payments().map(|it| it.id.clone()).collect(),
                world.sound_subscribers().collect(),
            )
        };
        let mut views = Self {
            payments: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
            invoices: BTreeMap::new(),
            coupons: Vec::new(),
            // Before the other lists, which would themselves report a damaged record.
            incidents: engine.incidents(None, TimeRange::default(), &all, deadline).await?.items,
            work: engine.work(&all, deadline).await?.items,
        };
        views.work.retain(|work| !world.lock().is_damaged(&work.subject));
        for key in keys {
            if let Some(view) = unless_refused(engine.payment(&id(&key), deadline).await)? {
                views.payments.insert(key, view);
            }
        }
        for subscriber in subscribers {
            let id = id(subscriber_id(subscriber));
            if let Some(view) = unless_refused(engine.subscription(&id, deadline).await)? {
                let periods = engine.periods(&id, &all, deadline).await?.items;
                views.subscriptions.insert(subscriber, (view, periods));
                let invoicing = Invoicing {
                    invoices: engine.invoices(&id, &all, deadline).await?.items,
                    upcoming: unless_refused(engine.upcoming_invoice(&id, deadline).await)?,
                    timeline: Vec::new(),
                };
                views.invoices.insert(subscriber, invoicing);
            }
        }
        let coupons = world.lock().scenario.coupons();
        for coupon in coupons {
            views.coupons.push(engine.coupon(&id(coupon.id), deadline).await?);
        }
        Ok(views)
    }

    /// Open if any incident of this kind about the subject is.
    pub fn incident(&self, kind: IncidentKind, subject: &str) -> Option<IncidentStatus> {
        let about = self.incidents.iter().filter(|it| it.kind == kind && it.subject == subject);
        about.map(|it| it.status).min_by_key(|status| *status != IncidentStatus::Open)
    }

    pub fn cancels(&self, payment: &str) -> &[CancelView] {
        self.payments.get(payment).map_or(&[], |payment| &payment.cancels)
    }

    /// A payment's part of the refund that came with its subscription's cancel.
    pub fn refund_on_cancel(&self, payment: &str) -> Option<&CancelView> {
        let mut cancels = self.cancels(payment).iter();
        cancels.find(|it| it.idempotency_key.as_deref() == Some(CANCEL_REFUND_KEY))
    }

    pub fn is_refund_on_cancel(&self, payment: &str, reason: &str) -> bool {
        self.refund_on_cancel(payment).is_some_and(|it| reason.ends_with(&it.reason))
    }

    /// The requests whose money the customer got outside PortOne, and not from PortOne as well.
    pub fn settled_elsewhere(&self, payment: &str) -> impl Iterator<Item = &CancelView> + use<'_> {
        self.cancels(payment).iter().filter(|it| it.settled_elsewhere && it.failure.is_some())
    }
}

fn unless_refused<T>(read: Result<T, Error>) -> Result<Option<T>, Error> {
    match read {
        Err(Error::Refused(_)) => Ok(None),
        read => read.map(Some),
    }
}
