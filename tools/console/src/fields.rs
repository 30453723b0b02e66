//! What was typed into a form. A field has the API's name for it, so that the console's refusals
//! and the API's name it alike.

use std::{collections::BTreeMap, str::FromStr};

use hanbeon_client::TypedAmount;
use hanbeon_domain::money::Currency;
use serde::Deserialize;

use crate::{
    problem::{Problem, Result},
    words,
};

/// They say where a form came from and goes to, and are no part of what it asks for.
const ROUTING: [&str; 3] = ["back", "next", "form"];

#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn as_typed(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// For showing the form again.
    pub fn or<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.as_typed(name).unwrap_or(default)
    }

    pub fn has(&self, name: &str) -> bool {
        self.optional(name).is_some()
    }

    /// Trimmed, and `None` if that leaves nothing.
    pub fn optional(&self, name: &str) -> Option<&str> {
        self.as_typed(name).map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.optional(name).map(str::to_owned)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.optional(name).ok_or_else(|| missing(name))
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<T> {
        self.required(name)?.parse().map_err(|_| Problem::invalid(words::field_advice(name)))
    }

    pub fn amount(&self, name: &str, currency: &str) -> Result<Option<i64>> {
        let Some(typed) = self.optional(name) else { return Ok(None) };
        let currency: Currency = currency.parse().map_err(|_| Problem::unexpected())?;
        let amount = typed.parse().and_then(|it: TypedAmount| it.in_minor_units(&currency));
        amount.map(Some).map_err(|why| Problem::invalid(words::amount_advice(name, typed, &why)))
    }

    pub fn required_amount(&self, name: &str, currency: &str) -> Result<i64> {
        self.amount(name, currency)?.ok_or_else(|| missing(name))
    }

    /// Of the boxes named `group:id`, the ids of those that were ticked.
    pub fn ticked<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.keys().filter_map(move |name| name.strip_prefix(group)?.strip_prefix(':'))
    }

    /// For a confirmation to send exactly what it showed.
    pub fn content(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(name, _)| !ROUTING.contains(&name.as_str()))
    }
}

fn missing(name: &str) -> Problem {
    let field = words::field(name);
    Problem::invalid(t!("Fill in “{field}”.", "‘{field}’ 항목을 입력해 주세요."))
}
