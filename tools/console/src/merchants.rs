//! Merchants: their limits, and each one's month.

use askama::Template;
use axum::{
    extract::Query,
    http::{
        StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use hanbeon_client::{
    Paging, TimeRange, every_page,
    spreadsheet::{self, MOVEMENT_COLUMNS, movement_cells},
};
use hanbeon_contract::responses::Statement;
use hanbeon_domain::{ids::MerchantId, money::Currency};
use jiff::{ToSpan, civil::Date};
use serde::Deserialize;

use crate::{
    clock::Clock,
    context::{PageContext, Rendered, render},
    limits::{self, Gauge},
    links,
    problem::{Problem, Result, bad_address},
    state::State,
    words,
};

const LIMITS_A_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Cursor {
    cursor: Option<String>,
}

#[derive(Template)]
#[template(path = "merchants.html")]
struct MerchantsPage {
    context: PageContext,
    own: Vec<Gauge>,
    next_cursor: Option<String>,
    /// The fullest of those that have no limit of their own.
    others: Result<Vec<Gauge>>,
}

pub async fn list(
    console: State,
    Query(Cursor { cursor }): Query<Cursor>,
    context: PageContext,
) -> Rendered {
    let paging = Paging { limit: Some(LIMITS_A_PAGE), cursor, order: None };
    let won = Currency::krw();
    let (own, mut others) =
        tokio::join!(console.client.limits(paging), limits::fullest(&console, won.as_str()));
    if let Ok(gauges) = &mut others {
        gauges.retain(|gauge| gauge.limit.is_default);
    }
    let page = own?;
    let own = page.items.into_iter().map(Gauge::new).collect();
    render(MerchantsPage { context, own, next_cursor: page.next_cursor, others })
}

#[derive(Deserialize)]
pub struct Choice {
    id: String,
    /// As `2027-03`; this month by default.
    month: Option<String>,
}

impl Choice {
    fn merchant(&self) -> Result<MerchantId> {
        self.id.trim().parse().map_err(|_| Problem::invalid(words::field_advice("merchantId")))
    }

    fn first_day(&self, clock: &Clock) -> Result<Date> {
        let Some(month) = &self.month else { return Ok(clock.now.date().first_of_month()) };
        let day = format!("{month}-01")
            .parse()
            .ok()
            .filter(|day: &Date| (1970..2200).contains(&day.year()));
        day.ok_or_else(|| bad_address(StatusCode::BAD_REQUEST))
    }
}

#[derive(Template)]
#[template(path = "merchant.html")]
struct MerchantPage {
    context: PageContext,
    statement: Statement,
    gauge: Result<Gauge>,
}

impl MerchantPage {
    fn month_link(&self, months_on: i64) -> String {
        let month = (self.statement.from + months_on.months()).strftime("%Y-%m");
        format!("{}&month={month}", links::merchant(&self.statement.merchant_id))
    }

    fn download_link(&self) -> String {
        self.month_link(0).replacen('?', "/movements.csv?", 1)
    }

    fn has_next_month(&self) -> bool {
        self.statement.until <= self.context.clock.now.date()
    }
}

pub async fn show(console: State, Query(choice): Query<Choice>, context: PageContext) -> Rendered {
    let (merchant, from) = (choice.merchant()?, choice.first_day(&context.clock)?);
    let (statement, limit) = tokio::join!(
        console.client.statement(merchant.as_str(), from, from + 1.month()),
        console.client.limit(merchant.as_str(), None),
    );
    let gauge = limit.map(Gauge::new).map_err(Problem::from);
    render(MerchantPage { context, statement: statement?, gauge })
}

/// The file that `hanbeon export --merchant` writes.
pub async fn download(console: State, Query(choice): Query<Choice>) -> Result<Response> {
    let clock = console.clock().await?;
    let (merchant, from) = (choice.merchant()?, choice.first_day(&clock)?);
    let zone = clock.now.time_zone();
    let start_of = |day: Date| {
        day.to_zoned(zone.clone()).map(|it| Some(it.timestamp())).map_err(|_| Problem::unexpected())
    };
    let range = TimeRange { from: start_of(from)?, until: start_of(from + 1.month())? };
    let movements =
        every_page(|paging| console.client.movements(Some(merchant.as_str()), range, paging))
            .await?;

    let (mut file, rows) = (Vec::new(), movements.iter().map(|it| movement_cells(it, zone)));
    spreadsheet::write(&mut file, MOVEMENT_COLUMNS, rows).map_err(|_| Problem::unexpected())?;
    let name =
        format!("attachment; filename=\"hanbeon-{merchant}-{}.csv\"", from.strftime("%Y-%m"));
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &name)], file)
        .into_response())
}
