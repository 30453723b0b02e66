//! The operators' API.

use hanbeon_contract::responses::{
    CancelLimitView, CancelView, DailyReport, DailyTotals, FullestLimits, Health, IncidentView,
    Movement, Page, PaymentSummary, PaymentView, SearchResults, Statement, SubscriptionReport,
    SubscriptionSummary, SubscriptionView, WebhookReport, WorkItem,
};
use hanbeon_domain::{
    incident::IncidentStatus,
    payment::{CancelStatus, PaymentStatus},
    subscription::SubscriptionStatus,
};
use jiff::civil::Date;
use reqwest::{Method, RequestBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Client, WithRemark, payment_request};
use crate::{
    error::Result,
    exchange::ApiResponse,
    requests::{Paging, Remark, TimeRange, Verdict},
};

#[derive(Serialize)]
struct ByStatus<S> {
    status: Option<S>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ByMerchant<'a> {
    merchant_id: Option<&'a str>,
}

impl Client {
    pub async fn health(&self) -> Result<Health> {
        self.record(self.operator.request(Method::GET, &["v1", "health"])?).await
    }

    pub async fn payments(
        &self,
        status: Option<PaymentStatus>,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<PaymentSummary>> {
        self.list("payments", ByStatus { status }, range, paging).await
    }

    pub async fn subscriptions(
        &self,
        status: Option<SubscriptionStatus>,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<SubscriptionSummary>> {
        self.list("subscriptions", ByStatus { status }, range, paging).await
    }

    pub async fn incidents(
        &self,
        status: Option<IncidentStatus>,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<IncidentView>> {
        self.list("incidents", ByStatus { status }, range, paging).await
    }

    pub async fn movements(
        &self,
        merchant: Option<&str>,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<Movement>> {
        self.list("movements", ByMerchant { merchant_id: merchant }, range, paging).await
    }

    /// Of every payment, less those that were withdrawn.
    pub async fn failed_refunds(
        &self,
        merchant: Option<&str>,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<CancelView>> {
        let request = self.operator.request(Method::GET, &["v1", "cancels"])?;
        let request = request.query(&ByStatus { status: Some(CancelStatus::Failed) });
        let request = request.query(&ByMerchant { merchant_id: merchant });
        self.record(request.query(&range).query(&paging)).await
    }

    pub async fn work(&self, paging: Paging) -> Result<Page<WorkItem>> {
        self.record(self.operator.request(Method::GET, &["v1", "work"])?.query(&paging)).await
    }

    /// For today if no date is given.
    pub async fn daily_report(&self, date: Option<Date>) -> Result<DailyReport> {
        let request = self.operator.request(Method::GET, &["v1", "reports", "daily"])?;
        self.record(request.query(&[("date", date)])).await
    }

    /// Of each day from `from` up to, but not including, `until`.
    pub async fn daily_totals(&self, from: Date, until: Date) -> Result<DailyTotals> {
        let request = self.operator.request(Method::GET, &["v1", "reports", "days"])?;
        self.record(request.query(&[("from", from), ("until", until)])).await
    }

    /// From `from` up to, but not including, `until`.
    pub async fn statement(&self, merchant: &str, from: Date, until: Date) -> Result<Statement> {
        let path = ["v1", "merchants", merchant, "statement"];
        let request = self.operator.request(Method::GET, &path)?;
        self.record(request.query(&[("from", from), ("until", until)])).await
    }

    /// For the month that holds this day, or for the present one.
    pub async fn subscription_report(&self, month: Option<Date>) -> Result<SubscriptionReport> {
        let request = self.operator.request(Method::GET, &["v1", "reports", "subscriptions"])?;
        let month = month.map(|day| day.strftime("%Y-%m").to_string());
        self.record(request.query(&[("month", month)])).await
    }

    pub async fn search(&self, text: &str) -> Result<SearchResults> {
        Ok(self.post_as_operator(&["v1", "search"], &json!({"text": text})).await?.record)
    }

    /// Those that are set, by merchant.
    pub async fn limits(&self, paging: Paging) -> Result<Page<CancelLimitView>> {
        let request = self.operator.request(Method::GET, &["v1", "cancel-limits"])?;
        self.record(request.query(&paging)).await
    }

    /// The few that are nearest to being reached today, the stack's default included.
    pub async fn fullest_limits(&self, currency: &str) -> Result<FullestLimits> {
        let request = self.operator.request(Method::GET, &["v1", "cancel-limits", "fullest"])?;
        self.record(request.query(&[("currency", currency)])).await
    }

    pub async fn limit(&self, merchant: &str, currency: Option<&str>) -> Result<CancelLimitView> {
        let request = self.limit_request(Method::GET, merchant)?;
        self.record(request.query(&[("currency", currency)])).await
    }

    pub async fn set_limit(
        &self,
        merchant: &str,
        currency: Option<&str>,
        daily_limit: i64,
        remark: &Remark,
    ) -> Result<CancelLimitView> {
        let body = json!({"dailyLimit": daily_limit, "currency": currency});
        let request = self.limit_request(Method::PUT, merchant)?;
        self.record(request.json(&WithRemark { body, remark })).await
    }

    /// Returns the merchant to the stack's default.
    pub async fn remove_limit(
        &self,
        merchant: &str,
        currency: Option<&str>,
        remark: &Remark,
    ) -> Result<CancelLimitView> {
        let request = self.limit_request(Method::DELETE, merchant)?;
        self.record(request.query(&[("currency", currency)]).json(remark)).await
    }

    pub async fn resolve_incident(&self, id: &str, remark: &Remark) -> Result<IncidentView> {
        Ok(self.post_as_operator(&["v1", "incidents", id, "resolve"], remark).await?.record)
    }

    pub async fn redeliver_events(&self, actor: Option<&str>) -> Result<WebhookReport> {
        let body = json!({ "actor": actor });
        Ok(self.post_as_operator(&["v1", "events", "redeliver"], &body).await?.record)
    }

    pub async fn resolve_refund(
        &self,
        key: &str,
        cancel_request: &str,
        verdict: &Verdict,
        remark: &Remark,
    ) -> Result<CancelView> {
        let rest = ["cancels", cancel_request, "resolve"];
        let request = payment_request(&self.operator, Method::POST, key, &rest)?;
        self.record(request.json(&WithRemark { body: verdict, remark })).await
    }

    pub async fn sync_payment(&self, key: &str, remark: &Remark) -> Result<PaymentView> {
        self.record(payment_request(&self.operator, Method::POST, key, &["sync"])?.json(remark))
            .await
    }

    pub async fn sync_subscription(
        &self,
        id: &str,
        remark: &Remark,
    ) -> Result<ApiResponse<SubscriptionView>> {
        self.post_as_operator(&["v1", "subscriptions", id, "sync"], remark).await
    }

    async fn list<T: DeserializeOwned>(
        &self,
        name: &str,
        filter: impl Serialize,
        range: TimeRange,
        paging: Paging,
    ) -> Result<Page<T>> {
        let request = self.operator.request(Method::GET, &["v1", name])?;
        self.record(request.query(&filter).query(&range).query(&paging)).await
    }

    async fn post_as_operator<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<ApiResponse<T>> {
        self.send(self.operator.request(Method::POST, path)?.json(body)).await
    }

    fn limit_request(&self, method: Method, merchant: &str) -> Result<RequestBuilder> {
        self.operator.request(method, &["v1", "merchants", merchant, "cancel-limit"])
    }
}
