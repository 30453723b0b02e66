//! The first page. Each panel is read by itself, so one that fails leaves the others in view.

use askama::Template;
use axum::extract::Query;
use hanbeon_client::{Paging, TimeRange};
use hanbeon_contract::responses::{CurrencyTotals, IncidentView, Movement, Page, WorkItem};
use hanbeon_domain::{incident::Severity, money::Currency};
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
/// The latest of today's movements, in which its merchants are found.
const MOVEMENTS_READ: usize = 200;
/// Each costs a read of the table.
const INCIDENTS_READ: usize = 50;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    context: PageContext,
    currency: String,
    currencies: Vec<String>,
    chart: Result<Chart>,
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
    let merchants = async {
        let movements = movements_of(&console, &context.now).await;
        let limits = limits::gauges(&console, movements.as_deref().unwrap_or_default()).await;
        (movements, limits)
    };
    let (reports, (movements, limits), incidents, work) = tokio::join!(
        reports::recent(&console, &context.now),
        merchants,
        incidents::open(&console, INCIDENTS_READ),
        console.client.work(Paging { limit: Some(ROWS), ..Paging::default() }),
    );
    let currencies = reports::currencies(reports.as_deref().unwrap_or_default());
    let busiest = || currencies.first()?.parse().ok();
    let currency = choice.currency.or_else(busiest).unwrap_or_else(Currency::krw);
    render(Overview {
        context,
        chart: reports.map(|reports| Chart::new(&reports, &currency)),
        currency: currency.to_string(),
        currencies,
        movements,
        limits,
        incidents,
        work: work.map_err(Problem::from),
    })
}

async fn movements_of(console: &Console, day: &Zoned) -> Result<Vec<Movement>> {
    let range = TimeRange { from: day.start_of_day().ok().map(Into::into), until: None };
    Ok(console.client.movements(None, range, Paging::newest(MOVEMENTS_READ)).await?.items)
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
