//! The functions' own JSON logs, captured for one test.

use std::{
    io,
    sync::{Arc, Mutex},
};

use hanbeon_adapters::telemetry;
use serde_json::Value;
use tracing::subscriber::DefaultGuard;

const LINES_SHOWN_ON_FAILURE: usize = 30;

/// Takes what this thread logs, which on `#[tokio::test]`'s runtime is all that the stack does.
pub struct Logs {
    buffer: Buffer,
    _capture: DefaultGuard,
}

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Logs {
    pub(crate) fn capture() -> Self {
        let buffer = Buffer::default();
        let writer = buffer.clone();
        let most_verbose = |name: &str| (name == "LOG_LEVEL").then(|| "DEBUG".to_owned());
        let subscriber = telemetry::subscriber(&most_verbose, move || writer.clone()).unwrap();
        Self { buffer, _capture: tracing::subscriber::set_default(subscriber) }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.buffer.0.lock().unwrap()).into_owned()
    }

    pub fn lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).expect("every line of the log is JSON");
        self.text().lines().map(parse).collect()
    }

    /// The messages that would ring the alarm.
    pub fn critical(&self) -> Vec<String> {
        let errors = self.lines().into_iter().filter(|line| line["level"] == "ERROR");
        let messages = errors.filter_map(|line| line["message"].as_str().map(str::to_owned));
        messages.filter(|message| message.starts_with("[CRITICAL]")).collect()
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let text = self.text();
            let earlier = text.lines().count().saturating_sub(LINES_SHOWN_ON_FAILURE);
            text.lines().skip(earlier).for_each(|line| eprintln!("{line}"));
        }
    }
}

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
