//! Lists and reports.

use hanbeon_contract::responses::{
    CancelLimitView, CancelView, CouponView, DailyReport, DailyTotals, FullestLimits, IncidentView,
    InvoiceView, Movement, Page, PaymentSummary, PeriodView, PlanView, SearchResults, Statement,
    SubscriptionReport, SubscriptionSummary, WorkItem,
};
use hanbeon_domain::{
    ids::{MerchantId, SubscriptionId},
    incident::IncidentStatus,
    money::Currency,
    payment::PaymentStatus,
    subscription::SubscriptionStatus,
};
use jiff::{Timestamp, civil::Date};

use super::Engine;
use crate::{
    error::Result,
    invocation::Deadline,
    queries::{self, DateRange, Paging, TimeRange},
};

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

    /// When the earliest timer is due, for a clock that skips the time between.
    pub async fn next_timer(&self, deadline: Deadline) -> Result<Option<Timestamp>> {
        queries::next_timer(self.until(deadline)).await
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

    /// For the month that holds this day, or for the present one.
    pub async fn subscription_report(
        &self,
        month: Option<Date>,
        deadline: Deadline,
    ) -> Result<SubscriptionReport> {
        queries::subscription_report(self.until(deadline), month).await
    }

    /// By when they were created.
    pub async fn customer_subscriptions(
        &self,
        customer: &str,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<SubscriptionSummary>> {
        queries::customer_subscriptions(self.until(deadline), customer, paging).await
    }

    pub async fn customer_payments(
        &self,
        customer: &str,
        deadline: Deadline,
    ) -> Result<SearchResults> {
        queries::customer_payments(self.until(deadline), customer).await
    }

    pub async fn search(&self, text: &str, deadline: Deadline) -> Result<SearchResults> {
        queries::search(self.until(deadline), text).await
    }

    /// Those that merchants have of their own.
    pub async fn cancel_limits(
        &self,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<CancelLimitView>> {
        queries::cancel_limits(self.until(deadline), paging).await
    }

    pub async fn fullest_limits(
        &self,
        currency: &Currency,
        deadline: Deadline,
    ) -> Result<FullestLimits> {
        queries::fullest_limits(self.until(deadline), currency).await
    }
}
