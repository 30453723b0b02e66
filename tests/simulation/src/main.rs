//! Runs a range of seeds, replays one, breaks every fault point, or runs one merchant under load.

use std::{collections::BTreeMap, ops::Range, process::ExitCode, time::Instant};

use clap::{ArgGroup, Parser};
use hanbeon_simulation::{Scenario, Tally, Violation, fault_points::Flow, load::Load};

const PROGRESS_EVERY: u64 = 5_000;
const SEEDS_SHOWN: usize = 8;

/// Searches for a run that breaks one of Hanbeon's guarantees.
#[derive(Parser)]
#[command(group = ArgGroup::new("mode").required(true))]
struct Arguments {
    /// Run these seeds, such as 0..100000, and count the paths that they took
    #[arg(long, group = "mode", value_parser = parse_range, value_name = "FROM..UNTIL")]
    seeds: Option<Range<u64>>,
    /// Stop at the first seed that fails
    #[arg(long, conflicts_with_all = ["replay", "fault_points", "load"])]
    fail_fast: bool,
    /// Print one seed's scenario and trace
    #[arg(long, group = "mode", value_name = "SEED")]
    replay: Option<u64>,
    /// Break each call of each flow in turn
    #[arg(long, group = "mode")]
    fault_points: bool,
    /// Send one merchant 20,000 refunds at this many a second, on the virtual clock
    #[arg(long, group = "mode", value_name = "RATE", value_parser = clap::value_parser!(u32).range(1..100_000))]
    load: Option<u32>,
}

fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let range = text.split_once("..").and_then(|(from, until)| {
        Some(from.parse().ok()?..until.parse().ok()?).filter(|range| !range.is_empty())
    });
    range.ok_or_else(|| "must be two rising numbers, such as 0..1000".to_owned())
}

fn main() -> ExitCode {
    let is_clean = match Arguments::parse() {
        Arguments { seeds: Some(seeds), fail_fast: true, .. } => find_first_failure(seeds),
        Arguments { seeds: Some(seeds), .. } => search(seeds),
        Arguments { replay: Some(seed), .. } => replay(seed),
        Arguments { load: Some(rate), .. } => run_load(rate),
        _ => break_fault_points(),
    };
    if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn search(seeds: Range<u64>) -> bool {
    let (began, mut tally, mut failed) = (Instant::now(), Tally::default(), 0);
    let mut seeds_by_check = BTreeMap::<_, Vec<u64>>::new();
    for (done, seed) in (1..).zip(seeds.clone()) {
        let report = Scenario::from_seed(seed).play();
        failed += u64::from(!report.violations.is_empty());
        for violation in &report.violations {
            let caught = seeds_by_check.entry(violation.check).or_default();
            if caught.is_empty() {
                eprintln!("seed {seed}: {violation}");
            }
            caught.push(seed);
            caught.dedup();
        }
        tally.add(report.tally);
        if done % PROGRESS_EVERY == 0 {
            eprintln!("{done} seeds, {failed} failed, {:.0?}", began.elapsed());
        }
    }
    println!("{tally}");
    for (feature, count) in tally.features() {
        let share = 100.0 * count as f64 / (seeds.end - seeds.start) as f64;
        println!("{share:>9.2}%  of seeds have {feature}");
    }
    for (check, caught) in &seeds_by_check {
        let first = &caught[..caught.len().min(SEEDS_SHOWN)];
        println!("VIOLATED {check}: {} seeds, first {first:?}", caught.len());
    }
    println!("seeds {seeds:?}: {failed} failed, {:.0?}", began.elapsed());
    print_violations(&tally.excesses()) && failed == 0
}

fn find_first_failure(seeds: Range<u64>) -> bool {
    let mut tally = Tally::default();
    for seed in seeds {
        let report = Scenario::from_seed(seed).play();
        if let Some(Violation { check, detail }) = report.violations.first() {
            eprintln!("{detail}");
            println!("VIOLATED {check}: seed {seed}");
            return false;
        }
        tally.add(report.tally);
    }
    print_violations(&tally.excesses())
}

fn replay(seed: u64) -> bool {
    let scenario = Scenario::from_seed(seed);
    println!("{scenario:?}");
    let report = scenario.play_with_trace();
    println!("{}\ndigest {:016x}", report.trace.join("\n"), report.digest);
    print_violations(&report.violations)
}

fn break_fault_points() -> bool {
    let mut violations = Vec::new();
    for flow in Flow::ALL {
        let coverage = flow.break_every_call();
        println!("{flow:?}: {} calls, {} runs", coverage.calls.len(), coverage.runs);
        violations.extend(coverage.violations);
    }
    print_violations(&violations)
}

/// Without a limit, under one that is ample, and under one that runs out near the end.
fn run_load(a_second: u32) -> bool {
    let mut violations = Vec::new();
    for limit in [None, Some(1_000_000_000), Some(100_000_000)] {
        let limits = Vec::from_iter(limit.map(|daily| (0, daily)));
        let measured = Load { seed: 0, refunds: 20_000, a_second, limits }.run();
        println!("limit {}: {measured}", limit.map_or("none".to_owned(), |it| it.to_string()));
        violations.extend(measured.violations);
    }
    print_violations(&violations)
}

/// Returns whether there were none.
fn print_violations(violations: &[Violation]) -> bool {
    violations.iter().for_each(|violation| println!("VIOLATED {violation}"));
    violations.is_empty()
}
