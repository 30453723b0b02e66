//! Charges and refunds, at the times that PortOne's books give them: a row for each merchant's
//! share, as the movement's latest entry in the journal has it.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use hanbeon_contract::responses::{Movement, Page};
use hanbeon_domain::{ids::MerchantId, journal::Entry, refusal::Refusal};

use super::{
    paging::{MAX_PAGE_BYTES, Paging, TimeRange, position_in},
    unfolded,
};
use crate::{
    error::Result,
    invocation::Invocation,
    ports::{IndexEntry, RowQuery},
    stored::{
        self,
        journal::{FiledRow, Shard, movement_position, payment_position},
        keys::{IndexGroup, position_of},
    },
    table::{
        self,
        index::{self, Order},
    },
};

/// Sorts after every id that a position can end in.
const LAST: &str = "\u{10FFFF}";
const MOST_ROWS_A_READ: usize = 1_000;

/// A place between two rows of the list.
#[derive(Clone)]
struct Cursor {
    /// Where the movements of its payment begin; the list index knows no finer place.
    payment: String,
    movement: String,
    merchant: String,
}

/// What is asked for.
#[derive(Clone, Copy)]
struct List<'a> {
    invocation: Invocation<'a>,
    range: TimeRange,
    merchant: Option<&'a MerchantId>,
    order: Order,
}

/// What one source holds past a cursor.
struct Found {
    entries: Vec<Entry>,
    /// If it holds more, the place up to which the entries are complete.
    horizon: Option<Cursor>,
}

pub(crate) async fn movements(
    invocation: Invocation<'_>,
    range: TimeRange,
    merchant: Option<&MerchantId>,
    paging: &Paging,
) -> Result<Page<Movement>> {
    let list = List { invocation, range, merchant, order: paging.order() };
    let earlier = unfolded::earlier_groups(invocation).await?;
    let mut after = paging.cursor.as_deref().map(Cursor::parse).transpose()?;
    // The shards are about equally full, so each is asked for twice its share at first.
    let mut rows_a_read = paging.limit / 4 + 8;
    let (mut items, mut bytes) = (Vec::new(), 0);
    loop {
        let Found { entries, horizon } = list.read(&earlier, after.as_ref(), rows_a_read).await?;
        for (cursor, row) in list.rows(entries, after.as_ref(), horizon.as_ref()) {
            bytes += serde_json::to_vec(&row).map_or(0, |json| json.len());
            if items.len() == paging.limit || bytes > MAX_PAGE_BYTES {
                return Ok(Page { items, next_cursor: after.as_ref().map(Cursor::encode) });
            }
            items.push(row);
            after = Some(cursor);
        }
        let Some(horizon) = horizon else { return Ok(Page { items, next_cursor: None }) };
        if after.as_ref().is_none_or(|after| list.is_before(after, &horizon)) {
            after = Some(horizon);
        }
        if items.len() == paging.limit || !invocation.has_time_to_call() {
            return Ok(Page { items, next_cursor: after.as_ref().map(Cursor::encode) });
        }
        rows_a_read = (rows_a_read * 2).min(MOST_ROWS_A_READ);
    }
}

impl List<'_> {
    /// Every source, in the order in which an entry passes through them.
    async fn read(
        self,
        earlier: &[IndexGroup],
        after: Option<&Cursor>,
        rows: usize,
    ) -> Result<Found> {
        let Found { mut entries, horizon } = self.read_earlier(earlier, after, rows).await?;
        entries.extend(unfolded::pending(self.invocation).await?);
        let mut horizons = Vec::from_iter(horizon);
        for found in try_join_all(Shard::all().map(|it| self.read_filed(it, after, rows))).await? {
            entries.extend(found.entries);
            horizons.extend(found.horizon);
        }
        let nearest =
            horizons.into_iter().reduce(|a, b| if self.is_before(&a, &b) { a } else { b });
        Ok(Found { entries, horizon: nearest })
    }

    async fn read_earlier(
        self,
        groups: &[IndexGroup],
        after: Option<&Cursor>,
        rows: usize,
    ) -> Result<Found> {
        let ranges: Vec<_> = groups.iter().map(|group| self.range.of(*group)).collect();
        let start = after.map(|after| format!("{}{}", after.payment, self.edges().0));
        let page =
            index::page(self.invocation, &ranges, start.as_deref(), self.order, rows).await?;
        let horizon = page.entries.last().filter(|_| page.has_more).map(|last| {
            // Its payment is read whole, so all its movements of that millisecond are known.
            let IndexEntry { position, key } = last;
            let payment = position.strip_suffix(&key.sort).unwrap_or(position).to_owned();
            let movement = format!("{payment}{}", self.edges().1);
            Cursor { payment, movement, merchant: String::new() }
        });
        Ok(Found { entries: unfolded::of_listed(self.invocation, &page.entries).await?, horizon })
    }

    async fn read_filed(self, shard: Shard, after: Option<&Cursor>, limit: usize) -> Result<Found> {
        let mut from = self.range.from.map_or_else(|| "0".to_owned(), position_of);
        let mut until = self.range.until.map_or_else(|| LAST.to_owned(), position_of);
        match (after, self.order) {
            (Some(after), Order::OldestFirst) => from = from.max(after.movement.clone()),
            (Some(after), Order::NewestFirst) => until = until.min(after.movement.clone() + LAST),
            (None, _) => {}
        }
        let (partition, descending) =
            (shard.filed_partition(self.merchant), self.order == Order::NewestFirst);
        let query = RowQuery { partition, from, until, descending, limit };
        let rows = table::read_rows(self.invocation, &query).await?;
        let entries = rows.iter().map(|row| Ok(stored::decode::<FiledRow>(row)?.entry));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        // The last movement may have more entries, so it is left to the next read.
        let last = entries.last().filter(|_| entries.len() == limit);
        Ok(Found { horizon: last.map(|last| Cursor::at(last, self.edges().0)), entries })
    }

    /// The rows between the two places, in order.
    fn rows(
        self,
        mut entries: Vec<Entry>,
        after: Option<&Cursor>,
        horizon: Option<&Cursor>,
    ) -> Vec<(Cursor, Movement)> {
        entries.retain(|entry| self.range.contains(entry.movement.at));
        entries.sort_by_key(|entry| entry.revision);
        let latest: BTreeMap<_, _> =
            entries.iter().map(|entry| (movement_position(&entry.movement), entry)).collect();
        let shares = latest.into_values().flat_map(|entry| {
            let shares = entry.movement.shares.iter();
            let wanted = shares.filter(|it| self.merchant.is_none_or(|id| *id == it.merchant));
            wanted.map(|it| {
                (Cursor::at(entry, it.merchant.as_str()), Movement::new(&entry.movement, it))
            })
        });
        let mut rows: Vec<_> = shares
            .filter(|(cursor, _)| after.is_none_or(|after| self.is_before(after, cursor)))
            .filter(|(cursor, _)| horizon.is_none_or(|horizon| self.is_before(cursor, horizon)))
            .collect();
        if self.order == Order::NewestFirst {
            rows.reverse();
        }
        rows
    }

    fn is_before(self, a: &Cursor, b: &Cursor) -> bool {
        let [a, b] = [a, b].map(|cursor| (&cursor.movement, &cursor.merchant));
        if self.order == Order::OldestFirst { a < b } else { a > b }
    }

    /// What ends a position so that it comes before, and after, all that share its beginning.
    fn edges(self) -> (&'static str, &'static str) {
        if self.order == Order::OldestFirst { ("", LAST) } else { (LAST, "") }
    }
}

impl Cursor {
    fn at(entry: &Entry, merchant: &str) -> Self {
        Self {
            payment: payment_position(&entry.movement.payment, entry.movement.at),
            movement: movement_position(&entry.movement),
            merchant: merchant.to_owned(),
        }
    }

    /// No id holds a line break.
    fn encode(&self) -> String {
        let Self { payment, movement, merchant } = self;
        hex::encode(format!("{payment}\n{}\n{merchant}", &movement[payment.len()..]))
    }

    fn parse(cursor: &str) -> Result<Self, Refusal> {
        let text = position_in(cursor)?;
        let (payment, rest, merchant) = match text.split('\n').collect::<Vec<_>>()[..] {
            [payment, rest, merchant] => (payment, rest, merchant),
            // An earlier release's cursor is a position in the list index.
            _ => match text.strip_suffix("HEAD") {
                Some(payment) => (payment, "CHARGE#", LAST),
                None => {
                    let row = text.rfind("#CANCEL#").or_else(|| text.rfind("#EXTERNAL#"));
                    (&text[..=row.ok_or_else(super::paging::invalid_cursor)?], LAST, "")
                }
            },
        };
        let (payment, merchant) = (payment.to_owned(), merchant.to_owned());
        Ok(Self { movement: format!("{payment}{rest}"), payment, merchant })
    }
}
