//! The first page. Each panel is read by itself, so one that fails leaves the others in view.

use askama::Template;
use axum::extract::Query;
use hanbeon_client::{Paging, TimeRange};
use hanbeon_contract::responses::{
    CurrencyTotals, IncidentView, Movement, MrrTotals, Page, WorkItem,
};
use hanbeon_domain::{
    incident::{IncidentStatus, Severity},
    money::Currency,
};
use jiff::{SignedDuration, Zoned};
use serde::Deserialize;

use crate::{
    chart::Chart,
    context::{PageContext, Rendered, render},
    incidents,
    limits::{self, Gauge},
    problem::{Problem, Result},
    reports,
    state::{Console, State},
};

const ROWS: usize = 6;
/// The sweeper runs every minute.
const SWEEP_LATE_AFTER: SignedDuration = SignedDuration::from_mins(5);
/// Each costs a read of the table.
const INCIDENTS_READ: usize = 20;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    context: PageContext,
    currency: String,
    currencies: Vec<String>,
    chart: Result<Chart>,
    mrr: Option<MrrTotals>,
    movements: Result<Vec<Movement>>,
    limits: Result<Vec<Gauge>>,
    incidents: Result<Page<IncidentView>>,
    work: Result<Page<WorkItem>>,
}

#[derive(Deserialize)]
pub struct Choice {
    currency: Option<Currency>,
}

pub async fn show(console: State, Query(choice): Query<Choice>, context: PageContext) -> Rendered {
    let now = &context.clock.now;
    let by_currency = async {
        let reports = reports::recent(&console, now).await;
        let currencies = reports::currencies(reports.as_deref().unwrap_or_default());
        let busiest = || currencies.first()?.parse().ok();
        let currency = choice.currency.or_else(busiest).unwrap_or_else(Currency::krw);
        let limits = limits::fullest(&console, currency.as_str()).await;
        (
            reports.map(|reports| Chart::new(&reports, &currency)),
            currency.to_string(),
            currencies,
            limits,
        )
    };
    let ((chart, currency, mut currencies, limits), revenue, movements, incidents, work) = tokio::join!(
        by_currency,
        console.client.subscription_report(None),
        movements_of(&console, now),
        incidents::latest(&console, IncidentStatus::Open, INCIDENTS_READ),
        console.client.work(Paging { limit: Some(ROWS), ..Paging::default() }),
    );
    let revenue = revenue.ok().map(|report| report.currencies);
    // A yearly plan's currency may have had no charge in the days shown.
    for totals in revenue.iter().flatten() {
        if !currencies.contains(&totals.currency) {
            currencies.push(totals.currency.clone());
        }
    }
    let mrr =
        revenue.map(|all| all.into_iter().find(|it| it.currency == currency).unwrap_or_default());
    let work = work.map_err(Problem::from);
    render(Overview {
        context,
        currency,
        currencies,
        chart,
        mrr,
        movements,
        limits,
        incidents,
        work,
    })
}

async fn movements_of(console: &Console, day: &Zoned) -> Result<Vec<Movement>> {
    let range = TimeRange { from: day.start_of_day().ok().map(Into::into), until: None };
    Ok(console.client.movements(None, range, Paging::newest(ROWS)).await?.items)
}

impl Overview {
    fn first<'a, T>(&self, rows: &'a [T]) -> &'a [T] {
        &rows[..rows.len().min(ROWS)]
    }

    fn today(&self) -> Option<&CurrencyTotals> {
        Some(&self.chart.as_ref().ok()?.columns.last()?.totals)
    }

    fn critical_incidents(&self) -> usize {
        let open = self.incidents.iter().flat_map(|page| &page.items);
        open.filter(|incident| incident.severity == Severity::Critical).count()
    }

    fn is_sweeper_late(&self) -> bool {
        let health = &self.context.health;
        health.last_sweep_at.is_none_or(|at| health.now > at + SWEEP_LATE_AFTER)
    }
}
