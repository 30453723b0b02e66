//! How much of their daily refund limit merchants have used, and changing one.

use axum::response::Redirect;
use hanbeon_contract::responses::CancelLimitView;
use hanbeon_domain::{ids::MerchantId, money::Currency};

use crate::{
    form::Submission, money::DisplayAmount, outcome::Outcome, problem::Result, state::Console,
};

const NEARLY_USED_PERCENT: i64 = 80;

pub struct Gauge {
    pub limit: CancelLimitView,
    pub percent: Option<i64>,
}

impl Gauge {
    pub fn new(limit: CancelLimitView) -> Self {
        let used = limit.used;
        let percent =
            limit.daily_limit.map(|daily| if used < daily { used * 100 / daily } else { 100 });
        Self { limit, percent }
    }

    pub fn is_reached(&self) -> bool {
        self.percent == Some(100)
    }

    pub fn tone(&self) -> &'static str {
        match self.percent {
            Some(100) => "bad",
            Some(NEARLY_USED_PERCENT..) => "warn",
            _ => "info",
        }
    }

    /// Why it was last set. The history writes that entry as `amount: note`.
    pub fn note(&self) -> Option<&str> {
        Some(self.limit.history.last()?.detail.as_ref()?.split_once(": ")?.1)
    }
}

pub async fn fullest(console: &Console, currency: &str) -> Result<Vec<Gauge>> {
    Ok(console.client.fullest_limits(currency).await?.items.into_iter().map(Gauge::new).collect())
}

pub async fn set(form: Submission) -> Redirect {
    form.perform(async {
        let (merchant, currency) = chosen_limit(&form)?;
        let amount = form.fields.required_amount("dailyLimit", &currency)?;
        let remark = form.remark()?;
        Ok(state(
            &form.console.client.set_limit(&merchant, Some(&currency), amount, &remark).await?,
        ))
    })
    .await
}

pub async fn remove(form: Submission) -> Redirect {
    form.perform(async {
        let ((merchant, currency), remark) = (chosen_limit(&form)?, form.remark()?);
        Ok(state(&form.console.client.remove_limit(&merchant, Some(&currency), &remark).await?))
    })
    .await
}

fn chosen_limit(form: &Submission) -> Result<(String, String)> {
    let merchant: MerchantId = form.fields.parsed("merchantId")?;
    let currency: Currency = form.fields.parsed("currency")?;
    Ok((merchant.to_string(), currency.to_string()))
}

fn state(limit: &CancelLimitView) -> Outcome {
    let (merchant, used) = (&limit.merchant_id, DisplayAmount::new(limit.used, &limit.currency));
    let Some(daily) = limit.daily_limit else {
        return Outcome::good(t!(
            "Merchant {merchant} now has no limit, and has refunded {used} today.",
            "{merchant} 판매자는 이제 환불 한도가 없습니다. 오늘 사용액은 {used}입니다."
        ));
    };
    let whose = if limit.is_default {
        t!(", the stack's default", "(기본 한도)")
    } else {
        String::new()
    };
    let amount = DisplayAmount::new(daily, &limit.currency);
    let state = Outcome::good(t!(
        "Merchant {merchant} can now refund {amount} a day{whose}, and has used {used} today.",
        "{merchant} 판매자의 일일 환불 한도는 이제 {amount}{whose}이며, 오늘 사용액은 {used}입니다."
    ));
    match limit.used < daily {
        true => state,
        false => state.and(Outcome::warn(t!(
            "That leaves no room, so its refunds fail for the rest of today.",
            "남은 한도가 없어 오늘은 이 판매자의 환불이 실패합니다."
        ))),
    }
}
