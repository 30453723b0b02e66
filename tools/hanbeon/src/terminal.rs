//! All output passes here. Control characters are taken out of it, so that a customer's text
//! cannot move the cursor, reverse a line or pose as another line.
//!
//! A failed write is ignored: a reader such as `head` may leave early, and the exit code must
//! still say what became of the money.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use hanbeon_client::text::{is_unprintable, printable};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use crate::exit::{Exit, Failure, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    /// Prints `value` for a script, or its `lines` for a person.
    pub fn show(self, value: &impl Serialize, lines: impl FnOnce() -> Vec<String>) {
        match self {
            Self::Text => lines().iter().for_each(|line| print(line)),
            Self::Json => print_json(value),
        }
    }

    pub fn show_failure(self, failure: Failure) -> Exit {
        note(&format!("error: {}", failure.message));
        failure.advice.iter().for_each(|advice| note(advice));
        let own = json!({"code": failure.exit, "detail": failure.message});
        self.show(&failure.problem.map_or(own, |problem| json!(problem)), Vec::new);
        failure.exit
    }
}

pub fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(line));
}

/// To standard error.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

fn print_json(value: &impl Serialize) {
    let json = serde_json::to_string_pretty(value).expect("every view has only string keys");
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        // Line feeds within strings are escaped already, so any that remain are the indentation's.
        if is_unprintable(c) && c != '\n' {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    let _ = writeln!(io::stdout(), "{escaped}");
}

pub fn confirm(question: &str) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(Exit::Usage.because("there is no terminal to ask on; add --yes to go on"));
    }
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let mut answer = String::new();
    let _ = io::stdin().read_line(&mut answer);
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Exit::Refused.because("not confirmed; nothing was sent")),
    }
}

/// What is typed is not shown.
pub fn ask_secret(name: &str) -> Result<String> {
    let screen = console::Term::stderr();
    if !io::stdin().is_terminal() || !screen.is_term() {
        return Err(
            Exit::Usage.because(format!("{name} is not set, and there is no terminal to ask on"))
        );
    }
    let typed = screen.write_str(&format!("{name}: ")).and_then(|()| screen.read_secure_line());
    typed.map_err(|error| Exit::Failed.because(format!("{name} cannot be read: {error}")))
}

/// Drawn on standard error if that is a terminal, and cleared when it is dropped.
pub fn progress(label: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}% {msg} ({eta} left)")
        .expect("the template is valid");
    let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(label);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}
