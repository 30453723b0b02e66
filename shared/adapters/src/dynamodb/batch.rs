//! Writes without conditions, at half the price of a transaction.

use aws_sdk_dynamodb::types::{DeleteRequest, PutRequest, WriteRequest};
use hanbeon_engine::ports::{StoreError, Write};

use super::{errors::store_error, item, read::incomplete, table::Table};

impl Table {
    pub(super) async fn write_batch(&self, writes: &[Write]) -> Result<(), StoreError> {
        let mut unwritten: Vec<_> = writes.iter().map(request).collect();
        while !unwritten.is_empty() {
            let asked = unwritten.len();
            let batch = self.client.batch_write_item().request_items(&self.name, unwritten);
            let left = batch.send().await.map_err(store_error)?.unprocessed_items;
            let left = left.ok_or_else(|| incomplete("UnprocessedItems"))?;
            unwritten = left.into_values().flatten().collect();
            if unwritten.len() >= asked {
                return Err(StoreError::Busy(format!("{asked} rows were left unwritten")));
            }
        }
        Ok(())
    }
}

fn request(write: &Write) -> WriteRequest {
    const COMPLETE: &str = "the item or the key is set";
    let request = match write {
        Write::Put { item, .. } => {
            let put = PutRequest::builder().set_item(Some(item::encode(item)));
            WriteRequest::builder().put_request(put.build().expect(COMPLETE))
        }
        Write::Delete { key, .. } => {
            let delete = DeleteRequest::builder().set_key(Some(item::encode_key(key)));
            WriteRequest::builder().delete_request(delete.build().expect(COMPLETE))
        }
        Write::Check { .. } | Write::Add { .. } => unreachable!("these need a transaction"),
    };
    request.build()
}
