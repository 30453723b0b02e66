//! The payment, or the failed request, that a refund form is for.

use hanbeon_client::Refund;
use hanbeon_contract::responses::{
    CancelPreview, CancelView, ItemView, MerchantBalance, PaymentView,
};
use hanbeon_domain::{money::Currency, payment::CancelStatus};
use serde::Deserialize;

use super::request;
use crate::{
    drafts::FormKey,
    fields::Fields,
    links, order,
    problem::{Problem, Result, if_found},
    state::Console,
};

#[derive(Deserialize)]
pub struct Address {
    pub key: String,
    /// The id of the failed request, if this is its retry.
    pub retried: Option<String>,
    pub form: FormKey,
}

impl Address {
    pub fn link(&self) -> String {
        match &self.retried {
            Some(id) => format!("{}/retry/{}", links::cancel(&self.key, id), self.form.as_str()),
            None => format!("{}/refund/{}", links::payment(&self.key), self.form.as_str()),
        }
    }
}

pub struct Subject {
    pub address: Address,
    /// `None` if only PortOne knows it. The refund then records it.
    pub payment: Option<PaymentView>,
    pub retried: Option<CancelView>,
}

impl Subject {
    pub async fn read(console: &Console, address: Address) -> Result<Self> {
        let payment = if_found(console.client.payment(&address.key).await)?;
        let retried = match &address.retried {
            Some(id) => Some(console.client.cancel_request(&address.key, id).await?),
            None => None,
        };
        Ok(Self { address, payment, retried })
    }

    /// The refund that this form has made, or that the failed request has become.
    pub fn made(&self) -> Option<&CancelView> {
        let key = Some(self.address.form.idempotency_key());
        let mut cancels = self.payment.iter().flat_map(|payment| &payment.cancels);
        match &self.retried {
            Some(retried) => Some(retried).filter(|it| it.sent_as.is_none()),
            None => {
                cancels.rfind(|it| it.idempotency_key == key && it.status != CancelStatus::Failed)
            }
        }
    }

    pub fn currency(&self) -> String {
        self.payment.as_ref().map_or(Currency::krw().to_string(), |it| it.summary.currency.clone())
    }

    pub fn items(&self) -> &[ItemView] {
        self.payment.as_ref().map_or(&[], |payment| &payment.items)
    }

    pub fn merchants(&self) -> &[MerchantBalance] {
        self.payment.as_ref().map_or(&[], |payment| &payment.merchants)
    }

    /// What an amount can come off: each one's value in the form, and its name.
    pub fn bearers(&self) -> Vec<(String, String)> {
        let ids = self.items().iter().map(|item| &item.payment_item_id);
        let lines = ids.map(|id| (format!("line:{id}"), order::item_name(self.items(), id)));
        let sellers =
            self.merchants().iter().filter(|_| self.has_sellers()).map(|it| &it.merchant_id);
        lines
            .chain(sellers.map(|id| (format!("merchant:{id}"), t!("Merchant {id}", "판매자 {id}"))))
            .collect()
    }

    pub fn may_have_tax_free(&self) -> bool {
        self.payment.as_ref().is_none_or(|payment| payment.summary.tax_free_amount > 0)
    }

    pub fn has_sellers(&self) -> bool {
        self.payment.as_ref().is_some_and(order::has_sellers)
    }

    pub fn has_kept_deductions(&self) -> bool {
        let mut cancels = self.payment.iter().flat_map(|payment| &payment.cancels);
        cancels.any(|it| it.deduction_amount > 0 && it.status != CancelStatus::Failed)
    }

    pub fn request(&self, console: &Console, fields: &Fields) -> Result<Refund> {
        let refund = match &self.retried {
            Some(failed) => request::retry(fields, failed)?,
            None => request::new(fields, &self.address.form, &self.currency())?,
        };
        Ok(Refund { actor: console.actor(), ..refund })
    }

    /// Amounts were read as won, before anything was known of the payment.
    pub fn require_typed_currency(&self, refund: &Refund, preview: &CancelPreview) -> Result<()> {
        if preview.currency == self.currency()
            || refund.amount.is_none() && refund.deduction.is_none()
        {
            return Ok(());
        }
        let currency = &preview.currency;
        Err(Problem::invalid(t!(
            "This payment is in {currency}. To refund a part of it, have an operator look it up at PortOne first.",
            "{currency} 결제입니다. 일부만 환불하려면 먼저 운영 담당자에게 포트원 조회를 요청해 주세요."
        )))
    }
}
