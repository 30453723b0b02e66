//! What a stack asks of the table when nothing happens, which is the idle cost in
//! `docs/performance.md`.

use crate::rig::Rig;

/// Reconciliation runs once in this time.
const MINUTES: usize = 15;
const MOST_READS: usize = 1_500;
const MOST_WRITES: usize = 20;

#[tokio::test]
async fn an_idle_quarter_hour_stays_within_the_documented_calls() {
    let rig = Rig::at("2028-07-01T03:00:00Z").await;
    // By the second day the backfills have nothing left to look for.
    for time in ["0s", "24h"] {
        rig.sweep_after(time).await;
    }
    rig.table.take_calls();
    for _ in 0..MINUTES {
        rig.sweep_after("1m").await;
    }
    let (writes, reads): (Vec<_>, Vec<_>) =
        rig.table.take_calls().into_iter().partition(|call| call.is_write());
    let index_reads = reads.iter().filter(|call| call.index.is_some()).count();
    let transactions = writes.iter().filter(|call| call.operation.starts_with("Transact")).count();
    let (reads, writes) = (reads.len(), writes.len());
    println!(
        "{reads} reads, {index_reads} of an index; {writes} writes, {transactions} in transactions"
    );
    println!("PortOne: {:?}", rig.portone.sent_counts());
    assert!((MINUTES..=MOST_READS).contains(&reads), "{reads}");
    assert!((MINUTES..=MOST_WRITES).contains(&writes), "{writes}");
}
