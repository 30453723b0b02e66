//! A row's body: JSON text, or the same gzipped where that saves a write unit.

use std::io::{Read, Write};

use aws_sdk_dynamodb::{primitives::Blob, types::AttributeValue};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use hanbeon_engine::ports::Item;

/// DynamoDB bills a write by this many bytes, rounded up.
const WRITE_UNIT_BYTES: usize = 1_024;

/// Releases that wrote older schemas read text only.
const COMPRESSED_SINCE_SCHEMA: u32 = 3;

/// `other_bytes` is the size of the rest of the row.
pub fn encode(item: &Item, other_bytes: usize) -> AttributeValue {
    let units = |body: &[u8]| (other_bytes + body.len()).div_ceil(WRITE_UNIT_BYTES);
    let as_text = units(item.body.as_bytes());
    if item.schema >= COMPRESSED_SINCE_SCHEMA && as_text > 1 {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        let zipped = gzip.write_all(item.body.as_bytes()).and_then(|()| gzip.finish());
        let zipped = zipped.expect("a vector takes every write");
        if units(&zipped) < as_text {
            return AttributeValue::B(Blob::new(zipped));
        }
    }
    AttributeValue::S(item.body.clone())
}

pub fn decode(body: &AttributeValue) -> Option<String> {
    match body {
        AttributeValue::S(text) => Some(text.clone()),
        AttributeValue::B(zipped) => {
            let mut text = String::new();
            GzDecoder::new(zipped.as_ref()).read_to_string(&mut text).ok().map(|_| text)
        }
        _ => None,
    }
}
