//! Hanbeon's flows, written against ports.
//!
//! Every movement of money has three steps: commit the intent, call PortOne, commit the outcome.
//! One `advance` for payments and one for subscriptions take them, for the API, the webhook, the
//! sweeper and operators alike.
//!
//! The modules are layers. Each calls only those below it, through free functions, so its `use`
//! lines say what it can touch. `ARCHITECTURE.md` lists them, and a test holds the code to that list.

mod config;
mod containment;
mod delivery;
mod deprecated;
mod effects;
mod emergency;
mod error;
mod gateway;
mod incidents;
mod ingest;
mod invocation;
mod jobs;
mod memory;
mod outbox;
mod payments;
pub mod ports;
mod queries;
mod records;
mod retry;
mod stored;
mod subscriptions;
mod sweeper;
mod table;
mod transaction;

use std::sync::Mutex;

pub use config::{Config, CustomerNotices, Language};
pub use error::{Error, Result};
use hanbeon_contract::responses::{
    CancelLimitView, CancelView, CouponView, DailyReport, DailyTotals, Health, IncidentView,
    InvoiceView, Movement, Page, PaymentSummary, PaymentView, PeriodView, PlanView, Statement,
    SubscriptionSummary, SubscriptionView, SweepReport, WorkItem,
};
use hanbeon_domain::{
    history::{Author, Remark},
    ids::{CancelId, CouponId, IncidentId, MerchantId, PaymentKey, PlanId, SubscriptionId},
    incident::IncidentStatus,
    money::Currency,
    payment::{CancelRequest, PaymentStatus, Registration, Resolution, Settlement},
    subscription::{Change, Command, Coupon, Import, Plan, SignUp, SubscriptionStatus},
};
pub use ingest::Webhook;
pub use invocation::Deadline;
use invocation::Invocation;
use jiff::{SignedDuration, Timestamp, civil::Date};
use memory::Memory;
pub use payments::{CancelOutcome, PreviewOutcome};
use ports::{EventBus, Ports};
pub use queries::{DateRange, Paging, TimeRange};
pub use subscriptions::{ImportMode, SubscriptionOutcome};
pub use sweeper::Worker;

/// The public face of the flows. It holds no logic of its own.
pub struct Engine {
    ports: Ports,
    config: Config,
    memory: Mutex<Memory>,
}

impl Engine {
    pub fn new(ports: Ports, config: Config) -> Self {
        Self { ports, config, memory: Mutex::default() }
    }

    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn deadline_in(&self, time: SignedDuration) -> Deadline {
        Deadline(self.now() + time)
    }

    fn until(&self, deadline: Deadline) -> Invocation<'_> {
        let Self { ports, config, memory } = self;
        Invocation { ports, config, memory, deadline, caller: None, pace: None }
    }
}

/// Payments and refunds.
impl Engine {
    pub async fn payment(&self, key: &PaymentKey, deadline: Deadline) -> Result<PaymentView> {
        payments::read(self.until(deadline), key).await
    }

    /// Returns the payment, and whether this was its first registration.
    pub async fn register(
        &self,
        key: &PaymentKey,
        registration: &Registration,
        author: &Author,
        deadline: Deadline,
    ) -> Result<(PaymentView, bool)> {
        payments::register(self.until(deadline).by(author), key, registration).await
    }

    pub async fn cancel(
        &self,
        key: &PaymentKey,
        request: &CancelRequest,
        deadline: Deadline,
    ) -> Result<CancelOutcome> {
        payments::refund(self.until(deadline).by(&request.author), key, request).await
    }

    /// What [`Self::cancel`] would do. Nothing is stored, and no money moves.
    pub async fn preview_cancel(
        &self,
        key: &PaymentKey,
        request: &CancelRequest,
        deadline: Deadline,
    ) -> Result<PreviewOutcome> {
        payments::preview(self.until(deadline).by(&request.author), key, request).await
    }

    pub async fn cancel_request(
        &self,
        key: &PaymentKey,
        id: &CancelId,
        deadline: Deadline,
    ) -> Result<CancelView> {
        payments::read_cancel(self.until(deadline), key, id).await
    }

    /// Takes back a request that is queued or has failed.
    pub async fn withdraw_cancel(
        &self,
        key: &PaymentKey,
        id: &CancelId,
        settlement: Settlement,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<CancelView> {
        payments::withdraw(self.until(deadline).with_remark(remark), key, id, settlement).await
    }

    /// Settles a request that needs review; the queue behind it then goes on.
    pub async fn settle_review(
        &self,
        key: &PaymentKey,
        id: &CancelId,
        resolution: &Resolution,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<CancelView> {
        payments::settle_review(self.until(deadline).with_remark(remark), key, id, resolution).await
    }

    /// Reads PortOne's books now, and advances what is open.
    pub async fn sync_payment_now(
        &self,
        key: &PaymentKey,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<PaymentView> {
        ingest::operators_sync(self.until(deadline).with_remark(remark), key).await
    }

    /// `Ok` means that its effect, or a due record that will bring it about, is stored.
    pub async fn handle_webhook(&self, webhook: &Webhook, deadline: Deadline) -> Result<()> {
        ingest::webhook(self.until(deadline), webhook).await
    }

    /// For a signed webhook whose body cannot be understood.
    pub async fn report_unreadable_webhook(&self, problem: &str, deadline: Deadline) {
        ingest::unreadable_webhook(self.until(deadline), problem).await;
    }

    pub async fn cancel_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        deadline: Deadline,
    ) -> Result<CancelLimitView> {
        payments::limits::read(self.until(deadline), merchant, currency).await
    }

    pub async fn set_daily_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        daily: i64,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<CancelLimitView> {
        payments::limits::set(
            self.until(deadline).with_remark(remark),
            merchant,
            currency,
            Some(daily),
        )
        .await
    }

    /// Returns the merchant to the stack's default.
    pub async fn remove_daily_limit(
        &self,
        merchant: &MerchantId,
        currency: &Currency,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<CancelLimitView> {
        payments::limits::set(self.until(deadline).with_remark(remark), merchant, currency, None)
            .await
    }
}

/// Plans and subscriptions.
impl Engine {
    /// Returns whether the plan is new.
    pub async fn put_plan(&self, plan: &Plan, deadline: Deadline) -> Result<bool> {
        subscriptions::plans::put(self.until(deadline), plan).await
    }

    pub async fn plan(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        subscriptions::plans::read(self.until(deadline), id).await
    }

    /// A plan that a request's body names.
    pub async fn plan_to_subscribe(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        subscriptions::plans::read_named_in_body(self.until(deadline), id).await
    }

    /// Returns whether the coupon is new.
    pub async fn put_coupon(&self, coupon: &Coupon, deadline: Deadline) -> Result<bool> {
        subscriptions::coupons::put(self.until(deadline), coupon).await
    }

    pub async fn coupon(&self, id: &CouponId, deadline: Deadline) -> Result<CouponView> {
        subscriptions::coupons::read(self.until(deadline), id).await
    }

    /// A coupon that a request's body names, for [`Command::SetCoupon`].
    pub async fn coupon_to_redeem(&self, id: &CouponId, deadline: Deadline) -> Result<Coupon> {
        subscriptions::coupons::read_named_in_body(self.until(deadline), id).await
    }

    pub async fn sign_up(
        &self,
        request: &SignUp,
        plan: &PlanId,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::sign_up(self.until(deadline).by(&request.author), request, plan).await
    }

    pub async fn import_subscription(
        &self,
        request: &Import,
        plan: &PlanId,
        mode: ImportMode,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::import(self.until(deadline).by(&request.sign_up.author), request, plan, mode)
            .await
    }

    pub async fn subscription(
        &self,
        id: &SubscriptionId,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::read(self.until(deadline), id).await
    }

    /// For [`Command::ChangePlan`], get the plan from [`Engine::plan_to_subscribe`].
    pub async fn command(
        &self,
        id: &SubscriptionId,
        command: &Command,
        expected_version: Option<u64>,
        author: &Author,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::command(self.until(deadline).by(author), id, command, expected_version).await
    }

    /// What a change of plan would cost, if the subscription is at the expected version. It stores nothing.
    pub async fn preview_plan_change(
        &self,
        id: &SubscriptionId,
        plan: &PlanId,
        expected_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::preview_plan(self.until(deadline), id, plan, expected_version).await
    }

    /// As [`Engine::preview_plan_change`], for any [`Command::Change`].
    pub async fn preview_change(
        &self,
        id: &SubscriptionId,
        change: &Change,
        expected_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::preview_change(self.until(deadline), id, change, expected_version).await
    }

    /// Reads PortOne's books now, and advances what is open.
    pub async fn sync_subscription_now(
        &self,
        id: &SubscriptionId,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::sync(self.until(deadline).with_remark(remark), id).await
    }
}

/// Lists and reports.
impl Engine {
    /// By when they were paid; until then, by when they failed or were first heard of.
    pub async fn payments(
        &self,
        status: Option<PaymentStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<PaymentSummary>> {
        queries::payments(self.until(deadline), status, range, paging).await
    }

    /// Those that nobody has withdrawn, by when they failed.
    pub async fn failed_cancels(
        &self,
        range: TimeRange,
        merchant: Option<&MerchantId>,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<CancelView>> {
        queries::failed_cancels(self.until(deadline), range, merchant, paging).await
    }

    /// By when they were created.
    pub async fn subscriptions(
        &self,
        status: Option<SubscriptionStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<SubscriptionSummary>> {
        queries::subscriptions(self.until(deadline), status, range, paging).await
    }

    pub async fn periods(
        &self,
        id: &SubscriptionId,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<PeriodView>> {
        queries::periods(self.until(deadline), id, paging).await
    }

    /// By their periods' starts.
    pub async fn invoices(
        &self,
        id: &SubscriptionId,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<InvoiceView>> {
        queries::invoices(self.until(deadline), id, paging).await
    }

    pub async fn upcoming_invoice(
        &self,
        id: &SubscriptionId,
        deadline: Deadline,
    ) -> Result<InvoiceView> {
        queries::upcoming_invoice(self.until(deadline), id).await
    }

    /// By id.
    pub async fn plans(&self, paging: &Paging, deadline: Deadline) -> Result<Page<PlanView>> {
        queries::plans(self.until(deadline), paging).await
    }

    /// By id.
    pub async fn coupons(&self, paging: &Paging, deadline: Deadline) -> Result<Page<CouponView>> {
        queries::coupons(self.until(deadline), paging).await
    }

    /// By when they were opened.
    pub async fn incidents(
        &self,
        status: Option<IncidentStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<IncidentView>> {
        queries::incidents(self.until(deadline), status, range, paging).await
    }

    /// `limit` counts records, and a payment with a queue has a row for each request in it.
    pub async fn work(&self, paging: &Paging, deadline: Deadline) -> Result<Page<WorkItem>> {
        queries::work(self.until(deadline), paging).await
    }

    pub async fn movements(
        &self,
        range: TimeRange,
        merchant: Option<&MerchantId>,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<Movement>> {
        queries::movements(self.until(deadline), range, merchant, paging).await
    }

    /// For today if no date is given.
    pub async fn daily_report(
        &self,
        date: Option<Date>,
        deadline: Deadline,
    ) -> Result<DailyReport> {
        queries::daily_report(self.until(deadline), date).await
    }

    pub async fn daily_totals(&self, range: DateRange, deadline: Deadline) -> Result<DailyTotals> {
        queries::daily_totals(self.until(deadline), range).await
    }

    pub async fn statement(
        &self,
        merchant: &MerchantId,
        range: DateRange,
        deadline: Deadline,
    ) -> Result<Statement> {
        queries::statement(self.until(deadline), merchant, range).await
    }

    /// Those that merchants have of their own.
    pub async fn cancel_limits(
        &self,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<CancelLimitView>> {
        queries::cancel_limits(self.until(deadline), paging).await
    }
}

/// Incidents and background work.
impl Engine {
    pub async fn resolve_incident(
        &self,
        id: &IncidentId,
        note: &str,
        author: &Author,
        deadline: Deadline,
    ) -> Result<IncidentView> {
        incidents::resolve(
            self.until(deadline).with_remark(Remark { note: Some(note), author }),
            id,
        )
        .await
    }

    pub async fn sweep(&self, bus: &dyn EventBus, deadline: Deadline) -> SweepReport {
        self.sweep_as(Worker::ALONE, bus, deadline).await
    }

    /// One worker's part of a sweep.
    pub async fn sweep_as(
        &self,
        worker: Worker,
        bus: &dyn EventBus,
        deadline: Deadline,
    ) -> SweepReport {
        sweeper::sweep(self.until(deadline), worker, bus).await
    }

    /// Delivers the outbox rows that the table's stream names by partition key, and returns how
    /// many went out.
    pub async fn deliver_new(
        &self,
        partitions: Vec<String>,
        bus: &dyn EventBus,
        deadline: Deadline,
    ) -> usize {
        delivery::messages::deliver_new(self.until(deadline), partitions, bus).await
    }

    /// Starts the periodic jobs' clocks, for a stack that sweeps only when asked.
    pub async fn start_jobs(&self, deadline: Deadline) -> Result<()> {
        sweeper::start_jobs(self.until(deadline)).await
    }

    pub async fn health(&self, deadline: Deadline) -> Result<Health> {
        sweeper::health(self.until(deadline)).await
    }
}
