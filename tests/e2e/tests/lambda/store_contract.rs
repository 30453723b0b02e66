//! The simulation proves nothing about production unless its store behaves as DynamoDB's adapter.

use std::sync::Arc;

use fastrand::Rng;
use hanbeon_adapters::{DynamoStore, SystemClock};
use hanbeon_engine::ports::{
    Commit, CommitError, Expect, FailedCondition, Index, IndexKey, IndexQuery, Item, Key,
    MAX_BATCH, RowQuery, Store, Write,
};
use hanbeon_local::Servers;
use hanbeon_simulation::MemoryStore;

fn memory() -> MemoryStore {
    MemoryStore::new(Arc::new(SystemClock))
}

async fn dynamodb(servers: &mut Servers) -> DynamoStore {
    let store = DynamoStore::local(&servers.dynamodb(None).await.unwrap(), "hanbeon");
    store.create_table_if_missing().await.unwrap();
    store
}

macro_rules! on_both_stores {
    ($($rule:ident),+ $(,)?) => {$(
        mod $rule {
            #[tokio::test]
            async fn in_memory() {
                super::$rule(&super::memory()).await;
            }

            #[tokio::test]
            async fn on_dynamodb() {
                let mut servers = super::Servers::default();
                super::$rule(&super::dynamodb(&mut servers).await).await;
            }
        }
    )+};
}

on_both_stores![
    items_read_back_whole_in_the_order_asked,
    a_partition_is_read_whole_in_byte_order,
    a_range_of_rows_lies_between_inclusive_bounds,
    separate_writes_can_be_repeated,
    a_long_body_reads_back_as_it_was_written,
    a_rejected_commit_writes_nothing_and_names_each_failure,
    a_counter_stops_at_its_ceiling,
    a_repeated_commit_is_applied_once,
    an_index_follows_its_rows_between_inclusive_bounds,
];

fn key(partition: &str, sort: &str) -> Key {
    Key { partition: partition.to_owned(), sort: sort.to_owned() }
}

fn token(number: usize) -> String {
    format!("{number:032x}")
}

fn item(key: Key, version: u64) -> Item {
    let body = format!(r#"{{"사유":"{version} 😀"}}"#);
    Item { key, version, schema: 1, token: token(0), seal: None, body, due: None, list: None }
}

fn place(group: &str, position: &str) -> Option<IndexKey> {
    Some(IndexKey { group: group.to_owned(), position: position.to_owned() })
}

fn create(item: &Item) -> Write {
    Write::Put { item: item.clone(), expect: Expect::Absent }
}

fn add(amount: i64, ceiling: Option<i64>) -> Write {
    Write::Add { key: key("m", "used"), amount, ceiling }
}

async fn commit(
    store: &impl Store,
    number: usize,
    writes: impl Into<Vec<Write>>,
) -> Result<(), CommitError> {
    store.commit(&Commit { token: token(number), writes: writes.into() }).await
}

/// For each failed write, its position and whether it found an item.
fn rejected(failures: &[(usize, bool)]) -> Result<(), CommitError> {
    let failure = |&(write, found): &(usize, bool)| FailedCondition {
        write,
        found_token: found.then(|| token(0)),
    };
    Err(CommitError::Rejected(failures.iter().map(failure).collect()))
}

async fn items_read_back_whole_in_the_order_asked(store: &impl Store) {
    let bare = item(key("p", "a"), 1);
    let (seal, due, list) = (Some("seal".to_owned()), place("d", "1"), place("l", "2"));
    let full = Item { seal, due, list, schema: 7, ..item(key("주문 #1", "b"), 9) };
    commit(store, 1, [create(&bare), create(&full)]).await.unwrap();
    let read = store.get(&[full.key.clone(), key("p", "absent"), bare.key.clone()]).await;
    assert_eq!(read, Ok(vec![Some(full), None, Some(bare)]));
    assert_eq!(store.get(&[]).await, Ok(Vec::new()));
}

async fn a_partition_is_read_whole_in_byte_order(store: &impl Store) {
    // Together they are more than one of DynamoDB's pages.
    let sorts = ["#", "10", "9", "A", "a", "가", "\u{ff5e}", "😀"];
    let items = sorts.map(|sort| Item { body: "x".repeat(150_000), ..item(key("m", sort), 1) });
    let neighbours = [create(&item(key("m2", "A"), 1)), add(1, None)];
    let writes: Vec<_> = items.iter().rev().map(create).chain(neighbours).collect();
    commit(store, 1, writes).await.unwrap();
    assert!(store.partition("m").await.unwrap() == items);
    assert_eq!(store.partition("absent").await, Ok(Vec::new()));
}

async fn a_range_of_rows_lies_between_inclusive_bounds(store: &impl Store) {
    let rows = ["1", "2", "3", "4", "5"].map(|sort| item(key("p", sort), 1));
    commit(store, 1, rows.each_ref().map(create)).await.unwrap();
    let all = RowQuery::between("p".to_owned(), "2", "4");
    assert_eq!(store.rows(&all).await.unwrap(), rows[1..4]);
    let last_two = store.rows(&RowQuery { descending: true, limit: 2, ..all }).await;
    assert_eq!(last_two, Ok(vec![rows[3].clone(), rows[2].clone()]));
}

async fn separate_writes_can_be_repeated(store: &impl Store) {
    let [kept, gone] = ["a", "b"].map(|sort| item(key("p", sort), 1));
    commit(store, 1, [create(&gone)]).await.unwrap();
    let delete = Write::Delete { key: gone.key, expect: Expect::Version(1) };
    let batch = Commit { token: token(2), writes: vec![create(&kept), delete] };
    for _ in 0..2 {
        assert_eq!(store.write_each(&batch).await, Ok(()));
        assert_eq!(store.partition("p").await, Ok(vec![kept.clone()]));
    }
}

/// The adapter compresses it.
async fn a_long_body_reads_back_as_it_was_written(store: &impl Store) {
    let long = Item { schema: 3, body: "환불 😀".repeat(500), ..item(key("p", "a"), 1) };
    commit(store, 1, [create(&long)]).await.unwrap();
    assert_eq!(store.partition("p").await, Ok(vec![long]));
}

async fn a_rejected_commit_writes_nothing_and_names_each_failure(store: &impl Store) {
    let rows: Vec<_> = (0..MAX_BATCH).map(|row| item(key("p", &format!("{row:02}")), 1)).collect();
    commit(store, 1, rows.iter().map(create).collect::<Vec<_>>()).await.unwrap();
    let writes = [
        create(&item(key("p", "new"), 1)),
        create(&rows[0]),
        Write::Put { item: item(rows[1].key.clone(), 3), expect: Expect::Version(2) },
        Write::Delete { key: rows[2].key.clone(), expect: Expect::Version(1) },
        Write::Delete { key: key("p", "absent"), expect: Expect::Version(1) },
        Write::Check { key: rows[3].key.clone(), expect: Expect::Absent },
        add(5, None),
    ];
    let failures = rejected(&[(1, true), (2, true), (4, false), (5, true)]);
    assert_eq!(commit(store, 2, writes).await, failures);
    assert_eq!(store.partition("p").await, Ok(rows));
    assert_eq!(store.counter(&key("m", "used")).await, Ok(0));
}

async fn a_counter_stops_at_its_ceiling(store: &impl Store) {
    assert_eq!(commit(store, 1, [add(60, Some(100))]).await, Ok(()));
    assert_eq!(commit(store, 2, [add(41, Some(100))]).await, rejected(&[(0, false)]));
    assert_eq!(commit(store, 3, [add(40, Some(100))]).await, Ok(()));
    assert_eq!(commit(store, 4, [add(7, None)]).await, Ok(()));
    assert_eq!(commit(store, 5, [add(-2, None)]).await, Ok(()));
    assert_eq!(store.counters(&[key("m", "absent"), key("m", "used")]).await, Ok(vec![0, 105]));
}

async fn a_repeated_commit_is_applied_once(store: &impl Store) {
    let writes = [create(&item(key("p", "a"), 1)), add(10, None)];
    assert_eq!(commit(store, 1, writes.clone()).await, Ok(()));
    assert_eq!(commit(store, 1, writes).await, Ok(()));
    assert_eq!(store.counter(&key("m", "used")).await, Ok(10));

    // A lone put is no transaction: its repeat fails, on a row that has its own token.
    let lone = [create(&item(key("p", "b"), 1))];
    assert_eq!(commit(store, 0, lone.clone()).await, Ok(()));
    assert_eq!(commit(store, 0, lone).await, rejected(&[(0, true)]));
}

async fn an_index_follows_its_rows_between_inclusive_bounds(store: &impl Store) {
    let due = |at: &str| Item { due: place("g", at), ..item(key("p", at), 1) };
    let listed = Item { list: place("g", "3"), due: place("h", "3"), ..item(key("q", "a"), 1) };
    let rows = [due("1"), due("2"), due("3"), due("4"), due("5"), listed];
    commit(store, 1, rows.each_ref().map(create)).await.unwrap();
    let positions = async |newest_first, limit| {
        let [group, from, until] = ["g", "2", "4"].map(str::to_owned);
        let query = IndexQuery { index: Index::Due, group, from, until, newest_first, limit };
        let entries = store.query(&query).await.unwrap();
        entries.into_iter().map(|entry| entry.position).collect::<Vec<_>>()
    };
    assert_eq!(positions(false, 9).await, ["2", "3", "4"]);
    assert_eq!(positions(true, 2).await, ["4", "3"]);

    let expect = Expect::Version(1);
    let writes = [
        Write::Delete { key: key("p", "2"), expect },
        Write::Put { item: item(key("p", "3"), 2), expect },
        Write::Put { item: Item { due: place("g", "25"), ..item(key("p", "5"), 2) }, expect },
    ];
    commit(store, 2, writes).await.unwrap();
    assert_eq!(positions(false, 9).await, ["25", "4"]);
}

const PARTITIONS: [&str; 2] = ["p", "주문"];
const GROUPS: [&str; 2] = ["g", "h"];

fn some_keys(rng: &mut Rng) -> Vec<Key> {
    let mut keys: Vec<_> =
        PARTITIONS.iter().flat_map(|pk| ["a", "b", "c"].map(|sk| key(pk, sk))).collect();
    rng.shuffle(&mut keys);
    keys.truncate(rng.usize(1..=3));
    keys
}

/// Most of its conditions hold, so that the table goes on changing.
async fn some_commit(rng: &mut Rng, number: usize, store: &impl Store) -> Commit {
    let keys = some_keys(rng);
    let mut writes = Vec::new();
    for (stored, key) in store.get(&keys).await.unwrap().into_iter().zip(keys) {
        let version = stored.map(|item| item.version);
        let guess = Some(rng.u64(0..3)).filter(|&guess| guess > 0);
        let expect = Expect::from(if rng.u8(0..6) == 0 { guess } else { version });
        let [due, list] = [(); 2].map(|()| {
            let position = format!("{}#{}#{}", rng.u8(0..10), key.partition, key.sort);
            place(GROUPS[rng.usize(..2)], &position).filter(|_| rng.bool())
        });
        let next = item(key.clone(), version.unwrap_or(0) + 1);
        writes.push(match rng.u8(0..5) {
            0 => Write::Delete { key, expect },
            1 => Write::Check { key, expect },
            _ => Write::Put { item: Item { due, list, token: token(number), ..next }, expect },
        });
    }
    let amount = rng.i64(-10..=10);
    writes.extend(rng.bool().then(|| add(amount, (amount > 0).then_some(10))));
    Commit { token: token(number), writes }
}

fn some_query(rng: &mut Rng) -> IndexQuery {
    let from = rng.u8(0..6);
    IndexQuery {
        index: if rng.bool() { Index::Due } else { Index::List },
        group: GROUPS[rng.usize(..2)].to_owned(),
        from: from.to_string(),
        until: rng.u8(from..10).to_string(),
        newest_first: rng.bool(),
        limit: rng.usize(1..4),
    }
}

#[tokio::test]
async fn a_random_run_gives_the_same_results_on_both() {
    let mut servers = Servers::default();
    let (model, real) = (memory(), dynamodb(&mut servers).await);
    let (rng, mut applied) = (&mut Rng::with_seed(1), 0);
    for step in 0..200 {
        let commit = some_commit(rng, step, &model).await;
        // Now and then, as a retry after a lost reply.
        for _ in 0..=u8::from(rng.u8(0..4) == 0) {
            let result = real.commit(&commit).await;
            assert_eq!(model.commit(&commit).await, result, "{commit:?}");
            applied += usize::from(result.is_ok());
        }
        let (keys, query, used) = (some_keys(rng), some_query(rng), key("m", "used"));
        let partition = PARTITIONS[step % 2];
        assert_eq!(model.get(&keys).await, real.get(&keys).await, "step {step}");
        assert_eq!(model.partition(partition).await, real.partition(partition).await);
        assert_eq!(model.query(&query).await, real.query(&query).await, "{query:?}");
        assert_eq!(model.counter(&used).await, real.counter(&used).await, "step {step}");
    }
    assert!((100..230).contains(&applied), "{applied} commits were applied");
}
