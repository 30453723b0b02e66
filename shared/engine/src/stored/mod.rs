//! The stored format: each kind of row's keys, fields, schema number, upgrade and validation.
//!
//! The domain's types are never written themselves, so renaming one cannot lose a record. Reading
//! is parse, upgrade, validate: past this module, no state is met that the rules would panic on.

#[macro_use]
mod format;

mod backfill;
mod cancel;
pub(crate) mod customer;
mod incident;
mod job;
pub(crate) mod journal;
pub(crate) mod keys;
mod limit;
mod message;
pub(crate) mod mrr;
mod payment;
mod record;
mod subscription;
mod values;

pub(crate) use backfill::{Backfill, JOURNAL_JOB, JournalBackfill, LIST_FAILURES_JOB};
pub(crate) use cancel::{ArchivedCancel, ArchivedCancelRow, cancel_listing};
pub(crate) use format::Format;
pub(crate) use incident::IncidentRow;
pub(crate) use job::*;
pub(crate) use limit::{
    LIMIT_REMOVED, LIMIT_SET, LimitRow, MerchantLimit, PermitRow, permit_key, slice_key,
};
pub(crate) use message::{Message, MessageRow, Payload, Reported};
pub(crate) use payment::PointerRow;
pub(crate) use record::{Record, RecordRows, RowContent, Stored, seal};
use serde_json::Value;
pub(crate) use subscription::{
    ChargeRow, CouponRow, Entry, EntryRow, PlanRow, PlanWalk, PlanWalkRow,
};

use crate::{
    error::{Error, Result},
    ports::Item,
};

/// The highest schema number of any kind of row.
pub(crate) const NEWEST_SCHEMA: u32 = 3;

/// A kind of row.
pub(crate) trait Row: Format {
    /// Goes up with every change of the row's fields, so that an older release refuses the row
    /// rather than writing it back with parts missing.
    const SCHEMA: u32;

    /// The schema that a value is written in. It can be older, where an older release can still
    /// read the value whole.
    fn schema_of(_value: &Self::Value) -> u32 {
        Self::SCHEMA
    }

    /// Turns a body of an older `schema` into the present one. An optional field needs no upgrade.
    fn upgrade(_schema: u32, _body: &mut Value) {}

    /// Checks the fields against each other. Each one's own range is checked as it is parsed.
    fn validate(_value: &Self::Value) -> Result<(), Damage> {
        Ok(())
    }
}

/// What is wrong with a row. It never quotes the row, which can hold an account number.
pub(crate) type Damage = &'static str;

fn require(holds: bool, otherwise: Damage) -> Result<(), Damage> {
    holds.then_some(()).ok_or(otherwise)
}

/// A row's body, ready to be written.
pub(crate) struct Body {
    pub schema: u32,
    pub json: String,
}

pub(crate) fn encode<R: Row>(value: &R::Value) -> Body {
    const { assert!(R::SCHEMA <= NEWEST_SCHEMA) };
    debug_assert_eq!(R::validate(value), Ok(()), "a row must be readable once it is written");
    let json = serde_json::to_string(&R::from_value(value));
    Body {
        schema: R::schema_of(value),
        json: json.expect("rows hold only strings, numbers and maps of them"),
    }
}

pub(crate) fn decode<R: Row>(item: &Item) -> Result<R::Value> {
    let unreadable = |problem: &str| Error::Unreadable {
        partition: item.key.partition.clone(),
        problem: format!("row {} {problem}", item.key.sort),
    };
    if item.schema == Item::UNKNOWN_SCHEMA {
        return Err(unreadable("lacks an attribute"));
    }
    if item.schema > R::SCHEMA {
        return Err(unreadable(&format!("has schema {}, from a newer release", item.schema)));
    }
    // The parser's own message may quote the row.
    let value = parse::<R>(item).map_err(|_| unreadable("is malformed"))?.into_value();
    R::validate(&value).map_err(unreadable)?;
    Ok(value)
}

fn parse<R: Row>(item: &Item) -> serde_json::Result<R> {
    if item.schema == R::SCHEMA {
        return serde_json::from_str(&item.body);
    }
    let mut body = serde_json::from_str(&item.body)?;
    R::upgrade(item.schema, &mut body);
    serde_json::from_value(body)
}

/// For upgrades: gives an object a field that its schema did not have.
fn add_field(object: &mut Value, name: &str, value: impl Into<Value>) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(name.to_owned(), value.into());
    }
}
