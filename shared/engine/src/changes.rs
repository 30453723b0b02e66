//! One commit in the making. I9: a change of state and the messages that announce it are
//! collected here, and are written together or not at all.

use hanbeon_domain::{incident::Incident, policy::Context};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Deadline, Engine, Result,
    messages::MovedMoney,
    ports::{Commit, Item, Key, Write},
    table::{
        Outcome,
        layout::{Lane, SCHEMA, Shelf},
    },
};

pub(crate) struct Changes<'a> {
    pub engine: &'a Engine,
    pub context: Context<'a>,
    pub deadline: Deadline,
    commit: Commit,
    /// Logged once they are stored.
    pub opened: Vec<Incident>,
    /// Reported directly if they cannot be stored.
    pub moved: Vec<MovedMoney>,
}

impl Engine {
    pub(crate) fn changes(&self, deadline: Deadline) -> Changes<'_> {
        let context = self.context();
        let commit = Commit { token: format!("{:032x}", context.entropy), writes: Vec::new() };
        Changes { engine: self, context, deadline, commit, opened: Vec::new(), moved: Vec::new() }
    }
}

impl Changes<'_> {
    /// Writes the row over `version`, or as a new one.
    pub(crate) fn put(
        &mut self,
        key: Key,
        version: Option<u64>,
        value: &impl Serialize,
    ) -> &mut Item {
        self.put_encoded(key, version, encode(value))
    }

    pub(crate) fn put_encoded(
        &mut self,
        key: Key,
        version: Option<u64>,
        body: String,
    ) -> &mut Item {
        let item = Item {
            key,
            version: version.unwrap_or(0) + 1,
            schema: SCHEMA,
            token: self.commit.token.clone(),
            seal: None,
            body,
            due: None,
            list: None,
        };
        match self.commit.writes.push_mut(Write::Put { item, expect: version.into() }) {
            Write::Put { item, .. } => item,
            _ => unreachable!("a put was just pushed"),
        }
    }

    pub(crate) fn delete(&mut self, key: Key, version: u64) {
        self.commit.writes.push(Write::Delete { key, expect: Some(version).into() });
    }

    pub(crate) fn check(&mut self, key: Key, version: Option<u64>) {
        self.commit.writes.push(Write::Check { key, expect: version.into() });
    }

    pub(crate) fn add(&mut self, key: Key, amount: i64) {
        self.commit.writes.push(Write::Add { key, amount, ceiling: None });
    }

    /// Makes the commit fail if it takes this counter above `limit`.
    pub(crate) fn cap(&mut self, counter: &Key, limit: i64) {
        for write in &mut self.commit.writes {
            if let Write::Add { key, amount: amount @ 1.., ceiling } = write
                && key == counter
            {
                // A request reopened in the same commit is let past the limit (R5).
                *ceiling = Some(limit.max(*amount));
            }
        }
    }

    /// With nothing to write, it makes no call.
    pub(crate) async fn commit(self) -> Result<Outcome> {
        if self.commit.writes.is_empty() {
            return Ok(Outcome::Applied);
        }
        let outcome = self.engine.write(&self.commit, self.deadline).await;
        match &outcome {
            Ok(Outcome::Applied) => self.opened.iter().for_each(crate::incidents::log_opened),
            Ok(Outcome::Rejected(_)) => {}
            Err(error) => {
                for moved in &self.moved {
                    self.engine.report_unrecorded(moved, error).await;
                }
            }
        }
        outcome
    }
}

impl Item {
    pub(crate) fn due(&mut self, lane: Lane, at: Timestamp) -> &mut Self {
        self.due = Some(Shelf::from(lane).entry(&self.key, at));
        self
    }

    pub(crate) fn listed(&mut self, shelf: &Shelf, at: Timestamp) -> &mut Self {
        self.list = Some(shelf.entry(&self.key, at));
        self
    }
}

pub(crate) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records hold only strings, numbers and string-keyed maps")
}
