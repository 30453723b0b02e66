//! Samples, and the Markdown tables that they end in.

use std::{fmt, time::Duration};

pub struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        let names = columns.iter().map(ToString::to_string).collect();
        Self { title: title.into(), rows: vec![names, vec!["---".to_owned(); columns.len()]] }
    }

    pub fn row(&mut self, cells: &[&dyn fmt::Display]) {
        self.rows.push(cells.iter().map(ToString::to_string).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "## {}\n", self.title)?;
        self.rows.iter().try_for_each(|cells| writeln!(out, "| {} |", cells.join(" | ")))
    }
}

#[derive(Clone, Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[sorted.len() * percent / 100]
    }

    /// How many times longer than `other` these take.
    pub fn against(&self, other: &Self) -> String {
        format!("{:.2}×", self.median().div_duration_f64(other.median()))
    }
}

pub fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1e3;
    format!("{millis:.*} ms", if millis < 10.0 { 2 } else { 1 })
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

pub fn kilobytes(bytes: usize) -> String {
    format!("{:.1} KB", bytes as f64 / 1e3)
}

pub fn per_second(count: usize, time: Duration) -> String {
    format!("{:.0}", count as f64 / time.as_secs_f64())
}
