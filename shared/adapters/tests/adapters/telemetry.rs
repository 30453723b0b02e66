use std::io::{Read, pipe};

use hanbeon_adapters::{Metric, Metrics, telemetry};
use jiff::Timestamp;
use serde_json::{Value, json};
use tracing::{debug, error, info, info_span, subscriber::with_default};

use crate::world::{UNSET, lookup};

fn logged(level: &str) -> Vec<Value> {
    let (mut reader, writer) = pipe().unwrap();
    let writer = std::sync::Mutex::new(writer);
    let subscriber = telemetry::subscriber(&lookup(&[("LOG_LEVEL", level)]), writer).unwrap();
    with_default(subscriber, || {
        let _invoke = info_span!(target: "lambda_runtime", "invoke", requestId = "r1").entered();
        let _cancel = info_span!(target: "hanbeon_engine", "cancel", paymentKey = "p\n1").entered();
        info!(target: "aws_smithy_runtime", "a whole request");
        debug!(target: "hanbeon_engine", "detail");
        info!(target: "hanbeon_engine", "progress");
        error!(target: "hanbeon_engine", "[CRITICAL] trouble");
    });
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn at_every_level_lines_carry_their_spans_and_libraries_stay_quiet() {
    let spans = json!([
        {"name": "invoke", "requestId": "r1"},
        {"name": "cancel", "paymentKey": "p\n1"},
    ]);
    let all = ["detail", "progress", "[CRITICAL] trouble"];
    for (level, expected) in [("debug", &all[..]), (UNSET, &all[1..]), ("Error", &all[2..])] {
        let lines = logged(level);
        assert_eq!(lines.iter().map(|line| &line["message"]).collect::<Vec<_>>(), expected);
        assert!(lines.iter().all(|line| line["spans"] == spans), "{lines:?}");
    }
}

#[test]
fn logging_cannot_be_turned_off() {
    let subscriber = telemetry::subscriber(&lookup(&[("LOG_LEVEL", "off")]), std::io::sink);
    assert_eq!(subscriber.err().unwrap().name, "LOG_LEVEL");
}

#[test]
fn metrics_are_a_line_in_the_embedded_format() {
    let values = [(Metric::Sweeps, 1), (Metric::OldestDueSeconds, 42)];
    let line = Metrics::new("books").line(Timestamp::from_second(5).unwrap(), &values);
    let expected = json!({
        "Table": "books", "Sweeps": 1, "OldestDueSeconds": 42,
        "_aws": {"Timestamp": 5000, "CloudWatchMetrics": [{
            "Namespace": "Hanbeon", "Dimensions": [["Table"]],
            "Metrics": [
                {"Name": "Sweeps", "Unit": "Count"},
                {"Name": "OldestDueSeconds", "Unit": "Seconds"},
            ],
        }]},
    });
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), expected);
}
