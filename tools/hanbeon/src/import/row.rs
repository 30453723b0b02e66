//! Turns a row's cells into a request, or into all that is wrong with them.

use hanbeon_client::{Adoption, Terms};
use hanbeon_domain::{
    gateway::Customer, ids::SubscriptionId, subscription::SubscriptionStatus, text::truncate,
};
use jiff::Timestamp;

use super::columns::Column;
use crate::{
    causes::Cause,
    dates::{self, DateOrder, Unreadable},
    lists::status,
    sheet::{
        CellReader, Repeats, Row, Sheet, SheetColumn,
        cells::{self, CrossMeans, id, phone_number, quote, text},
    },
    target::Session,
};

const UNIQUE: [Column; 2] = [Column::Id, Column::Schedule];

pub struct Candidate {
    pub adoption: Adoption,
    pub terms: Terms,
}

pub struct RowReader<'a> {
    session: &'a Session,
    order: Option<DateOrder>,
    /// For each of the unique columns.
    repeats: [Repeats; UNIQUE.len()],
    cross: CrossMeans,
}

pub fn subscription_label(row: &Row<Column>) -> String {
    truncate(&row.label(Column::Id), cells::MAX_QUOTED_BYTES).to_owned()
}

impl<'a> RowReader<'a> {
    /// Goes through the sheet once, for what only the other rows can say about a row.
    pub fn new(session: &'a Session, sheet: &Sheet<Column>, order: Option<DateOrder>) -> Self {
        let mut repeats = UNIQUE.map(|column| Repeats::of(column.name()));
        let mut cross = CrossMeans::Unknown;
        for row in sheet.rows() {
            for (column, repeats) in UNIQUE.iter().zip(&mut repeats) {
                if let Some(cell) = row.cells.get(column) {
                    repeats.record(text(cell), row.line, &row.cells);
                }
            }
            cross = row.cross_in(Column::CancelAtPeriodEnd).unwrap_or(cross);
        }
        Self { session, order, repeats, cross }
    }

    pub fn read(&self, row: &Row<Column>) -> Result<Candidate, Cause> {
        let mut cells = CellReader::new(row);
        let time = |cell: &str| self.time(cell);
        cells.read(Column::Id, subscription_id);
        let adoption = Adoption {
            plan_id: cells.read(Column::Plan, id),
            billing_key: cells.read(Column::BillingKey, id),
            customer: Customer {
                id: cells.read(Column::Customer, id),
                name: cells.read(Column::Name, cells::words),
                email: cells.read(Column::Email, |cell| Ok(text(cell).to_owned())),
                phone_number: cells.read(Column::Phone, phone_number),
            },
            status: (cells.optional(Column::Status, live_status))
                .unwrap_or(SubscriptionStatus::Active),
            anchor: cells.read(Column::Anchor, time),
            current_period_start: cells.read(Column::PeriodStart, time),
            current_period_end: cells.read(Column::PeriodEnd, time),
            schedule_id: cells.optional(Column::Schedule, id),
            cancel_at_period_end: cells
                .read(Column::CancelAtPeriodEnd, |cell| cells::yes_or_no(cell, self.cross)),
            dry_run: false,
            actor: self.session.actor.clone(),
        };
        let terms = Terms {
            quantity: cells.optional(Column::Quantity, cells::count),
            coupon_id: cells.optional(Column::Coupon, id),
        };
        cells.finish()?;
        for (column, repeats) in UNIQUE.iter().zip(&self.repeats) {
            if let Some(cell) = row.cells.get(column) {
                repeats.check(text(cell), row.line, &row.cells)?;
            }
        }
        Ok(Candidate { adoption, terms })
    }

    fn time(&self, cell: &str) -> Result<Timestamp, String> {
        dates::read(text(cell), self.order, &self.session.zone).map_err(|why| match why {
            Unreadable::Ambiguous(_) => format!("{} {why}, or give --date-order", quote(cell)),
            _ => format!("{} {why}", quote(cell)),
        })
    }
}

fn subscription_id(cell: &str) -> Result<(), String> {
    id(cell)?.parse::<SubscriptionId>().map(drop).map_err(|error| error.to_string())
}

fn live_status(cell: &str) -> Result<SubscriptionStatus, String> {
    use SubscriptionStatus::{Active, PastDue, Trialing};
    match status(cell) {
        Ok(status @ (Active | Trialing | PastDue)) => Ok(status),
        _ => Err(format!("{} is not ACTIVE, TRIALING or PAST_DUE", quote(cell))),
    }
}
