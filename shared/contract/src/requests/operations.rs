use hanbeon_domain::{ids::CancellationId, money::Currency, payment::Resolution, refusal::Refusal};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Amount, Label, Text, known_currency};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LimitBody {
    /// 0 stops every refund.
    pub daily_limit: Amount,
    #[schema(value_type = Option<String>, default = "KRW")]
    #[serde(default, deserialize_with = "known_currency")]
    pub currency: Option<Currency>,
    pub note: Option<Text>,
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveLimitBody {
    #[schema(value_type = Option<String>, default = "KRW")]
    #[serde(default, deserialize_with = "known_currency")]
    pub currency: Option<Currency>,
    pub note: Option<Text>,
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchBody {
    pub text: Text,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncBody {
    pub note: Option<Text>,
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RedeliverBody {
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveIncidentBody {
    pub note: Text,
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResolveCancelBody {
    outcome: ReviewOutcome,
    /// With `COMPLETED`: the cancellation at PortOne that is this refund.
    #[schema(value_type = Option<String>)]
    cancellation_id: Option<CancellationId>,
    pub note: Text,
    pub actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReviewOutcome {
    Completed,
    Failed,
}

impl ResolveCancelBody {
    pub fn resolution(&self) -> Result<Resolution, Refusal> {
        let problem = match (&self.outcome, &self.cancellation_id) {
            (ReviewOutcome::Completed, Some(id)) => return Ok(Resolution::Completed(id.clone())),
            (ReviewOutcome::Failed, None) => return Ok(Resolution::Failed),
            (ReviewOutcome::Completed, None) => "is required with the outcome COMPLETED",
            (ReviewOutcome::Failed, Some(_)) => "goes only with the outcome COMPLETED",
        };
        Err(Refusal::invalid("cancellationId", problem))
    }
}
