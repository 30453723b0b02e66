//! The geometry of the chart: charges above a line and refunds below it, on one scale. Heights
//! are pixels and widths are percentages, so the chart stretches while its type does not.

use hanbeon_contract::responses::{CurrencyTotals, DayTotals};
use hanbeon_domain::money::Currency;
use jiff::civil::Date;

use crate::{language, reports};

pub const HEIGHT: i64 = 204;
/// The rest is for the dates.
const PLOT_HEIGHT: i64 = 180;
const MAX_STEPS: i64 = 5;

pub struct Chart {
    pub currency: String,
    pub zero: i64,
    pub rules: Vec<Rule>,
    pub columns: Vec<Column>,
}

pub struct Rule {
    pub y: i64,
    pub label: String,
    pub is_zero: bool,
}

pub struct Column {
    pub date: Date,
    pub totals: CurrencyTotals,
    pub charged: i64,
    pub refunded: i64,
    left: f64,
    width: f64,
}

impl Chart {
    pub fn new(reports: &[DayTotals], currency: &Currency) -> Self {
        let days = reports.iter().map(|it| (it.date, reports::totals(it, currency.as_str())));
        let most_charged = days.clone().map(|(_, day)| day.charge_amount).max().unwrap_or(0);
        let most_refunded = days.clone().map(|(_, day)| day.refund_amount).max().unwrap_or(0);
        let unit = 10_i64.pow(currency.decimals());
        let step = round_step(most_charged + most_refunded, unit);
        let steps = |amount: i64| (amount + step - 1) / step;
        let (above, below) = (steps(most_charged), steps(most_refunded));
        let step_height = PLOT_HEIGHT / (above + below).max(1);
        // Rounded up, so that no movement is too small to see.
        let height = |amount: i64| steps(amount * step_height);
        let rules = (-below..=above).map(|index| Rule {
            y: (above - index) * step_height,
            label: abbreviated(index * step / unit),
            is_zero: index == 0,
        });
        let width = 100.0 / reports.len() as f64;
        let columns = days.enumerate().map(|(index, (date, totals))| Column {
            date,
            left: index as f64 * width,
            width,
            charged: height(totals.charge_amount),
            refunded: height(totals.refund_amount),
            totals,
        });
        Self {
            currency: currency.to_string(),
            zero: above * step_height,
            rules: rules.collect(),
            columns: columns.collect(),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.columns.iter().all(|column| column.charged + column.refunded == 0)
    }
}

impl Column {
    /// The place that lies `share` of the way across it.
    pub fn x(&self, share: f64) -> String {
        format!("{:.2}%", self.left + share * self.width)
    }

    pub fn width(&self, share: f64) -> String {
        format!("{:.2}%", share * self.width)
    }
}

/// 1, 2 or 5 whole units, times a power of ten.
fn round_step(range: i64, unit: i64) -> i64 {
    let mut steps = (0..).flat_map(|power| [1, 2, 5].map(|lead| lead * unit * 10_i64.pow(power)));
    steps.find(|step| step * MAX_STEPS >= range).unwrap_or(unit)
}

fn abbreviated(amount: i64) -> String {
    let sizes = match language::is_korean() {
        true => [(1_000_000_000_000, "조"), (100_000_000, "억"), (10_000, "만")],
        false => [(1_000_000_000, "B"), (1_000_000, "M"), (1_000, "K")],
    };
    let (size, suffix) = sizes.into_iter().find(|it| amount.abs() >= it.0).unwrap_or((1, ""));
    format!("{}{suffix}", amount as f64 / size as f64).replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chart(code: &str, charge_amount: i64, refund_amount: i64) -> Chart {
        let currency = code.to_owned();
        let totals =
            CurrencyTotals { currency, charge_amount, refund_amount, ..Default::default() };
        let (date, currencies) = (jiff::civil::date(2026, 3, 1), vec![totals]);
        let report = DayTotals { date, currencies };
        Chart::new(&[report], &code.parse().unwrap())
    }

    #[test]
    fn the_scale_is_round_and_in_whole_units() {
        let labels = |chart: Chart| chart.rules.into_iter().map(|it| it.label).collect::<Vec<_>>();
        assert_eq!(labels(chart("KRW", 1_420_000, 90_000)), ["−500K", "0", "500K", "1M", "1.5M"]);
        assert_eq!(labels(chart("USD", 2_999, 0)), ["0", "10", "20", "30"]);
    }

    #[test]
    fn every_bar_shows_and_fits() {
        for (charged, refunded) in [(1, 0), (0, 7), (999_999_999_999_999, 1), (5, 4_000_000)] {
            let Chart { zero, columns, .. } = chart("KRW", charged, refunded);
            let bars = &columns[0];
            assert_eq!((bars.charged > 0, bars.refunded > 0), (charged > 0, refunded > 0));
            assert!(bars.charged <= zero && zero + bars.refunded <= PLOT_HEIGHT);
        }
        assert!(chart("KRW", 0, 0).is_blank());
    }
}
