//! The store against the embedded DynamoDB.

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
async fn a_rejected_transaction_writes_nothing_and_names_each_failure() {
    let store = store().await;
    store.commit(&commit([create(item("A", 1)), create(item("B", 2))])).await.unwrap();
    let writes = |version| {
        commit([
            create(item("C", 1)),
            Write::Check { key: key("A"), expect: Expect::Version(version) },
            add(5, Some(5)),
            Write::Delete { key: key("B"), expect: Expect::Version(version + 1) },
        ])
    };

    let failures = [(1, Some("token-1")), (3, Some("token-2"))];
    assert_eq!(store.commit(&writes(8)).await, rejected(&failures));
    assert_eq!(store.partition(&key("").partition).await, Ok(vec![item("A", 1), item("B", 2)]));
    assert_eq!(store.counter(&key("DAY")).await, Ok(0));

    assert_eq!(store.commit(&writes(1)).await, Ok(()));
    assert_eq!(store.partition(&key("").partition).await, Ok(vec![item("A", 1), item("C", 1)]));
}

#[tokio::test]
async fn a_counter_reaches_its_ceiling_exactly_and_never_passes_it() {
    let store = store().await;
    assert_eq!(store.commit(&commit([add(6, Some(10))])).await, Ok(()));
    assert_eq!(store.commit(&commit([add(5, Some(10))])).await, rejected(&[(0, None)]));
    assert_eq!(store.commit(&commit([add(4, Some(10))])).await, Ok(()));
    assert_eq!(store.commit(&commit([add(-3, None)])).await, Ok(()));
    assert_eq!(store.counter(&key("DAY")).await, Ok(7));
}

#[tokio::test]
async fn a_transaction_repeated_with_its_token_counts_once() {
    let store = store().await;
    let commit = commit([create(item("A", 1)), add(6, Some(100))]);
    for _ in 0..5 {
        assert_eq!(store.commit(&commit).await, Ok(()));
    }
    assert_eq!(store.counter(&key("DAY")).await, Ok(6));
}

#[tokio::test]
async fn a_partition_is_read_past_its_first_megabyte() {
    let store = store().await;
    let items =
        ["A", "B", "C", "D", "E"].map(|sort| Item { body: "x".repeat(300_000), ..item(sort, 1) });
    store.commit(&commit(items.clone().map(create))).await.unwrap();
    assert!(store.partition(&key("").partition).await.unwrap() == items);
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
async fn an_index_is_read_by_group_within_inclusive_bounds() {
    let store = store().await;
    let due = ["1", "2", "3", "4", "5"].map(|n| Item { due: at("g", n), ..item(n, 1) });
    let others =
        [Item { due: at("h", "3"), ..item("H", 1) }, Item { list: at("g", "3"), ..item("L", 1) }];
    store.commit(&commit(due.into_iter().chain(others).map(create))).await.unwrap();
    let sorts = async |index, newest_first, limit| {
        let (group, from, until) = ("g".to_owned(), "2".to_owned(), "4".to_owned());
        let query = IndexQuery { index, group, from, until, newest_first, limit };
        let entries = store.query(&query).await.unwrap().into_iter();
        entries.map(|entry| format!("{}@{}", entry.key.sort, entry.position)).collect::<Vec<_>>()
    };

    assert_eq!(sorts(Index::Due, false, 10).await, ["2@2", "3@3", "4@4"]);
    assert_eq!(sorts(Index::Due, true, 2).await, ["4@4", "3@3"]);
    assert_eq!(sorts(Index::List, false, 10).await, ["L@3"]);

    let settled = Write::Put { item: item("3", 2), expect: Expect::Version(1) };
    store.commit(&commit([settled])).await.unwrap();
    assert_eq!(sorts(Index::Due, false, 10).await, ["2@2", "4@4"]);
}

#[tokio::test]
async fn a_table_that_exists_is_kept() {
    let store = store().await;
    store.commit(&commit([create(item("A", 1))])).await.unwrap();
    store.create_table_if_missing().await.unwrap();
    assert_eq!(store.get(&[key("A")]).await, Ok(vec![Some(item("A", 1))]));
}
