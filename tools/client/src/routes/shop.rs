//! The shop's API.

use hanbeon_contract::responses::{
    CancelAnswer, CancelView, CouponView, InvoiceView, Page, PaymentView, PeriodView, PlanView,
    SearchResults, SubscriptionSummary, SubscriptionView,
};
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde_json::json;

use super::{Client, WithRemark, payment_request};
use crate::{
    endpoint::encode_segment,
    error::Result,
    exchange::ApiResponse,
    requests::{Adoption, Credit, Extra, Paging, Refund, Remark, Terms, Withdrawal},
};

#[derive(Serialize)]
struct WithTerms<'a> {
    #[serde(flatten)]
    adoption: &'a Adoption,
    #[serde(flatten)]
    terms: &'a Terms,
}

impl Client {
    pub async fn payment(&self, key: &str) -> Result<PaymentView> {
        self.record(payment_request(&self.shop, Method::GET, key, &[])?).await
    }

    /// A refund that FAILED is a [`crate::Problem`] with the record under `cancel`.
    pub async fn refund(&self, key: &str, refund: &Refund) -> Result<ApiResponse<CancelView>> {
        self.send(self.refund_request(key, refund)?.json(&refund.body())).await
    }

    /// What [`Self::refund`] would do, or its record if it has been made. Nothing is stored.
    pub async fn preview_refund(&self, key: &str, refund: &Refund) -> Result<CancelAnswer> {
        let mut body = refund.body();
        body["preview"] = true.into();
        self.record(self.refund_request(key, refund)?.json(&body)).await
    }

    fn refund_request(&self, key: &str, refund: &Refund) -> Result<RequestBuilder> {
        let request = payment_request(&self.shop, Method::POST, key, &["cancels"])?;
        Ok(refund.idempotency_key.iter().fold(request, |it, key| it.header("idempotency-key", key)))
    }

    /// Also one that its payment no longer lists.
    pub async fn cancel_request(&self, key: &str, id: &str) -> Result<CancelView> {
        self.record(payment_request(&self.shop, Method::GET, key, &["cancels", id])?).await
    }

    /// Gives up a refund that is queued and was never sent, or that has failed.
    pub async fn withdraw(
        &self,
        key: &str,
        cancel_request: &str,
        withdrawal: Withdrawal,
        remark: &Remark,
    ) -> Result<CancelView> {
        let rest = ["cancels", cancel_request, "withdraw"];
        let request = payment_request(&self.shop, Method::POST, key, &rest)?;
        let body = json!({"settledElsewhere": withdrawal == Withdrawal::SettledElsewhere});
        self.record(request.json(&WithRemark { body, remark })).await
    }

    pub async fn plan(&self, id: &str) -> Result<PlanView> {
        self.record(self.shop.request(Method::GET, &["v1", "plans", id])?).await
    }

    pub async fn plans(&self, paging: Paging) -> Result<Page<PlanView>> {
        self.record(self.shop.request(Method::GET, &["v1", "plans"])?.query(&paging)).await
    }

    pub async fn coupon(&self, id: &str) -> Result<CouponView> {
        self.record(self.shop.request(Method::GET, &["v1", "coupons", id])?).await
    }

    pub async fn coupons(&self, paging: Paging) -> Result<Page<CouponView>> {
        self.record(self.shop.request(Method::GET, &["v1", "coupons"])?.query(&paging)).await
    }

    pub async fn subscription(&self, id: &str) -> Result<SubscriptionView> {
        self.record(self.shop.request(Method::GET, &["v1", "subscriptions", id])?).await
    }

    pub async fn customer_subscriptions(
        &self,
        customer: &str,
        paging: Paging,
    ) -> Result<Page<SubscriptionSummary>> {
        self.record(self.customer_request(customer, "/subscriptions")?.query(&paging)).await
    }

    /// A subscriber's latest, the newest first.
    pub async fn customer_payments(&self, customer: &str) -> Result<SearchResults> {
        self.record(self.customer_request(customer, "/payments")?).await
    }

    fn customer_request(&self, customer: &str, rest: &str) -> Result<RequestBuilder> {
        encode_segment(customer)?;
        let path = hanbeon_contract::paths::customer(customer, rest);
        Ok(self.shop.request_encoded(Method::GET, &path))
    }

    pub async fn periods(&self, id: &str, paging: Paging) -> Result<Page<PeriodView>> {
        let request = self.shop.request(Method::GET, &["v1", "subscriptions", id, "periods"])?;
        self.record(request.query(&paging)).await
    }

    pub async fn invoices(&self, id: &str, paging: Paging) -> Result<Page<InvoiceView>> {
        let request = self.shop.request(Method::GET, &["v1", "subscriptions", id, "invoices"])?;
        self.record(request.query(&paging)).await
    }

    /// The next renewal as it stands, or `None` if none is coming.
    pub async fn upcoming_invoice(&self, id: &str) -> Result<Option<InvoiceView>> {
        let path = ["v1", "subscriptions", id, "invoices", "upcoming"];
        match self.record(self.shop.request(Method::GET, &path)?).await {
            Err(error) if error.problem().is_some_and(|it| it.code == "INVOICE_NOT_FOUND") => {
                Ok(None)
            }
            invoice => invoice.map(Some),
        }
    }

    /// It counts from the next period.
    pub async fn set_coupon(
        &self,
        id: &str,
        coupon: &str,
        actor: Option<&str>,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let request = self.shop.request(Method::PUT, &["v1", "subscriptions", id, "coupon"])?;
        self.send(request.json(&json!({"couponId": coupon, "actor": actor}))).await
    }

    pub async fn remove_coupon(
        &self,
        id: &str,
        actor: Option<&str>,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let request = self.shop.request(Method::DELETE, &["v1", "subscriptions", id, "coupon"])?;
        self.send(request.json(&json!({"actor": actor}))).await
    }

    pub async fn grant_credit(
        &self,
        id: &str,
        credit: &Credit,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let request = self.shop.request(Method::POST, &["v1", "subscriptions", id, "credits"])?;
        self.send(request.header("idempotency-key", &credit.idempotency_key).json(credit)).await
    }

    pub async fn add_extra(
        &self,
        id: &str,
        extra: &Extra,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let request = self.shop.request(Method::POST, &["v1", "subscriptions", id, "extras"])?;
        self.send(request.header("idempotency-key", &extra.idempotency_key).json(extra)).await
    }

    pub async fn import(
        &self,
        id: &str,
        adoption: &Adoption,
    ) -> Result<ApiResponse<SubscriptionView>> {
        self.import_with_terms(id, adoption, &Terms::default()).await
    }

    pub async fn import_with_terms(
        &self,
        id: &str,
        adoption: &Adoption,
        terms: &Terms,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let request = self.shop.request(Method::POST, &["v1", "subscriptions", id, "import"])?;
        self.send(request.json(&WithTerms { adoption, terms })).await
    }
}
