use hanbeon_domain::{calendar::Period, ids::MerchantId, money::Currency, refusal::Refusal};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{TextLine, Time, YEARS, known_currency};
use crate::paths::KEY_IN_QUERY;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
    /// `ASC` for the oldest first, or `DESC`.
    #[param(default = "ASC")]
    order: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RangeQuery {
    /// An RFC 3339 time, or a date in the billing time zone.
    from: Option<String>,
    /// As `from`, and not included: January is `from=2027-01-01&until=2027-02-01`.
    until: Option<String>,
}

/// For a list of records that have a status of the kind `S`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListQuery<S> {
    pub status: Option<S>,
    #[serde(flatten)]
    pub range: RangeQuery,
    #[serde(flatten)]
    pub page: PageQuery,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MovementQuery {
    pub merchant_id: Option<MerchantId>,
    #[serde(flatten)]
    pub range: RangeQuery,
    #[serde(flatten)]
    pub page: PageQuery,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CancelsQuery {
    pub status: ListedCancelStatus,
    pub merchant_id: Option<MerchantId>,
    #[serde(flatten)]
    pub range: RangeQuery,
    #[serde(flatten)]
    pub page: PageQuery,
}

/// Pending requests are in the list of work, and completed ones among the movements.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ListedCancelStatus {
    Failed,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CurrencyQuery {
    /// Each currency has a limit of its own.
    #[param(value_type = Option<String>, default = "KRW")]
    #[serde(default, deserialize_with = "known_currency")]
    pub currency: Option<Currency>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DayQuery {
    /// In the billing time zone; today if absent.
    #[param(value_type = Option<String>, format = Date)]
    date: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DaysQuery {
    /// The first day, in the billing time zone.
    #[param(format = Date)]
    from: String,
    /// Not included, and at most 366 days later: January is `from=2027-01-01&until=2027-02-01`.
    #[param(format = Date)]
    until: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MonthQuery {
    /// Such as `2027-03`, in the billing time zone; the present one if absent.
    month: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CustomerQuery {
    /// With `-` in the path. Any id that needs percent-encoding must be given this way.
    customer_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomerListQuery {
    #[serde(flatten)]
    pub customer: CustomerQuery,
    #[serde(flatten)]
    pub page: PageQuery,
}

impl MonthQuery {
    /// Its first day.
    pub fn month(&self) -> Result<Option<Date>, Refusal> {
        let problem = "must be a month from 1970 to 2200, such as 2027-03";
        let read = |text| {
            plain_date(&format!("{text}-01")).ok_or_else(|| Refusal::invalid("month", problem))
        };
        self.month.as_deref().map(read).transpose()
    }
}

impl CustomerQuery {
    /// As a sign-up stores it.
    pub fn id(self, in_path: String) -> Result<String, Refusal> {
        let invalid = |problem: &str| Refusal::invalid("customerId", problem);
        if self.customer_id.is_some() && in_path != KEY_IN_QUERY {
            return Err(invalid("goes in the query only when the path has - in its place"));
        }
        let id = TextLine::try_from(self.customer_id.unwrap_or(in_path));
        id.map(|line| line.0).map_err(|problem| invalid(&problem))
    }
}

impl PageQuery {
    pub fn limit(&self) -> Result<usize, Refusal> {
        let Some(text) = &self.limit else { return Ok(DEFAULT_LIMIT) };
        text.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit)).ok_or_else(|| {
            Refusal::invalid("limit", format!("must be an integer from 1 to {MAX_LIMIT}"))
        })
    }

    pub fn newest_first(&self) -> Result<bool, Refusal> {
        match self.order.as_deref().map(str::to_ascii_uppercase).as_deref() {
            None | Some("ASC") => Ok(false),
            Some("DESC") => Ok(true),
            Some(_) => Err(Refusal::invalid("order", "must be one of ASC, DESC")),
        }
    }
}

impl RangeQuery {
    /// `from` and `until`.
    pub fn bounds(&self, zone: &TimeZone) -> Result<[Option<Timestamp>; 2], Refusal> {
        let read = |field, text: &Option<String>| {
            let problem = "must be a date or an RFC 3339 time, from 1970 to 2200";
            let read = |text| bound(text, zone).ok_or_else(|| Refusal::invalid(field, problem));
            text.as_deref().map(read).transpose()
        };
        match [read("from", &self.from)?, read("until", &self.until)?] {
            [Some(from), Some(until)] if from > until => {
                Err(Refusal::invalid("from", "must not be after until"))
            }
            bounds => Ok(bounds),
        }
    }
}

impl DayQuery {
    pub fn date(&self) -> Result<Option<Date>, Refusal> {
        self.date.as_deref().map(|text| date_in("date", text)).transpose()
    }
}

impl DaysQuery {
    /// `from` and `until`.
    pub fn bounds(&self) -> Result<[Date; 2], Refusal> {
        Ok([date_in("from", &self.from)?, date_in("until", &self.until)?])
    }
}

fn date_in(field: &str, text: &str) -> Result<Date, Refusal> {
    let problem = "must be a date from 1970 to 2200, such as 2027-01-31";
    plain_date(text).ok_or_else(|| Refusal::invalid(field, problem))
}

/// `str::parse` would take a time as well, and drop all but its date.
fn plain_date(text: &str) -> Option<Date> {
    Date::strptime("%Y-%m-%d", text).ok().filter(|date| YEARS.contains(&date.year()))
}

fn bound(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if let Some(date) = plain_date(text) {
        return Period::of_day(date, zone).map(|day| day.start.max(Timestamp::UNIX_EPOCH));
    }
    // The `+` of an offset arrives as a space unless the caller escaped it.
    let mended = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let mut spellings = [text.to_owned()].into_iter().chain(mended);
    spellings.find_map(|text| Time::try_from(text).ok()).map(|time| time.0)
}
