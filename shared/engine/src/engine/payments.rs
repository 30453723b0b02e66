//! Payments and refunds.

use hanbeon_contract::responses::{CancelLimitView, CancelView, PaymentView};
use hanbeon_domain::{
    history::{Author, Remark},
    ids::{CancelId, MerchantId, PaymentKey},
    money::Currency,
    payment::{CancelRequest, Registration, Resolution, Settlement},
};

use super::Engine;
use crate::{
    error::Result,
    ingest::{self, Webhook},
    invocation::Deadline,
    payments::{self, CancelOutcome, PreviewOutcome},
};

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
