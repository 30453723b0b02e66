//! A record's timeline. It holds changes of state, never polls, and has a fixed size.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_ENTRIES: usize = 60;

/// An operator's sync. These are the first to make room, since they tell of no change.
const SYNCED: &str = "SYNCED";

/// Who asked for a change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The IAM identity that signed the request.
    pub caller: String,
    /// The person or system behind it, in the caller's words.
    pub actor: Option<String>,
}

impl Author {
    /// For a request that Hanbeon makes by itself.
    pub(crate) fn hanbeon() -> Self {
        Self { caller: "hanbeon".to_owned(), actor: None }
    }
}

/// What someone wrote about their own action.
#[derive(Debug, Clone, Copy)]
pub struct Remark<'a> {
    pub note: Option<&'a str>,
    pub author: &'a Author,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = HistoryEntry)]
pub struct Entry {
    pub at: Timestamp,
    pub event: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The IAM identity behind the change; absent when Hanbeon acted by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// How often it happened in a row, if more than once. `at` is then the last time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

impl Entry {
    pub fn detail(&mut self, detail: impl ToString) -> &mut Self {
        self.detail = Some(detail.to_string());
        self
    }

    pub fn with_note(&mut self, note: Option<&str>) -> &mut Self {
        self.detail = note.map(str::to_owned);
        self
    }

    pub fn with_remark(&mut self, remark: Remark) -> &mut Self {
        self.with_note(remark.note).by(remark.author)
    }

    fn holds(&self, remark: Remark) -> bool {
        self.detail.as_deref() == remark.note
            && self.caller.as_ref() == Some(&remark.author.caller)
            && self.actor == remark.author.actor
    }

    pub fn by(&mut self, author: &Author) -> &mut Self {
        self.caller = Some(author.caller.clone());
        self.actor = author.actor.clone();
        self
    }
}

/// The first entry and the latest ones.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct History {
    entries: Vec<Entry>,
    recorded: u64,
}

impl History {
    pub fn restore(entries: Vec<Entry>, version: u64) -> Self {
        Self { entries, recorded: version }
    }

    pub fn record(&mut self, at: Timestamp, event: &str) -> &mut Entry {
        self.recorded += 1;
        self.annotate(at, event)
    }

    /// For an operator's action that changed nothing, and so must not move the version.
    pub fn annotate(&mut self, at: Timestamp, event: &str) -> &mut Entry {
        if self.entries.len() >= MAX_ENTRIES {
            let oldest_sync = self.entries.iter().position(|entry| entry.event == SYNCED);
            self.entries.remove(oldest_sync.unwrap_or(1));
        }
        let event = event.to_owned();
        self.entries.push_mut(Entry {
            at,
            event,
            detail: None,
            caller: None,
            actor: None,
            count: None,
        })
    }

    /// Repeats merge, so that syncing a record over and over cannot push its real events out.
    pub fn record_sync(&mut self, at: Timestamp, remark: Remark) {
        match self.entries.last_mut().filter(|last| last.event == SYNCED && last.holds(remark)) {
            Some(last) => (last.at, last.count) = (at, Some(last.count.unwrap_or(1) + 1)),
            None => {
                self.annotate(at, SYNCED).with_remark(remark);
            }
        }
    }

    /// Keeps the note of a request that had been carried out already, unless it is kept already.
    pub fn add_note(&mut self, at: Timestamp, remark: Remark) {
        let Some(note) = remark.note else { return };
        if !self.entries.iter().any(|entry| entry.detail.as_deref() == Some(note)) {
            self.annotate(at, "NOTED").with_remark(remark);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The record's public version: it moves with every change of state, and with nothing else.
    pub fn version(&self) -> u64 {
        self.recorded
    }
}
