//! Monthly recurring revenue: the months' totals, and the few changes that are not in them yet.
//!
//! It reads in the order in which a change moves, as `reports` does, and so counts each once (I13).

use std::collections::BTreeMap;

use hanbeon_contract::responses::{MrrTotals, SubscriptionReport};
use hanbeon_domain::{
    money::Currency,
    mrr::{Change, Flows},
    refusal::Refusal,
};
use jiff::civil::Date;

use super::{reports::filed_rows, unfolded};
use crate::{
    error::Result,
    invocation::Invocation,
    stored::{
        self,
        journal::Shard,
        mrr::{FiledRow, Month, MonthRow, filed_key, month_of, months_through},
    },
    table,
};

pub(crate) async fn subscription_report(
    invocation: Invocation<'_>,
    month: Option<Date>,
) -> Result<SubscriptionReport> {
    let present = month_of(invocation.now(), &invocation.policy().zone);
    let wanted = month.map_or(present, Date::first_of_month);
    if wanted > present {
        let problem = format!("has not begun; it is {} now", present.strftime("%Y-%m"));
        return Err(Refusal::invalid("month", problem).into());
    }
    let mut currencies = BTreeMap::<Currency, MrrTotals>::new();
    for month in months(invocation, wanted).await? {
        for (currency, flows) in month.flows {
            let empty = MrrTotals { currency: currency.to_string(), ..MrrTotals::default() };
            add(currencies.entry(currency).or_insert(empty), flows, month.first_day == wanted);
        }
    }
    Ok(SubscriptionReport {
        month: wanted.strftime("%Y-%m").to_string(),
        currencies: currencies.into_values().collect(),
    })
}

fn add(totals: &mut MrrTotals, flows: Flows, is_reported_month: bool) {
    totals.mrr += flows.net();
    totals.active_count = totals.active_count.saturating_add_signed(flows.count as isize);
    if is_reported_month {
        (totals.new_mrr, totals.expansion_mrr) = (flows.new, flows.expansion);
        (totals.contraction_mrr, totals.churned_mrr) = (flows.contraction, flows.churned);
    }
}

/// Those in which anything changed, in order, up to and including `last`.
async fn months(invocation: Invocation<'_>, last: Date) -> Result<Vec<Month>> {
    let unfolded = unfolded::mrr_changes(invocation).await?;
    let unfolded: BTreeMap<_, Change> =
        unfolded.into_iter().map(|it| (filed_key(&it), it)).collect();
    let rows = table::read_rows(invocation, &months_through(last)).await?;
    let decode = |row| stored::decode::<MonthRow>(row).map(|month| (month.first_day, month));
    let mut months = rows.iter().map(decode).collect::<Result<BTreeMap<_, _>>>()?;
    let filed = filed_rows::<FiledRow>(invocation, unfolded.keys().cloned().collect()).await?;

    for (change, filed) in unfolded.into_values().zip(filed) {
        let (change, batch) = filed.map_or((change, None), |it| (it.change, Some(it.batch)));
        let first_day = month_of(change.at, &invocation.policy().zone);
        let month = months.entry(first_day).or_insert_with(|| Month::empty(first_day));
        let shard = Shard::of_subscription(&change.subscription);
        if !batch.is_some_and(|batch| month.includes(shard, batch)) {
            change.add_to(&mut month.flows);
        }
    }
    Ok(months.into_values().filter(|month| month.first_day <= last).collect())
}
