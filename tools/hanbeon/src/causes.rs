//! Why rows of a file failed. Rows that fail alike are summed up, so that the report of a file of
//! junk stays short.

use hanbeon_domain::text::truncate;
use serde::Serialize;

use crate::{
    exit::{Exit, Failure},
    table::table,
};

/// In the text, for each cause.
const MAX_EXAMPLES: usize = 10;
const MAX_LINE_RANGES: usize = 20;
/// As long as a payment key can be.
const MAX_LABEL_BYTES: usize = 200;

#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Cause {
    /// The same for rows whose messages differ only in their values.
    #[serde(skip)]
    group: String,
    pub message: String,
    /// The stack gave no verdict, so the same row may succeed later.
    #[serde(skip)]
    pub is_outage: bool,
}

impl Cause {
    pub fn new(message: &str) -> Self {
        Self::in_group(message, message.to_owned())
    }

    pub fn in_group(group: impl Into<String>, message: String) -> Self {
        Self { group: group.into(), message, is_outage: false }
    }

    pub fn outage(message: &str) -> Self {
        Self { is_outage: true, ..Self::new(message) }
    }
}

impl From<hanbeon_client::Error> for Cause {
    fn from(error: hanbeon_client::Error) -> Self {
        let failure = Failure::from(error);
        let group = match &failure.problem {
            // The detail of an invalid request starts with the field at fault.
            Some(it) if it.code == "INVALID_REQUEST" => {
                format!("{} {}", it.code, it.detail.split(':').next().unwrap_or_default())
            }
            Some(problem) => problem.code.clone(),
            None => failure.message.clone(),
        };
        Self { group, message: failure.message, is_outage: failure.exit == Exit::Unavailable }
    }
}

#[derive(Default, Serialize)]
pub struct Causes(Vec<Group>);

/// The rows that failed alike.
#[derive(Serialize)]
struct Group {
    /// That of the first.
    cause: Cause,
    count: usize,
    lines: Vec<LineRange>,
    #[serde(skip)]
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct LineRange {
    first: usize,
    last: usize,
}

struct Example {
    line: usize,
    label: String,
    message: String,
}

impl Causes {
    /// Rows come in the file's order. `label` is what the row is about.
    pub fn add(&mut self, line: usize, label: &str, cause: &Cause) {
        let group = match self.0.iter().position(|group| group.cause.group == cause.group) {
            Some(index) => &mut self.0[index],
            None => self.0.push_mut(Group {
                cause: cause.clone(),
                count: 0,
                lines: Vec::new(),
                examples: Vec::new(),
            }),
        };
        group.count += 1;
        match group.lines.last_mut() {
            Some(range) if range.last + 1 == line => range.last = line,
            _ => group.lines.push(LineRange { first: line, last: line }),
        }
        if group.examples.len() < MAX_EXAMPLES {
            let label = truncate(label, MAX_LABEL_BYTES).to_owned();
            group.examples.push(Example { line, label, message: cause.message.clone() });
        }
    }

    /// Ends with an empty line, unless no row failed. `title` heads the column of labels.
    pub fn lines(&self, title: &str) -> Vec<String> {
        let mut examples: Vec<_> = self.0.iter().flat_map(|group| &group.examples).collect();
        examples.sort_by_key(|example| example.line);
        let rows = (examples.into_iter())
            .map(|it| [it.line.to_string(), it.label.clone(), it.message.clone()]);
        let mut lines = table(["LINE>", title, "CAUSE"], rows);
        lines.extend(self.0.iter().filter(|it| it.count > MAX_EXAMPLES).map(Group::summary));
        lines.extend((!lines.is_empty()).then(String::new));
        lines
    }
}

impl Group {
    fn summary(&self) -> String {
        let ranges = self.lines.iter().take(MAX_LINE_RANGES).map(|LineRange { first, last }| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        });
        let ranges = ranges.collect::<Vec<_>>().join(", ");
        let rest =
            if self.lines.len() > MAX_LINE_RANGES { " and more; --json lists all" } else { "" };
        format!(
            "{} rows fail as line {} does: lines {ranges}{rest}",
            self.count, self.lines[0].first
        )
    }
}
