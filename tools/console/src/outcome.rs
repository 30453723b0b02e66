//! What an action left behind. It says what the record's state is, never that a call was made,
//! and is green only if nothing is left to wait for or to do.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Good,
    Warn,
    Bad,
}

pub struct Outcome {
    pub tone: Tone,
    /// The first is the headline.
    pub lines: Vec<String>,
}

impl Outcome {
    pub fn new(tone: Tone, line: String) -> Self {
        Self { tone, lines: vec![line] }
    }

    pub fn good(line: String) -> Self {
        Self::new(Tone::Good, line)
    }

    pub fn warn(line: String) -> Self {
        Self::new(Tone::Warn, line)
    }

    /// Both, in the worse of their tones.
    pub fn and(mut self, other: Self) -> Self {
        self.tone = self.tone.max(other.tone);
        self.lines.extend(other.lines);
        self
    }

    /// A class of the style sheet.
    pub fn class(&self) -> &'static str {
        match self.tone {
            Tone::Good => "good",
            Tone::Warn => "warn",
            Tone::Bad => "bad",
        }
    }
}
