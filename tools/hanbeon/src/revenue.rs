//! A month's recurring revenue.

use hanbeon_contract::responses::MrrTotals;
use jiff::civil::Date;

use crate::{
    amounts::money,
    exit::{Exit, Result},
    table::{section, table},
    target::Session,
};

pub async fn run(session: &Session, month: Date) -> Result {
    let report = session.client.subscription_report(Some(month)).await?;
    session.output.show(&report, || {
        if report.currencies.is_empty() {
            return vec![format!("No subscription was active by the end of {}.", report.month)];
        }
        let title = format!("Monthly recurring revenue in {}", report.month);
        section(&title, report.currencies.iter().flat_map(lines).collect()).split_off(1)
    });
    Ok(Exit::Done)
}

fn lines(it: &MrrTotals) -> Vec<String> {
    let at_start = it.mrr - it.new_mrr - it.expansion_mrr + it.contraction_mrr + it.churned_mrr;
    let row = |label: &str, amount| [label.to_owned(), money(amount, &it.currency)];
    let rows = [
        row("At the start", at_start),
        row("  New", it.new_mrr),
        row("  Expansion", it.expansion_mrr),
        row("  Contraction", -it.contraction_mrr),
        row("  Churned", -it.churned_mrr),
        row("MRR", it.mrr),
        ["Subscriptions".to_owned(), it.active_count.to_string()],
    ];
    table([&it.currency, "AMOUNT>"], rows)
}
