//! Finds payments and subscriptions by what a customer can tell.

use hanbeon_contract::responses::SearchResults;

use crate::{
    amounts::money,
    exit::{Exit, Result},
    table::{name, or_dash, table},
    target::Session,
    terminal,
};

pub async fn run(session: &Session, words: &[String]) -> Result {
    let found = session.client.search(&words.join(" ")).await?;
    session.output.show(&found, || lines(session, &found));
    if found.truncated {
        terminal::note("More may match. Search for more of the text.");
    }
    if found.partial {
        terminal::note("PortOne did not answer in full, so what only it can find may be missing.");
        return Ok(Exit::Unavailable);
    }
    Ok(Exit::Done)
}

fn lines(session: &Session, found: &SearchResults) -> Vec<String> {
    if found.items.is_empty() {
        return vec!["None.".to_owned()];
    }
    let rows = found.items.iter().map(|hit| {
        let it = &hit.summary;
        [
            name(hit.kind),
            hit.id.clone(),
            if it.recorded { it.status.clone() } else { format!("{} (not synced)", it.status) },
            money(it.amount, &it.currency),
            or_dash(it.at.map(|at| session.time(at))),
            or_dash(it.customer_id.as_ref()),
            name(hit.matched_on),
            or_dash(it.name.as_ref()),
        ]
    });
    table(["KIND", "ID", "STATUS", "AMOUNT>", "AT", "CUSTOMER", "MATCHED ON", "NAME"], rows)
}
