//! A merchant's month, with its tax.

use clap::Args;
use hanbeon_contract::responses::StatementTotals;
use jiff::{ToSpan, civil::Date};

use crate::{
    amounts::money,
    dates,
    exit::{Exit, Result},
    table::{section, table},
    target::Session,
    terminal,
};

#[derive(Args)]
pub struct Options {
    /// Whose statement
    #[arg(long)]
    merchant: String,
    /// In the billing time zone, such as 2026-11
    #[arg(long, value_parser = dates::month)]
    month: Date,
}

pub async fn run(session: &Session, Options { merchant, month }: Options) -> Result {
    let statement = session.client.statement(&merchant, month, month + 1.month()).await?;
    let month = month.strftime("%Y-%m");
    // Zeros for a mistyped name would pass for the seller's own.
    if statement.currencies.is_empty() {
        return Err(Exit::Usage
            .because(format!("merchant {merchant} has no movements in {month}"))
            .advise("Letter case counts. `hanbeon payment KEY` shows a payment's merchants."));
    }
    session.output.show(&statement, || {
        let title = format!("Statement of {merchant} for {month}");
        section(&title, statement.currencies.iter().flat_map(lines).collect()).split_off(1)
    });
    if !statement.complete {
        terminal::note("This month is not reconciled with PortOne to its end yet, and may change.");
    }
    Ok(Exit::Done)
}

fn lines(it: &StatementTotals) -> Vec<String> {
    let totals = &it.totals;
    let row = |label: &str, count: Option<usize>, amount| {
        let count = count.map(|count| count.to_string()).unwrap_or_default();
        [label.to_owned(), count, money(amount, &totals.currency)]
    };
    let rows = [
        row("Charges", Some(totals.charge_count), totals.charge_amount),
        row("Refunds", Some(totals.refund_count), -totals.refund_amount),
        row("Net", None, totals.net_amount),
        row("  Tax-free", None, it.tax_free_amount),
        row("  Supply", None, it.supply_amount),
        row("  VAT", None, it.vat_amount),
    ];
    table([&totals.currency, "COUNT>", "AMOUNT>"], rows)
}
