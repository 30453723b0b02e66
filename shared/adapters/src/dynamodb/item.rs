//! How an item is laid out in the table.

use std::{collections::HashMap, str::FromStr};

use aws_sdk_dynamodb::types::AttributeValue;
use hanbeon_engine::ports::{Index, IndexEntry, IndexKey, Item, Key, StoreError};

use super::body;

pub type Row = HashMap<String, AttributeValue>;

pub const PARTITION: &str = "pk";
pub const SORT: &str = "sk";
pub const VERSION: &str = "version";
pub const SCHEMA: &str = "schema";
const TOKEN: &str = "token";
const SEAL: &str = "seal";
const BODY: &str = "body";
/// A counter has this, its key and a schema number, and nothing else.
pub const TOTAL: &str = "total";
pub const COUNTER_SCHEMA: u32 = 1;

/// The names of an index and of its two key attributes.
#[derive(Clone, Copy)]
pub struct IndexNames {
    pub index: &'static str,
    pub group: &'static str,
    pub position: &'static str,
}

impl IndexNames {
    pub fn of(index: Index) -> Self {
        match index {
            Index::Due => Self { index: "due", group: "dueGroup", position: "dueAt" },
            Index::List => Self { index: "list", group: "listGroup", position: "listAt" },
        }
    }
}

pub fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}

pub fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub fn encode_key(key: &Key) -> Row {
    Row::from([(PARTITION.into(), text(&key.partition)), (SORT.into(), text(&key.sort))])
}

pub fn encode(item: &Item) -> Row {
    let mut row = encode_key(&item.key);
    row.insert(VERSION.into(), number(item.version));
    row.insert(SCHEMA.into(), number(item.schema));
    row.insert(TOKEN.into(), text(&item.token));
    row.extend(item.seal.as_deref().map(|seal| (SEAL.into(), text(seal))));
    for (index, key) in [(Index::Due, &item.due), (Index::List, &item.list)] {
        if let Some(key) = key {
            let names = IndexNames::of(index);
            row.insert(names.group.into(), text(&key.group));
            row.insert(names.position.into(), text(&key.position));
        }
    }
    row.insert(BODY.into(), body::encode(item, size(&row) + BODY.len()));
    row
}

/// Of texts and numbers. A number takes at most a byte more than its digits.
fn size(row: &Row) -> usize {
    let bytes = |value: &AttributeValue| {
        value.as_s().map_or_else(|other| other.as_n().map_or(0, |it| it.len() + 1), String::len)
    };
    row.iter().map(|(name, value)| name.len() + bytes(value)).sum()
}

pub fn decode_key(row: &Row) -> Result<Key, StoreError> {
    Ok(Key { partition: required_text(row, PARTITION)?, sort: required_text(row, SORT)? })
}

/// A missing attribute is damage to one record, not a failure of the table, so it is no error here.
pub fn decode(row: Row) -> Result<Item, StoreError> {
    let index_key = |index| {
        let names = IndexNames::of(index);
        let group = optional_text(&row, names.group)?;
        Some(IndexKey { group, position: optional_text(&row, names.position)? })
    };
    let (version, token, body) =
        (optional_number(&row, VERSION), token(&row), row.get(BODY).and_then(body::decode));
    let is_whole = version.is_some() && token.is_some() && body.is_some();
    Ok(Item {
        key: decode_key(&row)?,
        version: version.unwrap_or_default(),
        schema: optional_number(&row, SCHEMA).filter(|_| is_whole).unwrap_or(Item::UNKNOWN_SCHEMA),
        token: token.unwrap_or_default(),
        seal: optional_text(&row, SEAL),
        body: body.unwrap_or_default(),
        due: index_key(Index::Due),
        list: index_key(Index::List),
    })
}

pub fn decode_entry(row: &Row, index: Index) -> Result<IndexEntry, StoreError> {
    let position = required_text(row, IndexNames::of(index).position)?;
    Ok(IndexEntry { position, key: decode_key(row)? })
}

/// Counters are no items, and are left out.
pub fn decode_all(rows: Vec<Row>) -> Result<Vec<Item>, StoreError> {
    rows.into_iter().filter(|row| !row.contains_key(TOTAL)).map(decode).collect()
}

pub fn decode_total(row: &Row) -> Result<i64, StoreError> {
    if required_number::<u32>(row, SCHEMA)? > COUNTER_SCHEMA {
        return Err(malformed(row, SCHEMA));
    }
    required_number(row, TOTAL)
}

pub fn token(row: &Row) -> Option<String> {
    optional_text(row, TOKEN)
}

fn optional_text(row: &Row, name: &str) -> Option<String> {
    row.get(name)?.as_s().ok().cloned()
}

fn required_text(row: &Row, name: &str) -> Result<String, StoreError> {
    optional_text(row, name).ok_or_else(|| malformed(row, name))
}

fn optional_number<N: FromStr>(row: &Row, name: &str) -> Option<N> {
    row.get(name)?.as_n().ok()?.parse().ok()
}

fn required_number<N: FromStr>(row: &Row, name: &str) -> Result<N, StoreError> {
    optional_number(row, name).ok_or_else(|| malformed(row, name))
}

fn malformed(row: &Row, name: &str) -> StoreError {
    let [partition, sort] =
        [PARTITION, SORT].map(|key| optional_text(row, key).unwrap_or_default());
    StoreError::Unavailable(format!("item {partition} {sort} has no `{name}` that can be read"))
}
