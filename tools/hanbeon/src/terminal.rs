//! All that reaches the terminal passes here, so that no reason or name can move the cursor, turn
//! a line around or pose as another line.
//!
//! A failed write is ignored: a reader such as `head` may leave early, and the exit code must
//! still say what became of the money.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::exit::{Exit, Result};

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` for a script, or its `lines` for a person.
    pub fn show(self, value: &impl Serialize, lines: impl FnOnce() -> Vec<String>) {
        if self.json { print_json(value) } else { lines().iter().for_each(|line| print(line)) }
    }
}

fn is_hazard(c: char) -> bool {
    // Line and paragraph separators, and the marks that change the direction of text.
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    text.replace(is_hazard, " ")
}

pub fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(line));
}

/// To standard error.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub fn print_json(value: &impl Serialize) {
    let json = serde_json::to_string_pretty(value).expect("every view has only string keys");
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        // A line feed can only be the layout's: within strings it is escaped already.
        if is_hazard(c) && c != '\n' {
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

/// Drawn on standard error if that is a terminal, and cleared when it is dropped.
pub fn progress(label: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}% {msg} ({eta} left)")
        .expect("the template is valid");
    let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(label);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}
