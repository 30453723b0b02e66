//! Refunds the rows of a spreadsheet: previews all, asks once, and sends each at its previewed
//! amount. Every row is a request that Hanbeon knows when it comes again, so a run keeps no state
//! of its own, and may be killed at any line.

mod check;
mod columns;
mod results;
mod row;

use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::{StreamExt, stream};
use hanbeon_client::Refund;
use serde::Serialize;

use self::{
    check::{Checked, Planned},
    columns::Column,
    results::{Outcome, Results, RowResult, Summary},
    row::RowReader,
};
use super::options::Options;
use crate::{
    batch::{CONCURRENCY, CircuitBreaker},
    exit::{Exit, Result},
    sheet::{self, Sheet, write::require_plain_file},
    target::Session,
    terminal,
};

/// How far the result file can be behind when the run is killed.
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// A row that is to be sent, and its place in the results.
struct Step {
    index: usize,
    planned: Box<Planned>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    dry_run: bool,
    result_file: String,
    ignored_columns: &'a [String],
    #[serde(flatten)]
    summary: &'a Summary,
}

pub async fn run(session: &Session, path: &Path, options: Options) -> Result {
    let sheet = sheet::read(path, options.with_file.encoding.unwrap_or(encoding_rs::UTF_8))?;
    let output = result_path(path, &options)?;
    let requester = Some(options.requester());
    let common = Refund { requester, actor: session.actor.clone(), ..Refund::default() };
    let (mut results, plan) = check_all(session, &sheet, &RowReader::new(&sheet, common)).await;
    let warnings = check::limit_warnings(session, plan.iter().map(|step| &*step.planned)).await;

    let checked = results.summary();
    match checked.question().filter(|_| !options.dry_run) {
        Some(question) => {
            let stack = format!("Checked with {}:", session.target_name);
            let lines = [vec![stack], checked.lines(), warnings].concat();
            lines.iter().for_each(|line| terminal::note(line));
            if !options.yes {
                terminal::confirm(&question)?;
            }
            plan.iter().for_each(|step| results.0[step.index].outcome = Outcome::Unfinished);
            // Before any money moves, so that none moves without a place to report it.
            results.write(&output)?;
            results = send_all(session, plan, results, &output).await;
        }
        None => warnings.iter().for_each(|line| terminal::note(line)),
    }

    let (written, summary) = (results.write(&output), results.summary());
    let report = Report {
        dry_run: options.dry_run,
        result_file: output.display().to_string(),
        ignored_columns: &sheet.ignored,
        summary: &summary,
    };
    session.output.show(&report, || summary.lines());
    if let Err(failure) = written {
        terminal::note(&format!(
            "error: {}. Run it again for each row's outcome.",
            failure.message
        ));
        return Ok(Exit::Failed);
    }
    terminal::note(&format!("Each row's outcome is in {}.", report.result_file));
    Ok(summary.exit())
}

/// A dry run has a file of its own, so that it never replaces the record of a real one.
fn result_path(input: &Path, options: &Options) -> Result<PathBuf> {
    let extension = if options.dry_run { "dry-run.csv" } else { "result.csv" };
    let path = options.with_file.output.clone().unwrap_or_else(|| input.with_extension(extension));
    require_plain_file(&path)?;
    if fs::canonicalize(&path).is_ok_and(|it| fs::canonicalize(input).is_ok_and(|own| own == it)) {
        return Err(Exit::Usage.because("--output: the result would replace the file of refunds"));
    }
    Ok(path)
}

async fn check_all(
    session: &Session,
    sheet: &Sheet<Column>,
    reader: &RowReader,
) -> (Results, Vec<Step>) {
    let (bar, breaker) =
        (terminal::progress("Checking", sheet.row_count), CircuitBreaker::default());
    let checks = stream::iter(sheet.rows()).map(async |row| {
        let checked = async { breaker.call(check::check(session, reader.read(&row)?)).await };
        (RowResult::new(row.line, row.label(Column::Payment)), checked.await)
    });
    let mut checks = checks.buffered(CONCURRENCY);
    let (mut results, mut plan) = (Results::default(), Vec::new());
    while let Some((mut result, checked)) = checks.next().await {
        match checked {
            Ok(Checked::New(planned)) => {
                result.previewed(&planned.preview);
                plan.push(Step { index: results.0.len(), planned });
            }
            Ok(Checked::Repeat(record)) => result.answered(*record, Outcome::AlreadyRefunded),
            Err(cause) => result.failed(cause),
        }
        results.0.push(result);
        bar.inc(1);
    }
    (results, plan)
}

/// Ctrl-C ends it at once. Hanbeon finishes the few requests that it has been sent.
async fn send_all(session: &Session, plan: Vec<Step>, results: Results, output: &Path) -> Results {
    let (bar, breaker) = (terminal::progress("Refunding", plan.len()), CircuitBreaker::default());
    let results = RefCell::new(results);
    let send = async |Step { index, planned }| {
        let call =
            async { Ok(session.client.refund(&planned.payment_key, &planned.refund).await?) };
        let answer = breaker.call(call).await;
        let result = &mut results.borrow_mut().0[index];
        match answer {
            Ok(it) if it.replayed => result.answered(it.record, Outcome::AlreadyRefunded),
            Ok(it) => result.answered(it.record, Outcome::Refunded),
            Err(cause) => result.failed(cause),
        }
        bar.inc(1);
    };
    let sending = stream::iter(by_payment(plan))
        .for_each_concurrent(CONCURRENCY, |steps| stream::iter(steps).for_each(&send));
    let saving = async {
        loop {
            tokio::time::sleep(SAVE_EVERY).await;
            // The last write reports a failure.
            let _ = results.borrow().write(output);
        }
    };
    tokio::select! {
        () = sending => {}
        () = saving => {}
        Ok(()) = tokio::signal::ctrl_c() => {}
    }
    results.into_inner()
}

/// One payment's rows go one after another, in the file's order, since each changes what is left.
fn by_payment(plan: Vec<Step>) -> Vec<Vec<Step>> {
    let (mut groups, mut places) = (Vec::<Vec<Step>>::new(), HashMap::new());
    for step in plan {
        let place = *places.entry(step.planned.payment_key.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(step);
    }
    groups
}
