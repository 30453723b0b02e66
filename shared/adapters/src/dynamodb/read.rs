use std::collections::BTreeMap;

use aws_sdk_dynamodb::{operation::query::builders::QueryFluentBuilder, types::KeysAndAttributes};
use hanbeon_engine::ports::{IndexQuery, Key, RowQuery, StoreError};

use super::{
    errors::store_error,
    item::{self, IndexNames, PARTITION, Row, SORT, text},
    table::Table,
};

impl Table {
    /// The rows that exist. Every other key is known to be absent.
    pub(super) async fn read_keys(&self, keys: &[Key]) -> Result<BTreeMap<Key, Row>, StoreError> {
        let mut found = BTreeMap::new();
        let mut unread: Vec<Row> = keys.iter().map(item::encode_key).collect();
        while !unread.is_empty() {
            let asked = unread.len();
            let batch = KeysAndAttributes::builder().set_keys(Some(unread)).consistent_read(true);
            let batch = batch.build().expect("the keys are set");
            let request = self.client.batch_get_item().request_items(&self.name, batch);
            let reply = request.send().await.map_err(store_error)?;
            let (Some(tables), unprocessed) = (reply.responses, reply.unprocessed_keys) else {
                return Err(incomplete("Responses"));
            };
            for row in tables.into_values().flatten() {
                found.insert(item::decode_key(&row)?, row);
            }
            let unprocessed = unprocessed.unwrap_or_default().into_values();
            unread = unprocessed.flat_map(|batch| batch.keys).collect();
            if unread.len() >= asked {
                return Err(StoreError::Busy(format!("{asked} keys were left unread")));
            }
        }
        Ok(found)
    }

    pub(super) async fn read_partition(&self, partition: &str) -> Result<Vec<Row>, StoreError> {
        let request = self
            .client
            .query()
            .consistent_read(true)
            .key_condition_expression("#partition = :partition")
            .expression_attribute_names("#partition", PARTITION)
            .expression_attribute_values(":partition", text(partition));
        self.read_pages(request, usize::MAX).await
    }

    pub(super) async fn read_range(&self, query: &RowQuery) -> Result<Vec<Row>, StoreError> {
        let request = self.client.query().consistent_read(true);
        let request =
            between(request, [PARTITION, SORT], &query.partition, [&query.from, &query.until]);
        self.read_pages(request.scan_index_forward(!query.descending), query.limit).await
    }

    pub(super) async fn read_index(&self, query: &IndexQuery) -> Result<Vec<Row>, StoreError> {
        let names = IndexNames::of(query.index);
        let request = self.client.query().index_name(names.index);
        let request = between(
            request,
            [names.group, names.position],
            &query.group,
            [&query.from, &query.until],
        );
        self.read_pages(request.scan_index_forward(!query.newest_first), query.limit).await
    }

    /// A page ends at 1 MB, so a short one does not mean the end.
    async fn read_pages(
        &self,
        request: QueryFluentBuilder,
        limit: usize,
    ) -> Result<Vec<Row>, StoreError> {
        let mut request = request.table_name(&self.name);
        let mut rows = Vec::new();
        while rows.len() < limit {
            let wanted = i32::try_from(limit - rows.len()).ok();
            let page = request.clone().set_limit(wanted).send().await.map_err(store_error)?;
            rows.extend(page.items.ok_or_else(|| incomplete("Items"))?);
            match page.last_evaluated_key.filter(|key| !key.is_empty()) {
                Some(key) => request = request.set_exclusive_start_key(Some(key)),
                None => break,
            }
        }
        Ok(rows)
    }
}

fn between(
    request: QueryFluentBuilder,
    [partition_name, sort_name]: [&str; 2],
    partition: &str,
    [from, until]: [&str; 2],
) -> QueryFluentBuilder {
    request
        .key_condition_expression("#group = :group AND #position BETWEEN :from AND :until")
        .expression_attribute_names("#group", partition_name)
        .expression_attribute_names("#position", sort_name)
        .expression_attribute_values(":group", text(partition))
        .expression_attribute_values(":from", text(from))
        .expression_attribute_values(":until", text(until))
}

/// The SDK reads an empty 200 as a reply without fields, which must not pass for "no such item".
pub(super) fn incomplete(field: &str) -> StoreError {
    StoreError::Unavailable(format!("DynamoDB's reply has no {field}"))
}
