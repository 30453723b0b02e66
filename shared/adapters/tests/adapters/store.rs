//! The store against the embedded DynamoDB. The rules that it shares with the simulation's store
//! are in `tests/e2e/tests/lambda/store_contract.rs`.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering},
};

use hanbeon_adapters::DynamoStore;
use hanbeon_engine::ports::*;

use crate::world::embedded_dynamodb;

async fn store() -> DynamoStore {
    let store = DynamoStore::local(&embedded_dynamodb().await, "hanbeon");
    store.create_table_if_missing().await.unwrap();
    store
}

pub fn key(sort: &str) -> Key {
    Key { partition: "PAY#주문 1".to_owned(), sort: sort.to_owned() }
}

pub fn item(sort: &str, version: u64) -> Item {
    let (token, body) = (format!("token-{version}"), r#"{"reason":"변심"}"#.to_owned());
    Item { key: key(sort), version, schema: 1, token, seal: None, body, due: None, list: None }
}

pub fn create(item: Item) -> Write {
    Write::Put { item, expect: Expect::Absent }
}

pub fn commit(writes: impl IntoIterator<Item = Write>) -> Commit {
    static TOKENS: AtomicU64 = AtomicU64::new(0);
    let token = format!("{:032x}", TOKENS.fetch_add(1, Ordering::Relaxed));
    Commit { token, writes: writes.into_iter().collect() }
}

pub fn rejected(failures: &[(usize, Option<&str>)]) -> Result<(), CommitError> {
    let failure = |&(write, token): &(usize, Option<&str>)| FailedCondition {
        write,
        found_token: token.map(str::to_owned),
    };
    Err(CommitError::Rejected(failures.iter().map(failure).collect()))
}

fn add(amount: i64, ceiling: Option<i64>) -> Write {
    Write::Add { key: key("DAY"), amount, ceiling }
}

fn at(group: &str, position: &str) -> Option<IndexKey> {
    Some(IndexKey { group: group.to_owned(), position: position.to_owned() })
}

#[tokio::test]
async fn items_keep_their_format_and_read_back_in_the_order_asked() {
    let store = store().await;
    let (due, list) = (at("money#3", "0001#a"), at("paid#3", "0002#a"));
    let full = Item { seal: Some("5ea1".to_owned()), due, list, ..item("HEAD", 7) };
    let writes = [create(full.clone()), create(item("BARE", 1)), add(3_000, None)];
    store.commit(&commit(writes)).await.unwrap();

    let read = store.get(&[key("HEAD"), key("NONE"), key("BARE")]).await.unwrap();
    assert_eq!(read, [Some(full), None, Some(item("BARE", 1))]);

    let rows = store.client().scan().table_name("hanbeon").send().await.unwrap().items.unwrap();
    let rows = rows.into_iter().map(|row| format!("{:?}", BTreeMap::from_iter(row)));
    insta::assert_snapshot!(rows.collect::<Vec<_>>().join("\n"));
}

#[tokio::test]
async fn a_lone_write_holds_to_its_condition_and_names_the_token_it_found() {
    let store = store().await;
    let put = |version, expect| commit([Write::Put { item: item("A", version), expect }]);
    let delete =
        |version| commit([Write::Delete { key: key("A"), expect: Expect::Version(version) }]);

    assert_eq!(store.commit(&put(2, Expect::Version(1))).await, rejected(&[(0, None)]));
    assert_eq!(store.commit(&put(1, Expect::Absent)).await, Ok(()));
    assert_eq!(store.commit(&put(1, Expect::Absent)).await, rejected(&[(0, Some("token-1"))]));
    assert_eq!(store.commit(&put(2, Expect::Version(1))).await, Ok(()));
    assert_eq!(store.commit(&delete(1)).await, rejected(&[(0, Some("token-2"))]));
    assert_eq!(store.commit(&delete(2)).await, Ok(()));
    assert_eq!(store.get(&[key("A")]).await, Ok(vec![None]));
}

#[tokio::test]
async fn the_largest_batch_is_written_and_read() {
    let store = store().await;
    let items: Vec<Item> = (0..MAX_BATCH).map(|n| item(&n.to_string(), 1)).collect();
    store.commit(&commit(items.iter().cloned().map(create))).await.unwrap();
    let keys: Vec<Key> = items.iter().map(|item| item.key.clone()).collect();
    assert_eq!(store.get(&keys).await, Ok(items.into_iter().map(Some).collect()));
    assert_eq!(store.get(&[]).await, Ok(vec![]));
}

#[tokio::test]
async fn a_table_that_exists_is_kept() {
    let store = store().await;
    store.commit(&commit([create(item("A", 1))])).await.unwrap();
    store.create_table_if_missing().await.unwrap();
    assert_eq!(store.get(&[key("A")]).await, Ok(vec![Some(item("A", 1))]));
}
